//! First plans for particular clusters.

use super::*;
use crate::api::Reason;

fn listing(plan: &Plan) -> String {
    let mut steps: Vec<_> = plan.shown().collect();
    steps.sort_by_key(|(step, ..)| (step.stage, step.phase));
    steps.iter().map(|(step, action, object)| format!("{:?} {action:?} {object}\n", step.phase)).collect()
}

fn small_operator() -> World {
    World::with([
        widget("db").set("spec.widgetRef.name", json!("server")),
        widget("server"),
        object("v1", "Secret", "apps", "password").owned_by("db"),
        object("v1", "PersistentVolumeClaim", "system", "cache").labelled(),
        object("v1", "ConfigMap", "system", "the-users-own"),
    ])
}

#[test]
fn orphan_keeps_what_was_made() {
    insta::assert_snapshot!(listing(&small_operator().plan(&spec("deletionPolicy: Orphan"))), @"
    SuspendingSources Stop Deployment system/controller
    DrainingFinalizers Detach Secret apps/password
    DrainingFinalizers Orphan Widget apps/db
    DrainingFinalizers Orphan Widget apps/server
    DeletingCRDs Delete CustomResourceDefinition widgets.example.com
    ReleasingNamespace Delete Deployment system/controller
    ReleasingNamespace Keep Namespace system
    ReleasingNamespace Keep PersistentVolumeClaim system/cache
    ");
}

#[test]
fn delete_stops_the_controller_only_after_the_cleanups() {
    let plan = small_operator().plan(&spec("deletionPolicy: Delete"));
    insta::assert_snapshot!(listing(&plan), @"
    DrainingFinalizers Collect Secret apps/password
    DrainingFinalizers Delete Widget apps/db
    DrainingFinalizers Delete Widget apps/server
    DeletingResources Stop Deployment system/controller
    DeletingCRDs Delete CustomResourceDefinition widgets.example.com
    ReleasingNamespace Delete PersistentVolumeClaim system/cache
    ReleasingNamespace Delete Deployment system/controller
    ReleasingNamespace Keep Namespace system
    ");
    assert!(plan.removes_in_order("db", "server"));
}

#[test]
fn orphan_keeps_endpoints_that_a_resource_owns() {
    let world = World::with([widget("db"), object("v1", "Endpoints", "apps", "backends").owned_by("db")]);
    assert_eq!(world.plan(&spec("deletionPolicy: Orphan")).actions_on("backends"), [Action::Detach]);
}

#[test]
fn a_resource_is_detached_from_a_controller_that_stops_by_deletion() {
    let world = World::with([object("v1", "Pod", "system", "bare").labelled(), widget("db").owned_by("bare")]);
    let plan = world.plan(&spec("deletionPolicy: Orphan"));
    let detach = plan.step_of("db", |action| action == Action::Detach).unwrap();
    assert!(plan.orders(detach, plan.step_of("bare", Action::removes).unwrap()));
}

#[test]
fn a_crd_that_is_terminating_cannot_be_kept() {
    let mut world = World::with([widget("db")]);
    world.edit("widgets.example.com", Fixture::terminating);
    let plan = world.plan(&spec("deletionPolicy: Orphan\ncrdPolicy: Keep"));
    assert_eq!(plan.blockers[0].reason, Reason::AlreadyTerminating);
}
