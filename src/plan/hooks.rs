//! Webhooks, APIServices and conversions: what calls the install, and what it made at run time.

use serde::Deserialize;
use serde_json::Value;

use super::{
    finding::kubectl,
    scope::{Role, Scope, is_ours},
    view::Node,
};
use crate::{
    api::Reason,
    model::{Crd, Release, ServiceRef, builtin},
    profiles::path::values,
    text::some_of,
};

/// One webhook of a configuration, or an APIService.
pub struct Caller {
    pub name: String,
    pub service: Option<ServiceRef>,
    groups: Vec<String>,
}

impl<'a> Scope<'a> {
    pub fn callers(&self, hook: Node<'a>) -> Vec<Caller> {
        let body = self.view.body(hook);
        let caller = |name: &str, service: &Value, groups: Vec<&Value>| Caller {
            name: name.into(),
            service: ServiceRef::deserialize(service).ok(),
            groups: groups.into_iter().filter_map(Value::as_str).map(String::from).collect(),
        };
        if hook.is(builtin::API_SERVICE) {
            return vec![caller(&hook.name, &body["spec"]["service"], values(&body, "spec.group"))];
        }
        let webhooks = values(&body, "webhooks[]").into_iter();
        webhooks
            .map(|webhook| {
                let name = webhook["name"].as_str().unwrap_or_default();
                caller(name, &webhook["clientConfig"]["service"], values(webhook, "rules[].apiGroups[]"))
            })
            .collect()
    }

    fn calls_install(&self, caller: &Caller) -> bool {
        caller.service.as_ref().is_some_and(|service| {
            let is_target = |group: &String| self.groups.contains(group.as_str()) || self.names_group(group);
            self.services.contains(service)
                || (Some(&*service.namespace) == self.namespace()
                    && self.is_missing(service)
                    && !caller.groups.is_empty()
                    && caller.groups.iter().all(is_target))
        })
    }

    fn is_missing(&self, service: &ServiceRef) -> bool {
        self.view.lacks(builtin::SERVICE, &service.namespace, &service.name)
    }

    /// Whether nothing can be answering behind a Service.
    pub fn is_dead(&self, service: &ServiceRef) -> bool {
        let Some(node) = self.view.find(builtin::SERVICE, &service.namespace, &service.name) else {
            return self.is_missing(service);
        };
        let body = self.view.body(node);
        let Some(selector) = body["spec"]["selector"].as_object().filter(|selector| !selector.is_empty()) else {
            return false;
        };
        let selected = |pod: &Node| selector.iter().all(|(key, value)| pod.labels.get(key) == value.as_str());
        self.view
            .kind(builtin::POD)
            .is_some_and(|pods| !self.view.nodes_in(pods, &service.namespace).iter().any(selected))
    }

    /// Whether a hook can only block, so that it should go before anything else is tried.
    pub fn is_dead_hook(&self, hook: Node<'a>) -> bool {
        self.callers(hook).iter().any(|caller| {
            self.input.history.dead_webhooks.contains(&caller.name)
                || caller.service.as_ref().is_some_and(|s| self.is_dead(s))
        })
    }

    /// Adds what the operator made for itself. These may join after the start, since a running
    /// operator makes them again.
    pub fn take_leftovers(&mut self) {
        let view = self.view;
        let install = self.with_role(|role| role == Role::Install);
        let live = install.iter().filter(|node| node.is(builtin::SERVICE)).map(|node| (&node.namespace, &node.name));
        let pins = self.record().into_iter().flat_map(|record| record.pins.values());
        let gone = pins
            .filter(|pin| pin.role == Role::Install && pin.id.kind_name() == builtin::SERVICE)
            .filter(|pin| view.lacks(builtin::SERVICE, &pin.id.namespace, &pin.id.name))
            .map(|pin| (&pin.id.namespace, &pin.id.name));
        self.services = live
            .chain(gone)
            .map(|(namespace, name)| ServiceRef { namespace: namespace.clone(), name: name.clone() })
            .collect();

        for hook in view.of_any(&builtin::HOOKS).filter(|hook| !is_ours(hook)) {
            let callers = self.callers(hook);
            let (ours, others): (Vec<_>, Vec<_>) = callers.iter().partition(|caller| self.calls_install(caller));
            if ours.is_empty() || self.goes(hook) {
                continue;
            }
            if others.is_empty() && hook.annotations.get(Release::KEEP).is_none() && !self.kept.contains_key(&hook) {
                self.members.insert(hook, Role::Install);
            } else {
                let names = some_of(ours.iter().map(|caller| &caller.name));
                let message = format!("it stays, but {names} would be left calling a backend that is removed");
                let remedy = format!("Remove or repoint those entries: {}", kubectl("edit", &hook));
                self.block(hook, Reason::BackendInUse, message, remedy);
            }
        }
        self.take_leases();
    }

    /// A leader's identity starts with the name of its Pod.
    fn take_leases(&mut self) {
        let view = self.view;
        let controllers = self.controllers();
        let below = view.descendants(controllers.iter().copied(), |node| builtin::is_plumbing(&node));
        for lease in view.of(builtin::LEASE).filter(|lease| lease.owners.is_empty() && !is_ours(lease)) {
            let is_near = |node: &&Node| node.namespace == lease.namespace;
            if !controllers.iter().any(|node| is_near(&node))
                || !self.is_planned(lease)
                || self.kept.contains_key(&lease)
            {
                continue;
            }
            let body = view.body(lease);
            let pod =
                body["spec"]["holderIdentity"].as_str().and_then(|holder| holder.split('_').next()).unwrap_or_default();
            let replica_set = pod.rsplit_once('-').map_or("", |(replica_set, _)| replica_set);
            let holds = |node: &Node| node.name == if node.is(builtin::REPLICA_SET) { replica_set } else { pod };
            if below.iter().filter(is_near).any(holds) {
                self.members.insert(lease, Role::Install);
            }
        }
    }

    /// A CRD that stays must not be left converting through the install.
    pub fn check_conversions(&mut self) {
        let view = self.view;
        for crd in view.of(builtin::CRD).filter(|crd| !crd.never_converts) {
            if self.goes(crd) || (self.services.is_empty() && !self.crds.contains(&crd)) {
                continue;
            }
            let Some(service) = view.parse::<Crd>(crd).and_then(|crd| crd.conversion_service().cloned()) else {
                continue;
            };
            if self.services.contains(&service) || (self.crds.contains(&crd) && self.is_missing(&service)) {
                let message = format!(
                    "it stays, but converts through the Service {}/{}, without which its objects cannot be read",
                    service.namespace, service.name
                );
                let remedy = format!(
                    "Take it too (crdPolicy: Delete), or migrate its objects to one version and set spec.conversion.strategy to None: {}",
                    kubectl("edit", &crd)
                );
                self.block(crd, Reason::BackendInUse, message, remedy);
            }
        }
    }

    /// Whether an admission webhook of this name goes with the install.
    pub fn is_install_webhook(&self, name: &str) -> bool {
        let mut hooks = self.view.of_any(&builtin::WEBHOOKS).filter(|&hook| self.role(hook) == Some(Role::Install));
        hooks.any(|hook| self.callers(hook).iter().any(|caller| caller.name == name))
    }
}
