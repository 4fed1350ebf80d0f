//! The pass that finds what is stuck, and why.

pub mod causes;
pub mod refusals;

use std::{collections::BTreeMap, time::Duration};

use serde_json::json;

use self::causes::{Explainer, Standpoint};
use super::{
    decide::{Fates, namespace::stale_apis_that_stay},
    disposal::Disposals,
    finalizers,
    findings::Findings,
    pause::Pauses,
};
use crate::{
    api::{Command, Finding, InUsePolicy, Reason, Remedy},
    index::{IndexedKind, Node, finalizers::has_cleanup, references, volumes, workloads},
    model::builtin,
    record::{Record, Role},
    text::some_of,
};

/// How long a deletion gets before even a known cause is reported, so that a controller that is
/// about to answer does not stall the request.
pub const GRACE: Duration = Duration::from_secs(2);

/// How long a kubelet gets, after a Pod's grace period, to say that it has stopped.
const KUBELET_LAG: Duration = Duration::from_secs(10);

pub struct Diagnosis {
    pub finding: Finding,
    /// Finalizers that `finalizers.force` takes off it.
    pub forced: Vec<String>,
}

pub type Stuck<'a> = BTreeMap<Node<'a>, Diagnosis>;

pub(super) fn diagnose<'a>(
    fates: &Fates<'a>,
    pauses: &Pauses<'a>,
    disposals: &Disposals<'a>,
    findings: &mut Findings,
) -> Stuck<'a> {
    let mut stuck = terminating(fates, disposals, findings);
    let missing = held_back(fates, findings).into_iter();
    stuck.extend(missing.map(|(node, finding)| (node, Diagnosis { finding, forced: finalizers::forced(fates, node) })));
    let (stopping, mut slow): (Vec<_>, Vec<_>) =
        slow_pods(fates, pauses).into_iter().partition(|(it, _)| it.is_terminating());
    if !stopping.is_empty() {
        findings.awaited = Some(format!("Waiting for {} to stop", some_of(stopping.iter().map(|(pod, _)| pod))));
    }
    for (pod, finding) in stopping.into_iter().filter(|&(pod, _)| is_overdue(fates, pod, findings)) {
        if stuck.get(&pod).is_none_or(|known| known.finding.reason == Reason::StillStopping) {
            stuck.insert(pod, Diagnosis { finding, forced: Vec::new() });
        }
    }
    slow.extend(not_collected(fates));
    slow.iter().filter(|(node, _)| node.is(builtin::VOLUME)).for_each(|&(volume, _)| findings.wake_on(volume));
    if !slow.is_empty() && findings.has_waited(fates.intent.history.idle, fates.intent.stuck_after) {
        for (node, finding) in slow {
            stuck.entry(node).or_insert(Diagnosis { finding, forced: Vec::new() });
        }
    }
    stuck
}

fn terminating<'a>(fates: &Fates<'a>, disposals: &Disposals<'a>, findings: &mut Findings) -> Stuck<'a> {
    let Fates { index, intent, .. } = *fates;
    let mut explainer = Explainer::new(index, Teardown { fates });
    let mut stuck = Stuck::new();
    for (node, _) in fates.all_going().filter(|(node, _)| node.is_terminating()) {
        let releases = disposals.releases(node);
        let held_by: Vec<_> = node.finalizers.iter().filter(|it| !releases.contains(it)).collect();
        if held_by.is_empty() && !releases.is_empty() {
            continue;
        }
        let cause = explainer.explain(node, &held_by);
        let age = node.deleted.and_then(|since| index.snapshot.now.duration_since(since).try_into().ok());
        let (waited, patience) = match cause.as_ref().map_or(causes::Certainty::OnlyIfIdle, |it| it.certainty) {
            causes::Certainty::Certain => (age.unwrap_or_default(), GRACE.min(intent.stuck_after)),
            causes::Certainty::Likely => (age.unwrap_or_default(), intent.stuck_after),
            causes::Certainty::OnlyIfIdle => (intent.history.idle.min(age.unwrap_or_default()), intent.stuck_after),
        };
        let cause = cause.filter(|cause| match cause.finding.reason {
            Reason::StillStopping if node.is(builtin::POD) => is_overdue(fates, node, findings),
            _ => findings.has_waited(waited, patience),
        });
        let (left_in_spec, forced_in_spec) = finalizers::in_spec(fates, node);
        if cause.is_some() || (!fates.cleans_up(node) && !intent.removes_install()) {
            let is_open = |it: &&String| {
                !builtin::is_kubernetes_finalizer(it) && !intent.forces(index, node, it) && !intent.lists_as_foreign(it)
            };
            held_by.into_iter().chain(&left_in_spec).filter(is_open).for_each(|it| findings.doubt(node, it, false));
        }
        if let Some(cause) = cause {
            let forced = [finalizers::forced(fates, node), forced_in_spec].concat();
            stuck.insert(node, Diagnosis { finding: cause.finding, forced });
        }
    }
    findings.extend(explainer.into_wakes());
    stuck
}

/// A Pod has a clock of its own: its deletion timestamp is the end of its grace period.
fn is_overdue(fates: &Fates, pod: Node, findings: &mut Findings) -> bool {
    let grace = fates.index.body(pod)["metadata"]["deletionGracePeriodSeconds"].as_u64().unwrap_or_default();
    let late = pod.deleted.map_or(0, |deadline| fates.index.snapshot.now.duration_since(deadline).as_secs());
    let patience = Duration::from_secs(grace).saturating_add(KUBELET_LAG);
    let patience = fates.intent.stated_stuck_after.map_or(patience, |stated| stated.min(patience));
    findings.has_waited(Duration::from_secs(grace.saturating_add_signed(late)), patience)
}

/// Objects whose controller would skip their cleanup for want of something. They are not deleted meanwhile.
fn held_back<'a>(fates: &Fates<'a>, findings: &mut Findings) -> Vec<(Node<'a>, Finding)> {
    let (index, mut held) = (fates.index, Vec::new());
    if !fates.is_cleaning_up {
        return held;
    }
    for node in fates.with_role(|role| role.is_resource() || matches!(role, Role::Inventory | Role::User)) {
        if !node.is_held() || node.is_terminating() || !fates.cleans_up(node) || fates.is_taken_over(node) {
            continue;
        }
        let needs =
            references::declared(index, node, |rule| rule.skips_if_missing).into_iter().filter(|link| link.needed);
        if let Some(address) = needs.filter_map(|link| link.missing).next()
            && has_cleanup(index, node)
        {
            findings.wake_on_address(index, &address);
            let message = format!("its cleanup needs {address}, which is missing, and its controller would skip it");
            let own = finalizers::operators(fates, node);
            let force = fates.intent.edit_to_force(causes::SKIP, &node, &Vec::from_iter(&own));
            let remedy = Remedy::from(format!("Restore {address}")).or(force);
            held.push((node, Finding::about(&node, Reason::MissingReference, message, remedy)));
        }
    }
    held
}

fn slow_pods<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>) -> Vec<(Node<'a>, Finding)> {
    if fates.is_cleaning_up {
        return Vec::new();
    }
    let stopped = pauses.stops.iter().filter(|stop| stop.patch.is_none());
    let of_workloads = stopped.flat_map(|stop| stop.pods.iter().map(|&pod| (pod, stop.workload.to_string())));
    let strays = pauses.stray_pods.iter().map(|&pod| (pod, "a controller that has been deleted".to_owned()));
    let finding = |(pod, workload): (Node<'a>, String)| {
        let message = format!("this Pod of {workload} has not stopped, and the teardown cannot go on while it runs");
        (pod, Finding::about(&pod, Reason::StillStopping, message, causes::look_at(pod)))
    };
    of_workloads.chain(strays).map(finding).collect()
}

/// What lost its last owner and still has not begun to go.
fn not_collected<'a>(fates: &Fates<'a>) -> Vec<(Node<'a>, Finding)> {
    let left = fates
        .all_going()
        .filter(|(node, it)| it.role == Role::Collected && it.taken_by.is_none() && !node.is_terminating());
    let finding = |node: Node<'a>| {
        if !node.is(builtin::VOLUME) {
            let message = "its owner is gone, but the garbage collector has not taken it";
            return Finding::about(&node, Reason::StillStopping, message, Command::on("delete", &node));
        }
        let driver =
            volumes::driver(fates.index, node).map_or("its driver".into(), |name| format!("the driver {name}"));
        let retain = Command::on("patch", &node).merging(&json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}));
        let remedy = causes::look_at(node).or(Remedy::run("keep it, with its data", [retain]));
        Finding::about(
            &node,
            Reason::CleanupPending,
            format!("its claim is gone, but {driver} has not deleted it"),
            remedy,
        )
    };
    left.map(|(node, _)| (node, finding(node))).collect()
}

struct Teardown<'t, 'a> {
    fates: &'t Fates<'a>,
}

impl<'a> Standpoint<'a> for Teardown<'_, 'a> {
    fn ways_to_skip(&self, node: Node<'a>, finalizers: &[&String]) -> Remedy {
        self.fates.intent.edit_to_force(causes::SKIP, &node, finalizers)
    }

    fn way_to_skip_all(&self) -> Option<Remedy> {
        let mut change = json!({"deletionPolicy": "Orphan"});
        if !self.fates.intent.exceptions.is_empty() {
            change["orphan"] = serde_json::Value::Null;
        }
        if self.fates.intent.in_use_policy == InUsePolicy::Delete {
            change["inUsePolicy"] = "Leave".into();
        }
        if self.fates.intent.runs_hooks {
            change["helmHooks"] = "Skip".into();
        }
        (!self.fates.intent.decommissions()).then(|| self.fates.intent.edit("skip every cleanup", change))
    }

    fn removes(&self, node: Node<'a>) -> bool {
        self.fates.goes(node)
    }

    fn has_stopped_controllers(&self) -> bool {
        self.fates.intent.record.is_some_and(Record::has_stopped_controllers)
    }

    fn is_operators_finalizer(&self, node: Node<'a>, finalizer: &str) -> bool {
        finalizers::is_operators(self.fates, node, finalizer)
    }

    fn expects_unknown_cleanup(&self, node: Node<'a>) -> bool {
        self.fates.cleans_up(node) && !self.fates.intent.member(&node).is_some_and(|member| member.had_own_finalizer)
    }

    fn expects_others_cleanup(&self, node: Node<'a>) -> bool {
        let is_in_namespace = self.fates.namespace_around(node).is_some() && self.fates.cleans_up(node);
        is_in_namespace
            || self.fates.intent.decommissions()
            || self.fates.intent.cleans_up
                && self.fates.role(node).is_none_or(|role| !role.is_resource() && role != Role::Content)
    }

    fn links(&self, node: Node<'a>) -> Vec<references::Link<'a>> {
        references::all(self.fates.index, node, &self.fates.operator.kinds)
    }

    fn health(&self, kind: &IndexedKind<'a>) -> workloads::Health<'a> {
        let is_installs =
            self.fates.intent.removes_install() && self.fates.operator.kinds.contains(&kind.definition().group_kind());
        match workloads::controller_health(
            self.fates.index,
            kind,
            is_installs.then(|| self.fates.controllers()).as_deref(),
        ) {
            // A cloud may run it, out of sight.
            workloads::Health::Gone { .. } if self.fates.intent.decommissions() => {
                workloads::Health::Gone { certain: false }
            }
            health => health,
        }
    }

    fn stale_apis(&self) -> Vec<String> {
        stale_apis_that_stay(self.fates).into_iter().map(|api| api.name).collect()
    }
}
