//! What an operator made for itself. These may join after the start, since a running operator makes them again.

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
            fates.take(node, Role::Install, Evidence::CallsInstall);
        }
    }
    for lease in workloads::leases_held_by(index, &fates.controllers()) {
        if intent.is_planned(&lease) && !is_part_of_teardown(&lease) && fates.why_kept(lease).is_none() {
            fates.take(lease, Role::Install, Evidence::HeldByController);
        }
    }
}

/// Whether it calls one of the install's Services, or a missing one beside them for the operator's groups alone.
pub fn calls_install(fates: &Fates, caller: &Caller) -> bool {
    let Some(service) = &caller.service else { return false };
    let is_operators = |group: &String| fates.operator.groups.contains(&**group) || fates.intent.names_group(group);
    fates.operator.services.contains(service)
        || (Some(&*service.namespace) == fates.intent.install_namespace()
            && webhooks::is_missing(fates.index, service)
            && !caller.groups.is_empty()
            && caller.groups.iter().all(is_operators))
}
