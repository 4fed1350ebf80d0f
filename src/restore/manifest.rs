//! A saved object, as it is sent back.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    cluster::FIELD_MANAGER,
    model::{Object, builtin},
};

/// On what we have put back, holding its old UID, so that a second run recognises it.
pub const RESTORED_FROM: &str = "teardown.dev/restored-from";

/// The patch that gives the fields back to whoever applied them. They would be ours otherwise, so
/// that Helm's next upgrade would conflict, and a field that leaves a manifest would stay.
pub fn hand_back(body: &str) -> Option<Value> {
    let mut body: Value = body.contains("\"managedFields\"").then(|| serde_json::from_str(body).ok())??;
    let Value::Array(mut appliers) = body.pointer_mut("/metadata/managedFields")?.take() else { return None };
    appliers.retain(|entry| entry["manager"] != FIELD_MANAGER);
    (!appliers.is_empty()).then(|| json!({"metadata": {"managedFields": appliers}}))
}

/// The object as a new one: without what the server sets, and tied to its owners' new UIDs.
pub fn manifest(object: &Object, uids: &HashMap<String, String>) -> Value {
    let mut body: Value = object.parse().filter(Value::is_object).unwrap_or(json!({}));
    let old = body["metadata"].take();
    let owners = object.owners.iter().filter_map(|owner| Some(retied(json!(owner), uids.get(&owner.uid)?)));
    // Kubernetes adds its own again, all but this one.
    let is_preset = |finalizer: &str| finalizer == builtin::ORPHAN_FINALIZER && !object.is_terminating();
    let finalizers = object.finalizers.iter().filter(|it| !builtin::is_kubernetes_finalizer(it) || is_preset(it));
    body["metadata"] = json!({
        "name": object.name,
        "namespace": object.namespace,
        "labels": old["labels"],
        "annotations": old["annotations"],
        "finalizers": finalizers.collect::<Vec<_>>(),
        "ownerReferences": owners.collect::<Vec<_>>(),
    });
    body["metadata"]["annotations"][RESTORED_FROM] = json!(object.uid);
    body["metadata"].as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    // Its address may have been given away since.
    if object.is(builtin::SERVICE)
        && let Some(spec) =
            body["spec"].as_object_mut().filter(|spec| spec.get("clusterIP").is_none_or(|ip| ip != "None"))
    {
        spec.retain(|key, _| !key.starts_with("clusterIP"));
    }
    body
}

pub fn retied(mut owner: Value, uid: &str) -> Value {
    if owner.is_object() {
        owner["uid"] = json!(uid);
    }
    owner
}
