//! Reads the one entry whose shape in format 1 was different.

use serde::Deserialize;
use serde_json::Value;

use super::{Action, Change, Entry};
use crate::model::{Identity, Mutation};

#[derive(Deserialize)]
struct Line {
    change: OldChange,
}

#[derive(Deserialize)]
struct OldChange {
    id: Identity,
    action: Action,
    #[serde(default)]
    patch: Value,
    undo: Value,
}

pub fn entry(line: &[u8]) -> serde_json::Result<Entry<'_>> {
    if !line.starts_with(b"{\"change\"") {
        return serde_json::from_slice(line);
    }
    let OldChange { id, action, patch, undo } = serde_json::from_slice::<Line>(line)?.change;
    let undo = match undo {
        // Only a namespace that was made again had no undo.
        Value::Null => Mutation::Delete(Box::default()),
        owners if action == Action::Detach => Mutation::AddOwners(serde_json::from_value(owners)?),
        set => Mutation::Patch { set, was: patch },
    };
    Ok(Entry::Change(Change { id, action, undo }))
}
