//! Which finalizers are the operator's, and which the request forces.

use super::decide::Fates;
use crate::{
    api::CrdPolicy,
    index::{Node, finalizers},
    model::builtin::is_kubernetes_finalizer,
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
    let group = group_of(fates, finalizer).filter(|group| operator.groups.contains(group));
    if fates.role(node).is_some_and(Role::is_resource) {
        return group.is_some() || finalizers::is_of_own_controller(index, node, finalizer);
    }
    // Elsewhere the finalizer may be served by a part of the product that stays.
    let by_profile = intent.profiles().flat_map(|profile| &profile.finalizers).any(|own| fits(own, finalizer));
    intent.removes_install()
        && !finalizers::is_of_own_controller(index, node, finalizer)
        && (by_profile || group.is_some_and(|group| operator.whole_groups.contains(group)))
}

pub fn operators<'a>(fates: &Fates<'a>, node: Node<'a>) -> Vec<String> {
    node.finalizers.iter().filter(|finalizer| is_operators(fates, node, finalizer)).cloned().collect()
}

/// Those that the request forces off this object, if it is stuck.
pub fn forced(fates: &Fates, node: Node) -> Vec<String> {
    let is_forced = |name: &&String| !is_kubernetes_finalizer(name) && fates.intent.forces(fates.index, node, name);
    node.finalizers.iter().filter(is_forced).cloned().collect()
}

/// The objects with a finalizer that outlast the operator, if all of that goes. Any of its finalizers
/// on them would hang their deletion for ever.
pub fn held_bystanders<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    let takes_all_crds =
        fates.intent.crd_policy != Some(CrdPolicy::Keep) && fates.operator.crds.iter().all(|&crd| fates.goes(crd));
    if !fates.intent.removes_install() || !takes_all_crds {
        return Vec::new();
    }
    let outlasts = |node| fates.role(node).is_none_or(|role| role == Role::Content) && !fates.is_operators_kind(node);
    fates.index.all().filter(|&node| node.is_held() && outlasts(node)).collect()
}
