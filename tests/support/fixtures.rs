//! Things to tear down. Adjust any of them with [`Object::with`].

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{Cluster, Object, StandIn, wait_until, yaml_documents};

/// The `target` of a spec that names [`Cluster::install_widgets`], as one line of YAML.
pub const WIDGETS: &str = "target: {installNamespace: widget-system, selector: {matchLabels: {app: widget}}}";
pub const WIDGET_FINALIZER: &str = "example.com/cleanup";
pub const WIDGET_CONTROLLER: &str = "Deployment/widget-system/widget-controller";
pub const WIDGET_CRD: &str = "CustomResourceDefinition/widgets.example.com";

/// Another controller's finalizer, and the line of a spec that says so.
pub const OTHERS_FINALIZER: &str = "other.io/hold";
pub const WAITS_FOR_OTHERS: &str = "finalizers: {foreign: [other.io/hold]}";

/// The `target` of a spec that names [`Cluster::install_flux`].
pub const FLUX: &str = "target: {installNamespace: flux-system, profiles: [flux]}";
pub const FLUX_FINALIZER: &str = "finalizers.fluxcd.io";

/// An object with nothing in it. The namespace is empty for a cluster-scoped one.
pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let namespace = (!namespace.is_empty()).then_some(namespace);
    json!({"apiVersion": api_version, "kind": kind}).with(json!({"metadata": {"name": name, "namespace": namespace}}))
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", "", name)
}

pub fn config_map(namespace: &str, name: &str) -> Value {
    object("v1", "ConfigMap", namespace, name)
}

pub fn secret(namespace: &str, name: &str) -> Value {
    object("v1", "Secret", namespace, name).with(json!({"stringData": {"password": "hunter2"}}))
}

/// One replica, whose Pod is labelled `workload: NAME`.
pub fn deployment(namespace: &str, name: &str) -> Value {
    let labels = json!({"workload": name});
    object("apps/v1", "Deployment", namespace, name).with(json!({"spec": {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "none"}]}},
    }}))
}

/// A namespaced CRD at `v1` that takes any fields, with a status subresource.
pub fn crd(group: &str, kind: &str) -> Value {
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if singular.ends_with('s') => format!("{singular}es"),
        None => format!("{singular}s"),
    };
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{plural}.{group}")).with(
        json!({"spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [crd_version("v1", true)],
        }}),
    )
}

/// An entry for a CRD's `spec.versions`.
pub fn crd_version(name: &str, storage: bool) -> Value {
    json!({
        "name": name, "served": true, "storage": storage, "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
    })
}

/// An operator's manifests: the Namespace `NAME-system`, then, all labelled `app: NAME`, the CRDs
/// and a ServiceAccount, ClusterRole, ClusterRoleBinding and Deployment named `NAME-controller`.
pub fn operator_install(name: &str, crds: &[Value]) -> Vec<Value> {
    let (home, controller) = (format!("{name}-system"), format!("{name}-controller"));
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "", &controller);
    let rule = |crd: &Value| {
        let plural = crd.text("/spec/names/plural");
        json!({"apiGroups": [crd["spec"]["group"]], "resources": [plural, format!("{plural}/status")], "verbs": ["*"]})
    };
    let parts = [
        object("v1", "ServiceAccount", &home, &controller),
        rbac("ClusterRole").with(json!({"rules": crds.iter().map(rule).collect::<Vec<_>>()})),
        rbac("ClusterRoleBinding").with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": controller},
            "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": controller}],
        })),
        deployment(&home, &controller)
            .with(json!({"spec": {"template": {"spec": {"serviceAccountName": controller}}}})),
    ];
    let labelled = crds.iter().chain(&parts).map(|part| part.with(json!({"metadata": {"labels": {"app": name}}})));
    [namespace(&home)].into_iter().chain(labelled).collect()
}

/// A Widget that holds its operator's finalizer.
pub fn widget(namespace: &str, name: &str) -> Value {
    object("example.com/v1", "Widget", namespace, name).with(json!({"metadata": {"finalizers": [WIDGET_FINALIZER]}}))
}

/// A valid GitRepository, Kustomization or HelmRelease that holds Flux's finalizer. The last two
/// take their source from the GitRepository of the same name.
pub fn flux_object(kind: &str, namespace: &str, name: &str) -> Value {
    let source = json!({"kind": "GitRepository", "name": name});
    let (api_version, spec) = match kind {
        "GitRepository" => ("source.toolkit.fluxcd.io/v1", json!({"url": "https://git.invalid/apps"})),
        "Kustomization" => ("kustomize.toolkit.fluxcd.io/v1", json!({"prune": true, "sourceRef": source})),
        "HelmRelease" => {
            ("helm.toolkit.fluxcd.io/v2", json!({"chart": {"spec": {"chart": "app", "sourceRef": source}}}))
        }
        _ => panic!("no fixture for {kind}"),
    };
    object(api_version, kind, namespace, name)
        .with(json!({"metadata": {"finalizers": [FLUX_FINALIZER]}, "spec": spec.with(json!({"interval": "10m"}))}))
}

impl StandIn {
    /// The controller of [`Cluster::install_widgets`].
    pub fn widgets() -> StandIn {
        StandIn::new(WIDGET_CONTROLLER, &["Widget"]).finalizer(WIDGET_FINALIZER)
    }
}

impl Cluster {
    /// Applies manifests, and waits until each Deployment among them has its Pods.
    #[track_caller]
    pub fn install(&self, manifests: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let applied = self.apply_all(manifests);
        for deployment in applied.iter().filter(|object| object["kind"] == "Deployment") {
            wait_until(&format!("{} has its Pods", deployment.id()), || {
                let now = self.get(&deployment.id());
                now["status"]["replicas"].as_u64().unwrap_or(0) == now["spec"]["replicas"]
            });
        }
        applied
    }

    /// An operator with no profile, for the kind Widget in `example.com`.
    pub fn install_widgets(&self) -> Vec<Value> {
        self.install(operator_install("widget", &[crd("example.com", "Widget")]))
    }

    /// Real Flux in `flux-system`. Its Pods exist, but nothing runs in them.
    pub fn install_flux(&self) -> Vec<Value> {
        self.install(self.flux_manifests())
    }

    /// What `flux install --export` prints.
    pub fn flux_manifests(&self) -> Vec<Value> {
        static MANIFESTS: OnceLock<Vec<Value>> = OnceLock::new();
        MANIFESTS.get_or_init(|| yaml_documents(&self.flux(&["install", "--export"]))).clone()
    }
}
