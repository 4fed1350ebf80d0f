//! The schema of what is known about a product. Built-in profiles and users' share it.
//!
//! A *path* is dotted, with `[]` for each item of a list and `[key]` for a key that holds dots:
//! `spec.valuesFrom[]`, `metadata.labels[example.com/owner]`. A *pattern* may hold `*`.

use std::collections::BTreeMap;

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::preparation::*;

/// Labels that must all be present. Values are patterns; `$namespace` is the install namespace.
pub type Labels = BTreeMap<String, String>;

/// Holds when all the tests of any one inner list hold.
pub type Predicate = Vec<Vec<Test>>;

// The API server refuses what it can afford to check. `profiles::validate` checks all of it again,
// and the rest.
const PATH: &str = r"^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$";
const SETTABLE_PATH: &str = r"^(spec|metadata\.(annotations|labels))(\.[\pL\pN_-]+|\[[^\]]+\])+$";
const API_GROUP: &str = r"^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)+$";
const NOT_ONLY_WILDCARDS: &str = "[a-zA-Z0-9]";

/// What is known about a product. Experimental: the schema may change.
#[derive(CustomResource, JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[kube(
    group = "teardown.dev",
    version = "v1alpha1",
    kind = "TeardownProfile",
    doc = "Describes how to find and remove one product. Experimental: the schema may change."
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProfileSpec {
    /// The versions of the product that this was checked against. The plan shows it.
    #[serde(default)]
    pub checked_version: String,
    /// What Delete would destroy, in plain words. The plan shows it.
    #[serde(default)]
    pub on_delete: String,
    /// What could surprise after Orphan, in plain words. The plan shows it.
    #[serde(default)]
    pub on_orphan: String,
    /// Why what the product made is harmed when its custom resources go, even under Orphan. With
    /// this, scan writes crdPolicy Keep, and these words as a comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_crds_because: Option<String>,
    /// How to find the install, when a request selects this profile.
    #[serde(default)]
    pub install: Install,
    /// Patterns for the product's finalizers.
    #[serde(default)]
    #[schemars(length(max = 64), inner(regex(pattern = NOT_ONLY_WILDCARDS)))]
    pub finalizers: Vec<String>,
    /// Knowledge about kinds, which applies wherever they are met. Entries that match one kind
    /// add up; of a single setting, the first wins.
    #[serde(default)]
    #[schemars(length(max = 128))]
    pub kinds: Vec<KindRule>,
    /// The marks of a manager that cannot be suspended from inside the cluster. It would put a
    /// target that has one back, so that blocks the plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub manager_marks: Vec<ManagerMark>,
    /// A cleanup with no finalizer, for which target.cluster leaves time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_after: Option<WaitAfter>,
    /// What must hold for the product's install to go.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub preconditions: Vec<Precondition>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WaitAfter {
    /// Label sets, any of which marks a workload that does the cleanup. Without one, there is no wait.
    pub workloads: Vec<Labels>,
    /// The wait begins when the last object of these kinds is gone.
    #[schemars(length(max = 32))]
    pub kinds: Vec<KindPattern>,
    /// How long it lasts, such as 70s.
    pub duration: String,
    /// The workload's flag that sets the time between its passes, such as --interval. Where that is
    /// given, the wait is that time, and as much again up to 10s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_flag: Option<String>,
    /// Flags, such as --policy=upsert-only, with any of which it cleans up nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless_flags: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Holds {
    /// Clusters, Databases, Disks, Snapshots, Instances, Balancers, DnsRecords or Other.
    pub what: Outside,
    /// Only where this holds of the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Predicate>,
}

/// The gravest loss first.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outside {
    Clusters,
    Databases,
    Disks,
    Snapshots,
    Instances,
    Balancers,
    DnsRecords,
    Other,
}

impl Outside {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Clusters => "other clusters",
            Self::Databases => "databases",
            Self::Disks => "disks",
            Self::Snapshots => "snapshots",
            Self::Instances => "instances",
            Self::Balancers => "load balancers",
            Self::DnsRecords => "DNS records",
            Self::Other => "other resources",
        }
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ManagerMark {
    /// The manager's name, as it stands in a sentence.
    pub manager: String,
    /// Whether the mark is a Label or an Annotation.
    pub place: MarkPlace,
    /// The key of the label or annotation.
    pub key: String,
    /// Patterns, one of which its value must match.
    pub values: Vec<String>,
    /// When the mark is another's after all, tested on the object's kind and metadata.
    #[serde(default)]
    pub unless: Predicate,
    /// How to make the manager let go of an object without deleting it, in plain words.
    pub remedy: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkPlace {
    Label,
    Annotation,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Install {
    /// Groups whose CRDs are all the product's. *.example.com matches subgroups.
    #[serde(default)]
    #[schemars(inner(regex(pattern = API_GROUP)))]
    pub api_groups: Vec<String>,
    /// Label sets, any of which marks the install as target.selector would. Values may hold *,
    /// and $namespace stands for the install namespace.
    #[serde(default)]
    pub selectors: Vec<Labels>,
    /// More of the install, such as single CRDs, Leases and what it makes at run time. Namespaced
    /// ones are looked for in the install namespace unless they say otherwise.
    #[serde(default)]
    pub objects: Vec<ObjectPattern>,
    /// Keys of the labels that the installer puts on its namespace.
    #[serde(default)]
    pub namespace_labels: Vec<String>,
    /// Workloads, in any namespace, that the operator made and that act on its kinds. Under
    /// Orphan they are stopped with the controllers, and kept.
    #[serde(default)]
    pub also_stop: Vec<ObjectPattern>,
    /// What the product makes without an owner reference and must not be lost, in any namespace.
    /// It is never taken as install, and under Orphan it blocks its namespace's deletion.
    #[serde(default)]
    pub keeps: Vec<ObjectPattern>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ObjectPattern {
    /// The API group. Empty for the core group.
    #[serde(default)]
    pub group: String,
    /// The kind.
    pub kind: String,
    /// The namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// A pattern for the name, in which $namespace stands for the install namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Labels that it must have.
    #[serde(default)]
    pub labels: Labels,
}

/// Matches the kinds that satisfy every field given.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(validation = Rule::new(
    "size(self.kinds) > 0 || has(self.category) || (has(self.group) && self.group.matches('[a-zA-Z0-9]'))"
).message("would match every kind: write a group, kinds or a category"))]
#[serde(deny_unknown_fields)]
pub struct KindPattern {
    /// A pattern for the API group.
    #[schemars(length(max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Names of kinds.
    #[serde(default)]
    pub kinds: Vec<String>,
    /// A category that the CRD declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KindRule {
    /// The kinds that this is about. The profile's finalizers are their own.
    #[serde(rename = "match")]
    pub matches: KindPattern,
    /// A pattern for the name of the workload that finalizes them, where the install has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<String>,
    /// How to make the controller leave one alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<Switch>,
    /// They bring new content into the cluster, so Delete suspends them first. Needs a Harmless
    /// switch.
    #[serde(default)]
    pub source: bool,
    /// What they own is an install (controllers and CRDs), not a workload.
    #[serde(default)]
    pub installs: bool,
    /// They restart the controllers that they own and have no switch, so deleting them is how
    /// those controllers are stopped.
    #[serde(default)]
    pub stops_by_deletion: bool,
    /// The product's webhook refuses their deletion, so under Delete they go after it.
    #[serde(default)]
    pub goes_after_stop: bool,
    /// Changes to make to one before it goes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub edits: Vec<Edit>,
    /// What they stand for outside the cluster. target.cluster deletes them, finalizer or not, and
    /// names those for which cleanupWhen does not hold as staying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<Holds>,
    /// When finalizing destroys something. Absent means always. Where it does not hold and a
    /// needed reference is missing, the object is released without its controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleanup_when: Option<Predicate>,
    /// When the controller destroys something on seeing the object go, finalizer or not. Such an
    /// object is orphaned only after its controller has stopped.
    #[serde(default)]
    pub cleans_up_unasked: Predicate,
    /// That controller may run in another cluster, so stopping the install does not stop it.
    #[serde(default)]
    pub controller_runs_elsewhere: bool,
    /// When one goes under Delete, its controller may delete the objects, of any kind, that have
    /// all these labels. They are backed up. $name and $namespace stand for its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_delete_labelled: Option<Labels>,
    /// Finalizing one deletes the cluster RBAC and webhook configurations that have all these
    /// labels. $name and $namespace stand for its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletes_labelled: Option<Labels>,
    /// Fields that refer to other objects. An object goes before what it refers to. With none
    /// listed, conventions such as a field ending in Ref are used.
    #[serde(default)]
    pub references: Vec<Reference>,
    /// Under Delete, all of them are gone before any object of these kinds starts to go.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub goes_before: Vec<KindPattern>,
    /// The fields of status that restore puts back. Absent means all but conditions and
    /// observedGeneration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_status: Option<Vec<String>>,
    /// Those that restore leaves out and names, since making them again would do harm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_restored: Option<NotRestored>,
    /// An annotation that holds an object's generation on what it owns. Restore brings that in line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation_annotation: Option<String>,
    /// They apply other objects, and would put them back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manages: Option<Manages>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct NotRestored {
    /// Only where this holds of the saved object.
    pub when: Predicate,
    /// Why, in plain words.
    pub because: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Switch {
    /// The field to set: one of spec, or an annotation or label.
    #[schemars(regex(pattern = SETTABLE_PATH))]
    pub path: String,
    /// Its value. Outside metadata, "true" and "false" are booleans.
    pub value: String,
    /// What deleting a suspended object does to its cleanup: Harmless, Skips or Hangs.
    pub on_delete: SuspendedDeletion,
    /// The switch stops changes to what the object manages, but not its being made again.
    #[serde(default)]
    pub still_creates: bool,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuspendedDeletion {
    Harmless,
    Skips,
    Hangs,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reference {
    /// Leads to a name, to namespace/name, to namespace_name_group_Kind, or to an object with a
    /// name and perhaps a kind, namespace, group or apiVersion, which override the fields here.
    #[schemars(regex(pattern = PATH))]
    pub path: String,
    /// A pattern for the referent's group. Absent means any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The referent's kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The name to assume when the field is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The reference counts only when this holds of the referrer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Predicate>,
    /// The referrer cannot be finalized without the referent, unless it marks the reference
    /// optional: true.
    #[serde(default)]
    pub needed: bool,
    /// Without a needed referent the controller skips the cleanup instead of waiting, so the
    /// referrer is held back until it is there.
    #[serde(default)]
    pub skips_if_missing: bool,
    /// The referrer goes after the referent instead, which goesBefore then does not hold back.
    #[serde(default)]
    pub after: bool,
    /// The referent is a companion that goes with the referrer, if it has these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub takes: Option<Labels>,
    /// Finalizing the referrer deletes the referent, when this holds of the referent's kind,
    /// metadata and spec. [[]] means always.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletes_when: Option<Predicate>,
    /// The referrer is a companion that goes with the referent.
    #[serde(default)]
    pub follows: bool,
    /// A finalizer that the referrer's controller puts on the referent, with $name for the
    /// referrer's name. It is removed when the referrer is released without its controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalizer: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manages {
    /// Where it lists what it applied. Without entries there, its marks are used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Reference>,
    /// The label in which it writes its name on what it applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name_label: Option<String>,
    /// The label in which it writes its namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_label: Option<String>,
    /// An annotation that starts with its name, or namespace_name, up to a colon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracking_annotation: Option<String>,
    /// The names under which it appears in managed fields, for handOver.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub field_managers: Vec<String>,
    /// The field that holds, as key=value, the label that it puts on what it applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = PATH))]
    pub label_from: Option<String>,
    /// It installs the Helm release of its own name, in the namespace that helmStorageNamespace gives.
    #[serde(default)]
    pub names_helm_release: bool,
    /// It manages what it owns by owner reference.
    #[serde(default)]
    pub by_owner: bool,
    /// When it applies to another cluster, so that nothing here is its.
    #[serde(default)]
    pub remote_when: Predicate,
    /// When deleting it deletes what it applied. Empty means never; [[]] means always.
    #[serde(default)]
    pub prunes_when: Predicate,
    /// What it does not prune: tested on the applied object's kind and metadata, with the manager
    /// under the key manager.
    #[serde(default)]
    pub spares: Predicate,
    /// What only some versions prune, or only once someone approves; tested as spares is. It is
    /// kept, and the rest of the inventory is deleted for the manager.
    #[serde(default)]
    pub may_spare: Predicate,
    /// Annotations that make it leave one applied object as it is.
    #[serde(default)]
    pub ignore_annotations: BTreeMap<String, String>,
    /// What is skipped when its inventory is deleted for it, such as "its delete hooks".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub takeover_skips: Option<String>,
    /// For one that makes a Helm release: the field that names the namespace of the records.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = PATH))]
    pub helm_storage_namespace: Option<String>,
}

/// Compares the values at a path, as text and ignoring case.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(validation = Rule::new("size(self.is) + size(self.isNot) > 0").message("tests nothing: write is or isNot"))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Test {
    /// The field.
    #[schemars(regex(pattern = PATH))]
    pub path: String,
    /// Patterns, one of which a value must match. "*" asks only that the field is there.
    #[serde(default)]
    pub is: Vec<String>,
    /// Patterns, none of which any value may match. An absent field passes.
    #[serde(default)]
    pub is_not: Vec<String>,
}
