//! What a plan saves, records and needs the right to do.

use super::*;
use crate::record::Entry;

fn saved(plan: &Plan) -> Vec<&str> {
    plan.unsaved.iter().filter(|it| it.with_body).map(|it| &*it.object.name).collect()
}

fn undos(plan: &Plan, stage: Stage) -> Vec<(String, Mutation)> {
    let changes = plan.entries(stage, false, None).into_iter().filter_map(|entry| match entry {
        Entry::Change(change) => Some((change.id.name, change.undo)),
        _ => None,
    });
    changes.collect()
}

#[test]
fn what_goes_is_saved_apart_from_what_kubernetes_makes() {
    let objects = [widget("db"), secret("apps", "data").owned_by("db"), pod("system", "pod").owned_by("controller")];
    assert_eq!(saved(&World::with(objects).plan(&delete(""))), ["data", WIDGETS, "controller", "db"]);
}

#[test]
fn endpoints_are_saved_only_if_their_service_has_no_selector() {
    let world =
        World::with([backend(), object("v1", "Endpoints", "system", "backend").set("metadata.uid", json!("ends"))]);
    let is_saved = |world: &World| {
        world.plan(&delete("")).unsaved.iter().any(|it| it.with_body && it.object.is(builtin::ENDPOINTS))
    };
    assert!(is_saved(&world));
    assert!(!is_saved(&world.edited("backend", |it| it.set("spec.selector.app", json!("operator")))));
}

#[test]
fn a_default_account_is_saved_only_if_someone_has_changed_it() {
    let (world, spec) =
        (World::with([object("v1", "ServiceAccount", "system", "default")]), delete("namespacePolicy: Delete"));
    assert!(!saved(&world.plan(&spec)).contains(&"default"));
    let changed = world.edited("default", |it| it.set("imagePullSecrets", json!([{"name": "registry"}])));
    assert!(saved(&changed.plan(&spec)).contains(&"default"));
}

#[test]
fn what_a_cleanup_may_delete_is_saved_now_and_again_with_the_deletion() {
    let generated =
        secret("apps", "generated").set("metadata.labels", json!({"generate.kyverno.io/policy-name": "db"}));
    let world = World::with([
        crd("kyverno.io", "Policy").labelled(),
        object("kyverno.io/v1", "Policy", "apps", "db"),
        generated,
    ]);
    let plan = world.plan(&delete(""));
    assert!(saved(&plan).contains(&"generated"));
    let Some(Mutation::Delete(deletion)) = plan.step("db", Action::Delete).mutation() else { panic!("not a deletion") };
    assert_eq!(Vec::from_iter(deletion.takes.iter().map(|it| &*it.name)), ["generated"]);
    assert!(!saved(&world.plan(&orphan(""))).contains(&"generated"));
}

#[test]
fn an_object_is_saved_again_when_its_version_changes_though_its_generation_does_not() {
    let mut world =
        World::with([secret("system", "key").labelled()]).edited("controller", |it| it.set("spec.replicas", json!(0)));
    world.begin(&orphan(""));
    assert!(saved(&world.plan(&orphan(""))).is_empty());
    world.edit("key", |it| it.set("metadata.resourceVersion", json!("2")));
    assert_eq!(saved(&world.plan(&orphan(""))), ["key"]);
}

#[test]
fn each_write_of_a_stage_is_recorded_with_its_inverse() {
    let world =
        World::with([widget("db"), secret("apps", "data").owned_by("db"), secret("apps", "held").held_by(FINALIZER)]);
    let plan = world.remembering(History { probed: true, ..History::default() }).plan(&orphan(""));
    let start = Mutation::Patch { set: json!({"spec": {"replicas": 1}}), was: json!({"spec": {"replicas": 0}}) };
    assert_eq!(undos(&plan, Stage::Stop), [("controller".into(), start)]);
    let owners = plan.step("data", Action::Detach).object.as_ref().unwrap().owners.clone();
    let hold = Mutation::AddFinalizers(vec![FINALIZER.into()]);
    let expected = [("data".into(), Mutation::AddOwners(owners)), ("db".into(), hold.clone()), ("held".into(), hold)];
    assert_eq!(undos(&plan, Stage::Remove), expected);
}

#[test]
fn a_probe_is_recorded_like_any_other_write() {
    let undos = undos(&World::with([widget("db")]).plan(&orphan("")), Stage::Stop);
    assert!(undos.contains(&("db".into(), Mutation::AddFinalizers(vec![FINALIZER.into()]))));
}

#[test]
fn the_same_plan_adds_nothing_to_the_record_a_second_time() {
    let mut world = shapes::small_operator();
    world.begin(&orphan(""));
    let plan = world.plan(&orphan(""));
    let record = world.record.as_ref().unwrap().lock().unwrap();
    assert_eq!(plan.entries(plan.stage().unwrap(), false, Some(&record)).len(), 0);
}

#[test]
fn a_change_to_orphan_records_the_cleanups_that_it_skips() {
    let mut world = World::with([widget("db")]);
    world.begin(&delete(""));
    world.begin(&orphan(""));
    assert_eq!(reasons(&world.record.unwrap().lock().unwrap().skipped), "Orphaned db");
}

#[test]
fn a_controller_that_we_stopped_is_listed_with_the_way_to_start_it() {
    let mut world = World::with([]);
    world.begin(&orphan(""));
    assert_eq!(world.plan(&orphan("")).suspended, [], "the stop is recorded, but not made yet");
    let suspended = world.edited("controller", |it| it.set("spec.replicas", json!(0))).plan(&orphan("")).suspended;
    assert_eq!(suspended[0].remedy.ways()[0].commands[0].args.last().unwrap(), r#"{"spec":{"replicas":1}}"#);
}

#[test]
fn a_plan_asks_only_for_the_rights_that_its_steps_take() {
    let rights = |policy| -> Vec<_> {
        let plan = World::with([widget("db"), secret("apps", "data").owned_by("db")]).plan(&only_db(policy));
        assert!(plan.rights().iter().all(|it| it.namespaces == [Some("apps".into())].into()));
        plan.rights().iter().map(|it| format!("{} {}", it.verb, it.resource)).collect()
    };
    assert_eq!(rights("Delete"), ["watch secrets", "delete widgets", "watch widgets"]);
    assert_eq!(rights("Orphan"), ["patch secrets", "delete widgets", "patch widgets", "watch widgets"]);
}
