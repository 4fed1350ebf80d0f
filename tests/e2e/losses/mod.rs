//! Ways in which a teardown or its undo could destroy something unasked, or never end.

mod add_on_finalizers;
mod backup_contents;
mod controllers_that_run_on;
mod conversion;
mod copied_marks;
mod endless_runs;
mod exact_restore;
mod harmful_orphaning;
mod last_moment_objects;
mod late_cleanups;
mod other_managers;
mod served_twice;
mod unknown_finalizers;

use std::{
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::support::*;

/// A request for the install of [`Cluster::install_widgets`], with more lines of its spec.
#[track_caller]
fn widgets<'a>(cluster: &'a Cluster, policy: &str, more: &str) -> Teardown<'a> {
    cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: {policy}\n{more}")))
}

/// A request for these objects alone.
#[track_caller]
fn only<'a>(cluster: &'a Cluster, objects: &[&Value], policy: &str, more: &str) -> Teardown<'a> {
    let filter = |it: &&Value| {
        let namespace = if it.namespace().is_empty() { "*" } else { it.namespace() };
        json!({"group": it.group(), "kind": it["kind"], "namespace": namespace, "name": it.name()})
    };
    let target = json!({"resources": objects.iter().map(filter).collect::<Vec<_>>()});
    cluster.prepare(request("objects", &format!("target: {target}\ndeletionPolicy: {policy}\n{more}")))
}

/// A run that gives up before the test does, and so says why.
fn command(teardown: &Teardown) -> Command {
    teardown.run_command(&["--backup", &teardown.backup(), "--timeout", "45s"])
}

/// Waits for a run to succeed, and then runs the checker.
#[track_caller]
fn finish(teardown: &Teardown, mut run: Process) -> Value {
    let status = run.wait().exits(0).json();
    teardown.check(&status);
    status
}

#[track_caller]
fn run_to_the_end(cluster: &Cluster, teardown: &Teardown) -> Value {
    finish(teardown, cluster.spawn(command(teardown)))
}

/// Runs it to the end, and calls `meanwhile` while the first such call is on its way.
#[track_caller]
fn run_with_a_pause<T>(
    cluster: &Cluster,
    teardown: &Teardown,
    (method, path_end): (&'static str, &str),
    meanwhile: impl FnOnce() -> T,
) -> T {
    let proxy = cluster.proxy("cli");
    let run = proxy.pause_at(method, path_end, || cluster.spawn(proxy.route(command(teardown))));
    let result = meanwhile();
    proxy.release();
    finish(teardown, run);
    result
}

/// Kills a run before the first such call reaches the API server.
#[track_caller]
fn run_until(cluster: &Cluster, teardown: &Teardown, (method, path_end): (&'static str, &str)) {
    let proxy = cluster.proxy("cli");
    proxy.pause_at(method, path_end, || cluster.spawn(proxy.route(command(teardown)))).kill();
    teardown.check(&Value::Null);
}

const STOPPING_THE_CONTROLLER: (&str, &str) = ("PATCH", "/deployments/widget-controller");
const DELETING_THE_CRD: (&str, &str) = ("DELETE", "/widgets.example.com");

/// Waits for something that a run brings about, and fails if the run ends without it.
#[track_caller]
fn wait_during(run: &mut Process, what: &str, mut holds: impl FnMut() -> bool) {
    wait_until(what, || {
        let has_ended = run.exit_status().is_some();
        let is_so = holds();
        assert!(is_so || !has_ended, "the run ended before: {what}");
        is_so
    });
}

/// Asserts that a run is refused for this reason before its first write, and returns the blocker.
#[track_caller]
fn refused(teardown: &Teardown, reason: &str) -> Value {
    let plan = teardown.plan();
    let blocker = plan.items("/blockers").iter().find(|blocker| blocker["reason"] == reason);
    let blocker = blocker.unwrap_or_else(|| panic!("no {reason} among the blockers {}", plan["blockers"]));
    teardown.run(&["--timeout", "45s"]).exits(3);
    assert_eq!(teardown.writes().iter().map(Call::summary).collect::<Vec<_>>(), [""; 0]);
    blocker.clone()
}

/// Restores from the backup of [`command`]. The output is JSON.
fn restore(cluster: &Cluster, teardown: &Teardown) -> Output {
    cluster.cli(&["restore", "--backup", &teardown.backup(), "--yes", "-o", "json"])
}

/// The ids in a list of findings.
fn ids(document: &Value, list: &str) -> Vec<String> {
    document.items(list).iter().map(Value::id).collect()
}

fn holding(object: Value, finalizers: &[&str]) -> Value {
    object.with(json!({"metadata": {"finalizers": finalizers}}))
}

/// A Widget in `default` with no finalizer.
fn plain_widget(name: &str) -> Value {
    object("example.com/v1", "Widget", "default", name)
}

/// With the label that [`WIDGETS`] selects.
fn of_the_install(object: Value) -> Value {
    object.with(json!({"metadata": {"labels": {"app": "widget"}}}))
}

fn cluster_scoped(crd: Value) -> Value {
    crd.with(json!({"spec": {"scope": "Cluster"}}))
}

/// Lets a test tell a stand-in when to go on.
#[derive(Clone, Default)]
struct Switch(Arc<AtomicBool>);

impl Switch {
    fn set(&self, is_on: bool) {
        self.0.store(is_on, Ordering::Relaxed);
    }

    fn is_on(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
