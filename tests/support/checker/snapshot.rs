use std::collections::{HashMap, HashSet};

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::support::{Call, Cluster, OPERATOR_NAMESPACE, Object, kinds::Kind, runtime};

const JSON: &str = "application/json";
const SKIPPED: [&str; 3] = ["Event", "IPAddress", "ComponentStatus"];

/// Every object in the cluster, but for Events and what the API server derives from Services and CRDs.
pub struct Snapshot {
    /// By UID.
    pub objects: HashMap<String, Value>,
    /// By group and plural.
    kinds: HashMap<(String, String), Kind>,
    /// By group and kind.
    unreadable: HashSet<(String, String)>,
    /// The UIDs of CRDs and Namespaces, by name.
    containers: HashMap<String, String>,
    /// The groups that another server answers for.
    aggregated: HashSet<String>,
}

impl Cluster {
    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_of(|_| true)
    }

    /// Of the kinds that had objects in an earlier snapshot, or have been written to since.
    pub(in crate::support) fn snapshot_since(&self, earlier: &Snapshot, calls: &[Call]) -> Snapshot {
        let present: HashSet<_> = earlier.objects.values().map(|object| object.text("/kind")).collect();
        let written: HashSet<_> = calls.iter().filter(|call| call.is_write()).map(|call| &call.resource).collect();
        self.snapshot_of(|kind| present.contains(kind.name.as_str()) || written.contains(&kind.plural))
    }

    /// Of some kinds, and of CRDs.
    pub(in crate::support) fn snapshot_of(&self, is_wanted: impl Fn(&Kind) -> bool) -> Snapshot {
        let crds = self.list("CustomResourceDefinition");
        let custom: Vec<_> = crds.iter().map(Kind::of_crd).collect();
        let served = self.discover();
        self.learn(custom.clone());
        let kinds: HashMap<_, _> =
            served.into_iter().chain(custom).map(|kind| ((kind.group.clone(), kind.plural.clone()), kind)).collect();

        let wanted = kinds.values().filter(|kind| is_wanted(kind) && !SKIPPED.contains(&kind.name.as_str()));
        let lists =
            stream::iter(wanted.filter(|kind| kind.name != "CustomResourceDefinition")).map(|kind| async move {
                (kind, self.exchange("GET", &kind.path("", ""), JSON, JSON, &Value::Null).await)
            });
        let (mut objects, mut unreadable) = (crds, HashSet::new());
        for (kind, list) in runtime().block_on(lists.buffer_unordered(4).collect::<Vec<_>>()) {
            match list {
                Ok(list) => objects.extend(kind.items_of(list)),
                Err(_) => drop(unreadable.insert((kind.group.clone(), kind.name.clone()))),
            }
        }
        objects.retain(|object| object.label("kube-aggregator.kubernetes.io/automanaged").is_none());
        // A command-line run holds one for as long as it lasts.
        objects.retain(|object| !(object["kind"] == "Lease" && object.name().starts_with("teardown-run-")));
        let backed = objects.iter().filter(|it| it["kind"] == "APIService" && it["spec"]["service"].is_object());
        let aggregated: HashSet<_> = backed.map(|service| service.text("/spec/group").to_owned()).collect();
        // Where another server shows an object again under the same UID, the original wins.
        objects.sort_by_key(|object| !aggregated.contains(object.group()));
        let containers =
            objects.iter().filter(|it| ["CustomResourceDefinition", "Namespace"].contains(&it.text("/kind")));
        let containers = containers.map(|it| (it.name().to_owned(), it.uid().to_owned())).collect();
        let objects = objects.into_iter().map(|it| (it.uid().to_owned(), it)).collect();
        Snapshot { objects, kinds, unreadable, containers, aggregated }
    }
}

impl Snapshot {
    /// The sorted ids of the objects that pass a test.
    pub fn ids(&self, wanted: impl Fn(&Value) -> bool) -> Vec<String> {
        let mut ids: Vec<_> = self.objects.values().filter(|object| wanted(object)).map(Value::id).collect();
        ids.sort();
        ids
    }

    /// The sorted ids of what an earlier snapshot lacks, but for what Kubernetes and the product
    /// make for themselves.
    pub fn added_since(&self, earlier: &Snapshot) -> Vec<String> {
        self.ids(|object| {
            !earlier.objects.contains_key(object.uid())
                && !["kube-system", OPERATOR_NAMESPACE].contains(&object.namespace())
                && !["default", "kube-root-ca.crt", "kubernetes"].contains(&object.name())
                && object.group() != "teardown.dev"
        })
    }

    pub(super) fn could_read(&self, object: &Value) -> bool {
        !self.unreadable.contains(&(object.group().into(), object.text("/kind").into()))
    }

    /// Whether its kind is one that snapshots hold, and that the API server itself stores.
    pub(super) fn is_stored(&self, object: &Value) -> bool {
        !SKIPPED.contains(&object.text("/kind")) && !self.aggregated.contains(object.group())
    }

    pub(super) fn namespace_of(&self, object: &Value) -> Option<&Value> {
        self.objects.get(self.containers.get(object.namespace())?)
    }

    pub(super) fn crd_of(&self, object: &Value) -> Option<&Value> {
        self.objects.get(self.containers.get(&self.crd_name_of(object)?)?)
    }

    /// The id of the object that a call was about.
    pub(super) fn id_of(&self, call: &Call) -> Option<String> {
        let kind = self.kinds.get(&(call.group.clone(), call.resource.clone()))?;
        Some(crate::support::object(&kind.api_version(), &kind.name, &call.namespace, &call.name).id())
    }

    pub(super) fn crd_name_of(&self, object: &Value) -> Option<String> {
        let kind = self.kinds.values().find(|kind| kind.group == object.group() && object["kind"] == kind.name)?;
        Some(format!("{}.{}", kind.plural, kind.group))
    }
}
