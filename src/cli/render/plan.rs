use std::collections::{BTreeMap, BTreeSet};

use console::{measure_text_width, style};

use super::{FEW, findings, heading, more, paragraph, tally, tally_line};
use crate::{
    api::{Finding, Phase, PlanSummary, RequestSpec, profile::Outside},
    model::{Obj, builtin},
    plan::{Plan, Step},
    record::Action,
    text::{counted, inert},
};

/// How many names are shown of a list that a reader should check.
const MANY: usize = 25;

pub fn label(action: Action) -> &'static str {
    match action {
        Action::Repair => "repair",
        Action::Seal => "seal",
        Action::Suspend => "suspend",
        Action::Stop => "stop",
        Action::Edit => "edit",
        Action::RunHook => "run",
        Action::Detach => "detach",
        Action::RemoveFinalizers => "release",
        Action::Resume => "resume",
        Action::Orphan => "orphan",
        Action::Delete => "delete",
        Action::Prune => "prune",
        Action::Collect => "collect",
        Action::Unmark => "unmark",
        Action::HandOver => "pass on",
        Action::Untrack => "untrack",
        Action::Keep => "keep",
    }
}

/// For the labels that do not explain themselves.
fn meaning(action: Action) -> Option<&'static str> {
    Some(match action {
        Action::Seal => "refuses new objects",
        Action::Detach => "stays, without this owner",
        Action::RemoveFinalizers => "stays, without the finalizer",
        Action::Orphan => "deleted without its cleanup",
        Action::Prune => "deleted by its manager",
        Action::Collect => "goes with its owner or namespace",
        Action::Unmark => "stays, without the install's labels",
        Action::HandOver => "stays, and its fields pass to the next manager",
        Action::Untrack => "stays, without the tool's marks",
        _ => return None,
    })
}

fn lead(action: Action) -> String {
    match action.removes() {
        true => format!("  {} ", style(format!("- {:<7}", label(action))).red()),
        false => format!("  {} ", style(format!("~ {:<7}", label(action))).yellow()),
    }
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
    let mut phases: BTreeMap<Phase, BTreeMap<Action, Vec<_>>> = BTreeMap::new();
    for (step, action, object) in plan.shown().filter(|(_, action, _)| *action != Action::Keep) {
        phases.entry(step.phase).or_default().entry(action).or_default().push((step, object));
    }
    let mut text = losses(plan, all) + if phases.is_empty() { "" } else { "\n" };
    for (phase, actions) in &phases {
        text += &format!("{}\n", style(format!("{phase:?}")).bold());
        text.extend(actions.iter().map(|(&action, steps)| rows(action, steps, all)));
    }
    text += &namespaces(plan, all);
    text += &key(phases.values().flat_map(BTreeMap::keys).copied().collect());
    let hooks: String = plan.hooks().iter().map(|line| paragraph("  + ", line)).collect();
    if !hooks.is_empty() {
        text += &(heading("Helm hooks, in the order in which they run") + &hooks);
    }
    let warnings: Vec<_> = irreversible(plan, spec)
        .filter(|_| plan.losses.is_empty())
        .into_iter()
        .chain(plan.warnings.iter().cloned())
        .collect();
    text += &(kept("Kept", &plan.kept, plan.kept.len(), all) + &warned(&warnings, all));
    text += &findings("Stuck already", &plan.stuck, plan.stuck.len(), all);
    text += &findings("Blockers", &plan.blockers, plan.blockers.len(), all);
    if phases.is_empty() && plan.blockers.is_empty() {
        return text + "\nNothing to remove.\n";
    }
    text + &format!("\nPlan:   {}\nDigest: {}\n", style(totals(plan)).bold(), inert(&plan.digest()))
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
pub fn summary(plan: &PlanSummary) -> String {
    let mut actions: BTreeMap<Action, Vec<_>> = BTreeMap::new();
    for count in &plan.counts {
        if let Some(action) = serde_json::from_value(count.action.as_str().into()).ok().filter(|a| *a != Action::Keep) {
            actions.entry(action).or_default().push((&*count.kind, count.count));
        }
    }
    let rows = actions.iter().map(|(&action, kinds)| paragraph(&lead(action), &tally(kinds.iter().copied())));
    let mut text = if actions.is_empty() { String::new() } else { heading("Plan") };
    text.extend(rows);
    text + &key(actions.into_keys().collect())
        + &kept("Kept", &plan.kept, plan.kept_count.unwrap_or(0), false)
        + &warned(&plan.warnings, false)
}

/// Names the objects that a reader must not miss, and counts the rest by kind.
fn rows(action: Action, steps: &[(&Step, &Obj)], all: bool) -> String {
    if all {
        return every_object(action, steps);
    }
    let is_notable = |object: &Obj| {
        matches!(action, Action::Suspend | Action::Repair | Action::Edit)
            || (action.removes() && (object.is(builtin::NAMESPACE) || object.is_any(&builtin::VOLUMES)))
    };
    if action == Action::Stop {
        return paragraph(&lead(action), &listed(steps.iter().map(|(_, object)| object.to_string()), MANY));
    }
    let are_few = steps.iter().filter(|(_, object)| is_notable(object)).count() <= FEW;
    let (named, rest): (Vec<_>, Vec<_>) = steps.iter().partition(|(_, object)| are_few && is_notable(object));
    let mut text = String::new();
    if !rest.is_empty() {
        text += &tally_line(&lead(action), rest.iter().map(|&(_, object)| &*object.kind.kind));
    }
    text.extend(named.iter().map(|&(step, object)| paragraph(&lead(action), &format!("{object}: {}", step.why))));
    text
}

/// A line an object, however long, so that it can be searched.
fn every_object(action: Action, steps: &[(&Step, &Obj)]) -> String {
    let mut by_why: BTreeMap<_, String> = BTreeMap::new();
    for (step, object) in steps {
        *by_why.entry(&step.why).or_default() += &format!("{}{}\n", lead(action), inert(&object.to_string()));
    }
    let under = " ".repeat(measure_text_width(&lead(action)));
    by_why.into_iter().map(|(why, lines)| lines + &aside(&under, why)).collect()
}

fn aside(lead: &str, text: &str) -> String {
    format!("{}\n", style(paragraph(lead, &format!("({text})")).trim_end()).dim())
}

fn key(actions: BTreeSet<Action>) -> String {
    let explain = |action| Some(format!("{}: {}", label(action), meaning(action)?).replace(' ', "\u{a0}"));
    match actions.into_iter().filter_map(explain).collect::<Vec<_>>().join("; ").as_str() {
        "" => String::new(),
        key => aside("  ", key),
    }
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
        totals += &format!(" (and {} that Kubernetes made)", count(Action::removes) - removed);
    }
    if detached > 0 {
        totals += &format!(", {detached} to detach");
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
    let volumes = removed().filter(|(.., object)| object.is_any(&builtin::VOLUMES)).count();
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
