//! Waiting, by watches: for objects to go, and for reasons to plan again.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    future::pending,
    time::Duration,
};

use futures::{
    StreamExt,
    future::join,
    stream::{BoxStream, SelectAll, select_all},
};

use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use crate::{
    cluster::{self, Change, Cluster, Depth, Query},
    model::{Obj, Object, Uid, Wake},
};

/// How long a change to a status alone may go unheeded, where it is unlikely to matter.
const STATUS_LAG: Duration = Duration::from_secs(120);

/// Returns once any of these differs from what the plan saw.
pub async fn woken(cluster: &Cluster, wakes: &[Wake]) {
    let (has_changed, lag_end) = (&Notify::new(), Instant::now() + STATUS_LAG);
    let watches = wakes.iter().map(|wake| {
        let query = Query::all(&wake.kind).maybe_within(wake.namespace.as_deref()).maybe_named(wake.name.as_deref());
        let depth = if wake.ignores_status_of.is_some() { Depth::Whole } else { Depth::Metadata };
        let matters = move |now: Option<&Obj>| {
            has_changed.notify_one();
            !wake.ignores_status_of.as_ref().zip(now).is_some_and(|(before, now)| before.differs_only_in_status(now))
        };
        cluster::watch(cluster, query.at(depth)).map(move |change| match change {
            Change::Listed(objects) => Wake::state(&objects) != wake.seen && matters(objects.first()),
            Change::Applied(object) => matters(Some(&object)),
            Change::Deleted(_) => true,
            Change::Interrupted(_) => false,
        })
    });
    tokio::select! {
        () = first_true(watches) => {}
        _ = join(has_changed.notified(), sleep_until(lag_end)) => {}
    }
}

/// Returns once any of these workloads has had its spec changed, as by being scaled up.
pub async fn restarted(cluster: &Cluster, stopped: &[Obj]) {
    let is_restarted =
        |now: &Obj| stopped.iter().any(|o| o.uid == now.uid && now.generation > o.generation && !now.is_terminating());
    let places: BTreeSet<_> = stopped.iter().map(|object| Query::all(&object.kind).within(&object.namespace)).collect();
    let watches = places.into_iter().map(|query| {
        cluster::watch(cluster, query).map(move |change| match change {
            Change::Listed(objects) => objects.iter().any(is_restarted),
            Change::Applied(object) => is_restarted(&object),
            Change::Deleted(_) | Change::Interrupted(_) => false,
        })
    });
    first_true(watches).await;
}

async fn first_true(streams: impl Iterator<Item = impl futures::Stream<Item = bool> + Unpin>) {
    if !select_all(streams).any(std::future::ready).await {
        pending().await
    }
}

/// Follows the objects that jobs wait for. A kind is watched only once something of it lingers.
pub struct Waits<'a> {
    cluster: &'a Cluster,
    changes: SelectAll<BoxStream<'static, (usize, Change)>>,
    by_query: HashMap<Query, usize>,
    watches: Vec<Watched<'a>>,
    began: Instant,
}

#[derive(Default)]
struct Watched<'a> {
    /// The UIDs that exist, once the first list has come.
    alive: Option<HashSet<Uid>>,
    /// By UID: the object as planned, and the jobs that wait for it.
    waiting: HashMap<&'a str, (&'a Object, Vec<usize>)>,
}

#[derive(Default)]
pub struct News {
    /// Jobs whose object has gone.
    pub finished: Vec<usize>,
    /// Something that is waited for has changed in a way that may change its diagnosis.
    pub stirred: bool,
}

impl<'a> Waits<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            changes: SelectAll::new(),
            by_query: HashMap::new(),
            watches: Vec::new(),
            began: Instant::now(),
        }
    }

    /// False if the object is known to be gone already.
    pub fn add(&mut self, query: Query, object: &'a Object, job: usize) -> bool {
        let index = *self.by_query.entry(query).or_insert_with_key(|query| {
            let index = self.watches.len();
            self.watches.push(Watched::default());
            self.changes.push(cluster::watch(self.cluster, query.clone()).map(move |change| (index, change)).boxed());
            index
        });
        let watched = &mut self.watches[index];
        let may_exist = watched.alive.as_ref().is_none_or(|alive| alive.contains(&object.uid));
        if may_exist {
            watched.waiting.entry(&object.uid).or_insert((object, Vec::new())).1.push(job);
        }
        may_exist
    }

    pub async fn next(&mut self) -> News {
        let Some((index, change)) = self.changes.next().await else { return pending().await };
        let Watched { alive, waiting } = &mut self.watches[index];
        let has_changed = |now: &Obj| {
            waiting.get(&*now.uid).is_some_and(|(then, _)| {
                // Without a status subresource, a change of status counts as a generation too.
                (&then.finalizers, &then.owners, then.deleted) != (&now.finalizers, &now.owners, now.deleted)
                    || (then.body.is_some() && then.annotations != now.annotations)
                    || (then.generation != now.generation && self.began.elapsed() > STATUS_LAG)
            })
        };
        let mut news = News::default();
        match change {
            Change::Listed(objects) => {
                news.stirred = objects.iter().any(has_changed);
                let alive = alive.insert(objects.iter().map(|object| object.uid.clone()).collect());
                news.finished
                    .extend(waiting.extract_if(|uid, _| !alive.contains(*uid)).flat_map(|(_, (_, jobs))| jobs));
            }
            Change::Applied(object) => news.stirred = has_changed(&object),
            Change::Deleted(object) => {
                alive.as_mut().map(|alive| alive.remove(&object.uid));
                news.finished.extend(waiting.remove(&*object.uid).into_iter().flat_map(|(_, jobs)| jobs));
            }
            // The kind itself has gone, or may not be watched, so only a new observation can tell more.
            Change::Interrupted(error) => {
                news.stirred = matches!(error.code(), Some(401 | 403 | 404)) && !waiting.is_empty()
            }
        }
        news
    }
}
