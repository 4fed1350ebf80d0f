//! Each feature at a usual size and at ten times that, through the command line and the operator.

use crate::{chains, large_cluster::team, measure::*, support::*};

/// A name, the usual size, what sets it up and returns the request, and how many objects then still await the work.
type Feature = (&'static str, usize, fn(&Cluster, usize) -> String, fn(&Cluster) -> usize);

fn add_teams(cluster: &Cluster, count: usize) -> Vec<String> {
    let names: Vec<_> = (0..count).map(|i| format!("team-{i}")).collect();
    cluster.create_all(names.iter().map(|name| namespace(name)));
    names
}

fn widgets(cluster: &Cluster) -> usize {
    if has_crd_in(cluster, "example.com") { cluster.list("Widget").len() } else { 0 }
}

fn stuck_namespaces(cluster: &Cluster, count: usize) -> String {
    cluster.install([crd("example.com", "Widget")]);
    let names = add_teams(cluster, count);
    cluster.create_all((0..count * 30).map(|i| widget(&names[i % count], &format!("w-{i}"))));
    names.iter().for_each(|name| cluster.delete(&format!("Namespace/{name}")));
    wait_until("all are held", || cluster.list("Widget").iter().all(Value::is_terminating));
    let target = json!({"namespaces": {"names": names}});
    json!({"target": target, "deletionPolicy": "Orphan", "finalizers": {"own": [WIDGET_FINALIZER]}}).to_string()
}

fn whole_cluster(cluster: &Cluster, count: usize) -> String {
    cluster.install_widgets();
    add_teams(cluster, 50);
    cluster.create_all((0..count).map(|i| widget(&team(i), &format!("w-{i}"))));
    chains::start_controller(cluster);
    whole(cluster)
}

fn users(cluster: &Cluster, count: usize) -> String {
    cluster.install_widgets();
    let class = json!({"metadata": {"labels": {"app": "widget"}}, "spec": {"controller": "example.com/edge"}});
    cluster.create(object("networking.k8s.io/v1", "IngressClass", "", "edge").with(class));
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let spec = json!({"spec": {"ingressClassName": "edge", "defaultBackend": backend}});
    let ingress = |i| object("networking.k8s.io/v1", "Ingress", "default", &format!("i-{i}")).with(spec.clone());
    cluster.create_all((0..count).map(ingress));
    format!("{WIDGETS}\ndeletionPolicy: Delete\ninUsePolicy: Delete")
}

fn applied_by_flux(cluster: &Cluster, count: usize) -> String {
    cluster.install(Tool::Flux.manifests());
    let manager = cluster.create(flux_object("Kustomization", "flux-system", "all"));
    let applied = Vec::from_iter((0..count).map(|i| config_map("default", &format!("c-{i}"))));
    let manifests = applied.iter().map(|it| it.with(Tool::Flux.marks(&manager, it)).to_string());
    let file = cluster.write("applied.json", manifests.collect::<String>());
    cluster.kubectl(&["apply", "--server-side", "--field-manager", "kustomize-controller", "-f", &file]);
    cluster.patch_status(&manager.id(), Tool::Flux.inventory(&applied));
    format!("{FLUX}\ndeletionPolicy: Orphan\nhandOver: {{fieldManager: next}}")
}

/// Helm waits for none of these, so the time is ours alone.
fn hooks(cluster: &Cluster, count: usize) -> String {
    let hook = |i| as_hook(config_map("widget-system", &format!("h-{i}")), "pre-delete", i as i32, "hook-succeeded");
    let install = operator_install("widget", &[crd("example.com", "Widget")]).split_off(1);
    let templates = Vec::from_iter(install.into_iter().chain((0..count).map(hook)));
    cluster.deploy_chart("widget", "widget-system", &cluster.write_chart("widget", &[], &templates));
    let (target, account) = ("{installNamespace: widget-system, helmRelease: {name: widget}}", cluster.admin_account());
    format!("target: {target}\ndeletionPolicy: Delete\nhelmHooks: Run\n{account}")
}

fn edits(cluster: &Cluster, count: usize) -> String {
    cluster.install_api();
    cluster.install_widgets();
    let spec = yaml(
        r#"
        kinds:
          - match: {group: example.com, kinds: [Widget]}
            edits: [{name: keep, under: Orphan, when: "!has(self.status)", set: {spec: {keep: true}}, effect: it stays}]
        preconditions:
          - name: kept
            objects: {group: example.com, kind: Widget}
            blocksWhen: "!self.spec.keep"
            message: it would not stay
            remedy: Set keep
        "#,
    );
    cluster.create(object("teardown.dev/v1alpha1", "TeardownProfile", "", "widgets").with(json!({"spec": spec})));
    cluster.create_all((0..count).map(|i| widget("default", &format!("w-{i}"))));
    let mut request = yaml(&format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    request["target"]["profiles"] = json!(["widgets"]);
    request.to_string()
}

const FEATURES: [Feature; 6] = [
    ("Stuck namespaces of 30 objects", 5, stuck_namespaces, widgets),
    ("Objects to decommission", 200, whole_cluster, widgets),
    ("Ingresses under `inUsePolicy: Delete`", 200, users, |cluster| cluster.list("Ingress").len()),
    ("Objects to hand over", 200, applied_by_flux, |cluster| {
        cluster.list("ConfigMap/default").iter().filter(|it| it["metadata"]["labels"].is_object()).count()
    }),
    ("Helm hooks", 5, hooks, |cluster| cluster.list("Deployment").len()),
    ("Objects with an edit and a precondition", 200, edits, widgets),
];

pub fn at_two_sizes() {
    println!("| Feature | Size | run, s | The operator, s | scan before, s | report, s | restore, s | Peak MB |");
    println!("|---|---|---|---|---|---|---|---|");
    for (name, usual, set_up, left) in FEATURES {
        for size in [usual, usual * 10] {
            let time = |cluster: &Cluster, args: &[&str]| {
                measure(cluster, || run(cluster, cluster.command("teardown", args))).seconds
            };
            let cluster = quiet_cluster();
            let spec = set_up(&cluster, size);
            assert!(left(&cluster) > 0);
            let scan = time(&cluster, &["scan"]);
            let typed = through_command_line(&cluster, &spec, &cluster.kubeconfig("cli"));
            assert_eq!(left(&cluster), 0);
            let report = time(&cluster, &["report", "--backup", "backup"]);
            let restore = time(&cluster, &["restore", "--yes", "--backup", "backup"]);
            drop(cluster);

            let cluster = quiet_cluster();
            let applied = through_operator(&cluster, &set_up(&cluster, size), &cluster.kubeconfig("operator"));
            assert_eq!(left(&cluster), 0);
            let (ran, operated, peak) = (typed.seconds, applied.seconds, typed.peak_mb.max(applied.peak_mb));
            println!(
                "| {name} | {size} | {ran:.2} | {operated:.2} | {scan:.2} | {report:.2} | {restore:.2} | {peak:.0} |"
            );
        }
    }
}
