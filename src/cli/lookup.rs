//! From a name that a person types to the least destructive request for it.

use std::sync::Arc;

use futures::future::join_all;

use super::{
    Failure,
    connect::{Session, catalog},
    live::reading,
};
use crate::{
    cluster::{self, Cluster},
    model::{ApiError, Kind, Obj, Object, Wanted, builtin},
    observe::Observer,
    scan::{Scan, Suggestion},
    text::{nearest, some_of},
};

pub async fn look_around(cluster: &Cluster, namespace: Option<&str>) -> Result<Scan, ApiError> {
    let catalog = catalog(cluster, &[]).await?;
    let observer = Observer::new(cluster, &catalog, Vec::from_iter(namespace.map(String::from)));
    let snapshot = observer.observe(None, None, |_| Wanted::default()).await?;
    if let Some(error) =
        snapshot.listing(builtin::CRD).and_then(|crds| crds.error.clone()).filter(|_| namespace.is_none())
    {
        return Err(error);
    }
    Ok(observer.satisfy(snapshot, |snapshot| crate::scan::scan(snapshot, &catalog, namespace)).await?.1)
}

/// A name that matches nothing is bad usage.
pub async fn request_for(session: &Session, name: &str, namespace: Option<&str>) -> Result<Suggestion, Failure> {
    if let Some((kind, rest)) = name.split_once('/').filter(|(kind, _)| !kind.contains(':')) {
        let (given, name) = rest.split_once('/').map_or((None, rest), |(namespace, name)| (Some(namespace), name));
        if given.zip(namespace).is_some_and(|(given, flag)| given != flag) {
            return Err(Failure::Usage(format!("{rest} and --namespace name different namespaces")));
        }
        return Ok(Suggestion::for_object(
            &reading(&session.title, find(session, kind, given.or(namespace), name)).await?,
        ));
    }
    let scan = reading(&session.title, look_around(&session.cluster, namespace)).await?;
    scan.request(name).ok_or_else(|| {
        let names = scan.names();
        let hint = match nearest(name, names.iter().map(String::as_str)) {
            Some(near) => format!("; did you mean {near}?"),
            None if names.is_empty() => "; for an object or a namespace, write KIND/NAME".into(),
            None => format!("; there is {}", some_of(&names)),
        };
        Failure::Usage(format!("scan finds nothing named {name}{hint}"))
    })
}

/// It takes only the right to read that one object, so that a tenant can use it.
async fn find(session: &Session, word: &str, namespace: Option<&str>, name: &str) -> Result<Obj, Failure> {
    let served: Vec<_> = cluster::discover(&session.cluster).await?.kinds.into_values().collect();
    let kinds: Vec<_> = served.iter().filter(|versions| versions.iter().any(|kind| is_spelled(kind, word))).collect();
    if kinds.is_empty() {
        let near = nearest(word, served.iter().flatten().map(|kind| &*kind.kind));
        let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Err(Failure::Usage(format!("the cluster has no kind {word}{hint}")));
    }
    let wanted = |kind: &Arc<Kind>| {
        let namespace = if kind.namespaced { namespace.unwrap_or(&session.namespace) } else { "" };
        Object { kind: kind.clone(), namespace: namespace.into(), name: name.into(), ..Object::default() }
    };
    let reads = kinds.iter().map(|versions| read(&session.cluster, versions.iter().map(wanted)));
    let found: Vec<_> = join_all(reads).await.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
    match &found[..] {
        [object] => Ok(object.clone()),
        [] => Err(Failure::Usage(format!("there is no {} in {}", wanted(&kinds[0][0]), session.title))),
        several => {
            let kinds = some_of(several.iter().map(|object| object.kind.resource()));
            Err(Failure::Usage(format!("several kinds have an object {name}: write one of {kinds}")))
        }
    }
}

/// At the first version that needs no working conversion.
async fn read(cluster: &Cluster, versions: impl Iterator<Item = Object>) -> Result<Option<Obj>, ApiError> {
    let mut answer = Ok(None);
    for object in versions {
        answer = cluster.read_whole(&object).await;
        if !answer.as_ref().is_err_and(ApiError::is_failed_conversion) {
            break;
        }
    }
    answer
}

/// As `pvc`, `widgets.example.com` or `Widget.v1.example.com`.
fn is_spelled(kind: &Kind, word: &str) -> bool {
    let Some((name, group)) = word.split_once('.') else { return kind.answers_to(word) };
    kind.answers_to(name) && (group == kind.group || group.split_once('.') == Some((&kind.version, &kind.group)))
}
