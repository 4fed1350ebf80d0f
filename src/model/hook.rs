//! A Helm hook that runs as its release is removed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{GroupKind, Object, Uid};

/// Records store these, so that what runs is what was approved.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// A hash of its Helm record's UID, its event and its manifest.
    pub id: Uid,
    pub event: HookEvent,
    pub api_version: String,
    pub kind: String,
    /// Where it goes, if its kind is namespaced.
    pub namespace: String,
    pub name: String,
    pub is_deleted_on_success: bool,
    pub is_deleted_on_failure: bool,
    /// Null if only Helm's parser can read it.
    pub manifest: Value,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookEvent {
    PreDelete,
    PostDelete,
}

impl HookEvent {
    pub const ALL: [Self; 2] = [Self::PreDelete, Self::PostDelete];

    /// As Helm spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
        }
    }
}

impl Hook {
    /// On what we make for a hook, and on its Pods, holding the hook's ID.
    pub const MARK: &str = "teardown.dev/hook";
    /// A user puts this on a hook's object to go on without it.
    pub const SKIP: &str = "teardown.dev/skip-hook";

    pub fn made(object: &Object) -> bool {
        object.annotations.get(Self::MARK).is_some()
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::of(&self.api_version, &self.kind)
    }
}
