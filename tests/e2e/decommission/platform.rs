//! A whole platform on one cluster. Every controller but Karpenter runs on a node that Karpenter launched.

use std::collections::HashSet;

use crate::support::*;

const BALANCER: &str = "service.k8s.aws/resources";
const SNAPSHOTS: &str = "snapshot.storage.k8s.io";
const MANAGED: &str = "finalizer.managedresource.crossplane.io";
const SECRETS: &str = "externalsecrets.external-secrets.io/externalsecret-cleanup";
const CHALLENGES: &str = "acme.cert-manager.io/finalizer";
const TERMINATION: &str = "karpenter.sh/termination";
const SNAPSHOT: &str = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";

fn cluster_scoped(group: &str, kind: &str) -> Value {
    crd(group, kind).with(json!({"spec": {"scope": "Cluster"}}))
}

fn install(cluster: &Cluster) {
    let approved = json!({"metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}}});
    let snapshots = [crd(SNAPSHOTS, "VolumeSnapshot"), cluster_scoped(SNAPSHOTS, "VolumeSnapshotContent")];
    let bucket =
        cluster_scoped("s3.aws.example.org", "Bucket").with(json!({"spec": {"names": {"categories": ["managed"]}}}));
    let spot = Placement::on("spot");
    let dns = spot.clone().with_secret("route53").install("dns", &[], &[]).into_iter().map(|part| match part.text("/kind") {
        "Deployment" => part.with(json!({
            "metadata": {"labels": {"app.kubernetes.io/name": "external-dns"}},
            "spec": {"template": {"spec": {"containers": [{"name": "main", "image": "none", "args": ["--interval=2s"]}]}}},
        })),
        _ => part,
    });
    cluster.create(node("fixed"));
    cluster.install(
        [
            Tool::Flux.manifests(),
            Placement::on("fixed").install(
                "karpenter",
                &["NodePool", "NodeClaim"].map(|it| cluster_scoped("karpenter.sh", it)),
                &[],
            ),
            spot.clone().with_secret("webhook-tls").install(
                "lb",
                &[],
                &[writing("", &["services", "services/status"])],
            ),
            dns.collect(),
            spot.install(
                "disk",
                &snapshots.map(|it| it.with(approved.clone())),
                &[writing("", &["persistentvolumes"])],
            ),
            spot.install("provider", &[bucket, cluster_scoped("aws.example.org", "ProviderConfig")], &[]),
            spot.install("secrets", &[crd("external-secrets.io", "ExternalSecret")], &[]),
            spot.install(
                "certs",
                &[crd("cert-manager.io", "Certificate"), crd("acme.cert-manager.io", "Challenge")],
                &[],
            ),
            vec![namespace("shop"), object("storage.k8s.io/v1", "CSIDriver", "", DISK_DRIVER)],
        ]
        .concat(),
    );
    cluster.restart_controller_manager();
}

/// Returns what must still be outside in the end.
fn populate(cluster: &Cluster, cloud: &Cloud, git: &Git) -> Vec<String> {
    let add = |object: Value, finalizer: &str| {
        let made = cluster.create(object.holding(&[finalizer]));
        cloud.add(&made);
        made
    };
    let pool = cluster.create(object("karpenter.sh/v1", "NodePool", "", "default"));
    let machine = add(object("karpenter.sh/v1", "NodeClaim", "", "spot").owned_by(&pool), TERMINATION);
    cluster.create(node("spot").owned_by(&machine));

    for (home, name) in [("provider-system", "aws"), ("dns-system", "route53")] {
        let external = object("external-secrets.io/v1", "ExternalSecret", home, name);
        let external = add(external.with(json!({"spec": {"target": {"deletionPolicy": "Delete"}}})), SECRETS);
        cluster.create(secret(home, name).owned_by(&external));
    }
    let certificate = object("cert-manager.io/v1", "Certificate", "lb-system", "webhook");
    let certificate = cluster.create(certificate.with(json!({"spec": {"secretName": "webhook-tls"}})));
    cluster.create(secret("lb-system", "webhook-tls").owned_by(&certificate));
    add(object("acme.cert-manager.io/v1", "Challenge", "lb-system", "renewal").owned_by(&certificate), CHALLENGES);

    let credentials = json!({"spec": {"credentials": {"secretRef": {"namespace": "provider-system", "name": "aws"}}}});
    cluster.create(
        object("aws.example.org/v1", "ProviderConfig", "", "default")
            .with(credentials)
            .holding(&["in-use.crossplane.io"]),
    );
    let bucket = |name, policy| {
        let spec = json!({"spec": {"deletionPolicy": policy, "providerConfigRef": {"name": "default"}}});
        add(object("s3.aws.example.org/v1", "Bucket", "", name).with(spec), MANAGED)
    };
    let [_, archive] = [bucket("files", "Delete"), bucket("archive", "Orphan")];

    let [_, retained] = ["data-db-0", "ledger"].map(|name| {
        let [_, volume] = cluster.bind("shop", name, if name == "ledger" { "Retain" } else { "Delete" });
        cloud.add(&volume);
        volume
    });
    let database = deployment("shop", "db").with(Placement::on("spot").patch());
    cluster
        .create(database.with(json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [claim("", "data")]}})));
    cluster.create(object(&format!("{SNAPSHOTS}/v1"), "VolumeSnapshot", "shop", "nightly"));
    let content =
        json!({"spec": {"deletionPolicy": "Delete", "volumeSnapshotRef": {"namespace": "shop", "name": "nightly"}}});
    add(object(&format!("{SNAPSHOTS}/v1"), "VolumeSnapshotContent", "", "nightly").with(content), SNAPSHOT);

    let web = load_balancer("shop", "web").holding(&[BALANCER]);
    cloud.add(&web);
    cloud.add(&object("", "Record", "", "web"));
    git.commit("shop", [web]);
    cluster.create(flux_object("Kustomization", "flux-system", "shop"));
    vec![archive.id(), retained.id()]
}

fn start_controllers(cluster: &Cluster, cloud: &Cloud, git: &Git) -> Vec<Running> {
    let records = cloud.clone();
    let dns = StandIn::new(&controller_of("dns"), &["Service"]).each_pass(move |api| {
        if !api.exists("Service/shop/web") && api.exists("Service/shop/seen") && can_act(api, "dns") {
            records.remove("Record/web");
        }
    });
    let stand_ins = [
        cloud.controller("karpenter", &["NodeClaim"], TERMINATION, |api, _| {
            api.try_delete("Node/spot").is_ok() || !api.exists("Node/spot")
        }),
        cloud.controller("lb", &["Service"], BALANCER, |_, _| true),
        cloud.controller("disk", &["VolumeSnapshotContent"], SNAPSHOT, |api, _| {
            !api.exists("VolumeSnapshot/shop/nightly")
        }),
        cloud.controller("provider", &["Bucket"], MANAGED, |api, _| api.exists("Secret/provider-system/aws")),
        cloud.controller("secrets", &["ExternalSecret"], SECRETS, |_, _| true),
        cloud.controller("certs", &["Challenge"], CHALLENGES, |_, _| true),
        cloud.disk_driver("disk"),
        dns,
    ];
    let slow = stand_ins.map(|stand_in| stand_in.cleanup_takes(Duration::from_millis(500)).start(cluster));
    let flux = Tool::Flux.start(cluster, git);
    git.wait_applied(cluster, Tool::Flux);
    cluster.create(service_for("shop", "seen"));
    wait_until("the database runs", || cluster.exists("Pod/shop/db-0"));
    slow.into_iter().chain([flux]).collect()
}

/// Kills the product just after each write that it has not made before.
fn after_every_write() -> impl FnMut(&Passing) -> Option<Fault> + Send {
    let (mut seen, mut heads) = (HashSet::new(), 0);
    move |call| {
        let body: Value = serde_json::from_str(&call.body).ok().filter(|_| call.is_write())?;
        let is_bookkeeping = call.path.contains("/leases")
            || call.path.contains("/events")
            || call.path.contains("admissionregistration");
        let phase = body.items("").last().map_or("", |status| status.text("/value/phase"));
        heads += usize::from(body["data"]["parts"].is_string());
        // A part of the record is named by its content, which differs at each try.
        let is_of_record = body["type"] == "teardown.dev/record";
        let write = if is_of_record {
            format!("{} {heads}", body["immutable"])
        } else {
            format!("{} {} {phase}", call.method, call.path)
        };
        (!is_bookkeeping && seen.insert(write)).then_some(Fault::Kill)
    }
}

fn decommission(shell: Shell, is_killed: bool) {
    let (cluster, cloud, git) = (Cluster::start(), Cloud::default(), Git::default());
    let mut supervisor = cluster.supervise(shell);
    install(&cluster);
    let retained = populate(&cluster, &cloud, &git);
    let _controllers = start_controllers(&cluster, &cloud, &git);
    let staying = ["Deployment", "Namespace", "CustomResourceDefinition", "Kustomization"]
        .map(|kind| cluster.list(kind))
        .concat();

    let teardown = cluster.prepare(request("all", &whole(&cluster)));
    let losses: Vec<_> = teardown.plan().items("/losses").iter().map(|it| it.text("/what").to_owned()).collect();
    assert_eq!(losses, ["Disks", "Snapshots", "Instances", "Balancers", "Other"]);
    if is_killed {
        supervisor.proxy.inject(after_every_write());
    }
    let status = supervisor.tear_down(&teardown, || ());

    assert!(status.is("Complete"), "{status:#}");
    assert_eq!((cloud.holds(), cloud.starved()), (retained.clone(), Vec::new()));
    assert!(!is_killed || supervisor.kills >= 10, "{} kills", supervisor.kills);
    let left: Vec<_> = status.items("/plan/kept").iter().map(Value::id).collect();
    assert!(retained.iter().all(|id| left.contains(id)), "{left:?}");
    assert!(Tool::Flux.is_suspended(&cluster.get("Kustomization/flux-system/shop")));
    cluster.assert_kept(&staying);
}

#[test]
fn the_command_line_leaves_only_what_was_retained() {
    decommission(Shell::CommandLine, false);
}

#[test]
fn the_operator_leaves_only_what_was_retained() {
    decommission(Shell::Operator, false);
}

#[test]
fn the_command_line_does_so_when_it_is_killed_at_every_write() {
    decommission(Shell::CommandLine, true);
}

#[test]
fn the_operator_does_so_when_it_is_killed_at_every_write() {
    decommission(Shell::Operator, true);
}
