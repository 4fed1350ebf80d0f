//! What makes the API server call a Service: admission webhooks and APIServices.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Index, Node, labels::LabelMatcher, templates};
use crate::{
    model::{ServiceRef, builtin},
    profiles::path::values,
};

/// One webhook of a configuration, or an APIService.
#[derive(Clone)]
pub struct Caller {
    pub name: String,
    pub service: Option<ServiceRef>,
    /// The API groups that it is called for.
    pub groups: Vec<String>,
}

pub fn callers(index: &Index, node: Node) -> Vec<Caller> {
    let body = index.body(node);
    let caller = |name: &str, service: &Value, groups: Vec<&Value>| Caller {
        name: name.into(),
        service: ServiceRef::deserialize(service).ok(),
        groups: groups.into_iter().filter_map(Value::as_str).map(String::from).collect(),
    };
    if node.is(builtin::API_SERVICE) {
        return vec![caller(&node.name, &body["spec"]["service"], values(&body, "spec.group"))];
    }
    let webhook = |it: &Value| {
        caller(
            it["name"].as_str().unwrap_or_default(),
            &it["clientConfig"]["service"],
            values(it, "rules[].apiGroups[]"),
        )
    };
    values(&body, "webhooks[]").into_iter().map(webhook).collect()
}

/// Each configuration that holds an admission webhook of this name, with that webhook.
pub fn named<'a>(index: &Index<'a>, name: &str) -> Vec<(Node<'a>, Caller)> {
    let all =
        index.of_any(&builtin::WEBHOOKS).flat_map(|node| callers(index, node).into_iter().map(move |it| (node, it)));
    all.filter(|(_, caller)| caller.name == name).collect()
}

pub fn is_missing(index: &Index, service: &ServiceRef) -> bool {
    index.lacks(builtin::SERVICE, &service.namespace, &service.name)
}

/// Whether nothing can be answering behind a Service.
pub fn is_dead(index: &Index, service: &ServiceRef) -> bool {
    let Some(node) = index.find(builtin::SERVICE, &service.namespace, &service.name) else {
        return is_missing(index, service);
    };
    let (Some(selector), Some(pods)) = (pod_selector(index, node), index.kind(builtin::POD)) else { return false };
    !index.nodes_in(pods, &service.namespace).iter().any(|pod| selector.matches(&pod.labels))
}

/// The workloads whose Pods a Service selects.
pub fn behind<'a>(index: &Index<'a>, service: &ServiceRef) -> Vec<Node<'a>> {
    let selector =
        index.find(builtin::SERVICE, &service.namespace, &service.name).and_then(|it| pod_selector(index, it));
    selector.map(|selector| templates::selected(index, &service.namespace, &selector)).unwrap_or_default()
}

/// Nothing, for a Service whose Endpoints are written by hand.
pub fn pod_selector(index: &Index, service: Node) -> Option<LabelMatcher> {
    let body = index.body(service);
    let labels = body["spec"]["selector"].as_object().filter(|labels| !labels.is_empty())?;
    LabelMatcher::new(&json!({ "matchLabels": labels }))
}

/// A group version that discovery cannot describe, since its APIService does not answer.
pub struct StaleApi<'a> {
    pub group: &'a str,
    /// The name of its APIService.
    pub name: String,
    /// Absent if that cannot be read.
    pub service: Option<Node<'a>>,
}

/// Those whose APIService has gone are left out: discovery is about to forget them.
pub fn stale_apis<'a>(index: &Index<'a>) -> Vec<StaleApi<'a>> {
    let stale = index.snapshot.stale.iter().map(|(group, version)| {
        let name = format!("{version}.{group}");
        StaleApi { group, service: index.find(builtin::API_SERVICE, "", &name), name }
    });
    stale.filter(|api| !index.lacks(builtin::API_SERVICE, "", &api.name)).collect()
}

pub fn has_gone(index: &Index, name: &str) -> bool {
    builtin::WEBHOOKS.iter().filter_map(|&it| index.kind(it)).all(|it| it.listing.is_complete())
        && named(index, name).is_empty()
}
