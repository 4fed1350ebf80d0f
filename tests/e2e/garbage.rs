//! The corners of Kubernetes' own controllers: what they never collect, empty or stop.

use crate::support::*;

fn rbac(kind: &str, namespace: &str, name: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", kind, namespace, name)
}

#[test]
fn delete_takes_what_the_collector_would_not_and_leaves_what_an_orphan_finalizer_keeps() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let owner = cluster.create(widget("default", "owner"));
    let keeper = widget("default", "keeper").with(json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "orphan"]}}));
    let keeper = cluster.create(keeper);
    let at_lost_version = owner.with(json!({"apiVersion": "example.com/v1alpha1"}));
    let workload = cluster.patch(WIDGET_CONTROLLER, json!({"metadata": {"finalizers": ["orphan"]}}));
    let account = cluster.get("ServiceAccount/widget-system/widget-controller");
    let made = [
        rbac("ClusterRole", "", "made").owned_by(&owner),
        secret("default", "old").owned_by(&at_lost_version),
        rbac("ClusterRole", "", "of-the-install").owned_by(&account),
    ];
    let (made, kept) = (cluster.create_all(made), cluster.create(secret("default", "kept").owned_by(&keeper)));
    cluster.restart_controller_manager();
    let controller = StandIn::widgets().start(&cluster);

    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete")));
    teardown.allow("Pod/widget-system/*");
    teardown.run(&["--backup", "b"]).exits(0);

    assert!(controller.did("cleaned up Widget/default/keeper"));
    made.iter().for_each(|object| cluster.assert_gone(&[&object.id()]));
    cluster.assert_kept([&kept]);
    teardown.assert_wrote_in_order(&[
        "delete widgets/default/owner",
        "patch deployments/widget-system/widget-controller",
        "delete clusterroles/of-the-install",
    ]);
    cluster.assert_gone(&[&workload.id()]);
    assert_eq!(cluster.list("ReplicaSet/widget-system").len(), 1);

    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0);
    assert_eq!(cluster.get(&keeper.id()).finalizers(), keeper.finalizers());
}

#[test]
fn a_stateful_set_whose_pods_are_all_unready_is_stopped() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let shards = deployment("widget-system", "shards");
    cluster.create(shards.with(json!({
        "kind": "StatefulSet", "metadata": {"labels": {"app": "widget"}},
        "spec": {"replicas": 2, "serviceName": "shards"},
    })));
    let set_ready = |ready: &str| {
        let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]});
        cluster.patch_status("Pod/widget-system/shards-0", status);
    };
    wait_until("the first Pod is there", || cluster.exists("Pod/widget-system/shards-0"));
    set_ready("True");
    wait_until("the second Pod is there", || cluster.exists("Pod/widget-system/shards-1"));
    set_ready("False");

    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    teardown.allow("Pod/widget-system/shards-*");
    let role = yaml(&cluster.cli(&["plan", "-f", &teardown.file, "-o", "rbac"]).exits(0).stdout);
    let has = |rule: &Value, list, item: &str| rule.items(list).contains(&item.into());
    assert!(role.items("/rules").iter().any(|rule| has(rule, "/resources", "pods") && has(rule, "/verbs", "delete")));
    teardown.run(&[]).exits(0);

    assert_eq!(cluster.list("Pod/widget-system"), [] as [Value; 0]);
}

#[test]
fn a_namespace_that_would_hang_or_waits_for_another_controller_says_so() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.create(namespace("widget-system").with(json!({"spec": {"finalizers": ["example.org/quota"]}})));
    cluster.install_widgets();
    let definition = cluster.apply_all([crd("example.org", "Note")]).remove(0).id();
    cluster.create(object("example.org/v1", "Note", "widget-system", "a"));
    // The preferred version needs the webhook, and the stored one does not.
    let (versions, dead) = ([crd_version("v1", true), crd_version("v2", false)], service_for("default", "absent"));
    cluster.patch(&definition, json!({"spec": {"versions": versions, "conversion": conversion_calling(&dead)}}));
    let list = || cluster.call("GET", "/apis/example.org/v2/notes?limit=9", &Value::Null);
    let is_preferred = |group: &Value| group.name() == "example.org" && group.text("/versions/0/version") == "v2";
    wait_until("v2 is preferred", || cluster.discovery().items("/items").iter().any(is_preferred));
    wait_until("v2 fails", || list().is_err_and(|failure| failure.message.contains("conversion")));
    let spec = format!("{WIDGETS}\ndeletionPolicy: Delete\nnamespacePolicy: Delete\nstuckAfter: 1s");
    let file = cluster.request_file("widgets", &spec);

    let blocked = cluster.cli(&["plan", "-f", &file]).exits(3);
    blocked
        .says("its deletion would hang, since its notes.example.org")
        .says("has example.org/quota in spec.finalizers");

    cluster.patch(&definition, json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}));
    wait_until("it converts", || list().is_ok());
    let teardown = cluster.submit("widgets", &spec);
    let stuck = teardown.is_stuck_on("Namespace/widget-system", "ForeignFinalizer");
    assert!(stuck.text("/message").contains("example.org/quota"), "{stuck}");
    wait_until("Kubernetes is done", || cluster.get("Namespace/widget-system").items("/spec/finalizers").len() == 1);
    let released = cluster
        .get("Namespace/widget-system")
        .with(json!({"metadata": {"resourceVersion": null}, "spec": {"finalizers": []}}));
    cluster.call("PUT", "/api/v1/namespaces/widget-system/finalize", &released).unwrap();
    teardown.succeeds();
}

#[test]
fn what_may_hide_a_dependent_blocks_unless_the_collector_can_be_told_to_orphan_it() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.apply_all([crd("example.com", "Fleet").with(json!({"spec": {"scope": "Cluster"}}))]);
    let fleet = cluster.create(object("example.com/v1", "Fleet", "", "all"));
    let owner = cluster.create(widget("default", "a"));
    let hidden = [secret("default", "hidden").owned_by(&owner), secret("widget-system", "far").owned_by(&fleet)];
    let hidden = cluster.create_all(hidden);
    cluster.restart_controller_manager();
    let grant = |scope: &str, namespace: &str, groups: &[&str]| {
        let rules = json!({"rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]});
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": scope, "name": "narrow"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "narrow"}],
        });
        let binding = rbac(&format!("{scope}Binding"), namespace, "narrow").with(binding);
        cluster.apply_all([rbac(scope, namespace, "narrow").with(rules), binding]);
    };
    cluster.create(object("v1", "ServiceAccount", "default", "narrow"));
    grant("ClusterRole", "", &["example.com", "apiextensions.k8s.io"]);
    let run = |filters: &str, policy: &str| {
        let spec = format!("target: {{resources: [{filters}]}}\ndeletionPolicy: {policy}");
        let file =
            cluster.request_file("narrow", &format!("{spec}\nserviceAccount: {{namespace: default, name: narrow}}"));
        cluster.cli(&["run", "--yes", "-f", &file])
    };
    let (widgets, fleets) = ("{kind: Widget, namespace: default}", "{kind: Fleet, namespace: '*'}");

    run(widgets, "Delete").exits(3).says("cannot be listed, so the plan could miss objects");
    let dead = cluster.create(api_service_calling(&service_for("default", "absent"), "metrics.example.org"));
    cluster.wait_for_stale_discovery("metrics.example.org");
    run("{group: metrics.example.org, namespace: default}", "Orphan").exits(3).says("StaleDiscovery");
    assert!(cluster.target_writes().is_empty());

    // The operator may have made objects behind the API that is down.
    let role = cluster.list("ClusterRole").into_iter().find(|role| role.label("app") == Some("widget")).unwrap();
    let more = json!({"apiGroups": ["metrics.example.org"], "resources": ["alarms"], "verbs": ["create", "patch"]});
    cluster.patch(&role.id(), json!({"rules": ([role.items("/rules"), &[more]].concat())}));
    let whole = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    cluster.cli(&["plan", "-f", &whole]).exits(3).says("what the operator made in it cannot be read");
    cluster.delete(&dead.id());

    // Secrets can now be listed beside the Widget, but not wherever the Fleet may own some.
    grant("Role", "default", &["*"]);
    run(&format!("{fleets}, {widgets}"), "Delete").exits(3).says("forbidden");
    run(&format!("{fleets}, {widgets}"), "Orphan").exits(0);
    stays("their dependents stay", || hidden.iter().all(|secret| cluster.get(&secret.id()).owners().is_empty()));
}
