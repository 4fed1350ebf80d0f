//! The `flux-operator` profile, and Flux Operator as the manager of a Flux that is to go.

use crate::support::*;

const INSTANCE: &str = "FluxInstance/flux-operator-system/flux";

/// A FluxInstance that installs Flux, a ResourceSet that applies the Kustomization `apps`, and a
/// FluxReport that is made whenever it is missing.
fn deploy(cluster: &Cluster) -> [Running; 3] {
    cluster.install(Tool::FluxOperator.manifests().into_iter().chain(Tool::Flux.manifests()));
    let own = |kind, name| object("fluxcd.controlplane.io/v1", kind, "flux-operator-system", name);
    let unpruned = json!({"metadata": {"annotations": {"fluxcd.controlplane.io/prune": "disabled"}}});
    let (operators, fluxs) = (Git::default(), Git::default());
    let mut flux = Tool::Flux.manifests();
    flux[0] = flux[0].with(unpruned.clone());
    operators.commit("flux", flux);
    let apps = flux_object("Kustomization", "flux-system", "apps");
    operators.commit("tenants", [apps, config_map("default", "tenant"), config_map("default", "data").with(unpruned)]);
    fluxs.commit("apps", [config_map("default", "app")]);
    cluster.create_all([own("FluxInstance", "flux"), own("ResourceSet", "tenants")]);
    let reports = StandIn::new(&Tool::FluxOperator.controller(), &["FluxReport"]).recreates(own("FluxReport", "flux"));
    let controllers =
        [Tool::FluxOperator.start(cluster, &operators), Tool::Flux.start(cluster, &fluxs), reports.start(cluster)];
    operators.wait_applied(cluster, Tool::FluxOperator);
    fluxs.wait_applied(cluster, Tool::Flux);
    controllers
}

fn flux_operator(policy: &str) -> String {
    format!("target: {{installNamespace: flux-operator-system, profiles: [flux-operator]}}\ndeletionPolicy: {policy}")
}

#[test]
fn delete_takes_what_resource_sets_applied_and_then_flux() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let [_flux_operator, flux, _reports] = deploy(&cluster);
    let kept = ["ConfigMap/default/data", "Namespace/flux-system"].map(|id| cluster.get(id));

    let status = cluster.submit("flux-operator", &flux_operator("Delete")).succeeds();

    assert!(flux.did("pruned ConfigMap/default/app"), "{:?}", flux.log());
    cluster.assert_gone(&["ConfigMap/default/tenant", &Tool::Flux.controller(), &Tool::FluxOperator.controller()]);
    assert_eq!(
        cluster.snapshot().ids(|it| it["kind"] == "CustomResourceDefinition" && it.name().contains("fluxcd")),
        [""; 0]
    );
    cluster.assert_kept(&kept);
    assert_eq!(status["skippedCleanupCount"], Value::Null);
}

#[test]
fn flux_goes_without_being_put_back_and_then_its_operator_goes_too() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let _controllers = deploy(&cluster);
    let workloads = cluster.list("ConfigMap/default");

    let teardown = cluster.submit("flux", &format!("{FLUX}\ndeletionPolicy: Orphan"));
    let blocker = teardown.is_blocked("SharedManager");
    assert_eq!(blocker.id(), "ResourceSet/flux-operator-system/tenants");
    teardown.paste(&blocker, "sharedManagerPolicy");
    let status = teardown.succeeds();

    assert_eq!(status.items("/suspended").iter().map(Value::id).collect::<Vec<_>>(), [INSTANCE.into(), blocker.id()]);
    stays("Flux is not put back", || !cluster.exists(&Tool::Flux.controller()));

    cluster.submit("flux-operator", &flux_operator("Orphan")).succeeds();
    cluster.assert_gone(&[&Tool::FluxOperator.controller()]);
    cluster.assert_kept(&workloads);
}
