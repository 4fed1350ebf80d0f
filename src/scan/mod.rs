//! What is installed and what is stuck, with no request to go by.

mod leftovers;
mod operators;
mod request;
mod stuck;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use self::operators::{Found, objects_of};
pub use self::{
    leftovers::Leftover,
    request::{Suggestion, request_name},
};
use crate::{
    api::{Command, Finding, HelmRelease},
    index::{
        Index, Node, helm,
        workloads::{self, Health},
    },
    model::{ApiError, Snapshot, Wanted, builtin},
    plan::{self, History, Input},
    profiles::Catalog,
};

/// Planning reads an operator's objects whole, so a scan does it for only so many.
const MAX_PLANNED: usize = 8;

#[derive(Serialize)]
pub struct Scan {
    pub operators: Vec<Operator>,
    /// Root causes first.
    pub stuck: Vec<Finding>,
    /// By product, the worst first.
    pub leftovers: Vec<Leftover>,
    /// What could not be read, and so is missing from the rest.
    pub unreadable: Vec<String>,
    /// Whether the user may not list some of what the scan was asked about.
    #[serde(skip)]
    pub is_partial: bool,
}

#[derive(Serialize)]
pub struct Operator {
    pub name: String,
    #[serde(skip)]
    aliases: BTreeSet<String>,
    /// How it was recognised: profile, helm, workload or group.
    pub source: &'static str,
    pub namespace: Option<String>,
    pub crds: usize,
    pub objects: usize,
    pub terminating: usize,
    /// How many of those are stuck.
    pub stuck: usize,
    /// running, not ready, or none found.
    pub controller: &'static str,
    /// What else a person should know of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The least destructive request that removes it.
    pub request: Suggestion,
    /// What would block that request. Looked for only where something is stuck.
    pub blockers: Vec<Finding>,
}

impl Scan {
    /// What a request can be printed for.
    pub fn names(&self) -> Vec<String> {
        let entries = self.leftovers.iter().filter(|it| it.request.is_some()).map(|it| it.remove_as.clone());
        self.operators.iter().map(|operator| operator.name.clone()).chain(entries).collect()
    }

    /// The least destructive request that removes an operator, or a leftover that is no whole object.
    pub fn request(&self, name: &str) -> Option<Suggestion> {
        if let Some(request) = leftovers::request(&self.leftovers, name) {
            return Some(request);
        }
        let by_alias: Vec<_> = self.operators.iter().filter(|operator| operator.aliases.contains(name)).collect();
        let sole = by_alias.first().copied().filter(|_| by_alias.len() == 1);
        Some(self.operators.iter().find(|operator| operator.name == name).or(sole)?.request.clone())
    }
}

/// With a namespace, only what is in it, and the operators that run or have objects there.
pub fn scan(snapshot: &Snapshot, catalog: &Catalog, namespace: Option<&str>) -> Result<Scan, Wanted> {
    let index = Index::new(snapshot, catalog);
    let mut found = operators::find(&index);
    let (mut stuck, leftovers) = (stuck::everything(&index), leftovers::find(&index, &found, namespace));
    if let Some(namespace) = namespace {
        stuck.retain(|node, _| node.namespace == namespace || (node.is(builtin::NAMESPACE) && node.name == namespace));
        let has_objects = |crds: &[_]| objects_of(&index, crds).iter().any(|node| node.namespace == namespace);
        found.retain(|it| it.target.install_namespace.as_deref() == Some(namespace) || has_objects(&it.crds));
    }
    let mut operators: Vec<_> = found.iter().map(|found| describe(&index, found, &stuck)).collect();
    let mut stuck: Vec<_> = stuck.into_values().collect();
    stuck.sort_by_key(|finding| finding.reason);
    index.require_all()?;

    let history = &History::default();
    for operator in operators.iter_mut().filter(|operator| operator.stuck > 0).take(MAX_PLANNED) {
        let (name, spec) = (&operator.name, &operator.request.spec);
        let command = &Command::teardown(["remove", name, "--orphan"]);
        let input = Input { name, spec, catalog, record: None, own_namespace: None, command: Some(command), history };
        operator.blockers = plan::plan(snapshot, &input)?.blockers;
    }
    let failed = snapshot.listings().filter(|listing| listing.error.is_some()).map(|listing| listing.kind.resource());
    let unreadable = failed.chain(snapshot.stale.iter().map(|(group, version)| format!("{group}/{version}"))).collect();
    let is_partial = snapshot
        .listings()
        .filter(|it| it.error.as_ref().is_some_and(ApiError::is_forbidden))
        .any(|it| namespace.is_none_or(|namespace| it.kind.namespaced && !it.covers(namespace)));
    Ok(Scan { operators, stuck, leftovers, unreadable, is_partial })
}

fn describe<'a>(index: &Index<'a>, found: &Found<'a>, stuck: &BTreeMap<Node<'a>, Finding>) -> Operator {
    let objects = objects_of(index, &found.crds);
    let namespace = found.target.install_namespace.as_deref();
    let home = namespace.and_then(|name| index.find(builtin::NAMESPACE, "", name));
    let is_forgotten = |release: &&HelmRelease| {
        let storage = release.storage_namespace.as_deref().or(namespace).unwrap_or_default();
        let are_readable = index.kind(builtin::SECRET).is_some_and(|secrets| secrets.listing.covers(storage));
        are_readable && helm::records(index, &release.name, storage).is_empty()
    };
    let forgotten = found.target.helm_release.as_ref().filter(is_forgotten);
    let note = match found.source {
        _ if !found.workloads.is_empty() => None,
        "group" => Some("No controller was found, so only these CRDs and their objects go."),
        _ => Some("No controller was found, so only CRDs, their objects and what is left of the install go."),
    };
    Operator {
        name: found.name.clone(),
        aliases: found.aliases.clone(),
        source: found.source,
        namespace: namespace.map(String::from),
        crds: found.crds.len(),
        objects: objects.len(),
        terminating: objects.iter().chain(&found.crds).chain(&home).filter(|node| node.is_terminating()).count(),
        stuck: objects.iter().chain(&found.crds).chain(&home).filter(|node| stuck.contains_key(node)).count(),
        controller: match workloads::health(index, &found.workloads, false) {
            Health::Ready => "running",
            Health::NotReady { .. } => "not ready",
            Health::Gone { .. } => "none found",
        },
        note: forgotten.map(|release| {
            format!("Helm has no record of the release {}, so it cannot remove what is left.", release.name)
        }),
        request: Suggestion { note, ..Suggestion::new(&found.name, found.target.clone(), found.keeps_crds_because) },
        blockers: Vec::new(),
    }
}
