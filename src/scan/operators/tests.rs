use serde_json::{Value, json};

use super::*;
use crate::plan::tests::*;

/// Each product's name and target.
fn rows(objects: impl IntoIterator<Item = Value>) -> Value {
    let world = World::of(objects);
    let snapshot = world.snapshot();
    find(&Index::new(&snapshot, &world.catalog)).iter().map(|it| (it.name.clone(), json!(it.target))).collect()
}

fn labelled<const N: usize>(objects: [Value; N], key: &str, value: &str) -> [Value; N] {
    objects.map(|it| it.set("metadata.labels", json!({ key: value })))
}

fn released<const N: usize>(objects: [Value; N], release: &str) -> [Value; N] {
    objects.map(|it| in_release(it, "home", release))
}

fn by_name(namespace: &str, workloads: &[&str], groups: &[&str]) -> Value {
    let workloads: Vec<_> = workloads.iter().map(|name| format!("Deployment/{name}")).collect();
    json!({"installNamespace": namespace, "workloads": workloads, "apiGroups": groups})
}

#[test]
fn a_controller_that_only_reads_is_found_by_its_name_and_one_that_may_write_is_not_taken_for_it() {
    let writer = controller("deploy", "rollout", &["watch,patch routes.oak.io"]);
    let found =
        rows([&[crd("oak.io", "Route")][..], &controller("home", "oak", &["watch routes.oak.io"]), &writer].concat());
    assert_eq!(found["oak.io"], by_name("home", &["oak"], &["oak.io"]));
    assert_eq!(found["rollout"]["apiGroups"], Value::Null);

    let without_controller = rows([crd("oak.io", "Route")].into_iter().chain(writer));
    assert_eq!(without_controller["oak.io"], json!({"apiGroups": ["oak.io"]}));
}

#[test]
fn a_controller_that_may_do_anything_has_only_the_groups_that_it_is_named_after() {
    let found =
        rows([crd("oak.io", "Backup"), crd("elm.io", "Tree")].into_iter().chain(controller("home", "oak", &["* *.*"])));
    assert_eq!(found, json!({"oak.io": by_name("home", &["oak"], &["oak.io"]), "elm.io": {"apiGroups": ["elm.io"]}}));
}

#[test]
fn a_crd_with_an_owner_is_left_over_only_if_nothing_serves_that_owner() {
    let made = [
        crd("oak.io", "Recipe").set("spec.scope", json!("Cluster")),
        object("oak.io/v1", "Recipe", "", "tree"),
        crd("elm.io", "Tree").owned_by("tree"),
    ];
    assert_eq!(rows(made.clone())["elm.io"], json!({"apiGroups": ["elm.io"]}));
    let served = rows(made.into_iter().chain(controller("home", "oak", &["watch recipes.oak.io"])));
    assert_eq!(served["elm.io"], Value::Null);
}

#[test]
fn a_role_that_names_a_crd_claims_it() {
    let [workload, account, mut role, binding] =
        controller("home", "oak", &["update customresourcedefinitions.apiextensions.k8s.io"]);
    role["rules"][0]["resourceNames"] = json!(["pools.elm.org"]);
    assert_eq!(
        rows([crd("elm.org", "Pool"), workload, account, role, binding])["elm.org"],
        by_name("home", &["oak"], &["elm.org"])
    );
}

#[test]
fn a_product_with_no_crd_has_a_row_and_an_application_has_none() {
    let found = rows(
        [
            released(controller("home", "proxy", &["watch ingresses.networking.k8s.io"]), "edge"),
            controller("shop", "web", &["get pods"]),
        ]
        .concat(),
    );
    assert_eq!(found, json!({"edge": {"installNamespace": "home", "helmRelease": {"name": "edge"}}}));
}

#[test]
fn products_that_share_a_group_are_told_apart_by_crd() {
    let flows = controller("flows", "oak-flows", &["watch,patch flows/status.oak.io", "watch events.oak.io"]);
    let events = controller("events", "oak-events", &["patch events/status.oak.io"]);
    let found = rows([&[crd("oak.io", "Flow"), crd("oak.io", "Event")][..], &flows, &events].concat());
    assert_eq!(
        [&found["oak-flows"]["crds"], &found["oak-events"]["crds"]],
        [&json!(["flows.oak.io"]), &json!(["events.oak.io"])]
    );
}

#[test]
fn a_crd_that_two_products_serve_alike_is_in_neither_request() {
    let product = |name: &str| {
        let own = format!("watch,patch things/status.{name}.cloud.io");
        let parts = controller("home", &format!("oak-{name}"), &[&own, "watch,patch exports/status.shared.io"]);
        parts.into_iter().chain([crd(&format!("{name}.cloud.io"), "Thing")])
    };
    let found = rows(product("queue").chain(product("bucket")).chain([crd("shared.io", "Export")]));
    let expected = |name: &str| by_name("home", &[&format!("oak-{name}")], &[&format!("{name}.cloud.io")]);
    assert_eq!(found, json!({"queue.cloud.io": expected("queue"), "bucket.cloud.io": expected("bucket")}));
}

#[test]
fn one_of_kubernetes_own_groups_needs_a_name_besides_the_right() {
    let groups = |name| {
        let rules = ["watch,patch larks/status.lark.x-k8s.io", "watch,patch plans/status.oak.io"];
        let parts = released(controller("home", name, &rules), "it");
        rows([crd("lark.x-k8s.io", "Lark"), crd("oak.io", "Plan")].into_iter().chain(parts))["it"]["apiGroups"].clone()
    };
    assert_eq!([groups("mesh"), groups("lark-controller")], [json!(["oak.io"]), json!(["lark.x-k8s.io", "oak.io"])]);
}

#[test]
fn a_release_of_crds_is_part_of_the_product_that_serves_them() {
    let found = rows(
        released(controller("home", "oakd", &["watch routes.oak.io"]), "oakd")
            .into_iter()
            .chain(released([crd("oak.io", "Route")], "base")),
    );
    let target = json!({"installNamespace": "home", "helmRelease": {"name": "oakd"}, "also": [{"helmRelease": {"name": "base"}}]});
    assert_eq!(found, json!({ "oakd": target }));
}

#[test]
fn a_label_that_names_the_product_joins_its_groups_and_namespaces() {
    let (key, selector) = ("app.kubernetes.io/part-of", json!({"matchLabels": {"app.kubernetes.io/part-of": "oak"}}));
    let runner = labelled(controller("home", "oak-runner", &["patch tasks/status.oak.dev"]), key, "oak");
    let resolver = labelled(controller("other", "oak-resolver", &["patch asks/status.asks.oak.dev"]), key, "oak");
    let found = rows([&[crd("oak.dev", "Task"), crd("asks.oak.dev", "Ask")][..], &runner, &resolver].concat());
    let also = json!([{"namespace": "other", "selector": selector}]);
    assert_eq!(
        found,
        json!({"oak": {"installNamespace": "home", "selector": selector, "also": also, "apiGroups": ["asks.oak.dev", "oak.dev"]}})
    );
}

#[test]
fn a_teams_label_joins_nothing_and_selects_nothing() {
    let oak = labelled(controller("home", "oak", &["patch plans/status.oak.io"]), "team", "platform");
    let elm = labelled(controller("home", "elm", &["patch trees/status.elm.io"]), "team", "platform");
    let found = rows([&[crd("oak.io", "Plan"), crd("elm.io", "Tree")][..], &oak, &elm].concat());
    assert_eq!(
        found,
        json!({"oak.io": by_name("home", &["oak"], &["oak.io"]), "elm.io": by_name("home", &["elm"], &["elm.io"])})
    );
}

#[test]
fn neighbours_join_by_their_account_their_webhook_or_their_kinds() {
    let mut webhook = webhooks(&["backend"]);
    webhook["webhooks"][0]["rules"] = json!([{"apiGroups": ["oak.io"]}]);
    let neighbours = [
        running_as("system", "ui", "oak-main-account"),
        running_as("system", "check", "default"),
        deployment("system", "stranger"),
    ];
    let parts = [
        controller("system", "oak-main", &["patch plans/status.oak.io"]),
        controller("system", "oak-sizer", &["watch plans.oak.io"]),
    ];
    let found = rows(
        [&[crd("oak.io", "Plan"), webhook, service("system", "backend", "check")][..], &neighbours, &parts.concat()]
            .concat(),
    );
    assert_eq!(found, json!({"oak.io": by_name("system", &["check", "oak-main", "oak-sizer", "ui"], &["oak.io"])}));
}

#[test]
fn a_crd_that_nothing_serves_joins_only_siblings_that_were_made_with_it() {
    let made_at =
        |kind, time: &str| crd("oak.io", kind).set("metadata.creationTimestamp", json!(format!("2026-01-01T{time}Z")));
    let crds = [made_at("Plan", "10:00:00"), made_at("Note", "10:00:01"), made_at("Other", "11:00:00")];
    let found = rows(crds.into_iter().chain(controller("home", "elm", &["patch plans/status.oak.io"])));
    assert_eq!(found["elm"]["crds"], json!(["notes.oak.io", "plans.oak.io"]));
    assert_eq!(found["oak.io"], json!({"crds": ["others.oak.io"]}));
}

#[test]
fn with_the_controller_gone_groups_with_a_common_label_are_one_row() {
    let crds = labelled([crd("config.oak.sh", "Config"), crd("status.oak.sh", "Report")], "oak.sh/system", "yes");
    assert_eq!(rows(crds), json!({"oak.sh": {"apiGroups": ["config.oak.sh", "status.oak.sh"]}}));
}

#[test]
fn a_controller_that_a_package_owns_is_removed_through_that_package() {
    let package = object("operators.coreos.com/v1", "ClusterServiceVersion", "home", "oak.v1");
    let [workload, rest @ ..] = controller("home", "oak", &["patch plans/status.oak.io"]);
    let found = rows([crd("oak.io", "Plan"), package, workload.owned_by("oak.v1")].into_iter().chain(rest));
    let root = json!({"group": "operators.coreos.com", "kind": "ClusterServiceVersion", "namespace": "home", "name": "oak.v1"});
    assert_eq!(found["oak.io"]["roots"], json!([root]));
}

#[test]
fn a_users_server_with_the_products_label_is_no_part_of_it() {
    let parts = labelled(
        controller("home", "oak-operator", &["patch plans/status.oak.io"]),
        "app.kubernetes.io/part-of",
        "oak",
    );
    let with_data = running_as("home", "oak-a", "default").set("spec.volumeClaimTemplates", json!([{}]));
    let servers = labelled([with_data, running_as("shop", "oak-b", "default")], "app.kubernetes.io/part-of", "oak");
    let found = rows([&[crd("oak.io", "Plan")][..], &parts, &servers].concat());
    assert_eq!(found, json!({"oak.io": by_name("home", &["oak-operator"], &["oak.io"])}));
}

#[test]
fn a_product_in_an_umbrella_chart_is_named_without_the_release() {
    let described = labelled([deployment("home", "keda")], "app.kubernetes.io/part-of", "keda-operator");
    let umbrella =
        [&released(controller("home", "oak", &["patch plans/status.oak.io"]), "all")[..], &released(described, "all")];
    let found = rows(
        [&umbrella.concat()[..], &released([deployment("home", "shop")], "all"), &[crd("oak.io", "Plan")]].concat(),
    );
    assert_eq!(found["oak.io"], by_name("home", &["oak"], &["oak.io"]));
}

#[test]
fn a_webhook_confirms_a_right_on_the_kind_but_not_a_right_on_everything() {
    let groups = |rule| {
        let mut webhook = webhooks(&["backend"]);
        webhook["webhooks"][0]["name"] = json!("check.oak.io");
        let parts = released(controller("system", "elm", &[rule]), "it");
        rows([crd("oak.io", "Plan"), webhook, service("system", "backend", "elm")].into_iter().chain(parts))["it"]["apiGroups"].clone()
    };
    assert_eq!([groups("watch plans.oak.io"), groups("* *.*")], [json!(["oak.io"]), Value::Null]);
}

#[test]
fn what_a_release_starts_under_its_own_account_is_in_its_row_and_needs_no_naming() {
    let parts = released(controller("home", "oak", &["patch plans/status.oak.io"]), "it");
    let found = rows([crd("oak.io", "Plan"), running_as("home", "attacher", "oak-account")].into_iter().chain(parts));
    assert_eq!(
        found,
        json!({"it": {"installNamespace": "home", "helmRelease": {"name": "it"}, "apiGroups": ["oak.io"]}})
    );
}

#[test]
fn a_workload_on_the_account_of_a_profiled_install_is_part_of_it() {
    let own = labelled(controller("home", "keda", &["* *.*"]), "app.kubernetes.io/part-of", "keda-operator");
    let helper = deployment("home", "helper").set("spec.template.spec.serviceAccountName", json!("keda-account"));
    assert_eq!(
        rows(own.into_iter().chain([helper, deployment("home", "unrelated")])),
        json!({"keda": {"installNamespace": "home", "profiles": ["keda"], "workloads": ["Deployment/helper"]}})
    );
}

#[test]
fn a_crd_that_a_profiled_products_object_owns_is_no_product() {
    let definition = object("keda.sh/v1", "Definition", "home", "trees");
    let found = rows([crd("keda.sh", "Definition"), definition, crd("elm.io", "Tree").owned_by("trees")]);
    assert_eq!(Vec::from_iter(found.as_object().unwrap().keys()), ["keda"]);
}

#[test]
fn a_shared_crd_alone_does_not_show_a_profiled_product() {
    let found = rows([crd("objectbucket.io", "ObjectBucket")]);
    assert_eq!(found, json!({"objectbucket.io": {"apiGroups": ["objectbucket.io"]}}));
}
