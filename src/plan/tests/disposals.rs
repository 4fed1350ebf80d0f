//! Whether a cleanup runs, and which finalizers the plan removes.

use super::*;

const SNAPSHOT: &str = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";

#[test]
fn orphan_removes_the_operators_finalizer_and_no_other() {
    let db = widget("db").set("metadata.finalizers", json!(["other.org/hold", FINALIZER, "foregroundDeletion"]));
    let world = World::with([db]);
    assert_eq!(world.plan(&orphan("finalizers: {foreign: [other.org/*]}")).strips("db"), [FINALIZER]);
    assert!(world.plan(&delete("")).strips("db").is_empty());
}

#[test]
fn an_add_ons_finalizer_can_be_own_and_one_of_kubernetes_cannot() {
    let db = widget("db").set("metadata.finalizers", json!([SNAPSHOT, "kubernetes.io/pvc-protection"]));
    let plan =
        World::with([db]).plan(&orphan("finalizers: {own: [snapshot.storage.kubernetes.io/*, kubernetes.io/*]}"));
    assert_eq!((plan.strips("db"), plan.blockers), (vec![SNAPSHOT.to_owned()], vec![]));
}

#[test]
fn a_bystander_loses_the_operators_finalizer_only_if_the_crds_go() {
    let world = World::with([secret("apps", "data").held_by(FINALIZER)]);
    assert_eq!(world.plan(&orphan("")).actions_on("data"), [Action::RemoveFinalizers]);
    assert_eq!(world.plan(&orphan("crdPolicy: Keep")).actions_on("data"), []);
}

#[test]
fn however_often_an_object_comes_back_it_keeps_its_finalizer() {
    let mut world = World::with([widget("db")]);
    for round in 0..15 {
        let plan = world.begin(&delete(""));
        assert_eq!((plan.step("db", Action::Delete).stage, plan.strips("db")), (Stage::Finalize, vec![]), "{round}");
        world.edit("db", |it| it.set("metadata.uid", json!(format!("db-{round}"))));
    }
}

#[test]
fn an_object_without_a_finalizer_that_keeps_coming_back_goes_after_the_stop() {
    let mut world = World::with([object("example.com/v1", "Widget", "apps", "db")]);
    let stages = ["second", "third", "fourth"].map(|uid| {
        let stage = world.begin(&delete("")).step("db", Action::Delete).stage;
        world.edit("db", |it| it.set("metadata.uid", json!(uid)));
        stage
    });
    assert_eq!(stages, [Stage::Finalize, Stage::Finalize, Stage::Remove]);
}

#[test]
fn an_object_that_arrives_after_the_stop_has_the_controller_started_for_its_cleanup() {
    let mut world = after_the_stop(World::with([])).and([widget("late")]);
    for _ in ["as it joins the record", "once it is in the record"] {
        let plan = world.begin(&delete(""));
        let start = plan.step("controller", Action::Resume);
        assert_eq!(
            start.mutation().unwrap().merge_patch(start.object.as_ref().unwrap()),
            Some(json!({"spec": {"replicas": 1}}))
        );
        assert!(start.stage < plan.step("late", Action::Delete).stage);
        assert!(plan.strips("late").is_empty());
    }
}

#[test]
fn one_that_arrives_without_a_finalizer_is_swept_with_the_controller_stopped() {
    let plan =
        after_the_stop(World::with([])).and([object("example.com/v1", "Widget", "apps", "late")]).plan(&delete(""));
    assert_eq!(plan.actions_on("controller"), [Action::Delete]);
    assert_eq!(plan.step("late", Action::Delete).stage, Stage::Remove);
}

#[test]
fn delete_does_not_strip_a_late_objects_finalizer_that_is_listed_as_foreign() {
    let spec = delete("finalizers: {foreign: [example.com/*]}");
    let plan = after_the_stop(World::with([])).and([widget("late")]).plan(&spec);
    assert_eq!(plan.strips("late"), [""; 0]);
}

#[test]
fn orphan_waits_for_a_finalizer_that_is_listed_as_foreign_even_in_the_operators_domain() {
    let db = widget("db").set("metadata.finalizers", json!([FINALIZER, "backup.example.com/hold"]));
    let plan = World::with([db]).plan(&orphan("finalizers: {foreign: [backup.example.com/hold]}"));
    assert_eq!(plan.strips("db"), [FINALIZER]);
}
