//! Tells the operators of a cluster apart: by profile, else by Helm release, else by API group.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{self, HelmRelease, Selector, Target, profile::ProfileSpec},
    index::{
        Index, IndexedKind, Node, Nodes,
        helm::{self, ReleaseName, release_of},
        workloads::controllers_of,
    },
    model::{builtin, group_of_crd},
};

pub struct Found<'a> {
    pub name: String,
    pub source: &'static str,
    pub target: Target,
    pub crds: Vec<Node<'a>>,
    pub workloads: Nodes<'a>,
    pub keeps_crds_because: Option<&'a str>,
}

pub fn find<'a>(index: &Index<'a>) -> Vec<Found<'a>> {
    let mut groups: BTreeMap<&str, Vec<Node<'a>>> = BTreeMap::new();
    for crd in index.of(builtin::CRD).filter(|crd| !api::is_part_of_teardown(crd)) {
        groups.entry(group_of_crd(&crd.object.name)).or_default().push(crd);
    }
    let mut found = Vec::new();
    for (name, profile) in index.catalog.iter() {
        let is_its = |crd: &Node| {
            profile.install.has_group(group_of_crd(&crd.name))
                || profile.install.objects.iter().any(|it| it.matches(crd, None))
        };
        found.extend(by_profile(index, name, profile, groups.values().flatten().copied().filter(is_its).collect()));
        // A group that another product shares is listed whole, since a request for it takes all of it.
        groups.retain(|_, crds| !crds.iter().all(is_its));
    }
    let mut releases: BTreeMap<ReleaseName, Found> = BTreeMap::new();
    for (group, crds) in groups {
        let kinds = crds.iter().filter_map(|&crd| served_kind(index, crd));
        let workloads: Nodes = kinds.flat_map(|kind| controllers_of(index, kind, &[])).collect();
        let Some(release) = release_behind(index, &crds, &workloads) else {
            found.push(by_group(group, crds, workloads));
            continue;
        };
        let operator = releases.entry(release).or_insert_with(|| by_release(index, release));
        if crds.iter().all(|crd| release_of(crd).is_none()) {
            operator.target.api_groups.push(group.into());
        }
        operator.crds.extend(crds);
        operator.workloads.extend(workloads);
    }
    found.extend(releases.into_values());
    let mut names = BTreeSet::new();
    for operator in found.iter_mut().filter(|operator| !names.insert(operator.name.clone())) {
        operator.name = format!("{}.{}", operator.name, operator.target.install_namespace.as_deref().unwrap_or("2"));
    }
    found
}

fn served_kind<'i, 'a>(index: &'i Index<'a>, crd: Node) -> Option<&'i IndexedKind<'a>> {
    index.kinds_in(group_of_crd(&crd.name)).iter().find(|kind| kind.listing.kind.resource() == crd.name)
}

pub fn objects_of<'a>(index: &Index<'a>, crds: &[Node<'a>]) -> Vec<Node<'a>> {
    crds.iter().filter_map(|&crd| served_kind(index, crd)).flat_map(|kind| index.nodes_of(kind)).collect()
}

fn by_profile<'a>(index: &Index<'a>, name: &str, profile: &'a ProfileSpec, crds: Vec<Node<'a>>) -> Option<Found<'a>> {
    let install = &profile.install;
    let workloads: Nodes =
        index.of_any(&builtin::SERVERS).filter(|it| install.selects(it, Some(&it.namespace))).collect();
    if crds.is_empty() && workloads.is_empty() {
        return None;
    }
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
        ..Target::default()
    };
    let keeps_crds_because = profile.keep_crds_because.as_deref();
    Some(Found { name: name.into(), source: "profile", target, crds, workloads, keeps_crds_because })
}

/// The release that marked a group's CRDs, or its controller, or else every one of its objects.
fn release_behind<'a>(index: &Index<'a>, crds: &[Node<'a>], workloads: &Nodes<'a>) -> Option<ReleaseName<'a>> {
    crds.iter().chain(workloads).find_map(|node| release_of(node.object)).or_else(|| {
        let objects = objects_of(index, crds);
        let release = release_of(objects.first()?.object)?;
        let was_uninstalled = objects.iter().all(|node| node.is_terminating() && release_of(node) == Some(release));
        (workloads.is_empty() && was_uninstalled).then_some(release)
    })
}

fn helm_target(index: &Index, release: ReleaseName) -> HelmRelease {
    let is_at_home = !helm::records(index, release.name, release.namespace).is_empty();
    let elsewhere = if is_at_home { None } else { helm::any_record(index, release) };
    HelmRelease { name: release.name.into(), storage_namespace: elsewhere.map(|record| record.namespace.clone()) }
}

fn by_release<'a>(index: &Index, release: ReleaseName) -> Found<'a> {
    let (install_namespace, helm_release) = (Some(release.namespace.into()), Some(helm_target(index, release)));
    let target = Target { install_namespace, helm_release, ..Target::default() };
    let (crds, workloads) = Default::default();
    Found { name: release.name.into(), source: "helm", target, crds, workloads, keeps_crds_because: None }
}

fn by_group<'a>(group: &str, crds: Vec<Node<'a>>, workloads: Nodes<'a>) -> Found<'a> {
    let workload = workloads.first();
    let keys = ["app.kubernetes.io/name", "app.kubernetes.io/instance", "app"];
    let label =
        workload.and_then(|node| keys.into_iter().find_map(|key| Some((key.into(), node.labels.get(key)?.into()))));
    let target = Target {
        install_namespace: workload.map(|node| node.namespace.clone()),
        selector: label.map(|label| Selector { match_labels: [label].into(), ..Selector::default() }),
        api_groups: vec![group.into()],
        ..Target::default()
    };
    Found { name: group.into(), source: "group", target, crds, workloads, keeps_crds_because: None }
}
