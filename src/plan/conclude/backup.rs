//! What the record must gain before the plan may write.

use std::collections::BTreeMap;

use crate::{
    api::NamespacePolicy,
    index::{Node, references, webhooks},
    model::{Mutation, Obj, Uid, Work, builtin},
    plan::{
        decide::Fates,
        fate::Strength,
        finalizers,
        order::Graph,
        step::{Stage, first_stage, is_lasting},
    },
    record::{Role, Spared},
};

/// An object that the record lacks, or holds in an older state.
#[derive(Debug)]
pub struct Unsaved {
    pub object: Obj,
    pub role: Role,
    pub has_own_finalizer: bool,
    /// Otherwise only its role is noted.
    pub with_body: bool,
}

/// With `is_moving`, the objects that changed since they were saved are saved again in one go, just
/// before the stage that deletes them. Otherwise that is left until each one's own deletion.
pub fn unsaved<'a>(fates: &Fates<'a>, graph: &Graph<'a>, is_moving: bool) -> Vec<Unsaved> {
    let intent = fates.intent;
    let stage = first_stage(&graph.steps);
    let is_next = |node| graph.removal_of.get(&node).is_some_and(|&step| Some(graph.steps[step].stage) == stage);
    let saves_again = is_moving && stage >= Some(Stage::Remove);

    let going =
        fates.all_going().map(|(node, going)| (node, if is_lasting(&node) { going.role } else { Role::Plumbing }));
    let supplied = fates.suppliers.keys().copied().filter(|&it| it.is(builtin::NODE) && !fates.goes(it));
    let at_risk = at_risk(fates).into_keys().chain(supplied).map(|node| (node, Role::AtRisk));
    let mut unsaved = Vec::new();
    for (node, role) in going.chain(at_risk) {
        let is_worth_saving = || is_worth_saving(fates, node);
        let with_body = match intent.member(&node) {
            None if role == Role::Plumbing && fates.role(node) == Some(Role::Content) && !is_worth_saving() => continue,
            None => is_worth_saving(),
            Some(member) if member.role != role && (role == Role::Inventory || member.role == Role::AtRisk) => false,
            Some(_)
                if saves_again
                    && is_next(node)
                    && intent.record.is_some_and(|it| it.needs_to_save(&node))
                    && is_worth_saving() =>
            {
                true
            }
            Some(_) => continue,
        };
        if with_body {
            fates.index.want(node);
        }
        // A cascade's objects look different once their cause has gone, but are what they were.
        let role = match intent.member(&node) {
            Some(member) if with_body => member.role,
            _ => role,
        };
        let has_own_finalizer = node.finalizers.iter().any(|it| finalizers::is_operators(fates, node, it));
        unsaved.push(Unsaved { object: node.object.clone(), role, has_own_finalizer, with_body });
    }
    unsaved
}

/// What Kubernetes would make again by itself is not saved, unless someone has written to it.
fn is_worth_saving<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    let index = fates.index;
    if node.is(builtin::ENDPOINTS) {
        let service = index.find(builtin::SERVICE, &node.namespace, &node.name);
        return service.is_none_or(|service| webhooks::pod_selector(index, service).is_none());
    }
    if node.is(builtin::SERVICE_ACCOUNT) && builtin::is_namespace_default(&node) {
        return !index.is_blank_account(node);
    }
    is_lasting(&node) || index.owners(node).any(|owner| index.is_custom(owner))
}

/// Each object that stays unless a cleanup deletes it, and the object of that cleanup.
fn at_risk<'a>(fates: &Fates<'a>) -> BTreeMap<Node<'a>, Node<'a>> {
    let mut at_risk = BTreeMap::new();
    for (cause, _) in fates.all_going().filter(|&(cause, _)| fates.cleans_up(cause)) {
        let reached = references::at_risk_from_cleanup(fates.index, cause).into_iter();
        at_risk.extend(reached.filter(|&node| !fates.goes(node) && is_lasting(&node)).map(|node| (node, cause)));
    }
    at_risk
}

/// We never write to what a deletion takes along, so that is saved again with the deletion itself.
pub fn note_what_deletions_take<'a>(fates: &Fates<'a>, graph: &mut Graph<'a>) {
    for (node, cause) in std::mem::take(&mut graph.taken_along).into_iter().chain(at_risk(fates)) {
        if let Some(&step) = graph.removal_of.get(&cause)
            && let Work::Write(Mutation::Delete(deletion)) = &mut graph.steps[step].work
            && is_worth_saving(fates, node)
            // The last look into a target namespace saves all of that at once.
            && fates.namespace_around(node) != Some(cause)
        {
            deletion.takes.push(node.object.clone());
        }
    }
}

pub fn newly_spared(fates: &Fates) -> Vec<(Uid, Spared)> {
    let intent = fates.intent;
    let mut spared: Vec<_> = fates.exempt.iter().map(|&node| (node, Spared::Exempt)).collect();
    if !intent.cleans_up && intent.namespace_policy != NamespacePolicy::Keep {
        let at_home = fates.made.iter().filter(|node| Some(&*node.namespace) == intent.install_namespace());
        spared.extend(at_home.map(|&node| (node, Spared::Made)));
    }
    // Whether a namespace is empty is decided afresh to the last.
    for (node, stay) in
        fates.all_staying().filter(|(it, stay)| !it.is(builtin::NAMESPACE) && stay.strength > Strength::Unproven)
    {
        let why = stay.why.clone();
        spared.push((node, if fates.operator.crds.contains(&node) { Spared::KeptCrd(why) } else { Spared::Kept(why) }));
    }
    let is_recorded = |(node, why): &(Node, Spared)| {
        intent.record.and_then(|record| record.spared.get(&node.uid)).is_some_and(|recorded| recorded.contains(why))
    };
    spared.into_iter().filter(|it| !is_recorded(it)).map(|(node, why)| (node.uid.clone(), why)).collect()
}
