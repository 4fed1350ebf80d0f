//! The `crossplane` profile, on objects with the owners, categories and finalizers that Crossplane
//! gives them. No provider's group is one that the profile could know.

use crate::support::*;

const CROSSPLANE: &str = "target: {installNamespace: crossplane-system, profiles: [crossplane]}";
const CORE: &str = "Deployment/crossplane-system/crossplane-controller";
const MANAGED: &str = "finalizer.managedresource.crossplane.io";
const COMPOSITE: &str = "composite.apiextensions.crossplane.io";
const EXTERNAL_NAME: &str = "bucket-7f3a9c";

/// Each kind that a controller must release, with its finalizer and that controller.
const HELD: [(&str, &str, &str); 6] = [
    ("Store", "finalizer.apiextensions.crossplane.io", CORE),
    ("XStore", COMPOSITE, CORE),
    ("Usage", "usage.apiextensions.crossplane.io", CORE),
    ("ProviderRevision", "revision.pkg.crossplane.io", CORE),
    ("Bucket.north.example.net", MANAGED, "Deployment/crossplane-system/north"),
    ("ProviderConfig.north.example.net", "in-use.crossplane.io", "Deployment/crossplane-system/north"),
];

fn cluster_crd(group: &str, kind: &str, category: &str) -> Value {
    crd(group, kind).with(json!({"spec": {"scope": "Cluster", "names": {"categories": [category]}}}))
}

fn new(group: &str, kind: &str, name: &str) -> Value {
    object(&format!("{group}/v1"), kind, "", name)
}

fn controlled_by(object: Value, owner: &Value) -> Value {
    let mut object = object.owned_by(owner);
    object["metadata"]["ownerReferences"][0]["controller"] = true.into();
    object
}

fn bucket(provider: &str, name: &str) -> Value {
    new(&format!("{provider}.example.net"), "Bucket", name).with(json!({
        "metadata": {"finalizers": [MANAGED], "annotations": {"crossplane.io/external-name": EXTERNAL_NAME}},
        "spec": {"providerConfigRef": {"name": "default"}},
    }))
}

fn install_core(cluster: &Cluster) -> Vec<Value> {
    let kinds = [
        ("pkg.crossplane.io", "Provider"),
        ("pkg.crossplane.io", "ProviderRevision"),
        ("apiextensions.crossplane.io", "CompositeResourceDefinition"),
        ("apiextensions.crossplane.io", "Usage"),
    ];
    let labels = json!({"app.kubernetes.io/part-of": "crossplane", "app.kubernetes.io/name": "crossplane"});
    let install = operator_install("crossplane", &kinds.map(|(group, kind)| cluster_crd(group, kind, "crossplane")));
    cluster.install(install.iter().map(|object| object.with(json!({"metadata": {"labels": labels}}))))
}

fn install_provider(cluster: &Cluster, name: &str) -> Vec<Value> {
    let group = format!("{name}.example.net");
    let provider = cluster.create(new("pkg.crossplane.io", "Provider", name));
    let revision = cluster.create(controlled_by(new("pkg.crossplane.io", "ProviderRevision", name), &provider));
    let owned = [
        cluster_crd(&group, "Bucket", "managed"),
        cluster_crd(&group, "ProviderConfig", "provider"),
        deployment("crossplane-system", name),
    ];
    let owned = cluster.install(owned.map(|object| controlled_by(object, &revision)));
    [vec![provider, revision, cluster.create(new(&group, "ProviderConfig", "default"))], owned].concat()
}

/// A claim and its composite, which composes a Bucket and a Deployment. Returns that Deployment and
/// the Bucket's connection Secret.
fn install_platform(cluster: &Cluster) -> [Value; 2] {
    install_core(cluster);
    install_provider(cluster, "north");
    let definition = cluster.create(new("apiextensions.crossplane.io", "CompositeResourceDefinition", "xstores"));
    let claims = cluster_crd("example.org", "Store", "claim").with(json!({"spec": {"scope": "Namespaced"}}));
    cluster
        .apply_all([claims, cluster_crd("example.org", "XStore", "composite")].map(|c| controlled_by(c, &definition)));
    cluster.restart_controller_manager();
    let bound = json!({"spec": {"resourceRef": {"apiVersion": "example.org/v1", "kind": "XStore", "name": "a"}}});
    cluster.create(object("example.org/v1", "Store", "default", "a").with(bound));
    let composite = cluster.create(new("example.org", "XStore", "a"));
    let composed = cluster.create(controlled_by(bucket("north", "composed"), &composite));
    [
        cluster.install([controlled_by(deployment("default", "app"), &composite)]).remove(0),
        cluster.create(controlled_by(secret("default", "connection"), &composed)),
    ]
}

fn run_controllers(cluster: &Cluster) -> Vec<Running> {
    let start = |(kind, finalizer, workload)| {
        StandIn::new(workload, &[kind]).finalizer(finalizer).cleanup_takes(Duration::from_millis(300)).start(cluster)
    };
    HELD.map(start).into()
}

/// Asserts that each object, named as `plural/name`, was released before the next was deleted.
#[track_caller]
fn assert_gone_in_order(cluster: &Cluster, objects: &[&str]) {
    let calls: Vec<_> = cluster.audit().into_iter().filter(|call| call.is_write() && call.succeeded()).collect();
    let is_about = |call: &Call, object: &str| call.summary().split_once(' ').unwrap().1 == object;
    for pair in objects.windows(2) {
        let released = calls.iter().rposition(|call| is_about(call, pair[0])).expect(pair[0]);
        let deleted = calls.iter().position(|call| call.verb == "delete" && is_about(call, pair[1])).expect(pair[1]);
        assert!(released < deleted, "{} was deleted before {} was gone", pair[1], pair[0]);
    }
}

#[test]
fn delete_goes_layer_by_layer_and_a_usage_puts_its_user_first() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let before = cluster.snapshot();
    install_platform(&cluster);
    // Against the layers, a managed resource uses a composite.
    let [user, used, _] = [bucket("north", "user"), new("example.org", "XStore", "used"), bucket("north", "loose")]
        .map(|object| cluster.create(object));
    let side =
        |it: &Value| json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "resourceRef": {"name": it.name()}});
    let usage = new("apiextensions.crossplane.io", "Usage", "guard").owned_by(&user);
    cluster.create(usage.with(json!({"spec": {"of": side(&used), "by": side(&user)}})));
    let controllers = run_controllers(&cluster);

    let status = cluster.submit("crossplane", &format!("{CROSSPLANE}\ndeletionPolicy: Delete")).succeeds();

    for name in ["composed", "loose", "user"] {
        assert!(controllers.iter().any(|controller| controller.did(&format!("cleaned up Bucket/{name}"))), "{name}");
    }
    assert_eq!(status.items("/skippedCleanups"), [Value::Null; 0]);
    assert_gone_in_order(&cluster, &["stores/default/a", "xstores/a", "buckets/loose", "providerconfigs/default"]);
    assert_gone_in_order(&cluster, &["buckets/composed", "providerconfigs/default", "providers/north"]);
    assert_gone_in_order(&cluster, &["providerrevisions/north", "deployments/crossplane-system/crossplane-controller"]);
    assert_gone_in_order(&cluster, &["buckets/user", "usages/guard", "xstores/used"]);
    assert_eq!(cluster.snapshot().added_since(&before), ["Namespace/crossplane-system"]);
}

#[test]
fn orphan_destroys_no_cloud_resource_keeps_what_was_composed_and_records_external_names() {
    let cluster = Cluster::start();
    let before = cluster.snapshot();
    let made = install_platform(&cluster);
    let controllers = run_controllers(&cluster);
    let backup = cluster.dir().join("backup.gz").display().to_string();

    let teardown = cluster.prepare(request("crossplane", &format!("{CROSSPLANE}\ndeletionPolicy: Orphan")));
    teardown.run(&["--backup", &backup]).exits(0);

    assert!(controllers.iter().all(|controller| !controller.did("saw * terminating")));
    cluster.assert_kept(&made);
    assert!(made.iter().all(|object| cluster.get(&object.id()).owners().is_empty()));
    let mut left = cluster.snapshot().added_since(&before);
    left.retain(|id| !id.contains("/default/app-"));
    assert_eq!(left, ["Deployment/default/app", "Namespace/crossplane-system", "Secret/default/connection"]);
    assert!(cluster.run(cluster.command("zcat", &[&backup])).exits(0).stdout.contains(EXTERNAL_NAME));
}

#[test]
fn deleting_one_provider_leaves_another_with_its_crds_and_objects() {
    remove_one_of_two_providers("Delete");
}

#[test]
fn orphaning_one_provider_leaves_another_with_its_crds_and_objects() {
    remove_one_of_two_providers("Orphan");
}

fn remove_one_of_two_providers(policy: &str) {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let mut bystanders = [install_core(&cluster), install_provider(&cluster, "south")].concat();
    bystanders.push(cluster.create(bucket("south", "a")));
    let revisions = StandIn::new(CORE, &["ProviderRevision"]).finalizer(HELD[3].1).start(&cluster);
    let root = "{group: pkg.crossplane.io, kind: Provider, name: north}";
    let north = install_provider(&cluster, "north");
    cluster.create(bucket("north", "a"));
    cluster.restart_controller_manager();
    wait_until("core holds the revision", || !cluster.get(&north[1].id()).finalizers().is_empty());
    let provider = StandIn::new(HELD[4].2, &[HELD[4].0]).finalizer(MANAGED).start(&cluster);
    let spec = format!("target: {{installNamespace: crossplane-system, roots: [{root}]}}\ndeletionPolicy: {policy}");

    cluster.submit(&policy.to_lowercase(), &spec).succeeds();

    assert_eq!(provider.did("cleaned up Bucket/a"), policy == "Delete");
    assert!(revisions.did("released ProviderRevision/north"));
    let is_ambiguous = |object: &&Value| object["kind"] == "ProviderConfig";
    north.iter().filter(|object| !is_ambiguous(object)).for_each(|object| cluster.assert_gone(&[&object.id()]));
    cluster.assert_kept(&bystanders);
    assert_eq!(cluster.get("Bucket.south.example.net/a").finalizers(), [MANAGED]);
}
