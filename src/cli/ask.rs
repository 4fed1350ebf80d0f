//! Questions to the person at the terminal.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, IsTerminal, Write},
};

use serde_json::json;

use super::{Failure, answers::Answers, note, render};
use crate::{
    api::{Finding, InUsePolicy, Reason, RequestSpec, ResourceFilter},
    model::group_of,
    plan::Plan,
};

/// The terminal itself, since the request may have come on standard input.
fn terminal() -> Option<File> {
    if std::io::stderr().is_terminal() { File::open("/dev/tty").ok() } else { None }
}

pub fn is_possible() -> bool {
    terminal().is_some()
}

/// Returns which of these words was typed. Any other answer ends the command.
pub fn choose<'w>(text: &str, prompt: &str, words: &[&'w str]) -> Result<&'w str, Failure> {
    let terminal = terminal().ok_or(Failure::Usage("there is no terminal to ask on: give --yes".into()))?;
    write!(std::io::stderr(), "\n{text}{prompt}: ")?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    let word = words.iter().find(|word| !word.is_empty() && answer.trim().eq_ignore_ascii_case(word));
    word.copied().ok_or(Failure::Unfinished("not confirmed, so nothing was changed".into()))
}

pub fn confirm(question: &str) -> Result<(), Failure> {
    choose(&render::paragraph("", question), "Type yes to go ahead", &["yes"]).map(drop)
}

pub fn confirm_cluster(context: &str, cluster: &str) -> Result<(), Failure> {
    let question = format!("This destroys what {cluster} holds outside itself, and no restore brings that back.");
    choose(&render::paragraph("", &question), "Type the name of its context to go ahead", &[context]).map(drop)
}

/// Asks about each finalizer in doubt, or else about each group of users. Returns whether it asked anything.
pub fn about(plan: &Plan, spec: &RequestSpec, answers: &mut Answers) -> Result<bool, Failure> {
    if plan.questions.is_empty() {
        return about_users(plan, spec, answers);
    }
    if !plan.stuck.is_empty() {
        note(render::questions::causes(plan));
    }
    let mut foreign = spec.finalizers.clone().unwrap_or_default().foreign;
    for question in &plan.questions {
        let is_removed =
            choose(&render::questions::finalizer(question), "Remove it? Type yes or no", &["yes", "no", "n"])? == "yes";
        match (is_removed, question.may_be_own) {
            (true, true) => answers.own_finalizer.push(question.finalizer.clone()),
            (true, false) => answers.force_finalizer.push(question.finalizer.clone()),
            (false, _) => foreign.push(question.finalizer.clone()),
        }
    }
    if !foreign.is_empty() {
        answers.patch.push(json!({"finalizers": {"foreign": foreign}}));
    }
    Ok(true)
}

fn about_users(plan: &Plan, spec: &RequestSpec, answers: &mut Answers) -> Result<bool, Failure> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for user in plan.blockers.iter().filter(|blocker| blocker.reason == Reason::InUse && spec.in_use_policy.is_none()) {
        groups.entry(&user.message).or_default().push(user);
    }
    let (prompt, words) = match spec.cleans_up() {
        true => ("Type leave or delete", &["leave", "delete"][..]),
        false => ("Type leave to go ahead", &["leave"][..]),
    };
    let mut left = Vec::new();
    for users in groups.values() {
        match choose(&render::questions::users(users, spec.cleans_up()), prompt, words)? {
            "leave" => left.extend(users.iter().copied().map(filter_for)),
            _ => answers.in_use = Some(InUsePolicy::Delete),
        }
    }
    if !left.is_empty() && *answers.in_use.get_or_insert(InUsePolicy::Leave) == InUsePolicy::Delete {
        answers.patch.push(json!({"orphan": ([spec.orphan.clone(), left].concat())}));
    }
    Ok(!groups.is_empty())
}

fn filter_for(user: &Finding) -> ResourceFilter {
    let namespace = if user.namespace.is_empty() { "*".into() } else { user.namespace.clone() };
    let [group, kind, name] = [group_of(&user.api_version), &user.kind, &user.name].map(|text| Some(text.into()));
    ResourceFilter { group, kind, namespace, name, selector: None }
}
