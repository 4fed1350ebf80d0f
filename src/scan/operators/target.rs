//! The shortest target that holds one product and no more.

use std::collections::{BTreeMap, BTreeSet};

use super::{Found, products::Product};
use crate::{
    api::{HelmRelease, Part, Root, Selector, Target},
    index::{
        Index, Node, Nodes,
        helm::{self, ReleaseName, release_of},
        labels::with_label,
        naming::{self, INSTANCE},
        rbac,
        serving::Serving,
        templates,
    },
    model::{builtin, group_of_crd},
};

type Label<'a> = (&'a str, &'a str);

pub fn of<'a>(index: &Index<'a>, serving: &Serving<'_, 'a>, product: &Product<'a>) -> Found<'a> {
    let mut releases = Vec::from_iter(product.releases.iter().copied());
    releases.sort_by_key(|&release| {
        std::cmp::Reverse(product.workloads.iter().filter(|it| release_of(it) == Some(release)).count())
    });
    let release_part = |&release: &ReleaseName| Part {
        namespace: Some(release.namespace.into()),
        helm_release: Some(helm_target(index, release)),
        ..Part::default()
    };
    let mut parts: Vec<_> = releases.iter().map(release_part).collect();
    parts.extend(parts_without_helm(index, serving, product));

    let install_namespace = parts.first().and_then(|part| part.namespace.clone());
    parts.iter_mut().for_each(|part| drop(part.namespace.take_if(|it| Some(&*it) == install_namespace.as_ref())));
    let mut parts = parts.into_iter();
    let Part { helm_release, selector, workloads, .. } = parts.next().unwrap_or_default();
    let (api_groups, crds) = unmarked_crds(index, product);
    let target = Target {
        install_namespace,
        helm_release,
        selector,
        workloads,
        also: parts.collect(),
        roots: packages(index, product),
        api_groups,
        crds,
        ..Target::default()
    };

    let groups: BTreeSet<_> = product.crds.iter().map(|crd| group_of_crd(&crd.object.name)).collect();
    let main_workload =
        product.workloads.iter().max_by_key(|&&it| (rbac::groups_watched_by(index, it).len(), std::cmp::Reverse(it)));
    let label = target.selector.iter().flat_map(|it| it.match_labels.values()).find(|it| !naming::words(it).is_empty());
    let domains: BTreeSet<_> = groups.iter().map(|group| naming::registered_domain(group)).collect();
    let domain = domains.first().copied().flatten().filter(|_| domains.len() == 1 && target.crds.is_empty());
    let sole_group = groups.first().copied().filter(|_| groups.len() == 1 && target.crds.is_empty());
    let (name, source) = match (releases.first(), main_workload) {
        (Some(release), _) => (release.name, "helm"),
        (_, Some(workload)) => {
            // A label may name a mere part, such as a daemon.
            let is_like_domain = |label: &&str| {
                domain.is_none_or(|it| naming::words(label).iter().any(|word| naming::has(&naming::words(it), word)))
            };
            let name = sole_group
                .or(label.map(String::as_str).filter(is_like_domain))
                .or(domain)
                .or(naming::stem(&workload.name));
            (name.unwrap_or(&workload.name), "workload")
        }
        _ => (sole_group.or(domain).or(groups.first().copied()).unwrap_or_default(), "group"),
    };
    let described = groups.iter().flat_map(|group| index.kinds_in(group));
    let described =
        described.filter(|kind| index.crd_of(kind.definition()).is_some_and(|crd| product.crds.contains(&crd)));
    let aliases = groups
        .iter()
        .copied()
        .chain(releases.iter().map(|it| it.name))
        .chain(product.workloads.iter().map(|it| &*it.name));
    Found {
        name: name.into(),
        aliases: aliases.map(String::from).collect(),
        source,
        crds: product.crds.iter().copied().collect(),
        workloads: product.workloads.clone(),
        keeps_crds_because: described
            .flat_map(|kind| &kind.known.profiles)
            .find_map(|(_, it)| it.keep_crds_because.as_deref()),
        target,
    }
}

pub fn helm_target(index: &Index, release: ReleaseName) -> HelmRelease {
    let is_at_home = !helm::records(index, release.name, release.namespace).is_empty();
    let elsewhere = if is_at_home { None } else { helm::any_record(index, release) };
    HelmRelease { name: release.name.into(), storage_namespace: elsewhere.map(|record| record.namespace.clone()) }
}

/// The objects of a package manager that own its workloads, and would bring them back.
fn packages(index: &Index, product: &Product) -> Vec<Root> {
    let is_package = |&owner: &Node| index.known(owner).installs || index.known(owner).stops_by_deletion;
    let owners: Nodes =
        product.workloads.iter().filter_map(|&it| index.ancestors(it).pop()).filter(is_package).collect();
    let root = |owner: Node| Root {
        group: owner.kind.group.clone(),
        kind: owner.kind.kind.clone(),
        namespace: owner.kind.namespaced.then(|| owner.namespace.clone()),
        name: owner.name.clone(),
    };
    owners.into_iter().map(root).collect()
}

/// Whole groups, which stay right when an upgrade adds a CRD, and single CRDs of groups that are shared.
fn unmarked_crds(index: &Index, product: &Product) -> (Vec<String>, Vec<String>) {
    let (mut groups, mut names) = (BTreeSet::new(), Vec::new());
    let is_unmarked = |crd: &&Node| release_of(crd).is_none_or(|release| !product.releases.contains(&release));
    let others = index.of(builtin::CRD).filter(|crd| !product.crds.contains(crd));
    let shared: BTreeSet<_> = others.map(|crd| group_of_crd(&crd.object.name)).collect();
    for crd in product.crds.iter().filter(is_unmarked) {
        match group_of_crd(&crd.name) {
            group if shared.contains(group) => names.push(crd.name.clone()),
            group => drop(groups.insert(group.to_owned())),
        }
    }
    (groups.into_iter().collect(), names)
}

/// Labels where the product has some of its own, since they reach its other objects too. Else names.
fn parts_without_helm<'a>(index: &Index<'a>, serving: &Serving<'_, 'a>, product: &Product<'a>) -> Vec<Part> {
    let account =
        |it: Node| rbac::account_of(index, it).and_then(|it| it.find(index)).filter(|it| release_of(it).is_some());
    let (released, mut left): (Nodes, Nodes) =
        product.workloads.iter().partition(|it| release_of(it).is_some_and(|it| product.releases.contains(&it)));
    // The plan finds by itself those that run as a release's controller does.
    let accounts: Nodes = released.into_iter().filter_map(account).collect();
    left.retain(|&workload| account(workload).is_none_or(|it| !accounts.contains(&it)));

    let mut labels: Vec<_> = left.iter().flat_map(|&it| serving.naming(it).labels(&it.object.labels)).collect();
    labels.retain(|&label| is_its_alone(index, product, label));
    labels.sort_by_cached_key(|&label| (label.0 == INSTANCE, std::cmp::Reverse(reach(index, product, label))));
    let mut parts = Vec::new();
    for (key, value) in labels {
        let selector = Selector { match_labels: [(key.into(), value.into())].into(), ..Selector::default() };
        let covered = left.extract_if(.., |workload| workload.labels.get(key) == Some(value));
        let mut namespaces = Vec::from_iter(by_namespace(covered));
        namespaces.sort_by_key(|(_, workloads)| std::cmp::Reverse(workloads.len()));
        let part =
            |(namespace, _)| Part { namespace: Some(namespace), selector: Some(selector.clone()), ..Part::default() };
        parts.extend(namespaces.into_iter().map(part));
    }
    for (namespace, workloads) in by_namespace(left) {
        match parts.iter_mut().find(|part| part.namespace.as_ref() == Some(&namespace)) {
            Some(part) => part.workloads = workloads,
            None => parts.push(Part { namespace: Some(namespace), workloads, ..Part::default() }),
        }
    }
    parts
}

fn by_namespace<'a>(workloads: impl IntoIterator<Item = Node<'a>>) -> BTreeMap<String, Vec<String>> {
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for workload in workloads {
        names.entry(workload.namespace.clone()).or_default().push(format!("{}/{}", workload.kind.kind, workload.name));
    }
    names
}

/// Whether no other product's workload, CRD or release has this label. A second install of this one may.
fn is_its_alone<'a>(index: &Index<'a>, product: &Product<'a>, (key, value): Label) -> bool {
    with_label(index, key, value).into_iter().all(|node| {
        if node.is(builtin::CRD) {
            return product.crds.contains(&node);
        }
        let is_anothers =
            node.is_any(&builtin::SERVERS) && node.owners.is_empty() && !product.workloads.contains(&node);
        let is_copy_of = |&ours: &Node| ours.namespace != node.namespace && templates::are_copies(index, ours, node);
        !is_anothers || product.workloads.iter().any(is_copy_of)
    })
}

/// How many objects a label would select.
fn reach(index: &Index, product: &Product, (key, value): Label) -> usize {
    let is_in_reach =
        |node: &Node| node.namespace.is_empty() || product.workloads.iter().any(|it| it.namespace == node.namespace);
    with_label(index, key, value).into_iter().filter(|node| node.owners.is_empty() && is_in_reach(node)).count()
}
