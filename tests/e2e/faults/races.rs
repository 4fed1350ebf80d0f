//! The cluster changes while one of the product's calls is on its way.

use std::{
    fs,
    io::{Read, Write},
};

use super::{Tiny, with_operator};
use crate::support::*;

fn paused<'a>(cluster: &'a Cluster, proxy: &Proxy, tiny: &Tiny, method: &'static str, path: &str) -> Teardown<'a> {
    let teardown = cluster.prepare(tiny.request("Orphan").with(json!({"spec": {"stuckAfter": "1s"}})));
    proxy.pause_at(method, path, || teardown.submit());
    teardown
}

#[test]
fn a_namesake_survives() {
    with_operator(|cluster, proxy, tiny| {
        let account = tiny.objects.iter().find(|object| object["kind"] == "ServiceAccount").unwrap();
        let teardown = paused(cluster, proxy, tiny, "DELETE", &format!("/serviceaccounts/{}", account.name()));
        cluster.delete(&account.id());
        let namesake = cluster.create(account.clone());
        proxy.release();

        teardown.succeeds();
        cluster.assert_kept([&namesake]);
    });
}

#[test]
fn a_finalizer_added_while_the_own_one_is_removed_stays() {
    with_operator(|cluster, proxy, tiny| a_late_finalizer_stays("PATCH", cluster, proxy, tiny));
}

#[test]
fn a_finalizer_added_just_before_the_delete_stays() {
    with_operator(|cluster, proxy, tiny| a_late_finalizer_stays("DELETE", cluster, proxy, tiny));
}

fn a_late_finalizer_stays(method: &'static str, cluster: &Cluster, proxy: &Proxy, tiny: &Tiny) {
    const FOREIGN: &str = "backup.example.org/snapshot";
    let (id, teardown) = (tiny.id("owner"), paused(cluster, proxy, tiny, method, "/widgets/owner"));
    let finalizers = json!([cluster.get(&id).finalizers(), vec![FOREIGN]].concat());
    cluster.patch(&id, json!({"metadata": {"finalizers": finalizers}}));
    proxy.release();

    let blocker = teardown.is_blocked("UnknownFinalizer");
    assert!(blocker["name"] == "owner" && blocker.to_string().contains(FOREIGN), "{blocker}");
    assert!(!cluster.get(&id).is_terminating());
    teardown.edit(json!({"finalizers": {"foreign": [FOREIGN]}}));
    assert_eq!(teardown.is_stuck("ForeignFinalizer")["name"], "owner");
    assert_eq!(cluster.get(&id).finalizers(), [FOREIGN]);
    cluster.patch(&id, json!({"metadata": {"finalizers": null}}));
    teardown.succeeds();
    tiny.assert_orphaned(cluster);
}

#[test]
fn a_dependent_added_while_the_controller_stops_survives() {
    with_operator(|cluster, proxy, tiny| {
        let teardown = paused(cluster, proxy, tiny, "PATCH", &tiny.workload_path());
        let late = cluster.create(config_map(&tiny.home, "late").owned_by(&cluster.get(&tiny.id("plain"))));
        teardown.allow(&late.id());
        proxy.release();

        teardown.succeeds();
        cluster.assert_kept([&late]);
        assert!(cluster.get(&late.id()).owners().is_empty());
    });
}

#[test]
fn an_object_made_before_the_last_list_of_its_kind_joins() {
    with_operator(|cluster, proxy, tiny| a_late_object_joins("/widgets/owner", cluster, proxy, tiny));
}

#[test]
fn an_object_made_after_the_last_list_of_its_kind_joins() {
    with_operator(|cluster, proxy, tiny| a_late_object_joins(&tiny.crd_path(), cluster, proxy, tiny));
}

fn a_late_object_joins(path: &str, cluster: &Cluster, proxy: &Proxy, tiny: &Tiny) {
    let teardown = paused(cluster, proxy, tiny, "DELETE", path);
    let late = cluster.create(tiny.finalized_widget("late"));
    let made = cluster.create(config_map(&tiny.home, "made-late").owned_by(&late));
    teardown.allow(&made.id());
    proxy.release();

    teardown.succeeds();
    tiny.assert_orphaned(cluster);
    assert!(cluster.get(&made.id()).owners().is_empty());
    assert!(record_of(cluster, &teardown).contains(late.uid()));
}

/// The text of all parts of a request's record.
fn record_of(cluster: &Cluster, teardown: &Teardown) -> String {
    use base64::{Engine, prelude::BASE64_STANDARD};
    let (request, mut text) = (cluster.get(&teardown.id), String::new());
    for part in cluster.list(&format!("Secret/{OPERATOR_NAMESPACE}")) {
        if part.name().contains(request.uid()) && part["immutable"] == true {
            let packed = BASE64_STANDARD.decode(part.text("/data/record")).unwrap();
            flate2::read::MultiGzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
        }
    }
    text
}

#[test]
fn a_controller_that_is_scaled_up_cleans_nothing_up() {
    with_operator(|cluster, proxy, tiny| {
        let controller = tiny.start_controller(cluster);
        let teardown = paused(cluster, proxy, tiny, "DELETE", "/widgets/owner");
        cluster.patch(&tiny.workload(), json!({"spec": {"replicas": 1}}));
        wait_until("its finalizer is back", || !cluster.get(&tiny.id("owner")).finalizers().is_empty());
        proxy.release();

        teardown.succeeds();
        tiny.assert_orphaned(cluster);
        assert!(!controller.did("saw * terminating"), "{:#?}", controller.log());
        let stops = teardown.writes().into_iter().filter(|write| write.request["spec"]["replicas"] == 0);
        assert_eq!(stops.filter(Call::succeeded).count(), 2);
    });
}

#[test]
fn overlapping_requests_take_turns() {
    with_operator(|cluster, proxy, tiny| {
        let first = paused(cluster, proxy, tiny, "PATCH", &tiny.workload_path());
        let second = cluster.prepare(tiny.request("Delete").with(json!({"metadata": {"name": "second"}})));
        second.submit();
        assert!(second.is_blocked("OverlappingRequest").text("/message").contains(&tiny.name));
        let by_hand = cluster.run(second.run_command(&[])).exits(3).json();
        assert_eq!(by_hand.text("/plan/blockers/0/reason"), "OverlappingRequest");
        assert!(second.writes().is_empty());
        proxy.release();

        first.succeeds();
        second.reaches("Skipped");
        tiny.assert_orphaned(cluster);
    });
}

/// A later release's operator can still act on it, so it must not pass for no claim at all.
#[test]
fn a_record_in_a_later_format_keeps_a_run_out() {
    with_operator(|cluster, proxy, tiny| {
        use base64::{Engine, prelude::BASE64_STANDARD};
        let first = paused(cluster, proxy, tiny, "PATCH", &tiny.workload_path());
        let head = cluster.get(&format!("Secret/{}", first.status().text("/record")));
        let mut later = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        later.write_all(b"{\"teardownBackup\":99}\n").unwrap();
        let end = BASE64_STANDARD.encode(later.finish().unwrap());
        cluster.patch(&head.id(), json!({"data": {"parts": "", "end": end}}));

        let refusal = cluster.run(first.run_command(&[])).exits(1).stderr;

        assert!(refusal.contains("it has format 99") && first.writes().is_empty(), "{refusal}");
        cluster.delete(&first.id);
        wait_until("the operator gives up its call", || proxy.hanging() == 0);
        proxy.release();
        first.check(&Value::Null);
    });
}

#[test]
fn a_deleted_request_stops_and_a_new_one_finishes() {
    with_operator(|cluster, proxy, tiny| {
        let first = paused(cluster, proxy, tiny, "DELETE", "/widgets/owner");
        assert!(cluster.get(&first.id).finalizers().is_empty());
        cluster.delete(&first.id);
        cluster.assert_gone(&[&first.id]);
        wait_until("the operator gives up its call", || proxy.hanging() == 0);
        proxy.release();
        stays("the rest is left alone", || cluster.exists(&tiny.id("owner")) && cluster.exists(&tiny.workload()));
        first.check(&Value::Null);

        let second = cluster.prepare(tiny.request("Orphan"));
        second.submit();
        second.succeeds();
        tiny.assert_orphaned(cluster);
    });
}

#[test]
fn a_deleted_record_halts_the_operator() {
    with_operator(|cluster, proxy, tiny| {
        a_spoilt_record_halts(|cluster, head| cluster.delete(head), cluster, proxy, tiny)
    });
}

#[test]
fn an_altered_record_halts_the_operator() {
    let alter = |cluster: &Cluster, head: &str| drop(cluster.patch(head, json!({"data": {"end": "AAAA"}})));
    with_operator(|cluster, proxy, tiny| a_spoilt_record_halts(alter, cluster, proxy, tiny));
}

fn a_spoilt_record_halts(spoil: fn(&Cluster, &str), cluster: &Cluster, proxy: &Proxy, tiny: &Tiny) {
    let teardown = paused(cluster, proxy, tiny, "PATCH", &tiny.workload_path());
    spoil(cluster, &format!("Secret/{}", teardown.status().text("/record")));
    proxy.release();

    teardown.is_blocked("RecordUnusable");
    assert!(teardown.writes().iter().all(|write| write.verb != "delete"));
    teardown.check(&teardown.status());

    // The remedy that it gives.
    cluster.delete(&teardown.id);
    let again = cluster.prepare(tiny.request("Orphan"));
    again.submit();
    again.succeeds();
    tiny.assert_orphaned(cluster);
}

#[test]
fn a_deleted_backup_halts_the_command_line() {
    a_spoilt_backup_halts(|path| fs::remove_file(path).unwrap());
}

#[test]
fn an_overwritten_backup_halts_the_command_line() {
    a_spoilt_backup_halts(|path| fs::write(path, "something else").unwrap());
}

fn a_spoilt_backup_halts(spoil: fn(&str)) {
    let cluster = Cluster::start();
    let [tiny] = Tiny::install_each(&cluster, ["race"]);
    let (proxy, teardown) = (cluster.proxy("cli"), cluster.prepare(tiny.request("Orphan")));
    let command = proxy.route(teardown.run_command(&["--backup", &teardown.backup()]));
    let mut run = proxy.pause_at("PATCH", &tiny.workload_path(), || cluster.spawn(command));
    spoil(&teardown.backup());
    proxy.release();

    let output = run.wait().exits(1);
    assert!(teardown.writes().iter().all(|write| write.verb != "delete"));
    assert!(output.stderr.contains("deleted or altered"), "{}", output.stderr);
}

#[test]
fn a_resumed_run_keeps_a_second_one_out() {
    let cluster = Cluster::start();
    let [tiny] = Tiny::install_each(&cluster, ["race"]);
    let (proxy, teardown) = (cluster.proxy("cli"), cluster.prepare(tiny.request("Orphan")));
    let start = || cluster.spawn(proxy.route(teardown.run_command(&[])));
    proxy.pause_at("DELETE", &tiny.crd_path(), start).kill();
    let mut resumed = proxy.pause_at("DELETE", &tiny.crd_path(), start);

    let second = cluster.run(teardown.run_command(&[])).exits(1);
    assert!(second.stderr.contains("another teardown is using the backup"), "{}", second.stderr);
    proxy.release();
    teardown.check(&resumed.wait().exits(0).json());
}

#[test]
fn a_kind_whose_crd_goes_while_it_is_listed_is_absent_and_blocks_nothing() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let gadgets = cluster.install([crd("example.com", "Gadget")]).remove(0);
    let spec = "target: {installNamespace: widget-system, apiGroups: [example.com]}\ndeletionPolicy: Orphan";
    let (proxy, file) = (cluster.proxy("cli"), cluster.request_file("widgets", spec));
    let plan = || cluster.spawn(proxy.route(cluster.command("teardown", &["plan", &file, "-o", "json"])));

    let mut plan = proxy.pause_at("GET", "/gadgets", plan);
    cluster.delete(&gadgets.id());
    wait_until("it is not served", || cluster.call("GET", "/apis/example.com/v1/gadgets", &Value::Null).is_err());
    proxy.release();

    let plan = plan.wait().json();
    assert!(plan.items("/blockers").iter().all(|it| it["reason"] != "Unreadable"), "{plan}");
    assert!(plan.items("/objects").iter().all(|it| it["uid"] != gadgets.uid()), "{plan}");
}
