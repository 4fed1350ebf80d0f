use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{ApiError, GroupKind, Kind, Obj, Object, Release, ReleaseError, Uid, aliases};

type Key = (String, String);

/// Every object that could be listed, mostly as metadata.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// The API server's clock, so that ages do not depend on ours.
    pub now: Timestamp,
    /// Snapshots share those that have not changed.
    listings: BTreeMap<Key, Arc<Listing>>,
    /// For each kind that only shows another's objects, that other.
    aliases: BTreeMap<Key, Key>,
    /// For each UID that such a kind makes up, the object's own.
    pub alias_uids: HashMap<Uid, Uid>,
    /// Group versions whose discovery is stale, which hides their objects.
    pub stale: BTreeSet<(String, String)>,
    /// Decoded Helm records.
    pub releases: HashMap<Uid, Result<Release, ReleaseError>>,
}

/// The objects of one kind.
#[derive(Clone, Default)]
pub struct Listing {
    pub kind: Arc<Kind>,
    /// Sorted by namespace and name.
    pub objects: Vec<Obj>,
    /// Objects with no UID. No write to them could be conditional, so they are in no plan.
    pub unidentified: Vec<Obj>,
    /// Why `objects` cannot be trusted to be complete.
    pub error: Option<ApiError>,
    /// Only these namespaces could be read: the objects in them, or for Namespace those themselves.
    pub confined_to: Option<Vec<String>>,
    /// It was read as its CRD defines it, not as discovery last published it.
    pub by_definition: bool,
    /// It was read at another version, since the first needs a conversion that fails.
    pub fails_conversion: bool,
    /// Its aggregated API was given up on after a few seconds, and may only be slow.
    pub was_hurried: bool,
}

/// What a plan needs to have read before it can be trusted.
#[derive(Default, Debug)]
pub struct Wanted {
    /// Objects whose whole text is needed.
    pub bodies: BTreeMap<Uid, Obj>,
    /// Objects whose managed fields are needed too.
    pub field_owners: BTreeMap<Uid, Obj>,
    /// CRDs whose objects must be read by definition, by name.
    pub definitions: BTreeMap<String, Obj>,
    /// Helm records to decode. They are among `bodies` too.
    pub releases: Vec<Obj>,
    /// Kinds that were given up on, and are worth the full wait.
    pub slow_kinds: Vec<Arc<Kind>>,
}

/// Objects whose change is a reason to plan again.
#[derive(Clone, Debug, PartialEq)]
pub struct Wake {
    pub kind: Arc<Kind>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// [`Wake::state`] of them when the plan was made.
    pub seen: u64,
    /// The one object as it was, if a change of its status alone is no reason to hurry.
    pub ignores_status_of: Option<Obj>,
}

impl Wanted {
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
            && self.field_owners.is_empty()
            && self.definitions.is_empty()
            && self.releases.is_empty()
            && self.slow_kinds.is_empty()
    }
}

impl Wake {
    pub fn state<'o>(objects: impl IntoIterator<Item = &'o Obj>) -> u64 {
        objects.into_iter().fold(0, |sum, object| {
            let mut hasher = DefaultHasher::new();
            (&object.uid, &object.resource_version).hash(&mut hasher);
            sum ^ hasher.finish()
        })
    }

    pub fn on_object(object: &Obj) -> Self {
        let namespace = object.kind.namespaced.then(|| object.namespace.clone());
        Self {
            kind: object.kind.clone(),
            namespace,
            name: Some(object.name.clone()),
            seen: Self::state([object]),
            ignores_status_of: None,
        }
    }

    pub fn on(listing: &Listing, namespace: Option<&str>, name: Option<&str>) -> Self {
        let namespace = if listing.kind.namespaced { namespace } else { None };
        let is_meant = |it: &&Obj| namespace.is_none_or(|n| n == it.namespace) && name.is_none_or(|n| n == it.name);
        let seen = Self::state(listing.objects.iter().chain(&listing.unidentified).filter(is_meant));
        Self {
            kind: listing.kind.clone(),
            namespace: namespace.map(String::from),
            name: name.map(String::from),
            seen,
            ignores_status_of: None,
        }
    }
}

impl Listing {
    pub fn position(&self, namespace: &str, name: &str) -> Option<usize> {
        self.objects.binary_search_by(|o| (o.namespace.as_str(), o.name.as_str()).cmp(&(namespace, name))).ok()
    }

    pub fn find(&self, namespace: &str, name: &str) -> Option<&Obj> {
        self.objects.get(self.position(namespace, name)?)
    }

    /// Whether this object could have dependents of this kind that are not here.
    pub fn may_hide_dependents_of(&self, owner: &Object) -> bool {
        (!owner.kind.namespaced || self.kind.namespaced) && !self.covers(&owner.namespace)
    }

    /// Whether every object of the kind is here.
    pub fn is_complete(&self) -> bool {
        self.error.is_none() && self.confined_to.is_none()
    }

    /// Whether an object of this namespace would be here if it existed.
    pub fn covers(&self, namespace: &str) -> bool {
        self.error.is_none() && self.confined_to.as_ref().is_none_or(|read| read.iter().any(|n| n == namespace))
    }
}

fn key(kind: GroupKind) -> Key {
    (kind.group.into(), kind.kind.into())
}

impl Snapshot {
    pub fn insert(&mut self, mut listing: Listing) {
        let unidentified: Vec<_> = listing.objects.extract_if(.., |object| object.uid.is_empty()).collect();
        listing.unidentified.extend(unidentified);
        listing.objects.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        listing.objects.shrink_to_fit();
        self.listings.insert(key(listing.kind.group_kind()), Arc::new(listing));
    }

    /// Takes over from an earlier snapshot the kinds that have not been read again, and its aliases.
    pub fn inherit(&mut self, earlier: &Self, is_served: impl Fn(&Kind) -> bool) {
        for (kind, listing) in earlier.listings.iter().filter(|(_, listing)| is_served(&listing.kind)) {
            self.listings.entry(kind.clone()).or_insert_with(|| listing.clone());
        }
        (self.aliases, self.alias_uids) = (earlier.aliases.clone(), earlier.alias_uids.clone());
    }

    /// Drops each kind that only shows another's objects. Its name then stands for that other.
    pub fn fold_aliases(&mut self) {
        for alias in aliases::find(self.listings.values().map(Arc::as_ref)) {
            self.aliases.insert(key(alias.listing.kind.group_kind()), key(alias.original.kind.group_kind()));
            self.alias_uids.extend(alias.uids);
        }
        self.listings.retain(|kind, _| !self.aliases.contains_key(kind));
    }

    /// Each kind that was dropped, and the one that stands for it.
    pub fn aliases(&self) -> impl Iterator<Item = (GroupKind<'_>, GroupKind<'_>)> {
        self.aliases.iter().map(|(alias, kind)| (GroupKind::new(&alias.0, &alias.1), GroupKind::new(&kind.0, &kind.1)))
    }

    pub fn listing(&self, kind: GroupKind) -> Option<&Listing> {
        let kind = key(kind);
        self.listings.get(self.aliases.get(&kind).unwrap_or(&kind)).map(Arc::as_ref)
    }

    pub fn take(&mut self, kind: GroupKind) -> Option<Listing> {
        self.listings.remove(&key(kind)).map(Arc::unwrap_or_clone)
    }

    /// Whether discovery hides some of this group's kinds.
    pub fn is_stale(&self, group: &str) -> bool {
        self.stale.iter().any(|(stale, _)| stale == group)
    }

    /// In order of group and kind.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values().map(Arc::as_ref)
    }

    pub fn find(&self, kind: GroupKind, namespace: &str, name: &str) -> Option<&Obj> {
        self.listing(kind)?.find(namespace, name)
    }
}
