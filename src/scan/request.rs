//! The request that a scan writes.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    api::{self, Command, RequestSpec},
    text::inert,
};

const KEEP_CRDS: &str = "  crdPolicy: Keep\n";

#[derive(Serialize, Clone)]
#[serde(transparent)]
pub struct Suggestion {
    manifest: Value,
    #[serde(skip)]
    keeps_crds_because: Option<String>,
    /// A comment at its top.
    #[serde(skip)]
    note: Option<&'static str>,
}

impl Suggestion {
    pub(super) fn new(name: &str, target: Value, keeps_crds_because: Option<&str>) -> Self {
        let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let mut manifest = json!({
            "apiVersion": api::API_VERSION,
            "kind": "TeardownRequest",
            "metadata": {"name": name[..name.len().min(63)].trim_matches('-')},
            "spec": {"target": target, "deletionPolicy": "Orphan"},
        });
        if keeps_crds_because.is_some() {
            manifest["spec"]["crdPolicy"] = "Keep".into();
        }
        Self { manifest, keeps_crds_because: keeps_crds_because.map(String::from), note: None }
    }

    pub(super) fn noting(self, note: Option<&'static str>) -> Self {
        Self { note, ..self }
    }

    pub(super) fn spec(&self) -> Option<RequestSpec> {
        serde_json::from_value(self.manifest["spec"].clone()).ok()
    }

    pub fn yaml(&self) -> Result<String, serde_saphyr::SerializeError> {
        let yaml =
            self.note.map(|note| format!("# {note}\n")).unwrap_or_default() + &serde_saphyr::to_string(&self.manifest)?;
        let Some(why) = &self.keeps_crds_because else { return Ok(yaml) };
        let words = why.split_whitespace().collect::<Vec<_>>().join(" ");
        let comment = textwrap::indent(&textwrap::fill(&inert(&words), 76), "  # ");
        Ok(yaml.replacen(KEEP_CRDS, &format!("{comment}\n{KEEP_CRDS}"), 1))
    }
}

/// The name by which a scan knows a stuck object.
pub(super) fn address(kind: &str, namespace: &str, name: &str) -> String {
    if namespace.is_empty() { format!("{kind}/{name}") } else { format!("{kind}/{namespace}/{name}") }
}

pub fn write_request(name: &str) -> Command {
    Command::teardown(["scan", name]).writing_to("request.yaml")
}

pub(super) fn write_and_run_request(name: &str) -> [Command; 2] {
    [write_request(name), Command::teardown(["run", "-f", "request.yaml"])]
}
