//! `/healthz`, `/readyz` and `/metrics`.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{Router, extract::State, http::StatusCode, routing::get};

use crate::metrics::METRICS;

/// Longer than the largest plan takes to make.
const MAX_SILENCE: Duration = Duration::from_secs(120);

pub struct Health {
    /// When the loop that serves requests last had a turn.
    heartbeat: Mutex<Instant>,
    pub reaches_lease: AtomicBool,
    pub sees_requests: AtomicBool,
}

impl Health {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            heartbeat: Mutex::new(Instant::now()),
            reaches_lease: false.into(),
            sees_requests: false.into(),
        })
    }

    pub async fn beat(&self) {
        loop {
            *self.heartbeat.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
            tokio::time::sleep(MAX_SILENCE / 8).await;
        }
    }

    pub fn router(self: Arc<Self>) -> Router {
        let metrics = || async { ([("content-type", prometheus::TEXT_FORMAT)], METRICS.render()) };
        Router::new()
            .route("/healthz", get(live))
            .route("/readyz", get(ready))
            .route("/metrics", get(metrics))
            .with_state(self)
    }
}

async fn live(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    match health.heartbeat.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < MAX_SILENCE {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the request loop is stuck\n"),
    }
}

async fn ready(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    match (health.reaches_lease.load(Ordering::Relaxed), health.sees_requests.load(Ordering::Relaxed)) {
        (true, true) => (StatusCode::OK, "ok\n"),
        (false, _) => (StatusCode::SERVICE_UNAVAILABLE, "the Lease cannot be reached\n"),
        (_, false) => (StatusCode::SERVICE_UNAVAILABLE, "TeardownRequests cannot be listed\n"),
    }
}
