//! Keeps trying a piece of work, whether it fails or panics.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use crate::backoff::Backoff;

#[derive(Debug, PartialEq)]
pub enum Failure<E> {
    Error(E),
    /// With the panic's message.
    Panic(String),
}

/// Returns once an attempt succeeds. Each attempt must build its state anew, since a panic may
/// leave the last one's half changed.
pub async fn until_success<E>(
    mut backoff: Backoff,
    mut attempt: impl AsyncFnMut() -> Result<(), E>,
    mut report: impl FnMut(Failure<E>),
) {
    loop {
        match AssertUnwindSafe(attempt()).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => report(Failure::Error(error)),
            Err(payload) => {
                let message = payload.downcast_ref::<String>().map(String::as_str);
                let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
                report(Failure::Panic(message.into()));
            }
        }
        backoff.wait().await;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn each_panic_and_error_is_reported_and_tried_again() {
        let (mut attempts, mut reported) = (0, Vec::new());
        let attempt = async || {
            attempts += 1;
            tokio::task::yield_now().await;
            match attempts {
                1 => panic!("plain"),
                2 => Err("refused"),
                3 => panic!("attempt {attempts}"),
                _ => Ok(()),
            }
        };
        until_success(Backoff::new(Duration::ZERO, Duration::ZERO), attempt, |failure| reported.push(failure)).await;
        let panic = |message: &str| Failure::Panic(message.into());
        assert_eq!(reported, [panic("plain"), Failure::Error("refused"), panic("attempt 3")]);
        assert_eq!(attempts, 4);
    }
}
