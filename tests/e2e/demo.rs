use std::process::Command;

use crate::support::*;

#[test]
fn the_demo_stalls_goes_on_and_leaves_the_workloads() {
    let dir = tempfile::tempdir().unwrap();
    let mut demo = Command::new(repository("scripts/demo.sh"));
    demo.arg(BINARY).env("KUBECONFIG", dir.path().join("not-to-be-read"));

    let shown = Process::spawn(demo, dir.path()).wait().exits(0).stdout;

    for expected in ["GitRepository shop/apps: ", "Succeeded", "No resources found"] {
        assert!(shown.contains(expected), "no {expected:?} in:\n{shown}");
    }
    let (before, after) = shown.split_once("Flux is gone").unwrap();
    let uids = |text: &str| {
        let rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| row.len() == 3 && row[1] == "web").map(|row| row[2].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(uids(before).len(), 3, "{shown}");
    assert_eq!(uids(before), uids(after));
}
