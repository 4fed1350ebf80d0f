//! Rights that outlast their accounts or their kinds. `goes` tells what a plan is about to remove.

use std::collections::BTreeSet;

use super::{Leftover, Living};
use crate::{
    api::{EntryType, Reason},
    index::{Index, Node, Nodes, rbac},
    model::builtin,
    text::some_of,
};

pub fn bindings<'a>(index: &Index<'a>, goes: impl Fn(Node<'a>) -> bool) -> Vec<Leftover<'a>> {
    let mut found = Vec::new();
    for node in index.of_any(&builtin::BINDINGS).filter(|&node| !goes(node) && !builtin::is_bootstrapped(&node)) {
        let Some(rbac::Binding { role, accounts, has_other_subjects }) = rbac::binding(index, node) else { continue };
        let is_missing = |it: &&rbac::Account| {
            it.find(index).map_or_else(|| index.lacks(builtin::SERVICE_ACCOUNT, &it.namespace, &it.name), &goes)
        };
        let missing: Vec<_> =
            accounts.iter().filter(is_missing).map(|it| format!("{}/{}", it.namespace, it.name)).collect();
        let rights = role.map_or("its role, if that is made too".into(), |role| format!("the {role}"));
        let leftover = |name: &str| {
            Leftover::new(
                node,
                Reason::MissingAccount,
                format!("it names the missing account {name}, and whoever makes that gets {rights}"),
            )
        };
        if has_other_subjects || missing.len() < accounts.len() {
            found.extend(missing.iter().map(|name| leftover(name).entry(EntryType::Account, name)));
        } else if !missing.is_empty() {
            found.push(leftover(&some_of(&missing)).sure_if(true));
        }
    }
    found
}

/// A product that is installed may bind accounts that it makes later, or those of an optional neighbour.
pub(super) fn weigh<'a>(index: &Index<'a>, living: &Living<'a>, leftover: Leftover<'a>) -> Leftover<'a> {
    let (node, Some(binding)) = (leftover.node, rbac::binding(index, leftover.node)) else { return leftover };
    let is_admin = node.namespace.is_empty() && binding.role.is_some_and(|role| role.name == "cluster-admin");
    let is_in_use = |namespace: &str| {
        if builtin::is_system_namespace(namespace) { !is_admin } else { living.namespaces.contains(namespace) }
    };
    let is_awaited = living.has(index, node)
        || binding.accounts.iter().map(|it| &it.namespace).chain([&node.namespace]).any(|it| is_in_use(it));
    let is_sure = leftover.is_sure && !is_awaited;
    leftover.sure_if(is_sure)
}

/// Those that no account which stays is bound to. A chart may give its controller rights on optional kinds.
pub fn roles<'a>(index: &Index<'a>, goes: impl Fn(Node<'a>) -> bool) -> Vec<Leftover<'a>> {
    let is_gone = |group: &String| {
        let mut kinds = index.kinds_in(group).iter();
        let is_a_products =
            group.contains('.') && !builtin::is_kubernetes_domain(group) && !index.snapshot.is_stale(group);
        is_a_products && kinds.all(|kind| index.crd_of(kind.definition()).is_some_and(&goes))
    };
    let mut found = Vec::new();
    for role in
        index.of_any(&[builtin::CLUSTER_ROLE, builtin::ROLE]).filter(|&it| !goes(it) && !builtin::is_bootstrapped(&it))
    {
        let rules = rbac::own_rules(index, role).unwrap_or_default();
        let groups: BTreeSet<_> = rules.iter().flat_map(|rule| rule.api_groups.iter().flatten()).collect();
        if !groups.is_empty()
            && groups.iter().copied().all(is_gone)
            && rules.iter().all(|rule| rule.api_groups.is_some())
        {
            let message = format!(
                "its rules name only {}, whose kinds are gone; if they are installed again, it would give rights on them",
                some_of(&groups)
            );
            found.push(Leftover::new(role, Reason::UnusedRole, message).under(groups));
        }
    }
    let bindings =
        index.of_any(&builtin::BINDINGS).filter(|_| !found.is_empty()).filter_map(|it| rbac::binding(index, it));
    let in_use: Nodes = bindings
        .filter(|it| it.accounts.iter().any(|it| it.find(index).is_some_and(|it| !goes(it))))
        .filter_map(|it| it.role)
        .collect();
    found.retain(|leftover| !in_use.contains(&leftover.node));
    found
}
