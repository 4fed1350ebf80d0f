//! GitOps objects outside the target that would put it back.

use crate::support::*;

#[test]
fn a_shared_manager_blocks_and_once_allowed_stays_suspended_under_a_parent_that_runs_on() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    cluster.install_widgets();
    let kustomization = |name| flux_object("Kustomization", "flux-system", name);
    let git = Git::default();
    // A parent reverts the fields that Git declares.
    git.commit(
        "root",
        [kustomization("platform").with(json!({"spec": {"suspend": false}})), config_map("default", "roots")],
    );
    git.commit("platform", [widget("default", "a"), config_map("default", "other")]);
    cluster.create(kustomization("root"));
    let _flux = Tool::Flux.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::Flux);
    let _controller = StandIn::widgets().start(&cluster);

    let spec = "target: {resources: [{kind: Widget, namespace: default}]}\ndeletionPolicy: Delete";
    let teardown = cluster.submit("widgets", spec);
    let blocker = teardown.is_blocked("SharedManager");

    assert_eq!(blocker.id(), "Kustomization/flux-system/platform");
    assert_eq!(
        blocker["message"],
        "it would put Widget default/a back, and suspending it would also freeze ConfigMap default/other"
    );
    assert!(teardown.writes().is_empty());

    teardown.paste(&blocker, "sharedManagerPolicy");
    let status = teardown.succeeds();

    cluster.delete("ConfigMap/default/roots");
    wait_until("the parent has applied again", || cluster.exists("ConfigMap/default/roots"));
    assert!(Tool::Flux.is_suspended(&cluster.get(&blocker.id())) && !cluster.exists("Widget/default/a"));
    assert_eq!(status.items("/suspended").iter().map(Value::id).collect::<Vec<_>>(), [blocker.id()]);

    teardown.paste(&status["suspended"][0], "patch");
    wait_until("it applies again", || cluster.exists("Widget/default/a"));
    assert_eq!(cluster.get(&blocker.id())["metadata"]["annotations"], Value::Null);
}

#[test]
fn a_manager_of_the_target_alone_is_suspended_and_one_of_another_cluster_is_left_alone() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    cluster.install_widgets();
    let git = Git::default();
    git.commit(
        "widgets",
        operator_install("widget", &[crd("example.com", "Widget")]).into_iter().chain([widget("default", "a")]),
    );
    cluster.create(flux_object("Kustomization", "flux-system", "widgets"));
    let _flux = Tool::Flux.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::Flux);
    let elsewhere = json!({"spec": {"kubeConfig": {"secretRef": {"name": "staging"}}}});
    let remote = cluster.create(flux_object("Kustomization", "flux-system", "staging").with(elsewhere));
    let namesake = cluster.create(config_map("default", "settings").with(Tool::Flux.marks(&remote, &Value::Null)));
    let remote = cluster.patch_status(&remote.id(), Tool::Flux.inventory(&[widget("default", "a"), namesake.clone()]));

    let status = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")).succeeds();

    assert_eq!(
        status.items("/suspended").iter().map(Value::id).collect::<Vec<_>>(),
        ["Kustomization/flux-system/widgets"]
    );
    assert_eq!(cluster.get(&remote.id()), remote);
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);

    cluster.create(secret("flux-system", "staging"));
    let target = "target: {resources: [{kind: Kustomization, namespace: flux-system, name: staging}]}";
    cluster.submit("staging", &format!("{target}\ndeletionPolicy: Delete")).succeeds();
    cluster.assert_kept([&namesake]);
}

#[test]
fn a_flux_object_that_argo_cd_now_applies_does_not_keep_flux_from_going() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests().into_iter().chain(Tool::ArgoCd.manifests()));
    let git = Git::default();
    git.commit("root", [application("platform")]);
    git.commit("platform", [flux_object("GitRepository", "default", "charts"), deployment("default", "web")]);
    cluster.create_all([application("root"), flux_object("Kustomization", "flux-system", "flux-system")]);
    let _argo_cd = Tool::ArgoCd.start(&cluster, &git);
    git.wait_applied(&cluster, Tool::ArgoCd);
    let workload = cluster.get("Deployment/default/web");
    cluster.delete("Namespace/flux-system");
    wait_until("it is stuck", || cluster.get("Namespace/flux-system").is("NamespaceFinalizersRemaining"));

    let teardown = cluster.submit("flux", &format!("{FLUX}\ndeletionPolicy: Orphan"));
    let blocker = teardown.is_blocked("SharedManager");
    assert_eq!(blocker.id(), "Application/argocd-system/platform");
    assert!(blocker.text("/message").contains("GitRepository default/charts"), "{blocker}");
    teardown.paste(&blocker, "sharedManagerPolicy");
    let status = teardown.succeeds();

    cluster.assert_gone(&["Namespace/flux-system"]);
    assert_eq!(cluster.snapshot().ids(|object| object.name().ends_with("fluxcd.io")), [""; 0]);
    cluster.assert_kept([&workload]);
    let suspensions: Vec<_> = teardown.writes().into_iter().filter(|call| call.resource == "applications").collect();
    assert_eq!(suspensions.iter().map(|call| &call.name).collect::<Vec<_>>(), ["root", "platform"]);
    assert_eq!(status["suspendedCount"], 2);
}

#[test]
fn whoever_keeps_resuming_a_manager_is_named() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(Tool::Flux.manifests());
    cluster.install_widgets();
    let applied = cluster.create_all([widget("default", "a")]);
    let manager = cluster.create(flux_object("Kustomization", "flux-system", "widgets")).id();
    cluster.patch_status(&manager, Tool::Flux.inventory(&applied));
    let agent = StandIn::new(&Tool::Flux.controller(), &["Kustomization"])
        .reconcile(|api, it| {
            if Tool::Flux.is_suspended(it) {
                let path = api.path_of(it) + "?fieldManager=fleet-agent";
                let _ = api.call("PATCH", &path, &json!({"spec": {"suspend": false}}));
            }
        })
        .start(&cluster);

    let spec = "target: {resources: [{kind: Widget, namespace: default}]}\ndeletionPolicy: Delete";
    let teardown = cluster.submit("widgets", spec);
    let stuck = teardown.is_stuck_on(&manager, "PutBack");

    assert!(stuck.text("/message").ends_with("fleet-agent wrote it last"), "{stuck}");
    assert!(teardown.paste(&stuck, "managed-fields").contains("managedFields"));
    drop(agent);
    let _controller = StandIn::widgets().start(&cluster);
    teardown.succeeds();
    assert!(Tool::Flux.is_suspended(&cluster.get(&manager)));
}
