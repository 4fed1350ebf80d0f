//! The loop around observe, plan, execute and report. It knows neither the operator nor the terminal.

mod approval;
mod looks;
mod pass;
mod places;
mod reverts;
mod stage;

use std::{collections::BTreeSet, rc::Rc, time::Duration};

use futures::future::OptionFuture;
use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use self::{looks::NextLook, reverts::RevertDetector};
use crate::{
    api::{self, Finding, PlanSummary, Reason, RequestSpec, RequestStatus},
    backoff::Backoff,
    cluster::Cluster,
    metrics::METRICS,
    model::{ApiError, Identity, Snapshot, Uid, Wake, builtin},
    observe::{LastLook, Observer},
    plan::{self, History, Input, Plan},
    profiles::Catalog,
    record::{Asker, Entry, Milestone, RecordError, RecordWriter, Role},
    report::Standing,
};

#[derive(thiserror::Error, Debug)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Record(#[from] RecordError),
}

/// The shell that a teardown runs in.
pub trait Host {
    /// Whether a blocked plan is waited on, or is the end.
    fn waits_to_start(&self) -> bool;
    /// The profiles in force. Asked again after every wait.
    async fn catalog(&mut self) -> Result<Catalog, ApiError>;
    /// A reason of the shell's own not to run this plan yet.
    async fn admit(&mut self, plan: &Plan, has_started: bool) -> Result<Option<Finding>, RecordError>;
    /// Returns when `admit` might answer differently.
    async fn changed(&self) {
        std::future::pending().await
    }
    fn report(&mut self, status: &RequestStatus);
    /// Where teardowns with this view of the cluster leave their listings for each other.
    fn last_look(&self, _view: String) -> Option<Rc<LastLook>> {
        None
    }
    /// The last report names the record, and must be safe before anything is written.
    async fn commit(&mut self) -> Result<(), ApiError> {
        Ok(())
    }
    fn cleanup_skipped(&mut self, _finding: &Finding) {}
}

pub struct Request {
    pub name: String,
    pub spec: RequestSpec,
    /// Identifies the cluster in a new record.
    pub cluster_id: String,
    /// Where the operator keeps its records, when it is the operator that runs this.
    pub own_namespace: Option<String>,
    /// The command that repeats this run, when that can be pasted.
    pub command: Option<api::Command>,
    pub asker: Option<Asker>,
}

pub struct Teardown {
    /// Acts as the request's service account, if it has one.
    cluster: Cluster,
    /// Acts as ourselves.
    own_cluster: Cluster,
    request: Request,
    /// Absent for a preview.
    writer: Option<RecordWriter>,
    status: RequestStatus,
    approved_summary: Option<PlanSummary>,
    catalog: Option<Catalog>,
    snapshot: Option<Snapshot>,
    next_look: NextLook,
    shared_look: Option<Rc<LastLook>>,
    /// A plan that was just made and checked, and need not be made again.
    fresh_plan: Option<Plan>,
    has_committed: bool,
    /// The record was only just begun, and nothing else has been written.
    may_give_way: bool,
    /// What was done, and is not in the record yet.
    unlogged: Vec<Entry<'static>>,
    /// The objects of which the record says when their deletion began.
    begun: std::collections::HashSet<Uid>,
    history: History,
    reverts: RevertDetector,
    /// Objects whose failed writes wait for `retry_at`.
    held: BTreeSet<Uid>,
    retry_at: Instant,
    backoff: Backoff,
    last_progress: Instant,
    last_survey: Duration,
}

impl Teardown {
    /// `status` is the request's last status, so that transition times carry over.
    pub fn new(
        cluster: &Cluster,
        request: Request,
        writer: Option<RecordWriter>,
        status: RequestStatus,
    ) -> Result<Self, ApiError> {
        let own_cluster = cluster.clone();
        let cluster = match &request.spec.service_account {
            Some(account) => cluster.impersonating(account.username())?,
            None => cluster.clone(),
        };
        Ok(Self {
            approved_summary: status
                .plan
                .clone()
                .filter(|plan| Some(&plan.digest) == request.spec.approved_plan.as_ref()),
            cluster,
            own_cluster,
            request,
            writer,
            status,
            catalog: None,
            snapshot: None,
            next_look: NextLook::new(),
            shared_look: None,
            fresh_plan: None,
            has_committed: false,
            may_give_way: false,
            history: History {
                own_pod: std::env::var_os("KUBERNETES_SERVICE_HOST").and(std::env::var("HOSTNAME").ok()),
                ..History::default()
            },
            reverts: RevertDetector::default(),
            unlogged: Vec::new(),
            begun: Default::default(),
            held: BTreeSet::new(),
            retry_at: Instant::now(),
            backoff: Backoff::new(Duration::from_millis(500), Duration::from_secs(30)),
            last_progress: Instant::now(),
            last_survey: Duration::ZERO,
        })
    }

    pub fn status(&self) -> &RequestStatus {
        &self.status
    }

    pub fn record(&self) -> Option<&crate::record::Record> {
        self.writer.as_ref()?.record()
    }

    pub fn has_started(&self) -> bool {
        self.record().is_some()
    }

    /// Observes and plans. Only reads.
    pub async fn survey(&mut self, host: &mut impl Host) -> Result<Plan, Error> {
        let began = Instant::now();
        let catalog = match self.catalog.take() {
            Some(catalog) => catalog,
            None => host.catalog().await?,
        };
        let Request { name, spec, own_namespace, command, .. } = &self.request;
        self.history.idle = self.last_progress.elapsed();

        let (record, own_namespace) = (self.writer.as_ref().and_then(RecordWriter::record), own_namespace.as_deref());
        let input = Input {
            name,
            spec,
            catalog: &catalog,
            record,
            own_namespace,
            command: command.as_ref(),
            history: &self.history,
        };

        let fallback_namespaces = places::of(&self.cluster, spec, record).await;
        let (focus, account) = (self.next_look.focus(), spec.service_account.as_ref());
        if focus.is_none() {
            self.shared_look = host.last_look(format!("{:?}", account.map(|it| (it.username(), &fallback_namespaces))));
        }
        let mut shared =
            OptionFuture::from(self.shared_look.as_ref().filter(|_| focus.is_none()).map(|it| it.lock())).await;
        let (observer, listed_at) =
            (Observer::new(&self.cluster, &catalog, fallback_namespaces.clone()), Instant::now());
        let (listed_at, mut snapshot) = match shared.as_ref().and_then(|last| last.as_ref()) {
            // One that began while we waited for our turn is as fresh as our own would have been.
            Some(last) if last.0 > began => last.clone(),
            last => {
                let previous = self.snapshot.as_ref().or(last.map(|(_, snapshot)| snapshot));
                (listed_at, observer.observe(previous, focus, |crds| plan::crds_to_read(crds, &input)).await?)
            }
        };
        self.snapshot = None;
        // A tenant's rights go with their namespace, so only we can see it to its end.
        let is_confined = snapshot.listing(builtin::NAMESPACE).is_some_and(|listing| !listing.is_complete());
        if is_confined && record.is_some() && spec.target.namespaces.is_some() && spec.service_account.is_some() {
            snapshot.insert(Observer::new(&self.own_cluster, &catalog, fallback_namespaces).namespaces().await);
            shared = None;
        }
        let observed = began.elapsed();
        let (snapshot, mut plan) = observer.satisfy(snapshot, |snapshot| plan::plan(snapshot, &input)).await?;

        if let Some(mut shared) = shared {
            *shared = Some((listed_at, snapshot.clone()));
        }
        let is_whole = focus.is_none();

        plan.blockers.extend(match (record, &spec.approved_plan) {
            (Some(record), _) if record.reached(Milestone::Restored) => Some(Finding::general(
                Reason::RecordUnusable,
                "this teardown has been restored, so its backup no longer describes the cluster",
                "Delete this request and make a new one",
            )),
            (Some(record), _) => api::check_change(&record.header.spec, spec)
                .err()
                .map(|refusal| Finding::general(Reason::InvalidRequest, refusal.to_string(), "Undo that change")),
            // There is nothing left to approve.
            (None, Some(_)) if plan.stage().is_none() && spec.may_find_nothing() => None,
            (None, Some(approved)) => approval::check_digest(&plan, approved, self.approved_summary.as_ref()),
            (None, None) => None,
        });
        (self.catalog, self.snapshot, self.last_survey) = (Some(catalog), Some(snapshot), began.elapsed());
        METRICS.reconcile_duration.observe(self.last_survey.as_secs_f64());
        tracing::debug!(is_whole, ?observed, total = ?self.last_survey, stage = ?plan.stage(), steps = plan.steps.len(), "planned");
        Ok(plan)
    }

    /// Before the first write, blocks the plan on each right that is lacking.
    pub async fn check_rights(&self, plan: &mut Plan) -> Result<(), Error> {
        if self.has_started() {
            return Ok(());
        }
        let mut rights = plan.rights();
        // Whoever may not watch a namespace looks again and again instead.
        rights.retain(|right| (right.verb, &*right.resource) != ("watch", "namespaces"));
        let lacking = crate::cluster::lacking(&self.cluster, &rights).await?;
        plan.blockers.extend(lacking.iter().map(approval::lacking_right));
        if !lacking.is_empty() {
            let rights = builtin::RIGHTS.into_iter().filter_map(|kind| self.snapshot.as_ref()?.listing(kind));
            plan.wakes.extend(rights.filter(|it| it.is_complete()).map(|listing| Wake::on(listing, None, None)));
        }
        Ok(())
    }

    /// For the user's answers, before `run`.
    pub fn amend(&mut self, spec: RequestSpec, command: Option<api::Command>) {
        (self.request.spec, self.request.command) = (spec, command);
    }

    /// Runs this plan, which `survey` has only just made and `check_rights` has passed.
    pub fn proceed_with(&mut self, plan: Plan) {
        self.fresh_plan = Some(plan);
    }

    /// Runs only if a new plan is the same as this one.
    pub fn insist_on(&mut self, plan: &Plan) {
        let summary = plan.summary();
        (self.request.spec.approved_plan, self.approved_summary) = (Some(summary.digest.clone()), Some(summary));
    }

    /// Runs to the end. It can be dropped at any moment, and a new one resumes from the record.
    pub async fn run(&mut self, host: &mut impl Host) -> Result<(), Error> {
        loop {
            match self.pass(host).await {
                Ok(pass::Flow::Finished) => return Ok(()),
                Ok(pass::Flow::Again) => {}
                Err(Error::Api(error)) if error.is_passing() || error == ApiError::NotLeader => {
                    tracing::warn!(%error, "retrying");
                    if self.snapshot.is_none() {
                        self.next_look.at_everything();
                    }
                    self.report(host, Standing::Retrying(error.to_string()));
                    tokio::time::sleep(self.backoff.next_delay().min(Duration::from_secs(5))).await;
                }
                Err(Error::Api(error) | Error::Record(RecordError::Api(error)))
                    if error.code() == Some(401)
                        && let Some(last) = self.last_plan_of_a_tenant() =>
                {
                    return self.succeed(host, &last).await.map(drop);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// An account that was in a namespace goes with it. All is done if every deletion was accepted by then.
    fn last_plan_of_a_tenant(&self) -> Option<Plan> {
        let record = self.record().filter(|_| self.request.spec.target.namespaces.is_some())?;
        let namespaces =
            record.members.values().filter(|member| member.role == Role::Namespace).map(|member| &member.id);
        let Some(Asker::User(user)) = &self.request.asker else { return None };
        let (home, _) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        namespaces.clone().find(|id| id.name == home)?;
        let unseen =
            |id: &Identity| self.history.deleted_namespaces.contains(&id.uid).then(|| Finding::out_of_sight(&id.name));
        Some(Plan {
            kept: namespaces.map(unseen).collect::<Option<_>>()?,
            removed: record.counted().count(),
            ..Plan::default()
        })
    }

    fn report(&mut self, host: &mut impl Host, standing: Standing) {
        self.status.conclude(&standing, Timestamp::now());
        host.report(&self.status);
    }
}
