//! The pass that says which step must wait for which.

mod cluster;
mod footing;
mod graph;
mod linker;
mod mentions;
mod namespaces;
mod needs;
mod users;

use std::collections::{BTreeMap, HashMap};

use self::linker::Linker;
use super::{
    decide::Fates,
    disposal::{Disposals, Method},
    findings::Findings,
    step::{Edge, Priority, Stage, Step},
};
use crate::{
    api::{Phase, Reason},
    index::{Node, labels::LabelMatcher, references},
    model::{Mutation, Work, builtin},
    plan::step::Steps,
    profiles::path::values,
    record::{Action, Role},
    text::counted,
};

/// Steps in an order that has no cycle.
pub struct Graph<'a> {
    pub steps: Vec<Step>,
    /// Pairs of steps of one stage, the first of which must be done before the second starts.
    pub edges: Vec<(usize, usize)>,
    pub removal_of: HashMap<Node<'a>, usize>,
    /// Each object that another's deletion takes along, and that other.
    pub taken_along: Vec<(Node<'a>, Node<'a>)>,
}

pub fn order<'a>(fates: &Fates<'a>, disposals: &Disposals<'a>, steps: Steps<'a>, findings: &mut Findings) -> Graph<'a> {
    let mut linker = Linker::new(fates, steps);
    prepare_first(&mut linker);
    await_cascades(fates, &mut linker);
    by_ownership(fates, disposals, &mut linker);
    if fates.is_cleaning_up {
        needs::link(fates, disposals, &mut linker);
        users::link(fates, &mut linker);
    }
    if fates.is_cleaning_up && (fates.intent.decommissions() || fates.intent.removes_namespaces()) {
        mentions::link(fates, &mut linker);
    }
    namespaces::link(fates, &mut linker);
    if fates.intent.decommissions() {
        cluster::link(fates, &mut linker, findings);
    }
    stop_in_order(fates, &mut linker);
    by_aggregation(fates, &mut linker);
    by_phase(fates, &mut linker.steps);

    let taken_along =
        fates.all_going().filter(|(_, it)| it.taken_by.is_some()).map(|(node, _)| (node, linker.trigger(node)));
    let taken_along = taken_along.collect();
    let Steps { list, edges, removal_of, .. } = linker.steps;
    // Stages order themselves, so an edge across them either holds already or cannot.
    let (within, mut backward): (Vec<_>, Vec<_>) =
        edges.into_iter().partition(|it| list[it.first].stage == list[it.then].stage);
    backward.retain(|edge| list[edge.first].stage > list[edge.then].stage);
    let order = graph::resolve(list.len(), within);
    let impossible =
        backward.iter().filter(|edge| edge.priority == Priority::Required).map(|edge| vec![edge.first, edge.then]);
    for cycle in order.cycles.into_iter().chain(impossible) {
        block_on_cycle(fates, &list, &cycle, findings);
    }
    warn_of_dropped(&list, &order.dropped, findings);
    Graph { steps: list, edges: order.edges, removal_of, taken_along }
}

fn block_on_cycle(fates: &Fates, steps: &[Step], cycle: &[usize], findings: &mut Findings) {
    let objects: Vec<_> =
        cycle.iter().filter_map(|&step| fates.index.by_uid(&steps[step].object.as_ref()?.uid)).collect();
    let Some(&first) = objects.first() else { return };
    let round: Vec<_> = objects.iter().chain([&first]).map(Node::to_string).collect();
    let message =
        format!("no order of removal works, since each of these must be gone before the next: {}", round.join(" -> "));
    let remedy = fates
        .intent
        .edit_to_orphan("Remove one of these references, or orphan the first object, which skips its cleanup", &first);
    findings.block(first, Reason::DependencyCycle, message, remedy);
    objects.into_iter().for_each(|node| findings.wake_on(node));
}

fn warn_of_dropped(steps: &[Step], dropped: &[Edge], findings: &mut Findings) {
    let references: Vec<_> =
        dropped.iter().filter(|it| matches!(it.priority, Priority::Declared | Priority::Guessed)).collect();
    if let Some((first, then)) =
        references.iter().find_map(|it| steps[it.first].object.as_ref().zip(steps[it.then].object.as_ref()))
    {
        let count = counted(references.len(), "reference");
        findings.warnings.push(format!(
            "{count} would close a cycle, such as from {first} to {then}. The order of removal ignores such references."
        ));
    }
}

/// A preparation moves to an earlier stage if its object is taken along by something that goes then.
fn prepare_first(linker: &mut Linker) {
    for (step, node) in std::mem::take(&mut linker.steps.preparations) {
        for removed in [node, linker.trigger(node)] {
            let Some(&removal) = linker.steps.removal_of.get(&removed) else { continue };
            let Step { stage, phase, .. } = linker.steps.list[removal];
            let preparation = &mut linker.steps.list[step];
            if stage < preparation.stage {
                (preparation.stage, preparation.phase) = (stage, phase);
            }
            linker.steps.link(step, removal, Priority::Required);
        }
    }
}

fn await_cascades<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    for (node, going) in fates.all_going() {
        if let Some(cause) = going.taken_by
            && linker.removal(node).is_some_and(|step| matches!(step.work, Work::AwaitGone | Work::Nothing))
        {
            linker.link_removals(cause, node, Priority::Owner);
        }
    }
}

/// With the controllers stopped, dependents go first, so that garbage collection never reaches one
/// whose own dependents are still attached.
fn by_ownership<'a>(fates: &Fates<'a>, disposals: &Disposals<'a>, linker: &mut Linker<'a>) {
    for (node, going) in fates.all_going() {
        for owner in fates.index.owners(node) {
            let Some(owner_role) = fates.role(owner) else { continue };
            let are_resources = going.role.is_resource() && owner_role.is_resource();
            let owner_would_remake =
                are_resources && disposals.method(owner) == Method::Orphaned && fates.is_watched(owner);
            if owner_would_remake || (owner_role == Role::Root && going.role == Role::Root) {
                linker.link_removals(owner, node, Priority::Owner);
            } else if are_resources && (!fates.is_cleaning_up || disposals.method(node) == Method::Orphaned) {
                linker.link_removals(node, owner, Priority::Owner);
            }
        }
    }
    // Objects that own each other have no safe order, so every dependent is detached before any goes.
    let steps = &mut linker.steps;
    let by_owners = steps.edges.iter().copied().filter(|edge| edge.priority == Priority::Owner).collect();
    if !graph::resolve(steps.list.len(), by_owners).dropped.is_empty() {
        let is_resources = |step: &Step| step.stage == Stage::Remove && step.phase < Phase::DeletingCRDs;
        let detaches = steps.matching(|step| is_resources(step) && step.action == Some(Action::Detach));
        let removals = steps.matching(|step| is_resources(step) && step.deletes());
        steps.barrier(&detaches, &removals, Priority::Required);
    }
}

/// Webhooks go as soon as their backend is told to stop. Roots that stop by deletion go after whatever
/// would make them again.
fn stop_in_order<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    let steps = &mut linker.steps;
    let stopping =
        |steps: &Steps, action| steps.matching(|step| step.stage == Stage::Stop && step.action == Some(action));
    let [suspensions, removals, mut stops] =
        [Action::Suspend, Action::Delete, Action::Stop].map(|it| stopping(steps, it));
    let earliest = std::mem::take(&mut steps.before_any_stop);
    steps.barrier(&earliest, &[stops.clone(), removals.clone()].concat(), Priority::Required);
    steps.barrier(&suspensions, &removals, Priority::Required);
    stops.retain(|&step| steps.list[step].object.as_ref().is_some_and(|workload| workload.owners.is_empty()));
    steps.barrier(&stops, &removals, Priority::Tidy);
    for root in fates.with_role(|role| role == Role::Root) {
        for followed in references::followed(fates.index, root) {
            linker.before(root, followed, Priority::Declared);
        }
    }
}

/// Kubernetes rewrites an aggregated ClusterRole when one of its parts goes, and that write makes it
/// again if it has just been deleted.
fn by_aggregation<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    let roles: Vec<_> = fates.index.of(builtin::CLUSTER_ROLE).filter(|&role| fates.goes(role)).collect();
    for &whole in &roles {
        let body = fates.index.body(whole);
        for selector in
            values(&body, "aggregationRule.clusterRoleSelectors[]").into_iter().filter_map(LabelMatcher::new)
        {
            for &part in roles.iter().filter(|part| selector.matches(&part.labels)) {
                linker.before(whole, part, Priority::Tidy);
            }
        }
    }
}

/// The order within the `Remove` stage.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Resources,
    Crds,
    Roots,
    Install,
    HelmRecords,
}

fn by_phase(fates: &Fates, steps: &mut Steps) {
    let mut tiers: BTreeMap<Tier, Vec<usize>> = BTreeMap::new();
    for (place, step) in steps.list.iter().enumerate().filter(|(_, step)| step.stage == Stage::Remove) {
        let Some(object) = &step.object else { continue };
        let tier = match fates.index.by_uid(&object.uid).and_then(|node| fates.role(node)) {
            _ if step.phase < Phase::DeletingCRDs => Tier::Resources,
            _ if step.phase == Phase::DeletingCRDs || matches!(step.mutation(), Some(Mutation::RemoveOwners(_))) => {
                Tier::Crds
            }
            Some(Role::Root) => Tier::Roots,
            Some(Role::HelmRecord) => Tier::HelmRecords,
            _ => Tier::Install,
        };
        tiers.entry(tier).or_default().push(place);
    }
    for pair in Vec::from_iter(tiers.into_values()).windows(2) {
        steps.barrier(&pair[0], &pair[1], Priority::Required);
    }
}

#[cfg(test)]
mod tests;
