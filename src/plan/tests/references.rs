//! What only things that go lead to goes too, and what is merely near is named.

use super::*;

const SERVES: &str = "watch,patch widgets/status.example.com";

fn world(objects: impl IntoIterator<Item = Value>) -> World {
    World::with_rights(&[SERVES, "get secrets"]).and(objects)
}

#[track_caller]
fn assert_verdict(world: &World, name: &str, part: &str) {
    let verdict = world.verdict(&orphan(""), name);
    assert!(verdict.contains(part) && verdict.starts_with('=') == part.starts_with('='), "{name}: {verdict}");
}

#[test]
fn a_controllers_account_binding_and_role_go_each_with_its_reason() {
    let world = world([]);
    assert_verdict(&world, "controller-account", "Deployment system/controller runs as it");
    assert_verdict(&world, "controller-binding", "only to the install's accounts");
    assert_verdict(&world, "controller-role", "only bindings that go refer to it");
}

#[test]
fn kubernetes_own_role_stays_and_the_binding_to_it_goes() {
    let admin = cluster_role("admin", &["* *.*"]).set("metadata.labels", json!({"kubernetes.io/bootstrapping": "x"}));
    let world = world([admin, binding("all", "admin", &["system/controller-account"])]);
    assert!(world.removes(&orphan(""), "all"));
    assert_eq!(world.verdict(&orphan(""), "admin"), "");
}

#[test]
fn a_binding_that_names_another_account_too_stays_with_its_role() {
    let subjects = ["system/controller-account", "apps/other"];
    let world = world([account("apps", "other"), binding("both", "controller-role", &subjects)]);
    assert_verdict(&world, "both", "= it gives rights to an account of the install");
    assert!(!world.removes(&orphan(""), "controller-role"));
}

#[test]
fn a_binding_of_another_release_stays() {
    let world = world([in_release(binding("extra", "none", &["system/controller-account"]), "apps", "runners")]);
    assert_verdict(&world, "extra", "= it serves the install, but has the marks of the Helm release apps/runners");
}

#[test]
fn an_unbound_role_goes_only_if_all_its_rules_name_kinds_that_go() {
    let viewer = cluster_role("viewer", &["get widgets.example.com"]);
    let world =
        world([viewer, cluster_role("mixed", &["get widgets.example.com", "get pods"]), cluster_role("empty", &[])]);
    assert_verdict(&world, "viewer", "its rules name only kinds that go");
    assert!(!world.removes(&orphan(""), "mixed") && !world.removes(&orphan(""), "empty"));
    assert!(!world.removes(&orphan("crdPolicy: Keep"), "viewer"));
}

#[test]
fn a_service_goes_with_its_webhook_unless_it_selects_something_that_stays_too() {
    let world = world([service("system", "backend", "controller"), webhooks(&["backend"])]);
    assert_verdict(&world, "backend", "only for workloads that go");
    assert_verdict(&world, "webhooks", "it calls the operator");

    let twin =
        running_as("system", "twin", "default").set("spec.template.metadata.labels.workload", json!("controller"));
    assert!(!world.and([twin]).removes(&orphan(""), "backend"));
}

#[test]
fn its_autoscaler_and_disruption_budget_go_but_not_a_budget_for_every_pod() {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "controller"});
    let budget =
        |name, selector| object("policy/v1", "PodDisruptionBudget", "system", name).set("spec.selector", selector);
    let world = world([
        object("autoscaling/v1", "HorizontalPodAutoscaler", "system", "scaler").set("spec.scaleTargetRef", target),
        budget("own", json!({"matchLabels": {"workload": "controller"}})),
        budget("all", json!({})),
    ]);
    assert_eq!(["scaler", "own", "all"].map(|name| world.removes(&orphan(""), name)), [true, true, false]);
}

#[test]
fn a_workload_on_the_controllers_account_joins_only_if_the_target_matches_that_account() {
    let helper = running_as("system", "helper", "controller-account");
    let world = world([helper]);
    assert!(!world.removes(&orphan(""), "helper"));
    assert_verdict(&world, "controller-account", "= Deployment system/helper stays, and needs it");

    let world = world.edited("controller-account", Fixture::labelled);
    assert_verdict(&world, "helper", "it runs as the controller's ServiceAccount");
    let with_data = world.clone().edited("helper", |it| it.set("spec.volumeClaimTemplates", json!([{}])));
    let made = world.and([widget("db")]).edited("helper", |it| it.owned_by("db"));
    assert!(!with_data.removes(&orphan(""), "helper") && !made.removes(&orphan(""), "helper"));
}

#[test]
fn a_secret_goes_if_the_controller_owns_it_and_is_named_if_that_only_mounts_it() {
    let world = world([secret("system", "owned").owned_by("controller"), secret("system", "mounted")])
        .edited("controller", |it| {
            it.set("spec.template.spec.volumes", json!([{"secret": {"secretName": "mounted"}}]))
        });
    assert_verdict(&world, "owned", "its owner Deployment system/controller goes");
    assert_verdict(&world, "mounted", "= the controller uses it, but a user may have made it");
}

#[test]
fn a_dead_webhook_goes_if_it_is_only_for_the_operators_groups_or_their_subgroups() {
    let removes = |groups: &[&str], more: Vec<Value>| {
        let mut dead = webhooks(&["missing"]);
        dead["webhooks"][0]["clientConfig"]["service"]["namespace"] = json!("elsewhere");
        dead["webhooks"][0]["rules"] = json!([{ "apiGroups": groups }]);
        world([dead, backend()]).and(more).removes(&orphan(""), "webhooks")
    };
    assert!(removes(&["example.com", "sub.example.com"], vec![]));
    assert!(!removes(&["example.com", "apps"], vec![]));
    assert!(!removes(&["sub.example.com"], vec![crd("sub.example.com", "Other")]));
}

#[test]
fn all_else_in_its_own_namespace_is_named_and_in_a_shared_one_only_what_is_named_like_it() {
    let mut world = world([secret("system", "notes"), secret("system", "oak-certs"), cluster_role("oak-reader", &[])]);
    world.objects.push(running_as("system", "oak-operator", "default").labelled());
    assert_verdict(&world, "notes", "= it is in the install's namespace");
    assert_verdict(&world, "oak-reader", "= its name resembles");

    let shared = world.and([deployment("system", "neighbour")]);
    assert_eq!(shared.verdict(&orphan(""), "notes"), "");
    assert_verdict(&shared, "oak-certs", "= it is in the install's namespace");
}

#[test]
fn a_release_that_held_only_the_operators_objects_is_named() {
    let world = world([widget("db"), secret("apps", "token")].map(|it| in_release(it, "apps", "runners")));
    assert_verdict(&world, "token", "= it is part of the Helm release apps/runners");
}

#[test]
fn parts_in_other_namespaces_and_single_workloads_and_crds_can_be_named() {
    let world =
        world([deployment("apps", "second").labelled(), deployment("apps", "third"), deployment("apps", "other")]);
    let spec = "{deletionPolicy: Orphan, target: {installNamespace: system, workloads: [Deployment/controller, Job/typo], \
        crds: [widgets.example.com], also: [{namespace: apps, selector: {matchLabels: {app: operator}}, workloads: [Deployment/third]}]}}";
    let names = ["controller", "controller-role", WIDGETS, "second", "third", "other", "apps"];
    assert_eq!(names.map(|name| world.removes(spec, name)), [true, true, true, true, true, false, false]);
    assert_eq!(world.plan(spec).warnings, ["There is no Job typo in the namespace system."]);
}

#[test]
fn with_no_controller_the_plan_says_that_only_crds_go() {
    let mut world = World::with([]);
    assert_eq!(world.plan(&orphan("")).warnings, [""; 0]);
    world.remove("controller");
    assert_eq!(
        world.plan(&orphan("")).warnings,
        ["No controller is in the target, so only CRDs and their objects go."]
    );
}

#[test]
fn a_crd_that_another_product_serves_stays_with_its_objects_while_the_rest_goes() {
    let world = world(controller("apps", "rival", &[SERVES])).and([widget("db")]);
    assert_eq!(world.plan(&orphan("")).blockers, []);
    assert_verdict(&world, WIDGETS, "= another product serves it too (Deployment apps/rival)");
    assert!(!world.removes(&orphan(""), "db") && world.removes(&orphan(""), "controller"));

    let same_image = json!([{"image": "registry.invalid/controller:v2"}]);
    let second_install = world.edited("rival", |it| it.set("spec.template.spec.containers", same_image));
    assert_eq!(reasons(&second_install.plan(&orphan("")).blockers), "SharedCRD widgets.example.com");
}

#[test]
fn a_workload_that_reports_on_other_products_kinds_wherever_it_finds_them_does_not_serve_them() {
    let world = world(controller("apps", "queue", &[SERVES, "patch jobs/status.absent.org"]));
    assert!(world.removes(&orphan(""), WIDGETS) && world.plan(&orphan("")).blockers.is_empty());
}

#[test]
fn one_of_kubernetes_own_apis_stays_unless_the_controller_is_named_after_it_or_the_request_names_it() {
    let (routes, rule) = ("routes.lark.x-k8s.io", "watch,patch routes/status.lark.x-k8s.io");
    let world = World::with_rights(&[rule]).and([crd("lark.x-k8s.io", "Route").labelled()]);
    assert_verdict(&world, routes, "= its API is Kubernetes' own");
    let named = orphan("").replacen("target: {", &format!("target: {{crds: [{routes}], "), 1);
    assert!(world.removes(&named, routes));
    let own = world.edited("controller", |it| it.set("spec.template.spec.containers", json!([{"image": "lark"}])));
    assert!(own.removes(&orphan(""), routes));
}

#[test]
fn such_an_api_stays_with_the_controller_gone_too_unless_it_is_all_that_the_target_has() {
    let mut world = World::with([crd("lark.x-k8s.io", "Route").labelled()]);
    world.remove("controller");
    assert!(!world.removes(&orphan(""), "routes.lark.x-k8s.io"));
    world.remove(WIDGETS);
    assert!(world.removes(&orphan(""), "routes.lark.x-k8s.io"));
}

#[test]
fn the_rights_of_a_default_account_go_with_the_only_workload_that_runs_as_it() {
    let world = World::with([account("system", "default"), binding("all", "admin", &["system/default"])]);
    assert!(world.removes(&orphan(""), "all") && !world.removes(&orphan(""), "default"));
    assert_verdict(&world.and([deployment("system", "other")]), "all", "= Deployment system/other stays");
}

#[test]
fn a_lease_in_another_namespace_goes_only_if_a_live_pod_of_the_controller_holds_it() {
    let lease = |name, holder| {
        object("coordination.k8s.io/v1", "Lease", "apps", name).set("spec.holderIdentity", json!(holder))
    };
    let replicas = object("apps/v1", "ReplicaSet", "system", "controller-5f").owned_by("controller");
    let leases = [lease("ours", "controller-5f-abc_1"), lease("a-twins", "controller-5f-xyz_1")];
    let world = world([replicas, pod("system", "controller-5f-abc").owned_by("controller-5f")]).and(leases);
    assert_eq!(["ours", "a-twins"].map(|name| world.removes(&orphan(""), name)), [true, false]);
}

#[test]
fn what_has_its_labels_beyond_the_selectors_reach_is_named() {
    assert_verdict(&world([secret("apps", "far").labelled()]), "far", "= it has the install's labels");
}
