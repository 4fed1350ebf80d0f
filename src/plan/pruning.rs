//! What a controller deletes as it finalizes an object, without owning it.

use serde_json::Value;

use super::{
    Action,
    helm::release_of,
    references::Link,
    scope::{Role, Scope, is_ours},
    view::{Node, Nodes},
};
use crate::{
    api::{Reason, profile::Manages},
    model::builtin,
    profiles::path::{holds, values},
};

impl<'a> Scope<'a> {
    /// A manager's controller prunes its inventory, unless that would reach something that must
    /// stay or must go in order. Then the manager is suspended and we delete for it.
    pub fn prune_inventory(&mut self, manager: Node<'a>, pending: &mut Vec<Node<'a>>) {
        let (view, known) = (self.view, self.view.known(manager));
        // What a manager owns is left to garbage collection.
        let Some(manages) = known.manages.filter(|m| !m.by_owner && self.cleans_up(manager)) else { return };
        let body = view.body(manager);
        let by_us = self.we_did(manager, Action::Suspend);
        let by_user = !by_us && known.suspend.is_some_and(|switch| switch.is_on(&body));
        if by_user || !holds(&manages.prunes_when, &body) || self.role(manager) == Some(Role::Recreated) {
            return;
        }
        let storage = manages.helm_storage_namespace.as_ref().map(|path| {
            values(&body, path).first().and_then(|value| value.as_str()).unwrap_or(&manager.namespace).to_owned()
        });
        let applied = self.applied(manager);
        let (mut pruned, mut spares_some) = (Vec::new(), false);
        for node in self.prunable(manager, manages, body, &applied) {
            match self.why_spared(node).filter(|_| !self.goes(node)) {
                Some(why) => {
                    spares_some = true;
                    if Some(&*node.name) != self.namespace() || !node.is(builtin::NAMESPACE) {
                        self.keep(node, why);
                    }
                }
                None => pruned.push(node),
            }
        }
        let applies_target = applied.iter().any(|&node| self.role(node).is_some_and(Role::is_target));
        let needs: Nodes = self.links(manager, |rule| rule.needed).iter().filter_map(|link| link.to).collect();
        let undermines_itself =
            pruned.iter().any(|n| needs.contains(n) || (n.is(builtin::NAMESPACE) && n.name == manager.namespace));
        let needs_order = manages.takeover_skips.is_none() && pruned.iter().any(|node| node.is_held());

        let takes_over = by_us || spares_some || applies_target || undermines_itself || needs_order;
        if takes_over {
            self.taken_over.insert(manager);
            if self.role(manager).is_some_and(|role| !role.is_target()) {
                self.members.insert(manager, Role::Inventory);
            }
            let release = pruned.iter().find_map(|node| release_of(node.object));
            if let (Some(storage), Some((name, _)), false) = (storage, release, applied.iter().any(|n| is_ours(n))) {
                pruned.extend(view.helm_records(name, &storage));
            }
        }
        for &node in &pruned {
            match self.role(node) {
                None if takes_over => self.join(node, Role::Inventory, manager, pending),
                None => self.join(node, Role::Pruned, manager, pending),
                Some(Role::Content) if takes_over => self.join(node, Role::Inventory, manager, pending),
                Some(_) => {}
            }
        }
        self.inventories.insert(manager, pruned);
    }

    /// What the manager's controller might prune. Where that is in doubt, the object is kept.
    fn prunable(&mut self, manager: Node<'a>, manages: &Manages, body: Value, applied: &[Node<'a>]) -> Vec<Node<'a>> {
        let (mut subject, mut prunable) = (Value::from_iter([("manager", body)]), Vec::new());
        for &node in applied.iter().filter(|&&node| node != manager) {
            let mut outline = node.outline();
            ["apiVersion", "kind", "metadata"].into_iter().for_each(|key| subject[key] = outline[key].take());
            if !self.is_marked_by(node, manager, manages) || holds(&manages.spares, &subject) {
                continue;
            }
            if holds(&manages.may_spare, &subject) && !self.role(node).is_some_and(Role::is_target) {
                self.kept
                    .entry(node)
                    .or_insert_with(|| format!("{manager} might not prune it, or only once someone approves"));
            }
            prunable.push(node);
        }
        prunable
    }

    /// What a profile says that this object's cleanup deletes, though it does not own it.
    pub fn casualties(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let deleted = |link: Link<'a>| {
            let when = link.rule?.deletes_when.as_ref()?;
            link.to.filter(|to| holds(when, &to.outline()))
        };
        let mut found: Vec<_> =
            self.links(node, |rule| rule.deletes_when.is_some()).into_iter().filter_map(deleted).collect();
        if let Some(labels) = self.view.known(node).deletes_labelled {
            let filled = |value: &String| value.replace("$namespace", &node.namespace).replace("$name", &node.name);
            let labels: Vec<_> = labels.iter().map(|(key, value)| (key, filled(value))).collect();
            let kinds = [builtin::CLUSTER_ROLE, builtin::CLUSTER_ROLE_BINDING].into_iter().chain(builtin::WEBHOOKS);
            let candidates = kinds.flat_map(|kind| self.view.of(kind));
            found.extend(candidates.filter(|it| labels.iter().all(|(key, value)| it.labels.get(key) == Some(value))));
        }
        found
    }

    pub fn take_casualties(&mut self, cause: Node<'a>, pending: &mut Vec<Node<'a>>) {
        if !cause.is_held() || !self.cleans_up(cause) {
            return;
        }
        // An exception goes too, but must not go by way of its cleanup.
        let is_unplanned = |&node: &Node<'a>| !self.goes(node) || self.exempt.contains(&node);
        for node in self.casualties(cause).into_iter().filter(is_unplanned).collect::<Vec<_>>() {
            match self.why_spared(node) {
                None => self.join(node, Role::Pruned, cause, pending),
                Some(why) => {
                    let message = format!("its cleanup would delete {node}, which must stay: {why}");
                    let remedy = format!("List it under orphan: {}", self.orphan_remedy(&cause));
                    self.block(cause, Reason::CascadeTooWide, message, remedy);
                }
            }
        }
    }
}
