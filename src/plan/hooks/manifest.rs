//! What is sent for a hook, and how the plan shows it.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    index::Index,
    model::{Hook, Kind, Obj, Object, builtin, json::merge},
    profiles::path::values,
    text::{clip, shell_word},
};

/// It has the hook's ID for a UID, so that the plan's digest covers all of it.
pub fn of(index: &Index, hook: &Hook) -> Result<Obj, String> {
    if hook.manifest.is_null() {
        return Err("its manifest is not one object in valid YAML".into());
    }
    let kind = index.kind(hook.group_kind()).ok_or("the cluster does not serve its kind")?.definition();
    let version = hook.api_version.rsplit('/').next().unwrap_or_default();
    let kind = Arc::new(Kind { version: version.into(), ..kind.clone() });
    let (mut body, mark) = (hook.manifest.clone(), json!({Hook::MARK: hook.id}));
    let namespace = kind.namespaced.then_some(&hook.namespace);
    merge(&mut body, &json!({"metadata": {"uid": hook.id, "namespace": namespace, "annotations": mark}}));
    if kind.group_kind() == builtin::JOB {
        // A Job that expired before its end was on record would be run again.
        let spec = json!({"ttlSecondsAfterFinished": null, "template": {"metadata": {"annotations": mark}}});
        merge(&mut body, &json!({"spec": spec}));
    }
    Object::from_json(&kind, &body.to_string()).map(Arc::new).map_err(|_| "its metadata is not valid".into())
}

pub fn describe(hook: &Hook) -> String {
    let manifest = &hook.manifest;
    let pod = if hook.group_kind() == builtin::POD { &manifest["spec"] } else { &manifest["spec"]["template"]["spec"] };
    let containers = [values(pod, "initContainers[]"), values(pod, "containers[]")].concat();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let run = |container: &Value| {
        let words = [values(container, "command[]"), values(container, "args[]")].concat();
        let command = words.into_iter().map(|word| shell_word(&text(word))).collect::<Vec<_>>().join(" ");
        let command =
            if command.is_empty() { "its default command".into() } else { format!("`{}`", clip(&command, 600)) };
        format!("{command} in the image {}", text(&container["image"]))
    };
    let deed = if !containers.is_empty() {
        let account = pod["serviceAccountName"].as_str().or(pod["serviceAccount"].as_str()).unwrap_or("default");
        format!(
            ", which runs as the account {account}: {}",
            containers.into_iter().map(run).collect::<Vec<_>>().join(", and ")
        )
    } else if let Some(role) = manifest["roleRef"]["name"].as_str() {
        let subjects = values(manifest, "subjects[].name").into_iter().map(text).collect::<Vec<_>>();
        format!(", which gives the {} {role} to {}", text(&manifest["roleRef"]["kind"]), subjects.join(", "))
    } else {
        String::new()
    };
    format!("a {} hook{deed}", hook.event.name())
}
