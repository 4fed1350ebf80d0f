//! Reading, and doing nothing, beside 500 unrelated CRDs and 20,000 Secrets and ConfigMaps.

use std::thread::sleep;

use crate::{flux, measure::*, support::*};

/// The operator's calls so far, by verb.
pub fn calls(operator: &Operator) -> Vec<(String, u64)> {
    let (_, metrics) = operator.http("/metrics").unwrap();
    let counts =
        metrics.lines().filter_map(|line| line.strip_prefix("teardown_api_calls_total{verb=\"")?.split_once("\"} "));
    counts.map(|(verb, count)| (verb.into(), count.parse().unwrap())).collect()
}

pub fn calls_within(operator: &Operator, period: Duration) -> String {
    let before = calls(operator);
    sleep(period);
    let since = |(verb, count): (String, u64)| {
        let count = count - before.iter().find(|(earlier, _)| *earlier == verb).map_or(0, |(_, count)| *count);
        (count > 0).then(|| format!("{count} {verb}"))
    };
    format!("calls in {period:?}: {}", calls(operator).into_iter().filter_map(since).collect::<Vec<_>>().join(", "))
}

/// These only read, so they share one cluster.
pub fn read_and_idle() {
    let cluster = quiet_cluster();
    flux::set_up(&cluster, 30, 20);
    cluster.create_all((0..500).map(|i| crd(&format!("group-{}.example.org", i / 10), &format!("Thing{i}"))));
    let filler = |i| if i % 2 == 0 { secret } else { config_map }(&format!("team-{}", i % 20), &format!("filler-{i}"));
    cluster.create_all((0..20_000).map(filler));
    cluster.restart_controller_manager();

    let request = request_file(&cluster, &format!("{FLUX}\ndeletionPolicy: Orphan"));
    let commands: [(&str, &str, &[&str]); 3] = [
        ("teardown plan", "teardown", &["plan", "-f", &request]),
        ("kubectl get secrets,configmaps -A -o name", "kubectl", &["get", "secrets,configmaps", "-A", "-o", "name"]),
        ("teardown scan", "teardown", &["scan"]),
    ];
    let mut samples = commands.map(|(name, ..)| (name, Vec::new()));
    for _ in 0..runs() {
        for ((_, program, args), (_, samples)) in commands.iter().zip(&mut samples) {
            samples.push(measure(&cluster, || run(&cluster, cluster.command(program, args))));
        }
    }
    print_table(samples);

    let mut operator = cluster.start_operator();
    sleep(Duration::from_secs(1));
    let watches = calls(&operator).into_iter().find(|(verb, _)| verb == "watch").map_or(0, |(_, count)| count);
    let idle = calls_within(&operator, Duration::from_secs(15));
    let memory = memory_mb(operator.process().pid(), "VmRSS").unwrap();
    println!("\nAn idle operator: {memory:.1} MB, {watches} watches, {idle}");
    cluster.create(crate::support::request("bench", &format!("{FLUX}\ndeletionPolicy: Orphan")));
    wait_until("it succeeds", || cluster.get("TeardownRequest/bench")["status"]["phase"] == "Succeeded");
    sleep(Duration::from_secs(2));
    println!("Idle again after a teardown: {:.1} MB", memory_mb(operator.process().pid(), "VmRSS").unwrap());
}
