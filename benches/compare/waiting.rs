//! What a request costs while it waits.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    thread::{self, sleep},
    time::Instant,
};

use crate::{
    large_cluster::{calls_within, fill, team},
    measure::*,
    support::*,
};

/// Runs `work` while `write` is called again and again.
fn while_writing<T>(every: Duration, write: impl Fn(usize) + Sync, work: impl FnOnce() -> T) -> T {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            for count in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                write(count);
                sleep(every);
            }
        });
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_over.store(true, Ordering::Relaxed);
        result.expect("the run failed")
    })
}

fn only(name: &str) -> String {
    format!("target: {{resources: [{{kind: Widget, namespace: default, name: {name}}}]}}\ndeletionPolicy: Delete")
}

/// 500 cleanups that end at random over five minutes, among 50,000 objects of which ten change each second.
pub fn slow_cleanups() {
    const SPREAD_MS: u64 = 300_000;
    let cluster = quiet_cluster();
    fill(&cluster, 0..49_500);
    let churn = |count: usize| {
        let (namespace, name) = (team(count / 2), format!("churn-{}", count / 2));
        match count % 2 {
            0 => drop(cluster.create(config_map(&namespace, &name))),
            _ => cluster.delete(&format!("ConfigMap/{namespace}/{name}")),
        }
    };
    let spec = format!("{WIDGETS}\ndeletionPolicy: Delete");
    let contenders: [Contender; _] = [
        ("teardown run", &|cluster| through_command_line(cluster, &spec, &cluster.kubeconfig("cli"))),
        ("the operator", &|cluster| through_operator(cluster, &spec, &cluster.kubeconfig("operator"))),
    ];
    let run = |index: usize| {
        let (name, contender) = contenders[index];
        cluster.install_widgets();
        let mut random = fastrand::Rng::with_seed(1);
        let takes = (0..500).map(|i| if i == 0 { SPREAD_MS } else { random.u64(..SPREAD_MS) });
        let widget = |(i, ms)| widget(&team(i), &format!("w-{i}")).with(json!({"spec": {"takes": ms}}));
        cluster.create_all(takes.enumerate().map(widget));
        let mut since = BTreeMap::new();
        let has_ended = move |_: &Acting, widget: &Value| {
            let began = since.entry(widget.id()).or_insert_with(Instant::now);
            Some(began.elapsed().as_millis() as u64) >= widget["spec"]["takes"].as_u64()
        };
        let _controller = StandIn::widgets().cleanup(has_ended).start(&cluster);
        let sample = contender(&cluster);
        assert!(!has_crd_in(&cluster, "example.com"));
        (name, vec![sample])
    };
    print_table(while_writing(Duration::from_millis(100), churn, || [0, 1].map(run)));
}

/// A blocked dry run and a refused deletion, while the status of their object is written twice a second.
pub fn status_writes() {
    const MINUTE: Duration = Duration::from_secs(60);
    let cluster = quiet_cluster();
    let operator = cluster.start_operator();
    cluster.install_widgets();
    let owner = cluster.create(widget("default", "owner"));
    let mut kid = widget("default", "kid").owned_by(&owner);
    kid["metadata"]["ownerReferences"][0]["controller"] = json!(true);
    cluster.create(kid);
    let stalled = |spec: &str| {
        let id = cluster.create(request("bench", spec)).id();
        wait_until("it stalls", || cluster.get(&id).is("Stalled"));
        id
    };
    let write = |count| drop(cluster.patch_status(&owner.id(), json!({"seen": count})));
    while_writing(Duration::from_millis(500), write, || {
        let blocked = stalled(&format!("{}\ndryRun: true", only("kid")));
        println!("- A blocked dry run: {}", calls_within(&operator, MINUTE * 2));
        cluster.delete(&blocked);
        cluster.wait_gone(&blocked);

        let service = cluster.create(service_for("default", "none"));
        let mut webhook = webhook_calling(&service, "guard", "example.com");
        webhook["webhooks"][0]["rules"][0]["operations"] = json!(["DELETE"]);
        cluster.create(webhook);
        sleep(Duration::from_secs(1));
        stalled(&only("owner"));
        let parts = || cluster.list(&format!("Secret/{OPERATOR_NAMESPACE}")).len();
        let (before, calls) = (parts(), calls_within(&operator, MINUTE));
        println!("- A refused deletion: {calls}. Its backup went from {before} to {} Secrets.", parts());
    });
}

/// 49 requests wait for one that is stuck, among 4,000 objects.
pub fn many_requests() {
    let cluster = quiet_cluster();
    let mut operator = cluster.start_operator();
    cluster.install_widgets();
    fill(&cluster, 0..4000);
    cluster.create(widget("default", "held"));
    cluster.create_all((0..50).map(|i| request(&format!("bench-{i}"), &only("held"))));
    let waits = |request: &&Value| request.text("/status/plan/blockers/0/reason") == "OverlappingRequest";
    wait_until("49 wait", || cluster.list("TeardownRequest").iter().filter(waits).count() == 49);
    let calls = calls_within(&operator, Duration::from_secs(10));
    let [now, peak] = ["VmRSS", "VmHWM"].map(|field| memory_mb(operator.process().pid(), field).unwrap());
    println!("{now:.0} MB at rest, {peak:.0} MB at the peak; {calls}");
}

/// How quiet a stalled request is, and how soon it moves when its cause has gone.
pub fn stalled() {
    let cluster = quiet_cluster();
    let operator = cluster.start_operator();
    let held = widget("default", "held").with(json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "other.io/hold"]}}));
    for run in 0..runs() {
        cluster.install_widgets();
        cluster.create(held.clone());
        let id = cluster
            .create(request(&format!("bench-{run}"), &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}")))
            .id();
        wait_until("it stalls", || cluster.get(&id)["status"]["stuckCount"] == 1);
        let quiet = calls_within(&operator, Duration::from_secs(10));
        let began = Instant::now();
        cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
        wait_until("it succeeds", || cluster.get(&id)["status"]["phase"] == "Succeeded");
        println!(
            "- While stalled, {quiet}. Succeeded {:.2} s after the finalizer went.",
            began.elapsed().as_secs_f64()
        );
    }
}
