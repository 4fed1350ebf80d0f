//! The `argo-cd` profile.

use crate::support::*;

const ARGO_CD: &str = "target: {installNamespace: argocd-system, profiles: [argo-cd]}";

fn cascading(name: &str) -> Value {
    application(name).with(json!({"metadata": {"finalizers": [ARGO_FINALIZER]}}))
}

/// An Application `root` that applies `shop`, and an ApplicationSet that makes `generated` and
/// `generated-parent`, which applies `nested`. Each Application deploys a ConfigMap of its name.
fn deploy(cluster: &Cluster) -> [Running; 2] {
    cluster.install(Tool::ArgoCd.manifests());
    cluster.apply_all([crd("argoproj.io", "Workflow")]);
    cluster.restart_controller_manager();
    let git = Git::default();
    let undeletable =
        json!({"metadata": {"annotations": {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}}});
    git.commit("root", [cascading("shop"), config_map("default", "data").with(undeletable)]);
    git.commit("generated-parent", [cascading("nested")]);
    for name in ["root", "shop", "generated", "generated-parent", "nested"] {
        git.commit(name, [config_map("default", name)]);
    }
    let argo = |kind, name| object("argoproj.io/v1", kind, "argocd-system", name);
    cluster.create_all([argo("AppProject", "default"), argo("ApplicationSet", "fleet"), cascading("root")]);
    let sets = StandIn::new(&Tool::ArgoCd.controller(), &["ApplicationSet"]).reconcile(|api, set| {
        for name in ["generated", "generated-parent"] {
            let mut generated = cascading(name).owned_by(set);
            generated["metadata"]["ownerReferences"][0]["controller"] = true.into();
            let live = api.fresh(&generated);
            let Some(set) = api.fresh(set).filter(|set| !set.is_terminating()) else { return };
            match live {
                None => api.ensure(&generated),
                Some(_) if set["spec"]["syncPolicy"]["applicationsSync"] == "create-only" => {}
                Some(live) if Tool::ArgoCd.is_suspended(&live) => {
                    let _ = api.try_patch(&live.id(), json!({"metadata": {"annotations": null}}));
                }
                Some(_) => {}
            }
        }
    });
    let controllers = [Tool::ArgoCd.start(cluster, &git), sets.start(cluster)];
    git.wait_applied(cluster, Tool::ArgoCd);
    controllers
}

#[track_caller]
fn assert_only_workflows_are_left(cluster: &Cluster) {
    let crds = cluster.snapshot().ids(|object| object.name().ends_with(".argoproj.io"));
    assert_eq!(crds, ["CustomResourceDefinition/workflows.argoproj.io"]);
    cluster.assert_gone(&[&Tool::ArgoCd.controller()]);
}

#[test]
fn delete_takes_what_applications_deployed_while_their_project_is_still_there() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let [applications, _sets] = deploy(&cluster);
    let data = cluster.get("ConfigMap/default/data");

    let status = cluster.submit("argo-cd", &format!("{ARGO_CD}\ndeletionPolicy: Delete")).succeeds();

    for name in ["shop", "generated", "nested"] {
        assert!(applications.did(&format!("pruned ConfigMap/default/{name}")), "{:?}", applications.log());
    }
    cluster.assert_gone(&["ConfigMap/default/root", "ConfigMap/default/generated-parent"]);
    cluster.assert_kept([&data]);
    let skipped: Vec<_> =
        status.items("/skippedCleanups").iter().map(|it| [it.text("/name"), it.text("/reason")]).collect();
    assert_eq!(skipped, [["generated-parent", "DeleteHook"], ["root", "DeleteHook"]]);
    assert_only_workflows_are_left(&cluster);
}

#[test]
fn what_argo_cd_might_spare_or_would_ask_about_is_kept() {
    let cluster = Cluster::start();
    cluster.install(Tool::ArgoCd.manifests());
    let with_options = |name, options| {
        config_map("default", name)
            .with(json!({"metadata": {"annotations": {"argocd.argoproj.io/sync-options": options}}}))
    };
    let git = Git::default();
    git.commit("careful", [with_options("precious", "Delete=confirm"), config_map("default", "plain")]);
    git.commit("keeper", [config_map("default", "by-default"), with_options("expendable", "Delete=true")]);
    let keeper = cascading("keeper").with(json!({"spec": {"syncPolicy": {"syncOptions": ["Delete=false"]}}}));
    cluster.create_all([
        object("argoproj.io/v1", "AppProject", "argocd-system", "default"),
        cascading("careful"),
        keeper,
    ]);
    // As before 3.4, and as once someone has approved, this one prunes all of them.
    let _controller = Tool::ArgoCd.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::ArgoCd);
    let operators = cluster.cli(&["scan", "-o", "json"]).exits(0).json()["operators"].take();
    let found: Vec<_> = operators.items("").iter().map(|it| json!([it["name"], it["crds"], it["objects"]])).collect();
    assert_eq!(found, [json!(["argo-cd", 3, 3])]);
    let kept = ["precious", "by-default"].map(|name| cluster.get(&format!("ConfigMap/default/{name}")));

    let teardown = cluster.prepare(request("argo-cd", &format!("{ARGO_CD}\ndeletionPolicy: Delete")));
    teardown.run(&[]).exits(0);

    cluster.assert_kept(&kept);
    assert_eq!(kept.map(|object| teardown.actions(&object.id())), [["Keep"], ["Keep"]]);
    cluster.assert_gone(&["ConfigMap/default/plain", "ConfigMap/default/expendable"]);
}

#[test]
fn a_generated_application_cannot_go_alone_and_orphan_keeps_every_workload() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let _controllers = deploy(&cluster);
    let workloads = cluster.list("ConfigMap/default");

    let target = "target: {resources: [{kind: Application, namespace: argocd-system, name: generated}]}";
    let teardown = cluster.submit("generated", &format!("{target}\ndeletionPolicy: Delete"));
    let blocker = teardown.is_blocked("PutBack");
    assert!(blocker.to_string().contains("fleet"), "{blocker}");
    assert!(teardown.writes().is_empty());
    cluster.delete(&teardown.id);
    drop(teardown);

    cluster.submit("argo-cd", &format!("{ARGO_CD}\ndeletionPolicy: Orphan")).succeeds();

    cluster.assert_kept(&workloads);
    assert_only_workflows_are_left(&cluster);
}
