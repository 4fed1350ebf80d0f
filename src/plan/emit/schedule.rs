//! In which stage each object goes.

use std::collections::HashMap;

use crate::{
    api::Phase,
    index::{Node, references, webhooks},
    model::builtin,
    plan::{
        decide::Fates,
        disposal::{Disposals, Method},
        pause::controllers::stops_by_deletion,
        step::{Slot, Stage},
    },
    record::Role,
};

pub struct Schedule<'a> {
    slots: HashMap<Node<'a>, Slot>,
}

impl<'a> Schedule<'a> {
    /// One that is only taken along goes with whatever takes it.
    pub fn of(fates: &Fates<'a>, disposals: &Disposals<'a>) -> Self {
        let going = || fates.all_going().map(|(node, _)| node);
        let mut slots: HashMap<_, _> =
            going().filter_map(|node| Some((node, own_slot(fates, disposals, node)?))).collect();
        let count = going().count();
        for node in going() {
            let causes = std::iter::successors(Some(node), |&it| fates.taken_by(it));
            let chain: Vec<_> = causes.take(count).take_while(|it| !slots.contains_key(it)).collect();
            let Some(&last) = chain.last() else { continue };
            let slot = fates.taken_by(last).and_then(|cause| slots.get(&cause).copied()).unwrap_or_else(|| {
                // Under Orphan, such a Pod is a controller whose owner has gone.
                let is_controller =
                    node.is(builtin::POD) && !fates.intent.cleans_up && !fates.intent.removes_namespaces();
                if is_controller {
                    early(fates, Stage::Stop)
                } else {
                    (resource_stage(fates), Phase::DeletingResources)
                }
            });
            slots.extend(chain.into_iter().map(|node| (node, slot)));
        }
        Self { slots }
    }

    pub fn slot(&self, node: Node<'a>) -> Slot {
        self.slots.get(&node).copied().unwrap_or((Stage::Remove, Phase::ReleasingNamespace))
    }
}

/// A stage before `Remove`, with the phase that it is reported as.
pub fn early(fates: &Fates, stage: Stage) -> Slot {
    (
        stage,
        if stage == Stage::Stop && fates.intent.cleans_up {
            Phase::DeletingResources
        } else {
            Phase::SuspendingSources
        },
    )
}

/// Target namespaces go in one stage with their contents, so that none waits for another.
fn resource_stage(fates: &Fates) -> Stage {
    if fates.is_cleaning_up || fates.intent.removes_namespaces() { Stage::Finalize } else { Stage::Remove }
}

/// Whether we only wait for this object. What a namespace would take is deleted first if it has a cleanup.
pub fn is_taken_along<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    fates.going(node).is_some_and(|going| {
        going.is_removed_by_others() && !(going.role == Role::Content && node.is_held() && fates.is_cleaning_up)
    })
}

fn own_slot<'a>(fates: &Fates<'a>, disposals: &Disposals<'a>, node: Node<'a>) -> Option<Slot> {
    let index = fates.index;
    if is_taken_along(fates, node) {
        return None;
    }
    let draining = if node.is_held() { Phase::DrainingFinalizers } else { Phase::DeletingResources };
    let follows_a_stop = || references::followed(index, node).into_iter().any(|it| stops_by_deletion(fates, it));
    Some(match fates.role(node)? {
        Role::Content => (Stage::Finalize, draining),
        Role::Namespace if fates.intent.removes_namespaces() => (Stage::Finalize, Phase::ReleasingNamespace),
        Role::Namespace => (Stage::Namespace, Phase::ReleasingNamespace),
        // A root's controller would make its CRD again, so that CRD goes after the root.
        Role::Crd if index.owners(node).all(|it| fates.role(it) != Some(Role::Root)) => {
            (Stage::Remove, Phase::DeletingCRDs)
        }
        Role::Install if node.is_any(&builtin::BACKEND_CALLERS) => {
            early(fates, if can_only_block(fates, node) { Stage::Repair } else { Stage::Stop })
        }
        // A policy would refuse writes once its parameters have gone.
        Role::Install if node.is_any(&builtin::POLICY_BINDINGS) && !index.body(node)["spec"]["paramRef"].is_null() => {
            early(fates, if fates.is_cleaning_up { Stage::Suspend } else { Stage::Stop })
        }
        _ if stops_by_deletion(fates, node) => early(fates, Stage::Stop),
        Role::Root if follows_a_stop() => early(fates, Stage::Stop),
        role if role.is_install() => (Stage::Remove, Phase::ReleasingNamespace),
        _ if disposals.method(node) == Method::Swept => (Stage::Remove, Phase::DeletingResources),
        _ => (resource_stage(fates), draining),
    })
}

/// A webhook with a dead backend goes before anything else is tried, unless its operator has made it again.
fn can_only_block(fates: &Fates, node: Node) -> bool {
    let history = fates.intent.history;
    let is_dead = |caller: &webhooks::Caller| {
        history.dead_webhooks.contains(&caller.name)
            || caller.service.as_ref().is_some_and(|it| webhooks::is_dead(fates.index, it))
    };
    webhooks::callers(fates.index, node).iter().any(is_dead) && !history.repaired.contains(&node.name)
}
