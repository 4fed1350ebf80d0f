//! What a GitOps tool that goes has applied, and what `handOver` leaves with no manager.

use super::Fates;
use crate::{
    api::{is_part_of_teardown, profile::Manages},
    index::{Node, Nodes, gitops, helm},
    model::{Kind, builtin},
    plan::fate::{Fate, Strength},
};

#[derive(Clone, Default)]
pub struct Applied<'a> {
    /// The managers that applied it, and are still there.
    pub by: Vec<Node<'a>>,
    pub ways: Vec<&'a Manages>,
}

/// The ways of applying that the tool has, if its profile names its field managers.
pub fn ways<'a>(fates: &Fates<'a>) -> Vec<&'a Manages> {
    let selected = fates.intent.profiles().flat_map(|profile| &profile.kinds).filter_map(|rule| rule.manages.as_ref());
    let served = fates.operator.kinds.iter().filter_map(|&kind| fates.index.kind(kind)?.known.manages);
    let mut ways: Vec<&Manages> = Vec::new();
    for way in selected.chain(served).filter(|way| !way.field_managers.is_empty()) {
        if !ways.contains(&way) {
            ways.push(way);
        }
    }
    ways
}

pub(super) fn find(fates: &mut Fates) {
    let Fates { index, intent, .. } = *fates;
    if !intent.removes_install() || intent.cleans_up || (intent.hand_over.is_none() && intent.has_started()) {
        return;
    }
    for way in ways(fates) {
        let kinds = || index.kinds().iter().filter(|kind| kind.known.manages == Some(way));
        let managers: Vec<_> = kinds().flat_map(|kind| index.nodes_of(kind)).collect();
        let mut found = Vec::new();
        for &manager in managers.iter().filter(|&&manager| fates.controller_stops(manager)) {
            let applied = gitops::applied(index, manager).objects.into_iter();
            found.extend(applied.filter(|&it| gitops::is_marked_by(it, manager, way)).map(|it| (it, Some(manager))));
        }
        // Where the tool had gone before, only its marks are left to go by. Otherwise those of a manager that
        // is not here may be from another cluster.
        let were_here = || {
            let recorded: std::collections::BTreeSet<_> =
                intent.members().map(|member| member.id.group_kind()).collect();
            recorded
                .into_iter()
                .any(|it| index.catalog.about(&Kind::new(it.group, "", it.kind, "", true)).manages == Some(way))
        };
        let had_managers = !managers.is_empty() || were_here();
        if !had_managers && intent.hand_over.is_some() {
            found.extend(
                index.all().filter(|it| way.mark_on(it).is_some() && it.owners.is_empty()).map(|it| (it, None)),
            );
        }
        found.retain(|&(it, _)| {
            !fates.goes(it) && !it.is_terminating() && !builtin::is_plumbing(&it) && !is_part_of_teardown(&it)
        });
        for (node, manager) in found {
            let applied = fates.applied.entry(node).or_default();
            applied.by.extend(manager);
            applied.ways.push(way);
        }
    }
    if let Some(heir) = intent.hand_over.filter(|_| !intent.has_started()) {
        name_what_is_uncovered(fates, heir);
    }
}

fn name_what_is_uncovered(fates: &mut Fates, heir: &str) {
    let index = fates.index;
    let managers =
        index.kinds().iter().filter(|kind| kind.known.manages.is_some()).flat_map(|kind| index.nodes_of(kind));
    let staying = managers.filter(|&manager| !fates.controller_stops(manager));
    let covered: Nodes = staying.flat_map(|manager| gitops::applied(index, manager).objects).collect();
    let mut named = Vec::new();
    for (&node, applied) in &fates.applied {
        let has_heir = || index.field_owners(node).iter().any(|entry| entry["manager"] == heir);
        if node.is_any(&builtin::WORKLOADS) && !covered.contains(&node) && !has_heir() {
            named.push((node, format!("no other manager covers it, and {heir} has never applied it")));
        }
        let storage = applied.by.iter().find_map(|&manager| gitops::helm_storage_namespace(index, manager));
        if let Some((storage, release)) = storage.zip(helm::release_of(node.object)) {
            let latest = helm::records(index, release.name, &storage).into_iter().max_by_key(|it| it.created);
            named.extend(latest.map(|record| (record, format!("{release} stays, and helm list goes on showing it"))));
        }
    }
    named.into_iter().for_each(|(node, why)| fates.propose(node, Fate::stays(Strength::Unproven, why)));
}
