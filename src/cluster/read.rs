use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Cluster, Depth, FIELD_MANAGER, Query, call};
use crate::model::{ApiError, Obj, Object, builtin};

/// How often a list starts over because its continue token has expired.
const MAX_RESTARTS: u32 = 8;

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
    r#continue: Option<String>,
}

impl Cluster {
    pub async fn list(&self, query: &Query) -> Result<Vec<Obj>, ApiError> {
        Ok(self.list_with_version(query).await?.0)
    }

    /// Passes each object through `shape` as it arrives, so that what that drops is never all in memory.
    pub async fn list_as(&self, query: &Query, shape: impl Fn(Obj) -> Obj) -> Result<Vec<Obj>, ApiError> {
        Ok(self.read_pages(query, |item| Ok(query.parse(item)?.map(&shape))).await?.0)
    }

    /// The objects, and the resourceVersion from which to watch for what follows.
    pub async fn list_with_version(&self, query: &Query) -> Result<(Vec<Obj>, String), ApiError> {
        self.read_pages(query, |item| query.parse(item)).await
    }

    /// Reads by a list of one name. Unlike a get, that needs no right beyond list.
    pub async fn read(&self, query: &Query) -> Result<Option<Obj>, ApiError> {
        Ok(self.list(query).await?.pop())
    }

    /// The whole object that has this one's name now.
    pub async fn read_whole(&self, object: &Object) -> Result<Option<Obj>, ApiError> {
        self.read_at(object, Depth::Whole).await
    }

    pub async fn read_at(&self, object: &Object, depth: Depth) -> Result<Option<Obj>, ApiError> {
        if !object.kind.is_aggregated {
            match self.read(&Query::of(object).at(depth)).await {
                // A role within a namespace can grant a get of it, but no list.
                Err(error) if error.is_forbidden() && object.is(builtin::NAMESPACE) => {}
                answer => return answer,
            }
        }
        // The lists of an aggregated API may leave parts out.
        match self.send(call::get(object)?).await {
            Err(error) if error.is_absent(&object.kind.plural, &object.name) => Ok(None),
            answer => Ok(Some(Arc::new(depth.parse(&object.kind, &String::from_utf8_lossy(&answer?))?))),
        }
    }

    /// The field manager, other than ours, that last changed anything but this object's status.
    pub async fn last_writer(&self, object: &Object) -> Result<Option<String>, ApiError> {
        let found = self.read(&Query::of(object).at(Depth::FieldOwners)).await?;
        let entries = found.iter().flat_map(|it| it.field_owners.as_deref().unwrap_or_default());
        let others = entries.filter(|entry| entry["manager"] != FIELD_MANAGER && entry["subresource"] != "status");
        Ok(others.max_by_key(|entry| entry["time"].as_str()).and_then(|entry| Some(entry["manager"].as_str()?.into())))
    }

    async fn read_pages<T>(
        &self,
        query: &Query,
        parse: impl Fn(&RawValue) -> Result<Option<T>, ApiError>,
    ) -> Result<(Vec<T>, String), ApiError> {
        let (mut items, mut token, mut restarts) = (Vec::new(), None, 0);
        loop {
            let body = match self.send(call::list(query, token.take())?).await {
                Err(error) if error.code() == Some(410) && restarts < MAX_RESTARTS => {
                    items.clear();
                    restarts += 1;
                    continue;
                }
                result => result?,
            };
            let page: Page = serde_json::from_slice(&body)?;
            for item in page.items.into_iter().flatten() {
                items.extend(parse(item)?);
            }
            token = page.metadata.r#continue.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok((items, page.metadata.resource_version));
            }
        }
    }
}
