//! Reads the claims of command-line runs from their Leases.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::{api::coordination::v1::LeaseSpec, jiff::Timestamp};
use serde::Deserialize;

use super::Claim;
use crate::{
    api::{Finding, Reason},
    cluster::{self, Change, Cluster, Depth, Query},
    model::{ApiError, Obj, Object, builtin},
    text::clip,
};

pub(super) const REQUEST_NAME: &str = "teardown.dev/request-name";
/// A Lease has one of these two, with spaces between the entries.
pub(super) const CLAIMED_UIDS: &str = "teardown.dev/claimed-uids";
pub(super) const CLAIMED_KINDS: &str = "teardown.dev/claimed-kinds";
/// How long a Lease lasts after its last renewal. Both ends go by the API server's clock.
pub(super) const DURATION: Duration = Duration::from_secs(20);

/// A command-line run, as its Lease shows it.
pub struct Run {
    pub(super) lease: Obj,
    pub(super) spec: LeaseSpec,
}

/// The runs whose Leases have not expired. Whoever may not list Leases everywhere looks in `fallback`.
pub async fn live_runs(cluster: &Cluster, fallback: &[String]) -> Result<Vec<Run>, ApiError> {
    let everywhere = Query::all(&builtin::leases()).labelled(crate::api::RUN_LABEL.into()).at(Depth::Whole);
    let mut leases = Vec::new();
    match cluster.list(&everywhere).await {
        Err(error) if error.is_forbidden() => {
            for namespace in fallback {
                match cluster.list(&everywhere.clone().within(namespace)).await {
                    Err(error) if error.is_forbidden() => {}
                    result => leases.extend(result?),
                }
            }
        }
        result => leases = result?,
    }
    Ok(leases.into_iter().map(Run::of).filter(|run| run.time_left(cluster.now()).is_some()).collect())
}

impl Run {
    pub(super) fn of(lease: Obj) -> Self {
        #[derive(Deserialize)]
        struct Body {
            spec: LeaseSpec,
        }
        Self { spec: lease.parse::<Body>().map(|body| body.spec).unwrap_or_default(), lease }
    }

    /// Nothing once it has expired. A renewal far in the future is no run's, and counts as expired.
    pub(super) fn time_left(&self, now: Timestamp) -> Option<Duration> {
        let expiry = self.spec.renew_time.as_ref()?.0.checked_add(DURATION).ok()?;
        Duration::try_from(expiry.duration_since(now)).ok().filter(|left| *left < DURATION * 2)
    }

    pub fn overlaps(&self, wanted: &[&Obj]) -> bool {
        let entries = |key| Some(self.lease.annotations.get(key)?.split_whitespace().map(String::from).collect());
        let claim = entries(CLAIMED_UIDS).map(Claim::Uids).or_else(|| entries(CLAIMED_KINDS).map(Claim::Kinds));
        claim.is_some_and(|claim| claim.overlaps(wanted))
    }

    /// Whether it goes before the run with this Lease, which has only just been written.
    pub(super) fn precedes(&self, ours: &Object) -> bool {
        // Timestamps are in whole seconds, so only versions tell which of two Leases is older.
        let is_younger = match (self.lease.resource_version.parse::<u128>(), ours.resource_version.parse::<u128>()) {
            (Ok(theirs), Ok(ours)) => theirs > ours,
            _ => false,
        };
        // A Lease gets an acquireTime with any write after the first, which also changes its version.
        self.spec.acquire_time.is_some() || !is_younger
    }

    pub fn finding(&self) -> Finding {
        let shown = |text: Option<&str>| clip(text.unwrap_or("unknown"), 253);
        let (request, host) = (self.lease.annotations.get(REQUEST_NAME), self.spec.holder_identity.as_deref());
        let message = format!(
            "teardown run is removing some of the same objects for {} on {}, and goes first ({})",
            shown(request),
            shown(host),
            self.lease
        );
        let remedy = format!("Let it finish, or stop it. If it is killed, its Lease expires in {DURATION:?}");
        Finding::general(Reason::OverlappingRequest, message, remedy)
    }

    /// Returns once its Lease is gone or has expired. It reads nothing but that Lease.
    pub async fn ended(&self, cluster: &Cluster) {
        let mut changes = cluster::watch(cluster, Query::of(&self.lease).at(Depth::Whole));
        let mut latest = Self::of(self.lease.clone());
        while let Some(left) = latest.time_left(cluster.now()) {
            let current = match tokio::time::timeout(left, changes.next()).await {
                Ok(Some(Change::Listed(mut leases))) => leases.pop(),
                Ok(Some(Change::Applied(lease))) => Some(lease),
                Ok(Some(Change::Deleted(_)) | None) => None,
                Ok(Some(Change::Interrupted(_))) | Err(_) => continue,
            };
            let Some(lease) = current.filter(|lease| lease.uid == self.lease.uid) else { return };
            latest = Self::of(lease);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn run(version: &str, spec: Value) -> Run {
        let lease = json!({"metadata": {"resourceVersion": version}, "spec": spec});
        Run::of(Object::from_json(&builtin::leases(), &lease.to_string()).unwrap().into())
    }

    #[test]
    fn a_lease_lasts_twenty_seconds_from_a_renewal_that_is_credible() {
        let renewed = run("1", json!({"renewTime": "2026-01-01T00:01:00.000000Z"}));
        let left = |now: &str| renewed.time_left(format!("2026-01-01T{now}Z").parse().unwrap()).map(|it| it.as_secs());
        assert_eq!(["00:00:59", "00:01:05", "00:01:21", "00:00:00"].map(left), [Some(21), Some(15), None, None]);
        assert_eq!(run("1", json!({})).time_left(Timestamp::UNIX_EPOCH), None);
    }

    #[test]
    fn of_two_that_race_the_older_goes_first_even_after_it_has_renewed() {
        let (older, younger) = (run("9", json!({})), run("10", json!({})));
        assert!(older.precedes(&younger.lease) && !younger.precedes(&older.lease));
        assert!(run("11", json!({"acquireTime": "2026-01-01T00:00:00.000000Z"})).precedes(&younger.lease));
    }
}
