//! Finds what a Helm release installed, with its records or without them.

use std::collections::BTreeSet;

use super::{
    finding::kubectl,
    install::Matched,
    scope::{Role, Scope, crd_group},
    view::{Node, Nodes, View},
};
use crate::{
    api::{Finding, Reason},
    model::{Declared, Object, Release, builtin},
    text::some_of,
};

pub const NAME_MARK: &str = "meta.helm.sh/release-name";
pub const NAMESPACE_MARK: &str = "meta.helm.sh/release-namespace";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// What the release says beyond which objects are its own.
#[derive(Default)]
pub struct Chart<'a> {
    pub records: Nodes<'a>,
    pub told_to_keep: Nodes<'a>,
    /// CRDs known only from `crds/` or a hook.
    pub bundled: Nodes<'a>,
}

/// The name and namespace of the release that has marked this object.
pub fn release_of(object: &Object) -> Option<(&str, &str)> {
    object.annotations.get(NAME_MARK).zip(object.annotations.get(NAMESPACE_MARK))
}

/// The name of the release that this is a record of.
pub fn record_of(object: &Object) -> Option<&str> {
    let is_record = object.is_any(&[builtin::SECRET, builtin::CONFIG_MAP])
        && object.name.starts_with("sh.helm.release.v1.")
        && object.labels.get("owner") == Some("helm");
    object.labels.get("name").filter(|_| is_record)
}

impl<'a> View<'a> {
    pub fn helm_records(&self, name: &str, namespace: &str) -> Vec<Node<'a>> {
        let stores = [builtin::SECRET, builtin::CONFIG_MAP].into_iter().filter_map(|kind| self.kind(kind));
        let prefix = format!("sh.helm.release.v1.{name}.v");
        let stored = stores.map(|kind| self.nodes_in(kind, namespace)).flat_map(|nodes| {
            nodes[nodes.partition_point(|node| node.name < prefix)..]
                .iter()
                .take_while(|node| node.name.starts_with(&prefix))
        });
        stored.filter(|node| record_of(node) == Some(name)).copied().collect()
    }

    /// Objects that copied the marks from their owner are not the release's.
    fn marked_by(&self, release: (&str, &str)) -> Nodes<'a> {
        let marked = |node: &Node| release_of(node) == Some(release);
        self.all()
            .filter(|node| marked(node) && !builtin::is_plumbing(node) && self.controller_of(*node).is_none())
            .collect()
    }
}

impl<'a> Scope<'a> {
    pub fn match_release(&mut self, matched: &mut Matched<'a>) {
        let Some(target) = &self.spec.target.helm_release else { return };
        let storage = target.storage_namespace.as_deref().or(self.namespace()).unwrap_or_default();
        let records = self.view.helm_records(&target.name, storage);
        // The record of the teardown has everything from here on, and large charts are slow to read.
        let latest = if self.has_started() { None } else { self.latest_revision(&records) };
        let namespace = latest.map_or(self.namespace().unwrap_or(storage), |release| &release.namespace);
        let release = (target.name.as_str(), namespace);
        let marked = self.view.marked_by(release);

        if let Some(latest) = latest {
            self.match_manifest(latest, release, !marked.is_empty(), matched);
        } else if records.is_empty() && !self.has_started() {
            self.match_without_records(release, &marked, matched);
        }
        matched.chart.bundled.retain(|crd| !marked.contains(crd) && !matched.all.contains(crd));
        matched.all.extend(marked.iter().chain(&records).chain(&matched.chart.bundled));
        matched.chart.records.extend(records);
    }

    fn latest_revision(&mut self, records: &[Node<'a>]) -> Option<&'a Release> {
        let mut revisions = Vec::new();
        for &record in records {
            match self.view.release(record) {
                Some(Ok(release)) => revisions.push(release),
                Some(Err(error)) => self.block(
                    record,
                    Reason::CorruptHelmRecord,
                    format!("this Helm record cannot be read: {error}"),
                    format!(
                        "Repair it, or delete it to go by the others and Helm's marks: {}",
                        kubectl("delete", &record)
                    ),
                ),
                None => {}
            }
        }
        revisions.into_iter().max_by_key(|release| release.revision)
    }

    fn match_manifest(&mut self, latest: &Release, release: (&str, &str), has_marks: bool, matched: &mut Matched<'a>) {
        let view = self.view;
        let live = |declared: &Declared| {
            let namespace = declared.namespace.as_deref().unwrap_or(release.1);
            view.find((&declared.group, &declared.kind), namespace, &declared.name)
        };
        for (declared, node) in latest.manifest.iter().filter_map(|declared| Some((declared, live(declared)?))) {
            match release_of(&node) {
                Some(other) if other != release => {
                    self.keep(node, format!("the Helm release {}/{} has adopted it", other.1, other.0));
                }
                // Helm before 3.2 marked nothing. Where it marks, an unmarked object is a namesake.
                None if has_marks || latest.uninstalled => self.keep(node, "it lacks the release's marks"),
                _ => {
                    matched.all.insert(node);
                    matched.chart.told_to_keep.extend(declared.keep.then_some(node));
                }
            }
        }
        let is_hook = |node: &Node| node.annotations.get("helm.sh/hook").is_some();
        let leftovers = latest.hook_objects.iter().filter_map(live).filter(is_hook);
        for node in leftovers.chain(latest.bundled.iter().filter_map(live)) {
            match release_of(&node).filter(|&other| other != release) {
                Some(other) => self.keep(node, format!("it belongs to the Helm release {}/{}", other.1, other.0)),
                None if node.is(builtin::CRD) => drop(matched.chart.bundled.insert(node)),
                None => drop(matched.all.insert(node)),
            }
        }
        if latest.has_subcharts {
            let warning =
                "Helm keeps no record of subcharts' crds/ folders. Name such CRDs with a profile or target.apiGroups.";
            self.warnings.push(warning.into());
        }
        for hook in latest.delete_hooks.iter().filter(|_| !latest.uninstalled) {
            let message = format!("The chart's delete hook {} {} is not run.", hook.kind, hook.name);
            if self.spec.cleans_up() {
                let finding = Finding::general(Reason::DeleteHook, &message, "");
                self.skipped.push(Finding { kind: hook.kind.clone(), name: hook.name.clone(), ..finding });
            }
            self.warnings.push(message);
        }
    }

    fn match_without_records(&mut self, release: (&str, &str), marked: &Nodes<'a>, matched: &mut Matched<'a>) {
        let view = self.view;
        // Anyone can write a record in a namespace of their own, so one is never used unasked.
        let elsewhere =
            view.of_any(&[builtin::SECRET, builtin::CONFIG_MAP]).filter(|n| record_of(n) == Some(release.0));
        let installs_here =
            |&record: &Node| view.release(record).is_some_and(|r| r.as_ref().is_ok_and(|r| r.namespace == release.1));
        if let Some(record) = elsewhere.filter(installs_here).last() {
            return self.block(
                record,
                Reason::HelmRecordsElsewhere,
                format!("the release's records are in the namespace {}", record.namespace),
                format!("Make a request with target.helmRelease.storageNamespace: {}", record.namespace),
            );
        }
        let holds_only_marked = |crd| {
            let mut objects = view.instances(crd).peekable();
            objects.peek().is_some() && objects.all(|node| marked.contains(&node))
        };
        let groups: BTreeSet<_> = marked.iter().filter(|n| n.is(builtin::CRD)).map(|n| crd_group(n.object)).collect();
        let unmarked = view.of(builtin::CRD).filter(|crd| groups.contains(crd_group(crd)) && release_of(crd).is_none());
        matched.all.extend(unmarked.filter(|&crd| holds_only_marked(crd)));
        self.warnings.push(format!(
            "The release {} has no records, so it was found by Helm's ownership marks. Those miss hooks, the chart's \
             crds/ folder, and whatever Helm before 3.2 installed; name such CRDs with target.apiGroups. If Helm \
             keeps its records in SQL, run helm uninstall --no-hooks afterwards.",
            release.0
        ));
    }

    /// Charts bundle CRDs that they do not own.
    pub fn why_bundled_crd_stays(&self, crd: Node<'a>, matched: &Matched<'a>) -> Option<String> {
        if !matched.chart.bundled.contains(&crd) || matched.named_crds.contains(&crd) {
            return None;
        }
        let kind = self.view.defined_by(crd)?;
        let outside: Vec<_> = self.view.nodes_of(kind).filter(|node| !matched.all.contains(node)).collect();
        let servers = self.rights.servers(&kind.listing.kind);
        let evidence = if kind.listing.error.is_some() {
            "its objects cannot be read".to_owned()
        } else if !outside.is_empty() {
            format!("it has objects from outside the release ({})", some_of(outside))
        } else {
            format!("{} serves it", servers.iter().find(|server| !matched.all.contains(&server.workload))?.workload)
        };
        Some(format!("the chart only bundles it, and {evidence}; name it in target.apiGroups to take it"))
    }

    /// An install that was matched by other means may be a whole Helm release. Its records then
    /// go too, or they would block installing it again.
    pub fn adopt_whole_releases(&mut self) {
        if self.has_started() {
            return;
        }
        let install = self.with_role(|role| role == Role::Install);
        for release in install.iter().filter_map(|node| release_of(node.object)).collect::<BTreeSet<_>>() {
            let mut records = self.view.helm_records(release.0, release.1);
            records.retain(|&record| !self.goes(record));
            if records.is_empty() {
                continue;
            }
            let is_unmatched = |node: &Node<'a>| {
                !self.goes(*node)
                    && !self.kept.contains_key(node)
                    && !self.is_operators_kind(*node)
                    && !node.is(builtin::NAMESPACE)
            };
            let rest: Vec<_> = self.view.marked_by(release).into_iter().filter(is_unmatched).collect();
            if rest.is_empty() {
                self.members.extend(records.into_iter().map(|record| (record, Role::HelmRecord)));
            } else {
                self.warnings.push(format!(
                    "The Helm release {}/{} also installed {}, so its records stay and helm list will show it. \
                     target.helmRelease takes all of it.",
                    release.1,
                    release.0,
                    some_of(rest)
                ));
            }
        }
    }
}
