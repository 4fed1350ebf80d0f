//! Claims, volumes, and what else stands for something outside the cluster. No controller binds them here.

use serde_json::{Value, json};

use super::{Cluster, Object, object};

pub const DISK_DRIVER: &str = "disk.example.net";

pub fn claim(namespace: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", namespace, name).with(json!({"spec": spec}))
}

pub fn volume(name: &str, reclaim_policy: &str) -> Value {
    object("v1", "PersistentVolume", "", name).with(json!({"spec": {
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": reclaim_policy,
        "csi": {"driver": DISK_DRIVER, "volumeHandle": name},
    }}))
}

pub fn load_balancer(namespace: &str, name: &str) -> Value {
    object("v1", "Service", namespace, name).with(json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}))
}

pub fn ingress(namespace: &str, name: &str) -> Value {
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    object("networking.k8s.io/v1", "Ingress", namespace, name).with(json!({"spec": {"defaultBackend": backend}}))
}

/// It needs its namespace's default account, which Kubernetes makes a moment after the namespace.
pub fn pod(namespace: &str, name: &str) -> Value {
    object("v1", "Pod", namespace, name).with(json!({"spec": {"containers": [{"name": "main", "image": "none"}]}}))
}

/// A patch for a Pod, or its template.
pub fn mounting(claim: &str) -> Value {
    json!({"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}})
}

impl Cluster {
    /// A claim, and the volume `NAMESPACE-NAME` that is bound to it.
    pub fn bind(&self, namespace: &str, name: &str, reclaim_policy: &str) -> [Value; 2] {
        let volume = volume(&format!("{namespace}-{name}"), reclaim_policy);
        let claim = self.create(claim(namespace, name).with(json!({"spec": {"volumeName": volume.name()}})));
        let reference = json!({"namespace": namespace, "name": name, "uid": claim.uid()});
        [claim, self.create(volume.with(json!({"spec": {"claimRef": reference}})))]
    }

    /// Returns once Pods can be made in it.
    pub fn create_namespace(&self, name: &str) -> Value {
        let made = self.create(super::namespace(name));
        super::wait_until("it has its account", || self.exists(&format!("ServiceAccount/{name}/default")));
        made
    }
}
