//! What is known about a product is data, so the engine's source names none.

use std::{fs, path::PathBuf};

use crate::support::*;

/// Names that products go by, beyond those of their profiles.
const ALIASES: [&str; 9] =
    ["argo", "cnpg", "coreos", "kustomiz", "terraform", "tofu", "upbound", "kafka", "gitrepository"];

fn files_under(folder: PathBuf) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path] }).collect()
}

fn is_exempt(file: &str, line: &str) -> bool {
    match file {
        // The list of embedded files.
        "profiles/mod.rs" => {
            repository(&format!("src/profiles/builtin/{}.yaml", line.trim_matches([' ', '"', ',']))).exists()
        }
        // Examples in the help.
        "cli/args.rs" => line.contains("  teardown "),
        // The annotations that keep GitOps tools from pruning our own CRDs.
        "api/mod.rs" => line.contains("/prune\"") || line.contains("/sync-options\""),
        _ => false,
    }
}

#[test]
fn the_engine_names_no_product() {
    let (profiles, sources): (Vec<_>, Vec<_>) = files_under(repository("src"))
        .into_iter()
        .partition(|file| file.starts_with(repository("src/profiles/builtin")));
    let names = profiles.iter().map(|file| file.file_stem().unwrap().to_str().unwrap());
    let names: Vec<_> = names.chain(ALIASES).collect();
    let names_one = |line: &str| {
        let line = line.to_lowercase().replace("cargo", "").replace(['_', ' '], "-");
        // This one is part of many words, so it counts only alone.
        let is_alone = |name| line.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
        names.iter().any(|&name| match name {
            "ack" => is_alone(name),
            _ => line.contains(name) || line.contains(&name.replace('-', "")),
        })
    };
    assert!(
        names_one("fn isFluxObject()") && names_one("CERT_MANAGER") && names_one("ACK_GROUP") && !names_one("backup")
    );

    let mut mentions = Vec::new();
    for path in sources.iter().filter(|path| !path.ends_with("tests.rs")) {
        let file = path.strip_prefix(repository("src")).unwrap().to_str().unwrap();
        if file.contains("tests/") {
            continue;
        }
        let text = fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = code.lines().filter(|line| names_one(line) && !is_exempt(file, line));
        mentions.extend(lines.map(|line| format!("{file}: {line}")));
    }
    assert_eq!(mentions, [""; 0]);
}
