//! `target.helmRelease`: what of a release goes, and what stays.

use crate::support::*;

const RELEASE: &str = "target: {installNamespace: widget-system, helmRelease: {name: widget}}";
const RECORD: &str = "Secret/widget-system/sh.helm.release.v1.widget.v1";
const INSTALLER: &str = "Installer/widget-system/main";

fn templates(widget_crd: Value, more: &[Value]) -> Vec<Value> {
    [&operator_install("widget", &[widget_crd])[1..], more].concat()
}

fn annotated(object: Value, key: &str, value: &str) -> Value {
    object.with(json!({"metadata": {"annotations": {key: value}}}))
}

fn kept_by_helm(object: Value) -> Value {
    annotated(object, "helm.sh/resource-policy", "keep")
}

/// Installs a chart, lets `prepare` put the release in some state, and removes it. `then` gets
/// what `prepare` returned, and the plan's warnings.
fn goes_whole_and_installs_again<T>(policy: &str, prepare: impl FnOnce(&Cluster) -> T, then: impl FnOnce(T, &str)) {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.create(namespace("widget-system"));
    let before = cluster.snapshot();
    // The chart makes one object that only its own controller can release, of a CRD in crds/.
    let installer = widget("widget-system", "main").with(json!({"kind": "Installer"}));
    let objects = templates(crd("example.com", "Widget"), &[installer]);
    let chart = cluster.write_chart("widget", &[crd("example.com", "Installer")], &objects);
    let install = || {
        cluster.helm(&["install", "widget", &chart, "--namespace", "widget-system"]);
        assert!(!cluster.get(INSTALLER).is_terminating());
        cluster.create(widget("default", "a"));
    };
    install();
    let prepared = prepare(&cluster);

    let status = cluster.submit("widget", &format!("{RELEASE}\ndeletionPolicy: {policy}")).succeeds();

    assert_eq!(cluster.snapshot().added_since(&before), [""; 0]);
    assert_eq!(cluster.helm(&["list", "--all-namespaces", "--short"]), "");
    then(prepared, &status["plan"]["warnings"].to_string());
    install();
}

#[test]
fn a_healthy_release_goes_whole_and_installs_again() {
    let controller = StandIn::new(WIDGET_CONTROLLER, &["Widget", "Installer"]).finalizer(WIDGET_FINALIZER);
    goes_whole_and_installs_again(
        "Delete",
        |cluster| controller.start(cluster),
        |controller, _| {
            assert!(
                controller.did("cleaned up Widget/default/a") && controller.did(&format!("cleaned up {INSTALLER}"))
            );
        },
    );
}

#[test]
fn an_uninstalled_release_goes_whole_and_installs_again() {
    let uninstall = |cluster: &Cluster| {
        cluster.helm(&["uninstall", "widget", "--namespace", "widget-system"]);
        assert!(cluster.get(WIDGET_CRD).is_terminating() && cluster.get(INSTALLER).is_terminating());
    };
    goes_whole_and_installs_again("Orphan", uninstall, |(), _| ());
}

#[test]
fn a_release_without_records_goes_whole_and_installs_again() {
    goes_whole_and_installs_again(
        "Orphan",
        |cluster| cluster.delete(RECORD),
        |(), warnings| {
            assert!(warnings.contains("has no records") && warnings.contains("crds/"), "{warnings}");
        },
    );
}

#[test]
fn orphan_keeps_what_the_chart_does_not_own_or_must_not_lose_and_says_why() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let claim = object("v1", "PersistentVolumeClaim", "widget-system", "data")
        .with(json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}));
    let [told, adopted, replaced] = ["told", "adopted", "replaced"].map(|name| config_map("widget-system", name));
    let more = [claim.clone(), kept_by_helm(told.clone()), adopted.clone(), replaced.clone()];
    let bundled = [crd("monitoring.example.org", "Monitor"), crd("example.com", "Gadget")];
    let chart = cluster.write_chart("widget", &bundled, &templates(crd("example.com", "Widget"), &more));
    cluster.deploy_chart("widget", "widget-system", &chart);
    let monitor = cluster.create(object("monitoring.example.org/v1", "Monitor", "default", "theirs"));
    let heir = cluster.write_chart("heir", &[], std::slice::from_ref(&adopted));
    cluster.helm(&["install", "heir", &heir, "--namespace", "widget-system", "--take-ownership"]);
    cluster.delete(&replaced.id());
    cluster.create(replaced.clone());
    let reasons = [
        (&bundled[0], "Monitor default/theirs"),
        (&claim, "Orphan keeps volumes and claims"),
        (&told, "Helm was told to keep it"),
        (&adopted, "widget-system/heir has adopted it"),
        (&replaced, "lacks the release's marks"),
    ];
    let kept = reasons.map(|(object, _)| cluster.get(&object.id()));

    let teardown = cluster.submit("widget", &format!("{RELEASE}\ndeletionPolicy: Orphan"));
    teardown.succeeds();

    cluster.assert_kept(kept.iter().chain([&monitor]));
    for (object, reason) in reasons {
        assert!(teardown.why_kept(&object.id()).contains(reason), "{}", teardown.why_kept(&object.id()));
    }
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER, &bundled[1].id()]);
    assert_eq!(cluster.helm(&["list", "--all-namespaces", "--short"]), "heir\n");
}

#[test]
fn hooks_are_named_and_not_run_and_a_kept_crd_goes_only_when_asked() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let hook = |name, event| annotated(config_map("widget-system", name), "helm.sh/hook", event);
    let hooks = [hook("setup", "pre-install"), hook("sweep", "pre-delete"), hook("farewell", "post-delete")];
    let chart = cluster.write_chart("widget", &[], &templates(kept_by_helm(crd("example.com", "Widget")), &hooks));
    cluster.deploy_chart("widget", "widget-system", &chart);
    let kept = [cluster.get(WIDGET_CRD), cluster.create(widget("default", "a"))];

    let teardown = cluster.submit("keeps", &format!("{RELEASE}\ndeletionPolicy: Orphan"));
    let warnings = teardown.succeeds()["plan"]["warnings"].to_string();

    assert!(warnings.contains("hook ConfigMap sweep") && warnings.contains("hook ConfigMap farewell"), "{warnings}");
    assert_eq!(teardown.actions(&hooks[0].id()), ["Delete"]);
    cluster.assert_gone(&[&hooks[0].id(), &hooks[1].id(), &hooks[2].id(), WIDGET_CONTROLLER]);
    assert_eq!(teardown.writes().last().unwrap().summary(), RECORD.replace("Secret", "delete secrets"));
    cluster.assert_kept(&kept);
    assert_eq!(cluster.get(&kept[1].id()).finalizers(), [WIDGET_FINALIZER]);
    assert!(teardown.why_kept(WIDGET_CRD).contains("crdPolicy: Delete"));

    cluster.deploy_chart("widget", "widget-system", &chart);
    let _controller = StandIn::widgets().start(&cluster);
    let status = cluster.submit("takes", &format!("{RELEASE}\ndeletionPolicy: Delete\ncrdPolicy: Delete")).succeeds();

    cluster.assert_gone(&[WIDGET_CRD]);
    let mut skipped: Vec<_> = status.items("/skippedCleanups").iter().map(|it| (it.text("/reason"), it.id())).collect();
    skipped.sort();
    assert_eq!(skipped, ["farewell", "sweep"].map(|name| ("DeleteHook", format!("ConfigMap/{name}"))));
}
