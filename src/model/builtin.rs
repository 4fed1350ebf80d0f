//! What Kubernetes' own kinds mean. Which kinds exist comes from discovery.

use std::sync::Arc;

use super::{GroupKind, Kind, Object, json::Fields};

type Name = GroupKind<'static>;

const ADMISSION: &str = "admissionregistration.k8s.io";
pub const RBAC: &str = "rbac.authorization.k8s.io";

pub const API_SERVICE: Name = Name::new("apiregistration.k8s.io", "APIService");
pub const AUTOSCALER: Name = Name::new("autoscaling", "HorizontalPodAutoscaler");
pub const CLAIM: Name = Name::new("", "PersistentVolumeClaim");
pub const CLUSTER_ROLE: Name = Name::new(RBAC, "ClusterRole");
pub const CLUSTER_ROLE_BINDING: Name = Name::new(RBAC, "ClusterRoleBinding");
pub const CONFIG_MAP: Name = Name::new("", "ConfigMap");
pub const CRD: Name = Name::new("apiextensions.k8s.io", "CustomResourceDefinition");
pub const CRON_JOB: Name = Name::new("batch", "CronJob");
pub const CSI_DRIVER: Name = Name::new("storage.k8s.io", "CSIDriver");
pub const CSI_NODE: Name = Name::new(CSI_DRIVER.group, "CSINode");
pub const DAEMON_SET: Name = Name::new("apps", "DaemonSet");
pub const DEPLOYMENT: Name = Name::new("apps", "Deployment");
pub const DISRUPTION_BUDGET: Name = Name::new("policy", "PodDisruptionBudget");
pub const ENDPOINTS: Name = Name::new("", "Endpoints");
pub const ENDPOINT_SLICE: Name = Name::new("discovery.k8s.io", "EndpointSlice");
pub const GATEWAY: Name = Name::new("gateway.networking.k8s.io", "Gateway");
pub const GATEWAY_CLASS: Name = Name::new(GATEWAY.group, "GatewayClass");
pub const INGRESS: Name = Name::new("networking.k8s.io", "Ingress");
pub const INGRESS_CLASS: Name = Name::new(INGRESS.group, "IngressClass");
pub const JOB: Name = Name::new("batch", "Job");
pub const LEASE: Name = Name::new("coordination.k8s.io", "Lease");
pub const NAMESPACE: Name = Name::new("", "Namespace");
pub const NODE: Name = Name::new("", "Node");
pub const POD: Name = Name::new("", "Pod");
pub const PRIORITY_CLASS: Name = Name::new("scheduling.k8s.io", "PriorityClass");
pub const REPLICA_SET: Name = Name::new("apps", "ReplicaSet");
pub const ROLE: Name = Name::new(RBAC, "Role");
pub const ROLE_BINDING: Name = Name::new(RBAC, "RoleBinding");
pub const RUNTIME_CLASS: Name = Name::new("node.k8s.io", "RuntimeClass");
pub const SECRET: Name = Name::new("", "Secret");
pub const SERVICE: Name = Name::new("", "Service");
pub const SERVICE_ACCOUNT: Name = Name::new("", "ServiceAccount");
pub const STATEFUL_SET: Name = Name::new("apps", "StatefulSet");
pub const STORAGE_CLASS: Name = Name::new(CSI_DRIVER.group, "StorageClass");
pub const VOLUME: Name = Name::new("", "PersistentVolume");

pub const VOLUME_ATTACHMENT: Name = Name::new(CSI_DRIVER.group, "VolumeAttachment");
pub const WEBHOOKS: [Name; 2] =
    [Name::new(ADMISSION, "MutatingWebhookConfiguration"), Name::new(ADMISSION, "ValidatingWebhookConfiguration")];
/// Whatever makes the API server call a backend.
pub const BACKEND_CALLERS: [Name; 3] = [WEBHOOKS[0], WEBHOOKS[1], API_SERVICE];
pub const BINDINGS: [Name; 2] = [CLUSTER_ROLE_BINDING, ROLE_BINDING];
pub const POLICY_BINDINGS: [Name; 2] =
    [Name::new(ADMISSION, "MutatingAdmissionPolicyBinding"), Name::new(ADMISSION, "ValidatingAdmissionPolicyBinding")];
pub const CLASSES: [Name; 5] = [CSI_DRIVER, INGRESS_CLASS, PRIORITY_CLASS, RUNTIME_CLASS, STORAGE_CLASS];
pub const CONTAINERS: [Name; 2] = [CRD, NAMESPACE];
pub const RIGHTS: [Name; 4] = [CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING];
pub const WORKLOADS: [Name; 7] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET, CRON_JOB, JOB, POD];
/// The workloads that run for good, as controllers do.
pub const SERVERS: [Name; 3] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];
pub const VOLUMES: [Name; 2] = [CLAIM, VOLUME];
const PLUMBING: [Name; 7] =
    [BEYOND_TENANTS[1], POD, REPLICA_SET, JOB, Name::new("apps", "ControllerRevision"), ENDPOINT_SLICE, LEASE];

/// Made and replaced by Kubernetes on behalf of another object.
pub fn is_plumbing(object: &Object) -> bool {
    object.is(ENDPOINTS) || (object.is_any(&PLUMBING) && !object.owners.is_empty())
}

/// Put in every namespace by Kubernetes.
pub fn is_namespace_default(object: &Object) -> bool {
    (object.is(SERVICE_ACCOUNT) && object.name == "default")
        || (object.is(CONFIG_MAP) && object.name == "kube-root-ca.crt")
}

/// A namespace's default service account, to which nobody has added anything. It takes the body.
pub fn is_blank_account(object: &Object) -> bool {
    let is_bare = |body: Fields| body.keys().all(|key| ["apiVersion", "kind", "metadata"].contains(&&**key));
    object.is(SERVICE_ACCOUNT)
        && is_namespace_default(object)
        && object.labels.iter().chain(object.annotations.iter()).next().is_none()
        && object.body.as_deref().and_then(|body| serde_json::from_str(body).ok()).is_none_or(is_bare)
}

/// Whether its deletion sets off work that may need the rest of its namespace.
pub fn must_precede_namespace(object: &Object) -> bool {
    object.is_held() || object.is(CLAIM)
}

/// Kubernetes' `admin` role may neither read nor make these, and they hold no data.
pub const BEYOND_TENANTS: [Name; 2] = [Name::new("", "PodTemplate"), Name::new(CSI_DRIVER.group, "CSIStorageCapacity")];

/// Somebody else meant it to go, so it is not restored. A CRD or a namespace is, to hold the rest.
pub fn was_being_deleted(object: &Object) -> bool {
    object.is_terminating() && !object.is_any(&CONTAINERS)
}

/// The cluster-scoped kinds that a label selector can claim for an install.
pub fn is_cluster_install(kind: &Kind) -> bool {
    kind.group == ADMISSION
        || [CRD, API_SERVICE, CLUSTER_ROLE, CLUSTER_ROLE_BINDING]
            .iter()
            .chain(&CLASSES)
            .any(|&it| it == kind.group_kind())
}

/// A role or a binding that the API server makes, and makes again.
pub fn is_bootstrapped(object: &Object) -> bool {
    object.labels.get("kubernetes.io/bootstrapping").is_some()
        || object.annotations.get("rbac.authorization.kubernetes.io/autoupdate").is_some()
}

/// Whether only Kubernetes, or an API that it has approved, can have this group.
pub fn is_built_in_group(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

pub fn is_system_namespace(name: &str) -> bool {
    ["default", "openshift"].contains(&name) || name.starts_with("kube-") || name.starts_with("openshift-")
}

pub fn finalizer_domain(finalizer: &str) -> &str {
    finalizer.split('/').next().unwrap_or_default()
}

pub fn is_within(domain: &str, parent: &str) -> bool {
    domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Has the garbage collector leave an object's dependents.
pub const ORPHAN_FINALIZER: &str = "orphan";

/// Has the garbage collector remove an object's dependents before the object.
pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";

const KUBERNETES_FINALIZERS: [&str; 8] = [
    "kubernetes",
    ORPHAN_FINALIZER,
    FOREGROUND_FINALIZER,
    "customresourcecleanup.apiextensions.k8s.io",
    "batch.kubernetes.io/job-tracking",
    "networking.k8s.io/service-cidr-finalizer",
    "resource.kubernetes.io/delete-protection",
    "dra.k8s.io/delete-protection",
];

/// A finalizer that the API server or kube-controller-manager serves. It is never removed.
pub fn is_kubernetes_finalizer(finalizer: &str) -> bool {
    KUBERNETES_FINALIZERS.contains(&finalizer) || finalizer.starts_with("kubernetes.io/")
}

/// Whether the Kubernetes project has this domain. Its add-ons use it too, and those can be gone.
pub fn is_kubernetes_domain(domain: &str) -> bool {
    domain == "external-attacher" || ["kubernetes.io", "k8s.io", "x-k8s.io"].iter().any(|own| is_within(domain, own))
}

/// For the few kinds that are needed before discovery has answered.
fn stable(Name { group, kind }: Name, plural: &str, namespaced: bool) -> Arc<Kind> {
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

pub fn cluster_role_bindings() -> Arc<Kind> {
    stable(CLUSTER_ROLE_BINDING, "clusterrolebindings", false)
}

pub fn secrets() -> Arc<Kind> {
    stable(SECRET, "secrets", true)
}

pub fn admission_policies() -> Arc<Kind> {
    stable(Name::new(ADMISSION, "ValidatingAdmissionPolicy"), "validatingadmissionpolicies", false)
}

pub fn admission_bindings() -> Arc<Kind> {
    stable(Name::new(ADMISSION, "ValidatingAdmissionPolicyBinding"), "validatingadmissionpolicybindings", false)
}
