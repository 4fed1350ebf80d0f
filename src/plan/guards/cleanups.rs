//! Under `Delete` every cleanup must be able to run. Under `Orphan` none may.

use serde_json::json;

use crate::{
    api::{Command, Reason, Remedy, profile::SuspendedDeletion},
    index::{finalizers::has_cleanup, gitops},
    plan::{
        decide::{Fates, edits},
        findings::Findings,
    },
    profiles::path::holds,
    record::{Action, Role},
};

pub fn terminating_crds_that_stay(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for &crd in &fates.operator.crds {
        if crd.is_terminating() && !fates.goes(crd) && !fates.intent.has_started() {
            let remedy = fates
                .intent
                .edit("Save its objects if you need them, then take it too", json!({"crdPolicy": "Delete"}));
            findings.block(
                crd,
                Reason::AlreadyTerminating,
                "it is being deleted already, so it cannot be kept",
                remedy,
            );
        }
    }
    findings
}

pub fn suspended_by_user(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    if !fates.is_cleaning_up {
        return findings;
    }
    for (node, _) in
        fates.all_going().filter(|&(node, _)| node.is_held() && !node.is_terminating() && fates.cleans_up(node))
    {
        let Some(switch) = index.known(node).suspend.filter(|switch| switch.stops_cleanup()) else { continue };
        let hangs = switch.on_delete == SuspendedDeletion::Hangs;
        if !intent.we_did(&node, Action::Suspend)
            && gitops::is_suspended(index, node)
            && (hangs || has_cleanup(index, node))
        {
            let effect = if hangs { "hang" } else { "skip its cleanup" };
            let remedy = Remedy::run("Resume it", [Command::on("patch", &node).merging(&switch.turn_off())])
                .or(intent.edit_to_orphan("list it under orphan", &node));
            findings.block(node, Reason::Suspended, format!("it is suspended, so deleting it would {effect}"), remedy);
        }
    }
    findings
}

/// Removing a finalizer orphans nothing where the controller reacts to the deletion itself.
pub fn controllers_that_run_on(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    for node in fates.with_role(Role::is_resource).into_iter().filter(|&node| !fates.cleans_up(node)) {
        let known = index.known(node);
        let runs_on = fates.is_watched(node) || known.controller_runs_elsewhere;
        let is_too_late = fates.namespace_around(node).is_some() && fates.is_doomed(node);
        let would_destroy = || known.cleans_up_unasked.iter().any(|when| holds(when, &index.body(node)));
        if runs_on
            && !is_too_late
            && would_destroy()
            && !known.profiles.iter().any(|(it, _)| edits::are_pending(fates, it))
        {
            let message = "its controller keeps running, so deleting it would destroy what it made, even with its finalizer removed";
            let remedy = if known.controller_runs_elsewhere {
                "Set the object to keep what it made, or leave it in place with crdPolicy: Keep"
            } else {
                "Remove the whole operator with deletionPolicy: Orphan, which stops the controller first"
            };
            findings.block(node, Reason::ControllerRunsOn, message, remedy);
        }
    }
    findings
}
