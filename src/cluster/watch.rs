use std::{io, time::Duration};

use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc, future, stream::BoxStream};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{io::AsyncBufReadExt, time::Instant};
use tokio_util::io::StreamReader;

use super::{Call, Cluster, DEADLINE, Depth, JSON, METADATA, Query};
use crate::model::{ApiError, Obj};

/// The server ends a watch after this long, so a silent connection is noticed soon after.
const LIFETIME: Duration = Duration::from_secs(240);

pub enum Change {
    /// Everything that exists now. It comes first, and again after any gap.
    Listed(Vec<Obj>),
    Applied(Obj),
    Deleted(Obj),
    /// The watch is down, and will be tried again.
    Interrupted(ApiError),
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Cluster {
    /// Follows a query until the stream is dropped. Unlike kube's watcher, its lists share our
    /// deadline, bound and back-off.
    pub fn watch(&self, query: Query) -> BoxStream<'static, Change> {
        let (mut changes, received) = mpsc::channel(256);
        let cluster = self.clone();
        let follow = async move {
            let mut delay = Duration::ZERO;
            loop {
                let began = Instant::now();
                let Err(error) = cluster.follow(&query, &mut changes).await;
                delay = match began.elapsed() > DEADLINE {
                    true => Duration::ZERO,
                    false => (delay * 2).clamp(Duration::from_millis(100), Duration::from_secs(15)),
                };
                changes.send(Change::Interrupted(error)).await.ok();
                tokio::time::sleep(delay).await;
            }
        };
        let driver = futures::stream::once(follow).filter_map(|()| future::ready(None));
        futures::stream::select(received, driver).boxed()
    }

    async fn follow(
        &self,
        query: &Query,
        changes: &mut mpsc::Sender<Change>,
    ) -> Result<std::convert::Infallible, ApiError> {
        let (objects, mut version) = self.list_with_version(query).await?;
        changes.send(Change::Listed(objects)).await.ok();
        loop {
            let began = Instant::now();
            let watched = tokio::time::timeout(LIFETIME + DEADLINE, self.watch_once(query, &mut version, changes));
            watched.await.map_err(|_| ApiError::Timeout)??;
            tokio::time::sleep_until(began + Duration::from_millis(250)).await;
        }
    }

    async fn watch_once(
        &self,
        query: &Query,
        version: &mut String,
        changes: &mut mpsc::Sender<Change>,
    ) -> Result<(), ApiError> {
        let path = query.path(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", version),
            ("timeoutSeconds", &LIFETIME.as_secs().to_string()),
        ]);
        let call = Call::get("watch", path, if query.depth == Depth::Whole { JSON } else { METADATA });
        let response = tokio::time::timeout(DEADLINE, self.open(&call)).await.map_err(|_| ApiError::Timeout)??;
        let mut lines = StreamReader::new(response.into_body().into_data_stream().map_err(io::Error::other)).lines();
        while let Some(line) = lines.next_line().await.map_err(|error| ApiError::Unreachable(error.to_string()))? {
            let event: Event = serde_json::from_str(&line)?;
            if event.r#type == "ERROR" {
                return Err(ApiError::Unreachable("the watch expired".into()));
            }
            let object = query.parse(event.object)?;
            version.clone_from(&object.resource_version);
            match event.r#type {
                "BOOKMARK" => None,
                "DELETED" => changes.send(Change::Deleted(object)).await.ok(),
                _ => changes.send(Change::Applied(object)).await.ok(),
            };
        }
        Ok(())
    }
}
