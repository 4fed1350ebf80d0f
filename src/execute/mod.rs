//! Runs jobs: each as soon as its own predecessors are done, under one bound. A stage of a teardown
//! and a wave of a restore are both such a set of jobs.

mod create;
mod delete;
mod last_look;
mod latecomers;
mod perform;
mod saver;
mod schedule;
mod waits;

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use self::{
    perform::Written,
    saver::Saver,
    schedule::Job,
    waits::{restarted, woken},
};
use self::{
    perform::{Effect, Performed, perform},
    schedule::Schedule,
    waits::Waits,
};
use crate::{
    cluster::{Cluster, Query},
    model::{ApiError, Kind, Object, Work},
};

/// While other jobs keep finishing, something that lingers is looked into this often.
const REVIEW_EVERY: Duration = Duration::from_secs(30);

pub struct Execution<'a, 's> {
    pub cluster: &'a Cluster,
    /// Each with the number by which `edges` and the outcome know it.
    pub jobs: BTreeMap<usize, Job<'a>>,
    pub edges: &'a [(usize, usize)],
    pub written: &'a Written,
    /// Saves what a deletion is about to destroy, if the record lacks it.
    pub saver: &'a Saver<'s>,
    /// The user may watch only within namespaces.
    pub is_confined: bool,
    /// After any activity, how long all must be quiet before it gives up on the rest.
    pub settle: Duration,
    /// Whether to end early for an object that lingers while others go.
    pub reviews: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// The jobs that finished.
    pub done: Vec<usize>,
    /// The jobs whose writes were accepted, whether or not their object has gone yet.
    pub written: Vec<usize>,
    pub failed: Vec<(usize, ApiError)>,
    /// The jobs that found their object not as planned, and wrote nothing.
    pub surprised: Vec<usize>,
    /// The job that showed a controller to be running still.
    pub came_back: Option<usize>,
    pub was_interrupted: bool,
}

impl Execution<'_, '_> {
    /// Returns when all is done, or when it is time to look at the cluster again. `on_progress` gets the
    /// jobs that have finished so far.
    pub async fn run(&self, interruption: impl Future<Output = ()>, mut on_progress: impl FnMut(&[usize])) -> Outcome {
        let Self { cluster, written, saver, .. } = *self;
        let mut schedule = Schedule::new(&self.jobs, self.edges);
        let (mut outcome, mut waits) = (Outcome::default(), Waits::new(cluster));
        let (mut running, mut saving) = (FuturesUnordered::new(), FuturesUnordered::new());
        let (namespaces, mut interruption) = (self.sole_namespaces(), pin!(interruption.fuse()));
        let (began, mut last_activity, mut is_ending) = (Instant::now(), None::<Instant>, false);
        let (mut lingering, stage_end) = (BTreeMap::new(), CancellationToken::new());
        loop {
            while running.len() < cluster.concurrency() && !is_ending {
                let Some((number, job)) = schedule.next() else { break };
                match (job.object, job.work) {
                    (None, _) | (_, Work::Nothing) => schedule.finish(number),
                    _ if job.is_held => {}
                    (Some(object), work) => running.push(async move {
                        (number, object, work.writes_to(object), perform(cluster, written, saver, object, job).await)
                    }),
                }
            }
            on_progress(&schedule.done);
            if running.is_empty() && (is_ending || schedule.is_complete()) {
                stage_end.cancel();
                while saving.next().await.is_some() {}
                return Outcome { done: schedule.done, ..outcome };
            }
            let is_quiet = running.is_empty() && last_activity.is_some() && !is_ending;
            let settle = if lingering.is_empty() { self.settle / 10 } else { self.settle };
            tokio::select! {
                Some((number, object, wrote, Performed { result, lookout })) = running.next() => {
                    if let Some(lookout) = lookout {
                        let latecomers = lookout.report(cluster, stage_end.clone().cancelled_owned());
                        saving.push(saver.save_latecomers(object, latecomers));
                    }
                    if wrote || !matches!(result, Ok(Effect::Lingers)) {
                        last_activity = Some(Instant::now());
                    }
                    if wrote && matches!(result, Ok(Effect::Done | Effect::Lingers)) {
                        outcome.written.push(number);
                    }
                    match result {
                        Ok(Effect::Done) => schedule.finish(number),
                        Ok(Effect::Lingers) => {
                            if waits.add(self.query(object, &namespaces), object, number) {
                                lingering.insert(number, Instant::now());
                            } else {
                                schedule.finish(number);
                            }
                        }
                        Ok(Effect::Surprise) => outcome.surprised.push(number),
                        Ok(Effect::Unsaved) => is_ending = true,
                        Ok(Effect::CameBack) => (outcome.came_back, is_ending) = (Some(number), true),
                        Err(error) => outcome.failed.push((number, error)),
                    }
                }
                Some(is_saved) = saving.next() => is_ending |= !is_saved,
                news = waits.next() => {
                    if news.stirred || !news.finished.is_empty() {
                        last_activity = Some(Instant::now());
                    }
                    for number in news.finished {
                        lingering.remove(&number);
                        schedule.finish(number);
                    }
                    let is_overdue = lingering.values().next().is_some_and(|since| since.elapsed() > REVIEW_EVERY);
                    is_ending |= self.reviews && is_overdue && last_activity.is_some();
                }
                () = &mut interruption => (outcome.was_interrupted, is_ending) = (true, true),
                () = sleep_until(last_activity.unwrap_or(began) + settle), if is_quiet => is_ending = true,
            }
        }
    }

    /// For each kind whose jobs are all in one namespace, that namespace.
    fn sole_namespaces(&self) -> HashMap<&Kind, Option<&str>> {
        let mut namespaces = HashMap::new();
        for object in self.jobs.values().filter_map(|job| job.object) {
            let sole = namespaces.entry(&*object.kind).or_insert(Some(&*object.namespace));
            *sole = sole.filter(|sole| *sole == object.namespace);
        }
        namespaces
    }

    /// The narrowest watch that serves all the objects of this one's kind.
    fn query(&self, object: &Object, sole: &HashMap<&Kind, Option<&str>>) -> Query {
        let is_narrow = self.is_confined || sole.get(&*object.kind).is_some_and(Option::is_some);
        Query::all(&object.kind).maybe_within(is_narrow.then_some(&object.namespace))
    }
}
