//! Record and snapshot to the writes that put things back. Pure.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::Saved;
use crate::{
    api::{Finding, Reason},
    backup::{Change, Ledger},
    model::{Crd, Identity, Kind, Obj, Object, Snapshot, Wanted, builtin},
    plan::{Action, Role},
    profiles::Catalog,
};

/// On what we have put back, holding its old UID, so that a second run recognises it.
pub const RESTORED_FROM: &str = "teardown.dev/restored-from";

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
    /// What an earlier run made, but did not get to give its status.
    pub made: Option<Obj>,
    pub has_new_crd: bool,
}

pub struct Undo {
    pub object: Obj,
    pub change: Change,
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
    pub notes: Vec<String>,
}

impl Restoration {
    pub fn creation_count(&self) -> usize {
        self.creations.values().map(Vec::len).sum()
    }
}

pub fn plan(saved: &[Saved], ledger: &Ledger, snapshot: &Snapshot, catalog: &Catalog) -> Result<Restoration, Wanted> {
    let mut planner =
        Planner { snapshot, catalog, plan: Restoration::default(), wanted: Wanted::default(), untied: Vec::new() };
    let everything = snapshot.listings().flat_map(|listing| &listing.objects);
    planner.plan.uids.extend(everything.map(|object| (object.uid.clone(), object.uid.clone())));
    planner.creations(saved);
    planner.undos(ledger);
    if ledger.header.spec.cleans_up() {
        planner.plan.notes.push(
            "This teardown let controllers clean up. Cloud resources and data that they destroyed do not come back; \
             restored objects may make new, empty ones."
                .into(),
        );
    }
    let is_helms = |creation: &Creation| creation.object.annotations.get("meta.helm.sh/release-name").is_some();
    if planner.plan.creations.values().flatten().any(is_helms) {
        let note =
            "Restored fields belong to teardown, so with Helm 4 give the release's next upgrade --force-conflicts.";
        planner.plan.notes.push(note.into());
    }
    if planner.wanted.is_empty() { Ok(planner.plan) } else { Err(planner.wanted) }
}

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

    fn body(&mut self, object: &Obj) -> Value {
        let is_readable = self.snapshot.listing(object.kind.name()).is_some_and(|listing| listing.error.is_none());
        if object.body.is_none() && is_readable {
            self.wanted.bodies.insert(object.uid.clone(), object.clone());
        }
        object.parse().unwrap_or_default()
    }

    /// Each kind at the version that its objects were saved in.
    fn kinds(&self, saved: &[Saved]) -> HashMap<(String, String), Arc<Kind>> {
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
        let crds: HashSet<_> = saved.iter().filter(|s| s.id.kind_name() == builtin::CRD).map(|s| &s.id.name).collect();
        let namespaces: HashSet<_> =
            saved.iter().filter(|s| s.id.kind_name() == builtin::NAMESPACE).map(|s| &s.id.name).collect();
        let mut creations = Vec::new();
        for Saved { id, role, body } in saved {
            let kind = kinds.get(&(id.api_version.clone(), id.kind.clone()));
            let Some(object) = kind.and_then(|kind| Object::from_metadata(kind, body).ok()) else {
                self.plan.lost.push(Finding::general(
                    Reason::UnknownKind,
                    format!("{id}: its kind is no longer served"),
                    "",
                ));
                continue;
            };
            let object = Object { body: Some(body.clone()), ..object };
            let live = self.live(id);
            let namespace = self.snapshot.find(builtin::NAMESPACE, "", &id.namespace);
            let crd = self.snapshot.find(builtin::CRD, "", &object.kind.resource());
            let is_custom = crd.is_some() || crds.contains(&object.kind.resource());
            let has_new_crd = is_custom && crd.is_none();
            let status = is_custom.then(|| self.status_of(&object)).flatten();
            if let Some(going) =
                live.iter().chain(namespace).chain(crd).find(|o| o.is_terminating() && !object.is_terminating())
            {
                let message = format!("{going} is still terminating");
                self.plan.pending.push(Finding::about(
                    &object,
                    Reason::WaitingFor,
                    message,
                    "Restore again once it is gone",
                ));
            } else if let Some(live) = live {
                // The mark alone proves nothing: a Deployment's annotations are copied to its ReplicaSets.
                let is_ours = live.annotations.get(RESTORED_FROM) == Some(&id.uid);
                self.plan.uids.extend(is_ours.then(|| (id.uid.clone(), live.uid.clone())));
                if is_ours && live.owners.len() < object.owners.len() {
                    let (id, undo) = (live.identity(), json!(object.owners));
                    self.untied.push(Change { id, action: Action::Detach, patch: Value::Null, undo });
                }
                let lacks_status = |status: &Value, now: Value| {
                    status.as_object().into_iter().flatten().all(|(key, _)| now["status"][key].is_null())
                };
                match status.filter(|status| is_ours && lacks_status(status, self.body(&live))) {
                    Some(status) => creations.push(Creation {
                        object,
                        wave: Wave::Objects,
                        status: Some(status),
                        made: Some(live),
                        has_new_crd,
                    }),
                    None => self.plan.present += 1,
                }
            } else if let Some(why) = why_lost(&object, namespace.is_some() || namespaces.contains(&id.namespace)) {
                self.plan
                    .lost
                    .push(Finding { finalizers: Vec::new(), ..Finding::about(&object, Reason::Other, why, "") });
            } else if !object.is(builtin::LEASE) {
                creations.push(Creation { wave: wave(&object, *role), object, status, made: None, has_new_crd });
            }
        }
        self.plan.creations = by_ownership(creations);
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
    fn undos(&mut self, ledger: &Ledger) {
        let untied = std::mem::take(&mut self.untied);
        let mut changes: Vec<_> = ledger.changes.values().flatten().chain(&untied).collect();
        changes.sort_by_key(|change| (change.action, &change.id.kind, &change.id.namespace, &change.id.name));
        let returning: HashSet<_> = self.plan.creations.values().flatten().map(|c| c.object.uid.clone()).collect();
        for change in changes {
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
            self.plan.undos.extend(is_due.then(|| Undo { object, change: change.clone(), wave }));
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

fn why_lost(object: &Object, has_namespace: bool) -> Option<&'static str> {
    if was_being_deleted(object) {
        Some("it was being deleted before the teardown began")
    } else if !object.namespace.is_empty() && !has_namespace {
        Some("its namespace is gone; make that, and restore again")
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
    } else if object.is_any(&builtin::WORKLOADS) && role != Role::Collected {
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

/// The object as a new one: without what the server sets, and tied to its owners' new UIDs.
pub fn manifest(object: &Object, uids: &HashMap<String, String>) -> Value {
    let mut body: Value = object.parse().filter(Value::is_object).unwrap_or(json!({}));
    let old = body["metadata"].take();
    let owners = object.owners.iter().filter_map(|owner| Some(retied(json!(owner), uids.get(&owner.uid)?)));
    let finalizers = object.finalizers.iter().filter(|finalizer| !builtin::is_kubernetes_finalizer(finalizer));
    body["metadata"] = json!({
        "name": object.name,
        "namespace": object.namespace,
        "labels": old["labels"],
        "annotations": old["annotations"],
        "finalizers": finalizers.collect::<Vec<_>>(),
        "ownerReferences": owners.collect::<Vec<_>>(),
    });
    body["metadata"]["annotations"][RESTORED_FROM] = json!(object.uid);
    body["metadata"].as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    // Its address may have been given away since.
    if object.is(builtin::SERVICE)
        && let Some(spec) =
            body["spec"].as_object_mut().filter(|spec| spec.get("clusterIP").is_none_or(|ip| ip != "None"))
    {
        spec.retain(|key, _| !key.starts_with("clusterIP"));
    }
    body
}

pub fn retied(mut owner: Value, uid: &str) -> Value {
    if owner.is_object() {
        owner["uid"] = json!(uid);
    }
    owner
}
