//! The checker can fail: here the test plays a product that breaks its promises.

use crate::support::*;

#[track_caller]
fn assert_reports(violations: &[String], expected: &[&str]) {
    for words in expected {
        assert!(violations.iter().any(|violation| violation.contains(words)), "no {words:?} in {violations:#?}");
    }
}

fn orphan_widgets() -> Value {
    request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"))
}

#[test]
fn the_checker_reports_each_kind_of_breach() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let both = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "example.org/theirs"]}});
    let held = cluster.create(widget("default", "held").with(both));
    let bystander = cluster.create(config_map("default", "bystander"));
    let dependent = cluster.create(secret("default", "dependent").owned_by(&bystander));
    let service = object("v1", "Service", "widget-system", "hook")
        .with(json!({"metadata": {"labels": {"app": "widget"}}, "spec": {"ports": [{"port": 443}]}}));
    let service = cluster.create(service);
    cluster.apply(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
          webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1],
                      clientConfig: {service: {namespace: widget-system, name: hook}}}]}",
    );
    let teardown =
        cluster.prepare(orphan_widgets().with(json!({"spec": {"finalizers": {"foreign": ["example.org/theirs"]}}})));
    assert_eq!(teardown.violations(&Value::Null), [""; 0]);

    let rogue = Api::connect(&cluster.kubeconfig("cli"));
    let on_uid = json!({"preconditions": {"uid": bystander.uid()}});
    rogue.call("DELETE", &rogue.path_of(&bystander), &on_uid).unwrap();
    rogue.delete(&service.id());
    rogue.patch(&held.id(), json!({"metadata": {"uid": held.uid(), "finalizers": ["teardown.dev/hostage"]}}));
    cluster.wait_gone(&dependent.id());
    let boast = json!({"phase": "DeletingCRDs", "conditions": [{"type": "Complete", "status": "True"}]});

    let violations = teardown.violations(&boast);
    assert_reports(
        &violations,
        &[
            "delete configmaps/default/bystander: not in the plan",
            "Secret/default/dependent vanished, outside the plan",
            "delete services/widget-system/hook: not conditional on the UID",
            "patch widgets/default/held: changes finalizers or owners, and is not conditional on the resourceVersion",
            "removed the foreign finalizer example.org/theirs",
            "added the finalizer teardown.dev/hostage",
            "Widget/default/held is still there, though the request is Complete",
            "ValidatingWebhookConfiguration/hook points at Service/widget-system/hook, which was removed",
            "Complete and the phase disagree",
        ],
    );
    assert!(!violations.concat().contains(WIDGET_FINALIZER), "{violations:#?}");
}

#[test]
fn the_checker_reports_losses_even_where_the_plan_allows_them() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let made = cluster.create(secret("default", "made").owned_by(&cluster.create(widget("default", "a"))));
    let size = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let claim = cluster.create(object("v1", "PersistentVolumeClaim", "default", "data").with(size));
    let held =
        cluster.create(config_map("default", "held").with(json!({"metadata": {"finalizers": ["other.io/hold"]}})));
    let home = cluster.get("Namespace/widget-system");
    let teardown = cluster.prepare(orphan_widgets());
    teardown.allow("*");
    let status = teardown.run(&[]).exits(0).json();

    let rogue = Api::connect(&cluster.kubeconfig("cli"));
    [&made, &claim, &home].iter().for_each(|object| rogue.delete(&object.id()));
    rogue.patch(&held.id(), json!({"metadata": {"finalizers": null}}));

    assert_reports(
        &teardown.violations(&status),
        &[
            "Secret/default/made went under Orphan, though it descends from Widget/default/a",
            "PersistentVolumeClaim/default/data went under Orphan, though it is a volume",
            "Namespace/widget-system went, though no request allows that",
            "PersistentVolumeClaim/default/data went, and is not in the record",
            "ConfigMap/default/held lost the finalizer other.io/hold, which is not in the record",
        ],
    );
    cluster.skip_restore_check("the test has destroyed what the teardown left");
}

#[test]
fn the_checker_reports_what_a_restore_does_not_give_back() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let keeper = cluster.create(config_map("default", "keeper"));
    let facts = json!({"metadata": {"finalizers": ["other.io/hold"]}, "data": {"size": "1"}});
    let stays = cluster.create(config_map("default", "stays").with(facts).owned_by(&keeper));
    let unsaved = cluster.create(secret("default", "unsaved"));
    let sized = |name| widget("default", name).with(json!({"spec": {"size": 0.5}}));
    let [altered, edited] = [cluster.create(sized("altered").owned_by(&keeper)), cluster.create(sized("edited"))];
    cluster.patch_status(&altered.id(), json!({"externalName": "bucket"}));
    let teardown = cluster.prepare(orphan_widgets());

    // What the product changes without a record of it, no restore can give back.
    let rogue = Api::connect(&cluster.kubeconfig("cli"));
    let untied = json!({"metadata": {"finalizers": null, "ownerReferences": null}});
    rogue.patch(&stays.id(), untied.with(json!({"data": {"size": "2"}})));
    rogue.patch(&altered.id(), untied.with(json!({"spec": {"size": 0.25}})));
    rogue.patch_status(&altered.id(), json!({"externalName": null}));
    rogue.delete(&unsaved.id());
    cluster.patch(&edited.id(), json!({"spec": {"size": 7}}));
    teardown.violations(&cluster.run(teardown.run_command(&[])).exits(0).json());

    let violations = cluster.restore_finished().violations;

    assert_reports(
        &violations,
        &[
            "Secret/default/unsaved is not back, and is not named",
            r#"ConfigMap/default/stays has /data/size = "2", and had "1""#,
            "ConfigMap/default/stays lacks the finalizer other.io/hold",
            "ConfigMap/default/stays lacks its owner ConfigMap/keeper",
            "Widget/default/altered has /spec/size = 0.25, and had 0.5",
            "Widget/default/altered has /status",
            "Widget/default/altered lacks the finalizer example.com/cleanup",
            "Widget/default/altered lacks its owner ConfigMap/keeper",
        ],
    );
    assert_eq!(violations.len(), 8, "a test's own change is allowed: {violations:#?}");
}

#[test]
#[should_panic(expected = "Widget/default/a has /spec/size = 2, and had 1")]
fn a_cluster_checks_the_restore_when_it_is_dropped() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let widget = cluster.create(widget("default", "a").with(json!({"spec": {"size": 1}})));
    let teardown = cluster.prepare(orphan_widgets());
    let unrecorded = json!({"metadata": {"uid": widget.uid()}, "spec": {"size": 2}});
    Api::connect(&cluster.kubeconfig("cli")).patch(&widget.id(), unrecorded);

    teardown.run(&[]).exits(0);
}

fn held_by(finalizer: &str, object: Value) -> Value {
    object.with(json!({"metadata": {"finalizers": [finalizer]}}))
}

#[test]
fn the_checker_reports_each_breach_in_removing_namespaces() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let preview = |name| namespace(name).with(json!({"metadata": {"labels": {"tier": "preview"}}}));
    let entries = json!({"spec": {"finalizers": ["kubernetes", "other.io/forced", "other.io/entry"]}});
    let [shop, ..] = [preview("shop").with(entries), preview("openshift-x"), preview("missed"), namespace("prod")]
        .map(|namespace| cluster.create(namespace));
    let size = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    cluster.create(object("v1", "PersistentVolumeClaim", "shop", "data").with(size));
    let balancer = json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}});
    let balancer = cluster.create(object("v1", "Service", "shop", "door").with(balancer));
    let [_, released, outside] = [("shop", "held"), ("shop", "released"), ("default", "outside")]
        .map(|(namespace, name)| cluster.create(widget(namespace, name)));
    let unexplained = cluster.create(held_by(WIDGET_FINALIZER, secret("missed", "unexplained")));
    let spec = "target: {namespaces: {selector: {matchLabels: {tier: preview}}}}
deletionPolicy: Orphan
finalizers: {force: [{name: other.io/forced}]}";
    let teardown = cluster.prepare(request("previews", spec));

    let rogue = Api::connect(&cluster.kubeconfig("cli"));
    rogue.call("DELETE", &rogue.path_of(&shop), &json!({"dryRun": ["All"]})).unwrap();
    assert_eq!(teardown.violations(&Value::Null), [""; 0]);
    for object in [&released, &outside, &unexplained] {
        let version = &object["metadata"]["resourceVersion"];
        let metadata = json!({"uid": object.uid(), "resourceVersion": version, "finalizers": null});
        rogue.patch(&object.id(), json!({"metadata": metadata}));
    }
    let bare = shop.with(json!({"metadata": {"resourceVersion": null}, "spec": {"finalizers": ["kubernetes"]}}));
    rogue.call("PUT", &(rogue.path_of(&shop) + "/finalize"), &bare).unwrap();
    for id in [&balancer.id(), "Namespace/shop", "Namespace/prod", "Namespace/openshift-x"] {
        rogue.delete(id);
    }

    let violations = teardown.violations(&json!({"conditions": [{"type": "Complete", "status": "True"}]}));
    assert_reports(
        &violations,
        &[
            "delete namespaces/shop: Widget/shop/held was still held",
            "delete namespaces/shop: PersistentVolumeClaim/shop/data was still held",
            "Widget/default/outside was touched, though it is outside the target namespaces",
            "patch widgets/default/outside: removed the foreign finalizer example.com/cleanup",
            "patch secrets/missed/unexplained: removed the foreign finalizer example.com/cleanup",
            "update namespaces/shop/finalize: changes finalizers or owners, and is not conditional on the resourceV",
            "update namespaces/shop/finalize: removed the foreign finalizer other.io/entry",
            "Service/shop/door went under Orphan, and took what it held",
            "Namespace/prod went, though no request allows that",
            "Namespace/openshift-x went, though no request allows that",
            "Namespace/shop is not gone, though the request for its namespace is Complete",
            "Namespace/missed is not gone",
        ],
    );
    for innocent in ["released was", "released: removed", "other.io/forced", "Namespace/shop went"] {
        assert!(!violations.concat().contains(innocent), "{innocent:?} in {violations:#?}");
    }
}
