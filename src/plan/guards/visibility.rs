//! Unreadable is not empty: what cannot be listed blocks the plans that depend on it.

use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{IndexedKind, Node, gitops, rbac, references::Address, webhooks, workloads},
    model::{ApiError, Kind, Listing, builtin},
    plan::{
        decide::{
            Fates, cluster,
            namespace::stale_apis_that_stay,
            repairs::{self, Repair},
        },
        diagnose::refusals::switch_off_conversion,
        finalizers,
        findings::Findings,
    },
    record::{Member, Role},
    text::some_of,
};

pub fn unreadable_kinds(fates: &Fates) -> Findings {
    let (mut unrelated, mut findings) = (Vec::new(), Findings::default());
    for kind in fates.index.partly_read() {
        let resource = kind.definition().resource();
        if repairs::makes_readable(fates, kind) {
            findings.warnings.push(format!("The objects of {resource} join the plan once their CRD is repaired."));
        } else if depends_on(fates, kind) {
            fates.index.insist_on(kind.listing);
            block_on(fates, kind.listing, &mut findings);
        } else if fates.intent.decommissions() {
            findings.left.push(unseen_at_the_end(&kind.definition().kind));
        } else if kind.listing.error.is_some() {
            unrelated.push(resource);
        }
    }
    if !unrelated.is_empty() {
        findings
            .warnings
            .push(format!("{} cannot be listed, so the plan cannot show their objects.", some_of(unrelated)));
    }
    findings
}

/// An API may stop answering as its nodes go. By then nothing could clean up its objects anyway.
fn unseen_at_the_end(api: &str) -> Finding {
    let message = "it stopped answering as the nodes went, so any object that was made in it since is not cleaned up";
    Finding { kind: api.into(), ..Finding::general(Reason::Kept, message, "") }
}

fn depends_on<'a>(fates: &Fates<'a>, kind: &IndexedKind<'a>) -> bool {
    let (Fates { index, intent, .. }, listing) = (fates, kind.listing);
    let Listing { kind: definition, error, .. } = listing;
    if intent.removes_namespaces() {
        return namespaces_depend_on(fates, listing);
    }
    if intent.decommissions() {
        return !cluster::have_nodes_begun_to_go(fates)
            || intent.members().any(|member| member.id.group_kind() == definition.group_kind());
    }
    let mut named_in =
        intent.named_objects().iter().filter(|filter| filter.covers(kind)).map(|filter| filter.namespace());
    let is_needed = || {
        index.crd_of(definition).is_some_and(|crd| fates.goes(crd))
            || (definition.namespaced && !namespaces_to_delete(fates).is_empty())
            || intent.members().any(|member| member.id.group_kind() == definition.group_kind())
            || fates.all_going().any(|(node, _)| node.is(definition.group_kind()))
            || ([builtin::GATEWAY, builtin::GATEWAY_CLASS].contains(&definition.group_kind())
                && may_serve_gateways(fates))
    };
    if named_in.any(|namespace| namespace.is_none_or(|it| !listing.covers(it))) || (error.is_some() && is_needed()) {
        return true;
    }
    let is_broken = |error: &ApiError| {
        !error.is_forbidden()
            && (error.is_failed_conversion()
                || error.code() == Some(404)
                || definition.is_aggregated
                || has_backend(fates, definition))
    };
    if error.as_ref().is_some_and(is_broken) {
        return operator_writes(fates, &definition.group, Some(&definition.plural));
    }
    // Garbage collection sees what is only forbidden to us. Where objects are named, it can be told to orphan that.
    let is_forbidden = error.as_ref().is_none_or(ApiError::is_forbidden);
    let is_at_risk = |node: Node<'a>| listing.may_hide_dependents_of(&node) && (fates.cleans_up(node) || !is_forbidden);
    intent.removes_install() || fates.all_going().any(|(node, _)| is_at_risk(node))
}

/// A namespace that is terminating is emptied whatever we can see, and says by itself what fails.
fn namespaces_depend_on(fates: &Fates, listing: &Listing) -> bool {
    let Listing { kind, error, .. } = listing;
    let is_forbidden = error.as_ref().is_none_or(ApiError::is_forbidden);
    if !kind.namespaced {
        let is_in_plan = |member: &Member| member.id.group_kind() == kind.group_kind();
        let has_claims = || fates.index.of(builtin::CLAIM).any(|claim| fates.goes(claim));
        return !is_forbidden
            && (fates.intent.members().any(is_in_plan) || (kind.group_kind() == builtin::VOLUME && has_claims()));
    }
    let is_beyond_tenants = is_forbidden && builtin::BEYOND_TENANTS.contains(&kind.group_kind());
    !is_beyond_tenants && namespaces_to_delete(fates).iter().any(|namespace| !listing.covers(&namespace.name))
}

/// Then Gateways that cannot be read may be its users.
fn may_serve_gateways(fates: &Fates) -> bool {
    fates.index.of(builtin::GATEWAY_CLASS).any(|class| fates.goes(class))
        || !rbac::rights_of(fates.index, builtin::GATEWAY.group, "gateways", |workload| fates.goes(workload)).is_empty()
}

fn has_backend(fates: &Fates, kind: &Kind) -> bool {
    let service = fates.index.find(builtin::API_SERVICE, "", &format!("{}.{}", kind.version, kind.group));
    service.is_some_and(|service| webhooks::callers(fates.index, service).iter().any(|caller| caller.service.is_some()))
}

/// A broken API is unrelated unless the operator may have made objects in it. Those could not be
/// detached, and would be collected once it works again.
fn operator_writes(fates: &Fates, group: &str, plural: Option<&str>) -> bool {
    let index = fates.index;
    let writers = rbac::writers(index, group, plural);
    if writers.is_empty() {
        return false;
    }
    let (kinds, install) = (fates.operator.kinds.iter().filter_map(|&kind| index.kind(kind)), fates.controllers());
    let controllers: Vec<_> = kinds.flat_map(|kind| workloads::controllers_of(index, kind, &install)).collect();
    writers.iter().any(|writer| controllers.contains(&writer.workload))
}

fn block_on(fates: &Fates, Listing { kind, error, .. }: &Listing, findings: &mut Findings) {
    let cause = error.as_ref().map_or("forbidden across the cluster".into(), ApiError::to_string);
    let message = format!("{} cannot be listed, so the plan could miss objects: {cause}", kind.resource());
    let crd = fates.index.crd_of(kind);
    let is_unconverted =
        fates.intent.removes_namespaces() && error.as_ref().is_some_and(ApiError::is_failed_conversion);
    if error.as_ref().is_none_or(ApiError::is_forbidden) {
        let verb = error.as_ref().and_then(ApiError::unauthorized).map_or("list", |(_, verb)| verb);
        findings.block_request(Reason::Forbidden, message, Remedy::grant(verb, &kind.group, &kind.plural, []));
        findings.wake_on_rights(fates.index);
    } else if let Some(crd) = crd.filter(|&crd| is_unconverted || repairs::of(fates, crd) == Some(Repair::Impossible)) {
        findings.block(crd, Reason::Unreadable, message, switch_off_conversion(crd));
    } else {
        findings.block_request(Reason::Unreadable, message, make_listing_work(kind));
    }
    crd.into_iter().for_each(|crd| findings.wake_on(crd));
}

fn make_listing_work(kind: &Kind) -> Remedy {
    Remedy::run("Fix whatever makes this command fail", [Command::kubectl(["get", &kind.resource(), "-A"])])
}

fn namespaces_to_delete<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    fates
        .index
        .of(builtin::NAMESPACE)
        .filter(|&namespace| fates.goes(namespace) && !namespace.is_terminating())
        .collect()
}

pub fn stale_discovery(fates: &Fates) -> Findings {
    let (intent, mut findings) = (fates.intent, Findings::default());
    for webhooks::StaleApi { group, name, service } in stale_apis_that_stay(fates) {
        let is_named = intent.names_group(group)
            || fates.operator.groups.contains(group)
            || intent.members().any(|member| member.id.group_kind().group == group)
            || intent.install().is_some_and(|install| install.roots.iter().any(|root| root.group == group))
            || intent.named_objects().iter().any(|filter| filter.spec.group.as_deref() == Some(group));
        let may_hold_outside = intent.decommissions() && !builtin::is_within(group, "metrics.k8s.io");
        let effect = if is_named {
            "the target's objects cannot be read"
        } else if may_hold_outside && !cluster::have_nodes_begun_to_go(fates) {
            "its objects cannot be read, and may hold something outside"
        } else if operator_writes(fates, group, None) {
            "what the operator made in it cannot be read"
        } else if !namespaces_to_delete(fates).is_empty() {
            "a namespace's deletion would hang"
        } else {
            findings.warnings.push(format!("The APIService {name} is unavailable, so its objects are not seen."));
            findings.left.extend(may_hold_outside.then(|| unseen_at_the_end(&name)));
            continue;
        };
        let remedy = "Bring its backend back, or have its owner remove it";
        if let Some(service) = service {
            let remedy = Remedy::run(remedy, [Command::on("delete", &service)]);
            findings.block(service, Reason::StaleDiscovery, format!("it is unavailable, so {effect}"), remedy);
        } else {
            findings.block_request(
                Reason::StaleDiscovery,
                format!("the APIService {name} is unavailable, so {effect}"),
                remedy,
            );
        }
    }
    findings
}

/// A manager's controller prunes what we cannot see, too.
pub fn unreadable_inventories(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    if index.partly_read().next().is_none() && index.snapshot.stale.is_empty() {
        return findings;
    }
    let plan_mends = |address: &Address| match address.group_kind().and_then(|kind| index.kind(kind)) {
        Some(kind) => repairs::makes_readable(fates, kind),
        None => stale_apis_that_stay(fates).iter().all(|api| Some(api.group) != address.group.as_deref()),
    };
    for &manager in fates.inventories.keys() {
        let unseen = gitops::inventory(index, manager).into_iter().flatten().filter_map(|link| link.unseen);
        let unseen: Vec<_> = unseen.filter(|address| !plan_mends(address)).collect();
        if !unseen.is_empty() {
            let message = format!("it would prune what cannot be read: {}", some_of(unseen));
            let remedy =
                Remedy::from("Make those readable").or(fates.intent.edit_to_orphan("keep what it applied", &manager));
            findings.block(manager, Reason::Unreadable, message, remedy);
        }
    }
    findings
}

/// A target's marks may name a manager that we are not allowed to see.
pub fn unreadable_managers(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for kind in fates.index.partly_read() {
        let Some(manages) = kind.known.manages else { continue };
        let unseen = fates.with_role(Role::is_target).into_iter().find_map(|node| {
            let (name, namespace) = manages.mark_on(node.object)?;
            namespace.is_none_or(|namespace| !kind.listing.covers(namespace)).then_some((node, name))
        });
        if let Some((node, name)) = unseen {
            let kind = kind.definition();
            let message = format!("the {} {name} applied it and may put it back, but cannot be read", kind.kind);
            findings.block(node, Reason::Unreadable, message, Remedy::grant("list", &kind.group, &kind.plural, []));
        }
    }
    findings
}

pub fn namespaces_that_would_hang(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    let stays = |kind: &&IndexedKind| index.crd_of(kind.definition()).is_none_or(|crd| !fates.goes(crd));
    let unconverted: Vec<_> = index.kinds().iter().filter(|kind| kind.listing.fails_conversion).filter(stays).collect();
    for namespace in namespaces_to_delete(fates) {
        // Kubernetes empties a namespace through each kind's preferred version alone.
        let is_left_to_it = |&node: &Node| fates.namespace_around(node).is_none();
        for kind in unconverted.iter().filter(|kind| index.nodes_in(kind, &namespace.name).iter().any(is_left_to_it)) {
            let message =
                format!("its deletion would hang, since its {} cannot be converted", kind.definition().resource());
            findings.block(namespace, Reason::Unreadable, message, make_listing_work(kind.definition()));
        }
        let (others, _) = finalizers::in_spec(fates, namespace);
        if !others.is_empty() {
            findings.warnings.push(format!(
                "{namespace} has {} in spec.finalizers, so it goes only once their controller removes that.",
                some_of(others)
            ));
        }
    }
    findings
}

pub fn objects_without_uid(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    for kind in index.kinds() {
        let is_in_reach = |object: &&crate::model::Obj| {
            intent.named_objects().iter().any(|filter| filter.covers(kind) && filter.admits(object))
                || intent
                    .install()
                    .is_some_and(|it| it.is_home(&object.namespace) && it.has_labels(object, it.namespace))
                || index.find(builtin::NAMESPACE, "", &object.namespace).is_some_and(|namespace| fates.goes(namespace))
        };
        let reached: Vec<_> = kind.listing.unidentified.iter().filter(is_in_reach).collect();
        if !reached.is_empty() {
            findings
                .warnings
                .push(format!("The plan leaves out objects to which their API gives no UID: {}.", some_of(reached)));
        }
    }
    findings
}
