//! The finished plan, and the ways to sum it up.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use sha2::{Digest, Sha256};

use super::{
    Action, Stage, Step, Wake, Work,
    finding::{kubectl, kubectl_patch},
    graph::{self, Order, Strength},
    scope::{Role, Scope},
    step::{Steps, is_lasting},
    view::Node,
};
use crate::{
    api::{Count, Finding, LIST_CAP, Phase, PlanSummary, Reason},
    cluster::Right,
    model::{Obj, builtin},
    record::Spared,
    text::{clip, counted, inert},
};

/// An object for the record.
pub struct Member {
    pub object: Obj,
    pub role: Role,
    pub has_own_finalizer: bool,
    /// Whether the record should hold its whole text as it is now.
    pub back_up: bool,
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Pairs of steps, the first of which must be done before the second starts. No cycles.
    pub edges: Vec<(usize, usize)>,
    /// What the record lacks.
    pub unrecorded: Vec<Member>,
    /// By UID.
    pub newly_spared: Vec<(String, Spared)>,
    pub blockers: Vec<Finding>,
    pub warnings: Vec<String>,
    pub kept: Vec<Finding>,
    /// Root causes first.
    pub stuck: Vec<Finding>,
    /// What this request has suspended or stopped, and is still so.
    pub suspended: Vec<Finding>,
    /// Cleanups that are skipped whichever steps run.
    pub skipped: Vec<Finding>,
    pub wakes: Vec<Wake>,
    /// Controllers that must stay stopped while objects are released.
    pub stopped: Vec<Obj>,
    /// When the passing of time alone would change the plan.
    pub recheck: Option<Duration>,
    /// Objects of the record that are gone.
    pub removed: usize,
}

impl<'a> Scope<'a> {
    pub fn conclude(mut self, mut steps: Steps<'a>) -> Plan {
        let order = graph::resolve(steps.list.len(), std::mem::take(&mut steps.edges));
        self.report_knots(&order, &steps.list);
        self.report_costs();
        self.report_skipped();
        self.report_if_not_collected(&steps);
        if let Some(namespace) = self.install_namespace().filter(|&n| !self.goes(n) && !self.members.is_empty()) {
            self.kept.entry(namespace).or_insert_with(|| "namespacePolicy keeps it".into());
        }
        self.list_rights_elsewhere();
        self.kept.retain(|node, _| !self.members.contains_key(node));
        for (&node, why) in &self.kept {
            let step = Step::unlisted(Stage::Namespace, Phase::ReleasingNamespace, node, Work::Nothing);
            steps.add(step.shown(Action::Keep, why.clone()));
        }
        let mut kept: Vec<_> =
            self.kept.iter().map(|(node, why)| Finding::about(node, Reason::Kept, why, "")).collect();
        kept.sort_by_key(|finding| finding.kind != "Namespace");
        let was_removed = |pin: &&crate::record::Member| self.view.by_uid(&pin.id.uid).is_none();
        self.blockers.sort_by_key(|blocker| blocker.reason != Reason::UnknownProfile);
        Plan {
            unrecorded: self.unrecorded(),
            newly_spared: self.newly_spared(),
            stuck: self.stuck_list(&steps, &order.edges),
            suspended: self.still_suspended(),
            stopped: self
                .controllers()
                .iter()
                .filter(|n| n.is_any(&builtin::SERVERS))
                .map(|n| n.object.clone())
                .collect(),
            removed: self.record().map_or(0, |record| record.counted().filter(was_removed).count()),
            warnings: self.warnings.iter().map(|warning| clip(&inert(warning), 1000)).collect(),
            steps: steps.list,
            edges: order.edges,
            blockers: self.blockers,
            skipped: self.skipped,
            wakes: self.wakes,
            recheck: self.recheck,
            kept,
        }
    }

    fn report_knots(&mut self, order: &Order, steps: &[Step]) {
        for cycle in &order.cycles {
            let objects = cycle.iter().filter_map(|&step| self.view.by_uid(&steps[step].object.as_ref()?.uid));
            let objects: Vec<_> = objects.collect();
            let Some(&first) = objects.first() else { continue };
            let round: Vec<_> = objects.iter().chain([&first]).map(Node::to_string).collect();
            let message = format!("each must be gone before the next: {}", round.join(" -> "));
            let remedy = format!("Break one reference, or release one of them: {}", self.orphan_remedy(&first));
            self.block(first, Reason::DependencyCycle, message, remedy);
            objects.into_iter().for_each(|node| self.wake_on(node));
        }
        let mut dropped = order.dropped.iter().filter(|edge| matches!(edge.2, Strength::Declared | Strength::Guessed));
        let named =
            |&(first, then, _): &(usize, usize, _)| steps[first].object.as_ref().zip(steps[then].object.as_ref());
        if let Some((first, then)) = dropped.clone().find_map(named) {
            let count = counted(dropped.by_ref().count(), "reference");
            self.warnings
                .push(format!("{count} would close a cycle and gave no order, such as from {first} to {then}."));
        }
    }

    fn report_costs(&mut self) {
        let is_costly = |&(node, &role): &(&Node, &Role)| role == Role::Root || node.is_held() && self.spec.cleans_up();
        let costly = self.members.iter().filter(is_costly).map(|(node, _)| node.object.kind.name());
        let kinds: BTreeSet<_> = costly.chain(self.kinds.iter().copied()).collect();
        let described = kinds.into_iter().filter_map(|kind| self.view.kind(kind)).flat_map(|kind| &kind.known.profiles);
        let selected =
            self.spec.target.profiles.iter().filter_map(|name| Some((&**name, self.input.catalog.get(name)?)));
        let mut costs = Vec::new();
        for (name, profile) in described.copied().chain(selected).collect::<BTreeMap<_, _>>() {
            let cost = if self.spec.cleans_up() { &profile.on_delete } else { &profile.on_orphan };
            let checked = match profile.checked_version.as_str() {
                "" => String::new(),
                version => format!(" (Checked against {version}.)"),
            };
            costs.extend((!cost.is_empty()).then(|| format!("{name}: {cost}{checked}")));
        }
        self.warnings.splice(0..0, costs);
    }

    fn report_skipped(&mut self) {
        if !self.spec.cleans_up() {
            return;
        }
        for node in
            self.pinned(|role| role == Role::Pruned).into_keys().filter(|&node| !self.members.contains_key(&node))
        {
            if !self.exempt.contains(&node) {
                let remedy = kubectl("delete", &node);
                self.skipped.push(Finding::about(
                    &node,
                    Reason::NotPruned,
                    "its manager went without pruning it",
                    remedy,
                ));
            }
        }
        let kept_crds = self.crds.iter().filter(|&crd| !self.members.contains_key(crd));
        for node in
            kept_crds.flat_map(|&crd| self.view.instances(crd)).filter(|n| n.is_held() && !self.members.contains_key(n))
        {
            let message = "its CRD is kept, so it stays, and no controller will be left to clean it up";
            self.skipped.push(Finding::about(&node, Reason::Kept, message, ""));
        }
    }

    /// What lost its last owner and still has not begun to go.
    fn report_if_not_collected(&mut self, steps: &Steps<'a>) {
        let is_left = |node: &Node<'a>| {
            !node.is_terminating()
                && !self.taken_by.contains_key(node)
                && steps.list[steps.removal_of[node]].work == Work::Await
        };
        for node in self.members.keys().copied().filter(is_left).collect::<Vec<_>>() {
            if self.has_waited(self.input.history.idle, self.spec.stuck_after()) {
                let message = "its owner is gone, but the garbage collector has not taken it";
                let finding = Finding::about(&node, Reason::StillStopping, message, kubectl("delete", &node));
                self.stuck.insert(node, super::diagnose::Diagnosis { finding, forced: Vec::new() });
            }
        }
    }

    fn unrecorded(&self) -> Vec<Member> {
        let mut members = Vec::new();
        for (&node, &role) in self.members.iter().filter(|(node, role)| is_lasting(node) || **role != Role::Content) {
            let role = if is_lasting(&node) { role } else { Role::Plumbing };
            let pin = self.pin(node);
            // Our own suspension, and a deletion, raise the generation without being the user's edit.
            let was_edited = pin.is_some_and(|pin| role.is_resource() && node.generation > pin.generation)
                && !node.is_terminating()
                && !self.we_did(node, Action::Suspend);
            let became_ours = pin.is_some_and(|pin| pin.role != Role::Inventory && role == Role::Inventory);
            if pin.is_none() || was_edited || became_ours {
                let back_up = role != Role::Plumbing && !became_ours;
                if back_up {
                    self.view.want(node);
                }
                let has_own_finalizer = node.finalizers.iter().any(|finalizer| self.is_own(node, finalizer));
                members.push(Member { object: node.object.clone(), role, has_own_finalizer, back_up });
            }
        }
        members
    }

    fn newly_spared(&self) -> Vec<(String, Spared)> {
        let is_in_reach = |node: &&Node<'a>| {
            !self.spec.cleans_up() && self.may_delete_namespace() && Some(&*node.namespace) == self.namespace()
        };
        let made = self.made.iter().filter(is_in_reach).map(|node| (node, Spared::Made));
        let exempt = self.exempt.iter().map(|node| (node, Spared::Exempt));
        // Whether a namespace is empty is decided afresh to the last.
        let kept = self.kept.iter().filter(|(node, _)| !node.is(builtin::NAMESPACE)).map(|(node, why)| {
            (node, if self.crds.contains(node) { Spared::KeptCrd(why.clone()) } else { Spared::Kept(why.clone()) })
        });
        let is_new = |(node, why): &(&Node, Spared)| {
            let recorded = self.record().and_then(|record| record.spared.get(&node.uid));
            !recorded.is_some_and(|recorded| recorded.contains(why))
        };
        made.chain(exempt).chain(kept).filter(is_new).map(|(node, why)| (node.uid.clone(), why)).collect()
    }

    /// The stuck objects, and the resources that wait for them.
    fn stuck_list(&self, steps: &Steps<'a>, edges: &[(usize, usize)]) -> Vec<Finding> {
        let is_being_forced =
            |node: &Node| !self.input.history.failures.contains_key(&node.uid) && !self.stuck[node].forced.is_empty();
        let roots: Vec<_> = self.stuck.keys().filter(|node| !is_being_forced(node)).copied().collect();
        let mut stuck: Vec<_> = roots.iter().map(|node| self.stuck[node].finding.clone()).collect();
        if stuck.is_empty() {
            return stuck;
        }
        let mut later: HashMap<usize, Vec<usize>> = HashMap::new();
        edges.iter().for_each(|&(first, then)| later.entry(first).or_default().push(then));
        let mut pending: Vec<_> = roots.iter().filter_map(|root| Some((*steps.removal_of.get(root)?, *root))).collect();
        let mut waiting = BTreeMap::new();
        while let Some((step, root)) = pending.pop() {
            for &then in later.get(&step).into_iter().flatten() {
                if let std::collections::btree_map::Entry::Vacant(entry) = waiting.entry(then) {
                    pending.push((then, *entry.insert(root)));
                }
            }
        }
        for (step, root) in waiting {
            let Step { object: Some(object), work: Work::Remove(_), .. } = &steps.list[step] else { continue };
            let node = self.view.by_uid(&object.uid).filter(|node| !self.stuck.contains_key(node));
            if node.and_then(|node| self.role(node)).is_some_and(Role::is_resource) {
                let remedy = format!("It goes on by itself once {root} is gone");
                stuck.push(Finding::about(object, Reason::WaitingFor, format!("it waits for {root}"), remedy));
            }
        }
        stuck.sort_by_key(|finding| finding.reason);
        stuck
    }

    fn still_suspended(&self) -> Vec<Finding> {
        let changes = self.record().into_iter().flat_map(|record| record.changes.values()).flatten();
        let changes = changes.filter(|change| matches!(change.action, Action::Suspend | Action::Stop));
        let changes: BTreeMap<_, _> =
            changes.filter_map(|change| Some((self.view.by_uid(&change.id.uid)?, change))).collect();
        let mut suspended = Vec::new();
        for (node, change) in changes.into_iter().filter(|(node, _)| !node.is_terminating()) {
            let message = match change.action {
                Action::Suspend if self.is_suspended(node) => "this request suspended it",
                Action::Stop if self.stop_patch(node).is_none() => "this request stopped it",
                _ => continue,
            };
            suspended.push((
                self.goes(node),
                Finding::about(&node, Reason::Suspended, message, kubectl_patch(&node, &change.undo)),
            ));
        }
        suspended.sort_by_key(|(goes, _)| *goes);
        suspended.into_iter().map(|(_, finding)| finding).collect()
    }
}

impl Plan {
    /// The first stage with anything left to do.
    pub fn stage(&self) -> Option<Stage> {
        self.steps.iter().filter(|step| step.work != Work::Nothing).map(|step| step.stage).min()
    }

    /// The steps that users see.
    pub fn shown(&self) -> impl Iterator<Item = (&Step, Action, &Obj)> {
        self.steps.iter().filter_map(|step| Some((step, step.action?, step.object.as_ref()?)))
    }

    /// The UIDs of the objects that no other teardown may work on meanwhile.
    pub fn claims(&self) -> impl Iterator<Item = &String> {
        self.shown()
            .filter(|(_, action, _)| !matches!(action, Action::Keep | Action::Unmark))
            .map(|(.., object)| &object.uid)
    }

    /// How many objects are yet to be removed.
    pub fn remaining(&self) -> usize {
        self.steps.iter().filter_map(Step::lasting).filter(|(action, _)| action.removes()).count()
    }

    /// Covers which objects get which action, and nothing that changes by itself.
    pub fn digest(&self) -> String {
        let changes = self.steps.iter().filter_map(Step::lasting).filter(|(action, _)| *action != Action::Keep);
        let mut hash = Sha256::new();
        for (uid, action) in changes.map(|(action, object)| (&object.uid, action)).collect::<BTreeSet<_>>() {
            hash.update(format!("{action:?} {uid}\n"));
        }
        format!("sha256:{}", hex::encode(hash.finalize()))
    }

    pub fn counts(&self) -> Vec<Count> {
        let mut counts = BTreeMap::new();
        for (_, action, object) in self.shown() {
            *counts.entry((action, object.kind.name())).or_default() += 1;
        }
        let count = |((action, (group, kind)), count): ((Action, (&str, &str)), usize)| Count {
            action: format!("{action:?}"),
            group: group.into(),
            kind: kind.into(),
            count,
        };
        counts.into_iter().map(count).collect()
    }

    pub fn summary(&self) -> PlanSummary {
        PlanSummary {
            digest: self.digest(),
            counts: self.counts().into_iter().take(1000).collect(),
            blockers: self.blockers.iter().take(LIST_CAP).cloned().collect(),
            warnings: self.warnings.iter().take(LIST_CAP).cloned().collect(),
            kept: self.kept.iter().take(LIST_CAP).cloned().collect(),
        }
    }

    /// The rights that running the plan takes, beyond listing everything.
    pub fn rights(&self) -> Vec<Right> {
        let mut rights: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for step in &self.steps {
            let Some(object) = &step.object else { continue };
            let verbs: &[_] = match &step.work {
                Work::Nothing | Work::ConfirmEmpty(_) => &[],
                Work::Patch { .. } | Work::Detach(_) | Work::Strip(_) => &["patch"],
                Work::Remove(removal) if removal.strip.is_empty() => &["delete", "watch"],
                Work::Remove(_) => &["patch", "delete", "watch"],
                // It may have to be deleted for its StatefulSet.
                Work::Await
                    if step.stage == Stage::Stop
                        && object.owners.iter().any(|it| it.kind == builtin::STATEFUL_SET.1) =>
                {
                    &["delete", "watch"]
                }
                Work::Await => &["watch"],
                Work::CreateNamespace(..) => &["create", "delete", "watch"],
            };
            for &verb in verbs {
                rights.entry((&object.kind.group, &object.kind.plural, verb)).or_default().insert(&object.namespace);
            }
        }
        let right = |((group, resource, verb), namespaces): ((&String, &String, _), BTreeSet<&String>)| Right {
            verb,
            group: group.clone(),
            resource: resource.clone(),
            namespaces: namespaces.into_iter().cloned().collect(),
        };
        rights.into_iter().map(right).collect()
    }
}
