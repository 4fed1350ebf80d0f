//! `Delete` on namespaces full of finalized objects, beside `kubectl delete namespace`.

use crate::{chains, measure::*, support::*};

const NAMESPACES: usize = 20;
const WIDGETS_IN_EACH: usize = 150;

fn names() -> Vec<String> {
    (0..NAMESPACES).map(|index| format!("tenant-{index}")).collect()
}

fn set_up(cluster: &Cluster) {
    cluster.install_widgets();
    cluster.create_all(names().iter().map(|name| namespace(name)));
    let widgets = |name| (0..WIDGETS_IN_EACH).map(move |index| widget(name, &format!("w-{index}")));
    cluster.create_all(names().iter().map(String::as_str).flat_map(widgets));
    chains::start_controller(cluster);
}

fn check(cluster: &Cluster) {
    assert!(!names().iter().any(|name| cluster.exists(&namespace(name).id())), "a namespace is left");
    assert!(cluster.list("Widget").is_empty(), "a Widget is left");
}

/// It returns when they are all gone.
fn kubectl(cluster: &Cluster) -> Sample {
    let mut command = cluster.command("kubectl", &["delete", "namespace"]);
    command.args(names());
    measure(cluster, || run(cluster, command))
}

pub fn delete() {
    let spec = json!({"target": {"namespaces": {"names": names()}}, "deletionPolicy": "Delete"}).to_string();
    let contenders: [Contender; _] = [
        ("kubectl delete namespace", &kubectl),
        ("teardown run", &|cluster| through_command_line(cluster, &spec, &cluster.kubeconfig("cli"))),
        ("the operator", &|cluster| through_operator(cluster, &spec, &cluster.kubeconfig("operator"))),
    ];
    compare(&set_up, &check, &contenders);
}
