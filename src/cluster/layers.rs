//! What every call passes through on its way to the connection, as tower layers.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use http::{Response, StatusCode, header};
use kube::client::Body;
use serde_json::Value;
use tokio::{sync::Semaphore, time::Instant};
use tower::{Layer, ServiceBuilder, ServiceExt, layer::layer_fn, service_fn, util::BoxCloneSyncService};

use super::{
    call::{self, Call},
    connection::{Connection, unreachable},
};
use crate::{backoff::Backoff, metrics::METRICS, model::ApiError, text::clip};

/// Longer than an admission webhook may take, so that its failure reaches us by name.
pub const DEADLINE: Duration = Duration::from_secs(35);
const ATTEMPTS: u32 = 8;
/// How long the API server gets to fill the cache of a kind, beyond those attempts.
const CACHE_PATIENCE: Duration = Duration::from_secs(10);

pub type Service = BoxCloneSyncService<Call, Response<Body>, ApiError>;
type Answer = Result<Response<Body>, ApiError>;

/// Limits on our load on the server, shared by every user that we act as.
pub struct Limits {
    pub concurrency: usize,
    slots: Semaphore,
    /// After a 429, every call waits until then.
    paused_until: Mutex<Instant>,
}

impl Limits {
    pub fn new(concurrency: usize) -> Self {
        Self { concurrency, slots: Semaphore::new(concurrency), paused_until: Mutex::new(Instant::now()) }
    }
}

pub fn service(connection: &Arc<Connection>, limits: &Arc<Limits>) -> Service {
    let sender = connection.clone();
    ServiceBuilder::new()
        .layer(around(limits.clone(), bound))
        .layer(around((), retry))
        .layer(around(limits.clone(), pause))
        .layer(around((), deadline))
        .layer(around(connection.clone(), fence))
        .layer(around((), measure))
        .layer(around(limits.clone(), refusal))
        .service(Service::new(service_fn(move |call| sender.clone().send(call))))
}

/// Makes a layer of a function that is given the call and the layers below.
fn around<S, F>(state: S, handle: fn(S, Call, Service) -> F) -> impl Layer<Service, Service = Service>
where
    S: Clone + Send + Sync + 'static,
    F: Future<Output = Answer> + Send + 'static,
{
    layer_fn(move |next: Service| {
        let state = state.clone();
        Service::new(service_fn(move |call| handle(state.clone(), call, next.clone())))
    })
}

/// A watch takes no slot, so that it never queues behind the writes whose effect it is to see.
async fn bound(limits: Arc<Limits>, call: Call, next: Service) -> Answer {
    let _slot = if call::is_watch(&call) { None } else { Some(limits.slots.acquire().await) };
    next.oneshot(call).await
}

/// Every write that we make is safe to repeat, since it carries a precondition or a name.
async fn retry((): (), call: Call, next: Service) -> Answer {
    let (began, mut attempt) = (Instant::now(), 1);
    let mut for_cache = Backoff::new(Duration::from_millis(20), Duration::from_millis(500));
    let mut for_failure = Backoff::new(Duration::from_millis(20), Duration::from_secs(2));
    loop {
        match next.clone().oneshot(call.clone()).await {
            Err(error) if error.is_cache_filling() && error.is_passing() && began.elapsed() < CACHE_PATIENCE => {
                for_cache.wait().await;
            }
            Err(ApiError::Timeout) if call::patience(&call).is_some() => return Err(ApiError::Timeout),
            Err(error) if error.is_passing() && attempt < ATTEMPTS => {
                tracing::debug!(verb = call::verb(&call), path = %call.uri(), code = error.code(), attempt, "retrying");
                for_failure.wait().await;
                attempt += if error == ApiError::Timeout { 3 } else { 1 };
            }
            answer => return answer,
        }
    }
}

async fn pause(limits: Arc<Limits>, call: Call, next: Service) -> Answer {
    let paused_until = *limits.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
    if paused_until > Instant::now() {
        tokio::time::sleep_until(paused_until).await;
    }
    next.oneshot(call).await
}

/// Covers the whole answer, or only its beginning for a watch.
async fn deadline((): (), call: Call, next: Service) -> Answer {
    let patience = call::patience(&call).unwrap_or(DEADLINE);
    let answer = async {
        if call::is_watch(&call) {
            return next.oneshot(call).await;
        }
        let (head, body) = next.oneshot(call).await?.into_parts();
        Ok(Response::from_parts(head, body.collect_bytes().await.map_err(unreachable)?.into()))
    };
    tokio::time::timeout(patience, answer).await.unwrap_or(Err(ApiError::Timeout))
}

async fn fence(connection: Arc<Connection>, call: Call, next: Service) -> Answer {
    if connection.fence.is_open() { next.oneshot(call).await } else { Err(ApiError::NotLeader) }
}

async fn measure((): (), call: Call, next: Service) -> Answer {
    let verb = call::verb(&call);
    METRICS.api_calls.with_label_values(&[verb]).inc();
    next.oneshot(call).await.inspect_err(|error| {
        let code = error.code().map_or("none".into(), |code| code.to_string());
        METRICS.api_errors.with_label_values(&[verb, &code]).inc();
    })
}

/// Turns any answer but a success into an error, and begins the pause that a 429 asks for.
async fn refusal(limits: Arc<Limits>, call: Call, next: Service) -> Answer {
    let response = next.oneshot(call).await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let error = error_from(head.status, &body.collect_bytes().await.unwrap_or_default());
    if head.status == StatusCode::TOO_MANY_REQUESTS && !error.is_cache_filling() {
        let asked = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let pause = asked.map_or(Duration::from_millis(100), |seconds: u64| Duration::from_secs(seconds.min(30)));
        let mut paused_until = limits.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
        *paused_until = (Instant::now() + pause).max(*paused_until);
    }
    Err(error)
}

fn error_from(code: StatusCode, body: &[u8]) -> ApiError {
    let status: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = match status["message"].as_str() {
        Some(message) => clip(message, 600),
        None => format!("{code}: {}", clip(String::from_utf8_lossy(body).trim(), 200)),
    };
    if code == StatusCode::UNAUTHORIZED {
        return ApiError::Credentials(format!("{message}; the credentials may have expired"));
    }
    let detail = |field: &str| status["details"][field].as_str().map(String::from);
    ApiError::Refused { code: code.as_u16(), message, about: detail("kind").zip(detail("name")) }
}
