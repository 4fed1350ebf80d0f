//! Workloads and their Pods: whether they run, how to stop them, and which serve a kind.

use serde_json::{Value, json};

use super::{Index, IndexedKind, Node, Nodes, rbac};
use crate::{
    model::{
        Hook, builtin,
        json::{condition, has_condition},
    },
    profiles::path::values,
    text::fits,
};

const STOPPED_SELECTOR: &str = "teardown.dev/stopped";

#[derive(Clone)]
pub enum Health<'a> {
    Ready,
    /// No workload serves the kind. That is certain only if we know where to look.
    Gone {
        certain: bool,
    },
    /// With `evidence`, it will not come up by itself.
    NotReady {
        workload: Node<'a>,
        evidence: Option<String>,
    },
}

/// The merge patch that stops a workload without destroying anything. Nothing, if it is stopped already.
/// With `keeps_claims`, a StatefulSet's claims also outlast its deletion.
pub fn stop_patch(index: &Index, workload: Node, keeps_claims: bool) -> Option<Value> {
    let body = index.body(workload);
    let spec = &body["spec"];
    if spec.is_null() || workload.is(builtin::POD) {
        return None;
    }
    let (is_running, mut stop) = if workload.is(builtin::DAEMON_SET) {
        let is_running = spec["template"]["spec"]["nodeSelector"][STOPPED_SELECTOR].is_null();
        (is_running, json!({"template": {"spec": {"nodeSelector": {STOPPED_SELECTOR: "true"}}}}))
    } else if workload.is_any(&[builtin::JOB, builtin::CRON_JOB]) {
        let has_work = workload.is(builtin::CRON_JOB) || !pods(index, workload).is_empty();
        (spec["suspend"] != true && has_work, json!({"suspend": true}))
    } else {
        (spec["replicas"] != 0, json!({"replicas": 0}))
    };
    let retention = "persistentVolumeClaimRetentionPolicy";
    if spec[retention]["whenScaled"] == "Delete" || spec[retention]["whenDeleted"] == "Delete" {
        stop[retention] = json!({"whenScaled": "Retain"});
        if keeps_claims {
            stop[retention]["whenDeleted"] = json!("Retain");
        }
    }
    is_running.then(|| json!({ "spec": stop }))
}

/// Whether its spec asks for no Pods. Some may still be stopping.
pub fn is_stopped(index: &Index, workload: Node) -> bool {
    stop_patch(index, workload, false).is_none()
}

pub fn is_running(index: &Index, workload: Node) -> bool {
    !workload.is_terminating() && (!is_stopped(index, workload) || !pods(index, workload).is_empty())
}

/// The Pods of a workload that run or may yet run.
pub fn pods<'a>(index: &Index<'a>, workload: Node<'a>) -> Vec<Node<'a>> {
    let below = index.descendants([workload], |node| node.is_any(&builtin::WORKLOADS));
    below.into_iter().chain([workload]).filter(|&node| node.is(builtin::POD) && !has_ended(index, node)).collect()
}

/// Pods that may still run, though the workload that made them is gone or going.
pub fn stray_pods<'a>(index: &Index<'a>) -> Vec<Node<'a>> {
    let has_lost_its_workload = |&pod: &Node<'a>| {
        let chain = index.ancestors(pod);
        let is_lost = |node: &Node<'a>| {
            let owners_are_gone = !node.owners.is_empty() && index.owners(*node).next().is_none();
            (owners_are_gone && !index.may_have_unseen_owner(*node)) || (*node != pod && node.is_terminating())
        };
        chain.iter().all(|owner| owner.is_any(&builtin::WORKLOADS)) && chain.iter().chain([&pod]).any(is_lost)
    };
    index.of(builtin::POD).filter(has_lost_its_workload).filter(|&pod| !has_ended(index, pod)).collect()
}

pub fn has_ended(index: &Index, workload: Node) -> bool {
    match workload.kind.group_kind() {
        builtin::POD => matches!(index.body(workload)["status"]["phase"].as_str(), Some("Succeeded" | "Failed")),
        builtin::JOB => ["Complete", "Failed"].iter().any(|end| has_condition(&index.body(workload), end)),
        _ => false,
    }
}

/// The workloads, in one namespace or all, that no other workload has made and that have not ended. A Helm
/// hook that we run is only passing through.
pub fn tops<'a>(index: &Index<'a>, namespace: Option<&str>) -> Vec<Node<'a>> {
    let kinds = builtin::WORKLOADS.into_iter().filter_map(|kind| index.kind(kind));
    let all = kinds.flat_map(|kind| {
        namespace.map_or_else(|| index.nodes_of(kind).collect(), |it| index.nodes_in(kind, it).to_vec())
    });
    let is_top =
        |node: &Node| builtin::WORKLOADS.iter().all(|&kind| node.owners.iter().all(|it| it.group_kind() != kind));
    all.filter(is_top).filter(|&node| !node.is_terminating() && !Hook::made(&node) && !has_ended(index, node)).collect()
}

/// Workloads, in any namespace, that a profile which describes this kind would call install.
pub fn installs_by_profile<'a>(index: &Index<'a>, kind: &IndexedKind<'a>) -> Vec<Node<'a>> {
    let installs = kind.known.profiles.iter().map(|(_, profile)| &profile.install);
    let installs: Vec<_> = installs.filter(|install| install.has_group(&kind.definition().group)).collect();
    let is_install = |node: &Node| installs.iter().any(|install| install.selects(node, Some(&node.namespace)));
    index.of_any(&builtin::SERVERS).filter(is_install).collect()
}

/// The workloads that are likeliest to finalize this kind. `also` are those of its install, if that is known.
pub fn controllers_of<'a>(index: &Index<'a>, kind: &IndexedKind<'a>, also: &[Node<'a>]) -> Nodes<'a> {
    let definition = kind.definition();
    let mut found: Nodes = rbac::servers(index, definition).iter().map(|server| server.workload).collect();
    if found.is_empty() {
        found.extend(installs_by_profile(index, kind).iter().chain(also));
        found.extend(rbac::writers(index, &definition.group, Some(&definition.plural)).iter().map(|it| it.workload));
        found.retain(|node| kind.known.controller.is_none_or(|name| fits(name, &node.name)));
    }
    found.retain(|node| !node.is_terminating());
    found
}

/// The health of a kind's controller. `install` holds the workloads of its install, if that is known.
pub fn controller_health<'a>(index: &Index<'a>, kind: &IndexedKind<'a>, install: Option<&[Node<'a>]>) -> Health<'a> {
    let sees_all = builtin::SERVERS.iter().filter_map(|&it| index.kind(it)).all(|it| it.listing.is_complete());
    let has_profile = kind.known.profiles.iter().any(|(_, it)| it.install.has_group(&kind.definition().group));
    let workloads = controllers_of(index, kind, install.unwrap_or_default());
    health(index, &workloads, sees_all && (install.is_some() || has_profile))
}

/// The best health among these. `are_all` says that no other workload could do their job.
pub fn health<'a>(index: &Index<'a>, workloads: &Nodes<'a>, are_all: bool) -> Health<'a> {
    let mut health = Health::Gone { certain: are_all };
    for &workload in workloads {
        let pods: Vec<_> = pods(index, workload).into_iter().map(|pod| index.body(pod)).collect();
        if pods.iter().any(is_ready) {
            return Health::Ready;
        }
        if !matches!(health, Health::NotReady { evidence: None, .. }) {
            let evidence = pods.first().map_or(Some("it has no Pod".to_owned()), trouble);
            health = Health::NotReady { workload, evidence };
        }
    }
    health
}

pub fn is_ready(pod: &Value) -> bool {
    has_condition(pod, "Ready")
}

/// Why a Pod will not come up by itself.
pub fn trouble(pod: &Value) -> Option<String> {
    if condition(pod, "PodScheduled").is_some_and(|scheduled| scheduled["status"] == "False") {
        return Some("its Pod cannot be scheduled".into());
    }
    let waiting =
        ["containerStatuses", "initContainerStatuses"].map(|list| format!("status.{list}[].state.waiting.reason"));
    let mut reasons = waiting.iter().flat_map(|path| values(pod, path)).filter_map(Value::as_str);
    reasons
        .find(|reason| reason.contains("BackOff") || reason.contains("Err"))
        .map(|reason| format!("its Pod is in {reason}"))
}

/// The Leases that a Pod of these workloads holds. A leader's identity starts with the name of its Pod.
pub fn leases_held_by<'a>(index: &Index<'a>, workloads: &[Node<'a>]) -> Vec<Node<'a>> {
    let below = index.descendants(workloads.iter().copied(), |node| builtin::is_plumbing(&node));
    let is_held = |&lease: &Node<'a>| {
        let body = index.body(lease);
        let pod =
            body["spec"]["holderIdentity"].as_str().and_then(|holder| holder.split('_').next()).unwrap_or_default();
        let replica_set = pod.rsplit_once('-').map_or("", |(replica_set, _)| replica_set);
        // Only the random name of a live Pod shows whose a Lease in another namespace is.
        let holds = |node: &Node| match node.kind.group_kind() {
            _ if node.namespace != lease.namespace => {
                node.is(builtin::POD)
                    && node.name == pod
                    && node.owners.iter().all(|it| it.group_kind() != builtin::STATEFUL_SET)
            }
            builtin::REPLICA_SET => node.name == replica_set,
            _ => node.name == pod,
        };
        below.iter().any(holds)
    };
    index.of(builtin::LEASE).filter(|lease| lease.owners.is_empty() && !below.is_empty()).filter(is_held).collect()
}
