//! What Kubernetes' own kinds mean. Which kinds exist comes from discovery.

use std::sync::Arc;

use super::{Kind, Object};

/// A group and a kind.
pub type Name = (&'static str, &'static str);

const ADMISSION: &str = "admissionregistration.k8s.io";
pub const RBAC: &str = "rbac.authorization.k8s.io";

pub const API_SERVICE: Name = ("apiregistration.k8s.io", "APIService");
pub const CLUSTER_ROLE: Name = (RBAC, "ClusterRole");
pub const CLUSTER_ROLE_BINDING: Name = (RBAC, "ClusterRoleBinding");
pub const CONFIG_MAP: Name = ("", "ConfigMap");
pub const CRD: Name = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const CRON_JOB: Name = ("batch", "CronJob");
pub const DAEMON_SET: Name = ("apps", "DaemonSet");
pub const DEPLOYMENT: Name = ("apps", "Deployment");
pub const ENDPOINTS: Name = ("", "Endpoints");
pub const ENDPOINT_SLICE: Name = ("discovery.k8s.io", "EndpointSlice");
pub const JOB: Name = ("batch", "Job");
pub const LEASE: Name = ("coordination.k8s.io", "Lease");
pub const NAMESPACE: Name = ("", "Namespace");
pub const POD: Name = ("", "Pod");
pub const REPLICA_SET: Name = ("apps", "ReplicaSet");
pub const ROLE: Name = (RBAC, "Role");
pub const ROLE_BINDING: Name = (RBAC, "RoleBinding");
pub const SECRET: Name = ("", "Secret");
pub const SERVICE: Name = ("", "Service");
pub const SERVICE_ACCOUNT: Name = ("", "ServiceAccount");
pub const STATEFUL_SET: Name = ("apps", "StatefulSet");

pub const WEBHOOKS: [Name; 2] =
    [(ADMISSION, "MutatingWebhookConfiguration"), (ADMISSION, "ValidatingWebhookConfiguration")];
/// Whatever makes the API server call a backend.
pub const HOOKS: [Name; 3] = [WEBHOOKS[0], WEBHOOKS[1], API_SERVICE];
pub const RIGHTS: [Name; 4] = [CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING];
pub const WORKLOADS: [Name; 7] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET, CRON_JOB, JOB, POD];
/// The workloads that run for good, as controllers do.
pub const SERVERS: [Name; 3] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];
pub const VOLUMES: [Name; 2] = [("", "PersistentVolumeClaim"), ("", "PersistentVolume")];
const PLUMBING: [Name; 6] = [POD, REPLICA_SET, JOB, ("apps", "ControllerRevision"), ENDPOINT_SLICE, LEASE];

/// Made and replaced by Kubernetes on behalf of another object.
pub fn is_plumbing(object: &Object) -> bool {
    object.is(ENDPOINTS) || (object.is_any(&PLUMBING) && !object.owners.is_empty())
}

/// Put in every namespace by Kubernetes.
pub fn is_ambient(object: &Object) -> bool {
    (object.is(SERVICE_ACCOUNT) && object.name == "default")
        || (object.is(CONFIG_MAP) && object.name == "kube-root-ca.crt")
}

/// The cluster-scoped kinds that a label selector can claim for an install.
pub fn is_cluster_install(kind: &Kind) -> bool {
    kind.group == ADMISSION || [CRD, API_SERVICE, CLUSTER_ROLE, CLUSTER_ROLE_BINDING].contains(&kind.name())
}

pub fn is_system_namespace(name: &str) -> bool {
    name == "default" || name.starts_with("kube-")
}

pub fn finalizer_domain(finalizer: &str) -> &str {
    finalizer.split('/').next().unwrap_or_default()
}

pub fn is_within(domain: &str, parent: &str) -> bool {
    domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Has the garbage collector leave an object's dependents.
pub const ORPHAN_FINALIZER: &str = "orphan";

/// A finalizer of Kubernetes itself, which is never removed.
pub fn is_kubernetes_finalizer(finalizer: &str) -> bool {
    let domain = finalizer_domain(finalizer);
    ["kubernetes", ORPHAN_FINALIZER, "foregroundDeletion", "external-attacher"].contains(&domain)
        || is_within(domain, "kubernetes.io")
        || ["apiextensions.k8s.io", "networking.k8s.io", "storage.k8s.io", "resource.k8s.io"]
            .iter()
            .any(|parent| is_within(domain, parent) && !domain.ends_with("gateway.networking.k8s.io"))
}

/// For the few kinds that are needed before discovery has answered.
fn stable((group, kind): Name, plural: &str, namespaced: bool) -> Arc<Kind> {
    Kind::new(group, "v1", kind, plural, namespaced)
}

pub fn crds() -> Arc<Kind> {
    stable(CRD, "customresourcedefinitions", false)
}

pub fn namespaces() -> Arc<Kind> {
    stable(NAMESPACE, "namespaces", false)
}

pub fn leases() -> Arc<Kind> {
    stable(LEASE, "leases", true)
}

pub fn secrets() -> Arc<Kind> {
    stable(SECRET, "secrets", true)
}

pub fn admission_policies() -> Arc<Kind> {
    stable((ADMISSION, "ValidatingAdmissionPolicy"), "validatingadmissionpolicies", false)
}

pub fn admission_bindings() -> Arc<Kind> {
    stable((ADMISSION, "ValidatingAdmissionPolicyBinding"), "validatingadmissionpolicybindings", false)
}
