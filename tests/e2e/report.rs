//! `report` says who removed what and when, and never what a Secret held.

use crate::support::*;

fn line<'r>(report: &'r Value, id: &str, action: &str) -> &'r Value {
    let found = report.items("/objects").iter().find(|it| it.id() == id && it["action"] == action);
    found.unwrap_or_else(|| panic!("no {action} of {id} in {report:#}"))
}

#[test]
fn a_run_is_shown_beforehand_and_afterwards_with_its_restore() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let credential =
        cluster.create(secret("widget-system", "key").with(json!({"metadata": {"labels": {"app": "widget"}}})));
    let odd = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "a|b`[c](d) @e");
    cluster.create(odd.with(json!({"metadata": {"labels": {"app": "widget"}}})));
    cluster.create(widget("default", "a").holding(&[WIDGET_FINALIZER, OTHERS_FINALIZER]));
    let spec = format!("{WIDGETS}\ndeletionPolicy: Orphan\nfinalizers: {{force: [{{name: {OTHERS_FINALIZER}}}]}}");
    let file = cluster.request_file("widgets", &spec);
    let report = |format| cluster.cli(&["report", "--backup", "b", "-o", format]).exits(0);

    let beforehand = cluster
        .cli(&["plan", "-f", &file, "-o", "markdown"])
        .exits(0)
        .says("| `delete, skipping its cleanup` | `Widget default/a` |");
    let beforehand = beforehand.says(r"| `ClusterRole a\u{7c}b\u{60}[c](d) @e` |").stdout;
    cluster
        .cli(&["run", "-f", &file, "--yes", "--backup", "b"])
        .exits(0)
        .says("The backup holds 1 Secret, unencrypted.");
    cluster.cli(&["restore", "--backup", "b", "--dry-run"]).exits(0).says("1 Widget");
    cluster.assert_gone(&[WIDGET_CRD]);
    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0);

    let json = report("json").json();
    assert_eq!(
        (json.text("/askedBy/user"), json.text("/outcome"), json.text("/restores/0/by")),
        ("cli", "succeeded", "cli")
    );
    assert!(
        beforehand.contains(json.text("/digest")) && json["ended"].is_string() && json["notRecorded"] == json!([]),
        "{json:#}"
    );
    let [stop, removal] = [line(&json, WIDGET_CONTROLLER, "Stop"), line(&json, "Widget/default/a", "Orphan")];
    assert!(stop["time"].is_string() && stop.text("/time") <= removal.text("/time") && removal["restored"].is_string());
    assert_eq!(
        (json["skipped"][0].id(), json["kept"][0].id()),
        ("Widget/default/a".into(), "Namespace/widget-system".into())
    );
    for shown in ["text", "json", "markdown"].map(|format| report(format).stdout).into_iter().chain([beforehand]) {
        assert!(
            shown.contains("key") && !shown.contains("hunter2") && !shown.contains(credential.text("/data/password"))
        );
    }
}

#[test]
fn a_deletion_that_was_sent_is_on_record_though_it_never_ended() {
    let cluster = Cluster::start();
    let held = cluster.create(config_map("default", "slow").holding(&[OTHERS_FINALIZER]));
    cluster.cli(&["remove", &held.id(), "--delete", "--yes", "--timeout", "8s", "--backup", "b"]).exits(3);
    let report = cluster.cli(&["report", "--backup", "b", "-o", "json"]).exits(0).json();
    assert_eq!(line(&report, &held.id(), "Delete")["time"], cluster.get(&held.id())["metadata"]["deletionTimestamp"]);
}

#[test]
fn the_operator_takes_nobodys_word_for_who_asked() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let claim = json!({"metadata": {"annotations": {"teardown.dev/requested-by": "mallory"}}});
    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")).with(claim));
    teardown.submit();
    teardown.succeeds();
    let uid = cluster.get(&teardown.id).uid().to_owned();
    let text = cluster.cli(&["report", "widgets"]).exits(0).says("Someone who may delete anything").says(&uid);
    assert!(!text.stdout.contains("mallory"));
}

#[test]
fn a_backup_of_format_1_needs_no_cluster_and_says_what_it_lacks() {
    let backup = repository("tests/fixtures/format-1.backup");
    let mut command = std::process::Command::new(BINARY);
    let output =
        command.args(["report", "--kubeconfig", "none", "-o", "json", "--backup"]).arg(backup).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        report.items("/objects").iter().any(|it| it["action"] == "Orphan") && report["ended"].is_null(),
        "{report:#}"
    );
    assert!(
        report.text("/notRecorded/0").contains("who asked") && report.text("/notRecorded/1").contains("when it ended")
    );
}
