//! Requests and objects that the tests of several passes share.

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::jiff::Timestamp;

use super::*;
use crate::api::Finding;

pub const WIDGETS: &str = "widgets.example.com";

pub fn orphan(rest: &str) -> String {
    spec(&format!("deletionPolicy: Orphan\n{rest}"))
}

pub fn delete(rest: &str) -> String {
    spec(&format!("deletionPolicy: Delete\n{rest}"))
}

/// A request for the Widget `db` alone.
pub fn only_db(policy: &str) -> String {
    format!("target: {{resources: [{{kind: Widget, namespace: apps, name: db}}]}}\ndeletionPolicy: {policy}")
}

/// A request under `Delete` that lists this Widget under `orphan`.
pub fn delete_except(widget: &str) -> String {
    delete(&format!("orphan: [{{kind: Widget, namespace: apps, name: {widget}}}]"))
}

/// Each finding as its reason and its object's name.
pub fn reasons(findings: &[Finding]) -> String {
    let each = findings.iter().map(|it| format!("{:?} {}", it.reason, it.name).trim().to_owned());
    each.collect::<Vec<_>>().join(", ")
}

pub fn about_widgets(rule: Value) -> Value {
    json!({"kinds": [rule.set("match.kinds", json!(["Widget"]))]})
}

pub fn secret(namespace: &str, name: &str) -> Value {
    object("v1", "Secret", namespace, name)
}

pub fn pod(namespace: &str, name: &str) -> Value {
    object("v1", "Pod", namespace, name)
}

/// An object of another operator's, with its CRD.
pub fn stranger(namespace: &str, name: &str) -> [Value; 2] {
    [crd("other.org", "Stranger"), object("other.org/v1", "Stranger", namespace, name)]
}

/// A role and a binding that let the namespace's default account patch this resource.
pub fn right(namespace: &str, group: &str, resource: &str) -> [Value; 2] {
    let rbac = |kind, name: &str| object("rbac.authorization.k8s.io/v1", kind, namespace, name);
    let role = format!("{namespace}-role");
    [
        rbac("Role", &role).set("rules", json!([{"apiGroups": [group], "resources": [resource], "verbs": ["patch"]}])),
        rbac("RoleBinding", &format!("{namespace}-binding"))
            .set("roleRef", json!({"apiGroup": "", "kind": "Role", "name": role}))
            .set("subjects", json!([{"kind": "ServiceAccount", "name": "default"}])),
    ]
}

/// The install's Service, which is alive as far as a plan can tell.
pub fn backend() -> Value {
    object("v1", "Service", "system", "backend").labelled()
}

/// A configuration with one webhook for each of these Services in the install namespace.
pub fn webhooks(services: &[&str]) -> Value {
    let webhook = |name| json!({"name": name, "clientConfig": {"service": {"namespace": "system", "name": name}}});
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "webhooks")
        .set("webhooks", services.iter().map(webhook).collect())
}

/// A CRD that converts through the Service `backend`.
pub fn converting(crd: Value) -> Value {
    let webhook = json!({"clientConfig": {"service": {"namespace": "system", "name": "backend"}}});
    crd.set("spec.conversion", json!({"strategy": "Webhook", "webhook": webhook}))
}

/// With the marks of the Helm release `system/operator`.
pub fn helm_marked(object: Value) -> Value {
    let marks = json!({"meta.helm.sh/release-name": "operator", "meta.helm.sh/release-namespace": "system"});
    object.set("metadata.annotations", marks)
}

/// A revision of that release. `chart` holds its other fields.
pub fn helm_record(revision: u32, status: &str, manifest: &[&Value], chart: Value) -> Value {
    let manifest = manifest.iter().map(|it| it.to_string()).collect::<Vec<_>>().join("\n---\n");
    let release = json!({
        "namespace": "system", "version": revision, "info": {"status": status}, "manifest": manifest, "chart": chart,
    });
    object("v1", "ConfigMap", "system", &format!("sh.helm.release.v1.operator.v{revision}"))
        .set("metadata.labels", json!({"owner": "helm", "name": "operator"}))
        .set("data.release", json!(BASE64_STANDARD.encode(release.to_string())))
}

/// Every deletion in a world began at the epoch.
pub fn an_hour_later(snapshot: &mut Snapshot) {
    snapshot.now = Timestamp::from_second(3600).unwrap();
}

pub fn a_minute_later(snapshot: &mut Snapshot) {
    snapshot.now = Timestamp::from_second(60).unwrap();
}

pub fn relist(snapshot: &mut Snapshot, group: &str, kind: &str, change: impl FnOnce(&mut Listing)) {
    let mut listing = snapshot.take(crate::model::GroupKind::new(group, kind)).unwrap();
    change(&mut listing);
    snapshot.insert(listing);
}

pub fn refusal(code: u16, message: &str) -> ApiError {
    ApiError::Refused { code, message: message.into(), about: None }
}

pub fn failure(name: &str, action: Action, error: ApiError) -> History {
    History { failures: [(name.into(), FailedWrite { action: Some(action), error })].into(), ..History::default() }
}

/// Under `Delete`: the cleanups are done, and the controller has been stopped.
pub fn after_the_stop(mut world: World) -> World {
    world.objects.push(widget("first"));
    world.begin(&delete(""));
    world.remove("first");
    assert_eq!(world.begin(&delete("")).stage(), Some(Stage::Stop));
    world.edited("controller", |it| it.set("spec.replicas", json!(0)))
}
