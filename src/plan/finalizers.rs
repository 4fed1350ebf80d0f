//! Whose a finalizer is, and which may be removed.

use std::collections::BTreeMap;

use super::{
    scope::{Role, Scope, crd_group},
    view::Node,
};
use crate::{
    api::CrdPolicy,
    model::builtin::{self, finalizer_domain, is_kubernetes_finalizer},
    profiles::path::holds,
    text::{counted, fits},
};

impl<'a> Scope<'a> {
    /// Whether the controller that serves this object's kind is the one that holds this finalizer.
    pub fn is_native(&self, node: Node<'a>, finalizer: &str) -> bool {
        let by_profile = self.view.known(node).profiles.iter().flat_map(|(_, profile)| &profile.finalizers);
        let by_domain = self.view.is_custom(node) && self.domain_group(finalizer) == Some(&node.kind.group);
        !is_kubernetes_finalizer(finalizer) && (by_domain || by_profile.into_iter().any(|own| fits(own, finalizer)))
    }

    /// The most specific group, among the target's and those served, that holds the domain. A
    /// subdomain that is another operator's group is that operator's.
    fn domain_group<'f>(&self, finalizer: &'f str) -> Option<&'f str> {
        let domain = finalizer_domain(finalizer);
        let parents = std::iter::successors(Some(domain), |domain| Some(domain.split_once('.')?.1));
        parents.into_iter().find(|group| self.groups.contains(group) || !self.view.kinds_in(group).is_empty())
    }

    /// Whether this finalizer is the operator's own, on this object.
    pub fn is_own(&self, node: Node<'a>, finalizer: &str) -> bool {
        if is_kubernetes_finalizer(finalizer) {
            return false;
        }
        if self.spec.own_finalizers().iter().any(|own| fits(own, finalizer)) {
            return true;
        }
        let group = self.domain_group(finalizer).filter(|group| self.groups.contains(group));
        if self.role(node).is_some_and(Role::is_resource) {
            return group.is_some() || self.is_native(node, finalizer);
        }
        // Elsewhere the finalizer may be served by a part of the product that stays.
        let mut selected = self.selected_profiles().flat_map(|profile| &profile.finalizers);
        !self.spec.names_objects()
            && !self.is_native(node, finalizer)
            && (selected.any(|own| fits(own, finalizer)) || group.is_some_and(|group| self.takes_whole(group)))
    }

    fn takes_whole(&self, group: &str) -> bool {
        let mut crds = self.view.of(builtin::CRD);
        crds.all(|crd| crd_group(&crd) != group || self.crds.contains(&crd))
    }

    pub fn own_finalizers(&self, node: Node<'a>) -> Vec<String> {
        node.finalizers.iter().filter(|finalizer| self.is_own(node, finalizer)).cloned().collect()
    }

    /// Those that the request forces off this object, if it is stuck.
    pub fn forced_finalizers(&self, node: Node<'a>) -> Vec<String> {
        let is_forced = |finalizer: &&String| {
            self.spec.forced_finalizers().iter().any(|force| {
                force.name == **finalizer
                    && (force.resources.is_empty() || force.resources.iter().any(|f| self.filter_matches(f, node)))
            })
        };
        let removable = node.finalizers.iter().filter(|finalizer| !is_kubernetes_finalizer(finalizer));
        removable.filter(is_forced).cloned().collect()
    }

    /// Objects that stay, and would hang for ever on a finalizer of the operator that goes.
    pub fn bystanders(&self) -> Vec<Node<'a>> {
        if self.spec.names_objects()
            || self.spec.crd_policy == Some(CrdPolicy::Keep)
            || self.crds.iter().any(|&crd| !self.goes(crd))
        {
            return Vec::new();
        }
        let stays = |node: &Node<'a>| self.role(*node).is_none_or(|role| role == Role::Content);
        let held = self.view.all().filter(|node| node.is_held() && stays(node) && !self.is_operators_kind(*node));
        held.filter(|&node| node.finalizers.iter().any(|finalizer| self.is_own(node, finalizer))).collect()
    }

    /// Whether finalizing this object destroys anything.
    pub fn has_cleanup(&self, node: Node<'a>) -> bool {
        let known = self.view.known(node);
        match known.cleanup_when.or(known.manages.map(|manages| &manages.prunes_when)) {
            Some(when) => !when.is_empty() && holds(when, &self.view.body(node)),
            None => true,
        }
    }

    pub fn warn_of_foreign_finalizers(&mut self) {
        let mut foreign: BTreeMap<&str, (usize, Node)> = BTreeMap::new();
        for node in self.with_role(Role::is_target) {
            for finalizer in node.object.finalizers.iter().filter(|finalizer| !is_kubernetes_finalizer(finalizer)) {
                // A root's own controller runs on, and is meant to finalize it.
                let is_platforms = self.role(node) == Some(Role::Root) && self.is_native(node, finalizer);
                if !self.is_own(node, finalizer) && !is_platforms {
                    foreign.entry(finalizer).or_insert((0, node)).0 += 1;
                }
            }
        }
        self.warnings.extend(foreign.into_iter().map(|(finalizer, (count, example))| {
            format!(
                "The finalizer {finalizer} on {}, such as {example}, is not known as this operator's, so it is waited \
                 for. If it is the operator's, list it in finalizers.own.",
                counted(count, "object")
            )
        }));
        for force in self.spec.forced_finalizers().iter().filter(|force| is_kubernetes_finalizer(&force.name)) {
            self.warnings.push(format!("{} belongs to Kubernetes itself, and is never forced.", force.name));
        }
    }
}
