//! What must hold before the first write: the approved plan, and the rights to run it.

use std::collections::BTreeMap;

use crate::{
    api::{Count, Finding, PlanSummary, Reason, Remedy},
    model::Right,
    plan::Plan,
    record::Action,
    text::some_of,
};

/// `earlier` is the summary of the approved plan, if that is at hand.
pub fn check_digest(plan: &Plan, approved: &str, earlier: Option<&PlanSummary>) -> Option<Finding> {
    let digest = plan.digest();
    if digest == approved {
        return None;
    }
    if plan.stage().is_none() {
        let message = "a plan was approved, but there is nothing to remove";
        let remedy = "Check that this is the right cluster. If the request has run before, set allowEmpty";
        return Some(Finding::general(Reason::PlanChanged, message, remedy));
    }
    let mut changes: BTreeMap<_, isize> = BTreeMap::new();
    let counts = plan.counts();
    for (counts, sign) in earlier.into_iter().flat_map(|earlier| [(&counts, 1), (&earlier.counts, -1)]) {
        for Count { action, kind, count, .. } in counts {
            *changes.entry((action, kind)).or_default() += sign * *count as isize;
        }
    }
    changes.retain(|_, change| *change != 0);
    let changes = some_of(changes.iter().map(|((action, kind), change)| format!("{change:+} {kind} to {action}")));
    let changed = plan.steps.iter().filter_map(|step| step.lasting()).filter(|(action, _)| *action != Action::Keep);
    let newest =
        changed.map(|(_, object)| object).max_by_key(|o| (o.created, o.resource_version.len(), &o.resource_version));
    let hints =
        [Some(changes).filter(|text| !text.is_empty()), newest.map(|object| format!("its newest object is {object}"))];
    let hints: String = hints.into_iter().flatten().map(|hint| format!("; {hint}")).collect();
    Some(Finding::general(
        Reason::PlanChanged,
        format!("the plan is not the one that was approved{hints}"),
        format!("Review it, then set approvedPlan to {digest}"),
    ))
}

pub fn lacking_right(right: &Right) -> Finding {
    let places = some_of(right.namespaces.iter().flatten());
    let place = if places.is_empty() { places } else { format!(" in {places}") };
    let resource = format!("{}.{}", right.resource, right.group);
    let message = format!("the plan needs the right to {} {}{place}", right.verb, resource.trim_end_matches('.'));
    Finding::general(Reason::Forbidden, message, Remedy::grant(right.verb, &right.group, &right.resource, []))
}
