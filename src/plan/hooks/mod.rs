//! The pass that runs Helm's delete hooks, one Job at a time. How far they have come is read from the
//! record, and from the objects that have their marks.

mod manifest;
mod trouble;

use serde_json::json;

use super::{
    decide::Fates,
    findings::Findings,
    select::Selection,
    step::{Priority, Slot, Stage, Step, Steps},
};
use crate::{
    api::{Command, Finding, Phase, Reason, Remedy},
    index::{Node, workloads},
    model::{Hook, HookEvent, Mutation, Obj, Uid, Work, builtin},
    record::Action,
};

/// What the plan says of the hooks, apart from their steps.
#[derive(Default)]
pub struct Hooks {
    /// Those that the record lacks.
    pub unsaved: Vec<Hook>,
    pub newly_ended: Vec<Uid>,
    pub stuck: Vec<Finding>,
    pub skipped: Vec<Finding>,
}

pub fn plan<'a>(fates: &Fates<'a>, selection: &Selection<'a>, steps: &mut Steps<'a>, findings: &mut Findings) -> Hooks {
    let intent = fates.intent;
    let mut runner = Runner { fates, steps, findings, result: Hooks::default() };
    let hooks = intent.record.map_or(selection.hooks.clone(), |record| record.hooks.iter().collect());
    if intent.has_started() || (intent.runs_hooks && runner.has_an_account()) {
        runner.result.unsaved.extend(hooks.iter().filter(|_| !intent.has_started()).map(|&hook| hook.clone()));
        for event in HookEvent::ALL {
            runner.run(event, &Vec::from_iter(hooks.iter().copied().filter(|hook| hook.event == event)));
        }
    } else if !intent.runs_hooks {
        runner.warn_of(&hooks);
    }
    runner.result
}

struct Runner<'r, 'a> {
    fates: &'r Fates<'a>,
    steps: &'r mut Steps<'a>,
    findings: &'r mut Findings,
    result: Hooks,
}

fn slot(event: HookEvent) -> Slot {
    match event {
        HookEvent::PreDelete => (Stage::PreDeleteHooks, Phase::DrainingFinalizers),
        HookEvent::PostDelete => (Stage::PostDeleteHooks, Phase::ReleasingNamespace),
    }
}

fn about(hook: &Hook, reason: Reason, message: impl AsRef<str>, remedy: impl Into<Remedy>) -> Finding {
    Finding {
        kind: hook.kind.clone(),
        name: crate::text::inert(&hook.name).into(),
        ..Finding::general(reason, message, remedy)
    }
}

fn skip_all(fates: &Fates) -> Remedy {
    fates.intent.edit("go on without any more hooks", json!({"helmHooks": "Skip"}))
}

/// Helm waits only for these.
fn is_awaited(hook: &Hook) -> bool {
    [builtin::JOB, builtin::POD].contains(&hook.group_kind())
}

impl<'a> Runner<'_, 'a> {
    /// Whoever may write a Secret can write a Helm record, and must not gain the operator's rights by it.
    fn has_an_account(&mut self) -> bool {
        let intent = self.fates.intent;
        let lacks_one = intent.own_namespace.is_some() && intent.spec.service_account.is_none();
        if lacks_one {
            let message = "helmHooks is Run, and the operator creates hooks only as the request's serviceAccount";
            let remedy = Remedy::from("Set serviceAccount to an account that may create them");
            self.findings.block_request(Reason::InvalidRequest, message, remedy.or(skip_all(self.fates)));
        }
        !lacks_one
    }

    fn warn_of(&mut self, hooks: &[&Hook]) {
        for hook in hooks {
            let message = format!("The chart's {} hook {} {} is not run.", hook.event.name(), hook.kind, hook.name);
            self.findings.skipped.push(about(hook, Reason::DeleteHook, &message, ""));
            self.findings.warnings.push(message);
        }
        if self.fates.intent.cleans_up && !hooks.is_empty() {
            self.findings
                .warnings
                .push("To run the chart's hooks, set helmHooks: Run, or give --helm-hooks Run.".into());
        }
    }

    fn namesake(&self, hook: &Hook) -> Option<Node<'a>> {
        self.fates.index.find(hook.group_kind(), &hook.namespace, &hook.name)
    }

    /// The object that was made for this hook.
    fn made_for(&self, hook: &Hook) -> Option<Node<'a>> {
        self.namesake(hook).filter(|node| node.annotations.get(Hook::MARK) == Some(&hook.id))
    }

    fn run(&mut self, event: HookEvent, hooks: &[&Hook]) {
        let (intent, slot) = (self.fates.intent, slot(event));
        let is_recorded = |hook: &Hook| intent.record.is_some_and(|record| record.ended_hooks.contains(&hook.id));
        // A hook may delete the objects of those before it, so any later one shows that they have ended.
        let reached = hooks.iter().rposition(|hook| is_recorded(hook) || self.made_for(hook).is_some());
        let (mut chain, mut is_deferred) = (Vec::new(), false);
        for (place, &hook) in hooks.iter().enumerate().filter(|(_, hook)| !is_recorded(hook)) {
            let made = self.made_for(hook);
            let has_succeeded = Some(place) < reached || made.is_some_and(|it| self.has_succeeded(hook, it));
            let is_skipped = !intent.runs_hooks || made.is_some_and(|it| it.annotations.get(Hook::SKIP).is_some());
            if has_succeeded || is_skipped {
                self.result.newly_ended.push(hook.id.clone());
                let message = format!("The chart's {} hook was skipped before it had succeeded.", event.name());
                self.result.skipped.extend((!has_succeeded).then(|| about(hook, Reason::DeleteHook, message, "")));
            } else if let Some(made) = made {
                self.result.stuck.extend(trouble::of_running(self.fates, hook, made, self.findings));
                chain.push(Step::on(made.object, slot, Work::AwaitGone));
                is_deferred = true;
            } else {
                self.result.stuck.extend(trouble::of_creating(self.fates, hook));
                chain.extend(self.create(hook, slot).into_iter().map(|step| Step { is_deferred, ..step }));
                is_deferred |= is_awaited(hook);
            }
        }
        if chain.is_empty() {
            chain.extend(hooks.iter().rev().filter_map(|hook| self.tidy(hook, slot)));
        }
        let chain: Vec<_> = chain.into_iter().map(|step| self.steps.add(step)).collect();
        chain.windows(2).for_each(|pair| self.steps.link(pair[0], pair[1], Priority::Required));
    }

    fn has_succeeded(&self, hook: &Hook, made: Node) -> bool {
        !is_awaited(hook) || trouble::has_succeeded(&self.fates.index.body(made))
    }

    fn create(&mut self, hook: &Hook, slot: Slot) -> Vec<Step> {
        let (fates, event) = (self.fates, hook.event.name());
        let manifest = match manifest::of(fates.index, hook) {
            Ok(manifest) => manifest,
            Err(problem) => {
                let message = format!("this {event} hook cannot be run, since {problem}");
                let remedy = Remedy::from("Use helm uninstall first").or(skip_all(fates));
                self.findings.blockers.push(about(hook, Reason::HookUnusable, message, remedy));
                return Vec::new();
            }
        };
        let mut steps = Vec::new();
        if let Some(namesake) = self.namesake(hook) {
            if namesake.is_any(&builtin::CONTAINERS) || !(fates.goes(namesake) || Hook::made(&namesake)) {
                let message = format!("a {event} hook would replace it, but it is not the release's to delete");
                let remedy = Remedy::run("If it may go, delete it", [Command::on("delete", &namesake)]);
                self.findings.block(namesake, Reason::HookUnusable, message, remedy.or(skip_all(fates)));
            }
            steps.push(deletion(namesake.object, slot));
        }
        let step = Step::writing(&manifest, slot, Mutation::Create { has_new_crd: false });
        steps.push(step.shown(Action::RunHook, manifest::describe(hook)));
        steps
    }

    /// Follows the delete policy of a hook that has ended. One that was skipped must not run on.
    fn tidy(&mut self, hook: &Hook, slot: Slot) -> Option<Step> {
        let made = self.made_for(hook)?;
        let goes = match self.has_succeeded(hook, made) {
            true => hook.is_deleted_on_success,
            false => hook.is_deleted_on_failure || !workloads::has_ended(self.fates.index, made),
        };
        if goes && !made.is_terminating() && !made.is_any(&builtin::CONTAINERS) {
            return Some(deletion(made.object, slot));
        }
        if !(self.fates.goes(made) || made.is_terminating() && made.finalizers.is_empty()) {
            let why = if made.is_terminating() { "a finalizer holds it" } else { "Helm would leave it too" };
            let message = format!("it was made as a {} hook, and {why}", hook.event.name());
            self.findings.left.push(Finding::about(&made, Reason::Kept, message, Command::on("delete", &made)));
        }
        None
    }
}

fn deletion(object: &Obj, slot: Slot) -> Step {
    Step::writing(object, slot, Mutation::Delete(Box::default()))
}
