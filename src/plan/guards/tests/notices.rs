use super::*;
use crate::plan::guards::notices::*;

#[test]
fn a_profile_states_the_cost_of_the_policy_in_use() {
    let profile = about_widgets(json!({})).set("onDelete", json!("Data goes."));
    let world = World::with([widget("db")]).knowing(profile);
    assert_eq!(world.warned(costs, &delete("")), "widgets: Data goes.");
    assert_eq!(world.warned(costs, &orphan("")), "");
}

#[test]
fn taking_part_of_a_release_says_that_its_records_stay() {
    let world = World::with([helm_record(1, "deployed", &[], Value::Null)]).edited("controller", helm_marked);
    assert_eq!(world.warned(helm_records_that_stay, &orphan("")), "");
    let world = world.and([helm_marked(secret("system", "rest"))]);
    assert!(world.warned(helm_records_that_stay, &orphan("")).contains("Secret system/rest"));
}

#[test]
fn a_kind_outside_the_target_is_named_if_it_loses_its_last_controller() {
    let world = World::with(stranger("apps", "left")).edited("left", |it| it.held_by("other.org/hold")).and(right(
        "system",
        "other.org",
        "strangers/status",
    ));
    let findings = world.with_fates(&delete(""), abandoned_kinds);
    assert_eq!(reasons(&findings.skipped), "ControllerGone left");
    assert!(findings.warnings[0].contains("other.org"));
    assert_eq!(world.and([deployment("system", "stays")]).warned(abandoned_kinds, &delete("")), "");
}

#[test]
fn what_a_cleanup_may_delete_is_named_under_delete_alone() {
    let world = World::with([widget("db"), secret("apps", "generated").set("metadata.labels.by", json!("db"))])
        .knowing(about_widgets(json!({"mayDeleteLabelled": {"by": "$name"}})));
    assert!(world.warned(objects_at_risk, &delete("")).contains("Secret apps/generated"));
    assert_eq!(world.warned(objects_at_risk, &orphan("")), "");
}

#[test]
fn a_held_object_of_a_kept_crd_is_a_skipped_cleanup() {
    let world = World::with([widget("db"), object("example.com/v1", "Widget", "apps", "free")])
        .edited(WIDGETS, |it| it.set("metadata.annotations", json!({"helm.sh/resource-policy": "keep"})));
    let skipped = |rest| reasons(&world.with_fates(&delete(rest), cleanups_that_cannot_run).skipped);
    assert_eq!(skipped(""), "Kept db");
    assert_eq!(skipped("crdPolicy: Delete"), "");
}

#[test]
fn what_a_manager_went_without_pruning_is_a_skipped_cleanup() {
    let manages = json!({"inventory": {"path": "status.applied[]", "kind": "Secret"}, "prunesWhen": [[]]});
    let mut world = World::with([widget("db").set("status.applied", json!(["data"])), secret("apps", "data")])
        .knowing(about_widgets(json!({ "manages": manages })));
    let skipped = |world: &World| reasons(&world.with_fates(&delete(""), cleanups_that_cannot_run).skipped);
    world.begin(&delete(""));
    assert_eq!(skipped(&world), "");
    world.remove("db");
    assert_eq!(skipped(&world), "NotPruned data");
}
