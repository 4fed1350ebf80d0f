//! What must go ahead of a target namespace. The cascade gives it the rest, which stays to the last.

use super::{Fates, protection::why_namespace_is_protected};
use crate::{
    index::{Node, Nodes, serving::Serving, volumes},
    model::{ServiceRef, builtin},
    plan::{fate::Evidence, select::Selection},
    profiles::path::holds,
    record::Role,
};

pub fn decide<'a>(fates: &mut Fates<'a>, selection: &Selection<'a>) {
    selection.objections.iter().cloned().for_each(|(namespace, fate)| fates.propose(namespace, fate));
    for (&namespace, &evidence) in &selection.matched {
        if let Some(why) = why_namespace_is_protected(fates, namespace) {
            fates.keep(namespace, why);
        }
        fates.take(namespace, Role::Namespace, evidence);
        if fates.goes(namespace) {
            fates.namespaces.insert(&namespace.object.name, namespace);
            take_what_goes_first(fates, namespace);
        }
    }
    note_groups(fates);
    note_what_lives_inside(fates);
}

fn take_what_goes_first<'a>(fates: &mut Fates<'a>, namespace: Node<'a>) {
    let index = fates.index;
    let must_precede = |&node: &Node| {
        builtin::must_precede_namespace(&node)
            || index.known(node).cleans_up_unasked.iter().any(|when| holds(when, &index.body(node)))
            // Kubernetes would try these at a version that cannot be read.
            || index.kind_of(node).listing.fails_conversion
    };
    let mut first: Vec<_> =
        index.within(&namespace.name).filter(must_precede).map(|it| (it, Evidence::Precedes(namespace))).collect();
    if first.iter().any(|(node, _)| node.is(builtin::CLAIM)) {
        first.extend(
            volumes::users(index, &namespace.name).into_iter().map(|(claim, user)| (user, Evidence::Mounts(claim))),
        );
    }
    let owners_of = |&(node, _): &(Node<'a>, _)| {
        let inside = index.ancestors(node).into_iter().filter(move |owner| owner.namespace == namespace.name);
        inside.map(move |owner| (owner, Evidence::WouldRemake(node)))
    };
    first.extend(first.iter().flat_map(owners_of).collect::<Vec<_>>());

    for (node, evidence) in first {
        let is_collected = fates.intent.cleans_up && index.owners(node).any(|owner| owner.is_any(&builtin::WORKLOADS));
        if is_collected && !must_precede(&node) {
            continue;
        }
        fates.take(node, Role::Resource, evidence);
        if leaves_dependents(fates, node) {
            fates.orphaning.insert(node);
        }
    }
}

/// What an object owns may be the credential, or the server, that another's cleanup needs. But a
/// cleanup of its own may have to find by their owner any dependents that are more than settings.
fn leaves_dependents<'a>(fates: &Fates<'a>, node: Node<'a>) -> bool {
    let dependents = fates.index.dependents(node);
    let are_settings = || dependents.iter().all(|it| it.is_any(&[builtin::SECRET, builtin::CONFIG_MAP]));
    !dependents.is_empty()
        && !node.is_any(&builtin::WORKLOADS)
        && !fates.is_doomed(node)
        && (!node.is_held() || are_settings())
}

/// The record still knows the kinds of what has gone.
fn note_groups(fates: &mut Fates) {
    let Fates { index, intent, .. } = *fates;
    let present = fates.namespaces.keys().flat_map(|name| index.within(name)).filter(|&node| index.is_custom(node));
    let present = present.map(|node| (&*node.object.namespace, &*node.object.kind.group));
    let recorded = intent.members().map(|member| &member.id);
    let recorded = recorded.filter(|id| index.kind(id.group_kind()).is_some_and(|kind| kind.is_custom));
    fates.groups_inside = present.chain(recorded.map(|id| (&*id.namespace, id.group_kind().group))).collect();
}

/// What others may rely on. A namespace that is terminating cannot be kept for their sake.
fn note_what_lives_inside<'a>(fates: &mut Fates<'a>) {
    let index = fates.index;
    let is_inside = |&node: &Node<'a>| fates.namespace_around(node).is_some_and(|it| !it.is_terminating());
    let services = index.of(builtin::SERVICE).filter(is_inside);
    let services = services.map(|it| ServiceRef { namespace: it.namespace.clone(), name: it.name.clone() }).collect();
    let serving = Serving::new(index);
    let served = |crd| {
        let controllers: Nodes = serving.servers(crd).into_iter().map(|(workload, _)| workload).collect();
        (!controllers.is_empty() && controllers.iter().all(is_inside)).then_some((crd, controllers))
    };
    if index.of_any(&builtin::SERVERS).any(|workload| is_inside(&workload)) {
        fates.served = index.of(builtin::CRD).filter_map(served).collect();
    }
    fates.operator.services = services;
}
