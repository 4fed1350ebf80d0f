//! Adds to the record while a stage runs.

use std::{cell::RefCell, collections::BTreeMap};

use tokio::sync::Mutex;

use crate::{
    model::{Obj, Object, Uid, builtin},
    record::{Entry, RecordError, RecordWriter, Role},
};

/// Objects that are handed over while one save is under way share the next.
#[derive(Default)]
pub struct Saver<'a> {
    /// Absent where nothing is deleted.
    writer: Option<Mutex<&'a mut RecordWriter>>,
    queue: RefCell<Vec<Obj>>,
    failure: RefCell<Option<RecordError>>,
}

impl<'a> Saver<'a> {
    pub fn new(writer: &'a mut RecordWriter) -> Self {
        Self { writer: Some(Mutex::new(writer)), ..Self::default() }
    }

    /// Whether the record lacks this object as it is.
    pub(super) async fn lacks(&self, object: &Object) -> bool {
        let Some(writer) = &self.writer else { return false };
        writer.lock().await.record().is_some_and(|record| record.needs_to_save(object))
    }

    /// Returns whether the record now holds them all. After one failure it never does.
    pub(super) async fn save(&self, objects: Vec<Obj>) -> bool {
        let Some(writer) = &self.writer else { return true };
        self.queue.borrow_mut().extend(objects);
        let mut writer = writer.lock().await;
        let (objects, mut entries) = (latest_of_each(self.queue.take()), Vec::new());
        let Some(record) = writer.record() else { return false };
        for object in objects.values().filter(|object| record.needs_to_save(object)) {
            match record.members.get(&object.uid) {
                Some(member) => entries.push(Entry::saving(object, member.role, member.had_own_finalizer)),
                None if builtin::is_plumbing(object) || builtin::is_namespace_default(object) => {}
                None => entries.push(Entry::saving(object, Role::Content, false)),
            }
        }
        if let Err(error) = writer.append(entries).await {
            self.failure.borrow_mut().get_or_insert(error);
        }
        self.failure.borrow().is_none()
    }

    pub fn finish(&self) -> Result<(), RecordError> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// Of the states of one object, the last before its deletion began is the one to go back to.
fn latest_of_each(states: Vec<Obj>) -> BTreeMap<Uid, Obj> {
    let mut latest = BTreeMap::new();
    for state in states {
        if !state.is_terminating() || !latest.contains_key(&state.uid) {
            latest.insert(state.uid.clone(), state);
        }
    }
    latest
}
