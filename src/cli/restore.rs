//! `restore`.

use serde_json::json;

use super::{
    Failure,
    args::{self, Connection, Output},
    ask::confirm,
    connect::{Session, catalog},
    interrupted,
    live::{bar, reading},
    print_json,
    records::{self, Records},
    render, show,
};
use crate::{
    cluster, observe,
    record::{Entry, FileStore, Milestone, Store},
    restore,
    text::counted,
};

pub async fn restore(connection: &Connection, args: args::Restore) -> Result<(), Failure> {
    let Session { cluster, title, .. } = connection.open().await?;
    let Records { latest: mut writer, unfinished, backup, note } = match args.source.backup {
        Some(path) => {
            let (latest, backup) = restore::open(Store::File(FileStore::new(path))).await?;
            Records { latest, unfinished: Vec::new(), backup, note: None }
        }
        None => records::of_request(&cluster, &args.source.name.unwrap_or_default(), args.source.namespace).await?,
    };
    let location = writer.location();
    let record = writer.record().ok_or_else(|| Failure::Error(format!("there is no backup at {location}")))?;
    let (cluster_id, catalog) = tokio::try_join!(observe::cluster_id(&cluster), catalog(&cluster, &[]))?;
    if record.header.cluster != cluster_id {
        return Err(Failure::Usage(format!("the backup {location} is from another cluster than {title}")));
    }
    let mut plan = reading(&title, restore::survey(&cluster, &backup, &catalog)).await?;
    plan.notes.extend(note);
    show(args.output, render::restore::plan(&plan, &record.header, &title))?;

    let creations = plan.creation_count();
    if args.dry_run {
        super::note("This is a dry run, so it stops here.");
        return if args.output == Output::Json {
            print_json(&as_json(&plan, &restore::Outcome::default()))
        } else {
            Ok(())
        };
    }
    let has_writes = creations + plan.undos.len() > 0;
    if has_writes && !args.yes {
        confirm(&format!("Make {} to {title}?", counted(creations + plan.undos.len(), "change")))?;
    }
    // Once anything is back, resuming the teardown from this record would miss it.
    if has_writes && !record.is_closed() {
        writer.append(vec![Entry::Milestone(Milestone::Restored)]).await?;
    }
    for mut earlier in
        unfinished.into_iter().filter(|it| has_writes && it.record().is_some_and(|record| !record.is_closed()))
    {
        earlier.append(vec![Entry::Milestone(Milestone::Restored), Entry::RestoredWith(location.clone())]).await?;
    }
    let bar = bar().with_message("Restoring");
    bar.set_length(creations as u64);
    let stop = interrupted()?;
    let mut outcome = tokio::select! {
        outcome = restore::run(&cluster, &plan, args.start_anyway, |made| bar.inc(made as u64)) => outcome,
        () = stop => return Err(Failure::Unfinished("interrupted; the same command resumes".into())),
    };
    bar.finish_and_clear();

    if !outcome.put_back.is_empty() {
        let (by, uids) =
            (cluster::whoami(&cluster).await.map(|user| user.username), std::mem::take(&mut outcome.put_back));
        if let Err(error) = writer.append(vec![Entry::PutBack { at: cluster.now(), by, uids }]).await {
            tracing::warn!("a report will not show this restore: {error}");
        }
    }
    let restore::Outcome { failed, overtaken, held_back, .. } = &outcome;
    let meanwhile = render::findings("Changed by others meanwhile", overtaken, overtaken.len(), false);
    show(args.output, meanwhile + &render::restore::ending(&plan, failed, *held_back))?;
    plan.overtaken.extend(overtaken.iter().cloned());
    if args.output == Output::Json {
        print_json(&as_json(&plan, &outcome))?;
    }
    match (failed.len(), plan.pending.len()) {
        (0, 0) if plan.overtaken.is_empty() => Ok(()),
        (0, 0) => Err(Failure::Unfinished(format!(
            "{} could not be put back without overwriting what others have done",
            counted(plan.overtaken.len(), "object")
        ))),
        (0, pending) => Err(Failure::Unfinished(format!("{} cannot be restored yet", counted(pending, "object")))),
        (failed, _) => Err(Failure::Error(format!(
            "{} could not be restored; the same command tries again",
            counted(failed, "object")
        ))),
    }
}

fn as_json(plan: &restore::Restoration, outcome: &restore::Outcome) -> serde_json::Value {
    json!({
        "planned": plan.creation_count(),
        "lifted": plan.undos.len(),
        "present": plan.present,
        "failed": outcome.failed,
        "heldBack": outcome.held_back,
        "pending": plan.pending,
        "overtaken": plan.overtaken,
        "lost": plan.lost,
        "notes": plan.notes,
    })
}
