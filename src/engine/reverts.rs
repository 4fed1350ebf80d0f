//! Notices when something in the cluster undoes our writes.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use futures::future::try_join_all;
use tokio::time::Instant;

use crate::{
    api::{Command, Finding, LIST_CAP, Reason, Remedy},
    cluster::{Cluster, Query},
    model::{ApiError, Mutation, Obj, Object},
    plan::{Plan, Stage, Step},
    record::Action,
};

/// How long a controller gets to undo a probe. Once one has, the next probes wait longer.
const FIRST_WINDOW: Duration = Duration::from_millis(250);
const WARY_WINDOW: Duration = Duration::from_secs(3);
const MAX_REPEATS: u8 = 2;

#[derive(Default)]
pub struct RevertDetector {
    /// How often each write has been made, by name, since what is put back has a new UID.
    writes: HashMap<u64, u8>,
    probes: Vec<(Obj, Mutation)>,
    probed_at: Option<Instant>,
    /// Set while deletion is halted by a controller that we failed to stop.
    pub hidden_controller: Option<Finding>,
}

fn show_writers(object: &Object) -> Command {
    Command::on("get", object).with(["-o", "yaml", "--show-managed-fields"])
}

fn key(step: &Step) -> Option<u64> {
    if !step.writes() || step.is_probe || step.is_deferred {
        return None;
    }
    let object = step.object.as_ref()?;
    let mut hasher = DefaultHasher::new();
    (object.kind.group_kind(), &object.namespace, &object.name, step.action, step.stage as u8).hash(&mut hasher);
    Some(hasher.finish())
}

impl RevertDetector {
    pub fn note(&mut self, step: &Step) {
        // What was made again can no longer be.
        if step.action == Some(Action::Seal) {
            self.writes.clear();
        }
        if let Some(key) = key(step) {
            self.writes.entry(key).and_modify(|times| *times = times.saturating_add(1)).or_insert(1);
        }
        if step.is_probe {
            self.probes.extend(step.object.clone().zip(step.mutation().cloned()));
            self.probed_at = Some(Instant::now());
        }
    }

    /// The writes of this stage that keep being undone. Each may then be tried once more.
    pub async fn undone(&mut self, cluster: &Cluster, plan: &Plan, stage: Stage) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (step, action, object) in plan.shown().filter(|(step, ..)| step.stage == stage) {
            let Some(times) = key(step).and_then(|key| self.writes.get_mut(&key)).filter(|t| **t >= MAX_REPEATS) else {
                continue;
            };
            *times = MAX_REPEATS - 1;
            let (reason, message) = match action {
                Action::Stop => (Reason::ControllerRestarted, "something keeps starting it again"),
                _ if action.removes() => (Reason::PutBack, "something keeps making it again"),
                _ => (Reason::PutBack, "something keeps undoing teardown's change to it"),
            };
            let writer =
                if findings.len() < LIST_CAP { cluster.last_writer(object).await.ok().flatten() } else { None };
            let message = writer.map_or(message.into(), |writer| format!("{message}; {writer} wrote it last"));
            let remedy = Remedy::run("Stop whoever writes it", [show_writers(object)]);
            findings.push(Finding::about(object, reason, message, remedy));
        }
        findings
    }

    /// Whether every probe has held. Waits out what is left of their window.
    pub async fn probes_held(&mut self, cluster: &Cluster) -> Result<bool, ApiError> {
        let window = if self.hidden_controller.is_some() { WARY_WINDOW } else { FIRST_WINDOW };
        if let Some(probed_at) = self.probed_at {
            tokio::time::sleep_until(probed_at + window).await;
        }
        let reads = self.probes.iter().map(|(object, _)| async { cluster.read(&Query::of(object)).await });
        let now = try_join_all(reads).await?;
        self.hidden_controller = None;
        for (now, (_, probe)) in now.into_iter().zip(std::mem::take(&mut self.probes)) {
            if let Some(now) = now.filter(|now| probe.merge_patch(now).is_some()) {
                self.halt(
                    &now,
                    if matches!(probe, Mutation::RemoveOwners(_)) { "owner reference" } else { "finalizer" },
                );
            }
        }
        self.probed_at = None;
        Ok(self.hidden_controller.is_none())
    }

    /// Probes made before a controller was stopped again prove nothing.
    pub fn forget_probes(&mut self) {
        (self.probes, self.probed_at) = (Vec::new(), None);
    }

    pub fn halt(&mut self, object: &Object, what: &str) {
        self.hidden_controller = Some(Finding::about(
            object,
            Reason::ControllerStillRunning,
            format!(
                "its {what} came back, so the controller still runs somewhere that teardown cannot see; deletion is halted"
            ),
            Remedy::run("Stop that controller. To find its name, look under managedFields", [show_writers(object)]),
        ));
    }
}
