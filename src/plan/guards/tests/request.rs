use std::sync::Arc;

use super::*;
use crate::{
    model::{Listing, Object, Snapshot, builtin},
    plan::guards::request::*,
    profiles::Catalog,
};

fn resources(filter: &str) -> String {
    format!("target: {{resources: [{filter}]}}")
}

#[test]
fn a_misspelt_profile_blocks_with_a_guess() {
    let blockers = World::with([]).with_fates("target: {profiles: [flus]}", unknown_profiles).blockers;
    assert_eq!(reasons(&blockers), "UnknownProfile");
    assert!(blockers[0].message.contains("did you mean flux?"));
    assert_eq!(World::with([]).blocked(unknown_profiles, "target: {profiles: [flux]}"), "");
}

fn with_faulty_profile(group: &str) -> World {
    let spec = json!({"install": {"apiGroups": [group]}, "finalizers": ["*"]});
    let profile = object(crate::api::API_VERSION, "TeardownProfile", "", "faulty").set("spec", spec);
    let mut world = World::with([]);
    world.catalog =
        Catalog::with(&[Arc::new(Object::from_json(&crate::api::profiles(), &profile.to_string()).unwrap())]);
    world
}

#[test]
fn a_faulty_profile_blocks_only_if_it_concerns_the_target() {
    assert_eq!(with_faulty_profile("example.com").blocked(faulty_profiles, &orphan("")), "InvalidProfile faulty");
    let unrelated = with_faulty_profile("other.org");
    assert_eq!(unrelated.blocked(faulty_profiles, "target: {profiles: [faulty]}"), "InvalidProfile faulty");
    assert_eq!(unrelated.blocked(faulty_profiles, &orphan("")), "");
    assert!(unrelated.warned(faulty_profiles, &orphan("")).contains("is not used"));
}

#[test]
fn allow_empty_excuses_an_unknown_kind_in_the_target_but_not_in_orphan() {
    let (world, misspelt) = (World::with([]), "{kind: Wigdet, namespace: apps}");
    assert_eq!(world.blocked(unknown_kinds, &resources(misspelt)), "UnknownKind");
    assert_eq!(world.blocked(unknown_kinds, &format!("{}\nallowEmpty: true", resources(misspelt))), "");
    assert_eq!(
        world.blocked(unknown_kinds, &delete(&format!("orphan: [{misspelt}]\nallowEmpty: true"))),
        "UnknownKind"
    );
}

#[test]
fn a_kind_that_two_groups_have_needs_its_group() {
    let world = World::with([crd("other.org", "Widget")]);
    assert_eq!(world.blocked(unknown_kinds, &resources("{kind: Widget, namespace: apps}")), "UnknownKind");
    assert_eq!(world.blocked(unknown_kinds, &resources("{group: other.org, kind: Widget, namespace: apps}")), "");
}

#[test]
fn a_cluster_scoped_kind_takes_no_namespace() {
    let world = World::with([object("v1", "Node", "", "host")]);
    assert_eq!(world.blocked(unknown_kinds, &resources("{kind: Node, namespace: apps}")), "UnknownKind");
    assert_eq!(world.blocked(unknown_kinds, &resources("{kind: Node, namespace: '*'}")), "");
}

#[test]
fn a_kind_that_only_shows_anothers_objects_is_answered_with_that_other() {
    let project = object("project.openshift.io/v1", "Project", "", "apps");
    let world = World::with([project]).observed(|snapshot| {
        relist(snapshot, "project.openshift.io", "Project", |it| Arc::make_mut(&mut it.kind).is_aggregated = true);
        snapshot.fold_aliases();
    });
    let blockers = world.with_fates(&resources("{kind: Project, namespace: '*'}"), unknown_kinds).blockers;
    assert!(blockers[0].remedy.to_string().contains("kind: Namespace"));
}

#[test]
fn an_exception_that_matches_nothing_blocks_only_if_it_names_an_object() {
    let (world, unnamed) = (World::with([widget("db")]), delete("orphan: [{kind: Widget, namespace: system}]"));
    assert_eq!(world.blocked(unused_exceptions, &delete_except("bd")), "InvalidRequest");
    assert_eq!(world.blocked(unused_exceptions, &delete_except("db")), "");
    assert_eq!(world.blocked(unused_exceptions, &unnamed), "");
    assert!(world.warned(unused_exceptions, &unnamed).contains("matches nothing"));
}

fn with_secrets<const COUNT: usize>(snapshot: &mut Snapshot) {
    let kind = builtin::secrets();
    let secret = |name: String| Object { kind: kind.clone(), uid: (&*name).into(), name, ..Object::default() };
    let objects = (0..COUNT).map(|number| Arc::new(secret(format!("{number:06}")))).collect();
    snapshot.insert(Listing { kind, objects, ..Listing::default() });
}

#[test]
fn a_plan_may_have_two_hundred_thousand_objects_and_no_more() {
    let spec = resources("{kind: Secret, namespace: '*'}");
    assert_eq!(World::default().observed(with_secrets::<200_000>).blocked(size, &spec), "");
    assert_eq!(World::default().observed(with_secrets::<200_001>).blocked(size, &spec), "TooLarge");
}
