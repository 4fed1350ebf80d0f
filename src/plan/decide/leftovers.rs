//! What an operator made for itself. Webhooks may join after the start, since a running operator makes them again.

use super::Fates;
use crate::{
    api::is_part_of_teardown,
    index::{
        webhooks::{self, Caller},
        workloads,
    },
    model::{Release, ServiceRef, builtin},
    plan::fate::Evidence,
    record::Role,
};

pub fn take(fates: &mut Fates) {
    let Fates { index, intent, .. } = *fates;
    let live = index.of(builtin::SERVICE).filter(|&node| fates.role(node) == Some(Role::Install));
    let gone = (intent.members().filter(|member| member.role == Role::Install).map(|member| &member.id))
        .filter(|id| id.group_kind() == builtin::SERVICE && index.lacks(builtin::SERVICE, &id.namespace, &id.name));
    let names =
        live.map(|node| (&node.object.namespace, &node.object.name)).chain(gone.map(|id| (&id.namespace, &id.name)));
    fates.operator.services =
        names.map(|(namespace, name)| ServiceRef { namespace: namespace.clone(), name: name.clone() }).collect();

    for node in index.of_any(&builtin::BACKEND_CALLERS).filter(|node| !is_part_of_teardown(node)) {
        let callers = webhooks::callers(index, node);
        let calls_only_install = !callers.is_empty() && callers.iter().all(|caller| calls_install(fates, caller));
        if calls_only_install && node.annotations.get(Release::KEEP).is_none() && fates.why_kept(node).is_none() {
            let calls_a_service =
                callers.iter().flat_map(|it| &it.service).any(|it| fates.operator.services.contains(it));
            fates.take(
                node,
                Role::Install,
                if calls_a_service { Evidence::CallsInstall } else { Evidence::CallsNothing },
            );
        }
    }
    if intent.has_started() {
        return;
    }
    for lease in workloads::leases_held_by(index, &fates.controllers()) {
        if !is_part_of_teardown(&lease) && fates.why_kept(lease).is_none() {
            fates.take(lease, Role::Install, Evidence::HeldByController);
        }
    }
}

/// Whether it calls one of the install's Services, or a missing one for the operator's groups and their
/// subgroups alone.
pub fn calls_install(fates: &Fates, caller: &Caller) -> bool {
    let Some(service) = &caller.service else { return false };
    let is_operators = |group: &String| {
        let mut parents = std::iter::successors(Some(&**group), |group| Some(group.split_once('.')?.1));
        let has_crds = |group: &str| fates.index.kinds_in(group).iter().any(|kind| kind.is_custom);
        // A subgroup with CRDs of its own may be another product's.
        let nearest = parents.find(|group| fates.operator.groups.contains(group) || has_crds(group));
        let is_at_home = fates.intent.install().is_some_and(|install| install.is_home(&service.namespace));
        let groups = if is_at_home { &fates.operator.groups } else { &fates.operator.whole_groups };
        nearest.is_some_and(|group| groups.contains(group)) || fates.intent.names_group(group)
    };
    fates.operator.services.contains(service)
        || (webhooks::is_missing(fates.index, service)
            && !caller.groups.is_empty()
            && caller.groups.iter().all(is_operators))
}
