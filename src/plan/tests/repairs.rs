//! The steps that make the other writes possible or safe: conversion, seals, namespaces and probes.

use super::*;

fn with_conversion(stored_versions: &[&str]) -> World {
    World::with([widget("db"), backend()])
        .edited(WIDGETS, |it| converting(it).set("status.storedVersions", json!(stored_versions)))
}

fn write(plan: &Plan, wanted: impl Fn(&Mutation) -> bool) -> Option<usize> {
    plan.steps.iter().position(|step| step.mutation().is_some_and(&wanted))
}

#[test]
fn objects_are_stored_again_before_their_conversion_stops() {
    let plan = with_conversion(&["v0", "v1"]).plan(&orphan(""));
    let chain = [
        write(&plan, |it| *it == Mutation::Rewrite),
        write(&plan, |it| *it == Mutation::SetStoredVersion("v1".into())),
        plan.step_of("controller", |it| it == Action::Stop),
        plan.step_of(WIDGETS, |it| it == Action::Repair),
        plan.step_of("db", Action::removes),
    ];
    assert!(chain.windows(2).all(|pair| plan.orders(pair[0].unwrap(), pair[1].unwrap())), "{chain:?}");
    assert!(plan.rights().iter().any(|right| right.resource == "customresourcedefinitions/status"));
}

#[test]
fn objects_of_one_stored_version_are_not_stored_again() {
    let plan = with_conversion(&["v1"]).plan(&orphan(""));
    assert_eq!(plan.actions_on(WIDGETS), [Action::Repair, Action::Delete]);
    assert_eq!(write(&plan, |it| *it == Mutation::Rewrite), None);
}

#[test]
fn a_dead_conversion_is_switched_off_first_only_if_no_field_can_be_lost() {
    let safe = with_conversion(&["v1"]).unable_to_list("Widget").plan(&orphan(""));
    assert_eq!((safe.step(WIDGETS, Action::Repair).stage, safe.blockers), (Stage::Repair, vec![]));
    let lossy = with_conversion(&["v0", "v1"]).unable_to_list("Widget").plan(&orphan(""));
    assert_eq!(reasons(&lossy.blockers), "Unreadable widgets.example.com");
    assert!(!lossy.actions_on(WIDGETS).contains(&Action::Repair));
}

#[test]
fn under_delete_conversion_outlasts_the_cleanups_while_a_controller_has_replicas() {
    let stage = |replicas: u32| {
        let mut world = with_conversion(&["v1"]).edited("controller", |it| it.set("spec.replicas", json!(replicas)));
        world.edit("backend", |it| it.set("spec.selector.app", json!("operator")));
        world.and([pod("apps", "unrelated")]).plan(&delete("")).step(WIDGETS, Action::Repair).stage
    };
    assert_eq!([1, 0].map(stage), [Stage::Stop, Stage::Repair]);
}

#[test]
fn a_late_cleanup_gets_its_conversion_back_before_its_controller() {
    let world = after_the_stop(World::with([backend()]).edited(WIDGETS, converting));
    let world = world.edited(WIDGETS, |it| it.set("spec.conversion", json!({"strategy": "None"})));
    let plan = world.and([widget("late")]).plan(&delete(""));
    let [conversion, start] =
        [WIDGETS, "controller"].map(|name| plan.step_of(name, |it| it == Action::Resume).unwrap());
    assert!(plan.orders(conversion, start));
}

/// A teardown that one new Widget has joined, and that now sees another.
fn second_wave(spec: &str) -> World {
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let mut world = World::with([widget("older")]).edited(WIDGETS, |it| it.set("spec.versions", json!([version])));
    world.begin(spec);
    world.objects.push(widget("first-wave"));
    assert_eq!(world.begin(spec).actions_on(WIDGETS), [Action::Delete], "one wave is no reason to seal");
    world.and([widget("second-wave")])
}

#[test]
fn a_crd_is_sealed_when_a_second_wave_arrives() {
    let plan = second_wave(&orphan("")).plan(&orphan(""));
    let Some(Mutation::Patch { set, .. }) = plan.step(WIDGETS, Action::Seal).mutation() else { panic!("not a patch") };
    let rule = &set["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"][0];
    assert_eq!((&rule["rule"], &rule["optionalOldSelf"]), (&json!("oldSelf.hasValue()"), &json!(true)));
}

#[test]
fn under_delete_a_seal_waits_for_the_older_cleanups() {
    let mut world = second_wave(&delete(""));
    assert_eq!(world.plan(&delete("")).actions_on(WIDGETS), [Action::Delete]);
    world.remove("older");
    assert_eq!(world.plan(&delete("")).actions_on(WIDGETS), [Action::Seal, Action::Delete]);
}

#[test]
fn a_seal_is_made_once_and_is_lifted_if_the_crd_is_kept_after_all() {
    let mut world = second_wave(&orphan(""));
    let Work::Write(Mutation::Patch { set, .. }) = world.begin(&orphan("")).step(WIDGETS, Action::Seal).work.clone()
    else {
        panic!("not a patch")
    };
    let world =
        world.edited(WIDGETS, |it| it.set("spec.versions", set["spec"]["versions"].clone())).and([widget("third")]);
    assert_eq!(world.plan(&orphan("")).actions_on(WIDGETS), [Action::Delete]);
    assert_eq!(world.plan(&orphan("crdPolicy: Keep")).actions_on(WIDGETS), [Action::Resume, Action::Keep]);
}

#[test]
fn a_namespace_that_went_around_a_held_object_is_made_again() {
    let mut world = World::with([widget("db").terminating()]);
    assert_eq!(world.plan(&orphan("")).actions_on("apps"), []);
    world.remove("apps");
    assert_eq!(world.plan(&orphan("")).step("apps", Action::Repair).stage, Stage::Repair);
}

fn probed(plan: &Plan) -> Vec<&str> {
    plan.steps.iter().filter(|step| step.is_probe).map(|step| &*step.object.as_ref().unwrap().name).collect()
}

#[test]
fn orphan_tries_one_object_of_a_kind_and_its_dependent_after_the_stop() {
    let plan = World::with([widget("a"), widget("b"), secret("apps", "data").owned_by("b")]).plan(&orphan(""));
    assert_eq!(probed(&plan), ["data", "b"]);
    let probe = plan.steps.iter().position(|step| step.is_probe).unwrap();
    assert!(plan.orders(plan.step_of("controller", |it| it == Action::Stop).unwrap(), probe));
    assert!(plan.orders(probe, plan.step_of("a", Action::removes).unwrap()));
}

#[test]
fn nothing_is_probed_twice_or_while_its_controller_runs() {
    let world = World::with([widget("db")]);
    assert!(probed(&world.plan(&delete(""))).is_empty());
    assert!(probed(&world.plan(&only_db("Orphan"))).is_empty());
    assert!(probed(&world.remembering(History { probed: true, ..History::default() }).plan(&orphan(""))).is_empty());
}
