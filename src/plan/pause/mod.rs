//! The third pass: the managers to suspend and the controllers to stop, so that nothing undoes the teardown.

pub mod controllers;
mod managers;

use std::collections::BTreeMap;

pub use controllers::Stop;
pub use managers::Suspension;

use super::{decide::Fates, findings::Findings};
use crate::index::Node;

pub struct Pauses<'a> {
    pub suspensions: BTreeMap<Node<'a>, Suspension<'a>>,
    pub stops: Vec<Stop<'a>>,
    /// Pods of the operator whose workload has gone. They may act until they are gone too.
    pub stray_pods: Vec<Node<'a>>,
}

/// A manager that should be suspended, and must not be, is a blocker.
pub fn pause<'a>(fates: &Fates<'a>, findings: &mut Findings) -> Pauses<'a> {
    let stops = controllers::stops(fates);
    let stray_pods = controllers::stray_pods(fates, &stops);
    Pauses { suspensions: managers::suspensions(fates, findings), stops, stray_pods }
}
