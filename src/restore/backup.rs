//! What one record, or several in a row, say was there.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::{
    api::{Finding, Reason},
    model::{Identity, Mutation, Uid, group_of},
    record::{Change, Entry, Role, Spared},
};

pub struct Saved {
    pub id: Identity,
    pub role: Role,
    pub body: Arc<str>,
    /// The body that it was first saved with.
    pub first_body: Arc<str>,
}

/// An object as it was saved before we first patched it.
pub struct Unpatched {
    pub generation: i64,
    pub body: Arc<str>,
}

#[derive(Default)]
pub struct Backup {
    /// Of several objects under one name, the first is the original, and its last text is the latest.
    pub objects: Vec<Saved>,
    /// Each object's in the order in which they were made.
    pub changes: HashMap<Uid, Vec<Change>>,
    pub unpatched: HashMap<Uid, Unpatched>,
    pub ran_cleanups: bool,
    /// Those that went without their cleanup. That is recorded before they go, so no kill loses it.
    pub orphaned: HashSet<Uid>,
    /// The CRDs and namespaces that may have taken an object which could not be saved.
    pub gaps: Vec<Finding>,
    places: HashMap<String, usize>,
}

impl Backup {
    pub fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Header(header) => self.ran_cleanups |= header.spec.cleans_up(),
            Entry::Object { id, role, generation, body: Some(body), .. } => {
                let body: Arc<str> = body.get().into();
                if !self.has_patched(&id.uid) {
                    self.unpatched.insert(id.uid.clone(), Unpatched { generation: *generation, body: body.clone() });
                }
                self.save(Saved { id: id.clone(), role: *role, first_body: body.clone(), body });
            }
            Entry::Change(change) => self.changes.entry(change.id.uid.clone()).or_default().push(change.clone()),
            Entry::Skipped(gap) if gap.reason == Reason::Unreadable => self.gaps.push(gap.clone()),
            Entry::Skipped(skipped) if skipped.reason == Reason::Orphaned => {
                let place = self.places.get(&name(group_of(&skipped.api_version), skipped.subject()));
                self.orphaned.extend(place.map(|&place| self.objects[place].id.uid.clone()));
            }
            Entry::Spared { uid, why: Spared::Exempt } => self.orphaned.extend([uid.clone()]),

            _ => {}
        }
    }

    /// Adds the backup of a teardown that went on where this one's had stopped.
    pub fn extend(&mut self, later: Self) {
        later.objects.into_iter().for_each(|saved| self.save(saved));
        for (uid, unpatched) in later.unpatched {
            if !self.has_patched(&uid) {
                self.unpatched.insert(uid, unpatched);
            }
        }
        for (uid, changes) in later.changes {
            self.changes.entry(uid).or_default().extend(changes);
        }
        self.gaps.extend(later.gaps);
        self.orphaned.extend(later.orphaned);
        self.ran_cleanups |= later.ran_cleanups;
    }

    /// An object's changes in the order in which to take them back.
    pub fn undos(&self, uid: &Uid) -> impl Iterator<Item = &Change> {
        self.changes.get(uid).into_iter().flatten().rev()
    }

    pub fn holds(&self, uid: &Uid) -> bool {
        self.unpatched.contains_key(uid)
    }

    pub fn namespaces(&self) -> BTreeSet<String> {
        let ids = self.objects.iter().map(|it| &it.id).chain(self.changes.values().flatten().map(|it| &it.id));
        ids.map(|id| id.namespace.clone()).filter(|name| !name.is_empty()).collect()
    }

    fn has_patched(&self, uid: &Uid) -> bool {
        self.undos(uid).any(|change| matches!(change.undo, Mutation::Patch { .. }))
    }

    fn save(&mut self, saved: Saved) {
        let place = *self.places.entry(name(saved.id.group_kind().group, &saved.id)).or_insert(self.objects.len());
        match self.objects.get_mut(place) {
            Some(earlier) if earlier.id.uid == saved.id.uid => (earlier.id, earlier.body) = (saved.id, saved.body),
            Some(_) => {}
            None => self.objects.push(saved),
        }
    }
}

fn name(group: &str, subject: impl std::fmt::Display) -> String {
    format!("{group} {subject}")
}
