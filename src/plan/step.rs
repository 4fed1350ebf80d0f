//! The steps of a plan.

use std::collections::HashMap;

use crate::{
    api::{Finding, Phase},
    index::Node,
    model::{Mutation, Obj, Object, Work, builtin},
    record::Action,
};

/// Steps run one stage at a time, with a fresh observation and plan in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Clears what would block every other write.
    Repair,
    /// Makes the edits of profiles, and under `Delete` suspends managers and sources.
    Suspend,
    PreDeleteHooks,
    /// Under `Delete`: the controllers clean up. Under either policy, `target.namespaces` go.
    Finalize,
    Stop,
    Remove,
    PostDeleteHooks,
    Namespace,
}

/// A step's stage, and the phase that users see meanwhile.
pub type Slot = (Stage, Phase);

#[derive(Clone, Debug)]
pub struct Step {
    pub stage: Stage,
    pub phase: Phase,
    /// Absent for a step that is not shown, such as a check.
    pub action: Option<Action>,
    pub object: Option<Obj>,
    pub work: Work,
    pub why: String,
    /// The cleanup that running this step skips.
    pub skips: Option<Box<Finding>>,
    /// A trial write, to see whether a controller undoes it.
    pub is_probe: bool,
    /// It waits for something that only a later plan can see done.
    pub is_deferred: bool,
}

impl Step {
    /// A step that only orders others.
    pub(super) fn gate((stage, phase): Slot) -> Self {
        let (action, object, skips) = (None, None, None);
        Self {
            stage,
            phase,
            action,
            object,
            work: Work::Nothing,
            why: String::new(),
            skips,
            is_probe: false,
            is_deferred: false,
        }
    }

    pub(super) fn on(object: &Obj, slot: Slot, work: Work) -> Self {
        Self { object: Some(object.clone()), work, ..Self::gate(slot) }
    }

    pub(super) fn writing(object: &Obj, slot: Slot, mutation: Mutation) -> Self {
        Self::on(object, slot, Work::Write(mutation))
    }

    pub(super) fn shown(self, action: Action, why: impl Into<String>) -> Self {
        Self { action: Some(action), why: why.into(), ..self }
    }

    /// Its action and object, unless Kubernetes makes and replaces such objects by itself. Those
    /// come and go, so they count in neither the digest nor the progress.
    pub fn lasting(&self) -> Option<(Action, &Obj)> {
        self.action.zip(self.object.as_ref()).filter(|(_, object)| is_lasting(object))
    }

    pub fn mutation(&self) -> Option<&Mutation> {
        match &self.work {
            Work::Write(mutation) => Some(mutation),
            _ => None,
        }
    }

    pub fn deletes(&self) -> bool {
        matches!(self.mutation(), Some(Mutation::Delete(_)))
    }

    pub fn writes(&self) -> bool {
        self.object.as_ref().is_some_and(|object| self.work.writes_to(object))
    }
}

/// The first stage with anything left to do.
pub fn first_stage(steps: &[Step]) -> Option<Stage> {
    steps.iter().filter(|step| step.work != Work::Nothing).map(|step| step.stage).min()
}

pub fn is_lasting(object: &Object) -> bool {
    !builtin::is_plumbing(object) && !builtin::is_namespace_default(object)
}

/// How much an edge matters. Stronger ones are added first, and a weaker one never closes a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Required,
    /// An owner would make its dependent again.
    Owner,
    Declared,
    Guessed,
    Tidy,
}

/// One step must be done before another starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub priority: Priority,
    pub first: usize,
    pub then: usize,
}

/// Steps, and the order that is asked for among them.
#[derive(Default)]
pub struct Steps<'a> {
    pub list: Vec<Step>,
    pub edges: Vec<Edge>,
    /// For each object that goes, the step after which it is gone.
    pub removal_of: HashMap<Node<'a>, usize>,
    /// Steps that must precede an object's removal, such as detaching its dependents.
    pub preparations: Vec<(usize, Node<'a>)>,
    /// Steps that leave a workload the time for a cleanup.
    pub waits: Vec<(usize, Node<'a>)>,
    /// Steps that need the controllers, and so must precede whatever stops one.
    pub before_any_stop: Vec<usize>,
}

impl<'a> Steps<'a> {
    pub fn add(&mut self, step: Step) -> usize {
        self.list.push(step);
        self.list.len() - 1
    }

    pub fn add_before_removal(&mut self, node: Node<'a>, step: Step) {
        let step = self.add(step);
        self.preparations.push((step, node));
    }

    pub fn link(&mut self, first: usize, then: usize, priority: Priority) {
        if first != then {
            self.edges.push(Edge { priority, first, then });
        }
    }

    /// Puts all of `first` before all of `then`, with a number of edges that stays linear.
    pub fn barrier(&mut self, first: &[usize], then: &[usize], priority: Priority) {
        let last = first.iter().map(|&step| (self.list[step].stage, self.list[step].phase)).max();
        if let Some(slot) = last
            && !then.is_empty()
        {
            let gate = self.add(Step::gate(slot));
            first.iter().for_each(|&step| self.link(step, gate, Priority::Required));
            then.iter().for_each(|&step| self.link(gate, step, priority));
        }
    }

    pub fn matching(&self, wanted: impl Fn(&Step) -> bool) -> Vec<usize> {
        (0..self.list.len()).filter(|&step| wanted(&self.list[step])).collect()
    }
}
