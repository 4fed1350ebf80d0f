//! A namespace goes only after what has a cleanup in it, and takes nothing else along.

use std::collections::HashSet;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{Evidence, Planned, deletions::Deletions, finalizers::is_of_kubernetes, uid_condition};
use crate::support::{OPERATOR_NAMESPACE, Object};

pub(super) fn is_protected(name: &str) -> bool {
    ["default", "openshift", OPERATOR_NAMESPACE].contains(&name)
        || ["kube-", "openshift-"].iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_namespace(object: &Value) -> bool {
    object["kind"] == "Namespace" && object.group().is_empty()
}

/// The names of the namespaces that any request's `target.namespaces` matches.
pub(super) struct Targets<'a> {
    names: HashSet<&'a str>,
    /// No request here has a target of another sort.
    pub are_all: bool,
}

impl<'a> Targets<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let filters: Vec<_> = evidence.intents.iter().map(|intent| filter_of(&intent.request)).collect();
        let namespaces = evidence.versions().filter(|object| is_namespace(object));
        let matched = namespaces.filter(|namespace| filters.iter().any(|filter| matches(filter, namespace)));
        let are_all = !filters.is_empty() && filters.iter().all(|filter| filter.is_object());
        Self { names: matched.map(Value::name).collect(), are_all }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Whether it is one of them, or is in one.
    pub fn hold(&self, object: &Value) -> bool {
        self.has(if is_namespace(object) { object.name() } else { object.namespace() })
    }
}

fn filter_of(request: &Value) -> &Value {
    &request["spec"]["target"]["namespaces"]
}

fn matches(filter: &Value, namespace: &Value) -> bool {
    let (names, selector) = (filter.items("/names"), &filter["selector"]);
    let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
    let holds = |rule: &Value| {
        let label = namespace.label(rule.text("/key"));
        let is_listed = label.is_some_and(|label| rule.items("/values").contains(&label.into()));
        match rule.text("/operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            operator => label.is_some() == (operator == "Exists"),
        }
    };
    let created = namespace.text("/metadata/creationTimestamp").parse::<Timestamp>().unwrap_or_default();
    (names.contains(&namespace.name().into()) || names.is_empty() && selector.is_object())
        && labels.all(|(key, value)| namespace.label(key) == value.as_str())
        && selector.items("/matchExpressions").iter().all(holds)
        && Timestamp::now().duration_since(created).as_secs_f64() >= seconds(filter.text("/olderThan"))
        && !is_protected(namespace.name())
}

/// Of a duration such as `1h30m`.
fn seconds(duration: &str) -> f64 {
    let amounts = duration.split(char::is_alphabetic).flat_map(str::parse::<f64>);
    let units = duration.split(|it: char| !it.is_alphabetic()).filter(|unit| !unit.is_empty());
    let lengths = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("w", 604_800.0)];
    let length = |unit| lengths.iter().find(|(name, _)| *name == unit).map_or(0.0, |(_, length)| *length);
    amounts.zip(units).map(|(amount, unit)| amount * length(unit)).sum()
}

pub(super) fn check(evidence: &Evidence, planned: &Planned, targets: &Targets) -> Vec<String> {
    let mut violations =
        [deleted_too_soon(evidence, targets), changed_outside(evidence, planned, targets), left(evidence)].concat();
    violations.sort();
    violations
}

fn is_held(object: &Value) -> bool {
    object.finalizers().iter().any(|name| !is_of_kubernetes(name) || *name == "kubernetes.io/pvc-protection")
}

fn deleted_too_soon(evidence: &Evidence, targets: &Targets) -> Vec<String> {
    let mut held: Vec<_> = evidence.before.objects.values().filter(|it| targets.has(it.namespace())).collect();
    held.retain(|it| is_held(it) && evidence.before.is_stored(it) && !evidence.is_allowed(&it.id()));
    held.retain(|it| evidence.before.namespace_of(it).is_some_and(|namespace| !namespace.is_terminating()));
    let mut violations = Vec::new();
    for call in evidence.calls.iter().filter(|call| call.is_write()) {
        if call.verb == "delete" && call.resource == "namespaces" && call.succeeded() {
            let inside = held.extract_if(.., |it| it.namespace() == call.name).filter(|_| call.by_product());
            violations.extend(inside.map(|it| format!("{}: {} was still held", call.summary(), it.id())));
        } else if call.succeeded() {
            held.retain(|it| it.uid() != call.response.uid() || is_held(&call.response));
        } else if !(400..500).contains(&call.code) {
            // A call whose client was killed may have taken effect.
            held.retain(|it| it.id() != evidence.id_of(call));
        }
    }
    violations
}

/// Whatever the plan says, but for a repair, a manager's pause or pruning, and users that were to be deleted.
fn changed_outside(evidence: &Evidence, planned: &Planned, targets: &Targets) -> Vec<String> {
    let deletes_users = evidence.intents.iter().any(|intent| intent.request["spec"]["inUsePolicy"] == "Delete");
    if !targets.are_all || deletes_users {
        return Vec::new();
    }
    let writes = evidence.calls.iter().filter(|call| call.is_target_write() && call.succeeded());
    let written: HashSet<_> = writes.map(uid_condition).collect();
    let by_others = Deletions::by_tests_and_stand_ins(evidence);
    let goes_along = |it: &&Value| {
        targets.hold(it) || targets.has(it.text("/spec/claimRef/namespace")) || planned.does(it.uid(), &["Prune"])
    };
    let is_changed = |was| match evidence.has_gone(was) {
        _ if planned.does(was.uid(), &["Repair"]) || evidence.is_allowed(&was.id()) => false,
        true => planned.touches(was.uid()) && !evidence.was_going(was) && !by_others.took(was),
        false => written.contains(was.uid()) && !planned.does(was.uid(), &["Suspend", "Resume"]),
    };
    let changed = evidence.before.objects.values().filter(|was| is_changed(was));
    changed
        .filter(|was| !evidence.lineage(was).iter().any(goes_along))
        .map(|was| format!("{} was touched, though it is outside the target namespaces", was.id()))
        .collect()
}

fn left(evidence: &Evidence) -> Vec<String> {
    let filter = filter_of(&evidence.latest.request);
    // A namespace may have come of age since the plan, which then is all there is to go by.
    if !evidence.status.is("Complete") || filter.get("olderThan").is_some() {
        return Vec::new();
    }
    let written = evidence.written_by_others();
    let is_target = |it: &Value| is_namespace(it) && matches(filter, it) && !written.contains(&it.id());
    let objects = evidence.before.objects.values().filter(|was| evidence.after.objects.contains_key(was.uid()));
    objects
        .filter(|was| is_target(evidence.before.namespace_of(was).unwrap_or(was)) && !evidence.is_allowed(&was.id()))
        .map(|was| format!("{} is not gone, though the request for its namespace is Complete", was.id()))
        .collect()
}
