//! The operator's users: objects outside the target that rely on it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Fates, why_spared};
use crate::{
    api::InUsePolicy,
    index::{Node, Nodes, classes, naming::registered_domain, templates},
    model::{GroupKind, builtin, group_of_crd},
    plan::{fate::Evidence, finalizers},
    record::Role,
};

pub const NEVER_DELETED: [GroupKind; 4] = [builtin::NAMESPACE, builtin::NODE, builtin::CRD, builtin::VOLUME];

/// One that stays, as things stand.
pub struct User<'a> {
    pub node: Node<'a>,
    /// How it relies on the operator, as a clause.
    pub how: String,
    pub evidence: Evidence<'a>,
}

/// Those that an earlier plan set out to delete, unless the request has been softened since.
pub(super) fn recall(fates: &mut Fates) {
    let Fates { index, intent, .. } = *fates;
    for node in intent.recorded(index, |role| role == Role::User).into_keys() {
        if intent.in_use_policy == InUsePolicy::Delete && why_spared(fates, node).is_none() {
            fates.take(node, Role::User, Evidence::Recorded);
        }
    }
}

pub(super) fn find(fates: &mut Fates) {
    // A class that the request names by itself is the user's word.
    let goes = |node| match fates.namespace_around(node) {
        Some(namespace) => !namespace.is_terminating(),
        None => fates.role(node).is_some_and(|role| role != Role::Resource),
    };
    let offers = if fates.takes_nothing() || fates.intent.decommissions() {
        Vec::new()
    } else {
        classes::offers(fates.index, goes)
    };
    fates.users =
        offers.iter().enumerate().flat_map(|(place, it)| it.users.iter().map(move |&user| (user, place))).collect();
    fates.offers = offers;
}

pub fn staying<'a>(fates: &Fates<'a>) -> Vec<User<'a>> {
    let by_class = fates.users.iter().map(|(&node, &place)| {
        let offer = &fates.offers[place];
        User {
            node,
            how: format!("it relies on {}", offer.title),
            evidence: Evidence::Uses(offer.classes.first().copied()),
        }
    });
    let held = if fates.intent.cleans_up { finalizers::held_bystanders(fates) } else { Vec::new() };
    // A controller often names a finalizer after the object for which it puts it there, and whose cleanup removes it.
    let targets = if held.is_empty() { Vec::new() } else { fates.with_role(Role::is_resource) };
    let names: HashSet<_> =
        targets.iter().filter(|&&it| it.is_held() && fates.cleans_up(it)).map(|it| &*it.object.name).collect();
    let is_for_a_target = |finalizer: &str| {
        let path = finalizer.split_once('/').map_or("", |(_, path)| path);
        path.match_indices('-').any(|(at, _)| names.contains(&path[at + 1..]))
    };
    let mut verdicts = HashMap::new();
    let by_finalizer = held.into_iter().filter(|node| !fates.users.contains_key(node)).filter_map(|node| {
        let own = finalizers::operators(fates, node).into_iter().rfind(|it| !is_for_a_target(it));
        let finalizer = own.or_else(|| suspect_finalizer(fates, node, &mut verdicts))?;
        Some(User { node, how: format!("it holds the finalizer {finalizer}"), evidence: Evidence::HoldsFinalizer })
    });
    by_class
        .chain(by_finalizer)
        .chain(served(fates))
        .filter(|user| !fates.goes(user.node) && !fates.exempt.contains(&user.node))
        .collect()
}

/// The objects, wherever they are, of the kinds that are served from a target namespace, and those
/// that hold a finalizer in such a kind's group.
pub fn served<'a>(fates: &Fates<'a>) -> Vec<User<'a>> {
    let (index, mut controllers) = (fates.index, BTreeMap::new());
    let mut by_group = HashMap::new();
    for (crd, workload) in fates.served.iter().filter_map(|(crd, all)| Some((crd, *all.first()?))) {
        by_group.insert(group_of_crd(&crd.object.name), workload);
        let kinds = index.kinds_in(group_of_crd(&crd.name)).iter().filter(|it| it.definition().resource() == crd.name);
        controllers.extend(kinds.flat_map(|kind| index.nodes_of(kind)).map(|node| (node, workload)));
    }
    for node in index.all().filter(|node| !by_group.is_empty() && node.is_held() && !index.is_custom(*node)) {
        let mut groups = node.finalizers.iter().filter_map(|it| finalizers::group_of(fates, it));
        controllers.extend(groups.find_map(|group| by_group.get(group)).map(|&workload| (node, workload)));
    }
    let user =
        |(node, workload)| User { node, how: format!("{workload} serves it"), evidence: Evidence::ServedBy(workload) };
    controllers.into_iter().filter(|(node, _)| !fates.users.contains_key(node)).map(user).collect()
}

/// `verdicts` keeps, for each finalizer, whether nobody else could be serving it.
fn suspect_finalizer<'a>(fates: &Fates<'a>, node: Node<'a>, verdicts: &mut HashMap<&'a str, bool>) -> Option<String> {
    let is_nobody_elses = |finalizer: &str| {
        let domain = registered_domain(builtin::finalizer_domain(finalizer));
        let mut others = fates.index.of(builtin::CRD).filter(|crd| !fates.operator.crds.contains(crd));
        others.all(|crd| registered_domain(group_of_crd(&crd.name)) != domain)
            && !finalizers::another_install_serves(fates, finalizer)
    };
    let mut unexplained = finalizers::unexplained(fates, node).into_iter().map(|(_, finalizer)| finalizer);
    let is_suspect = |&finalizer: &&'a str| {
        finalizers::is_suspect(fates, node, finalizer)
            && !finalizers::is_foreign_on(fates, node, finalizer)
            && *verdicts.entry(finalizer).or_insert_with(|| is_nobody_elses(finalizer))
    };
    unexplained.find(is_suspect).map(String::from)
}

/// Whether it may as well rely on some other controller.
pub fn is_in_doubt<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    fates.users.get(&node).is_some_and(|&place| fates.offers[place].is_a_guess())
        && finalizers::operators(fates, node).is_empty()
}

/// A volume goes only by way of its claim. A claim that the install mounts is held until its driver has stopped.
pub fn deletable<'a>(fates: &Fates<'a>) -> Vec<User<'a>> {
    let mut users = staying(fates);
    let controllers = if users.is_empty() { Vec::new() } else { fates.controllers() };
    let running = fates.index.descendants(controllers.iter().copied(), |it| it.is_any(&builtin::WORKLOADS));
    let mounted: Nodes =
        running.into_iter().chain(controllers).flat_map(|it| templates::needs(fates.index, it)).collect();
    users.retain(|&User { node, .. }| {
        let is_held = node.is(builtin::CLAIM) && mounted.contains(&node);
        !node.is_any(&NEVER_DELETED) && !is_held && !is_in_doubt(fates, node) && why_spared(fates, node).is_none()
    });
    users
}

/// One that comes after the first write was not approved, so it blocks instead.
pub(super) fn to_delete<'a>(fates: &Fates<'a>) -> Vec<(Node<'a>, Evidence<'a>)> {
    if fates.intent.in_use_policy != InUsePolicy::Delete || fates.intent.has_started() {
        return Vec::new();
    }
    deletable(fates).into_iter().map(|user| (user.node, user.evidence)).collect()
}
