//! The steps that detach, release and delete, one object at a time.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use super::{
    prepare,
    schedule::{Schedule, is_taken_along},
    undo,
};
use crate::{
    api::{Finding, Phase, Reason},
    index::{Node, finalizers::has_cleanup, gitops, references},
    model::{Contents, Deletion, Mutation, Work, builtin},
    plan::{
        decide::Fates,
        diagnose::Stuck,
        disposal::{Disposals, Method},
        fate::{Evidence, Going},
        finalizers,
        pause::{Pauses, Suspension},
        step::{Slot, Stage, Step, Steps},
    },
    profiles::path::values,
    record::{Action, Role, Spared},
    text::some_of,
};

pub struct Remover<'r, 'a> {
    pub fates: &'r Fates<'a>,
    pub pauses: &'r Pauses<'a>,
    pub disposals: &'r Disposals<'a>,
    pub stuck: &'r Stuck<'a>,
    pub schedule: &'r Schedule<'a>,
}

impl<'a> Remover<'_, 'a> {
    pub fn emit(&self, steps: &mut Steps<'a>) {
        let (fates, index) = (self.fates, self.fates.index);
        let owners = fates.all_going().filter(|&(node, _)| !index.dependents(node).is_empty());
        let owning_kinds: BTreeSet<_> = owners.map(|(node, _)| node.object.kind.group_kind()).collect();
        let partly_read: Vec<_> =
            if fates.intent.removes_install() { Vec::new() } else { index.partly_read().collect() };
        let mut detached = HashSet::new();
        // Each object's steps stand together, so that they run back to back.
        for (node, going) in fates.all_going() {
            for &dependent in index.dependents(node) {
                if self.must_detach(dependent, node) && detached.insert(dependent) {
                    self.detach(dependent, steps);
                }
            }
            let may_own = owning_kinds.contains(&node.kind.group_kind())
                || partly_read.iter().any(|kind| kind.listing.may_hide_dependents_of(&node));
            let step = self.removal(node, going, may_own, steps);
            let step = steps.add(step);
            steps.removal_of.insert(node, step);
        }
        self.release_bystanders(steps);
    }

    fn must_detach(&self, dependent: Node<'a>, owner: Node<'a>) -> bool {
        let fates = self.fates;
        let Some(owner_role) = fates.role(owner) else { return false };
        match fates.role(dependent) {
            _ if owner_role == Role::Content || dependent.owners.is_empty() => false,
            None => true,
            // A CRD that went with an owner that is deleted early would take all that its objects own.
            Some(Role::Crd) if !fates.intent.cleans_up && self.schedule.slot(owner).0 == Stage::Stop => true,
            // The install goes after the resources, so it must not be collected with one.
            Some(role) if role.is_install() => owner_role.is_resource() && !fates.cleans_up(owner),
            // A controller that is deleted early, to stop it, must not take a resource along.
            Some(role) if role.is_resource() && owner_role.is_install() => {
                !fates.cleans_up(dependent) && self.schedule.slot(owner).0 < Stage::Remove
            }
            Some(_) => false,
        }
    }

    fn detach(&self, dependent: Node<'a>, steps: &mut Steps<'a>) {
        let index = self.fates.index;
        let owners: Vec<_> = index.owners(dependent).filter(|&owner| self.must_detach(dependent, owner)).collect();
        let Some(slot) = owners.iter().map(|&owner| self.schedule.slot(owner)).min() else { return };
        let references = owners.iter().flat_map(|&owner| index.references_to(owner, dependent)).cloned().collect();
        let step = Step::writing(dependent.object, slot, Mutation::RemoveOwners(references));
        let step = steps.add(step.shown(Action::Detach, format!("it outlasts {}", some_of(&owners))));
        steps.preparations.extend(owners.into_iter().map(|owner| (step, owner)));
    }

    fn removal(&self, node: Node<'a>, going: &Going<'a>, may_own: bool, steps: &mut Steps<'a>) -> Step {
        let (fates, slot, diagnosis) = (self.fates, self.schedule.slot(node), self.stuck.get(&node));
        let mut strip = self.disposals.releases(node).to_vec();
        // Under Orphan, waiting for a namespace's object to be stuck would give its cleanup the time to run.
        let is_forced = diagnosis.is_some() || (fates.intent.removes_namespaces() && !fates.cleans_up(node));
        let mut forced = if is_forced { finalizers::forced(fates, node) } else { Vec::new() };
        forced.retain(|it| !strip.contains(it));
        if is_forced {
            self.force_in_spec(node, slot, steps);
        }
        let skips =
            if forced.is_empty() { self.skipped_cleanup(node, &strip) } else { Some(forced_off(node, &forced)) };
        strip.extend(forced);
        let step = |work| Step { skips: skips.map(Box::new), ..Step::on(node.object, slot, work) };
        let deletion = |deletion| Work::Write(Mutation::Delete(Box::new(deletion)));

        if is_taken_along(fates, node) {
            let work = match going.role {
                _ if node.is_terminating() && !strip.is_empty() => deletion(Deletion { strip, ..Deletion::default() }),
                Role::Content => Work::Nothing,
                _ => Work::AwaitGone,
            };
            let action = if going.role == Role::Pruned { Action::Prune } else { Action::Collect };
            return step(work).shown(action, going.evidence.to_string());
        }
        let lacks_reference = diagnosis.is_some_and(|it| it.finding.reason == Reason::MissingReference);
        if lacks_reference && !node.is_terminating() && strip.is_empty() {
            return step(Work::AwaitGone)
                .shown(Action::Delete, format!("{}; it waits for what its cleanup needs", going.evidence));
        }

        let (method, is_watched) = (self.disposals.method(node), fates.is_watched(node));
        let is_emptied = fates.namespace_around(node).is_some_and(|namespace| namespace.is_terminating());
        let orphan_dependents =
            fates.orphaning.contains(&node) || (method == Method::Orphaned && is_watched && may_own && !is_emptied);
        if method == Method::Orphaned && orphan_dependents {
            self.suspend_while_it_terminates(node, slot, steps);
        }
        if going.role == Role::Root
            && let Some(resume) =
                undo::resumption(fates, self.pauses, node, slot, "so that its controller can clean it up")
        {
            steps.add_before_removal(node, resume);
        }
        if method != Method::Finalized {
            self.release_referents(node, slot, steps);
        }
        let work = deletion(Deletion {
            strip,
            refuses_new_finalizers: going.role != Role::Root && (method != Method::Finalized || !fates.cleans_up(node)),
            controller_stopped: method == Method::Orphaned && !is_watched,
            orphan_dependents,
            takes: Vec::new(),
            contents: self.contents(node, going.role),
        });
        let action = if method == Method::Orphaned { Action::Orphan } else { Action::Delete };
        step(work).shown(action, self.why(node, going, method))
    }

    fn force_in_spec(&self, namespace: Node<'a>, slot: Slot, steps: &mut Steps<'a>) {
        let (_, forced) = finalizers::in_spec(self.fates, namespace);
        if !forced.is_empty() {
            let body = self.fates.index.body(namespace);
            let rest =
                values(&body, "spec.finalizers[]").into_iter().filter(|it| forced.iter().all(|name| *it != name));
            let mutation = Mutation::set(json!({"spec": {"finalizers": rest.collect::<Vec<_>>()}}), &body);
            let skips = Some(Box::new(forced_off(namespace, &forced)));
            steps.add_before_removal(namespace, Step { skips, ..Step::writing(namespace.object, slot, mutation) });
        }
    }

    fn contents(&self, node: Node<'a>, role: Role) -> Contents {
        let index = self.fates.index;
        if node.is(builtin::NAMESPACE) {
            let readable =
                index.kinds().iter().filter(|it| it.definition().namespaced && it.listing.covers(&node.name));
            let kinds = readable.map(|kind| kind.listing.kind.clone()).collect();
            Contents::Namespaced { kinds, must_be_ready: self.fates.namespaces.contains_key(&*node.name) }
        } else if role == Role::Crd {
            index.defined_by(node).map_or(Contents::None, |kind| Contents::Instances(kind.listing.kind.clone()))
        } else {
            Contents::None
        }
    }

    /// The evidence, and for a custom resource what becomes of its cleanup.
    fn why(&self, node: Node<'a>, going: &Going<'a>, method: Method) -> String {
        let manner = match method {
            _ if going.role.is_install() || going.role == Role::Namespace => return going.evidence.to_string(),
            Method::Orphaned if self.fates.intent.removes_namespaces() => "no cleanup runs",
            Method::Orphaned => "what it made stays",
            Method::Swept => "it is deleted after its controller has stopped",
            Method::Released => "its cleanup has nothing to destroy, so its finalizer is removed",
            Method::Finalized if self.fates.is_taken_over(node) => "what it applied is deleted first",
            Method::Finalized if node.is_held() => "its controller cleans up first",
            Method::Finalized if node.is(builtin::CLAIM) => "its volume follows its reclaim policy",
            Method::Finalized if node.is(builtin::VOLUME) => "its data follows its reclaim policy",
            Method::Finalized => "it has no cleanup to wait for",
        };
        match going.evidence {
            Evidence::Inside(crd) if crd.is(builtin::CRD) => format!("its CRD goes; {manner}"),
            evidence => format!("{evidence}; {manner}"),
        }
    }

    /// Under `Delete`, or after a change from it, a cleanup that does not run is recorded.
    fn skipped_cleanup(&self, node: Node<'a>, strip: &[String]) -> Option<Finding> {
        let (fates, intent) = (self.fates, self.fates.intent);
        let skipped = |reason, message: &str| Some(Finding::about(&node, reason, message, ""));
        if fates.is_taken_over(node) {
            let skips = fates.index.known(node).manages?.takeover_skips.as_ref()?;
            return skipped(Reason::DeleteHook, &format!("teardown deleted what it applied, without {skips}"));
        }
        // One that is set aside in mid-run is recorded by the plan that first sets it aside.
        let was_exempt = intent.record.map_or(fates.exempt.contains(&node), |record| {
            record.spared.get(&node.uid).is_some_and(|whys| whys.contains(&Spared::Exempt))
        });
        if strip.is_empty() || !intent.promised_cleanups || was_exempt || !has_cleanup(fates.index, node) {
            None
        } else if self.disposals.method(node) == Method::Orphaned {
            skipped(Reason::Orphaned, "the request was changed to orphan it")
        } else if fates.role(node).is_some_and(Role::is_resource) {
            skipped(Reason::Recreated, "its finalizer was removed without a cleanup, since its controller had stopped")
        } else {
            skipped(Reason::Orphaned, &format!("{} was removed after its controller had stopped", some_of(strip)))
        }
    }

    /// Orphan propagation shows the object terminating for a moment, and some controllers clean up on
    /// seeing that, finalizer or not.
    fn suspend_while_it_terminates(&self, node: Node<'a>, slot: Slot, steps: &mut Steps<'a>) {
        let index = self.fates.index;
        if index.known(node).suspend.is_some_and(|switch| switch.stops_cleanup())
            && !self.pauses.suspensions.contains_key(&node)
            && !gitops::is_suspended(index, node)
            && let Some(mutation) = prepare::suspension(self.fates, node, &Suspension::default())
        {
            let why = "so that its controller does not clean up as it goes";
            steps.add_before_removal(node, Step::writing(node.object, slot, mutation).shown(Action::Suspend, why));
        }
    }

    /// Takes off the finalizers that only this object's own finalization would have removed.
    fn release_referents(&self, node: Node<'a>, slot: Slot, steps: &mut Steps<'a>) {
        for link in references::declared(self.fates.index, node, |rule| rule.finalizer.is_some()) {
            let finalizer =
                link.rule.and_then(|rule| rule.finalizer.as_ref()).map(|name| name.replace("$name", &node.name));
            let Some((referent, finalizer)) = link.to.zip(finalizer) else { continue };
            if referent.finalizers.contains(&finalizer) && !self.disposals.releases(referent).contains(&finalizer) {
                let step = Step::writing(referent.object, slot, Mutation::RemoveFinalizers(vec![finalizer]));
                steps.add_before_removal(
                    node,
                    step.shown(
                        Action::RemoveFinalizers,
                        format!("the finalizer is there for {node}, whose cleanup does not run"),
                    ),
                );
            }
        }
    }

    fn release_bystanders(&self, steps: &mut Steps<'a>) {
        let phase = if self.fates.intent.cleans_up { Phase::DeletingResources } else { Phase::DrainingFinalizers };
        for (node, own) in &self.disposals.bystanders {
            let step = Step::writing(node.object, (Stage::Remove, phase), Mutation::RemoveFinalizers(own.clone()));
            let step = Step { skips: self.skipped_cleanup(*node, own).map(Box::new), ..step };
            steps.add(
                step.shown(
                    Action::RemoveFinalizers,
                    "it stays, and no controller would be left to remove that finalizer",
                ),
            );
        }
    }
}

fn forced_off(node: Node, finalizers: &[String]) -> Finding {
    Finding::about(
        &node,
        Reason::Forced,
        format!("its cleanup is skipped, since finalizers.force names {}", some_of(finalizers)),
        "",
    )
}
