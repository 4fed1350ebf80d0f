//! The only code that talks to the API server.

mod access;
mod call;
mod connection;
mod discovery;
mod fence;
mod layers;
mod query;
mod read;
mod watch;
mod write;

use std::sync::Arc;

pub use access::{lacking, whoami};
use bytes::Bytes;
pub use discovery::discover;
pub use fence::Fence;
use http::{HeaderValue, header};
use k8s_openapi::jiff::Timestamp;
use kube::{
    Config,
    runtime::events::{Recorder, Reporter},
};
pub use layers::DEADLINE;
pub use query::{Depth, Query};
use tower::ServiceExt;
pub use watch::{Change, watch, watch_from};
pub use write::{Creating, Propagation};

use self::{
    call::Call,
    connection::{Connection, unreachable},
    layers::Limits,
};
use crate::model::{ApiError, FIELD_MANAGER};

pub const DEFAULT_CONCURRENCY: u16 = 64;
const USER_AGENT: &str = concat!("teardown/", env!("CARGO_PKG_VERSION"));

/// A connection to one cluster. Clones share one bound on the calls in flight.
#[derive(Clone)]
pub struct Cluster {
    connection: Arc<Connection>,
    limits: Arc<Limits>,
    service: layers::Service,
}

impl Cluster {
    pub fn connect(mut config: Config, concurrency: u16, fence: Fence) -> Result<Self, ApiError> {
        // kube's own retries skip 500s and transport failures, and can take minutes.
        config.default_retry = false;
        config.headers.push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));
        Self::new(config, fence, Arc::new(Limits::new(concurrency.into())))
    }

    /// The same server and bound, acting as another user.
    pub fn impersonating(&self, username: String) -> Result<Self, ApiError> {
        let mut config = self.connection.config.clone();
        config.auth_info.impersonate = Some(username);
        config.auth_info.impersonate_groups = None;
        config.auth_info.impersonate_uid = None;
        config.auth_info.impersonate_user_extra = None;
        Self::new(config, self.connection.fence.clone(), self.limits.clone())
    }

    fn new(config: Config, fence: Fence, limits: Arc<Limits>) -> Result<Self, ApiError> {
        let connection = Arc::new(Connection::new(config, fence).map_err(unreachable)?);
        Ok(Self { service: layers::service(&connection, &limits), connection, limits })
    }

    pub fn event_recorder(&self, reporter: Reporter) -> Recorder {
        Recorder::new(self.connection.client(), reporter)
    }

    pub fn concurrency(&self) -> usize {
        self.limits.concurrency
    }

    pub fn url(&self) -> String {
        self.connection.url()
    }

    /// The time by the API server's clock, to within a second, or by ours until it has answered.
    pub fn now(&self) -> Timestamp {
        self.connection.server_time().unwrap_or_else(Timestamp::now)
    }

    /// Sends a call until it succeeds or fails for good.
    async fn send(&self, call: Call) -> Result<Bytes, ApiError> {
        self.service.clone().oneshot(call).await?.into_body().collect_bytes().await.map_err(unreachable)
    }
}
