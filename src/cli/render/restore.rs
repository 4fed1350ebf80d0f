use std::collections::BTreeMap;

use console::style;

use super::{findings, paragraph, plan::label, tally_line};
use crate::{
    api::Finding,
    backup::Header,
    restore::Restoration,
    text::{counted, inert},
};

pub fn plan(plan: &Restoration, header: &Header, cluster: &str) -> String {
    let taken = header.started.strftime("%Y-%m-%d %H:%M:%S UTC");
    let mut text = format!(
        "Backup:  {}, taken {taken}\nCluster: {}\n\n",
        style(inert(&header.name)).bold(),
        style(cluster).bold()
    );
    let mut waves: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for creation in plan.creations.values().flatten() {
        waves.entry(creation.wave).or_default().push(&*creation.object.kind.kind);
    }
    text.extend(
        waves
            .into_values()
            .map(|kinds| tally_line(&format!("  {} ", style("+ create      ").green()), kinds.into_iter())),
    );
    let mut undos: BTreeMap<_, Vec<_>> = BTreeMap::new();
    plan.undos.iter().for_each(|undo| undos.entry(undo.change.action).or_default().push(&*undo.object.kind.kind));
    for (action, kinds) in undos {
        text +=
            &tally_line(&format!("  {} ", style(format!("~ undo {:<7}", label(action))).yellow()), kinds.into_iter());
    }
    if plan.present > 0 {
        text += &format!("  = leave        {} that exist\n", counted(plan.present, "object"));
    }
    text += &findings("Cannot be brought back", &plan.lost, plan.lost.len(), false);
    text += &findings("Cannot be brought back yet", &plan.pending, plan.pending.len(), false);
    text.extend(plan.notes.iter().map(|note| "\n".to_owned() + &paragraph("! ", note)));
    text
}

pub fn ending(plan: &Restoration, failed: &[Finding]) -> String {
    let made: usize = plan.creations.values().map(Vec::len).sum();
    match failed {
        [] => format!(
            "\n{} {}, and took back {}.\n",
            style("Restored").green().bold(),
            counted(made, "object"),
            counted(plan.undos.len(), "change")
        ),
        _ => findings("Failed", failed, failed.len(), false),
    }
}
