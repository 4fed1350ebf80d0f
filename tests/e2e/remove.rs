//! `remove` takes what `scan` shows, or any object, and needs no file.

use crate::support::*;

#[test]
fn an_operator_goes_with_no_file_and_the_same_command_resumes_it() {
    let cluster = Cluster::start();
    cluster.install_flux();
    let held =
        cluster.create(flux_object("GitRepository", "default", "held").holding(&[FLUX_FINALIZER, OTHERS_FINALIZER]));
    let workload = cluster.create(deployment("default", "app"));
    let remove = |flags: &[&str]| cluster.cli(&[&["remove", "flux"], flags].concat());

    remove(&[]).exits(2);
    remove(&["--orphan", "--delete"]).exits(2);
    remove(&["--orphan"]).fails(2, "give --yes");
    remove(&["--orphan", "--in-use", "delete", "--yes"]).fails(2, "inUsePolicy Delete needs");
    remove(&["--orphan", "--patch", r#"{"crdPolcy": "Keep"}"#, "--yes"]).fails(2, "unknown field `crdPolcy`");
    remove(&["--orphan", "--dry-run"]).exits(0).says("11 CustomResourceDefinition");
    let teardown = cluster.prepare(yaml(&remove(&["--orphan", "-o", "yaml"]).exits(0).stdout));
    assert!(cluster.target_writes().is_empty());

    let mut first = cluster.spawn(cluster.command("teardown", &["remove", "flux", "--orphan", "--yes"]));
    wait_until("it is stuck", || first.stdout().contains("ForeignFinalizer"));
    first.kill();
    cluster.patch(&held.id(), json!({}).holding(&[]));
    teardown.check(&remove(&["--orphan", "--yes", "-o", "json"]).exits(0).json());
    cluster.assert_kept([&workload]);
    remove(&["--orphan", "--yes"]).exits(0).says("Done already");
}

#[test]
fn one_object_is_freed_whatever_its_kind_and_however_that_is_spelled() {
    let cluster = Cluster::start();
    cluster.apply_all([
        crd("example.com", "Widget"),
        crd("example.org", "Widget"),
        namespace("dev"),
        namespace("prod"),
    ]);
    let attached = "external-attacher/disk-example-net";
    let volumes = cluster.create_all(["old", "live"].map(|name| volume(name, "Retain").holding(&[attached])));
    let live = cluster.create(widget("prod", "a"));
    let namesake = cluster.create(object("example.org/v1", "Widget", "dev", "a"));
    cluster.create(widget("dev", "a"));
    cluster.delete("Widget.example.com/dev/a");
    cluster.delete("PersistentVolume/old");
    let remove = |args: &[&str]| cluster.cli(&[&["remove", "--orphan", "--yes"], args].concat());

    remove(&["widgets/a", "-n", "dev"]).fails(2, "write one of widgets.example.com, widgets.example.org");
    remove(&["wigdet/dev/a"]).fails(2, "did you mean Widget?");
    remove(&["widgets.example.com/a"]).fails(2, "there is no Widget default/a");
    remove(&["pv/live"]).exits(3).says("Orphan keeps volumes");
    remove(&["pv/old", "--force-finalizer", attached]).exits(0);

    let scan = cluster.cli(&["scan", "-o", "json"]).exits(0).json();
    let remedy = shell_line(&scan["stuck"][0]["ways"][1]["commands"][0]);
    assert_eq!(remedy, "teardown remove Widget.example.com/dev/a --orphan");
    cluster.run(cluster.shell(&format!("{remedy} --yes"))).exits(0);
    cluster.assert_gone(&["PersistentVolume/old", "Widget.example.com/dev/a"]);
    cluster.assert_kept([&live, &namesake, &volumes[1]]);
}

#[test]
fn it_asks_whose_a_finalizer_is_and_names_the_namespaces_that_it_touches() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.create(namespace("prod"));
    cluster.create(widget("prod", "db").holding(&["kopf.zalando.org/KopfFinalizerMarker"]));
    let class = object("networking.k8s.io/v1", "IngressClass", "", "edge");
    cluster.create(
        class.with(json!({"metadata": {"labels": {"app": "widget"}}, "spec": {"controller": "example.com/edge"}})),
    );
    let user = cluster.create(ingress("prod", "web").with(json!({"spec": {"ingressClassName": "edge"}})));

    let mut terminal = cluster.on_terminal("NO_COLOR=1 teardown remove example.com --orphan");
    for (prompt, answer) in [("Remove it?", "yes\n"), ("Type leave", "leave\n"), ("Type yes to go ahead", "yes\n")] {
        terminal.shows(prompt);
        terminal.types(answer);
    }
    let screen =
        terminal.process.wait().exits(0).says("It holds Widget prod/db").says("Ingress prod/web: it relies on");
    screen.says("objects in prod, widget-system from");
    cluster.assert_gone(&[WIDGET_CRD]);
    cluster.assert_kept([&user]);
}
