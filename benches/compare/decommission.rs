//! A whole cluster of 50,000 objects, of which 500 hold something outside.

use std::time::Duration;

use crate::{
    large_cluster::{fill, team},
    measure::{measure, print_table, quiet_cluster, run, runs, through_command_line, through_operator},
    support::*,
};

const CLEANUP: Duration = Duration::from_secs(10);

/// 200 Widgets in chains of two, 150 load balancers, and 150 claims with their volumes.
fn add_holders(cluster: &Cluster) {
    let chain = |i| {
        [
            widget(&team(i), &format!("user-{i}")).with(json!({"spec": {"widgetRef": {"name": format!("used-{i}")}}})),
            widget(&team(i), &format!("used-{i}")),
        ]
    };
    cluster.create_all((0..100).flat_map(chain));
    cluster.create_all((0..150).map(|i| load_balancer(&team(i), &format!("web-{i}")).holding(&[WIDGET_FINALIZER])));
    for i in 0..150 {
        let [claim, _] = cluster.bind(&team(i), &format!("data-{i}"), "Delete");
        cluster.patch(&claim.id(), json!({}).holding(&[WIDGET_FINALIZER]));
    }
}

pub fn large_cluster() {
    let cluster = quiet_cluster();
    cluster.install_widgets();
    fill(&cluster, 0..47_000);
    cluster.create_all((0..500).map(|i| deployment(&team(i), &format!("app-{i}"))));
    cluster.create_all(
        (0..750).map(|i| service_for(&team(i), &format!("app-{i}")).with(json!({"spec": {"clusterIP": "None"}}))),
    );
    wait_until("the Pods are made", || cluster.list("Pod").len() > 500);
    let controller =
        StandIn::new(WIDGET_CONTROLLER, &["Widget", "Service", "PersistentVolumeClaim"]).honours(WIDGET_FINALIZER);
    let _controller = controller
        .cleanup_takes(CLEANUP)
        .cleanup(|api, object| match object["spec"]["volumeName"].as_str() {
            Some(volume) => api.try_delete(&format!("PersistentVolume/{volume}")).is_ok(),
            None => true,
        })
        .start(&cluster);

    add_holders(&cluster);
    let time = |args: &[&str]| measure(&cluster, || run(&cluster, cluster.command("teardown", args)));
    let (plans, scans) = (0..runs()).map(|_| (time(&["decommission", "--dry-run"]), time(&["scan"]))).unzip();
    let (mut typed, mut applied) = (Vec::new(), Vec::new());
    for _ in 0..runs() {
        typed.push(through_command_line(&cluster, &whole(&cluster), &cluster.kubeconfig("cli")));
        add_holders(&cluster);
        applied.push(through_operator(&cluster, &whole(&cluster), &cluster.kubeconfig("operator")));
        assert!(cluster.list("Widget").is_empty() && cluster.list("PersistentVolume").is_empty());
        cluster.delete("TeardownRequest/bench");
        cluster.delete(&format!("Lease/{OPERATOR_NAMESPACE}/teardown"));
        add_holders(&cluster);
    }
    print_table([
        ("teardown decommission --dry-run", plans),
        ("teardown scan", scans),
        ("teardown run", typed),
        ("the operator", applied),
    ]);
    println!("\nThe longest chain of cleanups takes {:?}.", CLEANUP * 2);
}
