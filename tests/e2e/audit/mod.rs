//! `scan` finds each sort of leftover, the command that it prints removes it, and `restore` brings it back.

mod platforms;

use crate::support::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn leftovers(cluster: &Cluster) -> Vec<Value> {
    cluster.cli(&["scan", "-o", "json"]).exits(0).json().items("/leftovers").to_vec()
}

fn binding(name: &str, role: &str, accounts: &[(&str, &str)]) -> Value {
    let subjects = accounts
        .iter()
        .map(|(namespace, name)| json!({"kind": "ServiceAccount", "namespace": namespace, "name": name}));
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
    object(RBAC, "ClusterRoleBinding", "", name).with(json!({"roleRef": role, "subjects": subjects.collect::<Value>()}))
}

fn role(name: &str, group: &str) -> Value {
    object(RBAC, "ClusterRole", "", name).with(json!({"rules": [writing(group, &["things"])]}))
}

/// Returns the object as it was while the leftover was gone, if the object was still there.
#[track_caller]
fn round_trip(cluster: &Cluster, object: &Value, reason: &str, is_sure: bool) -> Option<Value> {
    let find = || leftovers(cluster).into_iter().find(|it| it.id() == object.id() && it["reason"] == reason);
    let found = find().unwrap_or_else(|| panic!("no {reason} on {} in {:#?}", object.id(), leftovers(cluster)));
    assert_eq!(found["sure"], is_sure, "{found:#}");
    cluster.cli(&["scan", found.text("/removeAs")]).exits(0).says("kind: TeardownRequest");

    let backup = format!("{}.backup", fastrand::u32(..));
    cluster
        .run(cluster.shell(&format!("{} --yes --backup {backup}", shell_line(&found["ways"][0]["commands"][0]))))
        .exits(0);
    assert_eq!(find(), None);
    let meanwhile = cluster.find(&object.id());
    cluster.cli(&["restore", "--backup", &backup, "--yes"]).exits(0);
    assert_eq!(find().map(|it| it["message"].clone()), Some(found["message"].clone()));
    meanwhile
}

#[test]
fn what_the_api_server_would_call_or_read() {
    let cluster = Cluster::start();
    let (gone, idle) = (service_for("old", "gone"), cluster.create(service_for("default", "idle")));
    let dead = cluster.create(webhook_calling(&gone, "dead", "batch"));
    let text = cluster.cli(&["scan", "--fail-on", "stuck,leftovers"]).fails(3, "1 object surely left behind");
    text.says("Left behind by example.com")
        .says("it refuses every request that it matches (operations: delete, update; resources: *)");
    cluster.cli(&["scan", "--fail-on", "stuck"]).exits(0);
    assert_eq!(round_trip(&cluster, &dead, "DeadBackend", true), None);

    let alive = json!({"name": "alive.example.org", "clientConfig": {"service": null, "url": "https://127.0.0.1:1/"}, "rules": null});
    let webhooks = [dead["webhooks"][0].clone(), dead["webhooks"][0].with(alive)];
    let mixed = cluster.create(webhook_calling(&gone, "mixed", "batch").with(json!({"webhooks": webhooks})));
    assert_eq!(
        round_trip(&cluster, &mixed, "DeadBackend", true).unwrap().items("/webhooks"),
        &mixed.items("/webhooks")[1..]
    );
    round_trip(&cluster, &cluster.create(webhook_calling(&idle, "idle", "batch")), "DeadBackend", false);

    let converting = crd("old.example.net", "Relic").with(json!({"spec": {"conversion": conversion_calling(&gone)}}));
    let converting = cluster.apply_all([converting]).remove(0);
    assert_eq!(
        round_trip(&cluster, &converting, "DeadBackend", true).unwrap()["spec"]["conversion"]["strategy"],
        "None"
    );

    let policy = |kind| object("admissionregistration.k8s.io/v1", kind, "", "limits");
    let rule = json!({"apiGroups": ["batch"], "apiVersions": ["*"], "resources": ["jobs"], "operations": ["CREATE"]});
    cluster.create(policy("ValidatingAdmissionPolicy").with(json!({"spec": {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}],
    }})));
    let parameters = json!({"namespace": "default", "name": "limits", "parameterNotFoundAction": "Deny"});
    let spec = json!({"spec": {"policyName": "limits", "validationActions": ["Deny"], "paramRef": parameters}});
    round_trip(
        &cluster,
        &cluster.create(policy("ValidatingAdmissionPolicyBinding").with(spec)),
        "MissingParameters",
        true,
    );

    let api = cluster.create(api_service_calling(&gone, "metrics.example.net"));
    cluster.wait_for_stale_discovery("metrics.example.net");
    round_trip(&cluster, &api, "DeadBackend", true);
}

#[test]
fn what_has_no_controller() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.create_all([widget("default", "healthy"), secret("default", "healthy").holding(&[WIDGET_FINALIZER])]);
    assert_eq!(leftovers(&cluster), [Value::Null; 0]);

    let queued = cluster.create(config_map("default", "queued").holding(&["queue.x-k8s.io/managed"]));
    round_trip(&cluster, &queued, "UnservedFinalizer", false);

    cluster.create(namespace("shop"));
    let [held, elsewhere] = ["shop", "default"]
        .map(|it| cluster.create(secret(it, "held").holding(&["vault.old.example/protect", "orphan"])));
    assert_eq!(round_trip(&cluster, &held, "UnservedFinalizer", false).unwrap().finalizers(), ["orphan"]);
    let in_shop = cluster.cli(&["scan", "-n", "shop", "-o", "json"]).exits(0).json();
    assert_eq!(in_shop.items("/leftovers").iter().map(Value::id).collect::<Vec<_>>(), [held.id()]);
    assert_eq!(
        (in_shop.text("/cluster/context"), in_shop.text("/cluster/uid")),
        ("throwaway", cluster.get("Namespace/kube-system").uid())
    );
    let in_shop_alone = shell_line(&in_shop["leftovers"][0]["ways"][0]["commands"][0]) + " --yes";
    cluster.run(cluster.shell(&in_shop_alone)).exits(0).says("Made 1 change");
    assert_eq!(cluster.get(&elsewhere.id()).finalizers().len(), 2);
    cluster.assert_kept([&held]);

    let approved = json!({"metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}}, "spec": {"scope": "Cluster"}});
    let relics = cluster
        .apply_all([crd("old.example", "Relic"), crd("gateway.networking.k8s.io", "GatewayClass").with(approved)])
        .remove(0);
    cluster.create(object("old.example/v1", "Relic", "default", "a"));
    cluster.cli(&["scan", "--all", "--fail-on", "leftovers"]).exits(0).says("Perhaps left behind").says("its 1 object");
    round_trip(&cluster, &relics, "UnservedCRD", false);
    // A company's other tools have webhooks under its domain too.
    for (name, guarded, is_sure) in [("other", "batch", false), ("relics", "old.example", true)] {
        let mut webhook = webhook_calling(&service_for("old", "gone"), name, guarded);
        webhook["webhooks"][0]["name"] = "check.old.example".into();
        cluster.create(webhook);
        assert!(leftovers(&cluster).iter().any(|it| it.id() == relics.id() && it["sure"] == is_sure));
    }

    let classes = [
        object("storage.k8s.io/v1", "StorageClass", "", "old").with(json!({"provisioner": "disk.lost.example"})),
        object("storage.k8s.io/v1", "CSIDriver", "", "file.lost.example").with(json!({"spec": {}})),
        object("networking.k8s.io/v1", "IngressClass", "", "old")
            .with(json!({"spec": {"controller": "lost.example/edge"}})),
        object("gateway.networking.k8s.io/v1", "GatewayClass", "", "old")
            .with(json!({"spec": {"controllerName": "lost.example/door"}})),
    ];
    for class in cluster.create_all(classes) {
        round_trip(&cluster, &class, "UnservedClass", false);
    }
}

#[test]
fn rights_volumes_taints_and_releases() {
    let cluster = Cluster::start();
    cluster.create(object("v1", "ServiceAccount", "default", "here"));
    round_trip(
        &cluster,
        &cluster.create(binding("tiller", "cluster-admin", &[("kube-system", "tiller")])),
        "MissingAccount",
        true,
    );
    let shared = cluster.create(binding("shared", "view", &[("old", "gone"), ("default", "here")]));
    assert_eq!(
        round_trip(&cluster, &shared, "MissingAccount", false).unwrap().items("/subjects"),
        &shared.items("/subjects")[1..]
    );
    round_trip(&cluster, &cluster.create(role("relic-editor", "old.example")), "UnusedRole", false);

    let [claim, volume] = cluster.bind("default", "data", "Retain");
    cluster.delete(&claim.id());
    cluster.wait_gone(&claim.id());
    round_trip(&cluster, &volume, "ReleasedVolume", true);

    let taint = |key| json!({"key": key, "effect": "NoSchedule"});
    let taints = ["net.lost.example/agent-not-ready", "dedicated", "gpu.example/present"].map(taint);
    cluster.create(
        deployment("default", "trainer").with(json!({"spec": {"template": {"spec": {"tolerations": [taints[2]]}}}})),
    );
    let node = cluster.create(node("worker").with(json!({"spec": {"taints": taints}})));
    assert_eq!(
        round_trip(&cluster, &node, "StaleTaint", false).unwrap().items("/spec/taints"),
        &node.items("/spec/taints")[1..]
    );

    cluster.deploy_chart("app", "default", &cluster.write_chart("app", &[], &[config_map("default", "settings")]));
    let labels = json!({"metadata": {"labels": {"status": "uninstalling", "modifiedAt": "1600000000"}}});
    let record = cluster.patch("Secret/default/sh.helm.release.v1.app.v1", labels);
    assert_eq!(round_trip(&cluster, &record, "UnfinishedUninstall", true), None);
}

#[test]
fn a_removal_names_what_a_scan_would_find_afterwards() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let tainted = cluster.create(
        node("worker").with(json!({"spec": {"taints": [{"key": "widget.example/busy", "effect": "NoSchedule"}]}})),
    );
    let users =
        json!({"roleRef": {"kind": "ClusterRole", "name": "things"}, "subjects": [{"kind": "Group", "name": "team"}]});
    let role = cluster.create(role("things", "example.com"));
    cluster.create(object(RBAC, "ClusterRoleBinding", "", "team").with(users));
    cluster.create_namespace("shop");
    let admin = cluster.create(binding("shop-admin", "cluster-admin", &[("shop", "default")]));

    let mut named = Vec::new();
    for name in ["example.com", "namespace/shop"] {
        let status = cluster.cli(&["remove", name, "--orphan", "--yes", "-o", "json"]).exits(0).json();
        named.extend(status.items("/plan/kept").iter().map(Value::id));
    }
    let found: Vec<_> = leftovers(&cluster).iter().map(Value::id).collect();
    assert_eq!(found, [admin.id(), tainted.id(), role.id()]);
    assert!(found.iter().all(|id| named.contains(id)), "{named:?}");
}

#[test]
fn an_entry_is_taken_only_from_the_objects_that_the_scan_listed() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let finalizer = "cleanup.old.example/protect";
    let served = cluster.create(widget("default", "served").holding(&[finalizer]));
    cluster.create_all((0..70).map(|number| config_map("default", &format!("held-{number}")).holding(&[finalizer])));
    let dead = webhook_calling(&service_for("old", "gone"), "pair", "batch");
    let alive = |name| {
        dead["webhooks"][0]
            .with(json!({"name": name, "clientConfig": {"service": null, "url": "https://127.0.0.1:1/"}}))
    };
    let mixed =
        json!({"kind": "MutatingWebhookConfiguration", "webhooks": [dead["webhooks"][0], alive("b.example.com")]});
    let mixed = cluster.create(dead.with(mixed));
    let namesake = cluster.create(dead.with(json!({"webhooks": [alive("pair.example.com")]})));

    for name in [&format!("finalizer:{finalizer}"), "webhook:pair/pair.example.com"] {
        cluster.cli(&["remove", name, "--orphan", "--yes"]).exits(0);
    }
    assert_eq!((leftovers(&cluster), cluster.get(&mixed.id()).items("/webhooks").len()), (vec![], 1));
    assert!(cluster.get(&served.id()).finalizers().contains(&finalizer));
    assert_eq!(cluster.get(&namesake.id()), namesake);
}

#[test]
fn a_gate_fails_where_it_cannot_look_and_not_for_a_product_that_is_only_broken() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let marks = json!({"metadata": {"labels": {"app": "widget"}}});
    cluster.create(webhook_calling(&service_for("widget-system", "renamed"), "widget", "batch").with(marks));
    cluster.cli(&["scan", "--fail-on", "leftovers"]).exits(0).says("may need repair instead");

    cluster.create_all([
        object("v1", "ServiceAccount", "default", "viewer"),
        role("lists-crds", "apiextensions.k8s.io").with(json!({"rules": [writing("apiextensions.k8s.io", &["*"])]})),
        binding("viewer", "lists-crds", &[("default", "viewer")]),
    ]);
    let viewer = cluster.kubeconfig_of_account("default", "viewer").display().to_string();
    wait_until("it may scan", || cluster.cli(&["scan", "--kubeconfig", &viewer]).code == Some(0));
    let refusal = cluster.cli(&["scan", "--kubeconfig", &viewer, "--fail-on", "leftovers"]).exits(3).stderr;
    assert!(refusal.contains("may have been missed"), "{refusal}");
}
