//! Follows changes to the objects of a query.

use std::{borrow::Cow, fmt, io, time::Duration};

use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc, future, stream, stream::BoxStream};
use http_body_util::BodyExt;
use kube::{
    Api, Client, Resource,
    client::Body,
    core::{ApiResource, DynamicResourceScope, ObjectMeta, Status},
    runtime::watcher::{self, Event, watcher},
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::{io::AsyncBufReadExt, time::Instant};
use tokio_util::io::StreamReader;
use tower::{ServiceExt, service_fn};

use super::{
    Cluster, Depth, Query,
    call::{self, WATCH_SECONDS},
    connection::unreachable,
    layers::DEADLINE,
};
use crate::{
    backoff::Backoff,
    model::{ApiError, Obj},
    text::clip,
};

/// kube's watcher opens the next watch at once, even if the server ends each one at once.
const MIN_WATCH_INTERVAL: Duration = Duration::from_millis(250);

pub enum Change {
    /// Everything that exists now. It comes first, and again after any gap.
    Listed(Vec<Obj>),
    Applied(Obj),
    Deleted(Obj),
    /// The watch is down, and will be tried again.
    Interrupted(ApiError),
}

/// Follows a query until the stream is dropped.
pub fn watch(cluster: &Cluster, query: Query) -> BoxStream<'static, Change> {
    let (mut changes, received) = mpsc::channel(256);
    let cluster = cluster.clone();
    let keep_following = async move {
        let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(15));
        loop {
            let began = Instant::now();
            if let Err(error) = follow(&cluster, &query, &mut changes).await {
                changes.send(Change::Interrupted(error)).await.ok();
            }
            if began.elapsed() > DEADLINE {
                backoff.reset();
            }
            backoff.wait().await;
        }
    };
    let driver = stream::once(keep_following).filter_map(|()| future::ready(None));
    stream::select(received, driver).boxed()
}

/// Runs one watcher up to its first error, so that a new list follows every interruption.
async fn follow(cluster: &Cluster, query: &Query, changes: &mut mpsc::Sender<Change>) -> Result<(), ApiError> {
    call::collection(&query.kind, query.namespace.as_deref())?;
    let (client, resource) = (watcher_client(cluster, query.depth), call::api_resource(&query.kind));
    let api: Api<Item> = match &query.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &resource),
        None => Api::all_with(client, &resource),
    };
    let config = watcher::Config {
        field_selector: query.field_selector(),
        label_selector: query.labels.clone(),
        timeout: Some(WATCH_SECONDS),
        page_size: Some(query.page_size()),
        ..watcher::Config::default()
    };
    let (mut events, mut listed) = (watcher(api, config).boxed(), Vec::new());
    while let Some(event) = events.next().await {
        let change = match event {
            Ok(Event::Init) => None,
            Ok(Event::InitApply(item)) => {
                listed.extend(query.parse(&item.json)?);
                None
            }
            Ok(Event::InitDone) => Some(Change::Listed(std::mem::take(&mut listed))),
            Ok(Event::Apply(item)) => query.parse(&item.json)?.map(Change::Applied),
            Ok(Event::Delete(item)) => query.parse(&item.json)?.map(Change::Deleted),
            // An API without versions cannot be watched, so it is listed again and again.
            Err(watcher::Error::NoResourceVersion) => {
                changes.send(Change::Listed(cluster.list(query).await?)).await.ok();
                break;
            }
            Err(watcher::Error::WatchError(status)) => return Err(ended_by(&status)),
            Err(
                watcher::Error::InitialListFailed(error)
                | watcher::Error::WatchStartFailed(error)
                | watcher::Error::WatchFailed(error),
            ) => return Err(unreachable(error)),
        };
        if let Some(change) = change {
            changes.send(change).await.ok();
        }
    }
    Ok(())
}

/// A client for one watcher, whose calls pass through the same layers as any other.
fn watcher_client(cluster: &Cluster, depth: Depth) -> Client {
    let (service, mut next_watch) = (cluster.service.clone(), Instant::now());
    let send = move |request: http::Request<Body>| {
        // Lists and watches have no body.
        let (service, call) = (service.clone(), call::at(depth, request.map(|_| bytes::Bytes::new())));
        let mut delay = Duration::ZERO;
        if call::is_watch(&call) {
            delay = next_watch.saturating_duration_since(Instant::now());
            next_watch = Instant::now() + delay + MIN_WATCH_INTERVAL;
        }
        async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            service.oneshot(call).await
        }
    };
    Client::new(service_fn(send), "default")
}

/// One watch from a resourceVersion, which yields what is added, modified or deleted until the
/// server ends it. Returns once the server has accepted it.
pub async fn watch_from(
    cluster: &Cluster,
    query: &Query,
    version: &str,
) -> Result<BoxStream<'static, Result<Obj, ApiError>>, ApiError> {
    let body = cluster.service.clone().oneshot(call::watch(query, version)?).await?.into_body();
    let lines = StreamReader::new(body.into_data_stream().map_err(io::Error::other)).lines();
    let deadline = Instant::now() + Duration::from_secs(WATCH_SECONDS.into()) + DEADLINE;
    let lines = stream::try_unfold(lines, move |mut lines| async move {
        let line = tokio::time::timeout_at(deadline, lines.next_line()).await.map_err(|_| ApiError::Timeout)?;
        Ok(line.map_err(|error| ApiError::Unreachable(error.to_string()))?.map(|line| (line, lines)))
    });
    let query = query.clone();
    Ok(lines.try_filter_map(move |line| future::ready(parse_event(&query, &line))).boxed())
}

fn parse_event(query: &Query, line: &str) -> Result<Option<Obj>, ApiError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let event: Line = serde_json::from_str(line)?;
    match event.r#type {
        "ERROR" => Err(ended_by(&serde_json::from_str(event.object.get())?)),
        "BOOKMARK" => Ok(None),
        _ => query.parse(event.object),
    }
}

fn ended_by(status: &Status) -> ApiError {
    ApiError::Unreachable(format!("the watch ended: {}", clip(&status.message, 300)))
}

/// An object's text, with only the resourceVersion parsed, which is all that the watcher needs.
#[derive(Clone)]
struct Item {
    json: Box<RawValue>,
    metadata: ObjectMeta,
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Outline {
            metadata: Versioned,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Versioned {
            resource_version: Option<String>,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        // A failure here would have kube log the whole answer. `Query::parse` reports it instead.
        let resource_version =
            serde_json::from_str(json.get()).ok().and_then(|it: Outline| it.metadata.resource_version);
        Ok(Self { json, metadata: ObjectMeta { resource_version, ..ObjectMeta::default() } })
    }
}

/// Shows nothing, since it may hold a Secret.
impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Item").finish_non_exhaustive()
    }
}

impl Resource for Item {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
