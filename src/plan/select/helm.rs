//! Finds what a Helm release installed, with its records or without them.

use std::collections::BTreeSet;

use super::Selection;
use crate::{
    api::{Command, Reason, Remedy},
    index::{
        Index, Node, Nodes,
        helm::{self, ReleaseName, release_of},
    },
    model::{Release, ReleaseStatus, builtin, group_of_crd},
    plan::{
        fate::{Evidence, Strength},
        findings::Findings,
        intent::Part,
    },
    text::did_you_mean,
};

/// Only before the first write: the record of the teardown has everything from then on.
pub fn match_release<'a>(index: &Index<'a>, part: &Part<'a>, selection: &mut Selection<'a>, findings: &mut Findings) {
    let Some(target) = part.helm_release else { return };
    let storage = target.storage_namespace.as_deref().or(part.namespace).unwrap_or_default();
    let records = helm::records(index, &target.name, storage);
    let revisions = helm::revisions(index, &records);
    let namespace = revisions.first().map_or(part.namespace.unwrap_or(storage), |latest| &latest.namespace);
    let release = ReleaseName { name: &target.name, namespace };
    let source = Source { index, release, marked: helm::marked(index, release), revisions };

    for &record in &records {
        selection.add(record, Evidence::HelmRecord(release));
        selection.helm_records.insert(record);
        if let Some(Err(error)) = index.release(record) {
            let remedy = "Repair it, or delete it so that the plan uses the release's other records and Helm's labels and annotations";
            let remedy = Remedy::run(remedy, [Command::on("delete", &record)]);
            findings.block(
                record,
                Reason::CorruptHelmRecord,
                format!("this Helm record cannot be read: {error}"),
                remedy,
            );
        }
    }
    if let Some(latest) = source.revisions.first().copied() {
        source.match_manifests(selection);
        source.match_hooks_and_bundled_crds(latest, selection);
        source.match_hooks_of_lost_revisions(selection);
        if latest.has_subcharts {
            let warning =
                "Helm keeps no record of subcharts' crds/ folders. Name such CRDs with a profile or target.apiGroups.";
            findings.warnings.push(warning.into());
        }
        if latest.status != ReleaseStatus::Uninstalled {
            selection.hooks.extend(&latest.delete_hooks);
        }
    } else if records.is_empty() {
        source.match_marks(selection, findings);
    }
    for &node in &source.marked {
        selection.object(node, Strength::Unproven, format!("it has the marks of {release}, but those may be copied"));
    }
}

struct Source<'s, 'a> {
    index: &'s Index<'a>,
    release: ReleaseName<'a>,
    marked: Nodes<'a>,
    /// The latest first.
    revisions: Vec<&'a Release>,
}

impl<'a> Source<'_, 'a> {
    fn match_manifests(&self, selection: &mut Selection<'a>) {
        let mut taken = Nodes::new();
        for (age, revision) in self.revisions.iter().enumerate() {
            for declared in &revision.manifest {
                let Some(node) = helm::live(self.index, revision, declared) else { continue };
                match self.doubt_about(node, revision, age == 0) {
                    Some((strength, why)) if age == 0 => selection.object(node, strength, why),
                    Some(_) => {}
                    None => {
                        selection.add(node, Evidence::HelmManifest(self.release));
                        if taken.insert(node) && declared.keep {
                            selection.helm_keeps.insert(node);
                        }
                    }
                }
            }
        }
    }

    /// Why an object with a name that a revision lists may not be the one that it made.
    fn doubt_about(&self, node: Node<'a>, revision: &Release, is_latest: bool) -> Option<(Strength, String)> {
        let is_anothers = || helm::is_applied_by_another(self.index, node);
        match release_of(&node) {
            Some(other) if other != self.release => Some((Strength::Protected, format!("{other} has adopted it"))),
            Some(_) if revision.status == ReleaseStatus::NeverDeployed && is_anothers() => {
                Some((Strength::Disowned, "its Helm revision was never deployed, and it has been applied since".into()))
            }
            Some(_) => None,
            // Helm before 3.2 marked nothing. Where it marks, an unmarked object is a namesake.
            None if self.marked.is_empty()
                && is_latest
                && revision.status == ReleaseStatus::Deployed
                && !is_anothers() =>
            {
                None
            }
            None => Some((Strength::Disowned, "it lacks the release's marks".into())),
        }
    }

    /// Helm marks neither of these.
    fn match_hooks_and_bundled_crds(&self, latest: &Release, selection: &mut Selection<'a>) {
        let live = |declared| helm::live(self.index, latest, declared);
        let hooks = self.revisions.iter().flat_map(|revision| &revision.hook_objects).filter_map(live);
        let hooks = hooks.filter(|it| it.annotations.get(helm::HOOK_MARK).is_some());
        let was_deployed = self.revisions.iter().any(|revision| revision.status != ReleaseStatus::NeverDeployed);
        for node in hooks.chain(latest.bundled.iter().filter_map(live)) {
            let is_crd = node.is(builtin::CRD);
            if let Some(other) = release_of(&node).filter(|&other| other != self.release) {
                selection.object(node, Strength::Protected, format!("it belongs to {other}"));
            } else if !was_deployed && (is_crd || helm::is_applied_by_another(self.index, node)) {
                selection.object(node, Strength::Disowned, "the release was never deployed, so it may be another's");
            } else if is_crd {
                if !selection.has(node) && !self.marked.contains(&node) {
                    selection.bundled_crds.insert(node);
                }
                selection.add(node, Evidence::HelmBundle(self.release));
            } else {
                selection.add(node, Evidence::HelmHook(self.release));
            }
        }
    }

    /// A hook whose name holds a revision or a random part outlasts the record that listed it. One that may
    /// hold data, or may be of a namesake release in another namespace, is only named.
    fn match_hooks_of_lost_revisions(&self, selection: &mut Selection<'a>) {
        let release = self.release;
        let is_left = |node: &Node| {
            node.annotations.get(helm::HOOK_MARK).is_some()
                && node.labels.get("app.kubernetes.io/instance") == Some(release.name)
                && node.owners.is_empty()
                && helm::marks_suffice(node, release)
        };
        for node in self.index.all().filter(is_left) {
            let kinds = [builtin::JOB, builtin::POD, builtin::SERVICE_ACCOUNT, builtin::ROLE, builtin::ROLE_BINDING];
            if node.is_any(&kinds) && !helm::is_applied_by_another(self.index, node) {
                selection.add(node, Evidence::HelmHook(release));
            } else {
                selection.object(
                    node,
                    Strength::Unproven,
                    format!("it may be left over from an earlier hook of {release}"),
                );
            }
        }
    }

    fn match_marks(&self, selection: &mut Selection<'a>, findings: &mut Findings) {
        let Self { index, release, marked, .. } = self;
        // Anyone can write a record in a namespace of their own, so one is never used unasked.
        if let Some(record) = helm::any_record(index, *release) {
            let message = format!("the release's records are in the namespace {}", record.namespace);
            let remedy = format!("Make a request with target.helmRelease.storageNamespace: {}", record.namespace);
            return findings.block(record, Reason::HelmRecordsElsewhere, message, remedy);
        }
        if marked.is_empty() {
            let all = index
                .all()
                .filter(|it| helm::is_record(it))
                .filter_map(|it| Some(format!("{}/{}", it.namespace, it.labels.get("name")?)));
            let (all, name) = (all.collect::<BTreeSet<_>>(), format!("{}/{}", release.namespace, release.name));
            let hint = did_you_mean(&name, all.iter().map(String::as_str));
            return findings.unmatched.push(format!("There is no Helm release {name}.{hint}"));
        }
        for &node in marked.iter().filter(|node| helm::marks_suffice(node, *release)) {
            selection.add(node, Evidence::HelmMarks(*release));
        }
        let groups: BTreeSet<_> =
            marked.iter().filter(|it| it.is(builtin::CRD)).map(|it| group_of_crd(&it.name)).collect();
        for crd in index.of(builtin::CRD).filter(|crd| groups.contains(group_of_crd(&crd.name))) {
            let mut objects = index.instances(crd).peekable();
            if release_of(&crd).is_none() && objects.peek().is_some() && objects.all(|node| marked.contains(&node)) {
                selection.add(crd, Evidence::HelmObjects(*release));
            }
        }
        findings.warnings.push(format!(
            "The release {} has no records, so it was found by Helm's ownership marks. Those miss hooks, the chart's \
             crds/ folder, and whatever Helm before 3.2 installed; name such CRDs with target.apiGroups. If Helm \
             keeps its records in SQL, run helm uninstall --no-hooks afterwards.",
            release.name
        ));
    }
}
