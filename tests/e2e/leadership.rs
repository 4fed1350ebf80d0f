//! One replica writes at a time.

use crate::support::*;

const LEASE: &str = "Lease/teardown-system/teardown";

fn leads(operator: &Operator) -> bool {
    operator.http("/metrics").is_some_and(|(_, metrics)| metrics.contains("\nteardown_leader 1\n"))
}

#[test]
fn a_frozen_leader_is_replaced_and_writes_nothing_when_it_wakes() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.install_chart(&chart(), &["--take-ownership"]);
    let mut first = cluster.operator();
    first.flags = ["--lease-duration=6s", "--concurrency=2"].map(String::from).into();
    first.restart();
    let second = cluster.start_installed_operator();
    assert!(leads(&first) && !leads(&second));

    cluster.install_widgets();
    cluster.create_all((0..200).map(|number| widget("default", &format!("w{number:03}"))));
    // However late the signal comes, this one keeps the run from ending.
    let held = cluster.create(widget("default", "x").with(json!({"metadata": {"finalizers": [OTHERS_FINALIZER]}})));
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}"));
    wait_until("the first Widget is gone", || !cluster.exists("Widget/default/w000"));
    first.process().signal(Signal::STOP);

    wait_until("the second leads", || leads(&second));
    teardown.allow(LEASE);
    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
    teardown.succeeds();
    let (holder, calls_before) = (cluster.get(LEASE)["spec"]["holderIdentity"].take(), cluster.audit().len());
    first.process().signal(Signal::CONT);

    assert!(first.process().wait().exits(1).stderr.contains("another replica has taken the Lease"));
    // Its try at renewing is conditional, and is how it learns that it has lost.
    let is_late = |call: &Call| call.user == "operator" && call.is_write() && call.resource != "leases";
    stays("the first wrote nothing more", || !cluster.audit()[calls_before..].iter().any(is_late));
    assert_eq!(cluster.get(LEASE)["spec"]["holderIdentity"], holder);
    let mut writers: Vec<_> = teardown.writes().into_iter().map(|call| call.user).collect();
    writers.dedup();
    assert_eq!(writers, ["operator", "system:serviceaccount:teardown-system:teardown"]);
}

#[test]
fn a_leader_rides_out_an_outage_and_hands_over_when_it_stops() {
    let cluster = Cluster::start();
    let mut leader = cluster.start_operator();
    let code = |operator: &Operator, path| operator.http(path).map(|(code, _)| code);

    cluster.stop_api_server();
    wait_until("it is not ready", || code(&leader, "/readyz") == Some(503));
    assert_eq!(code(&leader, "/healthz"), Some(200));
    cluster.restart_api_server();
    wait_until("it is ready again", || code(&leader, "/readyz") == Some(200) && leads(&leader));

    leader.stop().exits(0);
    assert_eq!(cluster.get(LEASE).text("/spec/holderIdentity"), "");
}
