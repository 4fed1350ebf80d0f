//! Nothing that relies on the operator is left without it, unless the request says so.

use serde_json::json;

use crate::{
    api::{Command, InUsePolicy, Reason, Remedy},
    plan::{
        decide::{Fates, users},
        findings::Findings,
    },
};

pub fn in_use(fates: &Fates) -> Findings {
    let (intent, mut findings) = (fates.intent, Findings::default());
    // Once the controllers are being stopped, waiting would help nobody.
    if intent.in_use_policy == InUsePolicy::Leave || (intent.has_started() && !fates.is_cleaning_up) {
        return findings;
    }
    for user in users::staying(fates) {
        if intent.in_use_policy == InUsePolicy::Delete && !users::can_be_deleted(fates, user.node) {
            continue;
        }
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
