//! Add-on managers that would put a target back are suspended, or block.

use super::*;

fn install_marked(cluster: &Cluster, metadata: Value) {
    let parts = operator_install("widget", &[crd("example.com", "Widget")]);
    cluster.install(parts.iter().map(|part| part.with(json!({"metadata": metadata}))));
}

#[track_caller]
fn assert_blocks(marks: Value) {
    let cluster = Cluster::start();
    install_marked(&cluster, marks);
    refused(&widgets(&cluster, "Orphan", ""), "PutBack");
}

#[test]
fn what_the_add_on_manager_ensures_exists_blocks() {
    assert_blocks(json!({"labels": {"addonmanager.kubernetes.io/mode": "EnsureExists"}}));
}

#[test]
fn what_a_k3s_add_on_applied_blocks() {
    assert_blocks(json!({"annotations": {
        "objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon",
        "objectset.rio.cattle.io/owner-name": "widget",
        "objectset.rio.cattle.io/owner-namespace": "kube-system",
    }}));
}

#[test]
fn what_fleet_installed_blocks() {
    assert_blocks(json!({"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {
        "objectset.rio.cattle.io/id": "default-widget",
        "meta.helm.sh/release-name": "widget",
        "meta.helm.sh/release-namespace": "widget-system",
    }}));
}

#[test]
fn the_kapp_app_that_deployed_the_target_is_paused_until_restore() {
    let cluster = Cluster::start();
    cluster.apply_all([crd("kappctrl.k14s.io", "App")]);
    let [app, other] = ["1001", "1002"].map(|label| {
        let app = object("kappctrl.k14s.io/v1", "App", "default", &format!("app-{label}"));
        let id = cluster.create(app.with(json!({"spec": {"paused": false}}))).id();
        let resources = json!({"label": format!("kapp.k14s.io/app={label}")});
        cluster.patch_status(&id, json!({"deploy": {"kapp": {"associatedResources": resources}}}))
    });
    install_marked(&cluster, json!({"labels": {"kapp.k14s.io/app": "1001"}}));
    let teardown = widgets(&cluster, "Orphan", "");

    let status = run_to_the_end(&cluster, &teardown);

    assert_eq!(ids(&status, "/suspended"), [app.id()]);
    assert_eq!(cluster.get(&app.id())["spec"]["paused"], true);
    assert_eq!(cluster.get(&other.id()), other);
    restore(&cluster, &teardown).exits(0);
    assert_eq!(cluster.get(&app.id())["spec"], app["spec"]);
}

#[test]
fn the_k3s_helm_chart_that_names_the_release_is_made_unmanaged() {
    let cluster = Cluster::start();
    cluster.apply_all([crd("helm.cattle.io", "HelmChart")]);
    let [manager, namesake] = [("kube-system", "widget-system"), ("default", "elsewhere")].map(|(home, target)| {
        let spec = json!({"spec": {"chart": "widget", "targetNamespace": target}});
        cluster.create(object("helm.cattle.io/v1", "HelmChart", home, "widget").with(spec))
    });
    let templates = operator_install("widget", &[crd("example.com", "Widget")]).split_off(1);
    cluster.deploy_chart("widget", "widget-system", &cluster.write_chart("widget", &[], &templates));
    let spec = "target: {installNamespace: widget-system, helmRelease: {name: widget}}\ndeletionPolicy: Orphan";

    let status = run_to_the_end(&cluster, &cluster.prepare(request("widget", spec)));

    assert_eq!(ids(&status, "/suspended"), [manager.id()]);
    let annotations = cluster.get(&manager.id())["metadata"]["annotations"].take();
    assert!(annotations.get("helmcharts.helm.cattle.io/unmanaged").is_some(), "{annotations}");
    assert_eq!(cluster.get(&namesake.id()), namesake);
}

#[test]
fn fleet_is_orphaned_only_once_its_bundle_deployments_keep_their_resources() {
    let cluster = Cluster::start();
    cluster.install(operator_install("fleet", &[crd("fleet.cattle.io", "BundleDeployment")]));
    let bundle = cluster.create(object("fleet.cattle.io/v1", "BundleDeployment", "default", "shop"));
    let target = "target: {installNamespace: fleet-system, selector: {matchLabels: {app: fleet}}}";
    let teardown = cluster.prepare(request("fleet", &format!("{target}\ndeletionPolicy: Orphan")));

    assert_eq!(refused(&teardown, "ControllerRunsOn").id(), bundle.id());

    cluster.patch(&bundle.id(), json!({"spec": {"options": {"keepResources": true}}}));
    teardown.replan();
    run_to_the_end(&cluster, &teardown);
    cluster.assert_gone(&[&bundle.id()]);
}
