//! The namespaces in which to look, for someone who may not list across the cluster.

use std::collections::BTreeSet;

use crate::{
    api::RequestSpec,
    cluster::{Cluster, Query},
    index::labels::LabelMatcher,
    model::builtin,
    record::{Record, Role},
};

pub async fn of(cluster: &Cluster, spec: &RequestSpec, record: Option<&Record>) -> Vec<String> {
    let places: BTreeSet<_> = match (&spec.target.namespaces, record) {
        (None, _) => spec.target.resources.iter().map(|it| it.namespace.clone()).filter(|it| it != "*").collect(),
        (Some(_), Some(record)) => {
            record.members.values().filter(|it| it.role == Role::Namespace).map(|it| it.id.name.clone()).collect()
        }
        (Some(wanted), None) if !wanted.names.is_empty() => wanted.names.iter().cloned().collect(),
        (Some(wanted), None) => {
            // If this list fails, so does that of the observation, which reports it.
            let all = cluster.list(&Query::all(&builtin::namespaces())).await.unwrap_or_default();
            let selector = LabelMatcher::new(&serde_json::json!(wanted.selector));
            let matching =
                all.iter().filter(|it| selector.as_ref().is_some_and(|selector| selector.matches(&it.labels)));
            matching.map(|namespace| namespace.name.clone()).collect()
        }
    };
    places.into_iter().collect()
}
