use std::sync::Arc;

use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Call, Cluster, FIELD_MANAGER, path};
use crate::model::{ApiError, Kind, Object};

const APPLY: &str = "application/apply-patch+yaml";

/// Never Foreground: a live controller would make dependents again for ever.
#[derive(Serialize, Clone, Copy, Debug, PartialEq)]
pub enum Propagation {
    Background,
    Orphan,
}

impl Cluster {
    /// Merges a patch into this very object, and only at this version if `exactly`. Returns its
    /// new metadata, or nothing if it is gone.
    pub async fn patch(&self, object: &Object, mut patch: Value, exactly: bool) -> Result<Option<Object>, ApiError> {
        patch["metadata"]["uid"] = json!(object.uid);
        if exactly {
            patch["metadata"]["resourceVersion"] = json!(object.resource_version);
        }
        self.change(object, patch_call(object, "", "application/merge-patch+json", &patch)).await
    }

    /// Replaces the status of this very object, and only if every `(pointer, value)` holds.
    pub async fn put_status(
        &self,
        object: &Object,
        status: &Value,
        provided: &[(&str, Value)],
    ) -> Result<Option<Object>, ApiError> {
        let uid = ("/metadata/uid", json!(object.uid));
        let tests =
            provided.iter().chain([&uid]).map(|(path, value)| json!({"op": "test", "path": path, "value": value}));
        let patch: Value = tests.chain([json!({"op": "add", "path": "/status", "value": status})]).collect();
        self.change(object, patch_call(object, "/status", "application/json-patch+json", &patch)).await
    }

    /// Deletes this very object, and only at this version if `exactly`. Returns it if it lingers.
    pub async fn delete(
        &self,
        object: &Object,
        propagation: Propagation,
        exactly: bool,
    ) -> Result<Option<Object>, ApiError> {
        let mut options = json!({"preconditions": {"uid": object.uid}, "propagationPolicy": propagation});
        if exactly {
            options["preconditions"]["resourceVersion"] = json!(object.resource_version);
        }
        let call = Call::send("delete", Method::DELETE, path(&object.kind, &object.namespace, &object.name), &options);
        // The answer is a Status, or the object as it last was, if it went at once.
        Ok(self.change(object, call).await?.filter(Object::is_terminating))
    }

    pub async fn create(&self, kind: &Arc<Kind>, body: &Value) -> Result<Object, ApiError> {
        let namespace = body["metadata"]["namespace"].as_str().unwrap_or_default();
        let path = format!("{}?fieldManager={FIELD_MANAGER}", path(kind, namespace, ""));
        self.metadata_of(kind, &Call::send("create", Method::POST, path, body)).await
    }

    /// As `create`, for a kind whose CRD is new: the API server holds each create of those for two
    /// seconds, but not an apply. No object has this version, so one that exists is a conflict.
    pub async fn create_by_apply(&self, object: &Object, mut body: Value) -> Result<Object, ApiError> {
        body["metadata"]["resourceVersion"] = json!("1");
        self.metadata_of(&object.kind, &patch_call(object, "", APPLY, &body)).await
    }

    /// Makes or overwrites a cluster-scoped object of our own.
    pub async fn apply(&self, kind: &Arc<Kind>, body: &Value) -> Result<(), ApiError> {
        let name = body["metadata"]["name"].as_str().unwrap_or_default();
        let path = format!("{}?fieldManager={FIELD_MANAGER}&force=true", path(kind, "", name));
        self.call(&Call { content_type: APPLY, ..Call::send("patch", Method::PATCH, path, body) }).await.map(drop)
    }

    async fn change(&self, object: &Object, call: Call) -> Result<Option<Object>, ApiError> {
        match self.metadata_of(&object.kind, &call).await {
            Err(error) if error.is_absent(&object.kind.plural, &object.name) => Ok(None),
            result => result.map(Some),
        }
    }

    async fn metadata_of(&self, kind: &Arc<Kind>, call: &Call) -> Result<Object, ApiError> {
        Ok(Object::from_metadata(kind, &String::from_utf8_lossy(&self.call(call).await?.1))?)
    }
}

fn patch_call(object: &Object, subresource: &str, content_type: &'static str, patch: &Value) -> Call {
    let path = path(&object.kind, &object.namespace, &object.name);
    // By default the server decodes the whole object strictly, only to send warnings that nobody reads.
    let path = format!("{path}{subresource}?fieldManager={FIELD_MANAGER}&fieldValidation=Ignore");
    Call { content_type, ..Call::send("patch", Method::PATCH, path, patch) }
}
