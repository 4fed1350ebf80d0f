//! Taints of a product that is gone.

use std::collections::HashMap;

use serde_json::Value;

use super::Leftover;
use crate::{
    api::{EntryType, Reason},
    index::{Index, Node, naming, templates},
    model::builtin,
    profiles::path::values,
};

/// A taint is in use if a workload that stays tolerates it by name, or is named after its domain.
pub fn find<'a>(index: &Index<'a>, goes: impl Fn(Node<'a>) -> bool) -> Vec<Leftover<'a>> {
    let is_in_use = |key: &str, domain: &str| {
        index.of_any(&builtin::WORKLOADS).filter(|&it| !goes(it) && !builtin::is_plumbing(&it)).any(|workload| {
            values(&templates::pod_of(index, workload), "spec.tolerations[].key").contains(&&Value::from(key))
                || naming::Naming::of(index, workload).is_after_group(domain, true)
        })
    };
    let (mut found, mut verdicts) = (Vec::new(), HashMap::new());
    for node in index.of(builtin::NODE).filter(|&node| !goes(node)) {
        for taint in values(&index.body(node), "spec.taints[]") {
            let key = taint["key"].as_str().unwrap_or_default();
            let Some((domain, _)) = key.split_once('/').filter(|(it, _)| naming::registered_domain(it).is_some())
            else {
                continue;
            };
            if !*verdicts.entry(key.to_owned()).or_insert_with(|| is_in_use(key, domain)) {
                let message =
                    format!("its taint {key} keeps Pods off it, and no workload tolerates that or seems to manage it");
                found.push(
                    Leftover::new(node, Reason::StaleTaint, message).under([domain]).entry(EntryType::Taint, key),
                );
            }
        }
    }
    found
}
