//! The list of stuck objects: failed writes, diagnoses, and the resources that wait for those.

use std::collections::{BTreeMap, HashMap, btree_map::Entry};

use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{Index, Node, webhooks},
    model::ApiError,
    plan::{
        decide::Fates,
        diagnose::{GRACE, Stuck, refusals},
        findings::Findings,
        order::Graph,
    },
    record::{Action, Role},
};

/// Root causes first.
pub fn list<'a>(fates: &Fates<'a>, stuck: &Stuck<'a>, graph: &Graph<'a>, findings: &mut Findings) -> Vec<Finding> {
    // Forcing a finalizer does nothing for a namespace that cannot be emptied.
    let outlasts_force = |reason| matches!(reason, Reason::BlockedByWebhook | Reason::StaleDiscovery);
    let unforced = stuck.iter().filter(|(_, it)| it.forced.is_empty() || outlasts_force(it.finding.reason));
    let mut roots: BTreeMap<_, _> = unforced.map(|(&node, diagnosis)| (node, diagnosis.finding.clone())).collect();
    roots.extend(failed_writes(fates, graph, findings));

    let mut waiting = Vec::new();
    for (step, root) in steps_behind(graph, &roots) {
        if !graph.steps[step].deletes() {
            continue;
        }
        let Some(object) = &graph.steps[step].object else { continue };
        let is_listed = |node: &Node<'a>| stuck.contains_key(node) || roots.contains_key(node);
        let node = fates.index.by_uid(&object.uid).filter(|node| !is_listed(node));
        let is_asked_for =
            |role: Role| role.is_resource() || (role == Role::Namespace && fates.intent.removes_namespaces());
        if node.and_then(|node| fates.role(node)).is_some_and(is_asked_for) {
            let remedy = format!("It goes on by itself once {root} is gone");
            waiting.push(Finding::about(object, Reason::WaitingFor, format!("it waits for {root}"), remedy));
        }
    }
    let mut all: Vec<_> = roots.into_values().chain(waiting).collect();
    all.sort_by_key(|finding| finding.reason);
    all
}

/// Each step that cannot start before one of these objects is gone, with that object.
fn steps_behind<'a>(graph: &Graph<'a>, roots: &BTreeMap<Node<'a>, Finding>) -> BTreeMap<usize, Node<'a>> {
    let mut pending: Vec<_> = roots.keys().filter_map(|root| Some((*graph.removal_of.get(root)?, *root))).collect();
    let (mut later, mut behind) = (HashMap::<usize, Vec<usize>>::new(), BTreeMap::new());
    if !pending.is_empty() {
        graph.edges.iter().for_each(|&(first, then)| later.entry(first).or_default().push(then));
    }
    while let Some((step, root)) = pending.pop() {
        for &then in later.get(&step).into_iter().flatten() {
            if let Entry::Vacant(entry) = behind.entry(then) {
                pending.push((then, *entry.insert(root)));
            }
        }
    }
    behind
}

/// A failure counts only while the plan still has that write to make. The user may have made it for us.
fn failed_writes<'a>(fates: &Fates<'a>, graph: &Graph<'a>, findings: &mut Findings) -> Vec<(Node<'a>, Finding)> {
    let (index, failures) = (fates.index, &fates.intent.history.failures);
    let mut failed = Vec::new();
    for step in graph.steps.iter().filter(|step| !failures.is_empty() && step.writes()) {
        let Some(node) = step.object.as_ref().and_then(|object| index.by_uid(&object.uid)) else { continue };
        let Some(failure) = failures.get(&node.uid) else { continue };
        // A seal that was refused is not tried again, but matters for as long as objects keep arriving.
        let is_lacking_seal = failure.action == Some(Action::Seal) && index.instances(node).next().is_some();
        // The API server goes on calling a webhook for a moment after it has gone.
        let is_lag = failure.error.webhook().is_some_and(|name| webhooks::has_gone(index, name))
            && fates.intent.history.idle < GRACE * 2;
        if !is_lag && (failure.action == step.action || is_lacking_seal) {
            failed.push((node, explain(index, node, &failure.error, findings)));
        }
    }
    failed
}

fn explain<'a>(index: &Index<'a>, node: Node<'a>, error: &ApiError, findings: &mut Findings) -> Finding {
    let about = |reason, remedy: Remedy| Finding::about(&node, reason, error.to_string(), remedy);
    if let Some(refusal) = refusals::explain(index, node, error, findings) {
        refusal
    } else if let Some((user, verb)) = error.unauthorized() {
        findings.wake_on_rights(index);
        about(Reason::Forbidden, Remedy::grant(verb, &node.kind.group, &node.kind.plural, grant(user, verb, node)))
    } else if error.is_missing_namespace() {
        let create = Command::kubectl(["create", "namespace", &node.namespace]);
        Finding::about(&node, Reason::NamespaceMissing, "its namespace is gone, so it cannot be changed", create)
    } else {
        about(
            Reason::WriteFailed,
            Remedy::run("teardown keeps retrying. To inspect the object", [Command::on("describe", &node)]),
        )
    }
}

/// The commands that let a user do this to the objects of one's kind, in its namespace.
fn grant(user: &str, verb: &str, node: Node) -> [Command; 2] {
    let (resource, role) = (node.kind.resource(), if node.kind.namespaced { "role" } else { "clusterrole" });
    let (name, create) = (format!("teardown-{verb}-{resource}"), Command::kubectl_beside(&node).with(["create"]));
    [
        create.clone().with([role, &name, "--verb", verb, "--resource", &resource]),
        create.with([&*format!("{role}binding"), &name, &format!("--{role}"), &name, "--user", user]),
    ]
}
