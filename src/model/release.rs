//! Helm's release record: base64 of gzip of JSON, holding YAML.

use std::{collections::BTreeMap, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::{Object, builtin, group_of};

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
#[derive(Debug, Default)]
pub struct Release {
    pub namespace: String,
    pub revision: u64,
    pub status: ReleaseStatus,
    pub manifest: Vec<Declared>,
    /// What hooks may have left behind.
    pub hook_objects: Vec<Declared>,
    /// The hooks that `helm uninstall` would run.
    pub delete_hooks: Vec<Declared>,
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
    hooks: Option<Vec<Hook>>,
    chart: Option<Chart>,
}

#[derive(Deserialize)]
struct Info {
    status: Option<String>,
}

#[derive(Deserialize)]
struct Hook {
    manifest: Option<String>,
    events: Option<Vec<String>>,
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
        if record.is(builtin::SECRET) { Self::decode(&unbase64(stored)?) } else { Self::decode(stored) }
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
        for hook in stored.hooks.into_iter().flatten() {
            let objects = declared(hook.manifest.unwrap_or_default().as_bytes())?;
            if hook.events.iter().flatten().any(|event| event.ends_with("-delete")) {
                release.delete_hooks.extend(objects.iter().cloned());
            }
            release.hook_objects.extend(objects);
        }
        for file in stored.chart.and_then(|chart| chart.files).into_iter().flatten() {
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|end| file.name.to_lowercase().ends_with(end));
            if file.name.starts_with("crds/") && is_manifest {
                release.bundled.extend(declared(&unbase64(file.data.unwrap_or_default().as_bytes())?)?);
            }
        }
        Ok(release)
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

fn documents(yaml: &[u8]) -> Result<Vec<Document>, ReleaseError> {
    let options = serde_saphyr::options! {
        emit_comments: false,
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
    let mut documents = documents(yaml).or_else(|_| documents(&outline(yaml)))?;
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
