//! What a removal easily leaves behind, such as all that an operator makes for itself at run time.

use crate::support::*;

fn install_with_service(cluster: &Cluster) -> Value {
    cluster.install_widgets();
    let labels = json!({"metadata": {"labels": {"app": "widget"}}});
    cluster.create(service_for("widget-system", "widget-controller").with(labels))
}

fn lease(name: &str, holder: &str) -> Value {
    object("coordination.k8s.io/v1", "Lease", "widget-system", name).with(json!({"spec": {"holderIdentity": holder}}))
}

#[test]
fn its_lease_and_its_finalizers_on_built_in_kinds_go_and_those_objects_stay() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let pod = cluster.list("Pod/widget-system").remove(0);
    let leader = cluster.create(lease("leader", &format!("{}_0f3a", pod.name())));
    let other_lease = cluster.create(lease("other", "other-5d4f8-x7k2p_0f3a"));
    let held = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "other.org/hold"]}});
    let held =
        cluster.create_all([secret("default", "used"), object("v1", "Node", "", "a")].map(|o| o.with(held.clone())));

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.succeeds();

    cluster.assert_gone(&[&leader.id()]);
    cluster.assert_kept(held.iter().chain([&other_lease]));
    for object in &held {
        assert_eq!(teardown.actions(&object.id()), ["RemoveFinalizers"]);
        assert_eq!(cluster.get(&object.id()).finalizers(), ["other.org/hold"]);
    }
}

#[test]
fn a_webhook_that_it_makes_again_goes_after_it_stops_and_before_it_can_block() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let webhook = webhook_calling(&install_with_service(&cluster), "widgets", "example.com");
    cluster.create_all([widget("default", "a"), webhook.clone()]);
    let kubelet = Kubelet::start(&cluster, "widget-system", Duration::MAX);
    let controller = StandIn::widgets().recreates(webhook.clone()).start(&cluster);

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.allow(&webhook.id());
    wait_until("the stopping controller has made it again", || controller.did("recreated *"));
    kubelet.set_stop_time(Duration::ZERO);
    teardown.succeeds();

    cluster.assert_gone(&[&webhook.id(), WIDGET_CRD]);
    teardown.assert_wrote_in_order(&[
        "patch deployments/widget-system/widget-controller",
        "delete validatingwebhookconfigurations/widgets",
        "patch widgets/default/a",
    ]);
}

#[test]
fn its_api_service_goes_with_its_backend_so_that_the_namespace_can_go() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let api = cluster.create(api_service_calling(&install_with_service(&cluster), "metrics.example.net"));
    cluster.wait_for_stale_discovery("metrics.example.net");

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\nnamespacePolicy: Delete"));
    teardown.succeeds();

    cluster.assert_gone(&[&api.id(), "Namespace/widget-system"]);
    teardown.assert_wrote_in_order(&[
        "delete apiservices/v1.metrics.example.net",
        "delete services/widget-system/widget-controller",
        "delete namespaces/widget-system",
    ]);
}

#[test]
fn an_aggregated_role_goes_before_its_parts_and_rights_in_other_namespaces_go_too() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let rbac = |kind, namespace, name| {
        let labels = json!({"app": "widget", "tier": name});
        object("rbac.authorization.k8s.io/v1", kind, namespace, name).with(json!({"metadata": {"labels": labels}}))
    };
    let gathers = |tier| json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"tier": tier}}]}});
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});
    let roles = [("a", rules), ("b", gathers("a")), ("c", gathers("b"))];
    cluster.create_all(roles.map(|(name, content)| rbac("ClusterRole", "", name).with(content)));
    wait_until("the rules are gathered", || !cluster.get("ClusterRole/c").items("/rules").is_empty());
    let binding = rbac("RoleBinding", "kube-system", "election").with(json!({
        "roleRef": {"kind": "Role", "name": "election"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "widget-system", "name": "widget-controller"}],
    }));
    let elsewhere = cluster.create_all([rbac("Role", "kube-system", "election"), binding]);

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.succeeds();

    teardown.assert_wrote_in_order(&["delete clusterroles/c", "delete clusterroles/b", "delete clusterroles/a"]);
    cluster.assert_gone(&["ClusterRole/a", "ClusterRole/b", "ClusterRole/c"]);
    cluster.assert_gone(&[&elsewhere[0].id(), &elsewhere[1].id()]);
}

#[test]
fn a_crd_that_it_made_is_warned_of_until_a_profile_names_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let install = || {
        cluster.install_widgets();
        cluster.patch(WIDGET_CRD, json!({"metadata": {"labels": null}}))
    };
    let kept = [install(), cluster.create(widget("default", "a"))];

    let status = cluster.submit("by-label", &format!("{WIDGETS}\ndeletionPolicy: Delete")).succeeds();

    cluster.assert_kept(&kept);
    assert!(status.text("/plan/warnings/0").starts_with("Kinds in example.com are outside the target"), "{status}");
    assert_eq!(status["skippedCleanups"][0].id(), kept[1].id());

    install();
    let profile = object("teardown.dev/v1alpha1", "TeardownProfile", "", "widget");
    let finds = json!({"apiGroups": ["example.com"], "selectors": [{"app": "widget"}]});
    cluster.create(profile.with(json!({"spec": {"install": finds}})));
    let target = "target: {installNamespace: widget-system, profiles: [widget]}";
    cluster.submit("by-profile", &format!("{target}\ndeletionPolicy: Orphan")).succeeds();

    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}
