//! `restore`.

use serde_json::{Value, json};

use super::{
    Failure,
    args::{self, Connection, Output},
    confirm,
    connect::{Session, catalog},
    interrupted,
    invocation::as_typed,
    live::{bar, reading},
    print_json, render, show,
};
use crate::{
    api,
    cluster::{Cluster, Depth, Query},
    controller::status_of,
    observe,
    record::{Entry, FileStore, Milestone, SecretStore, Store},
    restore,
    text::{counted, shell_word},
};

pub async fn restore(connection: &Connection, args: args::Restore) -> Result<(), Failure> {
    let Session { cluster, title } = connection.open().await?;
    let store = match args.backup {
        Some(path) => Store::File(FileStore::new(path)),
        None => operators_store(&cluster, &args.name.unwrap_or_default()).await?,
    };
    let (mut writer, saved) = restore::open(store).await?;
    let location = writer.location();
    let record = writer.record().ok_or_else(|| Failure::Error(format!("there is no backup at {location}")))?;
    let (cluster_id, catalog) = tokio::try_join!(observe::cluster_id(&cluster), catalog(&cluster, &[]))?;
    if record.header.cluster != cluster_id {
        return Err(Failure::Usage(format!("the backup {location} is from another cluster than {title}")));
    }
    let plan = reading(&title, restore::survey(&cluster, &saved, record, &catalog)).await?;
    show(args.output, render::restore::plan(&plan, &record.header, &title))?;

    let creations = plan.creation_count();
    let has_writes = creations + plan.undos.len() > 0;
    if has_writes && !args.yes {
        confirm(&format!("Make {} to {title}?", counted(creations + plan.undos.len(), "change")))?;
    }
    // Once anything is back, resuming the teardown from this record would miss it.
    if has_writes && !record.reached(Milestone::Restored) && !record.reached(Milestone::Succeeded) {
        writer.append(vec![Entry::Milestone(Milestone::Restored)]).await?;
    }
    let bar = bar().with_message("Restoring");
    bar.set_length(creations as u64);
    let stop = interrupted()?;
    let restore::Outcome { failed, held_back } = tokio::select! {
        outcome = restore::run(&cluster, &plan, args.start_anyway, || bar.inc(1)) => outcome,
        () = stop => return Err(Failure::Unfinished("interrupted; the same command resumes".into())),
    };
    bar.finish_and_clear();

    show(args.output, render::restore::ending(&plan, &failed, held_back))?;
    if args.output == Output::Json {
        print_json(&json!({
            "planned": creations, "lifted": plan.undos.len(), "present": plan.present,
            "failed": failed, "heldBack": held_back, "pending": plan.pending, "lost": plan.lost, "notes": plan.notes,
        }))?;
    }
    match (failed.len(), plan.pending.len()) {
        (0, 0) => Ok(()),
        (0, pending) => Err(Failure::Unfinished(format!("{} cannot be restored yet", counted(pending, "object")))),
        (failed, _) => Err(Failure::Error(format!(
            "{} could not be restored; the same command tries again",
            counted(failed, "object")
        ))),
    }
}

async fn operators_store(cluster: &Cluster, name: &str) -> Result<Store, Failure> {
    let request = match cluster.read(&Query::all(&api::requests()).named(name).at(Depth::Whole)).await {
        Err(error) if error.code() == Some(404) => None,
        result => result?,
    };
    if let Some(request) = &request {
        let status = status_of(request);
        let is_paused = request.parse::<Value>().is_some_and(|request| request["spec"]["suspend"] == true);
        if status.record.is_some() && !status.phase().is_final() && !is_paused {
            let suspend =
                format!("kubectl patch tdr {} --type merge -p '{{\"spec\":{{\"suspend\":true}}}}'", shell_word(name));
            return Err(Failure::Unfinished(format!(
                "the request is still running; pause it first: {}",
                as_typed(&suspend)
            )));
        }
    }
    let store = SecretStore::find(cluster, name, request.as_ref().map(|request| &*request.uid)).await?;
    let none = format!("the operator has no record of a request named {name}; for a backup file, give --backup");
    Ok(Store::Secrets(Box::new(store.ok_or(Failure::Error(none))?)))
}
