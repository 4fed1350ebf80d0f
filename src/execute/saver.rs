//! Adds to the record while a stage runs.

use std::cell::{OnceCell, RefCell};

use tokio::sync::Mutex;

use crate::{
    model::{Obj, Object, builtin},
    record::{Entry, RecordError, RecordWriter, Role},
};

/// Objects that are handed over while one save is under way share the next.
#[derive(Default)]
pub struct Saver<'a> {
    /// Absent where nothing is deleted.
    writer: Option<Mutex<&'a mut RecordWriter>>,
    queue: RefCell<Vec<Obj>>,
    failure: RefCell<OnceCell<RecordError>>,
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
        let (objects, mut entries) = (self.queue.take(), Vec::new());
        let Some(record) = writer.record() else { return false };
        for object in objects.iter().filter(|object| record.needs_to_save(object)) {
            match record.members.get(&object.uid) {
                Some(member) => entries.push(Entry::saving(object, member.role, member.had_own_finalizer)),
                None if builtin::is_plumbing(object) || builtin::is_namespace_default(object) => {}
                None => entries.push(Entry::saving(object, Role::Content, false)),
            }
        }
        if let Err(error) = writer.append(entries).await {
            self.failure.borrow().get_or_init(|| error);
        }
        self.failure.borrow().get().is_none()
    }

    pub fn finish(&self) -> Result<(), RecordError> {
        self.failure.take().into_inner().map_or(Ok(()), Err)
    }
}
