use std::{
    collections::HashMap,
    sync::{Arc, Mutex, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Api, Cluster, Object, wait_until};

/// Makes the Pods of one namespace Ready, and slow to stop. Without one they stay Pending, and
/// vanish as soon as they are deleted.
pub struct Kubelet {
    stop_time: Arc<Mutex<Duration>>,
    worker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Kubelet {
    /// Returns when the Pods that are there now are Ready.
    pub fn start(cluster: &Cluster, namespace: &str, stop_time: Duration) -> Kubelet {
        let api = Api::connect(&cluster.kubeconfig("stand-in"));
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        let stop_time = Arc::new(Mutex::new(stop_time));
        let (alive, dropped) = mpsc::channel();
        let shared_time = stop_time.clone();
        let worker = thread::spawn(move || {
            let mut stopping_since = HashMap::new();
            while dropped.recv_timeout(Duration::from_millis(100)) == Err(mpsc::RecvTimeoutError::Timeout) {
                for pod in api.call("GET", &pods, &Value::Null).unwrap_or_default().items("/items") {
                    let path = format!("{pods}/{}", pod.name());
                    if !pod.is_terminating() {
                        run(&api, &path, pod);
                        continue;
                    }
                    let since = stopping_since.entry(pod.uid().to_owned()).or_insert_with(Instant::now);
                    if since.elapsed() >= *shared_time.lock().unwrap() {
                        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
                        let _ = api.call("DELETE", &path, &options);
                    }
                }
            }
        });
        wait_until("the Pods are Ready", || {
            cluster.list(&format!("Pod/{namespace}")).iter().all(|pod| pod.is("Ready"))
        });
        Kubelet { stop_time, worker: Some((alive, worker)) }
    }

    /// Applies to Pods that are already stopping too. `Duration::MAX` holds them.
    pub fn set_stop_time(&self, stop_time: Duration) {
        *self.stop_time.lock().unwrap() = stop_time;
    }
}

/// A write that fails is tried again on the next pass.
fn run(api: &Api, path: &str, pod: &Value) {
    if pod.text("/spec/nodeName").is_empty() {
        let binding = json!({"metadata": {"name": pod.name()}, "target": {"name": "node"}});
        let _ = api.call("POST", &format!("{path}/binding"), &binding);
    } else if !pod.is("Ready") {
        let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        let _ = api.call("PATCH", &format!("{path}/status"), &status);
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        let (alive, worker) = self.worker.take().unwrap();
        drop(alive);
        assert!(worker.join().is_ok() || thread::panicking(), "the kubelet panicked");
    }
}
