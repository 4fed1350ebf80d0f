//! The CEL rules of a request. The API server and the command line run the same ones.

use std::sync::LazyLock;

use kube::{
    CustomResourceExt,
    core::{Rule, cel::Validator},
};
use serde_json::{Value, json};

use super::{RequestSpec, TeardownRequest};

/// Why a request is not acceptable: one line for each broken rule.
#[derive(thiserror::Error, Debug)]
#[error("{}", .0.join("; "))]
pub struct Refusal(Vec<String>);

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| json!(TeardownRequest::crd())["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take());

/// Checks a new request as the API server would.
pub fn check_request(spec: &RequestSpec) -> Result<(), Refusal> {
    let spec = json!(spec);
    let mut faults = Vec::new();
    check_bounds(&SCHEMA["properties"]["spec"], &spec, "spec", &mut faults);
    if !faults.is_empty() {
        return Err(Refusal(faults));
    }
    check(&json!({ "spec": spec }), None)
}

/// Checks a change to a request that has begun to write.
pub fn check_change(old: &RequestSpec, new: &RequestSpec) -> Result<(), Refusal> {
    if old == new {
        return Ok(());
    }
    let old = json!({"spec": old, "status": {"record": "saved"}});
    check(&json!({ "spec": new }), Some(&old))
}

fn check(new: &Value, old: Option<&Value>) -> Result<(), Refusal> {
    Validator::new().validate(&SCHEMA, new, old).map_err(|errors| {
        let lines = errors.into_vec().into_iter().map(|error| match error.field_path.as_str() {
            "" => error.message,
            path => format!("{path}: {}", error.message),
        });
        Refusal(lines.collect())
    })
}

/// The schema's patterns and limits on size, which the CEL validator leaves out.
fn check_bounds(schema: &Value, value: &Value, path: &str, faults: &mut Vec<String>) {
    let (size, most, unit) = match value {
        Value::String(text) => (text.chars().count(), "maxLength", "characters"),
        Value::Array(items) => (items.len(), "maxItems", "items"),
        Value::Object(fields) => (fields.len(), "maxProperties", "entries"),
        _ => return,
    };
    if let Some(most) = schema[most].as_u64().filter(|&most| size as u64 > most) {
        return faults.push(format!("{path}: has {size} {unit}, and the limit is {most}"));
    }
    if size == 0 && schema["minLength"].is_u64() {
        faults.push(format!("{path}: must not be empty"));
    }
    if let Some(pattern) = schema["pattern"].as_str() {
        let as_rule =
            json!({"type": "string", "x-kubernetes-validations": [{"rule": format!("self.matches(r'{pattern}')")}]});
        if Validator::new().validate(&as_rule, value, None).is_err() {
            faults.push(format!("{path}: must match {pattern}"));
        }
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        check_bounds(&schema["items"], item, &format!("{path}[{index}]"), faults);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        check_bounds(&schema["properties"][key], field, &format!("{path}.{key}"), faults);
    }
}

fn rule(expression: &str, message: &str) -> Rule {
    Rule::new(expression).message(message)
}

fn filled(field: &str) -> String {
    format!("(has(self.{field}) && size(self.{field}) > 0)")
}

fn names_an_install() -> String {
    let lists = ["profiles", "apiGroups", "crds", "workloads", "also", "roots"].map(filled).join(" || ");
    format!("({lists} || has(self.helmRelease) || has(self.selector))")
}

pub fn deletion_policy_is_stated() -> Rule {
    rule(
        "has(self.deletionPolicy)",
        "deletionPolicy is required: write Orphan to keep what the operator made, or Delete to have it cleaned up",
    )
}

pub fn keep_needs_orphan() -> Rule {
    rule(
        "!has(self.crdPolicy) || self.crdPolicy != 'Keep' || !has(self.deletionPolicy) || self.deletionPolicy == 'Orphan'",
        "crdPolicy Keep leaves the custom resources, so nothing is cleaned up: write deletionPolicy: Orphan, or remove crdPolicy",
    )
}

pub fn orphan_needs_delete() -> Rule {
    rule(
        &format!("!{} || !has(self.deletionPolicy) || self.deletionPolicy == 'Delete'", filled("orphan")),
        "orphan lists exceptions to Delete: remove it, or write deletionPolicy: Delete",
    )
}

pub fn deleting_users_needs_delete() -> Rule {
    rule(
        "!has(self.inUsePolicy) || self.inUsePolicy != 'Delete' || !has(self.deletionPolicy) || self.deletionPolicy == 'Delete'",
        "inUsePolicy Delete needs the controller to clean up: write deletionPolicy: Delete, or inUsePolicy: Leave",
    )
}

pub fn resources_leave_crds_and_namespaces() -> Rule {
    rule(
        &format!("!{} || (!has(self.crdPolicy) && self.namespacePolicy == 'Keep')", filled("target.resources")),
        "target.resources leaves CRDs and namespaces alone: remove crdPolicy and namespacePolicy",
    )
}

pub fn namespaces_take_no_install_policy() -> Rule {
    rule(
        "!has(self.target.namespaces) || (!has(self.crdPolicy) && self.namespacePolicy == 'Keep')",
        "target.namespaces deletes its namespaces and no CRD: remove crdPolicy and namespacePolicy",
    )
}

pub fn namespace_policy_needs_namespace() -> Rule {
    rule(
        "self.namespacePolicy == 'Keep' || has(self.target.installNamespace)",
        "namespacePolicy is about the install namespace: write target.installNamespace, or remove namespacePolicy",
    )
}

pub fn target_is_immutable() -> Rule {
    rule("self == oldSelf", "target is immutable: delete this request and make a new one")
}

pub fn target_names_something() -> Rule {
    rule(
        &format!(
            "{} || {} || has(self.namespaces) || has(self.cluster) || {}",
            names_an_install(),
            filled("resources"),
            filled("entries")
        ),
        "target names nothing: write profiles, helmRelease, selector, workloads, apiGroups, crds, roots, resources, namespaces, cluster or entries",
    )
}

pub fn resources_stand_alone() -> Rule {
    rule(
        &format!("!{} || !({} || has(self.installNamespace))", filled("resources"), names_an_install()),
        "resources cannot be combined with an install: remove the other fields of target, or make two requests",
    )
}

pub fn namespaces_stand_alone() -> Rule {
    rule(
        &format!(
            "!has(self.namespaces) || !({} || {} || has(self.installNamespace))",
            names_an_install(),
            filled("resources")
        ),
        "namespaces cannot be combined with another target: remove the other fields of target, or make two requests",
    )
}

pub fn cluster_stands_alone() -> Rule {
    let others = format!(
        "{} || {} || has(self.installNamespace) || has(self.namespaces)",
        names_an_install(),
        filled("resources")
    );
    rule(
        &format!("!has(self.cluster) || !({others})"),
        "cluster cannot be combined with another target: remove the other fields of target",
    )
}

pub fn entries_stand_alone() -> Rule {
    let others = format!(
        "{} || {} || has(self.installNamespace) || has(self.namespaces) || has(self.cluster)",
        names_an_install(),
        filled("resources")
    );
    rule(
        &format!("!{} || !({others})", filled("entries")),
        "entries cannot be combined with another target: remove the other fields of target",
    )
}

pub fn entries_only_take_orphan() -> Rule {
    let is_plain = "has(self.deletionPolicy) && self.deletionPolicy == 'Orphan' && !has(self.crdPolicy)";
    rule(
        &format!("!{} || ({is_plain})", filled("target.entries")),
        "target.entries deletes nothing: write deletionPolicy: Orphan, and no crdPolicy",
    )
}

pub fn hand_over_needs_an_orphaned_install() -> Rule {
    let names_an_install = names_an_install().replace("self.", "self.target.");
    rule(
        &format!(
            "!has(self.handOver) || (has(self.deletionPolicy) && self.deletionPolicy == 'Orphan' && {names_an_install})"
        ),
        "handOver needs deletionPolicy: Orphan, and a target that is the install of a GitOps tool",
    )
}

pub fn hooks_need_a_deleted_release() -> Rule {
    let has_release =
        "has(self.target.helmRelease) || (has(self.target.also) && self.target.also.exists(p, has(p.helmRelease)))";
    rule(
        &format!(
            "!has(self.helmHooks) || self.helmHooks == 'Skip' || (has(self.deletionPolicy) && self.deletionPolicy == 'Delete' && ({has_release}))"
        ),
        "helmHooks Run needs target.helmRelease and deletionPolicy: Delete; otherwise write helmHooks: Skip",
    )
}

/// Without a serviceAccount, the admission policy lets in only an admin's request.
pub fn cluster_is_deleted_by_an_admin() -> Rule {
    rule(
        "!has(self.target.cluster) || (has(self.deletionPolicy) && self.deletionPolicy == 'Delete' && !has(self.serviceAccount) \
             && !has(self.crdPolicy) && !has(self.inUsePolicy) && self.namespacePolicy == 'Keep')",
        "target.cluster takes deletionPolicy: Delete, and no serviceAccount, crdPolicy, inUsePolicy or namespacePolicy",
    )
}

pub fn namespaces_are_bounded() -> Rule {
    rule(
        &format!("{} || has(self.selector)", filled("names")),
        "this would match every namespace: write names or a selector",
    )
}

pub fn are_not_system_namespaces() -> Rule {
    rule(
        "self.all(n, n != 'default' && n != 'openshift' && !n.startsWith('kube-') && !n.startsWith('openshift-'))",
        "default, kube-*, openshift and openshift-* are never deleted",
    )
}

pub fn release_has_namespace() -> Rule {
    rule(
        "!has(self.helmRelease) || has(self.installNamespace) || has(self.helmRelease.storageNamespace)",
        "helmRelease needs a namespace: write installNamespace, as helm list -A shows it",
    )
}

pub fn parts_have_namespace() -> Rule {
    rule(
        &format!("!({} || {}) || has(self.installNamespace)", filled("workloads"), filled("also")),
        "target.workloads and target.also need a namespace: write installNamespace",
    )
}

pub fn part_names_something() -> Rule {
    rule(
        &format!("has(self.helmRelease) || has(self.selector) || {}", filled("workloads")),
        "this part names nothing: write helmRelease, selector or workloads",
    )
}

pub fn is_namespace() -> Rule {
    rule("self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')", "write one namespace's name, such as my-operator")
}

pub fn are_api_groups() -> Rule {
    rule(
        "self.all(g, g.matches('^([*][.])?[a-z0-9-]+([.][a-z0-9-]+)+$'))",
        "write groups without a version, such as example.com, or *.example.com for its subgroups",
    )
}

pub fn is_duration() -> Rule {
    rule(
        "self != '' && self.matches('^([0-9]{1,6}d)?([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))*$')",
        "write a duration with a unit, such as 30s, 5m, 1h30m or 7d",
    )
}

pub fn is_digest() -> Rule {
    rule("self.matches('^sha256:[0-9a-f]{64}$')", "write the whole digest that the plan shows, starting with sha256:")
}

pub fn selector_requires_a_label() -> Rule {
    rule(
        &format!(
            "{} || (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator == 'Exists'))",
            filled("matchLabels")
        ),
        "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label",
    )
}

pub fn values_fit_operator() -> Rule {
    rule(
        &format!("(self.operator == 'In' || self.operator == 'NotIn') == {}", filled("values")),
        "write values with In and NotIn, and none with Exists and DoesNotExist",
    )
}

pub fn filter_is_bounded() -> Rule {
    rule(
        "has(self.kind) || self.__namespace__ != '*'",
        "without a kind this would match every custom resource in the cluster: write a kind, or one namespace",
    )
}

pub fn own_is_specific() -> Rule {
    rule(
        "self.all(f, f.matches('[a-zA-Z0-9]'))",
        "a bare wildcard would claim every controller's finalizers: write a name or a domain, such as example.com/*",
    )
}

pub fn foreign_is_specific() -> Rule {
    rule(
        "self.all(f, f.matches('[a-zA-Z0-9]'))",
        "a bare wildcard would cover this operator's finalizers too: write a name or a domain, such as example.com/*",
    )
}

pub fn force_is_exact() -> Rule {
    rule("!self.contains('*')", "force takes no wildcard: write the finalizer's exact name")
}

fn once_started(expression: &str, message: &str) -> Rule {
    rule(
        &format!("!has(oldSelf.status) || !has(oldSelf.status.record) || ({expression})"),
        &format!("the teardown has begun, so {message}; to destroy more, make a new request"),
    )
}

pub fn deletion_policy_only_softens() -> Rule {
    once_started(
        "!has(self.spec.deletionPolicy) || self.spec.deletionPolicy == 'Orphan' || oldSelf.spec.deletionPolicy == 'Delete'",
        "deletionPolicy may only change from Delete to Orphan",
    )
}

pub fn crd_policy_only_softens() -> Rule {
    let rank = |of| format!("(!has({of}.spec.crdPolicy) ? 1 : ({of}.spec.crdPolicy == 'Keep' ? 0 : 2))");
    once_started(&format!("{} <= {}", rank("self"), rank("oldSelf")), "crdPolicy may only change towards Keep")
}

pub fn namespace_policy_only_softens() -> Rule {
    once_started(
        "self.spec.namespacePolicy == 'Keep' || oldSelf.spec.namespacePolicy == 'Delete' || self.spec.namespacePolicy == oldSelf.spec.namespacePolicy",
        "namespacePolicy may only change towards Keep",
    )
}

pub fn in_use_policy_only_softens() -> Rule {
    let deletes = |of| format!("(has({of}.spec.inUsePolicy) && {of}.spec.inUsePolicy == 'Delete')");
    once_started(&format!("!{} || {}", deletes("self"), deletes("oldSelf")), "inUsePolicy may not change to Delete")
}

pub fn orphan_only_grows() -> Rule {
    once_started(
        "!has(oldSelf.spec.orphan) || (has(self.spec.deletionPolicy) && self.spec.deletionPolicy == 'Orphan') || oldSelf.spec.orphan.all(o, has(self.spec.orphan) && self.spec.orphan.exists(n, n == o))",
        "orphan may only gain entries",
    )
}

pub fn hooks_only_soften() -> Rule {
    let runs = |of| format!("(has({of}.spec.helmHooks) && {of}.spec.helmHooks == 'Run')");
    once_started(&format!("!{} || {}", runs("self"), runs("oldSelf")), "helmHooks may not change to Run")
}
