//! What else goes: by garbage collection, by a manager's pruning, or with a CRD or a namespace.

use super::{
    helm::release_of,
    scope::{Role, Scope, is_ours},
    view::Node,
};
use crate::{api::Reason, model::builtin};

impl<'a> Scope<'a> {
    /// One cascade may take what another turns out to spare. Then all are traced again, knowing that.
    pub fn spread(&mut self) {
        let (targets, taken_by, blockers) = (self.members.clone(), self.taken_by.clone(), self.blockers.len());
        loop {
            let known = self.kept.len();
            self.trace_cascades();
            if self.kept.len() == known || !self.kept.keys().any(|node| self.goes(*node) && !targets.contains_key(node))
            {
                return self.note_what_was_made();
            }
            (self.members, self.taken_by) = (targets.clone(), taken_by.clone());
            (self.inventories, self.taken_over, self.orphaning) = Default::default();
            self.blockers.truncate(blockers);
        }
    }

    fn trace_cascades(&mut self) {
        self.resume_cascades();
        let mut pending = self.with_role(|_| true);
        let mut containers = Vec::new();
        // Containers come last, so that what a manager prunes is known before they claim the rest.
        while !pending.is_empty() || !containers.is_empty() {
            while let Some(node) = pending.pop() {
                self.collect_dependents(node, &mut pending);
                self.prune_inventory(node, &mut pending);
                self.take_casualties(node, &mut pending);
                let by_cascade = self.role(node).is_some_and(|role| !role.is_target() && role != Role::Namespace);
                containers.extend((by_cascade && node.is_any(&[builtin::CRD, builtin::NAMESPACE])).then_some(node));
            }
            if let Some(container) = containers.pop() {
                self.empty_container(container, &mut pending);
            }
        }
    }

    /// What an earlier pass set going, and whose cause may be gone by now.
    fn resume_cascades(&mut self) {
        let Some(record) = self.record() else { return };
        for (node, role) in
            self.pinned(|role| matches!(role, Role::Inventory | Role::Pruned | Role::Collected | Role::Plumbing))
        {
            let was_removed = |uid: &String| record.pins.contains_key(uid) && self.view.by_uid(uid).is_none();
            let ownerless = !node.owners.is_empty() && node.owners.iter().all(|owner| was_removed(&owner.uid));
            if role == Role::Inventory && self.cleans_up(node) && self.why_spared(node).is_none() {
                self.members.entry(node).or_insert(Role::Inventory);
            } else if node.is_terminating() || (ownerless && !self.made.contains(&node)) {
                self.members.entry(node).or_insert(Role::Collected);
            }
        }
    }

    /// Why a cascade must not reach this object.
    pub fn why_spared(&self, node: Node<'a>) -> Option<String> {
        if is_ours(&node) {
            return Some("it is part of teardown itself".into());
        }
        if self.exempt.contains(&node) {
            return Some("orphan lists it, or what made it".into());
        }
        if let Some(why) = self.kept.get(&node) {
            return Some(why.clone());
        }
        let inside: Vec<_> = if node.is(builtin::NAMESPACE) {
            if Some(&*node.name) == self.namespace() {
                return Some("the install namespace obeys namespacePolicy".into());
            }
            if let Some(why) = self.why_namespace_is_protected(node) {
                return Some(why);
            }
            self.view.within(&node.name).collect()
        } else if node.is(builtin::CRD) {
            self.view.instances(node).collect()
        } else {
            return None;
        };
        let must_outlast = |&held: &Node<'a>| {
            is_ours(&held)
                || self.exempt.contains(&held)
                || self.kept.contains_key(&held)
                || self.role(held).is_some_and(Role::is_install)
        };
        inside.into_iter().find(must_outlast).map(|held| format!("it holds {held}"))
    }

    fn collect_dependents(&mut self, owner: Node<'a>, pending: &mut Vec<Node<'a>>) {
        let view = self.view;
        let Some(role) = self.role(owner) else { return };
        let takes_all = self.cleans_up(owner);
        let orphaned =
            |&&node: &&Node<'a>| view.owners(node).all(|owner| self.goes(owner)) && !view.may_have_unseen_owner(node);
        let dependents: Vec<_> = view.dependents(owner).iter().filter(orphaned).copied().collect();

        // A delete with any other propagation would remove this finalizer.
        let keeps_dependents = owner.finalizers.iter().any(|finalizer| finalizer == builtin::ORPHAN_FINALIZER);
        self.orphaning.extend(keeps_dependents.then_some(owner));

        let mut taken = Vec::new();
        for node in dependents {
            let is_install_plumbing = node.owners.is_empty()
                || (!role.is_resource() && builtin::is_plumbing(&node) && !self.made.contains(&node));
            if self.goes(node) {
                if takes_all && !role.is_install() && role != Role::Namespace {
                    self.taken_by.entry(node).or_insert(owner);
                }
            } else if !is_install_plumbing && !view.owners(node).all(|owner| self.cleans_up(owner)) {
                continue;
            } else if let Some(why) = self.why_spared(node) {
                self.keep(node, why);
                self.orphaning.extend((role.is_resource() || role == Role::Inventory).then_some(owner));
            } else if keeps_dependents && !node.owners.is_empty() {
                self.keep(node, format!("{owner} has the orphan finalizer"));
            } else {
                taken.push(node);
            }
        }
        // An owner that is deleted with Orphan propagation takes nothing along, so we must.
        for node in taken {
            if node.owners.is_empty() || (!self.orphaning.contains(&owner) && self.collector_finds(owner, node)) {
                self.join(node, Role::Collected, owner, pending);
            } else if !self.is_only_the_installs(node) {
                self.join(node, Role::Inventory, owner, pending);
            } else if node.is_any(&[builtin::CRD, builtin::NAMESPACE]) {
                self.keep(node, format!("Kubernetes does not collect it with {owner}"));
            } else {
                self.join(node, Role::Install, owner, pending);
            }
        }
    }

    /// Such an object must outlast the cleanups, as the install does.
    fn is_only_the_installs(&self, node: Node<'a>) -> bool {
        let roles: Vec<_> = self.view.ancestors(node).into_iter().filter_map(|owner| self.role(owner)).collect();
        roles.iter().any(|role| role.is_install()) && !roles.iter().any(|role| role.is_resource())
    }

    /// Garbage collection leaves for good a dependent whose owner it cannot look up.
    fn collector_finds(&self, owner: Node<'a>, dependent: Node<'a>) -> bool {
        let mut references = dependent.owners.iter().filter(|reference| reference.uid == owner.uid);
        (dependent.kind.namespaced || !owner.kind.namespaced)
            && references.all(|it| self.view.serves(owner, &it.api_version))
    }

    pub fn join(&mut self, node: Node<'a>, role: Role, cause: Node<'a>, pending: &mut Vec<Node<'a>>) {
        if self.members.insert(node, role).is_none() {
            pending.push(node);
        }
        match role {
            Role::Inventory | Role::Install => self.taken_by.remove(&node),
            _ => self.taken_by.insert(node, cause),
        };
    }

    /// What a CRD or a namespace would take unordered, we delete first if it has a cleanup to run.
    fn empty_container(&mut self, container: Node<'a>, pending: &mut Vec<Node<'a>>) {
        let view = self.view;
        let is_crd = container.is(builtin::CRD);
        let inside: Vec<_> =
            if is_crd { view.instances(container).collect() } else { view.within(&container.name).collect() };
        let cause = self.taken_by.get(&container).copied();
        for node in inside {
            let role = if (is_crd || node.is_held()) && self.cleans_up(node) { Role::Inventory } else { Role::Content };
            let goes_with_it = self.role(node) == Some(Role::Pruned) && self.taken_by.get(&node).copied() == cause;
            if is_crd
                && !self.goes(node)
                && self.view.known(node).manages.is_some()
                && node.is_held()
                && self.has_cleanup(node)
            {
                let message =
                    format!("it is outside the target, but would go with {container} and delete all that it applied");
                let remedy =
                    format!("Make a request that names its operator too, or keep it: {}", self.orphan_remedy(&node));
                self.block(node, Reason::CascadeTooWide, message, remedy);
            }
            if !self.goes(node) || (is_crd && goes_with_it) {
                self.join(node, role, container, pending);
            }
        }
    }

    /// Under `Orphan`, what managers applied counts as made too, with the records of their releases.
    fn note_what_was_made(&mut self) {
        let Some(namespace) = self.namespace().filter(|_| self.may_delete_namespace()) else { return };
        for manager in self.with_role(Role::is_resource).into_iter().filter(|_| !self.spec.cleans_up()) {
            let applied = self.applied(manager);
            let stores_releases = self.view.known(manager).manages.is_some_and(|m| m.helm_storage_namespace.is_some());
            let release = applied.iter().find_map(|node| release_of(node.object)).filter(|_| stores_releases);
            self.made.extend(release.into_iter().flat_map(|(name, _)| self.view.helm_records(name, namespace)));
            let is_workload = |node: &Node<'a>| !self.members.get(node).is_some_and(|role| role.is_target());
            let applied: Vec<_> = applied.into_iter().filter(is_workload).collect();
            self.made.extend(applied);
        }
    }
}
