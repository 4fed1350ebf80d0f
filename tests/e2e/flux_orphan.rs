//! The smallest request removes Flux, in whatever state, and nothing else.

use crate::support::*;

const KINDS: [&str; 3] = ["GitRepository", "Kustomization", "HelmRelease"];

fn orphan_flux(cluster: &Cluster) -> Teardown<'_> {
    cluster.submit("flux", &format!("{FLUX}\ndeletionPolicy: Orphan"))
}

/// A namespace for each team, with one object of each kind. Returns the workloads that Flux made.
fn deploy_teams(cluster: &Cluster, count: usize, adjust: impl Fn(Value) -> Value) -> Vec<Value> {
    let teams: Vec<_> = (0..count).map(|number| format!("team-{number}")).collect();
    cluster.create_all(teams.iter().map(|team| namespace(team)));
    cluster.create_all(teams.iter().flat_map(|team| KINDS.map(|kind| adjust(flux_object(kind, team, "app")))));
    cluster.create_all(teams.iter().flat_map(|team| {
        let marks = |group| {
            json!({"metadata": {"labels": {format!("{group}/name"): "app", format!("{group}/namespace"): team}}})
        };
        [
            deployment(team, "app").with(marks("helm.toolkit.fluxcd.io")),
            secret(team, "app").with(marks("kustomize.toolkit.fluxcd.io")),
        ]
    }))
}

/// The same object or CRD as a Flux from before its APIs were stable would have it.
fn at_beta_version(object: Value) -> Value {
    if object["kind"] == "CustomResourceDefinition" {
        let stored = object.items("/spec/versions").iter().find(|version| version["storage"] == true).unwrap();
        let name = format!("{}beta1", &stored.text("/name")[..2]);
        object.with(json!({"spec": {"versions": [stored.with(json!({"name": name}))]}}))
    } else if object.group().ends_with("fluxcd.io") {
        object.with(json!({"apiVersion": format!("{}beta1", object.text("/apiVersion"))}))
    } else {
        object
    }
}

fn labelled_as_flux(cluster: &Cluster) -> Vec<String> {
    cluster.snapshot().ids(|object| object.label("app.kubernetes.io/part-of") == Some("flux"))
}

#[track_caller]
fn assert_no_flux_now_or_after_a_reinstall(cluster: &Cluster) {
    assert_eq!(labelled_as_flux(cluster), [""; 0]);
    assert_eq!(cluster.snapshot().ids(|object| object.name().ends_with("fluxcd.io")), [""; 0]);
    cluster.install_flux();
    for kind in KINDS {
        assert_eq!(cluster.list(kind), [] as [Value; 0]);
    }
}

#[test]
fn a_healthy_flux_goes_and_its_workloads_stay() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_flux();
    let workloads = deploy_teams(&cluster, 20, |object| object);
    let controller = StandIn::new("Deployment/flux-system/helm-controller", &["HelmRelease"])
        .finalizer(FLUX_FINALIZER)
        .cleanup(|api, release| api.try_delete(&format!("Deployment/{}/app", release.namespace())).is_ok())
        .start(&cluster);

    let status = orphan_flux(&cluster).succeeds();

    cluster.assert_kept(&workloads);
    assert!(!controller.did("saw *"), "{:?}", controller.log());
    let conditions =
        ["Planned", "SourcesSuspended", "FinalizersDrained", "ResourcesDeleted", "CRDsDeleted", "NamespaceReleased"];
    assert!(conditions.iter().all(|condition| status.is(condition)), "{status}");
    assert!(status["progress"]["removed"].as_u64().unwrap() > 60, "{status}");
    let table = cluster.kubectl(&["get", "tdr"]);
    let cells: Vec<_> = table.split_whitespace().collect();
    let progress = status.text("/progress/summary");
    assert_eq!(cells[..9], ["NAME", "PHASE", "STATE", "PROGRESS", "AGE", "flux", "Succeeded", "Done", progress]);
    assert_no_flux_now_or_after_a_reinstall(&cluster);
}

#[test]
fn a_flux_that_serves_only_older_versions_goes() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(cluster.flux_manifests().into_iter().map(at_beta_version));
    let workloads = deploy_teams(&cluster, 2, at_beta_version);

    orphan_flux(&cluster).succeeds();

    cluster.assert_kept(&workloads);
    assert_no_flux_now_or_after_a_reinstall(&cluster);
}

#[test]
fn releases_that_outlived_their_controller_and_hold_their_crd_go() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install(cluster.flux_manifests().into_iter().map(at_beta_version));
    let workloads = deploy_teams(&cluster, 3, at_beta_version);
    cluster.kubectl(&["delete", "deployments", "--all", "--namespace", "flux-system"]);
    wait_until("the controllers are gone", || cluster.list("Pod/flux-system").is_empty());
    cluster.delete("CustomResourceDefinition/helmreleases.helm.toolkit.fluxcd.io");
    wait_until("the releases are stuck", || cluster.list("HelmRelease").iter().all(Value::is_terminating));

    orphan_flux(&cluster).succeeds();

    cluster.assert_kept(&workloads);
    assert_no_flux_now_or_after_a_reinstall(&cluster);
}

#[test]
fn a_namespace_that_flux_only_labelled_stays_with_the_users_things() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let home = cluster.create(namespace("flux-system").with(json!({"metadata": {"labels": {"team": "platform"}}})));
    let things = cluster.create_all([secret("flux-system", "vault-token"), deployment("flux-system", "dashboard")]);
    cluster.install_flux();
    assert!(labelled_as_flux(&cluster).contains(&home.id()));

    orphan_flux(&cluster).succeeds();

    cluster.assert_kept(things.iter().chain([&home]));
    assert_eq!(cluster.get(&home.id()).label("team"), Some("platform"));
    assert_eq!(cluster.get("Deployment/flux-system/dashboard")["spec"]["replicas"], 1);
    assert_eq!(labelled_as_flux(&cluster), [""; 0]);
}

#[test]
fn a_namespace_that_is_stuck_terminating_finishes() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_flux();
    let workloads = deploy_teams(&cluster, 2, |object| object);
    cluster.create_all(KINDS.map(|kind| flux_object(kind, "flux-system", "flux-system")));
    cluster.delete("Namespace/flux-system");
    wait_until("it is stuck", || cluster.get("Namespace/flux-system").is("NamespaceFinalizersRemaining"));

    orphan_flux(&cluster).succeeds();

    cluster.assert_gone(&["Namespace/flux-system"]);
    cluster.assert_kept(&workloads);
    assert_no_flux_now_or_after_a_reinstall(&cluster);
}

#[test]
fn keeping_the_crds_removes_only_the_install() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let install = cluster.install_flux();
    let workloads = deploy_teams(&cluster, 2, |object| object);
    let objects = KINDS.map(|kind| cluster.list(kind)).concat();
    let (crds, rest): (Vec<_>, Vec<_>) = install.iter().partition(|part| part["kind"] == "CustomResourceDefinition");

    cluster.submit("flux", &format!("{FLUX}\ndeletionPolicy: Orphan\ncrdPolicy: Keep")).succeeds();

    cluster.assert_kept(objects.iter().chain(&workloads).chain(crds));
    for part in rest.iter().filter(|part| part["kind"] != "Namespace") {
        cluster.assert_gone(&[&part.id()]);
    }
    for object in &objects {
        assert_eq!(cluster.get(&object.id())["spec"], object["spec"], "the next controller must find it as it was");
    }
    cluster.create(flux_object("GitRepository", "default", "new"));
}
