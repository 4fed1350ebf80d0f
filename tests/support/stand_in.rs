//! Controllers played by the test.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Deref,
    sync::{Arc, Mutex, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::{
    api::{ApiResource, DynamicObject, GroupVersionKind},
    runtime::watcher::{self, Event},
};
use serde_json::{Value, json};

use super::{Api, Cluster, Object, runtime, wait_until};

const TICK: Duration = Duration::from_millis(200);

type Hook<T> = Box<dyn FnMut(&Acting, &Value) -> T + Send>;

/// Describes a controller, which acts only while a Pod of its workload exists. It watches its kinds,
/// and goes over their objects on each change and five times a second.
///
/// It logs `finalizer added to ID`, `saw ID terminating`, `cleaned up ID`, `released ID`,
/// `recreated ID` and `adopted ID`.
#[derive(Default)]
pub struct StandIn {
    workload: Option<String>,
    kinds: Vec<String>,
    finalizer: Option<String>,
    adds_finalizer: bool,
    cleanup_time: Duration,
    cleanup: Option<Hook<bool>>,
    reconcilers: Vec<Hook<()>>,
    chores: Vec<Hook<()>>,
}

/// What a stand-in's closures get: an [`Api`] whose writes fail once the Pod is gone (so use its
/// `try_` methods), and the log.
pub struct Acting {
    api: Api,
    log: Arc<Mutex<Vec<String>>>,
}

/// A stand-in at work, until it is dropped.
pub struct Running {
    log: Arc<Mutex<Vec<String>>>,
    watches: Vec<tokio::task::JoinHandle<()>>,
    worker: Option<JoinHandle<()>>,
}

impl StandIn {
    /// For the Pods of a workload such as `Deployment/NAMESPACE/NAME`, and kinds as in ids.
    pub fn new(workload: &str, kinds: &[&str]) -> StandIn {
        StandIn { workload: Some(workload.into()), kinds: kinds.iter().map(|&k| k.into()).collect(), ..Self::default() }
    }

    /// Runs outside the cluster instead, where nothing can stop it.
    pub fn unseen(self) -> StandIn {
        StandIn { workload: None, ..self }
    }

    /// Puts this on every live object that lacks it, and takes it off after the cleanup.
    pub fn finalizer(self, name: &str) -> StandIn {
        StandIn { adds_finalizer: true, ..self.honours(name) }
    }

    /// Takes this off after the cleanup, but leaves it to users to put it on.
    pub fn honours(self, name: &str) -> StandIn {
        StandIn { finalizer: Some(name.into()), ..self }
    }

    /// How long after it sees an object terminating its cleanup runs. Others are not held up.
    pub fn cleanup_takes(self, cleanup_time: Duration) -> StandIn {
        StandIn { cleanup_time, ..self }
    }

    /// Called for a terminating object that holds the finalizer, until it returns true.
    pub fn cleanup(self, cleanup: impl FnMut(&Acting, &Value) -> bool + Send + 'static) -> StandIn {
        StandIn { cleanup: Some(Box::new(cleanup)), ..self }
    }

    /// Called on each pass for each object that is not terminating.
    pub fn reconcile(mut self, reconcile: impl FnMut(&Acting, &Value) + Send + 'static) -> StandIn {
        self.reconcilers.push(Box::new(reconcile));
        self
    }

    /// Called once on each pass.
    pub fn each_pass(mut self, mut chore: impl FnMut(&Acting) + Send + 'static) -> StandIn {
        self.chores.push(Box::new(move |acting, _| chore(acting)));
        self
    }

    /// Makes this object whenever it is missing.
    pub fn recreates(self, object: Value) -> StandIn {
        self.each_pass(move |acting| acting.ensure(&object))
    }

    /// Keeps each object the owner of the one whose id the closure gives, if that exists.
    pub fn adopts(self, dependent_of: impl Fn(&Value) -> String + Send + 'static) -> StandIn {
        self.reconcile(move |acting, owner| {
            let id = dependent_of(owner);
            let is_loose = acting.call("GET", &acting.path(&id), &Value::Null).is_ok_and(|it| it.owners().is_empty());
            if is_loose && acting.try_patch(&id, json!({}).owned_by(owner)).is_ok() {
                acting.note(format!("adopted {id}"));
            }
        })
    }

    /// Returns when its Pod exists, and the live objects that are there now hold its finalizer.
    pub fn start(self, cluster: &Cluster) -> Running {
        let mut api = Api::connect(&cluster.kubeconfig("stand-in"));
        api.gate = self.workload.as_ref().map(|workload| pods_path(&cluster.get(workload)));
        wait_until("the stand-in's Pod exists", || api.gate_is_open());

        let (events, queue) = mpsc::channel();
        let watches = self.kinds.iter().map(|kind| watch(&api, kind, events.clone())).collect();
        let (kinds, finalizer) = (self.kinds.clone(), self.finalizer.clone().filter(|_| self.adds_finalizer));
        let acting = Acting { api, log: Arc::default() };
        let log = acting.log.clone();
        let running = Running { log, watches, worker: Some(thread::spawn(move || self.work(&acting, &queue))) };
        if let Some(finalizer) = finalizer {
            wait_until("the stand-in has added its finalizer", || {
                let mut objects = kinds.iter().flat_map(|kind| cluster.list(kind));
                objects.all(|object| object.is_terminating() || object.finalizers().contains(&finalizer.as_str()))
            });
        }
        running
    }

    fn work(mut self, acting: &Acting, queue: &mpsc::Receiver<(String, Event<Value>)>) {
        let mut objects = BTreeMap::<String, Value>::new();
        let mut terminating_since = HashMap::new();
        let mut cleaned = HashSet::new();
        loop {
            let first = match queue.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let events: Vec<_> = first.into_iter().chain(queue.try_iter()).collect();
            let has_pod = acting.gate_is_open();
            for (kind, event) in events {
                match event {
                    Event::Init => objects.retain(|key, _| !key.starts_with(&format!("{kind} "))),
                    Event::Delete(object) => drop(objects.remove(&format!("{kind} {}", object.id()))),
                    Event::Apply(object) | Event::InitApply(object) => {
                        if has_pod && object.is_terminating() && !terminating_since.contains_key(object.uid()) {
                            terminating_since.insert(object.uid().to_owned(), Instant::now());
                            acting.note(format!("saw {} terminating", object.id()));
                        }
                        objects.insert(format!("{kind} {}", object.id()), object);
                    }
                    Event::InitDone => {}
                }
            }
            if !has_pod {
                continue;
            }
            for object in objects.values() {
                if !object.is_terminating() {
                    self.tend(acting, object);
                } else if terminating_since.entry(object.uid().into()).or_insert_with(Instant::now).elapsed()
                    >= self.cleanup_time
                {
                    self.finalize(acting, object, &mut cleaned);
                }
            }
            self.chores.iter_mut().for_each(|chore| chore(acting, &Value::Null));
        }
    }

    fn tend(&mut self, acting: &Acting, object: &Value) {
        if let Some(finalizer) = self.finalizer.as_deref().filter(|name| !object.finalizers().contains(name))
            && self.adds_finalizer
            && acting.set_finalizers(object, [object.finalizers(), vec![finalizer]].concat())
        {
            acting.note(format!("finalizer added to {}", object.id()));
        }
        self.reconcilers.iter_mut().for_each(|reconcile| reconcile(acting, object));
    }

    fn finalize(&mut self, acting: &Acting, object: &Value, cleaned: &mut HashSet<String>) {
        let Some(finalizer) = self.finalizer.as_deref().filter(|name| object.finalizers().contains(name)) else {
            return;
        };
        if !cleaned.contains(object.uid()) {
            if !self.cleanup.as_mut().is_none_or(|cleanup| cleanup(acting, object)) {
                return;
            }
            cleaned.insert(object.uid().into());
            acting.note(format!("cleaned up {}", object.id()));
        }
        if acting.set_finalizers(object, object.finalizers().into_iter().filter(|&name| name != finalizer).collect()) {
            acting.note(format!("released {}", object.id()));
        }
    }
}

impl Acting {
    pub fn note(&self, line: impl Into<String>) {
        self.log.lock().unwrap().push(line.into());
    }

    /// The object of this name as it is now, if it can be read.
    pub fn fresh(&self, object: &Value) -> Option<Value> {
        self.call("GET", &self.path_of(object), &Value::Null).ok()
    }

    /// Creates the object if it is missing.
    pub fn ensure(&self, object: &Value) {
        let is_missing = self.call("GET", &self.path_of(object), &Value::Null).is_err_and(|error| error.code == 404);
        if is_missing && self.try_create(object).is_ok() {
            self.note(format!("recreated {}", object.id()));
        }
    }

    /// Fails if the object has changed since it was read.
    pub fn set_finalizers(&self, object: &Value, finalizers: Vec<&str>) -> bool {
        let metadata = json!({"finalizers": finalizers, "resourceVersion": object["metadata"]["resourceVersion"]});
        self.call("PATCH", &self.path_of(object), &json!({"metadata": metadata})).is_ok()
    }
}

impl Deref for Acting {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Running {
    pub fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    /// Whether a line of the log matches. The pattern may hold `*`.
    pub fn did(&self, pattern: &str) -> bool {
        self.log().iter().any(|line| wildmatch::WildMatch::new(pattern).matches(line))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The worker ends when its watches have.
        self.watches.iter().for_each(|watch| watch.abort());
        let outcome = self.worker.take().unwrap().join();
        if thread::panicking() {
            eprintln!("--- a stand-in's log\n{}", super::process::last_lines(&self.log().join("\n"), 40));
        } else {
            assert!(outcome.is_ok(), "a stand-in panicked");
        }
    }
}

fn pods_path(workload: &Value) -> String {
    let labels = workload["spec"]["selector"]["matchLabels"].as_object().expect("the workload has no matchLabels");
    let selector: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={}", value.text(""))).collect();
    format!("/api/v1/namespaces/{}/pods?labelSelector={}", workload.namespace(), selector.join(","))
}

fn watch(api: &Api, name: &str, events: mpsc::Sender<(String, Event<Value>)>) -> tokio::task::JoinHandle<()> {
    let (kind, name) = (api.kind(name), name.to_owned());
    let gvk = GroupVersionKind::gvk(&kind.group, &kind.version, &kind.name);
    let resource = ApiResource::from_gvk_with_plural(&gvk, &kind.plural);
    let objects = kube::Api::<DynamicObject>::all_with(api.client.clone(), &resource);
    let typed = move |object| json!(object).with(json!({"apiVersion": kind.api_version(), "kind": kind.name}));
    runtime().spawn(async move {
        let mut stream = watcher::watcher(objects, watcher::Config::default()).boxed();
        while let Some(event) = stream.next().await {
            let event = match event {
                Ok(Event::Init) => Event::Init,
                Ok(Event::Apply(object) | Event::InitApply(object)) => Event::Apply(typed(object)),
                Ok(Event::Delete(object)) => Event::Delete(typed(object)),
                Ok(Event::InitDone) => continue,
                Err(_) => {
                    tokio::time::sleep(TICK).await;
                    continue;
                }
            };
            let _ = events.send((name.clone(), event));
        }
    })
}
