//! What to list or watch.

use std::{sync::Arc, time::Duration};

use serde_json::value::RawValue;

use crate::model::{ApiError, Kind, Obj, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Depth {
    Metadata,
    Whole,
    /// Whole, with all of the managed fields.
    FieldOwners,
}

impl Depth {
    pub fn is_reached_by(self, object: &Object) -> bool {
        match self {
            Self::Metadata => true,
            Self::Whole => object.body.is_some(),
            Self::FieldOwners => object.field_owners.is_some(),
        }
    }

    pub(super) fn parse(self, kind: &Arc<Kind>, json: &str) -> serde_json::Result<Object> {
        match self {
            Self::Metadata => Object::from_metadata(kind, json),
            Self::Whole => Object::from_json(kind, json),
            Self::FieldOwners => Object::with_field_owners(kind, json),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    pub kind: Arc<Kind>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    pub depth: Depth,
    /// For a list, the past resourceVersion at which to read it.
    pub version: Option<String>,
    /// For a list, how long each page may take. It is then tried only once.
    pub patience: Option<Duration>,
}

impl Query {
    pub fn all(kind: &Arc<Kind>) -> Self {
        Self {
            kind: kind.clone(),
            namespace: None,
            name: None,
            labels: None,
            depth: Depth::Metadata,
            version: None,
            patience: None,
        }
    }

    pub fn of(object: &Object) -> Self {
        Self::all(&object.kind).within(&object.namespace).named(&object.name)
    }

    /// Has no effect on a cluster-scoped kind.
    pub fn within(self, namespace: &str) -> Self {
        self.maybe_within(Some(namespace))
    }

    pub fn maybe_within(self, namespace: Option<&str>) -> Self {
        Self { namespace: if self.kind.namespaced { namespace.map(String::from) } else { None }, ..self }
    }

    pub fn named(self, name: &str) -> Self {
        self.maybe_named(Some(name))
    }

    pub fn maybe_named(self, name: Option<&str>) -> Self {
        Self { name: name.map(String::from), ..self }
    }

    pub fn labelled(self, selector: String) -> Self {
        Self { labels: Some(selector), ..self }
    }

    pub fn at(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    pub fn at_version(self, version: &str) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    pub(super) fn field_selector(&self) -> Option<String> {
        let escaped = self.name.as_ref()?.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        Some(format!("metadata.name={escaped}"))
    }

    pub(super) fn page_size(&self) -> u32 {
        match self.depth {
            Depth::Metadata => 2000,
            Depth::Whole | Depth::FieldOwners => 500,
        }
    }

    /// Reads one item of a list or a watch. Some APIs ignore field selectors, so an item of
    /// another name is dropped here.
    pub(super) fn parse(&self, json: &RawValue) -> Result<Option<Obj>, ApiError> {
        let object = self.depth.parse(&self.kind, json.get())?;
        let is_wanted = self.name.as_ref().is_none_or(|name| *name == object.name);
        Ok(is_wanted.then(|| Arc::new(object)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::builtin;

    #[test]
    fn an_item_of_another_name_is_dropped() {
        let item = RawValue::from_string(r#"{"metadata": {"name": "a"}}"#.into()).unwrap();
        let finds = |name| Query::all(&builtin::secrets()).maybe_named(name).parse(&item).unwrap().is_some();
        assert_eq!([None, Some("a"), Some("b"), Some("")].map(finds), [true, true, false, false]);
    }

    #[test]
    fn only_a_namespaced_kind_is_narrowed_to_a_namespace() {
        assert_eq!(Query::all(&builtin::namespaces()).within("a").namespace, None);
        assert_eq!(Query::all(&builtin::secrets()).within("a").namespace.as_deref(), Some("a"));
    }
}
