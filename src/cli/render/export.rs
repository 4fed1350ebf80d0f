//! A plan for other programs: JSON, a Mermaid graph, and RBAC.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::plan::label;
use crate::{api::Phase, plan::Plan, record::Action, text::inert};

pub fn json(plan: &Plan) -> Value {
    let mut steps: Vec<_> = plan.shown().collect();
    steps.sort_by_key(|(step, ..)| (step.stage, step.phase));
    let objects = steps.into_iter().map(|(step, action, object)| {
        json!({
            "phase": step.phase, "action": action, "apiVersion": object.kind.api_version(), "kind": object.kind.kind,
            "namespace": object.namespace, "name": object.name, "uid": object.uid, "why": step.why,
        })
    });
    let losses = plan
        .losses
        .iter()
        .map(|(what, all)| json!({"what": what, "objects": all.iter().map(|it| it.identity()).collect::<Vec<_>>()}));
    json!({
        "digest": plan.digest(), "counts": plan.counts(), "blockers": plan.blockers, "warnings": plan.warnings,
        "kept": plan.kept,
        "losses": losses.collect::<Value>(), "stuck": plan.stuck, "objects": objects.collect::<Value>(),
    })
}

/// Anything but plain characters becomes an entity, so no name can end its label.
fn mermaid_text(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " ./-".contains(c);
    inert(text).chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

/// One box for each kind and action in each phase, or for each object if `all`.
pub fn mermaid(plan: &Plan, all: bool) -> String {
    let key = |index: usize| {
        let step = &plan.steps[index];
        let (action, object) = step.action.zip(step.object.as_ref()).filter(|(action, _)| *action != Action::Keep)?;
        Some((step.phase, action, if all { object.to_string() } else { object.kind.kind.clone() }))
    };
    let mut boxes: BTreeMap<(Phase, Action, String), usize> = BTreeMap::new();
    (0..plan.steps.len()).filter_map(key).for_each(|key| *boxes.entry(key).or_default() += 1);
    let ids: BTreeMap<_, _> = boxes.keys().zip(0..).collect();

    let mut graph = format!("flowchart TB\n  %% {}\n", plan.digest());
    let phases: BTreeSet<_> = boxes.keys().map(|key| key.0).collect();
    for phase in &phases {
        graph += &format!("  subgraph {phase:?}\n");
        for (key @ (_, action, what), count) in boxes.iter().filter(|(key, _)| key.0 == *phase) {
            let count = if all { String::new() } else { format!("{count} ") };
            graph += &format!("    n{}[\"{}: {count}{}\"]\n", ids[key], label(*action), mermaid_text(what));
        }
        graph += "  end\n";
    }
    graph.extend(phases.iter().zip(phases.iter().skip(1)).map(|(first, then)| format!("  {first:?} ==> {then:?}\n")));
    let edges = plan.edges.iter().filter_map(|&(first, then)| Some((ids[&key(first)?], ids[&key(then)?])));
    let edges: BTreeSet<_> = edges.filter(|(first, then)| first != then).collect();
    graph.extend(edges.into_iter().map(|(first, then)| format!("  n{first} --> n{then}\n")));
    graph
}

pub fn rbac(plan: &Plan, name: &str) -> Value {
    let mut verbs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    plan.rights()
        .into_iter()
        .for_each(|right| verbs.entry((right.group, right.resource)).or_default().push(right.verb));
    let mut resources: BTreeMap<_, Vec<_>> = BTreeMap::new();
    verbs
        .into_iter()
        .for_each(|((group, resource), verbs)| resources.entry((group, verbs)).or_default().push(resource));
    // A dependent can be of any kind, so everything must be listed.
    let list = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]});
    let writes = resources
        .into_iter()
        .map(|((group, verbs), names)| json!({"apiGroups": [group], "resources": names, "verbs": verbs}));
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": format!("teardown-{name}")},
        "rules": std::iter::once(list).chain(writes).collect::<Value>(),
    })
}
