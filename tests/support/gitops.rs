//! Small GitOps tools: installs that the built-in profiles recognise, and stand-ins that apply,
//! prune, skip and hang as the real controllers do.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use super::{Acting, Cluster, FLUX_FINALIZER, Object, Running, StandIn, crd, object, operator_install, wait_until};

pub const ARGO_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
pub const FLUX_OPERATOR_FINALIZER: &str = "fluxcd.controlplane.io/finalizer";

/// What each manager applies, by the manager's name.
#[derive(Clone, Default)]
pub struct Git(Arc<Mutex<BTreeMap<String, Vec<Value>>>>);

impl Git {
    pub fn commit(&self, manager: &str, objects: impl IntoIterator<Item = Value>) {
        self.0.lock().unwrap().entry(manager.into()).or_default().extend(objects);
    }

    /// Waits until all that is committed is in the cluster, and in its manager's inventory.
    #[track_caller]
    pub fn wait_applied(&self, cluster: &Cluster, tool: Tool) {
        let folders = self.0.lock().unwrap().clone();
        wait_until("Git is applied", || {
            let managers: Vec<_> = tool.managers().iter().flat_map(|kind| cluster.list(kind)).collect();
            folders.iter().all(|(name, objects)| {
                managers.iter().any(|it| it.name() == name && covers(&it["status"], &tool.inventory(objects)))
            })
        });
    }

    fn folder(&self, manager: &Value) -> Vec<Value> {
        self.0.lock().unwrap().get(manager.name()).cloned().unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Flux,
    ArgoCd,
    FluxOperator,
}

impl Tool {
    /// Its manifests, for the namespace `flux-system`, `argocd-system` or `flux-operator-system`.
    pub fn manifests(self) -> Vec<Value> {
        let in_group = |group, kinds: &[&str]| kinds.iter().map(|kind| crd(group, kind)).collect::<Vec<_>>();
        let (crds, labels) = match self {
            Tool::Flux => (
                vec![
                    crd("kustomize.toolkit.fluxcd.io", "Kustomization"),
                    crd("source.toolkit.fluxcd.io", "GitRepository"),
                ],
                json!({"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/instance": "flux-system"}),
            ),
            Tool::ArgoCd => (
                in_group("argoproj.io", &["Application", "ApplicationSet", "AppProject"]),
                json!({"app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/name": "argocd-controller"}),
            ),
            Tool::FluxOperator => (
                in_group("fluxcd.controlplane.io", &["FluxInstance", "ResourceSet", "FluxReport"]),
                json!({"app.kubernetes.io/name": "flux-operator"}),
            ),
        };
        let parts = operator_install(self.name(), &crds);
        parts.iter().map(|part| part.with(json!({"metadata": {"labels": labels}}))).collect()
    }

    pub fn controller(self) -> String {
        format!("Deployment/{0}-system/{0}-controller", self.name())
    }

    /// Besides what any stand-in logs: `applied ID`, `pruned ID` and `skipped pruning for ID`.
    pub fn start(self, cluster: &Cluster, git: &Git) -> Running {
        let stand_in = StandIn::new(&self.controller(), self.managers());
        let stand_in = match self {
            Tool::Flux => stand_in.finalizer(FLUX_FINALIZER),
            Tool::FluxOperator => stand_in.finalizer(FLUX_OPERATOR_FINALIZER),
            Tool::ArgoCd => stand_in.honours(ARGO_FINALIZER),
        };
        let (to_apply, to_prune) = (git.clone(), git.clone());
        stand_in
            .reconcile(move |api, manager| self.apply(api, manager, &to_apply.folder(manager)))
            .cleanup(move |api, manager| self.prune(api, manager, &to_prune.folder(manager)))
            .start(cluster)
    }

    pub fn is_suspended(self, manager: &Value) -> bool {
        let annotations = &manager["metadata"]["annotations"];
        match self {
            Tool::Flux => manager["spec"]["suspend"] == true,
            Tool::ArgoCd => annotations["argocd.argoproj.io/skip-reconcile"] == "true",
            Tool::FluxOperator => annotations["fluxcd.controlplane.io/reconcile"] == "disabled",
        }
    }

    /// The status of a manager that has applied these objects.
    pub fn inventory(self, objects: &[Value]) -> Value {
        let entries = objects.iter().map(|it| match self {
            Tool::ArgoCd => {
                json!({"group": it.group(), "kind": it["kind"], "namespace": it.namespace(), "name": it.name()})
            }
            _ => json!({"id": ([it.namespace(), it.name(), it.group(), it.text("/kind")].join("_"))}),
        });
        let entries: Vec<_> = entries.collect();
        if self == Tool::ArgoCd { json!({"resources": entries}) } else { json!({"inventory": {"entries": entries}}) }
    }

    /// The patch with which a manager marks what it applies.
    pub fn marks(self, manager: &Value, applied: &Value) -> Value {
        let prefix = match manager.text("/kind") {
            "Application" => {
                let (group, kind) = (applied.group(), applied.text("/kind"));
                let id = format!("{}:{group}/{kind}:{}/{}", manager.name(), applied.namespace(), applied.name());
                return json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": id}}});
            }
            "ResourceSet" => "resourceset.fluxcd.controlplane.io",
            _ => manager.group(),
        };
        let labels =
            json!({format!("{prefix}/name"): manager.name(), format!("{prefix}/namespace"): manager.namespace()});
        json!({"metadata": {"labels": labels}})
    }

    fn name(self) -> &'static str {
        match self {
            Tool::Flux => "flux",
            Tool::ArgoCd => "argocd",
            Tool::FluxOperator => "flux-operator",
        }
    }

    fn managers(self) -> &'static [&'static str] {
        match self {
            Tool::Flux => &["Kustomization"],
            Tool::ArgoCd => &["Application"],
            Tool::FluxOperator => &["FluxInstance", "ResourceSet"],
        }
    }

    fn ignores(self, live: &Value) -> bool {
        self == Tool::Flux && live["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/reconcile"] == "disabled"
    }

    fn spares(self, live: &Value) -> bool {
        let (key, value) = match self {
            Tool::Flux => ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
            Tool::ArgoCd => ("argocd.argoproj.io/sync-options", "Delete=false"),
            Tool::FluxOperator => ("fluxcd.controlplane.io/prune", "disabled"),
        };
        self.ignores(live) || live["metadata"]["annotations"][key] == value || live.label(key) == Some(value)
    }

    /// Puts back whatever is missing, and every declared field that has drifted.
    fn apply(self, api: &Acting, manager: &Value, objects: &[Value]) {
        if objects.is_empty() || self.is_suspended(manager) {
            return;
        }
        for object in objects {
            let wanted = object.with(self.marks(manager, object));
            if api.fresh(object).is_some_and(|live| self.ignores(&live) || covers(&live, &wanted)) {
                continue;
            }
            // Asked after the drift was seen, so that no test depends on how far a watch lags.
            let is_active = api.fresh(manager).is_some_and(|now| !self.is_suspended(&now) && !now.is_terminating());
            if !is_active || api.try_apply(&wanted).is_err() {
                return;
            }
            api.note(format!("applied {}", object.id()));
        }
        let inventory = self.inventory(objects);
        if !covers(&manager["status"], &inventory) {
            let _ = api.call("PATCH", &(api.path_of(manager) + "/status"), &json!({"status": inventory}));
        }
    }

    fn prune(self, api: &Acting, manager: &Value, objects: &[Value]) -> bool {
        let lacks = |kind: &str, field| {
            let name = manager.text(field);
            !name.is_empty() && !api.exists(&format!("{kind}/{}/{name}", manager.namespace()))
        };
        if self == Tool::ArgoCd && (self.is_suspended(manager) || lacks("AppProject", "/spec/project")) {
            return false;
        }
        if self.is_suspended(manager) || lacks("ServiceAccount", "/spec/serviceAccountName") {
            api.note(format!("skipped pruning for {}", manager.id()));
            return true;
        }
        let live = objects.iter().filter_map(|object| api.fresh(object));
        let mut prunable = live.filter(|live| covers(live, &self.marks(manager, live)) && !self.spares(live));
        prunable.all(|live| api.try_delete(&live.id()).inspect(|_| api.note(format!("pruned {}", live.id()))).is_ok())
    }
}

/// Whether `live` has every field of `wanted`.
fn covers(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, field)| covers(&live[key], field)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| covers(&live[index], item)),
        _ => live == wanted,
    }
}

/// An Application in Argo CD's own namespace that deploys to this cluster.
pub fn application(name: &str) -> Value {
    let spec = json!({"project": "default", "destination": {"server": "https://kubernetes.default.svc"}});
    object("argoproj.io/v1", "Application", "argocd-system", name).with(json!({"spec": spec}))
}
