//! The namespaces that `target.namespaces` matches.

use std::time::Duration;

use serde_json::json;

use super::Selection;
use crate::{
    api::{Command, Finding, Namespaces, Reason, Remedy, parse_duration},
    index::{Index, Node, labels::LabelMatcher},
    model::{ApiError, builtin},
    plan::{
        fate::{Evidence, Strength},
        findings::Findings,
        intent::Intent,
    },
    record::Role,
    text::did_you_mean,
};

pub fn select<'a>(
    index: &Index<'a>,
    intent: &Intent,
    wanted: &Namespaces,
    selection: &mut Selection<'a>,
    findings: &mut Findings,
) {
    if intent.has_started() {
        return recall(index, intent, selection, findings);
    }
    let mut candidates: Vec<_> = index.of(builtin::NAMESPACE).collect();
    if wanted.names.is_empty() {
        require(index, "", findings);
    } else {
        for name in wanted.names.iter().filter(|name| index.find(builtin::NAMESPACE, "", name).is_none()) {
            if require(index, name, findings) {
                let others = candidates
                    .iter()
                    .map(|it| &*it.object.name)
                    .filter(|it| !wanted.names.iter().any(|name| name == it));
                findings.unmatched.push(format!("There is no namespace {name}.{}", did_you_mean(name, others)));
            }
        }
        candidates.retain(|namespace| wanted.names.contains(&namespace.name));
    }
    let selector = wanted.selector.as_ref().map(|selector| LabelMatcher::new(&json!(selector)));
    if let Some(None) = selector {
        let message = "target.namespaces.selector is not a valid label selector";
        return findings.block_request(Reason::InvalidRequest, message, "Make a request with a valid one");
    }
    let least_age = wanted.older_than.as_deref().map(|text| parse_duration(text).unwrap_or(Duration::MAX));
    for namespace in candidates {
        if selector.iter().flatten().any(|selector| !selector.matches(&namespace.labels)) {
            if !wanted.names.is_empty() {
                selection.object(namespace, Strength::Unproven, "it is named, but lacks the selector's labels");
            }
        } else if least_age.is_some_and(|least| age(index, namespace) < least) {
            selection.object(namespace, Strength::Unproven, "it is younger than olderThan");
        } else {
            selection.add(namespace, Evidence::NamedNamespace);
        }
    }
}

fn age(index: &Index, namespace: Node) -> Duration {
    namespace.created.and_then(|made| index.snapshot.now.duration_since(made).try_into().ok()).unwrap_or_default()
}

/// A later namespace of the same name, or one that has come to match since, is not in the plan.
fn recall<'a>(index: &Index<'a>, intent: &Intent, selection: &mut Selection<'a>, findings: &mut Findings) {
    for id in intent.members().filter(|member| member.role == Role::Namespace).map(|member| &member.id) {
        if let Some(namespace) = index.by_uid(&id.uid) {
            selection.add(namespace, Evidence::NamedNamespace);
        } else if let Some(namesake) = index.find(builtin::NAMESPACE, "", &id.name) {
            selection.object(
                namesake,
                Strength::Unproven,
                "it was made after the teardown began, in place of one that is gone",
            );
        } else if error_on(index, &id.name).is_some_and(|it| it.is_none_or(ApiError::is_forbidden))
            && intent.history.deleted_namespaces.contains(&id.uid)
        {
            findings.left.push(Finding::out_of_sight(&id.name));
        } else {
            require(index, &id.name, findings);
        }
    }
}

/// Nothing, if this namespace would have been seen. An empty name stands for all of them.
fn error_on<'a>(index: &Index<'a>, name: &str) -> Option<Option<&'a ApiError>> {
    let listing = index.kind(builtin::NAMESPACE)?.listing;
    (!listing.covers(name)).then_some(listing.error.as_ref())
}

/// Whether it would have been seen. If not, that blocks.
fn require(index: &Index, name: &str, findings: &mut Findings) -> bool {
    let Some(error) = error_on(index, name) else { return true };
    let (verb, what) =
        if name.is_empty() { ("list", "namespaces".into()) } else { ("get", format!("the namespace {name}")) };
    match error.filter(|error| !error.is_forbidden()) {
        Some(error) => {
            let remedy = Remedy::run("Fix whatever makes this command fail", [Command::kubectl(["get", "namespaces"])]);
            findings.block_request(Reason::Unreadable, format!("{what} cannot be read: {error}"), remedy);
        }
        None => {
            let message = format!("the plan needs the right to {verb} {what}");
            findings.block_request(Reason::Forbidden, message, Remedy::grant(verb, "", "namespaces", []));
        }
    }
    false
}
