//! The planner is pure, so these hand it snapshots. tests/e2e runs it against a real API server.

mod approvals;
mod cleanups;
mod clusters;
mod conclusions;
mod diagnoses;
mod disposals;
mod fixtures;
mod installs;
mod intents;
mod later_passes;
mod needs;
mod pauses;
mod properties;
mod references;
mod repairs;
mod selections;
mod shapes;
mod users;
mod verdicts;
mod wanted;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

pub use self::{fixtures::*, installs::*};
use super::{decide::Fates, findings::Findings, *};
use crate::{
    api::RequestSpec,
    model::{ApiError, Kind, Listing, Mutation, Object, Release, Work, builtin, group_of},
    profiles::Catalog,
    record::{Action, Header, Record},
};

pub const FINALIZER: &str = "example.com/cleanup";
const TARGET: &str = "target: {installNamespace: system, selector: {matchLabels: {app: operator}}}";

/// Objects by name, which is also their UID.
#[derive(Clone, Default)]
pub struct World {
    pub objects: Vec<Value>,
    pub catalog: Catalog,
    record: Option<Arc<std::sync::Mutex<Record>>>,
    pub unreadable: Option<&'static str>,
    history: Arc<History>,
    /// Changes what was observed in a way that no object can express.
    adjust: Option<fn(&mut Snapshot)>,
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let metadata = json!({"namespace": namespace, "name": name, "uid": name, "resourceVersion": "1"});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

pub trait Fixture: Sized {
    fn set(self, path: &str, value: Value) -> Value;

    fn labelled(self) -> Value {
        self.set("metadata.labels.app", json!("operator"))
    }

    fn owned_by(self, owner: &str) -> Value {
        let reference = json!({"apiVersion": "v1", "kind": "Any", "name": owner, "uid": owner, "controller": true});
        self.set("metadata.ownerReferences", json!([reference]))
    }

    fn terminating(self) -> Value {
        self.set("metadata.deletionTimestamp", json!("1970-01-01T00:00:00Z"))
    }

    fn held_by(self, finalizer: &str) -> Value {
        self.set("metadata.finalizers", json!([finalizer]))
    }
}

impl Fixture for Value {
    fn set(mut self, path: &str, value: Value) -> Value {
        *path.split('.').fold(&mut self, |parent, key| &mut parent[key]) = value;
        self
    }
}

pub fn crd(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let versions = json!([{"name": "v1", "served": true, "storage": true}]);
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{plural}.{group}"))
        .set("spec", json!({"group": group, "names": {"kind": kind, "plural": plural}, "scope": "Namespaced", "versions": versions}))
        .set("status.conditions", json!([{"type": "Established", "status": "True"}]))
}

pub fn widget(name: &str) -> Value {
    object("example.com/v1", "Widget", "apps", name).set("metadata.finalizers", json!([FINALIZER]))
}

pub fn deployment(namespace: &str, name: &str) -> Value {
    object("apps/v1", "Deployment", namespace, name).set("spec.replicas", json!(1))
}

impl World {
    /// An operator for Widgets, and these objects.
    pub fn with(objects: impl IntoIterator<Item = Value>) -> Self {
        let install = [crd("example.com", "Widget").labelled(), deployment("system", "controller").labelled()];
        let namespaces = ["system", "apps"].map(|name| object("v1", "Namespace", "", name));
        Self { objects: install.into_iter().chain(namespaces).chain(objects).collect(), ..Self::default() }
    }

    pub fn knowing(mut self, profile: Value) -> Self {
        let profile = object(crate::api::API_VERSION, "TeardownProfile", "", "widgets").set("spec", profile);
        self.catalog =
            Catalog::with(&[Arc::new(Object::from_json(&crate::api::profiles(), &profile.to_string()).unwrap())]);
        assert!(self.catalog.faulty.is_empty(), "{}", self.catalog.faulty[0].1);
        self
    }

    pub fn remembering(self, history: History) -> Self {
        Self { history: Arc::new(history), ..self }
    }

    pub fn observed(self, adjust: fn(&mut Snapshot)) -> Self {
        Self { adjust: Some(adjust), ..self }
    }

    pub fn unable_to_list(self, kind: &'static str) -> Self {
        Self { unreadable: Some(kind), ..self }
    }

    pub fn and(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.objects.extend(objects);
        self
    }

    pub fn edited(mut self, name: &str, change: impl FnOnce(Value) -> Value) -> Self {
        self.edit(name, change);
        self
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(Value) -> Value) {
        let object = self.objects.iter_mut().find(|object| object["metadata"]["name"] == name).unwrap();
        *object = change(object.take());
    }

    pub fn remove(&mut self, name: &str) {
        self.objects.retain(|object| object["metadata"]["name"] != name);
    }

    pub fn disown(&mut self, name: &str) {
        self.edit(name, |object| object.set("metadata.ownerReferences", Value::Null));
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut listings: BTreeMap<Arc<Kind>, Vec<_>> = BTreeMap::new();
        for object in &self.objects {
            let mut object = object.clone();
            if let Some(reference) =
                object.pointer_mut("/metadata/ownerReferences/0").filter(|reference| reference["kind"] == "Any")
            {
                let owner = self.objects.iter().find(|owner| owner["metadata"]["uid"] == reference["uid"]);
                reference["apiVersion"] = owner.map_or(json!("v1"), |owner| owner["apiVersion"].clone());
            }
            let (api_version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
            let plural = format!("{}s", kind.to_lowercase());
            let kind = Kind::new(group_of(api_version), "v1", kind, &plural, object["metadata"]["namespace"] != "");
            let object = Arc::new(Object::from_json(&kind, &object.to_string()).unwrap());
            if object.is(builtin::CRD) {
                listings.entry(object.parse::<crate::model::Crd>().unwrap().kind()).or_default();
            }
            listings.entry(kind).or_default().push(object);
        }
        let mut snapshot = Snapshot::default();
        for (kind, objects) in listings {
            for record in objects.iter().filter(|it| it.labels.get("owner") == Some("helm")) {
                snapshot.releases.insert(record.uid.clone(), Release::from_record(record));
            }
            snapshot.insert(match Some(&*kind.kind) == self.unreadable {
                true => Listing { kind, error: Some(ApiError::Timeout), by_definition: true, ..Listing::default() },
                false => Listing { kind, objects, by_definition: true, ..Listing::default() },
            });
        }
        if let Some(adjust) = self.adjust {
            adjust(&mut snapshot);
        }
        snapshot
    }

    pub fn with_input<T>(&self, spec: &str, ask: impl FnOnce(&Input) -> T) -> T {
        let record = self.record.as_ref().map(|record| record.lock().unwrap());
        let (spec, history) = (&serde_saphyr::from_str(spec).unwrap(), &*self.history);
        let input = Input {
            name: "test",
            spec,
            catalog: &self.catalog,
            record: record.as_deref(),
            own_namespace: None,
            command: None,
            history,
        };
        ask(&input)
    }

    pub fn plan(&self, spec: &str) -> Plan {
        self.with_input(spec, |input| plan(&self.snapshot(), input).expect("every body is there"))
    }

    /// Runs the passes up to the verdicts.
    pub fn with_fates<T>(&self, spec: &str, ask: impl FnOnce(&Fates) -> T) -> T {
        self.with_input(spec, |input| {
            let snapshot = self.snapshot();
            let (index, intent) = (Index::new(&snapshot, input.catalog), Intent::resolve(input));
            let (selection, _) = select::select(&index, &intent);
            ask(&decide::decide(&index, &intent, &selection))
        })
    }

    /// What this guard alone blocks.
    pub fn blocked(&self, guard: fn(&Fates) -> Findings, spec: &str) -> String {
        reasons(&self.with_fates(spec, guard).blockers)
    }

    /// What this guard alone warns of.
    pub fn warned(&self, guard: fn(&Fates) -> Findings, spec: &str) -> String {
        self.with_fates(spec, guard).warnings.join("\n")
    }

    /// Plans, and records the plan as the engine does before a stage.
    pub fn begin(&mut self, spec: &str) -> Plan {
        let (plan, spec) = (self.plan(spec), serde_saphyr::from_str::<RequestSpec>(spec).unwrap());
        assert_eq!(plan.blockers, []);
        let header = Header {
            cluster: "".into(),
            name: "".into(),
            started: Default::default(),
            spec: spec.clone(),
            plan: plan.summary(),
            asker: None,
        };
        let has_started = self.record.is_some();
        let mut record = self.record.get_or_insert_with(|| Arc::new(Record::new(header).into())).lock().unwrap();
        let entries = plan.entries(plan.stage().unwrap(), spec.cleans_up(), has_started.then_some(&record));
        entries.into_iter().for_each(|entry| record.apply(entry));
        drop(record);
        plan
    }
}

pub fn spec(rest: &str) -> String {
    format!("{TARGET}\n{rest}")
}

impl Plan {
    fn actions_on(&self, name: &str) -> Vec<Action> {
        self.shown().filter(|(.., object)| object.name == name).map(|(_, action, _)| action).collect()
    }

    fn step_of(&self, name: &str, wanted: impl Fn(Action) -> bool) -> Option<usize> {
        self.steps
            .iter()
            .position(|step| step.action.is_some_and(&wanted) && step.object.as_ref().is_some_and(|o| o.name == name))
    }

    fn step(&self, name: &str, action: Action) -> &Step {
        &self.steps[self.step_of(name, |it| it == action).unwrap_or_else(|| panic!("no {action:?} of {name}"))]
    }

    /// The finalizers that an object's deletion removes.
    fn strips(&self, name: &str) -> Vec<String> {
        match self.steps[self.step_of(name, Action::removes).unwrap()].mutation() {
            Some(Mutation::Delete(deletion)) => deletion.strip.clone(),
            _ => Vec::new(),
        }
    }

    /// Whether one step is sure to be done before another starts.
    fn orders(&self, first: usize, then: usize) -> bool {
        let (mut pending, mut reached) = (vec![first], BTreeSet::new());
        while let Some(step) = pending.pop() {
            pending
                .extend(self.edges.iter().filter(|edge| edge.0 == step && reached.insert(edge.1)).map(|edge| edge.1));
        }
        reached.contains(&then) || self.steps[first].stage < self.steps[then].stage
    }

    fn removes_in_order(&self, first: &str, then: &str) -> bool {
        self.orders(self.step_of(first, Action::removes).unwrap(), self.step_of(then, Action::removes).unwrap())
    }
}
