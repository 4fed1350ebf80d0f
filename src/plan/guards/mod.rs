//! The checks that keep the promises. Each reads the fates and returns blockers and warnings, by name.

mod backends;
mod cascades;
mod cleanups;
mod cluster;
mod edits;
mod finalizers;
mod namespaces;
mod notices;
mod put_back;
mod request;
mod sharing;
mod unmatched;
mod users;
mod visibility;

pub use cluster::wrong_cluster;

use super::{decide::Fates, findings::Findings};

type Guard = fn(&Fates) -> Findings;

/// Their findings are shown in this order.
const GUARDS: &[Guard] = &[
    request::unknown_profiles,
    request::unknown_kinds,
    request::unused_exceptions,
    unmatched::parts,
    request::faulty_profiles,
    request::size,
    edits::allowed,
    edits::of_profiles,
    edits::hand_over,
    edits::lossy_conversions,
    namespaces::protected_by_name,
    cluster::own_footing,
    cleanups::terminating_crds_that_stay,
    put_back::owners_of_install,
    backends::webhooks_that_stay,
    visibility::unreadable_kinds,
    visibility::stale_discovery,
    visibility::unreadable_inventories,
    visibility::unreadable_managers,
    visibility::namespaces_that_would_hang,
    visibility::objects_without_uid,
    sharing::second_installs,
    sharing::needed_elsewhere,
    users::in_use,
    users::owners_of_users,
    users::mounted_claims,
    backends::policy_parameters,
    backends::conversions_that_stay,
    cleanups::suspended_by_user,
    put_back::owners_of_resources,
    put_back::manager_marks,
    cleanups::controllers_that_run_on,
    cascades::beyond_named_objects,
    cascades::onto_what_must_stay,
    cascades::onto_volumes,
    cascades::onto_managers_outside,
    cascades::container_contents,
    namespaces::listed_contents,
    namespaces::destruction_outside,
    namespaces::unknown_finalizers,
    finalizers::unknown_on_targets,
    finalizers::unknown_on_bystanders,
    cluster::what_stays_outside,
    cluster::waits,
    notices::no_controller,
    notices::unseen_volumes,
    notices::costs,
    notices::helm_records_that_stay,
    finalizers::awaited,
    notices::abandoned_kinds,
    notices::objects_at_risk,
    notices::cleanups_that_cannot_run,
];

pub fn check(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    GUARDS.iter().for_each(|guard| findings.extend(guard(fates)));
    findings
}

#[cfg(test)]
mod tests;
