//! Gives each part of a selected install its role, or a reason to stay.

use std::collections::{BTreeSet, HashMap};

use super::{Fates, reached, shared_crds::Sharing};
use crate::{
    api::CrdPolicy,
    index::{Node, helm},
    model::{Release, builtin, group_of_crd},
    plan::{
        fate::{Evidence, Fate, Stay, Strength},
        select::Selection,
    },
    record::{Role, Spared},
};

pub fn decide<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>) {
    weigh_objections(fates, selection);
    // Whose a CRD is depends on which workloads go, and a custom resource's fate on its CRD's.
    decide_objects(fates, selection, false);
    reached::take_workloads(fates);
    let (times_seen, sharing) = (namesakes_in_record(fates), Sharing::new(fates, selection));
    for crd in selection.crds() {
        match sharing.why_anothers(fates, selection, crd) {
            Some(why) => fates.keep(crd, why),
            None => decide_crd(fates, selection, crd, &times_seen),
        }
    }
    note_groups(fates);
    decide_objects(fates, selection, true);
    keep_what_others_own(fates);
    reached::take_the_rest(fates);
    if !fates.intent.has_started() {
        take_records_of_whole_releases(fates);
    }
}

fn decide_objects<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>, are_custom: bool) {
    for (&node, &evidence) in &selection.matched {
        let is_due = fates.index.is_custom(node) == are_custom && !node.is(builtin::CRD) && !fates.goes(node);
        if is_due && !builtin::is_plumbing(&node) && !builtin::is_namespace_default(&node) {
            decide_object(fates, selection, node, evidence);
        }
    }
}

/// Whose release a custom resource or a CRD is in says nothing against a request that names that CRD.
fn weigh_objections<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>) {
    for (node, objection) in selection.objections.iter().cloned() {
        let is_named = selection.named_crds.contains(&node);
        let is_instance = fates.index.crd_of(&node.kind).is_some_and(|crd| selection.has(crd));
        match objection {
            Fate::Stays(Stay { why, strength: Strength::Protected }) if is_named || is_instance => {
                fates.propose(node, Fate::stays(Strength::Disowned, why));
            }
            objection => fates.propose(node, objection),
        }
    }
}

type TimesSeen<'a> = HashMap<[&'a str; 3], usize>;

fn namesakes_in_record<'a>(fates: &Fates<'a>) -> TimesSeen<'a> {
    let mut counts = TimesSeen::new();
    if fates.intent.cleans_up {
        for id in fates.intent.members().map(|member| &member.id) {
            *counts.entry([&id.kind, &id.namespace, &id.name]).or_default() += 1;
        }
    }
    counts
}

fn decide_crd<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>, crd: Node<'a>, times_seen: &TimesSeen) {
    let Fates { index, intent, .. } = *fates;
    if let Some(why) = why_crd_stays(fates, selection, crd) {
        fates.keep(crd, why);
    }
    fates.take(crd, Role::Crd, selection.matched[&crd]);
    if !fates.goes(crd) && !intent.has_started() && why_crd_stays(fates, selection, crd).is_none() {
        // An objection has shown it to be another release's.
        return;
    }
    fates.operator.crds.insert(crd);
    fates.operator.kinds.extend(index.defined_by(crd).map(|kind| kind.definition().group_kind()));
    for node in index.instances(crd) {
        if fates.goes(crd) {
            fates.take(node, resource_role(fates, node, times_seen), Evidence::Inside(crd));
        } else if node.is_terminating() && intent.member(&node).is_some() {
            // What we have begun to delete must still be seen through.
            fates.take(node, Role::Resource, Evidence::UnderWay);
        }
    }
}

fn why_crd_stays<'a>(fates: &Fates<'a>, selection: &Selection<'a>, crd: Node<'a>) -> Option<&'static str> {
    let intent = fates.intent;
    let whys = intent.record.and_then(|record| record.spared.get(&crd.uid));
    let holds_kept = || fates.index.instances(crd).any(|node| selection.has(node) && helm_keeps(selection, node));
    match intent.crd_policy {
        _ if whys.into_iter().flatten().any(|why| matches!(why, Spared::KeptCrd(_))) => Some("the plan keeps it"),
        _ if crd.is_terminating() && intent.member(&crd).is_some() => None,
        Some(CrdPolicy::Keep) => Some("crdPolicy is Keep"),
        None if helm_keeps(selection, crd) && !crd.is_terminating() => {
            Some("Helm was told to keep it, so its objects stay too; crdPolicy: Delete takes them")
        }
        None if !intent.has_started() && holds_kept() => Some("Helm was told to keep one of its objects"),
        _ => None,
    }
}

fn helm_keeps<'a>(selection: &Selection<'a>, node: Node<'a>) -> bool {
    selection.helm_keeps.contains(&node) || node.annotations.get(Release::KEEP).is_some()
}

/// An operator may make an object whenever it is missing. If that has no cleanup, and is back for the
/// second time, it is left until the operator has stopped.
fn resource_role(fates: &Fates, node: Node, times_seen: &TimesSeen) -> Role {
    let keeps_coming_back = match fates.intent.member(&node) {
        Some(member) => member.role == Role::Recreated,
        None => times_seen.get(&[&*node.kind.kind, &node.namespace, &node.name]).is_some_and(|&times| times >= 2),
    };
    let goes_last = keeps_coming_back || fates.index.known(node).goes_after_stop;
    if goes_last && fates.intent.cleans_up && !node.is_held() { Role::Recreated } else { Role::Resource }
}

fn note_groups(fates: &mut Fates) {
    let recorded = fates.intent.members().filter(|member| member.role == Role::Crd).map(|member| &member.id.name);
    let operator = &mut fates.operator;
    operator.groups =
        operator.crds.iter().map(|crd| &crd.object.name).chain(recorded).map(|it| group_of_crd(it)).collect();
    operator.whole_groups.clone_from(&operator.groups);
    for crd in fates.index.of(builtin::CRD).filter(|crd| !operator.crds.contains(crd)) {
        operator.whole_groups.remove(group_of_crd(&crd.name));
    }
}

fn decide_object<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>, node: Node<'a>, evidence: Evidence<'a>) {
    let is_root = selection.roots.contains(&node);
    if node.is(builtin::NAMESPACE) {
        if Some(&*node.name) != fates.intent.install_namespace() {
            fates.keep(node, "only the install namespace is ever deleted with an install");
        }
    } else if fates.made.contains(&node) {
        if !fates.intent.cleans_up {
            fates.keep(node, "the operator made it, and Orphan keeps what the operator made");
        }
    } else if let Some(why) = why_object_stays(fates, selection, node, is_root) {
        fates.keep(node, why);
    } else if fates.is_operators_kind(node) {
        fates.take(node, Role::Resource, evidence);
    } else if selection.helm_records.contains(&node) {
        fates.take(node, Role::HelmRecord, evidence);
    } else {
        fates.take(node, if is_root { Role::Root } else { Role::Install }, evidence);
    }
}

fn why_object_stays<'a>(
    fates: &Fates<'a>,
    selection: &Selection<'a>,
    node: Node<'a>,
    is_root: bool,
) -> Option<&'static str> {
    if helm_keeps(selection, node) {
        Some("Helm was told to keep it")
    } else if fates.is_operators_kind(node) {
        (fates.intent.crd_policy == Some(CrdPolicy::Keep)).then_some("crdPolicy is Keep")
    } else if fates.intent.cleans_up || is_root {
        None
    } else if node.is_any(&builtin::VOLUMES) {
        Some("Orphan keeps volumes and claims")
    } else {
        fates.index.is_custom(node).then_some("Orphan keeps other operators' custom resources")
    }
}

/// A workload, a CRD or a root is not kept for this: the request would be pointless, so a guard blocks it.
fn keep_what_others_own(fates: &mut Fates) {
    for node in fates.with_role(|role| matches!(role, Role::Install | Role::HelmRecord)) {
        if !node.is_any(&builtin::WORKLOADS)
            && let Some(owner) = owner_outside_target(fates, node)
        {
            fates.keep(node, format!("{owner} owns it, and stays"));
        }
    }
}

/// The controlling owner that would make this part of the install again.
pub fn owner_outside_target<'a>(fates: &Fates<'a>, node: Node<'a>) -> Option<Node<'a>> {
    let is_target = |owner| fates.role(owner).is_some_and(Role::is_target) || fates.is_operators_kind(owner);
    fates.index.controller_of(node).filter(|&owner| !is_target(owner) && !owner.is_terminating())
}

/// An install that was matched by other means may be a whole Helm release. Its records then go too,
/// or they would block installing it again.
fn take_records_of_whole_releases(fates: &mut Fates) {
    for (release, records) in releases_with_records_left(fates) {
        if rest_of_release(fates, release).is_empty() {
            records.into_iter().for_each(|record| fates.take(record, Role::HelmRecord, Evidence::HelmRecord(release)));
        }
    }
}

/// The releases that marked some of the install, and whose records do not go.
pub fn releases_with_records_left<'a>(fates: &Fates<'a>) -> Vec<(helm::ReleaseName<'a>, Vec<Node<'a>>)> {
    let install = fates.with_role(|role| matches!(role, Role::Install | Role::Crd));
    let releases: BTreeSet<_> = install.iter().filter_map(|node| helm::release_of(node.object)).collect();
    let with_records = releases.into_iter().map(|release| {
        let mut records = helm::records(fates.index, release.name, release.namespace);
        records.retain(|&record| !fates.goes(record));
        (release, records)
    });
    with_records.filter(|(_, records)| !records.is_empty()).collect()
}

/// What has a release's marks, and was not matched.
pub fn rest_of_release<'a>(fates: &Fates<'a>, release: helm::ReleaseName) -> Vec<Node<'a>> {
    let is_unmatched = |&node: &Node<'a>| {
        !fates.goes(node)
            && fates.why_kept(node).is_none()
            && !fates.is_operators_kind(node)
            && !node.is(builtin::NAMESPACE)
    };
    helm::marked(fates.index, release).into_iter().filter(is_unmatched).collect()
}
