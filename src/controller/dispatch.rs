//! Watches requests, and keeps one task running for the current generation of each.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::atomic::Ordering,
};

use futures::StreamExt;
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::{Context, admission::ADMITTED, health::Health, request};
use crate::{
    api::{self, Phase, RequestStatus},
    cluster::{self, Change, Depth, Query},
    metrics::METRICS,
    model::{Obj, Uid, Wake},
};

struct Served {
    request: Obj,
    status: RequestStatus,
    task: Task,
}

/// A teardown can be stopped at any moment, so dropping it is all that stopping takes.
struct Task(JoinHandle<()>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub async fn dispatch(context: Rc<Context>, health: &Health) {
    let mut requests = cluster::watch(&context.cluster, Query::all(&api::requests()).at(Depth::Whole));
    let mut profiles = cluster::watch(&context.cluster, Query::all(&api::profiles()));
    let mut dispatcher = Dispatcher { context, served: HashMap::new() };
    let mut profiles_seen = None;
    loop {
        tokio::select! {
            Some(change) = requests.next() => {
                health.sees_requests.store(!matches!(change, Change::Interrupted(_)), Ordering::Relaxed);
                dispatcher.on_request(change);
                dispatcher.measure();
            }
            Some(change) = profiles.next() => {
                let has_changed = match change {
                    Change::Listed(all) => profiles_seen.replace(Wake::state(&all)).is_some_and(|seen| seen != Wake::state(&all)),
                    Change::Applied(_) | Change::Deleted(_) => true,
                    Change::Interrupted(_) => false,
                };
                if has_changed {
                    dispatcher.restart_unfinished();
                }
            }
        }
    }
}

struct Dispatcher {
    context: Rc<Context>,
    served: HashMap<Uid, Served>,
}

impl Dispatcher {
    fn on_request(&mut self, change: Change) {
        match change {
            Change::Listed(requests) => {
                let gone = self.served.keys().filter(|uid| requests.iter().all(|request| request.uid != **uid));
                gone.cloned().collect::<Vec<_>>().iter().for_each(|uid| self.forget(uid));
                requests.into_iter().for_each(|request| self.apply(request));
            }
            Change::Applied(request) => self.apply(request),
            Change::Deleted(request) => self.forget(&request.uid),
            Change::Interrupted(error) => tracing::debug!(%error, "the watch on requests was interrupted"),
        }
    }

    fn forget(&mut self, uid: &str) {
        if let Some(served) = self.served.remove(uid) {
            tracing::info!(request = served.request.name, "deleted");
        }
        self.context.claims.release(uid);
    }

    fn apply(&mut self, request: Obj) {
        if request.is_terminating() {
            return self.forget(&request.uid);
        }
        let status = request::status_of(&request);
        if status.phase().is_final() {
            self.context.claims.release(&request.uid);
        } else if status.record.is_some() && !self.served.contains_key(&request.uid) {
            self.context.claims.reserve(&request);
        }
        let inputs = |request: &Obj| (request.generation, request.annotations.get(ADMITTED).map(String::from));
        let running = self.served.remove(&request.uid).filter(|served| inputs(&served.request) == inputs(&request));
        let task = running.map_or_else(|| self.spawn(&request), |served| served.task);
        self.served.insert(request.uid.clone(), Served { request, status, task });
    }

    fn spawn(&self, request: &Obj) -> Task {
        let (context, request) = (self.context.clone(), request.clone());
        let span = tracing::info_span!("serve", request = request.name);
        Task(tokio::task::spawn_local(async move { request::serve(&context, &request).await }.instrument(span)))
    }

    fn restart_unfinished(&mut self) {
        let unfinished = self.served.extract_if(|_, served| !served.status.phase().is_final());
        unfinished
            .map(|(_, served)| served.request)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|request| self.apply(request));
    }

    fn measure(&self) {
        let ends = [Phase::Planning, Phase::Planned, Phase::Succeeded, Phase::Skipped];
        let mut by_phase: BTreeMap<_, _> =
            Phase::WORKING.map(|(phase, _)| phase).into_iter().chain(ends).map(|p| (p, 0)).collect();
        let (mut stalled, mut stuck) = (0, 0);
        for Served { status, .. } in self.served.values() {
            *by_phase.entry(status.phase()).or_default() += 1;
            stalled += i64::from(status.is_stalled() && !status.phase().is_final());
            stuck += status.stuck_count.unwrap_or_default() as i64;
        }
        by_phase
            .iter()
            .for_each(|(phase, count)| METRICS.requests.with_label_values(&[format!("{phase:?}")]).set(*count));
        METRICS.requests_stalled.set(stalled);
        METRICS.objects_stuck.set(stuck);
    }
}
