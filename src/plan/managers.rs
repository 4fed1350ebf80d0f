//! GitOps objects that would put a target back or prune it midway, and how to suspend them.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::{
    Action,
    finding::{kubectl, missing_right},
    references::Link,
    scope::{Role, Scope},
    view::{Node, Nodes},
};
use crate::{
    api::{
        Reason, SharedManagerPolicy,
        profile::{Manages, SuspendedDeletion},
    },
    model::builtin,
    profiles::path::holds,
    text::some_of,
};

#[derive(Default)]
pub struct Suspension<'a> {
    pub why: &'static str,
    /// Its own managers, which are suspended first.
    pub parents: Vec<Node<'a>>,
    /// What keeps its other managers from undoing the suspension.
    pub annotations: BTreeMap<&'a str, &'a str>,
}

impl<'a> Scope<'a> {
    /// What this object, if it is a manager, has applied to this cluster.
    pub fn applied(&self, manager: Node<'a>) -> Vec<Node<'a>> {
        let view = self.view;
        let Some(manages) = view.known(manager).manages else { return Vec::new() };
        if manages.by_owner {
            return view.dependents(manager).to_vec();
        }
        let Some(listed) = self.inventory(manager) else { return Vec::new() };
        if !listed.is_empty() {
            return listed.into_iter().filter_map(|link| link.to).collect();
        }
        let marked = view.marked_with(manager, manages).into_iter();
        marked.filter(|&node| view.controller_of(node).is_none() && !builtin::is_plumbing(&node)).collect()
    }

    /// What a manager says that it applied. Nothing, if that was to another cluster.
    pub fn inventory(&self, manager: Node<'a>) -> Option<Vec<Link<'a>>> {
        let (manages, body) = (self.view.known(manager).manages?, self.view.body(manager));
        let is_local = !body.is_null() && !holds(&manages.remote_when, &body);
        is_local.then(|| manages.inventory.iter().flat_map(|rule| self.follow(manager, &body, rule)).collect())
    }

    /// Whether an object in a manager's inventory is still its own. Tracking by annotation is one
    /// method among several, so there only another's mark says that it is not.
    pub fn is_marked_by(&self, node: Node<'a>, manager: Node<'a>, manages: &Manages) -> bool {
        let is_it = |(name, namespace): (&str, Option<&str>)| {
            name == manager.name && namespace.is_none_or(|namespace| namespace == manager.namespace)
        };
        manages.mark_on(&node).map_or(manages.name_label.is_none(), is_it)
    }

    pub fn is_suspended(&self, node: Node<'a>) -> bool {
        self.view.known(node).suspend.is_some_and(|switch| switch.is_on(&self.view.body(node)))
    }

    pub fn find_suspensions(&mut self) {
        let view = self.view;
        let controllers: Nodes = self.controllers().into_iter().collect();
        let mut parents: HashMap<Node, Vec<Node>> = HashMap::new();
        let mut pending = Vec::new();
        for kind in view.kinds().iter().filter(|kind| kind.known.manages.is_some() && !self.members.is_empty()) {
            for manager in view.nodes_of(kind) {
                let applied = self.applied(manager);
                for &child in applied.iter().filter(|&&child| child != manager && view.known(child).suspend.is_some()) {
                    parents.entry(child).or_default().push(manager);
                }
                pending.extend(self.threatened(manager, &applied, &controllers).map(|child| (manager, child)));
            }
        }
        let mut visited = Nodes::new();
        while let Some((manager, child)) = pending.pop() {
            if !visited.insert(manager) || !self.may_suspend(manager, child) {
                continue;
            }
            let mut suspension =
                Suspension { why: "it would put a target back, or prune it midway", ..Default::default() };
            for &parent in parents.get(&manager).into_iter().flatten().filter(|&&parent| !self.is_suspended(parent)) {
                suspension.parents.push(parent);
                let opt_outs = view.known(parent).manages.into_iter().flat_map(|manages| &manages.ignore_annotations);
                let opt_outs: Vec<_> = opt_outs.map(|(key, value)| (key.as_str(), value.as_str())).collect();
                if opt_outs.is_empty() && !parent.is_terminating() {
                    pending.push((parent, manager));
                }
                suspension.annotations.extend(opt_outs);
            }
            self.suspensions.insert(manager, suspension);
        }
        self.suspend_sources();
        self.suspend_owners_of(&controllers);
        self.check_unseen_managers();
    }

    /// The object that this manager, left running, would put back or take at the wrong time.
    fn threatened(&self, manager: Node<'a>, applied: &[Node<'a>], controllers: &Nodes<'a>) -> Option<Node<'a>> {
        let mut applied = applied.iter().copied();
        if self.taken_over.contains(&manager) {
            return Some(applied.next().unwrap_or(manager));
        }
        let goes_first = self.goes(manager) && self.view.known(manager).manages.is_some_and(|m| m.by_owner);
        if manager.is_terminating() || goes_first {
            return None;
        }
        if self.controller_stops(manager) && !self.spec.cleans_up() {
            // Its controller is about to stop, so it only matters if it could prevent that.
            return applied.find(|node| controllers.contains(node));
        }
        let prunes_itself = self.inventories.contains_key(&manager);
        applied.find(|&node| match self.role(node) {
            Some(Role::Pruned) => self.taken_by.get(&node) != Some(&manager),
            Some(Role::Content | Role::Collected) | None => false,
            Some(role) => role.is_target() || !prunes_itself,
        })
    }

    /// Whether the manager is to be written to. Where it should be and must not, that blocks.
    fn may_suspend(&mut self, manager: Node<'a>, child: Node<'a>) -> bool {
        let switch = self.view.known(manager).suspend;
        let is_removed = |node| self.role(node).is_some_and(|role| role != Role::Collected);
        if switch.is_none_or(|switch| switch.still_creates && is_removed(child) && !self.goes(manager)) {
            let remedy = format!("Remove {child} from it, or add it to the target: {}", kubectl("edit", &manager));
            self.block(manager, Reason::PutBack, format!("it would put {child} back, and cannot be suspended"), remedy);
            return false;
        }
        if self.is_suspended(manager) {
            if self.we_did(manager, Action::Suspend) && !self.goes(manager) {
                self.wake_on(manager);
            }
            return false;
        }
        let is_target = self.goes(manager) || self.controller_stops(manager);
        if is_target || self.spec.shared_manager_policy == SharedManagerPolicy::Suspend {
            return true;
        }
        let is_other = |&node: &Node<'a>| {
            let is_install_namespace = node.is(builtin::NAMESPACE) && Some(&*node.name) == self.namespace();
            ![child, manager].contains(&node) && !self.goes(node) && !self.crds.contains(&node) && !is_install_namespace
        };
        let mut others: Vec<_> = self.applied(manager).into_iter().filter(is_other).collect();
        others.retain(|node| !self.kept.contains_key(node));
        if !others.is_empty() {
            self.block(
                manager,
                Reason::SharedManager,
                format!("it would put {child} back, and suspending it would also freeze {}", some_of(&others)),
                format!(
                    "Remove the target from its source without pruning it, or allow the freeze: {}",
                    self.edit_request(json!({"sharedManagerPolicy": "Suspend"}))
                ),
            );
        }
        others.is_empty()
    }

    fn suspend_sources(&mut self) {
        for node in self
            .with_role(|role| role == Role::Resource)
            .into_iter()
            .filter(|_| self.is_cleaning_up())
            .collect::<Vec<_>>()
        {
            let known = self.view.known(node);
            let is_harmless = known.suspend.is_some_and(|switch| switch.on_delete == SuspendedDeletion::Harmless);
            if known.source && is_harmless && !node.is_terminating() && !self.is_suspended(node) {
                self.suspensions
                    .entry(node)
                    .or_insert(Suspension { why: "it brings in new content", ..Default::default() });
            }
        }
    }

    /// A root's controller runs on, and would start the install's workloads again.
    fn suspend_owners_of(&mut self, controllers: &Nodes<'a>) {
        let running = controllers.iter().filter(|&&controller| self.stop_patch(controller).is_some());
        for owner in running.flat_map(|&controller| self.view.ancestors(controller)).collect::<Nodes>() {
            let pausable = self.role(owner) == Some(Role::Root) && self.view.known(owner).suspend.is_some();
            if pausable && !owner.is_terminating() && !self.is_suspended(owner) {
                let why = "it would start a controller again";
                self.suspensions.entry(owner).or_insert(Suspension { why, ..Default::default() });
            }
        }
    }

    /// A target's marks may name a manager that we are not allowed to see.
    fn check_unseen_managers(&mut self) {
        for kind in self.partly_read() {
            let Some(manages) = kind.known.manages else { continue };
            let unseen = self.with_role(Role::is_target).into_iter().find_map(|node| {
                let (name, namespace) = manages.mark_on(node.object)?;
                let namespace = namespace.unwrap_or_default();
                (!kind.listing.covers(namespace)).then_some((node, name))
            });
            if let Some((node, name)) = unseen {
                let kind = &kind.listing.kind;
                let message = format!("the {} {name} applied it and may put it back, but cannot be read", kind.kind);
                self.block(node, Reason::Unreadable, message, missing_right("list", &kind.group, &kind.plural));
            }
        }
    }
}
