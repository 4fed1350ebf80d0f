//! The order within a whole cluster: no cleanup loses what it stands on.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    footing::{Footing, Need},
    linker::Linker,
};
use crate::{
    api::{Reason, Remedy},
    index::{Node, Nodes, outside, templates, webhooks},
    model::builtin,
    plan::{decide::Fates, findings::Findings, step::Priority},
};

/// A step that waits for a cleanup, and the object that it is about.
type Cleanup<'a> = (usize, Node<'a>);

pub fn link<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>, findings: &mut Findings) {
    let mut footing = Footing::new(fates);
    let mut by_need: BTreeMap<Need, BTreeSet<Cleanup>> = BTreeMap::new();
    for (node, _) in fates.all_going().filter(|&(node, _)| fates.cleans_up(node)) {
        if node.is_held() || node.is(builtin::CLAIM) || outside::held_by(fates.index, node).is_some() {
            let step = linker.steps.removal_of[&node];
            for need in footing.of(node) {
                by_need.entry(need).or_default().insert((step, node));
            }
            // Otherwise a true cycle could be broken here, where no order is ours to choose.
            let trigger = linker.trigger(node);
            if node.is(builtin::VOLUME)
                || fates.going(node).is_some_and(|it| it.is_removed_by_others())
                || is_collected(fates, node)
            {
                linker.link_removals(trigger, node, Priority::Required);
            }
        }
    }
    for &(step, workload) in &linker.steps.waits {
        by_need.entry((workload, true)).or_default().insert((step, workload));
    }
    for &(claim, user) in fates.mounts.iter().filter(|&&(_, user)| fates.goes(user)) {
        linker.before(user, claim, Priority::Required);
    }

    let mut controllers = Nodes::new();
    for ((need, is_sure), cleanups) in by_need {
        controllers.extend(need.is_any(&builtin::WORKLOADS).then_some(need));
        for (late, is_link_sure) in footing.behind(need).into_iter().collect::<BTreeSet<_>>() {
            let priority = if is_sure && is_link_sure { Priority::Required } else { Priority::Tidy };
            let trigger = linker.trigger(late);
            let is_own = |&&(step, it): &&Cleanup<'a>| {
                linker.steps.removal_of.get(&it) == Some(&step) && linker.trigger(it) == trigger
            };
            let (own, others): (Vec<_>, Vec<_>) = cleanups.iter().partition(is_own);
            if let Some(&&(_, node)) = own.first().filter(|_| priority == Priority::Required && is_machine(fates, late))
            {
                block_on_own_node(fates, node, need, findings);
            }
            let later = [trigger, late]
                .map(|node| linker.steps.removal_of[&node])
                .into_iter()
                .filter(|&it| !linker.is_under_way(it));
            let (first, later): (Vec<_>, Vec<_>) = (others.iter().map(|(step, _)| *step).collect(), later.collect());
            linker.steps.barrier(&first, &later, priority);
        }
    }
    by_tier(fates, &controllers, linker);
}

/// Whether the garbage collector deletes it as soon as its owner is gone.
fn is_collected<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    fates.taken_by(node).is_some_and(|owner| !fates.orphaning.contains(&owner) && !owner.is_held())
}

fn is_machine<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    node.is(builtin::NODE)
        || fates.index.of(builtin::NODE).filter_map(|it| fates.suppliers.get(&it)).any(|all| all.contains(&node))
}

fn block_on_own_node<'a>(fates: &Fates<'a>, node: Node<'a>, controller: Node<'a>, findings: &mut Findings) {
    let message = format!(
        "its cleanup needs {controller}, but that controller, or the DNS service that it uses, runs only on nodes that this cleanup removes"
    );
    if findings.blockers.iter().all(|blocker| blocker.message != message) {
        let remedy =
            Remedy::from("Move that to a node that stays").or(fates.intent.edit_to_orphan("leave its instance", &node));
        findings.block(node, Reason::DependencyCycle, message, remedy);
    }
}

/// Not every need can be seen, so what is likelier to be needed goes later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Plain,
    /// It serves something, or supplies Secrets besides what it holds.
    Serves,
    OnlySuppliesSecrets,
    SuppliesNodes,
}

fn by_tier<'a>(fates: &Fates<'a>, controllers: &Nodes<'a>, linker: &mut Linker<'a>) {
    let index = fates.index;
    let mut taken: BTreeMap<_, Vec<_>> = BTreeMap::new();
    fates.all_going().for_each(|(node, _)| taken.entry(linker.trigger(node)).or_default().push(node));
    for (&supply, suppliers) in &fates.suppliers {
        suppliers.iter().for_each(|&it| taken.entry(linker.trigger(it)).or_default().push(supply));
    }
    let has_service = |workload: Node<'a>| {
        let services = index.kind(builtin::SERVICE).map_or(&[][..], |kind| index.nodes_in(kind, &workload.namespace));
        services
            .iter()
            .filter_map(|&it| webhooks::pod_selector(index, it))
            .any(|it| templates::is_selected(index, workload, &it))
    };
    let serves = |&node: &Node<'a>| {
        node.is_any(&builtin::WORKLOADS)
            && !builtin::is_plumbing(&node)
            && (controllers.contains(&node) || has_service(node))
    };
    let tier = |trigger: Node<'a>, nodes: &[Node<'a>]| {
        let is_more = |&it: &Node<'a>| {
            !index.known(it).holds.is_empty() || (it != trigger && !it.is_any(&[builtin::SECRET, builtin::CONFIG_MAP]))
        };
        if nodes.iter().any(|it| it.is(builtin::NODE)) {
            Tier::SuppliesNodes
        } else if nodes.iter().any(|it| it.is(builtin::SECRET)) {
            if nodes.iter().any(is_more) { Tier::Serves } else { Tier::OnlySuppliesSecrets }
        } else if nodes.iter().any(serves) {
            Tier::Serves
        } else {
            Tier::Plain
        }
    };
    let mut steps: Vec<_> = linker.steps.waits.iter().map(|&(step, _)| (step, Tier::Plain)).collect();
    for (trigger, nodes) in taken {
        let tier = tier(trigger, &nodes);
        let going = nodes.iter().filter(|&&it| fates.goes(it) && linker.trigger(it) == trigger);
        steps.extend(going.map(|node| (linker.steps.removal_of[node], tier)));
    }
    linker.in_tiers(&[steps]);
}
