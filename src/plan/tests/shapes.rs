//! First plans for particular clusters.

use super::*;
use crate::api::Reason;

pub fn listing(plan: &Plan) -> String {
    let mut steps: Vec<_> = plan.shown().collect();
    steps.sort_by_key(|(step, ..)| (step.stage, step.phase));
    steps.iter().map(|(step, action, object)| format!("{:?} {action:?} {object}\n", step.phase)).collect()
}

pub(super) fn small_operator() -> World {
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
    ReleasingNamespace Keep ConfigMap system/the-users-own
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
    ReleasingNamespace Keep ConfigMap system/the-users-own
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
fn a_crd_is_detached_from_a_root_that_stops_by_deletion() {
    let rule = json!({"match": {"group": "other.org"}, "installs": true, "stopsByDeletion": true});
    let world = World::with(stranger("system", "package").into_iter().chain([widget("db")]))
        .knowing(json!({"kinds": [rule]}))
        .edited("controller", |it| it.owned_by("package"))
        .edited("widgets.example.com", |it| it.owned_by("package"));
    let root = "{group: other.org, kind: Stranger, name: package}";
    let plan = world.plan(&format!("target: {{installNamespace: system, roots: [{root}]}}\ndeletionPolicy: Orphan"));
    let detach = plan.step_of("widgets.example.com", |action| action == Action::Detach).unwrap();
    assert!(plan.orders(detach, plan.step_of("package", Action::removes).unwrap()));
}

#[test]
fn a_release_of_nothing_but_crds_loses_its_records_with_them() {
    let world = World::with([helm_record(1, "deployed", &[], Value::Null)]).edited("widgets.example.com", helm_marked);
    assert_eq!(
        world.plan(&spec("deletionPolicy: Orphan")).actions_on("sh.helm.release.v1.operator.v1"),
        [Action::Delete]
    );
}

#[test]
fn a_crd_that_is_terminating_cannot_be_kept() {
    let mut world = World::with([widget("db")]);
    world.edit("widgets.example.com", Fixture::terminating);
    let plan = world.plan(&spec("deletionPolicy: Orphan\ncrdPolicy: Keep"));
    assert_eq!(plan.blockers[0].reason, Reason::AlreadyTerminating);
}

#[test]
fn a_role_that_either_of_two_installs_may_need_stays() {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "viewer").labelled();
    let actions = |world: World| world.plan(&spec("deletionPolicy: Orphan\ncrdPolicy: Keep")).actions_on("viewer");
    assert_eq!(actions(World::with([role.clone()])), [Action::Delete]);
    assert_eq!(actions(World::with([role, deployment("apps", "twin").labelled()])), [Action::Keep]);
}

#[test]
fn a_controller_that_cleans_up_unasked_must_stop_before_its_objects_are_orphaned() {
    let world = World::with([widget("db")]).knowing(about_widgets(json!({"cleansUpUnasked": [[]]})));
    let alone = world.plan("target: {resources: [{kind: Widget, namespace: apps}]}\ndeletionPolicy: Orphan");
    assert_eq!(alone.blockers[0].reason, Reason::ControllerRunsOn);
    assert_eq!(world.plan(&spec("deletionPolicy: Orphan")).blockers, []);
}

#[test]
fn an_object_whose_cleanup_would_be_skipped_is_held_back_until_forced() {
    let reference = json!({"path": "spec.key", "kind": "Secret", "needed": true, "skipsIfMissing": true});
    let world = World::with([widget("db").set("spec.key", json!("gone"))])
        .knowing(about_widgets(json!({"references": [reference]})));
    let step = |plan: &Plan| plan.steps[plan.step_of("db", Action::removes).unwrap()].clone();

    let held = world.plan(&spec("deletionPolicy: Delete"));
    assert_eq!((step(&held).work, held.stuck[0].reason), (Work::AwaitGone, Reason::MissingReference));
    let forced = world.plan(&spec(&format!("deletionPolicy: Delete\nfinalizers: {{force: [{{name: {FINALIZER}}}]}}")));
    assert!(step(&forced).writes());
    assert_eq!(step(&forced).skips.unwrap().reason, Reason::Forced);
}

#[test]
fn an_inventory_counts_without_a_tracking_annotation_unless_it_names_another() {
    let manages = json!({"inventory": {"path": "status.applied[]", "kind": "Secret"}, "trackingAnnotation": "by", "prunesWhen": [[]]});
    let world = World::with([
        widget("app").set("status.applied", json!(["unmarked", "moved"])),
        object("v1", "Secret", "apps", "unmarked"),
        object("v1", "Secret", "apps", "moved").set("metadata.annotations.by", json!("other-app:/Secret")),
    ]);
    let plan = world.knowing(about_widgets(json!({ "manages": manages }))).plan(&spec("deletionPolicy: Delete"));
    assert_eq!((plan.actions_on("unmarked"), plan.actions_on("moved")), (vec![Action::Prune], vec![]));
}

#[test]
fn a_pruned_crd_does_not_set_off_managers_outside_the_target() {
    let manages = json!({"inventory": {"path": "status.applied[]"}, "prunesWhen": [[]]});
    let world = World::with([
        widget("installer")
            .set("status.applied", json!([{"kind": "CustomResourceDefinition", "name": "syncs.other.org"}])),
        crd("other.org", "Sync"),
        object("other.org/v1", "Sync", "apps", "everything").set("metadata.finalizers", json!(["other.org/prune"])),
    ]);
    let world = world.knowing(json!({"kinds": [{"match": {"kinds": ["Widget", "Sync"]}, "manages": manages}]}));
    let blocker = &world.plan(&spec("deletionPolicy: Delete")).blockers[0];
    assert_eq!((&*blocker.name, blocker.reason), ("everything", Reason::CascadeTooWide));
}

#[test]
fn a_profile_that_is_not_selected_tells_its_finalizers_on_bystanders_once_all_its_groups_go() {
    let actions = |groups: &[&str]| {
        let kinds = Vec::from_iter(groups.iter().map(|group| json!({"match": {"group": group}})));
        let world = World::with([secret("apps", "source").held_by("copies.k8s.io/source")])
            .knowing(json!({"finalizers": ["copies.k8s.io/*"], "kinds": kinds}));
        world.plan(&spec("deletionPolicy: Orphan")).actions_on("source")
    };
    assert_eq!(actions(&["example.com"]), [Action::RemoveFinalizers]);
    assert_eq!(actions(&["example.com", "other.org"]), []);
}
