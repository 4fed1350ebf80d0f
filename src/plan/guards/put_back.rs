//! A target that something would make again must not be removed: it would return without its objects.

use crate::{
    api::{Command, Reason, Remedy, profile::MarkPlace},
    index::{Node, finalizers::has_cleanup},
    plan::{
        decide::{Fates, install::owner_outside_target},
        findings::Findings,
    },
    record::Role,
};

pub fn owners_of_install(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for (node, going) in fates.all_going().filter(|(_, going)| going.role.is_install()) {
        // What joined by a cascade goes only because its owners do.
        let Some(owner) =
            owner_outside_target(fates, node).filter(|&owner| !fates.goes(owner) || going.role == Role::Crd)
        else {
            continue;
        };
        let remedy = format!("Make a request with {owner} in target.roots");
        findings.block(node, Reason::OwnedElsewhere, format!("its owner {owner} would bring it back"), remedy);
        findings.wake_on(owner);
    }
    findings
}

/// Where controllers run on, an owner that outlasts an object makes it again.
pub fn owners_of_resources(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for node in fates.with_role(Role::is_resource).into_iter().filter(|&node| !fates.is_doomed(node)) {
        let Some(owner) = fates.index.controller_of(node).filter(|owner| !owner.is_terminating()) else { continue };
        if fates.intent.decommissions() && !fates.goes(owner) {
            if fates.index.known(owner).manages.is_none() {
                let remedy = Remedy::run("Have its owner stop making it", [Command::on("edit", &owner)])
                    .or(fates.intent.edit_to_orphan("leave it", &node));
                findings.block(
                    node,
                    Reason::PutBack,
                    format!("its owner {owner} stays, and would put it back"),
                    remedy,
                );
            }
        } else if !fates.intent.removes_install() && !fates.goes(owner) {
            let first = if fates.intent.removes_namespaces() { "first" } else { "too" };
            let remedy = format!("Make a request that names {owner} {first}");
            findings.block(node, Reason::PutBack, format!("its owner {owner} would put it back"), remedy);
            findings.wake_on(owner);
        } else if !fates.goes(owner) && would_lose_its_part(fates, owner, node) {
            let message = format!("its cleanup would destroy a part of {owner}, which stays and would make it again");
            let remedy = Remedy::run("If its owner may go too, delete that first", [Command::on("delete", &owner)]);
            let remedy = remedy.or(fates.intent.edit_to_orphan("keep what it made", &node));
            findings.block(node, Reason::PutBack, message, remedy);
            findings.wake_on(owner);
        } else if fates.exempt.contains(&node) && fates.goes(owner) && fates.cleans_up(owner) {
            let message = format!("orphan lists it, but its owner {owner} would make it again and clean it up");
            findings.block(node, Reason::PutBack, message, fates.intent.edit_to_orphan("List the owner too", &owner));
        }
    }
    findings
}

/// The operator also makes objects for Services and the like, and stops doing so when it is stopped.
fn would_lose_its_part<'a>(fates: &Fates<'a>, owner: Node<'a>, node: Node<'a>) -> bool {
    let is_anothers = fates.index.is_custom(owner) && !fates.is_operators_kind(owner);
    is_anothers && !fates.intent.has_started() && fates.cleans_up(node) && has_cleanup(fates.index, node)
}

/// Such a manager acts minutes or days later, so watching for an undone write would not notice it.
pub fn manager_marks(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    let is_asked_for = |role: Role| role.is_target() || (role == Role::Namespace && fates.intent.removes_namespaces());
    for node in fates.with_role(is_asked_for).into_iter().filter(|&node| !fates.is_doomed(node)) {
        let Some(mark) = fates.index.catalog.mark_on(&node) else { continue };
        let verb = if mark.place == MarkPlace::Label { "label" } else { "annotate" };
        let unmark = Command::on(verb, &node).with([&*format!("{}-", mark.key)]);
        let remedy = Remedy::run(
            format!("{}. Once that has taken effect, remove the label or annotation", mark.remedy),
            [unmark],
        );
        let leave = fates.intent.decommissions().then(|| fates.intent.edit_to_orphan("leave it", &node));
        let remedy = leave.into_iter().fold(remedy, Remedy::or);
        let message =
            format!("{} would put it back, as its mark {} shows, and cannot be suspended", mark.manager, mark.key);
        findings.block(node, Reason::PutBack, message, remedy);
    }
    findings
}
