//! The pass that turns verdicts into steps. It decides nothing about what goes.

mod edits;
mod prepare;
mod probe;
mod removal;
mod repair;
mod schedule;
mod undo;
mod waits;

use self::schedule::Schedule;
use super::{decide::Fates, diagnose::Stuck, disposal::Disposals, pause::Pauses, step::Steps};

pub fn emit<'a>(fates: &Fates<'a>, pauses: &Pauses<'a>, disposals: &Disposals<'a>, stuck: &Stuck<'a>) -> Steps<'a> {
    let mut steps = Steps::default();
    repair::recreate_namespaces(fates, disposals, &mut steps);
    let stops = prepare::suspend_and_stop(fates, pauses, &mut steps);
    prepare::edit(fates, &mut steps);
    undo::of_unwanted_edits(fates, &mut steps);
    repair::crds(fates, &stops, &mut steps);
    edits::hand_over(fates, &mut steps);
    edits::entries(fates, &mut steps);
    let schedule = Schedule::of(fates, disposals);
    removal::Remover { fates, pauses, disposals, stuck, schedule: &schedule }.emit(&mut steps);
    waits::for_pollers(fates, &mut steps);
    undo::for_late_cleanups(fates, &mut steps);
    undo::on_what_stays(fates, pauses, &mut steps);
    probe::for_hidden_controllers(fates, &mut steps);
    steps
}
