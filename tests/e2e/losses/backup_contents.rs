//! The backup holds all that a teardown destroyed or changed, as it was at that moment.

use super::*;

#[test]
fn a_secret_that_is_rotated_just_before_its_deletion_comes_back_rotated() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let key = cluster.create(of_the_install(secret("widget-system", "key"))).id();
    let teardown = widgets(&cluster, "Orphan", "");

    let rotate = || cluster.patch(&key, json!({"stringData": {"password": "rotated"}}));
    let rotated = run_with_a_pause(&cluster, &teardown, ("DELETE", "/secrets/key"), rotate);
    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&key)["data"], rotated["data"]);
}

#[test]
fn a_status_and_an_annotation_written_just_before_a_cleanup_are_saved() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let bucket = cluster.create(widget("default", "bucket")).id();
    let _controller = StandIn::widgets().start(&cluster);
    let teardown = widgets(&cluster, "Delete", "");

    run_with_a_pause(&cluster, &teardown, ("DELETE", "/widgets/bucket"), || {
        cluster.patch(&bucket, json!({"metadata": {"annotations": {"external-name": "bucket-123"}}}));
        cluster.patch_status(&bucket, json!({"id": "bucket-123"}));
    });
    restore(&cluster, &teardown).exits(0);

    let back = cluster.get(&bucket);
    assert_eq!(back.text("/metadata/annotations/external-name"), "bucket-123");
    let saved = cluster.run(cluster.shell(&format!("zcat {}", teardown.backup()))).exits(0).stdout;
    assert!(saved.contains(r#""status":{"id":"bucket-123"}"#), "{saved}");
}

#[test]
fn a_finalizer_taken_off_an_object_that_stays_comes_back_beside_one_added_since() {
    const ADDED: &str = "audit.example.org/hold";
    let cluster = Cluster::start();
    cluster.install_widgets();
    let credentials = cluster.create(holding(secret("default", "credentials"), &[WIDGET_FINALIZER])).id();
    let teardown = widgets(&cluster, "Orphan", "");
    run_to_the_end(&cluster, &teardown);
    assert_eq!(cluster.get(&credentials).finalizers(), [""; 0]);
    cluster.patch(&credentials, holding(json!({}), &[ADDED]));

    restore(&cluster, &teardown).exits(0);

    let back = cluster.get(&credentials);
    let mut finalizers = back.finalizers();
    finalizers.sort_unstable();
    assert_eq!(finalizers, [ADDED, WIDGET_FINALIZER]);
}

#[test]
fn lifting_a_suspension_gives_back_the_users_own_setting() {
    let cluster = Cluster::start();
    cluster.install(Tool::ArgoCd.manifests());
    cluster.install_widgets();
    let policy = json!({"spec": {"syncPolicy": {"applicationsSync": "create-update"}}});
    let set = cluster.create(object("argoproj.io/v1", "ApplicationSet", "argocd-system", "fleet").with(policy));
    let mut generated = application("generated").owned_by(&set);
    generated["metadata"]["ownerReferences"][0]["controller"] = true.into();
    let applied = cluster.create_all([widget("default", "a")]);
    cluster.patch_status(&cluster.create(generated).id(), Tool::ArgoCd.inventory(&applied));
    let teardown = widgets(&cluster, "Orphan", "sharedManagerPolicy: Suspend");
    run_to_the_end(&cluster, &teardown);
    assert_eq!(cluster.get(&set.id()).text("/spec/syncPolicy/applicationsSync"), "create-only");

    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&set.id())["spec"], set["spec"]);
}

#[test]
fn the_hand_written_endpoints_of_a_service_come_back_with_it() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let service = service_for("widget-system", "database").with(json!({"spec": {"selector": null}}));
    cluster.create(of_the_install(service));
    let subsets = json!({"subsets": [{"addresses": [{"ip": "192.0.2.10"}], "ports": [{"port": 5432}]}]});
    let endpoints = cluster.create(object("v1", "Endpoints", "widget-system", "database").with(subsets));
    let teardown = widgets(&cluster, "Orphan", "");
    teardown.allow(&endpoints.id());
    run_to_the_end(&cluster, &teardown);
    cluster.assert_gone(&[&endpoints.id()]);

    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&endpoints.id())["subsets"], endpoints["subsets"]);
}

#[test]
fn a_customised_default_account_comes_back_with_its_namespace() {
    const ACCOUNT: &str = "ServiceAccount/widget-system/default";
    let cluster = Cluster::start();
    cluster.install_widgets();
    wait_until("Kubernetes has made the account", || cluster.exists(ACCOUNT));
    let account = cluster.patch(ACCOUNT, json!({"imagePullSecrets": [{"name": "registry"}]}));
    let teardown = widgets(&cluster, "Orphan", "namespacePolicy: Delete");
    run_to_the_end(&cluster, &teardown);

    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(ACCOUNT)["imagePullSecrets"], account["imagePullSecrets"]);
}

#[test]
fn what_a_kyverno_policy_generated_comes_back_after_its_cleanup() {
    const GENERATED: &str = "ConfigMap/default/generated";
    let cluster = Cluster::start();
    cluster.install(operator_install("kyverno", &[cluster_scoped(crd("kyverno.io", "ClusterPolicy"))]));
    let rules = json!({"spec": {"rules": [{"name": "defaults", "generate": {"synchronize": true}}]}});
    cluster.create(object("kyverno.io/v1", "ClusterPolicy", "", "defaults").with(rules));
    let labels = json!({"generate.kyverno.io/policy-name": "defaults", "generate.kyverno.io/policy-namespace": ""});
    let generated = json!({"metadata": {"labels": labels}, "data": {"region": "north"}});
    let generated = cluster.create(config_map("default", "generated").with(generated));
    let _controller = StandIn::new("Deployment/kyverno-system/kyverno-controller", &["ClusterPolicy"])
        .finalizer("kyverno.io/cleanup")
        .cleanup(|api, _| api.try_delete(GENERATED).is_ok() || !api.exists(GENERATED))
        .start(&cluster);
    let target =
        "target: {installNamespace: kyverno-system, profiles: [kyverno], selector: {matchLabels: {app: kyverno}}}";
    let teardown = cluster.prepare(request("kyverno", &format!("{target}\ndeletionPolicy: Delete")));
    run_to_the_end(&cluster, &teardown);
    cluster.assert_gone(&[GENERATED]);

    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(GENERATED)["data"], generated["data"]);
}
