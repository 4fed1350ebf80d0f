//! The entries of a record, and what they add up to.

use std::collections::HashMap;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    api::{Finding, PlanSummary, RequestSpec},
    model::Identity,
    plan::{Action, Role},
};

/// One line of a record.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Entry<'a> {
    Header(Box<Header>),
    /// An object that the plan covers, whole unless Kubernetes makes it by itself.
    Object {
        id: Identity,
        role: Role,
        generation: i64,
        /// Whether it held a finalizer that we knew as the operator's own.
        own: bool,
        #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
        body: Option<&'a RawValue>,
    },
    /// An object that must stay, for a reason that the teardown may erase.
    Spared {
        uid: String,
        why: Spared,
    },
    Change(Change),
    Skipped(Finding),
    Milestone(Milestone),
}

#[derive(Serialize, Deserialize, Clone)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// The UID of the kube-system namespace.
    pub cluster: String,
    pub name: String,
    pub started: Timestamp,
    pub spec: RequestSpec,
    pub plan: PlanSummary,
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Spared {
    /// The operator made it, in a namespace that may be deleted.
    Made,
    /// `orphan` lists it, or what made it.
    Exempt,
    Kept(String),
    /// One of the operator's own CRDs, which stays.
    KeptCrd(String),
}

/// A write to an object that may outlast the teardown.
#[derive(Serialize, Deserialize, Clone)]
pub struct Change {
    pub id: Identity,
    pub action: Action,
    /// The merge patch that made it, if one did.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub patch: Value,
    /// The merge patch that takes it back. For `Detach`, the owner references that were removed.
    pub undo: Value,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Milestone {
    /// New objects of the target's kinds joined the plan.
    Joined,
    /// Every cleanup has run, and the controllers may stop.
    CleanedUp,
    Succeeded,
    Restored,
}

pub struct Member {
    pub id: Identity,
    pub role: Role,
    pub generation: i64,
    pub own: bool,
}

/// A record without its bodies. A teardown erases the labels and owners that it found things by,
/// so later plans start from this.
pub struct Record {
    pub header: Header,
    /// By UID.
    pub pins: HashMap<String, Member>,
    /// By UID.
    pub changes: HashMap<String, Vec<Change>>,
    /// By UID.
    pub spared: HashMap<String, Vec<Spared>>,
    pub skipped: Vec<Finding>,
    milestones: Vec<Milestone>,
}

impl Record {
    pub fn new(header: Header) -> Self {
        let (pins, changes, spared, skipped, milestones) = Default::default();
        Self { header, pins, changes, spared, skipped, milestones }
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Header(header) => self.header = *header,
            Entry::Object { id, role, generation, own, .. } => {
                self.pins.insert(id.uid.clone(), Member { id, role, generation, own });
            }
            Entry::Change(change) => self.changes.entry(change.id.uid.clone()).or_default().push(change),
            Entry::Spared { uid, why } => self.spared.entry(uid).or_default().push(why),
            Entry::Skipped(finding) => self.skipped.push(finding),
            Entry::Milestone(milestone) => self.milestones.push(milestone),
        }
    }

    pub fn change(&self, uid: &str, action: Action) -> Option<&Change> {
        self.changes.get(uid)?.iter().find(|change| change.action == action)
    }

    /// The objects that progress counts.
    pub fn counted(&self) -> impl Iterator<Item = &Member> {
        self.pins.values().filter(|pin| pin.role != Role::Plumbing)
    }

    pub fn times(&self, milestone: Milestone) -> usize {
        self.milestones.iter().filter(|&&reached| reached == milestone).count()
    }

    pub fn reached(&self, milestone: Milestone) -> bool {
        self.times(milestone) > 0
    }
}
