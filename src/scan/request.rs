//! The request that a scan writes.

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::{
    api::{self, CrdPolicy, DeletionPolicy, Namespaces, RequestSpec, ResourceFilter, Target},
    index::{Index, Node},
    model::{Crd, Obj, builtin},
    text::inert,
};

const KEEP_CRDS: &str = "  crdPolicy: Keep\n";

#[derive(Clone)]
pub struct Suggestion {
    pub name: String,
    pub spec: RequestSpec,
    pub keeps_crds_because: Option<String>,
    /// A comment at its top.
    pub note: Option<&'static str>,
}

impl Suggestion {
    pub fn new(name: &str, target: Target, keeps_crds_because: Option<&str>) -> Self {
        let crd_policy = keeps_crds_because.map(|_| CrdPolicy::Keep);
        let spec =
            RequestSpec { target, deletion_policy: Some(DeletionPolicy::Orphan), crd_policy, ..RequestSpec::default() };
        let keeps_crds_because = keeps_crds_because.map(|why| why.split_whitespace().collect::<Vec<_>>().join(" "));
        Self { name: request_name(name), spec, keeps_crds_because, note: None }
    }

    /// For one object, with what it holds if it is a namespace or a CRD. It takes the body.
    pub fn for_object(object: &Obj) -> Self {
        let mut target = Target::default();
        match object.kind.group_kind() {
            builtin::NAMESPACE => {
                target.namespaces = Some(Namespaces { names: vec![object.name.clone()], ..Namespaces::default() })
            }
            builtin::CRD if !object.is_terminating() => target.crds.push(object.name.clone()),
            builtin::CRD => {
                let kind = object.parse::<Crd>().filter(Crd::is_established).map(|crd| crd.kind());
                target.resources.extend(kind.map(|kind| ResourceFilter {
                    group: Some(kind.group.clone()),
                    kind: Some(kind.kind.clone()),
                    namespace: "*".into(),
                    ..ResourceFilter::default()
                }));
                target.resources.push(ResourceFilter::only(object));
            }
            _ => target.resources.push(ResourceFilter::only(object)),
        }
        Self::new(&object.to_string(), target, None)
    }

    /// What its comments say, for someone who sees no file.
    pub fn advice(&self, cleans_up: bool) -> Option<String> {
        self.keeps_crds_because
            .as_ref()
            .filter(|_| !cleans_up)
            .map(|why| format!("The CRDs and their objects stay. {why}"))
    }

    pub fn yaml(&self) -> Result<String, serde_saphyr::SerializeError> {
        let yaml = self.note.map(|note| format!("# {note}\n")).unwrap_or_default() + &serde_saphyr::to_string(self)?;
        let Some(why) = &self.keeps_crds_because else { return Ok(yaml) };
        let comment = textwrap::indent(&textwrap::fill(&inert(why), 76), "  # ");
        Ok(yaml.replacen(KEEP_CRDS, &format!("{comment}\n{KEEP_CRDS}"), 1))
    }
}

/// As a manifest, without the fields that have their defaults.
impl Serialize for Suggestion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut spec, defaults) = (json!(self.spec), json!(RequestSpec::default()));
        if let Some(fields) = spec.as_object_mut() {
            fields.retain(|key, value| defaults[key] != *value);
        }
        json!({"apiVersion": api::API_VERSION, "kind": "TeardownRequest", "metadata": {"name": self.name}, "spec": spec})
            .serialize(serializer)
    }
}

/// A valid name for the request that removes this.
pub fn request_name(subject: &str) -> String {
    let name = subject.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    name[..name.len().min(63)].trim_matches('-').into()
}

/// The name by which `scan` and `remove` take an object.
pub(super) fn address(index: &Index, node: Node) -> String {
    let has_namesake = !node.kind.group.is_empty() && index.kinds_named(&node.kind.kind).count() > 1;
    let kind = if has_namesake { format!("{}.{}", node.kind.kind, node.kind.group) } else { node.kind.kind.clone() };
    [&*kind, &node.namespace, &node.name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}
