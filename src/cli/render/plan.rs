use std::collections::BTreeMap;

use console::style;

use super::{FEW, findings, heading, more, paragraph, tally_line};
use crate::{
    api::{Phase, RequestSpec},
    plan::{Action, Plan},
    text::{counted, inert},
};

pub fn label(action: Action) -> &'static str {
    match action {
        Action::Repair => "repair",
        Action::Suspend => "suspend",
        Action::Stop => "stop",
        Action::Detach => "detach",
        Action::RemoveFinalizers => "release",
        Action::Resume => "resume",
        Action::Orphan => "orphan",
        Action::Delete => "delete",
        Action::Prune => "prune",
        Action::Collect => "collect",
        Action::Unmark => "unmark",
        Action::Keep => "keep",
    }
}

fn lead(action: Action) -> String {
    match action.removes() {
        true => format!("  {} ", style(format!("- {:<7}", label(action))).red()),
        false => format!("  {} ", style(format!("~ {:<7}", label(action))).yellow()),
    }
}

pub fn text(plan: &Plan, name: &str, spec: &RequestSpec, cluster: &str, all: bool) -> String {
    let policy =
        if spec.cleans_up() { "Delete: controllers clean up first" } else { "Orphan: what the operator made stays" };
    let mut text = format!("Request: {} ({policy})\nCluster: {}\n", style(name).bold(), style(cluster).bold());

    let mut phases: BTreeMap<Phase, BTreeMap<Action, Vec<_>>> = BTreeMap::new();
    for (step, action, object) in plan.shown().filter(|(_, action, _)| *action != Action::Keep) {
        phases.entry(step.phase).or_default().entry(action).or_default().push((step, object));
    }
    for (phase, actions) in &phases {
        text +=
            &format!("{}{}\n", if text.lines().count() == 2 { "\n" } else { "" }, style(format!("{phase:?}")).bold());
        for (&action, steps) in actions {
            // Suspensions and repairs reach beyond the target, so a few are always named.
            let is_notable = matches!(action, Action::Suspend | Action::Repair) && steps.len() <= FEW;
            if all || is_notable {
                text.extend(
                    steps.iter().map(|(step, object)| paragraph(&lead(action), &format!("{object}: {}", step.why))),
                );
            } else {
                text += &tally_line(&lead(action), steps.iter().map(|(_, object)| &*object.kind.kind));
            }
        }
    }
    let limit = if all { usize::MAX } else { FEW };
    if !plan.kept.is_empty() {
        text += &heading("Kept");
        text.extend(plan.kept.iter().take(limit).map(|kept| paragraph("  = ", &kept.to_string())));
        text += &more(plan.kept.len().saturating_sub(limit));
    }
    let warnings: Vec<_> = irreversible(plan, spec).into_iter().chain(plan.warnings.iter().cloned()).collect();
    if !warnings.is_empty() {
        text += &heading("Warnings");
        let limit = limit.saturating_mul(2);
        text.extend(
            warnings.iter().take(limit).map(|warning| paragraph(&format!("  {} ", style("!").yellow()), warning)),
        );
        text += &more(warnings.len().saturating_sub(limit));
    }
    text += &findings("Stuck already", &plan.stuck, plan.stuck.len(), all);
    text += &findings("Blockers", &plan.blockers, plan.blockers.len(), all);

    let detached = plan.shown().filter(|(_, action, _)| *action == Action::Detach).count();
    let totals =
        format!("{} to remove, {detached} to detach, {}.", plan.remaining(), counted(plan.blockers.len(), "blocker"));
    text + &format!("\nPlan:   {}\nDigest: {}\n", style(totals).bold(), inert(&plan.digest()))
}

/// What `restore` could not bring back.
fn irreversible(plan: &Plan, spec: &RequestSpec) -> Option<String> {
    let removed = || plan.shown().filter(|(_, action, _)| action.removes() && *action != Action::Orphan);
    let cleanups = removed().filter(|(.., object)| spec.cleans_up() && object.is_held()).count();
    let volumes = removed().filter(|(.., object)| object.is_any(&crate::model::builtin::VOLUMES)).count();
    let losses = [
        (cleanups > 0).then(|| format!("whatever the cleanup of {} destroys", counted(cleanups, "object"))),
        (volumes > 0).then(|| format!("the data in {}", counted(volumes, "volume"))),
    ];
    let losses: Vec<_> = losses.into_iter().flatten().collect();
    (!losses.is_empty()).then(|| format!("Cannot be undone: {}.", losses.join(", and ")))
}
