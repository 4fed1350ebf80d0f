//! The first pass: what the target matches, each with its evidence.

mod helm;
mod namespaces;
mod ownership;
mod second_install;
mod selection;

pub use selection::Selection;

use super::{
    fate::Evidence,
    findings::Findings,
    intent::{Filter, Install, Intent, Part, Target},
};
use crate::{
    api::{Reason, is_part_of_teardown},
    index::{Index, Node, references},
    model::{GroupKind, builtin, group_of_crd},
    record::{Action, Role, Spared},
    text::{did_you_mean, fits, some_of},
};

pub fn select<'a>(index: &Index<'a>, intent: &Intent<'a>) -> (Selection<'a>, Findings) {
    let (mut selection, mut findings) = (Selection::default(), Findings::default());
    recall_what_was_made(index, intent, &mut selection);
    match &intent.target {
        Target::Objects(filters) => match_objects(index, intent, filters, &mut selection),
        Target::Namespaces(wanted) => {
            namespaces::select(index, intent, wanted, &mut selection, &mut findings);
            return (selection, findings);
        }
        Target::Cluster(_) | Target::Entries(_) => {}
        Target::Install(install) => {
            match_labels_and_names(index, install, &mut selection);
            if !intent.has_started() {
                second_install::spare(index, install, &mut selection);
                for part in &install.parts {
                    helm::match_release(index, part, &mut selection, &mut findings);
                    match_workloads(index, part, &mut selection, &mut findings);
                }
            }
            match_roots(index, intent, install, &mut selection, &mut findings);
            keep_to_the_record(index, intent, &mut selection);
        }
    }
    refuse_teardown_itself(&mut selection, &mut findings);
    if intent.removes_install() {
        ownership::follow(index, intent, &mut selection);
    }
    (selection, findings)
}

/// Detaching erases the owners that showed it.
fn recall_what_was_made<'a>(index: &Index<'a>, intent: &Intent, selection: &mut Selection<'a>) {
    let Some(record) = intent.record else { return };
    let noted = record.spared.iter().filter(|(_, whys)| whys.contains(&Spared::Made)).map(|(uid, _)| uid);
    let is_target = |uid| record.members.get(uid).is_some_and(|member: &crate::record::Member| member.role.is_target());
    let detached = record.changes.keys().filter(|&uid| record.change(uid, Action::Detach).is_some() && !is_target(uid));
    selection.made.extend(noted.chain(detached).filter_map(|uid| index.by_uid(uid)));
}

fn match_objects<'a>(index: &Index<'a>, intent: &Intent, filters: &[Filter], selection: &mut Selection<'a>) {
    let named: Vec<_> = if intent.has_started() {
        intent.recorded(index, |role| role == Role::Resource).into_keys().collect()
    } else {
        filters.iter().flat_map(|filter| filter.matching(index)).collect()
    };
    named.into_iter().for_each(|node| selection.add(node, Evidence::Named));
}

fn match_labels_and_names<'a>(index: &Index<'a>, install: &Install<'a>, selection: &mut Selection<'a>) {
    let home = install.namespace;
    for crd in index.of(builtin::CRD) {
        let group = group_of_crd(&crd.name);
        let by_profile = install.known_profiles().find(|(_, profile)| profile.install.has_group(group));
        let by_request = install.api_groups.iter().any(|pattern| fits(pattern, group)).then_some(Evidence::ApiGroup);
        let by_name = install.crds.contains(&crd.name).then_some(Evidence::NamedCrd);
        if let Some(evidence) = by_name.or(by_request).or(by_profile.map(|(name, _)| Evidence::Profile(name))) {
            selection.add(crd, evidence);
            selection.named_crds.insert(crd);
        }
    }

    let cluster_wide = index.kinds().iter().filter(|kind| builtin::is_cluster_install(kind.definition()));
    let at_home = install.homes().into_iter().flat_map(|namespace| index.within(namespace));
    for node in cluster_wide.flat_map(|kind| index.nodes_of(kind)).chain(at_home) {
        let is_in_reach = |namespace: Option<&str>| node.namespace.is_empty() || namespace == Some(&node.namespace);
        if install.parts.iter().any(|part| is_in_reach(part.namespace) && part.selector_matches(&node)) {
            selection.add(node, Evidence::Selector);
        } else if let Some((name, _)) =
            install.known_profiles().find(|(_, it)| is_in_reach(home) && it.install.selects(&node, home))
        {
            selection.add(node, Evidence::Profile(name));
        }
    }

    for (name, profile) in install.known_profiles() {
        for pattern in &profile.install.objects {
            let is_in_reach = |node: &Node| {
                node.namespace.is_empty() || pattern.namespace.is_some() || Some(&*node.namespace) == home
            };
            for node in index.of(pattern.group_kind()).filter(|node| pattern.matches(node, home) && is_in_reach(node)) {
                selection.add(node, Evidence::Profile(name));
                if node.is(builtin::CRD) {
                    selection.named_crds.insert(node);
                }
            }
        }
    }
}

fn match_workloads<'a>(index: &Index<'a>, part: &Part, selection: &mut Selection<'a>, findings: &mut Findings) {
    let namespace = part.namespace.unwrap_or_default();
    for (kind, name) in part.workloads.iter().filter_map(|workload| workload.split_once('/')) {
        match builtin::WORKLOADS.into_iter().find(|it| it.kind == kind).and_then(|it| index.find(it, namespace, name)) {
            Some(workload) => selection.add(workload, Evidence::NamedWorkload),
            None => {
                let hint = did_you_mean(
                    name,
                    index.of_any(&builtin::SERVERS).filter(|it| it.namespace == namespace).map(|it| &*it.object.name),
                );
                findings.unmatched.push(format!("There is no {kind} {name} in the namespace {namespace}.{hint}"));
            }
        }
    }
}

fn match_roots<'a>(
    index: &Index<'a>,
    intent: &Intent,
    install: &Install,
    selection: &mut Selection<'a>,
    findings: &mut Findings,
) {
    for root in install.roots {
        let namespace = root.namespace.as_deref().or(install.namespace).unwrap_or_default();
        match index.find(GroupKind::new(&root.group, &root.kind), namespace, &root.name) {
            Some(node) if intent.is_planned(&node) => {
                selection.add(node, Evidence::NamedRoot);
                selection.roots.insert(node);
            }
            None if !intent.has_started() => {
                findings
                    .unmatched
                    .push(format!("No {} {} was found in the group \"{}\".", root.kind, root.name, root.group));
            }
            _ => {}
        }
    }
    for node in references::companions(index, &selection.roots, install.namespace) {
        selection.add(node, Evidence::Companion);
        if index.is_custom(node) && intent.is_planned(&node) {
            selection.roots.insert(node);
        }
    }
    for root in selection.roots.clone() {
        for node in references::deleted_by_cleanup(index, root) {
            selection.add(node, Evidence::CleanupOf(root));
        }
    }
}

/// Once writing has begun, the install is what the record says.
fn keep_to_the_record<'a>(index: &Index<'a>, intent: &Intent, selection: &mut Selection<'a>) {
    let Some(record) = intent.record else { return };
    selection.matched.retain(|node, _| intent.is_planned_target(node));
    for (node, role) in intent.recorded(index, Role::is_install) {
        selection.add(node, Evidence::Recorded);
        if role == Role::Root {
            selection.roots.insert(node);
        } else if role == Role::HelmRecord {
            selection.helm_records.insert(node);
        }
    }
    let kept_crds = record.spared.iter().filter(|(_, whys)| whys.iter().any(|why| matches!(why, Spared::KeptCrd(_))));
    kept_crds.filter_map(|(uid, _)| index.by_uid(uid)).for_each(|crd| selection.add(crd, Evidence::Recorded));
}

fn refuse_teardown_itself(selection: &mut Selection, findings: &mut Findings) {
    let ours: Vec<_> =
        selection.matched.extract_if(.., |node, _| is_part_of_teardown(node)).map(|(node, _)| node).collect();
    if !ours.is_empty() {
        let message = format!("the target names part of teardown itself: {}", some_of(ours));
        let remedy = "Make a request with a narrower target. To remove teardown itself, use the tool that installed it";
        findings.block_request(Reason::OwnInstall, message, remedy);
    }
}
