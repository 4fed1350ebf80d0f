//! Hands one stage of a plan to the executor, and shows its progress.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use crate::{
    api::{Finding, Phase, RequestStatus},
    cluster::Cluster,
    execute::{self, Execution, Job, Outcome, Saver, Written},
    metrics::METRICS,
    model::{Uid, Work, builtin},
    plan::{History, Plan, Stage, Step},
    record::{Action, Entry},
    report::Standing,
};

const REPORT_EVERY: Duration = Duration::from_millis(100);

pub struct Run<'a, 's> {
    pub cluster: &'a Cluster,
    pub saver: &'a Saver<'s>,
    pub plan: &'a Plan,
    pub stage: Stage,
    /// The objects whose writes failed, and are not yet to be tried again.
    pub held: &'a BTreeSet<Uid>,
    pub history: &'a History,
    pub is_confined: bool,
    pub settle: Duration,
    /// When to plan again regardless.
    pub deadline: Instant,
}

/// Returns the entries that say when each step was done, too.
pub async fn run(
    run: Run<'_, '_>,
    status: &mut RequestStatus,
    mut report: impl FnMut(&RequestStatus),
) -> (Outcome, Vec<Entry<'static>>) {
    let Run { cluster, saver, plan, stage, held, history, is_confined, settle, deadline } = run;
    let steps = plan.steps.iter().enumerate().filter(|(_, step)| step.stage == stage);
    let jobs = steps.map(|(number, step)| (number, job(step, held, history))).collect();
    let (written, reviews) = (&Written::default(), plan.stuck.is_empty());
    let execution = Execution { cluster, jobs, edges: &plan.edges, written, saver, is_confined, settle, reviews };
    let stopped = if stage == Stage::Remove { &plan.stopped[..] } else { &[] };
    let interruption = async {
        tokio::select! {
            () = execute::woken(cluster, &plan.wakes) => {}
            () = execute::restarted(cluster, stopped) => {}
            () = sleep_until(deadline) => {}
        }
    };

    let (mut progress, total, mut reported_at) = (Progress::new(plan), plan.removed + plan.remaining(), Instant::now());
    let mut log: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let show = |done: &[usize]| {
        let at = if done.len() > progress.counted { cluster.now().as_second() } else { 0 };
        for (action, object) in done[progress.counted..].iter().filter_map(|&number| plan.steps[number].lasting()) {
            log.entry((at, action)).or_default().push(object.uid.clone());
        }
        let phase = progress.update(done);
        if status.phase != Some(phase) || (progress.removed > 0 && reported_at.elapsed() > REPORT_EVERY) {
            (status.phase, reported_at) = (Some(phase), Instant::now());
            status.set_progress(plan.removed + progress.removed, total);
            if !done.is_empty() && !status.stuck.is_empty() {
                status.set_stuck(&still_stuck(plan, done));
            }
            status.conclude(&Standing::Active, Timestamp::now());
            report(status);
        }
    };
    let outcome = execution.run(interruption, show).await;
    let entry =
        |((second, action), uids)| Entry::Done { at: Timestamp::from_second(second).unwrap_or_default(), action, uids };
    (outcome, log.into_iter().map(entry).collect())
}

/// A deletion cannot be taken back, so it is on record even if the run never sees it end. `logged` has the
/// objects of which the record says so already.
pub fn begun(plan: &Plan, started: Timestamp, now: Timestamp, logged: &mut HashSet<Uid>) -> Vec<Entry<'static>> {
    let mut begun = BTreeMap::<_, Vec<_>>::new();
    for (action, object) in plan.steps.iter().filter_map(Step::lasting).filter(|(action, _)| action.removes()) {
        let at = object.deleted.filter(|at| at.as_second() >= started.as_second());
        if let Some(at) = at.filter(|_| logged.insert(object.uid.clone())) {
            begun.entry((at.min(now), action)).or_default().push(object.uid.clone());
        }
    }
    begun.into_iter().map(|((at, action), uids)| Entry::Done { at, action, uids }).collect()
}

fn job<'a>(step: &'a Step, held: &BTreeSet<Uid>, history: &History) -> Job<'a> {
    let has_failed = step.object.as_ref().is_some_and(|object| history.failures.contains_key(&object.uid));
    let is_held = step.writes() && step.object.as_ref().is_some_and(|object| held.contains(&object.uid));
    // Kubernetes waits seconds before it empties a namespace, and other work can fill those.
    let is_namespace = step.object.as_ref().is_some_and(|object| object.is(builtin::NAMESPACE));
    let rank = if is_namespace { 0 } else { step.phase as u8 };
    Job { object: step.object.as_ref(), work: &step.work, rank, is_held: is_held || step.is_deferred, has_failed }
}

struct Progress<'a> {
    plan: &'a Plan,
    /// Over all stages, so that the phase that is reported is the earliest with work left.
    left: BTreeMap<Phase, usize>,
    counted: usize,
    removed: usize,
}

impl<'a> Progress<'a> {
    fn new(plan: &'a Plan) -> Self {
        let mut left = BTreeMap::new();
        for step in plan.steps.iter().filter(|step| step.work != Work::Nothing) {
            *left.entry(step.phase).or_default() += 1;
        }
        Self { plan, left, counted: 0, removed: 0 }
    }

    /// Takes all the steps that are done so far, and returns the phase.
    fn update(&mut self, done: &[usize]) -> Phase {
        for step in done[self.counted..].iter().map(|&number| &self.plan.steps[number]) {
            self.left.entry(step.phase).and_modify(|left| *left -= 1);
            if step.lasting().is_some_and(|(action, _)| action.removes()) {
                self.removed += 1;
                METRICS.objects_removed.inc();
            }
        }
        self.counted = done.len();
        self.left.iter().find(|(_, left)| **left > 0).map_or(Phase::ReleasingNamespace, |(phase, _)| *phase)
    }
}

/// The plan's stuck objects, less those that these steps have seen gone.
fn still_stuck(plan: &Plan, done: &[usize]) -> Vec<Finding> {
    let sees_it_go = |step: &&Step| step.work == Work::AwaitGone || step.action.is_some_and(Action::removes);
    let removals = done.iter().map(|&index| &plan.steps[index]).filter(sees_it_go);
    let gone: HashSet<_> =
        removals.filter_map(|step| step.object.as_ref()).map(|o| (&o.kind.kind, &o.namespace, &o.name)).collect();
    plan.stuck.iter().filter(|stuck| !gone.contains(&(&stuck.kind, &stuck.namespace, &stuck.name))).cloned().collect()
}
