//! `Orphan` deletes nothing while a copy of the controller can still see it go.

use super::*;

fn running_image(image: &str) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}})
}

/// A workload in a namespace of its own that may do anything.
fn all_powerful(name: &str, image: &str) -> Vec<Value> {
    let adjust = |part: Value| match part.text("/kind") {
        "ClusterRole" => part.with(json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]})),
        "Deployment" => part.with(running_image(image)),
        _ => part,
    };
    operator_install(name, &[]).into_iter().map(adjust).collect()
}

#[test]
fn a_pod_whose_deployment_is_gone_is_waited_for_with_a_warning_against_forcing_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let database = cluster.create(widget("default", "database"));
    let kubelet = Kubelet::start(&cluster, "widget-system", Duration::MAX);
    let controller = StandIn::widgets().start(&cluster);
    let pod = cluster.list("Pod/widget-system").remove(0);
    cluster.delete(WIDGET_CONTROLLER);
    wait_until("the Pod is stopping", || cluster.get(&pod.id()).is_terminating());
    let teardown = widgets(&cluster, "Orphan", "stuckAfter: 1s");

    teardown.submit();
    let status = teardown.wait_status("it stalls", |status| status.is("Stalled"));

    cluster.assert_kept([&database]);
    let stuck = &status["stuck"][0];
    assert_eq!((stuck.id(), stuck.text("/reason")), (pod.id(), "StillStopping"));
    assert!(["forc", "run"].iter().all(|word| stuck.text("/remedy").to_lowercase().contains(word)), "{stuck}");
    kubelet.set_stop_time(Duration::ZERO);
    teardown.succeeds();
    assert!(!controller.did("saw * terminating"), "{:#?}", controller.log());
}

#[test]
fn a_second_copy_with_wildcard_rights_is_known_by_its_image() {
    const IMAGE: &str = "registry.invalid/widget-controller:1.0";
    let cluster = Cluster::start();
    let mut install = operator_install("widget", &[crd("example.com", "Widget")]);
    let controller = install.pop().unwrap().with(running_image(IMAGE));
    cluster.install([install, vec![controller], all_powerful("dashboard", "registry.invalid/dashboard:1.0")].concat());
    cluster.create(widget("default", "database"));
    let teardown = widgets(&cluster, "Orphan", "");
    assert_eq!(ids(&teardown.plan(), "/blockers"), [""; 0], "wildcard rights alone show nothing");

    cluster.install(all_powerful("copy", IMAGE));
    teardown.replan();

    let blocker = refused(&teardown, "SharedCRD");
    assert!(blocker.to_string().contains("copy-controller"), "{blocker}");
}
