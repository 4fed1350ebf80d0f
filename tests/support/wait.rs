use std::{
    thread::sleep,
    time::{Duration, Instant},
};

/// The longest that anything is waited for. Generous, since no test is about speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for: {what}");
        sleep((start.elapsed() / 8).clamp(Duration::from_millis(5), LONGEST_PAUSE));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Asserts that something stays true for two seconds, which is long enough for the product to act.
#[track_caller]
pub fn stays(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..20 {
        sleep(LONGEST_PAUSE);
        assert!(holds(), "no longer true: {what}");
    }
}
