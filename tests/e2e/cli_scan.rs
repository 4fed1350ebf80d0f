//! `scan` names what is stuck and why, and prints the least destructive request that ends it.

use crate::support::*;

fn stuck(scan: &Value, id: &str) -> Value {
    scan.items("/stuck").iter().find(|it| it.id() == id).unwrap_or_else(|| panic!("no {id} in {scan:#}")).clone()
}

/// The request that `scan NAME` prints, which must be the mildest there is.
fn printed(cluster: &Cluster, name: &str) -> Value {
    let request = yaml(&cluster.cli(&["scan", name]).exits(0).stdout);
    assert_eq!(request["spec"].with(json!({"target": null})), json!({"deletionPolicy": "Orphan"}));
    request
}

fn scan(cluster: &Cluster) -> Value {
    cluster.cli(&["scan", "-o", "json"]).exits(0).json()
}

#[test]
fn releases_without_a_controller_are_explained_and_the_printed_request_ends_them() {
    let cluster = Cluster::start();
    cluster.cli(&["scan"]).exits(0).says("No operator was found. Nothing is stuck");
    cluster.install_flux();
    cluster.create_all(["shop", "blog"].map(namespace));
    cluster.create_all(["shop", "blog"].map(|team| flux_object("HelmRelease", team, "app")));
    let workload = cluster.create(deployment("shop", "app"));
    cluster.kubectl(&["delete", "deployments", "--all", "--namespace", "flux-system"]);
    cluster.delete("CustomResourceDefinition/helmreleases.helm.toolkit.fluxcd.io");
    wait_until("the releases are stuck", || cluster.list("HelmRelease").iter().all(Value::is_terminating));

    let found = scan(&cluster);

    assert_eq!(found["stuck"][0]["reason"], "ControllerGone");
    assert_eq!(stuck(&found, "CustomResourceDefinition/helmreleases.helm.toolkit.fluxcd.io")["reason"], "WaitingFor");
    let text = cluster.cli(&["scan"]).exits(0).says("flux profile flux-system 11 2 3 none found");
    let text = text.says("teardown remove HelmRelease/blog/app --orphan");
    assert_eq!(text.stdout.matches("no controller was found to remove").count(), 1, "{}", text.stdout);
    assert_eq!(
        printed(&cluster, "CustomResourceDefinition/helmreleases.helm.toolkit.fluxcd.io")["spec"]["target"],
        json!({"resources": [{"group": "helm.toolkit.fluxcd.io", "kind": "HelmRelease", "namespace": "*"},
{"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition", "namespace": "*", "name": "helmreleases.helm.toolkit.fluxcd.io"}]})
    );
    cluster.cli(&["scan", "fluxx"]).fails(2, "did you mean flux?");
    assert!(cluster.audit().iter().filter(|call| call.by_product()).all(|call| ["get", "list"].contains(&&*call.verb)));

    cluster.prepare(printed(&cluster, "flux")).run(&[]).exits(0);

    cluster.assert_kept([&workload]);
    cluster.cli(&["scan"]).exits(0).says("No operator was found. Nothing is stuck");
}

#[test]
fn what_helm_left_behind_is_explained_and_the_printed_request_ends_it() {
    let cluster = Cluster::start();
    for (name, group) in [("widget", "example.com"), ("crossplane", "stacks.crossplane.io")] {
        let (home, crd) = (format!("{name}-system"), crd(group, "Stack"));
        let stack = object(&format!("{group}/v1"), "Stack", &home, "default")
            .with(json!({"metadata": {"finalizers": [format!("{group}/cleanup")]}}));
        cluster.write(&format!("{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0"));
        cluster.write(&format!("{name}/crds/stacks.yaml"), crd.to_string());
        for (index, part) in operator_install(name, std::slice::from_ref(&crd))[2..].iter().chain([&stack]).enumerate()
        {
            let part = part.with(json!({"metadata": {"labels": {"chart": format!("{name}-1.0.0")}}}));
            cluster.write(&format!("{name}/templates/{index}.yaml"), serde_saphyr::to_string(&part).unwrap());
        }
        let install = || cluster.helm(&["install", name, &format!("./{name}"), "-n", &home, "--create-namespace"]);
        let ends_it = || {
            cluster.prepare(printed(&cluster, name)).run(&[]).exits(0);
            let left = cluster.snapshot().ids(|it| it["metadata"]["annotations"]["meta.helm.sh/release-name"] == name);
            assert_eq!(left, [""; 0]);
            cluster.assert_gone(&[&crd.id()]);
        };

        install();
        cluster.helm(&["uninstall", name, "-n", &home]);
        cluster.delete(&crd.id());
        assert_eq!(stuck(&scan(&cluster), &stack.id())["reason"], "ControllerGone");
        ends_it();

        install();
        cluster.kubectl(&["delete", "secrets", "-n", &home, "-l", "owner=helm"]);
        cluster.cli(&["scan"]).exits(0).says(&format!("Helm has no record of the release {name}"));
        ends_it();

        install();
    }
}

#[test]
fn a_manager_that_would_put_a_target_back_is_named_with_the_remedy() {
    let cluster = Cluster::start();
    cluster.install_flux();
    cluster.apply_all([crd("argoproj.io", "Application"), namespace("shop")]);
    cluster.create_all([flux_object("GitRepository", "flux-system", "fleet"), config_map("shop", "settings")]);
    let tracked = json!({"argocd.argoproj.io/tracking-id": "shop:source.toolkit.fluxcd.io/GitRepository:shop/app"});
    cluster.create(flux_object("GitRepository", "shop", "app").with(json!({"metadata": {"annotations": tracked}})));
    let destination = json!({"spec": {"destination": {"name": "in-cluster"}}});
    let application = cluster.create(object("argoproj.io/v1", "Application", "default", "shop").with(destination));
    let resources = json!([
        {"group": "source.toolkit.fluxcd.io", "kind": "GitRepository", "namespace": "shop", "name": "app"},
        {"kind": "ConfigMap", "namespace": "shop", "name": "settings"},
    ]);
    cluster.patch_status(&application.id(), json!({"resources": resources}));
    cluster.delete("Namespace/flux-system");
    wait_until("it is stuck", || cluster.get("Namespace/flux-system").is("NamespaceFinalizersRemaining"));

    let found = scan(&cluster);

    assert_eq!(stuck(&found, "GitRepository/flux-system/fleet")["reason"], "ControllerGone");
    assert!(stuck(&found, "Namespace/flux-system").text("/message").contains("GitRepository flux-system/fleet"));
    let text = cluster.cli(&["scan"]).exits(0).says("SharedManager Application default/shop");
    text.says("it would put GitRepository shop/app back").says("sharedManagerPolicy");
    cluster.prepare(printed(&cluster, "flux")).run(&[]).exits(3);
}

#[test]
fn one_stuck_object_or_namespace_can_be_ended_while_its_operator_stays() {
    let cluster = Cluster::start();
    let crds = [crd("infra.contrib.fluxcd.io", "Terraform"), crd("source.toolkit.fluxcd.io", "GitRepository")];
    let install = [cluster.install(operator_install("tofu", &crds)), cluster.install_widgets()].concat();
    cluster.create(object("infra.contrib.fluxcd.io/v1", "Terraform", "default", "network").with(json!({
        "metadata": {"finalizers": ["finalizers.tf.contrib.fluxcd.io"]},
        "spec": {"destroyResourcesOnDeletion": true, "sourceRef": {"kind": "GitRepository", "name": "infra"}},
    })));
    let state = cluster.create(secret("default", "tfstate-default-network"));
    cluster.create(namespace("shop"));
    cluster.create_all([widget("shop", "a"), widget("shop", "b")]);
    let bystander = cluster.create(widget("default", "c"));
    cluster.delete("Terraform/default/network");
    cluster.delete("Namespace/shop");
    wait_until("it is stuck", || cluster.get("Namespace/shop").is("NamespaceFinalizersRemaining"));

    let text = cluster.cli(&["scan"]).exits(0).says("MissingReference Terraform default/network");
    let text = text.says("its cleanup needs GitRepository default/infra, which is missing");
    text.says("Restore GitRepository default/infra or, remove the finalizer, skipping its cleanup: teardown remove Terraform/default/network --orphan");

    cluster.prepare(printed(&cluster, "Terraform/default/network")).run(&[]).exits(0);
    let teardown = cluster.prepare(printed(&cluster, "namespace/shop"));

    teardown.run(&[]).exits(0);

    cluster.assert_gone(&["Namespace/shop", "Terraform/default/network"]);
    cluster.assert_kept(install.iter().chain([&state, &bystander]));
}

#[test]
fn a_young_and_healthy_deletion_is_not_called_stuck() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let _kubelet = Kubelet::start(&cluster, "widget-system", Duration::ZERO);
    cluster.create(widget("default", "a"));
    cluster.delete("Widget/default/a");
    let found = scan(&cluster);
    assert_eq!((&found["stuck"], &found["operators"][0]["terminating"]), (&json!([]), &json!(1)));
}
