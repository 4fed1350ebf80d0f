//! `run` asks, can be stopped and resumed, and writes nothing that its backup does not hold.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

#[test]
fn it_changes_nothing_until_a_person_has_agreed_to_this_very_plan() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let file = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    let ask = |environment: &str| {
        let mut terminal = cluster.on_terminal(&format!("cat {file} | {environment} teardown run -f -"));
        terminal.shows(&format!("from throwaway (https://{})?", cluster.address()));
        terminal
    };

    cluster.cli(&["run", "-f", &file]).fails(2, "give --yes").says("1 Widget");

    let mut terminal = ask("NO_COLOR=1");
    terminal.types("no\n");
    assert!(!terminal.process.wait().exits(3).says("not confirmed").stdout.contains("\x1b[31m"));

    let mut terminal = ask("");
    cluster.create(widget("default", "late"));
    terminal.types("yes\n");
    terminal.process.wait().exits(3).says("+1 Widget").says("the plan changed while you read it");

    let dry = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\ndryRun: true"));
    assert_eq!(cluster.cli(&["run", "-f", &dry, "--yes", "-o", "json"]).exits(0).json()["phase"], "Planned");
    let empty = cluster.request_file("none", "target: {apiGroups: [example.org]}\ndeletionPolicy: Orphan");
    cluster.cli(&["run", "-f", &empty]).fails(3, "matched nothing");
    assert!(cluster.target_writes().is_empty() && !cluster.dir().join("state").exists());

    let mut terminal = ask("");
    terminal.types("yes\n");
    assert!(terminal.process.wait().exits(0).says("Succeeded").stdout.contains("\x1b[31m"));
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}

#[test]
fn the_same_command_resumes_after_ctrl_c_or_a_timeout() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let held = widget("default", "held").with(json!({"metadata": {"finalizers": [OTHERS_FINALIZER]}}));
    cluster.create_all([widget("default", "a"), held.clone()]);
    let teardown =
        cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}")));
    let run = ["run", "-f", &teardown.file, "--yes"];
    let run_until_stuck = || {
        let process = cluster.spawn(cluster.command("teardown", &run));
        wait_until("it shows what is stuck", || {
            ["ForeignFinalizer Widget default/held", "! Waiting"].iter().all(|words| process.stdout().contains(words))
        });
        process
    };

    let mut first = run_until_stuck();
    cluster.cli(&run).fails(1, "another teardown is using the backup");
    first.signal(Signal::INT);
    let first = first.wait().fails(3, "the same command resumes").says("Stuck (1/").says("restore --backup");
    assert!(!first.stdout.contains(['\x1b', '\r']), "{first:?}");

    cluster.cli(&[&run[..], &["--timeout", "1s"]].concat()).fails(3, "timeout").says("Resuming");

    let mut last = run_until_stuck();
    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
    last.wait().exits(0).says("Succeeded Removed 7 objects");
    teardown.run(&[]).exits(0);
    cluster.cli(&run).exits(0).says("Done already");

    cluster.install_widgets();
    cluster.cli(&run).exits(0).says("Removed 5 objects");
    let backups: Vec<_> = fs::read_dir(cluster.dir().join("state/teardown")).unwrap().flatten().collect();
    assert_eq!(backups.len(), 2, "the first teardown's backup is kept: {backups:?}");
    assert!(backups.iter().all(|backup| backup.metadata().unwrap().permissions().mode() & 0o777 == 0o600));
}

#[test]
fn a_backup_that_cannot_be_written_or_trusted_stops_it_with_nothing_lost() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let held = widget("default", "held").with(json!({"metadata": {"finalizers": [OTHERS_FINALIZER]}}));
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(100_000).collect();
    let bulky = |name| widget("default", name).with(json!({"spec": {"noise": noise}}));
    cluster.create_all([held.clone(), bulky("a")]);
    let file = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}"));
    let run = |file: &str, backup: &str| cluster.cli(&["run", "-f", file, "--yes", "--backup", backup]);
    // Past this limit on a file's size a write fails, or kills the writer unless it ignores that.
    let without_room = |trap: &str| {
        cluster
            .run(cluster.shell(&format!("{trap} ulimit -c 0; ulimit -f 40; exec teardown run -f {file} -y --backup b")))
    };
    let backup = || fs::read(cluster.dir().join("b")).unwrap();

    without_room("trap '' XFSZ;").fails(1, "cannot write the backup b");
    cluster.run(cluster.shell(&format!("exec teardown plan -f {file} >/dev/full"))).fails(1, "No space left");
    run(&file, &file).fails(1, "it is not a teardown backup");
    run(&file, repository("tests/fixtures/format-1.backup").to_str().unwrap()).fails(2, "from another cluster");
    assert!(cluster.target_writes().is_empty());

    let mut first = cluster.spawn(cluster.command("teardown", &["run", "-f", &file, "--yes", "--backup", "b"]));
    wait_until("it is stuck", || first.stdout().contains("ForeignFinalizer"));
    first.kill();
    let (saved, late) = (backup(), cluster.create(bulky("late")));
    without_room("trap '' XFSZ;").fails(1, "cannot write the backup b");
    assert_eq!(without_room("").code, None, "it is killed during the write");
    assert_eq!(backup(), saved);

    run(&cluster.request_file("gadgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")), "b")
        .fails(2, "another request");
    run(&cluster.request_file("widgets", &format!("{FLUX}\ndeletionPolicy: Orphan")), "b").fails(2, "another target");
    run(&cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete")), "b").fails(2, "has begun");
    let cut = cluster.write("cut", &saved[..saved.len() - 10]);
    run(&file, &cut).fails(1, "truncated or damaged");
    cluster.cli(&["restore", "--backup", &cut, "--yes"]).fails(1, "truncated or damaged");
    cluster.cli(&["restore", "--backup", "missing", "--yes"]).fails(1, "there is no backup at missing");
    cluster.assert_kept([&late]);

    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
    run(&file, "b").exits(0);
    assert!(!cluster.dir().join("b.draft").exists() && !cluster.dir().join("b.lock").exists());
    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0);
    for id in ["Widget/default/a", "Widget/default/late"] {
        assert_eq!(cluster.get(id)["spec"]["noise"], noise);
    }
}
