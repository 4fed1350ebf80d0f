//! Names what stays and may belong to the product. None of these hints is enough to remove anything.

use std::collections::BTreeSet;

use super::{Fates, users};
use crate::{
    api::is_part_of_teardown,
    audit,
    index::{
        Node, Nodes, helm, naming, rbac,
        serving::{Claim, Serving},
        templates,
    },
    model::builtin,
    plan::{
        fate::{Fate, Strength},
        intent::Install,
    },
    record::Role,
};

const NO_EVIDENCE: &str = "but nothing shows that it is part of the install";

type Hints<'a> = Vec<(Node<'a>, String)>;

pub fn name(fates: &mut Fates) {
    let (index, intent) = (fates.index, fates.intent);
    if fates.takes_nothing() {
        return;
    }
    let mut hints = Hints::from_iter(fates.install_namespace().map(|it| (it, "namespacePolicy keeps it".into())));
    // The first plan is the one that the record and the status keep.
    if !intent.has_started() {
        hints.extend(
            users::staying(fates)
                .into_iter()
                .map(|it| (it.node, format!("{}, and is left without its controller", it.how))),
        );
        let classes = fates.offers.iter().flat_map(|offer| &offer.classes);
        hints.extend(classes.map(|&class| (class, "its controller goes, so it will serve nothing".into())));
        if let Some(install) = intent.install() {
            let homes = install.homes().into_iter().filter_map(|name| index.find(builtin::NAMESPACE, "", name));
            hints.extend(homes.map(|home| (home, "only the install namespace is ever deleted with an install".into())));
            hints.extend([crds(fates), other_releases(fates), around_controllers(fates, install)].concat());
        }
    }
    // These say the least, so they come last.
    if !intent.has_started() && !intent.decommissions() {
        hints.extend(leftovers(fates));
    }
    for (node, why) in hints {
        if !is_part_of_teardown(&node) && !builtin::is_namespace_default(&node) && !builtin::is_bootstrapped(&node) {
            fates.propose(node, Fate::stays(Strength::Unproven, why));
        }
    }
}

/// What a scan would list after this removal, and does not yet. Other hints and guards cover the remaining sorts.
fn leftovers<'a>(fates: &Fates<'a>) -> Hints<'a> {
    let (index, takes) = (fates.index, |kinds: &[_]| fates.index.of_any(kinds).any(|node| fates.goes(node)));
    let look = |is_after: bool| {
        let (goes, mut found) = (|node| is_after && fates.goes(node), Vec::new());
        if takes(&[builtin::SERVICE_ACCOUNT]) {
            found.extend(audit::rights::bindings(index, goes));
        }
        if takes(&[builtin::CRD]) {
            found.extend(audit::rights::roles(index, goes));
        }
        if fates.intent.removes_install() && takes(&builtin::SERVERS) {
            found.extend(audit::taints::find(index, goes));
        }
        found.into_iter().map(|it| (it.node, it.message)).collect::<BTreeSet<_>>()
    };
    let after = look(true);
    let before = if after.is_empty() { BTreeSet::new() } else { look(false) };
    let unserved = fates.served.keys().map(|&crd| (crd, "its controller goes with the namespace".into()));
    after.difference(&before).map(|(node, why)| (*node, format!("afterwards {why}"))).chain(unserved).collect()
}

fn crds<'a>(fates: &Fates<'a>) -> Hints<'a> {
    let (index, serving, mut hints) = (fates.index, Serving::new(fates.index), Hints::new());
    let controllers = fates.controllers();
    let groups: BTreeSet<_> = controllers.iter().flat_map(|&it| rbac::groups_watched_by(index, it)).collect();
    let namings: Vec<_> = controllers.iter().map(|&controller| serving.naming(controller)).collect();
    for crd in index.of(builtin::CRD).filter(|&crd| !fates.goes(crd) && fates.why_kept(crd).is_none()) {
        let group = crate::model::group_of_crd(&crd.name);
        let is_named = namings.iter().any(|naming| naming.is_after_group(group, false));
        if !is_named && !groups.contains(group) {
            continue;
        }
        let (ours, others): (Vec<_>, Vec<_>) = serving.servers(crd).into_iter().partition(|&(it, _)| fates.goes(it));
        let is_served = ours.iter().any(|&(_, claim)| claim > Claim::Implements);
        match others.first() {
            Some((other, _)) if is_served => hints.push((crd, format!("another product serves it too ({other})"))),
            None if is_served => hints.push((crd, "its controller goes, but the target does not name it".into())),
            None if is_named => hints.push((crd, format!("its group resembles the controller's name, {NO_EVIDENCE}"))),
            _ => {}
        }
    }
    hints
}

/// A release that held one of the operator's objects. With no workload of its own, it was only for those.
fn other_releases<'a>(fates: &Fates<'a>) -> Hints<'a> {
    let (index, mut hints) = (fates.index, Hints::new());
    let resources = fates.with_role(Role::is_resource).into_iter().filter(|it| it.owners.is_empty());
    for release in resources.filter_map(|node| helm::release_of(node.object)).collect::<BTreeSet<_>>() {
        let (records, rest) = (helm::records(index, release.name, release.namespace), helm::marked(index, release));
        if records.iter().any(|&record| fates.goes(record)) {
            continue;
        }
        let rest = if rest.iter().any(|it| it.is_any(&builtin::WORKLOADS)) { Nodes::new() } else { rest };
        let why = format!("it is part of {release}, which stays without the operator's objects");
        hints.extend(records.into_iter().chain(rest).map(|node| (node, why.clone())));
    }
    hints
}

fn around_controllers<'a>(fates: &Fates<'a>, install: &Install<'a>) -> Hints<'a> {
    let (index, controllers, mut hints) = (fates.index, fates.controllers(), Hints::new());
    let is_unexplained = |node: &Node<'a>| {
        let is_anothers = helm::release_of(node).is_some() || helm::is_record(node) || !node.owners.is_empty();
        !fates.goes(*node)
            && !is_anothers
            && !builtin::is_plumbing(node)
            && !fates.is_operators_kind(*node)
            && !fates.made.contains(node)
    };
    for &controller in &controllers {
        let needs = templates::needs(index, controller)
            .into_iter()
            .filter(|it| it.kind.namespaced || !it.name.starts_with("system-"));
        hints.extend(needs.map(|node| (node, "the controller uses it, but a user may have made it".into())));
    }

    for owner in fates.with_role(|role| role == Role::Install) {
        let why = format!("its owner {owner} goes, {NO_EVIDENCE}");
        hints.extend(
            index.dependents(owner).iter().filter(|it| !fates.made.contains(it)).map(|&node| (node, why.clone())),
        );
    }

    let stems: BTreeSet<_> = controllers.iter().filter_map(|it| naming::stem(&it.object.name)).collect();
    let has_stem = |node: &Node| stems.iter().any(|stem| node.name.contains(stem));
    let mut near = Hints::new();
    for home in install.homes() {
        let is_neighbour = |it: &Node<'a>| {
            it.is_any(&builtin::SERVERS) && !fates.goes(*it) && !fates.made.contains(it) && !has_stem(it)
        };
        let is_named_alike =
            stems.iter().any(|stem| naming::words(home).iter().any(|word| naming::has(&naming::words(stem), word)));
        let is_its_own = !builtin::is_system_namespace(home)
            && (is_named_alike || !index.within(home).any(|node| is_neighbour(&node)));
        let inside = index.within(home).filter(is_unexplained).filter(|node| is_its_own || has_stem(node));
        near.extend(inside.map(|node| (node, format!("it is in the install's namespace, {NO_EVIDENCE}"))));
    }
    let has_labels = |node: &Node| install.parts.iter().any(|part| part.selector_matches(node));
    for node in index.all().filter(has_labels).filter(is_unexplained) {
        hints.push((
            node,
            "it has the install's labels, but a selector does not reach its namespace or its kind".into(),
        ));
    }
    let cluster_wide = index.kinds().iter().filter(|kind| builtin::is_cluster_install(kind.definition()));
    let cluster_wide = cluster_wide.flat_map(|kind| index.nodes_of(kind)).filter(|node| !node.is(builtin::CRD));
    let local_api = |node: &Node| node.labels.get("kube-aggregator.kubernetes.io/automanaged").is_some();
    for node in cluster_wide.filter(is_unexplained).filter(|node| has_stem(node) && !local_api(node)) {
        near.push((node, format!("its name resembles the controller's, {NO_EVIDENCE}")));
    }

    let accounts: Nodes = near
        .iter()
        .map(|(node, _)| *node)
        .filter(|it| it.is(builtin::SERVICE_ACCOUNT) && !builtin::is_namespace_default(it))
        .collect();
    let in_use: Nodes = controllers.iter().filter_map(|&it| rbac::account_of(index, it)?.find(index)).collect();
    for node in index.of_any(&builtin::BINDINGS).filter(|&node| !fates.goes(node) && !fates.made.contains(&node)) {
        let Some(binding) = rbac::binding(index, node) else { continue };
        let bound = || binding.accounts.iter().filter_map(|account| account.find(index));
        if bound().any(|account| fates.role(account) == Some(Role::Install) || in_use.contains(&account)) {
            hints.push((node, "it gives rights to an account of the install, but may serve others too".into()));
        } else if bound().any(|account| accounts.contains(&account)) {
            let why = "it gives rights to an account that stays in the install's namespace";
            near.extend([node].into_iter().chain(binding.role).map(|node| (node, why.into())));
        }
    }
    hints.extend(near);
    hints
}
