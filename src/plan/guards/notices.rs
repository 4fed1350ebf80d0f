//! What the user should know, though it blocks nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{Command, Finding, Reason},
    index::{Node, Nodes, finalizers::is_of_own_controller, rbac, references, volumes, workloads},
    model::builtin,
    plan::{
        decide::{Fates, install},
        findings::Findings,
    },
    record::Role,
    text::some_of,
};

pub fn no_controller(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    if !fates.intent.has_started()
        && fates.controllers().is_empty()
        && fates.operator.crds.iter().any(|&it| fates.goes(it))
    {
        let rest = if fates.with_role(|role| role == Role::Install).is_empty() {
            ""
        } else {
            ", and what is left of the install"
        };
        findings.warnings.push(format!("No controller is in the target, so only CRDs and their objects go{rest}."));
    }
    findings
}

pub fn unseen_volumes(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    let claims: Vec<_> = index.of(builtin::CLAIM).filter(|&claim| fates.goes(claim)).collect();
    if !claims.is_empty() && index.kind(builtin::VOLUME).is_some_and(|kind| !kind.listing.is_complete()) {
        for (claim, name) in claims.iter().filter_map(|&claim| Some((claim, volumes::name_in(index, claim)?))) {
            let message = format!("it is the volume of {claim}, and cannot be read, so it is not waited for");
            findings.left.push(Finding::unseen(builtin::VOLUME.kind, &name, &message));
        }
        findings.warnings.push(format!("Volumes cannot be read, so those of {} are not waited for.", some_of(claims)));
    }
    findings
}

/// What each profile that is concerned says that the policy costs.
pub fn costs(fates: &Fates) -> Findings {
    let Fates { index, intent, .. } = fates;
    let costly =
        fates.all_going().filter(|(node, going)| going.role == Role::Root || (node.is_held() && intent.cleans_up));
    let kinds: BTreeSet<_> =
        costly.map(|(node, _)| node.object.kind.group_kind()).chain(fates.operator.kinds.clone()).collect();
    let described = kinds.into_iter().filter_map(|kind| index.kind(kind)).flat_map(|kind| kind.known.profiles.clone());
    let selected = intent.install().into_iter().flat_map(|install| install.known_profiles());
    let mut findings = Findings::default();
    for (name, profile) in described.chain(selected).collect::<BTreeMap<_, _>>() {
        let cost = if intent.cleans_up { &profile.on_delete } else { &profile.on_orphan };
        match profile.checked_version.as_str() {
            _ if cost.is_empty() => {}
            "" => findings.warnings.push(format!("{name}: {cost}")),
            version => findings.warnings.push(format!("{name}: {cost} (Checked against {version}.)")),
        }
    }
    findings
}

pub fn helm_records_that_stay(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    if fates.intent.has_started() {
        return findings;
    }
    for (release, _) in install::releases_with_records_left(fates) {
        let rest = install::rest_of_release(fates, release);
        if !rest.is_empty() {
            findings.warnings.push(format!(
                "The Helm release {}/{} also installed {}, so its records stay and helm list will show it. \
                 target.helmRelease takes all of it.",
                release.namespace,
                release.name,
                some_of(rest)
            ));
        }
    }
    findings
}

/// Kinds outside the target whose only controllers go, such as those whose CRDs an operator makes at run time.
pub fn abandoned_kinds(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    if intent.has_started() || !intent.removes_install() {
        return findings;
    }
    let (mut groups, mut profiles) = (BTreeSet::new(), BTreeSet::new());
    for kind in index.kinds().iter().filter(|kind| kind.is_custom) {
        let definition = kind.definition();
        if fates.operator.kinds.contains(&definition.group_kind())
            || index.crd_of(definition).is_some_and(|crd| fates.goes(crd))
        {
            continue;
        }
        let is_held =
            |&node: &Node| !fates.goes(node) && node.finalizers.iter().any(|it| is_of_own_controller(index, node, it));
        let held: Vec<_> = index.nodes_of(kind).filter(is_held).collect();
        let mut servers = workloads::installs_by_profile(index, kind);
        if !held.is_empty() {
            servers.extend(rbac::servers(index, definition).iter().map(|server| server.workload));
        }
        if servers.is_empty() || servers.iter().any(|&server| fates.role(server) != Some(Role::Install)) {
            continue;
        }
        groups.insert(&definition.group);
        profiles.extend(kind.known.profiles.iter().map(|(name, _)| *name));
        let message = "it is outside the target, and its controller goes without cleaning it up";
        findings.skipped.extend(held.iter().map(|node| Finding::about(node, Reason::ControllerGone, message, "")));
    }
    if !groups.is_empty() {
        let by_profile = profiles.first().map(|name| format!(", or {name} in target.profiles")).unwrap_or_default();
        findings.warnings.push(format!(
            "Kinds in {} are outside the target, but their controller goes, so deleting their objects later may \
             hang. To take them too, name the groups in target.apiGroups{by_profile}.",
            some_of(groups)
        ));
    }
    findings
}

pub fn objects_at_risk(fates: &Fates) -> Findings {
    let causes = fates.all_going().filter(|&(cause, _)| fates.cleans_up(cause));
    let at_risk = causes.flat_map(|(cause, _)| references::at_risk_from_cleanup(fates.index, cause));
    let (at_risk, mut findings) = (at_risk.filter(|&node| !fates.goes(node)).collect::<Nodes>(), Findings::default());
    if !at_risk.is_empty() {
        findings.warnings.push(format!(
            "A controller may delete what the targets generated: {}. That is backed up.",
            some_of(at_risk)
        ));
    }
    findings
}

pub fn cleanups_that_cannot_run(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    for node in intent.recorded(index, |role| role == Role::Pruned).into_keys() {
        if !fates.goes(node) && !fates.exempt.contains(&node) {
            let message = "its manager went without pruning it";
            findings.skipped.push(Finding::about(&node, Reason::NotPruned, message, Command::on("delete", &node)));
        }
    }
    let kept_crds = fates.operator.crds.iter().filter(|&&crd| !fates.goes(crd));
    for node in kept_crds.flat_map(|&crd| index.instances(crd)).filter(|&node| node.is_held() && !fates.goes(node)) {
        let message = "its CRD is kept, so it stays, and no controller will be left to clean it up";
        findings.skipped.push(Finding::about(&node, Reason::Kept, message, ""));
    }
    findings
}
