//! A whole cluster, with what real platforms keep in it.

use super::*;

const WHOLE: &str = "target: {cluster: {uid: kube-system}}\ndeletionPolicy: Delete";

fn cluster(objects: impl IntoIterator<Item = Value>) -> World {
    let operator =
        controller("system", "widget", &["watch,patch widgets.example.com", "patch widgets/status.example.com"]);
    let namespaces = ["kube-system", "system", "apps"].map(|name| object("v1", "Namespace", "", name));
    World::of(operator).and(namespaces).and([crd("example.com", "Widget")]).and(objects)
}

fn node(name: &str) -> Value {
    object("v1", "Node", "", name)
}

fn pod_on(node: &str, namespace: &str, owner: &str) -> Value {
    let pod = pod(namespace, &format!("{owner}-pod")).owned_by(owner).set("spec.nodeName", json!(node));
    pod.set("metadata.labels.app", json!(owner))
}

/// A Widget that launched the node `spot`, on which these workloads run.
fn provisioned(namespace: &str, workload: &str) -> [Value; 4] {
    let labelled = deployment(namespace, workload).set("spec.template.metadata.labels.app", json!(workload));
    let instance = json!("cloud://1");
    let machine = widget("machine").set("spec.providerID", instance.clone());
    [machine, node("spot").set("spec.providerID", instance), labelled, pod_on("spot", namespace, workload)]
}

#[test]
fn what_a_platform_keeps_for_a_node_or_its_own_service_stays() {
    let mark = json!({"addonmanager.kubernetes.io/mode": "Reconcile"});
    let backend = object("v1", "Service", "kube-system", "backend").set("metadata.labels", mark.clone());
    let owned = [widget("of-node").owned_by("worker"), widget("group").owned_by("backend"), widget("db")];
    let owned = owned.map(|it| it.set("metadata.namespace", json!("kube-system")));
    let plan = cluster([node("worker"), backend]).and(owned).plan(WHOLE);
    assert_eq!(plan.blockers, []);
    assert_eq!(
        ["of-node", "group", "backend", "db"].map(|it| plan.step_of(it, Action::removes).is_some()),
        [false, false, false, true]
    );
    assert!(["of-node", "group"].iter().all(|name| plan.kept.iter().any(|it| it.name == *name)));
}

#[test]
fn what_gives_a_controller_its_cloud_rights_outlasts_its_cleanups() {
    let arn = json!("arn:aws:iam::111122223333:role/operator");
    let iam = |kind, name| object("iam.example.org/v1", kind, "apps", name).held_by("iam.example.org/cleanup");
    let role = iam("Role", "cloud-role").set("status.arn", arn.clone());
    let attachment = iam("Attachment", "attachment").set("spec.roleRef.name", json!("cloud-role"));
    let association = iam("Association", "association").set(
        "spec",
        json!({"namespace": "system", "serviceAccount": "widget-account", "roleRef": {"name": "cloud-role"}}),
    );
    let world = cluster(["Role", "Attachment", "Association"].map(|kind| crd("iam.example.org", kind))).and([
        widget("db"),
        role,
        attachment,
    ]);
    assert!(!world.plan(WHOLE).removes_in_order("db", "attachment"));

    let annotated = world.clone().edited("widget-account", |it| it.set("metadata.annotations.role", arn));
    for plan in [annotated.plan(WHOLE), world.and([association]).plan(WHOLE)] {
        assert!(plan.removes_in_order("db", "attachment") && plan.removes_in_order("db", "cloud-role"));
    }
}

#[test]
fn a_pool_or_a_subnet_goes_after_what_uses_it() {
    let class = object("storage.k8s.io/v1", "StorageClass", "", "fast").set("parameters.pool", json!("pool"));
    let claim = object("v1", "PersistentVolumeClaim", "apps", "data").set("spec.storageClassName", json!("fast"));
    let id = json!("subnet-0123456789");
    let subnet = widget("subnet").set("status.widgetID", id.clone());
    let database = widget("db").set("spec.subnets", json!([id]));
    let world = cluster([class, claim, widget("pool"), subnet, database, secret("apps", "password").owned_by("db")]);
    for spec in [WHOLE, "target: {namespaces: {names: [apps]}}\ndeletionPolicy: Delete"] {
        let plan = world.plan(spec);
        assert!(plan.removes_in_order("data", "pool") && plan.removes_in_order("db", "subnet"), "{spec}");
    }
}

#[test]
fn a_budget_goes_before_the_node_whose_drain_it_would_hold_up() {
    let budget = |name, app| {
        object("policy/v1", "PodDisruptionBudget", "apps", name).set("spec.selector.matchLabels.app", json!(app))
    };
    let plan = cluster(provisioned("apps", "web")).and([budget("guard", "web"), budget("idle", "none")]).plan(WHOLE);
    assert!(plan.removes_in_order("guard", "machine"));
    assert_eq!(plan.actions_on("idle"), []);
}

#[test]
fn a_provisioner_whose_dns_has_nowhere_to_go_is_a_cycle() {
    let service = object("v1", "Service", "kube-system", "kube-dns").set("spec.selector.app", json!("dns"));
    let world = cluster(provisioned("kube-system", "dns"))
        .and([service])
        .edited("widget", |it| it.set("spec.template.spec.dnsPolicy", json!("ClusterFirst")));
    assert_eq!(reasons(&world.plan(WHOLE).blockers), "DependencyCycle machine");
    assert_eq!(world.and([node("fixed")]).plan(WHOLE).blockers, []);
}

#[test]
fn a_pod_whose_owner_has_just_gone_is_left_to_the_garbage_collector() {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "gone", "uid": "gone"});
    let mounting =
        |name| pod("apps", name).set("spec.volumes", json!([{"persistentVolumeClaim": {"claimName": "data"}}]));
    let pods = [mounting("bare"), mounting("owned").set("metadata.ownerReferences", json!([owner]))];
    let plan = cluster(pods).and([object("v1", "PersistentVolumeClaim", "apps", "data")]).plan(WHOLE);
    let deletes =
        |name: &str| plan.steps.iter().any(|it| it.deletes() && it.object.as_ref().is_some_and(|it| it.name == name));
    assert_eq!(["bare", "owned", "data"].map(deletes), [true, false, true]);
}

fn publishing(args: &[&str]) -> World {
    let dns = deployment("system", "dns").set("metadata.labels.app", json!("external-dns"));
    let hostname = json!({"external-dns.alpha.kubernetes.io/hostname": "shop.example.com"});
    let web = object("v1", "Service", "apps", "web").set("metadata.annotations", hostname);
    cluster([dns.set("spec.template.spec.containers", json!([{"args": args}])), pod_on("", "system", "dns"), web])
}

#[test]
fn records_that_their_controller_never_deletes_are_named_and_not_waited_for() {
    let waits = |plan: &Plan| plan.steps.iter().any(|step| matches!(step.work, Work::Wait(_)));
    let plan = publishing(&["--policy=sync"]).plan(WHOLE);
    assert!(waits(&plan) && !plan.losses.is_empty());
    for args in [&["--policy=upsert-only"][..], &["--policy", "create-only"]] {
        let plan = publishing(args).plan(WHOLE);
        assert!(!waits(&plan) && plan.losses.is_empty() && plan.kept.iter().any(|it| it.name == "dns"), "{args:?}");
    }
}

#[test]
fn orphaning_a_live_namespace_blocks_on_an_address_or_a_record() {
    let orphan = "target: {namespaces: {names: [apps]}}\ndeletionPolicy: Orphan";
    assert_eq!(reasons(&publishing(&[]).plan(orphan).blockers), "WouldDestroy web");
    let ingress = |name| object("networking.k8s.io/v1", "Ingress", "apps", name);
    let served = ingress("served").set("status.loadBalancer.ingress", json!([{"hostname": "lb.example.com"}]));
    let world = publishing(&["--policy=upsert-only"]).and([served, ingress("unserved")]);
    assert_eq!(reasons(&world.plan(orphan).blockers), "WouldDestroy served");
}

#[test]
fn an_api_that_fails_in_mid_run_blocks_until_the_nodes_go_and_is_named_after_that() {
    let failures: [fn(&mut Snapshot); 2] = [
        |snapshot| relist(snapshot, "other.org", "Stranger", |it| it.error = Some(ApiError::Timeout)),
        |snapshot| snapshot.stale.extend([("other.org".into(), "v1".into())]),
    ];
    for failure in failures {
        let mut world = cluster(provisioned("apps", "shop")).and([widget("db"), crd("other.org", "Stranger")]);
        world.begin(WHOLE);
        let mut world = world.observed(failure);
        assert_eq!(world.plan(WHOLE).blockers.len(), 1);

        ["db", "machine", "spot"].into_iter().for_each(|name| world.remove(name));
        let plan = world.plan(WHOLE);
        assert_eq!(plan.blockers, []);
        assert!(plan.kept.iter().any(|it| it.message.contains("stopped answering")), "{:?}", plan.kept);
    }
}
