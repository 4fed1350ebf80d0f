//! What operators add to a cluster beyond CRDs and a controller: charts, and backends for the API
//! server to call. Nothing answers behind these Services.

use serde_json::{Value, json};

use super::{Cluster, Object, object};

/// A Service in front of the Pods of [`super::deployment`] with this name.
pub fn service_for(namespace: &str, workload: &str) -> Value {
    object("v1", "Service", namespace, workload)
        .with(json!({"spec": {"selector": {"workload": workload}, "ports": [{"port": 443}]}}))
}

fn reference_to(service: &Value) -> Value {
    json!({"namespace": service.namespace(), "name": service.name()})
}

/// A webhook, `NAME.example.com`, that must approve each update and deletion in a group.
pub fn webhook_calling(service: &Value, name: &str, group: &str) -> Value {
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", name).with(json!({"webhooks": [{
        "name": format!("{name}.example.com"), "clientConfig": {"service": reference_to(service)},
        "failurePolicy": "Fail", "sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 1,
        "rules": [{"apiGroups": [group], "apiVersions": ["*"], "resources": ["*"], "operations": ["UPDATE", "DELETE"]}],
    }]}))
}

pub fn api_service_calling(service: &Value, group: &str) -> Value {
    object("apiregistration.k8s.io/v1", "APIService", "", &format!("v1.{group}")).with(json!({"spec": {
        "group": group, "version": "v1", "service": reference_to(service), "insecureSkipTLSVerify": true,
        "groupPriorityMinimum": 100, "versionPriority": 100,
    }}))
}

/// A CRD's `spec.conversion`.
pub fn conversion_calling(service: &Value) -> Value {
    let webhook = json!({"clientConfig": {"service": reference_to(service)}, "conversionReviewVersions": ["v1"]});
    json!({"strategy": "Webhook", "webhook": webhook})
}

/// Makes an object a Helm hook. `policies` is a list with commas, and may be empty.
pub fn as_hook(object: Value, event: &str, weight: i32, policies: &str) -> Value {
    let policies = Some(policies).filter(|it| !it.is_empty());
    let marks = json!({"helm.sh/hook": event, "helm.sh/hook-weight": weight.to_string(), "helm.sh/hook-delete-policy": policies});
    object.with(json!({"metadata": {"annotations": marks}}))
}

/// A Job that runs a shell script once.
pub fn job(namespace: &str, name: &str, script: &str) -> Value {
    let container = json!({"name": "main", "image": "localhost/busybox:1", "command": ["sh", "-c", script]});
    let pod = json!({"restartPolicy": "Never", "containers": [container]});
    object("batch/v1", "Job", namespace, name).with(json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}}))
}

impl Cluster {
    /// Makes the account `default/remover`, which may do anything, and returns the field that names it.
    pub fn admin_account(&self) -> &'static str {
        let binding = object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "remover").with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "remover"}],
        }));
        self.apply_all([object("v1", "ServiceAccount", "default", "remover"), binding]);
        "serviceAccount: {namespace: default, name: remover}"
    }

    /// Writes a chart with these objects in `crds/` and `templates/`, and returns its path.
    pub fn write_chart(&self, name: &str, crds: &[Value], templates: &[Value]) -> String {
        let chart = format!("chart-{}", fastrand::u64(..));
        self.write(&format!("{chart}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
        for (folder, objects) in [("crds", crds), ("templates", templates)] {
            for (index, object) in objects.iter().enumerate() {
                self.write(&format!("{chart}/{folder}/{index}.yaml"), serde_saphyr::to_string(object).unwrap());
            }
        }
        self.dir().join(chart).display().to_string()
    }

    /// Installs or upgrades a release, making its namespace if need be.
    #[track_caller]
    pub fn deploy_chart(&self, release: &str, namespace: &str, chart: &str) {
        self.helm(&["upgrade", "--install", release, chart, "--namespace", namespace, "--create-namespace"]);
    }
}
