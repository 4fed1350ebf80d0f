//! The record of a teardown: its backup, and what a restart resumes from.

mod entry;
mod file;
mod format;
mod format_1;
mod secrets;
mod state;

pub use entry::{Action, Asker, Change, Entry, Header, Milestone, Role, Spared};
pub use file::FileStore;
pub use format::Fault;
pub use secrets::SecretStore;
pub use state::{Member, Record};

use crate::model::ApiError;

#[derive(thiserror::Error, Debug)]
pub enum RecordError {
    #[error("cannot {verb} the backup {path}: {source}")]
    File { verb: &'static str, path: String, source: std::io::Error },
    #[error("another teardown is using the backup {0}")]
    Locked(String),
    #[error("the backup {location} cannot be used: {fault}")]
    Unusable { location: String, fault: Fault },
    #[error("the operator's backups would take {} MiB with this one, and the limit is {} MiB", needed.div_ceil(1 << 20), limit >> 20)]
    Full { needed: usize, limit: usize },
    #[error("cannot read or write the backup: {0}")]
    Api(#[from] ApiError),
}

pub enum Store {
    File(FileStore),
    Secrets(Box<SecretStore>),
}

/// A record and where it is kept. It only ever grows, and each save is all or nothing.
pub struct RecordWriter {
    store: Store,
    /// Everything but the end mark.
    segments: Vec<u8>,
    /// The format of the last of those. New entries are always in this release's.
    format: u64,
    record: Option<Record>,
}

impl RecordWriter {
    /// Reads what the store holds, if anything, showing `visit` each entry.
    pub async fn open(mut store: Store, mut visit: impl FnMut(&Entry)) -> Result<Self, RecordError> {
        let loaded = match &mut store {
            Store::File(file) => file.load()?,
            Store::Secrets(secrets) => secrets.load().await?,
        };
        let mut writer = Self { store, segments: Vec::new(), format: 0, record: None };
        let Some(mut bytes) = loaded else { return Ok(writer) };
        let extent = format::read(&bytes, |entry| {
            visit(&entry);
            apply(&mut writer.record, entry);
        });
        let extent = extent.map_err(|fault| writer.unusable(fault))?;
        bytes.truncate(extent.length);
        (writer.segments, writer.format) = (bytes, extent.format);
        match writer.record {
            Some(_) => Ok(writer),
            None => Err(writer.unusable(Fault::Damaged)),
        }
    }

    /// Absent until something has been saved.
    pub fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }

    pub fn location(&self) -> String {
        match &self.store {
            Store::File(file) => file.location(),
            Store::Secrets(secrets) => secrets.location(),
        }
    }

    pub async fn append(&mut self, entries: Vec<Entry<'_>>) -> Result<(), RecordError> {
        if entries.is_empty() {
            return Ok(());
        }
        let saved = self.segments.len();
        let result = self.save(&entries, saved).await;
        match result {
            Ok(()) => {
                self.format = format::VERSION;
                entries.into_iter().for_each(|entry| apply(&mut self.record, entry));
            }
            Err(_) => self.segments.truncate(saved),
        }
        result
    }

    async fn save(&mut self, entries: &[Entry<'_>], saved: usize) -> Result<(), RecordError> {
        format::append(&mut self.segments, self.format, entries).map_err(|fault| self.unusable(fault))?;
        let end = format::end_mark(&self.segments).map_err(|fault| self.unusable(fault))?;
        let has_succeeded = entries.iter().any(|entry| matches!(entry, Entry::Milestone(Milestone::Succeeded)));
        match &mut self.store {
            Store::File(file) => file.save(&self.segments, &end),
            Store::Secrets(secrets) => {
                // What only closes a record must not be refused.
                if entries.iter().any(|entry| matches!(entry, Entry::Object { body: Some(_), .. })) {
                    secrets.check_room(self.segments.len()).await?;
                }
                secrets.save(&self.segments, saved, &end, has_succeeded).await
            }
        }
    }

    /// Nothing may be removed once its backup has been lost.
    pub async fn verify(&mut self) -> Result<(), RecordError> {
        let is_intact = match &mut self.store {
            _ if self.record.is_none() => true,
            Store::File(file) => file.is_intact()?,
            Store::Secrets(secrets) => secrets.is_intact().await?,
        };
        if is_intact { Ok(()) } else { Err(self.lost()) }
    }

    pub fn lost(&self) -> RecordError {
        self.unusable(Fault::Lost)
    }

    /// Begins an empty record. A file's old content is kept beside it when the new one is saved.
    pub fn start_over(&mut self) {
        if let (Store::File(file), Some(record)) = (&mut self.store, self.record.take()) {
            file.set_aside(record.header.started);
        }
        (self.segments, self.format) = (Vec::new(), 0);
    }

    fn unusable(&self, fault: Fault) -> RecordError {
        RecordError::Unusable { location: self.location(), fault }
    }
}

fn apply(record: &mut Option<Record>, entry: Entry) {
    match (record.as_mut(), entry) {
        (Some(record), entry) => record.apply(entry),
        (None, Entry::Header(header)) => *record = Some(Record::new(*header)),
        (None, _) => {}
    }
}
