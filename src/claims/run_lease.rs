//! The Lease by which a command-line run shows its claim to other runs and to the operator.

use std::{collections::BTreeSet, path::Path, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_util::task::AbortOnDropHandle;

use super::{
    kind_of, recorded_uids, requests,
    runs::{CLAIMED_KINDS, CLAIMED_UIDS, DURATION, REQUEST_NAME, Run, live_runs},
};
use crate::{
    api::{self, Finding, NamespacePolicy, RequestSpec},
    cluster::{Cluster, Depth, Propagation, Query},
    model::{ApiError, Obj, Object, builtin},
    plan::Plan,
    record::{Milestone, Record, RecordError},
};

/// These fit in the 256 KiB that an object's annotations may take.
const MAX_UIDS: usize = 5000;
const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);
/// An exit waits no longer than this for the Lease to be deleted, since it expires anyway.
const RELEASE_PATIENCE: Duration = Duration::from_secs(3);

pub struct RunLease {
    cluster: Cluster,
    name: String,
    request: String,
    host: String,
    /// Where a Lease may be, the preferred first.
    namespaces: Vec<String>,
    /// How many of those have refused ours.
    refusals: usize,
    uids: BTreeSet<String>,
    kinds: BTreeSet<String>,
    /// Whether `uids` are known to be nobody else's. Those of a run that is resumed are not.
    is_admitted: bool,
    held: Option<Object>,
    renewals: Option<AbortOnDropHandle<()>>,
    /// Whether a Lease of ours may exist that is not `held`: from a killed run, or a write with no answer.
    may_have_stray: bool,
}

impl RunLease {
    /// Writes nothing yet. The name is the same for a resumed run, which so takes its own Lease over.
    pub fn new(cluster: &Cluster, cluster_id: &str, request: &str, spec: &RequestSpec, backup: &Path) -> Self {
        let backup = std::path::absolute(backup).unwrap_or_else(|_| backup.into());
        let hash = Sha256::digest(json!([cluster_id, request, spec.target, backup.to_string_lossy()]).to_string());
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| "an unnamed host".into());
        Self {
            cluster: cluster.clone(),
            name: format!("teardown-run-{}", hex::encode(&hash[..8])),
            request: request.into(),
            host: host.trim().into(),
            namespaces: namespaces_for(spec),
            refusals: 0,
            uids: BTreeSet::new(),
            kinds: BTreeSet::new(),
            is_admitted: false,
            held: None,
            renewals: None,
            may_have_stray: false,
        }
    }

    /// Notes the record of an earlier run, which may have been killed before it could release.
    pub fn follow(&mut self, record: &Record) {
        if !record.reached(Milestone::Succeeded) && !record.reached(Milestone::Restored) {
            self.uids.extend(recorded_uids(record));
        }
        self.may_have_stray = true;
    }

    /// Claims a plan's objects, or names who has one of them.
    pub async fn take(&mut self, plan: &Plan, has_started: bool) -> Result<Option<Finding>, RecordError> {
        let is_held = |object: &Obj| has_started && self.is_admitted && self.uids.contains(&*object.uid);
        let wanted: Vec<_> = plan.claims().filter(|object| !is_held(object)).collect();
        if plan.claims().next().is_none() {
            return Ok(None);
        }
        // Looking first spares a run that is plainly blocked from writing anything.
        if !wanted.is_empty()
            && let Some(overlap) = self.overlap(&wanted).await?
        {
            return Ok(Some(overlap));
        }
        self.is_admitted = true;
        self.show(plan, has_started).await;
        let Some(held) = self.held.clone() else { return Ok(None) };
        if self.renewals.is_none() {
            // Of two runs that looked at the same moment, at least the younger sees the other now.
            if !has_started && let Some(overlap) = self.overlap(&wanted).await? {
                return Ok(Some(overlap));
            }
            self.renewals = Some(AbortOnDropHandle::new(tokio::spawn(keep_renewing(self.cluster.clone(), held))));
        }
        Ok(None)
    }

    pub async fn release(&mut self) {
        self.renewals = None;
        match tokio::time::timeout(RELEASE_PATIENCE, self.delete()).await {
            Ok(Ok(())) => {}
            _ => tracing::debug!(lease = self.name, "the Lease is left to expire"),
        }
    }

    async fn overlap(&self, wanted: &[&Obj]) -> Result<Option<Finding>, RecordError> {
        let (request, runs) =
            tokio::join!(requests::overlap(&self.cluster, wanted), live_runs(&self.cluster, &self.namespaces));
        let goes_first =
            |run: &&Run| !self.is_this_run(run) && self.held.as_ref().is_none_or(|held| run.precedes(held));
        Ok(request?.or(runs?.iter().filter(goes_first).find(|run| run.overlaps(wanted)).map(Run::finding)))
    }

    /// The lock on the backup keeps a second run of this name off this host, but not off another.
    fn is_this_run(&self, run: &Run) -> bool {
        run.lease.name == self.name && run.spec.holder_identity.as_ref() == Some(&self.host)
    }

    /// Writes the claim if it has grown. Where that is refused, the run goes on without a Lease.
    async fn show(&mut self, plan: &Plan, has_started: bool) {
        let shown = self.annotations();
        self.uids.extend(plan.claims().map(|object| object.uid.to_string()));
        self.kinds.extend(plan.claims().map(kind_of));
        if let Some(held) = &self.held {
            if self.annotations() != shown {
                let patch = json!({"metadata": {"annotations": self.annotations()}, "spec": self.spec(true)});
                if let Err(error) = self.cluster.patch(held, patch, false).await {
                    tracing::debug!(%error, "cannot add to the Lease");
                }
            }
            return;
        }
        while let Some(namespace) = self.namespaces.get(self.refusals).cloned() {
            let had_stray = std::mem::replace(&mut self.may_have_stray, true);
            match self.acquire(&namespace, has_started).await {
                Ok(held) => return self.held = held,
                // The next pass tries again.
                Err(error) if error.is_passing() => return,
                Err(error) => {
                    tracing::debug!(%error, namespace, "cannot make the Lease");
                    (self.refusals, self.may_have_stray) = (self.refusals + 1, had_stray);
                }
            }
        }
    }

    async fn acquire(&self, namespace: &str, has_started: bool) -> Result<Option<Object>, ApiError> {
        let metadata = json!({
            "name": self.name,
            "namespace": namespace,
            "labels": {api::OWN_LABEL.0: api::OWN_LABEL.1, api::RUN_LABEL: "true"},
            "annotations": self.annotations(),
        });
        let lease = json!({"metadata": metadata, "spec": self.spec(has_started)});
        let mut new = lease.clone();
        new["metadata"]["annotations"].as_object_mut().into_iter().for_each(|all| all.retain(|_, it| !it.is_null()));
        match self.cluster.create(&builtin::leases(), &new).await {
            Err(error) if error.is_present("leases", &self.name) => {
                match self.cluster.read(&self.query(namespace)).await? {
                    Some(earlier) => self.cluster.patch(&earlier, lease, false).await,
                    None => Ok(None),
                }
            }
            created => created.map(Some),
        }
    }

    async fn delete(&mut self) -> Result<(), ApiError> {
        if let Some(held) = self.held.take() {
            self.cluster.delete(&held, Propagation::Background, false).await?;
        } else if self.may_have_stray {
            for namespace in &self.namespaces {
                let found = self.cluster.read(&self.query(namespace).at(Depth::Whole)).await;
                if let Some(stray) = found.ok().flatten().map(Run::of).filter(|run| self.is_this_run(run)) {
                    self.cluster.delete(&stray.lease, Propagation::Background, false).await?;
                }
            }
        }
        Ok(())
    }

    fn query(&self, namespace: &str) -> Query {
        Query::all(&builtin::leases()).within(namespace).named(&self.name)
    }

    fn annotations(&self) -> Value {
        annotations(&self.request, &self.uids, &self.kinds)
    }

    /// A Lease without an acquireTime may yet give way to an older one.
    fn spec(&self, is_acquired: bool) -> Value {
        let now = MicroTime(self.cluster.now());
        json!({
            "holderIdentity": self.host,
            "leaseDurationSeconds": DURATION.as_secs(),
            "acquireTime": is_acquired.then_some(&now),
            "renewTime": now,
        })
    }
}

/// As a merge patch: the form of the claim that is not in use is null.
fn annotations(request: &str, uids: &BTreeSet<String>, kinds: &BTreeSet<String>) -> Value {
    let joined = |entries: &BTreeSet<String>| entries.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
    if uids.len() <= MAX_UIDS {
        json!({REQUEST_NAME: request, CLAIMED_UIDS: joined(uids), CLAIMED_KINDS: null})
    } else {
        json!({REQUEST_NAME: request, CLAIMED_UIDS: null, CLAIMED_KINDS: joined(kinds)})
    }
}

/// Not a namespace that the run may delete: a plan keeps one that holds something of ours.
fn namespaces_for(spec: &RequestSpec) -> Vec<String> {
    let mut named: BTreeSet<_> = spec.target.resources.iter().map(|filter| filter.namespace.as_str()).collect();
    if spec.namespace_policy == NamespacePolicy::Keep {
        named.extend(spec.target.install_namespace.as_deref());
    }
    named.retain(|namespace| !["", "*", "default"].contains(namespace));
    ["default"].into_iter().chain(named).map(String::from).collect()
}

async fn keep_renewing(cluster: Cluster, lease: Object) {
    let acquired = MicroTime(cluster.now());
    loop {
        tokio::time::sleep(RENEWAL_INTERVAL).await;
        let renewal = json!({"spec": {"acquireTime": acquired, "renewTime": MicroTime(cluster.now())}});
        match cluster.patch(&lease, renewal, false).await {
            Ok(Some(_)) => {}
            Ok(None) => return,
            Err(error) => tracing::debug!(%error, "cannot renew the Lease"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_names_kinds_once_its_uids_are_too_many() {
        let kinds = BTreeSet::from(["Secret.".into(), "Widget.example.com".into()]);
        let of = |count| annotations("a", &(0..count).map(|uid| format!("{uid:036}")).collect(), &kinds);
        let (most, more) = (of(MAX_UIDS), of(MAX_UIDS + 1));
        assert!(most[CLAIMED_UIDS].is_string() && most.to_string().len() < 256 << 10);
        assert_eq!((&more[CLAIMED_UIDS], &more[CLAIMED_KINDS]), (&Value::Null, &json!("Secret. Widget.example.com")));
    }
}
