//! `handOver`: the next tool can remove what the old one applied, and no Pod restarts.

use crate::support::*;

const WEB: &str = "Deployment/shop/web";

fn apply_as(cluster: &Cluster, manager: &str, manifest: &Value) {
    let file = cluster.write("manifest.json", manifest.to_string());
    cluster.kubectl(&["apply", "--server-side", "--field-manager", manager, "-f", &file]);
}

fn owners(object: &Value) -> Vec<(String, Value)> {
    let appliers = object.items("/metadata/managedFields").iter().filter(|entry| entry["operation"] == "Apply");
    appliers.map(|entry| (entry.text("/manager").into(), entry["fieldsV1"].clone())).collect()
}

fn moves_a_workload_from_flux(shell: Shell) {
    let cluster = Cluster::start();
    let mut supervisor = cluster.supervise(shell);
    cluster.install(Tool::Flux.manifests());
    cluster.create(namespace("shop"));
    let manager = cluster.create(flux_object("Kustomization", "flux-system", "shop"));
    let manifests =
        ["web", "adopted"].map(|name| deployment("shop", name).with(json!({"spec": {"minReadySeconds": 7}})));
    for manifest in &manifests {
        apply_as(&cluster, "kustomize-controller", &manifest.with(Tool::Flux.marks(&manager, manifest)));
    }
    apply_as(&cluster, "next", &manifests[1]);
    cluster.patch_status(&manager.id(), Tool::Flux.inventory(&manifests));
    let other_cluster = Tool::Flux.marks(&flux_object("Kustomization", "hub", "spoke"), &Value::Null);
    let foreign = cluster.create(config_map("shop", "from-a-hub").with(other_cluster));
    wait_until("they have Pods", || cluster.list("Pod/shop").len() == 2);
    let (before, pods) = (cluster.get(WEB), cluster.list("Pod/shop"));
    cluster.cli(&["remove", "flux", "--orphan", "--dry-run"]).exits(0).says("stay on 2 objects that it applied");

    let teardown =
        cluster.prepare(request("flux", &format!("{FLUX}\ndeletionPolicy: Orphan\nhandOver: {{fieldManager: next}}")));
    let mut is_first = true;
    supervisor.proxy.inject(move |call| {
        (call.is("PATCH", "/deployments/web") && std::mem::take(&mut is_first)).then_some(Fault::Kill)
    });
    let status = supervisor.tear_down(&teardown, || ());
    let kept: Vec<_> =
        status.items("/plan/kept").iter().map(Value::id).filter(|id| id.starts_with("Deployment")).collect();
    assert_eq!((kept, supervisor.kills), (vec![WEB.to_owned()], 1));
    let after = cluster.get(WEB);
    assert_eq!((&after["metadata"]["labels"], &after["spec"]), (&Value::Null, &before["spec"]));
    assert_eq!(owners(&after).iter().map(|(name, _)| name).collect::<Vec<_>>(), ["next"]);
    assert_eq!(cluster.get(&foreign.id()), foreign);
    cluster.assert_kept(&pods);

    apply_as(&cluster, "next", &deployment("shop", "adopted"));
    assert_eq!(cluster.get("Deployment/shop/adopted")["spec"]["minReadySeconds"], Value::Null);
    apply_as(&cluster, "next", &manifests[1]);

    assert_eq!(cluster.restore_finished().violations, [""; 0]);
    let restored = cluster.get(WEB);
    assert_eq!((owners(&restored), &restored["metadata"]["labels"]), (owners(&before), &before["metadata"]["labels"]));
    let is_ours = |entry: &&Value| entry["manager"] == "teardown" && entry.to_string().contains("fluxcd");
    assert_eq!(restored.items("/metadata/managedFields").iter().find(is_ours), None);
}

#[test]
fn the_command_line_moves_a_workload_from_flux_to_a_server_side_applier() {
    moves_a_workload_from_flux(Shell::CommandLine);
}

#[test]
fn the_operator_moves_a_workload_from_flux_to_a_server_side_applier() {
    moves_a_workload_from_flux(Shell::Operator);
}

#[test]
fn a_helm_release_that_stays_is_named_and_an_operator_that_applies_nothing_is_refused() {
    let cluster = Cluster::start();
    cluster.install_flux();
    cluster.install_widgets();
    let manager = cluster.create(flux_object("HelmRelease", "default", "app"));
    let settings = config_map("default", "settings").with(Tool::Flux.marks(&manager, &Value::Null));
    cluster.deploy_chart("app", "default", &cluster.write_chart("app", &[], &[settings]));
    let remove = |name| cluster.cli(&["remove", name, "--orphan", "--hand-over", "next", "--yes"]);

    remove("example.com").fails(2, "no profile shows the target to be a GitOps tool");
    remove("flux").exits(0).says("the Helm release default/app stays");
    assert_eq!(cluster.get("ConfigMap/default/settings").label("helm.toolkit.fluxcd.io/name"), None);
}

#[test]
fn the_marks_of_a_tool_that_has_gone_are_enough() {
    let cluster = Cluster::start();
    let manifest = deployment("default", "web");
    let marks = Tool::Flux.marks(&flux_object("Kustomization", "flux-system", "shop"), &manifest);
    apply_as(&cluster, "kustomize-controller", &manifest.with(marks));
    cluster.cli(&["remove", "flux", "--orphan", "--hand-over", "next", "--yes"]).exits(0);
    let after = cluster.get(&manifest.id());
    assert_eq!((&*owners(&after)[0].0, &after["metadata"]["labels"]), ("next", &Value::Null));
}
