//! Read-only questions about a snapshot. Nothing here knows of a request.
//!
//! [`Index`] finds objects, owners and bodies. Each module answers for one subject on top of that.

pub mod classes;
pub mod finalizers;
pub mod gitops;
pub mod helm;
pub mod labels;
pub mod naming;
mod node;
pub mod outside;
pub mod policies;
pub mod rbac;
pub mod references;
pub mod serving;
pub mod templates;
pub mod volumes;
pub mod webhooks;
pub mod workloads;

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::node::{Node, Nodes};
use crate::{
    model::{
        Crd, GroupKind, Kind, Listing, Mutation, OwnerReference, Release, ReleaseError, Snapshot, Wanted, builtin,
        group_of_crd,
    },
    profiles::{Catalog, Knowledge},
};

pub struct IndexedKind<'a> {
    pub listing: &'a Listing,
    pub known: Knowledge<'a>,
    pub is_custom: bool,
    nodes: Range<usize>,
    /// The API versions that its CRD serves.
    served: OnceCell<Vec<String>>,
}

impl<'a> IndexedKind<'a> {
    pub fn definition(&self) -> &'a Kind {
        &self.listing.kind
    }
}

/// Node IDs, by the value of some mark.
type Marked = HashMap<String, Vec<u32>>;

/// Asking for something that was not read yields nothing, and is noted in `wanted`.
pub struct Index<'a> {
    pub snapshot: &'a Snapshot,
    pub catalog: &'a Catalog,
    nodes: Vec<Node<'a>>,
    kinds: Vec<IndexedKind<'a>>,
    kinds_by_name: BTreeMap<&'a str, Vec<usize>>,
    by_uid: HashMap<&'a str, Node<'a>>,
    dependents: HashMap<Node<'a>, Vec<Node<'a>>>,
    marks: RefCell<HashMap<String, Marked>>,
    rbac: rbac::Cache,
    wanted: RefCell<Wanted>,
    /// For each node, whether its body was asked for.
    consulted: Vec<Cell<bool>>,
}

impl<'a> Index<'a> {
    pub fn new(snapshot: &'a Snapshot, catalog: &'a Catalog) -> Self {
        let crds = snapshot.listing(builtin::CRD).filter(|crds| crds.error.is_none());
        let (mut nodes, mut kinds, mut kinds_by_name) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (listing, kind_index) in snapshot.listings().zip(0..) {
            let (kind, first) = (&listing.kind, nodes.len());
            nodes.extend(listing.objects.iter().zip(first as u32..).map(|(object, id)| Node {
                id,
                kind_index,
                object,
            }));
            let is_custom = match crds {
                Some(crds) => crds.find("", &kind.resource()).is_some(),
                None => !builtin::is_built_in_group(&kind.group),
            };
            kinds_by_name.entry(kind.kind.as_str()).or_default().push(kinds.len());
            let (known, served) = (catalog.about(kind), OnceCell::new());
            kinds.push(IndexedKind { listing, known, is_custom, nodes: first..nodes.len(), served });
        }
        let mut by_uid: HashMap<&str, Node> = nodes.iter().map(|node| (&*node.object.uid, *node)).collect();
        for (alias, uid) in &snapshot.alias_uids {
            if let Some(&node) = by_uid.get(&**uid) {
                by_uid.insert(alias, node);
            }
        }
        let (dependents, marks, rbac, wanted) = Default::default();
        let consulted = vec![Cell::new(false); nodes.len()];
        let mut index =
            Self { snapshot, catalog, nodes, kinds, kinds_by_name, by_uid, dependents, marks, rbac, wanted, consulted };
        let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
        for &node in &index.nodes {
            index.owners(node).for_each(|owner| dependents.entry(owner).or_default().push(node));
        }
        index.dependents = dependents;
        index
    }

    pub fn all(&self) -> impl Iterator<Item = Node<'a>> {
        self.nodes.iter().copied()
    }

    pub fn kinds(&self) -> &[IndexedKind<'a>] {
        &self.kinds
    }

    pub fn kinds_named(&self, kind: &str) -> impl Iterator<Item = &IndexedKind<'a>> + use<'_, 'a> {
        self.kinds_by_name.get(kind).into_iter().flatten().map(|&place| &self.kinds[place])
    }

    pub fn kinds_in(&self, group: &str) -> &[IndexedKind<'a>] {
        let kinds = &self.kinds[self.kinds.partition_point(|kind| kind.listing.kind.group.as_str() < group)..];
        &kinds[..kinds.partition_point(|kind| kind.listing.kind.group == group)]
    }

    /// A kind that only shows another's objects leads to that other.
    pub fn kind(&self, name: GroupKind) -> Option<&IndexedKind<'a>> {
        let named = |name: GroupKind| self.kinds_named(name.kind).find(|it| it.listing.kind.group == name.group);
        named(name).or_else(|| named(self.snapshot.aliases().find(|(alias, _)| *alias == name)?.1))
    }

    /// The kinds of which some objects, or all, could not be listed.
    pub fn partly_read(&self) -> impl Iterator<Item = &IndexedKind<'a>> {
        self.kinds.iter().filter(|kind| !kind.listing.is_complete())
    }

    pub fn kind_of(&self, node: Node) -> &IndexedKind<'a> {
        &self.kinds[node.kind_index as usize]
    }

    pub fn known(&self, node: Node) -> &Knowledge<'a> {
        &self.kind_of(node).known
    }

    pub fn is_custom(&self, node: Node) -> bool {
        self.kind_of(node).is_custom
    }

    pub fn nodes_of(&self, kind: &IndexedKind) -> impl Iterator<Item = Node<'a>> + use<'_, 'a> {
        self.nodes[kind.nodes.clone()].iter().copied()
    }

    pub fn of(&self, name: GroupKind) -> impl Iterator<Item = Node<'a>> + use<'_, 'a> {
        self.nodes[self.kind(name).map_or(0..0, |kind| kind.nodes.clone())].iter().copied()
    }

    pub fn of_any<'s>(&'s self, names: &'s [GroupKind<'static>]) -> impl Iterator<Item = Node<'a>> + use<'s, 'a> {
        names.iter().flat_map(|&name| self.of(name))
    }

    pub fn nodes_in(&self, kind: &IndexedKind, namespace: &str) -> &[Node<'a>] {
        let nodes = &self.nodes[kind.nodes.clone()];
        let nodes = &nodes[nodes.partition_point(|node| node.namespace.as_str() < namespace)..];
        &nodes[..nodes.partition_point(|node| node.namespace == namespace)]
    }

    pub fn within<'s>(&'s self, namespace: &'s str) -> impl Iterator<Item = Node<'a>> + use<'s, 'a> {
        self.kinds.iter().flat_map(move |kind| self.nodes_in(kind, namespace)).copied()
    }

    /// The namespace is ignored for a cluster-scoped kind.
    pub fn find_in(&self, kind: &IndexedKind, namespace: &str, name: &str) -> Option<Node<'a>> {
        let namespace = if kind.listing.kind.namespaced { namespace } else { "" };
        Some(self.nodes[kind.nodes.start + kind.listing.position(namespace, name)?])
    }

    pub fn find(&self, kind: GroupKind, namespace: &str, name: &str) -> Option<Node<'a>> {
        self.find_in(self.kind(kind)?, namespace, name)
    }

    /// Whether it is known not to exist, as opposed to not having been seen.
    pub fn lacks(&self, kind: GroupKind, namespace: &str, name: &str) -> bool {
        self.kind(kind).is_some_and(|k| k.listing.covers(namespace) && self.find_in(k, namespace, name).is_none())
    }

    pub fn by_uid(&self, uid: &str) -> Option<Node<'a>> {
        self.by_uid.get(uid).copied()
    }

    /// The owners that exist. Endpoints go with their Service without saying so.
    pub fn owners(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let implied = node.is(builtin::ENDPOINTS) && node.owners.is_empty();
        let service = implied.then(|| self.find(builtin::SERVICE, &node.namespace, &node.name)).flatten();
        node.object.owners.iter().filter_map(|owner| self.by_uid(&owner.uid)).chain(service)
    }

    /// Whether it names an owner that cannot be read, and so may exist.
    pub fn may_have_unseen_owner(&self, node: Node) -> bool {
        node.owners.iter().filter(|owner| self.by_uid(&owner.uid).is_none()).any(|owner| {
            let name = owner.group_kind();
            self.kind(name).map_or_else(|| self.snapshot.is_stale(name.group), |it| !it.listing.covers(&node.namespace))
        })
    }

    /// The owner that would make this object again.
    pub fn controller_of(&self, node: Node) -> Option<Node<'a>> {
        self.by_uid(&node.owners.iter().find(|owner| owner.is_controller())?.uid)
    }

    pub fn dependents(&self, node: Node<'a>) -> &[Node<'a>] {
        self.dependents.get(&node).map_or(&[], Vec::as_slice)
    }

    /// Everything below these, leaving out whatever `enter` refuses and all below that.
    pub fn descendants(&self, from: impl IntoIterator<Item = Node<'a>>, enter: impl Fn(Node<'a>) -> bool) -> Nodes<'a> {
        let (mut pending, mut found): (Vec<_>, _) = (from.into_iter().collect(), Nodes::new());
        while let Some(node) = pending.pop() {
            pending.extend(self.dependents(node).iter().filter(|&&below| enter(below) && found.insert(below)));
        }
        found
    }

    pub fn ancestors(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let (mut found, mut seen, mut next) = (Vec::new(), HashSet::from([node]), 0);
        found.extend(self.owners(node).filter(|&owner| seen.insert(owner)));
        while let Some(&node) = found.get(next) {
            found.extend(self.owners(node).filter(|&owner| seen.insert(owner)));
            next += 1;
        }
        found
    }

    /// The objects on which `mark_of` reads this value. The answers are kept under `cache_key`, which
    /// must stand for that function.
    fn marked(&self, cache_key: String, value: &str, mark_of: impl Fn(Node<'a>) -> Option<String>) -> Vec<Node<'a>> {
        let mut marks = self.marks.borrow_mut();
        let by_value = marks.entry(cache_key).or_insert_with(|| {
            let mut by_value = Marked::new();
            for node in self.all() {
                if let Some(mark) = mark_of(node) {
                    by_value.entry(mark).or_default().push(node.id);
                }
            }
            by_value
        });
        by_value.get(value).into_iter().flatten().map(|&id| self.node(id)).collect()
    }

    fn node(&self, id: u32) -> Node<'a> {
        self.nodes[id as usize]
    }

    /// The objects whose bodies the answers so far depend on.
    pub fn consulted(&self) -> impl Iterator<Item = Node<'a>> {
        self.all().filter(|node| self.consulted[node.id as usize].get())
    }

    /// Asks for a kind that was given up on to be waited for in full.
    pub fn insist_on(&self, listing: &Listing) {
        self.wanted.borrow_mut().slow_kinds.extend(listing.was_hurried.then(|| listing.kind.clone()));
    }

    pub fn want(&self, node: Node) {
        self.consulted[node.id as usize].set(true);
        if node.body.is_none() && self.kind_of(node).listing.error.is_none() {
            self.wanted.borrow_mut().bodies.insert(node.uid.clone(), node.object.clone());
        }
    }

    pub fn parse<T: DeserializeOwned>(&self, node: Node) -> Option<T> {
        self.want(node);
        node.parse()
    }

    pub fn body(&self, node: Node) -> Value {
        self.parse(node).unwrap_or_default()
    }

    pub fn field_owners(&self, node: Node<'a>) -> &'a [Value] {
        if node.field_owners.is_none() && self.kind_of(node).listing.error.is_none() {
            self.wanted.borrow_mut().field_owners.insert(node.uid.clone(), node.object.clone());
        }
        node.object.field_owners.as_deref().unwrap_or_default()
    }

    pub fn is_blank_account(&self, node: Node) -> bool {
        if node.is(builtin::SERVICE_ACCOUNT) && builtin::is_namespace_default(&node) {
            self.want(node);
        }
        builtin::is_blank_account(&node)
    }

    /// Whether an edit would change this object as it is now.
    pub fn is_due(&self, edit: &Mutation, node: Node) -> bool {
        self.want(node);
        edit.merge_patch(&node).is_some()
    }

    pub fn release(&self, record: Node) -> Option<&'a Result<Release, ReleaseError>> {
        let release = self.snapshot.releases.get(&record.uid);
        if release.is_none() && self.kind_of(record).listing.error.is_none() {
            self.want(record);
            self.wanted.borrow_mut().releases.push(record.object.clone());
        }
        release
    }

    /// The kind that a CRD defines, once its objects have been read.
    pub fn defined_by(&self, crd: Node) -> Option<&IndexedKind<'a>> {
        let defined = |kind: &&IndexedKind| {
            let Listing { kind, by_definition, .. } = kind.listing;
            *by_definition && crd.name.split_once('.') == Some((&kind.plural, &kind.group))
        };
        let kind = self.kinds_in(group_of_crd(&crd.name)).iter().find(defined);
        let unread = || crd.parse::<Crd>().map_or(crd.body.is_none(), |crd| crd.is_established());
        if kind.is_none() && self.kind_of(crd).listing.error.is_none() && unread() {
            self.wanted.borrow_mut().definitions.insert(crd.name.clone(), crd.object.clone());
        }
        kind
    }

    pub fn instances(&self, crd: Node) -> impl Iterator<Item = Node<'a>> + use<'_, 'a> {
        self.nodes[self.defined_by(crd).map_or(0..0, |kind| kind.nodes.clone())].iter().copied()
    }

    /// What deleting a CRD or a namespace would take. Nothing, for any other object.
    pub fn contents(&self, container: Node) -> Vec<Node<'a>> {
        if container.is(builtin::CRD) {
            self.instances(container).collect()
        } else if container.is(builtin::NAMESPACE) {
            self.within(&container.name).collect()
        } else {
            Vec::new()
        }
    }

    pub fn crd_of(&self, kind: &Kind) -> Option<Node<'a>> {
        self.find(builtin::CRD, "", &kind.resource())
    }

    /// A dependent's references to one owner.
    pub fn references_to(&self, owner: Node<'a>, dependent: Node<'a>) -> impl Iterator<Item = &'a OwnerReference> {
        dependent.object.owners.iter().filter(move |reference| self.by_uid(&reference.uid) == Some(owner))
    }

    /// Garbage collection leaves for good a dependent whose owner it cannot look up.
    pub fn collector_finds(&self, owner: Node<'a>, dependent: Node<'a>) -> bool {
        (dependent.kind.namespaced || !owner.kind.namespaced)
            && self.references_to(owner, dependent).all(|it| self.serves(owner, &it.api_version))
    }

    /// Whether this object can be addressed at that version too.
    fn serves(&self, node: Node, api_version: &str) -> bool {
        let by_crd = || {
            let definition = self.crd_of(&node.kind).and_then(|crd| self.parse::<Crd>(crd));
            definition.iter().flat_map(Crd::served).map(|kind| kind.api_version()).collect()
        };
        api_version == node.kind.api_version()
            || self.kind_of(node).served.get_or_init(by_crd).iter().any(|it| it == api_version)
    }

    pub fn require_definitions(&self) -> Result<(), Wanted> {
        if self.wanted.borrow().definitions.is_empty() { Ok(()) } else { Err(self.wanted.take()) }
    }

    pub fn require_all(&self) -> Result<(), Wanted> {
        if self.wanted.borrow().is_empty() { Ok(()) } else { Err(self.wanted.take()) }
    }
}
