//! A scenario's install, GitOps manager and request, as objects.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};

use super::scenario::{FOREIGN_FINALIZER, Reach, Scenario};
use crate::support::*;

impl Scenario {
    /// The operator's manifests, each with whether it must be gone in the end.
    pub fn install(&self) -> Vec<(Value, bool)> {
        let (name, group) = (self.name(), self.group());
        let mut crds = vec![crd(&group, "Widget")];
        if self.things.iter().any(|thing| thing.manifest["kind"] == "Gizmo") {
            crds.push(crd(&group, "Gizmo").with(json!({"spec": {"scope": "Cluster"}})));
        }
        let service = object("v1", "Service", &self.home(), "webhook").with(json!({"spec": {"clusterIP": "None"}}));
        // With no rules, it is never called.
        let webhook =
            object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", &name).with(json!({
                "webhooks": [{
                    "name": group, "sideEffects": "None", "admissionReviewVersions": ["v1"],
                    "clientConfig": {"service": {"namespace": self.home(), "name": "webhook"}},
                }],
            }));
        let mut parts = operator_install(&name, &crds);
        parts.extend([service, webhook].map(|part| part.with(json!({"metadata": {"labels": {"app": name}}}))));
        if self.is_release {
            for part in &mut parts[1..] {
                *part = part.with(self.helm_marks());
            }
            parts.push(self.helm_record(&parts[1..]));
        }
        let mut install: Vec<_> = parts.into_iter().map(|part| (part.clone(), self.part_goes(&part))).collect();
        let apps = namespace(&self.apps()).with(json!({
            "metadata": {"labels": {"tenant": name}},
            "spec": {"finalizers": self.has_entry().then_some([FOREIGN_FINALIZER])},
        }));
        install.extend([(apps, self.takes_apps() && self.runs()), (self.synced(), false)]);
        if self.has_rival {
            install.extend(
                operator_install(&format!("{name}-rival"), &crds)
                    .into_iter()
                    .filter_map(|part| (part["kind"] != "CustomResourceDefinition").then_some((part, false))),
            );
        }
        install
    }

    pub fn helm_marks(&self) -> Value {
        json!({"metadata": {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {"meta.helm.sh/release-name": self.name(), "meta.helm.sh/release-namespace": self.home()},
        }})
    }

    /// Written as Helm would, which is far quicker than running it.
    fn helm_record(&self, parts: &[Value]) -> Value {
        let manifest: String = parts.iter().map(|part| format!("---\n{part}\n")).collect();
        let release = json!({
            "name": self.name(), "namespace": self.home(), "version": 1, "info": {"status": "deployed"},
            "manifest": manifest,
        });
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(release.to_string().as_bytes()).unwrap();
        object("v1", "Secret", &self.home(), &format!("sh.helm.release.v1.{}.v1", self.name())).with(json!({
            "metadata": {"labels": {"owner": "helm", "name": self.name(), "version": "1", "status": "deployed"}},
            "type": "helm.sh/release.v1",
            "stringData": {"release": BASE64_STANDARD.encode(packed.finish().unwrap())},
        }))
    }

    fn has_entry(&self) -> bool {
        self.forces && matches!(self.reach, Reach::Namespace { has_entry: true, .. })
    }

    /// A namespace that stays.
    fn outside(&self) -> String {
        if self.takes_apps() { self.home() } else { self.apps() }
    }

    /// What a shared manager applies besides the target.
    fn synced(&self) -> Value {
        config_map(&self.outside(), "synced")
    }

    /// The manager, with its inventory.
    pub fn kustomization(&self) -> Option<Value> {
        let manager = self.manager.as_ref()?;
        let mut applied: Vec<_> = manager.things.iter().map(|&index| self.things[index].manifest.clone()).collect();
        if manager.has_root {
            let controller = deployment(&self.home(), &format!("{}-controller", self.name()));
            applied.push(if self.takes_apps() { namespace(&self.apps()) } else { controller });
        }
        if manager.is_shared {
            applied.push(self.synced());
        }
        Some(object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &self.outside(), &self.name()).with(json!({
            "spec": {"prune": true, "suspend": manager.suspend},
            "status": Tool::Flux.inventory(&applied),
        })))
    }

    pub fn request(&self) -> Value {
        let target = match self.reach {
            Reach::Resources => json!({"resources": [{"group": self.group(), "namespace": self.apps()}]}),
            Reach::Namespace { by_label: false, .. } => json!({"namespaces": {"names": [self.apps()]}}),
            Reach::Namespace { .. } => json!({"namespaces": {"selector": {"matchLabels": {"tenant": self.name()}}}}),
            _ if self.is_release => json!({"installNamespace": self.home(), "helmRelease": {"name": self.name()}}),
            _ => json!({"installNamespace": self.home(), "selector": {"matchLabels": {"app": self.name()}}}),
        };
        let exceptions = self.things.iter().filter(|thing| thing.is_exception).map(|thing| {
            let (kind, name) = (&thing.manifest["kind"], thing.manifest.name());
            json!({"group": self.group(), "kind": kind, "namespace": "*", "name": name})
        });
        let exceptions: Vec<_> = exceptions.collect();
        let is_held = self.things.iter().any(|thing| thing.manifest.finalizers().contains(&FOREIGN_FINALIZER));
        let is_held = is_held || self.has_entry();
        let finalizers = match is_held {
            true if self.forces => json!({"force": [{"name": FOREIGN_FINALIZER}]}),
            true if !self.forgets_foreign => json!({"foreign": [FOREIGN_FINALIZER]}),
            _ => Value::Null,
        };
        let may_freeze = self.manager.as_ref().is_some_and(|manager| manager.may_freeze);
        request(&self.name(), "{}").with(json!({"spec": {
            "target": target,
            "deletionPolicy": if self.deletes { "Delete" } else { "Orphan" },
            "inUsePolicy": "Leave",
            "orphan": (!exceptions.is_empty()).then_some(exceptions),
            "crdPolicy": (self.reach == Reach::InstallOnly).then_some("Keep"),
            "namespacePolicy": (!self.takes_apps()).then_some(self.namespace_policy),
            "sharedManagerPolicy": may_freeze.then_some("Suspend"),
            "finalizers": finalizers,
            "stuckAfter": (is_held && self.forces).then_some("1s"),
        }}))
    }
}
