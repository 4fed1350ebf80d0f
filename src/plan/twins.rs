//! What carries the target's labels beyond its namespace, such as a second install of the product.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    helm::release_of,
    install::Matched,
    scope::Scope,
    view::{Node, Nodes},
};
use crate::model::builtin;

impl<'a> Scope<'a> {
    /// Keeps the matched bindings, roles and hooks that a twin in another namespace depends on.
    /// Its CRDs stay matched, since taking those must block.
    pub fn spare_twins(&mut self, matched: &mut Matched<'a>) {
        let Some(home) = self.namespace().filter(|_| !self.has_started()) else { return };
        let workloads = self.view.of_any(&builtin::SERVERS).filter(|node| node.owners.is_empty());
        let workloads = workloads.filter(|&node| !node.is_terminating() && self.selects(node, Some(&node.namespace)));
        let (ours, twins): (Vec<_>, Vec<_>) = workloads.partition(|node| node.namespace == home);
        if twins.is_empty() {
            return;
        }

        let mut spared = BTreeMap::new();
        let our_releases: BTreeSet<_> = ours.iter().filter_map(|node| release_of(node.object)).collect();
        let bound_here: Nodes = matched.all.iter().flat_map(|&node| self.needed_in(node, home)).collect();
        // A role that nothing binds, such as one that aggregates into view, may be either install's.
        let is_unclaimed = |node: &Node<'a>| {
            node.is(builtin::CLUSTER_ROLE)
                && !bound_here.contains(node)
                && release_of(node).is_none_or(|release| !our_releases.contains(&release))
        };
        for twin in twins {
            let release = release_of(twin.object).filter(|release| !our_releases.contains(release));
            for &node in matched.all.iter().filter(|node| node.namespace != home && !node.is(builtin::CRD)) {
                let is_same_release = release.is_some() && release_of(&node) == release;
                let needed = self
                    .needed_in(node, &twin.namespace)
                    .into_iter()
                    .chain((is_same_release || is_unclaimed(&node)).then_some(node));
                spared.extend(needed.map(|node| (node, twin)));
            }
        }
        for (node, twin) in spared {
            if matched.all.remove(&node) {
                self.keep(node, format!("it may serve {twin}, which is outside the install namespace"));
            }
        }
    }

    /// Labels reach into no other namespace, so the rights that the install has there are left behind.
    pub fn list_rights_elsewhere(&mut self) {
        let Some(home) = self.namespace() else { return };
        let bindings = self.view.of(builtin::ROLE_BINDING);
        let bindings: Vec<_> =
            bindings.filter(|&node| node.namespace != home && self.selects(node, Some(home))).collect();
        for binding in bindings {
            for node in self.needed_in(binding, home) {
                if !node.namespace.is_empty() && self.selects(node, Some(home)) && !self.goes(node) {
                    self.keep(node, "it has the install's labels, but is outside the install namespace");
                }
            }
        }
    }

    /// A hook whose backends are all in the namespace, or a binding of an account there with its role.
    fn needed_in(&self, node: Node<'a>, namespace: &str) -> Vec<Node<'a>> {
        if node.is_any(&builtin::HOOKS) {
            let callers = self.callers(node);
            let backends: BTreeSet<_> = callers.iter().filter_map(|c| Some(&*c.service.as_ref()?.namespace)).collect();
            return Vec::from_iter((backends == BTreeSet::from([namespace])).then_some(node));
        }
        let is_binding = node.is_any(&[builtin::CLUSTER_ROLE_BINDING, builtin::ROLE_BINDING]);
        match is_binding.then(|| self.rights.binding(node)).flatten() {
            Some((role, accounts)) if accounts.iter().any(|account| account.0 == namespace) => {
                role.into_iter().chain([node]).collect()
            }
            _ => Vec::new(),
        }
    }
}
