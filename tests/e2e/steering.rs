//! Previewing, pausing and stopping a request.

use crate::support::*;

/// A teardown that waits for its controller's Pod, until the kubelet lets that go.
fn held_in_mid_run(cluster: &Cluster) -> (Kubelet, Teardown<'_>, Value) {
    cluster.install_widgets();
    let kubelet = Kubelet::start(cluster, "widget-system", Duration::MAX);
    let widget = cluster.create(widget("default", "a"));
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    wait_until("the Pod is stopping", || cluster.list("Pod/widget-system")[0].is_terminating());
    (kubelet, teardown, widget)
}

fn let_the_pod_go(cluster: &Cluster, kubelet: &Kubelet) {
    kubelet.set_stop_time(Duration::ZERO);
    wait_until("the Pod is gone", || cluster.list("Pod/widget-system").is_empty());
}

#[test]
fn a_dry_run_writes_nothing_and_switching_it_off_runs_its_plan() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\ndryRun: true"));
    let planned = teardown.reaches("Planned");

    assert!(planned.is("Planned") && planned.is("Ready") && !planned.is("Complete"), "{planned}");
    let the_widget = json!({"action": "Orphan", "group": "example.com", "kind": "Widget", "count": 1});
    assert!(planned.items("/plan/counts").contains(&the_widget), "{planned}");
    stays("nothing is written", || teardown.writes().is_empty());

    teardown.edit(json!({"dryRun": false}));
    assert_eq!(teardown.succeeds()["plan"]["digest"], planned["plan"]["digest"]);
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}

#[test]
fn a_suspended_request_pauses_and_goes_on_when_resumed() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let (kubelet, teardown, widget) = held_in_mid_run(&cluster);

    teardown.edit(json!({"suspend": true}));
    teardown.wait_status("suspended", |status| status.condition("Reconciling")["reason"] == "Suspended");
    let written = teardown.writes().len();
    let_the_pod_go(&cluster, &kubelet);

    stays("nothing more is written", || teardown.writes().len() == written);
    cluster.assert_kept([&widget]);

    teardown.edit(json!({"suspend": false}));
    teardown.succeeds();
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}

#[test]
fn deleting_a_request_stops_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let (kubelet, teardown, widget) = held_in_mid_run(&cluster);
    let written = teardown.writes().len();

    cluster.delete(&teardown.id);
    cluster.assert_gone(&[&teardown.id]);
    // The operator learns of requests in order, so it has seen the deletion once it answers this one.
    cluster.submit("later", "target: {apiGroups: [absent.example.org]}\ndeletionPolicy: Orphan").reaches("Skipped");
    let_the_pod_go(&cluster, &kubelet);

    stays("nothing more is written", || teardown.writes().len() == written);
    assert_eq!(cluster.get(&widget.id()).finalizers(), [WIDGET_FINALIZER]);
}
