//! Tells the world about one request: its status, events, logs and phase timings.

use std::{cell::Cell, time::Duration};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};
use serde_json::json;
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep},
};

use crate::{
    api::{Finding, Phase, Reason, RequestStatus},
    backoff::Backoff,
    cluster::Cluster,
    metrics::METRICS,
    model::{ApiError, Obj},
    text::clip,
};

const INTERVAL: Duration = Duration::from_secs(1);
/// The record lists every forced finalizer; events are for noticing that some were.
const MAX_FORCED_EVENTS: usize = 50;

pub struct Publisher {
    cluster: Cluster,
    recorder: Recorder,
    request: Obj,
    latest: watch::Sender<RequestStatus>,
    written: Mutex<RequestStatus>,
    phase_began: Cell<Instant>,
    forced_events: Cell<usize>,
}

impl Publisher {
    pub fn new(cluster: &Cluster, recorder: &Recorder, request: &Obj, status: &RequestStatus) -> Self {
        Self {
            cluster: cluster.clone(),
            recorder: recorder.clone(),
            request: request.clone(),
            latest: watch::Sender::new(status.clone()),
            written: Mutex::new(status.clone()),
            phase_began: Cell::new(Instant::now()),
            forced_events: Cell::new(0),
        }
    }

    pub fn latest(&self) -> RequestStatus {
        self.latest.borrow().clone()
    }

    pub fn report(&self, status: &RequestStatus) {
        if *self.latest.borrow() == *status {
            return;
        }
        let before = self.latest.send_replace(status.clone());
        let (from, to) = (before.phase(), status.phase());
        if from != to {
            let spent = self.phase_began.replace(Instant::now()).elapsed();
            METRICS.phase_duration.with_label_values(&[format!("{from:?}")]).observe(spent.as_secs_f64());
        }
        if before.phase != status.phase {
            tracing::info!(phase = ?to, detail = status.message, "phase");
            let passed =
                Phase::WORKING.into_iter().filter(|&(phase, _)| from < phase && phase < to && to != Phase::Skipped);
            passed.for_each(|(phase, _)| self.event(EventType::Normal, format!("{phase:?}"), "Nothing to do", None));
            self.event(EventType::Normal, format!("{to:?}"), &status.message, None);
        }
        let reason = |status: &RequestStatus| {
            if status.is_stalled() { status.condition("Stalled").map(|stalled| stalled.reason.clone()) } else { None }
        };
        if let Some(reason) = reason(status).filter(|now| Some(now) != reason(&before).as_ref()) {
            let note = status.condition("Stalled").map_or("", |stalled| &stalled.message);
            tracing::warn!(reason, detail = note, "stalled");
            self.event(EventType::Warning, "Stalled".into(), note, status.blockers().first().or(status.stuck.first()));
        }
    }

    pub fn cleanup_skipped(&self, finding: &Finding) {
        tracing::warn!(reason = ?finding.reason, detail = finding.to_string(), "cleanup skipped");
        if finding.reason == Reason::Forced
            && self.forced_events.replace(self.forced_events.get() + 1) < MAX_FORCED_EVENTS
        {
            self.event(EventType::Warning, "FinalizerForced".into(), &finding.to_string(), Some(finding));
        }
    }

    /// Best effort: an event that is lost must not hold up the teardown.
    fn event(&self, type_: EventType, reason: String, note: &str, about: Option<&Finding>) {
        let text = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        // Repeats keep their first note, so whatever differs must be in the action or the object.
        let action = about.map_or_else(|| reason.clone(), |finding| format!("{:?}", finding.reason));
        let secondary = about.filter(|finding| !finding.name.is_empty()).map(|finding| ObjectReference {
            api_version: text(&finding.api_version),
            kind: text(&finding.kind),
            namespace: text(&finding.namespace),
            name: text(&finding.name),
            ..ObjectReference::default()
        });
        let request = ObjectReference {
            api_version: Some(self.request.kind.api_version()),
            kind: text(&self.request.kind.kind),
            name: text(&self.request.name),
            uid: Some(self.request.uid.to_string()),
            ..ObjectReference::default()
        };
        let (recorder, event) =
            (self.recorder.clone(), Event { type_, reason, note: Some(clip(note, 1000)), action, secondary });
        tokio::task::spawn_local(async move {
            if !matches!(
                tokio::time::timeout(Duration::from_secs(30), recorder.publish(&event, &request)).await,
                Ok(Ok(()))
            ) {
                tracing::debug!(reason = event.reason, "an event was lost");
            }
        });
    }

    /// Writes the latest status now, unless the spec has changed since this run read it.
    pub async fn flush(&self) -> Result<(), ApiError> {
        let mut written = self.written.lock().await;
        let latest = self.latest();
        if *written != latest {
            let same_spec = [("/metadata/generation", json!(self.request.generation))];
            let updated = self.cluster.put_status(&self.request, &json!(latest), &same_spec).await?;
            updated.ok_or(ApiError::Overtaken("the request has been deleted"))?;
            *written = latest;
        }
        Ok(())
    }

    pub async fn flush_until_done(&self) {
        let mut backoff = Backoff::new(INTERVAL, INTERVAL * 30);
        while let Err(error) = self.flush().await {
            tracing::warn!(%error, "cannot write the status");
            backoff.wait().await;
        }
    }

    /// Writes whenever something has changed, at most once a second.
    pub async fn keep_writing(&self) {
        let mut changes = self.latest.subscribe();
        loop {
            sleep(INTERVAL).await;
            changes.changed().await.ok();
            self.flush_until_done().await;
        }
    }
}
