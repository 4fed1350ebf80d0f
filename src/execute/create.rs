//! Makes an object, and checks that it was stored as it was sent.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::{
    backoff::Backoff,
    cluster::{Cluster, Creating},
    model::{ApiError, Object, builtin},
};

/// A CRD is served a moment after it is established.
const SERVING_LAG: Duration = Duration::from_secs(2);

/// The new object, and whether it is as it was sent. Nothing, if another has its name.
pub async fn create(
    cluster: &Cluster,
    manifest: &Object,
    has_new_crd: bool,
) -> Result<Option<(Object, Result<(), ApiError>)>, ApiError> {
    let mut sent: Value = manifest.parse().unwrap_or_default();
    if let Some(metadata) = sent["metadata"].as_object_mut() {
        metadata.remove("uid");
    }
    let (began, mut backoff) = (Instant::now(), Backoff::new(Duration::from_millis(25), Duration::from_millis(200)));
    let made = loop {
        match send(cluster, manifest, &sent, has_new_crd).await {
            Err(error)
                if error.code() == Some(404) && !error.is_missing_namespace() && began.elapsed() < SERVING_LAG =>
            {
                backoff.wait().await;
            }
            Err(error) if error.is_outdated() => {
                let existing = cluster.read_whole(manifest).await?.ok_or(error)?;
                // Kubernetes makes a blank one as soon as its namespace is there.
                if builtin::is_blank_account(&existing) {
                    return Ok(cluster.patch(&existing, sent, true).await?.map(|patched| (patched, Ok(()))));
                }
                // An earlier try may have taken effect, and only its answer been lost.
                let verdict = verdict(manifest, &existing);
                let is_ours = verdict.is_ok() || existing.has_only_our_writes;
                return Ok(is_ours.then(|| (Object::clone(&existing), verdict)));
            }
            answer => break answer?,
        }
    };
    let verdict = verdict(manifest, &made);
    Ok(Some((made, verdict)))
}

fn verdict(manifest: &Object, stored: &Object) -> Result<(), ApiError> {
    stored.first_departure_from(manifest).map_or(Ok(()), |path| Err(ApiError::Altered(path)))
}

async fn send(cluster: &Cluster, manifest: &Object, body: &Value, has_new_crd: bool) -> Result<Object, ApiError> {
    let text = body.to_string();
    // The server reads an apply as YAML, which alters some characters, and drops nulls from it.
    if has_new_crd && text.bytes().all(|byte| byte < 0x7f) && !text.contains(":null") {
        let mut conditional = body.clone();
        conditional["metadata"]["resourceVersion"] = "1".into();
        match cluster.create_verbatim(manifest, conditional.to_string(), Creating::Apply).await {
            Err(error) if matches!(error.code(), Some(400 | 500)) && error.webhook().is_none() => {}
            answer => return answer,
        }
    }
    cluster.create_verbatim(manifest, text, Creating::Post).await
}
