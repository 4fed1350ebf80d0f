//! Times teardown beside its peers, each run on a fresh control plane. docs/performance.md has the method.

#[path = "../../tests/support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

mod chains;
mod decommission;
mod delay;
mod features;
mod flux;
mod large_cluster;
mod measure;
mod namespaces;
mod shapes;
mod waiting;

const ROWS: [(&str, fn()); 18] = [
    ("flux-30", || flux::orphan(30)),
    ("flux-3000", || flux::orphan(3000)),
    ("flux-30000", flux::very_many),
    ("latency", flux::from_afar),
    ("delete", chains::delete),
    ("namespaces", namespaces::delete),
    ("decommission", decommission::large_cluster),
    ("restore", flux::restore),
    ("large-cluster", large_cluster::read_and_idle),
    ("many-objects", large_cluster::many_objects),
    ("many-bindings", large_cluster::many_bindings),
    ("one-api-hangs", large_cluster::one_api_hangs),
    ("slow-cleanups", waiting::slow_cleanups),
    ("status-writes", waiting::status_writes),
    ("many-requests", waiting::many_requests),
    ("stalled", waiting::stalled),
    ("features", features::at_two_sizes),
    ("shapes", shapes::growth),
];

fn main() {
    let asked: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if asked.iter().any(|word| ROWS.iter().all(|(name, _)| name != word)) {
        return println!("The rows are: {}", ROWS.map(|(name, _)| name).join(" "));
    }
    for (name, row) in ROWS.into_iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|word| word == name)) {
        println!("\n## {name}\n");
        row();
    }
}
