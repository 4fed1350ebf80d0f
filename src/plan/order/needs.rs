//! Under `Delete`: users go before what they use, and all that a cleanup needs outlasts it.

use std::collections::BTreeMap;

use super::linker::Linker;
use crate::{
    api::profile::KindPattern,
    index::{
        Node, Nodes,
        rbac::{self, Account},
        references,
    },
    model::builtin,
    plan::{
        decide::Fates,
        disposal::{Disposals, Method},
        step::{Priority, Stage, Step},
    },
    record::Role,
};

pub fn link<'a>(fates: &Fates<'a>, disposals: &Disposals<'a>, linker: &mut Linker<'a>) {
    let index = fates.index;
    let mut going = fates.with_role(|_| true);
    going.retain(|&node| linker.removal(node).is_some_and(|step| step.stage == Stage::Finalize));
    let rights = rights_by_account(fates, &going);
    let mut awaited = Nodes::new();
    for &node in &going {
        let used_owners = by_references(fates, disposals, node, &rights, &mut awaited, linker);
        if linker.removal(node).is_some_and(Step::deletes) && fates.cleans_up(node) {
            for owner in index.owners(node).filter(|owner| !used_owners.contains(owner)) {
                let is_controller = index.controller_of(node) == Some(owner);
                linker.before(owner, node, if is_controller { Priority::Owner } else { Priority::Tidy });
            }
        }
        if let Some(namespace) = index.find(builtin::NAMESPACE, "", &node.namespace)
            && linker.trigger(node) != namespace
        {
            linker.before(node, namespace, Priority::Declared);
        }
    }
    for (&manager, inventory) in fates.inventories.iter().filter(|(_, inventory)| inventory.is_taken_over) {
        inventory.pruned.iter().for_each(|&node| linker.before(node, manager, Priority::Tidy));
    }
    let by_kind: Vec<_> = going.chunk_by(|a, b| a.is(b.kind.group_kind())).collect();
    by_profile_rules(fates, &by_kind, &awaited, linker);
    for nodes in by_kind.into_iter().filter(|nodes| index.is_custom(nodes[0])) {
        before_what_serves_them(fates, nodes, linker);
    }
}

type Rights<'a> = BTreeMap<Account, Vec<Node<'a>>>;

/// For each service account, the bindings and roles that go in this stage and give it rights.
fn rights_by_account<'a>(fates: &Fates<'a>, going: &[Node<'a>]) -> Rights<'a> {
    let mut rights = Rights::new();
    for &node in going.iter().filter(|node| node.is_any(&builtin::BINDINGS)) {
        let Some(rbac::Binding { role, accounts, .. }) = rbac::binding(fates.index, node) else { continue };
        for account in accounts {
            rights.entry(account).or_default().extend(role.into_iter().chain([node]));
        }
    }
    rights
}

/// Returns the owners that this object must not outlast. Adds to `awaited` what it goes after.
fn by_references<'a>(
    fates: &Fates<'a>,
    disposals: &Disposals<'a>,
    node: Node<'a>,
    rights: &Rights<'a>,
    awaited: &mut Nodes<'a>,
    linker: &mut Linker<'a>,
) -> Nodes<'a> {
    let mut used_owners = Nodes::new();
    let is_active = fates.role(node).is_some_and(Role::is_resource) || node.is_held();
    if !is_active || fates.is_taken_over(node) {
        return used_owners;
    }
    for link in references::all(fates.index, node, &fates.operator.kinds) {
        let Some(used) = link.to else { continue };
        if link.rule.is_some_and(|rule| rule.after) {
            linker.before(used, node, Priority::Owner);
            awaited.insert(used);
            continue;
        }
        if fates.index.owners(node).any(|owner| owner == used) {
            if !node.is_held() || (link.rule.is_some() && !link.needed) {
                continue;
            }
            used_owners.insert(used);
        }
        let priority = match link.rule {
            Some(_) if link.needed && node.is_held() && disposals.method(node) == Method::Finalized => {
                Priority::Required
            }
            Some(_) => Priority::Declared,
            None => Priority::Guessed,
        };
        linker.before(node, used, priority);
        if used.is(builtin::SERVICE_ACCOUNT) {
            let account = Account { namespace: used.namespace.clone(), name: used.name.clone() };
            rights.get(&account).into_iter().flatten().for_each(|&right| linker.before(node, right, priority));
        }
    }
    used_owners
}

/// What is said of one object outranks what is said of its kind, so the `awaited` may go early.
fn by_profile_rules<'a>(fates: &Fates<'a>, by_kind: &[&[Node<'a>]], awaited: &Nodes<'a>, linker: &mut Linker<'a>) {
    let mut rules: Vec<(&KindPattern, Vec<Node<'a>>)> = Vec::new();
    for nodes in by_kind {
        for &later in fates.index.known(nodes[0]).goes_before.iter().filter(|later| !later.matches(&nodes[0].kind)) {
            match rules.iter_mut().find(|(pattern, _)| *pattern == later) {
                Some((_, first)) => first.extend(*nodes),
                None => rules.push((later, nodes.to_vec())),
            }
        }
    }
    for (later, first) in rules {
        let then = by_kind.iter().filter(|nodes| later.matches(&nodes[0].kind)).flat_map(|nodes| *nodes);
        let (early, rest): (Vec<_>, Vec<_>) = then.copied().partition(|node| awaited.contains(node));
        linker.all_before(&first, rest, Priority::Required);
        linker.all_before(&first, early, Priority::Tidy);
    }
}

/// A kind's CRD and controller outlast its objects, and so does all that was applied with them.
fn before_what_serves_them<'a>(fates: &Fates<'a>, nodes: &[Node<'a>], linker: &mut Linker<'a>) {
    let (index, kind) = (fates.index, &nodes[0].object.kind);
    let mut serving: Nodes = index.crd_of(kind).into_iter().collect();
    for server in rbac::servers(index, kind) {
        serving.extend(server.through.into_iter().chain([server.workload]));
    }
    serving.retain(|&node| fates.goes(node) && !linker.trigger(node).is(kind.group_kind()));
    let by_cascade: Nodes =
        serving.iter().copied().filter(|&node| fates.role(node).is_some_and(|it| !it.is_target())).collect();
    for (&manager, inventory) in &fates.inventories {
        if inventory.pruned.iter().any(|node| by_cascade.contains(node)) {
            serving.extend(inventory.pruned.iter().filter(|&&node| !index.is_custom(node)));
            if !manager.is(kind.group_kind()) {
                serving.insert(manager);
            }
        }
    }
    if !serving.is_empty() {
        linker.all_before(nodes, serving, Priority::Owner);
    }
}
