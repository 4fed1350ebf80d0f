//! Nothing that relies on the operator is left without it, unless the request says so.

use serde_json::json;

use crate::{
    api::{Command, InUsePolicy, Reason, Remedy},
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
        let mut remedy =
            Remedy::run("Move it to another controller, or delete it", [Command::on("delete", &user.node)])
                .or(intent.edit("leave every user without the operator", json!({"inUsePolicy": "Leave"})));
        if intent.cleans_up && !intent.has_started() {
            remedy = remedy.or(intent.edit("have every user deleted first", json!({"inUsePolicy": "Delete"})));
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
