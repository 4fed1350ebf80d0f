//! What relies on an operator is never left broken without the user's word.

use crate::support::*;

const INGRESS: &str = "Ingress/default/storefront";

fn of_the_install(object: Value) -> Value {
    object.with(json!({"metadata": {"labels": {"app": "widget"}}}))
}

/// The Widget operator, as the controller of an Ingress that holds its finalizer.
fn with_an_ingress(cluster: &Cluster) -> Running {
    cluster.install_widgets();
    let class = object("networking.k8s.io/v1", "IngressClass", "", "edge");
    cluster.create(of_the_install(class).with(json!({"spec": {"controller": "example.com/edge"}})));
    cluster.create(object("networking.k8s.io/v1", "Ingress", "default", "storefront").with(json!({
        "metadata": {"finalizers": [WIDGET_FINALIZER]},
        "spec": {"ingressClassName": "edge", "defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}},
    })));
    StandIn::new(WIDGET_CONTROLLER, &["Widget", "Ingress"]).honours(WIDGET_FINALIZER).start(cluster)
}

#[test]
fn a_user_blocks_until_the_remedy_has_it_cleaned_up_by_the_running_controller() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let controller = with_an_ingress(&cluster);
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete"));

    let blocker = teardown.is_blocked("InUse");
    assert_eq!(blocker.id(), INGRESS);
    teardown.edit(json!({"inUsePolicy": "Delete"}));
    teardown.succeeds();

    assert!(controller.did(&format!("cleaned up {INGRESS}")));
    cluster.assert_gone(&[INGRESS, "IngressClass/edge", WIDGET_CONTROLLER]);
}

#[test]
fn under_leave_a_user_stays_without_the_finalizer_and_is_named() {
    let cluster = Cluster::start();
    let controller = with_an_ingress(&cluster);
    let teardown =
        cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\ninUsePolicy: Leave")));

    let status = teardown.run(&[]).exits(0).json();

    assert!(cluster.get(INGRESS).finalizers().is_empty() && !controller.did("cleaned up *"));
    assert!(status.items("/plan/kept").iter().any(|kept| kept.id() == INGRESS), "{status:#}");
}

#[test]
fn the_api_server_refuses_to_delete_users_under_orphan() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let refused =
        cluster.try_create(&request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\ninUsePolicy: Delete")));
    assert!(format!("{:?}", refused.unwrap_err()).contains("inUsePolicy Delete needs"));
}

#[test]
fn a_mounted_claim_names_its_pod_and_the_request_then_waits_for_its_volume() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let (size, modes) = (json!({"storage": "1Gi"}), ["ReadWriteOnce"]);
    let spec = json!({"spec": {"accessModes": modes, "volumeName": "disk", "resources": {"requests": size}}});
    let claim = cluster.create(object("v1", "PersistentVolumeClaim", "default", "data").with(spec));
    let volume = cluster.create(object("v1", "PersistentVolume", "", "disk").with(json!({
        "metadata": {"annotations": {"pv.kubernetes.io/provisioned-by": "disk.example.net"}},
        "spec": {
            "capacity": size, "accessModes": modes, "persistentVolumeReclaimPolicy": "Delete",
            "csi": {"driver": "disk.example.net", "volumeHandle": "1"}, "claimRef": {"namespace": "default", "name": "data", "uid": claim.uid()},
        },
    })));
    let pod = cluster.create(object("v1", "Pod", "default", "db").with(json!({"spec": {
        "nodeName": "node", "terminationGracePeriodSeconds": 0, "containers": [{"name": "main", "image": "none"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    }})));
    let target = "target: {resources: [{kind: PersistentVolumeClaim, namespace: default}]}";
    let teardown = cluster.submit("claims", &format!("{target}\ndeletionPolicy: Delete\nstuckAfter: 2s"));

    let mounted = teardown.is_stuck_on(&claim.id(), "KubernetesFinalizer");
    assert!(mounted.text("/message").contains("Pod default/db"), "{mounted}");
    cluster.delete(&pod.id());
    let waiting = teardown.is_stuck_on(&volume.id(), "CleanupPending");
    assert!(waiting.text("/message").contains("disk.example.net"), "{waiting}");
    cluster.delete(&volume.id());

    teardown.succeeds();
}

#[test]
fn a_database_that_stays_keeps_its_account_and_its_role() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let rbac = |kind, namespace| object("rbac.authorization.k8s.io/v1", kind, namespace, "db-pods");
    let rights = cluster.create_all([
        of_the_install(object("v1", "ServiceAccount", "widget-system", "db-pods")),
        of_the_install(rbac("ClusterRole", "")),
        of_the_install(rbac("RoleBinding", "widget-system")).with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "db-pods"},
            "subjects": [{"kind": "ServiceAccount", "name": "db-pods"}],
        })),
    ]);
    let owner = cluster.create(widget("widget-system", "db"));
    let account = json!({"spec": {"template": {"spec": {"serviceAccountName": "db-pods"}}}});
    cluster.install([deployment("widget-system", "db").owned_by(&owner).with(account)]);

    cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"))).run(&[]).exits(0);

    cluster.assert_kept(&rights);
    cluster.assert_gone(&[WIDGET_CONTROLLER, "ServiceAccount/widget-system/widget-controller"]);
}
