//! Keeps `run` off the objects that a request in the cluster has begun to remove.

use crate::{
    api::{self, Finding},
    cluster::{Cluster, Depth, Query},
    controller::status_of,
    plan::Plan,
    record::{Fault, RecordError, RecordWriter, SecretStore, Store},
};

/// Whoever may not read requests or their records is not held up by them.
pub async fn check(cluster: &Cluster, plan: &Plan) -> Result<Option<Finding>, RecordError> {
    match earlier_request(cluster, plan).await {
        Err(RecordError::Api(error)) if error.is_forbidden() || error.code() == Some(404) => Ok(None),
        result => Ok(result?.as_deref().map(Finding::overlap)),
    }
}

async fn earlier_request(cluster: &Cluster, plan: &Plan) -> Result<Option<String>, RecordError> {
    for request in cluster.list(&Query::all(&api::requests()).at(Depth::Whole)).await? {
        let status = status_of(&request);
        if status.record.is_none() || status.phase().is_final() {
            continue;
        }
        let Some(store) = SecretStore::find(cluster, &request.name, Some(&request.uid)).await? else { continue };
        let writer = match RecordWriter::open(Store::Secrets(Box::new(store)), |_| ()).await {
            // Without its record, that request can no longer act.
            Err(RecordError::Unusable { fault: Fault::Damaged | Fault::Lost, .. }) => continue,
            result => result?,
        };
        if writer.record().is_some_and(|record| plan.claims().any(|uid| record.pins.contains_key(uid))) {
            return Ok(Some(request.name.clone()));
        }
    }
    Ok(None)
}
