//! Checks the promises from outside: from the audit log, snapshots before and after, and the plan
//! that the product printed beforehand. It shares no logic with the product.

mod finalizers;
mod outcome;
mod snapshot;
mod status;
mod writes;

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;
pub use snapshot::Snapshot;
use wildmatch::WildMatch;

use super::{Call, Object};

const DELETING: [&str; 2] = ["Orphan", "Delete"];
const REMOVING: [&str; 4] = ["Orphan", "Delete", "Collect", "Prune"];

/// A request, and what `teardown plan -o json` printed for it.
#[derive(Default)]
pub struct Intent {
    pub request: Value,
    pub plan: Value,
}

pub struct Evidence<'a> {
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    pub calls: &'a [Call],
    /// Of every request on this cluster, and of every edit.
    pub intents: &'a [Arc<Intent>],
    pub latest: &'a Intent,
    /// Patterns for the ids that the test exempts from the plan.
    pub allowed: &'a [String],
    /// Null if there is none.
    pub status: &'a Value,
}

/// The entries of all plans.
struct Planned<'a> {
    by_uid: HashMap<&'a str, Vec<&'a str>>,
    by_id: HashMap<String, Vec<&'a str>>,
}

impl Evidence<'_> {
    pub fn violations(&self) -> Vec<String> {
        let planned = Planned::from(self.intents);
        [
            writes::check(self, &planned),
            finalizers::check(self, &planned),
            outcome::check(self, &planned),
            status::check(self),
        ]
        .concat()
    }

    fn is_allowed(&self, id: &str) -> bool {
        self.allowed.iter().any(|pattern| WildMatch::new(pattern).matches(id))
    }

    fn id_of(&self, call: &Call) -> String {
        self.before.id_of(call).or_else(|| self.after.id_of(call)).unwrap_or_else(|| call.summary())
    }
}

impl<'a> Planned<'a> {
    fn from(intents: &'a [Arc<Intent>]) -> Planned<'a> {
        let mut planned = Planned { by_uid: HashMap::new(), by_id: HashMap::new() };
        for entry in intents.iter().flat_map(|intent| intent.plan.items("/objects")) {
            planned.by_uid.entry(entry.text("/uid")).or_default().push(entry.text("/action"));
            planned.by_id.entry(entry.id()).or_default().push(entry.text("/action"));
        }
        planned.by_uid.remove("");
        planned
    }

    fn does(&self, uid: &str, actions: &[&str]) -> bool {
        self.by_uid.get(uid).is_some_and(|planned| planned.iter().any(|action| actions.contains(action)))
    }

    fn does_by_id(&self, id: &str, actions: &[&str]) -> bool {
        self.by_id.get(id).is_some_and(|planned| planned.iter().any(|action| actions.contains(action)))
    }

    fn touches(&self, uid: &str) -> bool {
        self.by_uid.get(uid).is_some_and(|planned| planned.iter().any(|&action| action != "Keep"))
    }

    fn removes_crd(&self, name: &str) -> bool {
        self.does_by_id(&format!("CustomResourceDefinition/{name}"), &REMOVING)
    }
}

/// The UID on which a write was conditional, or nothing.
fn uid_condition(call: &Call) -> &str {
    call.request.text(if call.verb == "delete" { "/preconditions/uid" } else { "/metadata/uid" })
}
