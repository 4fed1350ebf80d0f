use std::{collections::BTreeMap, time::Duration};

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RequestStatus, rules};
use crate::model::Object;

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
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Progress", type_ = "string", json_path = ".status.progress.summary"),
    printcolumn(name = "Stuck", type_ = "integer", json_path = ".status.stuckCount"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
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

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(
    validation = rules::target_names_something(),
    validation = rules::resources_stand_alone(),
    validation = rules::namespaces_stand_alone(),
    validation = rules::cluster_stands_alone(),
    validation = rules::entries_stand_alone(),
    validation = rules::release_has_namespace(),
    validation = rules::parts_have_namespace()
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Target {
    /// Where the operator runs. It limits nothing: custom resources go in every namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    #[x_kube(validation = rules::is_namespace())]
    pub install_namespace: Option<String>,

    /// Known products to remove: built-in profiles, or names of TeardownProfiles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 253)))]
    pub profiles: Vec<String>,

    /// What this Helm release installed, and its records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helm_release: Option<HelmRelease>,

    /// Labels of the install: CRDs, cluster RBAC, webhook configurations, APIServices, classes,
    /// drivers, and objects in the install namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,

    /// Controllers in the install namespace, each as Kind/name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 280), regex(pattern = WORKLOAD)))]
    pub workloads: Vec<String>,

    /// More parts of the same product, such as a second release or namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub also: Vec<Part>,

    /// CRDs by group. *.example.com matches the subgroups of example.com.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 253)))]
    #[x_kube(validation = rules::are_api_groups())]
    pub api_groups: Vec<String>,

    /// CRDs by name, such as widgets.example.com, for a group that products share.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 253), regex(pattern = r"^[a-z0-9-]+([.][a-z0-9-]+){2,}$")))]
    pub crds: Vec<String>,

    /// Each such object and the install that it owns, such as one provider package.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub roots: Vec<Root>,

    /// Instead of an install, only these objects and their companions. Controllers, CRDs and
    /// namespaces are left alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub resources: Vec<ResourceFilter>,
    /// Instead of anything else, these namespaces with all that is in them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Namespaces>,
    /// Instead of anything else, all that this cluster holds outside itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<WholeCluster>,
    /// Instead of anything else, these entries. The objects that have them stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub entries: Vec<ListEntry>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ListEntry {
    /// Finalizer, Taint, Webhook, Account (a binding's subject) or Conversion.
    pub r#type: EntryType,
    /// The finalizer, the taint's key, the webhook's name, the account as namespace/name, or the CRD's name.
    #[schemars(length(min = 1, max = 317))]
    pub name: String,
    /// Only on objects of this API group. The core group is "".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub group: Option<String>,
    /// Only on objects of this kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub kind: Option<String>,
    /// Only on objects in this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,
    /// Only on objects of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub object: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryType {
    Finalizer,
    Taint,
    Webhook,
    Account,
    Conversion,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HandOver {
    /// The name under which the next tool applies, as managed fields show it.
    #[schemars(length(min = 1, max = 128))]
    pub field_manager: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct WholeCluster {
    /// The UID of the namespace kube-system. On any other cluster the request is blocked.
    #[schemars(length(min = 1, max = 64))]
    pub uid: String,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(validation = rules::namespaces_are_bounded())]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Namespaces {
    /// Only namespaces of these names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 63), regex(pattern = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")))]
    #[x_kube(validation = rules::are_not_system_namespaces())]
    pub names: Vec<String>,
    /// Only namespaces with these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// Only namespaces that were made at least this long ago, such as 12h or 7d.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    #[x_kube(validation = rules::is_duration())]
    pub older_than: Option<String>,
}

const WORKLOAD: &str = "^(Deployment|StatefulSet|DaemonSet|ReplicaSet|CronJob|Job|Pod)/[a-z0-9.-]+$";

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(validation = rules::part_names_something())]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Part {
    /// Where this part runs. The default is the install namespace. Another one is never deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    #[x_kube(validation = rules::is_namespace())]
    pub namespace: Option<String>,
    /// As target.helmRelease.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helm_release: Option<HelmRelease>,
    /// As target.selector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// As target.workloads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 280), regex(pattern = WORKLOAD)))]
    pub workloads: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HelmRelease {
    /// The name that helm list shows.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Where its records are, if not in the install namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub storage_namespace: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Root {
    /// The API group, without a version. Empty for the core group.
    #[serde(default)]
    #[schemars(length(max = 253))]
    pub group: String,
    /// The kind, such as Provider.
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
    /// The namespace, for a namespaced kind. The default is the install namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,
    /// The object's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(validation = rules::filter_is_bounded())]
#[serde(deny_unknown_fields)]
pub struct ResourceFilter {
    /// The API group, without a version.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub group: Option<String>,
    /// The kind. Without it: every custom resource in the namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub kind: Option<String>,
    /// A namespace, or "*" for all of them and for cluster-scoped kinds.
    #[schemars(length(min = 1, max = 63))]
    pub namespace: String,
    /// Only the object of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,
    /// Only objects with these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(validation = rules::selector_requires_a_label())]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Selector {
    /// Labels that must all be present with these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub match_labels: BTreeMap<String, String>,
    /// Requirements that must all hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub match_expressions: Vec<Requirement>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(validation = rules::values_fit_operator())]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The label's key.
    #[schemars(length(min = 1, max = 317))]
    pub key: String,
    /// How the label relates to the values.
    pub operator: Operator,
    /// The values, for In and NotIn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 63)))]
    pub values: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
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

impl ResourceFilter {
    /// The filter that matches this object alone.
    pub fn only(object: &Object) -> Self {
        let namespace = if object.kind.namespaced { object.namespace.clone() } else { "*".into() };
        let [group, kind, name] = [&object.kind.group, &object.kind.kind, &object.name].map(|text| Some(text.clone()));
        Self { group, kind, namespace, name, selector: None }
    }
}

impl ServiceAccount {
    pub fn username(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}
