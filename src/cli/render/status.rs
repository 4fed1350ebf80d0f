use console::style;

use super::{findings, paragraph};
use crate::{
    api::{Phase, RequestStatus},
    text::inert,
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
    format!("{mark} {phase:?}\n")
}

/// The plan of a request that has not begun, or else its phases.
pub fn outline(status: &RequestStatus) -> String {
    match (status.phase, &status.plan) {
        (None | Some(Phase::Skipped), _) => String::new(),
        (Some(Phase::Planning | Phase::Planned), plan) => plan.as_ref().map(super::plan::summary).unwrap_or_default(),
        _ => Phase::WORKING.into_iter().fold("\n".into(), |text, (phase, _)| text + &phase_line(phase, status)),
    }
}

pub fn obstacles(status: &RequestStatus) -> String {
    findings("Blockers", status.blockers(), status.blockers().len(), false)
        + &findings("Stuck", &status.stuck, status.stuck_count.unwrap_or(status.stuck.len()), false)
}

/// Where the request stands, and what it leaves behind.
pub fn ending(status: &RequestStatus) -> String {
    let state = match status.phase {
        None => return "\nThe operator has not seen this request yet. Is it running?\n".into(),
        Some(Phase::Succeeded) => style("Succeeded".to_owned()).green(),
        Some(phase) if status.is_stalled() && !phase.is_final() => style(format!("Stalled in {phase:?}")).red(),
        Some(phase) => style(format!("{phase:?}")).yellow(),
    };
    let progress = match &status.progress {
        Some(progress) if status.record.is_some() && !status.phase().is_final() => {
            format!(" ({}/{} removed)", progress.removed, progress.total)
        }
        _ => String::new(),
    };
    let lists = [
        ("Still suspended", &status.suspended, status.suspended_count),
        ("Cleanups skipped", &status.skipped_cleanups, status.skipped_cleanup_count),
    ];
    let lists = lists.map(|(title, list, count)| findings(title, list, count.unwrap_or(list.len()), false)).concat();
    let message = status.condition("Ready").map_or(&status.message, |ready| &ready.message);
    let digest = match &status.plan {
        Some(plan) if status.phase() == Phase::Planned => format!("Digest: {}\n", inert(&plan.digest)),
        _ => String::new(),
    };
    let left = match &status.plan {
        Some(plan) if status.phase() == Phase::Succeeded => {
            super::plan::kept("Left", &plan.kept, plan.kept_count.unwrap_or(0), false)
        }
        _ => String::new(),
    };
    format!("{left}{lists}\n{}{progress}\n{}{digest}", state.bold(), paragraph("  ", message))
}
