//! The pass that checks what profiles require. It follows the steps, since some of that is due only at a stage.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    decide::{Fates, edits},
    findings::Findings,
    step::Stage,
};
use crate::{
    api::{
        HelmHooks, Reason, Remedy, RequestSpec,
        profile::{Checkpoint, Precondition, ProfileSpec},
    },
    index::{Node, workloads},
    model::builtin,
    profiles::expression::Expression,
    record::Record,
};

pub fn check(fates: &Fates, stage: Option<Stage>, findings: &mut Findings) {
    let intent = fates.intent;
    if !intent.removes_install() || fates.takes_nothing() || intent.record.is_some_and(Record::has_stopped_controllers)
    {
        return;
    }
    for (name, profile) in concerned(fates) {
        for precondition in &profile.preconditions {
            let is_due = match precondition.before {
                Checkpoint::Start => !intent.has_started(),
                Checkpoint::Deletion => !edits::are_pending(fates, name),
                Checkpoint::Stop => stage >= Some(Stage::Stop) && !fates.controllers().is_empty(),
            };
            let entry = edits::entry(name, &precondition.name);
            if is_due && !intent.allows(&entry) {
                let skip = intent.edit_to_allow("go ahead all the same", &entry);
                if let Err(problem) = block_on(fates, precondition, &skip, findings) {
                    let message = format!("the precondition {entry} cannot be checked: {problem}");
                    findings.block_request(
                        Reason::InvalidProfile,
                        message,
                        Remedy::from("Correct the profile").or(skip),
                    );
                }
            }
        }
    }
}

/// The profiles of the product that goes, selected or not.
fn concerned<'a>(fates: &Fates<'a>) -> BTreeMap<&'a str, &'a ProfileSpec> {
    let (index, controllers) = (fates.index, fates.controllers());
    let kinds = fates.operator.kinds.iter().filter_map(|&kind| index.kind(kind));
    let is_selected =
        |profile: &ProfileSpec| controllers.iter().any(|it| profile.install.selects(it, Some(&it.namespace)));
    let by_request = fates.intent.install().into_iter().flat_map(|install| install.known_profiles());
    let by_labels = index.catalog.iter().filter(|(_, profile)| is_selected(profile));
    kinds.flat_map(|kind| kind.known.profiles.iter().copied()).chain(by_labels).chain(by_request).collect()
}

fn block_on<'a>(fates: &Fates<'a>, rule: &Precondition, skip: &Remedy, findings: &mut Findings) -> Result<(), String> {
    let (index, home) = (fates.index, fates.intent.install_namespace());
    let (request, install_namespace) = (as_variable(fates.intent.spec), json!(home.unwrap_or_default()));
    let of_request = [("request", &request), ("installNamespace", &install_namespace)];
    if let Some(when) = &rule.when
        && !Expression::compile(when, &Precondition::OF_REQUEST)?.holds(&of_request)?
    {
        return Ok(());
    }
    let (kind, remedy) = (rule.objects.group_kind(), Remedy::from(&*rule.remedy).or(skip.clone()));
    if index.kind(kind).map_or(index.snapshot.is_stale(kind.group), |kind| !kind.listing.is_complete()) {
        let message =
            format!("the precondition {} cannot be checked, since not every {} can be listed", rule.name, kind.kind);
        findings.block_request(Reason::Unreadable, message, Remedy::from("Make that kind readable").or(skip.clone()));
        return Ok(());
    }
    let has_ended = |node: Node| node.is(builtin::POD) && workloads::has_ended(index, node);
    let nodes: Vec<_> = index.of(kind).filter(|&node| rule.objects.matches(&node, home) && !has_ended(node)).collect();
    let known = findings.blockers.len();
    if nodes.is_empty() && rule.blocks_if_none {
        findings.block_request(
            Reason::Precondition,
            format!("there is no {} yet: {}", kind.kind, rule.message),
            remedy.clone(),
        );
    }
    let blocks = Expression::compile(&rule.blocks_when, &Precondition::OF_OBJECT)?;
    let reads_status = blocks.paths().iter().any(|path| path.starts_with("status"));
    for (node, body) in nodes.into_iter().filter_map(|node| Some((node, edits::edited_body(fates, node)?))) {
        let variables = [("self", &body), ("goes", &json!(fates.goes(node))), of_request[0], of_request[1]];
        if blocks.holds(&variables).map_err(|problem| format!("on {node}, {problem}"))? {
            findings.block(node, Reason::Precondition, &rule.message, remedy.clone());
            if reads_status {
                findings.wake_on_kind(index, kind, node.kind.namespaced.then_some(&node.namespace), Some(&node.name));
            }
        }
    }
    // In mid-run, a change of status is what it waits for.
    if findings.blockers.len() > known && rule.before != Checkpoint::Start {
        findings.wake_on_kind(index, kind, None, None);
    }
    Ok(())
}

/// With the fields that an expression is likely to test always there.
fn as_variable(spec: &RequestSpec) -> Value {
    let mut request = json!(spec);
    (request["allow"], request["helmHooks"]) = (json!(spec.allow), json!(spec.helm_hooks.unwrap_or(HelmHooks::Skip)));
    request
}
