//! What `target.cluster` refuses, and what it leaves outside.

use crate::{
    api::{Command, Finding, Reason, Remedy, is_part_of_teardown},
    index::{Index, Node, finalizers::has_cleanup, outside, workloads},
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
        let remedy = Remedy::run("Run it from outside the cluster", [Command::teardown(["decommission"])]);
        let message = format!("teardown runs in it, and would stop before the end, since {lost} goes");
        findings.block(pods[0], Reason::OwnInstall, message, remedy.or("move it to a node that stays"));
    }
    findings
}

pub fn what_stays_outside(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    let described = index.kinds().iter().filter(|kind| fates.intent.decommissions() && !kind.known.holds.is_empty());
    for node in described.flat_map(|kind| index.nodes_of(kind)) {
        if !has_cleanup(index, node) && outside::held_by(index, node).is_some() {
            let message = "its own policy keeps what it stands for outside the cluster";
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
    for outside::Poller { workload, rule, wait } in outside::pollers(fates.index) {
        if workloads::pods(fates.index, workload).is_empty() {
            let message = "it has no Pod, so what it would clean up outside the cluster stays";
            findings.left.push(Finding::about(&workload, Reason::Kept, message, ""));
        } else {
            let seconds = wait.as_secs();
            findings.warnings.push(format!(
                "{workload} cleans up with no finalizer, so it is given {seconds}s for that. {}",
                rule.note
            ));
        }
    }
    findings
}
