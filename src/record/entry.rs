//! The lines of a record. Every later release must read these types as they are stored today.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    api::{Finding, PlanSummary, RequestSpec},
    model::{Hook, Identity, Mutation, Object, Uid},
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Entry<'a> {
    Header(Box<Header>),
    /// An object that the plan covers, whole unless Kubernetes makes it by itself. It is what takes
    /// back the object's deletion.
    Object {
        id: Identity,
        role: Role,
        generation: i64,
        /// The version that `body` has. Format 1 did not store it.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        resource_version: String,
        /// Whether it held a finalizer that we knew as the operator's own.
        own: bool,
        #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
        body: Option<&'a RawValue>,
    },
    /// An object that must stay, for a reason that the teardown may erase.
    Spared {
        uid: Uid,
        why: Spared,
    },
    Change(Change),
    Skipped(Finding),
    /// A Helm hook that is to run.
    Hook(Box<Hook>),
    /// The ID of one that has ended, or was skipped.
    HookEnded(Uid),
    Milestone(Milestone),
    /// This unfinished record was restored as part of the later one at that location.
    RestoredWith(String),
    /// Something of the target that stays.
    Kept(Finding),
    /// When these were seen done, to the second.
    Done {
        at: Timestamp,
        action: Action,
        uids: Vec<Uid>,
    },
    /// When the teardown succeeded.
    Ended(Timestamp),
    /// These objects were made again, or had their changes taken back.
    PutBack {
        at: Timestamp,
        by: Option<String>,
        uids: Vec<Uid>,
    },
}

impl<'a> Entry<'a> {
    /// Saves an object, with its body if that was read.
    pub fn saving(object: &'a Object, role: Role, own: bool) -> Self {
        let body = object.body.as_deref().and_then(|body| serde_json::from_str(body).ok());
        let (generation, resource_version) = (object.generation, object.resource_version.clone());
        Self::Object { id: object.identity(), role, generation, resource_version, own, body }
    }

    /// Notes an object's role, and leaves its saved body as it is.
    pub fn listing(object: &Object, role: Role, own: bool) -> Self {
        let (generation, resource_version) = (object.generation, String::new());
        Self::Object { id: object.identity(), role, generation, resource_version, own, body: None }
    }
}

#[derive(Serialize, Deserialize, Clone)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// The UID of the kube-system namespace.
    pub cluster: String,
    pub name: String,
    pub started: Timestamp,
    pub spec: RequestSpec,
    pub plan: PlanSummary,
    /// Formats 1 and 2 did not store it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asker: Option<Asker>,
}

/// Who asked, by the API server's word and never by the author's.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Asker {
    /// Whose credentials the command line had.
    User(String),
    /// The request that the operator served. The API server's audit log has who made it.
    Request { uid: Uid, created: Option<Timestamp> },
}

/// The part that an object plays in a teardown.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An object of a target CRD, or one that the request names.
    Resource,
    /// A resource with no finalizer that keeps being made again, so it goes after its controller stops.
    Recreated,
    /// Tied to a resource by a profile.
    Companion,
    /// Deleted by us on behalf of a manager or an owner.
    Inventory,
    /// It relies on the operator, and `inUsePolicy` deletes it first.
    User,
    /// Deleted by its manager's controller.
    Pruned,
    /// Taken by garbage collection.
    Collected,
    /// Taken with its namespace.
    Content,
    Crd,
    Install,
    /// Another operator's object that owns the install.
    Root,
    HelmRecord,
    Namespace,
    /// In a record only: collected, and of a kind that Kubernetes makes and replaces by itself.
    Plumbing,
    /// In a record only: the plan does not remove it, but a cleanup may.
    AtRisk,
}

impl Role {
    pub fn is_resource(self) -> bool {
        matches!(self, Self::Resource | Self::Recreated | Self::Companion)
    }

    pub fn is_install(self) -> bool {
        matches!(self, Self::Crd | Self::Install | Self::Root | Self::HelmRecord)
    }

    /// Whether the request named it, rather than something else taking it along.
    pub fn is_target(self) -> bool {
        self.is_resource() || self.is_install()
    }
}

/// What a step does, as users see it.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    Repair,
    /// A CRD is made to refuse new objects.
    Seal,
    Suspend,
    /// A profile's edit, before the object goes.
    Edit,
    /// A Helm hook's object is made.
    RunHook,
    Stop,
    Detach,
    RemoveFinalizers,
    /// One of our own changes is taken back.
    Resume,
    /// Deleted without its cleanup; what it made stays.
    Orphan,
    Delete,
    /// Deleted by its manager's controller.
    Prune,
    /// Taken by garbage collection, or with its namespace.
    Collect,
    Unmark,
    /// Its fields pass to another manager.
    HandOver,
    /// It loses the marks of a GitOps tool.
    Untrack,
    Keep,
}

impl Action {
    pub fn removes(self) -> bool {
        matches!(self, Self::Orphan | Self::Delete | Self::Prune | Self::Collect)
    }
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Spared {
    /// The operator made it, in a namespace that may be deleted.
    Made,
    /// `orphan` lists it, or what made it.
    Exempt,
    Kept(String),
    /// One of the operator's own CRDs, which stays.
    KeptCrd(String),
}

impl Spared {
    pub fn keeps(&self) -> bool {
        matches!(self, Self::Kept(_) | Self::KeptCrd(_))
    }
}

/// A write other than a deletion. It is recorded just before its stage runs, so it may not have been made.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Change {
    pub id: Identity,
    pub action: Action,
    /// The write's inverse.
    pub undo: Mutation,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Milestone {
    /// New objects of the target's kinds join the plan.
    Joined,
    /// Every cleanup has run, and the controllers may stop.
    CleanedUp,
    Succeeded,
    Restored,
}
