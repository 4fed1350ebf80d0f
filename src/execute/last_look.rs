//! A fresh look into a namespace, just before its deletion. The plan may be minutes old by then.

use std::sync::Arc;

use futures::future::join_all;

use crate::{
    cluster::{Cluster, Depth, Query},
    model::{ApiError, Kind, Obj, Object, builtin},
};

/// All that the namespace holds. Nothing, if some of that must go first. It fails if a dead webhook
/// would keep Kubernetes from emptying it.
pub async fn ready_contents(
    cluster: &Cluster,
    namespace: &Object,
    kinds: &[Arc<Kind>],
) -> Result<Option<Vec<Obj>>, ApiError> {
    let list = async |kind| cluster.list(&Query::all(kind).within(&namespace.name).at(Depth::Whole)).await;
    let lists = join_all(kinds.iter().map(list)).await;
    // The kind has gone since, or is served at another version. Only a new look can tell which.
    if lists.iter().any(|list| list.as_ref().is_err_and(|error| error.code() == Some(404))) {
        return Ok(None);
    }
    let lists: Vec<_> = lists.into_iter().collect::<Result<_, _>>()?;
    if lists.iter().flatten().any(|object| builtin::must_precede_namespace(object)) {
        return Ok(None);
    }
    // Any other refusal may be meant for us alone, and not for Kubernetes.
    let rehearsals = lists.iter().filter_map(|list| list.first()).map(|sample| cluster.rehearse_deletion(sample));
    match join_all(rehearsals).await.into_iter().filter_map(Result::err).find(ApiError::is_dead_webhook) {
        Some(error) => Err(error),
        None => Ok(Some(lists.concat())),
    }
}
