//! Helm's release record: base64 of gzip of JSON, holding YAML.

use std::{collections::BTreeMap, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use sha2::{Digest, Sha256};

use super::{Hook, HookEvent, Object, builtin, group_of};

const MAX_BYTES: u64 = 64 << 20;

/// None of these quotes the record, which holds the release's values.
#[derive(thiserror::Error, Clone, Copy, Debug, PartialEq)]
pub enum ReleaseError {
    #[error("it has no base64 `release` key")]
    Encoding,
    #[error("its gzip data is damaged")]
    Compression,
    #[error("it unpacks to more than the limit of 64 MiB")]
    TooLarge,
    #[error("it is not a release in Helm's JSON")]
    Json,
    #[error("a manifest in it is not YAML, or is nested deeper than 128 levels")]
    Yaml,
}

/// What one revision installed.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub namespace: String,
    pub revision: u64,
    pub status: ReleaseStatus,
    pub manifest: Vec<Declared>,
    /// What hooks may have left behind.
    pub hook_objects: Vec<Declared>,
    /// The hooks that `helm uninstall` would run, in its order.
    pub delete_hooks: Vec<Hook>,
    /// What is in the chart's `crds/` folder.
    pub bundled: Vec<Declared>,
    /// Helm does not store subcharts, so their `crds/` folders are not known.
    pub has_subcharts: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ReleaseStatus {
    /// It is deployed, or was until a later revision replaced it.
    Deployed,
    Uninstalled,
    /// It failed or is pending, so what it lists may never have been made.
    #[default]
    NeverDeployed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub keep: bool,
}

#[derive(Deserialize)]
struct Stored {
    namespace: String,
    version: u64,
    info: Option<Info>,
    manifest: Option<String>,
    hooks: Option<Vec<StoredHook>>,
    chart: Option<Chart>,
}

#[derive(Deserialize)]
struct Info {
    status: Option<String>,
}

#[derive(Deserialize)]
struct StoredHook {
    manifest: Option<String>,
    events: Option<Vec<String>>,
    weight: Option<i64>,
    delete_policies: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Chart {
    files: Option<Vec<File>>,
    metadata: Option<ChartMetadata>,
}

#[derive(Deserialize)]
struct ChartMetadata {
    dependencies: Option<Vec<serde::de::IgnoredAny>>,
}

#[derive(Deserialize)]
struct File {
    name: String,
    data: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Metadata>,
    /// A list's objects, or any field of a custom resource.
    items: Option<Value>,
}

#[derive(Deserialize)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    annotations: Option<BTreeMap<String, Value>>,
}

impl Release {
    /// The annotation with which a chart spares an object. Helm spares it whatever the value.
    pub const KEEP: &str = "helm.sh/resource-policy";

    pub fn from_record(record: &Object) -> Result<Self, ReleaseError> {
        let body: Value = record.parse().ok_or(ReleaseError::Encoding)?;
        let stored = body["data"]["release"].as_str().ok_or(ReleaseError::Encoding)?.as_bytes();
        let mut release =
            if record.is(builtin::SECRET) { Self::decode(&unbase64(stored)?) } else { Self::decode(stored) }?;
        for hook in &mut release.delete_hooks {
            let hash = Sha256::digest(serde_json::json!([record.uid, hook]).to_string());
            hook.id = hex::encode(&hash[..16]).as_str().into();
        }
        Ok(release)
    }

    pub fn decode(stored: &[u8]) -> Result<Self, ReleaseError> {
        let mut json = unbase64(stored)?;
        if json.starts_with(&[0x1f, 0x8b, 0x08]) {
            let packed = std::mem::take(&mut json);
            let mut unpacked = GzDecoder::new(&packed[..]).take(MAX_BYTES + 1);
            unpacked.read_to_end(&mut json).map_err(|_| ReleaseError::Compression)?;
        }
        if json.len() as u64 > MAX_BYTES {
            return Err(ReleaseError::TooLarge);
        }
        let stored: Stored = serde_json::from_slice(&json).map_err(|_| ReleaseError::Json)?;
        let mut release = Self {
            namespace: stored.namespace,
            revision: stored.version,
            status: match stored.info.and_then(|info| info.status).as_deref() {
                Some("deployed" | "superseded" | "uninstalling") => ReleaseStatus::Deployed,
                Some("uninstalled") => ReleaseStatus::Uninstalled,
                _ => ReleaseStatus::NeverDeployed,
            },
            has_subcharts: stored
                .chart
                .iter()
                .flat_map(|chart| &chart.metadata)
                .flat_map(|m| &m.dependencies)
                .any(|d| !d.is_empty()),
            manifest: declared(stored.manifest.unwrap_or_default().as_bytes())?,
            ..Self::default()
        };
        let mut delete_hooks = Vec::new();
        for hook in stored.hooks.into_iter().flatten() {
            let objects = declared(hook.manifest.as_deref().unwrap_or_default().as_bytes())?;
            for event in
                HookEvent::ALL.into_iter().filter(|it| hook.events.iter().flatten().any(|name| name == it.name()))
            {
                let hooks = objects.iter().map(|object| hook.at(event, object, &release.namespace));
                delete_hooks.extend(hooks.map(|it| ((event, hook.weight.unwrap_or_default(), it.name.clone()), it)));
            }
            release.hook_objects.extend(objects);
        }
        delete_hooks.sort_by(|a, b| a.0.cmp(&b.0));
        release.delete_hooks = delete_hooks.into_iter().map(|(_, hook)| hook).collect();
        for file in stored.chart.and_then(|chart| chart.files).into_iter().flatten() {
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|end| file.name.to_lowercase().ends_with(end));
            if file.name.starts_with("crds/") && is_manifest {
                release.bundled.extend(declared(&unbase64(file.data.unwrap_or_default().as_bytes())?)?);
            }
        }
        Ok(release)
    }
}

impl StoredHook {
    fn at(&self, event: HookEvent, object: &Declared, release_namespace: &str) -> Hook {
        let documents = documents::<Value>(self.manifest.as_deref().unwrap_or_default().as_bytes()).unwrap_or_default();
        let is_it = |it: &Value| it["kind"] == *object.kind && it["metadata"]["name"] == *object.name;
        let manifest = documents.into_iter().find(is_it).unwrap_or_default();
        let has_policy = |name| self.delete_policies.iter().flatten().any(|policy| policy == name);
        Hook {
            id: Default::default(),
            event,
            api_version: manifest["apiVersion"].as_str().unwrap_or_default().into(),
            kind: object.kind.clone(),
            namespace: object.namespace.as_deref().unwrap_or(release_namespace).into(),
            name: object.name.clone(),
            is_deleted_on_success: has_policy("hook-succeeded"),
            is_deleted_on_failure: has_policy("hook-failed"),
            manifest,
        }
    }
}

fn unbase64(text: &[u8]) -> Result<Vec<u8>, ReleaseError> {
    BASE64_STANDARD.decode(text).map_err(|_| ReleaseError::Encoding)
}

/// The documents without the top-level fields that we do not read.
fn outline(yaml: &[u8]) -> Vec<u8> {
    let mut is_read = true;
    let lines = yaml.split_inclusive(|&byte| byte == b'\n').filter(|line| {
        if line.starts_with(b"---") {
            is_read = true;
        } else if line.first().is_some_and(u8::is_ascii_alphabetic) {
            is_read = ["apiVersion", "kind", "metadata", "items"].iter().any(|key| line.starts_with(key.as_bytes()));
        }
        is_read
    });
    lines.flatten().copied().collect()
}

fn documents<T: DeserializeOwned>(yaml: &[u8]) -> Result<Vec<T>, ReleaseError> {
    let options = serde_saphyr::options! {
        emit_comments: false,
        legacy_octal_numbers: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! {
            max_documents: 200_000, max_nodes: 20_000_000, max_events: 40_000_000, max_depth: 128,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_slice_multiple_with_options(yaml, options).map_err(|_| ReleaseError::Yaml)
}

fn declared(yaml: &[u8]) -> Result<Vec<Declared>, ReleaseError> {
    // An unreadable record blocks, and Helm's parser accepts some text that is not quite YAML.
    let mut documents: Vec<Document> = documents(yaml).or_else(|_| documents(&outline(yaml)))?;
    let mut objects = Vec::new();
    while let Some(document) = documents.pop() {
        let items = document.items.iter().filter_map(Value::as_array).flatten();
        documents.extend(items.filter_map(|item| Document::deserialize(item).ok()));
        if let (Some(kind), Some(Metadata { name: Some(name), namespace, annotations })) =
            (document.kind, document.metadata)
        {
            objects.push(Declared {
                group: group_of(&document.api_version.unwrap_or_default()).into(),
                kind,
                namespace: namespace.filter(|namespace| !namespace.is_empty()),
                name,
                keep: annotations.is_some_and(|annotations| annotations.contains_key(Release::KEEP)),
            });
        }
    }
    Ok(objects)
}

#[cfg(test)]
mod tests;
