//! Makes teardowns that touch the same objects run one after the other.
//!
//! A teardown claims the objects that it removes or changes. A request's claim is in its record,
//! and in the operator's [`Registry`]. A command-line run shows its claim in a [`RunLease`].

mod registry;
mod requests;
mod run_lease;
mod runs;

use std::collections::HashSet;

pub use registry::Registry;
pub use run_lease::RunLease;
pub use runs::{Run, live_runs};

use crate::{
    api::{Count, Finding},
    plan::Plan,
    record::Record,
};

enum Claim {
    /// Overlaps with any plan, until it is known.
    Unknown,
    Uids(HashSet<String>),
    /// Every object of these kinds, each as `Kind.group`.
    Kinds(HashSet<String>),
}

impl Claim {
    fn overlaps(&self, plan: &Plan) -> bool {
        match self {
            Self::Unknown => true,
            Self::Uids(uids) => planned_uids(plan).any(|uid| uids.contains(&uid)),
            Self::Kinds(kinds) => planned_kinds(plan).any(|kind| kinds.contains(&kind)),
        }
    }
}

fn planned_uids(plan: &Plan) -> impl Iterator<Item = String> {
    plan.claims().map(ToString::to_string)
}

fn recorded_uids(record: &Record) -> impl Iterator<Item = String> {
    record.claims().map(ToString::to_string)
}

fn planned_kinds(plan: &Plan) -> impl Iterator<Item = String> {
    let touched = plan.counts().into_iter().filter(|count| !["Keep", "Unmark"].contains(&count.action.as_str()));
    touched.map(|Count { kind, group, .. }| format!("{kind}.{group}"))
}

/// The blocker for a plan, if one of these requests, given by name, has some of its objects.
fn overlapping_request<'a>(plan: &Plan, mut claims: impl Iterator<Item = (&'a str, &'a Claim)>) -> Option<Finding> {
    claims.find(|(_, claim)| claim.overlaps(plan)).map(|(name, _)| Finding::overlap(name))
}
