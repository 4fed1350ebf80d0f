//! Reading, and doing nothing, beside much that is unrelated.

use std::{ops::Range, process::Command, thread::sleep};

use crate::{flux, measure::*, support::*};

const TEAMS: usize = 50;

pub fn team(index: usize) -> String {
    format!("team-{}", index % TEAMS)
}

/// Secrets and ConfigMaps that no plan concerns, labelled and annotated as `kubectl apply` of a chart leaves them.
pub fn fill(cluster: &Cluster, numbers: Range<usize>) {
    cluster.apply_all((0..TEAMS).map(|i| namespace(&team(i))));
    let filler = |i: usize| {
        let labels = json!({"app.kubernetes.io/name": format!("app-{}", i % 997), "team": team(i)});
        let object = if i.is_multiple_of(3) { secret } else { config_map }(&team(i), &format!("filler-{i}"));
        let object = object.with(json!({"metadata": {"labels": labels}}));
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": object.to_string()});
        object.with(json!({"metadata": {"annotations": annotations}}))
    };
    for first in numbers.clone().step_by(10_000) {
        cluster.create_all((first..numbers.end.min(first + 10_000)).map(filler));
    }
}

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

/// 500 CRDs, and 20,000 Secrets and ConfigMaps. These commands only read, so they share one cluster.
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

fn plans(cluster: &Cluster, command: impl Fn(Command) -> Command) -> Vec<Sample> {
    let file = request_file(cluster, &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    let plan = || run(cluster, command(cluster.command("teardown", &["plan", &file])));
    (0..runs()).map(|_| measure(cluster, plan)).collect()
}

pub fn many_objects() {
    let cluster = Cluster::start_with(Options { audit: false, ..Options::default() });
    cluster.install_widgets();
    let rows = [("plan among 20,000 objects", 20_000), ("plan among 200,000 objects", 200_000)];
    let mut filled = 0;
    print_table(rows.map(|(name, count)| {
        fill(&cluster, std::mem::replace(&mut filled, count)..count);
        (name, plans(&cluster, |it| it))
    }));
}

/// Each binds three accounts to a role of 200 rules.
pub fn many_bindings() {
    let rbac = |kind, namespace, name: &str| object("rbac.authorization.k8s.io/v1", kind, namespace, name);
    let rule = |i| json!({"apiGroups": [format!("g{i}.example.org")], "resources": ["a", "a/status"], "verbs": ["*"]});
    let account = |i| json!({"kind": "ServiceAccount", "name": format!("account-{i}"), "namespace": "default"});
    let grant = json!({"roleRef": {"kind": "ClusterRole", "name": "tenant"}, "subjects": ([0, 1, 2].map(account))});
    print_table([("plan among 300 RoleBindings", 300), ("plan among 3,000 RoleBindings", 3000)].map(
        |(name, count)| {
            let cluster = quiet_cluster();
            cluster.install_widgets();
            cluster
                .create(rbac("ClusterRole", "", "tenant").with(json!({"rules": Vec::from_iter((0..200).map(rule))})));
            cluster
                .create_all((0..count).map(|i| rbac("RoleBinding", "default", &format!("b-{i}")).with(grant.clone())));
            (name, plans(&cluster, |it| it))
        },
    ));
}

/// An aggregated API that has nothing to do with the target, and never answers a list.
pub fn one_api_hangs() {
    let cluster = quiet_cluster();
    cluster.install([crd("slow.org", "Report")]);
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let (proxy, mut hide_its_crd) = (cluster.proxy("cli"), as_aggregated("slow.org", |_| (), |_, _| ()));
    proxy.inject(
        move |call| if call.is("GET", "/slow.org/v1/reports") { Some(Fault::Hang) } else { hide_its_crd(call) },
    );
    let spec = "target: {resources: [{kind: Widget, namespace: default}]}\ndeletionPolicy: Orphan";
    let file = request_file(&cluster, spec);
    let time =
        |args: &[&str]| vec![measure(&cluster, || run(&cluster, proxy.route(cluster.command("teardown", args))))];
    print_table([("teardown plan", time(&["plan", &file])), ("teardown run", time(&["run", "--yes", &file]))]);
}
