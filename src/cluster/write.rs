use std::sync::Arc;

use kube::core::params::{
    DeleteParams, Preconditions, PropagationPolicy,
    ValidationDirective::{self, Ignore, Strict},
};
use serde_json::{Value, json, value::RawValue};

use super::{
    Cluster, Depth,
    call::{self, APPLY, Call, JSON_PATCH, MERGE_PATCH},
};
use crate::model::{ApiError, Kind, Object, json};

/// Never Foreground: a live controller would make dependents again for ever.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Propagation {
    Background,
    Orphan,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Creating {
    Post,
    /// For a kind whose CRD is new: the API server holds each create of those for two seconds, but
    /// not an apply. The body must have resourceVersion "1", so that an existing object is a conflict.
    Apply,
}

// Most patches ask the server to `Ignore` unknown fields. By default it decodes the whole object
// strictly, only to send warnings that nobody reads.
impl Cluster {
    /// Merges a patch into this very object, and only at this version if `exactly`. Returns its
    /// new metadata, or nothing if it is gone.
    pub async fn patch(&self, object: &Object, patch: Value, exactly: bool) -> Result<Option<Object>, ApiError> {
        self.change(object, call::patch(object, None, MERGE_PATCH, Ignore, conditional(object, patch, exactly))?).await
    }

    /// As `patch`, for the status, and only at this version.
    pub async fn patch_status(&self, object: &Object, patch: Value) -> Result<Option<Object>, ApiError> {
        let patch = conditional(object, patch, true);
        self.change(object, call::patch(object, Some("status"), MERGE_PATCH, Ignore, patch)?).await
    }

    /// Replaces the status of this very object, and only if every `(pointer, value)` holds.
    pub async fn put_status(
        &self,
        object: &Object,
        status: &Value,
        provided: &[(&str, Value)],
    ) -> Result<Option<Object>, ApiError> {
        self.change(object, replace_status(object, &status.to_string(), provided, Ignore)?).await
    }

    /// As `put_status`, but sends the text as it is, and fails where the server would drop a field.
    pub async fn put_status_verbatim(&self, object: &Object, status: &RawValue) -> Result<Option<Object>, ApiError> {
        self.change(object, replace_status(object, status.get(), &[], Strict)?).await
    }

    /// Deletes this very object, and only at this version if `exactly`. Returns it if it lingers.
    pub async fn delete(
        &self,
        object: &Object,
        propagation: Propagation,
        exactly: bool,
    ) -> Result<Option<Object>, ApiError> {
        let resource_version = version_condition(object, exactly).map(String::from);
        let params = DeleteParams {
            preconditions: Some(Preconditions { uid: Some(object.uid.to_string()), resource_version }),
            propagation_policy: Some(match propagation {
                Propagation::Background => PropagationPolicy::Background,
                Propagation::Orphan => PropagationPolicy::Orphan,
            }),
            ..DeleteParams::default()
        };
        // The answer is a Status, or the object as it last was, if it went at once.
        Ok(self.change(object, call::delete(object, &params)?).await?.filter(Object::is_terminating))
    }

    /// Has the API server check the deletion of this very object, and change nothing.
    pub async fn rehearse_deletion(&self, object: &Object) -> Result<(), ApiError> {
        let preconditions = Some(Preconditions { uid: Some(object.uid.to_string()), resource_version: None });
        let params = DeleteParams { dry_run: true, preconditions, ..DeleteParams::background() };
        self.send(call::delete(object, &params)?).await.map(drop)
    }

    /// Has the API server check a patch of this very object, and change nothing.
    pub async fn rehearse_patch(&self, object: &Object, patch: Value) -> Result<(), ApiError> {
        let call = call::patch(object, None, MERGE_PATCH, Ignore, conditional(object, patch, false))?;
        self.send(call::rehearsed(call)?).await.map(drop)
    }

    /// As `patch`, for the spec of a namespace whose body was read, and only at that version.
    pub async fn finalize(&self, namespace: &Object, patch: &Value) -> Result<Option<Object>, ApiError> {
        let mut body: Value = namespace.parse().unwrap_or_default();
        json::merge(&mut body, patch);
        // The body has only some of them, and without any the API server keeps all.
        json::merge(&mut body, &json!({"metadata": {"managedFields": null}}));
        self.change(namespace, call::finalize(namespace, body.to_string())?).await
    }

    /// Returns the new object's metadata.
    pub async fn create(&self, kind: &Arc<Kind>, body: &Value) -> Result<Object, ApiError> {
        self.metadata_of(kind, call::create(kind, body["metadata"]["namespace"].as_str(), body.to_string())?).await
    }

    /// Sends the text as it is, fails where the server would drop a field, and returns the whole new object.
    pub async fn create_verbatim(&self, object: &Object, body: String, how: Creating) -> Result<Object, ApiError> {
        let call = match how {
            Creating::Post => call::create_strictly(object, body)?,
            Creating::Apply => call::patch(object, None, APPLY, Strict, body)?,
        };
        let answer = self.send(call::at(Depth::Whole, call)).await?;
        Ok(Object::from_json(&object.kind, &String::from_utf8_lossy(&answer))?)
    }

    /// Makes or overwrites a cluster-scoped object of our own.
    pub async fn apply(&self, kind: &Arc<Kind>, body: &Value) -> Result<(), ApiError> {
        let name = body["metadata"]["name"].as_str().unwrap_or_default();
        self.send(call::force_apply(kind, name, body)?).await.map(drop)
    }

    async fn change(&self, object: &Object, call: Call) -> Result<Option<Object>, ApiError> {
        match self.metadata_of(&object.kind, call).await {
            Err(error) if error.is_absent(&object.kind.plural, &object.name) => Ok(None),
            result => result.map(Some),
        }
    }

    async fn metadata_of(&self, kind: &Arc<Kind>, call: Call) -> Result<Object, ApiError> {
        Ok(Object::from_metadata(kind, &String::from_utf8_lossy(&self.send(call).await?))?)
    }
}

/// Some aggregated APIs have no versions.
fn version_condition(object: &Object, exactly: bool) -> Option<&str> {
    (exactly && !object.resource_version.is_empty()).then_some(&object.resource_version)
}

fn conditional(object: &Object, mut patch: Value, exactly: bool) -> String {
    patch["metadata"]["uid"] = json!(object.uid);
    if let Some(version) = version_condition(object, exactly) {
        patch["metadata"]["resourceVersion"] = json!(version);
    }
    patch.to_string()
}

fn replace_status(
    object: &Object,
    status_json: &str,
    provided: &[(&str, Value)],
    validation: ValidationDirective,
) -> Result<Call, ApiError> {
    let uid = ("/metadata/uid", json!(object.uid));
    let test = |(path, value): &(&str, Value)| json!({"op": "test", "path": path, "value": value}).to_string();
    let tests = provided.iter().chain([&uid]).map(test).collect::<Vec<_>>().join(",");
    let patch = format!(r#"[{tests},{{"op":"add","path":"/status","value":{status_json}}}]"#);
    call::patch(object, Some("status"), JSON_PATCH, validation, patch)
}
