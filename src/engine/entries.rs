//! What must be in the record before a stage may write.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    api::{Finding, Reason, RequestSpec},
    plan::{Action, Plan, Role, Stage, Step, Work},
    record::{Change, Entry, Milestone, Record},
};

pub fn entries<'p>(plan: &'p Plan, stage: Stage, spec: &RequestSpec, record: Option<&Record>) -> Vec<Entry<'p>> {
    let mut entries: Vec<_> = (plan.unrecorded.iter())
        .map(|member| Entry::Object {
            id: member.object.identity(),
            role: member.role,
            generation: member.object.generation,
            own: member.has_own_finalizer,
            body: member.object.body.as_deref().filter(|_| member.back_up).and_then(|b| serde_json::from_str(b).ok()),
        })
        .collect();

    entries.extend(plan.newly_spared.iter().cloned().map(|(uid, why)| Entry::Spared { uid, why }));

    let is_recorded = |change: &Change| {
        let mut earlier = record.and_then(|record| record.changes.get(&change.id.uid)).into_iter().flatten();
        // Of a suspension or a stop, the state before the first is the one to go back to.
        let repeats = matches!(change.action, Action::Detach | Action::Repair);
        earlier.any(|earlier| earlier.action == change.action && (!repeats || earlier.undo == change.undo))
    };
    entries.extend(plan.steps.iter().filter_map(change).filter(|change| !is_recorded(change)).map(Entry::Change));

    fn key(finding: &Finding) -> (&str, &str, &str, Reason) {
        (&finding.kind, &finding.namespace, &finding.name, finding.reason)
    }
    let mut known: HashSet<_> = record.iter().flat_map(|record| &record.skipped).map(key).collect();
    // Under Delete, a later stage's cleanup may yet run.
    let certain = plan
        .steps
        .iter()
        .filter(|step| step.stage == stage || !spec.cleans_up() || step.action == Some(Action::Orphan));
    let foreseen = plan.skipped.iter().filter(|finding| finding.is_seen_only_at_start());
    let skipped = certain.filter_map(|step| step.skips.as_deref()).chain(foreseen);
    entries.extend(skipped.filter(|finding| known.insert(key(finding))).cloned().map(Entry::Skipped));

    let joins = |record: &Record| {
        plan.unrecorded
            .iter()
            .any(|member| member.role == Role::Resource && !record.pins.contains_key(&member.object.uid))
    };
    if record.is_some_and(joins) {
        entries.push(Entry::Milestone(Milestone::Joined));
    }
    if spec.cleans_up() && stage > Stage::Finalize && !record.is_some_and(|record| record.reached(Milestone::CleanedUp))
    {
        entries.push(Entry::Milestone(Milestone::CleanedUp));
    }
    entries
}

fn change(step: &Step) -> Option<Change> {
    let (action, object) = step.action.zip(step.object.as_ref())?;
    let (patch, undo) = match &step.work {
        Work::Patch { patch, undo, .. } if !undo.is_null() => (patch.clone(), undo.clone()),
        Work::Detach(owners) => {
            (Value::Null, json!(object.owners.iter().filter(|owner| owners.contains(&owner.uid)).collect::<Vec<_>>()))
        }
        Work::CreateNamespace(..) => (Value::Null, Value::Null),
        _ => return None,
    };
    Some(Change { id: object.identity(), action, patch, undo })
}
