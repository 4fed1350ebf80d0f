//! Record and snapshot to the writes that put things back. Pure.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    Saved,
    manifest::{RESTORED_FROM, hand_back},
};
use crate::{
    api::{Finding, Reason},
    model::{Crd, Identity, Kind, Listing, Obj, Object, Snapshot, Wanted, builtin, group_of},
    plan::{Action, Role},
    profiles::Catalog,
    record::{Change, Record},
    text::shell_word,
};

/// Things come back in this order, and owners before their dependents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wave {
    Namespaces,
    Definitions,
    Objects,
    Controllers,
    /// Last, since they would block writes until their backend runs.
    Hooks,
}

pub struct Creation {
    /// As it was, with its old UID.
    pub object: Object,
    pub wave: Wave,
    /// The status that its controller needs, if any.
    pub status: Option<Value>,
    /// See [`hand_back`].
    pub hand_back: Option<Value>,
    /// What an earlier run made, but did not get to finish.
    pub made: Option<Obj>,
    pub has_new_crd: bool,
}

pub struct Undo {
    pub object: Obj,
    pub change: Change,
    pub hand_back: Option<Value>,
    pub wave: Wave,
}

#[derive(Default)]
pub struct Restoration {
    /// By wave, then by the depth of ownership.
    pub creations: BTreeMap<(Wave, usize), Vec<Creation>>,
    pub undos: Vec<Undo>,
    /// For each old UID that lives on or is back already, the UID it has now.
    pub uids: HashMap<String, String>,
    /// How many objects of the record exist, and are left as they are.
    pub present: usize,
    /// What cannot be brought back.
    pub lost: Vec<Finding>,
    /// What cannot be brought back yet.
    pub pending: Vec<Finding>,
    /// By UID: what cannot be judged, since something cannot be read.
    pub unread: BTreeMap<String, Finding>,
    pub notes: Vec<String>,
}

impl Restoration {
    pub fn creation_count(&self) -> usize {
        self.creations.values().map(Vec::len).sum()
    }
}

pub fn plan(saved: &[Saved], record: &Record, snapshot: &Snapshot, catalog: &Catalog) -> Result<Restoration, Wanted> {
    let mut planner =
        Planner { snapshot, catalog, plan: Restoration::default(), wanted: Wanted::default(), untied: Vec::new() };
    let everything = snapshot.listings().flat_map(|listing| &listing.objects);
    planner.plan.uids.extend(everything.map(|object| (object.uid.clone(), object.uid.clone())));
    planner.creations(saved);
    planner.undos(record, saved);
    if record.header.spec.cleans_up() {
        planner.plan.notes.push(
            "This teardown let controllers clean up. Cloud resources and data that they destroyed do not come back; \
             restored objects may make new, empty ones."
                .into(),
        );
    }
    if planner.wanted.is_empty() { Ok(planner.plan) } else { Err(planner.wanted) }
}

/// By API version and kind.
type Kinds = HashMap<(String, String), Arc<Kind>>;

struct Planner<'a> {
    snapshot: &'a Snapshot,
    catalog: &'a Catalog,
    plan: Restoration,
    wanted: Wanted,
    /// Objects that an earlier run made before their owners were back.
    untied: Vec<Change>,
}

impl Planner<'_> {
    fn live(&self, id: &Identity) -> Option<Obj> {
        self.snapshot.find(id.kind_name(), &id.namespace, &id.name).cloned()
    }

    fn text<'o>(&mut self, object: &'o Obj) -> &'o str {
        if object.body.is_none() {
            self.wanted.bodies.insert(object.uid.clone(), object.clone());
        }
        object.body.as_deref().unwrap_or_default()
    }

    fn body(&mut self, object: &Obj) -> Value {
        serde_json::from_str(self.text(object)).unwrap_or_default()
    }

    /// Reports it if one of the kinds that decide this object's fate cannot be read.
    fn is_unread<'k>(&mut self, id: &Identity, kinds: impl IntoIterator<Item = (&'k str, &'k str)>) -> bool {
        let why = kinds.into_iter().find_map(|(group, kind)| match self.snapshot.listing((group, kind)) {
            Some(listing) if listing.covers(&id.namespace) => None,
            Some(Listing { kind, error, .. }) => {
                let cause = error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
                Some(format!("{} cannot be listed{cause}", kind.resource()))
            }
            None => self.snapshot.is_stale(group).then(|| format!("{group} is unavailable")),
        });
        let Some(why) = why else { return false };
        let finding = Finding::general(Reason::Unreadable, format!("{id}: {why}"), "Make that work, and restore again");
        self.plan.unread.insert(id.uid.clone(), finding);
        true
    }

    /// Each kind at the version that its objects were saved in.
    fn kinds(&self, saved: &[Saved]) -> Kinds {
        let crds = saved.iter().filter(|saved| saved.id.kind_name() == builtin::CRD);
        let defined: Vec<_> =
            crds.filter_map(|crd| serde_json::from_str::<Crd>(&crd.body).ok()).map(|crd| crd.kind()).collect();
        let mut kinds = HashMap::new();
        for id in saved.iter().map(|saved| &saved.id) {
            let served = || self.snapshot.listing(id.kind_name()).map(|listing| &listing.kind);
            if let std::collections::hash_map::Entry::Vacant(entry) =
                kinds.entry((id.api_version.clone(), id.kind.clone()))
                && let Some(kind) = served().or_else(|| defined.iter().find(|kind| kind.name() == id.kind_name()))
            {
                let version = id.api_version.rsplit('/').next().unwrap_or_default().into();
                entry.insert(Arc::new(Kind { version, ..Kind::clone(kind) }));
            }
        }
        kinds
    }

    fn creations(&mut self, saved: &[Saved]) {
        let kinds = self.kinds(saved);
        let ids = saved.iter().map(|saved| &saved.id);
        let containers = ids.filter(|id| [builtin::CRD, builtin::NAMESPACE].contains(&id.kind_name()));
        let containers: HashSet<_> = containers.map(|id| (id.kind_name(), id.name.as_str())).collect();
        let mut creations = Vec::new();
        for Saved { id, role, body } in saved {
            let Some(object) = self.open(id, body, &kinds) else { continue };
            let (live, resource) = (self.live(id), object.kind.resource());
            let namespace = self.snapshot.find(builtin::NAMESPACE, "", &id.namespace);
            let crd = self.snapshot.find(builtin::CRD, "", &resource);
            let going =
                live.iter().chain(namespace).chain(crd).find(|it| it.is_terminating() && !object.is_terminating());
            let lacks_namespace = object.kind.namespaced
                && namespace.is_none()
                && !containers.contains(&(builtin::NAMESPACE, &id.namespace))
                && self.snapshot.listing(builtin::NAMESPACE).is_some_and(|listing| listing.covers(""));
            let has_new_crd = crd.is_none() && containers.contains(&(builtin::CRD, &resource));
            let status = (crd.is_some() || has_new_crd).then(|| self.status_of(&object)).flatten();
            let (wave, hand_back) = (wave(&object, *role), hand_back(body));
            let creation = Creation { object, wave, status, hand_back, made: None, has_new_crd };

            let about = |reason, message: &str, remedy: &str| Finding::about(&creation.object, reason, message, remedy);
            if let Some(going) = going {
                let message = format!("{going} is still terminating");
                self.plan.pending.push(about(Reason::WaitingFor, &message, "Restore again once it is gone"));
            } else if let Some(live) = live {
                creations.extend(self.what_is_left_of(creation, live));
            } else if let Some(why) = why_lost(&creation.object) {
                self.plan.lost.push(Finding { finalizers: Vec::new(), ..about(Reason::Other, why, "") });
            } else if creation.object.is(builtin::LEASE) {
                continue;
            } else if lacks_namespace {
                let remedy =
                    format!("Make that, and restore again: kubectl create namespace {}", shell_word(&id.namespace));
                self.plan.pending.push(about(Reason::NamespaceMissing, "its namespace is gone", &remedy));
            } else {
                creations.push(creation);
            }
        }
        self.plan.creations = by_ownership(creations);
    }

    /// A saved object, unless its kind is gone or something about it cannot be read.
    fn open(&mut self, id: &Identity, body: &Arc<str>, kinds: &Kinds) -> Option<Object> {
        if self.is_unread(id, [id.kind_name()]) {
            return None;
        }
        let kind = kinds.get(&(id.api_version.clone(), id.kind.clone()));
        let Some(object) = kind.and_then(|kind| Object::from_metadata(kind, body).ok()) else {
            self.plan.lost.push(Finding::general(
                Reason::UnknownKind,
                format!("{id}: its kind is no longer served"),
                "",
            ));
            return None;
        };
        let owners = object.owners.iter().map(|owner| (group_of(&owner.api_version), owner.kind.as_str()));
        let is_unread = self.is_unread(id, owners.chain(object.kind.group.contains('.').then_some(builtin::CRD)));
        (!is_unread).then(|| Object { body: Some(body.clone()), ..object })
    }

    /// An object of that name exists. If an earlier run made it, that may not have finished.
    fn what_is_left_of(&mut self, creation: Creation, live: Obj) -> Option<Creation> {
        let old = &creation.object;
        // The mark alone proves nothing: a Deployment's annotations are copied to its ReplicaSets.
        let is_ours = live.annotations.get(RESTORED_FROM) == Some(&old.uid);
        self.plan.uids.extend(is_ours.then(|| (old.uid.clone(), live.uid.clone())));
        if is_ours && live.owners.len() < old.owners.len() {
            let (id, undo) = (live.identity(), json!(old.owners));
            self.untied.push(Change { id, action: Action::Detach, patch: Value::Null, undo });
        }
        let lacks_status = |status: &Value, now: Value| {
            status.as_object().into_iter().flatten().all(|(key, _)| now["status"][key].is_null())
        };
        let status = creation.status.filter(|status| is_ours && lacks_status(status, self.body(&live)));
        let hand_back = creation.hand_back.filter(|_| is_ours && hand_back(self.text(&live)).is_none());
        let is_unfinished = status.is_some() || hand_back.is_some();
        self.plan.present += usize::from(!is_unfinished);
        is_unfinished.then_some(Creation { wave: Wave::Objects, status, hand_back, made: Some(live), ..creation })
    }

    fn status_of(&self, object: &Object) -> Option<Value> {
        let fields = self.catalog.about(&object.kind).restore_status;
        if fields.is_some_and(<[_]>::is_empty) {
            return None;
        }
        let Value::Object(mut status) = object.parse::<Value>()?["status"].take() else { return None };
        status.retain(|key, _| fields.map_or(key != "conditions" && key != "observedGeneration", |f| f.contains(key)));
        (!status.is_empty()).then_some(Value::Object(status))
    }

    /// Takes back only what is still as we left it.
    fn undos(&mut self, record: &Record, saved: &[Saved]) {
        let bodies: HashMap<_, _> = saved.iter().map(|saved| (&saved.id.uid, &saved.body)).collect();
        let untied = std::mem::take(&mut self.untied);
        let mut changes: Vec<_> = record.changes.values().flatten().chain(&untied).collect();
        changes.sort_by_key(|change| (change.action, &change.id.kind, &change.id.namespace, &change.id.name));
        let returning: HashSet<_> = self.plan.creations.values().flatten().map(|c| c.object.uid.clone()).collect();
        for change in changes {
            if !change.undo.is_null() && self.is_unread(&change.id, [change.id.kind_name()]) {
                continue;
            }
            let Some(object) = self.live(&change.id).filter(|live| live.uid == change.id.uid && !live.is_terminating())
            else {
                continue;
            };
            let is_due = match change.action {
                Action::Detach => change.undo.as_array().into_iter().flatten().any(|owner| {
                    let old = owner["uid"].as_str().unwrap_or_default();
                    let is_attached = |uid: &String| object.owners.iter().any(|owner| owner.uid == *uid);
                    self.plan.uids.get(old).map_or(returning.contains(old), |uid| !is_attached(uid))
                }),
                _ => !change.undo.is_null() && is_in_effect(&change.patch, &self.body(&object)),
            };
            let wave = match change.action {
                // A manager that resumed sooner would race us to put things back.
                Action::Stop | Action::Suspend => Wave::Controllers,
                Action::Repair => Wave::Hooks,
                _ => Wave::Objects,
            };
            // The saved appliers are still right only if our change was the last.
            let is_last = record.pins.get(&object.uid).is_some_and(|pin| pin.generation + 1 == object.generation);
            let hand_back = bodies.get(&object.uid).filter(|_| is_due && is_last).and_then(|body| hand_back(body));
            self.plan.undos.extend(is_due.then(|| Undo { object, change: change.clone(), hand_back, wave }));
        }
    }
}

fn is_in_effect(patch: &Value, now: &Value) -> bool {
    match patch {
        Value::Object(fields) => fields.iter().all(|(key, value)| is_in_effect(value, &now[key])),
        value => value == now,
    }
}

/// Somebody else meant it to go. A CRD or a namespace comes back all the same, to hold the rest.
pub fn was_being_deleted(object: &Object) -> bool {
    object.is_terminating() && !object.is_any(&[builtin::CRD, builtin::NAMESPACE])
}

fn why_lost(object: &Object) -> Option<&'static str> {
    if was_being_deleted(object) {
        Some("it was being deleted before the teardown began")
    } else if object.is_any(&builtin::VOLUMES) {
        Some("a volume's data is not in the backup")
    } else if object.is(builtin::JOB) {
        Some("a Job would run again")
    } else if object.is(builtin::SECRET) && object.annotations.get("kubernetes.io/service-account.uid").is_some() {
        Some("a token is bound to its old service account")
    } else {
        None
    }
}

fn wave(object: &Object, role: Role) -> Wave {
    if object.is(builtin::NAMESPACE) {
        Wave::Namespaces
    } else if object.is(builtin::CRD) {
        Wave::Definitions
    } else if object.is_any(&builtin::HOOKS) {
        Wave::Hooks
    } else if role == Role::Root || (object.is_any(&builtin::WORKLOADS) && role != Role::Collected) {
        Wave::Controllers
    } else {
        Wave::Objects
    }
}

/// Within a wave, owners come first. An owner of a later wave is tied on afterwards.
fn by_ownership(creations: Vec<Creation>) -> BTreeMap<(Wave, usize), Vec<Creation>> {
    let mut depths: HashMap<String, usize> = HashMap::new();
    let mut dependents: HashMap<&str, Vec<&Creation>> = HashMap::new();
    let waves: HashMap<_, _> = creations.iter().map(|creation| (&*creation.object.uid, creation.wave)).collect();
    let mut level = Vec::new();
    for creation in &creations {
        match creation.object.owners.iter().find(|owner| waves.get(&*owner.uid) == Some(&creation.wave)) {
            Some(owner) => dependents.entry(&owner.uid).or_default().push(creation),
            None => level.push(creation),
        }
    }
    for depth in 0..creations.len() {
        depths.extend(level.iter().map(|creation| (creation.object.uid.clone(), depth)));
        level = level.iter().filter_map(|creation| dependents.remove(&*creation.object.uid)).flatten().collect();
    }
    let mut ordered: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for creation in creations {
        ordered
            .entry((creation.wave, depths.get(&creation.object.uid).copied().unwrap_or(0)))
            .or_default()
            .push(creation);
    }
    ordered
}
