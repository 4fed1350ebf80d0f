use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{ApiError, Kind, Obj, Release, ReleaseError};

/// Every object that could be listed, mostly as metadata.
#[derive(Default)]
pub struct Snapshot {
    /// The API server's clock, so that ages do not depend on ours.
    pub now: Timestamp,
    listings: BTreeMap<(String, String), Listing>,
    /// Group versions whose discovery is stale, which hides their objects.
    pub stale: BTreeSet<(String, String)>,
    /// Decoded Helm records, by UID.
    pub releases: HashMap<String, Result<Release, ReleaseError>>,
}

/// The objects of one kind.
#[derive(Default)]
pub struct Listing {
    pub kind: Arc<Kind>,
    /// Sorted by namespace and name.
    pub objects: Vec<Obj>,
    /// Why `objects` cannot be trusted to be complete.
    pub error: Option<ApiError>,
    /// Only these namespaces could be read.
    pub confined_to: Option<Vec<String>>,
    /// It was read as its CRD defines it, not as discovery last published it.
    pub by_definition: bool,
    /// It was read at another version, since the first needs a conversion that fails.
    pub fails_conversion: bool,
}

/// What a plan needs to have read before it can be trusted.
#[derive(Default)]
pub struct Wanted {
    /// Objects whose whole text is needed, by UID.
    pub bodies: BTreeMap<String, Obj>,
    /// CRDs whose objects must be read by definition, by name.
    pub definitions: BTreeMap<String, Obj>,
    /// Helm records to decode. They are among `bodies` too.
    pub releases: Vec<Obj>,
}

impl Wanted {
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty() && self.definitions.is_empty() && self.releases.is_empty()
    }
}

impl Listing {
    pub fn position(&self, namespace: &str, name: &str) -> Option<usize> {
        self.objects.binary_search_by(|o| (o.namespace.as_str(), o.name.as_str()).cmp(&(namespace, name))).ok()
    }

    pub fn find(&self, namespace: &str, name: &str) -> Option<&Obj> {
        self.objects.get(self.position(namespace, name)?)
    }

    /// Whether an object of this namespace would be here if it existed.
    pub fn covers(&self, namespace: &str) -> bool {
        self.error.is_none() && self.confined_to.as_ref().is_none_or(|read| read.iter().any(|n| n == namespace))
    }
}

impl Snapshot {
    pub fn insert(&mut self, mut listing: Listing) {
        listing.objects.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        self.listings.insert((listing.kind.group.clone(), listing.kind.kind.clone()), listing);
    }

    pub fn listing(&self, (group, kind): (&str, &str)) -> Option<&Listing> {
        self.listings.get(&(group.to_owned(), kind.to_owned()))
    }

    pub fn take(&mut self, (group, kind): (&str, &str)) -> Option<Listing> {
        self.listings.remove(&(group.to_owned(), kind.to_owned()))
    }

    /// Whether discovery hides some of this group's kinds.
    pub fn is_stale(&self, group: &str) -> bool {
        self.stale.iter().any(|(stale, _)| stale == group)
    }

    /// In order of group and kind.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values()
    }

    pub fn find(&self, kind: (&str, &str), namespace: &str, name: &str) -> Option<&Obj> {
        self.listing(kind)?.find(namespace, name)
    }
}
