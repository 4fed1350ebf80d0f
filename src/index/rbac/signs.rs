//! The rights by which a controller can be told from an application.

use std::collections::{BTreeMap, BTreeSet};

use super::{ByGroup, account_of, bound_roles, may_be_controllers, roles_of, running_as};
use crate::{
    index::{Index, Node, Nodes, helm},
    model::builtin,
};

/// A right that a controller would have on a kind, the least telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    /// It may write it by a rule for all groups, or by an aggregated role across the cluster.
    Broad,
    /// It may watch it, by a rule that names the group.
    Watches,
    /// It may change the CRD itself, by name.
    Defines,
    /// It may write its status, by name.
    Status,
}

/// The best such right of each workload that has one.
pub fn rights_on<'a>(index: &Index<'a>, group: &str, plural: &str) -> BTreeMap<Node<'a>, Right> {
    rights_of(index, group, plural, |_| true)
}

/// The same, reading only the namespaces that hold a workload which `wanted` accepts.
pub fn rights_of<'a>(
    index: &Index<'a>,
    group: &str,
    plural: &str,
    wanted: impl Fn(Node<'a>) -> bool,
) -> BTreeMap<Node<'a>, Right> {
    let (status, crd, mut rights) = (format!("{plural}/status"), format!("{plural}.{group}"), BTreeMap::new());
    let lists = |rules: &ByGroup, group: &str, resource: &str| {
        rules.get(group).is_some_and(|all| all.iter().any(|it| it == resource))
    };
    let covers = |rules: &ByGroup, group: &str| lists(rules, group, plural) || lists(rules, group, "*");
    for role in bound_roles(index) {
        let right = match role.is_aggregated {
            false if lists(&role.writes, group, &status) => Right::Status,
            false if role.defines.contains(&crd) => Right::Defines,
            false if covers(&role.watches, group) => Right::Watches,
            true if covers(&role.writes, group) => Right::Broad,
            _ if covers(&role.writes, "*") => Right::Broad,
            _ => continue,
        };
        // Every tenant has a role such as admin in a namespace.
        let tells = |binding: u32| !role.is_aggregated || index.node(binding).is(builtin::CLUSTER_ROLE_BINDING);
        let accounts = role.bindings.iter().filter(|(binding, _)| tells(*binding)).flat_map(|(_, accounts)| accounts);
        let accounts = accounts.filter(|account| may_be_controllers(index, &account.namespace).any(&wanted));
        for workload in accounts.flat_map(|account| running_as(index, account)).filter(|&it| wanted(it)) {
            rights.entry(workload).and_modify(|best: &mut Right| *best = right.max(*best)).or_insert(right);
        }
    }
    rights
}

/// Whether it may write the status of kinds that are not installed. It then works with other products'
/// kinds where it finds them, and such a right does not show that a kind is its own.
pub fn reports_on_absent_groups(index: &Index, workload: Node) -> bool {
    let Some(account) = account_of(index, workload) else { return false };
    let is_absent = |(group, resources): (&String, &Vec<String>)| {
        group.contains('.')
            && !builtin::is_kubernetes_domain(group)
            && index.kinds_in(group).is_empty()
            && resources.iter().any(|resource| resource.ends_with("/status"))
    };
    roles_of(index, &account).any(|role| !role.is_aggregated && role.writes.iter().any(is_absent))
}

/// The groups, other than the core ones, in which it may watch something by name.
pub fn groups_watched_by<'i>(index: &'i Index, workload: Node) -> BTreeSet<&'i str> {
    let Some(account) = account_of(index, workload) else { return BTreeSet::new() };
    let groups = roles_of(index, &account).flat_map(|role| role.watches.keys());
    groups.map(String::as_str).filter(|group| group.contains('.')).collect()
}

/// The workloads that may watch something across the cluster, by a binding that is not the platform's own.
pub fn cluster_watchers<'a>(index: &Index<'a>) -> Nodes<'a> {
    let is_an_installs = |binding: Node| {
        binding.is(builtin::CLUSTER_ROLE_BINDING)
            && !builtin::is_bootstrapped(&binding)
            && (helm::release_of(&binding).is_some()
                || !["system:", "kubeadm:"].iter().any(|it| binding.name.starts_with(it)))
    };
    let bindings = bound_roles(index).iter().filter(|role| !role.watches.is_empty()).flat_map(|role| &role.bindings);
    let accounts = bindings.filter(|(binding, _)| is_an_installs(index.node(*binding))).flat_map(|(_, it)| it);
    accounts.flat_map(|account| running_as(index, account)).collect()
}
