//! How much of the cluster to read for the next plan. A stage begins on a listing of everything, and the end
//! is confirmed by one. While a stage waits, only what its plan concerns is read again.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::Instant;

use crate::{
    execute::Outcome,
    model::{GroupKind, Listing, Snapshot, Work, builtin},
    observe::Focus,
    plan::{Plan, Stage},
    record::Action,
};

/// Under `Delete`, how long ago new dependents may have been looked for, when a deletion is still to come.
const WIDE_EVERY: Duration = Duration::from_secs(60);
/// What a controller is likeliest to make, or to be used through.
const LIKELY: [GroupKind; 5] =
    [builtin::SECRET, builtin::CONFIG_MAP, builtin::SERVICE, builtin::CLAIM, builtin::INGRESS];

pub struct NextLook {
    /// Absent for everything. With it, the last stage that may run on what it shows.
    partial: Option<(Focus, Option<Stage>)>,
    last_wide: Instant,
}

impl NextLook {
    pub fn new() -> Self {
        Self { partial: None, last_wide: Instant::now() }
    }

    pub fn focus(&self) -> Option<&Focus> {
        self.partial.as_ref().map(|(focus, _)| focus)
    }

    pub fn at_everything(&mut self) {
        self.partial = None;
    }

    /// Whether the plan that this look gave may be acted on. If not, the next look is the one that it takes.
    pub fn suffices_for(&mut self, plan: &Plan, snapshot: &Snapshot) -> bool {
        let Some((_, last_stage)) = &self.partial else {
            self.last_wide = Instant::now();
            return true;
        };
        let suffices = !plan.blockers.is_empty() || plan.stage().is_some_and(|stage| Some(stage) <= *last_stage);
        if !suffices {
            self.before_entering(last_stage.and(plan.stage()), plan, snapshot);
        }
        suffices
    }

    /// A plan that is no longer blocked begins on a listing of everything. `is_routine` says that no watch
    /// has shown a change, so that a cause may lie elsewhere.
    pub fn after_a_block(&mut self, plan: &Plan, snapshot: &Snapshot, is_routine: bool) {
        let mut focus = concerns(plan);
        if is_routine {
            widen(&mut focus, snapshot, &[""].into());
            builtin::RIGHTS.into_iter().for_each(|kind| focus.add(kind, ""));
        }
        self.partial = Some((focus, None));
    }

    /// `is_lenient` says that a dependent which is missed would only go with its owner, as the request wants.
    pub fn after(&mut self, stage: Stage, plan: &Plan, outcome: &Outcome, snapshot: &Snapshot, is_lenient: bool) {
        let has_work = |step: &&crate::plan::Step| step.work != Work::Nothing;
        let is_complete =
            plan.steps.iter().filter(has_work).filter(|it| it.stage == stage).count() == outcome.done.len();
        // Cleanups often make more to clean up, which a cheap look shows.
        if is_complete && stage != Stage::Finalize {
            let next = plan.steps.iter().filter(has_work).map(|it| it.stage).filter(|&it| it > stage).min();
            return self.before_entering(next, plan, snapshot);
        }
        let mut focus = concerns(plan);
        let tried: BTreeSet<_> = outcome.written.iter().chain(&outcome.done).collect();
        let pending = plan
            .steps
            .iter()
            .enumerate()
            .filter(|(number, it)| it.stage == stage && it.deletes() && it.writes() && !tried.contains(number));
        let places: BTreeSet<_> = pending.filter_map(|(_, step)| Some(&*step.object.as_ref()?.namespace)).collect();
        if !places.is_empty() && (!is_lenient || stage != Stage::Finalize || self.last_wide.elapsed() > WIDE_EVERY) {
            // What must precede the nodes may turn up in any namespace.
            widen(&mut focus, snapshot, &if plan.losses.is_empty() { places } else { [""].into() });
            self.last_wide = Instant::now();
        }
        let surprised = outcome.surprised.iter().filter_map(|&number| plan.steps[number].object.as_ref());
        surprised.filter(|it| it.is(builtin::NAMESPACE)).for_each(|it| focus.add_namespace(&it.name));
        if stage == Stage::Namespace {
            add_last_namespaces(&mut focus, plan);
        }
        self.partial = Some((focus, Some(stage)));
    }

    /// Some stages change only what the plan names.
    fn before_entering(&mut self, stage: Option<Stage>, plan: &Plan, snapshot: &Snapshot) {
        let is_narrow =
            matches!(stage, Some(Stage::Suspend | Stage::PreDeleteHooks | Stage::PostDeleteHooks | Stage::Namespace));
        self.partial = is_narrow.then(|| {
            let mut focus = concerns(plan);
            if stage == Some(Stage::Namespace) {
                add_last_namespaces(&mut focus, plan);
                let cluster_wide = snapshot.listings().filter(|it| !it.kind.namespaced && has_ties(it));
                cluster_wide.for_each(|listing| focus.add(listing.kind.group_kind(), ""));
            }
            (focus, stage)
        });
    }
}

/// The kinds and namespaces of the objects that a plan changes, waits for, or has read.
fn concerns(plan: &Plan) -> Focus {
    let mut focus = Focus::default();
    let planned =
        plan.steps.iter().filter(|step| step.action != Some(Action::Keep)).filter_map(|step| step.object.as_ref());
    let objects = planned.chain(&plan.consulted).map(|object| (object.kind.group_kind(), &*object.namespace));
    let wakes = plan.wakes.iter().map(|wake| (wake.kind.group_kind(), wake.namespace.as_deref().unwrap_or_default()));
    for (kind, namespace) in objects.chain(wakes).chain([(builtin::NAMESPACE, "")]).collect::<BTreeSet<_>>() {
        // A Pod says nothing without its owners, nor a workload without its Pods.
        let kinds = if builtin::WORKLOADS.contains(&kind) { &builtin::WORKLOADS[..] } else { &[kind] };
        kinds.iter().for_each(|&kind| focus.add(kind, namespace));
    }
    focus
}

/// Every kind in each namespace that may yet be deleted with an install.
fn add_last_namespaces(focus: &mut Focus, plan: &Plan) {
    let objects =
        plan.steps.iter().filter(|step| step.stage == Stage::Namespace).filter_map(|step| step.object.as_ref());
    objects.filter(|it| it.is(builtin::NAMESPACE)).for_each(|namespace| focus.add_namespace(&namespace.name));
}

fn has_ties(listing: &Listing) -> bool {
    listing.objects.iter().any(|object| !object.owners.is_empty() || !object.finalizers.is_empty())
}

/// Adds the kinds in which a new dependent, or a new object with a cleanup, is to be expected.
fn widen(focus: &mut Focus, snapshot: &Snapshot, namespaces: &BTreeSet<&str>) {
    let tied = snapshot.listings().filter(|listing| has_ties(listing)).map(|listing| listing.kind.group_kind());
    for kind in tied.chain(LIKELY).chain(builtin::WORKLOADS) {
        namespaces.iter().for_each(|namespace| focus.add(kind, namespace));
    }
}
