use std::{fs, process::Command};

use crate::support::*;

#[test]
fn the_committed_crds_are_the_generated_ones() {
    let dir = tempfile::tempdir().unwrap();
    assert!(Command::new(BINARY).arg("crds").arg(dir.path()).current_dir(&dir).status().unwrap().success());

    for name in ["teardownrequests.yaml", "teardownprofiles.yaml"] {
        let generated = fs::read(dir.path().join(name)).unwrap();
        assert!(generated == fs::read(repository("crds").join(name)).unwrap(), "crds/{name} drifted: run `make crds`");
    }
}
