//! What the operator tells of a teardown, and what it never tells.

use std::{fs, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

const MARKER: &str = "marker-c41f9be07a52d3";
const SPEC: &str = "
target: {installNamespace: widget-system, helmRelease: {name: widget}}
deletionPolicy: Delete
stuckAfter: 1s";

/// A release with the marker in its values, a Secret and a Widget that no controller will release.
fn install_release(cluster: &Cluster) {
    let marked = json!({"password": "{{ .Values.password }}"});
    let mut parts = operator_install("widget", &[crd("example.com", "Widget")]);
    cluster.create(parts.remove(0));
    parts.push(secret("widget-system", "from-values").with(json!({"stringData": marked})));
    cluster.write("widget/Chart.yaml", "{apiVersion: v2, name: widget, version: 1.0.0}");
    for (number, part) in parts.iter().enumerate() {
        cluster.write(&format!("widget/templates/{number}.yaml"), serde_saphyr::to_string(part).unwrap());
    }
    cluster.helm(&["install", "widget", "./widget", "-n", "widget-system", "--set", &format!("password={MARKER}")]);
    wait_until("Widgets are served", || cluster.get(WIDGET_CRD).is("Established"));

    let marked = json!({"password": MARKER});
    let owner = cluster.create(widget("default", "a").with(json!({"spec": marked})));
    // kubectl copies the value into an annotation, where even a list of metadata meets it.
    let made = secret("default", "made").with(json!({"stringData": marked})).owned_by(&owner);
    cluster.kubectl(&["apply", "-f", &cluster.write("made.json", made.to_string())]);
    cluster.restart_controller_manager();
}

/// As it is, and as base64 has it at each of the three offsets.
fn spellings() -> Vec<String> {
    let encoded = (0..3).map(|skip| BASE64_STANDARD.encode(&MARKER[skip..skip + 18]));
    encoded.chain([MARKER.into()]).collect()
}

fn backed_up(cluster: &Cluster) -> String {
    let mut text = String::new();
    for secret in cluster.list("Secret/teardown-system") {
        let part = BASE64_STANDARD.decode(secret.text("/data/record")).unwrap();
        flate2::read::MultiGzDecoder::new(&part[..]).read_to_string(&mut text).ok();
    }
    text
}

#[test]
fn events_and_metrics_follow_a_teardown_and_no_secret_is_told() {
    let cluster = Cluster::start();
    cluster.install_chart(&chart(), &["--set", "log.level=trace"]);
    let operator = cluster.start_installed_operator();
    install_release(&cluster);
    let metrics = || operator.http("/metrics").unwrap().1;
    let shows = |line: &str| wait_until(line, || metrics().lines().any(|shown| shown == line));
    let traced = |args: &[&str]| {
        let mut command = cluster.command("teardown", args);
        command.env("RUST_LOG", "trace");
        let output = cluster.run(command);
        assert!(!output.stdout.is_empty(), "{output:?}");
        output.stdout + &output.stderr
    };

    let teardown = cluster.prepare(request("widgets", SPEC));
    let plan = traced(&["plan", "--all", "-f", &teardown.file]);
    teardown.submit();
    teardown.wait_status("stuck", |status| status.is("Stalled") && status["stuckCount"] == 1);
    shows("teardown_requests_stalled 1");
    shows("teardown_objects_stuck 1");
    let views = traced(&["status", "widgets"]) + &traced(&["scan"]);
    teardown.edit(json!({"finalizers": {"force": [{"name": WIDGET_FINALIZER}]}}));
    let removed = teardown.succeeds()["progress"]["removed"].take();

    shows(r#"teardown_requests{phase="Succeeded"} 1"#);
    shows("teardown_requests_stalled 0");
    shows(&format!("teardown_objects_removed_total {removed}"));
    let mut check = cluster.command("promtool", &["check", "metrics"]);
    check.stdin(fs::File::open(cluster.write("metrics", metrics())).unwrap());
    cluster.run(check).exits(0);

    let events = || cluster.list("Event/default");
    let phases = ["SuspendingSources", "DrainingFinalizers", "DeletingResources", "DeletingCRDs", "ReleasingNamespace"];
    for reason in phases.into_iter().chain(["Planning", "Stalled", "FinalizerForced", "Succeeded"]) {
        wait_until(reason, || events().iter().any(|event| event["reason"] == reason));
    }

    assert!(backed_up(&cluster).contains(MARKER), "the operator never met the marker");
    assert!(operator.log().contains("DEBUG"), "{}", operator.log());
    let reports = cluster.audit().into_iter().filter(|call| call.resource == "teardownrequests" && call.by_product());
    let told = [
        ("a status", reports.map(|call| call.request.to_string()).collect()),
        ("an event", json!(events()).to_string()),
        ("the log", operator.log()),
        ("a metric", metrics()),
        ("the command line", plan + &views),
    ];
    for (place, text) in told {
        assert!(!text.is_empty() && !spellings().iter().any(|marker| text.contains(marker)), "in {place}:\n{text}");
    }
}
