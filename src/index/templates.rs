//! What a workload's Pods are made from: their labels, images and arguments, and the objects that they need.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Index, Node, Nodes, labels::LabelMatcher, workloads::tops};
use crate::{model::builtin, profiles::path::values};

/// A Pod itself, or the template of a workload's Pods.
pub fn pod_of(index: &Index, workload: Node) -> Value {
    let mut body = index.body(workload);
    let path = match workload.kind.group_kind() {
        builtin::POD => "",
        builtin::CRON_JOB => "/spec/jobTemplate/spec/template",
        _ => "/spec/template",
    };
    body.pointer_mut(path).map(Value::take).unwrap_or_default()
}

pub fn is_selected(index: &Index, workload: Node, selector: &LabelMatcher) -> bool {
    let pod = pod_of(index, workload);
    let labels = pod["metadata"]["labels"].as_object().into_iter().flatten();
    selector.matches(&labels.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect())
}

/// Those of a namespace's `tops` whose Pods have these labels.
pub fn selected<'a>(index: &Index<'a>, namespace: &str, selector: &LabelMatcher) -> Vec<Node<'a>> {
    tops(index, Some(namespace)).into_iter().filter(|&workload| is_selected(index, workload, selector)).collect()
}

/// The account, Secrets, ConfigMaps, claims and priority class without which its Pods cannot start.
pub fn needs<'a>(index: &Index<'a>, workload: Node<'a>) -> Nodes<'a> {
    let in_containers = |path: &str| ["containers", "initContainers"].map(|list| format!("{list}[].{path}"));
    let secrets =
        ["volumes[].secret.secretName", "volumes[].projected.sources[].secret.name", "imagePullSecrets[].name"];
    let config_maps = ["volumes[].configMap.name", "volumes[].projected.sources[].configMap.name"];
    let paths = [
        (builtin::SERVICE_ACCOUNT, vec!["serviceAccountName".to_owned()]),
        (builtin::PRIORITY_CLASS, vec!["priorityClassName".into()]),
        (builtin::CLAIM, vec!["volumes[].persistentVolumeClaim.claimName".into()]),
        (builtin::SECRET, secrets.map(String::from).into()),
        (
            builtin::SECRET,
            ["env[].valueFrom.secretKeyRef.name", "envFrom[].secretRef.name"].map(in_containers).concat(),
        ),
        (builtin::CONFIG_MAP, config_maps.map(String::from).into()),
        (
            builtin::CONFIG_MAP,
            ["env[].valueFrom.configMapKeyRef.name", "envFrom[].configMapRef.name"].map(in_containers).concat(),
        ),
    ];
    let (pod, mut needs) = (pod_of(index, workload), Nodes::new());
    for (kind, paths) in paths {
        let names = paths.iter().flat_map(|path| values(&pod["spec"], path)).filter_map(Value::as_str);
        needs.extend(names.filter_map(|name| index.find(kind, &workload.namespace, name)));
    }
    needs
}

pub fn holds_data<'a>(index: &Index<'a>, workload: Node<'a>) -> bool {
    !index.body(workload)["spec"]["volumeClaimTemplates"].is_null()
        || needs(index, workload).iter().any(|it| it.is(builtin::CLAIM))
}

/// Whether a container is given this text, as an argument or in its environment.
pub fn is_given(index: &Index, workload: Node, text: &str) -> bool {
    let pod = pod_of(index, workload);
    let paths = ["args[]", "command[]", "env[].value"].map(|path| format!("spec.containers[].{path}"));
    let mut given = paths.iter().flat_map(|path| values(&pod, path)).filter_map(Value::as_str);
    !text.is_empty() && given.any(|it| it.rsplit('=').next() == Some(text))
}

/// Whether two workloads run the same images. One may have a sidecar that the other lacks.
pub fn are_copies(index: &Index, a: Node, b: Node) -> bool {
    let (a, b) = (images(index, a), images(index, b));
    !a.is_empty() && !b.is_empty() && (a.is_subset(&b) || b.is_subset(&a))
}

/// The images of a workload's containers, without their tags and digests.
pub fn images(index: &Index, workload: Node) -> BTreeSet<String> {
    let pod = &pod_of(index, workload);
    let repository = |image: &str| {
        let image = image.split('@').next().unwrap_or(image);
        // A colon before a slash belongs to the registry's port.
        image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name).to_owned()
    };
    values(pod, "spec.containers[].image").into_iter().filter_map(Value::as_str).map(repository).collect()
}
