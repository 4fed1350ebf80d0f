//! What the entries of a record add up to.

use std::collections::{HashMap, HashSet};

use super::{Action, Change, Entry, Header, Milestone, Role, Spared};
use crate::{
    api::Finding,
    model::{Hook, Identity, Object, Uid, builtin},
};

/// A record without its bodies. A teardown erases the labels and owners that it found things by,
/// so later plans start from this.
pub struct Record {
    pub header: Header,
    pub members: HashMap<Uid, Member>,
    /// Each object's in the order in which they were made.
    pub changes: HashMap<Uid, Vec<Change>>,
    pub spared: HashMap<Uid, Vec<Spared>>,
    pub skipped: Vec<Finding>,
    pub hooks: Vec<Hook>,
    pub ended_hooks: HashSet<Uid>,
    pub restored_with: Option<String>,
    milestones: Vec<Milestone>,
    has_stopped: bool,
}

/// An object that the record covers.
pub struct Member {
    pub id: Identity,
    pub role: Role,
    pub generation: i64,
    /// The version of its last saved body.
    pub resource_version: String,
    pub had_own_finalizer: bool,
    /// It was made after the teardown began.
    pub is_late: bool,
    /// It was saved whole, before any deletion of it had begun.
    is_whole: bool,
}

impl Record {
    pub fn new(header: Header) -> Self {
        let (members, changes, spared, skipped, hooks, ended_hooks, milestones) = Default::default();
        Self {
            header,
            members,
            changes,
            spared,
            skipped,
            hooks,
            ended_hooks,
            restored_with: None,
            milestones,
            has_stopped: false,
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Header(header) => self.header = *header,
            Entry::Object { id, role, generation, resource_version, own, body } => {
                let is_whole = body.is_some_and(|body| !body.get().contains("\"deletionTimestamp\":"));
                let is_late = self.reached(Milestone::Joined) || self.reached(Milestone::CleanedUp);
                let mut member =
                    Member { id, role, generation, resource_version, had_own_finalizer: own, is_late, is_whole };
                if let Some(earlier) = self.members.remove(&member.id.uid) {
                    member.had_own_finalizer |= earlier.had_own_finalizer;
                    member.is_late = earlier.is_late;
                    member.is_whole |= earlier.is_whole;
                    if body.is_none() {
                        (member.generation, member.resource_version) = (earlier.generation, earlier.resource_version);
                    }
                }
                self.members.insert(member.id.uid.clone(), member);
            }
            Entry::Change(change) => {
                self.has_stopped |= change.action == Action::Stop;
                self.changes.entry(change.id.uid.clone()).or_insert_with(|| Vec::with_capacity(1)).push(change);
            }
            Entry::Spared { uid, why } => self.spared.entry(uid).or_default().push(why),
            Entry::Skipped(finding) => self.skipped.push(finding),
            Entry::Hook(hook) => self.hooks.push(*hook),
            Entry::HookEnded(id) => self.ended_hooks.extend([id]),
            Entry::Milestone(milestone) => self.milestones.push(milestone),
            Entry::RestoredWith(location) => self.restored_with = Some(location),
            Entry::Kept(_) | Entry::Done { .. } | Entry::Ended(_) | Entry::PutBack { .. } => {}
        }
    }

    pub fn change(&self, uid: &str, action: Action) -> Option<&Change> {
        self.changes.get(uid)?.iter().find(|change| change.action == action)
    }

    pub fn lacks(&self, change: &Change) -> bool {
        // Of a stop that had to be repeated, the state before the first is the one to go back to.
        let first_stands = matches!(change.action, Action::Stop | Action::Unmark);
        let mut earlier = self.changes.get(&change.id.uid).into_iter().flatten();
        !earlier.any(|earlier| earlier.action == change.action && (first_stands || earlier.undo == change.undo))
    }

    /// Whether the record lacks this object as it would have to be restored.
    pub fn needs_to_save(&self, object: &Object) -> bool {
        let Some(member) = self.members.get(&object.uid) else { return !Hook::made(object) };
        // Once it is terminating, the body from before its deletion is the one to go back to.
        let is_same = member.resource_version == object.resource_version && member.id.version() == object.kind.version;
        let is_made_by_kubernetes = member.role == Role::Plumbing && member.resource_version.is_empty();
        !is_same && !object.is_terminating() && !is_made_by_kubernetes
    }

    /// The objects that progress counts.
    pub fn counted(&self) -> impl Iterator<Item = &Member> {
        self.members.values().filter(|member| !matches!(member.role, Role::Plumbing | Role::AtRisk))
    }

    /// The objects that no other teardown may work on meanwhile.
    pub fn claims(&self) -> impl Iterator<Item = &Uid> {
        let changed = self.changes.iter().filter(|(_, changes)| changes.iter().any(|it| it.action != Action::Unmark));
        self.counted().map(|member| &member.id.uid).chain(changed.map(|(uid, _)| uid))
    }

    pub fn has_stopped_controllers(&self) -> bool {
        self.has_stopped
    }

    /// Whether a restore would have anything to do.
    pub fn can_be_undone(&self) -> bool {
        let never_back = [builtin::JOB, builtin::LEASE, builtin::NODE, builtin::CLAIM, builtin::VOLUME];
        self.counted().any(|member| member.is_whole && !never_back.contains(&member.id.group_kind()))
            || self.changes.keys().any(|uid| !self.members.contains_key(uid))
    }

    pub fn secret_count(&self) -> usize {
        self.members.values().filter(|member| member.id.group_kind() == builtin::SECRET).count()
    }

    pub fn reached(&self, milestone: Milestone) -> bool {
        self.milestones.contains(&milestone)
    }

    /// Whether its teardown can no longer be resumed.
    pub fn is_closed(&self) -> bool {
        self.reached(Milestone::Succeeded) || self.reached(Milestone::Restored)
    }
}
