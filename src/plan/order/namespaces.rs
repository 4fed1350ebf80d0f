//! The order within each target namespace: cleanups, then what they may need, then the namespace.

use std::collections::BTreeMap;

use super::linker::Linker;
use crate::{
    index::Node,
    model::builtin,
    plan::{
        decide::{Fates, users},
        fate::Evidence,
        step::Priority,
    },
    record::Role,
};

pub fn link<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    if fates.namespaces.is_empty() {
        return;
    }
    let mut outside = Vec::new();
    for (node, going) in fates.all_going().filter(|(_, going)| !matches!(going.role, Role::Namespace | Role::Content)) {
        let trigger = linker.trigger(node);
        let cause = if let Evidence::AppliedBy(manager) = going.evidence { manager } else { trigger };
        match fates.namespace_around(trigger).or(fates.namespace_around(cause)) {
            Some(namespace) => linker.before(node, namespace, Priority::Required),
            None if fates.role(trigger) != Some(Role::Namespace) => outside.push(node),
            None => {}
        }
    }
    // Users and companions, whose cleanups may need any of the namespaces.
    if !outside.is_empty() {
        linker.all_before(&outside, fates.namespaces.values().copied(), Priority::Required);
    }
    if fates.is_cleaning_up {
        before_their_controllers(fates, linker);
        by_tier(fates, linker);
    }
}

/// The controller may be in another of the namespaces.
fn before_their_controllers<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    let mut by_controller: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for user in users::served(fates).into_iter().filter(|user| user.node.is_held() && fates.goes(user.node)) {
        if let Evidence::ServedBy(controller) = user.evidence {
            by_controller.entry(controller).or_default().push(user.node);
        }
    }
    for (controller, served) in by_controller {
        linker.all_before(&served, [controller], Priority::Owner);
    }
}

/// Not every need shows in a reference, so what is likelier to be needed goes later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Plain,
    OwnsSupplies,
    Supply,
    Claim,
}

fn is_supply(node: Node) -> bool {
    node.is_any(&builtin::WORKLOADS)
        || node.is_any(&builtin::RIGHTS)
        || node.is_any(&[builtin::SECRET, builtin::CONFIG_MAP, builtin::SERVICE_ACCOUNT, builtin::SERVICE])
}

fn own_tier<'a>(fates: &Fates<'a>, node: Node<'a>) -> Tier {
    if node.is(builtin::CLAIM) {
        Tier::Claim
    } else if is_supply(node) {
        Tier::Supply
    } else if fates.inventories.contains_key(&node)
        || fates.index.descendants([node], |_| true).into_iter().any(is_supply)
    {
        Tier::OwnsSupplies
    } else {
        Tier::Plain
    }
}

fn by_tier<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    let mut by_namespace: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in fates.with_role(|role| role == Role::Resource) {
        if let Some(namespace) = fates.namespace_around(node) {
            by_namespace.entry(namespace).or_default().push((linker.steps.removal_of[&node], own_tier(fates, node)));
        }
    }
    linker.in_tiers(&Vec::from_iter(by_namespace.into_values()));
}
