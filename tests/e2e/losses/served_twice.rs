//! Aggregated APIs that serve another kind's objects again, or serve their own oddly.

use super::*;

const OPENSHIFT: [ServedAgain; 2] = [
    ServedAgain {
        group: "project.openshift.io",
        kind: "Project",
        plural: "projects",
        namespaced: false,
        real_root: "/api/v1",
        real_plural: "namespaces",
        has_own_uids: false,
    },
    ServedAgain {
        group: "authorization.openshift.io",
        kind: "ClusterRole",
        plural: "clusterroles",
        namespaced: false,
        real_root: "/apis/rbac.authorization.k8s.io/v1",
        real_plural: "clusterroles",
        has_own_uids: false,
    },
];

const CALICO: [ServedAgain; 1] = [ServedAgain {
    group: "api.example.com",
    kind: "Widget",
    plural: "widgets",
    namespaced: true,
    real_root: "/apis/example.com/v1",
    real_plural: "widgets",
    has_own_uids: true,
}];

const SCANS: &str = "scans.example.net";

fn proxy_with(cluster: &Cluster, rule: impl FnMut(&Passing) -> Option<Fault> + Send + 'static) -> Proxy {
    let proxy = cluster.proxy("cli");
    proxy.inject(rule);
    proxy
}

fn report(namespace: &str, name: &str) -> Value {
    object(&format!("{SCANS}/v1"), "Report", namespace, name).with(json!({"spec": {"about": name}}))
}

#[test]
fn projects_and_second_roles_with_the_same_uids_give_way_to_the_built_in_kinds() {
    let cluster = Cluster::start();
    let chart = cluster.write_chart("widget", &[], &operator_install("widget", &[crd("example.com", "Widget")]));
    cluster.deploy_chart("widget", "default", &chart);
    let users = cluster.create(secret("widget-system", "mine"));
    let spec = "target: {installNamespace: default, helmRelease: {name: widget}}\ndeletionPolicy: Orphan";
    let teardown = cluster.prepare(request("widget", spec));
    let proxy = proxy_with(&cluster, served_again(&OPENSHIFT));

    let status = finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));

    let groups: Vec<_> = status.items("/plan/counts").iter().map(|count| count.text("/group")).collect();
    assert!(!groups.iter().any(|group| group.ends_with("openshift.io")), "{groups:?}");
    assert!(!cluster.get("Namespace/widget-system").is_terminating());
    cluster.assert_kept([&users]);
    cluster.assert_gone(&["ClusterRole/widget-controller", WIDGET_CONTROLLER]);
}

#[test]
fn a_kept_object_is_not_deleted_through_a_second_kind_that_gives_it_another_uid() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let pool = cluster.create(of_the_install(object("example.com/v1", "Widget", "widget-system", "pool")));
    let teardown = widgets(&cluster, "Orphan", "crdPolicy: Keep");
    let proxy = proxy_with(&cluster, served_again(&CALICO));

    finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));

    cluster.assert_kept([&pool]);
    cluster.assert_gone(&[WIDGET_CONTROLLER]);
}

#[test]
fn objects_with_no_uid_are_never_written_to() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.apply_all([crd(SCANS, "Report")]);
    let reports = cluster.create_all(["a", "b"].map(|name| of_the_install(report("widget-system", name))));
    let teardown = widgets(&cluster, "Orphan", "");
    reports.iter().for_each(|report| teardown.allow(&report.id()));
    let without_uid = |_: &Passing, object: &mut Value| *object = object.with(json!({"metadata": {"uid": null}}));
    let proxy = proxy_with(&cluster, as_aggregated(SCANS, |_| (), without_uid));

    finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));

    assert!(teardown.writes().iter().all(|write| write.group != SCANS));
    cluster.assert_kept(&reports);
    cluster.assert_gone(&[WIDGET_CONTROLLER, WIDGET_CRD]);
}

#[test]
fn an_object_that_lists_show_hollow_is_saved_whole() {
    let cluster = Cluster::start();
    let report = cluster.apply_all([crd(SCANS, "Report"), report("default", "a")]).remove(1);
    let teardown = only(&cluster, &[&report], "Delete", "");
    let hollow = |call: &Passing, object: &mut Value| {
        if call.is("GET", "/reports") && object.get("spec").is_some() {
            object["spec"] = json!({});
        }
    };
    let proxy = proxy_with(&cluster, as_aggregated(SCANS, |_| (), hollow));

    finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));
    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&report.id())["spec"], report["spec"]);
}

#[test]
fn an_api_that_ignores_field_selectors_does_not_pass_one_object_for_another() {
    let cluster = Cluster::start();
    cluster.apply_all([crd(SCANS, "Report")]);
    let [first, last] = ["a", "z"].map(|name| cluster.create(report("default", name)));
    let teardown = only(&cluster, &[&first], "Orphan", "");
    let ignore_selector = |call: &mut Passing| call.query = call.query.replace("fieldSelector=", "ignored=");
    let mut rule = as_aggregated(SCANS, ignore_selector, |_, _| ());
    // The conflict makes the product read the object again, by name.
    let mut conflicts = [Fault::Refuse(409)].into_iter();
    let proxy = proxy_with(&cluster, move |call| match call.method.as_str() {
        "DELETE" => conflicts.next(),
        _ => rule(call),
    });

    finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));
    cluster.assert_gone(&[&first.id()]);
    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&first.id())["spec"], first["spec"]);
    assert_eq!(cluster.get(&last.id()), last);
}
