//! Why an object that is terminating has not gone.

use std::{collections::HashMap, time::Duration};

use serde_json::Value;

use super::{
    GRACE,
    controllers::Health,
    finding::{failure, kubectl, kubectl_patch},
    references::Address,
    scope::{Role, Scope},
    view::Node,
};
use crate::{
    api::{Finding, Reason, profile::SuspendedDeletion},
    model::builtin::{self, is_kubernetes_finalizer},
    profiles::path::values,
    text::{clip, some_of},
};

pub struct Diagnosis {
    pub finding: Finding,
    /// Finalizers that `finalizers.force` takes off it.
    pub forced: Vec<String>,
}

/// A cause that is `certain` is reported at once; any other once `stuckAfter` has passed.
pub struct Cause {
    pub finding: Finding,
    pub certain: bool,
}

pub type HealthByKind<'a> = HashMap<(&'a str, &'a str), Health<'a>>;

impl<'a> Scope<'a> {
    pub fn diagnose(&mut self) {
        let mut health = HealthByKind::new();
        for node in self.with_role(|_| true).into_iter().filter(|node| node.is_terminating()) {
            let releasing = self.releases(node);
            let held_by: Vec<_> = node.finalizers.iter().filter(|f| !releasing.contains(f)).cloned().collect();
            if held_by.is_empty() && !releasing.is_empty() {
                continue;
            }
            let Some(cause) = self.cause(node, &held_by, &mut health) else { continue };
            let patience = if cause.certain { GRACE.min(self.spec.stuck_after()) } else { self.spec.stuck_after() };
            if self.has_waited(self.age(node), patience) {
                let forced = self.forced_finalizers(node);
                self.stuck.insert(node, Diagnosis { finding: cause.finding, forced });
            }
        }
        self.hold_back_where_cleanup_would_be_skipped();
        for (uid, error) in &self.input.history.failures {
            let Some(node) = self.view.by_uid(uid) else { continue };
            let forced = self.stuck.remove(&node).map(|diagnosis| diagnosis.forced).unwrap_or_default();
            self.stuck.insert(node, Diagnosis { finding: failure(&node, error), forced });
            if error.is_forbidden() {
                self.wake_on_rights();
            } else if let Some(webhook) = error.webhook() {
                self.wake_on_webhook(webhook);
            }
        }
    }

    fn hold_back_where_cleanup_would_be_skipped(&mut self) {
        for node in self.with_role(|role| role.is_resource() || role == Role::Inventory) {
            let would_finalize =
                node.is_held() && !node.is_terminating() && self.is_cleaning_up() && self.cleans_up(node);
            if !would_finalize || self.taken_over.contains(&node) {
                continue;
            }
            let links = self.links(node, |rule| rule.skips_if_missing).into_iter().filter(|link| link.needed);
            let Some(address) = links.filter_map(|link| link.missing).next().filter(|_| self.has_cleanup(node)) else {
                continue;
            };
            self.wake_on_address(&address);
            let message = format!("its cleanup needs {address}, which is missing, and its controller would skip it");
            let remedy = format!(
                "Restore {address}; or, to skip its cleanup: {}",
                self.force_remedy(&node, self.own_finalizers(node).iter())
            );
            let finding = Finding::about(&node, Reason::MissingReference, message, remedy);
            self.stuck.insert(node, Diagnosis { finding, forced: self.forced_finalizers(node) });
        }
    }

    fn wake_on_address(&mut self, address: &Address) {
        if let (Some(group), Some(kind)) = (&address.group, &address.kind) {
            self.wake_on_kind((group, kind), &address.namespace, &address.name);
        }
    }

    pub fn age(&self, node: Node) -> Duration {
        let since = node.deleted.map(|since| self.view.snapshot.now.duration_since(since));
        since.and_then(|age| age.try_into().ok()).unwrap_or_default()
    }

    /// If not yet, plans again when it will have.
    pub fn has_waited(&mut self, waited: Duration, patience: Duration) -> bool {
        let left = patience.saturating_sub(waited);
        if !left.is_zero() {
            self.recheck = Some(self.recheck.map_or(left, |sooner| sooner.min(left)));
        }
        left.is_zero()
    }

    fn wake_on_webhook(&mut self, name: &str) {
        for hook in self.view.of_any(&builtin::WEBHOOKS) {
            for caller in self.callers(hook).into_iter().filter(|caller| caller.name == name) {
                self.wake_on(hook);
                if let Some(service) = caller.service {
                    self.wake_on_kind(builtin::ENDPOINT_SLICE, &service.namespace, "");
                }
            }
        }
    }

    pub fn cause(&mut self, node: Node<'a>, held_by: &[String], health: &mut HealthByKind<'a>) -> Option<Cause> {
        let (kubernetes, others): (Vec<_>, Vec<_>) = held_by.iter().partition(|f| is_kubernetes_finalizer(f));
        let (native, foreign): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|f| self.is_native(node, f) || (self.view.is_custom(node) && self.is_own(node, f)));
        if !self.view.lacks(builtin::NAMESPACE, "", &node.namespace) || node.namespace.is_empty() || self.goes(node) {
            if !native.is_empty() {
                return Some(self.controller_cause(node, &native, health));
            }
            if !foreign.is_empty() {
                return Some(self.foreign_cause(node, &foreign, health));
            }
            return self.kubernetes_cause(node, &kubernetes);
        }
        let create = format!("kubectl create namespace {}", node.namespace);
        Some(found(node, Reason::NamespaceMissing, true, "its namespace was force-finalized around it".into(), create))
    }

    fn controller_cause(&mut self, node: Node<'a>, native: &[&String], health: &mut HealthByKind<'a>) -> Cause {
        let view = self.view;
        let skip = format!("to skip its cleanup: {}", self.skip_remedy(node, native));
        let failing = failing_condition(&view.body(node));
        let quoted = failing.as_ref().map(|condition| format!("; it reports {condition}")).unwrap_or_default();

        let hangs = view.known(node).suspend.filter(|switch| switch.on_delete == SuspendedDeletion::Hangs);
        if let Some(switch) = hangs.filter(|_| self.is_suspended(node)) {
            self.wake_on(node);
            let remedy = format!("Resume it: {}; or, {skip}", kubectl_patch(&node, &switch.turn_off()));
            return found(
                node,
                Reason::Suspended,
                true,
                "it is suspended, so its controller ignores it".into(),
                remedy,
            );
        }
        let mut missing: Vec<_> = self
            .all_links(node)
            .into_iter()
            .filter(|l| l.needed || l.rule.is_none())
            .filter_map(|link| {
                let address = link.missing?;
                Some((link.needed || failing.as_ref().is_some_and(|text| text.contains(&address.name)), address))
            })
            .collect();
        missing.sort_by_key(|(certain, _)| !certain);
        let health = health.entry(node.object.kind.name()).or_insert_with(|| self.health(view.kind_of(node)));
        let controller_is_down =
            matches!(health, Health::Gone { certain: true } | Health::NotReady { evidence: Some(_), .. });
        if let Some((certain, address)) = missing.first().filter(|(certain, _)| *certain || !controller_is_down) {
            self.wake_on_address(address);
            let message = format!("its cleanup needs {address}, which is missing{quoted}");
            return found(node, Reason::MissingReference, *certain, message, format!("Restore {address}; or, {skip}"));
        }
        let finalizers = some_of(native);
        match health {
            Health::Gone { certain } => {
                let message = format!("no controller was found to release {finalizers}");
                let orphan = self.edit_request(serde_json::json!({"deletionPolicy": "Orphan", "orphan": null}));
                let remedy = format!("Install the controller again; or, {skip}; or, to skip every cleanup: {orphan}");
                found(node, Reason::ControllerGone, *certain, message, remedy)
            }
            Health::NotReady { workload, evidence } => {
                self.wake_on(*workload);
                let why = evidence.as_deref().unwrap_or("no Pod of it is Ready");
                let message = format!("its controller {workload} must release {finalizers}, but {why}");
                let command = match view.body(*workload)["spec"]["replicas"] == 0 {
                    true => format!("{} --replicas 1", kubectl("scale", workload)),
                    false => kubectl("describe", workload),
                };
                let remedy = format!("Bring it up: {command}; or, {skip}");
                found(node, Reason::ControllerNotReady, evidence.is_some(), message, remedy)
            }
            Health::Ready => {
                let message = format!("its controller runs, but has not released {finalizers}{quoted}");
                let remedy = format!("See why: {}; or, {skip}", kubectl("describe", &node));
                found(node, Reason::CleanupPending, false, message, remedy)
            }
        }
    }

    fn foreign_cause(&mut self, node: Node<'a>, foreign: &[&String], health: &mut HealthByKind<'a>) -> Cause {
        // Under Delete, a finalizer that we do not recognise may be a cleanup that is under way.
        let may_be_working = self.cleans_up(node)
            && !self.pin(node).is_some_and(|pin| pin.own)
            && (!self.view.is_custom(node) || {
                let health =
                    health.entry(node.object.kind.name()).or_insert_with(|| self.health(self.view.kind_of(node)));
                !matches!(health, Health::Gone { certain: true })
            });
        let is_bystander = self.role(node).is_none_or(|role| !role.is_resource() && role != Role::Content);
        let message = format!("another controller's finalizer holds it: {}", some_of(foreign));
        let force = self.skip_remedy(node, foreign);
        let remedy = format!("Have that controller release it; or, to skip its cleanup: {force}");
        found(
            node,
            Reason::ForeignFinalizer,
            !(may_be_working || is_bystander && self.spec.cleans_up()),
            message,
            remedy,
        )
    }

    fn kubernetes_cause(&mut self, node: Node<'a>, finalizers: &[&String]) -> Option<Cause> {
        let view = self.view;
        let inside: Option<Node> = if node.is(builtin::NAMESPACE) {
            // Kubernetes deletes nothing else in a namespace until its Pods are gone.
            let holding = view.within(&node.name).filter(|held| !held.finalizers.is_empty() || held.is(builtin::POD));
            holding.min_by_key(|held| (!held.is(builtin::POD), !held.is_terminating(), held.finalizers.is_empty()))
        } else if node.is(builtin::CRD) {
            view.instances(node).next()
        } else {
            None
        };
        let stale = self.foreign_stale_apis().next();
        if node.is(builtin::NAMESPACE)
            && inside.is_none_or(|held| self.goes(held) && !self.releases(held).is_empty())
            && let Some((_, name)) = stale
        {
            self.wake_on_kind(builtin::API_SERVICE, "", &name);
            let message = format!("it cannot be emptied while the APIService {name} is unavailable");
            let delete = format!("kubectl delete apiservice {}", crate::text::shell_word(&name));
            let remedy = format!("Bring its backend back, or have its owner remove it: {delete}");
            return Some(found(node, Reason::StaleDiscovery, true, message, remedy));
        }
        let others =
            if node.is(builtin::NAMESPACE) && inside.is_none() { self.others_holding(node) } else { Vec::new() };
        if !others.is_empty() {
            let message = format!("another controller's entry in spec.finalizers holds it: {}", some_of(others));
            return Some(found(
                node,
                Reason::ForeignFinalizer,
                false,
                message,
                "Have that controller remove it".into(),
            ));
        }
        match inside {
            // What it waits for is in the plan, and is reported if it is stuck.
            Some(held) if self.goes(held) => return None,
            Some(held) => {
                return Some(found(
                    node,
                    Reason::WaitingFor,
                    !held.finalizers.is_empty(),
                    format!("it waits for {held}"),
                    kubectl("describe", &held),
                ));
            }
            // A container that the plan is about to repair or has just emptied needs no explaining.
            None if node.is_any(&[builtin::NAMESPACE, builtin::CRD]) && self.goes(node) => {
                self.has_waited(self.input.history.idle, self.spec.stuck_after()).then_some(())?;
            }
            None => {}
        }
        let look = format!("See why: {}", kubectl("describe", &node));
        let quoted = failing_condition(&view.body(node)).map(|c| format!("; it reports {c}")).unwrap_or_default();
        Some(match finalizers {
            [] => found(
                node,
                Reason::StillStopping,
                false,
                format!("Kubernetes has not finished deleting it{quoted}"),
                look,
            ),
            _ => {
                let message =
                    format!("Kubernetes holds it with {}, which is never removed{quoted}", some_of(finalizers));
                found(node, Reason::KubernetesFinalizer, false, message, look)
            }
        })
    }
}

fn found(node: Node, reason: Reason, certain: bool, message: String, remedy: String) -> Cause {
    Cause { finding: Finding::about(&node, reason, message, remedy), certain }
}

/// The object's own account of what is wrong.
fn failing_condition(body: &Value) -> Option<String> {
    let is_failing = |condition: &&Value| {
        let name = condition["type"].as_str().unwrap_or_default();
        let is_bad_news = ["Stalled", "Fail", "Error", "Degraded", "Remaining"].iter().any(|word| name.contains(word));
        condition["status"] == if is_bad_news { "True" } else { "False" }
            && name != "Reconciling"
            && condition["message"].as_str().is_some_and(|message| !message.is_empty())
    };
    let condition = values(body, "status.conditions[]").into_iter().find(is_failing)?;
    let [name, status, message] =
        ["type", "status", "message"].map(|field| condition[field].as_str().unwrap_or_default());
    Some(format!("{name}={status}: \"{}\"", clip(message, 300)))
}
