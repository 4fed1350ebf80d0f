//! What `target.namespaces` refuses, and what `Orphan` cannot spare in a live namespace.

use serde_json::json;

use super::finalizers::by_finalizer;
use crate::{
    api::{Command, Reason, Remedy, profile::Outside},
    index::{Index, Node, outside, volumes},
    model::builtin,
    plan::{decide::Fates, finalizers, findings::Findings, intent::Target},
    profiles::path::values,
    record::Role,
};

/// One that only a selector matches stays, and is named.
pub fn protected_by_name(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    let Target::Namespaces(wanted) = fates.intent.target else { return findings };
    for namespace in wanted.names.iter().filter_map(|name| fates.index.find(builtin::NAMESPACE, "", name)) {
        if let Some(why) = fates.why_kept(namespace).filter(|_| !fates.intent.has_started()) {
            findings.block(
                namespace,
                Reason::OwnInstall,
                format!("it is never deleted: {why}"),
                "Make a request without it",
            );
        }
    }
    findings
}

/// `orphan` skips a cleanup. Whoever lists an object that has none must mean to keep it.
pub fn listed_contents(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    for node in fates.intent.exceptions.iter().flat_map(|filter| filter.matching(index)) {
        let has_cleanup = index.is_custom(node) || builtin::must_precede_namespace(&node);
        let is_taken = fates.namespace_around(node).is_some() || fates.namespaces.values().any(|it| *it == node);
        if is_taken && !has_cleanup && !fates.is_doomed(node) {
            let message = "orphan lists it, but the deletion of the namespace would take it";
            let remedy = "Move it to another namespace, or make a request that leaves this one out";
            findings.block(node, Reason::NamespaceNotEmpty, message, remedy);
        }
    }
    findings
}

/// The objects that go with no cleanup, and whose deletion would be our doing.
fn orphaned<'a>(fates: &Fates<'a>) -> impl Iterator<Item = Node<'a>> {
    let is_targets = |node: Node<'a>, role| role == Role::Namespace || fates.namespace_around(node).is_some();
    let going = fates
        .all_going()
        .filter(move |&(node, going)| fates.intent.removes_namespaces() && is_targets(node, going.role));
    going.map(|(node, _)| node).filter(|&node| !fates.cleans_up(node) && !node.is_terminating())
}

/// These are destroyed on their object's deletion, whatever becomes of its finalizers.
pub fn destruction_outside(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    for node in orphaned(fates).filter(|&node| !fates.is_doomed(node)) {
        let (what, remedy) = match node.kind.group_kind() {
            builtin::CLAIM => {
                let Some(name) = volumes::name_in(index, node) else { continue };
                let volume = volumes::of_claim(index, node);
                let is_unseen = index.kind(builtin::VOLUME).is_some_and(|kind| !kind.listing.is_complete());
                if !volume.map_or(is_unseen, |volume| volumes::goes_with_claim(index, volume)) {
                    continue;
                }
                volume.into_iter().for_each(|volume| findings.wake_on(volume));
                let retain = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}});
                let retain = Command::kubectl(["patch", &format!("persistentvolumes/{name}")]).merging(&retain);
                match volume {
                    Some(_) => (format!("the volume {name} and its data"), Remedy::run("Have it retained", [retain])),
                    None => (
                        format!(
                            "the volume {name}, unless its reclaim policy is Retain; the volume cannot be read to check that"
                        ),
                        Remedy::grant("list", "", "persistentvolumes", []),
                    ),
                }
            }
            _ => match destroyed_with(index, node) {
                Some(what) => (what.into(), Remedy::run("If that may go, delete it", [Command::on("delete", &node)])),
                None => continue,
            },
        };
        let ways = (!intent.cleans_up && !intent.has_started())
            .then(|| intent.edit("have every cleanup run", json!({"deletionPolicy": "Delete"})));
        let remedy = ways.into_iter().fold(remedy, Remedy::or);
        findings.block(node, Reason::WouldDestroy, format!("deleting it would destroy {what}"), remedy);
    }
    findings
}

fn destroyed_with(index: &Index, node: Node) -> Option<&'static str> {
    let has_address = |path| !values(&index.body(node), path).is_empty();
    let is_polled =
        |it: &outside::Poller| it.why_idle.is_none() && it.rule.kinds.iter().any(|it| it.matches(&node.kind));
    let may_be_polled = !index.known(node).holds.is_empty();
    match node.kind.group_kind() {
        builtin::SERVICE if index.body(node)["spec"]["type"] == "LoadBalancer" => Some("its load balancer"),
        builtin::INGRESS if has_address("status.loadBalancer.ingress[]") => {
            Some("any load balancer or DNS record of its own")
        }
        builtin::GATEWAY if has_address("status.addresses[]") => Some("any load balancer or DNS record of its own"),
        _ if may_be_polled && outside::held_by(index, node) == Some(Outside::DnsRecords) => {
            outside::pollers(index).iter().any(is_polled).then_some("its DNS records")
        }
        _ => None,
    }
}

/// A finalizer that is left on an object has its cleanup run. Where the namespace is terminating, that is
/// no doing of ours, so it is only asked about.
pub fn unknown_finalizers(fates: &Fates) -> Findings {
    let (intent, mut findings) = (fates.intent, Findings::default());
    let in_spec: Vec<_> = orphaned(fates).map(|node| (node, finalizers::in_spec(fates, node).0)).collect();
    let in_spec = in_spec.iter().flat_map(|(node, names)| names.iter().map(|name| (*node, name.as_str())));
    let unknown = orphaned(fates).flat_map(|node| finalizers::unexplained(fates, node));
    for (finalizer, nodes) in by_finalizer(unknown.chain(in_spec.filter(|(_, it)| !intent.lists_as_foreign(it)))) {
        nodes.iter().for_each(|&node| findings.doubt(node, finalizer, false));
        let Some(&live) = nodes.iter().find(|&&node| !fates.is_doomed(node)) else { continue };
        let others = if nodes.len() > 1 { format!(" (also on {} more)", nodes.len() - 1) } else { String::new() };
        let message =
            format!("it holds the finalizer {finalizer}{others}, whose cleanup would run though the policy is Orphan");
        let name = finalizer.to_owned();
        let foreign = json!({"finalizers": {"foreign": ([&intent.finalizers.foreign[..], std::slice::from_ref(&name)].concat())}});
        let remedy =
            intent.edit_to_force("To skip that cleanup", &live, &[&name]).or(intent.edit("to let it run", foreign));
        findings.block(live, Reason::UnknownFinalizer, message, remedy);
    }
    findings
}
