//! Nothing that relies on the operator is left without it, unless the request says so.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    api::{Command, InUsePolicy, Reason, Remedy},
    index::volumes,
    model::builtin,
    plan::{
        decide::{Fates, users},
        findings::Findings,
    },
    record::Role,
};

pub fn in_use(fates: &Fates) -> Findings {
    let (intent, mut findings) = (fates.intent, Findings::default());
    // Once the controllers are being stopped, waiting would help nobody.
    if intent.in_use_policy == InUsePolicy::Leave || (intent.has_started() && !fates.is_cleaning_up) {
        return findings;
    }
    let users =
        if intent.in_use_policy == InUsePolicy::Delete { users::deletable(fates) } else { users::staying(fates) };
    for user in users {
        let claim =
            user.node.is(builtin::VOLUME).then(|| fates.index.by_uid(&volumes::claim_uid(fates.index, user.node)?));
        let is_too_large = user.node.is_any(&users::NEVER_DELETED) && claim.is_none();
        let delete = Command::on("delete", &claim.flatten().unwrap_or(user.node));
        let remedy = match is_too_large {
            true => Remedy::run(
                "Make it stop relying on the operator. To see how it does",
                [Command::on("describe", &user.node)],
            ),
            false if user.node.is_any(&builtin::VOLUMES) => {
                Remedy::run("Copy its data to other storage first. Deleting it can then destroy that volume", [delete])
            }
            false => Remedy::run("Move it to another controller, or delete it", [delete]),
        };
        let mut remedy = remedy
            .or(intent
                .edit("leave every object that relies on the operator without it", json!({"inUsePolicy": "Leave"})));
        if intent.cleans_up && !intent.has_started() && !is_too_large && !users::is_in_doubt(fates, user.node) {
            remedy = remedy.or(intent
                .edit("have every object that relies on the operator deleted first", json!({"inUsePolicy": "Delete"})));
        }
        findings.block(
            user.node,
            Reason::InUse,
            format!("{}, and would be left without its controller", user.how),
            remedy,
        );
    }
    findings
}

pub fn owners_of_users(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for node in fates.with_role(|role| role == Role::User).into_iter().filter(|node| !node.is_terminating()) {
        if let Some(owner) = fates.index.controller_of(node).filter(|&it| !fates.goes(it) && !it.is_terminating()) {
            let remedy = Remedy::run("Have its owner stop making it", [Command::on("edit", &owner)])
                .or(fates.intent.edit_to_orphan("leave it", &node));
            findings.block(node, Reason::PutBack, format!("its owner {owner} would put it back"), remedy);
        }
    }
    findings
}

/// Its deletion would hang, could not be called off, and would take the data whenever the Pod next stops.
pub fn mounted_claims(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    let is_about_to_go = |claim| fates.role(claim) == Some(Role::User) && !fates.is_doomed(claim);
    let claims = index.of(builtin::CLAIM).filter(|&claim| is_about_to_go(claim));
    for namespace in claims.map(|claim| &claim.object.namespace).collect::<BTreeSet<_>>() {
        let stays = |user| {
            !fates.goes(user)
                && !fates.is_doomed(user)
                && index.controller_of(user).is_none_or(|it| !it.is_any(&builtin::WORKLOADS))
        };
        for (claim, user) in
            volumes::users(index, namespace).into_iter().filter(|&(claim, user)| is_about_to_go(claim) && stays(user))
        {
            let remedy = Remedy::run("Delete it first", [Command::on("delete", &user)])
                .or(fates.intent.edit_to_orphan("keep the claim", &claim));
            findings.block(user, Reason::InUse, format!("it mounts {claim}, which inUsePolicy would delete"), remedy);
        }
    }
    findings
}
