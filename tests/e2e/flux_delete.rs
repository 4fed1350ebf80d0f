//! Removing Flux together with what it applied, also by a request that Flux itself applies.

use crate::support::*;

fn kustomization(name: &str) -> Value {
    flux_object("Kustomization", "flux-system", name)
}

fn annotated(object: Value, key: &str, value: &str) -> Value {
    object.with(json!({"metadata": {"annotations": {key: value}}}))
}

fn delete_flux(cluster: &Cluster) -> Teardown<'_> {
    cluster.submit("flux", &format!("{FLUX}\ndeletionPolicy: Delete"))
}

/// A Flux that applies itself, and a Kustomization `apps` that applies the ConfigMap `default/app`.
fn bootstrap(cluster: &Cluster) -> (Git, Running) {
    let git = Git::default();
    let sync = [kustomization("flux-system"), kustomization("apps")];
    git.commit("flux-system", Tool::Flux.manifests().into_iter().chain(sync));
    git.commit("apps", [config_map("default", "app")]);
    cluster.install(Tool::Flux.manifests());
    cluster.create(kustomization("flux-system"));
    let flux = Tool::Flux.start(cluster, &git);
    git.wait_applied(cluster, Tool::Flux);
    (git, flux)
}

fn commit<'c>(cluster: &'c Cluster, git: &Git, name: &str, policy: &str) -> Teardown<'c> {
    let request = request(name, &format!("{FLUX}\ndeletionPolicy: {policy}"));
    let teardown = cluster.prepare(request.clone());
    git.commit("flux-system", [request]);
    wait_until("Flux has applied the request", || cluster.exists(&teardown.id));
    teardown
}

#[test]
fn a_committed_request_removes_the_flux_that_applied_it_and_does_so_only_once() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let (git, flux) = bootstrap(&cluster);

    let teardown = commit(&cluster, &git, "flux", "Delete");
    teardown.succeeds();

    assert!(flux.did("pruned ConfigMap/default/app"), "{:?}", flux.log());
    cluster.assert_gone(&[&Tool::Flux.controller(), "ConfigMap/default/app"]);
    assert!(cluster.exists("Namespace/flux-system"));

    drop(flux);
    cluster.delete(&teardown.id);
    let (git, _flux) = bootstrap(&cluster);
    let again = commit(&cluster, &git, "flux", "Delete");
    let status = again.reaches("Skipped");

    assert_eq!(status.condition("Complete")["reason"], "AlreadyRan");
    assert!(status.is("Ready") && again.writes().is_empty(), "{status}");
    drop(again);

    let app = cluster.get("ConfigMap/default/app");
    commit(&cluster, &git, "flux-again", "Orphan").succeeds();
    cluster.assert_gone(&[&Tool::Flux.controller()]);
    cluster.assert_kept([&app]);
}

#[test]
fn an_operator_that_flux_installed_outlives_the_objects_that_flux_gave_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    cluster.install_widgets();
    let git = Git::default();
    git.commit("a-operator", operator_install("widget", &[crd("example.com", "Widget")]));
    git.commit("widgets", [widget("default", "a"), widget("default", "b")]);
    cluster.create_all(["a-operator", "widgets"].map(kustomization));
    let _flux = Tool::Flux.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::Flux);
    let controller = StandIn::widgets().cleanup_takes(Duration::from_secs(2)).start(&cluster);

    let status = delete_flux(&cluster).succeeds();

    assert!(controller.did("cleaned up Widget/default/a") && controller.did("cleaned up Widget/default/b"));
    let calls = cluster.audit();
    let last_release = calls.iter().rposition(|it| it.user == "stand-in" && it.resource == "widgets" && it.is_write());
    let deletion = calls.iter().position(|it| it.summary() == "delete kustomizations/flux-system/a-operator");
    assert!(last_release.unwrap() < deletion.unwrap());
    cluster.assert_gone(&[WIDGET_CRD, "Namespace/widget-system", &Tool::Flux.controller()]);
    assert_eq!(status["skippedCleanupCount"], Value::Null);
}

#[test]
fn an_inventory_that_is_taken_over_is_deleted_as_its_manager_would_have() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    let account = object("v1", "ServiceAccount", "team", "deployer");
    let impersonating = json!({"spec": {"serviceAccountName": "deployer"}});
    let git = Git::default();
    git.commit("team", [config_map("default", "teams")]);
    git.commit(
        "tenants",
        [namespace("team"), account, flux_object("Kustomization", "team", "team").with(impersonating)],
    );
    let spared = [
        annotated(config_map("default", "unpruned"), "kustomize.toolkit.fluxcd.io/prune", "disabled"),
        annotated(config_map("default", "ignored"), "kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
        annotated(config_map("default", "merged"), "kustomize.toolkit.fluxcd.io/ssa", "ignore"),
        config_map("default", "adopted"),
    ];
    git.commit("tenants", spared.clone().into_iter().chain([config_map("default", "plain")]));
    cluster.create(kustomization("tenants"));
    let flux = Tool::Flux.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::Flux);
    drop(flux);
    // Git no longer has it, but the inventory does.
    cluster.patch(
        "ConfigMap/default/adopted",
        json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "other"}}}),
    );
    let only_team = Git::default();
    only_team.commit("team", [config_map("default", "teams")]);
    let flux = Tool::Flux.start(&cluster, &only_team);
    let spared = spared.map(|it| cluster.get(&it.id()));

    let teardown = delete_flux(&cluster);
    teardown.succeeds();

    assert_eq!(teardown.actions("Kustomization/flux-system/tenants"), ["Suspend", "Delete"]);
    assert_eq!(teardown.actions("ConfigMap/default/plain"), ["Delete"]);
    assert!(flux.did("pruned ConfigMap/default/teams"), "its account must outlast it: {:?}", flux.log());
    cluster.assert_gone(&["ConfigMap/default/plain", "Namespace/team"]);
    cluster.assert_kept(&spared);
}

#[test]
fn a_helm_release_that_is_taken_over_loses_its_objects_and_its_records() {
    let cluster = Cluster::start();
    cluster.install_flux();
    let release = cluster.create(flux_object("HelmRelease", "default", "shop"));
    let source = flux_object("GitRepository", "default", "made").with(json!({"metadata": {"finalizers": null}}));
    let kept = annotated(secret("default", "key"), "helm.sh/resource-policy", "keep");
    let objects = [config_map("default", "app"), source, kept].map(|it| it.with(Tool::Flux.marks(&release, &it)));
    cluster.deploy_chart("shop", "default", &cluster.write_chart("shop", &[], &objects));
    cluster.patch_status(&release.id(), json!({"storageNamespace": "default"}));
    let controller = StandIn::new("Deployment/flux-system/helm-controller", &["HelmRelease"]);
    let _controller = controller.finalizer(FLUX_FINALIZER).start(&cluster);
    let kept = cluster.get("Secret/default/key");

    let teardown = cluster.prepare(request("flux", &format!("{FLUX}\ndeletionPolicy: Delete")));
    let status = teardown.run(&[]).exits(0).json();

    assert_eq!(teardown.actions(&release.id()), ["Suspend", "Delete"]);
    assert_eq!(status.text("/skippedCleanups/0/reason"), "DeleteHook");
    cluster.assert_gone(&["ConfigMap/default/app"]);
    cluster.assert_kept([&kept]);
    assert_eq!(cluster.helm(&["list", "--all-namespaces", "--short"]), "");
}

#[test]
fn what_its_user_suspended_blocks_until_it_is_resumed_or_listed_under_orphan() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    let git = Git::default();
    for name in ["a-resumed", "b-orphaned"] {
        git.commit(name, [config_map("default", name)]);
        cluster.create(kustomization(name));
    }
    let flux = Tool::Flux.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::Flux);
    for suspended in cluster.list("Kustomization") {
        cluster.patch(&suspended.id(), json!({"spec": {"suspend": true}}));
    }
    let kept = cluster.get("ConfigMap/default/b-orphaned");

    let teardown = delete_flux(&cluster);
    let blocker = teardown.is_blocked("Suspended");
    assert_eq!(blocker.id(), "Kustomization/flux-system/a-resumed");
    teardown.paste(&blocker, "suspend");
    let status = teardown.wait_status("one is left", |status| status["plan"]["blockers"][0]["name"] == "b-orphaned");
    assert!(teardown.writes().is_empty());
    teardown.paste(&status["plan"]["blockers"][0], "patch tdr");

    assert_eq!(teardown.succeeds()["skippedCleanupCount"], Value::Null);
    assert!(flux.did("pruned ConfigMap/default/a-resumed"));
    cluster.assert_kept([&kept]);
}

#[test]
fn a_kustomization_whose_account_is_missing_is_held_back_since_flux_would_skip_pruning() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    let git = Git::default();
    git.commit("team", [config_map("default", "teams")]);
    let team = cluster.create(kustomization("team").with(json!({"spec": {"serviceAccountName": "deployer"}})));
    let flux = Tool::Flux.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::Flux);

    let teardown = delete_flux(&cluster);
    let stuck = teardown.is_stuck_on(&team.id(), "MissingReference");

    assert!(stuck.text("/remedy").starts_with("Restore ServiceAccount flux-system/deployer"), "{stuck}");
    cluster.assert_kept([&team]);
    cluster.create(object("v1", "ServiceAccount", "flux-system", "deployer"));
    teardown.succeeds();
    assert!(flux.did("pruned ConfigMap/default/teams"), "{:?}", flux.log());
}
