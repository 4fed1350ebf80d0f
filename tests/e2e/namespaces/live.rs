//! Offboarding: cleanups run while what they need is there, and then the namespace goes.

use super::spec_for;
use crate::support::*;

/// Its cleanup needs the Secret `credential` beside the Widget, and no field says so.
fn needy_controller(cluster: &Cluster) -> Running {
    let has_credential =
        |api: &Acting, widget: &Value| api.exists(&format!("Secret/{}/credential", widget.namespace()));
    StandIn::widgets().cleanup_takes(Duration::from_secs(1)).cleanup(has_credential).start(cluster)
}

fn preview(cluster: &Cluster, name: &str, env: &str) -> Vec<Value> {
    let home = cluster.create(namespace(name).with(json!({"metadata": {"labels": {"env": env}}})));
    [vec![home], cluster.create_all([secret(name, "credential"), widget(name, "bucket")])].concat()
}

#[test]
fn previews_go_by_label_and_one_that_is_stuck_holds_up_no_other() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let mut kept = cluster.install_widgets();
    kept.extend(preview(&cluster, "prod", "prod"));
    for name in ["pr-1", "pr-2"] {
        preview(&cluster, name, "preview");
    }
    cluster.patch("Namespace/default", json!({"metadata": {"labels": {"env": "preview"}}}));
    cluster.install([deployment("pr-1", "web")]);
    let [claim, volume] = cluster.bind("pr-2", "data", "Delete");
    let controller = needy_controller(&cluster);

    let spec =
        "target: {namespaces: {selector: {matchLabels: {env: preview}}}}\ndeletionPolicy: Delete\nstuckAfter: 3s";
    let teardown = cluster.submit("previews", spec);
    cluster.wait_gone("Namespace/pr-1");
    teardown.is_stuck_on(&volume.id(), "CleanupPending");
    cluster.assert_gone(&[&claim.id()]);
    assert!(!cluster.get("Namespace/pr-2").is_terminating());
    cluster.delete(&volume.id());
    teardown.succeeds();
    assert!(teardown.why_kept("Namespace/default").contains("never deleted"));
    assert!(controller.did("cleaned up Widget/pr-1/bucket") && controller.did("cleaned up Widget/pr-2/bucket"));
    cluster.assert_kept(&kept);

    cluster.cli(&["restore", "previews", "--yes"]).exits(0);
    assert!(
        ["Secret/pr-1/credential", "Widget/pr-2/bucket", "Deployment/pr-1/web"].iter().all(|id| cluster.exists(id))
    );
}

#[test]
fn the_nightly_example_takes_only_what_is_old_enough() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let _controller = needy_controller(&cluster);
    let manifests = cluster
        .apply_all(yaml_documents(&std::fs::read_to_string(repository("examples/nightly-previews.yaml")).unwrap()));
    let of_kind = |kind: &str| manifests.iter().find(|it| it["kind"] == kind).unwrap();
    let file = cluster.write("request.yaml", of_kind("ConfigMap").text("/data/request.yaml"));
    let args = of_kind("CronJob").items("/spec/jobTemplate/spec/template/spec/containers/0/args").iter();
    let args: Vec<_> = args
        .map(|arg| arg.text("").replace("/request/request.yaml", &file).replace("/backups/$(POD)", "night"))
        .collect();
    let account =
        cluster.kubeconfig_of_account(of_kind("ServiceAccount").namespace(), of_kind("ServiceAccount").name());
    let tonight = || {
        let mut command = cluster.command("teardown", &[]);
        command.args(&args).env("KUBECONFIG", &account);
        cluster.run(command)
    };
    let old = preview(&cluster, "pr-1", "preview");
    tonight().exits(0).says("it is younger than olderThan");
    cluster.assert_kept(&old);

    std::thread::sleep(Duration::from_secs(12));
    let young = preview(&cluster, "pr-2", "preview");
    cluster.write("request.yaml", of_kind("ConfigMap").text("/data/request.yaml").replace("7d", "12s"));
    tonight().exits(0).says("Succeeded");
    cluster.assert_gone(&["Namespace/pr-1"]);
    cluster.assert_kept(&young);
}

#[test]
fn orphan_destroys_nothing_outside_and_runs_no_cleanup() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    preview(&cluster, "shop", "prod");
    let [claim, volume] = cluster.bind("shop", "data", "Delete");
    let controller = needy_controller(&cluster);

    let teardown = cluster.submit("shop", &spec_for(&["shop", "shpo"], "deletionPolicy: Orphan"));
    let blocker = teardown.is_blocked("WouldDestroy");
    assert!(blocker.id() == claim.id() && teardown.writes().is_empty());
    teardown.allow(&volume.id());
    teardown.paste(&blocker, "Retain");
    let status = teardown.succeeds();
    assert!(status["plan"]["warnings"].to_string().contains("There is no namespace shpo"));
    assert!(!controller.did("cleaned up *"));
    cluster.assert_kept([&volume]);
}

#[test]
fn an_operator_that_serves_others_is_in_use_and_protected_namespaces_are_refused() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "elsewhere"));
    let remove = |name: &str| cluster.cli(&["remove", &format!("namespace/{name}"), "--delete", "--yes"]);

    remove("widget-system").exits(3).says("InUse Widget default/elsewhere");
    remove("kube-system").fails(2, "never deleted");
    remove("missing").fails(2, "there is no Namespace missing");
    assert!(cluster.try_create(&request("system", &spec_for(&["default"], "deletionPolicy: Delete"))).is_err());
    assert!(
        cluster.try_create(&request("all", "target: {namespaces: {olderThan: 1h}}\ndeletionPolicy: Delete")).is_err()
    );
    cluster.submit("own", &spec_for(&[OPERATOR_NAMESPACE], "deletionPolicy: Delete")).is_blocked("OwnInstall");
    assert!(cluster.target_writes().is_empty());
}

#[test]
fn a_deletion_that_a_dead_webhook_would_hang_is_not_begun() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.apply_all([crd("example.com", "Widget"), namespace("shop")]);
    let trial = cluster.path_of(&cluster.create(widget("shop", "plain").holding(&[]))) + "?dryRun=All";
    cluster.create(webhook_calling(&service_for("default", "missing"), "guard", "example.com"));
    wait_until("the webhook is in force", || cluster.call("DELETE", &trial, &Value::Null).is_err());

    let teardown = cluster.submit("shop", &spec_for(&["shop"], "deletionPolicy: Delete"));
    let stuck = teardown.is_stuck("BlockedByWebhook");
    assert!(!cluster.get("Namespace/shop").is_terminating());
    teardown.paste(&stuck, "delete");
    teardown.succeeds();
}

#[test]
fn a_pod_on_a_missing_node_is_reported_once_kubernetes_has_begun_to_delete_it() {
    let cluster = Cluster::start();
    cluster.create_namespace("shop");
    let spec =
        json!({"nodeName": "gone", "terminationGracePeriodSeconds": 1, "containers": [{"name": "a", "image": "a"}]});
    cluster.create(object("v1", "Pod", "shop", "db").with(json!({"spec": spec})));

    let mut run = cluster.spawn(cluster.command("teardown", &["remove", "ns/shop", "--delete", "--yes"]));

    wait_until("it names the Pod", || run.stdout().contains("NodeDown Pod shop/db"));
    cluster.kubectl(&["delete", "pod/db", "--namespace", "shop", "--force", "--grace-period=0"]);
    run.wait().exits(0);
}
