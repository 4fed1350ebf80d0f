//! The parts of an install that something which stays cannot do without.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Fates;
use crate::{
    index::{
        Node, policies,
        rbac::{self, Account},
        templates, workloads,
    },
    model::{Hook, builtin},
    profiles::path::values,
    record::Role,
};

/// Each with the reason for it to stay. Keeping these may show more.
pub fn of_what_stays<'a>(fates: &Fates<'a>) -> Vec<(Node<'a>, String)> {
    let index = fates.index;
    let can_stay = |node: Node<'a>| {
        fates.role(node) == Some(Role::Install) && !node.is_terminating() && !node.is_any(&builtin::WORKLOADS)
    };
    let install: Vec<_> =
        fates.with_role(|role| role == Role::Install).into_iter().filter(|&it| can_stay(it)).collect();
    if install.is_empty() {
        return Vec::new();
    }
    let bindings: Vec<_> = index
        .of_any(&builtin::BINDINGS)
        .filter(|it| !Hook::made(it))
        .filter_map(|it| Some((it, rbac::binding(index, it)?)))
        .collect();

    let mut needed = BTreeMap::new();
    let mut need = |node: Node<'a>, why: &dyn Fn() -> String| {
        if can_stay(node) {
            needed.entry(node).or_insert_with(why);
        }
    };
    let mut accounts = BTreeMap::new();
    for workload in workloads_in_reach(fates, &install, &bindings) {
        for node in templates::needs(index, workload) {
            need(node, &|| format!("{workload} stays, and needs it"));
        }
        accounts.extend(rbac::account_of(index, workload).map(|account| (account, workload)));
    }
    for (account, workload) in &accounts {
        let body = account.find(index).map(|it| index.body(it)).unwrap_or_default();
        let names = values(&body, "imagePullSecrets[].name").into_iter().filter_map(Value::as_str);
        for secret in names.filter_map(|name| index.find(builtin::SECRET, &account.namespace, name)) {
            need(secret, &|| format!("{workload} stays, and needs it"));
        }
    }
    for (node, binding) in &bindings {
        if let Some(workload) = binding.accounts.iter().find_map(|account| accounts.get(account)) {
            need(*node, &|| format!("{workload} stays, and has its rights through it"));
        }
        let stays = |account: &Account| account.find(index).is_some_and(|it| !fates.goes(it));
        if let Some(role) = binding.role
            && !fates.goes(*node)
            && (binding.has_other_subjects || binding.accounts.iter().any(stays))
        {
            need(role, &|| format!("{node} stays, and refers to it"));
        }
    }
    for binding in index.of_any(&builtin::POLICY_BINDINGS).filter(|&it| !fates.goes(it)) {
        for parameter in policies::parameters(index, binding, |node| fates.goes(node)).into_iter().flatten() {
            need(parameter, &|| format!("{binding} stays, and its policy takes parameters from it"));
        }
    }
    for offer in fates.offers.iter().filter(|it| it.servers.iter().any(|&it| fates.role(it) == Some(Role::Install))) {
        for &claim in offer.users.iter().filter(|user| user.is(builtin::CLAIM)) {
            need(claim, &|| "its driver stops first, and so could not delete its volume".into());
        }
    }
    needed.into_iter().collect()
}

/// The workloads that stay, in the namespaces from which the install could be used.
fn workloads_in_reach<'a>(
    fates: &Fates<'a>,
    install: &[Node<'a>],
    bindings: &[(Node<'a>, rbac::Binding<'a>)],
) -> Vec<Node<'a>> {
    let index = fates.index;
    let mut workloads = if install.iter().any(|node| node.is(builtin::PRIORITY_CLASS)) {
        workloads::tops(index, None)
    } else {
        let accounts = bindings.iter().filter(|(node, _)| fates.goes(*node)).flat_map(|(_, it)| &it.accounts);
        let namespaces: BTreeSet<_> =
            accounts.map(|it| &it.namespace).chain(install.iter().map(|it| &it.namespace)).collect();
        namespaces.into_iter().flat_map(|namespace| workloads::tops(index, Some(namespace))).collect()
    };
    // One whose owners are gone is about to be collected.
    let is_ownerless =
        |it: Node<'a>| !it.owners.is_empty() && index.owners(it).next().is_none() && !index.may_have_unseen_owner(it);
    workloads.retain(|&workload| !fates.goes(workload) && !is_ownerless(workload));
    workloads
}
