//! Products with no profile, removed by the request that `scan` writes for them.

use crate::support::*;

/// An operator whose parts have no labels, and whose image has its name.
fn unlabelled(name: &str, crds: &[Value]) -> Vec<Value> {
    let image = json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": name}]}}}});
    let parts = operator_install(name, crds).into_iter().map(|it| it.with(json!({"metadata": {"labels": null}})));
    parts.map(|it| if it["kind"] == "Deployment" { it.with(image.clone()) } else { it }).collect()
}

fn suggested(cluster: &Cluster, name: &str) -> Value {
    yaml(&cluster.cli(&["scan", name]).exits(0).stdout)
}

#[test]
fn an_install_without_labels_is_closed_over_references_and_the_end_names_what_is_left() {
    let cluster = Cluster::start();
    let install = cluster.install(unlabelled("oak", &[crd("oak.example.com", "Tree")]));
    let service = cluster.create(service_for("oak-system", "oak-controller"));
    let webhook = cluster.create(webhook_calling(&service, "trees", "oak.example.com"));
    let rules = json!({"rules": [{"apiGroups": ["oak.example.com"], "resources": ["trees"], "verbs": ["get"]}]});
    let viewer = cluster.create(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "viewer").with(rules));
    let certificate = cluster.create(secret("oak-system", "certificate"));
    let teardown = cluster.prepare(suggested(&cluster, "oak.example.com"));

    let plan = cluster.cli(&["plan", "-f", &teardown.file]).exits(0);
    plan.says("stop: Deployment oak-system/oak-controller").says("Namespaces touched: oak-system");
    cluster
        .cli(&["run", "-f", &teardown.file, "--yes"])
        .exits(0)
        .says("Kept = Namespace oak-system")
        .says("Secret oak-system/certificate");

    for gone in install[1..].iter().chain([&service, &webhook, &viewer]) {
        cluster.assert_gone(&[&gone.id()]);
    }
    cluster.assert_kept([&certificate]);
}

#[test]
fn a_crd_that_two_products_serve_goes_only_with_the_second() {
    let cluster = Cluster::start();
    let shared = crd("shared.example.com", "Export");
    for name in ["oak", "elm"] {
        cluster.install(unlabelled(name, &[crd(&format!("{name}.example.com"), "Tree"), shared.clone()]));
    }
    let export = cluster.create(object("shared.example.com/v1", "Export", "default", "prices"));
    let _operator = cluster.start_operator();

    let first = cluster.prepare(suggested(&cluster, "oak.example.com"));
    first.submit();
    first.succeeds();
    assert!(first.why_kept(&shared.id()).contains("elm-controller"));
    cluster.assert_kept([&export]);

    let second = cluster.prepare(suggested(&cluster, "elm.example.com"));
    second.submit();
    second.succeeds();
    cluster.assert_gone(&[&shared.id(), "Deployment/elm-system/elm-controller"]);
}

#[test]
fn two_releases_are_one_row_whose_request_outlasts_an_upgrade() {
    let cluster = Cluster::start();
    let (trees, leaves) = (crd("oak.example.com", "Tree"), crd("oak.example.com", "Leaf"));
    let parts = unlabelled("oak", std::slice::from_ref(&trees));
    cluster.deploy_chart("base", "oak-system", &cluster.write_chart("base", &[], &parts[1..2]));
    cluster.deploy_chart("oakd", "oak-system", &cluster.write_chart("oakd", &[], &parts[2..]));
    let scan = cluster.cli(&["scan", "-o", "json"]).exits(0).json();
    let [row] = scan.items("/operators") else { panic!("{scan:#}") };
    cluster.deploy_chart("base", "oak-system", &cluster.write_chart("base", &[], &[trees, leaves.clone()]));

    cluster.prepare(row["request"].clone()).run(&[]).exits(0);

    cluster.assert_gone(&[&leaves.id(), "Deployment/oak-system/oak-controller"]);
    assert_eq!(cluster.helm(&["list", "-A", "-q"]).trim(), "");
}

#[test]
fn with_no_controller_the_request_and_the_plan_say_that_only_crds_go() {
    let cluster = Cluster::start();
    cluster.apply_all([crd("oak.example.com", "Tree")]);

    let request = cluster.cli(&["scan", "oak.example.com"]).exits(0).says("# No controller was found");

    let file = cluster.write("request.yaml", &request.stdout);
    cluster.cli(&["plan", "-f", &file]).exits(0).says("only CRDs and their objects go");
}
