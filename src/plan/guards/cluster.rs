//! What `target.cluster` refuses, and what it leaves outside.

use serde_json::json;

use crate::{
    api::{Command, Finding, Reason, Remedy, is_part_of_teardown},
    index::{Index, Node, finalizers::has_cleanup, outside},
    model::builtin,
    plan::{
        decide::Fates,
        findings::Findings,
        intent::{Intent, Target},
    },
};

/// Nothing else is planned for another cluster.
pub fn wrong_cluster(index: &Index, intent: &Intent) -> Option<Finding> {
    let Target::Cluster(uid) = intent.target else { return None };
    let message = match index.find(builtin::NAMESPACE, "", "kube-system") {
        Some(namespace) if *namespace.uid == *uid => return None,
        Some(namespace) => format!("the request is for the cluster {uid}, and this is {}", namespace.uid),
        None => "the namespace kube-system cannot be read, so nothing shows which cluster this is".into(),
    };
    Some(Finding::general(Reason::WrongCluster, message, "Run it, as an admin, on the cluster that it is for"))
}

/// A teardown that took its own node or volume could neither finish nor say so.
pub fn own_footing(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    let is_ours = |pod: &Node| {
        Some(&pod.name) == intent.history.own_pod.as_ref()
            || (Some(&*pod.namespace) == intent.own_namespace && is_part_of_teardown(pod))
    };
    let pods: Vec<_> = index.of(builtin::POD).filter(|pod| intent.decommissions() && is_ours(pod)).collect();
    let footing = |&pod: &Node| {
        let claim = fates.mounts.iter().find(|(_, user)| *user == pod).map(|(claim, _)| claim.to_string());
        claim.or(fates.hosts_that_go(pod).first().map(Node::to_string))
    };
    if let Some(lost) = pods.iter().map(footing).collect::<Option<Vec<_>>>().as_deref().and_then(<[_]>::first) {
        let remedy = Remedy::run("Run it from outside the cluster", [same_request(intent)]);
        let message = format!("teardown runs in it, and would stop before the end, since {lost} goes");
        findings.block(pods[0], Reason::OwnInstall, message, remedy.or("move it to a node that stays"));
    }
    findings
}

/// What the request spares must stay spared.
fn same_request(intent: &Intent) -> Command {
    let orphan: Vec<_> = intent.exceptions.iter().map(|filter| filter.spec).collect();
    let change = if orphan.is_empty() { json!({}) } else { json!({"orphan": orphan}) };
    Command::teardown(["decommission"]).changing(change)
}

pub fn what_stays_outside(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    let described = index.kinds().iter().filter(|kind| fates.intent.decommissions() && !kind.known.holds.is_empty());
    for node in described.flat_map(|kind| index.nodes_of(kind)) {
        if !has_cleanup(index, node) && outside::held_by(index, node).is_some() {
            let message = "what it made outside the cluster stays, because its own policy says to keep that";
            findings.left.push(Finding::about(&node, Reason::Kept, message, ""));
        }
    }
    findings
}

pub fn waits(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    if !fates.intent.decommissions() || fates.takes_nothing() {
        return findings;
    }
    for outside::Poller { workload, wait, why_idle, .. } in outside::pollers(fates.index) {
        if let Some(why) = why_idle {
            let message = format!("{why}, so what it would clean up outside the cluster stays");
            findings.warnings.push(format!("{workload}: {message}."));
            findings.left.push(Finding::about(&workload, Reason::Kept, message, ""));
        } else {
            let seconds = wait.as_secs();
            findings
                .warnings
                .push(format!("{workload} cleans up with no finalizer, so it is given {seconds}s for that."));
        }
    }
    findings
}
