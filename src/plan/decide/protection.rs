//! What no cascade may reach.

use super::Fates;
use crate::{api::is_part_of_teardown, index::Node, model::builtin, record::Role};

pub fn why_spared<'a>(fates: &Fates<'a>, node: Node<'a>) -> Option<String> {
    if is_part_of_teardown(&node) {
        return Some("it is part of teardown itself".into());
    }
    if fates.exempt.contains(&node) {
        return Some("the request's orphan list names it, or the object that made it".into());
    }
    if let Some(why) = fates.why_kept(node) {
        return Some(why.into());
    }
    if super::cluster::goes_with_the_cluster(fates, node) {
        return Some("it goes with the cluster".into());
    }
    if node.is(builtin::NAMESPACE) {
        if Some(node) == fates.install_namespace() {
            return Some("the install namespace obeys namespacePolicy".into());
        }
        if let Some(why) = why_namespace_is_protected(fates, node) {
            return Some(why.into());
        }
    }
    let must_outlast = |&held: &Node<'a>| {
        is_part_of_teardown(&held)
            || fates.exempt.contains(&held)
            || fates.why_kept(held).is_some()
            || fates.role(held).is_some_and(Role::is_install)
    };
    fates.index.contents(node).into_iter().find(must_outlast).map(|held| format!("it holds {held}"))
}

pub fn why_namespace_is_protected(fates: &Fates, namespace: Node) -> Option<&'static str> {
    if builtin::is_system_namespace(&namespace.name) {
        return Some("default, kube-* and OpenShift's namespaces are never deleted");
    }
    let holds_teardown = Some(&*namespace.name) == fates.intent.own_namespace
        || is_part_of_teardown(&namespace)
        || fates.index.within(&namespace.name).any(|node| is_part_of_teardown(&node));
    holds_teardown.then_some("teardown itself runs or keeps backups in it")
}
