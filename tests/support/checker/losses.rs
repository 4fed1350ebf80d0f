//! What must never be lost, whatever the plan says.

use std::collections::HashSet;

use serde_json::Value;
use wildmatch::WildMatch;

use super::{
    Evidence, Targets,
    deletions::Deletions,
    finalizers::is_of_kubernetes,
    is_made_by_kubernetes,
    namespaces::{is_namespace, is_protected},
    profiles, records,
};
use crate::support::Object;

const VOLUMES: [&str; 2] = ["PersistentVolume", "PersistentVolumeClaim"];

pub(super) fn check(evidence: &Evidence, targets: &Targets) -> Vec<String> {
    let by_tests = Deletions::by_tests(evidence);
    let mut taken: Vec<_> = evidence.before.objects.values().filter(|was| evidence.has_gone(was)).collect();
    taken.retain(|was| !by_tests.took(was) && !evidence.was_going(was));
    let mut violations = [
        destroyed_under_orphan(evidence, targets, &taken),
        namespaces_not_asked_for(evidence, targets, &taken),
        missing_from_the_record(evidence, &taken),
    ]
    .concat();
    violations.sort();
    violations
}

fn destroyed_under_orphan(evidence: &Evidence, targets: &Targets, taken: &[&Value]) -> Vec<String> {
    if evidence.may_clean_up() {
        return Vec::new();
    }
    let profiles = profiles::all(evidence);
    // What a root or a package owns is an install, and not the operator's work.
    let installs = |object: &Value| {
        is_named(evidence, "/spec/target/roots", object) || profiles::setting(&profiles, object, "installs") == true
    };
    let is_target = |object: &Value| {
        let crd = evidence.before.crd_of(object);
        crd.is_some_and(|crd| evidence.has_gone(crd)) || is_named(evidence, "/spec/target/resources", object)
    };
    let mut violations = Vec::new();
    for &object in taken.iter().filter(|object| !is_target(object)) {
        if targets.hold(object) {
            let is_lost = holds_something_outside(evidence, object);
            violations.extend(is_lost.then(|| format!("{} went under Orphan, and took what it held", object.id())));
            continue;
        }
        let claim = evidence.before.objects.get(object.text("/spec/claimRef/uid"));
        if VOLUMES.contains(&object.text("/kind")) && !claim.is_some_and(|claim| evidence.was_going(claim)) {
            violations.push(format!("{} went under Orphan, though it is a volume", object.id()));
        }
        let is_maker = |owner: &&Value| evidence.before.crd_of(owner).is_some() && is_target(owner) && !installs(owner);
        let maker = evidence.lineage(object).into_iter().skip(1).find(is_maker);
        if let Some(maker) = maker.filter(|_| !is_made_by_kubernetes(object)) {
            violations.push(format!("{} went under Orphan, though it descends from {}", object.id(), maker.id()));
        }
    }
    violations
}

/// Whether it is a load balancer that no test has changed since, or a claim whose volume is not retained.
fn holds_something_outside(evidence: &Evidence, object: &Value) -> bool {
    let is_its_volume = |it: &&Value| it.text("/spec/claimRef/uid") == object.uid();
    let volume = evidence.after.objects.values().find(is_its_volume);
    volume.is_some_and(|volume| volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete")
        || object["spec"]["type"] == "LoadBalancer" && !evidence.written_by_others().contains(&object.id())
}

/// Whether a filter in this list of any request matches the object.
fn is_named(evidence: &Evidence, list: &str, object: &Value) -> bool {
    let fields = [("group", object.group()), ("kind", object.text("/kind")), ("name", object.name())];
    evidence.intents.iter().flat_map(|intent| intent.request.items(list)).any(|filter| {
        let fits = |field: &str, value| WildMatch::new(filter[field].as_str().unwrap_or("*")).matches(value);
        fields.iter().all(|(field, value)| fits(field, value))
            && (object.namespace().is_empty() || fits("namespace", object.namespace()))
    })
}

fn namespaces_not_asked_for(evidence: &Evidence, targets: &Targets, taken: &[&Value]) -> Vec<String> {
    let is_asked_for = |namespace: &Value| {
        evidence.intents.iter().map(|intent| &intent.request).any(|request| {
            request.text("/spec/namespacePolicy").starts_with("Delete")
                && request.text("/spec/target/installNamespace") == namespace.name()
        })
    };
    // It has an owner, or the mark of a GitOps object that went.
    let goes_with_its_maker = |namespace: &Value| {
        let marks = ["labels", "annotations"].map(|field| namespace["metadata"][field].as_object());
        let marks = marks.into_iter().flatten().flatten().filter(|(key, _)| *key != "kubernetes.io/metadata.name");
        let mut names = marks.filter_map(|(_, value)| value.as_str()?.split(':').next());
        let has_gone = |name| taken.iter().any(|it| it.name() == name && evidence.before.crd_of(it).is_some());
        !namespace.owners().is_empty() || names.any(has_gone)
    };
    let namespaces = taken.iter().filter(|object| is_namespace(object));
    namespaces
        .filter(|it| {
            let is_allowed = targets.hold(it) || is_asked_for(it) || evidence.may_clean_up() && goes_with_its_maker(it);
            !is_allowed || is_protected(it.name())
        })
        .map(|namespace| format!("{} went, though no request allows that", namespace.id()))
        .collect()
}

fn missing_from_the_record(evidence: &Evidence, taken: &[&Value]) -> Vec<String> {
    let Some(own) = records::read(evidence.cluster, evidence.status.text("/record")) else { return Vec::new() };
    let violations = missing_from(&own, evidence, taken);
    if violations.is_empty() {
        return violations;
    }
    // Another teardown may have run meanwhile.
    missing_from(&[own, records::read_all(evidence.cluster)].concat(), evidence, taken)
}

fn missing_from(record: &[Value], evidence: &Evidence, taken: &[&Value]) -> Vec<String> {
    let saved: HashSet<_> = record.iter().map(|entry| entry["object"]["body"].uid()).collect();
    let by_others = Deletions::by_tests_and_stand_ins(evidence);
    let mut violations = Vec::new();
    for object in taken.iter().filter(|object| !saved.contains(object.uid())) {
        if evidence.needs_saving(object) && !by_others.took(object) {
            violations.push(format!("{} went, and is not in the record", object.id()));
        }
    }

    let written_by_others = evidence.written_by_others();
    for (uid, was) in &evidence.before.objects {
        let Some(now) = evidence.after.objects.get(uid) else { continue };
        let is_recorded = |name: &str| {
            let is_about_it = |entry: &&Value| ["change", "object"].iter().any(|key| entry[key]["id"]["uid"] == *uid);
            record.iter().filter(is_about_it).any(|entry| entry.to_string().contains(name))
        };
        for name in was.finalizers().into_iter().filter(|name| !now.finalizers().contains(name)) {
            let is_ours_to_record =
                !is_of_kubernetes(name) && !now.is_terminating() && !written_by_others.contains(&was.id());
            if is_ours_to_record && !is_recorded(name) {
                violations.push(format!("{} lost the finalizer {name}, which is not in the record", was.id()));
            }
        }
    }
    violations
}
