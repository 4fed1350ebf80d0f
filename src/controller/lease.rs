//! Leader election. Every write to the Lease is conditional on its version, and leadership is a
//! deadline on our own monotonic clock that ends before anyone else may take over.

use std::time::{Duration, Instant};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use serde_json::{Value, json};

use crate::{
    api,
    cluster::{Cluster, Depth, Fence, Query, whoami},
    model::{ApiError, Object, builtin},
};

const NAME: &str = "teardown";

pub struct Lease {
    pub cluster: Cluster,
    pub namespace: String,
    pub identity: String,
    pub duration: Duration,
    pub fence: Fence,
    /// The Lease as we last wrote it.
    pub held: Option<Object>,
    /// The version that another holder last wrote, and when we first saw that.
    pub rival: Option<(String, Instant)>,
}

impl Lease {
    pub fn renewal_interval(&self) -> Duration {
        self.duration / 5
    }

    /// Takes or renews the Lease. False if another replica holds it.
    pub async fn claim(&mut self) -> Result<bool, ApiError> {
        let began = Instant::now();
        let claimed = tokio::time::timeout(self.duration / 3, self.write()).await.unwrap_or(Err(ApiError::Timeout))?;
        self.fence.open_until(if claimed { began + self.duration * 2 / 3 } else { began });
        Ok(claimed)
    }

    async fn write(&mut self) -> Result<bool, ApiError> {
        let now = MicroTime(Timestamp::now());
        let seconds = self.duration.as_secs_f64().ceil() as u64;
        let mut spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": seconds, "renewTime": now});
        if let Some(held) = &self.held {
            match self.cluster.patch(held, json!({ "spec": spec }), true).await {
                Ok(Some(renewed)) => return Ok(self.hold(Some(renewed))),
                Err(error) if !error.is_outdated() => return Err(error),
                _ => {}
            }
        }
        spec["acquireTime"] = json!(now);
        let query = Query::all(&builtin::leases()).within(&self.namespace).named(NAME).at(Depth::Whole);
        let written = match self.cluster.read(&query).await? {
            Some(current) if !self.is_free(&current) => return Ok(false),
            Some(current) => {
                let metadata = json!({"ownerReferences": self.owners().await});
                self.cluster.patch(&current, json!({"metadata": metadata, "spec": spec}), true).await
            }
            None if self.held.is_some() => return Ok(false),
            None => {
                let labels = json!({api::OWN_LABEL.0: api::OWN_LABEL.1});
                let owners = self.owners().await;
                let metadata =
                    json!({"name": NAME, "namespace": self.namespace, "labels": labels, "ownerReferences": owners});
                self.cluster.create(&builtin::leases(), &json!({"metadata": metadata, "spec": spec})).await.map(Some)
            }
        };
        Ok(self.hold(written?))
    }

    /// An uninstall takes our rights before it stops us, so we cannot release the Lease then. It goes with
    /// our account instead, without which we can write nothing more.
    async fn owners(&self) -> Option<Value> {
        let user = whoami(&self.cluster).await?;
        let name = user.username.strip_prefix(&format!("system:serviceaccount:{}:", self.namespace))?;
        Some(json!([{"apiVersion": "v1", "kind": "ServiceAccount", "name": name, "uid": user.uid?}]))
    }

    fn hold(&mut self, lease: Option<Object>) -> bool {
        self.held = lease;
        self.held.is_some()
    }

    /// Expiry is measured from when we saw it last change, so clocks need not agree.
    fn is_free(&mut self, lease: &Object) -> bool {
        let spec = lease.parse::<Value>().unwrap_or_default()["spec"].take();
        let holder = spec["holderIdentity"].as_str().unwrap_or_default();
        if holder == self.identity || self.held.is_some() {
            return holder == self.identity;
        }
        self.rival.take_if(|(version, _)| *version != lease.resource_version);
        let (_, seen) = self.rival.get_or_insert_with(|| (lease.resource_version.clone(), Instant::now()));
        holder.is_empty()
            || seen.elapsed() > spec["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs)
    }

    /// Lets the next replica start at once.
    pub async fn release(&mut self) {
        self.fence.open_until(Instant::now());
        if let Some(held) = self.held.take() {
            let release = self.cluster.patch(&held, json!({"spec": {"holderIdentity": null}}), true);
            tokio::time::timeout(Duration::from_secs(2), release).await.ok();
        }
    }
}
