//! Managed platforms run controllers and webhooks out of sight, and bind accounts that they have not made.
//! These fixtures have the shapes and names of such objects, and none of their contents.

use super::{binding, leftovers, role};
use crate::support::*;

fn labelled(object: Value, key: &str, value: &str) -> Value {
    object.with(json!({"metadata": {"labels": {key: value}}}))
}

fn webhook_at(url: &str, name: &str, webhook: &str) -> Value {
    let mut configuration = webhook_calling(&service_for("none", "none"), name, "batch");
    configuration["webhooks"][0] =
        configuration["webhooks"][0].with(json!({"name": webhook, "clientConfig": {"service": null, "url": url}}));
    configuration
}

fn storage_class(name: &str, provisioner: &str) -> Value {
    object("storage.k8s.io/v1", "StorageClass", "", name).with(json!({"provisioner": provisioner}))
}

fn ingress_class(name: &str, controller: &str) -> Value {
    object("networking.k8s.io/v1", "IngressClass", "", name).with(json!({"spec": {"controller": controller}}))
}

fn tainted(key: &str) -> Value {
    node("worker").with(json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}}))
}

/// An API whose Service has no selector, since its backend is on the control plane.
fn api_out_of_sight(namespace: &str, service: &str, group: &str) -> Vec<Value> {
    let service = service_for(namespace, service).with(json!({"spec": {"selector": null}}));
    vec![api_service_calling(&service, group), service]
}

/// Each would be a false alarm, and some are at least seen.
fn has_no_sure_finding(objects: Vec<Value>) {
    let cluster = Cluster::start();
    assert_eq!(leftovers(&cluster), [Value::Null; 0]);
    cluster.apply_all(objects);
    let found = leftovers(&cluster);
    assert!(!found.is_empty() && found.iter().all(|it| it["sure"] == false), "{found:#?}");
    cluster.cli(&["scan", "--fail-on", "leftovers"]).exits(0);
}

#[test]
fn eks() {
    let objects = vec![
        webhook_at("https://127.0.0.1:23443/mutate", "pod-identity-webhook", "iam-for-pods.amazonaws.com"),
        webhook_at("https://127.0.0.1:9443/validate-v1-pod", "vpc-resource-validating-webhook", "vpod.vpc.k8s.aws"),
        crd("vpcresources.k8s.aws", "CNINode"),
        object("vpcresources.k8s.aws/v1", "CNINode", "default", "worker")
            .holding(&["networking.k8s.aws/resource-cleanup"]),
        crd("networking.k8s.aws", "PolicyEndpoint"),
        crd("karpenter.sh", "NodeClaim"),
        tainted("eks.amazonaws.com/compute-type").holding(&["karpenter.sh/termination"]),
        load_balancer("default", "web").holding(&["service.eks.amazonaws.com/resources"]),
        storage_class("gp2", "kubernetes.io/aws-ebs"),
        storage_class("auto", "ebs.csi.eks.amazonaws.com"),
        ingress_class("alb", "eks.amazonaws.com/alb"),
        binding(
            "eks:cloud-controller-manager",
            "eks:cloud-controller-manager",
            &[("kube-system", "cloud-controller-manager")],
        ),
    ];
    has_no_sure_finding(
        [objects, api_out_of_sight("kube-system", "eks-extension-metrics-api", "metrics.eks.amazonaws.com")].concat(),
    );
}

#[test]
fn gke() {
    let add_on = |object| labelled(object, "addonmanager.kubernetes.io/mode", "Reconcile");
    has_no_sure_finding(vec![
        webhook_at(
            "https://localhost:5443/webhook/warden-validating",
            "warden-validating",
            "warden-validating.common-webhooks.networking.gke.io",
        ),
        add_on(webhook_calling(
            &service_for("gmp-system", "gmp-operator"),
            "gmp-operator",
            "monitoring.googleapis.com",
        )),
        crd("cloud.google.com", "BackendConfig"),
        crd("networking.gke.io", "ManagedCertificate"),
        ingress("default", "web").holding(&["networking.gke.io/ingress-finalizer-V2"]),
        load_balancer("default", "web").holding(&["gke.networking.io/l4-ilb-v2"]),
        storage_class("standard-rwo", "pd.csi.storage.gke.io"),
        tainted("cloud.google.com/gke-spot"),
        binding("npd-binding", "system:node-problem-detector", &[("kube-system", "node-problem-detector")]),
        binding("event-exporter-rb", "view", &[("kube-system", "event-exporter-sa")]),
        add_on(binding("storage-version-migration-migrator", "cluster-admin", &[("kube-system", "migrator")])),
    ]);
}

#[test]
fn aks() {
    let add_on = |object| labelled(object, "kubernetes.io/cluster-service", "true");
    has_no_sure_finding(vec![
        webhook_at(
            "https://ccp-webhook.invalid/validate-node",
            "aks-node-validating-webhook",
            "aks-node-validating-webhook.azmk8s.io",
        ),
        add_on(storage_class("managed-csi", "disk.csi.azure.com")),
        storage_class("azurefile-csi", "file.csi.azure.com"),
        object("storage.k8s.io/v1", "CSIDriver", "", "disk.csi.azure.com").with(json!({"spec": {}})),
        crd("acn.azure.com", "NodeNetworkConfig"),
        load_balancer("default", "web").holding(&["service.kubernetes.io/load-balancer-cleanup"]),
        tainted("kubernetes.azure.com/scalesetpriority"),
        binding("metrics-server:system:auth-delegator", "system:auth-delegator", &[("kube-system", "metrics-server")]),
        add_on(binding("tunnelfront", "cluster-admin", &[("kube-system", "tunnelfront")])),
    ]);
}

#[test]
fn open_shift() {
    let objects = vec![
        crd("metal3.io", "BareMetalHost"),
        crd("config.openshift.io", "ImageContentPolicy"),
        role("system:openshift:scc:privileged", "security.openshift.io"),
        role("monitoring-edit", "monitoring.coreos.com"),
        binding("system:openshift:controller:build-controller", "view", &[("openshift-infra", "build-controller")]),
        binding("prometheus-k8s", "view", &[("openshift-monitoring", "prometheus-k8s")]),
        ingress_class("openshift-default", "openshift.io/ingress-to-route"),
        secret("default", "builder-dockercfg").holding(&["openshift.io/legacy-token"]),
    ];
    has_no_sure_finding([objects, api_out_of_sight("default", "openshift-apiserver", "apps.openshift.io")].concat());
}
