//! Other shapes of work, each at two sizes, to see how time and memory grow.

use crate::{chains, flux, measure::*, support::*};

type Shape = (&'static str, [usize; 2], fn(&Cluster, usize) -> Sample);

fn orphan(cluster: &Cluster, target: &str) -> Sample {
    let sample =
        through_command_line(cluster, &format!("{target}\ndeletionPolicy: Orphan"), &cluster.kubeconfig("cli"));
    chains::check(cluster);
    sample
}

const SHAPES: [Shape; 6] = [
    ("namespaces holding 3,000 Flux objects", [1, 1000], |cluster, namespaces| {
        flux::set_up(cluster, 3000, namespaces);
        flux::command_line(cluster)
    }),
    ("CRDs with two objects each", [50, 200], |cluster, count| {
        let crds: Vec<_> = (0..count).map(|i| crd("example.com", &format!("Thing{i}"))).collect();
        cluster.install(operator_install("widget", &crds));
        std::thread::sleep(Duration::from_secs(5));
        cluster.create_all(
            (0..count * 2)
                .map(|i| widget("default", &format!("w-{i}")).with(json!({"kind": format!("Thing{}", i / 2)}))),
        );
        orphan(cluster, WIDGETS)
    }),
    ("objects of 100 kB", [100, 400], |cluster, count| {
        cluster.install_widgets();
        let noise = || std::iter::repeat_with(fastrand::alphanumeric).take(100_000).collect::<String>();
        cluster.create_all(
            (0..count).map(|i| widget("default", &format!("w-{i}")).with(json!({"spec": {"noise": noise()}}))),
        );
        orphan(cluster, WIDGETS)
    }),
    ("objects, each with a dependent", [500, 2000], |cluster, count| {
        cluster.install_widgets();
        let owners = cluster.create_all((0..count).map(|i| widget("default", &format!("w-{i}"))));
        cluster.create_all(owners.iter().map(|owner| secret("default", owner.name()).owned_by(owner)));
        let sample = orphan(cluster, WIDGETS);
        assert_eq!(cluster.list("Secret/default").len(), count);
        sample
    }),
    ("objects in a Helm release", [150, 600], |cluster, count| {
        let manifests = operator_install("widget", &[crd("example.com", "Widget")]).into_iter().skip(1);
        let manifests = manifests.chain((0..count).map(|i| config_map("widget-system", &format!("settings-{i}"))));
        cluster.write("chart/Chart.yaml", "{apiVersion: v2, name: widget, version: 1.0.0}");
        cluster
            .write("chart/templates/all.yaml", manifests.map(|object| format!("---\n{object}\n")).collect::<String>());
        cluster.helm(&["install", "widget", "./chart", "--namespace=widget-system", "--create-namespace"]);
        orphan(cluster, "target: {installNamespace: widget-system, helmRelease: {name: widget}}")
    }),
    ("links in one chain, under Delete", [250, 1000], |cluster, length| {
        chains::set_up(cluster, 1, length);
        let sample = through_command_line(cluster, &chains::spec(), &cluster.kubeconfig("cli"));
        chains::check(cluster);
        sample
    }),
];

pub fn growth() {
    println!("| Shape | Size | s | Peak MB |\n|---|---|---|---|");
    for (name, sizes, run) in SHAPES {
        for size in sizes {
            let Sample { seconds, peak_mb, .. } = run(&quiet_cluster(), size);
            println!("| {name} | {size} | {seconds:.2} | {peak_mb:.0} |");
        }
    }
}
