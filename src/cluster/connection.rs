//! The HTTP client, and the credentials that it is built from.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use http::{HeaderValue, Response, StatusCode, header};
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::TokioTimer,
};
use k8s_openapi::jiff::{Timestamp, fmt::rfc2822};
use kube::{
    Client, Config,
    client::{AuthError, Body, ClientBuilder, ConfigExt},
};
use tower::{BoxError, ServiceBuilder};

use super::{Fence, call::Call};
use crate::{model::ApiError, text::clip};

pub struct Connection {
    pub config: Config,
    pub fence: Fence,
    client: Mutex<Arc<Client>>,
    /// The Date header of the last answer, and when that came.
    last_date: Mutex<Option<(HeaderValue, Instant)>>,
}

impl Connection {
    pub fn new(config: Config, fence: Fence) -> kube::Result<Self> {
        Ok(Self { client: Mutex::new(build(&config, &fence)?), config, fence, last_date: Mutex::default() })
    }

    fn current(&self) -> MutexGuard<'_, Arc<Client>> {
        self.client.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn client(&self) -> Client {
        Client::clone(&self.current())
    }

    pub fn url(&self) -> String {
        self.config.cluster_url.to_string().trim_end_matches('/').to_owned()
    }

    pub fn server_time(&self) -> Option<Timestamp> {
        let (date, received) = self.last_date.lock().unwrap_or_else(PoisonError::into_inner).clone()?;
        rfc2822::parse(date.to_str().ok()?).ok()?.timestamp().checked_add(received.elapsed()).ok()
    }

    /// Sends a call once, and returns as soon as the answer begins.
    pub async fn send(self: Arc<Self>, call: Call) -> Result<Response<Body>, ApiError> {
        let response = self.send_authenticated(call).await.map_err(|error| match unreachable(error) {
            ApiError::Unreachable(why) => ApiError::Unreachable(format!("{}: {why}", self.url())),
            other => other,
        })?;
        if let Some(date) = response.headers().get(header::DATE) {
            *self.last_date.lock().unwrap_or_else(PoisonError::into_inner) = Some((date.clone(), Instant::now()));
        }
        Ok(response)
    }

    /// kube reads a client certificate only as it builds a client, so one that is refused is built anew.
    async fn send_authenticated(&self, request: Call) -> kube::Result<Response<Body>> {
        let used = self.current().clone();
        let response = used.send(request.clone().map(Body::from)).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        self.successor_of(&used)?.send(request.map(Body::from)).await
    }

    /// Calls that are refused together share one run of the credential plugin.
    fn successor_of(&self, refused: &Arc<Client>) -> kube::Result<Arc<Client>> {
        let mut current = self.current();
        if Arc::ptr_eq(&current, refused) {
            *current = build(&self.config, &self.fence)?;
        }
        Ok(current.clone())
    }
}

/// kube's own client leaves Nagle's algorithm on, which holds up the first call on each connection by 40 ms.
/// It is used only with a proxy, for its tunnels.
fn build(config: &Config, fence: &Fence) -> kube::Result<Arc<Client>> {
    if config.proxy_url.is_some() {
        return Ok(Arc::new(ClientBuilder::try_from((config.clone(), fence.clone()))?.build()));
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    connector.set_connect_timeout(config.connect_timeout);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Builder::new(fence.clone()).pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(Arc::new(Client::new(service, &config.default_namespace)))
}

/// Our error for one of kube's, which may be ours in a wrapper.
pub fn unreachable(error: kube::Error) -> ApiError {
    if let kube::Error::Service(wrapped) = &error
        && let Some(ours) = wrapped.downcast_ref::<ApiError>()
    {
        return ours.clone();
    }
    if let kube::Error::SerdeError(error) = error {
        return error.into();
    }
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
