//! The finished plan, and the ways to sum it up.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use petgraph::{algo::toposort, graphmap::DiGraphMap};
use sha2::{Digest, Sha256};

use super::{Question, backup::Unsaved};
use crate::{
    api::{Count, Finding, LIST_CAP, Phase, PlanSummary, Reason, profile::Outside},
    model::{Contents, GroupKind, Hook, Mutation, Obj, Object, Right, Uid, Wake, Work, builtin},
    plan::step::{Stage, Step, first_stage},
    record::{Action, Change, Entry, Milestone, Record, Role, Spared},
    text::{clip, inert, some_of},
};

#[derive(Default, Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Pairs of steps, the first of which must be done before the second starts. No cycles.
    pub edges: Vec<(usize, usize)>,
    pub unsaved: Vec<Unsaved>,
    pub newly_spared: Vec<(Uid, Spared)>,
    pub unsaved_hooks: Vec<Hook>,
    pub newly_ended_hooks: Vec<Uid>,
    pub blockers: Vec<Finding>,
    pub warnings: Vec<String>,
    /// The warnings that say which parts of the target match nothing.
    pub unmatched: Vec<String>,
    /// The entries of `finalizers.force`, as JSON.
    pub forced: Vec<String>,
    pub kept: Vec<Finding>,
    /// For `target.cluster`: the objects that go, by what they stand for outside.
    pub losses: BTreeMap<Outside, Vec<Obj>>,
    /// The finalizers of which only the user can say whether they may be removed.
    pub questions: Vec<Question>,
    /// Root causes first.
    pub stuck: Vec<Finding>,
    /// What the current stage waits for, where that is normal and may take a while.
    pub awaited: Option<String>,
    /// What this request has suspended, stopped or sealed, and is still so.
    pub suspended: Vec<Finding>,
    /// Cleanups that are skipped whichever steps run.
    pub skipped: Vec<Finding>,
    pub wakes: Vec<Wake>,
    /// One object of each kind and namespace in which the plan depends on a body.
    pub consulted: Vec<Obj>,
    /// Controllers that must stay stopped while objects are released.
    pub stopped: Vec<Obj>,
    /// When the passing of time alone would change the plan.
    pub recheck: Option<Duration>,
    /// Objects of the record that are gone.
    pub removed: usize,
}

impl Plan {
    pub fn stage(&self) -> Option<Stage> {
        first_stage(&self.steps)
    }

    /// The steps that users see.
    pub fn shown(&self) -> impl Iterator<Item = (&Step, Action, &Obj)> {
        self.steps.iter().filter_map(|step| Some((step, step.action?, step.object.as_ref()?)))
    }

    /// For each step, the most steps of its stage that must be done in a row before it.
    pub fn rounds(&self) -> Vec<usize> {
        let (graph, mut rounds) = (DiGraphMap::<_, ()>::from_edges(&self.edges), vec![0; self.steps.len()]);
        for first in toposort(&graph, None).unwrap_or_default() {
            let next = rounds[first] + usize::from(self.steps[first].action.is_some());
            graph.neighbors(first).for_each(|then| rounds[then] = rounds[then].max(next));
        }
        rounds
    }

    /// The phases that have something to do.
    pub fn phases(&self) -> BTreeSet<Phase> {
        self.steps.iter().filter(|step| step.work != Work::Nothing).map(|step| step.phase).collect()
    }

    /// The same, less those that only wait or check.
    pub fn shown_phases(&self) -> BTreeSet<Phase> {
        self.shown().filter(|(_, action, _)| *action != Action::Keep).map(|(step, ..)| step.phase).collect()
    }

    /// The objects that no other teardown may work on meanwhile.
    pub fn claims(&self) -> impl Iterator<Item = &Obj> {
        self.shown()
            .filter(|(_, action, _)| !matches!(action, Action::Keep | Action::Unmark))
            .map(|(.., object)| object)
    }

    /// How many objects are yet to be removed.
    pub fn remaining(&self) -> usize {
        self.steps.iter().filter_map(Step::lasting).filter(|(action, _)| action.removes()).count()
    }

    /// Covers which objects get which action, which finalizers may be forced, and nothing that changes by itself.
    pub fn digest(&self) -> String {
        let changes = self.steps.iter().filter_map(Step::lasting).filter(|(action, _)| *action != Action::Keep);
        let mut hash = Sha256::new();
        for (uid, action) in changes.map(|(action, object)| (&object.uid, action)).collect::<BTreeSet<_>>() {
            hash.update(format!("{action:?} {uid}\n"));
        }
        self.forced.iter().for_each(|force| hash.update(format!("Force {force}\n")));
        // Which edit is made matters as much as that one is.
        for (step, _, object) in self.shown().filter(|(_, action, _)| *action == Action::Edit) {
            if let Some(Mutation::Patch { set, .. }) = step.mutation() {
                hash.update(format!("{} {set}\n", object.uid));
            }
        }
        format!("sha256:{}", hex::encode(hash.finalize()))
    }

    /// A sentence on each Helm hook that is yet to run, and one on what the plan cannot know of them.
    pub fn hooks(&self) -> Vec<String> {
        let hooks = self.shown().filter(|(_, action, _)| *action == Action::RunHook);
        let mut lines: Vec<_> =
            hooks.map(|(step, _, object)| clip(&inert(&format!("{object} is {}.", step.why)), 1000)).collect();
        lines.extend(
            (!lines.is_empty())
                .then(|| "What a Helm hook deletes is beyond this plan, and may not be in the backup.".into()),
        );
        lines
    }

    pub fn counts(&self) -> Vec<Count> {
        let mut counts = BTreeMap::new();
        for (_, action, object) in self.shown() {
            *counts.entry((action, object.kind.group_kind())).or_default() += 1;
        }
        let count = |((action, GroupKind { group, kind }), count): ((Action, GroupKind), usize)| Count {
            action: format!("{action:?}"),
            group: group.into(),
            kind: kind.into(),
            count,
        };
        counts.into_iter().map(count).collect()
    }

    pub fn summary(&self) -> PlanSummary {
        let gravest = self.losses.iter().map(loss).chain(self.hooks());
        PlanSummary {
            digest: self.digest(),
            phases: self.shown_phases().into_iter().collect(),
            counts: self.counts().into_iter().take(1000).collect(),
            blockers: self.blockers.iter().take(LIST_CAP).cloned().collect(),
            warnings: gravest.chain(self.warnings.iter().cloned()).take(LIST_CAP).collect(),
            kept_count: Some(self.kept.len()).filter(|&count| count > 0),
            kept: self.kept.iter().take(LIST_CAP).cloned().collect(),
        }
    }

    /// The rights that running the plan takes, beyond listing everything.
    pub fn rights(&self) -> Vec<Right> {
        let mut rights: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (step, object) in self.steps.iter().filter_map(|step| Some((step, step.object.as_ref()?))) {
            let subresource = match step.mutation() {
                Some(Mutation::SetStoredVersion(_)) => "/status",
                Some(mutation) if mutation.finalizes(object) => "/finalize",
                _ => "",
            };
            // An object that is made as its CRD goes is caught by a watch.
            if let Some(Mutation::Delete(deletion)) = step.mutation()
                && let Contents::Instances(kind) = &deletion.contents
                && !object.is_terminating()
            {
                rights.entry((&kind.group, &kind.plural, "", "watch")).or_default().insert(None);
            }
            for verb in verbs(step, object) {
                // A role within a namespace has a say over that namespace too.
                let is_its_own_place =
                    object.is(builtin::NAMESPACE) && !matches!(step.mutation(), Some(Mutation::Create { .. }));
                let namespace = if is_its_own_place {
                    Some(&object.name)
                } else {
                    object.kind.namespaced.then_some(&object.namespace)
                };
                rights
                    .entry((&object.kind.group, &object.kind.plural, subresource, verb))
                    .or_default()
                    .insert(namespace);
            }
        }
        let right =
            |((group, plural, subresource, verb), namespaces): ((&String, _, _, _), BTreeSet<Option<&String>>)| Right {
                verb,
                group: group.clone(),
                resource: format!("{plural}{subresource}"),
                namespaces: namespaces.into_iter().map(Option::<&String>::cloned).collect(),
            };
        rights.into_iter().map(right).collect()
    }

    /// What must be in the record before this stage may write.
    pub fn entries(&self, stage: Stage, cleans_up: bool, record: Option<&Record>) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        let is_new_resource = |it: &Unsaved| {
            it.role == Role::Resource && record.is_some_and(|record| !record.members.contains_key(&it.object.uid))
        };
        let milestones = [
            (Milestone::Joined, self.unsaved.iter().any(is_new_resource)),
            (Milestone::CleanedUp, cleans_up && stage > Stage::Finalize),
        ];
        for (milestone, is_reached) in milestones {
            if is_reached && !record.is_some_and(|record| record.reached(milestone)) {
                entries.push(Entry::Milestone(milestone));
            }
        }
        entries.extend(self.unsaved.iter().map(|Unsaved { object, role, has_own_finalizer, with_body }| {
            if *with_body {
                Entry::saving(object, *role, *has_own_finalizer)
            } else {
                Entry::listing(object, *role, *has_own_finalizer)
            }
        }));
        entries.extend(self.newly_spared.iter().cloned().map(|(uid, why)| Entry::Spared { uid, why }));

        entries.extend(self.unsaved_hooks.iter().cloned().map(Box::new).map(Entry::Hook));
        entries.extend(self.newly_ended_hooks.iter().cloned().map(Entry::HookEnded));

        // The marks on a namespace are recorded at the start, since later ones are another install's.
        let due = self.steps.iter().filter(|step| step.stage == stage || step.action == Some(Action::Unmark));
        entries.extend(
            due.filter_map(change).filter(|change| record.is_none_or(|it| it.lacks(change))).map(Entry::Change),
        );
        entries.extend(self.newly_skipped(stage, cleans_up, record).cloned().map(Entry::Skipped));
        entries
    }

    fn newly_skipped<'p>(
        &'p self,
        stage: Stage,
        cleans_up: bool,
        record: Option<&'p Record>,
    ) -> impl Iterator<Item = &'p Finding> {
        fn key(finding: &Finding) -> (&str, &str, &str, Reason) {
            (&finding.kind, &finding.namespace, &finding.name, finding.reason)
        }
        let mut known: HashSet<_> = record.into_iter().flat_map(|record| &record.skipped).map(key).collect();
        // Under Delete, a later stage's cleanup may yet run.
        let certain = self
            .steps
            .iter()
            .filter(move |step| step.stage == stage || !cleans_up || step.action == Some(Action::Orphan));
        let at_start = self.skipped.iter().filter(|finding| finding.is_seen_only_at_start());
        certain
            .filter_map(|step| step.skips.as_deref())
            .chain(at_start)
            .filter(move |finding| known.insert(key(finding)))
    }
}

fn loss((what, objects): (&Outside, &Vec<Obj>)) -> String {
    inert(&format!("Cannot be undone: this destroys the {} behind {}.", what.plural(), some_of(objects))).into()
}

/// A deletion's inverse is the saved object, so of a deletion only the finalizers that it removes are a change.
fn change(step: &Step) -> Option<Change> {
    let (object, mutation) = (step.object.as_ref()?, step.mutation()?);
    let (action, undo) = match (step.action, mutation) {
        (Some(Action::Resume | Action::RunHook), _) => return None,
        (_, Mutation::Delete(deletion)) => (Action::RemoveFinalizers, deletion.release()?.inverse()?),
        (Some(action), _) => (action, mutation.inverse()?),
        (None, Mutation::RemoveOwners(_)) => (Action::Detach, mutation.inverse()?),
        (None, _) => (Action::RemoveFinalizers, mutation.inverse()?),
    };
    Some(Change { id: object.identity(), action, undo })
}

fn verbs(step: &Step, object: &Object) -> Vec<&'static str> {
    let mut verbs = match &step.work {
        Work::Write(Mutation::Delete(deletion)) if deletion.strip.is_empty() => vec!["delete", "watch"],
        Work::Write(Mutation::Delete(_)) => vec!["patch", "delete", "watch"],
        Work::Write(Mutation::Create { .. }) => vec!["create", "delete", "watch"],
        Work::Write(mutation) if mutation.finalizes(object) => vec!["update"],
        Work::Write(_) => vec!["patch"],
        // It may have to be deleted for its StatefulSet.
        Work::AwaitGone
            if step.stage == Stage::Stop && object.owners.iter().any(|it| it.group_kind() == builtin::STATEFUL_SET) =>
        {
            vec!["delete", "watch"]
        }
        Work::AwaitGone | Work::AwaitCondition(_) => vec!["watch"],
        Work::Nothing | Work::ConfirmPresent | Work::Wait(_) => Vec::new(),
    };
    if object.kind.is_aggregated && step.action.is_some_and(Action::removes) {
        verbs.push("get");
    }
    verbs
}
