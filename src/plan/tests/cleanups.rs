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
}

#[test]
fn terraforms_outputs_are_planned_even_without_an_owner() {
    let [definition, terraform] = custom("infra.contrib.fluxcd.io", "Terraform", "infra");
    let terraform = terraform.set("spec.writeOutputsToSecret.name", json!("outputs"));
    let world = World::with([definition, terraform, object("v1", "Secret", "apps", "outputs")]);
    assert_eq!(world.plan(&deleting("Terraform", "infra", "")).actions_on("outputs"), [Action::Prune]);
}

fn kustomization(objects: impl IntoIterator<Item = Value>) -> World {
    let [definition, manager] = custom("kustomize.toolkit.fluxcd.io", "Kustomization", "fleet");
    let marks = json!({"kustomize.toolkit.fluxcd.io/name": "fleet", "kustomize.toolkit.fluxcd.io/namespace": "apps"});
    let objects: Vec<_> = objects.into_iter().map(|object| object.set("metadata.labels", marks.clone())).collect();
    let id = |it: &Value| {
        [&it["metadata"]["namespace"], &it["metadata"]["name"], &json!(""), &it["kind"]]
            .map(|part| part.as_str().unwrap().to_owned())
            .join("_")
    };
    let entries: Value = objects.iter().map(|object| json!({"id": id(object)})).collect();
    let manager = manager.set("spec.prune", json!(true)).set("status.inventory.entries", entries);
    World::with(objects.into_iter().chain([definition, manager]))
}

#[test]
fn what_only_some_versions_spare_is_kept_with_its_namespace() {
    let ignored = json!({"kustomize.toolkit.fluxcd.io/ssa": "Ignore"});
    let world = kustomization([
        object("v1", "Namespace", "", "shop"),
        object("v1", "Secret", "shop", "ignored").set("metadata.annotations", ignored),
        object("v1", "Secret", "shop", "plain"),
    ]);

    let plan = world.plan(&deleting("Kustomization", "fleet", ""));

    assert_eq!(plan.actions_on("fleet"), [Action::Suspend, Action::Delete]);
    assert_eq!(
        ["shop", "ignored", "plain"].map(|it| plan.actions_on(it)),
        [[Action::Keep], [Action::Keep], [Action::Delete]]
    );
}

#[test]
fn an_inventory_that_cannot_be_read_blocks_its_pruning() {
    let mut world = kustomization([object("v1", "PersistentVolume", "", "disk")]);
    world.unreadable = Some("PersistentVolume");

    let blockers = world.plan(&deleting("Kustomization", "fleet", "")).blockers;

    assert!(blockers[0].reason == Reason::Unreadable && blockers[0].message.contains("PersistentVolume disk"));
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
