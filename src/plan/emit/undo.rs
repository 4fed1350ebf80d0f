//! The steps that take our own changes back, and that tidy what stays.

use super::{prepare, schedule::early};
use crate::{
    api::Phase,
    index::{Node, Nodes},
    model::Mutation,
    plan::{
        decide::{Fates, edits, namespace::unmark_patch},
        pause::Pauses,
        step::{Priority, Slot, Stage, Step, Steps},
    },
    record::{Action, Milestone},
};

const LAST: Slot = (Stage::Namespace, Phase::ReleasingNamespace);

/// The write that takes back a recorded change of this sort, if that is still in effect.
fn pending(fates: &Fates, node: Node, action: Action) -> Option<Mutation> {
    let changes = fates.intent.record?.changes.get(&node.uid)?;
    let mut undos = changes.iter().rev().filter(|change| change.action == action).map(|change| &change.undo);
    undos.find(|undo| fates.index.is_due(undo, node)).cloned()
}

/// The step that lifts a suspension of ours, whether that is made already or only planned.
pub fn resumption<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>, node: Node<'a>, slot: Slot, why: &str) -> Option<Step> {
    let planned = || prepare::suspension(fates, node, pauses.suspensions.get(&node)?)?.inverse();
    let mutation = pending(fates, node, Action::Suspend).or_else(planned)?;
    Some(Step::writing(node.object, slot, mutation).shown(Action::Resume, why))
}

/// An object that arrived as its controller stopped needs that controller, and its conversion, again.
pub fn for_late_cleanups<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    if !fates.is_cleaning_up || !fates.intent.record.is_some_and(|record| record.reached(Milestone::CleanedUp)) {
        return;
    }
    let mut take_back = |nodes: Vec<Node<'a>>, action, is_meant: fn(&Mutation) -> bool| -> Vec<_> {
        let undos = nodes.into_iter().filter_map(|node| Some((node, pending(fates, node, action).filter(is_meant)?)));
        let steps_back = undos.map(|(node, undo)| Step::writing(node.object, early(fates, Stage::Repair), undo));
        steps_back
            .map(|step| steps.add(step.shown(Action::Resume, "an object that came late needs its cleanup")))
            .collect()
    };
    let is_conversion =
        |undo: &Mutation| matches!(undo, Mutation::Patch { set, .. } if set["spec"]["conversion"].is_object());
    let conversions = take_back(fates.operator.crds.iter().copied().collect(), Action::Repair, is_conversion);
    let starts = take_back(fates.controllers(), Action::Stop, |_| true);
    steps.barrier(&conversions, &starts, Priority::Required);
}

/// A request that has been softened must not leave an object armed.
pub fn of_unwanted_edits<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    let changes = fates.intent.record.into_iter().flat_map(|record| record.changes.values().flatten());
    for change in changes.filter(|change| change.action == Action::Edit) {
        let (Some(node), Mutation::Patch { was: made, .. }) = (fates.index.by_uid(&change.id.uid), &change.undo) else {
            continue;
        };
        let mut known = fates.index.known(node).edits.iter();
        if !known.any(|(profile, edit)| edit.set == *made && edits::is_wanted(fates, node, profile, edit))
            && fates.index.is_due(&change.undo, node)
        {
            let step = Step::writing(node.object, early(fates, Stage::Repair), change.undo.clone());
            steps.add(step.shown(Action::Resume, "the request no longer asks for the edit that was made to it"));
        }
    }
}

pub fn on_what_stays<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>, steps: &mut Steps<'a>) {
    let Fates { index, intent, .. } = *fates;
    let changed =
        intent.record.into_iter().flat_map(|record| record.changes.keys()).filter_map(|uid| index.by_uid(uid));
    let staying: Nodes = changed.chain(pauses.suspensions.keys().copied()).filter(|&node| !fates.goes(node)).collect();
    for node in staying {
        // Such a manager was suspended only to let its own controller stop.
        if fates.controller_stops(node)
            && let Some(step) = resumption(fates, pauses, node, LAST, "it stays, usable")
        {
            steps.add(step);
        }
        if let Some(unseal) = pending(fates, node, Action::Seal) {
            steps.add(
                Step::writing(node.object, LAST, unseal).shown(Action::Resume, "it stays, and takes new objects again"),
            );
        }
    }

    // After the start, marks that the record does not know are those of a later install.
    if let Some(namespace) = fates.install_namespace().filter(|&namespace| !fates.goes(namespace))
        && (intent.is_planned(&namespace) || intent.we_did(&namespace, Action::Unmark))
        && let Some(patch) = unmark_patch(fates, namespace)
    {
        let step =
            Step::writing(namespace.object, (Stage::Remove, LAST.1), Mutation::set(patch, &index.body(namespace)));
        steps.add(step.shown(Action::Unmark, "it stays, without the install's ownership marks"));
    }
}
