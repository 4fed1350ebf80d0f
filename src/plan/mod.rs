//! Snapshot to plan. Pure: it takes data and returns the writes as values.
//!
//! The same planner runs before every stage. Work that is done leaves no step, so an empty plan
//! after a fresh observation is what "complete" means. Each pass reads only what earlier ones returned.

mod conclude;
mod decide;
pub mod diagnose;
mod disposal;
mod emit;
mod fate;
mod finalizers;
mod findings;
mod guards;
mod hooks;
mod intent;
mod order;
mod pause;
mod preconditions;
mod select;
mod step;

pub use conclude::{Plan, Question};
pub use intent::{FailedWrite, History, Input};
pub use step::{Stage, Step};

use self::intent::Intent;
use crate::{
    index::Index,
    model::{Snapshot, Wanted},
};

/// Plans, or says what must be read first.
pub fn plan(snapshot: &Snapshot, input: &Input) -> Result<Plan, Wanted> {
    let index = Index::new(snapshot, input.catalog);
    let intent = Intent::resolve(input);
    if let Some(blocker) = guards::wrong_cluster(&index, &intent) {
        return Ok(Plan { blockers: vec![blocker], ..Plan::default() });
    }
    let (selection, mut findings) = select::select(&index, &intent);
    // A CRD's objects change everything that follows, so they are read first.
    index.require_definitions()?;

    let fates = decide::decide(&index, &intent, &selection);
    let pauses = pause::pause(&fates, &mut findings);
    let disposals = disposal::choose(&fates, &pauses);
    findings.extend(guards::check(&fates));
    let stuck = diagnose::diagnose(&fates, &pauses, &disposals, &mut findings);
    let mut steps = emit::emit(&fates, &pauses, &disposals, &stuck);
    let hooks = hooks::plan(&fates, &selection, &mut steps, &mut findings);
    let graph = order::order(&fates, &disposals, steps, &mut findings);
    preconditions::check(&fates, step::first_stage(&graph.steps), &mut findings);
    let plan = conclude::conclude(&fates, &stuck, hooks, graph, findings);
    index.require_all()?;
    Ok(plan)
}

/// From the CRDs alone: those whose objects the plan will want.
pub fn crds_to_read(snapshot: &Snapshot, input: &Input) -> Wanted {
    let index = Index::new(snapshot, input.catalog);
    select::select(&index, &Intent::resolve(input));
    index.require_all().err().unwrap_or_default()
}

#[cfg(test)]
pub mod tests;
