//! What is measured of a run, and the two ways to run teardown.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Instant,
};

use crate::support::*;

pub struct Sample {
    pub seconds: f64,
    pub peak_mb: f64,
    api_cpu: f64,
    requests: BTreeMap<String, u64>,
    /// Another client's round trips meanwhile, in milliseconds.
    latencies: Vec<f64>,
}

pub type Contender<'a> = (&'a str, &'a dyn Fn(&Cluster) -> Sample);

/// As in production, and unlike in the tests, etcd waits for the disk.
pub fn quiet_cluster() -> Cluster {
    Cluster::start_with(Options {
        audit: false,
        etcd_flags: vec!["--unsafe-no-fsync=false".into()],
        ..Options::default()
    })
}

/// Runs the contenders in turn, several times over, each on a new cluster.
pub fn compare(set_up: &dyn Fn(&Cluster), check: &dyn Fn(&Cluster), contenders: &[Contender]) {
    let mut samples: Vec<Vec<Sample>> = contenders.iter().map(|_| Vec::new()).collect();
    for _ in 0..runs() {
        for ((_, run), samples) in contenders.iter().zip(&mut samples) {
            let cluster = quiet_cluster();
            set_up(&cluster);
            samples.push(run(&cluster));
            check(&cluster);
        }
    }
    print_table(contenders.iter().map(|(name, _)| *name).zip(samples));
}

pub fn runs() -> usize {
    std::env::var("RUNS").map_or(3, |runs| runs.parse().expect("RUNS is a number"))
}

pub fn print_table<'a>(rows: impl IntoIterator<Item = (&'a str, Vec<Sample>)>) {
    println!("| | Median s | Range s | Peak MB | API server CPU s | Other client ms, median / worst | Requests |");
    println!("|---|---|---|---|---|---|---|");
    for (name, mut samples) in rows {
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let (median, range) = (&samples[samples.len() / 2], (samples[0].seconds, samples[samples.len() - 1].seconds));
        let peak = samples.iter().map(|sample| sample.peak_mb).fold(0.0, f64::max);
        let requests: Vec<_> = median.requests.iter().map(|(verb, count)| format!("{count} {verb}")).collect();
        let latency = (median.latencies[median.latencies.len() / 2], median.latencies[median.latencies.len() - 1]);
        println!(
            "| {name} | {:.2} | {:.2}–{:.2} | {peak:.0} | {:.1} | {:.0} / {:.0} | {} |",
            median.seconds,
            range.0,
            range.1,
            median.api_cpu,
            latency.0,
            latency.1,
            requests.join(", ")
        );
    }
}

/// Times `work`, which returns its peak memory.
pub fn measure(cluster: &Cluster, work: impl FnOnce() -> f64) -> Sample {
    let before = requests(cluster);
    let (cpu, is_over) = (cpu_seconds(cluster.api_server_pid()), AtomicBool::new(false));
    let (seconds, peak_mb, mut latencies) = thread::scope(|scope| {
        let bystander = scope.spawn(|| {
            let mut latencies = Vec::new();
            while latencies.is_empty() || !is_over.load(Ordering::Relaxed) {
                let began = Instant::now();
                cluster.get("Namespace/default");
                latencies.push(began.elapsed().as_secs_f64() * 1e3);
                thread::sleep(Duration::from_millis(200));
            }
            latencies
        });
        let began = Instant::now();
        let peak_mb = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let seconds = began.elapsed().as_secs_f64();
        is_over.store(true, Ordering::Relaxed);
        (seconds, peak_mb.expect("the run failed"), bystander.join().unwrap())
    });
    let api_cpu = cpu_seconds(cluster.api_server_pid()) - cpu;
    let mut requests = requests(cluster);
    requests.iter_mut().for_each(|(verb, count)| *count -= before.get(verb).unwrap_or(&0));
    requests.retain(|_, count| *count > 0);
    latencies.sort_by(f64::total_cmp);
    Sample { seconds, peak_mb, api_cpu, requests, latencies }
}

/// The API server's own count, by verb, less what this harness asks while it waits.
fn requests(cluster: &Cluster) -> BTreeMap<String, u64> {
    let metrics = cluster.call("GET", "/metrics", &Value::Null).unwrap();
    let mut counts = BTreeMap::new();
    for line in metrics.as_str().unwrap().lines().filter(|line| line.starts_with("apiserver_request_total{")) {
        let label = |name: &str| line.split_once(&format!(",{name}=\"")).and_then(|(_, rest)| rest.split('"').next());
        let verb = label("verb").unwrap();
        let count = line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64;
        // No plan concerns that kind, so each list of it is a listing of the whole cluster.
        if verb == "LIST" && label("resource") == Some("podtemplates") {
            *counts.entry("whole listings".into()).or_default() += count;
        }
        if verb != "GET" || !matches!(label("resource"), Some("namespaces" | "teardownrequests")) {
            *counts.entry(verb.to_lowercase()).or_default() += count;
        }
    }
    counts
}

fn cpu_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// `VmHWM` is the peak, and `VmRSS` the present.
pub fn memory_mb(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes = status.lines().find(|line| line.starts_with(field))?.split_whitespace().nth(1)?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

/// Runs a command, which must succeed, and returns its peak memory.
pub fn run(cluster: &Cluster, command: Command) -> f64 {
    let (mut process, mut peak, began) = (cluster.spawn(command), 0.0, Instant::now());
    while process.exit_status().is_none() {
        assert!(began.elapsed() < Duration::from_secs(900), "it did not end");
        peak = memory_mb(process.pid(), "VmHWM").unwrap_or(peak);
        thread::sleep(Duration::from_millis(5));
    }
    if std::env::var_os("RUST_LOG").is_some() {
        eprintln!("{}", process.stderr());
    }
    process.wait().exits(0);
    peak
}

pub fn request_file(cluster: &Cluster, spec: &str) -> String {
    cluster.write("request.json", request("bench", spec).to_string())
}

pub fn through_command_line(cluster: &Cluster, spec: &str, kubeconfig: &Path) -> Sample {
    std::fs::remove_file(cluster.dir().join("backup")).ok();
    let mut command =
        cluster.command("teardown", &["run", "--yes", "--backup", "backup", "-f", &request_file(cluster, spec)]);
    command.env("KUBECONFIG", kubeconfig);
    measure(cluster, || run(cluster, command))
}

pub fn through_operator(cluster: &Cluster, spec: &str, kubeconfig: &Path) -> Sample {
    cluster.install_api();
    let mut operator = cluster.operator();
    operator.kubeconfig = kubeconfig.into();
    operator.restart();
    // The first request would otherwise pay for the API server's pause after a new CRD.
    thread::sleep(Duration::from_secs(5));
    let sample = measure(cluster, || {
        let began = Instant::now();
        cluster.create(request("bench", spec));
        while cluster.get("TeardownRequest/bench")["status"]["phase"] != "Succeeded" {
            assert!(began.elapsed() < Duration::from_secs(900), "it did not succeed");
            thread::sleep((began.elapsed() / 50).clamp(Duration::from_millis(15), Duration::from_millis(200)));
        }
        memory_mb(operator.process().pid(), "VmHWM").unwrap()
    });
    if std::env::var_os("RUST_LOG").is_some() {
        eprintln!("{}", operator.log());
    }
    sample
}

pub fn has_crd_in(cluster: &Cluster, group: &str) -> bool {
    let groups = cluster.call("GET", "/apis", &Value::Null).unwrap();
    groups.items("/groups").iter().any(|served| served.text("/name").ends_with(group))
        || cluster.list("CustomResourceDefinition").iter().any(|crd| crd.name().ends_with(group))
}
