//! `plan` and `run`.

use std::path::PathBuf;

use k8s_openapi::jiff::Timestamp;

use super::{
    Failure,
    args::{self, Connection, Output, PlanOutput},
    confirm,
    connect::{Session, catalog},
    interrupted,
    invocation::as_typed,
    live::{Live, reading},
    note, print, print_json, render, request_file, show,
};
use crate::{
    api::{self, Command, Finding, Phase, Reason, RequestSpec, RequestStatus},
    claims::RunLease,
    cluster::Cluster,
    engine::{Host, Request, Teardown},
    model::{ApiError, Obj},
    observe,
    plan::Plan,
    profiles::Catalog,
    record::{FileStore, Milestone, RecordError, RecordWriter, Store},
    report::Standing,
    text::counted,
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

fn nothing_found() -> Failure {
    Failure::Unfinished("the target matched nothing: check it, or set allowEmpty".into())
}

pub async fn plan(connection: &Connection, args: args::Plan) -> Result<(), Failure> {
    let file = request_file::read(&args.file).map_err(Failure::Usage)?;
    let Session { cluster, title } = connection.open().await?;
    let request =
        Request { name: file.name.clone(), spec: file.spec.clone(), cluster_id: String::new(), own_namespace: None };
    let mut host =
        Terminal { cluster: cluster.clone(), profiles: file.profiles, live: Live::new(Output::Text), lease: None };
    let mut preview = Teardown::new(&cluster, request, None, RequestStatus::default())?;
    let plan = reading(&title, preview.survey(&mut host)).await?;
    match args.output {
        PlanOutput::Text => print(
            render::plan::title(&file.name, &file.spec, &title) + &render::plan::text(&plan, &file.spec, args.all),
        ),
        PlanOutput::Json => print_json(&render::export::json(&plan)),
        PlanOutput::Mermaid => print(render::export::mermaid(&plan, args.all)),
        PlanOutput::Rbac => print(serde_saphyr::to_string(&render::export::rbac(&plan, &file.name))?),
    }?;
    if matches!(args.output, PlanOutput::Mermaid | PlanOutput::Rbac) && !plan.blockers.is_empty() {
        note(console::strip_ansi_codes(&render::findings("Blockers", &plan.blockers, plan.blockers.len(), args.all)));
    }
    unless_blocked(&plan)?;
    if plan.stage().is_none() && !file.spec.allow_empty { Err(nothing_found()) } else { Ok(()) }
}

pub async fn run(connection: &Connection, args: args::Run) -> Result<(), Failure> {
    let request_file::RequestFile { name, spec, profiles } = request_file::read(&args.file).map_err(Failure::Usage)?;
    if spec.suspend {
        return Err(Failure::Unfinished("the request has suspend: true, so nothing was changed".into()));
    }
    let Session { cluster, title } = connection.open().await?;
    let cluster_id = reading(&title, observe::cluster_id(&cluster)).await?;
    let path = args.backup.clone().map_or_else(|| default_backup(&cluster_id, &name, &spec), Ok)?;
    let mut lease = RunLease::new(&cluster, &cluster_id, &name, &spec, &path);
    let mut writer = RecordWriter::open(Store::File(FileStore::new(path)), |_| ()).await?;
    if let Some(record) = writer.record() {
        lease.follow(record);
    }
    let had_succeeded = settle_earlier_run(&mut writer, &cluster_id, &name, &spec)?;
    let backup = writer.location();

    let request = Request { name: name.clone(), spec: spec.clone(), cluster_id, own_namespace: None };
    let mut teardown = Teardown::new(&cluster, request, Some(writer), RequestStatus::default())?;
    let mut host = Terminal { cluster, profiles, live: Live::new(args.output), lease: Some(lease) };
    let mut plan = reading(&title, teardown.survey(&mut host)).await?;
    teardown.check_rights(&mut plan).await?;
    let heading = render::plan::title(&name, &spec, &title);
    let undo = format!("To undo:\n  {}", as_typed(&Command::teardown(["restore", "--backup", &backup])));
    let is_empty = plan.stage().is_none() && plan.blockers.is_empty();
    if is_empty && had_succeeded {
        host.release_lease().await;
        show(args.output, format!("{heading}\nAlready complete: nothing is left to remove.\n{undo}"))?;
        let status = RequestStatus { phase: Some(Phase::Succeeded), record: Some(backup), ..RequestStatus::default() };
        return conclude(args.output, status);
    }
    let resuming = if teardown.has_started() { "\nResuming from the backup. This is what is left:\n" } else { "" };
    show(args.output, heading + resuming + &render::plan::text(&plan, &spec, false))?;
    if (!plan.blockers.is_empty() && !teardown.has_started()) || spec.dry_run {
        let phase = Some(if spec.dry_run { Phase::Planned } else { Phase::Planning });
        conclude(args.output, RequestStatus { phase, plan: Some(plan.summary()), ..RequestStatus::default() })?;
        if spec.dry_run {
            note("The request has dryRun: true, so it stops here.");
        }
        return unless_blocked(&plan);
    }
    host.live.knows_of(plan.blockers.iter().chain(&plan.stuck));
    if args.yes || is_empty {
        teardown.proceed_with(plan);
    } else {
        confirm(&format!("Remove {} from {title}?", counted(plan.remaining(), "object")))?;
        teardown.insist_on(&plan);
    }

    let stop = interrupted()?;
    let timeout = async {
        match args.timeout {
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
    match args.output {
        Output::Json => print_json(status)?,
        Output::Text if teardown.has_started() => print(render::status::ending(status))?,
        Output::Text => {}
    }
    if teardown.has_started() {
        show(args.output, format!("\n{undo}"))?;
    }
    ended?;
    match status.phase() {
        Phase::Succeeded => Ok(()),
        Phase::Skipped => Err(nothing_found()),
        _ if !args.yes && status.blockers().iter().any(|blocker| blocker.reason == Reason::PlanChanged) => {
            Err(Failure::Unfinished("the plan changed while you read it; nothing was changed, so run it again".into()))
        }
        _ => Err(Failure::Unfinished(status.message.clone())),
    }
}

/// With `-o json`, prints the status of a run that ends before the engine has made one.
fn conclude(output: Output, mut status: RequestStatus) -> Result<(), Failure> {
    status.conclude(&Standing::Active, Timestamp::now());
    if output == Output::Json { print_json(&status) } else { Ok(()) }
}

/// Refuses a backup that is not this request's. One whose teardown is over is set aside, so the
/// same command removes a later install. Returns whether that teardown had succeeded.
fn settle_earlier_run(
    writer: &mut RecordWriter,
    cluster_id: &str,
    name: &str,
    spec: &RequestSpec,
) -> Result<bool, Failure> {
    let Some(record) = writer.record() else { return Ok(false) };
    let refuse =
        |why: String| Err(Failure::Usage(format!("the backup {} {why}; give another --backup", writer.location())));
    if record.header.cluster != cluster_id {
        return refuse("is from another cluster".into());
    }
    if record.header.name == name && record.header.spec.target != spec.target {
        return refuse("is from another request, of the same name but another target".into());
    }
    if record.header.name != name {
        return refuse(format!("is from another request, named {}", record.header.name));
    }
    let (succeeded, restored) = (record.reached(Milestone::Succeeded), record.reached(Milestone::Restored));
    if succeeded || restored {
        writer.start_over();
    } else {
        api::check_change(&record.header.spec, spec).map_err(|refusal| Failure::Usage(refusal.to_string()))?;
    }
    Ok(succeeded && !restored)
}

fn default_backup(cluster_id: &str, name: &str, spec: &RequestSpec) -> Result<PathBuf, Failure> {
    use sha2::{Digest, Sha256};
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let state = state.ok_or(Failure::Usage("there is no home folder for the backup: give --backup".into()))?;
    let hash = Sha256::digest(serde_json::json!([cluster_id, name, spec.target]).to_string());
    Ok(state.join("teardown").join(format!("{name:.100}-{}.backup", hex::encode(&hash[..6]))))
}
