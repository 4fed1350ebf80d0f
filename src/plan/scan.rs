//! What is installed and what is stuck, with no request to go by.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    History, Input,
    controllers::Health,
    diagnose::HealthByKind,
    helm::{record_of, release_of},
    scope::{Scope, crd_group, is_ours},
    view::{KindView, Node, Nodes, View},
};
use crate::{
    api::{self, DeletionPolicy, Finding, HelmRelease, Reason, RequestSpec, Selector, Target, profile::ProfileSpec},
    model::{Snapshot, Wanted, builtin, group_of},
    profiles::Catalog,
    text::shell_word,
};

/// Planning reads an operator's objects whole, so a scan does it for only so many.
const MAX_PLANNED: usize = 8;

#[derive(Serialize)]
pub struct Scan {
    pub operators: Vec<Operator>,
    /// Root causes first.
    pub stuck: Vec<Finding>,
    /// What could not be read, and so is missing from the rest.
    pub unreadable: Vec<String>,
    /// The kind that each CRD defines.
    #[serde(skip)]
    kinds: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Operator {
    pub name: String,
    /// How it was recognised: profile, helm or group.
    pub source: &'static str,
    pub namespace: Option<String>,
    pub crds: usize,
    pub objects: usize,
    pub terminating: usize,
    /// running, not ready, or none found.
    pub controller: &'static str,
    /// What else a person should know of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The least destructive request that removes it.
    pub request: Value,
    /// What would block that request. Looked for only where something is terminating.
    pub blockers: Vec<Finding>,
}

impl Scan {
    /// What a request can be printed for.
    pub fn names(&self) -> Vec<String> {
        let stuck = self.stuck.iter().map(|stuck| address(&stuck.kind, &stuck.namespace, &stuck.name));
        self.operators.iter().map(|operator| operator.name.clone()).chain(stuck).collect()
    }

    /// The least destructive request that removes an operator, or ends one stuck deletion.
    pub fn request(&self, name: &str) -> Option<Value> {
        if let Some(operator) = self.operators.iter().find(|operator| operator.name == name) {
            return Some(operator.request.clone());
        }
        let (kind, rest) = name.split_once('/')?;
        let is_meant = |stuck: &&Finding| {
            stuck.kind.eq_ignore_ascii_case(kind) && address(kind, &stuck.namespace, &stuck.name) == name
        };
        let stuck = self.stuck.iter().find(is_meant)?;
        let group = group_of(&stuck.api_version);
        let filter = match (group, &*stuck.kind) {
            builtin::NAMESPACE => json!({"namespace": stuck.name}),
            builtin::CRD => {
                json!({"group": stuck.name.split_once('.')?.1, "kind": self.kinds.get(&stuck.name)?, "namespace": "*"})
            }
            (_, kind) => {
                let namespace = if stuck.namespace.is_empty() { "*" } else { &stuck.namespace };
                json!({"group": group, "kind": kind, "namespace": namespace, "name": stuck.name})
            }
        };
        Some(manifest(&format!("{kind}-{rest}"), json!({"resources": [filter]})))
    }
}

fn address(kind: &str, namespace: &str, name: &str) -> String {
    if namespace.is_empty() { format!("{kind}/{name}") } else { format!("{kind}/{namespace}/{name}") }
}

fn manifest(name: &str, target: Value) -> Value {
    let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    json!({
        "apiVersion": api::API_VERSION,
        "kind": "TeardownRequest",
        "metadata": {"name": name[..name.len().min(63)].trim_matches('-')},
        "spec": {"target": target, "deletionPolicy": "Orphan"},
    })
}

fn write_request(name: &str) -> String {
    format!("teardown scan {} > request.yaml", shell_word(name))
}

struct Found<'a> {
    name: String,
    source: &'static str,
    target: Target,
    crds: Vec<Node<'a>>,
    workloads: Nodes<'a>,
}

pub fn scan(snapshot: &Snapshot, catalog: &Catalog) -> Result<Scan, Wanted> {
    let (spec, history) = (orphan(Target::default()), History::default());
    let input = Input { name: "", spec: &spec, catalog, record: None, own_namespace: None, history: &history };
    let view = View::new(snapshot, catalog);
    let mut scope = Scope::new(&view, &input);
    let found = scope.operators();
    let mut operators: Vec<_> = found.iter().map(|found| scope.describe(found)).collect();
    let stuck = scope.everything_stuck(&found);
    view.require_all()?;

    let troubled = operators.iter_mut().zip(&found).filter(|(operator, _)| operator.terminating > 0);
    for (operator, found) in troubled.take(MAX_PLANNED) {
        let spec = orphan(found.target.clone());
        operator.blockers = super::plan(snapshot, &Input { spec: &spec, ..input })?.blockers;
    }
    let failed = snapshot.listings().filter(|listing| listing.error.is_some()).map(|listing| listing.kind.resource());
    let unreadable = failed.chain(snapshot.stale.iter().map(|(group, version)| format!("{group}/{version}"))).collect();
    let kinds = snapshot.listings().map(|listing| (listing.kind.resource(), listing.kind.kind.clone())).collect();
    Ok(Scan { operators, stuck, unreadable, kinds })
}

fn orphan(target: Target) -> RequestSpec {
    RequestSpec { target, deletion_policy: Some(DeletionPolicy::Orphan), ..RequestSpec::default() }
}

impl<'a> Scope<'a> {
    fn served_kind(&self, crd: Node<'a>) -> Option<&'a KindView<'a>> {
        self.view.kinds_in(crd_group(&crd)).iter().find(|kind| kind.listing.kind.resource() == crd.name)
    }

    fn objects_of(&self, crds: &[Node<'a>]) -> Vec<Node<'a>> {
        crds.iter().filter_map(|&crd| self.served_kind(crd)).flat_map(|kind| self.view.nodes_of(kind)).collect()
    }

    fn operators(&self) -> Vec<Found<'a>> {
        let mut groups: BTreeMap<&str, Vec<Node<'a>>> = BTreeMap::new();
        for crd in self.view.of(builtin::CRD).filter(|crd| !is_ours(crd)) {
            groups.entry(crd_group(crd.object)).or_default().push(crd);
        }
        let mut found = Vec::new();
        for (name, profile) in self.input.catalog.iter() {
            let is_its = |crd: &Node| {
                profile.install.has_group(crd_group(crd))
                    || profile.install.objects.iter().any(|it| it.matches(crd, None))
            };
            found.extend(self.by_profile(name, profile, groups.values().flatten().copied().filter(is_its).collect()));
            // A group that another product shares is listed whole, since a request for it takes all of it.
            groups.retain(|_, crds| !crds.iter().all(is_its));
        }
        let mut releases: BTreeMap<(&str, &str), Found> = BTreeMap::new();
        for (group, crds) in groups {
            let kinds = crds.iter().filter_map(|&crd| self.served_kind(crd));
            let workloads: Nodes = kinds.flat_map(|kind| self.controllers_of(kind)).collect();
            let Some(release) = self.release_behind(&crds, &workloads) else {
                found.push(by_group(group, crds, workloads));
                continue;
            };
            let operator = releases.entry(release).or_insert_with(|| {
                let helm_release = Some(self.helm_target(release));
                let target = Target { install_namespace: Some(release.1.into()), helm_release, ..Target::default() };
                Found { name: release.0.into(), source: "helm", target, crds: Vec::new(), workloads: Nodes::new() }
            });
            if crds.iter().all(|crd| release_of(crd).is_none()) {
                operator.target.api_groups.push(group.into());
            }
            operator.crds.extend(crds);
            operator.workloads.extend(workloads);
        }
        found.extend(releases.into_values());
        let mut names = BTreeSet::new();
        for operator in found.iter_mut().filter(|operator| !names.insert(operator.name.clone())) {
            operator.name =
                format!("{}.{}", operator.name, operator.target.install_namespace.as_deref().unwrap_or("2"));
        }
        found
    }

    fn by_profile(&self, name: &str, profile: &'a ProfileSpec, crds: Vec<Node<'a>>) -> Option<Found<'a>> {
        let (view, install) = (self.view, &profile.install);
        let workloads: Nodes =
            view.of_any(&builtin::SERVERS).filter(|n| install.selects(n, Some(&n.namespace))).collect();
        if crds.is_empty() && workloads.is_empty() {
            return None;
        }
        let release = workloads.iter().chain(&crds).find_map(|node| release_of(node.object));
        // An umbrella chart installs more than this product.
        let is_foreign = |node: &Node<'a>| release_of(node) == release && !workloads.contains(node);
        let release = release.filter(|_| !view.of_any(&builtin::SERVERS).any(|node| is_foreign(&node)));

        let in_labels = install.selectors.iter().flatten().filter(|(_, value)| *value == "$namespace");
        let mut labelled = in_labels.flat_map(|(key, _)| crds.iter().filter_map(|crd| crd.object.labels.get(key)));
        let leftover = || view.all().find(|n| !n.namespace.is_empty() && install.selects(n, Some(&n.namespace)));
        let marked = || view.of(builtin::NAMESPACE).find(|node| install.selects(node, Some(&node.name)));
        let namespace = (workloads.first().map(|node| &*node.object.namespace))
            .or(release.map(|release| release.1))
            .or_else(|| labelled.next())
            .or_else(|| Some(&marked()?.object.name))
            .or_else(|| Some(&leftover()?.object.namespace));
        let target = Target {
            install_namespace: namespace.map(String::from),
            profiles: vec![name.into()],
            helm_release: release
                .filter(|release| Some(release.1) == namespace)
                .map(|release| self.helm_target(release)),
            ..Target::default()
        };
        Some(Found { name: name.into(), source: "profile", target, crds, workloads })
    }

    /// The release that marked a group's CRDs, or its controller, or else every one of its objects.
    fn release_behind(&self, crds: &[Node<'a>], workloads: &Nodes<'a>) -> Option<(&'a str, &'a str)> {
        crds.iter().chain(workloads).find_map(|node| release_of(node.object)).or_else(|| {
            let objects = self.objects_of(crds);
            let release = release_of(objects.first()?.object)?;
            let was_uninstalled = objects.iter().all(|node| node.is_terminating() && release_of(node) == Some(release));
            (workloads.is_empty() && was_uninstalled).then_some(release)
        })
    }

    fn helm_target(&self, (name, namespace): (&str, &str)) -> HelmRelease {
        let records = self.view.of_any(&[builtin::SECRET, builtin::CONFIG_MAP]).filter(|n| record_of(n) == Some(name));
        let is_its = |&record: &Node| {
            self.view.release(record).is_some_and(|r| r.as_ref().is_ok_and(|r| r.namespace == namespace))
        };
        let elsewhere =
            self.view.helm_records(name, namespace).is_empty().then(|| records.filter(is_its).last()).flatten();
        HelmRelease { name: name.into(), storage_namespace: elsewhere.map(|record| record.namespace.clone()) }
    }

    fn describe(&self, found: &Found<'a>) -> Operator {
        let objects = self.objects_of(&found.crds);
        let namespace = found.target.install_namespace.as_deref();
        let home = namespace.and_then(|name| self.view.find(builtin::NAMESPACE, "", name));
        let is_forgotten = |release: &&HelmRelease| {
            let storage = release.storage_namespace.as_deref().or(namespace).unwrap_or_default();
            let are_readable = self.view.kind(builtin::SECRET).is_some_and(|secrets| secrets.listing.covers(storage));
            are_readable && self.view.helm_records(&release.name, storage).is_empty()
        };
        let forgotten = found.target.helm_release.as_ref().filter(is_forgotten);
        Operator {
            name: found.name.clone(),
            source: found.source,
            namespace: namespace.map(String::from),
            crds: found.crds.len(),
            objects: objects.len(),
            terminating: objects.iter().chain(&found.crds).chain(&home).filter(|node| node.is_terminating()).count(),
            controller: match self.health_among(found.workloads.clone(), false) {
                Health::Ready => "running",
                Health::NotReady { .. } => "not ready",
                Health::Gone { .. } => "none found",
            },
            note: forgotten.map(|release| {
                format!("Helm has no record of the release {}, so it cannot remove what is left.", release.name)
            }),
            request: manifest(&found.name, json!(found.target)),
            blockers: Vec::new(),
        }
    }

    /// How to take these finalizers off a stuck object. A scan has no request to change yet.
    pub(super) fn skip_remedy(&self, node: Node<'a>, finalizers: &[&String]) -> String {
        let force = self.force_remedy(&node, finalizers.iter().copied());
        if !self.input.name.is_empty() {
            return force;
        }
        let write = write_request(&address(&node.kind.kind, &node.namespace, &node.name));
        match self.view.is_custom(node) && finalizers.iter().all(|finalizer| self.is_native(node, finalizer)) {
            true => format!("{write} && teardown run -f request.yaml"),
            false => format!("{force}, and run it. To write one: {write}"),
        }
    }

    fn everything_stuck(&mut self, operators: &[Found<'a>]) -> Vec<Finding> {
        let (mut health, mut stuck) = (HealthByKind::new(), Vec::new());
        // A Pod's deletion time is the end of its grace period.
        for node in self
            .view
            .all()
            .filter(|node| node.deleted.is_some_and(|at| !node.is(builtin::POD) || at < self.view.snapshot.now))
        {
            let Some(mut finding) = self.cause(node, &node.finalizers, &mut health).map(|cause| cause.finding) else {
                continue;
            };
            let crd = self.view.crd_of(&node.kind).filter(|_| finding.reason == Reason::ControllerGone);
            if let Some(operator) = crd.and_then(|crd| operators.iter().find(|found| found.crds.contains(&crd))) {
                finding.remedy =
                    format!("Finish the removal: {} && teardown run -f request.yaml", write_request(&operator.name));
            }
            if finding.reason == Reason::WaitingFor {
                // What it waits for is listed too, with the remedy.
                finding.remedy.clear();
            }
            stuck.push(finding);
        }
        stuck.sort_by_key(|finding| finding.reason);
        stuck
    }
}

fn by_group<'a>(group: &str, crds: Vec<Node<'a>>, workloads: Nodes<'a>) -> Found<'a> {
    let workload = workloads.first();
    let keys = ["app.kubernetes.io/name", "app.kubernetes.io/instance", "app"];
    let label =
        workload.and_then(|node| keys.into_iter().find_map(|key| Some((key.into(), node.labels.get(key)?.into()))));
    let target = Target {
        install_namespace: workload.map(|node| node.namespace.clone()),
        selector: label.map(|label| Selector { match_labels: [label].into(), ..Selector::default() }),
        api_groups: vec![group.into()],
        ..Target::default()
    };
    Found { name: group.into(), source: "group", target, crds, workloads }
}
