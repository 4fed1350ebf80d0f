//! Which finalizers are the operator's, and which the request forces.

use super::decide::Fates;
use crate::{
    api::{
        CrdPolicy,
        profile::{KindRule, ProfileSpec},
    },
    index::{Node, finalizers, naming::registered_domain},
    model::builtin::{self, finalizer_domain, is_kubernetes_domain, is_kubernetes_finalizer},
    record::Role,
    text::fits,
};

/// The API group that this finalizer's domain belongs to, counting the operator's groups that have gone.
pub fn group_of<'f>(fates: &Fates, finalizer: &'f str) -> Option<&'f str> {
    finalizers::group_of(fates.index, finalizer, |group| fates.operator.groups.contains(group))
}

/// Whether this finalizer, on this object, is served by the operator that is being removed.
pub fn is_operators<'a>(fates: &Fates<'a>, node: Node<'a>, finalizer: &str) -> bool {
    let Fates { index, intent, operator, .. } = fates;
    if is_kubernetes_finalizer(finalizer) || intent.lists_as_foreign(finalizer) {
        return false;
    }
    if intent.finalizers.own.iter().any(|own| fits(own, finalizer)) {
        return true;
    }
    if fates.namespace_around(node).is_some() {
        return finalizers::is_of_own_controller(index, node, finalizer)
            || group_of(fates, finalizer).is_some_and(|it| fates.groups_inside.contains(&(&node.namespace, it)));
    }
    let group = group_of(fates, finalizer).filter(|group| operator.groups.contains(group));
    if fates.role(node).is_some_and(Role::is_resource) {
        return group.is_some() || finalizers::is_of_own_controller(index, node, finalizer);
    }
    // Elsewhere the finalizer may be served by a part of the product that stays.
    let lists_it = |profile: &ProfileSpec| profile.finalizers.iter().any(|own| fits(own, finalizer));
    let goes_whole = |profile: &ProfileSpec| {
        let goes = |rule: &KindRule| rule.matches.group.as_deref().is_some_and(|it| operator.whole_groups.contains(it));
        !profile.kinds.is_empty() && profile.kinds.iter().all(goes)
    };
    let by_profile =
        intent.profiles().any(lists_it) || index.catalog.iter().any(|(_, it)| goes_whole(it) && lists_it(it));
    let domain = finalizer_domain(finalizer);
    let by_class = fates.users.get(&node).is_some_and(|&offer| {
        finalizer_domain(&fates.offers[offer].controller) == domain && !is_kubernetes_domain(domain)
    });
    intent.removes_install()
        && !finalizers::is_of_own_controller(index, node, finalizer)
        && (by_profile || by_class || group.is_some_and(|group| operator.whole_groups.contains(group)))
}

/// Whether a finalizer on something that stays may be the operator's, going by its registered domain.
pub fn is_suspect(fates: &Fates, node: Node, finalizer: &str) -> bool {
    let domain = registered_domain(finalizer_domain(finalizer));
    domain.is_some()
        && fates.operator.groups.iter().any(|group| registered_domain(group) == domain)
        && !finalizers::is_of_own_controller(fates.index, node, finalizer)
}

pub fn operators<'a>(fates: &Fates<'a>, node: Node<'a>) -> Vec<String> {
    node.finalizers.iter().filter(|finalizer| is_operators(fates, node, finalizer)).cloned().collect()
}

/// Those that the request forces off this object, if it is stuck.
pub fn forced(fates: &Fates, node: Node) -> Vec<String> {
    let is_forced = |name: &&String| !is_kubernetes_finalizer(name) && fates.intent.forces(fates.index, node, name);
    node.finalizers.iter().filter(is_forced).cloned().collect()
}

/// The entries of a namespace's `spec.finalizers` that the request leaves to their controllers, and those
/// that it forces.
pub fn in_spec<'a>(fates: &Fates<'a>, node: Node<'a>) -> (Vec<String>, Vec<String>) {
    if !node.is(builtin::NAMESPACE) {
        return Default::default();
    }
    let is_left = |name: &String| !fates.intent.forces(fates.index, node, name);
    finalizers::in_namespace_spec(fates.index, node).into_iter().partition(is_left)
}

/// The objects with a finalizer that outlast the operator, if all of that goes. Any of its finalizers
/// on them would hang their deletion for ever.
pub fn held_bystanders<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    // Under `Orphan`, CRDs that stay are there for another install to take over.
    let takes_all_crds =
        fates.intent.crd_policy != Some(CrdPolicy::Keep) && fates.operator.crds.iter().all(|&crd| fates.goes(crd));
    if !fates.intent.removes_install() || !(takes_all_crds || fates.intent.cleans_up) {
        return Vec::new();
    }
    let outlasts = |node| fates.role(node).is_none_or(|role| role == Role::Content) && !fates.is_operators_kind(node);
    fates.index.all().filter(|&node| node.is_held() && outlasts(node)).collect()
}

/// The finalizers on an object that neither the operator, Kubernetes nor the request accounts for.
pub fn unexplained<'a>(fates: &Fates<'a>, node: Node<'a>) -> Vec<(Node<'a>, &'a str)> {
    let Fates { index, intent, .. } = fates;
    let is_explained = |finalizer: &str| {
        is_kubernetes_finalizer(finalizer)
            || is_operators(fates, node, finalizer)
            || intent.forces(index, node, finalizer)
            || intent.lists_as_foreign(finalizer)
            // A root's own controller runs on, and is meant to finalize it.
            || (fates.role(node) == Some(Role::Root) && finalizers::is_of_own_controller(index, node, finalizer))
    };
    node.object.finalizers.iter().filter(|it| !is_explained(it)).map(|it| (node, it.as_str())).collect()
}

pub fn is_foreign_on<'a>(fates: &Fates<'a>, node: Node<'a>, finalizer: &str) -> bool {
    let index = fates.index;
    // Such as a cloud's on a Service. On a custom resource it is likelier an add-on's own.
    let is_platforms = !index.is_custom(node) && is_kubernetes_domain(finalizer_domain(finalizer));
    let mut profiles: Vec<_> = index.known(node).profiles.iter().map(|&(_, profile)| profile).collect();
    if !fates.is_operators_kind(node) {
        profiles.extend(fates.intent.profiles());
    }
    // A profile that lists the product's finalizers shows that any other is not one of them.
    is_platforms || profiles.iter().any(|profile| !profile.finalizers.is_empty())
}

pub fn another_install_serves(fates: &Fates, finalizer: &str) -> bool {
    let group = group_of(fates, finalizer).filter(|group| !fates.operator.groups.contains(group));
    finalizers::servers(fates.index, finalizer, group).into_iter().any(|workload| !fates.goes(workload))
}
