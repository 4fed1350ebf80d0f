//! With a real kubelet, and the operator as a Pod of the image. `make test-node` runs these, one at a time.

mod hooks;
mod jobs;

use crate::support::*;

/// Returns once the operator's Pod leads.
fn with_the_operator() -> Cluster {
    let cluster = Cluster::with_a_node();
    cluster.install_chart(&chart(), &["--wait", "--timeout", "2m"]);
    wait_until("the operator leads", || cluster.exists(LEASE));
    cluster.wait_for_policy();
    cluster
}

const LEASE: &str = "Lease/teardown-system/teardown";

/// Gives a Deployment a shell script to run.
fn running(deployment: Value, script: &str) -> Value {
    let container = json!({"name": "main", "image": "localhost/busybox:1", "command": ["sh", "-c", script]});
    deployment.with(json!({"spec": {"template": {"spec": {"containers": [container]}}}}))
}

fn wait_ready(cluster: &Cluster, deployment: &str) {
    wait_until(&format!("{deployment} is ready"), || cluster.get(deployment)["status"]["readyReplicas"] == 1);
}

#[track_caller]
fn wait_status(cluster: &Cluster, name: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, || Some(cluster.get(&format!("TeardownRequest/{name}"))["status"].take()).filter(&holds))
}

#[track_caller]
fn succeeds(cluster: &Cluster, name: &str) -> Value {
    wait_status(cluster, name, &format!("{name} succeeds"), |status| status["phase"] == "Succeeded")
}
