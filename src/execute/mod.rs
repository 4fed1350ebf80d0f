//! Runs one stage of a plan: each step as soon as its own predecessors are done, under one bound.

mod perform;
mod waits;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap},
    pin::pin,
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep_until};
pub use waits::woken;

use self::{
    perform::{Effect, perform},
    waits::Waits,
};
use crate::{
    api::Phase,
    cluster::{Cluster, Query},
    model::{ApiError, Kind, Snapshot},
    plan::{Plan, Stage, Work},
};

/// While other steps keep finishing, something that lingers is looked into this often.
const REVIEW_EVERY: Duration = Duration::from_secs(30);

pub struct Execution<'a> {
    pub cluster: &'a Cluster,
    pub snapshot: &'a Snapshot,
    pub plan: &'a Plan,
    pub stage: Stage,
    /// The UIDs of objects whose writes failed and are not yet to be tried again.
    pub held: &'a BTreeSet<String>,
    /// After any activity, how long all must be quiet before the plan is made again.
    pub settle: Duration,
    /// When to plan again regardless.
    pub deadline: Instant,
}

#[derive(Default)]
pub struct Outcome {
    /// The steps that finished.
    pub done: Vec<usize>,
    /// The steps whose writes were accepted, whether or not their object has gone yet.
    pub written: Vec<usize>,
    pub failed: Vec<(usize, ApiError)>,
    /// The step that showed a controller to be running still.
    pub came_back: Option<usize>,
    /// It ended because of a wake or the deadline.
    pub woken: bool,
}

/// The steps of a stage that have not finished.
struct Schedule<'a> {
    plan: &'a Plan,
    blockers: Vec<u32>,
    followers: Vec<Vec<usize>>,
    /// Earlier phases first, and within one the order of the plan.
    ready: BinaryHeap<Reverse<(Phase, usize)>>,
    left: usize,
    /// Over all stages, so that the phase that is reported is the earliest with work left.
    left_by_phase: BTreeMap<Phase, usize>,
    removed: usize,
    done: Vec<usize>,
}

impl<'a> Schedule<'a> {
    fn new(plan: &'a Plan, stage: Stage) -> Self {
        let (mut blockers, mut followers) = (vec![0; plan.steps.len()], vec![Vec::new(); plan.steps.len()]);
        for &(first, then) in &plan.edges {
            blockers[then] += 1;
            followers[first].push(then);
        }
        let mut left_by_phase = BTreeMap::new();
        for step in plan.steps.iter().filter(|step| step.work != Work::Nothing) {
            *left_by_phase.entry(step.phase).or_default() += 1;
        }
        let steps = || plan.steps.iter().enumerate().filter(|(_, step)| step.stage == stage);
        let ready =
            steps().filter(|(index, _)| blockers[*index] == 0).map(|(i, step)| Reverse((step.phase, i))).collect();
        Self { plan, ready, left: steps().count(), blockers, followers, left_by_phase, removed: 0, done: Vec::new() }
    }

    fn finish(&mut self, index: usize) {
        let step = &self.plan.steps[index];
        self.left -= 1;
        if step.work != Work::Nothing {
            self.left_by_phase.entry(step.phase).and_modify(|left| *left -= 1);
            self.removed += usize::from(step.lasting().is_some_and(|(action, _)| action.removes()));
            self.done.push(index);
        }
        for then in std::mem::take(&mut self.followers[index]) {
            self.blockers[then] -= 1;
            if self.blockers[then] == 0 {
                self.ready.push(Reverse((self.plan.steps[then].phase, then)));
            }
        }
    }

    fn phase(&self) -> Phase {
        self.left_by_phase.iter().find(|(_, left)| **left > 0).map_or(Phase::ReleasingNamespace, |(phase, _)| *phase)
    }
}

impl Execution<'_> {
    /// Returns when the stage is done, or when it is time to look at the cluster again.
    /// `on_progress` gets the phase, how many objects this run has seen gone, and the finished steps.
    pub async fn run(&self, mut on_progress: impl FnMut(Phase, usize, &[usize])) -> Outcome {
        let (plan, cluster) = (self.plan, self.cluster);
        let mut schedule = Schedule::new(plan, self.stage);
        let (mut outcome, mut waits, mut running) = (Outcome::default(), Waits::new(cluster), FuturesUnordered::new());
        let namespaces = self.sole_namespaces();
        let stopped = if self.stage == Stage::Remove { &plan.stopped[..] } else { &[] };
        let mut interruption = pin!(
            async {
                tokio::select! {
                    () = waits::woken(cluster, &plan.wakes) => {}
                    () = waits::restarted(cluster, stopped) => {}
                    () = sleep_until(self.deadline) => {}
                }
            }
            .fuse()
        );
        let (began, mut last_activity, mut is_ending) = (Instant::now(), None::<Instant>, false);
        let mut lingering = BTreeMap::new();
        loop {
            while running.len() < cluster.concurrency() && !is_ending {
                let Some(Reverse((_, index))) = schedule.ready.pop() else { break };
                match (&plan.steps[index].object, &plan.steps[index].work) {
                    (None, _) | (_, Work::Nothing) => schedule.finish(index),
                    (Some(object), _) if self.held.contains(&object.uid) && plan.steps[index].writes() => {}
                    (Some(object), work) => {
                        running.push(perform(cluster, object, work).map(move |r| (index, object, r)))
                    }
                }
            }
            on_progress(schedule.phase(), schedule.removed, &schedule.done);
            if running.is_empty() && (is_ending || schedule.left == 0) {
                return Outcome { done: schedule.done, ..outcome };
            }
            let is_quiet = running.is_empty() && last_activity.is_some();
            let settle = if lingering.is_empty() { self.settle / 10 } else { self.settle };
            tokio::select! {
                Some((index, object, result)) = running.next() => {
                    let wrote = plan.steps[index].writes();
                    if wrote || !matches!(result, Ok(Effect::Lingers)) {
                        last_activity = Some(Instant::now());
                    }
                    outcome.written.extend((wrote && matches!(result, Ok(Effect::Done | Effect::Lingers))).then_some(index));
                    match result {
                        Ok(Effect::Lingers) if waits.add(self.query(object, &namespaces), object, index) => {
                            lingering.insert(index, Instant::now());
                        }
                        Ok(Effect::Done | Effect::Lingers) => schedule.finish(index),
                        Ok(Effect::Surprise) => {}
                        Ok(Effect::CameBack) => (outcome.came_back, is_ending) = (Some(index), true),
                        Err(error) => outcome.failed.push((index, error)),
                    }
                }
                news = waits.next() => {
                    if news.stirred || !news.finished.is_empty() {
                        last_activity = Some(Instant::now());
                    }
                    for index in news.finished {
                        lingering.remove(&index);
                        schedule.finish(index);
                    }
                    let is_overdue = |since: &Instant| since.elapsed() > REVIEW_EVERY;
                    is_ending |= began.elapsed() > REVIEW_EVERY && last_activity.is_some() && lingering.values().next().is_some_and(is_overdue) && plan.stuck.is_empty();
                }
                () = &mut interruption => (outcome.woken, is_ending) = (true, true),
                () = sleep_until(last_activity.unwrap_or(began) + settle), if is_quiet => is_ending = true,
            }
        }
    }

    /// For each kind whose steps are all in one namespace, that namespace.
    fn sole_namespaces(&self) -> HashMap<&Kind, Option<&str>> {
        let mut namespaces = HashMap::new();
        let steps = self.plan.steps.iter().filter(|step| step.stage == self.stage);
        for object in steps.filter_map(|step| step.object.as_ref()) {
            let sole = namespaces.entry(&*object.kind).or_insert(Some(&*object.namespace));
            *sole = sole.filter(|sole| *sole == object.namespace);
        }
        namespaces
    }

    /// The narrowest watch that serves all the objects of this one's kind.
    fn query(&self, object: &crate::model::Object, sole: &HashMap<&Kind, Option<&str>>) -> Query {
        let is_confined =
            self.snapshot.listing(object.kind.name()).is_some_and(|listing| listing.confined_to.is_some());
        let is_narrow = is_confined || sole.get(&*object.kind).is_some_and(Option::is_some);
        Query::all(&object.kind).within(if is_narrow { &object.namespace } else { "" })
    }
}
