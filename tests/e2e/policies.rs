//! Policies may not contradict each other, and once a teardown has begun they may only soften.

use crate::support::*;

/// A request under Delete whose controller runs, and never answers.
fn unanswered<'c>(cluster: &'c Cluster, more: &str) -> (Kubelet, Teardown<'c>, Value) {
    let kubelet = Kubelet::start(cluster, "widget-system", Duration::ZERO);
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete\nstuckAfter: 1s\n{more}"));
    let stuck = teardown.is_stuck_on("Widget/default/a", "CleanupPending");
    (kubelet, teardown, stuck)
}

fn skipped(status: &Value) -> Vec<String> {
    status.items("/skippedCleanups").iter().map(|it| format!("{} {}", it.text("/reason"), it.id())).collect()
}

#[test]
fn a_controller_that_never_answers_stalls_the_request_until_its_finalizer_is_forced() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create_all([widget("default", "a"), widget("default", "b")]);
    let (_kubelet, teardown, stuck) = unanswered(&cluster, "");
    let holds_its_finalizer = |id| cluster.get(id).finalizers() == [WIDGET_FINALIZER];

    stays("it is stalled", || teardown.status().is("Stalled") && holds_its_finalizer("Widget/default/a"));
    assert!(teardown.writes().iter().all(|call| call.verb == "delete" && call.resource == "widgets"));

    teardown.paste(&stuck, "force");
    cluster.wait_gone("Widget/default/a");
    let other = teardown.is_stuck_on("Widget/default/b", "CleanupPending");
    assert!(holds_its_finalizer("Widget/default/b"));
    teardown.paste(&other, "force");

    let status = teardown.succeeds();
    assert_eq!(skipped(&status), ["Forced Widget/default/a", "Forced Widget/default/b"]);
    assert!(status.text("/message").contains("2 cleanups skipped"), "{status}");
}

#[test]
fn in_mid_run_a_request_may_change_to_orphan_but_never_to_destroy_more() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let owners = cluster.create_all([widget("default", "a"), widget("default", "exempt")]);
    let made = cluster.create_all(owners.iter().map(|owner| config_map("default", owner.name()).owned_by(owner)));
    cluster.restart_controller_manager();
    let (_kubelet, teardown, _) = unanswered(&cluster, "orphan: [{kind: Widget, namespace: default, name: exempt}]");
    let assert_refused = |change: Value, advice: &str| {
        let refusal = cluster.try_patch(&teardown.id, json!({"spec": change})).expect_err(advice).message;
        assert!(refusal.contains(advice) && refusal.contains("make a new request"), "{refusal}");
    };

    assert_refused(json!({"orphan": null}), "orphan may only gain entries");
    assert_refused(json!({"crdPolicy": "Delete"}), "crdPolicy may only change towards Keep");
    assert_refused(json!({"namespacePolicy": "DeleteIfEmpty"}), "namespacePolicy may only change towards Keep");

    teardown.edit(json!({"deletionPolicy": "Orphan", "orphan": null}));
    assert_refused(json!({"deletionPolicy": "Delete"}), "deletionPolicy may only change from Delete to Orphan");

    assert_eq!(skipped(&teardown.succeeds()), ["Orphaned Widget/default/a"]);
    cluster.assert_kept(&made);
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}

#[test]
fn the_api_server_refuses_contradictions_and_says_what_to_write() {
    let cluster = Cluster::start();
    cluster.install_api();
    let objects = "target: {resources: [{kind: Widget, namespace: default}]}";
    let contradictions = [
        (WIDGETS, "Delete\ncrdPolicy: Keep", "write deletionPolicy: Orphan, or remove crdPolicy"),
        (WIDGETS, "Orphan\norphan: [{namespace: default}]", "remove it, or write deletionPolicy: Delete"),
        (WIDGETS, "Delete\norphan: [{namespace: '*'}]", "write a kind, or one namespace"),
        (WIDGETS, "Delete\nfinalizers: {force: [{name: 'example.com/*'}]}", "write the finalizer's exact name"),
        (WIDGETS, "Delete\nfinalizers: {own: ['*']}", "write a name or a domain"),
        (WIDGETS, "Delete\nstuckAfter: '5'", "write a duration with a unit"),
        (objects, "Delete\ncrdPolicy: Delete", "remove crdPolicy and namespacePolicy"),
        (objects, "Delete\nnamespacePolicy: Delete", "remove crdPolicy and namespacePolicy"),
        ("target: {profiles: [flux]}", "Delete\nnamespacePolicy: Delete", "write target.installNamespace"),
        ("target: {profiles: [flux], resources: [{namespace: a}]}", "Delete", "or make two requests"),
    ];
    for (target, policies, advice) in contradictions {
        let refused = request("widgets", &format!("{target}\ndeletionPolicy: {policies}"));
        let refusal = cluster.try_create(&refused).expect_err(advice).message;
        assert!(refusal.contains(advice), "{refusal}");
    }

    let unstarted = cluster.create(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    cluster.patch(&unstarted.id(), json!({"spec": {"deletionPolicy": "Delete", "namespacePolicy": "Delete"}}));
}

#[test]
fn helm_waits_until_a_request_in_its_chart_has_succeeded() {
    let cluster = Cluster::start();
    let mut operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let request = request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete"));
    cluster.write("chart/Chart.yaml", "{apiVersion: v2, name: removal, version: 1.0.0}");
    cluster.write("chart/templates/request.yaml", serde_saphyr::to_string(&request).unwrap());
    let teardown = cluster.prepare(request);
    operator.kill();

    let mut helm = cluster.spawn(cluster.command("helm", &["install", "removal", "./chart", "--wait"]));
    wait_until("the request is there", || cluster.exists(&teardown.id));
    stays("Helm waits for a request that nobody has seen", || helm.exit_status().is_none());
    operator.restart();
    teardown.reaches("DrainingFinalizers");
    stays("Helm waits for the cleanup", || helm.exit_status().is_none());
    let _controller = StandIn::widgets().start(&cluster);

    helm.wait().exits(0);
    assert_eq!(teardown.status()["phase"], "Succeeded");
    teardown.succeeds();
}
