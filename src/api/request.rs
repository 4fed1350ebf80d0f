use std::time::Duration;

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RequestStatus, ResourceFilter, Target, rules};

/// What to remove, and what becomes of the things that it made.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[kube(
    group = "teardown.dev",
    version = "v1alpha1",
    kind = "TeardownRequest",
    shortname = "tdr",
    status = "RequestStatus",
    doc = "Removes an operator, some objects, namespaces, or all that a cluster holds outside itself. Applying it starts it; deleting it stops it.",
    validation = rules::deletion_policy_only_softens(),
    validation = rules::crd_policy_only_softens(),
    validation = rules::namespace_policy_only_softens(),
    validation = rules::orphan_only_grows(),
    validation = rules::in_use_policy_only_softens(),
    validation = rules::hooks_only_soften(),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Progress", type_ = "string", json_path = ".status.progress.summary"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Stuck", type_ = "integer", json_path = ".status.stuckCount", priority = 1),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = 1)
)]
#[x_kube(
    validation = rules::deletion_policy_is_stated(),
    validation = rules::keep_needs_orphan(),
    validation = rules::orphan_needs_delete(),
    validation = rules::deleting_users_needs_delete(),
    validation = rules::resources_leave_crds_and_namespaces(),
    validation = rules::namespaces_take_no_install_policy(),
    validation = rules::cluster_is_deleted_by_an_admin(),
    validation = rules::entries_only_take_orphan(),
    validation = rules::hand_over_needs_an_orphaned_install(),
    validation = rules::hooks_need_a_deleted_release(),
    validation = rules::namespace_policy_needs_namespace()
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RequestSpec {
    /// What to remove. The ways to name an install add up. Immutable.
    #[x_kube(validation = rules::target_is_immutable())]
    pub target: Target,

    /// Required. Orphan: the operator and its custom resources go, and what they made stays.
    /// Delete: its controllers clean up first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,

    /// Under Delete, objects to treat as under Orphan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub orphan: Vec<ResourceFilter>,

    /// Keep removes only the install. Unset deletes CRDs and custom resources, except a CRD that
    /// Helm was told to keep. Delete takes those too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crd_policy: Option<CrdPolicy>,

    /// What becomes of the install namespace. DeleteIfEmpty deletes it when nothing foreign is in
    /// it. Delete takes its contents too.
    #[serde(default)]
    pub namespace_policy: NamespacePolicy,

    /// What to do about a GitOps object that would put a target back and applies other things
    /// too. Suspend freezes those as well.
    #[serde(default)]
    pub shared_manager_policy: SharedManagerPolicy,

    /// What to do about objects outside the target that rely on the operator through a class or a
    /// driver, or that under Delete hold its finalizer. The default is Block. Leave goes ahead, and
    /// they stay without its finalizers. Delete deletes them first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_use_policy: Option<InUsePolicy>,

    /// Under Orphan of a GitOps tool: what it applied loses its marks, and its fields pass to another manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hand_over: Option<HandOver>,

    /// Run, under Delete, runs the pre-delete and post-delete hooks of the target's Helm releases.
    /// The operator creates them only as serviceAccount. The default is Skip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helm_hooks: Option<HelmHooks>,

    /// A profile's edits that destroy data and may be made, and its preconditions that need not
    /// hold, each as profile/name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 317), regex(pattern = r"^[a-z0-9.-]+/[a-z0-9-]+$")))]
    pub allow: Vec<String>,

    /// Which finalizers may be removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalizers: Option<Finalizers>,

    /// How long a deletion may wait before it is reported stuck, such as 30s or 1h30m. The
    /// default is 5m. A known cause is reported at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    #[x_kube(validation = rules::is_duration())]
    pub stuck_after: Option<String>,

    /// Whether a target that matches nothing is a success.
    #[serde(default)]
    pub allow_empty: bool,

    /// Plan and stop.
    #[serde(default)]
    pub dry_run: bool,

    /// Run only if the plan has this digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    #[x_kube(validation = rules::is_digest())]
    pub approved_plan: Option<String>,

    /// Pause. What was done stays done.
    #[serde(default)]
    pub suspend: bool,

    /// The account to act as on targets. Status, events and backups use the operator's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<ServiceAccount>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HandOver {
    /// The name under which the next tool applies, as managed fields show it.
    #[schemars(length(min = 1, max = 128))]
    pub field_manager: String,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Finalizers {
    /// More finalizers that belong to this operator; * is a wildcard. Those that a profile names,
    /// and those in the domain of a target CRD's group, need no listing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 317)))]
    #[x_kube(validation = rules::own_is_specific())]
    pub own: Vec<String>,
    /// Finalizers that are another controller's, and are waited for; * is a wildcard. Orphan blocks
    /// on a finalizer until it is known whose that is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 317)))]
    #[x_kube(validation = rules::foreign_is_specific())]
    pub foreign: Vec<String>,
    /// Finalizers to remove from objects that are stuck, or that Orphan removes with their namespace.
    /// Their cleanup is skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub force: Vec<Force>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Force {
    /// The finalizer's exact name. Those of the API server and kube-controller-manager are never removed.
    #[schemars(length(min = 1, max = 317))]
    #[x_kube(validation = rules::force_is_exact())]
    pub name: String,
    /// Only on these objects. The default is any stuck object in the plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub resources: Vec<ResourceFilter>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ServiceAccount {
    /// The account's namespace.
    #[schemars(length(min = 1, max = 63), regex(pattern = r"^[a-z0-9-]+$"))]
    pub namespace: String,
    /// The account's name.
    #[schemars(length(min = 1, max = 253), regex(pattern = r"^[a-z0-9.-]+$"))]
    pub name: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeletionPolicy {
    Orphan,
    Delete,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrdPolicy {
    Keep,
    Delete,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NamespacePolicy {
    #[default]
    Keep,
    DeleteIfEmpty,
    Delete,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SharedManagerPolicy {
    #[default]
    Block,
    Suspend,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InUsePolicy {
    #[default]
    Block,
    Leave,
    Delete,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelmHooks {
    Skip,
    Run,
}

impl RequestSpec {
    /// Whether controllers clean up. Anything short of an explicit `Delete` destroys nothing.
    pub fn cleans_up(&self) -> bool {
        self.deletion_policy == Some(DeletionPolicy::Delete)
    }

    /// A cluster that holds nothing outside is ready to be destroyed.
    pub fn may_find_nothing(&self) -> bool {
        self.allow_empty || self.target.cluster.is_some()
    }

    pub fn stuck_after(&self) -> Duration {
        self.stuck_after.as_deref().and_then(parse_duration).unwrap_or(Duration::from_secs(300))
    }
}

/// A duration as Go writes it, which may begin with a number of days.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let (days, rest) = text.split_once('d').unwrap_or(("0", text));
    let rest = if rest.is_empty() && !text.is_empty() { "0s" } else { rest };
    let rest = rest.parse::<kube::core::Duration>().ok().filter(|rest| !rest.is_negative())?;
    Duration::from_secs(u64::from(days.parse::<u32>().ok()?) * 86_400).checked_add(rest.into())
}

impl ServiceAccount {
    pub fn username(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}
