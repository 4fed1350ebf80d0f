//! Unreadable is not empty: what cannot be listed blocks the plans that depend on it.

use super::{
    finding::{kubectl, missing_right},
    references::Address,
    scope::{Role, Scope},
    view::{KindView, Node},
};
use crate::{
    api::{Finding, Reason},
    model::{ApiError, Crd, Kind, Listing, builtin},
    text::{shell_word, some_of},
};

/// Whether this object could have dependents of that kind that the listing does not show.
fn hides_dependents(listing: &Listing, owner: Node) -> bool {
    (owner.namespace.is_empty() || listing.kind.namespaced) && !listing.covers(&owner.namespace)
}

fn listing_remedy(kind: &Kind) -> String {
    format!("Make this work: kubectl get {} -A", shell_word(&kind.resource()))
}

impl<'a> Scope<'a> {
    pub fn check_visibility(&mut self) {
        self.check_readable();
        self.check_discovery();
        self.check_inventories();
        self.check_namespaces_can_be_emptied();
    }

    pub fn partly_read(&self) -> Vec<&'a KindView<'a>> {
        self.view.kinds().iter().filter(|kind| !kind.listing.covers("")).collect()
    }

    pub fn may_have_unseen_dependents(partly_read: &[&KindView], owner: Node) -> bool {
        partly_read.iter().any(|kind| hides_dependents(kind.listing, owner))
    }

    /// The namespaced APIs that cannot be read. Each would hang a namespace's deletion.
    pub fn unseen_apis(&self) -> Vec<String> {
        let kinds =
            self.view.kinds().iter().filter(|kind| kind.listing.kind.namespaced && kind.listing.error.is_some());
        let kinds = kinds.filter(|kind| !self.will_be_repaired(kind)).map(|kind| kind.listing.kind.resource());
        kinds.chain(self.foreign_stale_apis().map(|(_, service)| format!("the APIService {service}"))).collect()
    }

    /// Each stale group, with its APIService, unless that has gone or goes with the install.
    pub fn foreign_stale_apis(&self) -> impl Iterator<Item = (&'a str, String)> {
        let services = self.view.snapshot.stale.iter().map(|(group, version)| (&**group, format!("{version}.{group}")));
        services.filter(|(_, name)| match self.view.find(builtin::API_SERVICE, "", name) {
            Some(service) => !self.goes(service),
            None => !self.view.lacks(builtin::API_SERVICE, "", name),
        })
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
        self.record().into_iter().flat_map(|record| record.pins.values()).map(|pin| pin.id.kind_name())
    }

    fn namespaces_to_delete(&self) -> Vec<Node<'a>> {
        self.view
            .of(builtin::NAMESPACE)
            .filter(|&namespace| self.goes(namespace) && !namespace.is_terminating())
            .collect()
    }

    /// A broken API is unrelated unless the operator may have made objects in it. Those could not
    /// be detached, and would be collected once it works again.
    fn operator_writes(&self, group: &str, plural: Option<&str>) -> bool {
        let writers = self.rights.writers_in(group, plural);
        let kinds = self.kinds.iter().filter_map(|&kind| self.view.kind(kind)).filter(|_| !writers.is_empty());
        let controllers: Vec<_> = kinds.flat_map(|kind| self.controllers_of(kind)).collect();
        writers.iter().any(|writer| controllers.contains(&writer.workload))
    }

    fn check_readable(&mut self) {
        let mut unrelated = Vec::new();
        for kind in self.partly_read() {
            let (listing, resource) = (kind.listing, kind.listing.kind.resource());
            if self.will_be_repaired(kind) {
                self.warnings.push(format!("The objects of {resource} join the plan once their CRD is repaired."));
            } else if self.depends_on_unread(kind) {
                self.block_on_unread(listing);
            } else if listing.error.is_some() {
                unrelated.push(resource);
            }
        }
        if !unrelated.is_empty() {
            let kinds = some_of(unrelated);
            self.warnings.push(format!("{kinds} cannot be listed, so the plan cannot show their objects."));
        }
    }

    fn depends_on_unread(&self, kind: &KindView<'a>) -> bool {
        let Listing { kind: definition, error, .. } = kind.listing;
        let mut named_in = self.spec.target.resources.iter().filter(|filter| filter.covers(kind)).map(|f| &f.namespace);
        let is_needed = || {
            self.view.crd_of(definition).is_some_and(|crd| self.goes(crd))
                || (definition.namespaced && !self.namespaces_to_delete().is_empty())
                || self.recorded_kinds().any(|recorded| recorded == definition.name())
                || self.members.keys().any(|node| node.kind.name() == definition.name())
        };
        if named_in.any(|namespace| !kind.listing.covers(namespace)) || (error.is_some() && is_needed()) {
            return true;
        }
        let is_broken = error.as_ref().is_some_and(|error| {
            !error.is_forbidden()
                && (error.is_failed_conversion() || error.code() == Some(404) || self.is_aggregated(kind))
        });
        if is_broken {
            return self.operator_writes(&definition.group, Some(&definition.plural));
        }
        // Garbage collection sees what is only forbidden to us. Where objects are named, it can be told to orphan that.
        let is_forbidden = error.as_ref().is_none_or(ApiError::is_forbidden);
        let is_at_risk =
            |&node: &Node<'a>| hides_dependents(kind.listing, node) && (self.cleans_up(node) || !is_forbidden);
        !self.spec.names_objects() || self.members.keys().any(is_at_risk)
    }

    fn block_on_unread(&mut self, Listing { kind, error, .. }: &Listing) {
        let cause = error.as_ref().map_or("forbidden across the cluster".into(), ApiError::to_string);
        let message = format!("{} cannot be listed, and unreadable is not empty: {cause}", kind.resource());
        if error.as_ref().is_none_or(ApiError::is_forbidden) {
            let remedy = missing_right("list", &kind.group, &kind.plural);
            self.blockers.push(Finding::general(Reason::Forbidden, message, remedy));
            self.wake_on_rights();
        } else {
            self.blockers.push(Finding::general(Reason::Unreadable, message, listing_remedy(kind)));
        }
        self.view.crd_of(kind).into_iter().for_each(|crd| self.wake_on(crd));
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
        for (group, name) in self.foreign_stale_apis().collect::<Vec<_>>() {
            let is_named = self.names_group(group)
                || self.groups.contains(group)
                || self.recorded_kinds().any(|(recorded, _)| recorded == group)
                || target.roots.iter().any(|root| root.group == group)
                || target.resources.iter().any(|filter| filter.group.as_deref() == Some(group));
            let effect = if is_named {
                "the target's objects cannot be read"
            } else if self.operator_writes(group, None) {
                "what the operator made in it cannot be read"
            } else if !self.namespaces_to_delete().is_empty() {
                "a namespace's deletion would hang"
            } else {
                self.warnings.push(format!("The APIService {name} is unavailable, so its objects are not seen."));
                continue;
            };
            let remedy = "Bring its backend back, or have its owner remove it";
            match self.view.find(builtin::API_SERVICE, "", &name) {
                Some(service) => self.block(
                    service,
                    Reason::StaleDiscovery,
                    format!("it is unavailable, so {effect}"),
                    format!("{remedy}: {}", kubectl("delete", &service)),
                ),
                None => {
                    let message = format!("the APIService {name} is unavailable, so {effect}");
                    self.blockers.push(Finding::general(Reason::StaleDiscovery, message, remedy));
                }
            }
        }
    }

    /// A manager's controller prunes what we cannot see, too.
    fn check_inventories(&mut self) {
        if self.partly_read().is_empty() && self.view.snapshot.stale.is_empty() {
            return;
        }
        for manager in self.inventories.keys().copied().collect::<Vec<_>>() {
            let unseen = self.inventory(manager).into_iter().flatten().filter_map(|link| link.unseen);
            let unseen: Vec<_> = unseen.filter(|address| !self.plan_mends(address)).collect();
            if !unseen.is_empty() {
                let message = format!("it would prune what cannot be read: {}", some_of(unseen));
                let remedy = format!("Make those readable; or, keep what it applied: {}", self.orphan_remedy(&manager));
                self.block(manager, Reason::Unreadable, message, remedy);
            }
        }
    }

    /// Whether the plan itself repairs or removes the API that hides this object.
    fn plan_mends(&self, address: &Address) -> bool {
        let [group, kind] = [&address.group, &address.kind].map(|part| part.as_deref().unwrap_or_default());
        match self.view.kind((group, kind)) {
            Some(kind) => self.will_be_repaired(kind),
            None => self.foreign_stale_apis().all(|(stale, _)| stale != group),
        }
    }

    fn check_namespaces_can_be_emptied(&mut self) {
        let view = self.view;
        let is_unrepaired = |kind: &&KindView| view.crd_of(&kind.listing.kind).is_none_or(|crd| !self.goes(crd));
        let unconverted: Vec<_> =
            view.kinds().iter().filter(|k| k.listing.fails_conversion).filter(is_unrepaired).collect();
        for namespace in self.namespaces_to_delete() {
            // Kubernetes empties a namespace through each kind's preferred version alone.
            for kind in unconverted.iter().filter(|kind| !view.nodes_in(kind, &namespace.name).is_empty()) {
                let resource = kind.listing.kind.resource();
                let message = format!("its deletion would hang, since its {resource} cannot be converted");
                self.block(namespace, Reason::Unreadable, message, listing_remedy(&kind.listing.kind));
            }
            let others = self.others_holding(namespace);
            if !others.is_empty() {
                self.warnings.push(format!(
                    "{namespace} has {} in spec.finalizers, so it goes only once their controller removes that.",
                    some_of(others)
                ));
            }
        }
    }
}
