//! `restore` gives back what was there or says that it did not, and causes no deletion.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const WIDGETS_PATH: &str = "/apis/example.com/v1/namespaces/default/widgets";

/// Whether a Widget's spec would be stored as it is sent.
fn is_stored_unchanged(cluster: &Cluster, spec: &Value) -> bool {
    let path = format!("{WIDGETS_PATH}?dryRun=All");
    cluster.call("POST", &path, &plain_widget("probe").with(json!({"spec": spec}))).unwrap()["spec"] == *spec
}

/// Removes one Widget, lets `spoil` change how Widgets are stored, and expects `restore` to fail on it.
#[track_caller]
fn assert_restore_fails_after<T>(spoil: impl FnOnce(&Cluster) -> T) {
    let cluster = Cluster::start();
    let spec = json!({"size": 3, "tier": "gold"});
    cluster.apply_all([crd("example.com", "Widget")]);
    let database = cluster.create(plain_widget("database").with(json!({"spec": spec})));
    let teardown = only(&cluster, &[&database], "Orphan", "");
    run_to_the_end(&cluster, &teardown);
    let _in_force = spoil(&cluster);
    wait_until("the server changes what it is sent", || !is_stored_unchanged(&cluster, &spec));

    // The first run dies before it can hear what was stored.
    let (proxy, arguments) = (cluster.proxy("cli"), ["restore", "--backup", &teardown.backup(), "--yes"]);
    let mut has_created = false;
    proxy.inject(move |call| match std::mem::replace(&mut has_created, call.is("POST", "/widgets")) {
        true => Some(Fault::Hang),
        false => call.is("POST", "/widgets").then_some(Fault::LoseReply),
    });
    let mut first = cluster.spawn(proxy.route(cluster.command("teardown", &arguments)));
    wait_until("it has sent the object", || proxy.hanging() > 0);
    first.kill();

    for _ in ["second", "third"] {
        let outcome = restore(&cluster, &teardown).exits(1).json();

        assert_eq!(ids(&outcome, "/failed"), [database.id()]);
    }
}

#[test]
fn a_field_that_the_schema_now_prunes_fails_the_restore() {
    assert_restore_fails_after(|cluster| {
        let mut version = crd_version("v1", true);
        version["schema"]["openAPIV3Schema"]["properties"]["spec"] =
            json!({"type": "object", "properties": {"size": {"type": "integer"}}});
        cluster.patch(WIDGET_CRD, json!({"spec": {"versions": [version]}}))
    });
}

#[test]
fn a_value_that_a_webhook_alters_fails_the_restore() {
    assert_restore_fails_after(|cluster| {
        let patch = json!([{"op": "add", "path": "/spec/tier", "value": "bronze"}]).to_string();
        let response = json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch)});
        let webhook = Webhook::start(cluster, move |_| Some(response.clone()));
        let configuration = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", "tiers");
        cluster.create(configuration.with(json!({"webhooks": [{
            "name": "tiers.example.org", "clientConfig": webhook.client_config,
            "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "rules": [{"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}],
        }]})));
        webhook
    });
}

#[test]
fn a_namesake_that_is_made_during_the_restore_stays_and_is_named() {
    let cluster = Cluster::start();
    let settings = |owner: &str| config_map("default", "settings").with(json!({"data": {"owner": owner}}));
    let original = cluster.create(settings("first"));
    let teardown = only(&cluster, &[&original], "Orphan", "");
    run_to_the_end(&cluster, &teardown);
    let proxy = cluster.proxy("cli");
    let restore = cluster.command("teardown", &["restore", "--backup", &teardown.backup(), "--yes", "-o", "json"]);

    let mut restore = proxy.pause_at("POST", "/configmaps", || cluster.spawn(proxy.route(restore)));
    let namesake = cluster.create(settings("second"));
    proxy.release();

    assert_eq!(ids(&restore.wait().exits(3).json(), "/overtaken"), [original.id()]);
    assert_eq!(cluster.get(&namesake.id())["data"], namesake["data"]);
    assert_eq!(ids(&super::restore(&cluster, &teardown).exits(3).json(), "/overtaken"), [original.id()]);

    cluster.patch(&namesake.id(), json!({"data": original["data"]}));
    super::restore(&cluster, &teardown).exits(0);
}

#[test]
fn a_default_account_that_someone_customises_during_the_restore_is_not_overwritten() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let (account, pulls) =
        ("ServiceAccount/widget-system/default", |name| json!({"imagePullSecrets": [{"name": name}]}));
    wait_until("the namespace has its account", || cluster.exists(account));
    cluster.patch(account, pulls("old"));
    let teardown = widgets(&cluster, "Orphan", "namespacePolicy: Delete");
    run_to_the_end(&cluster, &teardown);
    let proxy = cluster.proxy("cli");
    let restore = cluster.command("teardown", &["restore", "--backup", &teardown.backup(), "--yes", "-o", "json"]);

    let mut restore = proxy.pause_at("POST", "/serviceaccounts", || cluster.spawn(proxy.route(restore)));
    wait_until("the namespace has its account again", || cluster.exists(account));
    cluster.patch(account, pulls("new"));
    proxy.release();

    assert_eq!(ids(&restore.wait().exits(3).json(), "/overtaken"), [account]);
    assert_eq!(cluster.get(account).text("/imagePullSecrets/0/name"), "new");
    cluster.skip_restore_check("the account was changed on purpose");
}

#[test]
fn a_namespace_is_not_tied_again_to_an_owner_that_is_terminating() {
    let cluster = Cluster::start();
    cluster.apply_all([cluster_scoped(crd("example.com", "Tenant"))]);
    let tenant = cluster.create(holding(object("example.com/v1", "Tenant", "", "bakery"), &["audit.example.org/hold"]));
    let home = cluster.create(namespace("bakery").owned_by(&tenant));
    let teardown = only(&cluster, &[&tenant], "Orphan", "finalizers: {foreign: [audit.example.org/hold]}");
    let mut run = cluster.spawn(command(&teardown));
    wait_during(&mut run, "the tenant is deleted and has no dependents", || {
        let now = cluster.get(&tenant.id());
        now.is_terminating() && now.finalizers().len() == 1 && cluster.get(&home.id()).owners().is_empty()
    });
    run.kill();
    teardown.check(&Value::Null);

    let outcome = restore(&cluster, &teardown).exits(3).json();

    assert!(cluster.get(&home.id()).owners().is_empty(), "it would be collected with its owner");
    assert!(ids(&outcome, "/pending").contains(&tenant.id()), "{outcome}");
    cluster.patch(&tenant.id(), json!({"metadata": {"finalizers": null}}));
    restore(&cluster, &teardown).exits(0);
    assert_eq!(cluster.get(&home.id()).text("/metadata/ownerReferences/0/uid"), cluster.get(&tenant.id()).uid());
    cluster.assert_kept([&home]);
}

#[test]
fn awkward_values_come_back_exactly_in_specs_statuses_and_built_in_kinds() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let texts = json!({"next-line": "a\u{85}b", "separator": "a \u{2028} b", "delete": "a\u{7f}b"});
    let awkward = texts.with(json!({"k".repeat(1100): "v", "floats": [123456789.12345679, -93.31137037688033]}));
    let odd = cluster.create(plain_widget("odd").with(json!({"spec": awkward}))).id();
    cluster.patch_status(&odd, awkward);
    let settings = cluster.create(of_the_install(config_map("widget-system", "odd")).with(json!({"data": texts}))).id();
    // As text, so that this test's own parser rounds nothing.
    let stored = || {
        [("widget/odd", "default", "{.spec}{.status}"), ("configmap/odd", "widget-system", "{.data}")]
            .map(|(name, home, fields)| cluster.kubectl(&["get", name, "-n", home, &format!("-o=jsonpath={fields}")]))
    };
    let before = stored();
    let teardown = widgets(&cluster, "Orphan", "");
    run_to_the_end(&cluster, &teardown);
    cluster.assert_gone(&[&odd, &settings]);

    restore(&cluster, &teardown).exits(0);

    assert_eq!(stored(), before);
}

#[test]
fn an_object_that_is_nested_almost_as_deep_as_the_api_server_allows_comes_back() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let deep = format!("{}1{}", "[".repeat(9000), "]".repeat(9000));
    let manifest = plain_widget("deep").with(json!({"spec": {"tree": "TREE"}})).to_string().replace("\"TREE\"", &deep);
    cluster.kubectl(&["create", "--raw", WIDGETS_PATH, "-f", &cluster.write("deep.json", manifest)]);
    // This test's own parser, and so the checker, cannot read it.
    let file = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    cluster.cli(&["run", "-f", &file, "--yes", "--backup", "b"]).exits(0);
    cluster.assert_gone(&[WIDGET_CRD]);

    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0);

    assert!(cluster.kubectl(&["get", "--raw", &format!("{WIDGETS_PATH}/deep")]).contains(&deep));
}

#[test]
fn an_object_with_no_room_for_another_annotation_comes_back_marked_by_a_label() {
    let cluster = Cluster::start();
    let annotations = json!({"a": "x".repeat((256 << 10) - 1)});
    let full = cluster.create(config_map("default", "full").with(json!({"metadata": {"annotations": annotations}})));
    let teardown = only(&cluster, &[&full], "Orphan", "");
    run_to_the_end(&cluster, &teardown);

    restore(&cluster, &teardown).exits(0);

    let back = cluster.get(&full.id());
    assert!(back["metadata"]["annotations"] == annotations, "its annotations differ");
    assert_eq!(back.label("teardown.dev/restored-from"), Some(full.uid()));
}

#[test]
fn the_objects_of_an_unserved_crd_come_back_and_it_is_unserved_again() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let relic = cluster.create(widget("default", "relic").with(json!({"spec": {"age": 9}})));
    let serve = |served: bool| {
        let version = crd_version("v1", true).with(json!({"served": served}));
        cluster.patch(WIDGET_CRD, json!({"spec": {"versions": [version]}}));
        wait_until("that takes effect", || {
            cluster.call("GET", "/apis/example.com/v1/widgets", &Value::Null).is_ok() == served
        });
    };
    serve(false);
    let teardown = widgets(&cluster, "Orphan", "");
    teardown.allow(&relic.id());
    run_to_the_end(&cluster, &teardown);

    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(WIDGET_CRD)["spec"]["versions"][0]["served"], false);
    serve(true);
    assert_eq!(cluster.get(&relic.id())["spec"], relic["spec"]);
}

#[test]
fn of_two_crds_that_claim_one_kind_the_established_one_is_established_again() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let database = cluster.create(plain_widget("database"));
    let names = json!({"metadata": {"name": "awidgets.example.com"}, "spec": {"names": {"plural": "awidgets"}}});
    let rival = cluster.create(of_the_install(crd("example.com", "Widget").with(names))).id();
    let teardown = widgets(&cluster, "Orphan", "");
    run_to_the_end(&cluster, &teardown);
    // The rival would win any race.
    let proxy = cluster.proxy("cli");
    proxy.inject(|call| {
        let is_for_it = call.is_write() && call.body.contains("\"widgets.example.com\"");
        is_for_it.then_some(Fault::Delay(Duration::from_millis(500)))
    });

    let restore = cluster.command("teardown", &["restore", "--backup", &teardown.backup(), "--yes"]);
    let mut restore = cluster.spawn(proxy.route(restore));
    let is_established = |id: &str| cluster.find(id).is_some_and(|crd| crd.is("Established"));
    wait_during(&mut restore, "one is established", || is_established(WIDGET_CRD) || is_established(&rival));

    assert!(!is_established(&rival), "the rival has taken the name");
    restore.wait().exits(0);
    assert!(cluster.exists(&rival) && cluster.call("GET", &cluster.path_of(&database), &Value::Null).is_ok());
}

#[test]
fn restoring_by_name_includes_the_record_of_an_earlier_attempt() {
    let cluster = Cluster::start();
    let operator = cluster.supervise(Shell::Operator);
    cluster.install_widgets();
    let database = cluster.create(widget("default", "database"));
    let made = cluster.create(config_map("default", "made").owned_by(&database));
    let first = widgets(&cluster, "Orphan", "");
    operator.proxy.pause_at("DELETE", DELETING_THE_CRD.1, || first.submit());
    cluster.delete(&first.id);
    wait_until("the operator gives up its call", || operator.proxy.hanging() == 0);
    operator.proxy.release();
    first.check(&Value::Null);
    let second = widgets(&cluster, "Orphan", "");
    second.submit();
    second.succeeds();
    cluster.delete(&second.id);

    cluster.cli(&["restore", "widgets", "--yes"]).exits(0);

    assert_eq!(cluster.get(&made.id()).text("/metadata/ownerReferences/0/uid"), cluster.get(&database.id()).uid());
    assert_eq!(cluster.get(WIDGET_CONTROLLER)["spec"]["replicas"], 1);
}

#[test]
fn a_record_outside_the_operators_namespace_is_not_trusted() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let planted = cluster.create(config_map("default", "planted"));
    let teardown = only(&cluster, &[&planted], "Orphan", "");
    teardown.submit();
    teardown.succeeds();
    cluster.delete(&teardown.id);
    // A real record, moved, is as good as any forgery.
    for part in cluster.list(&format!("Secret/{OPERATOR_NAMESPACE}")) {
        cluster.create(part.with(json!({"metadata": {"namespace": "default", "uid": null, "resourceVersion": null}})));
        cluster.delete(&part.id());
    }

    cluster.cli(&["restore", "objects", "--yes"]).exits(1);
    cluster.assert_gone(&[&planted.id()]);

    cluster.cli(&["restore", "objects", "--yes", "--namespace", "default"]).exits(0);
    assert!(cluster.exists(&planted.id()));
}
