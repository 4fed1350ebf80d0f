//! A snapshot, indexed for the questions that planning asks.

use std::{
    cell::{OnceCell, RefCell},
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    ops::{Deref, Range},
    sync::Arc,
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    api::profile::Manages,
    model::{Crd, Kind, Listing, Obj, Object, Release, ReleaseError, Snapshot, Wanted, builtin, group_of},
    profiles::{Catalog, Knowledge},
};

/// One object. Nodes are ordered by group, kind, namespace and name, whatever order the cluster
/// listed them in.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    id: u32,
    kind_index: u32,
    pub object: &'a Obj,
}

pub type Nodes<'a> = BTreeSet<Node<'a>>;

impl Deref for Node<'_> {
    type Target = Object;
    fn deref(&self) -> &Object {
        self.object
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node<'_> {}

impl PartialOrd for Node<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.object.fmt(f)
    }
}

pub struct KindView<'a> {
    pub listing: &'a Listing,
    pub known: Knowledge<'a>,
    pub is_custom: bool,
    nodes: Range<usize>,
    /// The API versions that its CRD serves.
    served: OnceCell<Vec<String>>,
}

/// Objects whose change is a reason to plan again.
#[derive(Clone, PartialEq)]
pub struct Wake {
    pub kind: Arc<Kind>,
    /// Empty for all.
    pub namespace: String,
    /// Empty for all.
    pub name: String,
    /// `Wake::state` of them when the plan was made.
    pub seen: u64,
}

impl Wake {
    pub fn state<'o>(objects: impl IntoIterator<Item = &'o Obj>) -> u64 {
        objects.into_iter().fold(0, |sum, object| {
            let mut hasher = DefaultHasher::new();
            (&object.uid, &object.resource_version).hash(&mut hasher);
            sum ^ hasher.finish()
        })
    }

    pub fn on(listing: &Listing, namespace: &str, name: &str) -> Self {
        let fits = |given: &str, actual: &str| given.is_empty() || given == actual;
        let seen = Self::state(listing.objects.iter().filter(|o| fits(namespace, &o.namespace) && fits(name, &o.name)));
        Self { kind: listing.kind.clone(), namespace: namespace.into(), name: name.into(), seen }
    }
}

/// Node IDs, by the name and namespace of the manager that marked them.
type Marks = HashMap<(String, Option<String>), Vec<u32>>;

/// Asking for something that was not read yields nothing, and is noted in `wanted`.
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    nodes: Vec<Node<'a>>,
    kinds: Vec<KindView<'a>>,
    kinds_by_name: BTreeMap<&'a str, Vec<usize>>,
    by_uid: HashMap<&'a str, Node<'a>>,
    dependents: HashMap<Node<'a>, Vec<Node<'a>>>,
    marks: RefCell<HashMap<u32, Marks>>,
    wanted: RefCell<Wanted>,
}

impl<'a> View<'a> {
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
                None => kind.group.contains('.') && !kind.group.ends_with(".k8s.io"),
            };
            kinds_by_name.entry(kind.kind.as_str()).or_default().push(kinds.len());
            let (known, served) = (catalog.about(kind), OnceCell::new());
            kinds.push(KindView { listing, known, is_custom, nodes: first..nodes.len(), served });
        }
        let by_uid = nodes.iter().map(|node| (node.object.uid.as_str(), *node)).collect();
        let (dependents, marks, wanted) = Default::default();
        let mut view = Self { snapshot, nodes, kinds, kinds_by_name, by_uid, dependents, marks, wanted };
        let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
        for &node in &view.nodes {
            view.owners(node).for_each(|owner| dependents.entry(owner).or_default().push(node));
        }
        view.dependents = dependents;
        view
    }

    pub fn all(&self) -> impl Iterator<Item = Node<'a>> {
        self.nodes.iter().copied()
    }

    pub fn kinds(&self) -> &[KindView<'a>] {
        &self.kinds
    }

    pub fn kinds_named(&self, kind: &str) -> impl Iterator<Item = &KindView<'a>> + use<'_, 'a> {
        self.kinds_by_name.get(kind).into_iter().flatten().map(|&index| &self.kinds[index])
    }

    pub fn kinds_in(&self, group: &str) -> &[KindView<'a>] {
        let kinds = &self.kinds[self.kinds.partition_point(|kind| kind.listing.kind.group.as_str() < group)..];
        &kinds[..kinds.partition_point(|kind| kind.listing.kind.group == group)]
    }

    pub fn kind(&self, (group, kind): (&str, &str)) -> Option<&KindView<'a>> {
        self.kinds_named(kind).find(|view| view.listing.kind.group == group)
    }

    pub fn kind_of(&self, node: Node) -> &KindView<'a> {
        &self.kinds[node.kind_index as usize]
    }

    pub fn known(&self, node: Node) -> &Knowledge<'a> {
        &self.kind_of(node).known
    }

    pub fn is_custom(&self, node: Node) -> bool {
        self.kind_of(node).is_custom
    }

    pub fn nodes_of(&self, kind: &KindView) -> impl Iterator<Item = Node<'a>> + use<'_, 'a> {
        self.nodes[kind.nodes.clone()].iter().copied()
    }

    pub fn of(&self, name: (&str, &str)) -> impl Iterator<Item = Node<'a>> + use<'_, 'a> {
        self.nodes[self.kind(name).map_or(0..0, |kind| kind.nodes.clone())].iter().copied()
    }

    pub fn of_any<'s>(&'s self, names: &'s [builtin::Name]) -> impl Iterator<Item = Node<'a>> + use<'s, 'a> {
        names.iter().flat_map(|&name| self.of(name))
    }

    pub fn nodes_in(&self, kind: &KindView, namespace: &str) -> &[Node<'a>] {
        let nodes = &self.nodes[kind.nodes.clone()];
        let nodes = &nodes[nodes.partition_point(|node| node.namespace.as_str() < namespace)..];
        &nodes[..nodes.partition_point(|node| node.namespace == namespace)]
    }

    pub fn within<'s>(&'s self, namespace: &'s str) -> impl Iterator<Item = Node<'a>> + use<'s, 'a> {
        self.kinds.iter().flat_map(move |kind| self.nodes_in(kind, namespace)).copied()
    }

    /// The namespace is ignored for a cluster-scoped kind.
    pub fn find_in(&self, kind: &KindView, namespace: &str, name: &str) -> Option<Node<'a>> {
        let namespace = if kind.listing.kind.namespaced { namespace } else { "" };
        Some(self.nodes[kind.nodes.start + kind.listing.position(namespace, name)?])
    }

    pub fn find(&self, kind: (&str, &str), namespace: &str, name: &str) -> Option<Node<'a>> {
        self.find_in(self.kind(kind)?, namespace, name)
    }

    /// Whether it is known not to exist, as opposed to not having been seen.
    pub fn lacks(&self, kind: (&str, &str), namespace: &str, name: &str) -> bool {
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
            let group = group_of(&owner.api_version);
            let kind = self.kind((group, &owner.kind));
            kind.map_or_else(|| self.snapshot.is_stale(group), |kind| !kind.listing.covers(&node.namespace))
        })
    }

    /// The owner that would make this object again.
    pub fn controller_of(&self, node: Node) -> Option<Node<'a>> {
        self.by_uid(&node.owners.iter().find(|owner| owner.controller == Some(true))?.uid)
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

    /// The objects that carry this manager's marks.
    pub fn marked_with(&self, manager: Node, manages: &Manages) -> Vec<Node<'a>> {
        let mut marks = self.marks.borrow_mut();
        let by_name = marks.entry(manager.kind_index).or_insert_with(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
            for node in self.all() {
                if let Some((name, namespace)) = manages.mark_on(&node) {
                    by_name.entry((name.to_owned(), namespace.map(String::from))).or_default().push(node.id);
                }
            }
            by_name
        });
        let keys = [Some(manager.namespace.clone()), None].map(|namespace| (manager.name.clone(), namespace));
        keys.iter().filter_map(|key| by_name.get(key)).flatten().map(|&id| self.nodes[id as usize]).collect()
    }

    pub fn want(&self, node: Node) {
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

    pub fn release(&self, record: Node) -> Option<&'a Result<Release, ReleaseError>> {
        let release = self.snapshot.releases.get(&record.uid);
        if release.is_none() && self.kind_of(record).listing.error.is_none() {
            self.want(record);
            self.wanted.borrow_mut().releases.push(record.object.clone());
        }
        release
    }

    /// The kind that a CRD defines, once its objects have been read.
    pub fn defined_by(&self, crd: Node) -> Option<&KindView<'a>> {
        let defined = |kind: &&KindView| {
            let Listing { kind, by_definition, .. } = kind.listing;
            *by_definition && crd.name.split_once('.') == Some((&kind.plural, &kind.group))
        };
        let kind = self.kinds_in(super::scope::crd_group(&crd)).iter().find(defined);
        let unread = || crd.parse::<Crd>().map_or(crd.body.is_none(), |crd| crd.is_established());
        if kind.is_none() && self.kind_of(crd).listing.error.is_none() && unread() {
            self.wanted.borrow_mut().definitions.insert(crd.name.clone(), crd.object.clone());
        }
        kind
    }

    pub fn instances(&self, crd: Node) -> impl Iterator<Item = Node<'a>> + use<'_, 'a> {
        self.nodes[self.defined_by(crd).map_or(0..0, |kind| kind.nodes.clone())].iter().copied()
    }

    pub fn crd_of(&self, kind: &Kind) -> Option<Node<'a>> {
        self.find(builtin::CRD, "", &kind.resource())
    }

    /// Whether this object can be addressed at that version too.
    pub fn serves(&self, node: Node, api_version: &str) -> bool {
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
