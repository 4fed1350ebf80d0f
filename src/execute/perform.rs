//! Carries out one step. Each write is conditional, so a step that finds the object changed
//! reads it again and decides afresh.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, Propagation, Query},
    model::{ApiError, Object, builtin},
    plan::{Removal, Work},
};

const MAX_CONFLICTS: usize = 10;

pub enum Effect {
    Done,
    /// The object is terminating, and must be waited for.
    Lingers,
    /// The cluster is not as planned.
    Surprise,
    /// A controller that should be stopped has put its finalizer back.
    CameBack,
}

pub async fn perform(cluster: &Cluster, object: &Object, work: &Work) -> Result<Effect, ApiError> {
    let mut attempt = Attempt { cluster, planned: object, current: Cow::Borrowed(object), has_stripped: false };
    let mut conflicts = 0;
    loop {
        match attempt.once(work).await {
            Err(error) if error.is_outdated() && conflicts < MAX_CONFLICTS => conflicts += 1,
            result => return result,
        }
        match cluster.reread(object).await? {
            Some(fresh) => attempt.current = Cow::Owned(Object::clone(&fresh)),
            None => return Ok(Effect::Done),
        }
    }
}

struct Attempt<'a> {
    cluster: &'a Cluster,
    planned: &'a Object,
    current: Cow<'a, Object>,
    has_stripped: bool,
}

impl Attempt<'_> {
    async fn once(&mut self, work: &Work) -> Result<Effect, ApiError> {
        let (cluster, object) = (self.cluster, &*self.current);
        match work {
            Work::Nothing => {}
            Work::Await => return Ok(Effect::Lingers),
            Work::Remove(removal) => return self.remove(removal).await,
            Work::Patch { exactly: true, .. } if object.generation != self.planned.generation => {
                return Ok(Effect::Surprise);
            }
            Work::Patch { patch, exactly, .. } => drop(cluster.patch(object, patch.clone(), *exactly).await?),
            Work::Detach(owners) => {
                let others: Vec<_> = object.owners.iter().filter(|owner| !owners.contains(&owner.uid)).collect();
                if others.len() < object.owners.len() {
                    cluster.patch(object, json!({"metadata": {"ownerReferences": others}}), true).await?;
                }
            }
            Work::Strip(finalizers) => {
                if let Some(patch) = without(object, finalizers) {
                    cluster.patch(object, patch, true).await?;
                }
            }
            Work::ConfirmEmpty(kind) => match cluster.list(&Query::all(kind)).await {
                Ok(left) if left.is_empty() => {}
                // A CRD that was terminating goes by itself with its last object.
                Err(error) if error.code() != Some(404) => return Err(error),
                Err(_) if cluster.read(&Query::of(object)).await?.is_none() => {}
                _ => return Ok(Effect::Surprise),
            },
            Work::CreateNamespace(kind, witness) => {
                if cluster.read(&Query::all(kind).within(&object.name).named(witness)).await?.is_some() {
                    let annotations: BTreeMap<_, _> = object.annotations.iter().collect();
                    cluster
                        .create(&object.kind, &json!({"metadata": {"name": object.name, "annotations": annotations}}))
                        .await?;
                }
            }
        }
        Ok(Effect::Done)
    }

    /// Strips and deletes back to back. With the delete held to the version that the strip
    /// returned, no controller ever sees the object terminating with its finalizer on it.
    async fn remove(&mut self, removal: &Removal) -> Result<Effect, ApiError> {
        let must_strip = self.current.finalizers.iter().any(|finalizer| removal.strip.contains(finalizer));
        if must_strip && self.has_stripped && removal.controller_stopped {
            return Ok(Effect::CameBack);
        }
        let is_new = |finalizer: &String| {
            !self.planned.finalizers.contains(finalizer) && !builtin::is_kubernetes_finalizer(finalizer)
        };
        if removal.exactly && self.current.finalizers.iter().any(is_new) {
            return Ok(Effect::Surprise);
        }
        let propagation = if removal.orphan_dependents { Propagation::Orphan } else { Propagation::Background };
        if self.current.is_terminating() && removal.orphan_dependents && must_strip {
            // It would go at the strip, so garbage collection must be told first.
            let Some(held) = self.cluster.delete(&self.current, propagation, true).await? else {
                return Ok(Effect::Done);
            };
            self.current = Cow::Owned(held);
        }
        if let Some(mut patch) = without(&self.current, &removal.strip) {
            if patch["metadata"]["finalizers"] == json!([]) {
                // Tracking field ownership is a third of the server's cost, for an object about to go.
                patch["metadata"]["managedFields"] = json!([{}]);
            }
            let Some(stripped) = self.cluster.patch(&self.current, patch, true).await? else { return Ok(Effect::Done) };
            (self.current, self.has_stripped) = (Cow::Owned(stripped), true);
        }
        if !self.current.is_terminating() {
            let Some(held) = self.cluster.delete(&self.current, propagation, removal.exactly).await? else {
                return Ok(Effect::Done);
            };
            self.current = Cow::Owned(held);
        }
        let goes_gracefully = self.current.is_any(&[builtin::POD, builtin::NAMESPACE, builtin::CRD]);
        Ok(if self.current.finalizers.is_empty() && !goes_gracefully { Effect::Done } else { Effect::Lingers })
    }
}

/// The patch that removes these finalizers, if the object has any of them.
fn without(object: &Object, finalizers: &[String]) -> Option<Value> {
    let others: Vec<_> = object.finalizers.iter().filter(|finalizer| !finalizers.contains(finalizer)).collect();
    (others.len() < object.finalizers.len()).then(|| json!({"metadata": {"finalizers": others}}))
}
