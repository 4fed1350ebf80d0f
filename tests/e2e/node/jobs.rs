//! The three jobs, and teardown's own install.

use super::*;

/// It stops only once the test has made a file.
const SLOW_TO_STOP: &str = "trap 'until [ -e /node/may-stop ]; do sleep 0.1; done; exit' TERM; sleep inf & wait";
const QUICK_TO_STOP: &str = "trap exit TERM; sleep inf & wait";

fn install_widgets(cluster: &Cluster, script: &str) {
    let mut install = operator_install("widget", &[crd("example.com", "Widget")]);
    let mut controller = running(install.pop().unwrap(), script);
    let pod = &mut controller["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "node", "hostPath": {"path": "/var/lib"}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": "node", "mountPath": "/node"}]);
    cluster.apply_all(install.into_iter().chain([controller]));
    wait_ready(cluster, WIDGET_CONTROLLER);
}

#[test]
#[ignore = "needs root: run `make test-node`"]
fn an_operator_goes_only_after_its_pod_which_is_named_meanwhile() {
    let cluster = with_the_operator();
    install_widgets(&cluster, SLOW_TO_STOP);
    let database = cluster.create(widget("default", "database"));
    let made = cluster.create(config_map("default", "made").owned_by(&database));
    let pod = cluster.list("Pod/widget-system").remove(0);

    cluster.create(request("orphan", &format!("{WIDGETS}\ndeletionPolicy: Orphan\nstuckAfter: 8s")));
    let waiting = wait_status(&cluster, "orphan", "the Pod is named", |it| it.text("/message").contains(pod.name()));
    assert_eq!(waiting["state"], "Running");
    wait_status(&cluster, "orphan", "the Pod is stuck", |it| it["state"] == "Stuck: StillStopping");
    cluster.assert_kept([&database]);
    std::fs::write(Cluster::node_dir().join("may-stop"), "").unwrap();
    succeeds(&cluster, "orphan");

    cluster.assert_gone(&[&pod.id(), WIDGET_CRD]);
    cluster.assert_kept([&made]);
    let events = cluster.kubectl(&["events", "--for", "tdr/orphan", "--types", "Normal"]);
    assert!(events.contains("DrainingFinalizers") && !events.contains(pod.name()), "{events}");

    cluster.cli(&["restore", "orphan", "--yes"]).exits(0);
    wait_ready(&cluster, WIDGET_CONTROLLER);
    let controller = StandIn::widgets().start(&cluster);
    cluster.create(request("delete", &format!("{WIDGETS}\ndeletionPolicy: Delete\nnamespacePolicy: Delete")));
    succeeds(&cluster, "delete");
    assert!(controller.did("cleaned up Widget/default/database"));
    cluster.assert_gone(&[&made.id(), "Namespace/widget-system"]);
}

#[test]
#[ignore = "needs root: run `make test-node`"]
fn a_namespace_and_then_the_cluster_are_emptied_of_mounted_claims_and_load_balancers() {
    let cluster = with_the_operator();
    let cloud =
        StandIn::new("", &["Service"]).unseen().honours("service.kubernetes.io/load-balancer-cleanup").start(&cluster);
    for name in ["shop", "blog"] {
        cluster.create(namespace(name));
        let storage = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": ""});
        let disk = json!({"capacity": {"storage": "1Gi"}, "hostPath": {"path": format!("/var/lib/{name}"), "type": "DirectoryOrCreate"}});
        let wish = json!({"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}});
        let mut app = running(deployment(name, "app"), QUICK_TO_STOP);
        app["spec"]["template"]["spec"]["volumes"] =
            json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        cluster.create_all([
            object("v1", "PersistentVolume", "", name).with(json!({"spec": storage.with(disk)})),
            object("v1", "PersistentVolumeClaim", name, "data").with(json!({"spec": storage.with(wish)})),
            load_balancer(name, "door").holding(&["service.kubernetes.io/load-balancer-cleanup"]),
            app,
        ]);
    }
    ["shop", "blog"].iter().for_each(|name| wait_ready(&cluster, &format!("Deployment/{name}/app")));

    cluster.create(request("shop", "target: {namespaces: {names: [shop]}}\ndeletionPolicy: Delete"));
    succeeds(&cluster, "shop");
    cluster.assert_gone(&["Namespace/shop"]);
    assert!(cloud.did("cleaned up Service/shop/door") && !cloud.did("* Service/blog/door"));

    let uid = cluster.get("Namespace/kube-system").uid().to_owned();
    cluster.create(request("all", &format!("target: {{cluster: {{uid: {uid}}}}}\ndeletionPolicy: Delete")));
    let kept = succeeds(&cluster, "all").items("/plan/kept").iter().map(Value::id).collect::<Vec<_>>();
    cluster.assert_gone(&["Service/blog/door", "PersistentVolumeClaim/blog/data", "Deployment/blog/app"]);
    assert!(cloud.did("cleaned up Service/blog/door") && kept.contains(&"PersistentVolume/blog".into()), "{kept:?}");
}

#[test]
#[ignore = "needs root: run `make test-node`"]
fn the_image_serves_its_metrics_and_an_uninstall_leaves_no_lease() {
    let cluster = with_the_operator();
    let pod = cluster.list("Pod/teardown-system").remove(0);
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    let metrics = cluster.kubectl(&[
        "get",
        "--raw",
        &format!("/api/v1/namespaces/teardown-system/pods/{}:8080/proxy/metrics", pod.name()),
    ]);
    assert!(metrics.contains("teardown_leader 1") && metrics.contains("le=\"0.15\""), "{metrics}");
    let low_port = ["template", &chart(), "--set", "listen.port=80"];
    assert!(cluster.run(cluster.command("helm", &low_port)).exits(1).stderr.contains("port"));

    cluster.helm(&["uninstall", "teardown", "-n", OPERATOR_NAMESPACE, "--wait"]);

    cluster.wait_gone(LEASE);
    cluster.wait_gone(&pod.id());
}
