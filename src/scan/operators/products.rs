//! Sorts workloads, Helm releases and CRDs into products.

use std::collections::{BTreeMap, BTreeSet};

use super::objects_of;
use crate::{
    api::is_part_of_teardown,
    index::{
        Index, Node, Nodes,
        helm::{self, ReleaseName, release_of},
        naming::{self, PART_OF},
        rbac,
        serving::{Claim, Serving},
        templates,
    },
    model::{builtin, group_of_crd},
};

/// The CRDs of one manifest are made at most this many seconds apart.
const SAME_APPLY: i64 = 3;

#[derive(Default)]
pub struct Product<'a> {
    pub workloads: Nodes<'a>,
    pub releases: BTreeSet<ReleaseName<'a>>,
    pub crds: Nodes<'a>,
}

type Claims<'a> = BTreeMap<Node<'a>, Vec<(Node<'a>, Claim)>>;

/// `described` are the workloads and CRDs that profiles account for.
pub fn find<'a>(
    index: &Index<'a>,
    serving: &Serving<'_, 'a>,
    crds: &Nodes<'a>,
    described: &Nodes<'a>,
) -> Vec<Product<'a>> {
    let is_free = |node: &Node<'a>| !described.contains(node) && !is_part_of_teardown(node) && !node.is_terminating();
    let claims: Claims = crds.iter().map(|&crd| (crd, serving.claims(crd))).collect();
    let acts_on_cluster = rbac::cluster_watchers(index).into_iter().chain(serving.backends().keys().copied());
    let mut seeds: Nodes = acts_on_cluster.filter(|it| it.is_any(&builtin::SERVERS) && it.owners.is_empty()).collect();
    seeds.extend(claims.values().flat_map(|claims| strongest(claims)));
    seeds.retain(is_free);
    let peers = index.of_any(&builtin::SERVERS).filter(|it| it.owners.is_empty() && is_free(it));

    let umbrellas = described.iter().filter(|it| !it.is(builtin::CRD)).filter_map(|it| release_of(it.object)).collect();
    let mut sorter = Sorter { index, serving, umbrellas, products: Vec::new() };
    sorter.gather(seeds, peers.collect());
    sorter.join_those_that_share_kinds(&claims);
    sorter.join_webhook_servers(&claims);
    let unserved = sorter.hand_out(&claims);
    let unserved = sorter.hand_out_by_origin(unserved);
    let is_in_umbrella = |it: &Node| release_of(it).is_some_and(|release| sorter.umbrellas.contains(&release));
    sorter.products.retain(|it| !it.crds.is_empty() || !it.workloads.iter().any(is_in_umbrella));
    sorter.take_releases_of_crds();
    sorter.add_without_controller(unserved);
    sorter.products
}

/// The workloads with the best claim to a CRD, if that is enough to own it.
fn strongest<'a>(claims: &[(Node<'a>, Claim)]) -> impl Iterator<Item = Node<'a>> {
    let best = claims.iter().map(|&(_, claim)| claim).max().filter(|&best| best > Claim::Implements);
    claims.iter().filter(move |&&(_, claim)| Some(claim) == best).map(|&(workload, _)| workload)
}

struct Sorter<'s, 'a> {
    index: &'s Index<'a>,
    serving: &'s Serving<'s, 'a>,
    /// Releases that hold what a profile describes, so that they are more than any other product in them.
    umbrellas: BTreeSet<ReleaseName<'a>>,
    products: Vec<Product<'a>>,
}

impl<'a> Sorter<'_, 'a> {
    /// Grows a product around each seed.
    fn gather(&mut self, mut seeds: Nodes<'a>, mut peers: Nodes<'a>) {
        let (index, controllers) = (self.index, seeds.clone());
        let is_in_umbrella = |it: Node| release_of(&it).is_some_and(|release| self.umbrellas.contains(&release));
        let may_belong = |member: Node<'a>, peer: Node<'a>| match (release_of(&member), release_of(&peer)) {
            _ if !member.owners.is_empty() || is_in_umbrella(member) || is_in_umbrella(peer) => false,
            (Some(ours), Some(its)) if ours == its => true,
            // A user's own server may well have the product's labels.
            (_, None) | (None, _) if member.namespace == peer.namespace => {
                controllers.contains(&peer) || !templates::holds_data(index, peer)
            }
            _ => controllers.contains(&peer) && member.labels.get(PART_OF).is_some(),
        };
        let mut products = Vec::new();
        while let Some(seed) = seeds.pop_first() {
            peers.remove(&seed);
            let (mut workloads, mut pending) = (Nodes::from([seed]), vec![seed]);
            while let Some(member) = pending.pop() {
                let is_kin = |&it: &Node<'a>| may_belong(member, it) && self.serving.are_one_product(member, it);
                pending.extend(peers.extract_if(.., is_kin).filter(|&it| workloads.insert(it)));
            }
            seeds.retain(|seed| !workloads.contains(seed));
            let releases = workloads
                .iter()
                .filter(|&&it| it.owners.is_empty() && !is_in_umbrella(it))
                .filter_map(|it| release_of(it.object))
                .collect();
            products.push(Product { workloads, releases, crds: Nodes::new() });
        }
        self.products = products;
    }

    fn place_of(&self, workload: Node<'a>) -> Option<usize> {
        self.products.iter().position(|product| product.workloads.contains(&workload))
    }

    /// Puts a workload, with the rest of its product, into another's product.
    fn join(&mut self, workload: Node<'a>, into: Node<'a>) {
        let from = self.place_of(workload);
        if self.place_of(into).is_none() || from == self.place_of(into) {
            return;
        }
        let joining = from.map_or_else(|| [workload].into(), |from| self.products.remove(from).workloads);
        if let Some(place) = self.place_of(into) {
            self.products[place].workloads.extend(joining);
        }
    }

    /// Parts that were applied side by side with no common label: named alike, and at work on the same kinds.
    fn join_those_that_share_kinds(&mut self, claims: &Claims<'a>) {
        let (index, mut groups, mut pairs) = (self.index, BTreeMap::<Node, BTreeSet<&str>>::new(), BTreeSet::new());
        for (crd, claims) in claims {
            for owner in strongest(claims) {
                groups.entry(owner).or_default().insert(group_of_crd(&crd.name));
                pairs.extend(
                    claims.iter().map(|&(other, _)| (owner, other)).filter(|&(a, b)| are_loose_neighbours(a, b)),
                );
            }
        }
        let has_more = |a: Node<'a>, b: Node<'a>| {
            let watched = rbac::groups_watched_by(index, b);
            groups.get(&a).into_iter().flatten().any(|group| !watched.contains(group))
        };
        for (owner, other) in pairs {
            let are_named_alike = !naming::words(&owner.name).is_disjoint(&naming::words(&other.name));
            if are_named_alike && !(has_more(owner, other) && has_more(other, owner)) {
                self.join(other, owner);
            }
        }
    }

    /// A neighbour that answers webhooks for nothing but a product's groups is part of it.
    fn join_webhook_servers(&mut self, claims: &Claims<'a>) {
        let backends: BTreeMap<_, _> = self.serving.backends().iter().collect();
        for (&backend, callers) in backends {
            let groups: BTreeSet<_> = callers.iter().flat_map(|caller| &caller.groups).collect();
            let owner_of = |group: &&String| {
                let in_group = claims.iter().filter(|(crd, _)| group_of_crd(&crd.name) == *group);
                in_group.flat_map(|(_, claims)| strongest(claims)).find(|&it| are_loose_neighbours(it, backend))
            };
            let owners: Option<Vec<_>> = groups.iter().map(owner_of).collect();
            if let Some(owners) = owners.filter(|all| all.iter().all(|&it| self.place_of(it) == self.place_of(all[0])))
            {
                owners.into_iter().take(1).for_each(|owner| self.join(backend, owner));
            }
        }
    }

    /// Gives each CRD to the one product that serves it. Returns those that nothing in the cluster owns.
    fn hand_out(&mut self, claims: &Claims<'a>) -> Nodes<'a> {
        let mut unserved = Nodes::new();
        for (&crd, claims) in claims {
            let owners: BTreeMap<_, _> = strongest(claims).map(|it| (self.place_of(it), it)).collect();
            let mut others = owners.values();
            let Some(&first) = others.next() else {
                unserved.insert(crd);
                continue;
            };
            // Two installs of one product both have it, so that a request for either blocks.
            if others.all(|&other| templates::are_copies(self.index, first, other)) {
                owners.keys().flatten().for_each(|&place| self.products[place].crds.extend([crd]));
            }
        }
        unserved
    }

    /// A CRD on which its product has no telling right still came with it.
    fn hand_out_by_origin(&mut self, mut unserved: Nodes<'a>) -> Nodes<'a> {
        let bundles: Vec<_> = self.products.iter().map(|_| std::cell::OnceCell::new()).collect();
        loop {
            let origin = |crd: Node<'a>| {
                let came_with = |&place: &usize| {
                    let product = &self.products[place];
                    self.came_with(crd, product, || bundles[place].get_or_init(|| self.bundled(product)).contains(&crd))
                };
                let places: Vec<_> = (0..self.products.len()).filter(came_with).collect();
                (places.len() == 1).then(|| (crd, places[0]))
            };
            let found: Vec<_> = unserved.iter().copied().filter_map(origin).collect();
            if found.is_empty() {
                return unserved;
            }
            for (crd, place) in found {
                unserved.remove(&crd);
                self.products[place].crds.insert(crd);
            }
        }
    }

    fn came_with(&self, crd: Node<'a>, product: &Product<'a>, is_bundled: impl Fn() -> bool) -> bool {
        let (index, group) = (self.index, group_of_crd(&crd.name));
        if let Some(owner) = index.owners(crd).next() {
            return index.crd_of(&owner.kind).is_some_and(|kind| product.crds.contains(&kind));
        }
        let siblings = || product.crds.iter().filter(|it| group_of_crd(&it.name) == group);
        let namings = || product.workloads.iter().map(|&workload| (workload, self.serving.naming(workload)));
        let is_named = || namings().any(|(_, naming)| naming.is_after_group(group, true));
        if builtin::is_kubernetes_domain(group) && siblings().next().is_none() && !is_named() {
            return false;
        }
        if let Some(release) = release_of(&crd) {
            return product.releases.contains(&release) || siblings().any(|it| release_of(it) == Some(release));
        }
        let has_its_label = || {
            namings().any(|(it, naming)| {
                naming.labels(&it.labels).iter().any(|&(key, value)| crd.labels.get(key) == Some(value))
            })
        };
        let was_applied_with = |sibling: &Node| {
            let apart = crd.created.zip(sibling.created).map(|(a, b)| (a.as_second() - b.as_second()).abs());
            apart.is_some_and(|seconds| seconds <= SAME_APPLY)
                && sibling.labels == crd.labels
                && release_of(sibling).is_none()
        };
        has_its_label() || siblings().any(was_applied_with) || (is_named() && is_bundled())
    }

    /// The CRDs in the `crds/` folders of a product's charts.
    fn bundled(&self, product: &Product<'a>) -> Nodes<'a> {
        let index = self.index;
        let latest = |release: &ReleaseName| {
            let records = helm::records(index, release.name, release.namespace).into_iter();
            let record = records.max_by_key(|it| it.labels.get("version").and_then(|it| it.parse::<u64>().ok()))?;
            index.release(record)?.as_ref().ok()
        };
        let revisions = product.releases.iter().filter_map(latest);
        revisions.flat_map(|it| it.bundled.iter().filter_map(|declared| helm::live(index, it, declared))).collect()
    }

    /// A release with no workloads, all of whose CRDs are one product's, is part of that product.
    fn take_releases_of_crds(&mut self) {
        let index = self.index;
        for product in &mut self.products {
            let releases: BTreeSet<_> = product.crds.iter().filter_map(|crd| release_of(crd.object)).collect();
            let is_anothers = |node: &Node<'a>| match node.kind.group_kind() {
                builtin::CRD => {
                    !product.crds.contains(node) && !builtin::is_kubernetes_domain(group_of_crd(&node.name))
                }
                _ => node.is_any(&builtin::SERVERS),
            };
            let own: Vec<_> =
                releases.into_iter().filter(|&it| !helm::marked(index, it).iter().any(is_anothers)).collect();
            product.releases.extend(own);
        }
    }

    /// What is left of products whose controllers are gone, or run elsewhere.
    fn add_without_controller(&mut self, crds: Nodes<'a>) {
        let mut by_group: BTreeMap<_, Vec<_>> = BTreeMap::new();
        // One that an object owns is served by whatever serves that object.
        let is_unserved = |owner: Node| self.index.crd_of(&owner.kind).is_some_and(|kind| crds.contains(&kind));
        for &crd in crds.iter().filter(|&&crd| self.index.owners(crd).all(is_unserved)) {
            by_group.entry((group_of_crd(&crd.object.name), release_of(crd.object))).or_default().push(crd);
        }
        let taken: BTreeSet<_> = self.products.iter().flat_map(|product| &product.releases).copied().collect();
        let mut left: BTreeMap<_, Product> = BTreeMap::new();
        for ((group, release), crds) in by_group {
            let release = release.or_else(|| self.uninstalled_release(&crds)).filter(|it| !taken.contains(it));
            // Groups under one domain are one product if their CRDs have a label that names it.
            let domain = naming::registered_domain(group).filter(|_| release.is_none());
            let names_it = |(key, value): &(&str, &str)| {
                domain.is_some_and(|it| {
                    !naming::words_of_domain(it).is_disjoint(&(&naming::words(key) | &naming::words(value)))
                })
            };
            let label = crds[0].object.labels.iter().find(names_it);
            let product = left
                .entry((release, label, if release.is_some() || label.is_some() { "" } else { group }))
                .or_default();
            product.releases.extend(release);
            product.crds.extend(crds);
        }
        self.products.extend(left.into_values());
    }

    /// The release that marked every object of these CRDs, if all of those are terminating.
    fn uninstalled_release(&self, crds: &[Node<'a>]) -> Option<ReleaseName<'a>> {
        let objects = objects_of(self.index, crds);
        let release = release_of(objects.first()?.object)?;
        objects.iter().all(|node| node.is_terminating() && release_of(node) == Some(release)).then_some(release)
    }
}

/// Two workloads of one namespace, of which neither has an owner or a release to say whose it is.
fn are_loose_neighbours(a: Node, b: Node) -> bool {
    a != b && a.namespace == b.namespace && [a, b].iter().all(|it| it.owners.is_empty() && release_of(it).is_none())
}
