//! Which changes to objects that still exist are taken back: those that are still as we left them.

use std::collections::HashSet;

use serde_json::json;

use super::{FIELD_TAKEN, Known, Restoration, Undo, Wave};
use crate::{
    index::Node,
    model::{
        FIELD_MANAGER, Kind, Mutation, Object, OwnerReference, Uid,
        json::{is_in_effect, merge, narrow},
        owners,
    },
    record::Action,
    restore::manifest::appliers,
};

pub fn add(known: &Known, plan: &mut Restoration) {
    let Known { index, backup, .. } = known;
    let mut changed: Vec<_> = backup.changes.values().filter_map(|changes| Some(&changes.first()?.id)).collect();
    changed.sort_by_key(|id| (&id.kind, &id.namespace, &id.name));
    for id in changed {
        if plan.is_unread(index.snapshot, id, [id.group_kind()]) {
            continue;
        }
        if let Some(node) = index.by_uid(&id.uid).filter(|node| !node.is_terminating()) {
            add_for(known, node, plan);
        }
    }

    let returning: HashSet<_> = plan.creations.values().flatten().map(|creation| &creation.object.uid).collect();
    plan.undos.retain(|undo| {
        let Mutation::AddOwners(owners) = &undo.mutation else { return true };
        let is_missing = |uid: &Uid| undo.object.owners.iter().all(|present| present.uid != *uid);
        owners.iter().any(|owner| plan.owners.get(&owner.uid).map_or(returning.contains(&owner.uid), is_missing))
    });
}

fn add_for<'a>(known: &Known<'_, 'a>, node: Node<'a>, plan: &mut Restoration) {
    let Known { index, backup, .. } = known;
    let (mut state, mut last_patch) = (Object::clone(&node), Wave::Namespaces);
    for change in backup.undos(&node.uid) {
        let mut wave = match change.action {
            Action::Seal => Wave::Definitions,
            // A manager that resumed sooner would race us to put things back.
            Action::Stop | Action::Suspend => Wave::Controllers,
            Action::Repair => Wave::BackendCallers,
            _ => Wave::Objects,
        };
        let (mut applied, mut mutation) = (None, change.undo.clone());
        if let Mutation::AddOwners(owners) = &change.undo {
            plan.note_owners(known, &node, owners);
            plan.undos.extend(owners.iter().filter_map(|owner| renumbering(known, node, owner)));
        } else if let Mutation::MoveFields { from, to } = &change.undo {
            if owners::moved(index.field_owners(node), from, to).is_none() {
                continue;
            }
            // Putting the tool's marks back has just made them ours.
            let ours = json!({"manager": FIELD_MANAGER, "operation": "Update", "apiVersion": node.kind.api_version()});
            let ours = to.iter().cloned().map(|mut entry| {
                merge(&mut entry, &ours);
                entry
            });
            mutation = Mutation::MoveFields { from: from.iter().cloned().chain(ours).collect(), to: to.clone() };
        } else {
            if let Mutation::Patch { .. } = change.undo {
                index.want(node);
                // Each patch takes up where the one before it left off.
                wave = wave.max(last_patch);
            }
            let Some(patch) = change.undo.merge_patch(&state) else {
                if let (Mutation::Patch { set, was }, Some(body)) = (&change.undo, state.parse())
                    && !is_in_effect(&narrow(set, was, &body), &body)
                {
                    plan.overtake(&node, FIELD_TAKEN);
                }
                continue;
            };
            state = state.patched(&patch);
            if let Mutation::Patch { .. } = change.undo {
                last_patch = wave;
                // The saved appliers are still right only if our change was the only one since.
                let saved = backup.unpatched.get(&node.uid).filter(|saved| saved.generation + 1 == node.generation);
                applied = saved.and_then(|saved| appliers(&saved.body));
            }
        }
        let object = node.object.clone();
        plan.undos.push(Undo { object, action: change.action, mutation, appliers: applied, wave });
    }
}

/// An owner comes back at its first generation, and its controller may delete what it takes for another's.
fn renumbering(known: &Known, node: Node, owner: &OwnerReference) -> Option<Undo> {
    let (index, kind) = (known.index, Kind::new(owner.group_kind().group, "", &owner.kind, "", true));
    let old =
        known.backup.unpatched.get(&owner.uid).filter(|it| it.generation > 1 && index.by_uid(&owner.uid).is_none())?;
    let key = index.catalog.about(&kind).generation_annotation?;
    (node.annotations.get(key)? == old.generation.to_string()).then(|| Undo {
        object: node.object.clone(),
        action: Action::Edit,
        mutation: Mutation::set(json!({"metadata": {"annotations": {key: "1"}}}), &index.body(node)),
        appliers: None,
        wave: Wave::Objects,
    })
}
