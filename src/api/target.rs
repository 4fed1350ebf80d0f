//! The ways in which a request names what to remove.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rules;
use crate::model::Object;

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

impl ResourceFilter {
    /// The filter that matches this object alone.
    pub fn only(object: &Object) -> Self {
        let namespace = if object.kind.namespaced { object.namespace.clone() } else { "*".into() };
        let [group, kind, name] = [&object.kind.group, &object.kind.kind, &object.name].map(|text| Some(text.clone()));
        Self { group, kind, namespace, name, selector: None }
    }
}
