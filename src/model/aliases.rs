//! Some APIs serve another kind's objects again, as OpenShift serves each Namespace as a Project.
//! Deleting either deletes both, so a plan must see only one.

use std::collections::{HashMap, HashSet};

use super::{Listing, Object, Uid, builtin};

/// A kind that only shows the objects of another.
pub struct Alias<'a> {
    pub listing: &'a Listing,
    pub original: &'a Listing,
    /// The UIDs under which it shows them, where those are not their own.
    pub uids: Vec<(Uid, Uid)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Sign<'a> {
    Uid(&'a Uid),
    /// No two writes to one etcd have the same version, so this holds where the UID is rewritten.
    Version {
        kind: &'a str,
        namespace: &'a str,
        version: &'a str,
        created: i64,
    },
}

fn signs(object: &Object) -> Vec<Sign<'_>> {
    let version = object.resource_version.trim_end_matches('/');
    let created = object.created.map_or(0, |at| at.as_second());
    let (kind, namespace) = (&*object.kind.kind, &*object.namespace);
    let mut signs = vec![Sign::Uid(&object.uid)];
    if !version.is_empty() {
        signs.push(Sign::Version { kind, namespace, version, created });
    }
    signs
}

/// Built-in kinds are the originals, then those of CRDs, then those with one object to a UID.
fn rank(listing: &Listing) -> (bool, bool, bool, usize) {
    let kind = &listing.kind;
    let repeats_uids =
        || listing.objects.iter().map(|it| &it.uid).collect::<HashSet<_>>().len() < listing.objects.len();
    (
        !builtin::is_built_in_group(&kind.group),
        kind.is_aggregated,
        kind.is_aggregated && repeats_uids(),
        kind.kind.len(),
    )
}

pub fn find<'a>(listings: impl Iterator<Item = &'a Listing>) -> Vec<Alias<'a>> {
    let mut listings: Vec<_> = listings.filter(|listing| !listing.objects.is_empty()).collect();
    let suspects = listings.iter().filter(|listing| listing.kind.is_aggregated).flat_map(|listing| &listing.objects);
    let mut originals: HashMap<Sign, Option<(&Listing, &Uid)>> =
        suspects.flat_map(|object| signs(object)).map(|sign| (sign, None)).collect();
    if originals.is_empty() {
        return Vec::new();
    }
    listings.sort_by_cached_key(|listing| rank(listing));

    let mut aliases = Vec::new();
    for listing in listings {
        let original_of = |object: &'a Object| signs(object).iter().find_map(|sign| *originals.get(sign)?);
        let suspects = if listing.kind.is_aggregated { &listing.objects[..] } else { &[] };
        let doubles: Vec<_> = suspects.iter().filter_map(|object| Some((&object.uid, original_of(object)?))).collect();
        if let Some(&(_, (original, _))) = doubles.first() {
            let rewritten = doubles.iter().filter(|(shown, (_, own))| shown != own);
            let uids = rewritten.map(|&(shown, (_, own))| (shown.clone(), own.clone())).collect();
            aliases.push(Alias { listing, original, uids });
            continue;
        }
        for object in &listing.objects {
            for sign in signs(object) {
                if let Some(original) = originals.get_mut(&sign) {
                    original.get_or_insert((listing, &object.uid));
                }
            }
        }
    }
    aliases
}

#[cfg(test)]
mod tests;
