use console::style;

use super::{findings, paragraph};
use crate::{
    api::{Command, Count, Phase, RequestStatus},
    cli::invocation::as_typed,
    record::Record,
    text::{counted, inert},
};

pub fn heading(name: &str, cluster: &str) -> String {
    format!("Request: {}\nCluster: {}\n", style(inert(name)).bold(), style(cluster).bold())
}

pub fn phase_line(phase: Phase, status: &RequestStatus) -> String {
    let mark = match status.phase() {
        Phase::Skipped => style("-").dim(),
        now if now > phase => style("✓").green(),
        now if now == phase && status.is_stalled() => style("!").red(),
        now if now == phase => style("→").cyan(),
        _ => style("·").dim(),
    };
    if status.has_work_in(phase) { format!("{mark} {}\n", title_of(phase, status)) } else { String::new() }
}

pub fn title_of(phase: Phase, status: &RequestStatus) -> String {
    match phase.is_working() {
        true => phase_title(phase, status.plan.as_ref().map_or(&[], |plan| &plan.counts)).into(),
        false => format!("{phase:?}"),
    }
}

/// What a phase does in a plan with these counts.
pub fn phase_title(phase: Phase, counts: &[Count]) -> &'static str {
    let does = |action: &str, kind: Option<&str>| {
        counts.iter().any(|it| it.action == action && kind.is_none_or(|kind| it.kind == kind))
    };
    let has_install = does("Stop", None) || does("Delete", Some("CustomResourceDefinition"));
    match phase {
        Phase::SuspendingSources => "Prepare",
        Phase::DrainingFinalizers => "Deal with finalizers and cleanups",
        Phase::DeletingResources => "Remove the other objects",
        Phase::DeletingCRDs => "Remove CRDs",
        _ if !does("Delete", Some("Namespace")) => "Remove the install",
        _ if has_install => "Remove the install and its namespace",
        _ => "Remove namespaces",
    }
}

pub fn decommissioned(status: &RequestStatus) -> String {
    let has_exceptions = !status.skipped_cleanups.is_empty() || status.plan.iter().any(|plan| !plan.kept.is_empty());
    let lead = if has_exceptions { "Apart from what is listed above, no" } else { "No" };
    let verdict = "object is left that holds anything outside the cluster, so the cluster can now be destroyed.";
    format!("\n{}", paragraph("", &format!("{lead} {verdict}")))
}

/// Where a run's backup is, and what it is good for.
pub fn backup(record: &Record, path: &str) -> String {
    let secrets = match record.secret_count() {
        0 => String::new(),
        count => format!("The backup holds {}, unencrypted.\n", counted(count, "Secret")),
    };
    let restore = as_typed(&Command::teardown(["restore", "--backup", path]));
    match (record.can_be_undone(), record.header.spec.cleans_up()) {
        (false, _) => {
            format!("\n{secrets}Nothing of this can be undone. The backup is for reference:\n  {}", inert(path))
        }
        (true, false) => format!("\n{secrets}To undo:\n  {restore}"),
        (true, true) => {
            format!("\n{secrets}To bring back the objects, but not what their cleanups destroyed:\n  {restore}")
        }
    }
}

/// The plan of a request that has not begun, or else its phases.
pub fn outline(status: &RequestStatus, all: bool) -> String {
    match (status.phase, &status.plan) {
        (None | Some(Phase::Skipped), _) => String::new(),
        (Some(Phase::Planning | Phase::Planned), plan) => {
            plan.as_ref().map(|plan| super::plan::summary(plan, all)).unwrap_or_default()
        }
        _ => Phase::WORKING.into_iter().fold("\n".into(), |text, (phase, _)| text + &phase_line(phase, status)),
    }
}

pub fn obstacles(status: &RequestStatus, all: bool) -> String {
    findings("Blockers", status.blockers(), status.blockers().len(), all)
        + &findings("Stuck", &status.stuck, status.stuck_count.unwrap_or(status.stuck.len()), all)
}

/// Where the request stands, and what it leaves behind.
pub fn ending(status: &RequestStatus, all: bool) -> String {
    let state = match status.phase {
        None => return "\nThe operator has not seen this request yet. Is it running?\n".into(),
        Some(Phase::Succeeded) => style("Succeeded".to_owned()).green(),
        Some(phase) if status.is_stalled() && !phase.is_final() => {
            style(if status.blockers().is_empty() { "Stuck" } else { "Blocked" }.to_owned()).red()
        }
        Some(phase) if phase.is_working() => style("Not finished".to_owned()).yellow(),
        Some(phase) => style(format!("{phase:?}")).yellow(),
    };
    let progress = match &status.progress {
        Some(progress) if status.record.is_some() && !status.phase().is_final() => {
            format!(" ({}/{} removed)", progress.removed, progress.total)
        }
        _ => String::new(),
    };
    let lists = [
        ("Still suspended or stopped", &status.suspended, status.suspended_count),
        ("Cleanups skipped", &status.skipped_cleanups, status.skipped_cleanup_count),
    ];
    let lists = lists.map(|(title, list, count)| findings(title, list, count.unwrap_or(list.len()), all)).concat();
    let is_under_way = status.record.is_some() && !status.phase().is_final();
    let begun = if is_under_way {
        "  The teardown has begun. A deletion that is under way cannot be called off.\n"
    } else {
        ""
    };
    let message = status.condition("Ready").map_or(&status.message, |ready| &ready.message);
    let digest = match &status.plan {
        Some(plan) if status.phase() == Phase::Planned => format!("Digest: {}\n", inert(&plan.digest)),
        _ => String::new(),
    };
    let left = match &status.plan {
        Some(plan) if status.phase() == Phase::Succeeded => {
            super::plan::kept("Kept", &plan.kept, plan.kept_count.unwrap_or(0), all)
        }
        _ => String::new(),
    };
    format!("{left}{lists}\n{}{progress}\n{}{begun}{digest}", state.bold(), paragraph("  ", message))
}
