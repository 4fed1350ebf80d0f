use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;

/// The most entries that any list in a status holds.
pub const LIST_CAP: usize = 50;

/// How far the teardown has come, and what holds it up.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("default" = {"observedGeneration": -1}))]
pub struct RequestStatus {
    /// The generation of the spec that this status describes.
    #[serde(default = "unobserved")]
    pub observed_generation: i64,
    /// Planning, Planned, SuspendingSources, DrainingFinalizers, DeletingResources, DeletingCRDs,
    /// ReleasingNamespace, Succeeded or Skipped. More may be added.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub phase: Option<Phase>,
    /// Running, Blocked or Stuck with the reason, Paused, DryRunPassed, Done or Skipped. It is for people.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub state: String,
    /// What is happening, in one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// Planned, one for each phase, Complete, and Ready, Reconciling and Stalled as in kstatus.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
    /// How many of the objects that the plan removes are gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// What the teardown does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanSummary>,
    /// The Secret that heads the backup, as namespace/name. Set before the first write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    /// How many objects are stuck.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stuck_count: Option<usize>,
    /// The first 50 stuck objects, root causes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stuck: Vec<Finding>,
    /// How many objects this request suspended or stopped that are still so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspended_count: Option<usize>,
    /// The first 50 of them. Each remedy resumes one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspended: Vec<Finding>,
    /// How many cleanups did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_cleanup_count: Option<usize>,
    /// The first 50 of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_cleanups: Vec<Finding>,
}

fn unobserved() -> i64 {
    -1
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    Planning,
    Planned,
    SuspendingSources,
    DrainingFinalizers,
    DeletingResources,
    DeletingCRDs,
    ReleasingNamespace,
    Succeeded,
    Skipped,
}

impl Phase {
    /// The phases that write, each with the condition that says it is done.
    pub const WORKING: [(Phase, &str); 5] = [
        (Phase::SuspendingSources, "SourcesSuspended"),
        (Phase::DrainingFinalizers, "FinalizersDrained"),
        (Phase::DeletingResources, "ResourcesDeleted"),
        (Phase::DeletingCRDs, "CRDsDeleted"),
        (Phase::ReleasingNamespace, "NamespaceReleased"),
    ];

    pub fn is_working(self) -> bool {
        Self::WORKING.iter().any(|&(phase, _)| phase == self)
    }

    pub fn is_final(self) -> bool {
        matches!(self, Phase::Succeeded | Phase::Skipped)
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// How many objects the plan removes.
    pub total: usize,
    /// How many of them were seen gone.
    pub removed: usize,
    /// Both, as removed/total.
    pub summary: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct PlanSummary {
    /// Identifies the plan; give it as spec.approvedPlan.
    pub digest: String,
    /// The phases that have something to do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub phases: Vec<Phase>,
    /// How many objects of each kind get each action.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counts: Vec<Count>,
    /// The first 50 reasons why the plan cannot run. With any, no target is written to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<Finding>,
    /// The first 50 things to know before it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How many objects stay that belong to the target, or may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_count: Option<usize>,
    /// The first 50 of them, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Finding>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Count {
    /// Such as Suspend, Detach, Orphan, Delete or Keep.
    pub action: String,
    /// The API group; absent for the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The kind.
    pub kind: String,
    /// How many objects.
    pub count: usize,
}
