use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use k8s_openapi::jiff::Timestamp;

use super::{RecordError, format};

/// A record in a file that only its owner can read.
pub struct FileStore {
    path: PathBuf,
    lock: Option<File>,
    /// Where the present file is to be kept before it is replaced.
    archive: Option<PathBuf>,
    /// The size and time of the file as we last read or wrote it.
    seen: Option<(u64, std::time::SystemTime)>,
}

impl FileStore {
    pub fn new(path: PathBuf) -> Self {
        Self { path, lock: None, archive: None, seen: None }
    }

    pub fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn stamp(&self) -> Option<(u64, std::time::SystemTime)> {
        fs::metadata(&self.path).and_then(|file| Ok((file.len(), file.modified()?))).ok()
    }

    /// Whether the file is as we last read or wrote it. A resumed run may have nothing to save, so
    /// this takes the lock too.
    pub(super) fn is_intact(&mut self) -> Result<bool, RecordError> {
        if self.stamp().is_some() {
            self.lock()?;
        }
        Ok(self.stamp() == self.seen)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        path.into()
    }

    fn failed(&self, verb: &'static str) -> impl Fn(io::Error) -> RecordError + use<> {
        let path = self.location();
        move |source| RecordError::File { verb, path: path.clone(), source }
    }

    pub(super) fn load(&mut self) -> Result<Option<Vec<u8>>, RecordError> {
        self.seen = self.stamp();
        if self.seen.is_some_and(|(size, _)| size > format::MAX_BYTES) {
            return Err(RecordError::Unusable { location: self.location(), fault: format::Fault::TooLarge });
        }
        let mut bytes = Vec::new();
        // Some other file, however large, is known by its first bytes.
        let read = |mut file: File| {
            Read::take(&mut file, format::MAGIC.len() as u64).read_to_end(&mut bytes)?;
            file.take(if bytes == format::MAGIC { format::MAX_BYTES } else { 0 }).read_to_end(&mut bytes)
        };
        match File::open(&self.path).and_then(read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            // An empty file, as mktemp makes, holds nothing to lose.
            result => result.map(|_| (!bytes.is_empty()).then_some(bytes)).map_err(self.failed("read")),
        }
    }

    pub(super) fn set_aside(&mut self, started: Timestamp) {
        self.archive = Some(self.beside(&started.strftime(".%Y%m%dT%H%M%S%.3fZ").to_string()));
    }

    /// Replaces the file in one step, so a kill or a full disk leaves the previous version whole.
    pub(super) fn save(&mut self, segments: &[u8], end: &[u8]) -> Result<(), RecordError> {
        let failed = self.failed("write");
        let folder =
            self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned();
        if fs::metadata(&self.path).is_ok_and(|found| !found.is_file()) {
            return Err(failed(io::Error::other("it is not a regular file")));
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(&failed)?;
        self.lock()?;
        if self.stamp() != self.seen {
            return Err(RecordError::Locked(self.location()));
        }
        let write = || {
            // With a fixed name, the draft that a kill leaves goes at the next save.
            let draft = self.beside(".draft");
            fs::remove_file(&draft).ok();
            let name = draft.file_name().unwrap_or_default();
            let mut draft = tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(&folder)?;
            draft.as_file_mut().write_all(segments)?;
            draft.as_file_mut().write_all(end)?;
            draft.as_file().sync_all()?;
            if let Some(archive) = &self.archive {
                fs::rename(&self.path, archive)?;
            }
            draft.persist(&self.path)?;
            File::open(&folder)?.sync_all()
        };
        write().map_err(failed)?;
        (self.archive, self.seen) = (None, self.stamp());
        Ok(())
    }

    /// One writer at a time.
    fn lock(&mut self) -> Result<(), RecordError> {
        if self.lock.is_none() {
            let lock = File::create(self.beside(".lock")).map_err(self.failed("write"))?;
            match lock.try_lock() {
                Err(TryLockError::Error(error)) => return Err(self.failed("lock")(error)),
                Err(TryLockError::WouldBlock) => return Err(RecordError::Locked(self.location())),
                Ok(()) => self.lock = Some(lock),
            }
        }
        Ok(())
    }
}

impl Drop for FileStore {
    fn drop(&mut self) {
        if self.lock.is_some() {
            fs::remove_file(self.beside(".lock")).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::{fs::FileTypeExt, net::UnixListener};

    use super::*;

    #[test]
    fn a_special_file_is_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("special");
        let _special = UnixListener::bind(&path).unwrap();

        let refusal = FileStore::new(path.clone()).save(b"a", b"b").unwrap_err();

        assert!(refusal.to_string().ends_with("it is not a regular file"), "{refusal}");
        assert!(fs::metadata(&path).unwrap().file_type().is_socket());
    }
}
