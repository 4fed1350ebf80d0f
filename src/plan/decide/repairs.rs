//! What a CRD that goes needs first, so that its objects can be read and released without losing a field.

use super::Fates;
use crate::{
    index::{IndexedKind, Node, webhooks, workloads},
    model::{ApiError, Crd},
    record::Role,
};

#[derive(Debug, PartialEq)]
pub enum Repair {
    /// Only at the storage version can objects be read with no conversion.
    ServeStorageVersion,
    SwitchOffConversion {
        /// Its backend is dead already, rather than about to be stopped.
        is_urgent: bool,
        precaution: Precaution,
    },
    /// Its objects can be read only through a webhook that does not answer.
    Impossible,
}

/// Without conversion, an object that is stored at another version loses fields.
#[derive(Debug, PartialEq)]
pub enum Precaution {
    None,
    /// While conversion still works, every object is stored again at the storage version.
    Rewrite,
    /// The objects can be read at this version alone, so that is how all of them are stored.
    StoreAt(String),
}

pub fn of<'a>(fates: &Fates<'a>, crd: Node<'a>) -> Option<Repair> {
    let index = fates.index;
    if fates.role(crd) != Some(Role::Crd) {
        return None;
    }
    let (kind, definition) = (index.defined_by(crd)?, index.parse::<Crd>(crd)?);
    let listing = kind.listing;
    let converts = definition.converts_by_webhook();
    if listing.error == Some(ApiError::NotServed) || (converts && !definition.serves(definition.storage_version())) {
        return Some(Repair::ServeStorageVersion);
    }
    if !converts || listing.error.as_ref().is_some_and(ApiError::is_forbidden) {
        return None;
    }

    // Cleanups must see their objects whole, and a controller that runs may yet bring its webhook up.
    let is_needed = fates.is_cleaning_up && fates.controllers().into_iter().any(|it| workloads::is_running(index, it));
    if listing.error.is_some() {
        let is_safe = !is_needed && !definition.may_hold_older_versions();
        let switch_off = Repair::SwitchOffConversion { is_urgent: true, precaution: Precaution::None };
        return Some(if is_safe { switch_off } else { Repair::Impossible });
    }
    let precaution = if listing.fails_conversion {
        Precaution::StoreAt(listing.kind.version.clone())
    } else if definition.may_hold_older_versions() && !listing.objects.is_empty() {
        Precaution::Rewrite
    } else {
        Precaution::None
    };
    let history = fates.intent.history;
    let has_failed = |node: Node| history.failures.get(&node.uid).is_some_and(|it| it.error.is_failed_conversion());
    let is_dead = listing.fails_conversion
        || definition.conversion_service().is_some_and(|service| webhooks::is_dead(index, service))
        || index.nodes_of(kind).any(has_failed);
    // A running operator may set its webhook again, so it is switched off early only once.
    let is_urgent = is_dead && !is_needed && !history.repaired.contains(&crd.name);
    Some(Repair::SwitchOffConversion { is_urgent, precaution })
}

/// Whether this kind cannot be listed now, but can be once the plan has repaired its CRD.
pub fn makes_readable<'a>(fates: &Fates<'a>, kind: &IndexedKind<'a>) -> bool {
    let repair = || of(fates, fates.index.crd_of(kind.definition())?);
    kind.listing.error.is_some() && repair().is_some_and(|repair| repair != Repair::Impossible)
}
