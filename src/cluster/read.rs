use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Call, Cluster, FIELD_MANAGER, JSON, path};
use crate::model::{ApiError, Kind, Obj, Object};

const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Depth {
    Metadata,
    Whole,
}

/// What to list or watch. An empty field does not narrow it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    pub kind: Arc<Kind>,
    pub namespace: String,
    pub name: String,
    pub labels: String,
    pub depth: Depth,
}

impl Query {
    pub fn all(kind: &Arc<Kind>) -> Self {
        let none = String::new;
        Self { kind: kind.clone(), namespace: none(), name: none(), labels: none(), depth: Depth::Metadata }
    }

    pub fn of(object: &Object) -> Self {
        Self::all(&object.kind).within(&object.namespace).named(&object.name)
    }

    pub fn within(self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn labelled(self, selector: String) -> Self {
        Self { labels: selector, ..self }
    }

    pub fn at(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    pub(super) fn path(&self, parameters: &[(&str, &str)]) -> String {
        let escaped = self.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let fields = if escaped.is_empty() { escaped } else { format!("metadata.name={escaped}") };
        let selectors = [("fieldSelector", fields.as_str()), ("labelSelector", &self.labels)];
        let given = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        format!("{}?{query}", path(&self.kind, &self.namespace, ""))
    }

    pub(super) fn parse(&self, json: &RawValue) -> Result<Obj, ApiError> {
        Ok(Arc::new(match self.depth {
            Depth::Metadata => Object::from_metadata(&self.kind, json.get())?,
            Depth::Whole => Object::from_json(&self.kind, json.get())?,
        }))
    }
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct PageMetadata {
    resource_version: String,
    r#continue: String,
}

impl Cluster {
    pub async fn list(&self, query: &Query) -> Result<Vec<Obj>, ApiError> {
        Ok(self.list_with_version(query).await?.0)
    }

    /// Reads by a list of one name. Unlike a get, that tells a missing object from an unserved
    /// kind, and needs no right beyond list.
    pub async fn read(&self, query: &Query) -> Result<Option<Obj>, ApiError> {
        Ok(self.list(query).await?.pop())
    }

    /// This very object as it is now. Another UID is another object.
    pub async fn reread(&self, object: &Object) -> Result<Option<Obj>, ApiError> {
        Ok(self.read(&Query::of(object)).await?.filter(|fresh| fresh.uid == object.uid))
    }

    /// The field manager, other than ours, that last changed anything but this object's status.
    pub async fn last_writer(&self, object: &Object) -> Result<Option<String>, ApiError> {
        let body = self.call(&Call::get("list", Query::of(object).path(&[]), METADATA_LIST)).await?.1;
        let page: Value = serde_json::from_slice(&body)?;
        let entries = page["items"][0]["metadata"]["managedFields"].as_array().into_iter().flatten();
        let others = entries.filter(|entry| entry["manager"] != FIELD_MANAGER && entry["subresource"] != "status");
        Ok(others.max_by_key(|entry| entry["time"].as_str()).and_then(|entry| Some(entry["manager"].as_str()?.into())))
    }

    pub(super) async fn list_with_version(&self, query: &Query) -> Result<(Vec<Obj>, String), ApiError> {
        let (accept, limit) = match query.depth {
            Depth::Metadata => (METADATA_LIST, "2000"),
            Depth::Whole => (JSON, "500"),
        };
        let (mut objects, mut token, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            let call = Call::get("list", query.path(&[("limit", limit), ("continue", &token)]), accept);
            let body = match self.call(&call).await {
                Err(error) if error.code() == Some(410) && restarts < 8 => {
                    (objects, token, restarts) = (Vec::new(), String::new(), restarts + 1);
                    continue;
                }
                result => result?.1,
            };
            let page: Page = serde_json::from_slice(&body)?;
            for item in page.items.into_iter().flatten() {
                objects.push(query.parse(item)?);
            }
            token = page.metadata.r#continue;
            if token.is_empty() {
                return Ok((objects, page.metadata.resource_version));
            }
        }
    }
}
