//! The operator's workloads: how to stop them, and whether they run.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Action,
    scope::{Role, Scope},
    view::{KindView, Node, Nodes},
};
use crate::{
    api::{Finding, Reason},
    model::builtin,
    profiles::path::values,
    text::{fits, some_of},
};

const STOPPED_SELECTOR: &str = "teardown.dev/stopped";

pub enum Health<'a> {
    Ready,
    /// No workload serves the kind. That is certain only if we know where to look.
    Gone {
        certain: bool,
    },
    /// With `evidence`, it will not come up by itself.
    NotReady {
        workload: Node<'a>,
        evidence: Option<String>,
    },
}

impl<'a> Scope<'a> {
    /// The install's workloads.
    pub fn controllers(&self) -> Vec<Node<'a>> {
        self.view.of_any(&builtin::WORKLOADS).filter(|&node| self.role(node) == Some(Role::Install)).collect()
    }

    /// Workloads that stay, but would react to the removal of the operator's objects.
    pub fn helpers(&self) -> Vec<Node<'a>> {
        let patterns = self.selected_profiles().flat_map(|profile| &profile.install.also_stop);
        let removes_objects = self.crds.iter().any(|&crd| self.goes(crd));
        let matching = patterns.filter(|_| removes_objects && !self.spec.cleans_up()).flat_map(|pattern| {
            self.view.of((&pattern.group, &pattern.kind)).filter(|node| pattern.matches(node, self.namespace()))
        });
        matching.filter(|&node| node.is_any(&builtin::SERVERS) && !self.goes(node)).collect()
    }

    /// The patch that stops a workload without destroying anything, and the one that starts it
    /// again. Nothing, if it is stopped already.
    pub fn stop_patch(&self, workload: Node<'a>) -> Option<(Value, Value)> {
        let body = self.view.body(workload);
        let spec = &body["spec"];
        let (stop, start) = if spec.is_null() || workload.is(builtin::POD) {
            return None;
        } else if workload.is(builtin::DAEMON_SET) {
            let select = |value| json!({"template": {"spec": {"nodeSelector": {STOPPED_SELECTOR: value}}}});
            let running = spec["template"]["spec"]["nodeSelector"][STOPPED_SELECTOR].is_null();
            running.then(|| (select(json!("true")), select(Value::Null)))?
        } else if workload.is_any(&[builtin::JOB, builtin::CRON_JOB]) {
            let running =
                spec["suspend"] != true && (workload.is(builtin::CRON_JOB) || !self.pods(workload).is_empty());
            running.then(|| (json!({"suspend": true}), json!({"suspend": false})))?
        } else if spec["replicas"] == 0 {
            return None;
        } else {
            let (mut stop, mut start) = (json!({"replicas": 0}), json!({"replicas": spec["replicas"]}));
            let retention = "persistentVolumeClaimRetentionPolicy";
            if spec[retention]["whenScaled"] == "Delete" || spec[retention]["whenDeleted"] == "Delete" {
                stop[retention] = json!({"whenScaled": "Retain"});
                if !self.spec.cleans_up() {
                    stop[retention]["whenDeleted"] = json!("Retain");
                }
                start[retention] = spec[retention].clone();
            }
            (stop, start)
        };
        Some((json!({ "spec": stop }), json!({ "spec": start })))
    }

    /// The Pods of a workload that run or may yet run.
    pub fn pods(&self, workload: Node<'a>) -> Vec<Node<'a>> {
        let below = self.view.descendants([workload], |node| node.is_any(&builtin::WORKLOADS));
        let has_ended = |pod| ["Succeeded", "Failed"].iter().any(|end| self.view.body(pod)["status"]["phase"] == *end);
        // A CronJob's running Job is left to finish: suspending the CronJob does not stop it.
        let pods = below.into_iter().chain([workload]).filter(|node| node.is(builtin::POD));
        pods.filter(|&pod| !has_ended(pod)).collect()
    }

    /// A StatefulSet that scales down never deletes an unready Pod while an earlier one is unready too.
    pub fn lingers_in_order(&self, pod: Node<'a>, workload: Node<'a>) -> bool {
        workload.is(builtin::STATEFUL_SET)
            && self.we_did(workload, Action::Stop)
            && !pod.is_terminating()
            && !is_ready(&self.view.body(pod))
    }

    pub fn is_running(&self, workload: Node<'a>) -> bool {
        !workload.is_terminating() && (self.stop_patch(workload).is_some() || !self.pods(workload).is_empty())
    }

    /// Workloads, in any namespace, that a profile which describes this kind would call install.
    pub fn installs_by_profile(&self, kind: &KindView<'a>) -> Vec<Node<'a>> {
        let installs = kind.known.profiles.iter().map(|(_, profile)| &profile.install);
        let installs: Vec<_> = installs.filter(|install| install.has_group(&kind.listing.kind.group)).collect();
        let workloads = self.view.of_any(&builtin::SERVERS);
        workloads.filter(|node| installs.iter().any(|install| install.selects(node, Some(&node.namespace)))).collect()
    }

    /// Kinds outside the target whose only controllers go, such as those whose CRDs an operator
    /// makes at run time.
    pub fn warn_of_abandoned_kinds(&mut self) {
        if self.has_started() || self.spec.names_objects() {
            return;
        }
        let (view, mut groups, mut profiles) = (self.view, BTreeSet::new(), BTreeSet::new());
        for kind in view.kinds().iter().filter(|kind| kind.is_custom) {
            let definition = &kind.listing.kind;
            if self.kinds.contains(&definition.name()) || view.crd_of(definition).is_some_and(|crd| self.goes(crd)) {
                continue;
            }
            let is_held =
                |&node: &Node<'a>| !self.goes(node) && node.finalizers.iter().any(|f| self.is_native(node, f));
            let held: Vec<_> = view.nodes_of(kind).filter(is_held).collect();
            let mut servers = self.installs_by_profile(kind);
            if !held.is_empty() {
                servers.extend(self.rights.servers(definition).iter().map(|server| server.workload));
            }
            if servers.is_empty() || !servers.iter().all(|&server| self.role(server) == Some(Role::Install)) {
                continue;
            }
            groups.insert(&definition.group);
            profiles.extend(kind.known.profiles.iter().map(|(name, _)| *name));
            let message = "it is outside the target, and its controller goes without cleaning it up";
            let skipped = held.iter().filter(|_| self.spec.cleans_up());
            self.skipped.extend(skipped.map(|node| Finding::about(node, Reason::ControllerGone, message, "")));
        }
        if !groups.is_empty() {
            let by_profile = profiles.first().map(|name| format!(", or {name} in target.profiles")).unwrap_or_default();
            self.warnings.push(format!(
                "Kinds in {} are outside the target, but their controller goes, so deleting their objects later may \
                 hang. To take them too, name the groups in target.apiGroups{by_profile}.",
                some_of(groups)
            ));
        }
    }

    /// The workloads that are likeliest to finalize this kind.
    pub fn controllers_of(&self, kind: &KindView<'a>) -> Nodes<'a> {
        let definition = &kind.listing.kind;
        let mut found: Nodes = self.rights.servers(definition).iter().map(|server| server.workload).collect();
        if found.is_empty() {
            found.extend(self.installs_by_profile(kind));
            if self.kinds.contains(&definition.name()) {
                found.extend(self.controllers());
            }
            found.extend(self.rights.writers(definition).iter().map(|server| server.workload));
            found.retain(|node| kind.known.controller.is_none_or(|name| fits(name, &node.name)));
        }
        found.retain(|node| !node.is_terminating());
        found
    }

    pub fn health(&self, kind: &KindView<'a>) -> Health<'a> {
        let mut workloads = self.view.kinds().iter().filter(|k| builtin::SERVERS.contains(&k.listing.kind.name()));
        let all_seen = workloads.all(|workloads| workloads.listing.covers(""));
        let known_place = self.kinds.contains(&kind.listing.kind.name()) && !self.spec.names_objects()
            || kind.known.profiles.iter().any(|(_, profile)| profile.install.has_group(&kind.listing.kind.group));
        self.health_among(self.controllers_of(kind), all_seen && known_place)
    }

    pub fn health_among(&self, workloads: Nodes<'a>, are_all: bool) -> Health<'a> {
        let mut health = Health::Gone { certain: are_all };
        for workload in workloads {
            let pods: Vec<_> = self.pods(workload).into_iter().map(|pod| self.view.body(pod)).collect();
            if pods.iter().any(is_ready) {
                return Health::Ready;
            }
            let evidence = match pods.first() {
                None => Some("it has no Pod".to_owned()),
                Some(pod) => trouble(pod),
            };
            if !matches!(health, Health::NotReady { evidence: None, .. }) {
                health = Health::NotReady { workload, evidence };
            }
        }
        health
    }
}

fn condition<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    values(object, "status.conditions[]").into_iter().find(|condition| condition["type"] == name)
}

fn is_ready(pod: &Value) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready["status"] == "True")
}

fn trouble(pod: &Value) -> Option<String> {
    if condition(pod, "PodScheduled").is_some_and(|scheduled| scheduled["status"] == "False") {
        return Some("its Pod cannot be scheduled".into());
    }
    let waiting =
        ["containerStatuses", "initContainerStatuses"].map(|list| format!("status.{list}[].state.waiting.reason"));
    let mut reasons = waiting.iter().flat_map(|path| values(pod, path)).filter_map(Value::as_str);
    reasons
        .find(|reason| reason.contains("BackOff") || reason.contains("Err"))
        .map(|reason| format!("its Pod is in {reason}"))
}
