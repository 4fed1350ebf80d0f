//! What has the target's labels beyond its namespace, such as a second install of the product.

use std::collections::{BTreeMap, BTreeSet};

use super::Selection;
use crate::{
    index::{Index, Node, Nodes, helm::release_of, rbac, webhooks},
    model::builtin,
    plan::{fate::Strength, intent::Install},
};

/// Objects to the matched bindings, roles and webhooks that an install in another namespace depends
/// on. Its CRDs stay matched, since taking those must block.
pub fn spare<'a>(index: &Index<'a>, install: &Install, selection: &mut Selection<'a>) {
    if install.namespace.is_none() {
        return;
    }
    let workloads = index.of_any(&builtin::SERVERS).filter(|node| node.owners.is_empty() && !node.is_terminating());
    let workloads = workloads.filter(|node| install.has_labels(node, Some(&node.namespace)));
    let (ours, others): (Vec<_>, Vec<_>) = workloads.partition(|node| install.is_home(&node.namespace));
    if others.is_empty() {
        return;
    }

    let our_releases: BTreeSet<_> = ours.iter().filter_map(|node| release_of(node.object)).collect();
    let bound_here: Nodes = (install.homes().into_iter())
        .flat_map(|home| selection.matched.keys().flat_map(move |&node| needed_in(index, node, home)))
        .collect();
    // A role that nothing binds, such as one that aggregates into view, may be either install's.
    let is_unclaimed = |node: Node<'a>| {
        node.is(builtin::CLUSTER_ROLE)
            && !bound_here.contains(&node)
            && release_of(&node).is_none_or(|release| !our_releases.contains(&release))
    };
    let mut spared = BTreeMap::new();
    for other in others {
        let release = release_of(other.object).filter(|release| !our_releases.contains(release));
        for &node in selection.matched.keys().filter(|node| !install.is_home(&node.namespace) && !node.is(builtin::CRD))
        {
            spared.extend(needed_in(index, node, &other.namespace).into_iter().map(|needed| (needed, other)));
            if is_unclaimed(node) || (release.is_some() && release_of(&node) == release) {
                spared.insert(node, other);
            }
        }
    }
    for (node, other) in spared {
        if selection.has(node) {
            selection.object(
                node,
                Strength::Protected,
                format!("it may serve {other}, which is outside the install namespace"),
            );
        }
    }
}

/// A webhook whose backends are all in the namespace, or a binding of an account there with its role.
fn needed_in<'a>(index: &Index<'a>, node: Node<'a>, namespace: &str) -> Vec<Node<'a>> {
    if node.is_any(&builtin::BACKEND_CALLERS) {
        let callers = webhooks::callers(index, node);
        let backends: BTreeSet<_> = callers.iter().filter_map(|it| Some(&*it.service.as_ref()?.namespace)).collect();
        if backends == BTreeSet::from([namespace]) {
            return vec![node];
        }
    } else if node.is_any(&builtin::BINDINGS)
        && let Some(binding) = rbac::binding(index, node)
        && binding.accounts.iter().any(|account| account.namespace == namespace)
    {
        return binding.role.into_iter().chain([node]).collect();
    }
    Vec::new()
}
