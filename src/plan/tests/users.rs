//! What relies on the operator, and the volumes of claims that go.

use super::*;

const NETWORKING: &str = "networking.k8s.io/v1";

fn blocked(world: &World, spec: &str) -> String {
    reasons(&world.plan(spec).blockers)
}

fn given(world: World, argument: &str) -> World {
    world
        .edited("controller", |it| it.set("spec.template.spec.containers", json!([{"image": "x", "args": [argument]}])))
}

fn ingresses() -> World {
    let class =
        |name, controller| object(NETWORKING, "IngressClass", "", name).set("spec.controller", json!(controller));
    let ingress = |name, class| object(NETWORKING, "Ingress", "apps", name).set("spec.ingressClassName", json!(class));
    World::with_rights(&["patch ingresses/status.networking.k8s.io"]).and([
        class("edge", "lb.oak.net/edge"),
        class("cloud", "cloud.org/ingress"),
        ingress("shop", "edge"),
        ingress("blog", "cloud"),
        object(NETWORKING, "Ingress", "apps", "classless"),
    ])
}

#[test]
fn an_ingress_is_a_user_if_its_class_goes_or_its_classes_controller_does() {
    assert_eq!(blocked(&ingresses(), &orphan("")), "");
    assert_eq!(blocked(&ingresses().edited("edge", Fixture::labelled), &orphan("")), "InUse shop");
    let world = given(ingresses(), "--controller-class=lb.oak.net/edge");
    assert_eq!(blocked(&world, &orphan("")), "InUse shop");
    let by_default = json!({"ingressclass.kubernetes.io/is-default-class": "true"});
    let world = world.edited("edge", |it| it.set("metadata.annotations", by_default));
    assert_eq!(blocked(&world, &orphan("")), "InUse classless, InUse shop");
}

#[test]
fn a_class_that_another_workload_goes_on_serving_has_no_users_to_lose() {
    let [other, rest @ ..] = controller("apps", "other", &["patch ingresses/status.networking.k8s.io"]);
    let other = other.set("spec.template.spec.containers", json!([{"args": ["lb.oak.net/edge"]}]));
    assert_eq!(blocked(&given(ingresses(), "lb.oak.net/edge").and(rest).and([other]), &orphan("")), "");
}

#[test]
fn a_workload_that_only_watches_ingresses_is_not_their_controller() {
    let world = ingresses()
        .edited("controller-role", |_| cluster_role("controller-role", &["watch ingresses.networking.k8s.io"]));
    assert_eq!(blocked(&given(world, "lb.oak.net/edge"), &orphan("")), "");
}

#[test]
fn under_leave_a_user_stays_without_the_finalizer_of_its_classes_controller_and_is_named() {
    let world = given(ingresses(), "lb.oak.net/edge").edited("shop", |it| it.held_by("lb.oak.net/resources"));
    let plan = world.plan(&orphan("inUsePolicy: Leave"));
    assert_eq!((&plan.blockers[..], plan.actions_on("shop")), (&[][..], vec![Action::RemoveFinalizers, Action::Keep]));
    assert_eq!(plan.actions_on("edge"), [Action::Keep]);
}

#[test]
fn under_delete_users_go_before_the_operators_own_objects() {
    let world = given(ingresses(), "lb.oak.net/edge").and([widget("settings")]);
    let plan = world.plan(&delete("inUsePolicy: Delete"));
    assert!(
        plan.blockers.is_empty()
            && plan.removes_in_order("shop", "settings")
            && plan.removes_in_order("shop", "controller")
    );
    assert_eq!(plan.actions_on("blog"), []);
}

#[test]
fn a_user_that_comes_late_blocks_and_one_is_spared_if_the_policy_softens() {
    let mut world = given(ingresses(), "lb.oak.net/edge").and([widget("slow")]);
    world.begin(&delete("inUsePolicy: Delete"));
    assert!(!world.removes(&delete("inUsePolicy: Leave"), "shop"));
    world.edit("blog", |it| it.set("spec.ingressClassName", json!("edge")));
    assert_eq!(blocked(&world, &delete("inUsePolicy: Delete")), "InUse blog");
}

#[test]
fn under_delete_what_holds_its_finalizer_is_a_user_but_a_namespace_is_never_deleted() {
    let world =
        World::with([secret("apps", "own").held_by(FINALIZER), secret("apps", "others").held_by("other.org/x")])
            .edited("apps", |it| it.held_by(FINALIZER));
    assert_eq!(blocked(&world, &orphan("")), "");
    assert_eq!(blocked(&world, &delete("")), "InUse apps, InUse own");
    let spec = delete("inUsePolicy: Delete");
    assert_eq!(["own", "others", "apps"].map(|name| world.removes(&spec, name)), [true, false, false]);
    assert_eq!(blocked(&world, &spec), "");
}

#[test]
fn gateways_load_balancers_and_workloads_with_a_runtime_class_are_users_too() {
    let gateway_api = |kind, namespace, name| object("gateway.networking.k8s.io/v1", kind, namespace, name);
    let world =
        World::with_rights(&["patch gateways/status.gateway.networking.k8s.io", "patch services/status"]).and([
            gateway_api("GatewayClass", "", "edge").set("spec.controllerName", json!("oak.net/edge")),
            gateway_api("Gateway", "apps", "door").set("spec.gatewayClassName", json!("edge")),
            object("v1", "Service", "apps", "balanced").set("spec.loadBalancerClass", json!("oak.net/edge")),
            object("v1", "Service", "apps", "plain"),
            object("node.k8s.io/v1", "RuntimeClass", "", "sandbox").labelled(),
            deployment("apps", "boxed").set("spec.template.spec.runtimeClassName", json!("sandbox")),
        ]);
    assert_eq!(blocked(&given(world, "oak.net/edge"), &orphan("")), "InUse balanced, InUse boxed, InUse door");
}

fn claim_with_volume(name: &str, driver: &str, reclaim_policy: &str) -> [Value; 2] {
    let volume = format!("{name}-volume");
    let spec =
        json!({"csi": {"driver": driver}, "claimRef": {"uid": name}, "persistentVolumeReclaimPolicy": reclaim_policy});
    [
        object("v1", "PersistentVolumeClaim", "apps", name).set("spec.volumeName", json!(volume)),
        object("v1", "PersistentVolume", "", &volume).set("spec", spec),
    ]
}

fn storage() -> World {
    let class = |name, driver| object("storage.k8s.io/v1", "StorageClass", "", name).set("provisioner", json!(driver));
    World::with_rights(&["watch persistentvolumes"])
        .edited("controller", |it| it.set("spec.template.spec.containers", json!([{"image": "oak/block-csi"}])))
        .and([class("fast", "block.csi.oak.net"), class("shared", "file.csi.oak.net"), widget("pool")])
        .and(claim_with_volume("data", "block.csi.oak.net", "Delete"))
        .and(claim_with_volume("archive", "block.csi.oak.net", "Retain"))
        .and(claim_with_volume("files", "file.csi.oak.net", "Delete"))
}

#[test]
fn a_drivers_volumes_and_claims_are_its_users_and_not_those_of_its_vendors_other_driver() {
    assert_eq!(blocked(&storage(), &orphan("")), "InUse archive-volume, InUse data-volume, InUse archive, InUse data");
}

#[test]
fn a_deleted_claims_volume_is_waited_for_and_a_retained_one_is_named() {
    let (mut world, spec) = (storage(), delete("inUsePolicy: Delete"));
    let plan = world.begin(&spec);
    assert_eq!(plan.step("data-volume", Action::Collect).work, Work::AwaitGone);
    assert!(plan.removes_in_order("data-volume", "pool"));
    assert!(world.verdict(&spec, "archive-volume").starts_with("= its reclaim policy keeps it"));

    world.remove("data");
    assert_eq!(world.plan(&spec).step("data-volume", Action::Collect).stage, Stage::Finalize);
    world.edit("data-volume", |it| it.set("spec.persistentVolumeReclaimPolicy", json!("Retain")));
    assert!(!world.removes(&spec, "data-volume"));
}

#[test]
fn a_claim_is_not_deleted_from_under_a_volume_that_orphan_lists() {
    let spec = delete("inUsePolicy: Delete\norphan: [{kind: PersistentVolume, namespace: '*', name: data-volume}]");
    assert_eq!(blocked(&storage(), &spec), "CascadeTooWide data-volume");
}

#[test]
fn a_manager_prunes_claims_and_what_mounts_them_before_their_driver() {
    let [driver, rest @ ..] = controller("drivers", "block-oak", &["watch persistentvolumes"]);
    let mounts = json!([{"persistentVolumeClaim": {"claimName": "data"}}]);
    let applied = [
        "drivers_block-oak_apps_Deployment",
        "_block.oak.net_storage.k8s.io_CSIDriver",
        "apps_data__PersistentVolumeClaim",
        "apps_app_apps_Deployment",
    ];
    let manages = json!({"manages": {"inventory": {"path": "status.applied[]"}, "prunesWhen": [[]]}, "suspend": {"path": "spec.suspend", "value": "true", "onDelete": "Skips"}});
    let world = World::with(rest)
        .knowing(about_widgets(manages))
        .and([
            driver,
            object("storage.k8s.io/v1", "CSIDriver", "", "block.oak.net"),
            widget("stack").set("status.applied", json!(applied)),
        ])
        .and([deployment("apps", "app").set("spec.template.spec.volumes", mounts)])
        .and(claim_with_volume("data", "block.oak.net", "Delete"));

    let plan = world.plan(&delete(""));

    assert_eq!(plan.blockers, []);
    assert!(plan.removes_in_order("data-volume", "block-oak") && !plan.removes_in_order("data", "app"));
}

#[test]
fn a_finalizer_under_a_domain_that_another_product_shares_is_asked_about_and_makes_no_user() {
    let world = World::with([
        secret("apps", "held").held_by("balancer.lb.oak.net/resources"),
        crd("s3.oak.net", "Bucket").labelled(),
    ]);
    assert_eq!(blocked(&world, &delete("")), "InUse held");
    let world = world.and([crd("elb.oak.net", "Binding")]);
    assert_eq!(blocked(&world, &delete("inUsePolicy: Delete")), "UnknownFinalizer held");
    assert!(!world.removes(&delete("inUsePolicy: Delete"), "held"));
}

#[test]
fn a_crd_that_helm_keeps_hides_no_user() {
    let keep = json!({"helm.sh/resource-policy": "keep"});
    let world = World::with([secret("apps", "held").held_by(FINALIZER)])
        .edited(WIDGETS, |it| it.set("metadata.annotations", keep));
    assert_eq!(blocked(&world, &delete("")), "InUse held");
}

#[test]
fn a_user_that_its_owner_would_make_again_blocks_its_deletion() {
    let world =
        given(ingresses(), "lb.oak.net/edge").and(stranger("apps", "owner")).edited("shop", |it| it.owned_by("owner"));
    assert_eq!(blocked(&world, &delete("inUsePolicy: Delete")), "PutBack shop");
}

#[test]
fn a_claim_that_cannot_go_before_its_driver_stops_stays_and_is_named() {
    let (spec, mounts) = (delete("inUsePolicy: Delete"), json!([{"persistentVolumeClaim": {"claimName": "data"}}]));
    let at_home = storage().edited("data", |it| it.set("metadata.namespace", json!("system")));
    let mounted = at_home.clone().edited("controller", |it| it.set("spec.template.spec.volumes", mounts));
    for world in [mounted, at_home.edited("data", Fixture::labelled)] {
        assert!(world.verdict(&spec, "data").starts_with("= ") && blocked(&world, &spec).is_empty());
    }
}

#[test]
fn what_names_a_scheduler_an_ingress_class_or_an_inline_driver_is_a_user() {
    let world = World::with_rights(&["patch ingresses/status.networking.k8s.io", "patch pods/status"]).and([
        object(NETWORKING, "Ingress", "apps", "shop").set("spec.ingressClassName", json!("oak")),
        object(NETWORKING, "Ingress", "apps", "blog").set("spec.ingressClassName", json!("elm")),
        deployment("apps", "batch").set("spec.template.spec.schedulerName", json!("oak")),
        deployment("apps", "plain").set("spec.template.spec.schedulerName", json!("default-scheduler")),
        object("storage.k8s.io/v1", "CSIDriver", "", "vault.oak.net").labelled(),
        deployment("apps", "inline").set("spec.template.spec.volumes", json!([{"csi": {"driver": "vault.oak.net"}}])),
    ]);
    assert_eq!(blocked(&given(world, "--name=oak"), &orphan("")), "InUse batch, InUse inline, InUse shop");
}

#[test]
fn a_drivers_snapshots_are_its_users() {
    let (group, version) = ("snapshot.storage.k8s.io", "snapshot.storage.k8s.io/v1");
    let content = |name, driver| {
        let spec = json!({"driver": driver, "volumeSnapshotRef": {"uid": "snapshot"}});
        object(version, "VolumeSnapshotContent", "apps", name).set("spec", spec)
    };
    let world = storage().and(["VolumeSnapshot", "VolumeSnapshotContent"].map(|kind| crd(group, kind))).and([
        object(version, "VolumeSnapshot", "apps", "snapshot"),
        content("ours", "block.csi.oak.net"),
        content("theirs", "file.csi.oak.net"),
    ]);
    assert!(blocked(&world, &orphan("")).ends_with("InUse data, InUse snapshot, InUse ours"));
}

#[test]
fn a_claim_that_a_staying_workload_mounts_is_not_deleted_as_a_user() {
    let volumes = json!([{"persistentVolumeClaim": {"claimName": "data"}}]);
    let world = storage().and([deployment("apps", "writer").set("spec.template.spec.volumes", volumes)]);
    assert_eq!(blocked(&world, &delete("inUsePolicy: Delete")), "InUse writer");
}

#[test]
fn a_finalizer_that_is_named_after_a_target_makes_no_user_and_no_remedy_deletes_a_namespace() {
    let world = |finalizer| World::with([widget("everywhere")]).edited("apps", |it| it.held_by(finalizer));
    assert_eq!(blocked(&world("example.com/for-everywhere"), &delete("")), "");
    let blockers = world("example.com/for-another").plan(&delete("")).blockers;
    assert_eq!(reasons(&blockers), "InUse apps");
    assert!(!blockers[0].remedy.to_string().to_lowercase().contains("delete"), "{}", blockers[0].remedy);
}

#[test]
fn an_ingress_without_a_class_relies_on_the_last_controller() {
    let rights = ["patch ingresses/status.networking.k8s.io"];
    let world = World::with_rights(&rights).and([object(NETWORKING, "Ingress", "apps", "shop")]);
    assert_eq!(blocked(&world, &orphan("")), "InUse shop");
    let deleting = |world: &World| world.plan(&delete("inUsePolicy: Delete")).actions_on("shop");
    assert_eq!(deleting(&world), [Action::Keep]);
    let world = world.and([crd("k8s.oak.net", "Route").labelled()]).edited("shop", |it| it.held_by("lb.oak.net/hold"));
    assert_eq!(blocked(&world, &delete("inUsePolicy: Delete")), "UnknownFinalizer shop");
    let world = world.edited("shop", |it| it.held_by(FINALIZER));
    assert_eq!(deleting(&world), [Action::Delete]);
    assert_eq!(blocked(&world.and(controller("apps", "other", &rights)), &orphan("")), "");
}

#[test]
fn a_driver_with_nothing_but_a_node_plugin_has_users() {
    let registry = json!([{"hostPath": {"path": "/var/lib/kubelet/plugins_registry/"}}]);
    let inline =
        |name, driver| deployment("apps", name).set("spec.template.spec.volumes", json!([{"csi": {"driver": driver}}]));
    let world = World::with([
        object("apps/v1", "DaemonSet", "system", "csi-vault").labelled().set("spec.template.spec.volumes", registry),
        object("storage.k8s.io/v1", "CSIDriver", "", "vault.csi.k8s.io"),
        object("storage.k8s.io/v1", "CSIDriver", "", "image.csi.k8s.io"),
        inline("ours", "vault.csi.k8s.io"),
        inline("theirs", "image.csi.k8s.io"),
    ]);
    assert_eq!(blocked(&world, &orphan("")), "InUse ours");
}
