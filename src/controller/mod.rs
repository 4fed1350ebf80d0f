//! The operator: a Lease, three endpoints, and the engine once for each request.

mod admission;
mod dispatch;
mod health;
mod lease;
mod memory;
mod namespace_guard;
mod publish;
mod request;
mod supervise;

use std::{
    net::{SocketAddr, TcpListener},
    rc::Rc,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use kube::{
    Config,
    runtime::events::{Recorder, Reporter},
};
pub use request::status_of;
use tokio::sync::{oneshot, watch};

use self::{health::Health, lease::Lease, namespace_guard::NamespaceGuard};
use crate::{
    api,
    claims::Registry,
    cluster::{Cluster, Fence, Query},
    metrics::METRICS,
    model::ApiError,
    observe::Looks,
};

pub struct Options {
    pub namespace: String,
    pub listen: SocketAddr,
    pub concurrency: u16,
    pub lease_duration: Duration,
    /// For all backups together, in bytes.
    pub backup_limit: usize,
}

#[derive(thiserror::Error, Debug)]
pub enum Error {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("another replica has taken the Lease")]
    LeaseLost,
}

struct Context {
    cluster: Cluster,
    namespace: String,
    recorder: Recorder,
    claims: Registry,
    looks: Looks,
    backup_limit: usize,
    namespace_guard: NamespaceGuard,
}

/// Runs until `stop` returns or the Lease is lost.
pub async fn run(config: Config, options: Options, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let listener = TcpListener::bind(options.listen).map_err(|error| Error::Listen(options.listen, error))?;
    listener.set_nonblocking(true)?;
    // No two live processes share both, so one that restarts may take its own Lease back at once.
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| std::process::id().to_string());
    let identity = format!("{}_{}", host.trim(), listener.local_addr()?);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), identity, namespace = options.namespace, "starting");

    let (fence, health) = (Fence::closed(), Health::new());
    let cluster = Cluster::connect(config.clone(), options.concurrency, fence.clone())?;
    let recorder =
        cluster.event_recorder(Reporter { controller: "teardown".into(), instance: Some(host.trim().into()) });
    let ((claims, looks, namespace_guard), backup_limit) = (Default::default(), options.backup_limit);
    let context = Rc::new(Context {
        cluster,
        namespace: options.namespace.clone(),
        recorder,
        claims,
        looks,
        backup_limit,
        namespace_guard,
    });

    // The Lease and the endpoints get their own thread, so that making a large plan cannot starve them.
    let (leading, mut is_leading) = watch::channel(false);
    let (resign, resigned) = oneshot::channel::<()>();
    let (runtime, shared_health) =
        (tokio::runtime::Builder::new_current_thread().enable_all().build()?, health.clone());
    let mut lease_thread = tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            let Options { namespace, lease_duration: duration, .. } = options;
            let cluster = Cluster::connect(config, 2, Fence::default())?;
            let mut lease = Lease { cluster, namespace, identity, duration, fence, held: None, rival: None };
            let endpoints = axum::serve(tokio::net::TcpListener::from_std(listener)?, shared_health.clone().router());
            let result = tokio::select! {
                result = endpoints.into_future() => result.map_err(Error::from),
                () = campaign(&mut lease, &shared_health, &leading) => Err(Error::LeaseLost),
                _ = resigned => Ok(()),
            };
            lease.release().await;
            result
        })
    });
    let work = async {
        if is_leading.wait_for(|is_leading| *is_leading).await.is_ok() {
            let guard = context.namespace_guard.ensure_eventually(&context.cluster, &context.namespace);
            tokio::join!(guard, dispatch::dispatch(context.clone(), &health));
        }
        std::future::pending().await
    };
    tokio::select! {
        ended = &mut lease_thread => return ended.map_err(std::io::Error::other)?,
        () = stop => tracing::info!("stopping"),
        () = work => {}
        () = health.beat() => {}
        () = memory::keep_trimming() => {}
    }
    drop(resign);
    lease_thread.await.map_err(std::io::Error::other)?
}

/// Returns only on losing the Lease to another replica. While the API server is merely out of
/// reach, the fence closes and opens again by itself.
async fn campaign(lease: &mut Lease, health: &Arc<Health>, leading: &watch::Sender<bool>) {
    loop {
        let claim = lease.claim().await;
        health.reaches_lease.store(claim.is_ok(), Ordering::Relaxed);
        METRICS.leader.set(lease.fence.is_open().into());
        let was_leading = *leading.borrow();
        match claim {
            Ok(true) if !was_leading => {
                tracing::info!("leading");
                leading.send_replace(true);
            }
            Ok(true) => {}
            Ok(false) if was_leading => return,
            Ok(false) if health.sees_requests.load(Ordering::Relaxed) => {}
            Ok(false) => {
                let listed = lease.cluster.list(&Query::all(&api::requests())).await;
                health.sees_requests.store(listed.is_ok(), Ordering::Relaxed);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot claim the Lease");
                tokio::time::sleep(lease.renewal_interval() / 4).await;
                continue;
            }
        }
        tokio::time::sleep(lease.renewal_interval()).await;
    }
}
