//! Every object that is stuck terminating, and why.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::SignedDuration;

use super::request::address;
use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{Index, Node, finalizers},
    model::builtin,
    plan::diagnose::causes::{Cause, Certainty, Explainer, Onlooker, SKIP},
};

/// How long a deletion may take before it is called stuck: with a cause that will not pass, and without.
const CERTAIN_AFTER: SignedDuration = SignedDuration::from_secs(3);
const LIKELY_AFTER: SignedDuration = SignedDuration::from_secs(30);

pub fn everything<'a>(index: &'a Index<'a>) -> BTreeMap<Node<'a>, Finding> {
    let onlooker = Onlooker(index, |node: Node<'a>, finalizers: &[&String]| way_to_skip(index, node, finalizers));
    let (mut explainer, mut stuck) = (Explainer::new(index, onlooker), BTreeMap::new());
    let (containers, others): (Vec<_>, Vec<_>) =
        index.all().filter(|node| node.is_terminating()).partition(|node| node.is_any(&builtin::CONTAINERS));
    for node in others.into_iter().chain(containers) {
        let held_by: Vec<_> = node.finalizers.iter().collect();
        let Some(mut cause) = explainer.explain(node, &held_by) else { continue };
        let inside: Vec<_> = index.contents(node).into_iter().filter(|it| stuck.contains_key(it)).collect();
        if cause.finding.reason == Reason::WaitingFor {
            cause.finding.remedy =
                Remedy::run("To free all of it, skipping the cleanups", [freeing(index, node, &inside)]);
        }
        if !inside.is_empty() || is_overdue(index, node, &cause) {
            stuck.insert(node, cause.finding);
        }
    }
    stuck
}

/// A Pod's deletion time is the end of its grace period.
fn is_overdue(index: &Index, node: Node, cause: &Cause) -> bool {
    let patience = match (cause.finding.reason, cause.certainty) {
        (Reason::ControllerGone | Reason::NamespaceMissing, _) => return true,
        (Reason::WaitingFor, _) | (_, Certainty::Likely | Certainty::OnlyIfIdle) => LIKELY_AFTER,
        (_, Certainty::Certain) => CERTAIN_AFTER,
    };
    node.deleted.is_some_and(|since| index.snapshot.now.duration_since(since) >= patience)
}

fn way_to_skip(index: &Index, node: Node, held_by: &[&String]) -> Remedy {
    let others = held_by.iter().filter(|finalizer| !finalizers::is_of_own_controller(index, node, finalizer));
    Remedy::run(SKIP, [removal(index, node).forcing(others.map(|it| it.as_str()))])
}

/// For a namespace or a CRD, and the stuck objects in it.
fn freeing(index: &Index, container: Node, inside: &[Node]) -> Command {
    let held = inside.iter().flat_map(|&node| node.object.finalizers.iter().map(move |it| (node, it.as_str())));
    let others = held.filter(|&(node, it)| {
        !builtin::is_kubernetes_finalizer(it) && !finalizers::is_of_own_controller(index, node, it)
    });
    removal(index, container).forcing(others.map(|(_, finalizer)| finalizer).collect::<BTreeSet<_>>())
}

fn removal(index: &Index, node: Node) -> Command {
    Command::teardown(["remove", &address(index, node), "--orphan"])
}
