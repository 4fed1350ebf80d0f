//! The products that a profile describes.

use std::collections::BTreeSet;

use super::{Found, target::helm_target};
use crate::{
    api::{Target, profile::ProfileSpec},
    index::{Index, Node, Nodes, helm::release_of, rbac, templates},
    model::{builtin, group_of_crd},
};

pub fn find<'a>(index: &Index<'a>, crds: &Nodes<'a>) -> Vec<Found<'a>> {
    let (mut left, mut found) = (crds.clone(), Vec::new());
    for (name, profile) in index.catalog.iter() {
        let is_its = |crd: &Node| {
            profile.install.has_group(group_of_crd(&crd.name))
                || profile.install.objects.iter().any(|it| it.matches(crd, None))
        };
        found.extend(by_profile(index, name, profile, left.extract_if(.., is_its).collect()));
    }
    found
}

fn by_profile<'a>(index: &Index<'a>, name: &str, profile: &'a ProfileSpec, crds: Vec<Node<'a>>) -> Option<Found<'a>> {
    let install = &profile.install;
    let mut workloads: Nodes =
        index.of_any(&builtin::SERVERS).filter(|it| install.selects(it, Some(&it.namespace))).collect();
    // The CRDs that it names outside its own groups may be another product's too.
    let shows_it = |crd: &Node| install.api_groups.is_empty() || install.has_group(group_of_crd(&crd.name));
    if !crds.iter().any(shows_it) && workloads.is_empty() {
        return None;
    }
    let unlabelled = on_its_accounts(index, &workloads);
    workloads.extend(&unlabelled);
    let mut release = workloads.iter().chain(&crds).find_map(|node| release_of(node.object));
    // An umbrella chart installs more than this product.
    if index.of_any(&builtin::SERVERS).any(|node| release_of(&node) == release && !workloads.contains(&node)) {
        release = None;
    }

    let in_labels = install.selectors.iter().flatten().filter(|(_, value)| *value == "$namespace");
    let mut labelled = in_labels.flat_map(|(key, _)| crds.iter().filter_map(|crd| crd.object.labels.get(key)));
    let leftover = || index.all().find(|it| !it.namespace.is_empty() && install.selects(it, Some(&it.namespace)));
    let marked = || index.of(builtin::NAMESPACE).find(|node| install.selects(node, Some(&node.name)));
    let namespace = (workloads.first().map(|node| &*node.object.namespace))
        .or(release.map(|release| release.namespace))
        .or_else(|| labelled.next())
        .or_else(|| Some(&marked()?.object.name))
        .or_else(|| Some(&leftover()?.object.namespace));
    let target = Target {
        install_namespace: namespace.map(String::from),
        profiles: vec![name.into()],
        helm_release: release.filter(|it| Some(it.namespace) == namespace).map(|release| helm_target(index, release)),
        workloads: unlabelled.iter().map(|it| format!("{}/{}", it.kind.kind, it.name)).collect(),
        ..Target::default()
    };
    let keeps_crds_because = profile.keep_crds_because.as_deref();
    Some(Found {
        name: name.into(),
        aliases: BTreeSet::new(),
        source: "profile",
        target,
        crds,
        workloads,
        keeps_crds_because,
    })
}

/// Workloads that lack the product's labels, but run as one of its accounts and are nobody else's.
fn on_its_accounts<'a>(index: &Index<'a>, workloads: &Nodes<'a>) -> Vec<Node<'a>> {
    let Some(first) = workloads.first() else { return Vec::new() };
    let accounts = workloads.iter().filter_map(|&it| rbac::account_of(index, it));
    let accounts: Vec<_> = accounts.filter(|it| it.name != "default").collect();
    let is_its = |&node: &Node<'a>| {
        node.namespace == first.namespace
            && node.owners.is_empty()
            && release_of(&node).is_none()
            && rbac::account_of(index, node).is_some_and(|it| accounts.contains(&it))
            && !index.catalog.iter().any(|(_, it)| it.install.selects(&node, Some(&node.namespace)))
            && !templates::holds_data(index, node)
    };
    index.of_any(&builtin::SERVERS).filter(is_its).collect()
}
