//! A finalizer that is the operator's, and is not removed, leaves a cleanup armed for whichever
//! controller starts next. So `Orphan` must know whose each one is.

use std::collections::BTreeMap;

use serde_json::json;

use crate::{
    api::{Force, InUsePolicy, Reason},
    index::{Node, Nodes},
    model::builtin::is_kubernetes_finalizer,
    plan::{
        decide::{Fates, users},
        finalizers::{self, another_install_serves, is_foreign_on, unexplained},
        findings::Findings,
    },
    record::Role,
    text::counted,
};

pub fn unknown_on_targets<'a>(fates: &Fates<'a>) -> Findings {
    let Fates { index, intent, .. } = fates;
    let would_arm_cleanup = |&node: &Node<'a>| {
        if intent.removes_install() && !intent.cleans_up {
            // Once the teardown has begun, one that is terminating is reported as stuck.
            return !(intent.has_started() && node.is_terminating());
        }
        // Here the controller runs on, perhaps where we cannot see it, and would clean up at once.
        !fates.cleans_up(node)
            && !node.is_terminating()
            && index.is_custom(node)
            && fates.namespace_around(node).is_none()
    };
    let held = fates.with_role(Role::is_target).into_iter().filter(|node| node.is_held());
    let unexplained = held.filter(would_arm_cleanup).flat_map(|node| unexplained(fates, node));
    block_unless_foreign(fates, unexplained.collect(), "its cleanup would run, or wait for the next controller")
}

/// One on an object that stays is suspect only if it has the product's own domain.
pub fn unknown_on_bystanders<'a>(fates: &Fates<'a>) -> Findings {
    // `InUse` asks about the operator's users, unless they are to be left.
    let is_asked_about = fates.intent.cleans_up && fates.intent.in_use_policy != InUsePolicy::Leave;
    let is_left =
        |&node: &Node<'a>| fates.intent.in_use_policy == InUsePolicy::Delete && users::is_in_doubt(fates, node);
    let users = if is_asked_about { users::staying(fates) } else { Vec::new() };
    let users: Nodes = users.iter().map(|user| user.node).filter(|node| !is_left(node)).collect();
    let is_suspect = |&(node, finalizer): &(Node, &str)| {
        finalizers::is_suspect(fates, node, finalizer)
            && !users.contains(&node)
            && !(fates.intent.cleans_up && fates.goes(node))
    };
    let unexplained = finalizers::held_bystanders(fates).into_iter().flat_map(|node| unexplained(fates, node));
    block_unless_foreign(fates, unexplained.filter(is_suspect).collect(), "no controller would be left to remove it")
}

/// Under `Delete` an unknown finalizer does no harm, but the user should know that it is waited for.
pub fn awaited(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    // With no operator in the target, every controller's cleanup is meant.
    let held = fates
        .with_role(Role::is_target)
        .into_iter()
        .filter(|it| it.is_held() && !fates.intent.removes_namespaces() && !fates.intent.decommissions());
    let asked_about = unknown_on_targets(fates).doubts;

    let mut awaited = by_finalizer(held.flat_map(|node| unexplained(fates, node)));
    awaited.retain(|name, _| asked_about.iter().all(|doubt| doubt.finalizer != *name));
    for (finalizer, nodes) in awaited {
        findings.warnings.push(format!(
            "The finalizer {finalizer} on {}, such as {}, is not known as this operator's, so it is waited for. If it is \
             the operator's, list it in finalizers.own.",
            counted(nodes.len(), "object"),
            nodes[0]
        ));
    }
    for Force { name, .. } in &fates.intent.finalizers.force {
        findings.warnings.push(match is_kubernetes_finalizer(name) {
            true => format!("{name} belongs to Kubernetes itself, and is never forced."),
            false => format!(
                "The finalizer {name} is forced: where it holds a deletion up, it is removed without its cleanup."
            ),
        });
    }
    findings
}

pub(super) fn by_finalizer<'a, 'f>(
    held: impl IntoIterator<Item = (Node<'a>, &'f str)>,
) -> BTreeMap<&'f str, Vec<Node<'a>>> {
    let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    held.into_iter().for_each(|(node, finalizer)| nodes.entry(finalizer).or_default().push(node));
    nodes
}

fn block_unless_foreign<'a>(fates: &Fates<'a>, held: Vec<(Node<'a>, &'a str)>, harm: &str) -> Findings {
    let (intent, mut findings) = (fates.intent, Findings::default());
    for (finalizer, mut nodes) in by_finalizer(held) {
        nodes.retain(|&node| !is_foreign_on(fates, node, finalizer));
        if nodes.is_empty() || another_install_serves(fates, finalizer) {
            continue;
        }
        nodes.iter().for_each(|&node| findings.doubt(node, finalizer, true));
        let others = if nodes.len() > 1 { format!(" (also on {} more)", nodes.len() - 1) } else { String::new() };
        let message = format!(
            "it holds the finalizer {finalizer}{others}, and nothing shows whose that is; if it is this operator's, {harm}"
        );
        let with = |listed: &[String]| [listed, &[finalizer.to_owned()]].concat();
        let own = json!({"finalizers": {"own": with(&intent.finalizers.own)}});
        let foreign = json!({"finalizers": {"foreign": with(&intent.finalizers.foreign)}});
        let remedy = (intent.edit("If it is this operator's, have it removed", own))
            .or(intent.edit("if it is another controller's, have it waited for", foreign));
        findings.block(nodes[0], Reason::UnknownFinalizer, message, remedy);
    }
    findings
}
