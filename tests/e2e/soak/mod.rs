//! Random clusters, requests and faults. The suite runs a few; `make soak` runs many.

mod manifests;
mod model;
mod needs;
mod scenario;

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use self::scenario::{FOREIGN_FINALIZER, OTHER_GROUP, Scenario};
use crate::support::*;

/// So many scenarios are set up together, and share the waits that new CRDs cost.
const BATCH: u64 = 12;
/// Logs and etcd's history only grow, so a control plane serves no more than this.
const BATCHES_A_CLUSTER: usize = 8;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

#[test]
fn random_scenarios_keep_the_promises() {
    let (first, count) = (setting("SOAK_SEED", 1), setting("SOAK_SCENARIOS", 8));
    let starts = (first..first + count).step_by(BATCH as usize);
    let batches = Mutex::new(starts.map(|start| start..(start + BATCH).min(first + count)));
    let outcomes = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for _ in 0..setting("SOAK_JOBS", 1) {
            scope.spawn(|| {
                let mut mine = std::iter::from_fn(|| batches.lock().unwrap().next()).peekable();
                while mine.peek().is_some() {
                    let done = on_one_cluster(mine.by_ref().take(BATCHES_A_CLUSTER));
                    outcomes.lock().unwrap().extend(done);
                }
            });
        }
    });

    let outcomes = outcomes.into_inner().unwrap();
    let failed = outcomes.iter().filter(|(_, passed)| !passed);
    let replays: Vec<_> = failed.map(|(seed, _)| format!("make soak SEED={seed} SCENARIOS=1")).collect();
    println!("{} of {count} scenarios passed, from seed {first}", outcomes.len() - replays.len());
    assert!(replays.is_empty(), "to replay what failed:\n{}", replays.join("\n"));
}

/// Most of a scenario's cost is listing everything, so this lacks what no scenario uses.
fn lean_cluster() -> Cluster {
    let unused = [
        "autoscaling/v1",
        "autoscaling/v2",
        "certificates.k8s.io/v1",
        "flowcontrol.apiserver.k8s.io/v1",
        "node.k8s.io/v1",
        "policy/v1",
        "resource.k8s.io/v1",
        "storage.k8s.io/v1",
    ];
    let api_server_flags = vec![
        format!("--runtime-config={}", unused.map(|version| format!("{version}=false")).join(",")),
        "--disable-admission-plugins=DefaultStorageClass,PersistentVolumeClaimResize,RuntimeClass".into(),
        "--enable-priority-and-fairness=false".into(),
    ];
    let etcd_flags = vec!["--heartbeat-interval=100".into(), "--election-timeout=500".into()];
    let cluster = Cluster::start_with(Options { api_server_flags, etcd_flags, ..Options::default() });
    // kube-controller-manager runs as an admin here.
    for rights in ["ClusterRoleBinding", "ClusterRole"].map(|kind| cluster.list(kind)).concat() {
        if rights.name().starts_with("system:controller:") {
            cluster.delete(&rights.id());
        }
    }
    cluster
}

/// Returns each seed, and whether it passed.
fn on_one_cluster(batches: impl Iterator<Item = Range<u64>>) -> Vec<(u64, bool)> {
    let cluster = lean_cluster();
    cluster.apply_all([crd(OTHER_GROUP, "Gadget"), crd("kustomize.toolkit.fluxcd.io", "Kustomization")]);
    let (mut command_line, mut operator) = (cluster.supervise(Shell::CommandLine), cluster.supervise(Shell::Operator));
    let mut outcomes = Vec::new();
    for seeds in batches {
        let scenarios: Vec<_> = seeds.map(Scenario::draw).collect();
        cluster.install(scenarios.iter().flat_map(Scenario::install).map(|(part, _)| part));
        cluster.restart_controller_manager();
        for scenario in &scenarios {
            let things = populate(&cluster, scenario);
            let supervisor = if scenario.shell == Shell::Operator { &mut operator } else { &mut command_line };
            let passed = catch_unwind(AssertUnwindSafe(|| play(&cluster, supervisor, scenario, &things))).is_ok();
            println!("seed {}: {}", scenario.seed, if passed { "ok" } else { "FAILED" });
            outcomes.push((scenario.seed, passed));
            if !passed {
                let request = format!("TeardownRequest/{}", scenario.name());
                eprintln!("{}\n{scenario:?}\n{}", scenario.request(), json!(cluster.find(&request))["status"]);
                cluster.try_delete(&request).ok();
                cluster.skip_restore_check("the scenario has failed");
            }
            supervisor.proxy.release();
            cluster.forget_plans();
        }
        clear(&cluster);
    }
    outcomes
}

/// Makes the things and the manager, and returns the things.
fn populate(cluster: &Cluster, scenario: &Scenario) -> Vec<Value> {
    let mut made = Vec::<Value>::new();
    for thing in &scenario.things {
        let mut ties: Vec<_> =
            thing.owners.iter().map(|&it| json!({}).owned_by(&made[it]).owners()[0].clone()).collect();
        ties.iter_mut().take(1).for_each(|tie| tie["blockOwnerDeletion"] = json!(true));
        let object = make(cluster, &thing.manifest.with(json!({"metadata": {"ownerReferences": ties}})), &thing.values);
        if thing.starts_terminating {
            cluster.call("DELETE", &cluster.path_of(&object), &Value::Null).unwrap();
        }
        made.push(object);
    }
    if let Some(manager) = scenario.kustomization() {
        make(cluster, &manager, &manager);
    }
    if scenario.is_stuck() {
        let apps = namespace(&scenario.apps()).id();
        cluster.delete(&apps);
        wait_until("only what is held is left", || cluster.get(&apps).is("NamespaceFinalizersRemaining"));
    }
    made
}

/// The API server holds back a create of a new CRD for two seconds, but not an apply. That is read
/// as YAML, which would alter the values, so they follow in a patch.
fn make(cluster: &Cluster, manifest: &Value, values: &Value) -> Value {
    let path = cluster.path_of(manifest);
    cluster.try_apply(manifest).unwrap();
    if let Some(status) = values.get("status") {
        cluster.call("PATCH", &format!("{path}/status"), &json!({"status": status})).unwrap();
    }
    cluster.call("PATCH", &path, values).unwrap()
}

fn current(cluster: &Cluster, object: &Value) -> Option<Value> {
    match cluster.call("GET", &cluster.path_of(object), &Value::Null) {
        Err(Failure { code: 404, .. }) => None,
        reply => Some(reply.unwrap()),
    }
}

fn play(cluster: &Cluster, supervisor: &mut Supervisor, scenario: &Scenario, things: &[Value]) {
    let workload = format!("Deployment/{}/{}-controller", scenario.home(), scenario.name());
    let widgets = StandIn::new(&workload, &[&format!("Widget.{}", scenario.group())]);
    let can_clean_up = Arc::new(AtomicBool::new(!scenario.is_stuck()));
    let is_mended = can_clean_up.clone();
    let widgets = widgets.finalizer(&scenario.finalizer()).cleanup(move |_, _| is_mended.load(Ordering::Relaxed));
    let controller = widgets.start(cluster);
    let teardown = cluster.prepare(scenario.request());

    let (kills, mut writes) = (scenario.kills.clone(), 0);
    let mut failures = scenario.flaky.map(|one_in| flaky(scenario.seed, one_in));
    supervisor.proxy.inject(move |call| {
        writes += usize::from(call.is_write());
        if call.is_write() && kills.contains(&writes) { Some(Fault::Kill) } else { failures.as_mut()?(call) }
    });
    let is_held = |thing: &&Value| !scenario.forces && thing.finalizers().contains(&FOREIGN_FINALIZER);
    // Nothing lets go before the teardown has begun, or its plan would differ from the checker's.
    // For a namespace, it may have nothing to write until then but its record.
    let shows_a_start = || match scenario.shell {
        _ if !scenario.takes_apps() => !teardown.writes().is_empty(),
        Shell::CommandLine => Path::new(&teardown.backup()).exists(),
        Shell::Operator => teardown.status()["record"].is_string(),
    };
    let mut has_begun = false;
    let release_what_is_held = || {
        let mut may_let_go = || {
            has_begun = has_begun || shows_a_start();
            has_begun
        };
        if scenario.is_stuck() && scenario.deletes && may_let_go() {
            can_clean_up.store(true, Ordering::Relaxed);
        }
        let held = things.iter().filter(is_held).filter_map(|thing| current(cluster, thing));
        for thing in held.filter(|it| it.is_terminating() && it.finalizers().contains(&FOREIGN_FINALIZER)) {
            if !may_let_go() {
                return;
            }
            let others: Vec<_> = thing.finalizers().into_iter().filter(|name| *name != FOREIGN_FINALIZER).collect();
            let metadata = json!({"finalizers": others, "resourceVersion": thing["metadata"]["resourceVersion"]});
            cluster.call("PATCH", &cluster.path_of(&thing), &json!({"metadata": metadata})).ok();
        }
    };
    let status = supervisor.tear_down(&teardown, release_what_is_held);

    if scenario.runs() {
        assert_eq!(status["phase"], if scenario.finds_nothing() { "Skipped" } else { "Succeeded" }, "{status:#}");
    } else {
        let is_expected = |blocker: &Value| scenario.blockers().contains(&blocker.text("/reason"));
        assert!(status.items("/plan/blockers").iter().any(is_expected), "no {:?}: {status:#}", scenario.blockers());
        assert!(teardown.writes().is_empty());
        cluster.try_delete(&teardown.id).ok();
    }
    assert_fates(cluster, scenario, things, &controller);

    drop(controller);
    let restored = cluster.restore_finished();
    assert!(restored.violations.is_empty(), "{}", restored.violations.join("\n"));
    assert!(restored.unfinished.is_empty(), "nothing stands in a restore's way: {:#?}", restored.unfinished);
}

fn assert_fates(cluster: &Cluster, scenario: &Scenario, things: &[Value], controller: &Running) {
    if let Some(manager) = scenario.kustomization() {
        let is_suspended = Tool::Flux.is_suspended(&cluster.get(&manager.id()));
        assert_eq!(is_suspended, scenario.suspends_manager(), "whether {} is suspended", manager.id());
    }
    for (part, goes) in scenario.install() {
        assert_eq!(current(cluster, &part).is_none(), goes, "whether {} is gone", part.id());
    }
    let left: Vec<_> = things.iter().filter_map(|thing| current(cluster, thing)).collect();
    for (thing, was) in scenario.things.iter().zip(things) {
        let (id, now) = (was.id(), left.iter().find(|now| now.uid() == was.uid()));
        assert_eq!(now.is_none(), scenario.goes(thing), "whether {id} is gone");
        assert_eq!(controller.did(&format!("cleaned up {id}")), scenario.is_cleaned_up(thing), "the cleanup of {id}");
        let Some(now) = now else { continue };
        assert_eq!(now.is_terminating(), thing.starts_terminating, "whether {id} is terminating");
        assert_eq!(now.finalizers(), scenario.finalizers_left(thing), "the finalizers of {id}");
        let lives = |tie: &&Value| left.iter().any(|owner| tie["uid"] == owner.uid());
        assert!(now.owners().iter().eq(was.owners().iter().filter(lives)), "the owners of {id}: {:?}", now.owners());
    }
}

/// Removes all that a batch left, without the five seconds and the many calls that a namespace takes.
fn clear(cluster: &Cluster) {
    wait_until("the cluster is bare again", || {
        let mut left: Vec<_> = cluster.snapshot().objects.into_values().collect();
        left.retain(|it| {
            it.id().contains("soak") || it["metadata"]["labels"].get("teardown.dev/request-uid").is_some()
        });
        // Nothing new is made in a namespace that is terminating.
        left.sort_by_key(|object| (object["kind"] != "Namespace", object["kind"] == "CustomResourceDefinition"));
        for object in &left {
            let path = cluster.path_of(object);
            if object.finalizers().iter().any(|name| name.contains("example")) {
                cluster.call("PATCH", &path, &json!({"metadata": {"finalizers": null}})).ok();
            }
            cluster.call("DELETE", &path, &Value::Null).ok();
        }
        let is_last_round = left.iter().all(|object| object["kind"] == "Namespace");
        for emptied in left.iter().filter(|_| is_last_round).map(|it| it.with(json!({"spec": null}))) {
            cluster.call("PUT", &(cluster.path_of(&emptied) + "/finalize"), &emptied).ok();
        }
        left.is_empty()
    });
}
