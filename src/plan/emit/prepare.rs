//! The steps that come before deletions: edits, suspending managers, and stopping controllers.

use std::collections::BTreeMap;

use serde_json::json;

use super::schedule::early;
use crate::{
    api::Phase,
    index::{Node, workloads},
    model::{Mutation, Work, builtin},
    plan::{
        decide::{Fates, edits},
        pause::{Pauses, Stop, Suspension},
        step::{Priority, Stage, Step, Steps},
    },
    record::{Action, Role},
};

/// Returns the writes that stop the first controllers. The stage ends when all their Pods are gone.
pub fn suspend_and_stop<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>, steps: &mut Steps<'a>) -> Vec<usize> {
    let suspensions = suspend(fates, pauses, steps);
    let (first, first_waits) = stop(fates, pauses.stops.iter().filter(|stop| !stop.comes_second), steps);
    let (second, _) = stop(fates, pauses.stops.iter().filter(|stop| stop.comes_second), steps);
    steps.barrier(&[first.clone(), first_waits].concat(), &second, Priority::Required);
    for pod in &pauses.stray_pods {
        steps.add(Step::on(pod.object, early(fates, Stage::Stop), Work::AwaitGone));
    }
    let first = if first.is_empty() { second } else { first };
    steps.barrier(&suspensions, &first, Priority::Required);
    first
}

pub fn edit<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    let mut last = BTreeMap::new();
    for &edits::Due { node, edit, .. } in edits::to_make(fates) {
        // A preparation moves up to the stage of its object's removal.
        let slot =
            if edit.last_moment { (Stage::Remove, Phase::DrainingFinalizers) } else { early(fates, Stage::Suspend) };
        let step = Step::writing(node.object, slot, Mutation::set(edit.set.clone(), &fates.index.body(node)));
        let step = steps.add(step.shown(Action::Edit, format!("it gets {}, so that {}", edit.set, edit.effect)));
        steps.preparations.extend(edit.last_moment.then_some((step, node)));
        last.insert((node, edit.last_moment), step).into_iter().for_each(|it| steps.link(it, step, Priority::Required));
    }
}

/// The write that suspends an object.
pub fn suspension(fates: &Fates, node: Node, suspension: &Suspension) -> Option<Mutation> {
    let mut patch = fates.index.known(node).suspend?.turn_on();
    for (&key, &value) in suspension.annotations.iter().filter(|(key, _)| node.annotations.get(key).is_none()) {
        patch["metadata"]["annotations"][key] = json!(value);
    }
    Some(Mutation::set(patch, &fates.index.body(node)))
}

fn suspend<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>, steps: &mut Steps<'a>) -> Vec<usize> {
    let mut step_of = BTreeMap::new();
    for (&node, planned) in &pauses.suspensions {
        let Some(mutation) = suspension(fates, node, planned) else { continue };
        // A root is paused only when its controllers are to stop, so that cleanups go on.
        let stage =
            if fates.intent.removes_namespaces() || (fates.intent.cleans_up && fates.role(node) != Some(Role::Root)) {
                Stage::Suspend
            } else {
                Stage::Stop
            };
        let step = Step::writing(node.object, early(fates, stage), mutation).shown(Action::Suspend, planned.why);
        step_of.insert(node, steps.add(step));
    }
    for (node, &step) in &step_of {
        for &parent in pauses.suspensions[node].parents.iter().filter_map(|parent| step_of.get(parent)) {
            steps.link(parent, step, Priority::Owner);
        }
    }
    step_of.into_values().collect()
}

/// Returns the writes, and the waits for Pods.
fn stop<'s, 'a: 's>(
    fates: &Fates<'a>,
    stops: impl Iterator<Item = &'s Stop<'a>>,
    steps: &mut Steps<'a>,
) -> (Vec<usize>, Vec<usize>) {
    let (slot, mut writes, mut waits) = (early(fates, Stage::Stop), Vec::new(), Vec::new());
    for Stop { workload, patch, pods, .. } in stops {
        let write = patch.clone().map(|patch| {
            let why = if fates.goes(*workload) { "it is a controller" } else { "it acts on the operator's objects" };
            let mutation = Mutation::set(patch, &fates.index.body(*workload));
            steps.add(Step::writing(workload.object, slot, mutation).shown(Action::Stop, why))
        });
        writes.extend(write);
        for &pod in pods {
            let wait = steps.add(if write.is_none() && is_left_by_its_stateful_set(fates, pod, *workload) {
                let why = "its StatefulSet would wait for it to be Ready first";
                Step::writing(pod.object, slot, Mutation::Delete(Box::default())).shown(Action::Delete, why)
            } else {
                Step::on(pod.object, slot, Work::AwaitGone)
            });
            write.into_iter().for_each(|write| steps.link(write, wait, Priority::Required));
            waits.push(wait);
        }
    }
    (writes, waits)
}

/// A StatefulSet that scales down never deletes an unready Pod while an earlier one is unready too.
fn is_left_by_its_stateful_set(fates: &Fates, pod: Node, workload: Node) -> bool {
    workload.is(builtin::STATEFUL_SET)
        && fates.intent.we_did(&workload, Action::Stop)
        && !pod.is_terminating()
        && !workloads::is_ready(&fates.index.body(pod))
}
