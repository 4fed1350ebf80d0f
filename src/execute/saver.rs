//! Adds to the record while a stage runs.

use std::{cell::RefCell, collections::BTreeMap};

use futures::StreamExt;
use tokio::sync::Mutex;

use super::latecomers::Latecomers;
use crate::{
    api::{Finding, Reason},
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
        self.append(&mut writer, entries).await
    }

    /// As `save`. Where some may have been missed, the record says so.
    pub(super) async fn save_latecomers(&self, container: &Object, mut latecomers: Latecomers) -> bool {
        let (mut is_saved, mut failure) = (true, None);
        while let Some(batch) = latecomers.next().await {
            match batch {
                Ok(objects) => is_saved &= self.save(objects).await,
                Err(error) => failure = Some(error),
            }
        }
        let Some((error, writer)) = failure.zip(self.writer.as_ref()) else { return is_saved };
        let message = format!("anything that was made in it just as it was deleted is not in the backup: {error}");
        let gap = Entry::Skipped(Finding::about(container, Reason::Unreadable, message, ""));
        self.append(*writer.lock().await, vec![gap]).await
    }

    async fn append(&self, writer: &mut RecordWriter, entries: Vec<Entry<'_>>) -> bool {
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
