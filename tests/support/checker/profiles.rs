//! What profiles say, read as plain data.

use std::{fs, sync::LazyLock};

use serde_json::Value;
use wildmatch::WildMatch;

use super::Evidence;
use crate::support::{Object, repository, yaml};

static BUILT_IN: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let files = fs::read_dir(repository("src/profiles/builtin")).unwrap();
    files.map(|file| yaml(&fs::read_to_string(file.unwrap().path()).unwrap())).collect()
});

/// The spec of each profile in the cluster, and of each that is built in.
pub(super) fn all<'a>(evidence: &Evidence<'a>) -> Vec<&'a Value> {
    let objects = evidence.before.objects.values().chain(evidence.after.objects.values());
    let profiles = objects.filter(|object| object["kind"] == "TeardownProfile").chain(BUILT_IN.iter());
    profiles.map(|profile| &profile["spec"]).collect()
}

/// What the first rule that has this field for an object's kind says; null if none does.
pub(super) fn setting<'a>(profiles: &[&'a Value], object: &Value, field: &str) -> &'a Value {
    let describes = |rule: &&Value| {
        let kinds = rule.items("/match/kinds");
        WildMatch::new(rule.text("/match/group")).matches(object.group())
            && (kinds.is_empty() || kinds.contains(&object["kind"]))
    };
    let rules = profiles.iter().flat_map(|profile| profile.items("/kinds"));
    rules.filter(|rule| rule.get(field).is_some()).find(describes).map_or(&Value::Null, |rule| &rule[field])
}
