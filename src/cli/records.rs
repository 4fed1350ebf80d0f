//! Finds the records that the operator kept for a request.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Failure, invocation::as_typed};
use crate::{
    api::{self, Command},
    cluster::{Cluster, Depth, Query},
    controller::status_of,
    model::{ApiError, builtin},
    profiles::path::values,
    record::{Milestone, RecordWriter, SecretStore, Store},
    restore::{self, Backup},
    text::some_of,
};

const DEFAULT_NAMESPACE: &str = "teardown-system";

pub struct Records {
    pub latest: RecordWriter,
    /// Those of earlier requests of the name, whose work the latest carried on.
    pub unfinished: Vec<RecordWriter>,
    /// Of them all.
    pub backup: Backup,
    pub note: Option<String>,
}

/// The newest record of a request, and the earlier ones, the oldest first.
pub async fn stores(
    cluster: &Cluster,
    name: &str,
    namespace: Option<String>,
) -> Result<(SecretStore, Vec<SecretStore>), Failure> {
    let in_status = async || {
        Ok::<_, Failure>(
            read_request(cluster, name)
                .await?
                .and_then(|it| Some(status_of(&it).record?.split_once('/')?.0.to_owned())),
        )
    };
    let namespaces = match if namespace.is_some() { namespace } else { in_status().await? } {
        Some(namespace) => [namespace].into(),
        None => operators_namespaces(cluster).await?,
    };
    let mut stores = SecretStore::all_named(cluster, name, &namespaces).await?;
    let newest = stores.pop().ok_or(Failure::Error(format!(
        "there is no backup of a request named {name} in {}; for another namespace of the operator give --namespace, \
         and for a backup file --backup",
        some_of(&namespaces)
    )))?;
    Ok((newest, stores))
}

pub async fn of_request(cluster: &Cluster, name: &str, namespace: Option<String>) -> Result<Records, Failure> {
    refuse_while_running(cluster, name).await?;
    let (newest, mut stores) = stores(cluster, name, namespace).await?;
    let (latest, backup) = restore::open(Store::Secrets(Box::new(newest))).await?;
    let mut records = Records { latest, unfinished: Vec::new(), backup, note: None };
    while let Some(store) = stores.pop() {
        let (writer, mut earlier) = match restore::open(Store::Secrets(Box::new(store))).await {
            Ok(opened) => opened,
            Err(error) => {
                records.note = Some(format!("What an earlier request of this name removed is left out: {error}."));
                break;
            }
        };
        let Some(record) = writer.record() else { break };
        if record.is_closed() && record.restored_with != Some(records.latest.location()) {
            if record.reached(Milestone::Succeeded) {
                let location = writer.location();
                records.note = Some(format!(
                    "An earlier request of this name succeeded too. Its backup, {location}, is left out."
                ));
            }
            break;
        }
        earlier.extend(std::mem::take(&mut records.backup));
        records.backup = earlier;
        records.unfinished.push(writer);
    }
    Ok(records)
}

pub async fn read_request(cluster: &Cluster, name: &str) -> Result<Option<crate::model::Obj>, ApiError> {
    match cluster.read(&Query::all(&api::requests()).named(name).at(Depth::Whole)).await {
        Err(error) if error.code() == Some(404) => Ok(None),
        result => result,
    }
}

async fn refuse_while_running(cluster: &Cluster, name: &str) -> Result<(), Failure> {
    let Some(request) = read_request(cluster, name).await? else { return Ok(()) };
    let status = status_of(&request);
    let is_paused = request.parse::<Value>().is_some_and(|request| request["spec"]["suspend"] == true);
    if status.record.is_some() && !status.phase().is_final() && !is_paused {
        let suspend = Command::kubectl(["patch", "tdr", name]).merging(&serde_json::json!({"spec": {"suspend": true}}));
        return Err(Failure::Unfinished(format!(
            "the request is still running; pause it first: {}",
            as_typed(&suspend)
        )));
    }
    Ok(())
}

/// Anyone who may write a Secret could forge a record elsewhere, but only an administrator can write these.
async fn operators_namespaces(cluster: &Cluster) -> Result<BTreeSet<String>, ApiError> {
    let (key, value) = api::OWN_LABEL;
    let query = Query::all(&builtin::cluster_role_bindings()).labelled(format!("{key}={value}")).at(Depth::Whole);
    let bindings = match cluster.list(&query).await {
        Err(error) if error.is_forbidden() => Vec::new(),
        result => result?,
    };
    let bodies: Vec<Value> = bindings.iter().filter_map(|binding| binding.parse()).collect();
    let bound = bodies.iter().flat_map(|body| values(body, "subjects[].namespace")).filter_map(Value::as_str);
    let bound: BTreeSet<_> = bound.map(String::from).collect();
    Ok(if bound.is_empty() { [DEFAULT_NAMESPACE.into()].into() } else { bound })
}
