use super::*;
use crate::plan::guards::cleanups::*;

#[test]
fn a_terminating_crd_blocks_only_a_request_to_keep_it() {
    let (world, keep) = (World::with([]), orphan("crdPolicy: Keep"));
    assert_eq!(world.blocked(terminating_crds_that_stay, &keep), "");
    let world = world.edited(WIDGETS, Fixture::terminating);
    assert_eq!(world.blocked(terminating_crds_that_stay, &keep), "AlreadyTerminating widgets.example.com");
    assert_eq!(world.blocked(terminating_crds_that_stay, &orphan("")), "");
}

fn suspended(on_delete: &str) -> World {
    World::with([widget("db").set("spec.paused", json!(true)), widget("running")])
        .knowing(about_widgets(json!({"suspend": {"path": "spec.paused", "value": "true", "onDelete": on_delete}})))
}

#[test]
fn a_users_suspension_blocks_only_if_it_would_stop_the_cleanup() {
    for (on_delete, expected) in [("Skips", "Suspended db"), ("Hangs", "Suspended db"), ("Harmless", "")] {
        assert_eq!(suspended(on_delete).blocked(suspended_by_user, &delete("")), expected, "{on_delete}");
    }
}

#[test]
fn a_suspended_object_may_be_orphaned() {
    assert_eq!(suspended("Skips").blocked(suspended_by_user, &orphan("")), "");
    assert_eq!(suspended("Skips").blocked(suspended_by_user, &delete_except("db")), "");
}

#[test]
fn an_exception_is_not_safe_from_a_controller_that_cleans_up_unasked() {
    let world = World::with([widget("db").set("spec.sync", json!(true)), widget("inert")])
        .knowing(about_widgets(json!({"cleansUpUnasked": [[{"path": "spec.sync", "is": ["true"]}]]})));
    assert_eq!(world.blocked(controllers_that_run_on, &delete_except("db")), "ControllerRunsOn db");
    assert_eq!(world.blocked(controllers_that_run_on, &delete_except("inert")), "");
}

#[test]
fn a_fleet_bundle_is_orphaned_only_if_it_keeps_its_resources() {
    let blocked = |keeps: Value| {
        let bundle = object("fleet.cattle.io/v1", "BundleDeployment", "apps", "bundle");
        World::with([
            crd("fleet.cattle.io", "BundleDeployment").labelled(),
            bundle.set("spec.options.keepResources", keeps),
        ])
        .blocked(controllers_that_run_on, &orphan(""))
    };
    assert_eq!(blocked(Value::Null), "ControllerRunsOn bundle");
    assert_eq!(blocked(json!(true)), "");
}
