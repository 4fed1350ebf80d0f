//! Facts to status: the message and the conditions. Pure.

pub mod statement;

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};

use crate::{
    api::{Finding, LIST_CAP, Phase, Progress, RequestStatus},
    text::{clip, counted, inert},
};

/// What the other fields of a status cannot tell.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Active,
    /// Active, and these words say better than the phase what it is doing.
    Waiting(String),
    Paused,
    /// The cluster cannot be read or the record saved just now.
    Retrying(String),
    /// With the parts of the target that match nothing.
    NothingFound(Vec<String>),
    AlreadyRan,
}

impl RequestStatus {
    pub fn phase(&self) -> Phase {
        self.phase.unwrap_or(Phase::Planning)
    }

    pub fn blockers(&self) -> &[Finding] {
        self.plan.as_ref().map_or(&[], |plan| &plan.blockers)
    }

    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == name)
    }

    /// A plan of an earlier release does not say, and then counts as having some.
    pub fn has_work_in(&self, phase: Phase) -> bool {
        self.plan
            .as_ref()
            .is_some_and(|plan| plan.phases.contains(&phase) || (plan.phases.is_empty() && !plan.counts.is_empty()))
    }

    pub fn is_stalled(&self) -> bool {
        self.condition("Stalled").is_some_and(|stalled| stalled.status == "True")
    }

    pub fn set_progress(&mut self, removed: usize, total: usize) {
        self.progress = Some(Progress { total, removed, summary: format!("{removed}/{total}") });
    }

    pub fn set_stuck(&mut self, stuck: &[Finding]) {
        (self.stuck_count, self.stuck) = (Some(stuck.len()), stuck.iter().take(LIST_CAP).cloned().collect());
    }

    pub fn set_suspended(&mut self, suspended: &[Finding]) {
        (self.suspended_count, self.suspended) = capped(suspended.iter());
    }

    pub fn set_skipped<'f>(&mut self, skipped: impl Iterator<Item = &'f Finding> + Clone) {
        (self.skipped_cleanup_count, self.skipped_cleanups) = capped(skipped);
    }

    /// Stalls on something that is wrong with the request rather than with its plan.
    pub fn refuse(&mut self, blocker: Finding) {
        self.plan.get_or_insert_default().blockers = vec![blocker];
    }

    /// Derives the message and conditions from the other fields.
    pub fn conclude(&mut self, standing: &Standing, now: Timestamp) {
        let phase = *self.phase.get_or_insert(Phase::Planning);
        let is_paused = *standing == Standing::Paused;
        let obstacle =
            if phase.is_final() || is_paused { None } else { self.blockers().first().or(self.stuck.first()) };
        let (reason, message) = match (standing, obstacle) {
            (Standing::Paused, _) => ("Suspended".into(), "Paused by the request's spec".into()),
            (Standing::Retrying(error), None) => ("Retrying".into(), format!("Retrying: {}", inert(error))),
            (Standing::NothingFound(unmatched), _) => ("NothingFound".into(), nothing_found(unmatched)),
            (Standing::AlreadyRan, _) => {
                ("AlreadyRan".into(), "A request of this name and target has succeeded: rename it to run again".into())
            }
            (_, Some(obstacle)) => (format!("{:?}", obstacle.reason), obstacle.to_string()),
            (Standing::Waiting(message), None) => (format!("{phase:?}"), message.clone()),
            (Standing::Active, None) => (format!("{phase:?}"), self.activity()),
        };
        let is_stalled = obstacle.is_some() || matches!(standing, Standing::NothingFound(_));
        let is_ready = !is_stalled && !is_paused && (phase.is_final() || phase == Phase::Planned);
        let remedy = obstacle.map(|obstacle| format!(". {}", obstacle.remedy)).unwrap_or_default();
        let detail = format!("{message}{remedy}");
        let is_planned = self.blockers().is_empty() && !matches!(phase, Phase::Planning | Phase::Skipped);

        let mut conditions = vec![match is_planned {
            true => ("Planned", true, "Planned", self.plan.as_ref().map_or("", |plan| &plan.digest)),
            false => ("Planned", false, &*reason, &*message),
        }];
        conditions.extend(Phase::WORKING.map(|(working, name)| match phase {
            Phase::Skipped => (name, false, "Skipped", ""),
            _ if phase > working => (name, true, "Done", if self.has_work_in(working) { "" } else { "Nothing to do" }),
            _ if phase == working => (name, false, if is_stalled { "Stalled" } else { "InProgress" }, ""),
            _ => (name, false, "Pending", ""),
        }));
        conditions.extend([
            ("Complete", phase == Phase::Succeeded, &*reason, &*message),
            ("Ready", is_ready, &reason, &message),
            ("Reconciling", !is_ready && !is_stalled, &reason, ""),
            ("Stalled", is_stalled, &reason, if is_stalled { &detail } else { "" }),
        ]);
        let state = match phase {
            _ if is_paused => "Paused".into(),
            Phase::Succeeded => "Done".into(),
            Phase::Skipped => format!("Skipped: {reason}"),
            _ if is_stalled => format!("{}: {reason}", if self.blockers().is_empty() { "Stuck" } else { "Blocked" }),
            _ if matches!(standing, Standing::Retrying(_)) => "Retrying".into(),
            Phase::Planned => "DryRunPassed".into(),
            _ => "Running".into(),
        };
        self.conditions = conditions.into_iter().map(|condition| self.next_condition(condition, now)).collect();
        (self.state, self.message) = (state, clip(&message, 160));
    }

    /// The transition time moves only when the status does.
    fn next_condition(&self, (name, holds, reason, message): (&str, bool, &str, &str), now: Timestamp) -> Condition {
        let status = if holds { "True" } else { "False" };
        let unchanged = self.condition(name).filter(|before| before.status == status);
        let now = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
        Condition {
            type_: name.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: Some(self.observed_generation),
            last_transition_time: unchanged.map_or(now, |before| before.last_transition_time.clone()),
        }
    }

    fn achievement(&self, total: &str) -> String {
        let counts = self.plan.iter().flat_map(|plan| &plan.counts);
        let changes: usize = counts.filter(|count| count.action != "Keep").map(|count| count.count).sum();
        let removed_nothing = self.progress.as_ref().is_none_or(|progress| progress.total == 0);
        if removed_nothing && changes > 0 {
            format!("Made {}", counted(changes, "change"))
        } else {
            format!("Removed {total}")
        }
    }

    fn activity(&self) -> String {
        let total = counted(self.progress.as_ref().map_or(0, |progress| progress.total), "object");
        match self.phase() {
            Phase::Planning | Phase::Skipped => "Reading the cluster".into(),
            Phase::Planned => format!("Dry run: {total} would be removed"),
            Phase::SuspendingSources => {
                "Suspending GitOps objects and stopping controllers, so that nothing comes back".into()
            }
            Phase::DrainingFinalizers => "Removing objects that have finalizers".into(),
            Phase::DeletingResources => "Removing the remaining objects".into(),
            Phase::DeletingCRDs => "Removing CRDs".into(),
            Phase::ReleasingNamespace => "Removing the install, or the namespaces".into(),
            Phase::Succeeded => {
                let skipped =
                    self.skipped_cleanup_count.map(|count| format!("; {} skipped", counted(count, "cleanup")));
                let suspended = self.suspended_count.map(|count| format!("; {count} left suspended"));
                let namespace = self.plan.iter().flat_map(|plan| &plan.kept).find(|kept| kept.kind == "Namespace");
                let namespace = namespace.map(|kept| format!("; {} stays: {}", kept.subject(), kept.message));
                let left = self.plan.as_ref().and_then(|plan| plan.kept_count?.checked_sub(namespace.iter().len()));
                let left = left.filter(|&count| count > 0).map(|count| format!("; {count} kept"));
                [Some(self.achievement(&total)), skipped, suspended, left, namespace].into_iter().flatten().collect()
            }
        }
    }
}

pub fn nothing_found(unmatched: &[String]) -> String {
    let parts: String = unmatched.iter().take(3).map(|part| format!("{part} ")).collect();
    format!("The target matched nothing. {parts}If that is as it should be, set allowEmpty")
}

fn capped<'f>(findings: impl Iterator<Item = &'f Finding> + Clone) -> (Option<usize>, Vec<Finding>) {
    (Some(findings.clone().count()).filter(|&count| count > 0), findings.take(LIST_CAP).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;

    fn holding(status: &RequestStatus) -> Vec<&str> {
        status.conditions.iter().filter(|c| c.status == "True").map(|c| c.type_.as_str()).collect()
    }

    fn at(phase: Phase, standing: Standing) -> RequestStatus {
        let mut status = RequestStatus { phase: Some(phase), ..RequestStatus::default() };
        status.conclude(&standing, Timestamp::UNIX_EPOCH);
        status
    }

    #[test]
    fn conditions_follow_the_phase() {
        assert_eq!(holding(&at(Phase::Planning, Standing::Active)), ["Reconciling"]);
        assert_eq!(holding(&at(Phase::Planned, Standing::Active)), ["Planned", "Ready"]);
        let draining = at(Phase::DrainingFinalizers, Standing::Active);
        assert_eq!(holding(&draining), ["Planned", "SourcesSuspended", "Reconciling"]);
        assert!(holding(&at(Phase::Succeeded, Standing::Active)).ends_with(&[
            "NamespaceReleased",
            "Complete",
            "Ready"
        ]));
    }

    #[test]
    fn a_skipped_request_is_never_complete() {
        assert_eq!(holding(&at(Phase::Skipped, Standing::NothingFound(Vec::new()))), ["Stalled"]);
        assert_eq!(holding(&at(Phase::Skipped, Standing::AlreadyRan)), ["Ready"]);
    }

    #[test]
    fn a_new_message_does_not_move_the_transition_time() {
        let mut status = at(Phase::DrainingFinalizers, Standing::Active);
        let later = |seconds| Timestamp::from_second(seconds).unwrap();
        for (seconds, message) in [(10, "first"), (20, "second")] {
            status.set_stuck(&[Finding::general(Reason::ForeignFinalizer, message, "wait")]);
            status.conclude(&Standing::Active, later(seconds));
        }
        let stalled = status.condition("Stalled").unwrap();
        assert_eq!((&*stalled.reason, &*stalled.message), ("ForeignFinalizer", "second. wait"));
        assert_eq!(stalled.last_transition_time.0, later(10));
        assert!(!holding(&status).contains(&"Reconciling"));
    }
}
