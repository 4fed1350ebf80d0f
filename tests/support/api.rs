//! A small blocking client.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use kube::config::{Config, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Object, PATIENCE, kinds::Kind, wait_until, yaml_documents};

const JSON: &str = "application/json";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The runtime behind every blocking call, for tests that need one of their own too.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    &RUNTIME
}

/// A call that failed. The code is 0 if there was no reply.
#[derive(Debug)]
pub struct Failure {
    pub code: u16,
    pub message: String,
}

type Reply = Result<Value, Failure>;

/// One user's connection. A kind that the cluster never had is a panic, so that a misspelt id
/// cannot pass for an object that is gone.
#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
    kinds: Arc<Mutex<BTreeMap<(String, String), Kind>>>,
    /// Writes are refused unless the list at this path has items.
    pub(super) gate: Option<String>,
}

impl Api {
    pub fn connect(kubeconfig: &Path) -> Api {
        let client = runtime().block_on(async {
            let file = Kubeconfig::read_from(kubeconfig).unwrap();
            let mut config = Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap();
            config.proxy_url = None;
            config.default_retry = false;
            kube::Client::try_from(config).unwrap()
        });
        Api { client, kinds: Arc::default(), gate: None }
    }

    /// Applies YAML documents in order, server-side, and returns the last object. A CRD is usable
    /// on return.
    #[track_caller]
    pub fn apply(&self, manifests: &str) -> Value {
        self.apply_all(yaml_documents(manifests)).pop().expect("no document")
    }

    #[track_caller]
    pub fn apply_all(&self, objects: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let (mut applied, mut new_kinds) = (Vec::new(), Vec::<Kind>::new());
        for object in objects {
            if new_kinds.iter().any(|kind| kind.group == object.group()) {
                self.wait_served(std::mem::take(&mut new_kinds));
            }
            let reply = expect(&object.id(), self.try_apply(&object));
            if reply["kind"] == "CustomResourceDefinition" {
                let kind = Kind::of_crd(&reply);
                self.learn([kind.clone()]);
                new_kinds.extend(reply.items("/spec/versions").iter().any(|v| v["served"] == true).then_some(kind));
            }
            applied.push(reply);
        }
        self.wait_served(new_kinds);
        applied
    }

    pub fn try_apply(&self, object: &Value) -> Reply {
        let path = self.kind_of(object).path(object.namespace(), object.name()) + "?fieldManager=test&force=true";
        self.send("PATCH", &path, "application/apply-patch+yaml", object)
    }

    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.create_all([object]).remove(0)
    }

    pub fn try_create(&self, object: &Value) -> Reply {
        self.call("POST", &self.collection_of(object), object)
    }

    /// Creates objects concurrently, and returns them in order. None may need another.
    #[track_caller]
    pub fn create_all(&self, objects: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let objects: Vec<_> = objects.into_iter().map(|object| (self.collection_of(&object), object)).collect();
        let calls = stream::iter(&objects).map(|(path, object)| self.exchange("POST", path, JSON, JSON, object));
        let replies: Vec<_> = runtime().block_on(calls.buffered(32).collect());
        objects.iter().zip(replies).map(|((_, object), reply)| expect(&object.id(), reply)).collect()
    }

    #[track_caller]
    pub fn get(&self, id: &str) -> Value {
        self.find(id).unwrap_or_else(|| panic!("{id} does not exist"))
    }

    #[track_caller]
    pub fn find(&self, id: &str) -> Option<Value> {
        self.read(id, || self.path(id))
    }

    #[track_caller]
    pub fn exists(&self, id: &str) -> bool {
        self.find(id).is_some()
    }

    /// Lists `Kind` in all namespaces, or `Kind/namespace`.
    #[track_caller]
    pub fn list(&self, scope: &str) -> Vec<Value> {
        let (kind, namespace) = scope.split_once('/').unwrap_or((scope, ""));
        let list = self.read(scope, || self.kind(kind).path(namespace, ""));
        self.kind(kind).items_of(list.unwrap_or_default())
    }

    /// A merge patch.
    #[track_caller]
    pub fn patch(&self, id: &str, patch: Value) -> Value {
        expect(id, self.try_patch(id, patch))
    }

    pub fn try_patch(&self, id: &str, patch: Value) -> Reply {
        self.call("PATCH", &self.path(id), &patch)
    }

    /// Merges into the status subresource.
    #[track_caller]
    pub fn patch_status(&self, id: &str, status: Value) -> Value {
        expect(id, self.call("PATCH", &(self.path(id) + "/status"), &json!({"status": status})))
    }

    /// Deletes in the background, and does not wait.
    #[track_caller]
    pub fn delete(&self, id: &str) {
        expect(id, self.try_delete(id));
    }

    pub fn try_delete(&self, id: &str) -> Reply {
        self.call("DELETE", &self.path(id), &json!({"propagationPolicy": "Background"}))
    }

    #[track_caller]
    pub fn wait_gone(&self, id: &str) {
        wait_until(&format!("{id} is gone"), || !self.exists(id));
    }

    #[track_caller]
    pub fn assert_gone(&self, ids: &[&str]) {
        let left: Vec<_> = ids.iter().filter(|id| self.exists(id)).collect();
        assert!(left.is_empty(), "still there: {left:?}");
    }

    /// Asserts that objects read earlier are still there, with their UIDs, and not terminating.
    #[track_caller]
    pub fn assert_kept<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            let now = expect(&object.id(), self.call("GET", &self.path_of(object), &Value::Null));
            assert_eq!(now.uid(), object.uid(), "{} was replaced", object.id());
            assert!(!now.is_terminating(), "{} is terminating", object.id());
        }
    }

    /// The URL path of an id.
    #[track_caller]
    pub fn path(&self, id: &str) -> String {
        let (kind, rest) = id.split_once('/').unwrap_or_else(|| panic!("{id} is not an id"));
        let (kind, (namespace, name)) = (self.kind(kind), rest.split_once('/').unwrap_or(("", rest)));
        assert_eq!(kind.namespaced, !namespace.is_empty(), "{id} has the wrong scope");
        kind.path(namespace, name)
    }

    /// The URL path of an object, at its own API version.
    pub fn path_of(&self, object: &Value) -> String {
        self.kind_of(object).path(object.namespace(), object.name())
    }

    /// Any call. A PATCH is a merge patch; a null body is none.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.send(method, path, if method == "PATCH" { "application/merge-patch+json" } else { JSON }, body)
    }

    pub(super) fn gate_is_open(&self) -> bool {
        let has_items = |path| self.call("GET", path, &Value::Null).is_ok_and(|list| !list.items("/items").is_empty());
        self.gate.as_deref().is_none_or(has_items)
    }

    fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        if method != "GET" && !self.gate_is_open() {
            return Err(Failure { code: 0, message: "this stand-in has no Pod".into() });
        }
        runtime().block_on(self.exchange(method, path, content_type, JSON, body))
    }

    pub(super) async fn exchange(&self, method: &str, path: &str, sent: &str, accept: &str, body: &Value) -> Reply {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(path).header("content-type", sent);
        let request = request.header("accept", accept).body(body).unwrap();
        let start = Instant::now();
        loop {
            return match tokio::time::timeout(PATIENCE, self.client.request_text(request.clone())).await {
                Ok(Ok(text)) => Ok(serde_json::from_str(&text).unwrap_or(Value::String(text))),
                // The answer while a new kind's cache fills.
                Ok(Err(kube::Error::Api(status))) if status.code == 429 && start.elapsed().as_secs() < 3 => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                }
                Ok(Err(kube::Error::Api(status))) => Err(Failure { code: status.code, message: status.message }),
                Ok(Err(error)) => Err(Failure { code: 0, message: error.to_string() }),
                Err(error) => Err(Failure { code: 0, message: error.to_string() }),
            };
        }
    }

    #[track_caller]
    fn read(&self, what: &str, path: impl Fn() -> String) -> Option<Value> {
        let mut reply = self.call("GET", &path(), &Value::Null);
        // A 404 that names no object may mean that the kind is now served at another version.
        if reply.as_ref().is_err_and(|failure| failure.code == 404 && !failure.message.contains("\" not found")) {
            self.discover();
            reply = self.call("GET", &path(), &Value::Null);
        }
        match reply {
            Err(Failure { code: 404, .. }) => None,
            reply => Some(expect(what, reply)),
        }
    }

    fn wait_served(&self, kinds: Vec<Kind>) {
        for kind in kinds {
            wait_until(&format!("{} is served", kind.name), || {
                self.discover().iter().any(|served| (&served.group, &served.name) == (&kind.group, &kind.name))
            });
        }
    }

    /// Aggregated discovery, of all groups but the core.
    pub fn discovery(&self) -> Value {
        runtime().block_on(self.exchange("GET", "/apis", JSON, DISCOVERY, &Value::Null)).unwrap()
    }

    /// Waits until the API server has noticed that a group's APIService does not answer.
    #[track_caller]
    pub fn wait_for_stale_discovery(&self, group: &str) {
        wait_until(&format!("{group} is stale"), || {
            let document = self.discovery();
            document.items("/items").iter().any(|it| it.name() == group && it.text("/versions/0/freshness") == "Stale")
        });
    }

    /// The kinds served now, each at its preferred version.
    pub(super) fn discover(&self) -> Vec<Kind> {
        let mut served = BTreeMap::new();
        for root in ["/api", "/apis"] {
            let document = runtime().block_on(self.exchange("GET", root, JSON, DISCOVERY, &Value::Null));
            for kind in Kind::discovered(&document.unwrap_or_default()) {
                served.entry((kind.group.clone(), kind.name.clone())).or_insert(kind);
            }
        }
        self.learn(served.values().cloned());
        served.into_values().collect()
    }

    pub(super) fn learn(&self, kinds: impl IntoIterator<Item = Kind>) {
        let keyed = kinds.into_iter().map(|kind| ((kind.name.clone(), kind.group.clone()), kind));
        self.kinds.lock().unwrap().extend(keyed);
    }

    /// Of namesakes, the core group's wins.
    #[track_caller]
    pub(super) fn kind(&self, name: &str) -> Kind {
        let (name, group) = name.split_once('.').map_or((name, None), |(name, group)| (name, Some(group)));
        for attempt in 0..50 {
            let kinds = self.kinds.lock().unwrap();
            let is_meant = |kind: &&Kind| kind.name == name && group.is_none_or(|group| kind.group == group);
            let found: Vec<_> = kinds.values().filter(is_meant).cloned().collect();
            drop(kinds);
            match &found[..] {
                [] => std::thread::sleep(Duration::from_millis(10 * attempt)),
                [kind, others @ ..] if others.is_empty() || kind.group.is_empty() => return kind.clone(),
                _ => panic!("several groups have a {name}: write {name}.GROUP"),
            }
            self.discover();
        }
        panic!("this cluster has never been seen to serve {name}");
    }

    fn kind_of(&self, object: &Value) -> Kind {
        let version = object.text("/apiVersion").rsplit('/').next().unwrap().into();
        Kind { version, ..self.kind(&format!("{}.{}", object.text("/kind"), object.group())) }
    }

    fn collection_of(&self, object: &Value) -> String {
        self.kind_of(object).path(object.namespace(), "") + "?fieldManager=test"
    }
}

#[track_caller]
fn expect(what: &str, reply: Reply) -> Value {
    match reply {
        Ok(value) => value,
        Err(Failure { code, message }) => panic!("{what}: {code} {message}"),
    }
}
