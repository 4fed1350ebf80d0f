//! Checks the promises from outside: from the audit log, snapshots before and after, the plan that
//! the product printed beforehand, its record, and a restore. It shares no logic with the product.

mod deletions;
mod expected;
mod finalizers;
mod losses;
mod namespaces;
mod outcome;
mod profiles;
mod records;
mod restore;
mod snapshot;
mod status;
mod writes;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

pub use restore::Finished;
use serde_json::Value;
pub use snapshot::Snapshot;
use wildmatch::WildMatch;

use self::namespaces::Targets;
use super::{Call, Cluster, Object};

const DELETING: [&str; 2] = ["Orphan", "Delete"];
const REMOVING: [&str; 4] = ["Orphan", "Delete", "Collect", "Prune"];

/// A request, and what `teardown plan -o json` printed for it.
#[derive(Default)]
pub struct Intent {
    pub request: Value,
    pub plan: Value,
}

pub struct Evidence<'a> {
    pub cluster: &'a Cluster,
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    pub calls: &'a [Call],
    /// Of every request on this cluster, and of every edit.
    pub intents: &'a [Arc<Intent>],
    /// This request's first and latest.
    pub first: &'a Arc<Intent>,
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

impl<'a> Evidence<'a> {
    pub fn violations(&self) -> Vec<String> {
        let planned = Planned::from(self.intents);
        let targets = Targets::of(self);
        [
            writes::check(self, &planned, &targets),
            finalizers::check(self, &planned, &targets),
            namespaces::check(self, &planned, &targets),
            outcome::check(self, &planned),
            losses::check(self, &targets),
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

    /// Each object as it was before, and as each write left it.
    fn versions(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let writes = self.calls.iter().filter(|call| !call.is_dry_run());
        self.before.objects.values().chain(writes.map(|call| &call.response))
    }

    /// The ids of what tests and stand-ins wrote to.
    fn written_by_others(&self) -> HashSet<String> {
        let writes = self.calls.iter().filter(|call| call.is_by_test_or_stand_in() && call.is_write());
        writes.filter(|call| call.succeeded()).map(|call| self.id_of(call)).collect()
    }

    /// Whether this request, or one planned since, has ever said `Delete`.
    fn may_clean_up(&self) -> bool {
        let first = self.intents.iter().position(|intent| Arc::ptr_eq(intent, self.first)).unwrap_or(0);
        let mut intents = self.intents[first..].iter().chain([self.first]);
        intents.any(|intent| intent.request["spec"]["deletionPolicy"] == "Delete")
    }

    /// An object, then all its owners and theirs.
    fn lineage(&self, object: &'a Value) -> Vec<&'a Value> {
        let mut lineage = vec![object];
        let mut next = 0;
        while let Some(&dependent) = lineage.get(next) {
            for owner in dependent.owners().iter().filter_map(|owner| self.before.objects.get(owner.text("/uid"))) {
                if !lineage.iter().any(|seen| seen.uid() == owner.uid()) {
                    lineage.push(owner);
                }
            }
            next += 1;
        }
        lineage
    }

    /// Whether it has vanished, or begun to.
    fn has_gone(&self, was: &Value) -> bool {
        match self.after.objects.get(was.uid()) {
            Some(now) => now.is_terminating() && !was.is_terminating(),
            None => self.after.could_read(was),
        }
    }

    /// Whether it was bound to go before the teardown began.
    fn was_going(&self, was: &Value) -> bool {
        let has_lost_its_owners = !was.owners().is_empty()
            && was.owners().iter().all(|owner| !self.before.objects.contains_key(owner.text("/uid")));
        let containers = [self.before.namespace_of(was), self.before.crd_of(was)];
        was.is_terminating() || has_lost_its_owners || containers.into_iter().flatten().any(Value::is_terminating)
    }

    /// Whether nothing but a record could bring it back.
    fn needs_saving(&self, object: &Value) -> bool {
        let service = format!("Service/{}/{}", object.namespace(), object.name());
        let has_selector = |it: &Value| it["spec"]["selector"].is_object() && it.id() == service;
        let is_derived = object["kind"] == "Endpoints" && self.before.objects.values().any(has_selector);
        !is_derived && !is_made_by_kubernetes(object) && self.before.is_stored(object)
    }
}

fn is_made_by_kubernetes(object: &Value) -> bool {
    let is_customised = || {
        let fields =
            ["/imagePullSecrets", "/automountServiceAccountToken", "/metadata/annotations", "/metadata/labels"];
        fields.iter().any(|field| object.pointer(field).is_some())
    };
    match object.text("/kind") {
        "Pod" | "ReplicaSet" | "ControllerRevision" | "EndpointSlice" | "Job" | "Lease" => {
            object.owners().iter().any(|owner| ["apps/v1", "batch/v1", "v1"].contains(&owner.text("/apiVersion")))
        }
        "ConfigMap" => object.name() == "kube-root-ca.crt",
        "ServiceAccount" => object.name() == "default" && !is_customised(),
        _ => false,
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
