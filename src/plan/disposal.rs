//! The fourth pass: for each object that goes, whether its cleanup runs, and which finalizers we remove.

use std::collections::HashMap;

use super::{decide::Fates, finalizers, pause::Pauses};
use crate::{
    api::profile::SuspendedDeletion,
    index::{
        Node,
        finalizers::{has_cleanup, is_of_own_controller},
        references, webhooks,
    },
    record::{Action, Role},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Its controller, if it has one, cleans up and releases it.
    Finalized,
    /// We release it, and what it made stays.
    Orphaned,
    /// We release it after its controller has stopped, and what it owns goes too.
    Swept,
    /// We release it, since its controller would hang and has nothing left to do.
    Released,
}

pub struct Disposals<'a> {
    by_node: HashMap<Node<'a>, (Method, Vec<String>)>,
    /// Objects that outlast the operator, with its finalizers on them.
    pub bystanders: Vec<(Node<'a>, Vec<String>)>,
}

impl<'a> Disposals<'a> {
    pub fn method(&self, node: Node<'a>) -> Method {
        self.by_node.get(&node).map_or(Method::Finalized, |(method, _)| *method)
    }

    /// The finalizers that the plan removes from an object that goes, without being forced to.
    pub fn releases(&self, node: Node<'a>) -> &[String] {
        self.by_node.get(&node).map_or(&[], |(_, finalizers)| finalizers)
    }
}

pub fn choose<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>) -> Disposals<'a> {
    let by_node = fates.all_going().map(|(node, going)| {
        let method = method(fates, pauses, node, going.role);
        (node, (method, releases(fates, node, going.role, method)))
    });
    let bystanders =
        finalizers::held_bystanders(fates).into_iter().map(|node| (node, finalizers::operators(fates, node)));
    Disposals { by_node: by_node.collect(), bystanders: bystanders.filter(|(_, own)| !own.is_empty()).collect() }
}

fn method<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>, node: Node<'a>, role: Role) -> Method {
    if !fates.cleans_up(node) {
        return if role.is_resource() { Method::Orphaned } else { Method::Finalized };
    }
    if fates.controller_stops(node)
        && (role == Role::Recreated || !fates.is_cleaning_up || is_forcing_refused_by_install(fates, node))
    {
        return Method::Swept;
    }
    let hangs = fates.index.known(node).suspend.is_some_and(|switch| switch.on_delete == SuspendedDeletion::Hangs);
    let is_suspended_by_us = pauses.suspensions.contains_key(&node) || fates.intent.we_did(&node, Action::Suspend);
    if role != Role::Root && ((hangs && is_suspended_by_us) || is_stranded_with_nothing_to_clean(fates, node)) {
        Method::Released
    } else {
        Method::Finalized
    }
}

/// The operator's own webhook may refuse to let a forced finalizer go, until it goes itself.
fn is_forcing_refused_by_install(fates: &Fates, node: Node) -> bool {
    let Some(name) = fates.intent.history.failures.get(&node.uid).and_then(|it| it.error.webhook()) else {
        return false;
    };
    node.is_terminating()
        && !finalizers::forced(fates, node).is_empty()
        && webhooks::named(fates.index, name).iter().any(|&(it, _)| fates.role(it) == Some(Role::Install))
}

fn is_stranded_with_nothing_to_clean<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    let index = fates.index;
    index.known(node).cleanup_when.is_some()
        && node.is_held()
        && references::declared(index, node, |rule| rule.needed)
            .iter()
            .any(|link| link.needed && link.missing.is_some())
        && !has_cleanup(index, node)
}

fn releases<'a>(fates: &Fates<'a>, node: Node<'a>, role: Role, method: Method) -> Vec<String> {
    let is_left_to_controller = role == Role::Content || (!role.is_install() && method == Method::Finalized);
    if fates.is_cleaning_up && is_left_to_controller {
        Vec::new()
    } else if method == Method::Released && !role.is_install() && role != Role::Content {
        let is_released =
            |it: &&String| is_of_own_controller(fates.index, node, it) && !fates.intent.lists_as_foreign(it);
        node.finalizers.iter().filter(is_released).cloned().collect()
    } else {
        finalizers::operators(fates, node)
    }
}
