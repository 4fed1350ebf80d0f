//! Runs a restoration, wave by wave, on the executor.

use std::{
    collections::{HashMap, HashSet},
    future::pending,
    sync::Arc,
    time::Duration,
};

use super::{
    manifest::{altered, manifest},
    plan::{Creation, FIELD_TAKEN, NAME_TAKEN, Restoration, Undo, Wave},
};
use crate::{
    api::{Finding, Reason},
    cluster::Cluster,
    execute::{Execution, Job, Saver, Written},
    model::{ApiError, Mutation, Obj, Object, OwnerReference, Uid, Work, builtin},
};

#[derive(Default)]
pub struct Outcome {
    pub failed: Vec<Finding>,
    /// What someone else made or changed just before we could.
    pub overtaken: Vec<Finding>,
    /// How many writes were not tried, since they would start a controller or call one.
    pub held_back: usize,
    /// The objects that were written to, by the UIDs that the record knows.
    pub put_back: Vec<Uid>,
}

/// `on_creation` is told how many more objects have been made.
pub async fn run(cluster: &Cluster, plan: &Restoration, start_anyway: bool, on_creation: impl Fn(usize)) -> Outcome {
    let to_make = plan.creations.values().flatten().map(|creation| &creation.object.uid).collect();
    let failed = plan.unread.values().chain(&plan.altered).cloned().collect();
    let mut runner = Runner { cluster, plan, to_make, written: Written::default(), failed, overtaken: Vec::new() };
    // Objects, each with the owners that it should have and may not have yet.
    let mut ownerless: Vec<(&Obj, &[OwnerReference])> = Vec::new();
    for wave in [Wave::Namespaces, Wave::Definitions, Wave::Objects, Wave::Controllers, Wave::BackendCallers] {
        // A controller that misses some of its objects may destroy what they stood for.
        if wave >= Wave::Controllers && !(runner.failed.is_empty() && plan.pending.is_empty()) && !start_anyway {
            let creations = plan.creations.range((wave, 0)..).flat_map(|(_, creations)| creations);
            let held_back = creations.count() + plan.undos.iter().filter(|undo| undo.wave >= wave).count();
            return runner.outcome(held_back);
        }
        for (_, creations) in plan.creations.range((wave, 0)..=(wave, usize::MAX)) {
            let new = creations.iter().filter(|creation| creation.made.is_none()).map(|creation| &creation.object);
            ownerless.extend(new.map(|object| (object, &object.owners[..])).filter(|(_, all)| !runner.are_back(all)));
            let works = creations.iter().flat_map(|creation| runner.creating(creation)).collect();
            runner.execute(works, &on_creation).await;
        }
        let mut patches = Vec::new();
        for undo in plan.undos.iter().filter(|undo| undo.wave == wave) {
            match &undo.mutation {
                Mutation::AddOwners(owners) => ownerless.push((&undo.object, owners)),
                _ => patches.extend(undoing(undo)),
            }
        }
        let adoptions =
            ownerless.iter().map(|&(object, all)| (object.clone(), Work::Write(Mutation::AddOwners(runner.back(all)))));
        let writes = adoptions.chain(patches).filter(|(object, _)| runner.exists(object)).collect();
        ownerless.retain(|(_, all)| !runner.are_back(all));
        runner.execute(writes, |_| ()).await;
    }
    runner.outcome(0)
}

struct Runner<'a> {
    cluster: &'a Cluster,
    plan: &'a Restoration,
    to_make: HashSet<&'a Uid>,
    written: Written,
    failed: Vec<Finding>,
    overtaken: Vec<Finding>,
}

impl Runner<'_> {
    fn outcome(self, held_back: usize) -> Outcome {
        Outcome { failed: self.failed, overtaken: self.overtaken, held_back, put_back: self.written.planned_uids() }
    }

    /// Those of these owners that are back, under the UIDs that they have now.
    fn back(&self, owners: &[OwnerReference]) -> Vec<OwnerReference> {
        let made = |old| self.written.get(old).map(|made| made.uid.clone()).filter(|new| new != old);
        let uid = |old| self.plan.owners.get(old).cloned().or_else(|| made(old));
        owners.iter().filter_map(|owner| Some(OwnerReference { uid: uid(&owner.uid)?, ..owner.clone() })).collect()
    }

    fn are_back(&self, owners: &[OwnerReference]) -> bool {
        self.back(owners).len() == owners.len()
    }

    /// False for a saved object that could not be made.
    fn exists(&self, object: &Obj) -> bool {
        !self.to_make.contains(&object.uid) || self.written.get(&object.uid).is_some()
    }

    fn creating(&self, creation: &Creation) -> Vec<(Obj, Work)> {
        let Creation { object, status, appliers, made, has_new_crd, .. } = creation;
        let mut works = Vec::new();
        let object = made.clone().unwrap_or_else(|| {
            works.push(Work::Write(Mutation::Create { has_new_crd: *has_new_crd }));
            Arc::new(manifest(object, self.back(&object.owners), status.as_ref()))
        });
        works.extend(status.clone().map(Mutation::SetStatus).map(Work::Write));
        works.extend(appliers.clone().map(Mutation::SetFieldManagers).map(Work::Write));
        if creation.is_established_crd() {
            works.push(Work::AwaitCondition("Established"));
        }
        works.into_iter().map(|work| (object.clone(), work)).collect()
    }

    /// The works on one object are done in the order given.
    async fn execute(&mut self, works: Vec<(Obj, Work)>, on_creation: impl Fn(usize)) {
        let (mut last, mut edges) = (HashMap::new(), Vec::new());
        for (number, (object, _)) in works.iter().enumerate() {
            edges.extend(last.insert(&object.uid, number).map(|before| (before, number)));
        }
        let jobs = works.iter().map(|(object, work)| Job {
            object: Some(object),
            work,
            rank: 0,
            is_held: false,
            has_failed: false,
        });
        let execution = Execution {
            cluster: self.cluster,
            jobs: jobs.enumerate().collect(),
            edges: &edges,
            written: &self.written,
            saver: &Saver::default(),
            is_confined: false,
            settle: Duration::ZERO,
            reviews: false,
        };
        let (is_creation, mut counted) =
            (|job: &&usize| matches!(works[**job].1, Work::Write(Mutation::Create { .. })), 0);
        let count = |done: &[usize]| {
            on_creation(done[std::mem::replace(&mut counted, done.len())..].iter().filter(is_creation).count())
        };
        let outcome = execution.run(pending(), count).await;
        self.failed.extend(outcome.failed.iter().map(|(job, error)| failure(&works[*job].0, error)));
        for job in &outcome.surprised {
            let why = if is_creation(&job) { NAME_TAKEN } else { FIELD_TAKEN };
            self.overtaken.push(Finding::about(&works[*job].0, Reason::Other, why, ""));
        }
    }
}

fn undoing(undo: &Undo) -> impl Iterator<Item = (Obj, Work)> {
    let mutations = [undo.mutation.clone()].into_iter().chain(undo.appliers.clone().map(Mutation::SetFieldManagers));
    mutations.map(|mutation| (undo.object.clone(), Work::Write(mutation)))
}

fn failure(object: &Object, error: &ApiError) -> Finding {
    if let ApiError::Altered(path) = error {
        return altered(object, path);
    }
    // The server may quote what it refused, which for a Secret must not be shown.
    let hides = object.is(builtin::SECRET) && matches!(error.code(), Some(400 | 422));
    let message = if hides { "the API server found it invalid".into() } else { error.to_string() };
    Finding::about(object, Reason::WriteFailed, message, "Remove the cause, and restore again")
}
