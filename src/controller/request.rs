//! Serves one generation of one request, until it is finished or the task is dropped.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::{
    Context,
    admission::{self, Admission},
    publish::Publisher,
    supervise::{self, Failure},
};
use crate::{
    api::{Command, Finding, Phase, Reason, Remedy, RequestSpec, RequestStatus},
    backoff::Backoff,
    claims::{self, Run},
    engine::{self, Host, Teardown},
    execute::woken,
    model::{ApiError, Obj},
    observe::{self, LastLook},
    plan::Plan,
    profiles::{Catalog, ProfileError},
    record::{RecordError, RecordWriter, SecretStore, Store},
    report::Standing,
};

pub fn status_of(request: &Obj) -> RequestStatus {
    #[derive(Deserialize)]
    struct Stored {
        status: RequestStatus,
    }
    request.parse::<Stored>().map(|stored| stored.status).unwrap_or_default()
}

pub async fn serve(context: &Context, request: &Obj) {
    let publisher = Publisher::new(&context.cluster, &context.recorder, request, &status_of(request));
    let work = async {
        let backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(30));
        let report = |failure| report_failure(context, request, &publisher, failure);
        supervise::until_success(backoff, async || attempt(context, request, &publisher).await, report).await;
        publisher.flush_until_done().await;
    };
    tokio::select! {
        biased;
        () = publisher.keep_writing() => {}
        () = work => super::memory::trim(),
    }
}

fn report_failure(context: &Context, request: &Obj, publisher: &Publisher, failure: Failure<engine::Error>) {
    match failure {
        Failure::Error(engine::Error::Record(error @ RecordError::Unusable { .. })) => {
            tracing::warn!(%error, "cannot go on");
            let remedy = Remedy::run(
                "Put its Secrets back, or delete this request and apply it again",
                [Command::kubectl(["delete", "tdr", &request.name])],
            );
            context.claims.resume(request, None);
            refuse(request, publisher, Finding::general(Reason::RecordUnusable, error.to_string(), remedy));
        }
        Failure::Error(engine::Error::Record(error @ RecordError::Full { .. })) => {
            let list = Command::kubectl(["-n", &context.namespace, "get", "secrets", "-l", "teardown.dev/request"]);
            let remedy =
                Remedy::run("Delete backups that you no longer need", [list]).or("raise the chart's backupLimitMiB");
            refuse(request, publisher, Finding::general(Reason::TooLarge, error.to_string(), remedy));
        }
        Failure::Error(error) => {
            tracing::warn!(%error, "cannot go on");
            update(request, publisher, Standing::Retrying(error.to_string()), |_| ());
        }
        Failure::Panic(panic) => {
            tracing::error!(panic, "panicked");
            if publisher.latest().record.is_none() {
                context.claims.release(&request.uid);
            }
            // The panic's message could quote an object that the request's readers may not see.
            let message = "the operator panicked while serving this request, and keeps trying";
            let remedy = "Report it as a bug, with the operator's log";
            refuse(request, publisher, Finding::general(Reason::InternalError, message, remedy));
        }
    }
}

fn update(request: &Obj, publisher: &Publisher, standing: Standing, change: impl FnOnce(&mut RequestStatus)) {
    let mut status = RequestStatus { observed_generation: request.generation, ..publisher.latest() };
    change(&mut status);
    status.conclude(&standing, Timestamp::now());
    publisher.report(&status);
}

fn refuse(request: &Obj, publisher: &Publisher, blocker: Finding) {
    update(request, publisher, Standing::Active, |status| status.refuse(blocker));
}

async fn attempt(context: &Context, request: &Obj, publisher: &Publisher) -> Result<(), engine::Error> {
    let mut status = RequestStatus { observed_generation: request.generation, ..publisher.latest() };
    if status.phase().is_final() {
        status.conditions.iter_mut().for_each(|condition| condition.observed_generation = Some(request.generation));
        publisher.report(&status);
        return Ok(());
    }
    let spec: RequestSpec =
        match serde_path_to_error::deserialize(&request.parse::<Value>().unwrap_or_default()["spec"]) {
            Ok(spec) => spec,
            Err(error) => {
                context.claims.release(&request.uid);
                let remedy = "Correct it, and check that teardown's CRDs are from the same version as its operator";
                refuse(
                    request,
                    publisher,
                    Finding::general(Reason::InvalidRequest, format!("its spec cannot be read: {error}"), remedy),
                );
                return Ok(());
            }
        };

    let store = || {
        SecretStore::new(
            &context.cluster,
            &context.namespace,
            &request.name,
            &request.uid,
            &spec.target,
            context.backup_limit,
        )
    };
    let writer = RecordWriter::open(Store::Secrets(Box::new(store())), |_| ());
    let (writer, guard, cluster_id) =
        tokio::join!(writer, admission::check(&context.cluster), observe::cluster_id(&context.cluster));
    let (writer, mut guard, cluster_id) = (writer?, guard?, cluster_id?);
    match writer.record() {
        Some(record) => context.claims.resume(request, Some(record)),
        None if status.record.is_some() => return Err(writer.lost().into()),
        None => context.claims.release(&request.uid),
    }
    let has_started = writer.record().is_some();
    if spec.suspend || (spec.dry_run && has_started) {
        update(request, publisher, Standing::Paused, |_| ());
        return Ok(());
    }

    let admission = loop {
        match guard {
            Ok(admission) => break admission,
            Err(unguarded) => {
                refuse(request, publisher, unguarded.finding);
                woken(&context.cluster, &[unguarded.wake]).await;
                guard = admission::check(&context.cluster).await?;
            }
        }
    };
    if let Some(refusal) = admission.refusal(request) {
        refuse(request, publisher, refusal);
        return Ok(());
    }
    context.namespace_guard.ensure(&context.cluster, &context.namespace).await?;
    let mut host = Operator {
        context,
        request,
        publisher,
        admission,
        claims: RefCell::new(context.claims.subscribe()),
        earlier_run: Cell::new(None),
    };
    if !has_started && !spec.dry_run && store().has_run_before().await? && host.catalog().await?.is_managed(request) {
        update(request, publisher, Standing::AlreadyRan, |status| {
            (status.phase, status.plan) = (Some(Phase::Skipped), None)
        });
        return Ok(());
    }

    if !has_started {
        let unplanned = |status: &mut RequestStatus| {
            status.phase = Some(Phase::Planning);
            status.plan.iter_mut().for_each(|plan| plan.blockers.clear());
        };
        update(request, publisher, Standing::Active, unplanned);
    }
    let status = RequestStatus { observed_generation: request.generation, ..publisher.latest() };
    let asker = Some(crate::record::Asker::Request { uid: request.uid.clone(), created: request.created });
    let own_namespace = Some(context.namespace.clone());
    let named = engine::Request { name: request.name.clone(), spec, cluster_id, own_namespace, command: None, asker };
    Teardown::new(&context.cluster, named, Some(writer), status)?.run(&mut host).await
}

struct Operator<'a> {
    context: &'a Context,
    request: &'a Obj,
    publisher: &'a Publisher,
    admission: Admission,
    claims: RefCell<watch::Receiver<()>>,
    /// The command-line run that this request last gave way to.
    earlier_run: Cell<Option<Run>>,
}

impl Host for Operator<'_> {
    fn waits_to_start(&self) -> bool {
        true
    }

    async fn catalog(&mut self) -> Result<Catalog, ApiError> {
        let profiles = observe::profiles(&self.context.cluster).await?;
        let (admitted, unadmitted): (Vec<_>, Vec<_>) =
            profiles.into_iter().partition(|p| self.admission.refusal(p).is_none());
        let mut catalog = Catalog::with(&admitted);
        for (refusal, profile) in unadmitted.into_iter().filter_map(|p| Some((self.admission.refusal(&p)?, p))) {
            let problem = format!("{}. {}", refusal.message, refusal.remedy);
            catalog.faulty.push((profile, ProfileError { field: "metadata".into(), problem }));
        }
        Ok(catalog)
    }

    async fn admit(&mut self, plan: &Plan, has_started: bool) -> Result<Option<Finding>, RecordError> {
        self.earlier_run.set(None);
        let wanted = self.context.claims.wanted(self.request, plan, has_started);
        if !wanted.is_empty() {
            let runs = claims::live_runs(&self.context.cluster, &["default".into()]).await?;
            if let Some(run) = runs.into_iter().find(|run| run.overlaps(&wanted)) {
                let overlap = run.finding();
                self.earlier_run.set(Some(run));
                return Ok(Some(overlap));
            }
        }
        self.claims.get_mut().mark_unchanged();
        Ok(self.context.claims.take(self.request, &wanted))
    }

    async fn changed(&self) {
        // Taken, so that a request that is then blocked by something else is not woken again and again.
        if let Some(run) = self.earlier_run.take() {
            return run.ended(&self.context.cluster).await;
        }
        let mut claims = self.claims.borrow().clone();
        claims.changed().await.ok();
        self.claims.replace(claims);
    }

    fn report(&mut self, status: &RequestStatus) {
        self.publisher.report(status);
    }

    fn last_look(&self, view: String) -> Option<Rc<LastLook>> {
        Some(self.context.looks.of(view))
    }

    async fn commit(&mut self) -> Result<(), ApiError> {
        self.publisher.flush().await
    }

    fn cleanup_skipped(&mut self, finding: &Finding) {
        self.publisher.cleanup_skipped(finding);
    }
}
