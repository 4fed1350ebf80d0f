use std::collections::BTreeMap;

use console::style;

use super::{FEW, findings, paragraph, tally_line};
use crate::{
    api::Finding,
    record::{Action, Header},
    restore::Restoration,
    text::{counted, inert},
};

fn opposite(action: Action) -> &'static str {
    match action {
        Action::Suspend => "resume",
        Action::Resume => "suspend",
        Action::Stop => "start",
        Action::Detach => "give back its owner",
        Action::Seal => "let it take new objects",
        Action::RemoveFinalizers => "give back its finalizer",
        Action::Unmark | Action::Untrack => "give back its labels",
        Action::HandOver => "hand its fields back",
        _ => "change back",
    }
}

pub fn plan(plan: &Restoration, header: &Header, cluster: &str) -> String {
    let taken = header.started.strftime("%Y-%m-%d %H:%M:%S UTC");
    let mut text = format!(
        "Backup:  {}, taken {taken}\nCluster: {}\n\n",
        style(inert(&header.name)).bold(),
        style(cluster).bold()
    );
    // In the order of the writes. No action stands for a creation.
    let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for creation in plan.creations.values().flatten() {
        rows.entry((creation.wave, None)).or_default().push(&creation.object);
    }
    for undo in &plan.undos {
        rows.entry((undo.wave, Some(undo.action))).or_default().push(&undo.object);
    }
    for ((_, undone), objects) in rows {
        let lead = match undone {
            None => format!("  {} ", style("+ create:").green()),
            Some(action) => format!("  {} ", style(format!("~ {}:", opposite(action))).yellow()),
        };
        if undone.is_some() && objects.len() <= FEW {
            text.extend(objects.iter().map(|object| paragraph(&lead, &object.to_string())));
        } else {
            text += &tally_line(&lead, objects.iter().map(|object| &*object.kind.kind));
        }
    }
    if plan.present > 0 {
        text += &format!("  = leave unchanged: {} already in the cluster\n", counted(plan.present, "object"));
    }
    text += &findings("Cannot be brought back", &plan.lost, plan.lost.len(), false);
    text += &findings("Changed by others since", &plan.overtaken, plan.overtaken.len(), false);
    text += &findings("Cannot be brought back yet", &plan.pending, plan.pending.len(), false);
    text += &findings("Cannot be read", &Vec::from_iter(plan.unread.values().cloned()), plan.unread.len(), false);
    text.extend(plan.notes.iter().map(|note| "\n".to_owned() + &paragraph("! ", note)));
    text
}

pub fn ending(plan: &Restoration, failed: &[Finding], held_back: usize) -> String {
    let waiting = format!(
        "The controllers and webhooks were not brought back yet ({}), since a controller that misses some of its objects may destroy what \
         they stood for. To start them all the same, give --start-anyway.",
        counted(held_back, "change")
    );
    let waiting = if held_back > 0 { format!("\n{}", paragraph("! ", &waiting)) } else { String::new() };
    if !failed.is_empty() || held_back > 0 {
        return findings("Failed", failed, failed.len(), false) + &waiting;
    }
    let made = format!("{} {}", style("Restored").green().bold(), counted(plan.creation_count(), "object"));
    match plan.undos.len() {
        0 if plan.creations.is_empty() => "\nNothing to restore.\n".into(),
        0 => format!("\n{made}.\n"),
        changes => format!("\n{made}, and undid {} to objects that had stayed.\n", counted(changes, "change")),
    }
}
