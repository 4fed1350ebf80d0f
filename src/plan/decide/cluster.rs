//! What goes before a cluster is destroyed: whatever holds something outside, and what would make that again.

use std::collections::{BTreeMap, BTreeSet};

use super::Fates;
use crate::{
    api::{is_part_of_teardown, profile::Outside},
    index::{Index, Node, Nodes, finalizers::has_cleanup, labels::LabelMatcher, outside, rbac, volumes},
    model::{GroupKind, Obj, OwnerReference, builtin},
    plan::fate::{Evidence, Fate, Strength},
    record::Role,
};

pub(super) fn decide(fates: &mut Fates) {
    let index = fates.index;
    fates.platform = rbac::cluster_watchers(index).into_iter().chain(index.of(builtin::DAEMON_SET)).collect();
    keep_exceptions(fates);

    let mut going = Vec::new();
    for node in index.all().filter(|node| !is_part_of_teardown(node)) {
        match outside::held_by(index, node) {
            _ if node.is(builtin::CLAIM) => going.push((node, Evidence::HoldsOutside)),
            Some(_) if node.is(builtin::VOLUME) => decide_volume(fates, node),
            Some(_) if node.is_terminating() => going.push((node, Evidence::UnderWay)),
            Some(_) if !has_cleanup(index, node) => {}
            Some(what) => match why_it_lasts(index, node, what) {
                Some(why) => name(fates, node, why),
                None => going.push((node, Evidence::HoldsOutside)),
            },
            None if has_unasked_finalizer(index, node) => name(
                fates,
                node,
                "its finalizer's cleanup is not run, since its kind is not known to hold anything outside".into(),
            ),
            None => {}
        }
    }
    going.retain(|&(node, _)| fates.why_kept(node).is_none());

    let claims: Nodes = going.iter().map(|&(node, _)| node).filter(|node| node.is(builtin::CLAIM)).collect();
    for namespace in claims.iter().map(|claim| &claim.object.namespace).collect::<BTreeSet<_>>() {
        fates.mounts.extend(volumes::users(index, namespace).into_iter().filter(|(claim, _)| claims.contains(claim)));
    }
    going.extend(fates.mounts.iter().map(|&(claim, user)| (user, Evidence::Mounts(claim))));
    let makers = going
        .iter()
        .flat_map(|&(node, _)| makers(index, node).into_iter().map(move |it| (it, Evidence::WouldRemake(node))));
    for (node, evidence) in going.iter().copied().chain(makers) {
        // By the reference, since an owner that has just gone leaves its Pods to the garbage collector too.
        let is_workload = |it: &OwnerReference| builtin::WORKLOADS.contains(&GroupKind::of(&it.api_version, &it.kind));
        let is_collected = node.is_any(&builtin::WORKLOADS) && node.owners.iter().any(is_workload);
        if !is_collected && !is_part_of_teardown(&node) {
            fates.take(node, Role::Resource, evidence);
        }
    }

    let custom: Vec<_> = fates.with_role(Role::is_resource).into_iter().filter(|&it| index.is_custom(it)).collect();
    fates.suppliers = outside::suppliers(index, &custom);
    take_budgets(fates);
}

/// A Pod that is evicted may have nowhere to go, and its budget would then hold up the next eviction for ever.
fn take_budgets(fates: &mut Fates) {
    let index = fates.index;
    let goes = |&node: &Node| fates.suppliers.contains_key(&node) || index.owners(node).any(|owner| fates.goes(owner));
    let drained: Nodes = index.of(builtin::NODE).filter(goes).collect();
    for budget in index.of(builtin::DISRUPTION_BUDGET).filter(|it| !drained.is_empty() && !is_part_of_teardown(it)) {
        let Some(selector) = LabelMatcher::new(&index.body(budget)["spec"]["selector"]) else { continue };
        let pods = index.kind(builtin::POD).map_or(&[][..], |pods| index.nodes_in(pods, &budget.namespace));
        let mut hosts =
            pods.iter().filter(|it| selector.matches(&it.labels)).filter_map(|&it| outside::host(index, it));
        let Some(host) = hosts.find(|host| drained.contains(host)) else { continue };
        if budget.owners.is_empty() && index.catalog.mark_on(&budget).is_none() {
            fates.take(budget, Role::Resource, Evidence::GuardsPodOn(host));
        } else {
            name(fates, budget, format!("it would be made again, and can hold up the drain of {host}"));
        }
    }
}

/// What `orphan` lists is simply left. If its deletion has begun, it is released instead.
fn keep_exceptions(fates: &mut Fates) {
    for node in fates.exempt.clone().into_iter().filter(|node| !node.is_terminating() && !builtin::is_plumbing(node)) {
        fates.keep(node, "the request's orphan list names it, or the object that made it");
        for owner in fates.index.ancestors(node).into_iter().filter(|it| it.is_held() && !it.is_terminating()) {
            fates.keep(owner, format!("its cleanup could take {node}, which orphan lists"));
        }
    }
}

/// One that has a claim follows that.
fn decide_volume<'a>(fates: &mut Fates<'a>, volume: Node<'a>) {
    let index = fates.index;
    if !volumes::goes_with_claim(index, volume) {
        name(fates, volume, "its reclaim policy keeps it, and its data".into());
    } else if volumes::is_released(index, volume) && !fates.exempt.contains(&volume) {
        fates.take(volume, Role::Collected, Evidence::UnderWay);
    } else {
        name(fates, volume, "no claim that goes is bound to it, so its driver does not delete it".into());
    }
}

fn why_it_lasts<'a>(index: &Index<'a>, node: Node<'a>, what: Outside) -> Option<String> {
    // A platform keeps such an object for each node, or for a Service of its own.
    let is_platforms = |it: &Node| builtin::is_system_namespace(&it.namespace) && index.catalog.mark_on(it).is_some();
    let keeper = index.owners(node).find(|it| it.is(builtin::NODE) || (what == Outside::Other && is_platforms(it)));
    if let Some(owner) = keeper {
        return Some(format!("it would be made again for as long as {owner} exists, and goes with that"));
    }
    // A network plugin, say, must outlast every cleanup.
    let mut parts = index.descendants([node], |_| true).into_iter();
    let part = parts.find(|it| it.is_any(&[builtin::CRD, builtin::DAEMON_SET]))?;
    Some(format!("it installs {part}, which goes with the cluster, so its cleanup is not run"))
}

fn has_unasked_finalizer(index: &Index, node: Node) -> bool {
    let follows_its_owner = !node.owners.is_empty() || node.is_any(&[builtin::POD, builtin::VOLUME_ATTACHMENT]);
    node.is_held() && !index.is_custom(node) && !follows_its_owner
}

fn name<'a>(fates: &mut Fates<'a>, node: Node<'a>, why: String) {
    fates.propose(node, Fate::stays(Strength::Unproven, why));
}

/// Its owners and theirs, short of those that are never deleted.
fn makers<'a>(index: &Index<'a>, node: Node<'a>) -> Nodes<'a> {
    let (mut pending, mut found) = (vec![node], Nodes::new());
    while let Some(node) = pending.pop() {
        let may_go = |&owner: &Node| !stays_to_the_end(index, owner) && !owner.is(builtin::NODE);
        pending.extend(index.owners(node).filter(may_go).filter(|&owner| found.insert(owner)));
    }
    found
}

fn stays_to_the_end(index: &Index, node: Node) -> bool {
    node.is_any(&builtin::CONTAINERS) || index.known(node).manages.is_some() || index.known(node).installs
}

/// The record notes each node that is to go, so that this can be told afterwards.
pub fn have_nodes_begun_to_go(fates: &Fates) -> bool {
    let mut nodes = fates.intent.members().filter(|member| member.id.group_kind() == builtin::NODE);
    nodes.any(|member| fates.index.by_uid(&member.id.uid).is_none_or(|node| node.is_terminating()))
}

/// Whether no cascade may take it.
pub(super) fn goes_with_the_cluster<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    fates.intent.decommissions() && (stays_to_the_end(fates.index, node) || fates.platform.contains(&node))
}

pub fn losses(fates: &Fates) -> BTreeMap<Outside, Vec<Obj>> {
    let (index, mut losses) = (fates.index, BTreeMap::<_, Vec<_>>::new());
    let machines = fates.suppliers.iter().filter(|(it, _)| it.is(builtin::NODE)).flat_map(|(_, all)| all);
    let owners = index.of(builtin::NODE).flat_map(|node| index.owners(node));
    let machines: Nodes = machines.copied().chain(owners).collect();
    let pollers = if fates.intent.decommissions() { outside::pollers(index) } else { Vec::new() };
    let removes_records = pollers.is_empty() || pollers.iter().any(|poller| poller.why_idle.is_none());
    for (node, _) in fates.all_going().filter(|&(node, _)| fates.intent.decommissions() && fates.cleans_up(node)) {
        if let Some(what) = outside::held_by(index, node).filter(|_| has_cleanup(index, node)) {
            if what == Outside::DnsRecords && !removes_records {
                continue;
            }
            losses
                .entry(if machines.contains(&node) { Outside::Instances } else { what })
                .or_default()
                .push(node.object.clone());
        }
    }
    losses
}
