//! Each saved object as it would be without the teardown's changes.

use std::{collections::HashMap, sync::Arc};

use super::{Restoration, about};
use crate::{
    api::Reason,
    index::Index,
    model::{
        Crd, Kind, Mutation, Obj, Object, builtin,
        json::{is_in_effect, parse},
    },
    record::Role,
    restore::{Backup, backup::Saved},
};

/// Leaves out, and reports, those whose kind is gone or about which something cannot be read.
pub fn read(index: &Index, backup: &Backup, plan: &mut Restoration) -> Vec<(Obj, Role)> {
    let crds = backup.objects.iter().filter(|saved| saved.id.group_kind() == builtin::CRD);
    let crds = crds.filter_map(|crd| parse::<Crd>(&crd.body)).filter(Crd::is_established);
    let defined: Vec<_> = crds.map(|crd| crd.kind()).collect();
    let edits = index
        .catalog
        .iter()
        .flat_map(|(_, profile)| &profile.kinds)
        .flat_map(|rule| rule.edits.iter().map(move |it| (rule, it)));
    let arming: Vec<_> = edits.filter(|(_, edit)| edit.destroys_data).collect();
    let (mut kinds, mut originals) = (HashMap::new(), Vec::new());
    for Saved { id, role, body, first_body } in &backup.objects {
        if plan.is_unread(index.snapshot, id, [id.group_kind()]) {
            continue;
        }
        // Each kind is addressed at the version that its objects were saved in.
        let kind = kinds.entry((&id.api_version, &id.kind)).or_insert_with(|| {
            let served = index.kinds_named(&id.kind).map(|kind| &kind.listing.kind);
            let kind = served.chain(&defined).find(|kind| kind.group_kind() == id.group_kind())?;
            Some(Arc::new(Kind { version: id.version().into(), ..Kind::clone(kind) }))
        });
        let Some(object) = kind.as_ref().and_then(|kind| Object::from_metadata(kind, body).ok()) else {
            plan.lost.push(about(id, Reason::UnknownKind, "its kind is no longer served", ""));
            continue;
        };
        let mut object = Object { body: Some(body.clone()), ..object };
        // The garbage collector detaches an object from an owner that we delete without its dependents.
        let mut owners = Object::from_metadata(&object.kind, first_body).map(|first| first.owners).unwrap_or_default();
        owners.retain(|owner| backup.holds(&owner.uid));
        for undo in backup.undos(&id.uid).map(|change| &change.undo).chain([&Mutation::AddOwners(owners)]) {
            if let Some(patch) = undo.merge_patch(&object) {
                object = object.patched(&patch);
            }
        }
        for (_, edit) in arming.iter().filter(|(rule, _)| rule.matches.matches(&object.kind)).collect::<Vec<_>>() {
            let body = object.parse().unwrap_or_default();
            if is_in_effect(&edit.set, &body) && edit.filter()(&body) != Ok(false) && index.by_uid(&id.uid).is_none() {
                object = object.patched(&edit.disarming());
                plan.notes.push(format!(
                    "{object} comes back without {}, because with that setting {}.",
                    edit.set, edit.effect
                ));
            }
        }
        let crd = object.kind.group.contains('.').then_some(builtin::CRD);
        if !plan.is_unread(index.snapshot, id, object.owners.iter().map(|owner| owner.group_kind()).chain(crd)) {
            originals.push((Arc::new(object), *role));
        }
    }
    originals
}
