//! Labels and annotations get copied, so they do not make an object a release's.

use super::*;

const RELEASE: &str = "target: {installNamespace: widget-system, helmRelease: {name: widget}}\ndeletionPolicy: Orphan";
const ORIGINAL: &str = "Secret/widget-system/root-ca";

fn chart(cluster: &Cluster) -> String {
    let mut templates = operator_install("widget", &[crd("example.com", "Widget")]).split_off(1);
    templates.push(secret("widget-system", "root-ca"));
    cluster.write_chart("widget", &[], &templates)
}

fn with_marks_of(original: &Value, copy: Value) -> Value {
    let metadata = &original["metadata"];
    copy.with(json!({"metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]}}))
}

#[test]
fn a_marked_object_that_no_revision_lists_stays_and_is_named_even_beside_the_release() {
    let cluster = Cluster::start();
    cluster.deploy_chart("widget", "widget-system", &chart(&cluster));
    let original = cluster.get(ORIGINAL);
    let copies = [secret("widget-system", "copy"), object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "copy")];
    let copies = cluster.create_all(copies.map(|copy| with_marks_of(&original, copy)));

    let status = run_to_the_end(&cluster, &cluster.prepare(request("widget", RELEASE)));

    cluster.assert_kept(&copies);
    let kept = ids(&status, "/plan/kept");
    assert!(copies.iter().all(|copy| kept.contains(&copy.id())), "{kept:?}");
    cluster.assert_gone(&[ORIGINAL, WIDGET_CONTROLLER, WIDGET_CRD]);
}

#[test]
fn with_the_records_lost_marks_do_not_reach_into_other_namespaces() {
    let cluster = Cluster::start();
    cluster.deploy_chart("widget", "widget-system", &chart(&cluster));
    let copy = cluster.create(with_marks_of(&cluster.get(ORIGINAL), secret("default", "root-ca")));
    cluster.delete("Secret/widget-system/sh.helm.release.v1.widget.v1");

    run_to_the_end(&cluster, &cluster.prepare(request("widget", RELEASE)));

    cluster.assert_kept([&copy]);
    cluster.assert_gone(&[ORIGINAL, WIDGET_CONTROLLER, "ClusterRole/widget-controller"]);
}

#[test]
fn a_failed_install_does_not_claim_what_kubectl_has_applied_since() {
    let cluster = Cluster::start();
    let manifests = operator_install("widget", &[crd("example.com", "Widget")]);
    let leftover = config_map("widget-system", "only-in-the-chart");
    let chart =
        cluster.write_chart("widget", &manifests[1..2], &[&manifests[2..], std::slice::from_ref(&leftover)].concat());
    // With no kubelet, the Deployment that Helm waits for is never ready.
    let install = ["install", "widget", &chart, "-n", "widget-system", "--create-namespace", "--wait", "--timeout=3s"];
    cluster.run(cluster.command("helm", &install)).exits(1);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests});
    cluster.kubectl(&["apply", "-f", &cluster.write("operator.json", list.to_string())]);
    let mut working: Vec<_> = manifests.iter().map(|object| cluster.get(&object.id())).collect();
    working.push(cluster.create(widget("default", "database")));
    assert!(cluster.exists(&leftover.id()));

    run_to_the_end(&cluster, &cluster.prepare(request("widget", RELEASE)));

    cluster.assert_kept(&working);
    assert_eq!(cluster.get(WIDGET_CONTROLLER)["spec"]["replicas"], 1);
    cluster.assert_gone(&[&leftover.id(), "Secret/widget-system/sh.helm.release.v1.widget.v1"]);
}

#[test]
fn a_flux_release_without_an_inventory_does_not_take_a_copy_with_its_labels() {
    let cluster = Cluster::start();
    cluster.install(operator_install("helm", &[crd("helm.toolkit.fluxcd.io", "HelmRelease")]));
    let release = flux_object("HelmRelease", "default", "app").with(json!({"apiVersion": "helm.toolkit.fluxcd.io/v1"}));
    let release = cluster.create(release);
    let labelled = |object: Value| object.with(Tool::Flux.marks(&release, &object));
    let original = labelled(secret("default", "root-ca"));
    cluster.deploy_chart("app", "default", &cluster.write_chart("app", &[], std::slice::from_ref(&original)));
    let copy = cluster.apply_all([namespace("team"), labelled(secret("team", "root-ca"))]).remove(1);
    let uninstalled = original.id();
    let _controller = StandIn::new("Deployment/helm-system/helm-controller", &["HelmRelease"])
        .finalizer(FLUX_FINALIZER)
        .cleanup(move |api, _| api.try_delete(&uninstalled).is_ok() || !api.exists(&uninstalled))
        .start(&cluster);

    let teardown = only(&cluster, &[&release], "Delete", "");
    assert!(teardown.actions(&copy.id()).iter().all(|action| action == "Keep"), "{:?}", teardown.actions(&copy.id()));
    run_to_the_end(&cluster, &teardown);

    cluster.assert_kept([&copy]);
    cluster.assert_gone(&[&release.id(), &original.id()]);
}
