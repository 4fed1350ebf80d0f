//! Carries out one job. Each write is conditional, so a job that finds its object changed reads it
//! again and decides afresh.

use std::{cell::RefCell, collections::HashMap, future::ready, sync::Arc, time::Duration};

use futures::StreamExt;
use serde_json::{json, value::to_raw_value};

use super::{Job, Saver, create::create, delete::delete, latecomers::Lookout};
use crate::{
    cluster::{self, Change, Cluster, Depth, Query},
    model::{
        ApiError, Mutation, Obj, Object, Uid, Work,
        json::{has_condition, is_in_effect},
    },
};

const MAX_CONFLICTS: usize = 10;
const CONDITION_TIMEOUT: Duration = Duration::from_secs(60);

pub enum Effect {
    Done,
    /// The object is terminating, and must be waited for.
    Lingers,
    /// The cluster is not as planned.
    Surprise,
    /// A controller that should be stopped has put its finalizer back.
    CameBack,
    /// The record could not be written.
    Unsaved,
}

/// What a job knows of its object.
#[derive(Clone)]
pub struct Seen {
    /// As it was last read.
    pub read: Obj,
    /// That, after our own writes.
    pub current: Obj,
}

/// The objects that jobs have made or edited, by the UIDs under which they were planned.
#[derive(Default)]
pub struct Written(RefCell<HashMap<Uid, Seen>>);

impl Written {
    pub fn planned_uids(&self) -> Vec<Uid> {
        self.0.borrow().keys().cloned().collect()
    }

    pub fn get(&self, planned: &Uid) -> Option<Obj> {
        self.0.borrow().get(planned).map(|seen| seen.current.clone())
    }
}

/// One job's tries at one object.
pub struct Attempt<'a, 's> {
    pub cluster: &'a Cluster,
    pub saver: &'a Saver<'s>,
    pub planned: &'a Object,
    pub seen: Seen,
    pub conflicts: usize,
    pub has_stripped: bool,
    pub has_failed: bool,
    pub lookout: Option<Lookout>,
}

pub struct Performed {
    pub result: Result<Effect, ApiError>,
    /// For a CRD or a namespace whose deletion may have begun.
    pub lookout: Option<Lookout>,
}

pub async fn perform(
    cluster: &Cluster,
    written: &Written,
    saver: &Saver<'_>,
    planned: &Obj,
    job: Job<'_>,
) -> Performed {
    let Job { work, has_failed, .. } = job;
    let earlier = written.0.borrow().get(&planned.uid).cloned();
    let seen = earlier.unwrap_or_else(|| Seen { read: planned.clone(), current: planned.clone() });
    let mut attempt =
        Attempt { cluster, saver, planned, seen, conflicts: 0, has_stripped: false, has_failed, lookout: None };
    let result = attempt.until_no_conflict(work).await;
    // A refusal shows that no deletion has begun. An error with no answer does not.
    let may_be_deleted = match &result {
        Ok(effect) => matches!(effect, Effect::Done | Effect::Lingers | Effect::Unsaved),
        Err(error) => error.is_passing(),
    };
    let lookout = attempt.lookout.take().filter(|_| may_be_deleted).map(|it| it.told_of(&attempt.seen.current));
    if !Arc::ptr_eq(&attempt.seen.current, planned) && !matches!(work, Work::Write(Mutation::Delete(_))) {
        written.0.borrow_mut().insert(planned.uid.clone(), attempt.seen);
    }
    Performed { result, lookout }
}

impl Attempt<'_, '_> {
    async fn until_no_conflict(&mut self, work: &Work) -> Result<Effect, ApiError> {
        loop {
            match self.once(work).await {
                Err(error) if error.is_outdated() && self.conflicts < MAX_CONFLICTS => self.conflicts += 1,
                result => return result,
            }
            let is_yet_to_be_made = matches!(work, Work::Write(Mutation::Create { .. }));
            if !is_yet_to_be_made && !self.reread().await? {
                return Ok(Effect::Done);
            }
        }
    }

    /// Returns whether the object still exists. Another UID is another object.
    pub async fn reread(&mut self) -> Result<bool, ApiError> {
        self.reread_at(Depth::Whole).await
    }

    async fn reread_at(&mut self, depth: Depth) -> Result<bool, ApiError> {
        let fresh = self.cluster.read_at(&self.seen.current, depth).await?;
        let Some(fresh) = fresh.filter(|fresh| fresh.uid == self.seen.current.uid) else { return Ok(false) };
        self.seen = Seen { read: fresh.clone(), current: fresh };
        Ok(true)
    }

    /// Takes note of a write's answer. Returns whether the object still exists.
    pub fn wrote(&mut self, answer: Option<Object>) -> bool {
        answer.map(|object| self.seen.current = Arc::new(object)).is_some()
    }

    async fn once(&mut self, work: &Work) -> Result<Effect, ApiError> {
        match work {
            Work::Nothing => Ok(Effect::Done),
            Work::AwaitGone => Ok(Effect::Lingers),
            Work::Wait(time) => {
                tokio::time::sleep(*time).await;
                Ok(Effect::Done)
            }
            Work::AwaitCondition(name) => await_condition(self.cluster, &self.seen.current, name).await,
            Work::ConfirmPresent => Ok(if self.reread().await? { Effect::Done } else { Effect::Surprise }),
            Work::Write(mutation) => self.write(mutation).await,
        }
    }

    async fn write(&mut self, mutation: &Mutation) -> Result<Effect, ApiError> {
        let depth = match mutation {
            Mutation::Patch { .. } => Depth::Whole,
            Mutation::MoveFields { .. } => Depth::FieldOwners,
            _ => Depth::Metadata,
        };
        if !depth.is_reached_by(&self.seen.current) && !self.reread_at(depth).await? {
            return Ok(Effect::Done);
        }
        let (cluster, object) = (self.cluster, &*self.seen.current);
        let answer = match mutation {
            Mutation::Delete(deletion) => return delete(self, deletion).await,
            Mutation::Create { has_new_crd } => {
                let Some((made, verdict)) = create(cluster, self.planned, *has_new_crd).await? else {
                    return Ok(Effect::Surprise);
                };
                let made = Arc::new(Object { body: None, ..made });
                self.seen = Seen { read: made.clone(), current: made };
                return verdict.map(|()| Effect::Done);
            }
            Mutation::SetStatus(status) => match cluster.put_status_verbatim(object, &to_raw_value(status)?).await {
                // Without a status subresource, the status went in with the object.
                Err(error) if error.code() == Some(404) => None,
                answer => answer?,
            },
            Mutation::SetFieldManagers(entries) => {
                cluster.patch(object, json!({"metadata": {"managedFields": entries}}), false).await?
            }
            Mutation::Rewrite => cluster.patch(object, json!({}), true).await?,
            Mutation::SetStoredVersion(version) => {
                cluster.patch_status(object, json!({"status": {"storedVersions": [version]}})).await?
            }
            edit => match (edit.merge_patch(object), edit) {
                (Some(patch), _) if edit.finalizes(object) => cluster.finalize(object, &patch).await?,
                (Some(patch), _) => cluster.patch(object, patch, true).await?,
                (None, Mutation::Patch { set, .. }) if !is_in_effect(set, &object.parse().unwrap_or_default()) => {
                    return Ok(Effect::Surprise);
                }
                (None, _) => None,
            },
        };
        self.wrote(answer);
        Ok(Effect::Done)
    }
}

async fn await_condition(cluster: &Cluster, object: &Object, name: &str) -> Result<Effect, ApiError> {
    let has_it = |object: &Obj| has_condition(&object.parse().unwrap_or_default(), name);
    let met = cluster::watch(cluster, Query::of(object).at(Depth::Whole)).any(|change| {
        ready(match change {
            Change::Listed(objects) => objects.iter().any(has_it),
            Change::Applied(object) => has_it(&object),
            Change::Deleted(_) | Change::Interrupted(_) => false,
        })
    });
    match tokio::time::timeout(CONDITION_TIMEOUT, met).await {
        Ok(_) => Ok(Effect::Done),
        Err(_) => Err(ApiError::Unmet(name.into())),
    }
}
