use super::*;
use crate::plan::guards::cascades::*;

const WITH_NAMESPACE: &str = "namespacePolicy: Delete";

#[test]
fn named_objects_must_not_take_a_namespace_along() {
    let world = World::with([widget("db"), object("v1", "Namespace", "", "tenant").owned_by("db")]);
    assert_eq!(world.blocked(beyond_named_objects, &only_db("Delete")), "CascadeTooWide tenant");
    assert_eq!(world.blocked(beyond_named_objects, &only_db("Orphan")), "");
    assert_eq!(world.blocked(beyond_named_objects, &delete("")), "");
}

#[test]
fn named_objects_may_take_a_workload_unless_it_is_another_kinds_controller() {
    let world = World::with([widget("db"), crd("other.org", "Stranger"), deployment("apps", "made").owned_by("db")]);
    let blocked = |group, status| {
        world.clone().and(right("apps", group, status)).blocked(beyond_named_objects, &only_db("Delete"))
    };
    assert_eq!(blocked("other.org", "strangers/status"), "CascadeTooWide made");
    assert_eq!(blocked("example.com", "widgets/status"), "");
}

#[test]
fn a_cleanup_must_not_delete_what_orphan_lists() {
    let rule = json!({"references": [{"path": "spec.output", "kind": "Secret", "deletesWhen": [[]]}]});
    let world = World::with([widget("db").set("spec.output", json!("data")), secret("apps", "data")])
        .knowing(about_widgets(rule));
    let listed = delete("orphan: [{kind: Secret, namespace: apps, name: data}]");
    assert_eq!(world.blocked(onto_what_must_stay, &listed), "CascadeTooWide db");
    assert_eq!(world.blocked(onto_what_must_stay, &delete("")), "");
}

#[test]
fn a_collected_crd_must_not_take_a_manager_that_prunes() {
    let blocked = |prunes_when: Value| {
        World::with(stranger("apps", "sync"))
            .and([widget("db")])
            .edited("sync", |it| it.held_by("other.org/prune"))
            .edited("db", |it| it.set("status.applied", json!(["_strangers.other.org_apiextensions.k8s.io_CustomResourceDefinition"])))
            .knowing(json!({"kinds": [
                {"match": {"kinds": ["Widget"]}, "manages": {"inventory": {"path": "status.applied[]"}, "prunesWhen": [[]]}},
                {"match": {"kinds": ["Stranger"]}, "manages": {"prunesWhen": prunes_when}},
            ]}))
            .blocked(onto_managers_outside, &delete(""))
    };
    assert_eq!(blocked(json!([[]])), "CascadeTooWide sync");
    assert_eq!(blocked(json!([[{"path": "spec.prune", "is": ["true"]}]])), "");
}

#[test]
fn orphan_does_not_delete_a_namespace_around_what_it_keeps() {
    let kept = [
        secret("system", "kept").owned_by("db"),
        secret("system", "kept").held_by("other.org/hold"),
        object("v1", "PersistentVolumeClaim", "system", "kept"),
    ];
    for content in kept {
        let world = World::with([widget("db"), content, secret("system", "plain")]);
        assert_eq!(world.blocked(container_contents, &orphan(WITH_NAMESPACE)), "NamespaceNotEmpty kept");
        assert_eq!(world.blocked(container_contents, &delete(WITH_NAMESPACE)), "");
    }
}

#[test]
fn a_namespace_is_not_deleted_around_what_was_made_after_the_plan() {
    let mut world = World::with([secret("system", "old")]);
    world.begin(&delete(WITH_NAMESPACE));
    let world = world.and([secret("system", "new")]);
    assert_eq!(world.blocked(container_contents, &delete(WITH_NAMESPACE)), "NamespaceNotEmpty new");
}

#[test]
fn what_must_stay_blocks_its_namespaces_deletion_unless_that_has_begun() {
    let key =
        secret("system", "key").labelled().set("metadata.annotations", json!({"helm.sh/resource-policy": "keep"}));
    let world = World::with([key]);
    assert_eq!(world.blocked(container_contents, &delete(WITH_NAMESPACE)), "NamespaceNotEmpty key");
    assert_eq!(world.edited("system", Fixture::terminating).blocked(container_contents, &delete(WITH_NAMESPACE)), "");
}
