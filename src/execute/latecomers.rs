//! Finds what is made between the last look into a CRD or a namespace and its deletion. Kubernetes
//! has no "delete if empty", so such an object cannot be spared, but it can be saved.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
};
use tokio::time::sleep;

use crate::{
    cluster::{self, Cluster, Depth, Query},
    model::{ApiError, Kind, Obj, Object},
};

/// The API server admits new objects until its own caches have seen the deletion.
const ADMISSION_LAG: Duration = Duration::from_millis(100);

/// To be awaited from the moment of the deletion.
pub type Latecomers = BoxFuture<'static, Vec<Obj>>;

/// Called just before a CRD is deleted. Nothing, if it has objects now.
pub async fn of_kind(cluster: &Cluster, kind: &Arc<Kind>) -> Result<Option<Latecomers>, ApiError> {
    let (objects, version) = cluster.list_with_version(&Query::all(kind)).await?;
    if !objects.is_empty() {
        return Ok(None);
    }
    let events = cluster::watch_from(cluster, &Query::all(kind).at(Depth::Whole), &version).await?;
    Ok(Some(async { events.take_until(sleep(ADMISSION_LAG)).filter_map(async |it| it.ok()).collect().await }.boxed()))
}

/// Everything in a namespace, given as its deletion left it.
pub fn of_namespace(cluster: &Cluster, namespace: &Object, kinds: &[Arc<Kind>]) -> Latecomers {
    let queries: Vec<_> = kinds.iter().map(|kind| Query::all(kind).within(&namespace.name).at(Depth::Whole)).collect();
    let (cluster, version) = (cluster.clone(), namespace.resource_version.clone());
    async move {
        // The list as of the deletion still shows what Kubernetes has removed since. An aggregated API
        // counts its versions apart.
        let past =
            queries.iter().filter(|query| !query.kind.is_aggregated).map(|query| query.clone().at_version(&version));
        let past: Vec<_> = past.collect();
        let (mut lists, ()) = tokio::join!(join_all(past.iter().map(|it| cluster.list(it))), sleep(ADMISSION_LAG));
        lists.extend(join_all(queries.iter().map(|query| cluster.list(query))).await);
        // A kind whose CRD has gone in the same run cannot be listed, and has no objects.
        let warn = |error: &ApiError| {
            if error.code() != Some(404) {
                tracing::warn!(%error, "could not look for objects that were made as their namespace went");
            }
        };
        lists.into_iter().filter_map(|list| list.inspect_err(warn).ok()).flatten().collect()
    }
    .boxed()
}
