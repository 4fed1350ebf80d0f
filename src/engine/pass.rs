//! One turn of the loop: plan, then either wait, or record and run one stage.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::jiff::Timestamp;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Error, Host, Teardown, stage};
use crate::{
    api::{Finding, LIST_CAP, Phase, Reason},
    execute::{Outcome, Saver, woken},
    model::{Work, builtin},
    plan::{FailedWrite, Plan, Stage, diagnose::GRACE},
    record::{Action, Entry, Header, Milestone},
    report::Standing,
};

/// With every cause under watch, a stalled request still looks around this often.
const SAFETY_NET: Duration = Duration::from_secs(300);
/// The API server takes a moment to act on a repair, and that is no reason to stall.
const REPAIR_LAG: Duration = Duration::from_secs(5);
const MIN_INTERVAL: Duration = Duration::from_millis(750);

pub enum Flow {
    Again,
    Finished,
}

impl Teardown {
    pub(super) async fn pass(&mut self, host: &mut impl Host) -> Result<Flow, Error> {
        if self.record().is_some_and(|record| record.reached(Milestone::Succeeded)) {
            // The last status was lost, and only a fresh look shows what is still suspended.
            let Plan { suspended, kept, .. } = self.survey(host).await?;
            let removed = self.record().map_or(0, |record| record.counted().count());
            return Ok(self.conclude(host, &Plan { removed, suspended, kept, ..Plan::default() }));
        }
        let began = Instant::now();
        let mut plan = match self.fresh_plan.take() {
            Some(plan) => plan,
            None => {
                let mut plan = self.survey(host).await?;
                self.check_rights(&mut plan).await?;
                if !self.snapshot.as_ref().is_some_and(|snapshot| self.next_look.suffices_for(&plan, snapshot)) {
                    return Ok(Flow::Again);
                }
                plan
            }
        };
        let is_dry = self.request.spec.dry_run;
        if plan.blockers.is_empty() && !is_dry {
            let refusal = host.admit(&plan, self.has_started() && !self.may_give_way).await?;
            plan.blockers.extend(refusal);
        }
        if !plan.blockers.is_empty() {
            return Ok(self.stay_blocked(host, &plan, began).await);
        }
        self.describe(&plan);
        match plan.stage() {
            _ if is_dry => self.report(host, Standing::Active),
            Some(stage) => return self.advance(host, &plan, stage, began).await,
            None if self.has_started() || self.request.spec.may_find_nothing() => {
                return self.succeed(host, &plan).await;
            }
            None => {
                self.status.phase = Some(Phase::Skipped);
                self.report(host, Standing::NothingFound(plan.unmatched.clone()));
            }
        }
        Ok(Flow::Finished)
    }

    /// Puts a plan in the status. Once the teardown has begun, the first plan is the one shown.
    fn describe(&mut self, plan: &Plan) {
        let record = self.writer.as_ref().and_then(|writer| writer.record());
        let mut summary = record.map_or_else(|| plan.summary(), |record| record.header.plan.clone());
        summary.blockers = plan.blockers.iter().take(LIST_CAP).cloned().collect();
        for kept in plan.kept.iter().take(LIST_CAP) {
            match summary.kept.iter_mut().find(|earlier| earlier.subject() == kept.subject()) {
                Some(earlier) => earlier.clone_from(kept),
                None => summary.kept.push(kept.clone()),
            }
        }
        let earlier = self.status.plan.iter().filter(|_| record.is_some()).flat_map(|earlier| &earlier.phases);
        // An object whose finalizer has come off moves to another phase, which is news only if it sticks there.
        let later = plan.shown_phases().into_iter().filter(|_| !plan.stuck.is_empty());
        summary.phases =
            earlier.chain(&summary.phases).copied().chain(later).collect::<BTreeSet<_>>().into_iter().collect();
        summary.kept.sort_by_key(|kept| kept.kind != "Namespace");
        summary.kept_count = summary.kept_count.max(Some(summary.kept.len()).filter(|&count| count > 0));
        summary.kept.truncate(LIST_CAP);

        let status = &mut self.status;
        let working = plan.phases().pop_first();
        status.phase = Some(match record {
            Some(_) => working.unwrap_or(Phase::ReleasingNamespace),
            None if self.request.spec.dry_run => Phase::Planned,
            None => Phase::Planning,
        });
        status.plan = Some(summary);
        status.set_progress(plan.removed, plan.removed + plan.remaining());
        let (stuck, skipped) = if record.is_some() { (&plan.stuck[..], &plan.skipped[..]) } else { Default::default() };
        status.set_stuck(&self.reverts.hidden_controller.iter().chain(stuck).cloned().collect::<Vec<_>>());
        status.set_suspended(&plan.suspended);
        let unrecorded = skipped.iter().filter(|finding| !finding.is_seen_only_at_start());
        status.set_skipped(record.iter().flat_map(|record| &record.skipped).chain(unrecorded));
    }

    async fn stay_blocked(&mut self, host: &mut impl Host, plan: &Plan, began: Instant) -> Flow {
        let is_lag = |blocker: &Finding| matches!(blocker.reason, Reason::Unreadable | Reason::StaleDiscovery);
        if self.has_started() && plan.blockers.iter().all(is_lag) && self.last_progress.elapsed() < REPAIR_LAG {
            sleep(Duration::from_millis(200)).await;
            return Flow::Again;
        }
        self.describe(plan);
        self.report(host, Standing::Active);
        if !self.has_started() && !host.waits_to_start() {
            return Flow::Finished;
        }
        // Authorizers, discovery and backends can recover without any object changing.
        let is_unwatchable = |b: &Finding| is_lag(b) || matches!(b.reason, Reason::Forbidden | Reason::PlanChanged);
        let limit = if plan.blockers.iter().any(is_unwatchable) { self.backoff.next_delay() } else { SAFETY_NET };
        let waits_its_turn = plan.blockers.iter().all(|blocker| blocker.reason == Reason::OverlappingRequest);
        let was_woken =
            self.pause(host, plan, if waits_its_turn && host.waits_to_start() { SAFETY_NET * 12 } else { limit }).await;
        if let Some(snapshot) = &self.snapshot {
            self.next_look.after_a_block(plan, snapshot, !was_woken && limit == SAFETY_NET);
        }
        sleep_until(began + MIN_INTERVAL).await;
        Flow::Again
    }

    /// Returns whether something changed before the time was up.
    async fn pause(&mut self, host: &impl Host, plan: &Plan, limit: Duration) -> bool {
        self.catalog = None;
        tokio::select! {
            () = woken(&self.cluster, &plan.wakes) => self.backoff.reset(),
            () = host.changed() => {}
            () = sleep(limit) => return false,
        }
        true
    }

    fn choose_next_look(&mut self, stage: Stage, plan: &Plan, outcome: &Outcome) {
        if let Some(snapshot) = &self.snapshot {
            self.next_look.after(
                stage,
                plan,
                outcome,
                snapshot,
                self.request.spec.cleans_up() && self.request.spec.orphan.is_empty(),
            );
        }
    }

    async fn advance(
        &mut self,
        host: &mut impl Host,
        plan: &Plan,
        stage: Stage,
        began: Instant,
    ) -> Result<Flow, Error> {
        self.may_give_way |= !self.has_started() && host.waits_to_start();
        self.save(host, plan, stage).await?;
        self.describe(plan);
        if !self.has_committed {
            self.report(host, Standing::Active);
            host.commit().await?;
            self.has_committed = true;
        }
        // Of a request and a run that start together, at least one sees the other once both have shown themselves.
        if self.may_give_way && host.admit(plan, false).await?.is_some() {
            return Ok(Flow::Again);
        }
        self.may_give_way = false;
        if let Some(findings) = self.reverted(plan, stage).await? {
            self.status.set_stuck(&findings);
            self.report(host, Standing::Active);
            let limit = self.backoff.next_delay().clamp(GRACE, Duration::from_secs(15));
            self.pause(host, plan, limit).await;
            // A stage after the stop begins on a listing that follows the next stop.
            self.choose_next_look(
                if self.history.probed { stage } else { stage.min(Stage::Stop) },
                plan,
                &Outcome::default(),
            );
            return Ok(Flow::Again);
        }
        self.describe(plan);
        self.report(host, plan.awaited.clone().map_or(Standing::Active, Standing::Waiting));
        let outcome = self.execute(host, plan, stage).await?;
        if outcome.was_interrupted && outcome.done.is_empty() {
            sleep_until(began + MIN_INTERVAL).await;
        }
        self.choose_next_look(stage, plan, &outcome);
        self.learn_from(plan, outcome);
        Ok(Flow::Again)
    }

    /// Nothing is written to a target before the record holds it.
    async fn save(&mut self, host: &mut impl Host, plan: &Plan, stage: Stage) -> Result<(), Error> {
        let request = &self.request;
        let Some(writer) = &mut self.writer else { return Ok(()) };
        writer.verify().await?;
        let header = writer.record().is_none().then(|| {
            let (cluster, name, spec) = (request.cluster_id.clone(), request.name.clone(), request.spec.clone());
            Entry::Header(Box::new(Header {
                cluster,
                name,
                started: Timestamp::now(),
                spec,
                plan: plan.summary(),
                asker: request.asker.clone(),
            }))
        });
        let skipped_before = writer.record().map_or(0, |record| record.skipped.len());
        let entries = plan.entries(stage, request.spec.cleans_up(), writer.record());
        if let Some(record) = writer.record() {
            self.unlogged.extend(stage::begun(plan, record.header.started, self.cluster.now(), &mut self.begun));
        }
        let kept = plan.kept.iter().filter(|_| header.is_some()).cloned().map(Entry::Kept).collect::<Vec<_>>();
        writer.append(header.into_iter().chain(kept).chain(self.unlogged.drain(..)).chain(entries).collect()).await?;
        for finding in writer.record().iter().flat_map(|record| &record.skipped).skip(skipped_before) {
            host.cleanup_skipped(finding);
        }
        self.status.record = Some(writer.location());
        Ok(())
    }

    /// What shows that running this stage now would be unsafe or in vain.
    async fn reverted(&mut self, plan: &Plan, stage: Stage) -> Result<Option<Vec<Finding>>, Error> {
        let undone = self.reverts.undone(&self.cluster, plan, stage).await;
        if !undone.is_empty() {
            return Ok(Some(undone));
        }
        if stage == Stage::Stop && self.history.probed {
            self.history.probed = false;
            self.reverts.forget_probes();
        } else if stage > Stage::Stop && !self.reverts.probes_held(&self.cluster).await? {
            self.history.probed = false;
            return Ok(Some(self.reverts.hidden_controller.iter().cloned().collect()));
        }
        Ok(None)
    }

    async fn execute(&mut self, host: &mut impl Host, plan: &Plan, stage: Stage) -> Result<Outcome, Error> {
        // Timestamps are in whole seconds, so a recheck waits a little longer than it is told.
        let recheck = plan.recheck.map_or(SAFETY_NET, |left| left.min(SAFETY_NET) + Duration::from_millis(200));
        let deadline = Instant::now() + recheck;
        let saver = self.writer.as_mut().map(Saver::new).unwrap_or_default();
        let run = stage::Run {
            cluster: &self.cluster,
            saver: &saver,
            plan,
            stage,
            held: &self.held,
            history: &self.history,
            is_confined: self.snapshot.iter().flat_map(|it| it.listings()).any(|listing| listing.confined_to.is_some()),
            // Looking again is costly on a large cluster, so there it is done less eagerly.
            settle: if plan.stuck.is_empty() { GRACE.max(self.last_survey * 4) } else { MIN_INTERVAL },
            deadline: if self.held.is_empty() { deadline } else { deadline.min(self.retry_at) },
        };
        let (outcome, log) = stage::run(run, &mut self.status, |status| host.report(status)).await;
        self.unlogged.extend(log);
        saver.finish()?;
        Ok(outcome)
    }

    fn learn_from(&mut self, plan: &Plan, outcome: Outcome) {
        let Outcome { done, written, failed, came_back, was_interrupted: woken, .. } = outcome;
        let object = |index: usize| plan.steps[index].object.as_ref();
        tracing::debug!(done = done.len(), written = written.len(), failed = failed.len(), woken, "stage ended");
        let has_moved =
            !written.is_empty() || done.iter().any(|&step| !matches!(plan.steps[step].work, Work::ConfirmPresent));
        if has_moved {
            self.last_progress = Instant::now();
        }
        if written.iter().any(|&step| plan.steps[step].action.is_some_and(Action::removes)) {
            self.backoff.reset();
        }
        for &index in &written {
            let step = &plan.steps[index];
            self.reverts.note(step);
            let namespace = object(index).filter(|it| step.deletes() && it.is(builtin::NAMESPACE));
            self.history.deleted_namespaces.extend(namespace.map(|it| it.uid.clone()));
            if step.stage == Stage::Repair && !matches!(step.action, Some(Action::Seal | Action::Resume)) {
                self.history.repaired.extend(object(index).map(|object| object.name.clone()));
            }
        }
        for object in written.iter().chain(&done).filter_map(|&index| object(index)) {
            self.history.failures.remove(&object.uid);
        }
        for (index, _) in plan.steps.iter().enumerate().filter(|(_, step)| matches!(step.work, Work::Wait(_))) {
            let Some(workload) = object(index) else { continue };
            self.history.waited_for.remove(&workload.uid);
            self.history.waited_for.extend(done.contains(&index).then(|| workload.uid.clone()));
        }
        let probes = plan.steps.iter().filter(|step| step.is_probe).count();
        self.history.probed |= probes > 0 && done.iter().filter(|&&step| plan.steps[step].is_probe).count() == probes;
        if let Some(object) = came_back.and_then(object) {
            self.reverts.halt(object, "finalizer");
            self.history.probed = false;
        }

        // Whatever moved may be what a failed write was waiting for.
        if has_moved || woken {
            self.held.clear();
        }
        if !failed.is_empty() {
            self.retry_at = Instant::now() + self.backoff.next_delay();
        }
        for (index, error) in failed {
            let Some(object) = object(index) else { continue };
            tracing::debug!(object = ?object.to_string(), code = error.code(), "a write failed");
            if error.is_dead_webhook() {
                self.history.dead_webhooks.extend(error.webhook().map(String::from));
            }
            // A first failure is tried again at once, since the next plan may repair its cause.
            let failure = FailedWrite { action: plan.steps[index].action, error };
            if self.history.failures.insert(object.uid.clone(), failure).is_some() {
                self.held.insert(object.uid.clone());
            }
        }
    }

    /// Called when a fresh observation has left nothing to do.
    pub(super) async fn succeed(&mut self, host: &mut impl Host, plan: &Plan) -> Result<Flow, Error> {
        if !self.has_started() {
            self.save(host, plan, Stage::Repair).await?;
        }
        if let Some(writer) = &mut self.writer {
            // The server's clock shows whole seconds.
            let ended = self.cluster.now().max(writer.record().map(|it| it.header.started).unwrap_or_default());
            let end = [Entry::Milestone(Milestone::Succeeded), Entry::Ended(ended)];
            let last_skipped =
                plan.skipped.iter().filter(|it| it.reason == Reason::DeleteHook && !plan.newly_ended_hooks.is_empty());
            self.unlogged.extend(last_skipped.cloned().map(Entry::Skipped));
            writer
                .append(self.unlogged.drain(..).chain(plan.kept.iter().cloned().map(Entry::Kept)).chain(end).collect())
                .await?;
        }
        Ok(self.conclude(host, plan))
    }

    fn conclude(&mut self, host: &mut impl Host, plan: &Plan) -> Flow {
        self.describe(plan);
        self.status.set_stuck(&[]);
        self.status.phase = Some(Phase::Succeeded);
        self.report(host, Standing::Active);
        Flow::Finished
    }
}
