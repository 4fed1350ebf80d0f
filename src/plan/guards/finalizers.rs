//! A finalizer that is the operator's, and is not removed, leaves a cleanup armed for whichever
//! controller starts next. So `Orphan` must know whose each one is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::{
    api::Reason,
    index::{Node, finalizers::is_of_own_controller, workloads},
    model::builtin::{self, finalizer_domain, is_kubernetes_domain, is_kubernetes_finalizer},
    plan::{decide::Fates, finalizers, findings::Findings},
    record::Role,
    text::{counted, fits},
};

pub fn unknown_on_targets<'a>(fates: &Fates<'a>) -> Findings {
    let Fates { index, intent, .. } = fates;
    let would_arm_cleanup = |&node: &Node<'a>| {
        if intent.removes_install() && !intent.cleans_up {
            // Once the teardown has begun, one that is terminating is reported as stuck.
            return !(intent.has_started() && node.is_terminating());
        }
        // Here the controller runs on, perhaps where we cannot see it, and would clean up at once.
        !fates.cleans_up(node) && !node.is_terminating() && index.is_custom(node)
    };
    let held = fates.with_role(Role::is_target).into_iter().filter(|node| node.is_held());
    let unexplained = held.filter(would_arm_cleanup).flat_map(|node| unexplained(fates, node));
    block_unless_foreign(fates, unexplained.collect(), "its cleanup would run, or wait for the next controller")
}

/// One on an object that stays is suspect only if it has the product's own domain.
pub fn unknown_on_bystanders(fates: &Fates) -> Findings {
    if fates.intent.cleans_up {
        return Findings::default();
    }
    let groups = fates.operator.groups.iter().filter(|group| !is_kubernetes_domain(group));
    let domains: BTreeSet<_> = groups.filter_map(|group| psl::domain_str(group)).collect();
    let is_suspect = |&(node, finalizer): &(Node, &str)| {
        psl::domain_str(finalizer_domain(finalizer)).is_some_and(|domain| domains.contains(domain))
            && !is_of_own_controller(fates.index, node, finalizer)
    };
    let unexplained = finalizers::held_bystanders(fates).into_iter().flat_map(|node| unexplained(fates, node));
    block_unless_foreign(fates, unexplained.filter(is_suspect).collect(), "nothing would be left to release it")
}

/// Under `Delete` an unknown finalizer does no harm, but the user should know that it is waited for.
pub fn awaited(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    let held = fates.with_role(Role::is_target).into_iter().filter(|node| node.is_held());
    for (finalizer, nodes) in by_finalizer(held.flat_map(|node| unexplained(fates, node))) {
        findings.warnings.push(format!(
            "The finalizer {finalizer} on {}, such as {}, is not known as this operator's, so it is waited for. If it is \
             the operator's, list it in finalizers.own.",
            counted(nodes.len(), "object"),
            nodes[0]
        ));
    }
    for force in fates.intent.finalizers.force.iter().filter(|force| is_kubernetes_finalizer(&force.name)) {
        findings.warnings.push(format!("{} belongs to Kubernetes itself, and is never forced.", force.name));
    }
    findings
}

/// The finalizers on an object that neither the operator, Kubernetes nor the request accounts for.
fn unexplained<'a>(fates: &Fates<'a>, node: Node<'a>) -> Vec<(Node<'a>, &'a str)> {
    let Fates { index, intent, .. } = fates;
    let is_explained = |finalizer: &str| {
        is_kubernetes_finalizer(finalizer)
            || finalizers::is_operators(fates, node, finalizer)
            || intent.forces(index, node, finalizer)
            || intent.lists_as_foreign(finalizer)
            // A root's own controller runs on, and is meant to finalize it.
            || (fates.role(node) == Some(Role::Root) && is_of_own_controller(index, node, finalizer))
    };
    node.object.finalizers.iter().filter(|it| !is_explained(it)).map(|it| (node, it.as_str())).collect()
}

fn by_finalizer<'a>(held: impl IntoIterator<Item = (Node<'a>, &'a str)>) -> BTreeMap<&'a str, Vec<Node<'a>>> {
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
        let others = if nodes.len() > 1 { format!(", as do {} more", nodes.len() - 1) } else { String::new() };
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

fn is_foreign_on<'a>(fates: &Fates<'a>, node: Node<'a>, finalizer: &str) -> bool {
    let index = fates.index;
    // Such as a cloud's on a Service. On a custom resource it is likelier an add-on's own.
    let is_platforms = !index.is_custom(node) && is_kubernetes_domain(finalizer_domain(finalizer));
    let mut profiles: Vec<_> = index.known(node).profiles.iter().map(|&(_, profile)| profile).collect();
    if !fates.is_operators_kind(node) {
        profiles.extend(fates.intent.profiles());
    }
    // A profile that lists the product's finalizers shows that any other is not one of them.
    is_platforms || profiles.iter().any(|profile| !profile.finalizers.is_empty())
}

fn another_install_serves(fates: &Fates, finalizer: &str) -> bool {
    let index = fates.index;
    let group = finalizers::group_of(fates, finalizer).filter(|group| !fates.operator.groups.contains(group));
    let kinds = group.into_iter().flat_map(|group| index.kinds_in(group)).filter(|kind| kind.is_custom);
    let by_group = kinds.flat_map(|kind| workloads::controllers_of(index, kind, &[]));
    let profiles = index.catalog.iter().filter(|(_, profile)| profile.finalizers.iter().any(|it| fits(it, finalizer)));
    let by_profile = profiles.flat_map(|(_, profile)| {
        index.of_any(&builtin::SERVERS).filter(|node| profile.install.selects(node, Some(&node.namespace)))
    });
    by_group.chain(by_profile).any(|workload| !fates.goes(workload) && workloads::is_running(index, workload))
}
