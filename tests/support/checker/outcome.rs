//! Nothing outside the plan changed or vanished, and complete means gone.

use std::collections::HashSet;

use serde_json::Value;

use super::{Evidence, Planned, REMOVING, deletions::Deletions};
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
    let (written, deletions) = (evidence.written_by_others(), Deletions::by_tests_and_stand_ins(evidence));

    let mut violations = Vec::new();
    for (uid, was) in &evidence.before.objects {
        let change = match evidence.after.objects.get(uid) {
            None if !evidence.after.could_read(was) => continue,
            None => "vanished",
            Some(now) if now.is_terminating() && !was.is_terminating() => "is terminating",
            Some(now) if !planned.touches(uid) && !written.contains(&was.id()) && ties(now) != ties(was) => "changed",
            Some(_) => continue,
        };
        let lineage = evidence.lineage(was);
        let mut holders = lineage.iter().copied().chain(evidence.before.namespace_of(was));
        let was_going = holders.any(Value::is_terminating) && change != "changed";
        let is_scaled = REPLICAS.contains(&was.text("/kind"))
            && lineage[1..].iter().any(|owner| {
                ["apps", "batch"].contains(&owner.group())
                    && (planned.does(owner.uid(), &["Stop"])
                        || planned.does(owner.uid(), &REMOVING)
                        || written.contains(&owner.id()))
            });
        let is_allowed = lineage.iter().any(|it| evidence.is_allowed(&it.id()));
        if !(planned.does(uid, &REMOVING) || was_going || deletions.took(was) || is_scaled || is_allowed) {
            violations.push(format!("{} {change}, outside the plan", was.id()));
        }
    }
    violations
}

/// What can change without a write by the product: through the garbage collector.
fn ties(object: &Value) -> (Vec<&str>, &[Value]) {
    (object.finalizers(), object.owners())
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
