//! Deletes an object only at a version that the record holds.

use futures::future::try_join_all;
use serde_json::json;

use super::{
    last_look::ready_contents,
    latecomers::Lookout,
    perform::{Attempt, Effect},
};
use crate::{
    cluster::Propagation,
    model::{ApiError, Contents, Deletion, builtin},
};

/// An object that changes faster than the record can be written is, after this many conflicts, saved
/// just after its deletion. The record holds a slightly older version meanwhile.
const SAVE_FIRST_TRIES: usize = 3;
/// After this many, a deletion that may run cleanups is held to the UID alone.
const EXACT_TRIES: usize = 6;

pub async fn delete(attempt: &mut Attempt<'_, '_>, deletion: &Deletion) -> Result<Effect, ApiError> {
    let (cluster, saver) = (attempt.cluster, attempt.saver);
    let is_unsaved = saver.lacks(&attempt.seen.read).await;
    if is_unsaved && attempt.seen.read.body.is_none() && !attempt.reread().await? {
        return Ok(Effect::Done);
    }
    let (planned, current) = (attempt.planned, &attempt.seen.current);
    let must_strip = current.finalizers.iter().any(|finalizer| deletion.strip.contains(finalizer));
    if must_strip && attempt.has_stripped && deletion.controller_stopped {
        return Ok(Effect::CameBack);
    }
    let is_new = |name: &String| !planned.finalizers.contains(name) && !builtin::is_kubernetes_finalizer(name);
    if deletion.refuses_new_finalizers && current.finalizers.iter().any(is_new) {
        return Ok(Effect::Surprise);
    }

    // Otherwise an object that keeps changing would be saved again at each try that is bound to fail.
    if attempt.has_failed && (is_unsaved || !deletion.takes.is_empty()) {
        let rehearsal = match deletion.release().and_then(|release| release.merge_patch(current)) {
            Some(patch) => cluster.rehearse_patch(current, patch).await,
            None => cluster.rehearse_deletion(current).await,
        };
        // A webhook with side effects refuses every dry run with a 400.
        rehearsal.or_else(|error| {
            if error.code() == Some(400) && error.to_string().contains("dry run") || error.code() == Some(404) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
    }
    let mut unsaved = Vec::new();
    if must_strip || !current.is_terminating() {
        let now = try_join_all(deletion.takes.iter().map(|it| cluster.read_whole(it))).await?;
        unsaved.extend(
            now.into_iter().zip(&deletion.takes).filter_map(|(now, taken)| now.filter(|it| it.uid == taken.uid)),
        );
    }
    if let Contents::Namespaced { kinds, must_be_ready: true } = &deletion.contents
        && !current.is_terminating()
    {
        let Some(contents) = ready_contents(cluster, current, kinds).await? else { return Ok(Effect::Surprise) };
        unsaved.extend(contents);
    }
    if is_unsaved {
        unsaved.push(attempt.seen.read.clone());
    }
    let saves_first = attempt.conflicts < SAVE_FIRST_TRIES;
    if saves_first && !unsaved.is_empty() && !saver.save(std::mem::take(&mut unsaved)).await {
        return Ok(Effect::Unsaved);
    }
    let effect = release_and_delete(attempt, deletion, must_strip).await?;
    Ok(if unsaved.is_empty() || saver.save(unsaved).await { effect } else { Effect::Unsaved })
}

/// With the delete held to the version that the release returned, no controller ever sees the object
/// terminating with its finalizer on it.
async fn release_and_delete(
    attempt: &mut Attempt<'_, '_>,
    deletion: &Deletion,
    must_strip: bool,
) -> Result<Effect, ApiError> {
    let (cluster, was_terminating) = (attempt.cluster, attempt.seen.current.is_terminating());
    match &deletion.contents {
        _ if was_terminating => {}
        Contents::Instances(kind) => match Lookout::on_kind(cluster, kind).await {
            Ok(Some(lookout)) => attempt.lookout = Some(lookout),
            Err(error) if error.code() != Some(404) => return Err(error),
            Err(_) if !attempt.reread().await? => return Ok(Effect::Done),
            _ => return Ok(Effect::Surprise),
        },
        Contents::Namespaced { kinds, .. } => {
            attempt.lookout = Some(Lookout::on_namespace(cluster, &attempt.seen.current, kinds).await?)
        }
        Contents::None => {}
    }
    let propagation = if deletion.orphan_dependents { Propagation::Orphan } else { Propagation::Background };
    // One that is terminating would go at the release, so garbage collection must be told first.
    if was_terminating && deletion.orphan_dependents && must_strip {
        let answer = cluster.delete(&attempt.seen.current, propagation, true).await?;
        if !attempt.wrote(answer) {
            return Ok(Effect::Done);
        }
    }
    if let Some(mut patch) = deletion.release().and_then(|release| release.merge_patch(&attempt.seen.current)) {
        if patch["metadata"]["finalizers"] == json!([]) {
            // Tracking field ownership is a third of the server's cost, for an object about to go.
            patch["metadata"]["managedFields"] = json!([{}]);
        }
        let answer = cluster.patch(&attempt.seen.current, patch, true).await?;
        if !attempt.wrote(answer) {
            return Ok(Effect::Done);
        }
        attempt.has_stripped = true;
    }
    if !was_terminating {
        let exactly = deletion.refuses_new_finalizers || attempt.conflicts < EXACT_TRIES;
        let answer = cluster.delete(&attempt.seen.current, propagation, exactly).await?;
        if !attempt.wrote(answer) {
            return Ok(Effect::Done);
        }
    }
    let object = &attempt.seen.current;
    let goes_gracefully = object.is(builtin::POD) || object.is_any(&builtin::CONTAINERS);
    Ok(if object.finalizers.is_empty() && !goes_gracefully { Effect::Done } else { Effect::Lingers })
}
