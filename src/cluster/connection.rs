//! The HTTP client, and the credentials that it is built from.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::{Request, Response, StatusCode};
use kube::{
    Client, Config,
    client::{Body, ClientBuilder},
};

use super::Fence;

pub struct Connection {
    pub config: Config,
    pub fence: Fence,
    client: Mutex<Arc<Client>>,
}

impl Connection {
    pub fn new(config: Config, fence: Fence) -> kube::Result<Self> {
        Ok(Self { client: Mutex::new(build(&config, &fence)?), config, fence })
    }

    fn current(&self) -> MutexGuard<'_, Arc<Client>> {
        self.client.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn client(&self) -> Client {
        Client::clone(&self.current())
    }

    /// kube reads a client certificate only as it builds a client, so one that is refused is built anew.
    pub async fn send(&self, request: Request<bytes::Bytes>) -> kube::Result<Response<Body>> {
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

fn build(config: &Config, fence: &Fence) -> kube::Result<Arc<Client>> {
    Ok(Arc::new(ClientBuilder::try_from((config.clone(), fence.clone()))?.build()))
}
