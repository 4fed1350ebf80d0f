//! The second pass: one verdict for each object that the selection reaches.

mod cascade;
pub mod cluster;
mod contents;
pub mod edits;
mod fates;
pub mod hand_over;
pub mod install;
mod leftovers;
pub mod namespace;
mod needs;
mod protection;
mod pruning;
mod reached;
mod remains;
pub mod repairs;
mod shared_crds;
pub mod users;

pub use fates::Fates;
pub use leftovers::calls_install;
pub use protection::why_spared;

use super::{fate::Evidence, intent::Intent, select::Selection};
use crate::{
    api::CrdPolicy,
    index::{Index, Node, Nodes, gitops, references, volumes},
    model::builtin,
    record::{Milestone, Role, Spared},
};

pub fn decide<'a>(index: &'a Index<'a>, intent: &'a Intent<'a>, selection: &Selection<'a>) -> Fates<'a> {
    let mut fates = Fates::new(index, intent, selection.made.clone());
    recall_what_stays(&mut fates);
    if intent.removes_install() {
        install::decide(&mut fates, selection);
        leftovers::take(&mut fates);
    } else if intent.removes_namespaces() {
        contents::decide(&mut fates, selection);
    } else {
        take_named_objects(&mut fates, selection);
    }
    take_companions(&mut fates);
    apply_exceptions(&mut fates);
    if intent.decommissions() {
        cluster::decide(&mut fates);
    }
    fates.is_cleaning_up = are_cleanups_due(&fates);
    users::recall(&mut fates);

    let mut fates = with_cascades(fates);
    namespace::note_what_managers_made(&mut fates);
    namespace::take_if_empty(&mut fates);
    hand_over::find(&mut fates);
    edits::find(&mut fates);
    remains::name(&mut fates);
    fates
}

/// Who uses the operator, and what is needed by all that stays, show only once the cascades are known.
/// Either changes the targets, so those are then traced again.
fn with_cascades(mut targets: Fates) -> Fates {
    loop {
        let mut fates = targets.clone();
        namespace::take_by_policy(&mut fates);
        let mut fates = cascade::spread(fates);
        users::find(&mut fates);
        let users = users::to_delete(&fates);
        let needed = if users.is_empty() { needs::of_what_stays(&fates) } else { Vec::new() };
        if users.is_empty() && needed.is_empty() {
            return fates;
        }
        users.into_iter().for_each(|(user, evidence)| targets.take(user, Role::User, evidence));
        needed.into_iter().for_each(|(node, why)| targets.keep(node, why));
    }
}

/// What an earlier pass spared stays spared, though the owners and inventories that showed why may be gone.
fn recall_what_stays(fates: &mut Fates) {
    for (uid, whys) in fates.intent.record.iter().flat_map(|record| &record.spared) {
        let Some(node) = fates.index.by_uid(uid) else { continue };
        for why in whys {
            match why {
                Spared::Kept(why) | Spared::KeptCrd(why) => fates.keep(node, why),
                Spared::Exempt if fates.intent.cleans_up => drop(fates.exempt.insert(node)),
                Spared::Exempt | Spared::Made => {}
            }
        }
    }
}

fn take_named_objects<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>) {
    for (&node, &evidence) in &selection.matched {
        let is_only_a_name = || {
            node.is(builtin::VOLUME)
                && volumes::is_released(fates.index, node)
                && !volumes::goes_with_claim(fates.index, node)
        };
        if !fates.intent.cleans_up && node.is_any(&builtin::VOLUMES) && !node.is_terminating() && !is_only_a_name() {
            fates.keep(node, "Orphan keeps volumes and claims");
        }
        fates.take(node, Role::Resource, evidence);
        if fates.index.is_custom(node) {
            fates.operator.kinds.insert(node.object.kind.group_kind());
            fates.operator.groups.insert(&node.object.kind.group);
        }
    }
}

fn take_companions(fates: &mut Fates) {
    let Fates { index, intent, .. } = *fates;
    if intent.crd_policy == Some(CrdPolicy::Keep) {
        return;
    }
    let recorded: Vec<_> = intent.recorded(index, |role| role == Role::Companion).into_keys().collect();
    let anchors: Nodes = fates.with_role(Role::is_resource).iter().chain(&recorded).copied().collect();
    let companions = references::companions(index, &anchors, intent.install_namespace());
    // A package's CRDs are install, and need a target that names an install.
    for node in companions.into_iter().chain(recorded).filter(|&node| index.is_custom(node)) {
        fates.take(node, Role::Companion, Evidence::Companion);
    }
}

/// Under `Delete`: sets aside what `orphan` lists, with all that it made.
fn apply_exceptions(fates: &mut Fates) {
    let index = fates.index;
    let listed: Vec<_> = fates.intent.exceptions.iter().flat_map(|filter| filter.matching(index)).collect();
    // What a released object made has lost its owner, but must still be spared.
    let mut pending: Vec<_> = std::mem::take(&mut fates.exempt).into_iter().chain(listed.clone()).collect();
    while let Some(node) = pending.pop() {
        if fates.exempt.insert(node) {
            pending.extend(index.dependents(node).iter().chain(&gitops::applied(index, node).objects));
        }
    }
    for node in listed {
        if fates.role(node) == Some(Role::Install) {
            fates.keep(node, "the request's orphan list names it");
        }
    }
}

/// An object that arrives as its controller stops is owed its cleanup too, so that controller starts again.
fn are_cleanups_due(fates: &Fates) -> bool {
    let Fates { index, intent, .. } = *fates;
    let is_owed = |node: Node, finalizer: &str| {
        !builtin::is_kubernetes_finalizer(finalizer)
            && !intent.lists_as_foreign(finalizer)
            && !intent.forces(index, node, finalizer)
    };
    let awaits_cleanup = |&node: &Node| {
        let is_late = intent.member(&node).is_none_or(|member| member.is_late);
        is_late
            && fates.controller_stops(node)
            && fates.cleans_up(node)
            && node.finalizers.iter().any(|it| is_owed(node, it))
    };
    let were_done = intent.record.is_some_and(|record| record.reached(Milestone::CleanedUp));
    intent.cleans_up && (!were_done || fates.with_role(Role::is_resource).iter().any(awaits_cleanup))
}
