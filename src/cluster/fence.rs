use std::{
    future::poll_fn,
    sync::{Arc, Mutex, PoisonError},
    task::Poll,
    time::Instant,
};

/// Lets calls through until a deadline, which a leader keeps pushing back. The default has none.
#[derive(Clone, Default)]
pub struct Fence(Option<Arc<Mutex<Instant>>>);

impl Fence {
    pub fn closed() -> Self {
        Self(Some(Arc::new(Mutex::new(Instant::now()))))
    }

    pub fn open_until(&self, deadline: Instant) {
        if let Some(until) = &self.0 {
            *until.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
        }
    }

    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_none_or(|until| Instant::now() < *until.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Connections run under the fence too, so a call that was queued when the process froze is not
/// sent when it wakes.
impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Fence {
    fn execute(&self, connection: F) {
        let (fence, mut connection) = (self.clone(), Box::pin(connection));
        tokio::spawn(poll_fn(move |cx| if fence.is_open() { connection.as_mut().poll(cx) } else { Poll::Ready(()) }));
    }
}
