//! What a plan or a status says about one object.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Remedy};
use crate::{
    model::{Object, Subject},
    text::{clip, inert},
};

/// Something to know about one object, or about the request if it names none.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The object's API version.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    /// The object's kind.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// The object's namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The object's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The finalizers that hold it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    /// When its deletion began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// A fixed word for the cause. More may be added.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// The cause, in a sentence.
    pub message: String,
    #[serde(flatten)]
    pub remedy: Remedy,
}

impl Finding {
    pub fn general(reason: Reason, message: impl AsRef<str>, remedy: impl Into<Remedy>) -> Self {
        Self {
            api_version: String::new(),
            kind: String::new(),
            namespace: String::new(),
            name: String::new(),
            finalizers: Vec::new(),
            since: None,
            reason,
            message: clip(&inert(message.as_ref()), 1000),
            remedy: remedy.into(),
        }
    }

    pub fn overlap(earlier_request: &str) -> Self {
        Self::general(
            Reason::OverlappingRequest,
            format!("the request {earlier_request} is removing some of the same objects, and goes first"),
            Remedy::run("Let it finish, or stop it", [Command::kubectl(["delete", "tdr", earlier_request])]),
        )
    }

    /// On a cluster-scoped object of the core group that cannot be read.
    pub fn unseen(kind: &str, name: &str, message: &str) -> Self {
        let (api_version, kind, name) = ("v1".into(), kind.into(), clip(&inert(name), 300));
        Self { api_version, kind, name, ..Self::general(Reason::Kept, message, "") }
    }

    /// The kind, namespace and name, which tell it from a finding on another object.
    pub fn key(&self) -> [&str; 3] {
        [&self.kind, &self.namespace, &self.name]
    }

    /// On a namespace that took a tenant's rights with it.
    pub fn out_of_sight(namespace: &str) -> Self {
        Self::unseen(
            "Namespace",
            namespace,
            "it was deleted and nothing held it up, but the right to read it went with it, so teardown cannot confirm that it is gone",
        )
    }

    pub fn about(object: &Object, reason: Reason, message: impl AsRef<str>, remedy: impl Into<Remedy>) -> Self {
        Self {
            api_version: object.kind.api_version(),
            kind: object.kind.kind.clone(),
            namespace: object.namespace.clone(),
            name: clip(&inert(&object.name), 300),
            finalizers: object.finalizers.iter().take(16).map(|finalizer| inert(finalizer).into()).collect(),
            since: object.deleted.map(Time),
            ..Self::general(reason, message, remedy)
        }
    }

    /// A skipped cleanup that must be recorded, since the teardown erases what shows it.
    pub fn is_seen_only_at_start(&self) -> bool {
        matches!(self.reason, Reason::DeleteHook | Reason::ControllerGone)
    }

    /// The object's name for people. It is empty if the finding is about the request.
    pub fn subject(&self) -> String {
        Subject { kind: &self.kind, namespace: &self.namespace, name: &self.name }.to_string().trim().to_owned()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.subject().as_str() {
            "" => f.write_str(&self.message),
            subject => write!(f, "{subject}: {}", self.message),
        }
    }
}

/// Stuck reasons come first, ordered from root causes to symptoms.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    ControllerStillRunning,
    ControllerRestarted,
    PutBack,
    Forbidden,
    BlockedByWebhook,
    Unreadable,
    StaleDiscovery,
    NamespaceMissing,
    NodeDown,
    HookFailed,
    MissingReference,
    Suspended,
    ControllerGone,
    ControllerNotReady,
    ForeignFinalizer,
    CleanupPending,
    KubernetesFinalizer,
    StillStopping,
    WriteFailed,
    WaitingFor,

    InvalidRequest,
    UnknownProfile,
    InvalidProfile,
    UnknownKind,
    UnknownFinalizer,
    OwnInstall,
    WrongCluster,
    AlreadyTerminating,
    InUse,
    Precondition,
    HookUnusable,
    SharedCRD,
    SharedManager,
    NeededElsewhere,
    OwnedElsewhere,
    BackendInUse,
    CascadeTooWide,
    ControllerRunsOn,
    WouldDestroy,
    NamespaceNotEmpty,
    DependencyCycle,
    CorruptHelmRecord,
    HelmRecordsElsewhere,
    TooLarge,
    PlanChanged,
    OverlappingRequest,
    AdmissionPolicyMissing,
    NotAdmitted,
    RecordUnusable,
    InternalError,

    Forced,
    Orphaned,
    Recreated,
    DeleteHook,
    NotPruned,
    Kept,

    // What was left behind, the worst first.
    DeadBackend,
    MissingParameters,
    MissingAccount,
    StaleTaint,
    UnservedFinalizer,
    UnfinishedUninstall,
    UnservedClass,
    ReleasedVolume,
    UnservedCRD,
    UnusedRole,

    /// One that a later release wrote.
    #[serde(other)]
    Other,
}
