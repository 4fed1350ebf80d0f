//! The promises under crashes, failing calls, races and outsized input.

mod kills;
mod limits;
mod load;
mod outages;
mod races;

use crate::support::*;

/// Runs a scenario on a cluster of its own, with one install, and the operator behind a proxy.
fn with_operator(scenario: impl FnOnce(&Cluster, &Proxy, &Tiny)) {
    let cluster = Cluster::start();
    let operator = cluster.supervise(Shell::Operator);
    let [tiny] = Tiny::install_each(&cluster, ["tiny"]);
    scenario(&cluster, &operator.proxy, &tiny);
}

/// The least operator that needs every kind of write. Many fit on one control plane, since all its
/// names derive from one.
struct Tiny {
    name: String,
    home: String,
    group: String,
    /// Its manifests, a Widget with a finalizer, a plain one which that owns, and the Secret that it made.
    objects: Vec<Value>,
}

impl Tiny {
    /// All at once, since the API server holds back the first objects of a new CRD.
    fn install(cluster: &Cluster, names: impl IntoIterator<Item = impl Into<String>>) -> Vec<Tiny> {
        let mut all: Vec<_> = names.into_iter().map(|name| Tiny::named(name.into())).collect();
        cluster.install(all.iter().flat_map(|tiny| tiny.objects.clone()));
        let owners = cluster.create_all(all.iter().map(|tiny| tiny.finalized_widget("owner")));
        for (tiny, owner) in all.iter_mut().zip(owners) {
            cluster.patch_status(&tiny.id("owner"), json!({"externalName": "bucket"}));
            let owned = [tiny.widget("plain"), secret(&tiny.home, "made")].map(|object| object.owned_by(&owner));
            tiny.objects.push(owner);
            tiny.objects.extend(owned);
        }
        cluster.create_all(all.iter().flat_map(|tiny| tiny.objects.iter().rev().take(2).cloned()));
        all
    }

    fn install_each<const N: usize>(cluster: &Cluster, names: [&str; N]) -> [Tiny; N] {
        Tiny::install(cluster, names).try_into().ok().unwrap()
    }

    fn named(name: String) -> Tiny {
        let group = format!("{name}.example.com");
        let objects = operator_install(&name, &[crd(&group, "Widget")]);
        Tiny { home: format!("{name}-system"), name, group, objects }
    }

    fn widget(&self, name: &str) -> Value {
        object(&format!("{}/v1", self.group), "Widget", &self.home, name)
    }

    fn finalized_widget(&self, name: &str) -> Value {
        self.widget(name).with(json!({"metadata": {"finalizers": [self.finalizer()]}}))
    }

    fn finalizer(&self) -> String {
        format!("{}/cleanup", self.group)
    }

    /// A Widget's id.
    fn id(&self, name: &str) -> String {
        format!("Widget.{}/{}/{name}", self.group, self.home)
    }

    fn made(&self) -> String {
        format!("Secret/{}/made", self.home)
    }

    fn workload(&self) -> String {
        format!("Deployment/{}/{}-controller", self.home, self.name)
    }

    /// The end of the workload's path.
    fn workload_path(&self) -> String {
        format!("/deployments/{}-controller", self.name)
    }

    fn crd_path(&self) -> String {
        format!("/customresourcedefinitions/widgets.{}", self.group)
    }

    fn start_controller(&self, cluster: &Cluster) -> Running {
        let finalizer = self.finalizer();
        let controller = StandIn::new(&self.workload(), &[&format!("Widget.{}", self.group)]);
        controller.finalizer(&finalizer).start(cluster)
    }

    fn request(&self, policy: &str) -> Value {
        let target = format!("{{installNamespace: {}, selector: {{matchLabels: {{app: {}}}}}}}", self.home, self.name);
        request(&self.name, &format!("target: {target}\ndeletionPolicy: {policy}"))
    }

    /// What is left of it, in a form that compares with another's.
    fn state(&self, cluster: &Cluster) -> Vec<String> {
        let left = self.objects.iter().filter_map(|it| cluster.call("GET", &cluster.path_of(it), &Value::Null).ok());
        let left: Vec<_> = left.collect();
        let describe = |object: &Value| {
            let owner = |tie: &Value| {
                left.iter().find(|it| tie["uid"] == it.uid()).map_or("one that is gone".into(), Value::id)
            };
            let managers = object.items("/metadata/managedFields").iter();
            let appliers = managers.filter(|it| it["operation"] == "Apply" && it["manager"] != "teardown");
            let facts = json!({
                "appliers": appliers.map(|it| &it["manager"]).collect::<Vec<_>>(),
                "terminating": object.is_terminating(),
                "finalizers": object.finalizers(),
                "owners": object.owners().iter().map(owner).collect::<Vec<_>>(),
                "labels": object["metadata"]["labels"],
                "replicas": object["spec"]["replicas"],
                "data": object["data"],
                "externalName": object["status"]["externalName"],
            });
            format!("{} {facts}", object.id()).replace(&self.name, "NAME")
        };
        left.iter().map(describe).collect()
    }

    /// Asserts that nothing is left but the namespace and the Secret, which nothing owns.
    #[track_caller]
    fn assert_orphaned(&self, cluster: &Cluster) {
        let state = self.state(cluster);
        let left: Vec<_> = state.iter().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(left, ["Namespace/NAME-system", "Secret/NAME-system/made"]);
        assert_eq!(cluster.get(&self.made()).owners(), &[] as &[Value]);
    }
}
