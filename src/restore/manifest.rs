//! A saved object, as it is sent back.

use serde_json::{Value, json};

use crate::{
    api::{Command, Finding, Reason, Remedy},
    model::{ApiError, FIELD_MANAGER, Object, OwnerReference, builtin, json::parse},
};

/// On what we have put back, holding its old UID, so that a second run recognises it.
const RESTORED_FROM: &str = "teardown.dev/restored-from";
/// The API server's limit on all of an object's annotations.
const ANNOTATION_BYTES: usize = 256 << 10;

pub fn is_restored_from(live: &Object, old: &Object) -> bool {
    [&live.annotations, &live.labels].iter().any(|marks| marks.get(RESTORED_FROM) == Some(&old.uid))
}

/// How a live object departs from a saved one, apart from its owners and our own mark.
pub fn departure(live: &Object, saved: &Object) -> Option<String> {
    let unmark = json!({"metadata": {"annotations": {RESTORED_FROM: null}, "labels": {RESTORED_FROM: null}}});
    live.first_departure_from(&manifest(saved, Vec::new(), None).patched(&unmark))
}

/// Later runs fail on it too, until someone else has written to it.
pub fn altered(object: &Object, path: &str) -> Finding {
    let accept = Command::on("annotate", object).with(["teardown.dev/restored-altered=accepted"]);
    let remedy = Remedy::run("Correct it, or accept it", [accept]).or("remove the cause, delete it, and restore again");
    Finding::about(object, Reason::WriteFailed, ApiError::Altered(path.into()).to_string(), remedy)
}

/// The entries of `managedFields` of those who applied this body. The fields would be ours otherwise, so
/// that Helm's next upgrade would conflict, and a field that leaves a manifest would stay.
pub fn appliers(body: &str) -> Option<Value> {
    if !body.contains("\"managedFields\"") {
        return None;
    }
    let Value::Array(mut appliers) = parse::<Value>(body)?.pointer_mut("/metadata/managedFields")?.take() else {
        return None;
    };
    appliers.retain(|entry| entry["manager"] != FIELD_MANAGER);
    (!appliers.is_empty()).then(|| appliers.into())
}

pub fn gets_new_cluster_ip(object: &Object) -> bool {
    let has_address = |body: Value| body["spec"]["clusterIP"].as_str().is_some_and(|ip| ip != "None");
    object.is(builtin::SERVICE) && object.parse().is_some_and(has_address)
}

/// The object with the body of a new one, without what the server sets.
pub fn manifest(object: &Object, owners: Vec<OwnerReference>, status: Option<&Value>) -> Object {
    let mut body: Value = object.parse().filter(Value::is_object).unwrap_or(json!({}));
    let mut old = body["metadata"].take();
    // Kubernetes adds its own again, all but this one.
    let is_preset = |finalizer: &str| finalizer == builtin::ORPHAN_FINALIZER && !object.is_terminating();
    let finalizers = object.finalizers.iter().filter(|it| !builtin::is_kubernetes_finalizer(it) || is_preset(it));
    let mut metadata = json!({
        "name": object.name,
        "namespace": object.kind.namespaced.then_some(&object.namespace),
        "generateName": old["generateName"].take(),
        "labels": old["labels"].take(),
        "annotations": old["annotations"].take(),
        "finalizers": finalizers.collect::<Vec<_>>(),
        "ownerReferences": owners,
    });
    let annotations = metadata["annotations"].as_object().into_iter().flatten();
    let used: usize = annotations.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    let has_room = used + RESTORED_FROM.len() + object.uid.len() <= ANNOTATION_BYTES;
    metadata[if has_room { "annotations" } else { "labels" }][RESTORED_FROM] = json!(object.uid);
    (body["metadata"], body["status"]) = (without_nulls(metadata), status.cloned().unwrap_or_default());
    // Its address may have been given away since.
    if gets_new_cluster_ip(object)
        && let Some(spec) = body["spec"].as_object_mut()
    {
        spec.retain(|key, _| !key.starts_with("clusterIP"));
    }
    Object { body: Some(without_nulls(body).to_string().into()), ..object.clone() }
}

fn without_nulls(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
    }
    value
}
