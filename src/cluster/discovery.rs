use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::ObjectMeta, jiff::Timestamp};
use serde::Deserialize;

use super::{Cluster, call};
use crate::model::{ApiError, Kind};

#[derive(Default)]
pub struct Discovery {
    pub now: Timestamp,
    /// Each kind that can be listed and deleted, at each of its versions, the preferred first.
    pub kinds: BTreeMap<(String, String), Vec<Arc<Kind>>>,
    pub stale: BTreeSet<(String, String)>,
}

/// kube's types for these refuse the null verbs of a resource that has only subresources.
#[derive(Deserialize)]
struct Groups {
    items: Option<Vec<Group>>,
}

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    metadata: ObjectMeta,
    versions: Option<Vec<Version>>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
    freshness: Option<String>,
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    resource: String,
    response_kind: Option<ResponseKind>,
    scope: Option<String>,
    verbs: Option<Vec<String>>,
    categories: Option<Vec<String>>,
    short_names: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: Option<String>,
}

pub async fn discover(cluster: &Cluster) -> Result<Discovery, ApiError> {
    let (core, named) = (call::discovery("/api")?, call::discovery("/apis")?);
    let (core, named) = tokio::try_join!(cluster.send(core), cluster.send(named))?;
    let mut discovery = Discovery { now: cluster.now(), ..Discovery::default() };
    for body in [core, named] {
        discovery.add(serde_json::from_slice(&body)?)?;
    }
    Ok(discovery)
}

impl Discovery {
    fn add(&mut self, list: Groups) -> Result<(), ApiError> {
        // The older form of discovery parses as an empty list, and must not pass for an empty cluster.
        let Some(items) = list.items.filter(|items| !items.is_empty()) else {
            return Err(ApiError::Malformed("no aggregated discovery; Kubernetes 1.30 or later is needed".into()));
        };
        for item in items {
            let group = item.metadata.name.unwrap_or_default();
            for served in item.versions.into_iter().flatten() {
                let version = served.version;
                if served.freshness.as_deref() == Some("Stale") {
                    self.stale.insert((group.clone(), version));
                    continue;
                }
                for resource in served.resources.into_iter().flatten() {
                    let can = |verb: &str| resource.verbs.iter().flatten().any(|offered| offered == verb);
                    let kind = resource.response_kind.as_ref().and_then(|kind| kind.kind.clone()).unwrap_or_default();
                    let is_event = kind == "Event" && ["", "events.k8s.io"].contains(&group.as_str());
                    if can("list") && can("delete") && !is_event {
                        self.kinds.entry((group.clone(), kind.clone())).or_default().push(Arc::new(Kind {
                            group: group.clone(),
                            kind,
                            version: version.clone(),
                            plural: resource.resource,
                            namespaced: resource.scope.as_deref() == Some("Namespaced"),
                            categories: resource.categories.unwrap_or_default(),
                            short_names: resource.short_names.unwrap_or_default(),
                            is_aggregated: false,
                        }));
                    }
                }
            }
        }
        Ok(())
    }
}
