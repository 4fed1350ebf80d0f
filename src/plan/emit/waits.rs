//! The steps that leave time for cleanups with no finalizer.

use crate::{
    api::Phase,
    index::outside,
    model::{Kind, Work},
    plan::{
        decide::Fates,
        step::{Priority, Stage, Step, Steps},
    },
};

pub fn for_pollers<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    let Fates { index, intent, .. } = *fates;
    if !intent.decommissions() {
        return;
    }
    for outside::Poller { workload, rule, wait, why_idle } in outside::pollers(index) {
        let is_watched = |kind: &Kind| rule.kinds.iter().any(|pattern| pattern.matches(kind));
        // A plain Service that goes with its owner had no record.
        let watched =
            fates.all_going().filter(|&(it, _)| is_watched(&it.kind) && outside::held_by(index, it).is_some());
        let first: Vec<_> = watched.map(|(node, _)| steps.removal_of[&node]).collect();
        // How long ago the last one went is lost at a restart, so the wait then begins again.
        let mut earlier = intent.members().filter_map(|member| index.kind(member.id.group_kind()));
        let is_owed =
            !intent.history.waited_for.contains(&workload.uid) && earlier.any(|it| is_watched(it.definition()));
        if (is_owed || !first.is_empty()) && why_idle.is_none() {
            let step =
                steps.add(Step::on(workload.object, (Stage::Finalize, Phase::DeletingResources), Work::Wait(wait)));
            steps.barrier(&first, &[step], Priority::Required);
            steps.waits.push((step, workload));
        }
    }
}
