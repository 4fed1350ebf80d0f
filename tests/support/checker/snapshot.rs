use std::collections::{HashMap, HashSet};

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::support::{Call, Cluster, OPERATOR_NAMESPACE, Object, kinds::Kind, runtime};

const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// The kinds of which the checker reads more than metadata.
const READ_WHOLE: [&str; 4] =
    ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "TeardownProfile"];

/// Every object in the cluster, but for Events and what the API server derives from Services and
/// CRDs. Of most, only the metadata.
pub struct Snapshot {
    /// By UID.
    pub objects: HashMap<String, Value>,
    /// By group and plural.
    kinds: HashMap<(String, String), Kind>,
    /// By group and kind.
    unreadable: HashSet<(String, String)>,
}

impl Cluster {
    pub fn snapshot(&self) -> Snapshot {
        let crds = self.list("CustomResourceDefinition");
        let custom: Vec<_> = crds.iter().map(Kind::of_crd).collect();
        let served = self.discover();
        self.learn(custom.clone());
        let kinds: HashMap<_, _> =
            served.into_iter().chain(custom).map(|kind| ((kind.group.clone(), kind.plural.clone()), kind)).collect();

        let skipped = ["Event", "IPAddress", "ComponentStatus", "CustomResourceDefinition"];
        let wanted = kinds.values().filter(|kind| !skipped.contains(&kind.name.as_str()));
        let lists = stream::iter(wanted).map(|kind| async move {
            let accept = if READ_WHOLE.contains(&kind.name.as_str()) { "application/json" } else { METADATA };
            (kind, self.exchange("GET", &kind.path("", ""), "application/json", accept, &Value::Null).await)
        });
        let (mut objects, mut unreadable) = (crds, HashSet::new());
        for (kind, list) in runtime().block_on(lists.buffer_unordered(4).collect::<Vec<_>>()) {
            match list {
                Ok(list) => objects.extend(kind.items_of(list)),
                Err(_) => drop(unreadable.insert((kind.group.clone(), kind.name.clone()))),
            }
        }
        objects.retain(|object| object.label("kube-aggregator.kubernetes.io/automanaged").is_none());
        Snapshot { objects: objects.into_iter().map(|it| (it.uid().to_owned(), it)).collect(), kinds, unreadable }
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
