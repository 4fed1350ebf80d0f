//! Puts back what a teardown removed. It overwrites nothing, so it can be repeated.

mod manifest;
mod plan;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
pub use plan::{Restoration, was_being_deleted};
use serde_json::{Value, json};

use self::{
    manifest::{RESTORED_FROM, manifest, retied},
    plan::{Creation, Undo, Wave},
};
use crate::{
    api::{Finding, Reason},
    cluster::{Change, Cluster, Depth, Query},
    model::{ApiError, Crd, Identity, Obj, Object, Wanted, builtin},
    observe::Observer,
    plan::{Action, Role},
    profiles::Catalog,
    record::{Entry, Record, RecordError, RecordWriter, Store},
};

const ESTABLISH_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Saved {
    id: Identity,
    role: Role,
    body: Arc<str>,
}

/// Opens a record with its objects. Of several under one name, the first object is the original,
/// and its last text is the latest.
pub async fn open(store: Store) -> Result<(RecordWriter, Vec<Saved>), RecordError> {
    let (mut saved, mut places) = (Vec::<Saved>::new(), HashMap::new());
    let keep = |entry: &Entry| {
        let Entry::Object { id, role, body: Some(body), .. } = entry else { return };
        let place = *places.entry(format!("{} {id}", id.kind_name().0)).or_insert(saved.len());
        match saved.get_mut(place) {
            Some(earlier) if earlier.id.uid == id.uid => earlier.body = body.get().into(),
            Some(_) => {}
            None => saved.push(Saved { id: id.clone(), role: *role, body: body.get().into() }),
        }
    };
    let writer = RecordWriter::open(store, keep).await?;
    Ok((writer, saved))
}

pub async fn survey(
    cluster: &Cluster,
    saved: &[Saved],
    record: &Record,
    catalog: &Catalog,
) -> Result<Restoration, ApiError> {
    let ids = saved.iter().map(|saved| &saved.id).chain(record.changes.values().flatten().map(|change| &change.id));
    let namespaces: HashSet<_> = ids.map(|id| id.namespace.clone()).filter(|name| !name.is_empty()).collect();
    let observer = Observer { cluster, fallback_namespaces: namespaces.into_iter().collect() };
    let snapshot = observer.observe(None, |_| Wanted::default()).await?;
    Ok(observer.satisfy(snapshot, |snapshot| plan::plan(saved, record, snapshot, catalog)).await?.1)
}

pub struct Outcome {
    pub failed: Vec<Finding>,
    /// How many writes were not tried, since they would start a controller or call one.
    pub held_back: usize,
}

fn failure(object: &Object, error: &ApiError) -> Finding {
    // The server may quote what it refused, which for a Secret must not be shown.
    let hides = object.is(builtin::SECRET) && matches!(error.code(), Some(400 | 422));
    let message = if hides { "the API server found it invalid".into() } else { error.to_string() };
    Finding::about(object, Reason::WriteFailed, message, "Remove the cause, and restore again")
}

/// `on_write` is called as each object is done.
pub async fn run(cluster: &Cluster, plan: &Restoration, start_anyway: bool, on_write: impl Fn()) -> Outcome {
    let (mut uids, mut failures) = (plan.uids.clone(), Vec::from_iter(plan.unread.values().cloned()));
    // Objects, each with owner references that it should have and may not have yet.
    let mut untied: Vec<(Obj, Value)> = Vec::new();
    for wave in [Wave::Namespaces, Wave::Definitions, Wave::Objects, Wave::Controllers, Wave::Hooks] {
        // A controller that misses some of its objects may destroy what they stood for.
        if wave >= Wave::Controllers && !(failures.is_empty() && plan.pending.is_empty()) && !start_anyway {
            let creations = plan.creations.range((wave, 0)..).flat_map(|(_, creations)| creations);
            let held_back = creations.count() + plan.undos.iter().filter(|undo| undo.wave >= wave).count();
            return Outcome { failed: failures, held_back };
        }
        let mut failed = |object: &Object, error: ApiError| failures.push(failure(object, &error));
        for (_, creations) in plan.creations.range((wave, 0)..=(wave, usize::MAX)) {
            let known = &uids;
            let made =
                each(cluster, creations, |creation| async { (create(cluster, creation, known).await, on_write()).0 })
                    .await;
            let made: Vec<_> = made
                .into_iter()
                .filter_map(|(c, r)| Some((&c.object, r.map_err(|e| failed(&c.object, e)).ok()?)))
                .collect();
            for (old, new) in made {
                if new.annotations.get(RESTORED_FROM) == Some(&old.uid) {
                    uids.insert(old.uid.clone(), new.uid.clone());
                    untied.extend((new.owners.len() < old.owners.len()).then(|| (Arc::new(new), json!(old.owners))));
                }
            }
            if wave == Wave::Definitions {
                await_established(cluster, creations).await;
            }
        }
        let (detached, patched): (Vec<&Undo>, Vec<_>) =
            plan.undos.iter().filter(|undo| undo.wave == wave).partition(|undo| undo.change.action == Action::Detach);
        untied.extend(detached.into_iter().map(|undo| (undo.object.clone(), undo.change.undo.clone())));
        let tied = each(cluster, &untied, |(object, owners)| tie(cluster, object, owners, &uids)).await;
        let tied = tied.into_iter().filter_map(|(entry, result)| {
            let latest = result.map_err(|error| failed(&entry.0, error)).ok()??;
            Some((latest, entry.1.clone()))
        });
        untied = tied.collect();
        for (undo, result) in each(cluster, &patched, |undo| take_back(cluster, undo)).await {
            result.map_err(|error| failed(&undo.object, error)).ok();
        }
    }
    Outcome { failed: failures, held_back: 0 }
}

async fn take_back(cluster: &Cluster, undo: &Undo) -> Result<(), ApiError> {
    for patch in [&undo.change.undo].into_iter().chain(&undo.hand_back) {
        cluster.patch(&undo.object, patch.clone(), false).await?;
    }
    Ok(())
}

async fn each<'i, I, T, F: Future<Output = T>>(
    cluster: &Cluster,
    items: &'i [I],
    act: impl Fn(&'i I) -> F,
) -> Vec<(&'i I, T)> {
    let act = &act;
    stream::iter(items)
        .map(|item| async move { (item, act(item).await) })
        .buffer_unordered(cluster.concurrency())
        .collect()
        .await
}

async fn create(cluster: &Cluster, creation: &Creation, uids: &HashMap<String, String>) -> Result<Object, ApiError> {
    let Creation { object, status, hand_back, made, .. } = creation;
    let mut made = made.as_deref().cloned();
    let mut patience = 20;
    let mut made = loop {
        if let Some(made) = made {
            break made;
        }
        let mut body = manifest(object, uids);
        body["status"] = status.clone().unwrap_or_default();
        body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let created = match creation.has_new_crd {
            true => cluster.create_by_apply(object, body).await,
            false => cluster.create(&object.kind, &body).await,
        };
        made = match created {
            Ok(made) => Some(made),
            Err(error) if error.is_outdated() => {
                Some(Object::clone(&*cluster.read(&Query::of(object)).await?.ok_or(error)?))
            }
            // A CRD is served a moment after it is established.
            Err(error) if error.code() == Some(404) && !error.is_missing_namespace() && patience > 0 => {
                patience -= 1;
                tokio::time::sleep(Duration::from_millis(100)).await;
                None
            }
            Err(error) => return Err(error),
        };
    };
    if made.annotations.get(RESTORED_FROM) != Some(&object.uid) {
        return Ok(made);
    }
    if let Some(status) = status {
        match cluster.put_status(&made, status, &[]).await {
            Ok(Some(updated)) => made = updated,
            // Without a status subresource, the status went in with the object.
            Err(error) if error.code() != Some(404) => return Err(error),
            _ => {}
        }
    }
    if let Some(patch) = hand_back {
        made = cluster.patch(&made, patch.clone(), false).await?.unwrap_or(made);
    }
    Ok(made)
}

/// Adds the owners that are back. Returns the object if some are not back yet.
async fn tie(
    cluster: &Cluster,
    object: &Obj,
    owners: &Value,
    uids: &HashMap<String, String>,
) -> Result<Option<Obj>, ApiError> {
    let (mut current, mut conflicts) = (object.clone(), 0);
    let owners = owners.as_array().map_or(&[][..], Vec::as_slice);
    let back: Vec<_> = owners.iter().filter_map(|owner| Some((owner, uids.get(owner["uid"].as_str()?)?))).collect();
    loop {
        let has_controller = current.owners.iter().any(|owner| owner.controller == Some(true));
        let missing = back.iter().filter(|(owner, uid)| {
            !(current.owners.iter().any(|present| present.uid == **uid)
                || has_controller && owner["controller"] == true)
        });
        let missing: Vec<_> = missing.map(|(owner, uid)| retied((*owner).clone(), uid)).collect();
        if !missing.is_empty() {
            let all: Vec<_> = current.owners.iter().map(|owner| json!(owner)).chain(missing).collect();
            let result = cluster.patch(&current, json!({"metadata": {"ownerReferences": all}}), true).await;
            if result.as_ref().is_err_and(ApiError::is_outdated) && conflicts < 10 {
                let Some(fresh) = cluster.reread(object).await? else {
                    return Ok(None);
                };
                (current, conflicts) = (fresh, conflicts + 1);
                continue;
            }
            current = result?.map_or(current, Arc::new);
        }
        return Ok((back.len() < owners.len()).then_some(current));
    }
}

/// One that is not established in time shows up as failures to make its objects.
async fn await_established(cluster: &Cluster, crds: &[Creation]) {
    let is_established = |crd: &Obj| crd.parse::<Crd>().is_some_and(|crd| crd.is_established());
    let established = |creation: &Creation| {
        cluster.watch(Query::of(&creation.object).at(Depth::Whole)).any(move |change| {
            std::future::ready(match change {
                Change::Listed(crds) => crds.iter().all(is_established),
                Change::Applied(crd) => is_established(&crd),
                Change::Deleted(_) | Change::Interrupted(_) => false,
            })
        })
    };
    tokio::time::timeout(ESTABLISH_TIMEOUT, each(cluster, crds, established)).await.ok();
}
