//! Under `Delete`: an operator's users go while it can still clean up after them.

use std::collections::{BTreeMap, BTreeSet};

use super::linker::Linker;
use crate::{
    index::{Node, Nodes, naming::registered_domain, rbac, templates, volumes},
    model::builtin,
    plan::{
        decide::Fates,
        step::{Priority, Stage},
    },
    record::Role,
};

pub fn link<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    let index = fates.index;
    let users = fates.with_role(|role| role == Role::User);
    // The operator's own objects may be the settings, or the volumes, that its users stand on.
    all_before(fates, users, fates.with_role(Role::is_resource).into_iter().collect(), linker);

    for offer in &fates.offers {
        let serving = offer.servers.iter().chain(&offer.classes).copied().collect();
        all_before(fates, offer.users.clone(), with_what_was_applied(fates, serving), linker);
    }

    // A manager may prune a controller, and built-in objects that hold a finalizer under its domain.
    let mut by_domain: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (node, _) in fates.all_going().filter(|&(node, _)| node.is_held() && !index.is_custom(node)) {
        let domains = node.object.finalizers.iter().filter_map(|it| registered_domain(builtin::finalizer_domain(it)));
        domains.for_each(|domain| by_domain.entry(domain).or_default().push(node));
    }
    for (domain, held) in by_domain {
        let kinds =
            index.kinds().iter().filter(|it| it.is_custom && builtin::is_within(&it.definition().group, domain));
        let servers = kinds.flat_map(|kind| rbac::servers(index, kind.definition()));
        let serving = servers.flat_map(|it| it.through.into_iter().chain([it.workload])).collect();
        all_before(fates, held, with_what_was_applied(fates, serving), linker);
    }
}

/// A claim is not done with until its volume is.
fn all_before<'a>(fates: &Fates<'a>, mut users: Vec<Node<'a>>, mut later: Nodes<'a>, linker: &mut Linker<'a>) {
    let is_cleaned_up = |node: &Node<'a>| linker.removal(*node).is_some_and(|step| step.stage == Stage::Finalize);
    users.retain(is_cleaned_up);
    let claims = users.iter().filter(|it| it.is(builtin::CLAIM));
    users.extend(claims.filter_map(|&it| volumes::of_claim(fates.index, it)).filter(is_cleaned_up).collect::<Vec<_>>());
    // What takes a user along, or mounts one, cannot wait for it.
    let triggers: Nodes = users.iter().flat_map(|&user| [user, linker.trigger(user)]).collect();
    let mounts_one = |node: Node<'a>| {
        node.is_any(&builtin::WORKLOADS) && !templates::needs(fates.index, node).is_disjoint(&triggers)
    };
    later.retain(|&node| is_cleaned_up(&node) && !triggers.contains(&linker.trigger(node)) && !mounts_one(node));
    if !users.is_empty() && !later.is_empty() {
        linker.all_before(&users, later, Priority::Owner);
    }
}

/// A controller also needs what its manager applied beside it, or for the whole cluster.
fn with_what_was_applied<'a>(fates: &Fates<'a>, mut serving: Nodes<'a>) -> Nodes<'a> {
    serving.retain(|&node| fates.role(node).is_some_and(|role| !role.is_target()));
    let homes: BTreeSet<_> = serving.iter().map(|node| &*node.object.namespace).chain([""]).collect();
    let is_beside = |node: &&Node| match node.is(builtin::NAMESPACE) {
        true => homes.contains(&*node.name),
        false => homes.contains(&*node.namespace) && !fates.index.is_custom(**node),
    };
    let inventories = fates.inventories.values().filter(|it| it.pruned.iter().any(|node| serving.contains(node)));
    let beside: Vec<_> = inventories.flat_map(|it| &it.pruned).filter(is_beside).copied().collect();
    serving.extend(beside);
    serving
}
