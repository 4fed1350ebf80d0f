//! The only code that talks to the API server.

mod access;
mod connection;
mod discovery;
mod fence;
mod read;
mod watch;
mod write;

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, header};
use kube::{
    Config,
    client::{AuthError, Body},
    runtime::events::{Recorder, Reporter},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::{sync::Semaphore, time::Instant};

pub use access::Right;
pub use fence::Fence;
pub use read::{Depth, Query};
pub use watch::Change;
pub use write::Propagation;

use self::connection::Connection;
use crate::{
    metrics::METRICS,
    model::{ApiError, Kind},
    text::clip,
};

pub const DEFAULT_CONCURRENCY: u16 = 64;
const USER_AGENT: &str = concat!("teardown/", env!("CARGO_PKG_VERSION"));
pub const FIELD_MANAGER: &str = "teardown";
/// Longer than an admission webhook may take, so that its failure reaches us by name.
const DEADLINE: Duration = Duration::from_secs(35);
const ATTEMPTS: u32 = 8;
/// How long the API server gets to fill the cache of a kind, beyond those attempts.
const CACHE_PATIENCE: Duration = Duration::from_secs(10);

const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// A connection to one cluster. Clones share one bound on the calls in flight.
#[derive(Clone)]
pub struct Cluster {
    connection: Arc<Connection>,
    concurrency: usize,
    slots: Arc<Semaphore>,
    /// After a 429, every call waits until then.
    paused_until: Arc<Mutex<Instant>>,
}

/// One request, which can be sent again.
struct Call {
    verb: &'static str,
    method: Method,
    path: String,
    accept: &'static str,
    content_type: &'static str,
    body: Bytes,
}

impl Call {
    fn get(verb: &'static str, path: String, accept: &'static str) -> Self {
        Self { verb, method: Method::GET, path, accept, content_type: JSON, body: Bytes::new() }
    }

    fn send(verb: &'static str, method: Method, path: String, body: &Value) -> Self {
        Self { verb, method, path, accept: METADATA, content_type: JSON, body: body.to_string().into() }
    }
}

impl Cluster {
    pub fn connect(mut config: Config, concurrency: u16, fence: Fence) -> Result<Self, ApiError> {
        // kube's own retries skip 500s and transport failures, and can take minutes.
        config.default_retry = false;
        config.headers.push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));
        let concurrency = usize::from(concurrency);
        Ok(Self {
            connection: Arc::new(Connection::new(config, fence).map_err(unreachable)?),
            concurrency,
            slots: Arc::new(Semaphore::new(concurrency)),
            paused_until: Arc::new(Mutex::new(Instant::now())),
        })
    }

    /// The same connection and bound, acting as another user.
    pub fn impersonating(&self, username: String) -> Result<Self, ApiError> {
        let mut config = self.connection.config.clone();
        config.auth_info.impersonate = Some(username);
        config.auth_info.impersonate_groups = None;
        config.auth_info.impersonate_uid = None;
        config.auth_info.impersonate_user_extra = None;
        let connection = Connection::new(config, self.connection.fence.clone()).map_err(unreachable)?;
        Ok(Self { connection: Arc::new(connection), ..self.clone() })
    }

    pub fn event_recorder(&self, reporter: Reporter) -> Recorder {
        Recorder::new(self.connection.client(), reporter)
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    pub fn url(&self) -> String {
        self.connection.config.cluster_url.to_string().trim_end_matches('/').to_owned()
    }

    /// Sends a call until it succeeds or fails for good. Every write that we make is safe to
    /// repeat, since it carries a precondition or a name.
    async fn call(&self, call: &Call) -> Result<(HeaderMap, Bytes), ApiError> {
        let _slot = self.slots.acquire().await;
        let (began, mut attempt) = (Instant::now(), 1);
        loop {
            let paused_until = *self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
            if paused_until > Instant::now() {
                tokio::time::sleep_until(paused_until).await;
            }
            let whole = async {
                let (head, body) = self.open(call).await?.into_parts();
                Ok((head.headers, body.collect_bytes().await.map_err(unreachable)?))
            };
            match tokio::time::timeout(DEADLINE, whole).await.unwrap_or(Err(ApiError::Timeout)) {
                Err(error) if error.is_cache_filling() && error.is_passing() && began.elapsed() < CACHE_PATIENCE => {
                    tokio::time::sleep((began.elapsed() / 2).max(Duration::from_millis(20))).await;
                }
                Err(error) if error.is_passing() && attempt < ATTEMPTS => {
                    tracing::debug!(verb = call.verb, path = call.path, code = error.code(), attempt, "retrying");
                    tokio::time::sleep(Duration::from_millis(10 << attempt)).await;
                    attempt += if error == ApiError::Timeout { 3 } else { 1 };
                }
                result => return result,
            }
        }
    }

    /// Sends a call once, and returns as soon as the answer begins.
    async fn open(&self, call: &Call) -> Result<Response<Body>, ApiError> {
        if !self.connection.fence.is_open() {
            return Err(ApiError::NotLeader);
        }
        let request = Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(header::ACCEPT, call.accept)
            .header(header::CONTENT_TYPE, call.content_type)
            .body(call.body.clone())
            .map_err(|error| ApiError::Malformed(error.to_string()))?;
        METRICS.api_calls.with_label_values(&[call.verb]).inc();
        let error = match self.connection.send(request).await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(response) => self.refusal(response).await,
            Err(error) => match unreachable(error) {
                ApiError::Unreachable(why) => ApiError::Unreachable(format!("{}: {why}", self.url())),
                other => other,
            },
        };
        let code = error.code().map_or("none".into(), |code| code.to_string());
        METRICS.api_errors.with_label_values(&[call.verb, &code]).inc();
        Err(error)
    }

    async fn refusal(&self, response: Response<Body>) -> ApiError {
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await.unwrap_or_default();
        let status: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = match status["message"].as_str() {
            Some(message) => clip(message, 600),
            None => format!("{}: {}", head.status, clip(String::from_utf8_lossy(&body).trim(), 200)),
        };
        if head.status == 401 {
            return ApiError::Credentials(format!("{message}; the credentials may have expired"));
        }
        let detail = |field: &str| status["details"][field].as_str().map(String::from);
        let error =
            ApiError::Refused { code: head.status.as_u16(), message, about: detail("kind").zip(detail("name")) };
        if head.status == 429 && !error.is_cache_filling() {
            let asked = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = asked.map_or(Duration::from_millis(100), |seconds: u64| Duration::from_secs(seconds.min(30)));
            let mut paused_until = self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
            *paused_until = (Instant::now() + pause).max(*paused_until);
        }
        error
    }
}

fn unreachable(error: kube::Error) -> ApiError {
    if let kube::Error::Auth(error) = error {
        return ApiError::Credentials(match error {
            // These two would quote the plugin's environment and output, which hold credentials.
            AuthError::AuthExecRun { out, .. } => {
                let said = String::from_utf8_lossy(&out.stderr);
                let said = said.trim().lines().last().map(|line| format!(": {}", clip(line, 300)));
                format!("the credential plugin failed ({}){}", out.status, said.unwrap_or_default())
            }
            AuthError::AuthExecParse(_) => "the credential plugin printed no ExecCredential".into(),
            error => clip(&error.to_string(), 300),
        });
    }
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    ApiError::Unreachable(cause.to_string())
}

/// The path of a collection, or of one object if `name` is not empty.
fn path(kind: &Kind, namespace: &str, name: &str) -> String {
    const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let scope = if kind.namespaced && !namespace.is_empty() { ["namespaces", namespace] } else { [""; 2] };
    [root, &kind.group, &kind.version, scope[0], scope[1], &kind.plural, name]
        .into_iter()
        .filter(|segment| !segment.is_empty())
        .flat_map(|segment| std::iter::once("/").chain(utf8_percent_encode(segment, SEGMENT)))
        .collect()
}
