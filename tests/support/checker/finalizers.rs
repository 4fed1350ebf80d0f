//! The product adds no finalizer, and removes only the target's own and those forced by name.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use wildmatch::WildMatch;

use super::{Evidence, Planned, REMOVING, Targets, profiles, uid_condition};
use crate::support::{Call, Object};

/// What the API server and kube-controller-manager serve, besides `kubernetes.io/*`.
const OF_KUBERNETES: [&str; 7] = [
    "kubernetes",
    "orphan",
    "foregroundDeletion",
    "customresourcecleanup.apiextensions.k8s.io",
    "batch.kubernetes.io/job-tracking",
    "networking.k8s.io/service-cidr-finalizer",
    "resource.kubernetes.io/delete-protection",
];

pub(super) fn is_of_kubernetes(finalizer: &str) -> bool {
    OF_KUBERNETES.contains(&finalizer) || finalizer.starts_with("kubernetes.io/")
}

pub(super) fn check(evidence: &Evidence, planned: &Planned, targets: &Targets) -> Vec<String> {
    let history = history(evidence);
    let mut removable = HashMap::new();
    let mut violations = Vec::new();
    for call in evidence.calls.iter().filter(|call| call.is_target_write() && call.succeeded()) {
        let patches_finalizers = call.verb == "patch" && call.request["metadata"].get("finalizers").is_some();
        if !patches_finalizers && call.subresource != "finalize" {
            continue;
        }
        let patched = version(&call.request).or(version(&call.response).map(|new| new - 1)).unwrap_or_default();
        let versions = history.get(uid_condition(call));
        let Some((_, &was)) = versions.and_then(|all| all.range(..=patched).next_back()) else {
            continue;
        };
        let (mut held, mut written) = (was.finalizers(), call.request.finalizers());
        if call.subresource == "finalize" {
            // The product asks for nothing but metadata in most answers.
            let mut earlier = versions.into_iter().flat_map(|all| all.range(..=patched).rev().map(|(_, &it)| it));
            held.extend(earlier.find(|it| it.get("spec").is_some()).into_iter().flat_map(spec_finalizers));
            written.extend(spec_finalizers(&call.request));
        }
        let place = place(call);
        let removable = removable.entry(place).or_insert_with(|| removable_in(place, evidence, planned, targets));
        for name in held.iter().filter(|name| !written.contains(name)) {
            if is_of_kubernetes(name) || !removable.iter().any(|pattern| pattern.matches(name)) {
                violations.push(format!("{}: removed the foreign finalizer {name}", call.summary()));
            }
        }
        // The API server adds some of its own without a trace in the log.
        for name in written.iter().filter(|name| !held.contains(name) && !is_of_kubernetes(name)) {
            violations.push(format!("{}: added the finalizer {name}", call.summary()));
        }
    }
    violations
}

fn spec_finalizers(namespace: &Value) -> impl Iterator<Item = &str> {
    namespace.items("/spec/finalizers").iter().filter_map(Value::as_str)
}

/// The namespace that a call is in, or about.
fn place(call: &Call) -> &str {
    if call.resource == "namespaces" { &call.name } else { &call.namespace }
}

fn version(object: &Value) -> Option<u64> {
    object.text("/metadata/resourceVersion").parse().ok()
}

/// Each object at each resourceVersion that was seen.
fn history<'a>(evidence: &Evidence<'a>) -> HashMap<&'a str, BTreeMap<u64, &'a Value>> {
    let mut history = HashMap::<_, BTreeMap<_, _>>::new();
    for object in evidence.versions() {
        // A write that lets an object go answers with the version that it replaced.
        history.entry(object.uid()).or_default().entry(version(object).unwrap_or_default()).or_insert(object);
    }
    history
}

/// With no targets but namespaces, a finalizer is own only in one of those, and only if something is orphaned.
fn removable_in(namespace: &str, evidence: &Evidence, planned: &Planned, targets: &Targets) -> Vec<WildMatch> {
    let mut specs = evidence.intents.iter().map(|intent| &intent.request["spec"]);
    let orphans = specs.any(|spec| spec["deletionPolicy"] == "Orphan" || !spec.items("/orphan").is_empty());
    let has_own = !targets.are_all || orphans && targets.has(namespace);
    let mut groups = if targets.are_all { BTreeSet::new() } else { target_groups(evidence, planned) };
    if has_own && targets.has(namespace) {
        let inside = evidence.versions().filter(|it| it.namespace() == namespace);
        groups.extend(inside.filter(|it| evidence.before.crd_of(it).is_some()).map(Value::group));
    }
    let mut patterns: Vec<String> = Vec::new();
    for group in &groups {
        patterns.extend([group.to_string(), format!("{group}/*"), format!("*.{group}"), format!("*.{group}/*")]);
    }
    for request in evidence.intents.iter().map(|intent| &intent.request) {
        let own = request.items("/spec/finalizers/own").iter().filter(|_| has_own);
        patterns.extend(own.map(|name| name.text("").into()));
        patterns.extend(request.items("/spec/finalizers/force").iter().map(|entry| entry.text("/name").into()));
    }
    for profile in profiles::all(evidence) {
        let rules = profile.items("/kinds");
        let described = rules.iter().map(|rule| &rule["match"]["group"]).chain(profile.items("/install/apiGroups"));
        let is_target = |pattern: &str| groups.iter().any(|group| WildMatch::new(pattern).matches(group));
        let categories: Vec<_> = rules.iter().map(|rule| &rule["match"]["category"]).collect();
        let has_category = |crd: &Value| {
            groups.contains(crd.text("/spec/group"))
                && crd.items("/spec/names/categories").iter().any(|category| categories.contains(&category))
        };
        if described.filter_map(Value::as_str).any(is_target) || evidence.before.objects.values().any(has_category) {
            patterns.extend(profile.items("/finalizers").iter().map(|name| name.text("").into()));
            let references = rules.iter().flat_map(|rule| rule.items("/references"));
            patterns.extend(references.filter_map(|it| Some(it["finalizer"].as_str()?.replace("$name", "*"))));
        }
    }
    patterns.iter().map(|pattern| WildMatch::new(pattern)).collect()
}

/// The groups of the CRDs that a plan removes, or removes objects of.
fn target_groups<'a>(evidence: &Evidence<'a>, planned: &Planned) -> BTreeSet<&'a str> {
    let objects = || evidence.before.objects.values();
    let removed: BTreeSet<_> = objects().filter(|it| planned.does(it.uid(), &REMOVING)).map(Value::group).collect();
    let crds = objects().filter(|object| object["kind"] == "CustomResourceDefinition");
    crds.filter(|crd| planned.touches(crd.uid()) || removed.contains(crd.text("/spec/group")))
        .map(|crd| crd.text("/spec/group"))
        .collect()
}
