//! What becomes of the install namespace, and of namespaces that we had to make again.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Fates, protection::why_namespace_is_protected, repairs};
use crate::{
    api::NamespacePolicy,
    index::{Node, gitops, helm, webhooks},
    model::builtin,
    plan::fate::{Evidence, Fate},
    record::{Action, Role},
    text::some_of,
};

/// On a namespace that was made only so that objects stranded in it could be released.
pub const RECREATED: &str = "teardown.dev/recreated-for";

/// Takes the install namespace with its contents, if it is terminating or the policy says so.
pub(super) fn take_by_policy(fates: &mut Fates) {
    let Some(namespace) = fates.install_namespace().filter(|&it| !is_recreated(fates, it)) else { return };
    if namespace.is_terminating() {
        return take(fates, namespace, Evidence::UnderWay);
    }
    if fates.intent.namespace_policy == NamespacePolicy::Keep || !may_take(fates, namespace) {
        return;
    }
    if let Some(why) = why_namespace_is_protected(fates, namespace) {
        fates.keep(namespace, why);
    } else if fates.intent.namespace_policy == NamespacePolicy::Delete {
        take(fates, namespace, Evidence::NamespacePolicy);
    }
}

/// Once the cascade is known: takes the namespaces that hold nothing else.
pub(super) fn take_if_empty(fates: &mut Fates) {
    let index = fates.index;
    let mut candidates: BTreeSet<_> = index.of(builtin::NAMESPACE).filter(|&it| is_recreated(fates, it)).collect();
    if fates.intent.namespace_policy == NamespacePolicy::DeleteIfEmpty {
        candidates.extend(fates.install_namespace().filter(|&namespace| may_take(fates, namespace)));
    }
    for namespace in candidates {
        if fates.goes(namespace) {
            continue;
        }
        let is_foreign = |&node: &Node| !fates.goes(node) && !builtin::is_namespace_default(&node);
        let foreign: Vec<_> = index.within(&namespace.name).filter(is_foreign).collect();
        if !foreign.is_empty() {
            fates.keep(namespace, format!("it also holds {}", some_of(foreign)));
        } else if let Some(unseen) = unreadable_api(fates) {
            fates.keep(namespace, format!("{unseen} cannot be read, so its deletion would hang"));
        } else {
            take(fates, namespace, Evidence::EmptyNamespace);
        }
    }
}

fn take<'a>(fates: &mut Fates<'a>, namespace: Node<'a>, evidence: Evidence<'a>) {
    fates.take(namespace, Role::Namespace, evidence);
    if fates.goes(namespace) {
        for node in fates.index.contents(namespace) {
            fates.propose(node, Fate::goes(Role::Content, Evidence::Inside(namespace), Some(namespace)));
        }
    }
}

/// A target that matched nothing is no reason to take a namespace.
fn may_take(fates: &Fates, namespace: Node) -> bool {
    let found_something =
        fates.intent.has_started() || !fates.takes_nothing() || unmark_patch(fates, namespace).is_some();
    fates.intent.is_planned(&namespace) && found_something
}

fn is_recreated(fates: &Fates, namespace: Node) -> bool {
    // It had no UID when it was recorded, so the record knows it by its name.
    let by_us = fates.intent.record.is_some_and(|record| record.change(&namespace.name, Action::Repair).is_some());
    by_us && namespace.annotations.get(RECREATED) == Some(fates.intent.name)
}

/// A namespaced API that cannot be read, and that the plan neither repairs nor removes.
fn unreadable_api(fates: &Fates) -> Option<String> {
    let mut failed = fates.index.kinds().iter().filter(|it| it.definition().namespaced && it.listing.error.is_some());
    let failed = failed.find(|kind| !repairs::makes_readable(fates, kind)).map(|kind| kind.definition().resource());
    failed.or_else(|| stale_apis_that_stay(fates).first().map(|api| format!("the APIService {}", api.name)))
}

/// Each of these hangs the deletion of every namespace.
pub fn stale_apis_that_stay<'a>(fates: &Fates<'a>) -> Vec<webhooks::StaleApi<'a>> {
    let mut stale = webhooks::stale_apis(fates.index);
    stale.retain(|api| api.service.is_none_or(|service| !fates.goes(service)));
    stale
}

/// Under `Orphan`, what managers applied counts as made too, with the records of their releases.
pub(super) fn note_what_managers_made(fates: &mut Fates) {
    let Fates { index, intent, .. } = *fates;
    let Some(namespace) = intent.install_namespace() else { return };
    if intent.cleans_up || intent.namespace_policy == NamespacePolicy::Keep {
        return;
    }
    for manager in fates.with_role(Role::is_resource) {
        let mut applied = gitops::applied(index, manager).objects;
        if gitops::helm_storage_namespace(index, manager).is_some()
            && let Some(release) = applied.iter().find_map(|node| helm::release_of(node.object))
        {
            fates.made.extend(helm::records(index, release.name, namespace));
        }
        applied.retain(|&node| !fates.role(node).is_some_and(Role::is_target));
        fates.made.extend(applied);
    }
}

/// The merge patch that takes the install's labels and annotations off its namespace, if that has any.
pub fn unmark_patch(fates: &Fates, namespace: Node) -> Option<Value> {
    let install = fates.intent.install()?;
    let (mut labels, mut annotations) = (Vec::new(), Vec::new());
    for profile in fates.intent.profiles().filter(|profile| profile.install.selects(&namespace, install.namespace)) {
        labels.extend(profile.install.namespace_labels.iter().map(String::as_str));
    }
    let parts = || install.parts.iter().filter(|part| part.namespace == install.namespace);
    labels.extend(
        parts()
            .filter(|part| part.selector_matches(&namespace))
            .flat_map(|part| &part.selector)
            .flat_map(|it| it.keys()),
    );
    let mut releases = parts().filter_map(|part| part.helm_release);
    if helm::release_of(&namespace).is_some_and(|marks| releases.any(|target| marks.name == target.name)) {
        labels.push(helm::MANAGED_BY);
        annotations.extend([helm::NAME_MARK, helm::NAMESPACE_MARK]);
    }
    labels.retain(|&key| key != "kubernetes.io/metadata.name" && namespace.labels.get(key).is_some());

    let mut patch = json!({});
    for (field, keys) in [("labels", labels), ("annotations", annotations)] {
        keys.into_iter().for_each(|key| patch["metadata"][field][key] = Value::Null);
    }
    patch.get("metadata").is_some().then_some(patch)
}
