//! A trial, before anything is deleted under `Orphan`, of whether the controllers have really stopped.

use std::collections::BTreeMap;

use super::schedule::early;
use crate::{
    model::Mutation,
    plan::{
        decide::Fates,
        finalizers,
        step::{Priority, Stage, Step, Steps},
    },
    record::Role,
};

/// Releases one object of each kind, and one of its dependents, without deleting anything. If either
/// change is undone, a controller runs where we cannot see it.
pub fn for_hidden_controllers<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    let Fates { index, intent, .. } = *fates;
    if intent.cleans_up || intent.history.probed {
        return;
    }
    let mut samples = BTreeMap::new();
    for node in
        fates.with_role(Role::is_resource).into_iter().filter(|&it| !it.is_terminating() && !fates.is_watched(it))
    {
        let dependent = index.dependents(node).iter().copied().find(|&dependent| !fates.goes(dependent));
        let (kind, worth) = (node.object.kind.group_kind(), (dependent.is_some(), node.is_held()));
        if worth > samples.get(&kind).map_or((false, false), |&(worth, _, _)| worth) {
            samples.insert(kind, (worth, node, dependent));
        }
    }
    let mut trials = Vec::new();
    for (_, node, dependent) in samples.into_values() {
        if let Some(dependent) = dependent {
            trials.push((dependent, Mutation::RemoveOwners(index.references_to(node, dependent).cloned().collect())));
        }
        let own = finalizers::operators(fates, node);
        if !own.is_empty() {
            trials.push((node, Mutation::RemoveFinalizers(own)));
        }
    }
    let stopping = steps.matching(|step| step.stage == Stage::Stop);
    let probe = |(node, mutation): (crate::index::Node, _)| Step {
        is_probe: true,
        ..Step::writing(node.object, early(fates, Stage::Stop), mutation)
    };
    let probes: Vec<_> = trials.into_iter().map(|trial| steps.add(probe(trial))).collect();
    steps.barrier(&stopping, &probes, Priority::Required);
}
