//! Clusters on which a removal has already gone wrong.

use crate::support::*;

const A: &str = "Widget/default/a";

fn orphan<'a>(cluster: &'a Cluster, name: &str, more: &str) -> Teardown<'a> {
    cluster.submit(name, &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{more}"))
}

fn missing_service(namespace: &str) -> Value {
    service_for(namespace, "missing")
}

fn wait_until_writes_fail(cluster: &Cluster, id: &str) {
    wait_until("writes fail", || {
        cluster.try_patch(id, json!({"metadata": {"labels": {"try": fastrand::u32(..).to_string()}}})).is_err()
    });
}

/// Objects that a CRD left behind in storage come back with it.
fn assert_nothing_returns(cluster: &Cluster) {
    cluster.assert_gone(&[WIDGET_CRD]);
    cluster.install_widgets();
    assert_eq!(cluster.list("Widget"), [Value::Null; 0]);
}

#[test]
fn a_terminating_crd_is_emptied_and_what_was_made_stays() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.restart_controller_manager();
    let made = cluster.create(secret("default", "made").owned_by(&cluster.create(widget("default", "a"))));
    cluster.delete(WIDGET_CONTROLLER);
    cluster.delete(WIDGET_CRD);
    wait_until("the Widget is terminating", || cluster.get(A).is_terminating());

    orphan(&cluster, "terminating", "").succeeds();

    assert_nothing_returns(&cluster);
    assert!(cluster.get(&made.id()).owners().is_empty());
    cluster.assert_kept([&made]);
}

#[test]
fn a_crd_that_serves_no_version_is_emptied() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let unserved = crd_version("v1", true).with(json!({"served": false}));
    cluster.patch(WIDGET_CRD, json!({"spec": {"versions": [unserved]}}));
    wait_until("the Widget cannot be read", || !cluster.exists(A));
    cluster.delete(WIDGET_CRD);

    let teardown = orphan(&cluster, "unserved", "");
    teardown.succeeds();

    assert_eq!(teardown.actions(WIDGET_CRD), ["Repair", "Delete"]);
    assert_nothing_returns(&cluster);
}

#[test]
fn a_dead_conversion_webhook_blocks_keeping_the_crd_but_not_removing_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let store_as = |version: &str| {
        let versions = ["v1", "v2"].map(|name| crd_version(name, name == version));
        cluster.patch(WIDGET_CRD, json!({"spec": {"versions": versions}}));
    };
    let lose_conversion = || {
        let conversion = conversion_calling(&missing_service("widget-system"));
        cluster.patch(WIDGET_CRD, json!({"spec": {"conversion": conversion}}));
        wait_until("conversion fails", || cluster.call("GET", "/apis/example.com/v2/widgets", &Value::Null).is_err());
    };
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    store_as("v1");
    lose_conversion();

    let keeps = orphan(&cluster, "keeps", "crdPolicy: Keep");
    assert_eq!(keeps.is_blocked("BackendInUse").id(), WIDGET_CRD);
    assert!(keeps.writes().is_empty());
    cluster.delete(&keeps.id);
    drop(keeps);

    // Readable only at the version that is no longer the storage version, and not writable at all.
    store_as("v2");
    let teardown = orphan(&cluster, "removes", "");
    teardown.succeeds();

    assert_eq!(teardown.actions(WIDGET_CRD), ["Repair", "Delete"]);
    assert_nothing_returns(&cluster);
}

#[test]
fn a_dead_admission_webhook_is_removed_if_it_is_the_targets_and_named_if_not() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let [own, foreign, wider] = [
        webhook_calling(&missing_service("widget-system"), "own", "example.com"),
        webhook_calling(&cluster.create(service_for("default", "idle")), "foreign", "example.com"),
        webhook_calling(&missing_service("widget-system"), "wider", "example.org"),
    ]
    .map(|webhook| cluster.create(webhook));
    wait_until_writes_fail(&cluster, A);

    let teardown = orphan(&cluster, "widgets", "");
    teardown.wait_status("the foreign webhook is named", |status| {
        status.text("/stuck/0/reason") == "BlockedByWebhook"
            && status.text("/stuck/0/message").contains("foreign.example.com")
    });

    cluster.assert_gone(&[&own.id()]);
    cluster.assert_kept([&foreign]);

    cluster.delete(&foreign.id());
    teardown.succeeds();

    cluster.assert_gone(&[WIDGET_CRD]);
    cluster.assert_kept([&wider]);
}

#[test]
fn a_foreign_dead_api_service_holds_up_only_a_namespace_and_is_named() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let api = cluster.create(api_service_calling(&missing_service("monitoring"), "metrics.example.net"));
    cluster.wait_for_stale_discovery("metrics.example.net");
    let home = cluster.get("Namespace/widget-system");

    orphan(&cluster, "keeps", "").succeeds();
    assert_nothing_returns(&cluster);

    let deletes = orphan(&cluster, "deletes", "namespacePolicy: Delete");
    assert_eq!(deletes.is_blocked("StaleDiscovery").id(), api.id());
    assert!(deletes.writes().is_empty());
    cluster.assert_kept([&home]);
    cluster.delete(&deletes.id);
    drop(deletes);

    // Someone starts that deletion by hand, and it hangs.
    cluster.create(widget("widget-system", "b"));
    cluster.delete(&home.id());
    wait_until("the namespace has begun to empty", || cluster.get("Widget/widget-system/b").is_terminating());
    let finishes = orphan(&cluster, "finishes", "");
    assert!(finishes.is_stuck("StaleDiscovery").text("/message").contains(api.name()));
    cluster.assert_kept([&api]);

    cluster.delete(&api.id());
    finishes.succeeds();
    cluster.assert_gone(&[&home.id(), WIDGET_CRD]);
}

#[test]
fn objects_stranded_by_a_force_finalized_namespace_are_released() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(namespace("forced"));
    let stranded = cluster.create(widget("forced", "a")).id();
    cluster.delete("Namespace/forced");
    wait_until("the namespace has begun to empty", || cluster.get(&stranded).is_terminating());
    wait_until("the namespace is force-finalized", || {
        let released = cluster.get("Namespace/forced").with(json!({"spec": {"finalizers": []}}));
        cluster.call("PUT", "/api/v1/namespaces/forced/finalize", &released).is_ok()
    });
    cluster.wait_gone("Namespace/forced");
    wait_until_writes_fail(&cluster, &stranded);

    let teardown = orphan(&cluster, "widgets", "");
    teardown.succeeds();

    assert_eq!(teardown.actions("Namespace/forced"), ["Repair"]);
    cluster.assert_gone(&["Namespace/forced"]);
    assert_nothing_returns(&cluster);
}
