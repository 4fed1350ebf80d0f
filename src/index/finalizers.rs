//! Whose a finalizer is, as far as the cluster and the profiles show.

use super::{Index, Node, workloads};
use crate::{
    model::builtin::{self, finalizer_domain},
    profiles::path::holds,
    text::fits,
};

/// Whether the controller of this object's own kind is the one that serves this finalizer.
pub fn is_of_own_controller(index: &Index, node: Node, finalizer: &str) -> bool {
    let mut by_profile = index.known(node).profiles.iter().flat_map(|(_, profile)| &profile.finalizers);
    let by_domain = index.is_custom(node) && group_of(index, finalizer, |_| false) == Some(&node.kind.group);
    !builtin::is_kubernetes_finalizer(finalizer) && (by_domain || by_profile.any(|own| fits(own, finalizer)))
}

/// The most specific API group that holds a finalizer's domain, among those that are served and those
/// that `was_served` accepts. A subdomain that is another operator's group is that operator's.
pub fn group_of<'f>(index: &Index, finalizer: &'f str, was_served: impl Fn(&str) -> bool) -> Option<&'f str> {
    let mut parents =
        std::iter::successors(Some(finalizer_domain(finalizer)), |domain| Some(domain.split_once('.')?.1));
    parents.find(|group| was_served(group) || !index.kinds_in(group).is_empty())
}

/// The running workloads that are likely to serve a finalizer of this group, or that a profile says do.
pub fn servers<'a>(index: &Index<'a>, finalizer: &str, group: Option<&str>) -> Vec<Node<'a>> {
    let kinds = group.into_iter().flat_map(|group| index.kinds_in(group)).filter(|kind| kind.is_custom);
    let by_group = kinds.flat_map(|kind| workloads::controllers_of(index, kind, &[]));
    let profiles = index.catalog.iter().filter(|(_, profile)| profile.finalizers.iter().any(|it| fits(it, finalizer)));
    let by_profile = profiles.flat_map(|(_, profile)| {
        index.of_any(&builtin::SERVERS).filter(|node| profile.install.selects(node, Some(&node.namespace)))
    });
    by_group.chain(by_profile).filter(|&workload| workloads::is_running(index, workload)).collect()
}

/// Whether finalizing this object destroys anything.
pub fn has_cleanup(index: &Index, node: Node) -> bool {
    let known = index.known(node);
    match known.cleanup_when.or(known.manages.map(|manages| &manages.prunes_when)) {
        Some(when) => !when.is_empty() && holds(when, &index.body(node)),
        None => true,
    }
}

/// The entries of a namespace's `spec.finalizers` that Kubernetes does not remove.
pub fn in_namespace_spec(index: &Index, namespace: Node) -> Vec<String> {
    let mut finalizers: Vec<String> =
        serde_json::from_value(index.body(namespace)["spec"]["finalizers"].take()).unwrap_or_default();
    finalizers.retain(|finalizer| finalizer != "kubernetes");
    finalizers
}
