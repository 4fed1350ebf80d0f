//! The workloads that must not run while the operator's objects are released.

use serde_json::Value;

use crate::{
    index::{
        Node, Nodes,
        rbac::{self, Access},
        workloads,
    },
    model::builtin,
    plan::decide::Fates,
    record::Role,
};

pub struct Stop<'a> {
    pub workload: Node<'a>,
    /// Absent if it is stopped already, or stops when its owner is deleted.
    pub patch: Option<Value>,
    pub pods: Vec<Node<'a>>,
    /// The operator made it, and would start it again while the others run.
    pub comes_second: bool,
}

pub(super) fn stops<'a>(fates: &Fates<'a>) -> Vec<Stop<'a>> {
    let index = fates.index;
    let stop = |workload: Node<'a>| {
        let owners = index.ancestors(workload);
        let patch = if owners.iter().any(|&owner| stops_by_deletion(fates, owner)) {
            None
        } else {
            workloads::stop_patch(index, workload, !fates.intent.cleans_up)
        };
        let comes_second = !fates.goes(workload) || owners.iter().any(|&owner| fates.is_operators_kind(owner));
        Stop { workload, patch, pods: workloads::pods(index, workload), comes_second }
    };
    let all: Nodes = fates.controllers().into_iter().chain(helpers(fates)).collect();
    all.into_iter().filter(|workload| !workload.is(builtin::POD)).map(stop).collect()
}

/// Workloads that stay, but would react to the removal of the operator's objects.
pub fn helpers<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    let Fates { index, intent, .. } = *fates;
    if intent.cleans_up || !fates.operator.crds.iter().any(|&crd| fates.goes(crd)) {
        return Vec::new();
    }
    let patterns = intent.profiles().flat_map(|profile| &profile.install.also_stop);
    let matching =
        patterns.flat_map(|it| index.of(it.group_kind()).filter(|node| it.matches(node, intent.install_namespace())));
    matching.filter(|&node| node.is_any(&builtin::SERVERS) && !fates.goes(node)).collect()
}

/// Whether deleting this object is the only way to stop a controller.
pub fn stops_by_deletion<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    match fates.role(node) {
        Some(Role::Install) => node.is(builtin::POD),
        Some(Role::Root) => fates.index.known(node).stops_by_deletion,
        _ => false,
    }
}

pub(super) fn stray_pods<'a>(fates: &Fates<'a>, stops: &[Stop<'a>]) -> Vec<Node<'a>> {
    let index = fates.index;
    let Some(install) = fates.intent.install() else { return Vec::new() };
    let is_operators = |&pod: &Node<'a>| {
        let Some(account) = rbac::account_of(index, pod) else { return false };
        let kinds = fates.operator.kinds.iter().filter_map(|&kind| index.kind(kind));
        let access = kinds.map(|kind| rbac::write_access(index, &account, kind.definition())).max();
        // A Pod whose account has gone can no longer write, but it can still see a deletion and clean up.
        let account = index.find(builtin::SERVICE_ACCOUNT, &account.namespace, &account.name);
        let is_of_install = install.has_labels(&pod, install.namespace)
            || access == Some(Access::Broad)
            || account.is_none_or(|account| fates.role(account) == Some(Role::Install));
        access == Some(Access::Named) || (install.is_home(&pod.namespace) && is_of_install)
    };
    let awaited: Nodes = stops.iter().flat_map(|stop| &stop.pods).copied().collect();
    let strays =
        workloads::stray_pods(index).into_iter().filter(|pod| !awaited.contains(pod) && !fates.made.contains(pod));
    // With nothing to remove, there is nothing that one could see.
    if fates.takes_nothing() { Vec::new() } else { strays.filter(is_operators).collect() }
}
