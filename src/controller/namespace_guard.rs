//! Keeps the removal of our own manifests from taking the backups with their namespace.
//!
//! The operator makes this policy, since one among the manifests would be deleted with them, and
//! protect nothing the second time.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::admission::kind_of;
use crate::{
    api::OWN_LABEL,
    cluster::{Cluster, Query},
    model::{ApiError, builtin},
};

#[derive(Default)]
pub struct NamespaceGuard(OnceCell<()>);

impl NamespaceGuard {
    /// Must succeed before anything is recorded.
    pub async fn ensure(&self, cluster: &Cluster, namespace: &str) -> Result<(), ApiError> {
        self.0.get_or_try_init(|| raise(cluster, namespace)).await.copied()
    }

    /// Backups of an earlier install need the guard even if no request ever comes.
    pub async fn ensure_eventually(&self, cluster: &Cluster, namespace: &str) {
        while let Err(error) = self.ensure(cluster, namespace).await {
            tracing::warn!(%error, "cannot guard the namespace of the backups");
            tokio::time::sleep(Duration::from_secs(30)).await;
        }
    }
}

async fn raise(cluster: &Cluster, namespace: &str) -> Result<(), ApiError> {
    let namespace = cluster.read(&Query::all(&builtin::namespaces()).named(namespace)).await?;
    // Any other namespace is its owner's, and is not deleted with our manifests.
    let Some(namespace) = namespace.filter(|it| it.labels.get(OWN_LABEL.0) == Some(OWN_LABEL.1)) else { return Ok(()) };
    let manifests: Vec<Value> =
        serde_saphyr::from_multiple(include_str!("namespace_guard.yaml")).expect("a test applies this file");
    for mut manifest in manifests {
        manifest["metadata"]["labels"] = json!({OWN_LABEL.0: OWN_LABEL.1});
        manifest["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "Namespace", "name": namespace.name, "uid": namespace.uid}]);
        cluster.apply(&kind_of(&manifest), &manifest).await?;
    }
    Ok(())
}
