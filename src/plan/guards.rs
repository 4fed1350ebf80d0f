//! The checks that keep the promises. Each blocks the plan, by name.

use super::{
    Action, MAX_OBJECTS,
    finding::{kubectl, kubectl_patch, missing_right},
    scope::{Role, Scope},
    view::{KindView, Node, Nodes},
};
use crate::{
    api::{Finding, Reason, profile::SuspendedDeletion},
    model::{ApiError, Crd, builtin},
    profiles::path::holds,
    text::{shell_word, some_of},
};

impl<'a> Scope<'a> {
    pub fn check_guards(&mut self) {
        self.check_profiles();
        self.check_size();
        self.check_readable();
        self.check_discovery();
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

    /// The namespaced APIs that cannot be read. Each would hang a namespace's deletion.
    pub fn unseen_apis(&self) -> Vec<String> {
        let kinds =
            self.view.kinds().iter().filter(|kind| kind.listing.kind.namespaced && kind.listing.error.is_some());
        let kinds = kinds.filter(|kind| !self.will_be_repaired(kind)).map(|kind| kind.listing.kind.resource());
        kinds.chain(self.foreign_stale_apis().map(|(_, service)| format!("the APIService {service}"))).collect()
    }

    /// Each stale group, with its APIService, unless that goes with the install.
    pub fn foreign_stale_apis(&self) -> impl Iterator<Item = (&'a str, String)> {
        let services = self.view.snapshot.stale.iter().map(|(group, version)| (&**group, format!("{version}.{group}")));
        services.filter(|(_, name)| self.view.find(builtin::API_SERVICE, "", name).is_some_and(|node| !self.goes(node)))
    }

    pub fn will_be_repaired(&self, kind: &KindView<'a>) -> bool {
        let Some(crd) = self.view.crd_of(&kind.listing.kind).filter(|&crd| self.role(crd) == Some(Role::Crd)) else {
            return false;
        };
        let Some(definition) = self.view.parse::<Crd>(crd) else { return false };
        match &kind.listing.error {
            Some(ApiError::NotServed) => true,
            Some(error) => !error.is_forbidden() && definition.converts_by_webhook(),
            None => false,
        }
    }

    fn recorded_kinds(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.ledger().into_iter().flat_map(|ledger| ledger.pins.values()).map(|pin| pin.id.kind_name())
    }

    fn deletes_a_namespace(&self) -> bool {
        self.view.of(builtin::NAMESPACE).any(|namespace| self.goes(namespace) && !namespace.is_terminating())
    }

    fn check_readable(&mut self) {
        let (view, filters) = (self.view, &self.spec.target.resources);
        let deletes_a_namespace = self.deletes_a_namespace();
        let mut unrelated = Vec::new();
        for kind in view.kinds() {
            let definition = &kind.listing.kind;
            let covering = || filters.iter().filter(|filter| filter.covers(kind));
            let is_confined = kind.listing.confined_to.is_some() && covering().any(|filter| filter.namespace == "*");
            if kind.listing.error.is_none() && !is_confined {
                continue;
            }
            if self.will_be_repaired(kind) {
                let resource = definition.resource();
                self.warnings.push(format!("The objects of {resource} join the plan once their CRD is repaired."));
                continue;
            }
            let is_forbidden = is_confined || kind.listing.error.as_ref().is_some_and(ApiError::is_forbidden);
            let is_broken_elsewhere = kind.listing.error.as_ref().is_some_and(|error| {
                error.is_failed_conversion() || error.code() == Some(404) || self.is_aggregated(kind)
            });
            let blocks = covering().next().is_some()
                || view.crd_of(definition).is_some_and(|crd| self.goes(crd))
                || (deletes_a_namespace && definition.namespaced)
                || self.recorded_kinds().any(|recorded| recorded == definition.name())
|| self.members.keys().any(|node| node.kind.name() == definition.name())
                // Garbage collection sees what is only hidden from us, and could take it.
                || (!self.spec.names_objects() && (is_forbidden || !is_broken_elsewhere));
            if !blocks {
                unrelated.push(definition.resource());
                continue;
            }
            let cause = kind.listing.error.as_ref().map_or("forbidden across the cluster".into(), ApiError::to_string);
            let message = format!("{} cannot be listed, and unreadable is not empty: {cause}", definition.resource());
            self.blockers.push(if is_forbidden {
                Finding::general(
                    Reason::Forbidden,
                    message,
                    missing_right("list", &definition.group, &definition.plural),
                )
            } else {
                let remedy = format!("Make this work: kubectl get {} -A", shell_word(&definition.resource()));
                Finding::general(Reason::Unreadable, message, remedy)
            });
            if is_forbidden {
                self.wake_on_rights();
            }
            view.crd_of(definition).into_iter().for_each(|crd| self.wake_on(crd));
        }
        if !unrelated.is_empty() {
            let kinds = some_of(unrelated);
            self.warnings.push(format!("{kinds} cannot be listed, so the plan cannot show their objects."));
        }
    }

    fn is_aggregated(&self, kind: &KindView) -> bool {
        let name = format!("{}.{}", kind.listing.kind.version, kind.listing.kind.group);
        let service = self.view.find(builtin::API_SERVICE, "", &name);
        service.is_some_and(|service| self.callers(service).iter().any(|caller| caller.service.is_some()))
    }

    pub fn wake_on_rights(&mut self) {
        builtin::RIGHTS.into_iter().for_each(|kind| self.wake_on_kind(kind, "", ""));
    }

    fn check_discovery(&mut self) {
        let target = &self.spec.target;
        let deletes_a_namespace = self.deletes_a_namespace();
        for (group, name) in self.foreign_stale_apis().collect::<Vec<_>>() {
            let is_named = self.names_group(group)
                || self.groups.contains(group)
                || self.recorded_kinds().any(|(recorded, _)| recorded == group)
                || target.roots.iter().any(|root| root.group == group)
                || target.resources.iter().any(|filter| filter.group.as_deref() == Some(group));
            let effect =
                if is_named { "the target's objects cannot be read" } else { "a namespace's deletion would hang" };
            match self.view.find(builtin::API_SERVICE, "", &name).filter(|_| is_named || deletes_a_namespace) {
                Some(service) => self.block(
                    service,
                    Reason::StaleDiscovery,
                    format!("it is unavailable, so {effect}"),
                    format!("Bring its backend back, or have its owner remove it: {}", kubectl("delete", &service)),
                ),
                None => {
                    self.warnings.push(format!("The APIService {name} is unavailable, so its objects are not seen."))
                }
            }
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
            let is_outside = |&node: &Node<'a>| node.is_held() && !self.goes(node) && !self.controller_stops(node);
            for node in view.nodes_of(kind).filter(is_outside).filter(|_| !self.members.is_empty()).collect::<Vec<_>>()
            {
                let needs = self.links(node, |rule| rule.needed).into_iter().filter(|link| link.needed);
                if let Some(needed) = needs.filter_map(|link| link.to).find(|&to| self.goes(to) && !to.is_terminating())
                {
                    let message = format!("it is outside the target, and needs {needed} for its own cleanup");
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
