//! What an operator makes for itself at run time, which carries none of the install's labels.

use crate::support::*;

fn install_with_service(cluster: &Cluster) -> Value {
    cluster.install_widgets();
    let labels = json!({"metadata": {"labels": {"app": "widget"}}});
    cluster.create(service_for("widget-system", "widget-controller").with(labels))
}

fn lease(name: &str, holder: &str) -> Value {
    object("coordination.k8s.io/v1", "Lease", "widget-system", name).with(json!({"spec": {"holderIdentity": holder}}))
}

#[test]
fn its_lease_and_its_finalizers_on_built_in_kinds_go_and_those_objects_stay() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let pod = cluster.list("Pod/widget-system").remove(0);
    let leader = cluster.create(lease("leader", &format!("{}_0f3a", pod.name())));
    let other_lease = cluster.create(lease("other", "other-5d4f8-x7k2p_0f3a"));
    let held = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "other.org/hold"]}});
    let held =
        cluster.create_all([secret("default", "used"), object("v1", "Node", "", "a")].map(|o| o.with(held.clone())));

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.succeeds();

    cluster.assert_gone(&[&leader.id()]);
    cluster.assert_kept(held.iter().chain([&other_lease]));
    for object in &held {
        assert_eq!(teardown.actions(&object.id()), ["RemoveFinalizers"]);
        assert_eq!(cluster.get(&object.id()).finalizers(), ["other.org/hold"]);
    }
}

#[test]
fn a_webhook_that_it_makes_again_goes_after_it_stops_and_before_it_can_block() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let webhook = webhook_calling(&install_with_service(&cluster), "widgets", "example.com");
    cluster.create_all([widget("default", "a"), webhook.clone()]);
    let kubelet = Kubelet::start(&cluster, "widget-system", Duration::MAX);
    let controller = StandIn::widgets().recreates(webhook.clone()).start(&cluster);

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.allow(&webhook.id());
    wait_until("the stopping controller has made it again", || controller.did("recreated *"));
    kubelet.set_stop_time(Duration::ZERO);
    teardown.succeeds();

    cluster.assert_gone(&[&webhook.id(), WIDGET_CRD]);
    teardown.assert_wrote_in_order(&[
        "patch deployments/widget-system/widget-controller",
        "delete validatingwebhookconfigurations/widgets",
        "patch widgets/default/a",
    ]);
}

#[test]
fn its_api_service_goes_with_its_backend_so_that_the_namespace_can_go() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let api = cluster.create(api_service_calling(&install_with_service(&cluster), "metrics.example.net"));
    cluster.wait_for_stale_discovery("metrics.example.net");

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\nnamespacePolicy: Delete"));
    teardown.succeeds();

    cluster.assert_gone(&[&api.id(), "Namespace/widget-system"]);
    teardown.assert_wrote_in_order(&[
        "delete apiservices/v1.metrics.example.net",
        "delete services/widget-system/widget-controller",
        "delete namespaces/widget-system",
    ]);
}
