//! What else goes: by garbage collection, by a controller's cleanup, or with a CRD or a namespace.

use super::{Fates, protection::why_spared, pruning};
use crate::{
    index::{Node, references, volumes},
    model::builtin,
    plan::fate::{Evidence, Fate, Strength},
    record::Role,
};

/// One cascade may take what another turns out to spare. All are then traced again from the targets,
/// knowing that.
pub fn spread(mut start: Fates) -> Fates {
    loop {
        let mut trace = Trace { fates: start.clone(), pending: Vec::new(), spared: Vec::new(), is_outdated: false };
        trace.run();
        let known = start.all_staying().count();
        trace.spared.into_iter().for_each(|(node, why)| start.keep(node, why));
        if !trace.is_outdated || start.all_staying().count() == known {
            return trace.fates;
        }
    }
}

/// One attempt to follow every cascade.
pub(super) struct Trace<'a> {
    pub fates: Fates<'a>,
    /// What goes, and has not been followed yet.
    pending: Vec<Node<'a>>,
    spared: Vec<(Node<'a>, String)>,
    /// Something was found to stay after a cascade had passed through it.
    is_outdated: bool,
}

impl<'a> Trace<'a> {
    fn run(&mut self) {
        self.resume();
        self.pending = self.fates.with_role(|_| true);
        let mut containers = Vec::new();
        // Containers come last, so that what a manager prunes is known before they claim the rest.
        while !self.pending.is_empty() || !containers.is_empty() {
            while let Some(node) = self.pending.pop() {
                let Some(role) = self.fates.role(node) else { continue };
                self.collect_dependents(node, role);
                // With no finalizer, a manager prunes nothing as its namespace takes it.
                let is_inert = role == Role::Content && self.fates.namespace_around(node).is_some();
                if !is_inert && let Some(pruning) = pruning::of(&self.fates, node) {
                    self.prune(node, pruning);
                }
                self.follow_cleanup(node);
                self.follow_claim(node);
                let is_filled =
                    role.is_target() || (role == Role::Namespace && !self.fates.intent.removes_namespaces());
                if node.is_any(&builtin::CONTAINERS) && !is_filled {
                    containers.push(node);
                }
            }
            if let Some(container) = containers.pop() {
                self.empty(container);
            }
        }
    }

    fn take(&mut self, node: Node<'a>, role: Role, evidence: Evidence<'a>, cause: Node<'a>) {
        let taken_by = (!matches!(role, Role::Inventory | Role::Install)).then_some(cause);
        if self.fates.goes(node) {
            return self.fates.reassign(node, role, taken_by);
        }
        self.is_outdated |= self.fates.why_kept(node).is_some();
        self.fates.propose(node, Fate::goes(role, evidence, taken_by));
        self.pending.push(node);
    }

    fn spare(&mut self, node: Node<'a>, why: String) {
        self.is_outdated |= self.fates.goes(node);
        self.fates.keep(node, &why);
        self.spared.push((node, why));
    }

    /// What an earlier plan set going, and whose cause may be gone by now.
    fn resume(&mut self) {
        let Fates { index, intent, .. } = self.fates;
        let Some(record) = intent.record else { return };
        let was_cascade = |role| matches!(role, Role::Inventory | Role::Pruned | Role::Collected | Role::Plumbing);
        for (node, role) in intent.recorded(index, was_cascade) {
            let was_removed = |uid| record.members.contains_key(uid) && index.by_uid(uid).is_none();
            let is_ownerless = !node.owners.is_empty() && node.owners.iter().all(|owner| was_removed(&*owner.uid));
            let is_released = || {
                node.is(builtin::VOLUME)
                    && volumes::goes_with_claim(index, node)
                    && volumes::claim_uid(index, node)
                        .is_some_and(|claim| record.members.contains_key(&*claim) && index.by_uid(&claim).is_none())
            };
            if role == Role::Inventory && self.fates.cleans_up(node) && why_spared(&self.fates, node).is_none() {
                self.fates.take(node, Role::Inventory, Evidence::Recorded);
            } else if node.is_terminating() || is_released() || (is_ownerless && !self.fates.made.contains(&node)) {
                self.fates.take(node, Role::Collected, Evidence::UnderWay);
            }
        }
    }

    fn collect_dependents(&mut self, owner: Node<'a>, role: Role) {
        let index = self.fates.index;
        if self.fates.orphaning.contains(&owner) && self.fates.namespace_around(owner).is_some() {
            // They stay until their namespace goes.
            return;
        }
        // A delete with any other propagation would remove this finalizer.
        let keeps_dependents = owner.finalizers.iter().any(|finalizer| finalizer == builtin::ORPHAN_FINALIZER);
        if keeps_dependents {
            self.fates.orphaning.insert(owner);
        }
        let mut taken = Vec::new();
        for &node in index.dependents(owner) {
            let fates = &self.fates;
            if !index.owners(node).all(|owner| fates.goes(owner)) || index.may_have_unseen_owner(node) {
                continue;
            }
            let is_install_plumbing = node.owners.is_empty()
                || (!role.is_resource() && builtin::is_plumbing(&node) && !fates.made.contains(&node));
            if let Some(going) = fates.going(node) {
                if going.taken_by.is_none() && fates.cleans_up(owner) && !role.is_install() && role != Role::Namespace {
                    self.fates.reassign(node, going.role, Some(owner));
                }
            } else if !is_install_plumbing && !index.owners(node).all(|owner| fates.cleans_up(owner)) {
                continue;
            } else if let Some(why) = why_spared(fates, node) {
                self.spare(node, why);
                if role.is_resource() || matches!(role, Role::Inventory | Role::User) {
                    self.fates.orphaning.insert(owner);
                }
            } else if keeps_dependents && !node.owners.is_empty() {
                if fates.namespace_around(node).is_none() {
                    self.spare(node, format!("{owner} has the orphan finalizer"));
                }
            } else {
                taken.push(node);
            }
        }
        taken.into_iter().for_each(|node| self.take_dependent(node, owner));
    }

    /// What the garbage collector would leave, we must delete.
    fn take_dependent(&mut self, node: Node<'a>, owner: Node<'a>) {
        let (fates, evidence) = (&self.fates, Evidence::OwnedBy(owner));
        if node.owners.is_empty() || (!fates.orphaning.contains(&owner) && fates.index.collector_finds(owner, node)) {
            return self.take(node, Role::Collected, evidence, owner);
        }
        let roles: Vec<_> = fates.index.ancestors(node).into_iter().filter_map(|owner| fates.role(owner)).collect();
        let is_only_the_installs = roles.iter().any(|it| it.is_install()) && !roles.iter().any(|it| it.is_resource());
        if !is_only_the_installs {
            self.take(node, Role::Inventory, evidence, owner);
        } else if node.is_any(&builtin::CONTAINERS) {
            self.spare(node, format!("Kubernetes does not collect it with {owner}"));
        } else {
            // It must outlast the cleanups, as the install does.
            self.take(node, Role::Install, evidence, owner);
        }
    }

    fn prune(&mut self, manager: Node<'a>, pruning::Pruning { inventory, reasons_to_stay }: pruning::Pruning<'a>) {
        reasons_to_stay.into_iter().for_each(|(node, why)| self.spare(node, why));
        let is_taken_over = inventory.is_taken_over;
        if is_taken_over && self.fates.role(manager).is_some_and(|role| !role.is_target()) {
            self.fates.reassign(manager, Role::Inventory, self.fates.taken_by(manager));
        }
        for &node in &inventory.pruned {
            match self.fates.role(node) {
                _ if is_taken_over && self.fates.namespace_around(node).is_some() => {}
                None | Some(Role::Content) if is_taken_over => {
                    self.take(node, Role::Inventory, Evidence::AppliedBy(manager), manager);
                }
                None => self.take(node, Role::Pruned, Evidence::AppliedBy(manager), manager),
                Some(_) => {}
            }
        }
        self.fates.inventories.insert(manager, inventory);
    }

    /// A guard blocks the plan if a cleanup would delete something that must stay.
    fn follow_cleanup(&mut self, cause: Node<'a>) {
        if !cause.is_held() || !self.fates.cleans_up(cause) {
            return;
        }
        for node in references::deleted_by_cleanup(self.fates.index, cause) {
            if !self.fates.goes(node) && why_spared(&self.fates, node).is_none() {
                self.take(node, Role::Pruned, Evidence::CleanupOf(cause), cause);
            }
        }
    }

    /// A claim's volume is deleted after it, unless it is retained. A guard blocks the plan if it must stay.
    fn follow_claim(&mut self, claim: Node<'a>) {
        let index = self.fates.index;
        let Some(volume) = claim.is(builtin::CLAIM).then(|| volumes::of_claim(index, claim)).flatten() else { return };
        if !volumes::goes_with_claim(index, volume) {
            let why = "its reclaim policy keeps it, and its data, when its claim goes";
            self.fates.propose(volume, Fate::stays(Strength::Unproven, why));
        } else if !self.fates.goes(volume) && why_spared(&self.fates, volume).is_none() {
            self.take(volume, Role::Collected, Evidence::VolumeOf(claim), claim);
        }
    }

    /// What a CRD or a namespace would take unordered, we delete first if it has a cleanup to run.
    fn empty(&mut self, container: Node<'a>) {
        let (is_crd, cause) = (container.is(builtin::CRD), self.fates.taken_by(container));
        for node in self.fates.index.contents(container) {
            let fates = &self.fates;
            let role =
                if (is_crd || node.is_held()) && fates.cleans_up(node) { Role::Inventory } else { Role::Content };
            let is_pruned_with_it = fates.role(node) == Some(Role::Pruned) && fates.taken_by(node) == cause;
            if !fates.goes(node) || (is_crd && is_pruned_with_it) {
                self.take(node, role, Evidence::Inside(container), container);
            }
        }
    }
}
