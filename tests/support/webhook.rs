//! A webhook's backend, which the API server really calls.

use std::{io, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    task::{JoinHandle, JoinSet},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::CryptoProvider,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use super::{Cluster, Object, runtime};

type Handler = Arc<dyn Fn(&Value) -> Option<Value> + Send + Sync>;

/// Serves TLS on loopback until it is dropped.
pub struct Webhook {
    /// The `clientConfig` that reaches it.
    pub client_config: Value,
    server: JoinHandle<()>,
}

impl Webhook {
    /// The handler turns a review's `request` into its `response`, and may block. With no response,
    /// the connection is dropped.
    pub fn start(cluster: &Cluster, handler: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static) -> Webhook {
        // The throwaway control plane's certificate is valid for loopback.
        let certificate = CertificateDer::from_pem_file(cluster.dir().join("server.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(cluster.dir().join("server.key")).unwrap();
        let provider = CryptoProvider::get_default().expect("the cluster's client has chosen one").clone();
        let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let client_config = json!({
            "url": format!("https://{}/", listener.local_addr().unwrap()),
            "caBundle": BASE64_STANDARD.encode(std::fs::read(cluster.dir().join("ca.crt")).unwrap()),
        });
        Webhook { client_config, server: runtime().spawn(serve(listener, Arc::new(tls).into(), Arc::new(handler))) }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, handler: Handler) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        let (handshake, handler) = (tls.accept(socket), handler.clone());
        connections.spawn(async move {
            let service = service_fn(move |request| review(handler.clone(), request));
            let stream = TokioIo::new(handshake.await?);
            http1::Builder::new().serve_connection(stream, service).await.map_err(io::Error::other)
        });
    }
}

async fn review(handler: Handler, request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
    let body = request.into_body().collect().await.map_err(io::Error::other)?.to_bytes();
    let mut review: Value = serde_json::from_slice(&body)?;
    let asked = review["request"].take();
    let uid = json!({"uid": asked["uid"]});
    let response = tokio::task::spawn_blocking(move || handler(&asked)).await?;
    review["response"] = response.ok_or(io::ErrorKind::ConnectionReset)?.with(uid);
    Ok(Response::builder().header("content-type", "application/json").body(review.to_string().into()).unwrap())
}
