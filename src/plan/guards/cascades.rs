//! A deletion must take nothing along that has to stay.

use serde_json::json;

use crate::{
    api::{Command, Reason, Remedy},
    index::{Node, Nodes, finalizers::has_cleanup, rbac, references, volumes, workloads},
    model::builtin,
    plan::{
        decide::{Fates, why_spared},
        fate::Evidence,
        finalizers,
        findings::Findings,
    },
    record::Role,
};

/// A target that is no install leaves the controllers, CRDs and namespaces beyond it alone.
pub fn beyond_named_objects(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    if fates.intent.removes_install() || fates.intent.decommissions() {
        return findings;
    }
    let mut protected: Nodes = index.of_any(&builtin::CONTAINERS).collect();
    if index.of_any(&builtin::SERVERS).any(|workload| fates.goes(workload)) {
        for kind in index.kinds().iter().filter(|kind| kind.is_custom) {
            // An object's own workload may report to it without being anyone's controller.
            let reports_to_owner =
                |&node: &Node| index.ancestors(node).iter().any(|it| it.kind.group == kind.definition().group);
            let servers = rbac::servers(index, kind.definition()).into_iter().map(|server| server.workload);
            protected.extend(
                servers.filter(|node| !reports_to_owner(node)).chain(workloads::installs_by_profile(index, kind)),
            );
        }
    }
    for node in protected {
        if fates.role(node).is_none_or(|role| role == Role::Namespace)
            || fates.namespace_around(node).is_some()
            || node.is_terminating()
        {
            continue;
        }
        let rule = match fates.intent.removes_namespaces() {
            true => "target.namespaces leaves CRDs, other namespaces and their controllers alone",
            false => "target.resources leaves controllers, CRDs and namespaces alone",
        };
        let (cause, remedy) = match (first_cause(fates, node), node.kind.group_kind()) {
            (Some(cause), _) => (cause.to_string(), fates.intent.edit_to_orphan("Keep what that made", &cause)),
            (None, builtin::NAMESPACE) => {
                let policy = if fates.intent.cleans_up { "--delete" } else { "--orphan" };
                let remove = Command::teardown(["remove", &format!("namespace/{}", node.name), policy]);
                ("the request".into(), Remedy::run("Remove it as a namespace", [remove]))
            }
            (None, builtin::CRD) => ("the request".into(), "Make a request with it in target.crds".into()),
            (None, _) => ("the request".into(), "Make a request with it in target.workloads".into()),
        };
        let message = format!("{cause} would take it, but {rule}");
        findings.block(node, Reason::CascadeTooWide, message, remedy);
    }
    findings
}

/// The target whose deletion leads to this object's.
fn first_cause<'a>(fates: &Fates<'a>, node: Node<'a>) -> Option<Node<'a>> {
    let cause_of = |&node: &Node<'a>| {
        let going = fates.going(node).filter(|going| !going.role.is_target())?;
        match going.evidence {
            Evidence::AppliedBy(cause) | Evidence::OwnedBy(cause) | Evidence::Inside(cause) => Some(cause),
            _ => going.taken_by,
        }
    };
    let mut seen = Nodes::from([node]);
    std::iter::successors(cause_of(&node), cause_of).take_while(|&cause| seen.insert(cause)).last()
}

/// Some cleanups delete what their object does not own, and we cannot do that in their place.
pub fn onto_what_must_stay(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    for (cause, _) in fates.all_going().filter(|&(cause, _)| fates.cleans_up(cause)) {
        let mut reached = references::at_risk_from_cleanup(index, cause);
        reached.retain(|node| fates.exempt.contains(node));
        if cause.is_held() {
            // An exception goes too, but must not go by way of a cleanup.
            let deleted = references::deleted_by_cleanup(index, cause).into_iter();
            reached.extend(deleted.filter(|&node| !fates.goes(node) || fates.exempt.contains(&node)));
        }
        if index.known(cause).suspend.is_some_and(|switch| !switch.stops_cleanup()) {
            reached.extend(fates.inventories.get(&cause).iter().flat_map(|inventory| &inventory.spared));
        }
        if let Some((node, why)) = reached.into_iter().find_map(|node| Some((node, why_spared(fates, node)?))) {
            let message = format!("its cleanup would delete {node}, which must stay: {why}");
            findings.block(
                cause,
                Reason::CascadeTooWide,
                message,
                fates.intent.edit_to_orphan("List it under orphan", &cause),
            );
        }
    }
    findings
}

/// Deleting a claim must not delete a volume that is to stay.
pub fn onto_volumes(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    for claim in index.of(builtin::CLAIM).filter(|&claim| {
        fates.goes(claim)
            && !fates.is_doomed(claim)
            && (fates.cleans_up(claim) || fates.namespace_around(claim).is_none())
    }) {
        if let Some(volume) = volumes::of_claim(index, claim).filter(|&it| volumes::goes_with_claim(index, it))
            && let Some(why) = why_spared(fates, volume)
        {
            let retain = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}});
            let remedy = Remedy::run("Have it retained", [Command::on("patch", &volume).merging(&retain)]);
            let message = format!("deleting {claim} would delete it, but it must stay: {why}");
            findings.block(volume, Reason::CascadeTooWide, message, remedy);
        }
    }
    findings
}

/// A CRD that a cascade takes may hold managers that nobody asked to remove.
pub fn onto_managers_outside(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    for (node, going) in fates.all_going().filter(|&(node, going)| !going.role.is_target() && node.is_held()) {
        if let Evidence::Inside(crd) = going.evidence
            && crd.is(builtin::CRD)
            && index.known(node).manages.is_some()
            && has_cleanup(index, node)
        {
            let message = format!("it is outside the target, but would go with {crd} and delete all that it applied");
            let remedy = Remedy::from("Make a request that names its operator too")
                .or(fates.intent.edit_to_orphan("keep it", &node));
            findings.block(node, Reason::CascadeTooWide, message, remedy);
        }
    }
    findings
}

/// What must not go with its namespace or its CRD.
pub fn container_contents(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for (node, going) in fates.all_going().filter(|(node, _)| !builtin::is_namespace_default(node)) {
        let Evidence::Inside(container) = going.evidence else { continue };
        if container.is_terminating() {
            continue;
        }
        let is_in_install_namespace = Some(container) == fates.install_namespace();
        let why = match &going.despite {
            Some(why) => format!("it must stay: {why}"),
            None if is_in_install_namespace && going.role == Role::Content => match why_content_stays(fates, node) {
                Some(why) => why.into(),
                None => continue,
            },
            None => continue,
        };
        let remedy = Remedy::run("Move it, or delete it", [Command::on("delete", &node)]);
        if is_in_install_namespace {
            let remedy = remedy.or(fates.intent.edit("keep the namespace", json!({"namespacePolicy": "Keep"})));
            findings.block(
                node,
                Reason::NamespaceNotEmpty,
                format!("deleting the namespace would take it, but {why}"),
                remedy,
            );
        } else {
            findings.block(
                node,
                Reason::CascadeTooWide,
                format!("deleting {container} would take it, but {why}"),
                remedy,
            );
        }
    }
    findings
}

fn why_content_stays<'a>(fates: &Fates<'a>, node: Node<'a>) -> Option<&'static str> {
    let is_anothers = |it: &String| !builtin::is_kubernetes_finalizer(it) && !finalizers::is_operators(fates, node, it);
    let is_orphaned = !fates.cleans_up(node);
    if is_orphaned && (fates.made.contains(&node) || fates.exempt.contains(&node)) {
        Some("the operator made it, and Orphan keeps that")
    } else if is_orphaned && (node.is_any(&builtin::VOLUMES) || fates.index.is_custom(node)) {
        Some("Orphan keeps claims and other operators' custom resources")
    } else if is_orphaned && node.finalizers.iter().any(is_anothers) {
        Some("another controller's finalizer on it could hang the namespace")
    } else if !fates.intent.is_planned(&node) && !builtin::is_plumbing(&node) && !node.is(builtin::LEASE) {
        Some("it was made after the plan")
    } else {
        None
    }
}
