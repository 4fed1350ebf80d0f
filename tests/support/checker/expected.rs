//! What one object must be like after a restore.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::finalizers::is_of_kubernetes;
use crate::support::{Call, Object};

const RESTORED_FROM: &str = "teardown.dev/restored-from";

pub(super) struct Expected {
    /// As it was before the teardown, with what tests and stand-ins changed before its deletion.
    pub object: Value,
    pub was_removed: bool,
    /// What the product took off it. A later write by someone else lacks these, and they are still owed.
    removed_finalizers: Vec<String>,
    removed_owners: Vec<Value>,
    /// The fields of a status that come back. Null for all, except those that a controller works out.
    status_fields: Value,
    /// Someone changed it with a call whose body is not logged.
    has_unknown_values: bool,
}

/// Whether a live object is the one with this UID, or was restored from it.
pub(super) fn stands_for(live: &Value, uid: &str) -> bool {
    live.uid() == uid || restored_from(live) == Some(uid)
}

fn restored_from(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][RESTORED_FROM].as_str().or(object.label(RESTORED_FROM))
}

impl Expected {
    pub fn new(object: Value, was_removed: bool, status_fields: Value) -> Self {
        Self {
            object,
            was_removed,
            status_fields,
            has_unknown_values: false,
            removed_finalizers: Vec::new(),
            removed_owners: Vec::new(),
        }
    }

    /// Takes in a successful write to an object of this name.
    pub fn follow(&mut self, call: &Call) {
        if call.is_by_test_or_stand_in() {
            self.take_over(call);
        } else if call.by_product() && call.request.uid() == self.object.uid() {
            self.note_removals(&call.request);
        }
    }

    fn note_removals(&mut self, patch: &Value) {
        if patch["metadata"].get("finalizers").is_some() {
            let removed = self.object.finalizers().into_iter().filter(|name| !patch.finalizers().contains(name));
            self.removed_finalizers.extend(removed.map(String::from));
        }
        if patch["metadata"].get("ownerReferences").is_some() {
            let removed = self.object.owners().iter().filter(|owner| !patch.owners().contains(owner));
            self.removed_owners.extend(removed.cloned());
        }
    }

    pub fn owners(&self) -> impl Iterator<Item = &Value> {
        self.object.owners().iter().chain(self.removed_owners.iter().filter(|it| !self.object.owners().contains(it)))
    }

    fn take_over(&mut self, call: &Call) {
        let written = &call.response;
        if call.verb == "delete" || call.code == 201 {
            return;
        }
        if written.is_null() || !["", "status"].contains(&call.subresource.as_str()) {
            self.has_unknown_values = true;
            return;
        }
        // What a cleanup does to an object is no part of what was there.
        let is_cleanup = written.is_terminating() && !self.object.is_terminating();
        if is_cleanup || !stands_for(written, self.object.uid()) {
            return;
        }
        if call.subresource == "status" {
            self.object["status"] = written["status"].clone();
        } else if call.verb == "patch" && call.request.is_object() {
            let patch = call.request.with(json!({"metadata": {"uid": null}}));
            // The API server stores a Secret's stringData as data.
            let patch = patch.get("stringData").map_or(patch.clone(), |text| patch.with(json!({"data": text})));
            copy_patched(&patch, written, &mut self.object);
        } else {
            self.object = written.with(json!({"metadata": {"uid": self.object.uid()}}));
        }
    }

    /// The values and finalizers that the live object lacks.
    pub fn differences(&self, live: &Value) -> Vec<String> {
        let mut differences = Vec::new();
        if self.has_unknown_values {
            return differences;
        }
        compare("", &self.values(&self.object), &self.values(live), self.fields_of_earlier_runs(), &mut differences);
        let removed = self.removed_finalizers.iter().map(String::as_str);
        let finalizers: BTreeSet<_> = self.object.finalizers().into_iter().chain(removed).collect();
        for name in finalizers.into_iter().filter(|name| !live.finalizers().contains(name)) {
            // Kubernetes adds its own again where they belong, all but an `orphan` that a user set.
            if !is_of_kubernetes(name) || name == "orphan" && !self.object.is_terminating() {
                differences.push(format!("lacks the finalizer {name}"));
            }
        }
        differences
    }

    /// What an unfinished teardown had set before this one began, which a restore may take back too.
    fn fields_of_earlier_runs(&self) -> &Value {
        let managers = self.object.items("/metadata/managedFields");
        let product = managers.iter().find(|entry| entry["manager"] == "teardown");
        match product {
            Some(entry) if restored_from(&self.object).is_none() => &entry["fieldsV1"],
            _ => &Value::Null,
        }
    }

    /// An object without what Kubernetes and the restore set by themselves.
    fn values(&self, object: &Value) -> Value {
        let metadata = &object["metadata"];
        let mut values = object.with(json!({"apiVersion": null, "metadata": null, "status": null}));
        values["metadata"] =
            json!({"labels": metadata["labels"], "annotations": metadata["annotations"]}).with(json!({
                "labels": {RESTORED_FROM: null},
                "annotations": {RESTORED_FROM: null, "deployment.kubernetes.io/revision": null},
            }));
        let comes_back = |field: &str| match self.status_fields.as_array() {
            Some(fields) => fields.contains(&field.into()),
            None => !["conditions", "observedGeneration"].contains(&field),
        };
        for (field, value) in object["status"].as_object().into_iter().flatten() {
            if comes_back(field) {
                values["status"][field] = value.clone();
            }
        }
        match object.text("/kind") {
            "Service" if object["spec"]["clusterIP"] != "None" => {
                values.with(json!({"spec": {"clusterIP": null, "clusterIPs": null}}))
            }
            "ClusterRole" if object.get("aggregationRule").is_some() => values.with(json!({"rules": null})),
            "Namespace" if self.object.is_terminating() => values.with(json!({"spec": null})),
            _ => values,
        }
    }
}

/// Copies the fields that a patch names from the object that it gave.
fn copy_patched(patch: &Value, patched: &Value, target: &mut Value) {
    let Some(fields) = patch.as_object().filter(|_| target.is_object()) else { return *target = patched.clone() };
    for (name, field) in fields {
        match patched.get(name) {
            Some(value) => copy_patched(field, value, &mut target[name]),
            None => drop(target.as_object_mut().unwrap().remove(name)),
        }
    }
}

/// `exempt` is a set of fields, as in `managedFields`.
fn compare(path: &str, was: &Value, now: &Value, exempt: &Value, differences: &mut Vec<String>) {
    if was == now || *exempt == json!({}) {
        return;
    }
    let (Some(old), Some(new)) = (was.as_object(), now.as_object()) else {
        return differences.push(format!("has {path} = {:.200}, and had {:.200}", now.to_string(), was.to_string()));
    };
    for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
        compare(&format!("{path}/{name}"), &was[name], &now[name], &exempt[format!("f:{name}")], differences);
    }
}
