//! The steps of a plan.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{graph::Strength, view::Node};
use crate::{
    api::{Finding, Phase},
    model::{Obj, builtin},
};

/// Steps run one stage at a time, with a fresh observation and plan in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Clears what would block every other write.
    Repair,
    /// Under `Delete`: quiets managers and sources.
    Suspend,
    /// Under `Delete`: the controllers clean up.
    Finalize,
    Stop,
    Remove,
    Namespace,
}

/// What a step does, as users see it.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    Repair,
    Suspend,
    Stop,
    Detach,
    RemoveFinalizers,
    Resume,
    /// Deleted without its cleanup; what it made stays.
    Orphan,
    Delete,
    /// Deleted by its manager's controller.
    Prune,
    /// Taken by garbage collection, or with its namespace.
    Collect,
    Unmark,
    Keep,
}

impl Action {
    pub fn removes(self) -> bool {
        matches!(self, Self::Orphan | Self::Delete | Self::Prune | Self::Collect)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Only listed, or only there to order others.
    Nothing,
    Patch {
        patch: Value,
        undo: Value,
        exactly: bool,
    },
    /// Removes these owners, by UID.
    Detach(Vec<String>),
    /// Removes these finalizers from an object that is not deleted.
    Strip(Vec<String>),
    Remove(Removal),
    /// Waits until something else has removed the object.
    Await,
    /// Lists the kind of the step's object, which stands for all of them, and requires it empty.
    ConfirmEmpty(std::sync::Arc<crate::model::Kind>),
    /// Makes the step's namespace, if the object at this kind and name is still stranded in it.
    CreateNamespace(std::sync::Arc<crate::model::Kind>, String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Removal {
    /// Finalizers to remove first.
    pub strip: Vec<String>,
    /// The delete holds only at the version that we saw, so no controller sees it terminating
    /// with a finalizer that it has put back.
    pub exactly: bool,
    /// Its controller should be stopped, so a finalizer that comes back halts everything.
    pub controller_stopped: bool,
    /// Have the garbage collector detach its dependents, since a live controller could undo ours.
    pub orphan_dependents: bool,
}

#[derive(Clone)]
pub struct Step {
    pub stage: Stage,
    pub phase: Phase,
    /// Absent for a step that is not shown, such as a check.
    pub action: Option<Action>,
    pub object: Option<Obj>,
    pub work: Work,
    pub why: std::borrow::Cow<'static, str>,
    /// The cleanup that running this step skips.
    pub skips: Option<Box<Finding>>,
    /// A trial write, to see whether a controller undoes it.
    pub is_probe: bool,
}

impl Step {
    pub fn gate(stage: Stage, phase: Phase) -> Self {
        let (action, object, skips) = (None, None, None);
        Self { stage, phase, action, object, work: Work::Nothing, why: "".into(), skips, is_probe: false }
    }

    pub(super) fn unlisted(stage: Stage, phase: Phase, node: Node, work: Work) -> Self {
        Self { object: Some(node.object.clone()), work, ..Self::gate(stage, phase) }
    }

    pub(super) fn shown(self, action: Action, why: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self { action: Some(action), why: why.into(), ..self }
    }

    /// Its action and object, unless Kubernetes makes and replaces such objects by itself. Those
    /// come and go, so they count in neither the digest nor the progress.
    pub fn lasting(&self) -> Option<(Action, &Obj)> {
        self.action.zip(self.object.as_ref()).filter(|(_, object)| is_lasting(object))
    }

    pub fn writes(&self) -> bool {
        match &self.work {
            Work::Nothing | Work::Await | Work::ConfirmEmpty(_) => false,
            Work::Remove(removal) => {
                !removal.strip.is_empty() || self.object.as_ref().is_some_and(|o| !o.is_terminating())
            }
            _ => true,
        }
    }
}

pub fn is_lasting(object: &crate::model::Object) -> bool {
    !builtin::is_plumbing(object) && !builtin::is_ambient(object)
}

/// Steps and the order among them, while they are being put together.
#[derive(Default)]
pub struct Steps<'a> {
    pub list: Vec<Step>,
    pub edges: Vec<(usize, usize, Strength)>,
    /// The step after which each member is gone.
    pub removal_of: HashMap<Node<'a>, usize>,
    /// Steps that must precede a member's removal, such as detaching its dependents.
    pub preparations: Vec<(usize, Node<'a>)>,
}

impl Steps<'_> {
    pub fn add(&mut self, step: Step) -> usize {
        self.list.push(step);
        self.list.len() - 1
    }

    /// Stages order themselves, so only edges within one are kept.
    pub fn link(&mut self, first: usize, then: usize, strength: Strength) {
        if first != then && self.list[first].stage == self.list[then].stage {
            self.edges.push((first, then, strength));
        }
    }

    /// Puts all of `first` before all of `then`, with a number of edges that stays linear.
    pub fn barrier(&mut self, first: &[usize], then: &[usize], strength: Strength) {
        let (Some(&sample), false) = (first.first(), then.is_empty()) else { return };
        let gate = self.add(Step::gate(self.list[sample].stage, self.list[sample].phase));
        first.iter().for_each(|&step| self.link(step, gate, Strength::Required));
        then.iter().for_each(|&step| self.link(gate, step, strength));
    }
}
