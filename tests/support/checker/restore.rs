//! After a teardown that succeeded, `restore` gives back every value, finalizer and owner, or names
//! the object.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{
    Evidence, Planned, REMOVING, Snapshot, Targets,
    deletions::Deletions,
    expected::{Expected, stands_for},
    profiles, records, uid_condition,
};
use crate::support::{Call, Cluster, OPERATOR_NAMESPACE, Object};

/// A teardown that has succeeded, with all that it removed or changed.
pub struct Finished {
    name: String,
    record: String,
    /// Tells the record from a later one in the same file.
    header: Option<Value>,
    /// By [`key`].
    expected: HashMap<String, Expected>,
    /// The keys of what was in a target namespace, and is not left out on purpose.
    owed: HashSet<String>,
    audit_offset: u64,
}

/// What restoring showed.
#[derive(Default)]
pub struct Restored {
    pub violations: Vec<String>,
    /// What `restore` listed as failed or pending.
    pub unfinished: Vec<Value>,
}

fn key(object: &Value) -> String {
    format!("{} {}", object.group(), object.id())
}

fn header(entries: &[Value]) -> Option<Value> {
    entries.iter().find(|entry| entry.get("header").is_some()).cloned()
}

impl Evidence<'_> {
    /// `audit_offset` is where the calls end.
    pub fn finished(&self, audit_offset: u64) -> Finished {
        let record = self.status.text("/record").to_owned();
        let entries = records::read(self.cluster, &record).unwrap_or_default();
        let mut finished = Finished {
            name: self.latest.request.name().into(),
            header: header(&entries),
            record,
            expected: HashMap::new(),
            owed: self.owed(),
            audit_offset,
        };
        let (profiles, planned) = (profiles::all(self), Planned::from(self.intents));
        for object in self.without_work_of_others(self.affected(), &entries) {
            let is_custom = self.before.crd_of(object).is_some();
            let named = profiles::setting(&profiles, object, "restoreStatus").clone();
            let is_held = !object.items("/metadata/finalizers").is_empty();
            let was_cleaned_up = is_held && planned.does(object.uid(), &["Delete", "Prune", "Collect"]);
            let status_fields = if !is_custom || (was_cleaned_up && named.is_null()) { json!([]) } else { named };
            // Of several objects that had one name, the first is the original.
            let expected = || Expected::new(object.clone(), self.has_gone(object), status_fields);
            finished.expected.entry(key(object)).or_insert_with(expected);
        }
        finished.follow(self.calls, self.before);
        finished
    }

    fn owed(&self) -> HashSet<String> {
        let is_left_out = |it: &Value| match it.text("/kind") {
            "PersistentVolumeClaim" | "Job" | "Lease" => true,
            "Pod" | "ReplicaSet" | "ControllerRevision" | "EndpointSlice" if !it.owners().is_empty() => true,
            _ => self.was_going(it) || it["type"] == "kubernetes.io/service-account-token",
        };
        let targets = Targets::of(self);
        let inside = self.before.objects.values().filter(|it| targets.hold(it));
        inside.filter(|it| !self.lineage(it).into_iter().any(is_left_out)).map(key).collect()
    }

    /// Leaves out what a teardown that ran meanwhile has in its record, and this one has not.
    fn without_work_of_others<'o>(&self, mut objects: Vec<&'o Value>, entries: &[Value]) -> Vec<&'o Value> {
        let own = records::uids(entries);
        if objects.iter().any(|object| !own.contains(object.uid())) {
            let all = records::read_all(self.cluster);
            let others = records::uids(&all);
            objects.retain(|object| own.contains(object.uid()) || !others.contains(object.uid()));
        }
        objects
    }

    /// What the teardown removed or changed, be it through the garbage collector or a controller's pruning.
    fn affected(&self) -> Vec<&Value> {
        let planned = Planned::from(self.intents);
        let writes = self.calls.iter().filter(|call| call.is_target_write() && call.succeeded());
        let written: HashSet<_> = writes.map(uid_condition).collect();
        let (by_tests, by_others) = (Deletions::by_tests(self), Deletions::by_tests_and_stand_ins(self));
        let was_taken = |object| {
            let was_pruned = || planned.does(Value::uid(object), &REMOVING) && !by_tests.took(object);
            !self.was_going(object) && (!by_others.took(object) || was_pruned())
        };
        let is_affected = |object| match self.after.objects.get(Value::uid(object)) {
            _ if written.contains(object.uid()) => !by_tests.took(object),
            Some(now) => (now.owners(), now.finalizers()) != (object.owners(), object.finalizers()),
            None => self.has_gone(object) && was_taken(object),
        };
        let creations = self.calls.iter().filter(|call| call.is_by_test_or_stand_in() && call.code == 201);
        // The collector may take a late dependent before anyone could have seen it.
        let late = creations.filter(|call| call.is_write() && call.subresource.is_empty()).map(|call| &call.response);
        let late = late.filter(|it| !it.uid().is_empty() && (it.owners().is_empty() || written.contains(it.uid())));
        self.before.objects.values().chain(late).filter(|&it| self.needs_saving(it) && is_affected(it)).collect()
    }
}

impl Finished {
    fn follow(&mut self, calls: &[Call], kinds: &Snapshot) {
        for call in calls.iter().filter(|call| call.is_write() && call.succeeded()) {
            let Some(id) = kinds.id_of(call) else { continue };
            let key = format!("{} {id}", call.group);
            if let Some(expected) = self.expected.get_mut(&key) {
                expected.follow(call);
            }
        }
    }

    /// The arguments that name the record, unless it is gone or a later one has taken its place.
    fn source(&self, cluster: &Cluster) -> Option<Vec<&str>> {
        if self.header.is_none() || header(&records::read(cluster, &self.record)?) != self.header {
            return None;
        }
        if cluster.dir().join(&self.record).is_file() {
            return Some(vec!["--backup", &self.record]);
        }
        let secrets = cluster.list(&format!("Secret/{OPERATOR_NAMESPACE}"));
        let heads = secrets.iter().filter(|it| {
            it.label("teardown.dev/request").is_some()
                && it["metadata"]["annotations"]["teardown.dev/request-name"] == self.name
        });
        let latest = heads.max_by_key(|head| head.text("/metadata/resourceVersion").parse::<u64>().unwrap())?;
        self.record.ends_with(latest.name()).then(|| vec![self.name.as_str()])
    }

    fn restore(mut self, cluster: &Cluster, restored: &mut Restored) {
        let Some(source) = self.source(cluster) else { return };
        let start = cluster.audit_end();
        let output = cluster.cli(&[&["restore", "--yes", "--start-anyway", "-o", "json"], &source[..]].concat());
        let mut report = |violation: String| restored.violations.push(format!("restore {}: {violation}", self.name));
        let Ok(outcome) = serde_json::from_str::<Value>(&output.stdout) else { return report(output.stderr) };

        let unfinished = [outcome.items("/failed"), outcome.items("/pending")].concat();
        let overtaken = outcome.items("/overtaken");
        if (unfinished.is_empty() && overtaken.is_empty()) != (output.code == Some(0)) {
            report(format!("exit code {:?}, with {} objects unfinished", output.code, unfinished.len()));
        }
        for call in cluster.audit_from(start).iter().filter(|call| call.is_target_write() && call.verb == "delete") {
            report(call.summary());
        }
        let named: HashSet<_> = unfinished.iter().chain(overtaken).map(Value::id).collect();
        let lost: HashSet<_> = outcome.items("/lost").iter().map(Value::id).collect();
        restored.unfinished.extend(unfinished);

        let kinds = self.expected.values().flat_map(|it| it.owners().chain([&it.object])).map(|it| it.text("/kind"));
        let kinds: HashSet<_> = kinds.collect();
        let now = cluster.snapshot_of(|kind| kinds.contains(kind.name.as_str()));
        self.follow(&cluster.audit_from(self.audit_offset), &now);
        let violations = self.violations(&now, &named, &lost);
        restored.violations.extend(violations.iter().map(|violation| format!("restore {}: {violation}", self.name)));
    }

    fn violations(&self, now: &Snapshot, named: &HashSet<String>, lost: &HashSet<String>) -> Vec<String> {
        let by_key: HashMap<_, _> = now.objects.values().map(|live| (key(live), live)).collect();
        let mut successors: HashMap<_, _> = now.objects.keys().map(|uid| (uid.as_str(), uid.as_str())).collect();
        for (key, expected) in self.expected.iter().filter(|(_, expected)| expected.was_removed) {
            if let Some(live) = by_key.get(key).filter(|live| stands_for(live, expected.object.uid())) {
                successors.insert(expected.object.uid(), live.uid());
            }
        }

        let mut violations = Vec::new();
        for (key, expected) in &self.expected {
            let was = &expected.object;
            let is_lost = lost.contains(&was.id());
            let is_owed = || self.owed.contains(key) && now.crd_name_of(was).is_some();
            if named.contains(&was.id()) || is_lost && !is_owed() || !now.could_read(was) {
                continue;
            }
            let faults = match by_key.get(key) {
                None if is_lost => vec!["is left out, though nothing keeps it from coming back".into()],
                None if expected.was_removed => vec!["is not back, and is not named".into()],
                // Kubernetes makes this one again before a restore can.
                Some(live) if was["kind"] == "ServiceAccount" && was.name() == "default" => expected.differences(live),
                Some(live) if successors.contains_key(was.uid()) => {
                    [expected.differences(live), missing_owners(expected, live, &successors)].concat()
                }
                // It went later, or a namesake has been made, which a restore leaves as it is.
                _ => Vec::new(),
            };
            violations.extend(faults.iter().map(|fault| format!("{} {fault}", was.id())));
        }
        violations.sort();
        violations
    }
}

/// `successors` has, for each old UID that lives on or is back, the UID that it has now.
fn missing_owners(expected: &Expected, live: &Value, successors: &HashMap<&str, &str>) -> Vec<String> {
    let is_missing = |owner: &&Value| {
        successors.get(owner.text("/uid")).is_some_and(|uid| !live.owners().contains(&owner.with(json!({"uid": uid}))))
    };
    expected.owners().filter(is_missing).map(|owner| format!("lacks its owner {}", owner.id())).collect()
}

impl Cluster {
    /// Restores each teardown that has succeeded here, the latest first, and compares. A cluster
    /// does this by itself when it is dropped, so that a test sees only what the teardown left.
    pub fn restore_finished(&self) -> Restored {
        let finished = std::mem::take(&mut *self.finished.lock().unwrap());
        let mut restored = Restored::default();
        for teardown in finished.into_iter().rev() {
            teardown.restore(self, &mut restored);
        }
        restored
    }

    /// Exempts the teardowns that have succeeded so far from that check.
    pub fn skip_restore_check(&self, reason: &str) {
        eprintln!("no restore is checked: {reason}");
        self.finished.lock().unwrap().clear();
    }
}
