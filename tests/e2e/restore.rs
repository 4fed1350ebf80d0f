//! `restore` puts back what a teardown removed, however far that came, and overwrites nothing.

use std::io::{Read, Write};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use sha2::{Digest, Sha256};

use crate::support::*;

/// An object without what the API server and controllers set.
fn essence(object: &Value) -> Value {
    object.with(json!({"status": null, "metadata": null, "spec": {"clusterIP": null, "clusterIPs": null}})).with(
        json!({
            "labels": object["metadata"]["labels"],
            "finalizers": object["metadata"]["finalizers"],
        }),
    )
}

#[track_caller]
fn assert_back(cluster: &Cluster, objects: &[Value]) {
    for object in objects {
        assert_eq!(essence(&cluster.get(&object.id())), essence(object), "{}", object.id());
    }
}

#[track_caller]
fn assert_owns(cluster: &Cluster, owner: &str, dependent: &str) {
    let dependent = cluster.get(dependent);
    assert_eq!(dependent.owners().iter().map(|it| it.text("/uid")).collect::<Vec<_>>(), [cluster.get(owner).uid()]);
}

/// A Widget with a status, a Widget that it owns, and a ConfigMap that the second one made.
fn widget_family(cluster: &Cluster) -> Vec<Value> {
    let install = cluster.install_widgets();
    let parent = cluster.create(widget("default", "parent").with(json!({"spec": {"size": 3}})));
    cluster.patch_status(&parent.id(), json!({"cloudId": "vol-1", "observedGeneration": 1}));
    let child = cluster.create(widget("default", "child").owned_by(&parent));
    let made = cluster.create(config_map("default", "made").owned_by(&child));
    [install, vec![parent, child, made]].concat()
}

#[test]
fn flux_comes_back_as_it_was_with_its_controllers_last() {
    let cluster = Cluster::start();
    let mut objects = cluster.install_flux();
    objects.extend(cluster.create_all(
        ["GitRepository", "Kustomization", "HelmRelease"].map(|kind| flux_object(kind, "flux-system", "fleet")),
    ));
    let inventory = json!({"entries": [{"id": "flux-system_helm-controller_apps_Deployment", "v": "v1"}]});
    cluster.patch_status("Kustomization/flux-system/fleet", json!({"inventory": inventory}));
    let released = json!([{
        "type": "Released", "status": "True", "reason": "InstallSucceeded", "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }]);
    cluster.patch_status("HelmRelease/flux-system/fleet", json!({"conditions": released}));
    let objects: Vec<_> = objects.iter().map(|object| cluster.get(&object.id())).collect();
    let teardown = cluster.prepare(request("flux", &format!("{FLUX}\ndeletionPolicy: Orphan")));
    cluster.cli(&["scan"]).exits(0);
    assert!(cluster.audit().iter().filter(|call| call.by_product()).all(|call| ["get", "list"].contains(&&*call.verb)));
    teardown.run(&["--backup", "flux.backup"]).exits(0);
    let restore = ["restore", "--backup", "flux.backup", "--yes"];

    let removal = cluster.target_writes().len();
    cluster.cli(&restore[..3]).fails(2, "give --yes").says("+ create: 4 Deployment").says(&cluster.address());
    assert_eq!(cluster.target_writes().len(), removal);
    cluster.cli(&restore).exits(0).says(&format!("Restored {} objects", objects.len() - 1));

    assert_back(&cluster, &objects);
    assert_eq!(cluster.get("Kustomization/flux-system/fleet")["status"]["inventory"], inventory);
    assert!(cluster.get("HelmRelease/flux-system/fleet").is("Released"), "or it would never be Ready again");
    wait_until("the controllers have Pods", || cluster.list("Pod/flux-system").len() == 4);
    let writes = cluster.target_writes();
    assert!(writes.iter().rev().take(4).all(|call| call.resource == "deployments"));

    cluster.patch("GitRepository/flux-system/fleet", json!({"spec": {"interval": "1h"}}));
    cluster.cli(&restore).exits(0).says("Nothing to restore");
    assert_eq!(cluster.target_writes().len(), writes.len());
}

#[test]
fn the_operators_record_outlives_its_request_and_a_restore_that_failed_can_be_repeated() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let objects = widget_family(&cluster);
    let settings = config_map("widget-system", "settings").with(json!({"metadata": {"labels": {"app": "widget"}}}));
    cluster.create(settings.owned_by(&cluster.get(WIDGET_CONTROLLER)));
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\nnamespacePolicy: Delete"));
    teardown.succeeds();
    cluster.delete(&teardown.id);
    cluster.assert_gone(&["Namespace/widget-system"]);
    let rule = "rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]";
    let dead_webhook = cluster.apply(&format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: dead}},
          webhooks: [{{name: dead.example.org, sideEffects: None, admissionReviewVersions: [v1], {rule},
                      clientConfig: {{service: {{namespace: default, name: missing}}}}}}]}}"
    ));
    let may_deploy = || {
        cluster
            .call("POST", "/apis/apps/v1/namespaces/default/deployments?dryRun=All", &deployment("default", "a"))
            .is_ok()
    };
    wait_until("the webhook refuses", || !may_deploy());

    let first = cluster.cli(&["restore", "widgets", "--yes", "-o", "json"]).exits(1).json();
    assert_eq!(first.items("/failed").iter().map(Value::id).collect::<Vec<_>>(), [WIDGET_CONTROLLER]);
    cluster.delete(&dead_webhook.id());
    wait_until("the webhook is gone", may_deploy);
    cluster.cli(&["restore", "widgets", "--yes"]).exits(0).says("Restored 1 object");

    assert_back(&cluster, &objects);
    assert_eq!(cluster.get("Widget/default/parent")["status"], json!({"cloudId": "vol-1"}));
    assert_owns(&cluster, "Widget/default/parent", "Widget/default/child");
    assert_owns(&cluster, "Widget/default/child", "ConfigMap/default/made");
    assert_owns(&cluster, WIDGET_CONTROLLER, &settings.id());

    let uid =
        cluster.list(&format!("Secret/{OPERATOR_NAMESPACE}"))[0].label("teardown.dev/request-uid").unwrap().to_owned();
    cluster.kubectl(&["-n", OPERATOR_NAMESPACE, "delete", "secrets", "-l", &format!("teardown.dev/request-uid={uid}")]);
    cluster.cli(&["restore", "widgets", "--yes"]).fails(1, "no backup of a request named widgets");
}

#[test]
fn a_teardown_that_stopped_halfway_is_taken_back_and_does_not_go_on() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let mut objects = widget_family(&cluster);
    cluster.apply_all([crd("kustomize.toolkit.fluxcd.io", "Kustomization")]);
    let manager = cluster.create(
        object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "default", "fleet")
            .with(json!({"spec": {"prune": true}})),
    );
    cluster
        .patch_status(&manager.id(), json!({"inventory": {"entries": [{"id": "default_parent_example.com_Widget"}]}}));
    let held = cluster.create(widget("default", "held").with(json!({"metadata": {"finalizers": [OTHERS_FINALIZER]}})));
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}"));
    teardown.is_stuck("ForeignFinalizer");
    cluster.wait_gone("Widget/default/parent");
    cluster.cli(&["status", "widgets"]).fails(3, "stalled").says("Still suspended").says("Kustomization default/fleet");
    let restore = || cluster.cli(&["restore", "widgets", "--yes"]);

    restore().fails(3, "pause it first");
    teardown.edit(json!({"suspend": true}));
    teardown.check(&teardown.wait_status("paused", |status| !status.is("Stalled")));
    let first = restore().fails(3, "1 object cannot be restored yet").says("Widget default/held is still terminating");
    let first =
        first.says("~ resume: Kustomization default/fleet").says("~ start: Deployment widget-system/widget-controller");
    first.says("webhooks were not brought back yet (2 changes)");
    assert_eq!(cluster.get(WIDGET_CONTROLLER)["spec"]["replicas"], 0);
    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
    restore().exits(0).says("Restored 1 object");

    objects.extend([manager, held]);
    assert_back(&cluster, &objects);
    assert_owns(&cluster, "Widget/default/child", "ConfigMap/default/made");
    teardown.edit(json!({"suspend": false}));
    teardown.is_blocked("RecordUnusable");
    assert_back(&cluster, &objects);
}

#[test]
fn after_a_cleanup_it_says_what_does_not_come_back() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let database = cluster.create(widget("default", "database"));
    let size = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    cluster.create(object("v1", "PersistentVolumeClaim", "default", "data").with(size).owned_by(&database));
    let password = cluster.create(secret("default", "password").owned_by(&database));
    cluster.restart_controller_manager();
    let _controller = StandIn::widgets().start(&cluster);
    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete")));
    teardown.run(&["--backup", "widgets.backup"]).exits(0);

    let output = cluster.cli(&["restore", "--backup", "widgets.backup", "--yes"]).exits(0);

    let output = output.says("Cannot be brought back (1) PersistentVolumeClaim default/data");
    output.says("Cloud resources and data that they destroyed do not come back");
    assert_back(&cluster, &[database, password]);
    assert_owns(&cluster, "Widget/default/database", "Secret/default/password");
}

#[test]
fn controllers_wait_while_an_object_cannot_be_read_or_written() {
    let cluster = Cluster::start();
    let objects = widget_family(&cluster);
    cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"))).run(&["--backup", "b"]).exits(0);
    let proxy = cluster.proxy("cli");
    let restore = |flags: &[&str]| {
        cluster.run(proxy.route(cluster.command("teardown", &[&["restore", "--backup", "b", "--yes"], flags].concat())))
    };

    proxy.inject(|call| call.is("GET", "/configmaps").then_some(Fault::Refuse(403)));
    restore(&[]).fails(1, "1 object could not").says("ConfigMap default/made").says("configmaps cannot be listed");
    cluster.assert_gone(&[WIDGET_CONTROLLER]);

    cluster.patch("Widget/default/child", json!({"metadata": {"finalizers": null}}));
    cluster.delete("Widget/default/child");
    proxy.inject(|call| (call.method != "GET" && call.path.contains("/widgets")).then_some(Fault::Refuse(422)));
    restore(&[]).exits(1).says("webhooks were not brought back yet (1 change)");
    cluster.assert_gone(&[WIDGET_CONTROLLER]);
    restore(&["--start-anyway"]).exits(1);
    assert!(cluster.exists(WIDGET_CONTROLLER));

    proxy.release();
    restore(&[]).exits(0);
    assert_back(&cluster, &objects);
    assert_owns(&cluster, "Widget/default/child", "ConfigMap/default/made");
}

#[test]
fn helm_upgrades_what_was_restored_without_conflict_and_drops_what_left_the_chart() {
    let cluster = Cluster::start();
    let deploy = |data: Value, replicas: u8| {
        let mut objects = operator_install("widget", &[crd("example.com", "Widget")]).split_off(1);
        let workload = objects.pop().unwrap().with(json!({"spec": {"replicas": replicas}}));
        objects.extend([
            workload,
            config_map("widget-system", "settings").with(json!({"data": null})).with(json!({ "data": data })),
        ]);
        let chart = cluster.write_chart("widget", &[], &objects);
        cluster.helm(&["upgrade", "--install", "widget", &chart, "-n", "widget-system", "--create-namespace"]);
    };
    deploy(json!({"changed": "1", "dropped": "1"}), 1);
    let spec = "target: {installNamespace: widget-system, helmRelease: {name: widget}}\ndeletionPolicy: Orphan";
    let (proxy, file) = (cluster.proxy("cli"), cluster.request_file("widget", spec));
    let [run, restore] = [["run", "-f", &file], ["restore", "-o", "text"]]
        .map(|args| move || [&args[..], &["--backup", "b", "--yes"]].concat());
    let interrupt = |args: Vec<&str>, method, path| {
        proxy.pause_at(method, path, || cluster.spawn(proxy.route(cluster.command("teardown", &args)))).kill();
        wait_until("its call is given up", || proxy.hanging() == 0);
    };

    interrupt(run(), "DELETE", "/widgets.example.com");
    cluster.cli(&restore()).exits(0).says("~ start: Deployment");
    deploy(json!({"changed": "1", "dropped": "1"}), 2);

    cluster.cli(&run()).exits(0);
    interrupt(restore(), "PATCH", "/configmaps/settings");
    cluster.cli(&restore()).exits(0);
    cluster.cli(&restore()).exits(0).says("Nothing to restore");
    deploy(json!({"changed": "2"}), 3);

    assert_eq!(cluster.get("ConfigMap/widget-system/settings")["data"], json!({"changed": "2"}));
}

/// The fixture is the backup of `widget_family` under Orphan. It must never be made again: every
/// later release has to read these bytes.
#[test]
fn a_backup_of_the_first_format_is_still_restored() {
    assert_restores("tests/fixtures/format-1.backup");
}

#[test]
fn a_backup_of_the_second_format_is_still_restored() {
    assert_restores("tests/fixtures/format-2.backup");
}

fn assert_restores(fixture: &str) {
    let cluster = Cluster::start();
    let fixture = repository(fixture);
    cluster.cli(&["restore", "--backup", fixture.to_str().unwrap(), "--yes"]).fails(2, "from another cluster");

    // Packed again as docs/backups.md describes the format, with this cluster's identity.
    let mut text = String::new();
    MultiGzDecoder::new(std::fs::File::open(fixture).unwrap()).read_to_string(&mut text).unwrap();
    let header: Value = serde_json::from_str(text.lines().nth(1).unwrap()).unwrap();
    let text = text.replace(header.text("/header/cluster"), cluster.get("Namespace/kube-system").uid());
    let pack = |lines: &str| {
        let mut member = GzEncoder::new(Vec::new(), Compression::default());
        writeln!(member, "{lines}").unwrap();
        member.finish().unwrap()
    };
    let entries = pack(text.trim_end().rsplit_once('\n').unwrap().0);
    let end = pack(&json!({"sha256": hex::encode(Sha256::digest(&entries))}).to_string());

    cluster.cli(&["restore", "--backup", &cluster.write("moved.backup", [entries, end].concat()), "--yes"]).exits(0);

    let parent = cluster.get("Widget/default/parent");
    assert_eq!((&parent["spec"], &parent["status"]), (&json!({"size": 3}), &json!({"cloudId": "vol-1"})));
    assert_owns(&cluster, "Widget/default/parent", "Widget/default/child");
    assert_eq!(cluster.get(WIDGET_CONTROLLER)["spec"]["replicas"], 1);
}

#[test]
fn a_status_does_not_come_back_once_the_cleanup_has_destroyed_what_it_describes() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    for widget in cluster.create_all(["cleaned", "spared"].map(|name| widget("default", name))) {
        cluster.patch_status(&widget.id(), json!({"created": true}));
    }
    let _controller = StandIn::widgets().start(&cluster);
    let spec =
        format!("{WIDGETS}\ndeletionPolicy: Delete\norphan: [{{kind: Widget, namespace: default, name: spared}}]");

    cluster.cli(&["run", &cluster.request_file("widgets", &spec), "--yes", "--backup", "b"]).exits(0);
    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0);

    assert_eq!(cluster.get("Widget/default/cleaned")["status"], Value::Null);
    assert_eq!(cluster.get("Widget/default/spared")["status"], json!({"created": true}));
}

#[test]
fn while_the_controller_runs_an_owner_comes_back_after_what_it_owned() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let owner = cluster.create(widget("default", "database"));
    let password = cluster.create(secret("default", "password").owned_by(&owner));
    let _controller = StandIn::widgets().start(&cluster);
    cluster.cli(&["remove", "widget/default/database", "--delete", "--yes", "--backup", "b"]).exits(0);
    let known = cluster.audit().len();

    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0);

    let creations =
        cluster.audit().split_off(known).into_iter().filter(|it| it.is_target_write() && it.verb == "create");
    assert_eq!(Vec::from_iter(creations.map(|call| call.name)), ["password", "database"]);
    assert_eq!(cluster.get(&password.id()).owners()[0]["uid"], cluster.get(&owner.id()).uid());
}
