//! Which file a run saves to, and what an earlier run has left there.

use std::path::PathBuf;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Failure;
use crate::{
    api::{self, RequestSpec},
    record::{FileStore, Milestone, RecordWriter, Store},
};

pub struct Backup {
    pub path: PathBuf,
    pub writer: RecordWriter,
}

impl Backup {
    /// Unless a file is `given`, one that is the same for the same `key`.
    pub async fn open(given: Option<PathBuf>, name: &str, key: Value) -> Result<Self, Failure> {
        let path = given.map_or_else(|| default_path(name, &key), Ok)?;
        Ok(Self { writer: RecordWriter::open(Store::File(FileStore::new(path.clone())), |_| ()).await?, path })
    }

    /// Refuses a backup that is not this request's. One whose teardown is over is set aside, so the
    /// same command removes a later install. Returns whether that teardown had succeeded.
    pub fn settle(&mut self, cluster_id: &str, name: &str, spec: &RequestSpec) -> Result<bool, Failure> {
        let Some(record) = self.writer.record() else { return Ok(false) };
        let refuse =
            |why: &str| Err(Failure::Usage(format!("the backup {} {why}; give another --backup", self.path.display())));
        let has_same_target = record.header.spec.target == spec.target;
        if record.header.cluster != cluster_id {
            return refuse("is from another cluster");
        }
        if record.header.name != name {
            return refuse(&format!("is from another request, named {}", record.header.name));
        }
        if record.is_closed() {
            let had_succeeded = has_same_target && !record.reached(Milestone::Restored);
            self.writer.start_over();
            return Ok(had_succeeded);
        }
        if !has_same_target {
            return refuse("is from another request, of the same name but another target");
        }
        api::check_change(&record.header.spec, spec).map_err(|refusal| Failure::Usage(refusal.to_string()))?;
        Ok(false)
    }
}

fn default_path(name: &str, key: &Value) -> Result<PathBuf, Failure> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let state = state.ok_or(Failure::Usage("there is no home folder for the backup: give --backup".into()))?;
    let hash = Sha256::digest(key.to_string());
    Ok(state.join("teardown").join(format!("{name:.100}-{}.backup", hex::encode(&hash[..6]))))
}
