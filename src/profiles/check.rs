//! Holds a profile against a cluster: which of its kinds, paths and selectors match nothing.

use serde::Serialize;
use serde_json::Value;

use super::{
    expression::Expression,
    path::{Segment, segments, values},
};
use crate::{
    api::profile::*,
    model::{Crd, Listing, Obj, Snapshot, Wanted, builtin, group_of_crd},
    text::{fits, nearest, some_of},
};

#[derive(Serialize, Debug)]
pub struct Mismatch {
    pub field: String,
    pub problem: String,
}

pub fn check(profile: &ProfileSpec, snapshot: &Snapshot) -> Result<Vec<Mismatch>, Wanted> {
    let mut checker = Checker { snapshot, found: Vec::new(), wanted: Wanted::default() };
    checker.install(&profile.install);
    for (place, rule) in profile.kinds.iter().enumerate() {
        checker.rule(rule, &format!("spec.kinds[{place}]"));
    }
    for (place, precondition) in profile.preconditions.iter().enumerate() {
        let (field, objects) = (format!("spec.preconditions[{place}]"), &precondition.objects);
        let kinds = checker.kinds(&kind_pattern(Some(&objects.group), &objects.kind), &format!("{field}.objects"));
        checker.expression(&kinds, &precondition.blocks_when, &format!("{field}.blocksWhen"));
    }
    if let Some(wait) = &profile.wait_after {
        checker.selectors(&wait.workloads, "spec.waitAfter.workloads");
        checker.all_kinds(&wait.kinds, "spec.waitAfter.kinds");
    }
    if checker.wanted.is_empty() { Ok(checker.found) } else { Err(checker.wanted) }
}

fn kind_pattern(group: Option<&String>, kind: &str) -> KindPattern {
    KindPattern { group: group.cloned(), kinds: vec![kind.into()], category: None }
}

struct Checker<'a> {
    snapshot: &'a Snapshot,
    found: Vec<Mismatch>,
    wanted: Wanted,
}

impl<'a> Checker<'a> {
    fn report(&mut self, field: &str, problem: String, near: Option<&str>) {
        let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        self.found.push(Mismatch { field: field.into(), problem: problem + &hint });
    }

    fn install(&mut self, install: &Install) {
        let crds = self.snapshot.listing(builtin::CRD).into_iter().flat_map(|listing| &listing.objects);
        let groups: Vec<_> = crds.map(|crd| group_of_crd(&crd.name)).collect();
        for (place, pattern) in install.api_groups.iter().enumerate() {
            if !groups.iter().any(|group| fits(pattern, group)) {
                let near = nearest(pattern, groups.iter().copied());
                self.report(
                    &format!("spec.install.apiGroups[{place}]"),
                    format!("no CRD is in the group {pattern}"),
                    near,
                );
            }
        }
        self.selectors(&install.selectors, "spec.install.selectors");
        for (list, patterns) in
            [("objects", &install.objects), ("alsoStop", &install.also_stop), ("keeps", &install.keeps)]
        {
            for (place, pattern) in patterns.iter().enumerate() {
                let field = format!("spec.install.{list}[{place}]");
                let kinds = self.kinds(&kind_pattern(Some(&pattern.group), &pattern.kind), &field);
                let mut objects = kinds.iter().flat_map(|listing| &listing.objects);
                if !kinds.is_empty() && !objects.any(|it| pattern.matches(it, Some("*"))) {
                    self.report(&field, format!("no {} has that name and those labels", pattern.kind), None);
                }
            }
        }
    }

    fn selectors(&mut self, selectors: &[Labels], field: &str) {
        for (place, labels) in selectors.iter().enumerate() {
            let mut objects = self.snapshot.listings().flat_map(|listing| &listing.objects);
            if !objects.any(|it| super::has_labels(&it.labels, labels, Some("*"))) {
                self.report(
                    &format!("{field}[{place}]"),
                    format!("no object has the labels {}", serde_json::json!(labels)),
                    None,
                );
            }
        }
    }

    fn all_kinds(&mut self, patterns: &[KindPattern], field: &str) {
        patterns.iter().enumerate().for_each(|(place, it)| drop(self.kinds(it, &format!("{field}[{place}]"))));
    }

    fn kinds(&mut self, pattern: &KindPattern, field: &str) -> Vec<&'a Listing> {
        let snapshot = self.snapshot;
        let kinds: Vec<_> = snapshot.listings().filter(|listing| pattern.matches(&listing.kind)).collect();
        let in_group = || {
            snapshot
                .listings()
                .map(|it| &it.kind)
                .filter(|it| pattern.group.as_ref().is_none_or(|group| fits(group, &it.group)))
        };
        if let Some(group) = pattern.group.as_ref().filter(|_| in_group().next().is_none()) {
            self.report(
                field,
                format!("the cluster has no group {group}"),
                nearest(group, snapshot.listings().map(|it| &*it.kind.group)),
            );
        } else if kinds.is_empty() && pattern.kinds.is_empty() {
            self.report(field, "no kind has that category".into(), None);
        } else {
            for name in pattern.kinds.iter().filter(|name| kinds.iter().all(|listing| listing.kind.kind != **name)) {
                self.report(
                    field,
                    format!("the cluster has no kind {name} there"),
                    nearest(name, in_group().map(|it| &*it.kind)),
                );
            }
        }
        kinds
    }

    fn rule(&mut self, rule: &KindRule, field: &str) {
        let at = |name: &str| format!("{field}.{name}");
        let kinds = &self.kinds(&rule.matches, &at("match"));
        self.all_kinds(&rule.goes_before, &at("goesBefore"));
        if let Some(name) = &rule.controller {
            let mut workloads =
                builtin::SERVERS.iter().filter_map(|&it| self.snapshot.listing(it)).flat_map(|it| &it.objects);
            if !workloads.any(|workload| fits(name, &workload.name)) {
                self.report(&at("controller"), format!("no workload is named {name}"), None);
            }
        }
        let manages = rule.manages.as_ref();
        let references =
            rule.references.iter().enumerate().map(|(place, it)| (at(&format!("references[{place}]")), it));
        for (field, reference) in
            references.chain(manages.and_then(|it| Some((at("manages.inventory"), it.inventory.as_ref()?))))
        {
            self.path(kinds, &reference.path, &format!("{field}.path"));
            self.predicate(kinds, reference.when.as_ref(), &format!("{field}.when"));
            reference
                .kind
                .iter()
                .for_each(|kind| drop(self.kinds(&kind_pattern(reference.group.as_ref(), kind), &field)));
        }
        for (name, path) in [
            ("suspend.path", rule.suspend.as_ref().map(|switch| &switch.path)),
            ("manages.labelFrom", manages.and_then(|it| it.label_from.as_ref())),
            ("manages.helmStorageNamespace", manages.and_then(|it| it.helm_storage_namespace.as_ref())),
        ] {
            path.into_iter().for_each(|path| self.path(kinds, path, &at(name)));
        }
        for (name, predicate) in [
            ("cleanupWhen", rule.cleanup_when.as_ref()),
            ("cleansUpUnasked", Some(&rule.cleans_up_unasked)),
            ("notRestored.when", rule.not_restored.as_ref().map(|it| &it.when)),
            ("holds.when", rule.holds.as_ref().and_then(|holds| holds.when.as_ref())),
            ("manages.remoteWhen", manages.map(|it| &it.remote_when)),
            ("manages.prunesWhen", manages.map(|it| &it.prunes_when)),
        ] {
            self.predicate(kinds, predicate, &at(name));
        }
        rule.restore_status
            .iter()
            .flatten()
            .for_each(|it| self.path(kinds, &format!("status.{it}"), &at("restoreStatus")));
        for (place, edit) in rule.edits.iter().enumerate() {
            let field = at(&format!("edits[{place}]"));
            edit.when.iter().for_each(|when| self.expression(kinds, when, &format!("{field}.when")));
            leaves(&edit.set).iter().for_each(|path| self.path(kinds, path, &format!("{field}.set")));
        }
    }

    fn predicate(&mut self, kinds: &[&Listing], predicate: Option<&Predicate>, field: &str) {
        predicate.into_iter().flatten().flatten().for_each(|test| self.path(kinds, &test.path, field));
    }

    fn expression(&mut self, kinds: &[&Listing], source: &str, field: &str) {
        let mut paths = Expression::compile(source, &Precondition::OF_OBJECT).map(|it| it.paths()).unwrap_or_default();
        paths.sort();
        paths.dedup();
        let longest = paths.iter().filter(|path| !paths.iter().any(|it| it.starts_with(&format!("{path}."))));
        longest.for_each(|path| self.path(kinds, path, field));
    }

    fn body(&mut self, object: &Obj) -> Value {
        if object.body.is_none() && self.snapshot.listing(object.kind.group_kind()).is_some_and(|it| it.error.is_none())
        {
            self.wanted.bodies.insert(object.uid.clone(), object.clone());
        }
        object.parse().unwrap_or_default()
    }

    /// A rule may be about several kinds, so one of them that has the path is enough. Where no schema tells,
    /// the objects do.
    fn path(&mut self, kinds: &[&Listing], path: &str, field: &str) {
        let Some(steps) =
            segments(path).filter(|it| !matches!(it[0], Segment::Key("metadata" | "kind" | "apiVersion")))
        else {
            return;
        };
        let (mut known, mut is_judged) = (Vec::new(), false);
        for listing in kinds {
            let crd = self.snapshot.find(builtin::CRD, "", &listing.kind.resource());
            let definition = crd.map(|crd| self.body(crd)).unwrap_or_default();
            let mut is_open = crd.and_then(|crd| crd.parse::<Crd>()).is_none();
            for schema in values(&definition, "spec.versions[].schema.openAPIV3Schema") {
                match follow(schema, &steps) {
                    Followed::Found => return,
                    Followed::Open => is_open = true,
                    Followed::Lacks(siblings) => (is_judged, known) = (true, siblings),
                }
            }
            for object in listing.objects.iter().filter(|_| is_open).take(500) {
                is_judged = true;
                if !values(&self.body(object), path).is_empty() {
                    return;
                }
            }
        }
        if is_judged {
            let near = steps.iter().rev().find_map(|step| match step {
                Segment::Key(key) => nearest(key, known.iter().map(String::as_str)).filter(|near| near != key),
                Segment::Each => None,
            });
            self.report(
                field,
                format!("no {} has the field {path}", some_of(kinds.iter().map(|it| &it.kind.kind))),
                near,
            );
        }
    }
}

enum Followed {
    Found,
    /// The schema allows any field there.
    Open,
    /// With the fields that it has at the place where the path leaves it.
    Lacks(Vec<String>),
}

fn follow(schema: &Value, path: &[Segment]) -> Followed {
    let Some((step, rest)) = path.split_first() else { return Followed::Found };
    let next = match step {
        Segment::Key(key) => {
            schema["properties"].get(key).or(schema.get("additionalProperties").filter(|it| it.is_object()))
        }
        Segment::Each => schema.get("items"),
    };
    match next {
        Some(next) => follow(next, rest),
        None if schema["x-kubernetes-preserve-unknown-fields"] == true => Followed::Open,
        None => {
            Followed::Lacks(schema["properties"].as_object().into_iter().flat_map(|it| it.keys().cloned()).collect())
        }
    }
}

/// The paths that a merge patch sets.
fn leaves(patch: &Value) -> Vec<String> {
    let below = |(key, value): (&String, &Value)| match leaves(value) {
        paths if paths.is_empty() => vec![key.clone()],
        paths => paths.iter().map(|path| format!("{key}.{path}")).collect(),
    };
    patch.as_object().into_iter().flatten().flat_map(below).collect()
}
