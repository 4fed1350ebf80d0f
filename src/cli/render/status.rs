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

pub fn phases(status: &RequestStatus) -> String {
    Phase::WORKING.into_iter().fold("\n".into(), |text, (phase, _)| text + &phase_line(phase, status))
}

/// Where the request stands, and everything that a person should act on.
pub fn ending(status: &RequestStatus) -> String {
    let state = match status.phase {
        None => return "\nThe operator has not seen this request yet. Is it running?\n".into(),
        Some(Phase::Succeeded) => style("Succeeded".to_owned()).green(),
        Some(phase) if status.is_stalled() && !phase.is_final() => style(format!("Stalled in {phase:?}")).red(),
        Some(phase) => style(format!("{phase:?}")).yellow(),
    };
    let progress = status.progress.as_ref().filter(|_| !status.phase().is_final());
    let progress =
        progress.map(|progress| format!(" ({}/{} removed)", progress.removed, progress.total)).unwrap_or_default();
    let lists = [
        ("Blockers", status.blockers(), None),
        ("Stuck", &status.stuck[..], status.stuck_count),
        ("Still suspended", &status.suspended[..], status.suspended_count),
        ("Cleanups skipped", &status.skipped_cleanups[..], status.skipped_cleanup_count),
    ];
    let lists: String =
        lists.map(|(title, list, count)| findings(title, list, count.unwrap_or(list.len()), false)).concat();
    let message = status.condition("Ready").map_or(&status.message, |ready| &ready.message);
    let digest = status.plan.as_ref().filter(|_| status.phase() == Phase::Planned);
    let digest = digest.map(|plan| format!("Digest: {}\n", inert(&plan.digest))).unwrap_or_default();
    let message = if status.is_stalled() && !lists.is_empty() { String::new() } else { paragraph("  ", message) };
    format!("{lists}\n{}{progress}\n{message}{digest}", state.bold())
}
