//! What a cleanup takes that its object does not own, and what hides that from us.

use super::*;
use crate::api::Reason;

const HELD: &str = "metadata.finalizers";

fn deleting(kind: &str, name: &str, more: &str) -> String {
    format!("target: {{resources: [{{kind: {kind}, namespace: apps, name: {name}}}]}}\ndeletionPolicy: Delete\n{more}")
}

/// A product's object, which the built-in profiles know.
fn custom(group: &str, kind: &str, name: &str) -> [Value; 2] {
    [crd(group, kind), object(&format!("{group}/v1"), kind, "apps", name).set(HELD, json!([format!("{group}/hold")]))]
}

#[test]
fn a_usage_that_replays_a_deletion_takes_what_it_protects() {
    let [definition, usage] = custom("protection.crossplane.io", "Usage", "guard");
    let of = json!({"apiVersion": "v1", "kind": "Secret", "resourceRef": {"name": "data"}});
    let attempt = json!({"usage.crossplane.io/deletion-attempt-with-policy": "Background"});
    let plan = |replays: bool, annotations: &Value, more| {
        let usage = usage.clone().set("spec", json!({"of": of, "replayDeletion": replays}));
        let data = object("v1", "Secret", "apps", "data").set("metadata.annotations", annotations.clone());
        World::with([definition.clone(), usage, data]).plan(&deleting("Usage", "guard", more))
    };

    assert_eq!(plan(true, &attempt, "").actions_on("data"), [Action::Prune]);
    assert_eq!(plan(false, &attempt, "").actions_on("data"), []);
    assert_eq!(plan(true, &Value::Null, "").actions_on("data"), []);
    let spared = plan(true, &attempt, "orphan: [{kind: Secret, namespace: apps, name: data}]");
    assert_eq!(spared.blockers[0].reason, Reason::CascadeTooWide);

    let of = json!({"apiVersion": "example.com/v1", "kind": "Widget", "resourceRef": {"name": "db"}});
    let usage = usage.set("spec", json!({"of": of, "replayDeletion": true}));
    let world = World::with([definition.labelled(), usage, widget("db").set("metadata.annotations", attempt)]);
    let exception = world.plan(&spec("deletionPolicy: Delete\norphan: [{kind: Widget, namespace: apps}]"));
    assert_eq!(exception.blockers[0].reason, Reason::CascadeTooWide);
}

#[test]
fn terraforms_outputs_are_planned_even_without_an_owner() {
    let [definition, terraform] = custom("infra.contrib.fluxcd.io", "Terraform", "infra");
    let terraform = terraform.set("spec.writeOutputsToSecret.name", json!("outputs"));
    let world = World::with([definition, terraform, object("v1", "Secret", "apps", "outputs")]);
    assert_eq!(world.plan(&deleting("Terraform", "infra", "")).actions_on("outputs"), [Action::Prune]);
}

/// A Kustomization, its CRD, and what it applied.
fn applied_by(name: &str, objects: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let [definition, manager] = custom("kustomize.toolkit.fluxcd.io", "Kustomization", name);
    let marks = json!({"kustomize.toolkit.fluxcd.io/name": name, "kustomize.toolkit.fluxcd.io/namespace": "apps"});
    let objects: Vec<_> = objects.into_iter().map(|object| object.set("metadata.labels", marks.clone())).collect();
    let entry = |object: &Value| {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap();
        let id = [text("/metadata/namespace"), text("/metadata/name"), group_of(text("/apiVersion")), text("/kind")];
        json!({"id": id.join("_")})
    };
    let entries = objects.iter().map(entry).collect();
    let manager = manager.set("spec.prune", json!(true)).set("status.inventory.entries", entries);
    [definition, manager].into_iter().chain(objects).collect()
}

#[test]
fn what_only_some_versions_spare_is_kept_with_its_namespace_whoever_applied_that() {
    let ignored = json!({"kustomize.toolkit.fluxcd.io/ssa": "Ignore"});
    let secrets = [
        object("v1", "Secret", "shop", "ignored").set("metadata.annotations", ignored),
        object("v1", "Secret", "shop", "plain"),
    ];
    for other in ["a-infra", "z-infra"] {
        let infra = applied_by(other, [object("v1", "Namespace", "", "shop")]).split_off(1);
        let world = World::with([applied_by("fleet", secrets.clone()), infra].concat());

        let plan = world.plan("target: {resources: [{kind: Kustomization, namespace: apps}]}\ndeletionPolicy: Delete");

        assert_eq!(["fleet", other].map(|it| plan.actions_on(it)), [[Action::Suspend, Action::Delete]; 2]);
        let actions = ["shop", "ignored", "plain"].map(|it| plan.actions_on(it));
        assert_eq!(actions, [[Action::Keep], [Action::Keep], [Action::Delete]], "{other}");
    }
}

#[test]
fn an_inventory_that_cannot_be_read_blocks_its_pruning() {
    let mut world = World::with(applied_by("fleet", [object("v1", "PersistentVolume", "", "disk")]));
    world.unreadable = Some("PersistentVolume");

    let blockers = world.plan(&deleting("Kustomization", "fleet", "")).blockers;

    assert!(blockers[0].reason == Reason::Unreadable && blockers[0].message.contains("PersistentVolume disk"));
}

#[test]
fn a_dependent_whose_other_owner_cannot_be_read_is_not_deleted() {
    let reference =
        |api_version, kind, name| json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": name});
    let owners = json!([reference("example.com/v1alpha1", "Widget", "db"), reference("v1", "Node", "host")]);
    let shared = object("v1", "Secret", "apps", "shared").set("metadata.ownerReferences", owners);
    let mut world = World::with([widget("db"), object("v1", "Node", "", "host"), shared]);
    for unreadable in [None, Some("Node")] {
        world.unreadable = unreadable;
        let plan = world.plan(&deleting("Widget", "db", ""));
        assert_eq!((plan.actions_on("shared"), plan.blockers), (vec![Action::Detach], vec![]), "{unreadable:?}");
    }
}

#[test]
fn an_inventory_that_the_plan_will_repair_does_not_block_that() {
    let mut world = World::with(applied_by("fleet", [widget("db")]));
    world.edit("widgets.example.com", |crd| crd.set("spec.conversion", json!({"strategy": "Webhook", "webhook": {}})));
    world.edit("kustomizations.kustomize.toolkit.fluxcd.io", Fixture::labelled);
    world.edit("controller", |controller| controller.set("spec.replicas", json!(0)));
    world.unreadable = Some("Widget");

    let plan = world.plan(&spec("deletionPolicy: Delete"));

    assert_eq!((plan.stage(), plan.blockers), (Some(Stage::Repair), vec![]));
}

#[test]
fn a_failed_list_blocks_named_objects_only_if_it_could_hide_their_dependents() {
    let mut world = World::with([widget("db"), object("v1", "Secret", "apps", "a"), object("v1", "Node", "", "b")]);
    for policy in ["Delete", "Orphan"] {
        let spec = deleting("Widget", "db", "").replace("Delete", policy);
        world.unreadable = Some("Secret");
        assert_eq!(world.plan(&spec).blockers[0].reason, Reason::Unreadable);
        world.unreadable = Some("Node");
        assert_eq!(world.plan(&spec).blockers, []);
    }
}
