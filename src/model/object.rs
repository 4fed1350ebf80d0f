use std::{collections::BTreeMap, fmt, sync::Arc};

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    GroupKind, Identity, OwnerReference, Subject, Uid, builtin,
    json::{self, Fields},
};

/// A served resource type, at the version that we address it by.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub group: String,
    pub kind: String,
    pub version: String,
    pub plural: String,
    pub namespaced: bool,
    pub categories: Vec<String>,
    pub short_names: Vec<String>,
    /// Neither Kubernetes nor a CRD serves it, so it may break the conventions that those keep.
    pub is_aggregated: bool,
}

impl Kind {
    pub fn new(group: &str, version: &str, kind: &str, plural: &str, namespaced: bool) -> Arc<Self> {
        let [group, version, kind, plural] = [group, version, kind, plural].map(String::from);
        Arc::new(Self { group, kind, version, plural, namespaced, ..Self::default() })
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Whether kubectl would take this word for it, group aside.
    pub fn answers_to(&self, word: &str) -> bool {
        [&self.kind, &self.plural].into_iter().chain(&self.short_names).any(|name| name.eq_ignore_ascii_case(word))
    }

    /// As kubectl takes it, and as its CRD is named.
    pub fn resource(&self) -> String {
        if self.group.is_empty() { self.plural.clone() } else { format!("{}.{}", self.plural, self.group) }
    }
}

/// Labels or annotations, each key and value ended by a NUL. One allocation takes a fraction of a map's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pairs(Box<str>);

impl Pairs {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(k, _)| *k == key).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split_terminator('\0');
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut text = String::new();
        for (key, value) in pairs {
            for part in [key.as_ref(), value.as_ref()] {
                text.extend(part.split('\0'));
                text.push('\0');
            }
        }
        Self(text.as_str().into())
    }
}

/// The name under which our writes appear in managed fields.
pub const FIELD_MANAGER: &str = "teardown";

pub type Obj = Arc<Object>;

/// An object's metadata, and its whole text if that was read.
#[derive(Clone, Default)]
pub struct Object {
    pub kind: Arc<Kind>,
    pub namespace: String,
    pub name: String,
    pub uid: Uid,
    pub resource_version: String,
    pub generation: i64,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
    pub finalizers: Vec<String>,
    pub owners: Vec<OwnerReference>,
    pub labels: Pairs,
    pub annotations: Pairs,
    /// A CRD whose managed fields show that nobody set a conversion webhook, so that its large
    /// body need not be read to find out.
    pub never_converts: bool,
    /// Its managed fields show no write but ours, apart from those to its status. Known only with the body.
    pub has_only_our_writes: bool,
    /// JSON. Of the managed fields, it has only those that someone applied.
    pub body: Option<Arc<str>>,
    /// All of its managed fields, if they were asked for.
    pub field_owners: Option<Arc<[Value]>>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Metadata<'a> {
    namespace: String,
    name: String,
    uid: Uid,
    resource_version: String,
    generation: i64,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    finalizers: Option<Vec<String>>,
    owner_references: Option<Vec<OwnerReference>>,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
    #[serde(borrow)]
    managed_fields: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ManagedEntry {
    #[serde(default)]
    manager: String,
    operation: String,
    subresource: Option<String>,
}

fn shows_only_our_writes(managed: &RawValue) -> bool {
    let is_ours = |entry: &ManagedEntry| entry.manager == FIELD_MANAGER || entry.subresource.is_some();
    managed.get().contains(FIELD_MANAGER)
        && serde_json::from_str(managed.get()).is_ok_and(|entries: Vec<_>| entries.iter().all(is_ours))
}

/// The entries of server-side apply, without which its next apply would conflict with a restored object.
fn applied_fields(managed: &RawValue) -> serde_json::Result<Option<Box<RawValue>>> {
    if !managed.get().contains("\"Apply\"") {
        return Ok(None);
    }
    let mut entries: Vec<&RawValue> = serde_json::from_str(managed.get())?;
    entries.retain(|entry| {
        serde_json::from_str(entry.get())
            .is_ok_and(|it: ManagedEntry| it.operation == "Apply" && it.subresource.is_none())
    });
    (!entries.is_empty()).then(|| serde_json::value::to_raw_value(&entries)).transpose()
}

impl Object {
    /// Reads the metadata only.
    pub fn from_metadata(kind: &Arc<Kind>, json: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Item<'a> {
            #[serde(borrow)]
            metadata: Metadata<'a>,
        }
        let meta = serde_json::from_str::<Item>(json)?.metadata;
        let mut annotations = meta.annotations.unwrap_or_default();
        // A copy of the whole object: large, and secret where the object is.
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let managed = meta.managed_fields.map_or("", RawValue::get);
        let never_converts = kind.group_kind() == builtin::CRD
            && managed.contains("\"f:versions\"")
            && !managed.contains("\"f:webhook\"");
        Ok(Self {
            kind: kind.clone(),
            namespace: meta.namespace,
            name: meta.name,
            uid: meta.uid,
            resource_version: meta.resource_version,
            generation: meta.generation,
            created: meta.creation_timestamp,
            deleted: meta.deletion_timestamp,
            finalizers: meta.finalizers.unwrap_or_default(),
            owners: meta.owner_references.unwrap_or_default(),
            labels: meta.labels.into_iter().flatten().collect(),
            annotations: annotations.into_iter().collect(),
            never_converts,
            has_only_our_writes: false,
            body: None,
            field_owners: None,
        })
    }

    /// Reads the metadata and keeps the text.
    pub fn from_json(kind: &Arc<Kind>, json: &str) -> serde_json::Result<Self> {
        let mut fields: Fields = serde_json::from_str(json)?;
        let mut metadata: Fields = serde_json::from_str(fields.get("metadata").map_or("{}", |raw| raw.get()))?;
        let managed = metadata.remove("managedFields");
        let has_only_our_writes = managed.is_some_and(shows_only_our_writes);
        let applied = managed.map(applied_fields).transpose()?.flatten();
        metadata.extend(applied.as_deref().map(|applied| ("managedFields".into(), applied)));
        let metadata = serde_json::value::to_raw_value(&metadata)?;
        // Items of built-in lists lack their type.
        let api_version = serde_json::value::to_raw_value(&kind.api_version())?;
        let kind_name = serde_json::value::to_raw_value(&kind.kind)?;
        fields.insert("metadata".into(), &metadata);
        fields.insert("apiVersion".into(), &api_version);
        fields.insert("kind".into(), &kind_name);
        let body = Some(serde_json::to_string(&fields)?.into());
        Ok(Self { body, has_only_our_writes, ..Self::from_metadata(kind, json)? })
    }

    /// As `from_json`, with all of the managed fields.
    pub fn with_field_owners(kind: &Arc<Kind>, text: &str) -> serde_json::Result<Self> {
        let entries = json::parse::<Value>(text).and_then(|it| it["metadata"]["managedFields"].as_array().cloned());
        Ok(Self { field_owners: Some(entries.unwrap_or_default().into()), ..Self::from_json(kind, text)? })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        json::parse(self.body.as_deref()?)
    }

    /// The object as a merge patch would leave it.
    pub fn patched(&self, patch: &Value) -> Self {
        let mut body = self.parse().unwrap_or_default();
        json::merge(&mut body, patch);
        Self::from_json(&self.kind, &body.to_string()).unwrap_or_else(|_| self.clone())
    }

    /// The path of the first value of a manifest that this object lacks. It takes both bodies.
    pub fn first_departure_from(&self, manifest: &Self) -> Option<String> {
        let mut sent: Value = manifest.parse()?;
        // A status is set apart, and admission may put its own finalizers first.
        sent.as_object_mut()?.remove("status");
        sent["metadata"].as_object_mut()?.retain(|key, _| key != "finalizers" && key != "uid");
        Some(crate::text::clip(&json::first_difference(&sent, &self.parse()?)?, 200))
    }

    /// Whether a later version of this object is the same but for its status. It takes both bodies.
    pub fn differs_only_in_status(&self, later: &Self) -> bool {
        let essence = |object: &Self| {
            let mut body: Value = object.parse()?;
            let counters = json!({"resourceVersion": null, "generation": null, "managedFields": null});
            json::merge(&mut body, &json!({"status": null, "metadata": counters}));
            Some(body)
        };
        essence(self).is_some_and(|before| Some(before) == essence(later))
    }

    /// The parts that are known without the body, in the object's own shape.
    pub fn outline(&self) -> Value {
        json!({"kind": self.kind.kind, "apiVersion": self.kind.api_version(), "metadata": {
            "name": self.name,
            "namespace": self.namespace,
            "finalizers": self.finalizers,
            "ownerReferences": self.owners,
            "labels": self.labels.iter().collect::<BTreeMap<_, _>>(),
            "annotations": self.annotations.iter().collect::<BTreeMap<_, _>>(),
        }})
    }

    pub fn is(&self, kind: GroupKind) -> bool {
        self.kind.group_kind() == kind
    }

    pub fn is_any(&self, kinds: &[GroupKind]) -> bool {
        kinds.iter().any(|&kind| self.is(kind))
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }

    /// Whether some controller, other than Kubernetes' own, must act before it can go.
    pub fn is_held(&self) -> bool {
        self.finalizers.iter().any(|finalizer| !builtin::is_kubernetes_finalizer(finalizer))
    }

    pub fn identity(&self) -> Identity {
        Identity {
            api_version: self.kind.api_version(),
            kind: self.kind.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
        }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Subject { kind: &self.kind.kind, namespace: &self.namespace, name: &self.name }.fmt(f)
    }
}

/// Only the name, since the rest may be secret.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The same object at the same version, however much of it was read.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        (&self.uid, &self.resource_version, &self.kind.version)
            == (&other.uid, &other.resource_version, &other.kind.version)
    }
}
