//! Finds what is made between the last look into a CRD or a namespace and its deletion. Kubernetes
//! has no "delete if empty", so such an object cannot be spared, but it can be saved.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt, TryFutureExt, TryStreamExt,
    future::{join, join_all, ready},
    stream::{self, BoxStream},
};
use tokio::time::sleep;

use crate::{
    cluster::{self, Cluster, Depth, Query},
    model::{ApiError, Kind, Obj, Object},
};

/// The API server admits new objects until its own caches have seen the deletion.
const ADMISSION_LAG: Duration = Duration::from_millis(100);

/// An error means that some objects may have been missed.
pub type Latecomers = BoxStream<'static, Result<Vec<Obj>, ApiError>>;

/// Set up before the first try to delete, since a try whose answer is lost may have taken effect.
pub struct Lookout {
    /// What is watched: a CRD's kind, or a namespace itself.
    query: Query,
    since: String,
    events: BoxStream<'static, Result<Obj, ApiError>>,
    /// For a namespace, the lists of its contents.
    contents: Option<Vec<Query>>,
}

impl Lookout {
    /// Nothing, if the kind has objects now.
    pub async fn on_kind(cluster: &Cluster, kind: &Arc<Kind>) -> Result<Option<Self>, ApiError> {
        let (objects, since) = cluster.list_with_version(&Query::all(kind)).await?;
        if !objects.is_empty() {
            return Ok(None);
        }
        Self::begin(cluster, Query::all(kind).at(Depth::Whole), since, None).await.map(Some)
    }

    pub async fn on_namespace(cluster: &Cluster, namespace: &Object, kinds: &[Arc<Kind>]) -> Result<Self, ApiError> {
        let query = Query::of(namespace);
        let contents = kinds.iter().map(|kind| Query::all(kind).within(&namespace.name).at(Depth::Whole));
        let contents = Some(contents.collect());
        let watching = async {
            let (_, since) = cluster.list_with_version(&query).await?;
            Self::begin(cluster, query.clone(), since, contents.clone()).await
        };
        match watching.await {
            // A tenant has only the answer to the delete to go by.
            Err(error) if error.is_forbidden() => {
                Ok(Self { query, since: String::new(), events: stream::iter([Err(error)]).boxed(), contents })
            }
            lookout => lookout,
        }
    }

    /// Spares a namespace's lookout the wait for this news.
    pub fn told_of(mut self, current: &Obj) -> Self {
        if self.contents.is_some() && current.is_terminating() {
            self.events = stream::iter([Ok(current.clone())]).boxed();
        }
        self
    }

    async fn begin(
        cluster: &Cluster,
        query: Query,
        since: String,
        contents: Option<Vec<Query>>,
    ) -> Result<Self, ApiError> {
        Ok(Self { events: cluster::watch_from(cluster, &query, &since).await?, query, since, contents })
    }

    /// To be polled from the moment of the deletion. The watch lasts until `stage_end`, by when the
    /// CRD or namespace itself has been seen to go.
    pub fn report(self, cluster: &Cluster, stage_end: impl Future<Output = ()> + Send + 'static) -> Latecomers {
        let (Self { query, since, events, contents }, cluster) = (self, cluster.clone());
        let watcher = cluster.clone();
        let again = async move { cluster::watch_from(&watcher, &query, &since).await };
        let events = with_second_try(events, again.try_flatten_stream().boxed());
        let events = events.take_until(join(stage_end, sleep(ADMISSION_LAG)));
        let Some(contents) = contents else { return events.try_ready_chunks(500).map_err(|chunk| chunk.1).boxed() };
        let deletion = events.try_filter(|namespace| ready(namespace.is_terminating())).take(1);
        let lists =
            deletion.map_ok(move |it| list_twice(cluster.clone(), contents.clone(), it.resource_version.clone()));
        lists.map_ok(|lists| lists.map(stream::iter).flatten_stream()).try_flatten().boxed()
    }
}

/// Goes on with `second` in place of the first error.
fn with_second_try<T: Send + 'static>(
    first: BoxStream<'static, Result<T, ApiError>>,
    second: BoxStream<'static, Result<T, ApiError>>,
) -> impl futures::Stream<Item = Result<T, ApiError>> {
    stream::unfold((first, Some(second)), |(mut current, mut spare)| async move {
        loop {
            match (current.next().await?, spare.take()) {
                (Err(_), Some(second)) => current = second,
                (item, spare) => return Some((item, (current, spare))),
            }
        }
    })
}

/// The list as of the deletion still shows what Kubernetes has removed since. An aggregated API counts
/// its versions apart.
async fn list_twice(cluster: Cluster, queries: Vec<Query>, version: String) -> Vec<Result<Vec<Obj>, ApiError>> {
    let past = queries.iter().filter(|query| !query.kind.is_aggregated).map(|query| query.clone().at_version(&version));
    let past: Vec<_> = past.collect();
    let (mut lists, ()) = tokio::join!(join_all(past.iter().map(|it| cluster.list(it))), sleep(ADMISSION_LAG));
    lists.extend(join_all(queries.iter().map(|query| cluster.list(query))).await);
    // A kind whose CRD has gone in the same run cannot be listed, and has no objects.
    lists.retain(|list| !list.as_ref().is_err_and(|error| error.code() == Some(404)));
    let (found, failed): (Vec<_>, Vec<_>) = lists.into_iter().partition(Result::is_ok);
    [Ok(found.into_iter().flatten().flatten().collect())].into_iter().chain(failed).collect()
}
