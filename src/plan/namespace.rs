//! What becomes of the install namespace, and of namespaces that we had to make again.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{
    Action,
    finding::kubectl,
    helm::{MANAGED_BY, NAME_MARK, NAMESPACE_MARK, release_of},
    scope::{Role, Scope, is_ours},
    view::Node,
};
use crate::{
    api::{NamespacePolicy, Reason},
    model::builtin,
    text::some_of,
};

/// On a namespace that was made only so that objects stranded in it could be released.
pub const RECREATED: &str = "teardown.dev/recreated-for";

impl<'a> Scope<'a> {
    pub fn install_namespace(&self) -> Option<Node<'a>> {
        self.view.find(builtin::NAMESPACE, "", self.namespace()?)
    }

    pub fn may_delete_namespace(&self) -> bool {
        self.spec.namespace_policy != NamespacePolicy::Keep
    }

    pub fn why_namespace_is_protected(&self, namespace: Node<'a>) -> Option<String> {
        if builtin::is_system_namespace(&namespace.name) {
            Some("default and kube-* are never deleted".into())
        } else if Some(&*namespace.name) == self.input.own_namespace
            || is_ours(&namespace)
            || self.view.within(&namespace.name).any(|node| is_ours(&node))
        {
            Some("teardown itself runs or keeps backups in it".into())
        } else {
            None
        }
    }

    /// The entries of a namespace's `spec.finalizers` that Kubernetes does not remove.
    pub fn others_holding(&self, namespace: Node<'a>) -> Vec<String> {
        let mut finalizers: Vec<String> =
            serde_json::from_value(self.view.body(namespace)["spec"]["finalizers"].take()).unwrap_or_default();
        finalizers.retain(|finalizer| finalizer != "kubernetes");
        finalizers
    }

    fn is_recreated(&self, namespace: Node<'a>) -> bool {
        let by_us = self.record().is_some_and(|record| record.change(&namespace.name, Action::Repair).is_some());
        by_us && namespace.annotations.get(RECREATED) == Some(self.input.name)
    }

    /// Takes the install namespace with its contents, if it is terminating or the policy says so.
    pub fn claim_namespace(&mut self) {
        let Some(namespace) = self.install_namespace().filter(|&namespace| !self.is_recreated(namespace)) else {
            return;
        };
        if !namespace.is_terminating() {
            // A target that matched nothing is no reason to take a namespace.
            if !self.may_delete_namespace() || !self.is_planned(namespace) || self.found_nothing() {
                return;
            }
            if let Some(why) = self.why_namespace_is_protected(namespace) {
                return self.keep(namespace, why);
            }
            if self.spec.namespace_policy != NamespacePolicy::Delete {
                return;
            }
        }
        self.take_namespace(namespace);
    }

    fn found_nothing(&self) -> bool {
        let is_marked = |namespace| self.marks_on(namespace).iter().any(|marks| !marks.is_empty());
        !self.has_started() && self.members.is_empty() && !self.install_namespace().is_some_and(is_marked)
    }

    fn take_namespace(&mut self, namespace: Node<'a>) {
        self.members.insert(namespace, Role::Namespace);
        for node in self.view.within(&namespace.name) {
            if !self.goes(node) {
                self.members.insert(node, Role::Content);
                self.taken_by.insert(node, namespace);
            }
        }
    }

    /// Once the cascade is known: takes the namespaces that hold nothing else.
    pub fn claim_namespace_if_empty(&mut self) {
        let install = self.install_namespace().filter(|&namespace| {
            self.spec.namespace_policy == NamespacePolicy::DeleteIfEmpty
                && self.is_planned(namespace)
                && !self.found_nothing()
        });
        let recreated = self.view.of(builtin::NAMESPACE).filter(|&namespace| self.is_recreated(namespace));
        for namespace in recreated.chain(install).collect::<BTreeSet<_>>() {
            if self.goes(namespace) || self.kept.contains_key(&namespace) {
                continue;
            }
            let foreign =
                self.view.within(&namespace.name).filter(|&node| !self.goes(node) && !builtin::is_ambient(&node));
            let foreign: Vec<_> = foreign.collect();
            if !foreign.is_empty() {
                self.keep(namespace, format!("it also holds {}", some_of(foreign)));
            } else if let Some(unseen) = self.unseen_apis().first() {
                self.keep(namespace, format!("{unseen} cannot be read, so its deletion would hang"));
            } else {
                self.take_namespace(namespace);
            }
        }
    }

    /// Under `namespacePolicy: Delete`, what must not go with the namespace.
    pub fn check_namespace_contents(&mut self) {
        let Some(namespace) = self.install_namespace().filter(|&n| self.goes(n) && !n.is_terminating()) else { return };
        let keep_it = self.edit_request(json!({"namespacePolicy": "Keep"}));
        for node in self.view.within(&namespace.name).filter(|node| !builtin::is_ambient(node)) {
            if self.role(node) != Some(Role::Content) {
                continue;
            }
            let orphans = !self.cleans_up(node);
            let is_held = node.finalizers.iter().any(|f| !builtin::is_kubernetes_finalizer(f) && !self.is_own(node, f));
            let why = if let Some(why) = self.kept.get(&node) {
                format!("it must stay: {why}")
            } else if orphans && (self.made.contains(&node) || self.exempt.contains(&node)) {
                "the operator made it, and Orphan keeps that".into()
            } else if orphans && (node.is_any(&builtin::VOLUMES) || self.view.is_custom(node)) {
                "Orphan keeps claims and other operators' custom resources".into()
            } else if orphans && is_held {
                "another controller's finalizer on it could hang the namespace".into()
            } else if !self.is_planned(node) && !builtin::is_plumbing(&node) && !node.is(builtin::LEASE) {
                "it was made after the plan".into()
            } else {
                continue;
            };
            let remedy =
                format!("Move it, or delete it: {}; or, keep the namespace: {keep_it}", kubectl("delete", &node));
            self.block(
                node,
                Reason::NamespaceNotEmpty,
                format!("deleting the namespace would take it, but {why}"),
                remedy,
            );
        }
    }

    /// The labels and the annotations with which the install claims a namespace.
    fn marks_on(&self, namespace: Node<'a>) -> [Vec<(&'a str, &'a str)>; 2] {
        let namespace = namespace.object;
        let target = &self.spec.target;
        let mut labels: BTreeSet<&str> = BTreeSet::new();
        let mut annotations = Vec::new();
        for install in self.selected_profiles().map(|profile| &profile.install) {
            if install.selects(namespace, self.namespace()) {
                labels.extend(install.namespace_labels.iter().map(String::as_str));
            }
        }
        if let Some(selector) = target.selector.as_ref().filter(|selector| selector.matches(&namespace.labels)) {
            labels.extend(selector.keys().map(String::as_str));
        }
        if release_of(namespace).is_some_and(|(name, _)| target.helm_release.as_ref().is_some_and(|r| r.name == name)) {
            labels.insert(MANAGED_BY);
            annotations.extend([NAME_MARK, NAMESPACE_MARK]);
        }
        labels.remove("kubernetes.io/metadata.name");
        let labels: Vec<_> = labels.into_iter().filter_map(|key| Some((key, namespace.labels.get(key)?))).collect();
        let annotations: Vec<_> =
            annotations.into_iter().filter_map(|key| Some((key, namespace.annotations.get(key)?))).collect();
        [labels, annotations]
    }

    /// The patch that takes those marks off a namespace that stays, and the one that puts them back.
    pub fn unmark_patch(&self, namespace: Node<'a>) -> Option<(Value, Value)> {
        let [labels, annotations] = self.marks_on(namespace);
        let patch = |value: fn(&str) -> Value| {
            let set = |pairs: &[(&str, &str)]| pairs.iter().map(|&(k, v)| (k.into(), value(v))).collect::<Map<_, _>>();
            json!({"metadata": {"labels": set(&labels), "annotations": set(&annotations)}})
        };
        let is_marked = !labels.is_empty() || !annotations.is_empty();
        // After the start, marks that the record does not know are those of a later install.
        let is_planned = !self.has_started() || self.we_did(namespace, Action::Unmark) || self.pin(namespace).is_some();
        (is_marked && is_planned).then(|| (patch(|_| Value::Null), patch(|value| value.into())))
    }
}
