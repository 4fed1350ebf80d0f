//! What a manager's controller deletes as it finalizes that manager.

use serde_json::Value;

use super::{Fates, fates::Inventory, protection::why_spared};
use crate::{
    api::{is_part_of_teardown, profile::Manages},
    index::{Node, gitops, helm, references},
    model::builtin,
    profiles::path::holds,
    record::{Action, Role},
};

pub struct Pruning<'a> {
    pub inventory: Inventory<'a>,
    pub reasons_to_stay: Vec<(Node<'a>, String)>,
}

/// A manager's controller prunes its inventory, unless that would reach something that must stay or
/// must go in order. Then the manager is suspended and we delete for it.
pub fn of<'a>(fates: &Fates<'a>, manager: Node<'a>) -> Option<Pruning<'a>> {
    let index = fates.index;
    // What a manager owns is left to garbage collection.
    let manages = index.known(manager).manages.filter(|manages| !manages.by_owner && fates.cleans_up(manager))?;
    let by_us = fates.intent.we_did(&manager, Action::Suspend);
    if !will_prune(fates, manager, manages, by_us) {
        return None;
    }
    let applied = gitops::applied(index, manager);
    let (mut pruned, mut spared, mut reasons_to_stay) = (Vec::new(), Vec::new(), Vec::new());
    for (node, doubt) in prunable(fates, manager, manages, &applied) {
        let why = doubt.or_else(|| if fates.goes(node) { None } else { why_spared(fates, node) });
        let why = why.filter(|_| fates.namespace_around(node).is_none() || fates.exempt.contains(&node));
        let Some(why) = why else {
            pruned.push(node);
            continue;
        };
        spared.push(node);
        if Some(node) != fates.install_namespace() {
            reasons_to_stay.push((node, why));
        }
    }

    let applies_target = applied.objects.iter().any(|&node| fates.role(node).is_some_and(Role::is_target));
    let needs: Vec<_> =
        references::declared(index, manager, |rule| rule.needed).iter().filter_map(|it| it.to).collect();
    let undermines_itself = pruned
        .iter()
        .any(|node| needs.contains(node) || (node.is(builtin::NAMESPACE) && node.name == manager.namespace));
    let has = |kinds: &[_]| pruned.iter().any(|node| node.is_any(kinds));
    let has_claims_and_their_driver = has(&[builtin::CLAIM]) && has(&[builtin::CSI_DRIVER, builtin::STORAGE_CLASS]);
    let needs_order =
        manages.takeover_skips.is_none() && (has_claims_and_their_driver || pruned.iter().any(|node| node.is_held()));
    let is_taken_over = by_us || !spared.is_empty() || applies_target || undermines_itself || needs_order;
    if is_taken_over
        && let Some(storage) = gitops::helm_storage_namespace(index, manager)
        && let Some(release) = pruned.iter().find_map(|node| helm::release_of(node.object))
        && !applied.objects.iter().any(|node| is_part_of_teardown(node))
    {
        pruned.extend(helm::records(index, release.name, &storage));
    }
    Some(Pruning { inventory: Inventory { pruned, spared, is_taken_over }, reasons_to_stay })
}

fn will_prune<'a>(fates: &Fates<'a>, manager: Node<'a>, manages: &Manages, is_suspended_by_us: bool) -> bool {
    let switch = fates.index.known(manager).suspend.filter(|switch| switch.stops_cleanup());
    let body = fates.index.body(manager);
    let is_suspended_by_user = !is_suspended_by_us && switch.is_some_and(|switch| switch.is_on(&body));
    !is_suspended_by_user && holds(&manages.prunes_when, &body) && fates.role(manager) != Some(Role::Recreated)
}

/// What the manager's controller might prune, each with the reason to doubt that, if there is one.
fn prunable<'a>(
    fates: &Fates<'a>,
    manager: Node<'a>,
    manages: &Manages,
    applied: &gitops::Applied<'a>,
) -> Vec<(Node<'a>, Option<String>)> {
    let index = fates.index;
    let storage = gitops::helm_storage_namespace(index, manager);
    let objects = match &storage {
        Some(storage) if applied.by_marks => helm::confirmed(index, applied.objects.clone(), storage),
        _ => applied.objects.clone(),
    };
    // A label on an object that an inventory should list, and does not, may have been copied.
    let may_be_copies =
        applied.by_marks && storage.is_none() && manages.inventory.is_some() && manages.name_label.is_some();
    let (mut subject, mut prunable) = (Value::from_iter([("manager", index.body(manager))]), Vec::new());
    for node in objects.into_iter().filter(|&node| node != manager) {
        let mut outline = node.outline();
        ["apiVersion", "kind", "metadata"].into_iter().for_each(|key| subject[key] = outline[key].take());
        if !gitops::is_marked_by(node, manager, manages) || holds(&manages.spares, &subject) {
            continue;
        }
        let doubt = if fates.role(node).is_some_and(Role::is_target) {
            None
        } else if holds(&manages.may_spare, &subject) {
            Some(format!("{manager} might not prune it, or only once someone approves"))
        } else {
            may_be_copies.then(|| format!("it has the labels of {manager}, but is not in its inventory"))
        };
        prunable.push((node, doubt));
    }
    prunable
}
