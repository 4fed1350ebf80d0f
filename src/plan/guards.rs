//! The checks that keep the promises. Each blocks the plan, by name.

use super::{
    Action, MAX_OBJECTS,
    finding::{kubectl, kubectl_patch},
    scope::{Role, Scope},
    view::{Node, Nodes},
};
use crate::{
    api::{Finding, Reason, profile::SuspendedDeletion},
    model::builtin,
    profiles::path::holds,
};

impl<'a> Scope<'a> {
    pub fn check_guards(&mut self) {
        self.check_profiles();
        self.check_size();
        self.check_visibility();
        self.check_shared_crds();
        self.check_needed_elsewhere();
        self.check_conversions();
        self.check_suspended();
        self.check_owners();
        self.check_watchful_controllers();
        self.check_reach();
        self.check_namespace_contents();
        self.warn_of_foreign_finalizers();
        self.warn_of_abandoned_kinds();
    }

    /// What a faulty profile meant to say about a kind might be what keeps this plan safe.
    fn check_profiles(&mut self) {
        for (profile, error) in &self.input.catalog.faulty {
            let body = profile.body.as_deref().unwrap_or_default();
            let matters = self.spec.target.profiles.contains(&profile.name)
                || self.groups.iter().any(|group| body.contains(&format!("\"{group}\"")));
            if matters {
                let remedy = format!("Correct it: {}", kubectl("edit", profile));
                self.blockers.push(Finding::about(profile, Reason::InvalidProfile, error.to_string(), remedy));
                self.wake_on_kind(profile.kind.name(), "", &profile.name);
            } else {
                self.warnings.push(format!("{profile} is not used: {error}."));
            }
        }
    }

    fn check_size(&mut self) {
        if self.members.len() > MAX_OBJECTS {
            let message = format!("the plan has {} objects, and the limit is {MAX_OBJECTS}", self.members.len());
            let remedy = "Remove some namespaces' objects first, with target.resources";
            self.blockers.push(Finding::general(Reason::TooLarge, message, remedy));
        }
    }

    fn check_shared_crds(&mut self) {
        let view = self.view;
        let helpers = self.helpers();
        let mut reported = Nodes::new();
        for crd in view.of(builtin::CRD).filter(|crd| self.goes(*crd) || self.crds.contains(crd)).collect::<Vec<_>>() {
            let Some(kind) = view.defined_by(crd) else { continue };
            // A CRD that stays is no loss, unless we would take the rights of whoever serves it.
            let servers = self.rights.servers(&kind.listing.kind).into_iter();
            let servers = servers.filter(|server| self.goes(crd) || server.through.iter().any(|&node| self.goes(node)));
            let by_profile = self.installs_by_profile(kind).into_iter().filter(|_| self.goes(crd));
            for workload in servers.map(|server| server.workload).chain(by_profile).collect::<Vec<_>>() {
                let is_inside = self.goes(workload)
                    || self.made.contains(&workload)
                    || helpers.contains(&workload)
                    || self.we_did(workload, Action::Stop);
                if !is_inside && self.is_running(workload) && reported.insert(workload) {
                    let remedy = format!(
                        "If it is the operator meant, make a request whose installNamespace and selector cover it. If it \
                         is a second install, keep the CRDs: {}",
                        self.edit_request(serde_json::json!({"crdPolicy": "Keep", "deletionPolicy": "Orphan"}))
                    );
                    let message = format!("{workload} still serves it, and is outside the target");
                    self.blockers.push(Finding::about(&crd, Reason::SharedCRD, message, remedy));
                    self.wake_on(workload);
                    view.descendants([workload], |_| true).into_iter().take(3).for_each(|pod| self.wake_on(pod));
                }
            }
        }
    }

    fn check_needed_elsewhere(&mut self) {
        let view = self.view;
        for kind in view.kinds().iter().filter(|kind| kind.known.references.iter().any(|rule| rule.needed)) {
            let is_outside = |&node: &Node<'a>| {
                (node.is_held() || kind.known.installs) && !self.goes(node) && !self.controller_stops(node)
            };
            for node in view.nodes_of(kind).filter(is_outside).filter(|_| !self.members.is_empty()).collect::<Vec<_>>()
            {
                let needs = self.links(node, |rule| rule.needed).into_iter().filter(|link| link.needed);
                if let Some(needed) = needs.filter_map(|link| link.to).find(|&to| self.goes(to) && !to.is_terminating())
                {
                    let purpose = if kind.known.installs { "to run" } else { "for its own cleanup" };
                    let message = format!("it is outside the target, and needs {needed} {purpose}");
                    let remedy = format!("Remove it first, or add it to the target: {}", kubectl("get", &node));
                    self.block(node, Reason::NeededElsewhere, message, remedy);
                }
            }
        }
    }

    fn check_suspended(&mut self) {
        for node in self
            .with_role(|role| role != Role::Recreated)
            .into_iter()
            .filter(|_| self.is_cleaning_up())
            .collect::<Vec<_>>()
        {
            let Some(switch) = self.view.known(node).suspend else { continue };
            let effect = match switch.on_delete {
                SuspendedDeletion::Harmless => continue,
                SuspendedDeletion::Skips => "skip its cleanup",
                SuspendedDeletion::Hangs => "hang",
            };
            let matters =
                node.is_held() && self.cleans_up(node) && !node.is_terminating() && !self.we_did(node, Action::Suspend);
            if matters
                && self.is_suspended(node)
                && (switch.on_delete == SuspendedDeletion::Hangs || self.has_cleanup(node))
            {
                let (resume, orphan) = (kubectl_patch(&node, &switch.turn_off()), self.orphan_remedy(&node));
                let remedy = format!("Resume it: {resume}; or, list it under orphan: {orphan}");
                self.block(node, Reason::Suspended, format!("it is suspended, so deleting it would {effect}"), remedy);
            }
        }
    }

    /// Where controllers run on, an owner that outlasts an object makes it again.
    fn check_owners(&mut self) {
        for node in self.with_role(Role::is_resource).into_iter().filter(|node| !node.is_terminating()) {
            let Some(owner) = self.view.controller_of(node).filter(|owner| !owner.is_terminating()) else { continue };
            if self.spec.names_objects() && !self.goes(owner) {
                let remedy = format!("Make a request that names {owner} too");
                self.block(node, Reason::PutBack, format!("its owner {owner} would put it back"), remedy);
                self.wake_on(owner);
            } else if self.exempt.contains(&node) && self.goes(owner) && self.cleans_up(owner) {
                let message = format!("orphan lists it, but its owner {owner} would make it again and clean it up");
                self.block(
                    node,
                    Reason::PutBack,
                    message,
                    format!("List the owner too: {}", self.orphan_remedy(&owner)),
                );
            }
        }
    }

    /// Removing a finalizer orphans nothing where the controller reacts to the deletion itself.
    fn check_watchful_controllers(&mut self) {
        for node in self.with_role(Role::is_resource) {
            let when = &self.view.known(node).cleans_up_unasked;
            let is_exposed = !when.is_empty() && !self.cleans_up(node) && self.is_watched(node);
            if is_exposed && when.iter().any(|when| holds(when, &self.view.body(node))) {
                let message = "its controller runs on, and destroys what it made on seeing it go, finalizer or not";
                let remedy = "Remove the whole operator with deletionPolicy: Orphan, which stops the controller first";
                self.block(node, Reason::ControllerRunsOn, message.into(), remedy.into());
            }
        }
    }

    /// `target.resources` leaves controllers, CRDs and namespaces alone.
    fn check_reach(&mut self) {
        if !self.spec.names_objects() {
            return;
        }
        let view = self.view;
        let mut reached: Nodes = view.of_any(&[builtin::CRD, builtin::NAMESPACE]).collect();
        if view.of_any(&builtin::SERVERS).any(|workload| self.goes(workload)) {
            for kind in view.kinds().iter().filter(|kind| kind.is_custom) {
                // An object's own workload may report to it without being anyone's controller.
                let reports_to_owner =
                    |&node: &Node<'a>| view.ancestors(node).iter().any(|o| o.kind.group == kind.listing.kind.group);
                let servers = self.rights.servers(&kind.listing.kind).into_iter().map(|server| server.workload);
                reached.extend(servers.filter(|node| !reports_to_owner(node)).chain(self.installs_by_profile(kind)));
            }
        }
        for node in reached
            .into_iter()
            .filter(|&node| self.role(node).is_some_and(|role| role != Role::Namespace))
            .collect::<Vec<_>>()
        {
            let inventory =
                || self.inventories.iter().find(|(_, pruned)| pruned.contains(&node)).map(|(manager, _)| manager);
            let cause = self.taken_by.get(&node).or_else(inventory).map_or("the request".into(), Node::to_string);
            self.block(
                node,
                Reason::CascadeTooWide,
                format!("{cause} would take it, but target.resources leaves controllers, CRDs and namespaces alone"),
                "Make a request that names the install, such as with target.roots, or use deletionPolicy: Orphan"
                    .into(),
            );
        }
    }
}
