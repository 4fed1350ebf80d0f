//! Cluster to snapshot: the metadata of everything, and the bodies that a plan asks for.

mod annotations;
mod focus;
mod shared;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;

use self::{annotations::Sieve, focus::Extent};
pub use self::{
    focus::Focus,
    shared::{LastLook, Looks},
};
use crate::{
    api,
    cluster::{Cluster, DEADLINE, Depth, Query},
    model::{ApiError, Crd, Kind, Listing, Obj, Object, Release, Snapshot, Wanted, builtin},
    profiles::Catalog,
};

const MAX_ROUNDS: usize = 40;

/// How long an aggregated API gets before a plan is made without it, and how long once it has failed that.
/// A plan that depends on it then waits in full.
const HURRY: [Duration; 2] = [Duration::from_secs(4), Duration::from_millis(250)];

pub struct Observer<'a> {
    cluster: &'a Cluster,
    /// Where to look when a kind cannot be listed across the cluster.
    fallback_namespaces: Vec<String>,
    sieve: Sieve<'a>,
}

/// The cluster's `TeardownProfile`s. Where teardown is not installed there are none.
pub async fn profiles(cluster: &Cluster) -> Result<Vec<Obj>, ApiError> {
    match cluster.list(&Query::all(&api::profiles()).at(Depth::Whole)).await {
        Err(error) if error.code() == Some(404) => Ok(Vec::new()),
        result => result,
    }
}

/// What tells one cluster from another: the UID of kube-system, or its address for someone who
/// may not read that.
pub async fn cluster_id(cluster: &Cluster) -> Result<String, ApiError> {
    match cluster.read(&Query::all(&builtin::namespaces()).named("kube-system")).await {
        Ok(Some(namespace)) => Ok(namespace.uid.to_string()),
        Err(error) if !error.is_forbidden() => Err(error),
        _ => Ok(cluster.url()),
    }
}

impl<'a> Observer<'a> {
    pub fn new(cluster: &'a Cluster, catalog: &'a Catalog, fallback_namespaces: Vec<String>) -> Self {
        Self { cluster, fallback_namespaces, sieve: Sieve::new(catalog) }
    }

    /// Lists every kind, and runs a pure function of that.
    pub async fn ask<T>(&self, ask: impl Fn(&Snapshot) -> Result<T, Wanted>) -> Result<(Snapshot, T), ApiError> {
        self.satisfy(self.observe(None, None, |_| Wanted::default()).await?, ask).await
    }

    /// Runs a pure function of a snapshot, reading what it asks for until it has enough.
    pub async fn satisfy<T>(
        &self,
        mut snapshot: Snapshot,
        ask: impl Fn(&Snapshot) -> Result<T, Wanted>,
    ) -> Result<(Snapshot, T), ApiError> {
        for _ in 0..MAX_ROUNDS {
            match ask(&snapshot) {
                Ok(answer) => return Ok((snapshot, answer)),
                Err(wanted) => snapshot = self.deepen(snapshot, wanted).await?,
            }
        }
        Err(ApiError::Overtaken("the cluster kept changing while it was read"))
    }

    /// Lists every kind, or with a `focus` only that, and takes the rest from `previous`. `crds_to_read` sees
    /// the CRDs alone and names those that will be wanted, so that their objects are read once. Bodies that
    /// have not changed carry over.
    pub async fn observe(
        &self,
        previous: Option<&Snapshot>,
        focus: Option<&Focus>,
        crds_to_read: impl FnOnce(&Snapshot) -> Wanted,
    ) -> Result<Snapshot, ApiError> {
        let crd_kind = [builtin::crds()];
        let (discovery, crds) =
            tokio::join!(crate::cluster::discover(self.cluster), self.list(&crd_kind, Depth::Metadata, previous));
        let discovery = discovery?;
        let mut snapshot = Snapshot::default();
        (snapshot.now, snapshot.stale) = (discovery.now, discovery.stale);
        snapshot.insert(crds);

        let mut by_definition = crds_to_read(&snapshot).definitions;
        let undiscovered = undiscovered_crds(&snapshot, &discovery.kinds);
        self.read_bodies(&mut snapshot, undiscovered.iter(), Depth::Whole).await;
        let is_served = |crd: &&Obj| crd.parse::<Crd>().is_some_and(|crd| !crd.served().is_empty());
        let undiscovered = undiscovered.iter().filter_map(|crd| snapshot.find(builtin::CRD, "", &crd.name));
        by_definition.extend(undiscovered.filter(is_served).map(|crd| (crd.name.clone(), crd.clone())));
        let rest = discovery.kinds.into_values().filter(|versions| {
            versions
                .iter()
                .all(|kind| kind.group_kind() != builtin::CRD && !by_definition.contains_key(&kind.resource()))
        });
        let rest: Vec<Vec<_>> =
            rest.map(|all| all.into_iter().map(|kind| classified(kind, &snapshot)).collect()).collect();
        let refresh = async |versions: &[Arc<Kind>]| {
            let kind = versions.first()?;
            let Some((focus, previous)) = focus.zip(previous) else {
                // Every plan reads all of these.
                let is_read_whole =
                    builtin::BACKEND_CALLERS.contains(&kind.group_kind()) || kind.group == builtin::RBAC;
                let depth = if previous.is_none() && is_read_whole { Depth::Whole } else { Depth::Metadata };
                return Some(self.list(versions, depth, previous).await);
            };
            // That of an alias is its original's.
            let known = previous.listing(kind.group_kind());
            match (
                focus.extent(kind, known.filter(|it| it.kind.group != kind.group || is_among(&it.kind, versions))),
                known,
            ) {
                (_, Some(known)) if known.kind.group_kind() != kind.group_kind() => None,
                (Extent::Nothing, _) => None,
                (Extent::Within(namespaces), Some(known)) => Some(self.list_again(known, namespaces).await),
                (_, Some(known)) if known.by_definition && known.is_complete() && is_among(&known.kind, versions) => {
                    let listing = self.list(std::slice::from_ref(&known.kind), Depth::Metadata, Some(previous)).await;
                    Some(Listing { by_definition: listing.error.is_none(), ..listing })
                }
                _ => Some(self.list(versions, Depth::Metadata, Some(previous)).await),
            }
        };
        let listings = join_all(rest.iter().map(|versions| refresh(versions)));
        let (listings, ()) = tokio::join!(listings, self.define(&mut snapshot, &by_definition, previous));
        listings.into_iter().flatten().for_each(|listing| snapshot.insert(listing));
        match focus.and(previous) {
            Some(previous) => {
                let served: HashSet<_> = rest.iter().flatten().map(|kind| kind.group_kind()).collect();
                snapshot.inherit(previous, |kind| served.contains(&kind.group_kind()));
            }
            None => snapshot.fold_aliases(),
        }
        self.forget_deleted_kinds(&mut snapshot).await;
        settle(snapshot)
    }

    /// A kind whose CRD has gone since the CRDs were listed answers 404. It is absent, not unreadable.
    async fn forget_deleted_kinds(&self, snapshot: &mut Snapshot) {
        let lost = snapshot.listings().filter(|it| it.error.as_ref().is_some_and(|error| error.code() == Some(404)));
        let crd_of = |kind: &Kind| snapshot.find(builtin::CRD, "", &kind.resource()).cloned();
        let (kinds, crds): (Vec<_>, Vec<_>) = lost.filter_map(|it| Some((it.kind.clone(), crd_of(&it.kind)?))).unzip();
        if !crds.is_empty()
            && let Some(listing) = snapshot.take(builtin::CRD)
        {
            let listing = self.fill(listing, crds, Depth::Whole).await;
            let is_gone = |kind: &&Arc<Kind>| listing.is_complete() && listing.find("", &kind.resource()).is_none();
            kinds.iter().filter(is_gone).for_each(|kind| drop(snapshot.take(kind.group_kind())));
            snapshot.insert(listing);
        }
    }

    /// Reads what a plan found lacking.
    async fn deepen(&self, mut snapshot: Snapshot, wanted: Wanted) -> Result<Snapshot, ApiError> {
        self.define(&mut snapshot, &wanted.definitions, None).await;
        let patiently = |kind| self.list_at(Query { patience: Some(DEADLINE), ..Query::all(kind) }, None);
        join_all(wanted.slow_kinds.iter().map(patiently))
            .await
            .into_iter()
            .for_each(|listing| snapshot.insert(listing));
        self.read_bodies(&mut snapshot, wanted.field_owners.values(), Depth::FieldOwners).await;
        self.read_bodies(&mut snapshot, wanted.bodies.values(), Depth::Whole).await;
        for record in &wanted.releases {
            if let Some(record) = snapshot.find(record.kind.group_kind(), &record.namespace, &record.name).cloned()
                && record.body.is_some()
            {
                snapshot.releases.entry(record.uid.clone()).or_insert_with(|| Release::from_record(&record));
            }
        }
        self.forget_deleted_kinds(&mut snapshot).await;
        settle(snapshot)
    }

    /// Lists the objects of these CRDs as the CRDs define them: discovery lags, and omits a CRD
    /// that serves no version.
    async fn define(&self, snapshot: &mut Snapshot, crds: &BTreeMap<String, Obj>, previous: Option<&Snapshot>) {
        self.read_bodies(snapshot, crds.values(), Depth::Whole).await;
        let definitions = crds.keys().filter_map(|name| snapshot.find(builtin::CRD, "", name)?.parse::<Crd>());
        let listings = join_all(definitions.filter(Crd::is_established).map(|crd| async move {
            let (kind, served) = (crd.kind(), crd.served());
            let known = previous.and_then(|previous| previous.listing(kind.group_kind()));
            let depth = if known.is_some_and(|known| known.error.is_none()) { Depth::Metadata } else { Depth::Whole };
            let listing = match served.is_empty() {
                true => Listing { kind, error: Some(ApiError::NotServed), ..Listing::default() },
                false => self.list(&served, depth, previous).await,
            };
            Listing { by_definition: true, ..listing }
        }));
        listings.await.into_iter().for_each(|listing| snapshot.insert(listing));
    }

    async fn read_bodies(&self, snapshot: &mut Snapshot, objects: impl Iterator<Item = &Obj>, depth: Depth) {
        let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in objects {
            let current = snapshot.find(object.kind.group_kind(), &object.namespace, &object.name);
            if let Some(current) = current.filter(|current| !depth.is_reached_by(current)) {
                by_kind.entry(object.kind.group_kind()).or_default().push(current.clone());
            }
        }
        let work: Vec<_> =
            by_kind.into_iter().filter_map(|(kind, wanted)| Some((snapshot.take(kind)?, wanted))).collect();
        for listing in join_all(work.into_iter().map(|(listing, wanted)| self.fill(listing, wanted, depth))).await {
            snapshot.insert(listing);
        }
    }

    async fn fill(&self, mut listing: Listing, wanted: Vec<Obj>, depth: Depth) -> Listing {
        if !listing.kind.is_aggregated && wanted.len() > 3 && wanted.len() * 4 >= listing.objects.len() {
            let whole = self.list(std::slice::from_ref(&listing.kind), depth, None).await;
            return Listing {
                by_definition: listing.by_definition,
                fails_conversion: listing.fails_conversion,
                ..whole
            };
        }
        let read = wanted.iter().map(|object| self.cluster.read_at(object, depth));
        let mut gone = HashSet::new();
        for (object, result) in wanted.iter().zip(join_all(read).await) {
            match (result, listing.position(&object.namespace, &object.name)) {
                (Ok(Some(whole)), Some(position)) => listing.objects[position] = whole,
                (Ok(_), _) => drop(gone.insert(&object.uid)),
                (Err(error), _) => listing.error = Some(error),
            }
        }
        listing.objects.retain(|object| !gone.contains(&object.uid));
        listing
    }

    /// Lists one kind at the first version that needs no working conversion.
    async fn list(&self, versions: &[Arc<Kind>], depth: Depth, previous: Option<&Snapshot>) -> Listing {
        let known = versions.first().zip(previous).and_then(|(kind, previous)| previous.listing(kind.group_kind()));
        let mut listing = Listing::default();
        for (tried, kind) in versions.iter().enumerate() {
            let has_hung = known.is_some_and(|known| known.error == Some(ApiError::Timeout));
            let patience = kind.is_aggregated.then_some(HURRY[usize::from(has_hung)]);
            listing = self.list_at(Query { patience, ..Query::all(kind).at(depth) }, known).await;
            listing.was_hurried = patience.is_some() && listing.error == Some(ApiError::Timeout);
            listing.fails_conversion = tried > 0;
            if !listing.error.as_ref().is_some_and(ApiError::is_failed_conversion) {
                break;
            }
        }
        listing
    }

    async fn list_again(&self, known: &Listing, namespaces: BTreeSet<&str>) -> Listing {
        let is_elsewhere = |object: &&Obj| !namespaces.contains(&*object.namespace);
        let objects = known.objects.iter().chain(&known.unidentified).filter(is_elsewhere).cloned().collect();
        let mut listing = Listing { objects, unidentified: Vec::new(), ..known.clone() };
        let lists =
            namespaces.iter().map(async |it| self.objects(&Query::all(&known.kind).within(it), Some(known)).await);
        for list in join_all(lists).await {
            match list {
                Ok(objects) => listing.objects.extend(objects),
                Err(error) => listing.error = Some(error),
            }
        }
        listing
    }

    async fn list_at(&self, query: Query, known: Option<&Listing>) -> Listing {
        let kind = &query.kind;
        let mut listing = Listing { kind: kind.clone(), ..Listing::default() };
        match self.objects(&query, known).await {
            Ok(objects) => listing.objects = objects,
            Err(error) if self.fallback_namespaces.is_empty() => listing.error = Some(error),
            Err(error) if error.is_forbidden() && kind.group_kind() == builtin::NAMESPACE => {
                listing = self.namespaces().await;
            }
            Err(error) if error.is_forbidden() && kind.namespaced => {
                listing = self.confined(kind, async |it| self.objects(&query.clone().within(it), known).await).await;
            }
            Err(error) => listing.error = Some(error),
        }
        listing
    }

    /// An object that has not changed is the one that is `known`, so that it is in memory once.
    async fn objects(&self, query: &Query, known: Option<&Listing>) -> Result<Vec<Obj>, ApiError> {
        let shape = |object: Obj| {
            let object = self.sieve.apply(object);
            let before = known.and_then(|known| known.find(&object.namespace, &object.name));
            let has_all =
                |it: &Obj| it.body.is_some() || (object.body.is_none() && it.annotations == object.annotations);
            before
                .filter(|&it| *it == object && has_all(it) && query.depth.is_reached_by(it))
                .cloned()
                .unwrap_or(object)
        };
        let mut objects = self.cluster.list_as(query, shape).await.map_err(|error| match error {
            // The other kinds show whether it is the connection that has failed.
            ApiError::Unreachable(cause) if query.kind.is_aggregated => ApiError::BrokeOff(cause),
            error => error,
        })?;
        objects.retain(|object| !api::is_run_lease(object));
        Ok(objects)
    }

    /// The fallback namespaces themselves, each read by its name.
    pub async fn namespaces(&self) -> Listing {
        let kind = builtin::namespaces();
        let read = async |name: &str| {
            let namespace = Object { kind: kind.clone(), name: name.into(), ..Object::default() };
            Ok(Vec::from_iter(self.cluster.read_whole(&namespace).await?))
        };
        self.confined(&kind, read).await
    }

    /// Reads each fallback namespace. A tenant's rights in one go with it, which says nothing of the others.
    async fn confined(&self, kind: &Arc<Kind>, read: impl AsyncFn(&str) -> Result<Vec<Obj>, ApiError>) -> Listing {
        let results = join_all(self.fallback_namespaces.iter().map(|namespace| read(namespace))).await;
        let (mut listing, mut covered) = (Listing { kind: kind.clone(), ..Listing::default() }, Vec::new());
        let is_any_read = results.iter().any(Result::is_ok);
        for (namespace, result) in self.fallback_namespaces.iter().zip(results) {
            match result {
                Ok(objects) => {
                    listing.objects.extend(objects);
                    covered.push(namespace.clone());
                }
                Err(error) if error.is_forbidden() && is_any_read => {}
                Err(error) => listing.error = Some(error),
            }
        }
        Listing { confined_to: Some(covered), ..listing }
    }
}

/// Discovery lags behind a new CRD, whose kind must not pass for absent.
fn undiscovered_crds(snapshot: &Snapshot, discovered: &BTreeMap<(String, String), Vec<Arc<Kind>>>) -> Vec<Obj> {
    let discovered: HashSet<_> = discovered.values().flatten().map(|kind| kind.resource()).collect();
    let crds = snapshot.listing(builtin::CRD).into_iter().flat_map(|listing| &listing.objects);
    crds.filter(|crd| !discovered.contains(&crd.name)).cloned().collect()
}

/// Notes whether a kind is served by neither Kubernetes nor a CRD.
fn classified(kind: Arc<Kind>, snapshot: &Snapshot) -> Arc<Kind> {
    let has_no_crd = |crds: &Listing| crds.is_complete() && crds.find("", &kind.resource()).is_none();
    if !builtin::is_built_in_group(&kind.group) && snapshot.listing(builtin::CRD).is_some_and(has_no_crd) {
        return Arc::new(Kind { is_aggregated: true, ..Kind::clone(&kind) });
    }
    kind
}

fn is_among(kind: &Kind, versions: &[Arc<Kind>]) -> bool {
    versions.iter().any(|served| served.version == kind.version)
}

/// Trouble with the connection says nothing about any one kind, so it fails the whole snapshot.
fn settle(snapshot: Snapshot) -> Result<Snapshot, ApiError> {
    let is_general =
        |e: &ApiError| matches!(e, ApiError::Unreachable(_) | ApiError::Credentials(_) | ApiError::NotLeader);
    let error = snapshot.listings().filter_map(|listing| listing.error.clone()).find(is_general);
    error.map_or(Ok(snapshot), Err)
}
