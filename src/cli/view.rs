//! `scan` and `status`.

use super::lookup::{self, look_around};
use futures::StreamExt;

use super::{
    Failure,
    args::{self, Connection, Output},
    connect::Session,
    live::{Live, reading},
    print, print_json, render,
};
use crate::{
    api::{self, Phase, RequestStatus},
    cluster::{self, Change, Depth, Query},
    controller::status_of,
    model::Obj,
};

pub async fn scan(connection: &Connection, args: args::Scan) -> Result<(), Failure> {
    let session = connection.open().await?;
    let Some(name) = args.name else {
        let scan = reading(&session.title, look_around(&session.cluster)).await?;
        return match args.output {
            Output::Json => print_json(&scan),
            Output::Text => print(render::scan::text(&scan, &session.title, args.all)),
        };
    };
    let request = lookup::request_for(&session, &name, args.namespace.as_deref()).await?;
    match args.output {
        Output::Json => print_json(&request),
        Output::Text => print(request.yaml()?),
    }
}

pub async fn status(connection: &Connection, args: args::Status) -> Result<(), Failure> {
    let Session { cluster, title, .. } = connection.open().await?;
    let query = Query::all(&api::requests()).named(&args.name).at(Depth::Whole);
    let missing = || Failure::Error(format!("there is no TeardownRequest named {} in {title}", args.name));
    let mut request = match cluster.read(&query).await {
        Err(error) if error.code() == Some(404) => None,
        result => result?,
    }
    .ok_or_else(missing)?;
    let is_watched = args.watch && !has_ended(&request);
    if args.output == Output::Text {
        let outline = if is_watched { String::new() } else { render::status::outline(&status_of(&request)) };
        print(render::status::heading(&args.name, &title) + &outline)?;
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
        Output::Text if is_watched => print(render::status::ending(&status))?,
        Output::Text => print(render::status::obstacles(&status) + &render::status::ending(&status))?,
    }
    match status.is_stalled() || status.phase() == Phase::Skipped {
        true => Err(Failure::Unfinished(format!(
            "the request is {}",
            if status.phase().is_final() { "skipped" } else { "stalled" }
        ))),
        false => Ok(()),
    }
}

fn has_ended(request: &Obj) -> bool {
    let status: RequestStatus = status_of(request);
    status.phase().is_final() || (status.phase() == Phase::Planned && status.observed_generation == request.generation)
}
