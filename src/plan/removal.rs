//! The steps that detach, release and delete, one object at a time.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    Action, Removal, Stage, Step, Work,
    graph::Strength,
    scope::{Role, Scope},
    step::Steps,
    view::Node,
};
use crate::{
    api::{Finding, Phase, Reason, profile::SuspendedDeletion},
    model::builtin,
    record::Spared,
    text::some_of,
};

/// How a custom resource, or something that a cascade handed to us, goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// Its controller cleans up and releases it.
    Finalized,
    /// We release it, and what it made stays.
    Orphaned,
    /// We release it after its controller has stopped, and what it owns goes too.
    Swept,
    /// We release it, since its controller would hang and has nothing left to do.
    Released,
}

impl<'a> Scope<'a> {
    pub fn way(&self, node: Node<'a>) -> Way {
        let role = self.role(node);
        if !self.cleans_up(node) {
            return if role.is_some_and(Role::is_resource) { Way::Orphaned } else { Way::Finalized };
        }
        let refused_by_own_webhook = || {
            let webhook = self.input.history.failures.get(&node.uid).and_then(|error| error.webhook());
            node.is_terminating()
                && !self.forced_finalizers(node).is_empty()
                && webhook.is_some_and(|name| self.is_install_webhook(name))
        };
        if self.controller_stops(node)
            && (role == Some(Role::Recreated) || !self.is_cleaning_up() || refused_by_own_webhook())
        {
            return Way::Swept;
        }
        let known = self.view.known(node);
        let hangs = known.suspend.is_some_and(|switch| switch.on_delete == SuspendedDeletion::Hangs);
        let is_ours_to_finish = hangs && (self.suspensions.contains_key(&node) || self.we_did(node, Action::Suspend));
        let is_idle_and_stranded = || {
            known.cleanup_when.is_some()
                && node.is_held()
                && self.links(node, |rule| rule.needed).iter().any(|link| link.needed && link.missing.is_some())
                && !self.has_cleanup(node)
        };
        if role != Some(Role::Root) && (is_ours_to_finish || is_idle_and_stranded()) {
            Way::Released
        } else {
            Way::Finalized
        }
    }

    /// The finalizers that the plan removes from this object without being forced to.
    pub fn releases(&self, node: Node<'a>) -> Vec<String> {
        match (self.role(node), self.way(node)) {
            (Some(Role::Content), _) if self.is_cleaning_up() => Vec::new(),
            (Some(role), _) if role.is_install() || role == Role::Content => self.own_finalizers(node),
            (_, Way::Finalized) if self.is_cleaning_up() => Vec::new(),
            (_, Way::Released) => node.finalizers.iter().filter(|f| self.is_native(node, f)).cloned().collect(),
            _ => self.own_finalizers(node),
        }
    }

    /// Whether a controller may act on the object while we orphan it.
    pub fn is_watched(&self, node: Node<'a>) -> bool {
        !self.controller_stops(node) || self.is_cleaning_up()
    }

    pub fn remove(&self, steps: &mut Steps<'a>) {
        let mut detached = HashSet::new();
        let mut places = BTreeMap::new();
        let partly_read = if self.spec.names_objects() { self.partly_read() } else { Vec::new() };
        let owning_kinds: BTreeSet<_> = self
            .members
            .keys()
            .filter(|&&n| !self.view.dependents(n).is_empty())
            .map(|n| n.object.kind.name())
            .collect();
        // Each object's steps stand together, so that they run back to back.
        for (&node, &role) in &self.members {
            let place = self.place(node, &mut places);
            for &dependent in self.view.dependents(node) {
                if self.must_detach(dependent, node) && detached.insert(dependent) {
                    self.detach(dependent, steps, &mut places);
                }
            }
            let may_own =
                owning_kinds.contains(&node.kind.name()) || Self::may_have_unseen_dependents(&partly_read, node);
            let step = self.removal_step(node, role, place, may_own, steps);
            let step = steps.add(step);
            steps.removal_of.insert(node, step);
        }
        self.release_bystanders(steps);
        self.finish_what_stays(steps);
        if !self.spec.cleans_up() && !self.input.history.probed {
            self.probe(steps);
        }
    }

    /// When an object goes. One that is only taken along goes with whatever takes it.
    fn place(&self, node: Node<'a>, known: &mut BTreeMap<Node<'a>, (Stage, Phase)>) -> (Stage, Phase) {
        let mut chain = vec![node];
        let place = loop {
            let last = chain[chain.len() - 1];
            match known.get(&last).copied().or_else(|| self.own_place(last)) {
                Some(place) => break place,
                None => match self.taken_by.get(&last).filter(|_| chain.len() <= self.members.len()) {
                    Some(&cause) => chain.push(cause),
                    // Under Orphan, such a Pod is a controller whose owner has gone.
                    None if node.is(builtin::POD) && !self.spec.cleans_up() => {
                        break (Stage::Stop, Phase::SuspendingSources);
                    }
                    None => break (self.resource_stage(), Phase::DeletingResources),
                },
            }
        };
        known.extend(chain.into_iter().map(|node| (node, place)));
        place
    }

    fn own_place(&self, node: Node<'a>) -> Option<(Stage, Phase)> {
        let draining = if node.is_held() { Phase::DrainingFinalizers } else { Phase::DeletingResources };
        let early = |stage| (stage, self.phase_of(stage));
        Some(match self.role(node)? {
            Role::Content if node.is_held() && self.is_cleaning_up() => (Stage::Finalize, draining),
            Role::Pruned | Role::Collected | Role::Content => return None,
            Role::Namespace => (Stage::Namespace, Phase::ReleasingNamespace),
            Role::Crd if !self.is_owned_by_root(node) => (Stage::Remove, Phase::DeletingCRDs),
            Role::Install if node.is_any(&builtin::HOOKS) => {
                early(if self.is_dead_hook(node) && !self.has_tried(node) { Stage::Repair } else { Stage::Stop })
            }
            _ if self.is_stopped_by_deletion(node) => early(Stage::Stop),
            Role::Root
                if self
                    .links(node, |rule| rule.follows)
                    .iter()
                    .any(|l| l.to.is_some_and(|to| self.is_stopped_by_deletion(to))) =>
            {
                early(Stage::Stop)
            }
            role if role.is_install() => (Stage::Remove, Phase::ReleasingNamespace),
            _ if self.way(node) == Way::Swept => (Stage::Remove, Phase::DeletingResources),
            _ => (self.resource_stage(), draining),
        })
    }

    /// Its root's controller would make such a CRD again, so the root goes first.
    pub fn is_owned_by_root(&self, crd: Node<'a>) -> bool {
        self.view.owners(crd).any(|owner| self.role(owner) == Some(Role::Root))
    }

    fn must_detach(&self, dependent: Node<'a>, owner: Node<'a>) -> bool {
        let role = self.role(owner);
        match self.role(dependent) {
            _ if role == Some(Role::Content) || dependent.owners.is_empty() => false,
            None => true,
            // Install that a resource owns must outlast it, to go in its own turn.
            Some(later) if later.is_install() => role.is_some_and(Role::is_resource) && !self.cleans_up(owner),
            // So must a resource whose owner goes before the resources do.
            Some(earlier) if earlier.is_resource() && role.is_some_and(Role::is_install) => {
                !self.cleans_up(dependent) && self.own_place(owner).is_some_and(|(stage, _)| stage < Stage::Remove)
            }
            Some(_) => false,
        }
    }

    fn detach(&self, dependent: Node<'a>, steps: &mut Steps<'a>, places: &mut BTreeMap<Node<'a>, (Stage, Phase)>) {
        let owners: Vec<_> =
            self.view.owners(dependent).filter(|&o| self.goes(o) && self.must_detach(dependent, o)).collect();
        let Some((stage, phase)) = owners.iter().map(|&owner| self.place(owner, places)).min() else { return };
        let work = Work::Detach(owners.iter().map(|owner| owner.uid.clone()).collect());
        let step = Step::unlisted(stage, phase, dependent, work)
            .shown(Action::Detach, format!("it outlasts {}", some_of(&owners)));
        let step = steps.add(step);
        steps.preparations.extend(owners.into_iter().map(|owner| (step, owner)));
    }

    fn removal_step(
        &self,
        node: Node<'a>,
        role: Role,
        (stage, phase): (Stage, Phase),
        may_own: bool,
        steps: &mut Steps<'a>,
    ) -> Step {
        let mut strip = self.releases(node);
        let mut skips = self.skipped_by_release(node, role, &strip);
        let forced = self.stuck.get(&node).map_or(&[][..], |diagnosis| &diagnosis.forced);
        let forced: Vec<_> = forced.iter().filter(|finalizer| !strip.contains(finalizer)).cloned().collect();
        if !forced.is_empty() {
            skips = Some(Finding::about(
                &node,
                Reason::Forced,
                format!("finalizers.force removed {}", some_of(&forced)),
                "",
            ));
            strip.extend(forced);
        }
        let step = |work| Step { skips: skips.clone().map(Box::new), ..Step::unlisted(stage, phase, node, work) };
        let cause = || self.taken_by.get(&node).map_or("its owner".into(), Node::to_string);

        let is_passive =
            matches!(role, Role::Pruned | Role::Collected | Role::Content) && self.own_place(node).is_none();
        if is_passive {
            let work = match role {
                _ if node.is_terminating() && !strip.is_empty() => {
                    Work::Remove(Removal { strip, ..Removal::default() })
                }
                Role::Content => Work::Nothing,
                _ => Work::Await,
            };
            let action = if role == Role::Pruned { Action::Prune } else { Action::Collect };
            return step(work).shown(action, format!("it goes with {}", cause()));
        }

        let lacks_reference =
            self.stuck.get(&node).is_some_and(|stuck| stuck.finding.reason == Reason::MissingReference);
        if lacks_reference && !node.is_terminating() && strip.is_empty() {
            return step(Work::Await).shown(Action::Delete, "once what its cleanup needs is there");
        }

        let way = self.way(node);
        let is_watched = self.is_watched(node);
        let orphan_dependents = self.orphaning.contains(&node) || (way == Way::Orphaned && is_watched && may_own);
        let mut removal = Removal {
            exactly: way != Way::Finalized || !self.cleans_up(node),
            controller_stopped: way == Way::Orphaned && !is_watched,
            orphan_dependents,
            strip,
        };
        if way == Way::Orphaned && orphan_dependents {
            self.suspend_before_showing_deletion(node, (stage, phase), steps);
        }
        if role == Role::Root {
            self.resume(node, (stage, phase), "so that its controller can release it", steps);
            removal.exactly = false;
        }
        if way != Way::Finalized {
            self.release_referents(node, (stage, phase), steps);
        }
        let action = if way == Way::Orphaned { Action::Orphan } else { Action::Delete };
        step(Work::Remove(removal)).shown(action, self.why_deleted(node, role, way))
    }

    fn why_deleted(&self, node: Node<'a>, role: Role, way: Way) -> &'static str {
        match (role, way) {
            (Role::Crd, _) => "once a fresh list shows it empty",
            (Role::Install, _) if node.is_any(&builtin::HOOKS) => {
                "it calls the operator, and would block writes without it"
            }
            (Role::Install | Role::Root, _) => "it is part of the install",
            (Role::HelmRecord, _) => "it is a Helm record of the install",
            (Role::Namespace, _) if node.is_terminating() => "it is terminating already",
            (Role::Namespace, _) => "with all that is in it",
            (_, Way::Orphaned) => "what it made stays",
            (_, Way::Swept) => "after its controller has stopped",
            (_, Way::Released) => "released without its controller, which has nothing left to destroy",
            _ if self.taken_over.contains(&node) => "after we have deleted its inventory for it",
            (Role::Inventory, _) => "what applied or holds it goes",
            (Role::Companion, _) => "a profile ties it to a target",
            _ if node.is_held() => "its controller cleans up first",
            _ => "it has no cleanup to wait for",
        }
    }

    /// Under `Delete`, or after a change from it, a cleanup that does not run is recorded.
    fn skipped_by_release(&self, node: Node<'a>, role: Role, strip: &[String]) -> Option<Finding> {
        let skipped = |reason, message: String| Some(Finding::about(&node, reason, message, ""));
        if self.taken_over.contains(&node) {
            let skips = self.view.known(node).manages?.takeover_skips.as_ref()?;
            return skipped(Reason::DeleteHook, format!("its inventory was deleted for it, without {skips}"));
        }
        let was_promised = self.record().map_or(self.spec, |record| &record.header.spec).cleans_up();
        // One that is set aside in mid-run is recorded by the pass that first sets it aside.
        let was_exempt = self.record().map_or(self.exempt.contains(&node), |record| {
            record.spared.get(&node.uid).is_some_and(|whys| whys.contains(&Spared::Exempt))
        });
        if strip.is_empty() || !was_promised || was_exempt || !self.has_cleanup(node) {
            return None;
        }
        match self.way(node) {
            Way::Orphaned => skipped(Reason::Orphaned, "the request was changed to orphan it".into()),
            _ if role.is_resource() => {
                skipped(Reason::Recreated, "it was released after its controller had stopped".into())
            }
            _ => skipped(Reason::Orphaned, format!("{} was removed after its controller had stopped", some_of(strip))),
        }
    }

    /// Orphan propagation shows the object terminating for a moment, and some controllers clean
    /// up on seeing that, finalizer or not.
    fn suspend_before_showing_deletion(&self, node: Node<'a>, (stage, phase): (Stage, Phase), steps: &mut Steps<'a>) {
        let switch = self.view.known(node).suspend.filter(|switch| switch.on_delete != SuspendedDeletion::Harmless);
        if let Some(switch) = switch.filter(|_| !self.suspensions.contains_key(&node) && !self.is_suspended(node)) {
            let work = Work::Patch { patch: switch.turn_on(), undo: switch.turn_off(), exactly: false };
            let why = "so that its controller does not clean up as it goes";
            let step = steps.add(Step::unlisted(stage, phase, node, work).shown(Action::Suspend, why));
            steps.preparations.push((step, node));
        }
    }

    fn resume(&self, node: Node<'a>, (stage, phase): (Stage, Phase), why: &'static str, steps: &mut Steps<'a>) {
        let done = self
            .record()
            .and_then(|record| record.change(&node.uid, Action::Suspend))
            .filter(|_| self.is_suspended(node));
        let planned = self.suspensions.get(&node).and(self.view.known(node).suspend).map(|switch| switch.turn_off());
        if let Some(patch) = done.map(|change| change.undo.clone()).or(planned) {
            let work = Work::Patch { patch, undo: serde_json::Value::Null, exactly: false };
            let step = steps.add(Step::unlisted(stage, phase, node, work).shown(Action::Resume, why));
            steps.preparations.push((step, node));
        }
    }

    /// Takes off the finalizers that only this object's own finalization would have removed.
    fn release_referents(&self, node: Node<'a>, (stage, phase): (Stage, Phase), steps: &mut Steps<'a>) {
        for link in self.links(node, |rule| rule.finalizer.is_some()) {
            let finalizer =
                link.rule.and_then(|rule| rule.finalizer.as_ref()).map(|name| name.replace("$name", &node.name));
            let Some((referent, finalizer)) = link.to.zip(finalizer) else { continue };
            if referent.finalizers.contains(&finalizer)
                && !(self.goes(referent) && self.releases(referent).contains(&finalizer))
            {
                let step = Step::unlisted(stage, phase, referent, Work::Strip(vec![finalizer]));
                let step =
                    steps.add(step.shown(Action::RemoveFinalizers, format!("{node} put it there, and is released")));
                steps.preparations.push((step, node));
            }
        }
    }

    fn release_bystanders(&self, steps: &mut Steps<'a>) {
        for node in self.bystanders() {
            let own = self.own_finalizers(node);
            let skips = self.skipped_by_release(node, Role::Install, &own).map(Box::new);
            let phase = if self.spec.cleans_up() { Phase::DeletingResources } else { Phase::DrainingFinalizers };
            let step = Step { skips, ..Step::unlisted(Stage::Remove, phase, node, Work::Strip(own)) };
            steps.add(step.shown(Action::RemoveFinalizers, "it stays, and nothing would be left to release it"));
        }
    }

    fn finish_what_stays(&self, steps: &mut Steps<'a>) {
        let last = (Stage::Namespace, Phase::ReleasingNamespace);
        // Managers that stay were suspended only to let their own controller stop.
        let suspended =
            self.record().into_iter().flat_map(|record| record.changes.keys()).filter_map(|uid| self.view.by_uid(uid));
        let kept: BTreeSet<_> = suspended
            .chain(self.suspensions.keys().copied())
            .filter(|&n| !self.goes(n) && self.controller_stops(n))
            .collect();
        kept.into_iter().for_each(|node| self.resume(node, last, "it stays, usable", steps));

        if let Some(namespace) = self.install_namespace().filter(|&namespace| !self.goes(namespace))
            && let Some((patch, undo)) = self.unmark_patch(namespace)
        {
            let step = Step::unlisted(Stage::Remove, last.1, namespace, Work::Patch { patch, undo, exactly: false });
            steps.add(step.shown(Action::Unmark, "it stays, without the install's ownership marks"));
        }
    }

    /// Releases one object of each kind, and one of its dependents, without deleting anything. If
    /// either change is undone, a controller runs where we cannot see it.
    fn probe(&self, steps: &mut Steps<'a>) {
        let mut canaries = BTreeMap::new();
        for node in
            self.with_role(Role::is_resource).into_iter().filter(|&n| !n.is_terminating() && !self.is_watched(n))
        {
            let dependent = self.view.dependents(node).iter().copied().find(|&d| !self.goes(d));
            let worth = (dependent.is_some(), node.is_held());
            if worth > canaries.get(&node.object.kind.name()).map_or((false, false), |&(worth, _, _)| worth) {
                canaries.insert(node.object.kind.name(), (worth, node, dependent));
            }
        }
        let stopping: Vec<_> = (0..steps.list.len()).filter(|&step| steps.list[step].stage == Stage::Stop).collect();
        let mut probes = Vec::new();
        for (_, node, dependent) in canaries.into_values() {
            let mut add =
                |node, work| {
                    probes.push(steps.add(Step {
                        is_probe: true,
                        ..Step::unlisted(Stage::Stop, Phase::SuspendingSources, node, work)
                    }));
                };
            if let Some(dependent) = dependent {
                add(dependent, Work::Detach(vec![node.uid.clone()]));
            }
            let own = self.own_finalizers(node);
            if !own.is_empty() {
                add(node, Work::Strip(own));
            }
        }
        steps.barrier(&stopping, &probes, Strength::Required);
    }
}
