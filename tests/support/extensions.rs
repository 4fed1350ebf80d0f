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

impl Cluster {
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
