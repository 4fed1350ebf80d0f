//! The steps before anything is removed: repairs, suspensions, and stopping the controllers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    Action, Removal, Stage, Step, Work,
    diagnose::Diagnosis,
    finding::kubectl,
    graph::Strength,
    namespace::RECREATED,
    scope::{Role, Scope},
    step::Steps,
    view::Node,
};
use crate::{
    api::{Finding, Phase, Reason},
    model::{ApiError, Crd, Object, builtin},
};

impl<'a> Scope<'a> {
    /// The phase that a stage before `Remove` is reported as.
    pub fn phase_of(&self, stage: Stage) -> Phase {
        if stage == Stage::Stop && self.spec.cleans_up() { Phase::DeletingResources } else { Phase::SuspendingSources }
    }

    fn patch_step(&self, stage: Stage, node: Node, (patch, undo): (Value, Value), exactly: bool) -> Step {
        Step::unlisted(stage, self.phase_of(stage), node, Work::Patch { patch, undo, exactly })
    }

    pub fn prepare(&mut self, steps: &mut Steps<'a>) {
        self.recreate_namespaces(steps);
        let suspensions = self.suspend(steps);
        let stops = self.stop(steps);
        steps.barrier(&suspensions, &stops, Strength::Required);
        self.repair_crds(steps, &stops);
    }

    /// An object whose namespace was force-finalized cannot be patched until that exists again.
    fn recreate_namespaces(&self, steps: &mut Steps<'a>) {
        let held = self.members.keys().copied().filter(|node| node.is_held()).chain(self.bystanders());
        let detached = self.members.keys().flat_map(|&owner| self.view.dependents(owner)).copied();
        let mut stranded = BTreeMap::new();
        for node in held.chain(detached.filter(|&node| !self.goes(node))).filter(|node| !node.namespace.is_empty()) {
            if self.view.lacks(builtin::NAMESPACE, "", &node.namespace) {
                stranded.entry(&node.object.namespace).or_insert(node);
            }
        }
        for (name, witness) in stranded {
            // It has no UID yet, so the record knows it by its name.
            let annotations = [(RECREATED, self.input.name)].into_iter().collect();
            let (kind, name, uid) = (builtin::namespaces(), name.clone(), name.clone());
            let step = Step {
                object: Some(Arc::new(Object { kind, name, uid, annotations, ..Object::default() })),
                work: Work::CreateNamespace(witness.kind.clone(), witness.name.clone()),
                ..Step::gate(Stage::Repair, Phase::SuspendingSources)
            };
            steps
                .add(step.shown(Action::Repair, "made again to release what is stranded in it, then deleted if empty"));
        }
    }

    fn repair_crds(&self, steps: &mut Steps<'a>, stops: &[usize]) {
        for crd in self.with_role(|role| role == Role::Crd) {
            let Some(kind) = self.view.defined_by(crd) else { continue };
            let Some(definition) = self.view.parse::<Crd>(crd) else { continue };
            if kind.listing.error == Some(ApiError::NotServed) {
                let before = self.view.body(crd)["spec"]["versions"].take();
                let mut versions = before.clone();
                for version in versions.as_array_mut().into_iter().flatten().filter(|v| v["storage"] == true) {
                    version["served"] = json!(true);
                }
                let patches = (json!({"spec": {"versions": versions}}), json!({"spec": {"versions": before}}));
                let why = "its storage version is served again, so that its objects can be released";
                steps.add(self.patch_step(Stage::Repair, crd, patches, true).shown(Action::Repair, why));
            } else if definition.converts_by_webhook() {
                let service = definition.conversion_service();
                let has_failed =
                    |node: Node| self.input.history.failures.get(&node.uid).is_some_and(ApiError::is_failed_conversion);
                let is_dead =
                    service.is_some_and(|service| self.is_dead(service)) || self.view.nodes_of(kind).any(has_failed);
                let before = self.view.body(crd)["spec"]["conversion"].take();
                let none = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
                // A running operator may set its webhook again, so it is tried early only once.
                let stage = if self.will_be_repaired(kind) || (is_dead && !self.has_tried(crd)) {
                    Stage::Repair
                } else {
                    Stage::Stop
                };
                let step = self.patch_step(stage, crd, (none, json!({"spec": {"conversion": before}})), false);
                let step = steps
                    .add(step.shown(Action::Repair, "its conversion webhook is switched off, as its backend goes"));
                stops.iter().for_each(|&stop| steps.link(stop, step, Strength::Required));
            }
        }
    }

    /// Whether an early repair of this object, or of a namesake, has been undone already.
    pub fn has_tried(&self, node: Node) -> bool {
        self.input.history.repaired.contains(&node.name)
    }

    fn suspend(&self, steps: &mut Steps<'a>) -> Vec<usize> {
        let mut step_of = BTreeMap::new();
        for (&node, suspension) in &self.suspensions {
            let Some(switch) = self.view.known(node).suspend else { continue };
            let (mut patch, mut undo) = (switch.turn_on(), switch.turn_off());
            for (&key, &value) in suspension.annotations.iter().filter(|(key, _)| node.annotations.get(key).is_none()) {
                patch["metadata"]["annotations"][key] = json!(value);
                undo["metadata"]["annotations"][key] = Value::Null;
            }
            // A root is paused only when its controllers are to stop, so that cleanups go on.
            let early = self.spec.cleans_up() && self.role(node) != Some(Role::Root);
            let step = self.patch_step(if early { Stage::Suspend } else { Stage::Stop }, node, (patch, undo), false);
            step_of.insert(node, steps.add(step.shown(Action::Suspend, suspension.why)));
        }
        for (node, &step) in &step_of {
            for parent in self.suspensions[node].parents.iter().filter_map(|parent| step_of.get(parent)) {
                steps.link(*parent, step, Strength::Owner);
            }
        }
        step_of.into_values().filter(|&step| steps.list[step].stage == Stage::Stop).collect()
    }

    /// Returns the writes that stop workloads. Hooks go right after those, and the stage ends
    /// when the Pods are gone.
    fn stop(&mut self, steps: &mut Steps<'a>) -> Vec<usize> {
        let phase = self.phase_of(Stage::Stop);
        let workloads: BTreeSet<_> = self.controllers().into_iter().chain(self.helpers()).collect();
        // Workloads that the operator itself made would be started again while it runs.
        let (made, first): (Vec<_>, Vec<_>) = workloads.into_iter().partition(|&node| {
            !self.goes(node) || self.view.ancestors(node).into_iter().any(|owner| self.is_operators_kind(owner))
        });
        let (mut all_stops, mut earlier) = (Vec::new(), Vec::new());
        for wave in [first, made] {
            let (mut stops, mut waits) = (Vec::new(), Vec::new());
            for workload in wave.into_iter().filter(|node| !node.is(builtin::POD)) {
                let by_deletion =
                    self.view.ancestors(workload).into_iter().any(|owner| self.is_stopped_by_deletion(owner));
                let stop = self.stop_patch(workload).filter(|_| !by_deletion).map(|patches| {
                    let why =
                        if self.goes(workload) { "it is a controller" } else { "it acts on the operator's objects" };
                    steps.add(self.patch_step(Stage::Stop, workload, patches, false).shown(Action::Stop, why))
                });
                for pod in self.pods(workload) {
                    let wait = steps.add(if stop.is_none() && self.lingers_in_order(pod, workload) {
                        let why = "its StatefulSet would wait for it to be Ready first";
                        Step::unlisted(Stage::Stop, phase, pod, Work::Remove(Removal::default()))
                            .shown(Action::Delete, why)
                    } else {
                        Step::unlisted(Stage::Stop, phase, pod, Work::Await)
                    });
                    stop.into_iter().for_each(|stop| steps.link(stop, wait, Strength::Required));
                    waits.push(wait);
                    if stop.is_none() && !self.is_cleaning_up() {
                        self.report_if_slow_to_stop(pod, workload);
                    }
                }
                stops.extend(stop);
            }
            steps.barrier(&earlier, &stops, Strength::Required);
            earlier = stops.iter().copied().chain(waits).collect();
            if all_stops.is_empty() {
                all_stops = stops;
            }
        }
        all_stops
    }

    fn report_if_slow_to_stop(&mut self, pod: Node<'a>, workload: Node<'a>) {
        if self.has_waited(self.input.history.idle, self.spec.stuck_after()) {
            let message = format!("it belongs to {workload}, and nothing is released until it is gone");
            let finding = Finding::about(&pod, Reason::StillStopping, message, kubectl("describe", &pod));
            self.stuck.entry(pod).or_insert(Diagnosis { finding, forced: Vec::new() });
        }
    }

    /// Whether deleting this object is the only way to stop a controller.
    pub fn is_stopped_by_deletion(&self, node: Node<'a>) -> bool {
        match self.role(node) {
            Some(Role::Install) => node.is(builtin::POD),
            Some(Role::Root) => self.view.known(node).stops_by_deletion,
            _ => false,
        }
    }
}
