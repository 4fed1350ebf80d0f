//! Why one object that is terminating has not gone. A teardown and a scan both ask this.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::refusals;
use crate::{
    api::{Command, Finding, Reason, Remedy, profile::SuspendedDeletion},
    index::{
        Index, IndexedKind, Node, finalizers, gitops,
        references::{self, Address, Link},
        volumes, webhooks,
        workloads::{self, Health},
    },
    model::{GroupKind, builtin, json::has_condition},
    plan::findings::Findings,
    profiles::path::values,
    text::{clip, some_of},
};

pub const SKIP: &str = "remove the finalizer, skipping its cleanup";

pub struct Cause {
    pub finding: Finding,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    /// It will not end by itself, so it is reported at once.
    Certain,
    /// It is reported once `stuckAfter` has passed.
    Likely,
    /// The teardown is about to end it, so it is reported only once that has stood still.
    OnlyIfIdle,
}

/// What the asker means to do. The defaults are those of an onlooker.
pub trait Standpoint<'a> {
    /// How to take these finalizers off this object.
    fn ways_to_skip(&self, node: Node<'a>, finalizers: &[&String]) -> Remedy;

    fn way_to_skip_all(&self) -> Option<Remedy> {
        None
    }

    fn removes(&self, _: Node<'a>) -> bool {
        false
    }

    fn has_stopped_controllers(&self) -> bool {
        false
    }

    fn is_operators_finalizer(&self, _: Node<'a>, _finalizer: &str) -> bool {
        false
    }

    /// Whether a finalizer that it does not recognise may be this object's own cleanup, under way.
    fn expects_unknown_cleanup(&self, _: Node<'a>) -> bool {
        false
    }

    /// Whether it means another controller to clean this object up.
    fn expects_others_cleanup(&self, _: Node<'a>) -> bool {
        false
    }

    fn links(&self, node: Node<'a>) -> Vec<Link<'a>>;

    fn health(&self, kind: &IndexedKind<'a>) -> Health<'a>;

    /// The names of the unavailable APIServices that will stay.
    fn stale_apis(&self) -> Vec<String>;
}

/// Asks with no request in mind. The function says how to skip a cleanup.
pub struct Onlooker<'a, F>(pub &'a Index<'a>, pub F);

impl<'a, F: Fn(Node<'a>, &[&String]) -> Remedy> Standpoint<'a> for Onlooker<'a, F> {
    fn ways_to_skip(&self, node: Node<'a>, finalizers: &[&String]) -> Remedy {
        self.1(node, finalizers)
    }

    fn links(&self, node: Node<'a>) -> Vec<Link<'a>> {
        references::all(self.0, node, &BTreeSet::new())
    }

    fn health(&self, kind: &IndexedKind<'a>) -> Health<'a> {
        workloads::controller_health(self.0, kind, None)
    }

    fn stale_apis(&self) -> Vec<String> {
        webhooks::stale_apis(self.0).into_iter().map(|api| api.name).collect()
    }
}

pub struct Explainer<'a, S> {
    index: &'a Index<'a>,
    standpoint: S,
    health: HashMap<GroupKind<'a>, Health<'a>>,
    /// By namespace, then by claim.
    mounts: HashMap<&'a str, HashMap<Node<'a>, Vec<Node<'a>>>>,
    finalizer_servers: HashMap<String, Option<Node<'a>>>,
    wakes: Findings,
}

impl<'a, S: Standpoint<'a>> Explainer<'a, S> {
    pub fn new(index: &'a Index<'a>, standpoint: S) -> Self {
        let (health, mounts, finalizer_servers, wakes) = Default::default();
        Self { index, standpoint, health, mounts, finalizer_servers, wakes }
    }

    /// The objects whose change might end a cause that was given.
    pub(super) fn into_wakes(self) -> Findings {
        self.wakes
    }

    /// Nothing, if it only waits for something that is explained by itself.
    pub fn explain(&mut self, node: Node<'a>, held_by: &[&String]) -> Option<Cause> {
        let index = self.index;
        if node.kind.namespaced
            && index.lacks(builtin::NAMESPACE, "", &node.namespace)
            && !self.standpoint.removes(node)
        {
            let create = Command::kubectl(["create", "namespace", &node.namespace]);
            return Some(cause(
                node,
                Reason::NamespaceMissing,
                true,
                "its namespace was deleted by force, so it cannot be changed until that namespace is created again",
                create,
            ));
        }
        let (kubernetes, others): (Vec<&String>, Vec<_>) =
            held_by.iter().partition(|it| builtin::is_kubernetes_finalizer(it));
        let (own, foreign): (Vec<&String>, Vec<_>) = others.into_iter().partition(|it| {
            finalizers::is_of_own_controller(index, node, it)
                || (index.is_custom(node) && self.standpoint.is_operators_finalizer(node, it))
        });
        if !own.is_empty() {
            Some(self.own_controller(node, &own))
        } else if !foreign.is_empty() {
            Some(self.another_controller(node, &foreign))
        } else if node.is_any(&builtin::CONTAINERS) {
            self.container(node, &kubernetes)
        } else if let Some(cause) = self.mounted_claim(node).or_else(|| self.on_dead_node(node)) {
            Some(cause)
        } else {
            Some(
                in_the_foreground(index, node, &kubernetes)
                    .unwrap_or_else(|| held_by_kubernetes(index, node, &kubernetes)),
            )
        }
    }

    fn health(&mut self, node: Node<'a>) -> Health<'a> {
        let entry = self.health.entry(node.object.kind.group_kind());
        entry.or_insert_with(|| self.standpoint.health(self.index.kind_of(node))).clone()
    }

    fn own_controller(&mut self, node: Node<'a>, held_by: &[&String]) -> Cause {
        let (index, skip) = (self.index, self.standpoint.ways_to_skip(node, held_by));
        let hangs = index.known(node).suspend.filter(|switch| switch.on_delete == SuspendedDeletion::Hangs);
        if let Some(switch) = hangs
            && gitops::is_suspended(index, node)
        {
            self.wakes.wake_on(node);
            let remedy = Remedy::run("Resume it", [Command::on("patch", &node).merging(&switch.turn_off())]).or(skip);
            return cause(node, Reason::Suspended, true, "it is suspended, so its controller ignores it", remedy);
        }
        let (reported, health) = (failing_condition(&index.body(node)), self.health(node));
        let is_down = matches!(health, Health::Gone { certain: true } | Health::NotReady { evidence: Some(_), .. });
        if let Some((is_certain, address)) = self.missing_reference(node, &reported)
            && (is_certain || !is_down)
        {
            self.wakes.wake_on_address(index, &address);
            let message = format!("its cleanup needs {address}, which is missing{reported}");
            return cause(
                node,
                Reason::MissingReference,
                is_certain,
                message,
                Remedy::from(format!("Restore {address}")).or(skip),
            );
        }
        let finalizers = some_of(held_by);
        match health {
            Health::Gone { certain } => {
                let ways = [skip].into_iter().chain(self.standpoint.way_to_skip_all());
                let remedy = ways.fold(Remedy::from("Install the controller again"), Remedy::or);
                cause(
                    node,
                    Reason::ControllerGone,
                    certain,
                    format!("no controller was found to remove its finalizer {finalizers}"),
                    remedy,
                )
            }
            Health::NotReady { workload, evidence } => {
                self.wakes.wake_on(workload);
                let why = evidence.as_deref().unwrap_or("no Pod of it is Ready");
                let message = format!("{workload} must remove its finalizer {finalizers}, but {why}");
                let command = if index.body(workload)["spec"]["replicas"] == 0 {
                    Command::on("scale", &workload).with(["--replicas", "1"])
                } else {
                    Command::on("describe", &workload)
                };
                let remedy = Remedy::run("Get it running. To see why it is down", [command]).or(skip);
                cause(node, Reason::ControllerNotReady, evidence.is_some(), message, remedy)
            }
            Health::Ready => {
                let message = format!("its controller runs, but has not removed its finalizer {finalizers}{reported}");
                cause(node, Reason::CleanupPending, false, message, look_at(node).or(skip))
            }
        }
    }

    /// A guessed reference is certain only if the object's own condition names it.
    fn missing_reference(&self, node: Node<'a>, reported: &str) -> Option<(bool, Address)> {
        let links = self.standpoint.links(node).into_iter().filter(|link| link.needed || link.rule.is_none());
        let missing = links.filter_map(|link| link.missing.map(|it| (link.needed || reported.contains(&it.name), it)));
        missing.min_by_key(|(is_certain, _)| !is_certain)
    }

    fn another_controller(&mut self, node: Node<'a>, held_by: &[&String]) -> Cause {
        let may_be_working = self.standpoint.expects_others_cleanup(node)
            || (self.standpoint.expects_unknown_cleanup(node)
                && !(self.index.is_custom(node) && matches!(self.health(node), Health::Gone { certain: true })));
        let (index, first) = (self.index, held_by[0].clone());
        let find = |it: &String| finalizers::servers(index, it, finalizers::group_of(index, it, |_| false)).pop();
        let (message, remedy) = match *self.finalizer_servers.entry(first).or_insert_with_key(find) {
            Some(server) => (
                format!("{server} has not removed its finalizer {}", held_by[0]),
                Remedy::run("See why", [Command::on("logs", &server)]),
            ),
            None if self.standpoint.has_stopped_controllers() && !may_be_working => (
                format!(
                    "no running controller was found for its finalizer {}, and this teardown has stopped the operator's controllers",
                    some_of(held_by)
                ),
                Remedy::from("If another controller has that finalizer, start it"),
            ),
            None => (
                format!("no running controller was found for its finalizer {}", some_of(held_by)),
                Remedy::from("If that controller runs outside the cluster, wait for it. If it is down, start it"),
            ),
        };
        let remedy = remedy.or(self.standpoint.ways_to_skip(node, held_by));
        cause(node, Reason::ForeignFinalizer, !may_be_working, message, remedy)
    }

    fn mounted_claim(&mut self, claim: Node<'a>) -> Option<Cause> {
        let namespace = claim.is(builtin::CLAIM).then_some(&claim.object.namespace)?;
        let pods =
            self.mounts.entry(namespace).or_insert_with(|| volumes::mounts(self.index, namespace)).get(&claim)?.clone();
        let is_going = |&pod: &Node<'a>| pod.is_terminating() || self.standpoint.removes(pod);
        let pod = pods.iter().copied().min_by_key(is_going)?;
        let (is_going, top) = (is_going(&pod), self.index.ancestors(pod).pop().unwrap_or(pod));
        let remedy =
            if is_going { look_at(pod) } else { Remedy::run("Remove what uses it", [Command::on("delete", &top)]) };
        self.wakes.wake_on(pod);
        let message = format!("Kubernetes holds it while it is mounted by {}", some_of(pods));
        Some(cause(claim, Reason::KubernetesFinalizer, !is_going, message, remedy))
    }

    /// No kubelet is left to say that its containers have stopped.
    fn on_dead_node(&mut self, pod: Node<'a>) -> Option<Cause> {
        let index = self.index;
        let name = pod.is(builtin::POD).then(|| index.body(pod))?["spec"]["nodeName"].as_str()?.to_owned();
        let state = match index.find(builtin::NODE, "", &name) {
            Some(node) if !has_condition(&index.body(node), "Ready") => "is not Ready",
            None if index.lacks(builtin::NODE, "", &name) => "is gone",
            _ => return None,
        };
        self.wakes.wake_on_kind(index, builtin::NODE, None, Some(&name));
        let is_emptied = index.find(builtin::NAMESPACE, "", &pod.namespace).is_some_and(|it| it.is_terminating());
        let delete = match is_emptied {
            true => Command::kubectl_beside(&pod).with([
                "delete",
                "pods",
                "--field-selector",
                &format!("spec.nodeName={name}"),
            ]),
            false => Command::on("delete", &pod),
        };
        let force = Remedy::run(
            "only once that machine is off, stop waiting for it",
            [delete.with(["--force", "--grace-period=0"])],
        );
        let message = format!("its node {name} {state}, so nothing can stop it, and its containers may still run");
        Some(cause(pod, Reason::NodeDown, true, message, Remedy::from("Bring the node back").or(force)))
    }

    fn cannot_be_emptied(&mut self, namespace: Node<'a>) -> Option<Cause> {
        if let Some(finding) = refusals::of_namespace(self.index, namespace, &mut self.wakes) {
            return Some(Cause { finding, certainty: Certainty::Certain });
        }
        let names = Some(self.standpoint.stale_apis()).filter(|names| !names.is_empty())?;
        names.iter().for_each(|name| self.wakes.wake_on_kind(self.index, builtin::API_SERVICE, None, Some(name)));
        let message = format!("it cannot be emptied while the APIService {} is unavailable", some_of(&names));
        let delete = Command::kubectl(["delete", "apiservice"]).with(names.iter().map(String::as_str));
        let remedy = Remedy::run("Bring its backend back, or have its owner remove it", [delete]);
        Some(cause(namespace, Reason::StaleDiscovery, true, message, remedy))
    }

    fn container(&mut self, node: Node<'a>, held_by: &[&String]) -> Option<Cause> {
        let (index, is_namespace) = (self.index, node.is(builtin::NAMESPACE));
        // Kubernetes deletes nothing else in a namespace until its Pods are gone.
        let holding = index
            .contents(node)
            .into_iter()
            .filter(|it| !is_namespace || !it.finalizers.is_empty() || it.is(builtin::POD));
        let inside = holding.min_by_key(|it| (!it.is(builtin::POD), !it.is_terminating(), it.finalizers.is_empty()));
        if is_namespace && let Some(cause) = self.cannot_be_emptied(node) {
            return Some(cause);
        }
        let others = if is_namespace { finalizers::in_namespace_spec(index, node) } else { Vec::new() };
        if inside.is_none() && !others.is_empty() {
            let message = format!("its spec.finalizers has {}, which Kubernetes does not remove", some_of(&others));
            let skip = self.standpoint.ways_to_skip(node, &Vec::from_iter(&others));
            let is_certain = !self.standpoint.expects_others_cleanup(node);
            let remedy = Remedy::from("If the controller for that still exists, get it running").or(skip);
            return Some(cause(node, Reason::ForeignFinalizer, is_certain, message, remedy));
        }
        if let Some(held) = inside {
            // Kubernetes deletes it some seconds after its namespace, and only then can it be stuck.
            if held.is(builtin::POD) && !held.is_terminating() {
                self.wakes.wake_on(held);
            }
            let (is_certain, message) = (!held.finalizers.is_empty(), format!("it waits for {held}"));
            let waiting = cause(node, Reason::WaitingFor, is_certain, message, Command::on("describe", &held));
            return (!self.standpoint.removes(held)).then_some(waiting);
        }
        Some(Cause { certainty: Certainty::OnlyIfIdle, ..held_by_kubernetes(index, node, held_by) })
    }
}

/// A deletion in the foreground ends only when no dependent is left, so never while they are made again.
fn in_the_foreground<'a>(index: &Index<'a>, node: Node<'a>, held_by: &[&String]) -> Option<Cause> {
    if !node.finalizers.iter().any(|finalizer| finalizer == builtin::FOREGROUND_FINALIZER) {
        return None;
    }
    let delete = Command::on("delete", &node).with(["--cascade=background", "--wait=false"]);
    let Some(remade) = index.dependents(node).iter().find(|dependent| dependent.created > node.deleted) else {
        // Dependents that come and go quickly can all be missed by one look.
        let mut cause = held_by_kubernetes(index, node, held_by);
        let way = Remedy::run("if its dependents keep being made again, delete it in the background", [delete]);
        cause.finding.remedy = cause.finding.remedy.or(way);
        return Some(cause);
    };
    let message = format!("it is being deleted in the foreground, but its dependents are made again, such as {remade}");
    let remedy = Remedy::run("Delete it in the background instead", [delete]);
    Some(cause(node, Reason::KubernetesFinalizer, true, message, remedy))
}

fn held_by_kubernetes(index: &Index, node: Node, finalizers: &[&String]) -> Cause {
    let reported = failing_condition(&index.body(node));
    if finalizers.is_empty() {
        return cause(
            node,
            Reason::StillStopping,
            false,
            format!("Kubernetes has not finished deleting it{reported}"),
            look_at(node),
        );
    }
    let message = format!("Kubernetes holds it with {}, which teardown never removes{reported}", some_of(finalizers));
    cause(node, Reason::KubernetesFinalizer, false, message, look_at(node))
}

pub fn look_at(node: Node) -> Remedy {
    let words = if node.is(builtin::POD) {
        "Do not force-delete it unless its node is off: it would go on running, unseen. See why it has not stopped"
    } else {
        "See why"
    };
    Remedy::run(words, [Command::on("describe", &node)])
}

fn cause(node: Node, reason: Reason, is_certain: bool, message: impl AsRef<str>, remedy: impl Into<Remedy>) -> Cause {
    let certainty = if is_certain { Certainty::Certain } else { Certainty::Likely };
    Cause { finding: Finding::about(&node, reason, message, remedy), certainty }
}

/// The object's own account of what is wrong, to end a message with. It is empty if there is none.
fn failing_condition(body: &Value) -> String {
    let is_failing = |condition: &&Value| {
        let name = condition["type"].as_str().unwrap_or_default();
        let is_bad_news = ["Stalled", "Fail", "Error", "Degraded", "Remaining"].iter().any(|word| name.contains(word));
        condition["status"] == if is_bad_news { "True" } else { "False" }
            && name != "Reconciling"
            && condition["message"].as_str().is_some_and(|message| !message.is_empty())
    };
    let Some(condition) = values(body, "status.conditions[]").into_iter().find(is_failing) else {
        return String::new();
    };
    let [name, status, message] =
        ["type", "status", "message"].map(|field| condition[field].as_str().unwrap_or_default());
    format!("; it reports {name}={status}: \"{}\"", clip(message, 300))
}
