use std::collections::{BTreeMap, BTreeSet};

use console::style;

use super::{FEW, findings, heading, more, paragraph, status::phase_title, tally};
use crate::{
    api::{Finding, Phase, PlanSummary, Reason, RequestSpec, profile::Outside},
    model::{Obj, builtin},
    plan::{Plan, Stage, Step},
    record::Action,
    text::{counted, inert},
};

/// How many names are shown of a list that a reader should check.
const MANY: usize = 25;

pub fn label(action: Action) -> &'static str {
    match action {
        Action::Repair => "repair",
        Action::Seal => "make refuse new objects",
        Action::Suspend => "suspend",
        Action::Edit => "edit",
        Action::RunHook => "run as a Helm hook",
        Action::Stop => "stop",
        Action::Detach => "keep, without its owner",
        Action::RemoveFinalizers => "keep, without its finalizer",
        Action::Resume => "undo an earlier change",
        Action::Orphan => "delete, skipping its cleanup",
        Action::Delete => "delete",
        Action::Prune => "let its controller delete",
        Action::Collect => "let Kubernetes delete",
        Action::Unmark => "keep, without the install's labels",
        Action::HandOver => "keep, and hand its fields over",
        Action::Untrack => "keep, without the tool's labels",
        Action::Keep => "keep",
    }
}

fn sign(action: Action) -> String {
    match action {
        Action::RunHook => format!("  {} ", style("+").green()),
        _ if action.removes() => format!("  {} ", style("-").red()),
        _ => format!("  {} ", style("~").yellow()),
    }
}

fn row(action: Action, objects: &str) -> String {
    paragraph(&sign(action), &format!("{}: {objects}", label(action)))
}

pub fn title(name: &str, spec: &RequestSpec, cluster: &str) -> String {
    let policy = match (spec.cleans_up(), &spec.target.namespaces) {
        (true, _) => "Delete: controllers clean up first",
        (false, Some(_)) => "Orphan: no cleanup runs",
        (false, None) => "Orphan: what the operator made stays",
    };
    format!("Request: {} ({policy})\nCluster: {}\n", style(name).bold(), style(cluster).bold())
}

pub fn text(plan: &Plan, spec: &RequestSpec, all: bool) -> String {
    let mut phases: BTreeMap<Phase, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    for (step, action, object) in plan.shown().filter(|(_, action, _)| *action != Action::Keep) {
        // What goes while the controllers run is shown before their stop.
        phases
            .entry(step.phase)
            .or_default()
            .entry((step.stage >= Stage::Stop, action))
            .or_default()
            .push((step, object));
    }
    let mut text = losses(plan, all) + if phases.is_empty() { "" } else { "\n" };
    let (counts, rounds) = (plan.counts(), if all { plan.rounds() } else { Vec::new() });
    for (phase, actions) in &phases {
        text += &format!("{}\n", style(phase_title(*phase, &counts)).bold());
        text += &if all {
            in_order(plan, *phase, &rounds)
        } else {
            actions.iter().map(|(&(_, action), steps)| rows(action, steps)).collect()
        };
    }
    text += &namespaces(plan, all);

    let hooks: String = plan.hooks().iter().map(|line| paragraph("  + ", line)).collect();
    if !hooks.is_empty() {
        text += &(heading("Helm hooks, in the order in which they run") + &hooks);
    }
    let warnings: Vec<_> = irreversible(plan, spec)
        .filter(|_| plan.losses.is_empty())
        .into_iter()
        .chain(plan.warnings.iter().cloned())
        .collect();
    let in_use: BTreeSet<_> =
        plan.blockers.iter().filter(|it| it.reason == Reason::InUse).map(Finding::subject).collect();
    let others: Vec<_> = plan.kept.iter().filter(|it| !in_use.contains(&it.subject())).cloned().collect();
    text += &(kept("Kept", &others, others.len(), all) + &warned(&warnings, all));
    text += &findings("Stuck already", &plan.stuck, plan.stuck.len(), all);
    text += &findings("Blockers", &plan.blockers, plan.blockers.len(), all);
    if phases.is_empty() && plan.blockers.is_empty() {
        return text + "\nNothing to remove.\n";
    }
    let totals = paragraph("Plan:   ", &totals(plan));
    text + &format!("\n{}\nDigest: {}\n", style(totals.trim_end()).bold(), inert(&plan.digest()))
}

fn losses(plan: &Plan, all: bool) -> String {
    let row = |(what, objects): (&Outside, &Vec<Obj>)| {
        let limit = if all {
            usize::MAX
        } else if *what <= Outside::Databases {
            MANY
        } else {
            FEW
        };
        let names = listed(objects.iter().map(ToString::to_string), limit);
        format!("  {} ({})\n{}", style(what.plural()).red(), objects.len(), paragraph("    ", &names))
    };
    let rows: String = plan.losses.iter().map(row).collect();
    if rows.is_empty() { rows } else { heading("Destroyed outside the cluster, for good") + &rows }
}

/// A plan as a request's status holds it, which is without its phases.
pub fn summary(plan: &PlanSummary, all: bool) -> String {
    let mut actions: BTreeMap<Action, Vec<_>> = BTreeMap::new();
    for count in &plan.counts {
        if let Some(action) = serde_json::from_value(count.action.as_str().into()).ok().filter(|a| *a != Action::Keep) {
            actions.entry(action).or_default().push((&*count.kind, count.count));
        }
    }
    let rows = actions.iter().map(|(&action, kinds)| row(action, &tally(kinds.iter().copied())));
    let mut text = if actions.is_empty() { String::new() } else { heading("Plan") };
    text.extend(rows);
    text + &kept("Kept", &plan.kept, plan.kept_count.unwrap_or(0), all) + &warned(&plan.warnings, all)
}

/// Names the objects that a reader must not miss, and counts the rest by kind.
fn rows(action: Action, steps: &[(&Step, &Obj)]) -> String {
    let is_notable = |object: &Obj| {
        matches!(action, Action::Suspend | Action::Repair | Action::Edit)
            || (action.removes() && (object.is(builtin::NAMESPACE) || object.is_any(&builtin::VOLUMES)))
    };
    if action == Action::Stop {
        return row(action, &listed(steps.iter().map(|(_, object)| object.to_string()), MANY));
    }
    let are_few = steps.iter().filter(|(_, object)| is_notable(object)).count() <= FEW;
    let (named, rest): (Vec<_>, Vec<_>) = steps.iter().partition(|(_, object)| are_few && is_notable(object));
    let mut text = String::new();
    if !rest.is_empty() {
        text += &row(action, &tally(rest.iter().map(|&(_, object)| (&*object.kind.kind, 1))));
    }
    text.extend(named.iter().map(|&(step, object)| row(action, &format!("{object} ({})", step.why))));
    text
}

/// A line an object, however long, so that it can be searched.
fn in_order(plan: &Plan, phase: Phase, rounds: &[usize]) -> String {
    let mut by_round: BTreeMap<_, BTreeMap<_, String>> = BTreeMap::new();
    for (step, round) in plan.steps.iter().zip(rounds).filter(|(step, _)| step.phase == phase) {
        if let Some((action, object)) = step.action.zip(step.object.as_ref()).filter(|(it, _)| *it != Action::Keep) {
            let lines = by_round.entry((step.stage, round)).or_default().entry((action, &step.why)).or_default();
            *lines += &format!("{}{}: {}\n", sign(action), label(action), inert(&object.to_string()));
        }
    }
    let round = |groups: BTreeMap<(Action, &String), String>| -> String {
        let aside = |why| style(paragraph("    ", &format!("({why})")).trim_end().to_owned()).dim();
        groups.into_iter().map(|((_, why), lines)| format!("{lines}{}\n", aside(why))).collect()
    };
    by_round.into_values().map(round).collect::<Vec<_>>().join("  then\n")
}

/// What to ask before the plan runs.
pub fn question(plan: &Plan, cluster: &str) -> String {
    let names = touched(plan);
    let places = if names.is_empty() { String::new() } else { format!(" in {}", listed(names.into_iter(), MANY)) };
    let (deed, place) = match plan.remaining() {
        0 => (format!("Make {}", counted(changes(plan), "change")), "on"),
        count => (format!("Remove {}", counted(count, "object")), "from"),
    };
    format!("{deed}{places} {}?", format!("{place} {cluster}").replace(' ', "\u{a0}"))
}

/// The namespaces in which anything is changed.
fn touched(plan: &Plan) -> BTreeSet<String> {
    let changed = plan.shown().filter(|(_, action, _)| *action != Action::Keep);
    let places =
        changed.map(|(.., object)| if object.is(builtin::NAMESPACE) { &object.name } else { &object.namespace });
    places.filter(|name| !name.is_empty()).cloned().collect()
}

fn namespaces(plan: &Plan, all: bool) -> String {
    let names = touched(plan);
    if names.is_empty() {
        return String::new();
    }
    format!("\n{}", paragraph("Namespaces touched: ", &listed(names.into_iter(), if all { usize::MAX } else { MANY })))
}

/// Up to `limit` names, each of which stays on one line.
fn listed(names: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let hidden = names.len().saturating_sub(limit);
    let shown = names.take(limit).map(|name| name.replace(' ', "\u{a0}")).collect::<Vec<_>>().join(", ");
    if hidden == 0 { shown } else { format!("{shown}, and {hidden} more") }
}

/// What stays, with those that stay for one reason together.
pub fn kept(title: &str, kept: &[Finding], count: usize, all: bool) -> String {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for finding in kept.iter().take(if all { usize::MAX } else { MANY * 4 }) {
        match groups.iter_mut().rev().take(MANY * 4).find(|(why, _)| *why == finding.message) {
            Some((_, subjects)) => subjects.push(finding.subject()),
            None => groups.push((&finding.message, vec![finding.subject()])),
        }
    }
    let hidden = count.saturating_sub(groups.iter().map(|(_, subjects)| subjects.len()).sum());
    let row = |(why, subjects): (&str, Vec<String>)| {
        paragraph("  = ", &format!("{}: {why}", listed(subjects.into_iter(), usize::MAX)))
    };
    if kept.is_empty() {
        String::new()
    } else {
        heading(title) + &groups.into_iter().map(row).collect::<String>() + &more(hidden)
    }
}

fn warned(warnings: &[String], all: bool) -> String {
    let (limit, lead) = (if all { usize::MAX } else { FEW * 2 }, format!("  {} ", style("!").yellow()));
    let shown: String = warnings.iter().take(limit).map(|line| paragraph(&lead, line)).collect();
    if warnings.is_empty() { shown } else { heading("Warnings") + &shown + &more(warnings.len().saturating_sub(limit)) }
}

fn changes(plan: &Plan) -> usize {
    plan.shown().filter(|(_, action, _)| *action != Action::Keep).count()
}

fn totals(plan: &Plan) -> String {
    let count = |wanted: fn(Action) -> bool| plan.shown().filter(|(_, action, _)| wanted(*action)).count();
    let (removed, detached) = (plan.remaining(), count(|action| action == Action::Detach));
    let mut totals = format!("{removed} to remove");
    if count(Action::removes) > removed {
        totals += &format!(" (and {} that Kubernetes made for those)", count(Action::removes) - removed);
    }
    if detached > 0 {
        totals += &format!(", {detached} to keep without an owner");
    }
    if removed == 0 && changes(plan) > 0 {
        totals += &format!(", {} to make", counted(changes(plan), "change"));
    }
    if !plan.blockers.is_empty() {
        totals += &format!(", {}", counted(plan.blockers.len(), "blocker"));
    }
    totals + "."
}

/// What `restore` could not bring back.
fn irreversible(plan: &Plan, spec: &RequestSpec) -> Option<String> {
    let removed = || plan.shown().filter(|(_, action, _)| action.removes() && *action != Action::Orphan);
    let cleanups = removed().filter(|(.., object)| spec.cleans_up() && object.is_held()).count();
    // Most claims go together with a volume.
    let volumes = builtin::VOLUMES.map(|kind| removed().filter(|(.., object)| object.is(kind)).count());
    let volumes = volumes[0].max(volumes[1]);
    let saved = plan.unsaved.iter().filter(|unsaved| unsaved.with_body);
    let doomed = saved.filter(|saved| builtin::was_being_deleted(&saved.object)).count();
    let losses = [
        (cleanups > 0).then(|| format!("whatever the cleanup of {} destroys", counted(cleanups, "object"))),
        (volumes > 0).then(|| format!("the data in {}", counted(volumes, "volume"))),
        (doomed > 0).then(|| format!("the deletion of {}, which had begun already", counted(doomed, "object"))),
    ];
    let losses: Vec<_> = losses.into_iter().flatten().collect();
    (!losses.is_empty()).then(|| format!("Cannot be undone: {}.", losses.join("; ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::*;

    #[test]
    fn a_deletion_that_precedes_the_stop_is_shown_before_it() {
        let spec = delete("");
        let plan = World::with([object("example.com/v1", "Widget", "apps", "plain")]).plan(&spec);
        let text = text(&plan, &serde_saphyr::from_str(&spec).unwrap(), false);
        assert!(text.split_once("delete: 1 Widget").is_some_and(|(_, rest)| rest.contains("stop: ")), "{text}");
    }
}
