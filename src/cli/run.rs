//! `plan` and `run`.

use std::path::Path;

use k8s_openapi::jiff::Timestamp;

use super::{
    Failure,
    answers::Answers,
    args::{self, Connection, Output, PlanOutput, Running},
    ask,
    backups::Backup,
    connect::{Session, catalog},
    interrupted,
    live::{Live, reading},
    note, print, print_json, render, request_file, show,
};
use crate::{
    api::{Command, Finding, Phase, Reason, RequestSpec, RequestStatus},
    claims::RunLease,
    cluster::Cluster,
    engine::{Host, Request, Teardown},
    model::{ApiError, Obj},
    observe,
    plan::Plan,
    profiles::Catalog,
    record::{Asker, RecordError},
    report::{Standing, nothing_found, statement::Statement},
    text::{counted, inert},
};

struct Terminal {
    cluster: Cluster,
    profiles: Vec<Obj>,
    live: Live,
    /// Absent for `plan`.
    lease: Option<RunLease>,
}

impl Terminal {
    async fn release_lease(&mut self) {
        if let Some(lease) = &mut self.lease {
            lease.release().await;
        }
    }
}

impl Host for Terminal {
    fn waits_to_start(&self) -> bool {
        false
    }

    async fn catalog(&mut self) -> Result<Catalog, ApiError> {
        catalog(&self.cluster, &self.profiles).await
    }

    async fn admit(&mut self, plan: &Plan, has_started: bool) -> Result<Option<Finding>, RecordError> {
        match &mut self.lease {
            Some(lease) => lease.take(plan, has_started).await,
            None => Ok(None),
        }
    }

    fn report(&mut self, status: &RequestStatus) {
        self.live.show(status);
    }
}

fn unless_blocked(plan: &Plan) -> Result<(), Failure> {
    let is_bad_request = |reason| matches!(reason, Reason::UnknownProfile | Reason::InvalidRequest);
    match plan.blockers.first() {
        None => Ok(()),
        Some(blocker) if is_bad_request(blocker.reason) => Err(Failure::Usage(blocker.to_string())),
        Some(_) => Err(Failure::Unfinished(format!(
            "the plan has {}; nothing was changed",
            counted(plan.blockers.len(), "blocker")
        ))),
    }
}

/// Standard input cannot be read again.
fn on_file(verb: &str, file: &Path) -> Option<Command> {
    file.to_str().filter(|file| *file != "-").map(|file| Command::teardown([verb, "-f", file]))
}

pub async fn plan(connection: &Connection, args: args::Plan) -> Result<(), Failure> {
    let path = args.file.path();
    let mut file = request_file::read(path).map_err(Failure::Usage)?;
    file.spec = args.answers.apply(&file.spec)?;
    let Session { cluster, title, .. } = connection.open().await?;
    let command = on_file("plan", path).map(|command| args.answers.given_to(command));
    let (name, spec) = (file.name.clone(), file.spec.clone());
    let request = Request { name, spec, cluster_id: String::new(), own_namespace: None, command, asker: None };
    let mut host =
        Terminal { cluster: cluster.clone(), profiles: file.profiles, live: Live::new(Output::Text), lease: None };
    let mut preview = Teardown::new(&cluster, request, None, RequestStatus::default())?;
    let plan = reading(&title, preview.survey(&mut host)).await?;
    match args.output {
        PlanOutput::Text => print(
            render::plan::title(&file.name, &file.spec, &title) + &render::plan::text(&plan, &file.spec, args.all),
        ),
        PlanOutput::Json => print_json(&render::export::json(&plan)),
        PlanOutput::Markdown => {
            print(render::statement::markdown(&Statement::of_plan(&file.name, &title, &file.spec, &plan)))
        }
        PlanOutput::Mermaid => print(render::export::mermaid(&plan, args.all)),
        PlanOutput::Rbac => print(serde_saphyr::to_string(&render::export::rbac(&plan, &file.name))?),
    }?;
    if matches!(args.output, PlanOutput::Mermaid | PlanOutput::Rbac) && !plan.blockers.is_empty() {
        note(console::strip_ansi_codes(&render::findings("Blockers", &plan.blockers, plan.blockers.len(), args.all)));
    }
    unless_blocked(&plan)?;
    if plan.stage().is_none() && !file.spec.may_find_nothing() {
        Err(Failure::Unfinished(nothing_found(&plan.unmatched)))
    } else {
        Ok(())
    }
}

pub async fn run(connection: &Connection, args: args::Run) -> Result<(), Failure> {
    let args::Run { file, running, output, answers } = args;
    let file = file.path();
    let request_file::RequestFile { name, spec: base, profiles } = request_file::read(file).map_err(Failure::Usage)?;
    let spec = answers.apply(&base)?;
    let session = connection.open().await?;
    let cluster_id = reading(&session.title, observe::cluster_id(&session.cluster)).await?;
    let backup =
        Backup::open(running.backup.clone(), &name, serde_json::json!([cluster_id, name, spec.target])).await?;
    let job =
        Job { name, base, profiles, answers, command: on_file("run", file), running, output, asks_questions: false };
    carry_out(session, cluster_id, backup, job).await
}

/// A request, and how it was asked for.
pub struct Job {
    pub name: String,
    /// The spec before the answers.
    pub base: RequestSpec,
    pub profiles: Vec<Obj>,
    pub answers: Answers,
    /// The command that gives `base`.
    pub command: Option<Command>,
    pub running: Running,
    pub output: Output,
    pub asks_questions: bool,
}

impl Job {
    fn spec(&self) -> Result<RequestSpec, Failure> {
        let spec = self.answers.apply(&self.base)?;
        Ok(RequestSpec { dry_run: spec.dry_run || self.running.dry_run, ..spec })
    }

    /// The command that runs it again, as it stands.
    fn command(&self) -> Option<Command> {
        let Running { dry_run, yes, timeout, backup } = &self.running;
        let switches = [("--dry-run", *dry_run), ("--yes", *yes), ("--output=json", self.output == Output::Json)];
        let timeout = timeout.map(|timeout| format!("--timeout={}", kube::core::Duration::from(timeout)));
        let backup = backup.as_ref().map(|path| path.display().to_string());
        let command =
            self.command.clone()?.with(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag));
        let command = command.with(timeout.as_deref()).with(backup.iter().flat_map(|path| ["--backup", path]));
        Some(self.answers.given_to(command))
    }
}

pub async fn carry_out(session: Session, cluster_id: String, mut backup: Backup, mut job: Job) -> Result<(), Failure> {
    let (Session { cluster, title, context, .. }, mut spec, output) = (session, job.spec()?, job.output);
    if spec.suspend {
        return Err(Failure::Unfinished("the request has suspend: true, so nothing was changed".into()));
    }
    let mut lease = RunLease::new(&cluster, &cluster_id, &job.name, &spec, &backup.path);
    if let Some(record) = backup.writer.record() {
        lease.follow(record);
    }
    let had_succeeded = backup.settle(&cluster_id, &job.name, &spec)?;
    let asker = crate::cluster::whoami(&cluster).await.map(|user| Asker::User(user.username));
    let (writer, backup) = (backup.writer, backup.path.display().to_string());
    let request = Request {
        name: job.name.clone(),
        spec: spec.clone(),
        cluster_id,
        own_namespace: None,
        command: job.command(),
        asker,
    };
    let mut teardown = Teardown::new(&cluster, request, Some(writer), RequestStatus::default())?;
    let mut host = Terminal { cluster, profiles: job.profiles.clone(), live: Live::new(output), lease: Some(lease) };

    let mut plan = reading(&title, teardown.survey(&mut host)).await?;
    let mut heading = render::plan::title(&job.name, &spec, &title);
    if job.asks_questions && !job.running.yes && !spec.dry_run && ask::is_possible() {
        show(output, std::mem::take(&mut heading))?;
        while ask::about(&plan, &spec, &mut job.answers)? {
            spec = job.spec()?;
            teardown.amend(spec.clone(), job.command());
            plan = reading(&title, teardown.survey(&mut host)).await?;
        }
    }
    teardown.check_rights(&mut plan).await?;

    if had_succeeded && plan.stage().is_none() {
        plan.blockers.retain(|blocker| blocker.reason != Reason::PlanChanged);
    }
    let is_empty = plan.stage().is_none() && plan.blockers.is_empty();
    if is_empty && had_succeeded {
        host.release_lease().await;
        show(output, format!("{heading}\nDone already: nothing is left to remove.\nIts backup is {}", inert(&backup)))?;
        let status = RequestStatus { phase: Some(Phase::Succeeded), record: Some(backup), ..RequestStatus::default() };
        return conclude(output, status);
    }
    let resuming = if teardown.has_started() { "\nResuming from the backup. This is what is left:\n" } else { "" };
    show(output, heading + resuming + &render::plan::text(&plan, &spec, false))?;
    if (!plan.blockers.is_empty() && !teardown.has_started()) || spec.dry_run {
        let phase = Some(if spec.dry_run { Phase::Planned } else { Phase::Planning });
        conclude(output, RequestStatus { phase, plan: Some(plan.summary()), ..RequestStatus::default() })?;
        if spec.dry_run {
            note("This is a dry run, so it stops here.");
        }
        return unless_blocked(&plan);
    }
    host.live.knows_of(plan.blockers.iter().chain(&plan.stuck));
    if job.running.yes || is_empty {
        teardown.proceed_with(plan);
    } else {
        match spec.target.cluster {
            Some(_) => ask::confirm_cluster(&context, &title)?,
            None => ask::confirm(&render::plan::question(&plan, &title))?,
        }
        teardown.insist_on(&plan);
    }

    let stop = interrupted()?;
    let timeout = async {
        match job.running.timeout {
            Some(timeout) => tokio::time::sleep(timeout).await,
            None => std::future::pending().await,
        }
    };
    let ended = tokio::select! {
        result = teardown.run(&mut host) => result.map_err(Failure::from),
        () = timeout => Err(Failure::Unfinished("not finished at the timeout; the same command resumes".into())),
        () = stop => Err(Failure::Unfinished("interrupted; the same command resumes".into())),
    };
    host.live.finish();
    host.release_lease().await;
    let status = teardown.status();
    match output {
        Output::Json => print_json(status)?,
        Output::Text if teardown.has_started() => print(render::status::ending(status, false))?,
        Output::Text => {}
    }
    if spec.target.cluster.is_some() && status.phase() == Phase::Succeeded {
        show(output, render::status::decommissioned(status))?;
    }
    if let Some(record) = teardown.record() {
        show(output, render::status::backup(record, &backup))?;
    }
    ended?;
    match status.phase() {
        Phase::Succeeded => Ok(()),

        _ if !job.running.yes && status.blockers().iter().any(|blocker| blocker.reason == Reason::PlanChanged) => {
            Err(Failure::Unfinished("the plan changed while you read it; nothing was changed, so run it again".into()))
        }
        _ => {
            Err(Failure::Unfinished(status.condition("Ready").map_or(&status.message, |ready| &ready.message).clone()))
        }
    }
}

/// With `-o json`, prints the status of a run that ends before the engine has made one.
fn conclude(output: Output, mut status: RequestStatus) -> Result<(), Failure> {
    status.conclude(&Standing::Active, Timestamp::now());
    if output == Output::Json { print_json(&status) } else { Ok(()) }
}
