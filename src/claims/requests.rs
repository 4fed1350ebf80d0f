//! Reads the claims of requests from their records, for a process that does not serve them.

use serde_json::Value;

use super::{Claim, overlapping_request, recorded_uids};
use crate::{
    api::{self, Finding, Phase},
    cluster::{Cluster, Depth, Query},
    model::{Obj, Object},
    record::{Fault, RecordError, RecordWriter, SecretStore, Store},
};

/// Whoever may not read requests or their records is not held up by them.
pub async fn overlap(cluster: &Cluster, wanted: &[&Obj]) -> Result<Option<Finding>, RecordError> {
    let requests = match cluster.list(&Query::all(&api::requests()).at(Depth::Whole)).await {
        Err(error) if error.is_forbidden() || error.code() == Some(404) => return Ok(None),
        result => result?,
    };
    let mut claims = Vec::new();
    for request in &requests {
        if let Some(claim) = claim_of(cluster, request).await? {
            claims.push((request.name.as_str(), claim));
        }
    }
    Ok(overlapping_request(wanted, claims.iter().map(|(name, claim)| (*name, claim))))
}

async fn claim_of(cluster: &Cluster, request: &Object) -> Result<Option<Claim>, RecordError> {
    let status = request.parse::<Value>().unwrap_or_default()["status"].take();
    let Some((namespace, _)) = status["record"].as_str().and_then(|record| record.split_once('/')) else {
        return Ok(None);
    };
    if request.is_terminating() || serde_json::from_value(status["phase"].clone()).is_ok_and(Phase::is_final) {
        return Ok(None);
    }
    let store = SecretStore::at(cluster, namespace, &request.name, &request.uid);
    match RecordWriter::open(Store::Secrets(Box::new(store)), |_| ()).await {
        // Without its record, that request can no longer act.
        Err(RecordError::Unusable { fault: Fault::Damaged | Fault::Lost, .. }) => Ok(None),
        Err(RecordError::Api(error)) if error.is_forbidden() => Ok(None),
        result => Ok(result?.record().map(|record| Claim::Uids(recorded_uids(record).collect()))),
    }
}
