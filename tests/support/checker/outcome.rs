//! Nothing outside the plan changed or vanished, and complete means gone.

use std::collections::HashSet;

use serde_json::Value;

use super::{Evidence, Planned, REMOVING};
use crate::support::Object;

/// What a workload's controller makes and drops by itself.
const REPLICAS: [&str; 3] = ["Pod", "ReplicaSet", "ControllerRevision"];

pub(super) fn check(evidence: &Evidence, planned: &Planned) -> Vec<String> {
    let mut violations = collateral(evidence, planned);
    if evidence.status.is("Complete") {
        violations.extend(leftovers(evidence, planned));
        violations.extend(dangling_backends(evidence, planned));
    }
    violations.sort();
    violations
}

fn collateral(evidence: &Evidence, planned: &Planned) -> Vec<String> {
    let by_test = evidence.calls.iter().filter(|call| !call.by_product() && call.user != "controller-manager");
    let by_test: Vec<_> = by_test.filter(|call| call.is_write() && call.succeeded()).collect();
    let written: HashSet<_> = by_test.iter().map(|call| evidence.id_of(call)).collect();
    let deleted: HashSet<_> = by_test.iter().filter(|call| call.verb == "delete").map(|c| evidence.id_of(c)).collect();

    let mut violations = Vec::new();
    for (uid, was) in &evidence.before.objects {
        let change = match evidence.after.objects.get(uid) {
            None if !evidence.after.could_read(was) => continue,
            None => "vanished",
            Some(now) if now.is_terminating() && !was.is_terminating() => "is terminating",
            Some(now) if !planned.touches(uid) && !written.contains(&was.id()) && ties(now) != ties(was) => "changed",
            Some(_) => continue,
        };
        let lineage = lineage(evidence, was);
        let was_going = lineage.iter().any(|it| it.is_terminating()) && change != "changed";
        let test_did_it = containers(evidence, &lineage).any(|id| deleted.contains(&id))
            || lineage.iter().any(|it| deleted.contains(&it.id()));
        let is_scaled = REPLICAS.contains(&was.text("/kind"))
            && lineage[1..].iter().any(|owner| {
                ["apps", "batch"].contains(&owner.group())
                    && (planned.does(owner.uid(), &["Stop"])
                        || planned.does(owner.uid(), &REMOVING)
                        || written.contains(&owner.id()))
            });
        let is_allowed = lineage.iter().any(|it| evidence.is_allowed(&it.id()));
        if !(planned.does(uid, &REMOVING) || was_going || test_did_it || is_scaled || is_allowed) {
            violations.push(format!("{} {change}, outside the plan", was.id()));
        }
    }
    violations
}

/// What can change without a write by the product: through the garbage collector.
fn ties(object: &Value) -> (Vec<&str>, &[Value]) {
    (object.finalizers(), object.owners())
}

/// An object, then all its owners and theirs.
fn lineage<'a>(evidence: &Evidence<'a>, object: &'a Value) -> Vec<&'a Value> {
    let mut lineage = vec![object];
    let mut next = 0;
    while let Some(&dependent) = lineage.get(next) {
        for owner in dependent.owners().iter().filter_map(|owner| evidence.before.objects.get(owner.text("/uid"))) {
            if !lineage.iter().any(|seen| seen.uid() == owner.uid()) {
                lineage.push(owner);
            }
        }
        next += 1;
    }
    lineage
}

/// The ids of the namespaces and CRDs whose deletion would take these objects.
fn containers(evidence: &Evidence, objects: &[&Value]) -> impl Iterator<Item = String> {
    objects.iter().flat_map(|object| {
        let crd = evidence.before.crd_name_of(object).unwrap_or_default();
        [format!("Namespace/{}", object.namespace()), format!("CustomResourceDefinition/{crd}")]
    })
}

fn leftovers(evidence: &Evidence, planned: &Planned) -> Vec<String> {
    let entries = evidence.latest.plan.items("/objects").iter();
    let doomed: HashSet<_> =
        entries.filter(|it| REMOVING.contains(&it.text("/action"))).map(|it| it.text("/uid")).collect();
    let left = evidence.after.objects.values().filter(|object| !evidence.is_allowed(&object.id()));
    left.filter(|it| doomed.contains(it.uid()) || it.is_terminating() && planned.does(it.uid(), &REMOVING))
        .map(|object| format!("{} is still there, though the request is Complete", object.id()))
        .collect()
}

fn dangling_backends(evidence: &Evidence, planned: &Planned) -> Vec<String> {
    let services: HashSet<_> = evidence.after.ids(|object| object["kind"] == "Service").into_iter().collect();
    let mut violations = Vec::new();
    for object in evidence.after.objects.values() {
        let webhooks = object.items("/webhooks").iter().map(|webhook| &webhook["clientConfig"]["service"]);
        let others = [&object["spec"]["service"], &object["spec"]["conversion"]["webhook"]["clientConfig"]["service"]];
        for service in webhooks.chain(others) {
            let id = format!("Service/{}/{}", service.text("/namespace"), service.text("/name"));
            if planned.does_by_id(&id, &REMOVING) && !services.contains(&id) {
                violations.push(format!("{} points at {id}, which was removed", object.id()));
            }
        }
    }
    violations
}
