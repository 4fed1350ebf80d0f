//! The last pass: gathers what the others returned into a plan that borrows nothing.

mod backup;
mod obstacles;
mod plan;
mod questions;

use std::sync::Arc;

pub use plan::Plan;
pub use questions::Question;

use super::{
    decide::{Fates, cluster},
    diagnose::Stuck,
    findings::Findings,
    hooks::Hooks,
    order::Graph,
    step::{Stage, Step},
};
use crate::{
    api::{Command, Finding, Phase, Reason},
    model::{Work, builtin},
    record::Action,
    text::{clip, inert},
};

pub fn conclude<'a>(
    fates: &Fates<'a>,
    stuck: &Stuck<'a>,
    hooks: Hooks,
    mut graph: Graph<'a>,
    mut findings: Findings,
) -> Plan {
    let Fates { index, intent, .. } = *fates;
    let stuck = [hooks.stuck, obstacles::list(fates, stuck, &graph, &mut findings)].concat();
    backup::note_what_deletions_take(fates, &mut graph);
    let unsaved = backup::unsaved(fates, &graph, stuck.is_empty());

    let mut kept = Vec::new();
    for (node, stay) in fates.all_staying() {
        let step = Step::on(node.object, (Stage::Namespace, Phase::ReleasingNamespace), Work::Nothing);
        graph.steps.push(step.shown(Action::Keep, &stay.why));
        kept.push(Finding::about(&node, Reason::Kept, &stay.why, ""));
    }
    // A status has room for only the first few.
    kept.splice(..0, findings.left);
    kept.sort_by_key(|finding| (finding.kind != builtin::NAMESPACE.kind, finding.kind != builtin::VOLUME.kind));
    findings.blockers.sort_by_key(|blocker| blocker.reason != Reason::UnknownProfile);
    let with_status = findings.wakes.iter().filter_map(|wake| index.by_uid(&wake.ignores_status_of.as_ref()?.uid));
    with_status.for_each(|node| index.want(node));
    // Every plan reads all the rights, and few depend on a change to them.
    let consulted = index.consulted().filter(|node| node.kind.group != builtin::RBAC);
    let mut consulted: Vec<_> = consulted.map(|node| node.object.clone()).collect();
    consulted.dedup_by(|a, b| Arc::ptr_eq(&a.kind, &b.kind) && a.namespace == b.namespace);
    let counted = intent.record.into_iter().flat_map(|record| record.counted());
    Plan {
        steps: graph.steps,
        edges: graph.edges,
        unsaved,
        newly_spared: backup::newly_spared(fates),
        unsaved_hooks: hooks.unsaved,
        newly_ended_hooks: hooks.newly_ended,
        blockers: findings.blockers,
        warnings: findings
            .unmatched
            .iter()
            .chain(&findings.warnings)
            .map(|warning| clip(&inert(warning), 1000))
            .collect(),
        unmatched: findings.unmatched.iter().map(|warning| clip(&inert(warning), 300)).collect(),
        forced: intent.finalizers.force.iter().map(|force| serde_json::json!(force).to_string()).collect(),
        kept,
        losses: cluster::losses(fates),
        questions: questions::from_doubts(index, findings.doubts),
        stuck,
        awaited: findings.awaited.map(|text| inert(&text).into()),
        suspended: still_paused(fates),
        // Under Orphan no cleanup is meant to run, so none is skipped.
        skipped: findings.skipped.into_iter().filter(|_| intent.cleans_up).chain(hooks.skipped).collect(),
        wakes: findings.wakes,
        consulted,
        stopped: fates
            .controllers()
            .iter()
            .filter(|it| it.is_any(&builtin::SERVERS))
            .map(|it| it.object.clone())
            .collect(),
        recheck: findings.recheck,
        removed: counted.filter(|member| index.by_uid(&member.id.uid).is_none()).count(),
    }
}

/// What this request has suspended, stopped or sealed, and is still so. Those that stay come first.
fn still_paused(fates: &Fates) -> Vec<Finding> {
    let mut paused = Vec::new();
    for change in fates.intent.record.into_iter().flat_map(|record| record.changes.values()).flatten() {
        let message = match change.action {
            Action::Suspend => "this request suspended it",
            Action::Stop => "this request stopped it",
            Action::Seal => "this request made it refuse new objects",
            _ => continue,
        };
        let Some(node) = fates.index.by_uid(&change.id.uid).filter(|node| !node.is_terminating()) else { continue };
        fates.index.want(node);
        if let Some(patch) = change.undo.merge_patch(&node) {
            // A seal's undo holds whole schemas, which is too much to paste.
            let remedy = if change.action == Action::Seal {
                Command::on("edit", &node)
            } else {
                Command::on("patch", &node).merging(&patch)
            };
            paused.push(((fates.goes(node), node), Finding::about(&node, Reason::Suspended, message, remedy)));
        }
    }
    paused.sort_by_key(|(rank, _)| *rank);
    paused.into_iter().map(|(_, finding)| finding).collect()
}
