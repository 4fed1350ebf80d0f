//! What objects stand for outside the cluster, and which objects supply the cluster's Secrets and nodes.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde_json::Value;

use super::{Index, Node, templates, workloads};
use crate::{
    api::{
        parse_duration,
        profile::{Outside, WaitAfter},
    },
    model::builtin,
    profiles::{
        has_labels,
        path::{holds, values},
    },
};

/// How long a pass may take, on top of the time between two.
const PASS: Duration = Duration::from_secs(10);

/// Whether or not its deletion would destroy that.
pub fn held_by(index: &Index, node: Node) -> Option<Outside> {
    let known = index.known(node);
    let by_profile = || {
        let mut rules = known.holds.iter();
        Some(rules.find(|rule| rule.when.as_ref().is_none_or(|when| holds(when, &index.body(node))))?.what)
    };
    let has_cleanup = || node.is_held() && known.cleanup_when.is_none_or(|when| holds(when, &index.body(node)));
    match node.kind.group_kind() {
        builtin::SERVICE if node.namespace == "default" && node.name == "kubernetes" => None,
        builtin::SERVICE if index.body(node)["spec"]["type"] == "LoadBalancer" => Some(Outside::Balancers),
        builtin::SERVICE => by_profile().or(node.is_held().then_some(Outside::Other)),
        builtin::INGRESS | builtin::GATEWAY => Some(Outside::Balancers),
        builtin::VOLUME => Some(Outside::Disks),
        builtin::GATEWAY_CLASS => None,
        _ if known.manages.is_some() || known.source || known.installs => None,
        _ if !index.is_custom(node) && !node.kind.is_aggregated => by_profile(),
        _ => by_profile().or_else(|| {
            let what = if node.kind.kind.contains("Database") { Outside::Databases } else { Outside::Other };
            (has_cleanup() || known.cleans_up_unasked.iter().any(|when| holds(when, &index.body(node)))).then_some(what)
        }),
    }
}

/// For Secrets and nodes, those of these objects that seem to have made them, owner references aside.
pub fn suppliers<'a>(index: &Index<'a>, candidates: &[Node<'a>]) -> BTreeMap<Node<'a>, Vec<Node<'a>>> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let (mut by_instance, mut by_name) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for &node in candidates {
        let body = index.body(node);
        if let Some(instance) = provider_id(&body) {
            by_instance.entry(instance).or_default().push(node);
        }
        by_name.entry((&*node.object.namespace, &*node.object.name)).or_default().push(node);
        let named = body["spec"]["secretName"].as_str().and_then(|it| index.find(builtin::SECRET, &node.namespace, it));
        named.filter(|it| it.owners.is_empty()).into_iter().for_each(|it| found.entry(it).or_default().push(node));
    }
    for node in index.of(builtin::NODE).filter(|_| !by_instance.is_empty()) {
        found.extend(provider_id(&index.body(node)).and_then(|it| by_instance.get(&it)).map(|all| (node, all.clone())));
    }
    for secret in index.of(builtin::SECRET) {
        for (key, value) in secret.object.labels.iter().chain(secret.object.annotations.iter()) {
            let named = by_name.get(&(&*secret.object.namespace, value)).into_iter().flatten();
            for &maker in named.filter(|it| builtin::is_within(builtin::finalizer_domain(key), &it.kind.group)) {
                found.entry(secret).or_default().push(maker);
            }
        }
    }
    found
}

fn provider_id(body: &Value) -> Option<String> {
    ["spec", "status"]
        .into_iter()
        .find_map(|it| body[it]["providerID"].as_str().filter(|id| !id.is_empty()))
        .map(String::from)
}

/// The nodes that a workload's Pods are on.
pub fn hosts<'a>(index: &Index<'a>, workload: Node<'a>) -> Vec<Node<'a>> {
    workloads::pods(index, workload).into_iter().filter_map(|pod| host(index, pod)).collect()
}

pub fn host<'a>(index: &Index<'a>, pod: Node<'a>) -> Option<Node<'a>> {
    index.find(builtin::NODE, "", index.body(pod)["spec"]["nodeName"].as_str()?)
}

/// A workload that cleans up on its next pass, with no finalizer to show when it has.
pub struct Poller<'a> {
    pub workload: Node<'a>,
    pub rule: &'a WaitAfter,
    pub wait: Duration,
    /// Why it will clean up nothing, as a clause.
    pub why_idle: Option<String>,
}

pub fn pollers<'a>(index: &Index<'a>) -> Vec<Poller<'a>> {
    let mut pollers = Vec::new();
    for rule in index.catalog.iter().filter_map(|(_, profile)| profile.wait_after.as_ref()) {
        let is_its = |it: &Node| rule.workloads.iter().any(|labels| has_labels(&it.labels, labels, None));
        for workload in index.of_any(&builtin::SERVERS).filter(is_its) {
            let words = arguments(index, workload);
            let after = |flag: &String| parse_duration(words.iter().skip_while(|word| *word != flag).nth(1)?);
            let interval = rule.interval_flag.as_ref().and_then(after);
            let wait = interval.map(|it| it.saturating_add(it.min(PASS))).or(parse_duration(&rule.duration));
            let is_given = |flag: &&String| {
                let wanted: Vec<_> = flag.splitn(2, '=').collect();
                words.windows(wanted.len()).any(|it| it == wanted)
            };
            let why_idle = rule.unless_flags.iter().find(is_given).map(|flag| format!("it runs with {flag}"));
            let why_idle = why_idle.or(workloads::pods(index, workload).is_empty().then(|| "it has no Pod".into()));
            pollers.push(Poller { workload, rule, wait: wait.unwrap_or_default(), why_idle });
        }
    }
    pollers
}

/// With each flag apart from its value.
fn arguments(index: &Index, workload: Node) -> Vec<String> {
    let pod = templates::pod_of(index, workload);
    let args = values(&pod, "spec.containers[].args[]").into_iter().filter_map(Value::as_str);
    args.flat_map(|arg| arg.splitn(2, '=')).map(String::from).collect()
}
