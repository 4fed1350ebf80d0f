//! Flux under `Orphan`, beside `flux uninstall`, and restoring it, beside `kubectl create`.

use std::path::Path;

use crate::{delay, measure::*, support::*};

const KINDS: [&str; 3] = ["GitRepository", "Kustomization", "HelmRelease"];
const UNTHROTTLED: [&str; 2] = ["--kube-api-qps=100000", "--kube-api-burst=100000"];

fn spec() -> String {
    format!("{FLUX}\ndeletionPolicy: Orphan")
}

fn objects(count: usize, namespaces: usize) -> impl Iterator<Item = Value> {
    (0..count)
        .map(move |i| flux_object(KINDS[i % 3], &format!("team-{}", i / 3 % namespaces), &format!("app-{}", i / 3)))
}

pub fn set_up(cluster: &Cluster, count: usize, namespaces: usize) {
    cluster.install_flux();
    cluster.create_all((0..namespaces).map(|i| namespace(&format!("team-{i}"))));
    cluster.create_all(objects(count, namespaces));
}

fn check(cluster: &Cluster) {
    assert!(!has_crd_in(cluster, "fluxcd.io"), "a CRD is left");
    assert!(cluster.list("Deployment/flux-system").is_empty() && cluster.exists("Namespace/flux-system"));
}

fn peer(cluster: &Cluster, flags: &[&str], kubeconfig: &Path) -> Sample {
    let mut command = cluster.command("flux", &["uninstall", "--silent", "--keep-namespace", "--timeout=15m"]);
    command.args(flags).env("KUBECONFIG", kubeconfig);
    measure(cluster, || {
        let peak = run(cluster, command);
        wait_until("the last CRD is gone", || !has_crd_in(cluster, "fluxcd.io"));
        peak
    })
}

pub fn command_line(cluster: &Cluster) -> Sample {
    through_command_line(cluster, &spec(), &cluster.kubeconfig("cli"))
}

fn operator(cluster: &Cluster) -> Sample {
    through_operator(cluster, &spec(), &cluster.kubeconfig("operator"))
}

pub fn orphan(count: usize) {
    let contenders: [Contender; _] = [
        ("teardown run", &command_line),
        ("flux uninstall, unthrottled", &|cluster| peer(cluster, &UNTHROTTLED, &cluster.kubeconfig("admin"))),
        ("the operator", &operator),
        ("flux uninstall", &|cluster| peer(cluster, &[], &cluster.kubeconfig("admin"))),
    ];
    compare(&|cluster| set_up(cluster, count, 20), &check, &contenders);
}

pub fn very_many() {
    compare(
        &|cluster| set_up(cluster, 30_000, 20),
        &check,
        &[("teardown run", &command_line), ("the operator", &operator)],
    );
}

pub fn from_afar() {
    let far = |cluster: &Cluster, user| delay::kubeconfig(cluster, user, Duration::from_millis(20));
    let contenders: [Contender; _] = [
        ("teardown run", &|cluster| through_command_line(cluster, &spec(), &far(cluster, "cli"))),
        ("flux uninstall, unthrottled", &|cluster| peer(cluster, &UNTHROTTLED, &far(cluster, "admin"))),
        ("the operator", &|cluster| through_operator(cluster, &spec(), &far(cluster, "operator"))),
    ];
    compare(&|cluster| set_up(cluster, 3000, 20), &check, &contenders);
}

/// Both start from a cluster without Flux. kubectl cannot wait for CRDs by itself, so it is given
/// the install and the objects as two commands, and is also timed with the CRDs long there.
pub fn restore() {
    let create = |cluster: &Cluster, name: &str, objects: Vec<Value>| {
        let documents: Vec<_> =
            objects.iter().filter(|object| object["kind"] != "Namespace").map(Value::to_string).collect();
        cluster.command("kubectl", &["create", "-f", &cluster.write(name, documents.join("\n"))])
    };
    let ours = |cluster: &Cluster| {
        set_up(cluster, 3000, 20);
        command_line(cluster);
        measure(cluster, || run(cluster, cluster.command("teardown", &["restore", "--yes", "--backup", "backup"])))
    };
    let everything = |cluster: &Cluster| {
        cluster.create_all((0..20).map(|i| namespace(&format!("team-{i}"))).chain([namespace("flux-system")]));
        let commands = [
            create(cluster, "install.json", cluster.flux_manifests()),
            create(cluster, "objects.json", objects(3000, 20).collect()),
        ];
        measure(cluster, || commands.into_iter().map(|command| run(cluster, command)).fold(0.0, f64::max))
    };
    let objects_only = |cluster: &Cluster| {
        set_up(cluster, 0, 20);
        std::thread::sleep(Duration::from_secs(5));
        let command = create(cluster, "objects.json", objects(3000, 20).collect());
        measure(cluster, || run(cluster, command))
    };
    let check = |cluster: &Cluster| assert_eq!(KINDS.map(|kind| cluster.list(kind).len()), [1000; 3]);
    let contenders: [Contender; _] = [
        ("teardown restore", &ours),
        ("kubectl create, install and objects", &everything),
        ("kubectl create, objects only", &objects_only),
    ];
    compare(&|_| (), &check, &contenders);
}
