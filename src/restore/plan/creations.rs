//! Which saved objects are made again, and in what order.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{Creation, Known, NAME_TAKEN, Restoration, Undo, Wave, going_with, namesake};
use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{Index, Node},
    model::{Crd, Mutation, Obj, Object, Uid, builtin},
    profiles::{Knowledge, path::holds},
    record::{Action, Role},
    restore::{
        backup::Backup,
        manifest::{altered, appliers, departure},
    },
};

pub fn add(known: &Known, originals: &[(Obj, Role)], plan: &mut Restoration) {
    let Known { index, backup, successors } = known;
    let objects = || originals.iter().map(|(object, _)| object);
    let containers = objects().filter(|it| it.is_any(&builtin::CONTAINERS));
    let containers: HashSet<_> = containers.map(|it| (it.kind.group_kind(), it.name.as_str())).collect();
    let saved_versions: HashMap<_, _> = objects().map(|it| (it.kind.resource(), &*it.kind.version)).collect();

    let kinds: HashSet<_> = objects().map(|it| &it.kind).collect();
    let knowledge: HashMap<_, _> = kinds.into_iter().map(|kind| (kind, index.catalog.about(kind))).collect();

    let mut creations = Vec::new();
    for (original, role) in originals {
        let about_its_kind = &knowledge[&original.kind];
        let (live, crd) = (namesake(index, original), index.crd_of(&original.kind));
        let namespace = index.find(builtin::NAMESPACE, "", &original.namespace);
        let going = live
            .and_then(|live| going_with(index, live))
            .or(namespace.into_iter().chain(crd).find(|it| it.is_terminating()));
        let is_back = successors.contains_key(&original.uid);
        let about = |reason, message: &str, remedy: Remedy| Finding::about(original, reason, message, remedy);
        if !original.is_terminating()
            && let Some(going) = going
        {
            let message = format!("{going} is still terminating");
            plan.pending.push(about(Reason::WaitingFor, &message, "Restore again once it is gone".into()));
            continue;
        }
        // Kubernetes puts a blank default account in each new namespace, where a customised one may have been.
        if live.is_some_and(|live| !is_back && (live.uid == original.uid || !index.is_blank_account(live))) {
            plan.present += 1;
            if let Some(namesake) = live.filter(|live| live.uid != original.uid) {
                index.want(namesake);
                match why_lost(original, about_its_kind) {
                    Some(why) => plan.lose(original, why),
                    None if departure(&namesake, original).is_some() => plan.overtake(original, NAME_TAKEN),
                    None => {}
                }
            }
            continue;
        }
        if !is_back && let Some(why) = why_lost(original, about_its_kind) {
            plan.lose(original, why);
            continue;
        }
        let lacks_namespace = index.lacks(builtin::NAMESPACE, "", &original.namespace)
            && !containers.contains(&(builtin::NAMESPACE, &original.namespace));
        if original.kind.namespaced && lacks_namespace {
            let create = Command::kubectl(["create", "namespace", &original.namespace]);
            let remedy = Remedy::run("Make that, and restore again", [create]);
            plan.pending.push(about(Reason::NamespaceMissing, "its namespace is gone", remedy));
            continue;
        }

        plan.note_owners(known, original, &original.owners);
        let has_new_crd = crd.is_none() && containers.contains(&(builtin::CRD, &original.kind.resource()));
        let mut creation = Creation {
            object: original.clone(),
            wave: wave(original, *role),
            status: if crd.is_some() || has_new_crd { status_of(original, about_its_kind, backup) } else { None },
            appliers: backup.unpatched.get(&original.uid).and_then(|saved| appliers(&saved.body)),
            made: None,
            has_new_crd,
        };
        let mut undos = Vec::new();
        if let Some(serving) = saved_versions.get(&original.name).and_then(|version| serving(original, version)) {
            creation.object =
                Arc::new(serving.merge_patch(original).map_or(Object::clone(original), |it| original.patched(&it)));
            undos.extend(serving.inverse().map(|undo| (Action::Repair, undo, Wave::BackendCallers)));
        }
        let mut object = creation.object.clone();
        if let Some(&made) = successors.get(&original.uid) {
            undos.retain(|(_, undo, _)| index.is_due(undo, made));
            if made.owners.len() < original.owners.len() {
                undos.push((Action::Detach, Mutation::AddOwners(original.owners.clone()), Wave::Objects));
            }
            index.want(made);
            // What nobody else has written to can only have been changed as it was stored.
            if made.has_only_our_writes && departure(&made, &creation.object).is_some() {
                plan.altered.extend(departure(&made, original).map(|path| altered(original, &path)));
            }
            object = made.object.clone();
            match what_is_left_of(index, creation, made) {
                Some(creation) => creations.push(creation),
                None => plan.present += 1,
            }
        } else {
            creations.push(creation);
        }
        let undo = |(action, mutation, wave)| Undo { object: object.clone(), action, mutation, appliers: None, wave };
        plan.undos.extend(undos.into_iter().map(undo));
    }
    // A controller that runs would answer an owner with new dependents, before the saved ones are back.
    let owners: HashSet<_> = creations.iter().flat_map(|it| &it.object.owners).map(|owner| &owner.uid).collect();
    let may_be_served = |it: &Creation| owners.contains(&it.object.uid) && index.crd_of(&it.object.kind).is_some();
    let owners_last = creations.iter().any(may_be_served);
    plan.creations = by_ownership(creations, owners_last);
}

/// The change that a CRD needs for its objects to go back in as they were saved, at this version.
fn serving(crd: &Object, version: &str) -> Option<Mutation> {
    if !crd.is(builtin::CRD) {
        return None;
    }
    let (body, definition): (Value, Crd) = (crd.parse()?, crd.parse()?);
    let needs_webhook = definition.converts_by_webhook() && definition.storage_version() != version;
    let patch = json!({"spec": {"versions": Crd::versions_storing(&body, version)}});
    (needs_webhook || !definition.serves(version)).then(|| Mutation::set(patch, &body))
}

/// An earlier run made this object, but may not have finished it.
fn what_is_left_of(index: &Index, creation: Creation, made: Node) -> Option<Creation> {
    let lacks_status = |status: &Value| {
        let now = index.body(made);
        status.as_object().into_iter().flatten().all(|(key, _)| now["status"][key].is_null())
    };
    let lacks_appliers = |_: &Value| {
        index.want(made);
        made.body.as_deref().and_then(appliers).is_none()
    };
    let (status, appliers) = (creation.status.filter(lacks_status), creation.appliers.filter(lacks_appliers));
    let is_unfinished = status.is_some() || appliers.is_some();
    is_unfinished.then(|| Creation {
        wave: Wave::Objects,
        status,
        appliers,
        made: Some(made.object.clone()),
        ..creation
    })
}

fn status_of(object: &Object, known: &Knowledge, backup: &Backup) -> Option<Value> {
    // Its status describes what its cleanup destroyed, and a controller that trusts it would not make that again.
    let was_cleaned_up = backup.ran_cleanups && object.is_held() && !backup.orphaned.contains(&object.uid);
    let fields = known.restore_status;
    if fields.map_or(was_cleaned_up, <[_]>::is_empty) {
        return None;
    }
    let Value::Object(mut status) = object.parse::<Value>()?["status"].take() else { return None };
    status.retain(|key, _| fields.map_or(key != "conditions" && key != "observedGeneration", |f| f.contains(key)));
    (!status.is_empty()).then_some(Value::Object(status))
}

fn why_lost<'k>(object: &Object, known: &Knowledge<'k>) -> Option<&'k str> {
    let is_retained =
        || object.parse::<Value>().is_some_and(|it| it["spec"]["persistentVolumeReclaimPolicy"] == "Retain");
    if builtin::was_being_deleted(object) {
        Some("it was being deleted before the teardown began")
    } else if object.is_any(&builtin::VOLUMES) && !is_retained() {
        Some("a volume's data is not in the backup")
    } else if object.is(builtin::NODE) {
        Some("a node registers itself")
    } else if object.is(builtin::JOB) {
        Some("a Job would run again")
    } else if object.is(builtin::LEASE) {
        Some("whoever needs a Lease takes a new one")
    } else if builtin::is_plumbing(object) && !object.is(builtin::ENDPOINTS) {
        Some("its owner's controller makes a new one")
    } else if object.is(builtin::SECRET) && object.annotations.get("kubernetes.io/service-account.uid").is_some() {
        Some("a token is bound to its old service account")
    } else {
        known.not_restored.filter(|it| holds(&it.when, &object.parse().unwrap_or_default())).map(|it| &*it.because)
    }
}

fn wave(object: &Object, role: Role) -> Wave {
    if object.is(builtin::NAMESPACE) {
        Wave::Namespaces
    } else if object.is(builtin::CRD) {
        Wave::Definitions
    } else if object.is_any(&builtin::BACKEND_CALLERS) || object.is_any(&builtin::POLICY_BINDINGS) {
        Wave::BackendCallers
    } else if role == Role::Root || (object.is_any(&builtin::WORKLOADS) && role != Role::Collected) {
        Wave::Controllers
    } else {
        Wave::Objects
    }
}

/// Orders each wave by depth of ownership. An owner that comes after its dependent is added to it afterwards.
fn by_ownership(creations: Vec<Creation>, owners_last: bool) -> BTreeMap<(Wave, usize), Vec<Creation>> {
    let mut depths: HashMap<Uid, usize> = HashMap::new();
    let mut dependents: HashMap<&Uid, Vec<&Creation>> = HashMap::new();
    let waves: HashMap<_, _> = creations.iter().map(|creation| (&creation.object.uid, creation.wave)).collect();
    let mut level = Vec::new();
    for creation in &creations {
        match creation.object.owners.iter().find(|owner| waves.get(&owner.uid) == Some(&creation.wave)) {
            Some(owner) => dependents.entry(&owner.uid).or_default().push(creation),
            None => level.push(creation),
        }
    }
    for depth in 0..creations.len() {
        depths.extend(level.iter().map(|creation| (creation.object.uid.clone(), depth)));
        level = level.iter().filter_map(|creation| dependents.remove(&creation.object.uid)).flatten().collect();
    }
    let mut ordered: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for creation in creations {
        // Of two CRDs that claim one name, the first to be made gets it.
        let is_rival = creation.object.is(builtin::CRD) && !creation.is_established_crd();
        let depth = depths.get(&creation.object.uid).copied().unwrap_or(0);
        let depth = if is_rival {
            usize::MAX
        } else if owners_last {
            depths.len() - depth
        } else {
            depth
        };
        ordered.entry((creation.wave, depth)).or_default().push(creation);
    }
    ordered
}

impl Creation {
    pub fn is_established_crd(&self) -> bool {
        self.object.is(builtin::CRD) && self.object.parse::<Crd>().is_some_and(|crd| crd.is_established())
    }
}
