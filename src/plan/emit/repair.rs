//! The steps that make the other writes possible, or let them come to an end.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::schedule::early;
use crate::{
    index::Node,
    model::{Crd, Mutation, Object, Work, builtin},
    plan::{
        decide::{
            Fates,
            namespace::RECREATED,
            repairs::{self, Precaution, Repair},
        },
        disposal::Disposals,
        step::{Priority, Stage, Step, Steps},
    },
    record::{Action, Milestone, Role},
};

/// An object whose namespace was force-finalized cannot be patched until that exists again.
pub fn recreate_namespaces<'a>(fates: &Fates<'a>, disposals: &Disposals<'a>, steps: &mut Steps<'a>) {
    let (index, going) = (fates.index, fates.with_role(|_| true));
    let held = going.iter().filter(|node| node.is_held()).chain(disposals.bystanders.iter().map(|(node, _)| node));
    let detached = going.iter().flat_map(|&owner| index.dependents(owner)).filter(|&&node| !fates.goes(node));
    let mut stranded = BTreeMap::new();
    for node in
        held.chain(detached).filter(|it| it.kind.namespaced && index.lacks(builtin::NAMESPACE, "", &it.namespace))
    {
        stranded.entry(&node.object.namespace).or_insert(node);
    }
    let slot = early(fates, Stage::Repair);
    for (name, witness) in stranded {
        // It has no UID yet, so the record knows it by its name.
        let manifest = json!({"metadata": {"name": name, "uid": name, "annotations": {RECREATED: fates.intent.name}}});
        let Ok(namespace) = Object::from_json(&builtin::namespaces(), &manifest.to_string()) else { continue };
        let check = steps.add(Step::on(witness.object, slot, Work::ConfirmPresent));
        let create = Step::writing(&Arc::new(namespace), slot, Mutation::Create { has_new_crd: false });
        let create = steps.add(create.shown(
            Action::Repair,
            "it is created again so that the objects stranded in it can be removed, then deleted if empty",
        ));
        steps.link(check, create, Priority::Required);
    }
}

/// `stops` are the writes that stop the controllers, and with them any conversion webhook.
pub fn crds<'a>(fates: &Fates<'a>, stops: &[usize], steps: &mut Steps<'a>) {
    let may_seal = are_newcomers_all_that_is_left(fates);
    for crd in fates.with_role(|role| role == Role::Crd) {
        let repair = repairs::of(fates, crd);
        // Two changes to one CRD's versions would each undo the other, so a seal waits its turn.
        let is_busy =
            matches!(repair, Some(Repair::ServeStorageVersion | Repair::SwitchOffConversion { is_urgent: true, .. }));
        match repair {
            Some(Repair::ServeStorageVersion) => serve_storage_version(fates, crd, steps),
            Some(Repair::SwitchOffConversion { is_urgent, precaution }) => {
                switch_off_conversion(fates, crd, if is_urgent { None } else { Some(stops) }, precaution, steps);
            }
            Some(Repair::Impossible) | None => {}
        }
        if may_seal && !is_busy && has_newcomers(fates, crd) {
            seal(fates, crd, steps);
        }
    }
}

fn serve_storage_version<'a>(fates: &Fates<'a>, crd: Node<'a>, steps: &mut Steps<'a>) {
    let (body, Some(definition)) = (fates.index.body(crd), crd.parse::<Crd>()) else { return };
    let patch = json!({"spec": {"versions": Crd::versions_storing(&body, definition.storage_version())}});
    let step = Step::writing(crd.object, early(fates, Stage::Repair), Mutation::set(patch, &body));
    steps.add(step.shown(Action::Repair, "its storage version is served again, so that its objects can be removed"));
}

/// It comes right after `stops`, or without them before everything else.
fn switch_off_conversion<'a>(
    fates: &Fates<'a>,
    crd: Node<'a>,
    stops: Option<&[usize]>,
    precaution: Precaution,
    steps: &mut Steps<'a>,
) {
    let (body, Some(definition)) = (fates.index.body(crd), crd.parse::<Crd>()) else { return };
    let slot = early(fates, if stops.is_some() { Stage::Stop } else { Stage::Repair });
    let mut patch = Crd::conversion_off();
    let mut before = Vec::from(stops.unwrap_or_default());
    match precaution {
        Precaution::None => {}
        Precaution::StoreAt(version) => patch["spec"]["versions"] = Crd::versions_storing(&body, &version),
        // The cleanups come first, and will leave few objects or none.
        Precaution::Rewrite if fates.is_cleaning_up && stops.is_some() => {}
        Precaution::Rewrite => {
            let objects = fates.index.instances(crd);
            let rewrites: Vec<_> =
                objects.map(|node| steps.add(Step::writing(node.object, slot, Mutation::Rewrite))).collect();
            let noted = steps.add(Step::writing(
                crd.object,
                slot,
                Mutation::SetStoredVersion(definition.storage_version().into()),
            ));
            steps.barrier(&rewrites, &[noted], Priority::Required);
            // The webhook may stop with a controller, or with whatever is deleted to stop one.
            steps.before_any_stop.push(noted);
            before.push(noted);
        }
    }
    let step = Step::writing(crd.object, slot, Mutation::set(patch, &body));
    let step = steps.add(step.shown(Action::Repair, "its conversion webhook is switched off, as its backend goes"));
    steps.barrier(&before, &[step], Priority::Required);
}

/// Whether objects have joined the plan more than once, and hold it up by themselves. While an older
/// object awaits its cleanup, that cleanup may need to make some.
fn are_newcomers_all_that_is_left(fates: &Fates) -> bool {
    let Some(record) = fates.intent.record else { return false };
    let is_older = |node: &Node| fates.intent.member(node).is_some_and(|member| !member.is_late);
    let older_are_done = || !fates.with_role(Role::is_resource).iter().any(|node| is_older(node) && node.is_held());
    (record.reached(Milestone::Joined) || record.reached(Milestone::CleanedUp))
        && (!fates.is_cleaning_up || older_are_done())
}

fn has_newcomers<'a>(fates: &Fates<'a>, crd: Node<'a>) -> bool {
    let is_new = |node: Node<'a>| fates.intent.member(&node).is_none() && fates.role(node) == Some(Role::Resource);
    let was_refused = fates.intent.history.failures.get(&crd.uid).is_some_and(|it| it.action == Some(Action::Seal));
    !crd.is_terminating() && !was_refused && fates.index.instances(crd).any(is_new)
}

/// With this rule a CRD refuses creates, while lists, patches and deletes work.
fn seal<'a>(fates: &Fates<'a>, crd: Node<'a>, steps: &mut Steps<'a>) {
    let rule =
        json!({"rule": "oldSelf.hasValue()", "optionalOldSelf": true, "message": "teardown is removing this kind"});
    let body = fates.index.body(crd);
    let mut versions = body["spec"]["versions"].clone();
    let schemas =
        versions.as_array_mut().into_iter().flatten().filter_map(|it| it.pointer_mut("/schema/openAPIV3Schema"));
    for schema in schemas.filter_map(Value::as_object_mut) {
        if let Value::Array(rules) = schema.entry("x-kubernetes-validations").or_insert(json!([]))
            && !rules.contains(&rule)
        {
            rules.push(rule.clone());
        }
    }
    if versions != body["spec"]["versions"] {
        let mutation = Mutation::set(json!({"spec": {"versions": versions}}), &body);
        let step = Step::writing(crd.object, early(fates, Stage::Repair), mutation);
        steps.add(step.shown(Action::Seal, "new objects of it keep arriving, so it is made to refuse them"));
    }
}
