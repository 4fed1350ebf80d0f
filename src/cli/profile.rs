//! `profile check`.

use std::{collections::BTreeMap, path::Path};

use super::{
    Failure,
    args::{Connection, Output},
    connect::Session,
    live::reading,
    print, print_json,
    render::paragraph,
    request_file,
};
use crate::{
    model::Snapshot,
    observe::Observer,
    profiles::{self, Catalog},
    text::{counted, some_of},
};

pub async fn check(connection: &Connection, file: &Path, output: Output) -> Result<(), Failure> {
    let objects = request_file::read_profiles(file).map_err(Failure::Usage)?;
    let (catalog, Session { cluster, title, .. }) = (Catalog::with(&objects), connection.open().await?);
    let given = || catalog.iter().filter(|(name, _)| objects.iter().any(|object| object.name == *name));
    let check =
        |snapshot: &Snapshot| given().map(|(name, it)| Ok((name, profiles::check::check(it, snapshot)?))).collect();
    let observer = Observer::new(&cluster, &catalog, Vec::new());
    let (snapshot, mismatches): (_, BTreeMap<_, _>) = reading(&title, observer.ask(check)).await?;

    let mut text = String::new();
    for (name, mismatches) in &mismatches {
        text += &paragraph(
            "",
            &match mismatches.len() {
                0 => format!("Everything in the profile {name} matches something in {title}."),
                count => format!("The profile {name} has {} with no match in {title}:", counted(count, "part")),
            },
        );
        text.extend(mismatches.iter().map(|it| paragraph("  ", &it.field) + &paragraph("    ", &it.problem)));
    }
    let unread: Vec<_> = snapshot.listings().filter(|it| !it.is_complete()).map(|it| it.kind.resource()).collect();
    if !unread.is_empty() {
        tracing::warn!("{} cannot be listed, so a match there is missed", crate::text::inert(&some_of(unread)));
    }
    if output == Output::Json { print_json(&mismatches) } else { print(text) }?;
    match mismatches.values().map(Vec::len).sum() {
        0 => Ok(()),
        count => Err(Failure::Unfinished(format!("{} matched nothing", counted(count, "part")))),
    }
}
