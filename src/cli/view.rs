//! `scan` and `status`.

use std::collections::BTreeMap;

use futures::StreamExt;

use super::{
    Failure,
    args::{self, Connection, FailOn, Output, ReportOutput},
    connect::Session,
    live::{Live, reading},
    lookup::{self, look_around},
    print, print_json, records, render,
};
use crate::{
    api::{self, Phase, RequestStatus},
    cluster::{self, Change, Cluster, Depth, Query},
    controller::status_of,
    model::Obj,
    observe,
    record::{FileStore, RecordWriter, Store},
    report::statement::{Log, Statement},
    text::counted,
};

pub async fn scan(connection: &Connection, args: args::Scan) -> Result<(), Failure> {
    let session = connection.open().await?;
    let Some(name) = &args.name else {
        return audit(&session, &args).await;
    };
    let request = lookup::request_for(&session, name, args.namespace.as_deref()).await?;
    match args.output {
        Output::Json => print_json(&request),
        Output::Text => print(request.yaml()?),
    }
}

async fn audit(session: &Session, args: &args::Scan) -> Result<(), Failure> {
    let Session { cluster, title, context, .. } = session;
    let look =
        async { tokio::try_join!(look_around(cluster, args.namespace.as_deref()), observe::cluster_id(cluster)) };
    let (scan, uid) = reading(title, look).await?;
    match args.output {
        Output::Json => {
            let mut document = serde_json::json!(scan);
            document["cluster"] = serde_json::json!({"context": context, "server": cluster.url(), "uid": (uid != cluster.url()).then_some(uid)});
            print_json(&document)
        }
        Output::Text => print(render::scan::text(&scan, title, args.all)),
    }?;
    let sure = scan.leftovers.iter().filter(|leftover| leftover.sure).count();
    let counts = [(FailOn::Stuck, scan.stuck.len(), "stuck"), (FailOn::Leftovers, sure, "surely left behind")];
    let found = counts.into_iter().filter(|(what, count, _)| *count > 0 && args.fail_on.contains(what));
    match found.map(|(_, count, how)| format!("{} {how}", counted(count, "object"))).collect::<Vec<_>>().join(", and ")
    {
        found if !found.is_empty() => Err(Failure::Unfinished(format!("found {found}"))),
        _ if scan.is_partial && !args.fail_on.is_empty() => {
            Err(Failure::Unfinished("listing some kinds is not allowed, so something may have been missed".into()))
        }
        _ => Ok(()),
    }
}

pub async fn report(connection: &Connection, args: args::Report) -> Result<(), Failure> {
    let args::Source { name, backup, namespace } = args.source;
    let mut earlier = Vec::new();
    let store = match backup {
        Some(path) => Store::File(FileStore::new(path)),
        None => {
            let cluster = connection.open().await?.cluster;
            let (newest, others) = records::stores(&cluster, &name.unwrap_or_default(), namespace).await?;
            earlier.extend(others.iter().map(|store| store.location()));
            Store::Secrets(Box::new(newest))
        }
    };
    let mut log = Log::default();
    let writer = RecordWriter::open(store, |entry| log.add(entry)).await?;
    let record =
        writer.record().ok_or_else(|| Failure::Error(format!("there is no backup at {}", writer.location())))?;
    let mut statement = Statement::of_record(record, log);
    let left_out = earlier.iter().map(|it| format!("What an earlier request of this name did is in the backup {it}."));
    statement.not_recorded.extend(left_out);
    match args.output {
        ReportOutput::Text => print(render::statement::text(&statement)),
        ReportOutput::Json => print_json(&statement),
        ReportOutput::Markdown => print(render::statement::markdown(&statement)),
    }
}

pub async fn status(connection: &Connection, args: args::Status) -> Result<(), Failure> {
    let Session { cluster, title, .. } = connection.open().await?;
    let Some(name) = &args.name else { return list_requests(&cluster, &title, args.output).await };
    let query = Query::all(&api::requests()).named(name).at(Depth::Whole);
    let missing = || Failure::Error(format!("there is no TeardownRequest named {name} in {title}"));
    let mut request = records::read_request(&cluster, name).await?.ok_or_else(missing)?;
    let is_watched = args.watch && !has_ended(&request);
    if args.output == Output::Text {
        let outline = if is_watched { String::new() } else { render::status::outline(&status_of(&request), args.all) };
        print(render::status::heading(name, &title) + &outline)?;
    }
    if is_watched {
        let (mut live, mut changes) = (Live::new(args.output), cluster::watch(&cluster, query));
        live.show(&status_of(&request));
        while !has_ended(&request) {
            request = match changes.next().await {
                Some(Change::Listed(mut found)) => found.pop().ok_or_else(missing)?,
                Some(Change::Applied(request)) => request,
                Some(Change::Interrupted(_)) => continue,
                Some(Change::Deleted(_)) | None => return Err(missing()),
            };
            live.show(&status_of(&request));
        }
        live.finish();
    }
    let status = status_of(&request);
    match args.output {
        Output::Json => print_json(&status)?,
        Output::Text if is_watched => print(render::status::ending(&status, args.all))?,
        Output::Text => {
            print(render::status::obstacles(&status, args.all) + &render::status::ending(&status, args.all))?
        }
    }
    match status.is_stalled() || status.phase() == Phase::Skipped {
        true => Err(Failure::Unfinished(format!(
            "the request is {}",
            if status.phase().is_final() { "skipped" } else { "stalled" }
        ))),
        false => Ok(()),
    }
}

async fn list_requests(cluster: &Cluster, title: &str, output: Output) -> Result<(), Failure> {
    let requests = match cluster.list(&Query::all(&api::requests()).at(Depth::Whole)).await {
        Err(error) if error.code() == Some(404) => {
            return Err(Failure::Error(format!("the operator is not installed in {title}")));
        }
        requests => requests?,
    };
    let statuses: BTreeMap<_, _> = requests.iter().map(|request| (&request.name, status_of(request))).collect();
    let row = |(name, status): (&&String, &RequestStatus)| {
        let state = if status.state.is_empty() { format!("{:?}", status.phase()) } else { status.state.clone() };
        render::paragraph("", &format!("{name}  {state}")) + &render::paragraph("  ", &status.message)
    };
    match output {
        Output::Json => print_json(&statuses),
        Output::Text if statuses.is_empty() => print(format!("There is no TeardownRequest in {title}.")),
        Output::Text => print(format!("Cluster: {title}\n\n{}", statuses.iter().map(row).collect::<String>())),
    }
}

fn has_ended(request: &Obj) -> bool {
    let status: RequestStatus = status_of(request);
    status.phase().is_final() || (status.phase() == Phase::Planned && status.observed_generation == request.generation)
}
