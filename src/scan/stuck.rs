//! Every object that is stuck terminating, and why.

use serde_json::json;

use super::{
    operators::Found,
    request::{address, write_and_run_request, write_request},
};
use crate::{
    api::{Finding, Reason, Remedy, ResourceFilter},
    index::{Index, Node, finalizers},
    model::builtin,
    plan::diagnose::causes::{Explainer, Onlooker, SKIP},
};

pub fn everything<'a>(index: &'a Index<'a>, operators: &[Found<'a>]) -> Vec<Finding> {
    let onlooker = Onlooker(index, |node: Node<'a>, finalizers: &[&String]| way_to_skip(index, node, finalizers));
    let (mut explainer, mut stuck) = (Explainer::new(index, onlooker), Vec::new());
    // A Pod's deletion time is the end of its grace period.
    let is_overdue = |node: &Node| node.deleted.is_some_and(|at| !node.is(builtin::POD) || at < index.snapshot.now);
    for node in index.all().filter(is_overdue) {
        let held_by: Vec<_> = node.finalizers.iter().collect();
        let Some(mut finding) = explainer.explain(node, &held_by).map(|cause| cause.finding) else { continue };
        if finding.reason == Reason::ControllerGone
            && let Some(crd) = index.crd_of(&node.kind)
            && let Some(operator) = operators.iter().find(|found| found.crds.contains(&crd))
        {
            finding.remedy = Remedy::run("Finish the removal", write_and_run_request(&operator.name));
        }
        if finding.reason == Reason::WaitingFor {
            // What it waits for is listed too, with the remedy.
            finding.remedy = Remedy::default();
        }
        stuck.push(finding);
    }
    stuck.sort_by_key(|finding| finding.reason);
    stuck
}

/// There is no request to change yet, so one is written first.
fn way_to_skip(index: &Index, node: Node, held_by: &[&String]) -> Remedy {
    let name = address(&node.kind.kind, &node.namespace, &node.name);
    if index.is_custom(node) && held_by.iter().all(|finalizer| finalizers::is_of_own_controller(index, node, finalizer))
    {
        return Remedy::run(SKIP, write_and_run_request(&name));
    }
    let force: Vec<_> =
        held_by.iter().map(|name| json!({"name": name, "resources": [ResourceFilter::only(&node)]})).collect();
    let change = json!({"finalizers": {"force": force}});
    Remedy::run(format!("{SKIP}: put {change} in the request's spec, and run it. To write one"), [write_request(&name)])
}
