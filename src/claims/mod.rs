//! Makes teardowns that touch the same objects run one after the other.
//!
//! A teardown claims the objects that it removes or changes. A request's claim is in its record,
//! and in the operator's [`Registry`]. A command-line run shows its claim in a [`RunLease`].
//! One that has begun keeps what it has, and gives way only when its plan grows into another's.

mod registry;
mod requests;
mod run_lease;
mod runs;

use std::collections::HashSet;

pub use registry::Registry;
pub use run_lease::RunLease;
pub use runs::{Run, live_runs};

use crate::{api::Finding, model::Obj, record::Record};

enum Claim {
    /// Overlaps with any plan, until it is known.
    Unknown,
    Uids(HashSet<String>),
    /// Every object of these kinds, each as `Kind.group`.
    Kinds(HashSet<String>),
}

impl Claim {
    fn overlaps(&self, wanted: &[&Obj]) -> bool {
        wanted.iter().any(|object| match self {
            Self::Unknown => true,
            Self::Uids(uids) => uids.contains(&*object.uid),
            Self::Kinds(kinds) => kinds.contains(&kind_of(object)),
        })
    }
}

fn kind_of(object: &Obj) -> String {
    format!("{}.{}", object.kind.kind, object.kind.group)
}

fn recorded_uids(record: &Record) -> impl Iterator<Item = String> {
    record.claims().map(ToString::to_string)
}

/// The blocker if one of these requests, given by name, has some of the wanted objects.
fn overlapping_request<'a>(wanted: &[&Obj], mut claims: impl Iterator<Item = (&'a str, &'a Claim)>) -> Option<Finding> {
    claims.find(|(_, claim)| claim.overlaps(wanted)).map(|(name, _)| Finding::overlap(name))
}
