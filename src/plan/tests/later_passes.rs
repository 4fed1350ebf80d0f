//! A teardown erases the owners and inventories that showed what must stay.

use super::*;
use crate::api::Reason;

const DELETE: &str = "deletionPolicy: Delete";
const ORPHAN: &str = "deletionPolicy: Orphan";

#[test]
fn a_workload_with_inherited_labels_survives_a_change_to_orphan() {
    let mut world = World::with([widget("db"), deployment("system", "workload").labelled().owned_by("db")]);
    assert_eq!(world.begin(&spec(DELETE)).actions_on("workload"), [Action::Collect]);
    assert!(world.begin(&spec(ORPHAN)).actions_on("workload").contains(&Action::Detach));

    world.disown("workload");
    world.remove("db");
    assert!(world.plan(&spec(ORPHAN)).actions_on("workload").iter().all(|action| *action == Action::Keep));
}

#[test]
fn what_an_exception_made_stays_exempt_once_the_exception_has_gone() {
    let spec = spec("deletionPolicy: Delete\norphan: [{kind: Widget, namespace: apps, name: parent}]");
    let mut world = World::with([widget("parent"), widget("child").owned_by("parent")]);
    let first = world.begin(&spec);
    assert!(first.steps.iter().all(|step| step.skips.is_none()), "an exception is not a skipped cleanup");

    world.disown("child");
    world.remove("parent");
    assert_eq!(world.plan(&spec).actions_on("child"), [Action::Orphan]);
}

#[test]
fn a_manager_listed_in_mid_run_keeps_its_inventory() {
    let manages = json!({"inventory": {"path": "status.applied[]"}, "prunesWhen": [[]]});
    let suspend = json!({"path": "spec.suspend", "value": "true", "onDelete": "Skips"});
    let applied = json!([{"kind": "Secret", "name": "data"}, {"kind": "Widget", "name": "other"}]);
    let mut world = World::with([
        widget("manager").set("status.applied", applied),
        widget("other"),
        object("v1", "Secret", "apps", "data"),
    ])
    .knowing(json!({"kinds": [{"match": {"kinds": ["Widget"]}, "manages": manages, "suspend": suspend}]}));
    assert_eq!(world.begin(&spec(DELETE)).actions_on("data"), [Action::Delete]);

    let softened = spec("deletionPolicy: Delete\norphan: [{kind: Widget, namespace: apps, name: manager}]");
    world.begin(&softened);
    world.remove("manager");
    assert_eq!(world.plan(&softened).actions_on("data"), []);
}

#[test]
fn what_helm_keeps_is_still_detached_on_the_second_pass() {
    let kept = object("v1", "Secret", "system", "key").labelled().owned_by("controller");
    let mut world = World::with([kept.set("metadata.annotations", json!({"helm.sh/resource-policy": "keep"}))]);
    assert_eq!(world.begin(&spec(DELETE)).actions_on("key"), [Action::Detach, Action::Keep]);
    assert_eq!(world.plan(&spec(DELETE)).actions_on("key"), [Action::Detach, Action::Keep]);
}

#[test]
fn a_pod_that_outlives_its_owners_is_waited_for() {
    let pod = object("v1", "Pod", "apps", "pod").owned_by("workload");
    let mut world = World::with([widget("db"), deployment("apps", "workload").owned_by("db"), pod]);
    world.begin(&spec(DELETE));

    ["db", "workload"].into_iter().for_each(|name| world.remove(name));
    world.edit("pod", Fixture::terminating);
    let plan = world.plan(&spec(DELETE));
    assert_eq!((plan.stage(), plan.actions_on("pod")), (Some(Stage::Finalize), vec![Action::Collect]));
}

#[test]
fn a_change_to_keeping_crds_sees_begun_deletions_through() {
    let mut world = World::with([widget("begun"), widget("untouched")]);
    world.begin(&spec(DELETE));

    world.edit("begun", Fixture::terminating);
    let plan = world.plan(&spec("deletionPolicy: Orphan\ncrdPolicy: Keep"));
    assert_eq!((plan.actions_on("begun"), plan.actions_on("untouched")), (vec![Action::Orphan], vec![]));
}

#[test]
fn a_detached_workload_that_reports_status_is_not_a_second_install() {
    let rbac = |kind, name| object("rbac.authorization.k8s.io/v1", kind, "apps", name);
    let mut world = World::with([
        widget("db"),
        deployment("apps", "instance").owned_by("db"),
        rbac("Role", "role")
            .set("rules", json!([{"apiGroups": ["example.com"], "resources": ["widgets/status"], "verbs": ["patch"]}])),
        rbac("RoleBinding", "binding")
            .set("roleRef", json!({"apiGroup": "", "kind": "Role", "name": "role"}))
            .set("subjects", json!([{"kind": "ServiceAccount", "name": "default"}])),
    ]);
    let mut stranger = world.clone();
    world.begin(&spec(ORPHAN));

    [&mut world, &mut stranger].into_iter().for_each(|world| world.disown("instance"));
    assert_eq!(world.plan(&spec(ORPHAN)).blockers, []);
    assert_eq!(stranger.plan(&spec(ORPHAN)).blockers[0].reason, Reason::SharedCRD);
}

#[test]
fn a_recorded_object_that_cannot_be_read_is_not_gone() {
    let spec = "target: {resources: [{kind: Widget, namespace: apps}]}\ndeletionPolicy: Delete";
    let mut world = World::with([widget("db"), object("v1", "Secret", "apps", "data").owned_by("db")]);
    world.begin(spec);

    world.remove("db");
    world.unreadable = Some("Secret");
    assert_eq!(world.plan(spec).blockers[0].reason, Reason::Unreadable);
}

#[test]
fn a_namespace_that_is_kept_after_all_loses_its_marks() {
    let mut world = World::with([]);
    world.edit("system", Fixture::labelled);
    assert_eq!(
        world.begin(&spec("deletionPolicy: Orphan\nnamespacePolicy: Delete")).actions_on("system"),
        [Action::Delete]
    );
    assert_eq!(world.plan(&spec(ORPHAN)).actions_on("system"), [Action::Unmark, Action::Keep]);
}
