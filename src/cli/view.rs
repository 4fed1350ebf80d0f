//! `scan` and `status`.

use futures::StreamExt;

use super::{
    Failure,
    args::{self, Connection, Output},
    connect::{Session, catalog},
    live::Live,
    print, print_json, render,
};
use crate::{
    api::{self, Phase, RequestStatus},
    cluster::{Change, Depth, Query},
    controller::status_of,
    model::{Obj, Wanted},
    observe::Observer,
    plan,
    text::{nearest, some_of},
};

pub async fn scan(connection: &Connection, args: args::Scan) -> Result<(), Failure> {
    let Session { cluster, title } = connection.open().await?;
    let observer = Observer { cluster: &cluster, fallback_namespaces: Vec::new() };
    let (catalog, snapshot) = tokio::try_join!(catalog(&cluster, &[]), observer.observe(None, |_| Wanted::default()))?;
    if let Some(error) = snapshot.listing(crate::model::builtin::CRD).and_then(|crds| crds.error.clone()) {
        return Err(error.into());
    }
    let (_, scan) = observer.satisfy(snapshot, |snapshot| plan::scan::scan(snapshot, &catalog)).await?;
    let Some(name) = args.name else {
        return if args.output == Output::Json { print_json(&scan) } else { print(render::scan::text(&scan, &title)) };
    };
    let names = || scan.operators.iter().map(|operator| operator.name.as_str());
    let operator = scan.operators.iter().find(|operator| operator.name == name).ok_or_else(|| {
        let hint = match nearest(&name, names()) {
            Some(near) => format!("did you mean {near}?"),
            None if scan.operators.is_empty() => "there is none".into(),
            None => format!("there is {}", some_of(names())),
        };
        Failure::Usage(format!("scan finds no operator named {name}; {hint}"))
    })?;
    match args.output {
        Output::Json => print_json(&operator.request),
        Output::Text => print(serde_saphyr::to_string(&operator.request)?),
    }
}

pub async fn status(connection: &Connection, args: args::Status) -> Result<(), Failure> {
    let Session { cluster, title } = connection.open().await?;
    let query = Query::all(&api::requests()).named(&args.name).at(Depth::Whole);
    let missing = || Failure::Error(format!("there is no TeardownRequest named {} in {title}", args.name));
    let mut request = match cluster.read(&query).await {
        Err(error) if error.code() == Some(404) => None,
        result => result?,
    }
    .filter(|_| !args.name.is_empty())
    .ok_or_else(missing)?;
    if args.output == Output::Text {
        print(render::status::heading(&args.name, &title))?;
    }
    if args.watch {
        let (mut live, mut changes) = (Live::new(args.output), cluster.watch(query));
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
        Output::Text if args.watch => print(render::status::ending(&status))?,
        Output::Text => print(render::status::phases(&status) + &render::status::ending(&status))?,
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
