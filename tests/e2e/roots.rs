//! `target.roots`: an object of a platform that runs on, and the install that it owns.

use crate::support::*;

fn deletes(root: &Value) -> String {
    let (group, kind, name) = (root.group(), root.text("/kind"), root.name());
    let root = json!({"group": group, "kind": kind, "name": name});
    format!("target: {{installNamespace: widget-system, roots: [{root}]}}\ndeletionPolicy: Delete")
}

#[test]
fn custom_resources_go_before_a_parent_that_owns_their_controller_and_crd() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let package_crd = crd("platform.example.org", "Package").with(json!({"spec": {"scope": "Cluster"}}));
    let platform = cluster.install(operator_install("platform", &[package_crd]));
    let parent = cluster.create(object("platform.example.org/v1", "Package", "", "widgets"));
    cluster.create(namespace("widget-system"));
    let owned = operator_install("widget", &[crd("example.com", "Widget")]).split_off(1);
    cluster.install(owned.iter().map(|object| object.owned_by(&parent)));
    cluster.restart_controller_manager();
    cluster.create(widget("default", "a"));
    let controller = StandIn::widgets().cleanup_takes(Duration::from_secs(1)).start(&cluster);

    let teardown = cluster.submit("widgets", &deletes(&parent));
    teardown.succeeds();

    assert!(controller.did("cleaned up Widget/default/a"));
    teardown.assert_wrote_in_order(&["delete widgets/default/a", "delete packages/widgets"]);
    owned.iter().chain([&parent]).for_each(|object| cluster.assert_gone(&[&object.id()]));
    cluster.assert_kept(&platform);

    // The root would start the operator, so it waits as a controller does.
    let proxy = cluster.proxy("cli");
    proxy.inject(|call| (call.method != "GET" && call.path.contains("/default/widgets")).then_some(Fault::Refuse(422)));
    let restore = || cluster.run(proxy.route(cluster.command("teardown", &["restore", "widgets", "--yes"])));
    restore().exits(1);
    cluster.assert_gone(&[&parent.id()]);
    proxy.release();
    restore().exits(0);
    assert_eq!(cluster.get(WIDGET_CRD).owners()[0]["uid"], cluster.get(&parent.id()).uid());
}

#[test]
fn a_cluster_service_version_takes_its_subscription_controller_and_crds_while_olm_runs_on() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let olm_kinds = ["ClusterServiceVersion", "Subscription"].map(|kind| crd("operators.coreos.com", kind));
    let mut bystanders = cluster.install(operator_install("olm", &olm_kinds));
    let subscribe = |name: &str, kind: &str| {
        let olm_object = |kind, name: &str| object("operators.coreos.com/v1", kind, &format!("{name}-system"), name);
        let mut install = operator_install(name, &[crd("example.com", kind)]);
        let owned = json!({"customresourcedefinitions": {"owned": [{"name": install[1].name()}]}});
        let workload = install.pop().unwrap();
        cluster.apply_all(install);
        let version = cluster.create(olm_object("ClusterServiceVersion", name).with(json!({"spec": owned})));
        let subscription = cluster.create(olm_object("Subscription", name));
        cluster.patch_status(&subscription.id(), json!({"installedCSV": name}));
        [cluster.install([workload.owned_by(&version)]).remove(0), version, subscription]
    };
    let [_, version, subscription] = subscribe("widget", "Widget");
    let marks = json!({
        "olm.owner": "widget", "olm.owner.namespace": "widget-system", "olm.owner.kind": "ClusterServiceVersion",
    });
    let role = |name| {
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "", name).with(json!({"metadata": {"labels": marks}}))
    };
    let granted = cluster.create(role("granted"));
    bystanders.push(
        cluster.create(role("namesakes").with(json!({"metadata": {"labels": {"olm.owner.namespace": "other"}}}))),
    );
    bystanders.extend(subscribe("gadget", "Gadget"));
    bystanders.push(cluster.get("CustomResourceDefinition/gadgets.example.com"));
    cluster.restart_controller_manager();
    cluster.create(widget("default", "a"));
    let controller = StandIn::widgets().start(&cluster);

    let needs = |crds: Value| {
        let patch = json!({ "spec": {"customresourcedefinitions": {"required": crds}}});
        cluster.patch("ClusterServiceVersion/gadget-system/gadget", patch)
    };
    needs(json!([{"name": "widgets.example.com"}]));

    let teardown = cluster.submit("widgets", &deletes(&version));
    assert_eq!(teardown.is_blocked("NeededElsewhere")["name"], "gadget");
    teardown.allow(&needs(Value::Null).id());
    let status = teardown.succeeds();

    assert!(controller.did("cleaned up Widget/default/a"));
    assert!(status.text("/plan/warnings/0").starts_with("olm: "), "{status}");
    teardown.assert_wrote_in_order(&[
        "delete widgets/default/a",
        "delete subscriptions/widget-system/widget",
        "delete clusterserviceversions/widget-system/widget",
        "delete customresourcedefinitions/widgets.example.com",
    ]);
    cluster.assert_gone(&[&version.id(), &subscription.id(), &granted.id(), WIDGET_CONTROLLER, WIDGET_CRD]);
    cluster.assert_kept(&bystanders);
}
