//! What other tests rely on when they see that something did not happen.

use crate::support::*;

#[test]
fn a_stand_in_acts_only_while_its_pod_exists() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let kubelet = Kubelet::start(&cluster, "widget-system", Duration::MAX);
    cluster.create_all(["early", "late"].map(|name| object("example.com/v1", "Widget", "default", name)));
    let controller = StandIn::widgets().start(&cluster);

    cluster.patch(WIDGET_CONTROLLER, json!({"spec": {"replicas": 0}}));
    wait_until("the Pod is stopping", || cluster.list("Pod/widget-system")[0].is_terminating());
    cluster.delete("Widget/default/early");
    cluster.wait_gone("Widget/default/early");
    assert!(controller.did("saw Widget/default/early terminating") && controller.did("cleaned up */early"));

    kubelet.set_stop_time(Duration::ZERO);
    wait_until("the Pod is gone", || cluster.list("Pod/widget-system").is_empty());
    cluster.delete("Widget/default/late");
    stays("the late Widget is held", || cluster.exists("Widget/default/late"));
}

#[test]
fn the_garbage_collector_follows_new_kinds_after_restarts() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.install_flux();
    cluster.restart_api_server();
    cluster.restart_controller_manager();
    let owner =
        cluster.create(flux_object("HelmRelease", "default", "app").with(json!({"metadata": {"finalizers": []}})));
    let dependent = cluster.create(secret("default", "app").owned_by(&owner));
    assert!(cluster.snapshot().objects.contains_key(dependent.uid()));

    cluster.delete(&owner.id());

    cluster.wait_gone(&dependent.id());
    wait_until("the audit log shows who took it", || {
        cluster
            .audit()
            .iter()
            .any(|call| call.summary() == "delete secrets/default/app" && call.user == "controller-manager")
    });
}
