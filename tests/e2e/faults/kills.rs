//! Killed just after any one write, and started again, it ends as an undisturbed run does.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use super::Tiny;
use crate::support::*;

/// The install whose run is not disturbed.
const CALM: &str = "calm";

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Orphan,
    Delete,
    /// Of the namespace that the operator and its objects live in.
    DeleteHome,
    /// That namespace has lost its controller, and is held by a Widget and by an entry in its `spec.finalizers`.
    FreeHome,
}

impl Job {
    fn request(self, tiny: &Tiny) -> Value {
        let of_home =
            |rest| request(&tiny.name, &format!("target: {{namespaces: {{names: [{}]}}}}\n{rest}", tiny.home));
        match self {
            Job::Orphan => tiny.request("Orphan"),
            Job::Delete => tiny.request("Delete"),
            Job::DeleteHome => of_home("deletionPolicy: Delete"),
            Job::FreeHome => of_home("deletionPolicy: Orphan\nfinalizers: {force: [{name: other.io/hold}]}"),
        }
    }
}

/// Names each write of a run, the same for every install.
fn write_namer(tiny: &Tiny) -> impl FnMut(&Passing) -> Option<String> + Send + use<> {
    let (name, mut counts) = (tiny.name.clone(), HashMap::<String, usize>::new());
    move |call| {
        let body: Value = serde_json::from_str(&call.body).ok().filter(|_| call.is_write())?;
        if body.get("dryRun").is_some() {
            return None;
        }
        let subject = if call.path.contains(OPERATOR_NAMESPACE) {
            "the record".into()
        } else if call.path.contains("/teardownrequests/") {
            format!("the status {}", body.items("").last()?.text("/value/phase"))
        } else {
            format!("{} {}", call.path, body.name()).replace(&name, "NAME")
        };
        let write = format!("{} {subject}", call.method);
        let count = counts.entry(write.clone()).and_modify(|count| *count += 1).or_insert(1);
        Some(format!("{write} #{count}"))
    }
}

/// Returns the outcome of a run, and its writes.
fn undisturbed<T>(
    supervisor: &mut Supervisor,
    tiny: &Tiny,
    run: impl FnOnce(&mut Supervisor) -> T,
) -> (T, Vec<String>) {
    let (writes, mut name_of) = (Arc::new(Mutex::new(Vec::new())), write_namer(tiny));
    let seen = writes.clone();
    supervisor.proxy.inject(move |call| {
        seen.lock().unwrap().extend(name_of(call));
        None
    });
    let outcome = run(supervisor);
    let writes = writes.lock().unwrap().clone();
    (outcome, writes)
}

fn killed_at<T>(write: &str, supervisor: &mut Supervisor, tiny: &Tiny, run: impl FnOnce(&mut Supervisor) -> T) -> T {
    eprintln!("{} is killed at {write}", tiny.name);
    let (fatal, mut name_of, kills) = (write.to_owned(), write_namer(tiny), supervisor.kills);
    supervisor.proxy.inject(move |call| (name_of(call)? == fatal).then_some(Fault::Kill));
    let outcome = run(supervisor);
    // Which statuses are written in mid-run depends on the clock, and how often a write is repeated on conflicts.
    let may_not_come = (write.contains("the status") && !write.contains("Succeeded")) || !write.ends_with("#1");
    assert!(supervisor.kills == kills + 1 || may_not_come, "{write} was never made");
    outcome
}

fn tear_down(cluster: &Cluster, supervisor: &mut Supervisor, tiny: &Tiny, job: Job) -> Value {
    let controller = (job != Job::FreeHome).then(|| tiny.start_controller(cluster));
    let teardown = cluster.prepare(job.request(tiny));
    // The undisturbed run is left to the real one.
    let is_hurried = matches!(job, Job::DeleteHome | Job::FreeHome) && tiny.name != CALM;
    let kubernetes = is_hurried.then(|| Api::connect(&cluster.kubeconfig("controller-manager")));
    let status = supervisor.tear_down(&teardown, || kubernetes.iter().for_each(|api| empty_home(api, tiny)));
    assert!(status.is("Complete"), "{status:#}");
    cluster.forget_plans();
    json!({
        "left": tiny.state(cluster),
        "cleanups": controller.iter().flat_map(Running::log).filter(|line| line.starts_with("cleaned up")).count(),
        "progress": status["progress"],
        "skipped": status.items("/skippedCleanups").iter().map(|it| it.with(json!({"since": null}))).collect::<Value>().to_string().replace(&tiny.name, "NAME"),
        "suspended": status["suspended"],
    })
}

/// Does the namespace controller's work, without its pauses of five seconds and more.
fn empty_home(api: &Api, tiny: &Tiny) {
    let Some(home) = api.find(&namespace(&tiny.home).id()).filter(Value::is_terminating) else { return };
    let widget = format!("Widget.{}", tiny.group);
    let kinds = [&widget, "Deployment", "ReplicaSet", "Pod", "Secret", "ConfigMap", "ServiceAccount"];
    let contents = kinds.map(|kind| api.list(&format!("{kind}/{}", tiny.home))).concat();
    for object in contents.iter().filter(|object| !object.is_terminating()) {
        api.call("DELETE", &api.path_of(object), &Value::Null).ok();
    }
    let (own, others): (Vec<_>, _) = home.items("/spec/finalizers").iter().partition(|name| *name == "kubernetes");
    if contents.is_empty() && !own.is_empty() {
        finalize(api, &home, json!(others)).ok();
    }
}

fn finalize(api: &Api, namespace: &Value, finalizers: Value) -> Result<Value, Failure> {
    api.call(
        "PUT",
        &(api.path_of(namespace) + "/finalize"),
        &namespace.with(json!({"spec": {"finalizers": finalizers}})),
    )
}

fn make_homes_stuck(cluster: &Cluster, installs: &[Tiny]) {
    let homes: Vec<_> = installs.iter().map(|tiny| namespace(&tiny.home).id()).collect();
    for home in &homes {
        finalize(cluster, &cluster.get(home), json!(["kubernetes", OTHERS_FINALIZER])).unwrap();
        cluster.delete(home);
    }
    wait_until("they are stuck", || homes.iter().all(|home| cluster.get(home).is("NamespaceFinalizersRemaining")));
}

/// The controller owns its account, which a restore must make first and tie to it afterwards.
fn install(cluster: &Cluster, names: impl IntoIterator<Item = String>) -> Vec<Tiny> {
    let installs = Tiny::install(cluster, names);
    for workload in installs.iter().map(Tiny::workload) {
        cluster.patch(&workload.replace("Deployment", "ServiceAccount"), json!({}).owned_by(&cluster.get(&workload)));
    }
    installs
}

/// Returns the undisturbed outcome, and the installs that were removed.
fn kill_at_every_write(cluster: &Cluster, supervisor: &mut Supervisor, job: Job) -> (Value, Vec<Tiny>) {
    let install = |names: Vec<String>| {
        let installs = install(cluster, names);
        match job {
            Job::Orphan => {}
            Job::Delete | Job::DeleteHome => cluster.restart_controller_manager(),
            Job::FreeHome => make_homes_stuck(cluster, &installs),
        }
        installs
    };
    let mut first = install(vec![CALM.into()]);
    let (expected, writes) = undisturbed(supervisor, &first[0], |it| tear_down(cluster, it, &first[0], job));
    assert!(writes.len() >= if matches!(job, Job::Orphan | Job::Delete) { 7 } else { 2 }, "{writes:#?}");

    let others = install((0..writes.len()).map(|index| format!("killed{index}")).collect());
    for (write, tiny) in writes.iter().zip(&others) {
        let outcome = killed_at(write, supervisor, tiny, |it| tear_down(cluster, it, tiny, job));
        assert_eq!(outcome, expected, "killed at {write}");
    }
    first.extend(others);
    (expected, first)
}

/// Then restores from the records that the killed runs left.
fn orphan_and_restore(shell: Shell) {
    let cluster = Cluster::start();
    let mut supervisor = cluster.supervise(shell);
    let (outcome, mut removed) = kill_at_every_write(&cluster, &mut supervisor, Job::Orphan);
    removed[0].assert_orphaned(&cluster);
    assert_eq!(outcome["cleanups"], 0);

    let restore = |supervisor: &mut Supervisor, tiny: &Tiny| {
        let backup = format!("request-{}.json.backup", tiny.name);
        let source: &[&str] = if shell == Shell::Operator { &[&tiny.name] } else { &["--backup", &backup] };
        supervisor.run(|| cluster.command("teardown", &[&["restore", "--yes"], source].concat()), || ()).exits(0);
        tiny.state(&cluster)
    };
    let mut restorer = cluster.supervise(Shell::CommandLine);
    let (expected, writes) = undisturbed(&mut restorer, &removed[0], |it| restore(it, &removed[0]));
    let untouched = install(&cluster, ["untouched".into()]).remove(0);
    let _controller = untouched.start_controller(&cluster);
    assert_eq!(expected, untouched.state(&cluster));

    assert!(writes.len() >= 8, "{writes:#?}");
    supervisor.proxy.release();
    for tiny in install(&cluster, (removed.len()..=writes.len()).map(|index| format!("spare{index}"))) {
        tear_down(&cluster, &mut supervisor, &tiny, Job::Orphan);
        removed.push(tiny);
    }
    for (write, tiny) in writes.iter().zip(&removed[1..]) {
        assert_eq!(killed_at(write, &mut restorer, tiny, |it| restore(it, tiny)), expected, "killed at {write}");
    }
}

fn delete(shell: Shell) {
    let cluster = Cluster::start();
    let (outcome, _) = kill_at_every_write(&cluster, &mut cluster.supervise(shell), Job::Delete);
    assert_eq!((&outcome["cleanups"], outcome.items("/left").len()), (&json!(2), 1), "{outcome:#}");
}

fn remove_home(shell: Shell, job: Job) {
    let cluster = Cluster::start();
    let (outcome, _) = kill_at_every_write(&cluster, &mut cluster.supervise(shell), job);
    let left: Vec<_> = outcome.items("/left").iter().filter_map(|line| line.text("").split('/').next()).collect();
    assert_eq!(left, ["CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"]);
    assert_eq!(outcome["cleanups"], if job == Job::DeleteHome { 2 } else { 0 });
}

#[test]
fn the_command_line_orphans_and_restores_whichever_write_it_is_killed_at() {
    orphan_and_restore(Shell::CommandLine);
}

#[test]
fn the_operator_orphans_and_is_restored_whichever_write_it_is_killed_at() {
    orphan_and_restore(Shell::Operator);
}

#[test]
fn the_command_line_deletes_whichever_write_it_is_killed_at() {
    delete(Shell::CommandLine);
}

#[test]
fn the_operator_deletes_whichever_write_it_is_killed_at() {
    delete(Shell::Operator);
}

#[test]
fn the_command_line_deletes_a_namespace_whichever_write_it_is_killed_at() {
    remove_home(Shell::CommandLine, Job::DeleteHome);
}

#[test]
fn the_operator_deletes_a_namespace_whichever_write_it_is_killed_at() {
    remove_home(Shell::Operator, Job::DeleteHome);
}

#[test]
fn the_command_line_frees_a_stuck_namespace_whichever_write_it_is_killed_at() {
    remove_home(Shell::CommandLine, Job::FreeHome);
}

#[test]
fn the_operator_frees_a_stuck_namespace_whichever_write_it_is_killed_at() {
    remove_home(Shell::Operator, Job::FreeHome);
}
