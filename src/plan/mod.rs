//! Snapshot to plan. Pure: it takes data and returns the writes as values.
//!
//! The same planner runs before every stage. Work that is done leaves no step, so an empty plan
//! after a fresh observation is what "complete" means.

mod cascade;
mod controllers;
mod diagnose;
mod finalizers;
mod finding;
mod graph;
mod guards;
mod helm;
mod hooks;
mod install;
mod managers;
mod namespace;
mod order;
mod outcome;
mod prepare;
mod pruning;
mod references;
mod removal;
mod resources;
mod rights;
pub mod scan;
mod scope;
mod step;
mod twins;
mod view;
mod visibility;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use finding::{kubectl, missing_right};
pub use outcome::Plan;
pub use scope::Role;
pub use step::{Action, Removal, Stage, Step, Work};
pub use view::Wake;

use self::{scope::Scope, step::Steps, view::View};
use crate::{
    api::RequestSpec,
    model::{ApiError, Snapshot, Wanted},
    profiles::Catalog,
    record::Record,
};

pub const MAX_OBJECTS: usize = 200_000;

/// How long a deletion gets before even a known cause is reported, so that a controller that is
/// about to answer does not stall the request.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Input<'a> {
    pub name: &'a str,
    pub spec: &'a RequestSpec,
    pub catalog: &'a Catalog,
    /// Absent until the first write.
    pub record: Option<&'a Record>,
    /// Where the operator keeps its records, when it is the operator that asks.
    pub own_namespace: Option<&'a str>,
    pub history: &'a History,
}

/// What this process has seen of its own writes. Losing it costs a retry, no more.
#[derive(Default)]
pub struct History {
    /// The last failed write to each object, by UID.
    pub failures: BTreeMap<String, ApiError>,
    /// Webhooks that a write has found dead.
    pub dead_webhooks: BTreeSet<String>,
    /// The names of the hooks and CRDs that were removed or repaired ahead of everything else.
    pub repaired: BTreeSet<String>,
    /// Whether a trial has shown that nothing puts finalizers and owners back.
    pub probed: bool,
    /// How long nothing has moved.
    pub idle: Duration,
}

/// Plans, or says what must be read first.
pub fn plan(snapshot: &Snapshot, input: &Input) -> Result<Plan, Wanted> {
    let view = View::new(snapshot, input.catalog);
    let mut scope = Scope::new(&view, input);
    scope.select();
    // A CRD's objects change everything that follows, so they come first.
    view.require_definitions()?;
    scope.take_companions();
    scope.apply_exceptions();
    scope.claim_namespace();
    scope.spread();
    scope.claim_namespace_if_empty();
    scope.find_suspensions();
    scope.check_guards();
    scope.diagnose();

    let mut steps = Steps::default();
    scope.prepare(&mut steps);
    scope.remove(&mut steps);
    scope.order(&mut steps);
    let plan = scope.conclude(steps);
    view.require_all()?;
    Ok(plan)
}

/// From the CRDs alone: those whose objects the plan will want.
pub fn foresee(snapshot: &Snapshot, input: &Input) -> Wanted {
    let view = View::new(snapshot, input.catalog);
    Scope::new(&view, input).select();
    view.require_all().err().unwrap_or_default()
}

#[cfg(test)]
mod tests;
