//! Helm's records, wherever they are and whatever state they are in.

use std::{io::Write, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};

use crate::support::*;

const FIRST_RECORD: &str = "Secret/apps/sh.helm.release.v1.app.v1";

fn spec(helm_release: &str) -> String {
    format!("target: {{installNamespace: apps, helmRelease: {helm_release}}}\ndeletionPolicy: Orphan")
}

/// Only a record shows that the hook's ConfigMap is the release's. Its Deployment is never ready.
fn chart(cluster: &Cluster) -> String {
    let hook = config_map("apps", "hook").with(json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}}));
    cluster.write_chart("app", &[], &[deployment("apps", "app"), hook])
}

fn helm(cluster: &Cluster, driver: &str, args: &[&str]) -> Command {
    let mut command = cluster.command("helm", &[args, &["--namespace", "apps"]].concat());
    command.env("HELM_DRIVER", driver);
    command
}

/// `install` gets the chart, and must leave a record of this kind and status.
fn goes_whole(kind: &str, status: &str, install: impl FnOnce(&Cluster, &str)) {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.create(namespace("apps"));
    let (before, chart) = (cluster.snapshot(), chart(&cluster));
    install(&cluster, &chart);
    assert!(cluster.list(&format!("{kind}/apps")).iter().any(|record| record.label("status") == Some(status)));

    cluster.submit("app", &spec("{name: app}")).succeeds();

    assert_eq!(cluster.snapshot().added_since(&before), [""; 0]);
    cluster.run(helm(&cluster, &kind.to_lowercase(), &["install", "app", &chart])).exits(0);
}

#[test]
fn an_upgraded_release_with_records_in_config_maps_goes() {
    goes_whole("ConfigMap", "superseded", |cluster, chart| {
        cluster.run(helm(cluster, "configmap", &["install", "app", chart])).exits(0);
        cluster.run(helm(cluster, "configmap", &["upgrade", "app", chart])).exits(0);
    });
}

#[test]
fn the_history_that_an_uninstall_kept_goes() {
    goes_whole("ConfigMap", "uninstalled", |cluster, chart| {
        cluster.run(helm(cluster, "configmap", &["install", "app", chart])).exits(0);
        cluster.run(helm(cluster, "configmap", &["uninstall", "app", "--keep-history"])).exits(0);
    });
}

#[test]
fn a_failed_install_goes() {
    goes_whole("Secret", "failed", |cluster, chart| {
        cluster.run(helm(cluster, "secret", &["install", "app", chart, "--wait", "--timeout", "1s"])).exits(1);
    });
}

#[test]
fn an_interrupted_install_goes() {
    goes_whole("Secret", "pending-install", |cluster, chart| {
        let _killed_on_drop = cluster.spawn(helm(cluster, "secret", &["install", "app", chart, "--wait"]));
        wait_until("Helm waits for the Deployment", || cluster.exists("Deployment/apps/app"));
    });
}

#[test]
fn records_in_another_namespace_are_used_only_when_the_request_names_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.create(namespace("storage"));
    let chart = chart(&cluster);
    cluster.deploy_chart("app", "apps", &chart);
    // Only Helm's SDK can store a record elsewhere.
    let moved = json!({"metadata": {"namespace": "storage", "uid": null, "resourceVersion": null}});
    let record = cluster.create(cluster.get(FIRST_RECORD).with(moved));
    cluster.delete(FIRST_RECORD);
    let namesake = cluster.write_chart("app", &[], &[config_map("other", "settings")]);
    cluster.deploy_chart("app", "other", &namesake);

    let unnamed = cluster.submit("unnamed", &spec("{name: app}"));
    assert!(unnamed.is_blocked("HelmRecordsElsewhere").text("/remedy").ends_with("storageNamespace: storage"));
    assert!(unnamed.writes().is_empty());
    cluster.delete(&unnamed.id);
    drop(unnamed);

    cluster.submit("named", &spec("{name: app, storageNamespace: storage}")).succeeds();

    cluster.assert_gone(&[&record.id(), "Deployment/apps/app", "ConfigMap/apps/hook"]);
    assert!(cluster.exists("ConfigMap/other/settings") && cluster.exists(&FIRST_RECORD.replace("apps", "other")));
}

#[test]
fn a_corrupt_or_oversized_record_is_named_and_blocks_until_it_is_deleted() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let chart = chart(&cluster);
    cluster.deploy_chart("app", "apps", &chart);
    cluster.deploy_chart("app", "apps", &chart);
    let store = |bytes: &[u8]| {
        cluster.patch(FIRST_RECORD, json!({"stringData": {"release": BASE64_STANDARD.encode(bytes)}}));
    };
    let mut oversized = GzEncoder::new(Vec::new(), Compression::best());
    oversized.write_all(&vec![b' '; 65 << 20]).unwrap();

    store(br#"{"version": "hunter2"}"#);
    let teardown = cluster.submit("app", &spec("{name: app}"));
    assert_eq!(teardown.is_blocked("CorruptHelmRecord").id(), FIRST_RECORD);
    assert!(!teardown.status().to_string().contains("hunter2"));

    store(&oversized.finish().unwrap());
    teardown.wait_status("the cap is named", |status| status.text("/plan/blockers/0/message").contains("64 MiB"));
    assert!(teardown.writes().is_empty());

    cluster.delete(FIRST_RECORD);
    teardown.succeeds();
    cluster.assert_gone(&["Deployment/apps/app", "ConfigMap/apps/hook", &FIRST_RECORD.replace("app.v1", "app.v2")]);
}
