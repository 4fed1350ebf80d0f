//! A model of what exists outside the cluster, and stand-ins that can change it only while their Pod, its node
//! and its credentials exist.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use super::{Acting, Api, Cluster, DISK_DRIVER, Object, StandIn, object, operator_install};

#[derive(Clone, Default)]
pub struct Cloud {
    holds: Arc<Mutex<BTreeSet<String>>>,
    starved: Arc<Mutex<BTreeSet<String>>>,
}

/// Where a controller runs, and what its Pod mounts.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub node: String,
    pub secret: Option<String>,
    pub claim: Option<String>,
}

impl Placement {
    pub fn on(node: &str) -> Self {
        Self { node: node.into(), ..Self::default() }
    }

    pub fn with_secret(self, name: &str) -> Self {
        Self { secret: Some(name.into()), ..self }
    }

    /// A patch for a workload. With no kubelet, only a Pod with no grace period ever goes.
    pub fn patch(&self) -> Value {
        let secret = self.secret.iter().map(|name| json!({"name": "secret", "secret": {"secretName": name}}));
        let claim = self.claim.iter().map(|name| json!({"name": "data", "persistentVolumeClaim": {"claimName": name}}));
        let pod = json!({"nodeName": self.node, "terminationGracePeriodSeconds": 0, "volumes": secret.chain(claim).collect::<Value>()});
        json!({"spec": {"template": {"spec": pod}}})
    }

    /// As [`operator_install`], with more rules for its role.
    pub fn install(&self, name: &str, crds: &[Value], rules: &[Value]) -> Vec<Value> {
        let adjust = |part: Value| match part.text("/kind") {
            "Deployment" => part.with(self.patch()),
            "ClusterRole" => part.with(json!({"rules": ([part.items("/rules"), rules].concat())})),
            _ => part,
        };
        operator_install(name, crds).into_iter().map(adjust).collect()
    }
}

pub fn node(name: &str) -> Value {
    object("v1", "Node", "", name).with(json!({"spec": {"providerID": format!("cloud://{name}")}}))
}

pub fn writing(group: &str, resources: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": ["get", "list", "watch", "patch", "update"]})
}

pub fn controller_of(name: &str) -> String {
    format!("Deployment/{name}-system/{name}-controller")
}

/// The spec of a request for this whole cluster, as YAML.
pub fn whole(cluster: &Cluster) -> String {
    format!("target: {{cluster: {{uid: '{}'}}}}\ndeletionPolicy: Delete", cluster.get("Namespace/kube-system").uid())
}

/// Whether a controller's Pod, its node and its Secret all exist.
pub fn can_act(api: &Api, name: &str) -> bool {
    let is_served = |pod: &Value| {
        let secrets = pod.items("/spec/volumes").iter().filter_map(|it| it["secret"]["secretName"].as_str());
        let mut needs = secrets
            .map(|it| format!("Secret/{}/{it}", pod.namespace()))
            .chain([format!("Node/{}", pod.text("/spec/nodeName"))]);
        needs.all(|id| api.exists(&id))
    };
    api.list(&format!("Pod/{name}-system")).iter().any(is_served)
}

impl Cloud {
    /// Notes that this object stands for something outside.
    pub fn add(&self, object: &Value) {
        self.holds.lock().unwrap().insert(object.id());
    }

    pub fn remove(&self, id: &str) {
        self.holds.lock().unwrap().remove(id);
    }

    pub fn holds(&self) -> Vec<String> {
        self.holds.lock().unwrap().iter().cloned().collect()
    }

    /// The objects whose cleanup was due while something that it needs was missing.
    pub fn starved(&self) -> Vec<String> {
        self.starved.lock().unwrap().iter().cloned().collect()
    }

    fn destroy(&self, object: &Value, is_able: bool) -> bool {
        if is_able {
            self.remove(&object.id());
        } else if self.holds().contains(&object.id()) {
            self.starved.lock().unwrap().insert(object.id());
        }
        !self.holds().contains(&object.id())
    }

    /// The controller of the install `name`. `cleanup` says whether it has all else that an object needs, and may
    /// delete what that supplied.
    pub fn controller(
        &self,
        name: &str,
        kinds: &[&str],
        finalizer: &str,
        cleanup: impl Fn(&Acting, &Value) -> bool + Send + 'static,
    ) -> StandIn {
        let (cloud, own) = (self.clone(), name.to_owned());
        let stand_in = StandIn::new(&controller_of(name), kinds).honours(finalizer);
        stand_in.cleanup(move |api, object| cloud.destroy(object, can_act(api, &own) && cleanup(api, object)))
    }

    /// The controller of the install `name`, which deletes a volume once its claim is gone.
    pub fn disk_driver(&self, name: &str) -> StandIn {
        let (cloud, own) = (self.clone(), name.to_owned());
        StandIn::new(&controller_of(name), &["PersistentVolume"]).reconcile(move |api, volume| {
            let claim = &volume["spec"]["claimRef"];
            let is_released =
                !api.exists(&format!("PersistentVolumeClaim/{}/{}", claim.text("/namespace"), claim.text("/name")));
            let is_due = volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
                && volume["spec"]["csi"]["driver"] == DISK_DRIVER;
            if is_due && is_released && cloud.destroy(volume, can_act(api, &own)) {
                api.try_delete(&volume.id()).ok();
            }
        })
    }
}
