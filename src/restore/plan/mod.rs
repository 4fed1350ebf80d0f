//! Backup and snapshot to the writes that put things back. Pure.

mod creations;
mod originals;
mod undos;

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{
    Backup,
    manifest::{gets_new_cluster_ip, is_restored_from},
};
use crate::{
    api::{Finding, Reason},
    index::{Index, Node},
    model::{GroupKind, Identity, Mutation, Obj, Object, OwnerReference, Snapshot, Uid, Wanted, builtin},
    profiles::Catalog,
    record::Action,
};

pub const FIELD_TAKEN: &str = "someone has since set what the teardown had changed, so that is left as it is";
pub const NAME_TAKEN: &str = "another object has its name now, and is left as it is";

/// Things come back in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wave {
    Namespaces,
    Definitions,
    Objects,
    Controllers,
    /// Webhooks and APIServices are last, since they would block writes until their backend runs.
    BackendCallers,
}

pub struct Creation {
    /// As it was, with its old UID.
    pub object: Obj,
    pub wave: Wave,
    /// The status that its controller needs, if any.
    pub status: Option<Value>,
    pub appliers: Option<Value>,
    /// What an earlier run made, but did not get to finish.
    pub made: Option<Obj>,
    pub has_new_crd: bool,
}

/// A write that takes back one of a teardown's changes.
pub struct Undo {
    /// One that exists, or one of the creations.
    pub object: Obj,
    /// That of the change.
    pub action: Action,
    /// It names owners by their old UIDs.
    pub mutation: Mutation,
    pub appliers: Option<Value>,
    pub wave: Wave,
}

#[derive(Default)]
pub struct Restoration {
    /// By wave, then by the depth of ownership.
    pub creations: BTreeMap<(Wave, usize), Vec<Creation>>,
    pub undos: Vec<Undo>,
    /// For each old owner that lives on or is back already, and is there to stay, the UID it has now.
    pub owners: HashMap<Uid, Uid>,
    /// How many objects of the record exist, and are left as they are.
    pub present: usize,
    /// What is left out on purpose.
    pub lost: Vec<Finding>,
    /// What cannot be as it was without overwriting what others have done since.
    pub overtaken: Vec<Finding>,
    /// What cannot be brought back yet.
    pub pending: Vec<Finding>,
    /// What cannot be judged, since something cannot be read.
    pub unread: BTreeMap<Uid, Finding>,
    /// What an earlier run made, and was changed as it was stored.
    pub altered: Vec<Finding>,
    pub notes: Vec<String>,
}

impl Restoration {
    pub fn creation_count(&self) -> usize {
        self.creations.values().map(Vec::len).sum()
    }

    /// Reports it if one of the kinds that decide this object's fate cannot be read.
    fn is_unread<'k>(
        &mut self,
        snapshot: &Snapshot,
        id: &Identity,
        kinds: impl IntoIterator<Item = GroupKind<'k>>,
    ) -> bool {
        let why = kinds.into_iter().find_map(|kind| match snapshot.listing(kind) {
            Some(listing) if listing.covers(&id.namespace) => None,
            Some(listing) => {
                let cause = listing.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
                Some(format!("{} cannot be listed{cause}", listing.kind.resource()))
            }
            None => snapshot.is_stale(kind.group).then(|| format!("{} is unavailable", kind.group)),
        });
        let Some(why) = why else { return false };
        self.unread.insert(id.uid.clone(), about(id, Reason::Unreadable, &why, "Make that work, and restore again"));
        true
    }

    /// Notes the owners that are there to stay. One that is going would take its dependent along.
    fn note_owners(&mut self, known: &Known, dependent: &Object, owners: &[OwnerReference]) {
        let Known { index, backup, successors } = known;
        for reference in owners {
            let Some(owner) = successors.get(&reference.uid).copied().or(index.by_uid(&reference.uid)) else {
                if !backup.holds(&reference.uid) {
                    self.overtake(dependent, &format!("its owner, the {} {}, is gone", reference.kind, reference.name));
                }
                continue;
            };
            match going_with(index, owner) {
                None => drop(self.owners.insert(reference.uid.clone(), owner.uid.clone())),
                // That owner is named in its own right.
                Some(going) if going == owner && backup.holds(&reference.uid) => {}
                Some(going) => {
                    let message = format!("it is left without its owner {owner}, since {going} is terminating");
                    let remedy = "Restore again once that is gone";
                    self.pending.push(Finding::about(dependent, Reason::WaitingFor, message, remedy));
                }
            }
        }
    }

    fn overtake(&mut self, object: &Object, why: &str) {
        self.overtaken.push(about(&object.identity(), Reason::Other, why, ""));
    }

    fn lose(&mut self, object: &Object, why: &str) {
        self.lost.push(about(&object.identity(), Reason::Other, why, ""));
    }
}

/// What is known before any write is planned.
struct Known<'k, 'a> {
    index: &'k Index<'a>,
    backup: &'k Backup,
    /// The objects that an earlier run made, by their old UIDs.
    successors: HashMap<Uid, Node<'a>>,
}

pub fn plan(backup: &Backup, snapshot: &Snapshot, catalog: &Catalog) -> Result<Restoration, Wanted> {
    let (index, mut plan) = (Index::new(snapshot, catalog), Restoration::default());
    let originals = originals::read(&index, backup, &mut plan);
    let made_earlier =
        |old: &Obj| Some((old.uid.clone(), namesake(&index, old).filter(|it| is_restored_from(it, old))?));
    let successors = originals.iter().filter_map(|(old, _)| made_earlier(old)).collect();
    let known = Known { index: &index, backup, successors };
    creations::add(&known, &originals, &mut plan);
    undos::add(&known, &mut plan);
    plan.notes.extend(backup.gaps.iter().map(|gap| format!("{gap}.")));
    if backup.ran_cleanups {
        plan.notes.push(
            "This teardown let controllers clean up. Cloud resources and data that they destroyed do not come back; \
             restored objects may make new, empty ones."
                .into(),
        );
    }
    if plan
        .creations
        .values()
        .flatten()
        .any(|creation| creation.made.is_none() && gets_new_cluster_ip(&creation.object))
    {
        plan.notes.push("Services get new cluster IPs.".into());
    }
    if plan.creations.values().flatten().any(|creation| creation.object.is_any(&builtin::WEBHOOKS)) {
        plan.notes
            .push("The webhooks come back last. Until their Pods are Ready, writes that they check may fail.".into());
    }
    index.require_all()?;
    Ok(plan)
}

fn namesake<'a>(index: &Index<'a>, saved: &Object) -> Option<Node<'a>> {
    index.find(saved.kind.group_kind(), &saved.namespace, &saved.name)
}

/// The terminating object that is about to take this one, which may be itself.
fn going_with<'a>(index: &Index<'a>, node: Node<'a>) -> Option<Node<'a>> {
    let with_containers =
        |node: Node<'a>| [Some(node), index.find(builtin::NAMESPACE, "", &node.namespace), index.crd_of(&node.kind)];
    [node].into_iter().chain(index.ancestors(node)).flat_map(with_containers).flatten().find(|it| it.is_terminating())
}

fn about(id: &Identity, reason: Reason, message: &str, remedy: &str) -> Finding {
    let Identity { api_version, kind, namespace, name, .. } = id.clone();
    Finding { api_version, kind, namespace, name, ..Finding::general(reason, message, remedy) }
}

#[cfg(test)]
mod tests;
