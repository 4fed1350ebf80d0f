//! GitOps objects that would put a target back or prune it midway.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;

use crate::{
    api::{Command, Reason, Remedy},
    index::{Node, Nodes, gitops, workloads},
    plan::{decide::Fates, findings::Findings},
    record::{Action, Role},
    text::some_of,
};

#[derive(Default)]
pub struct Suspension<'a> {
    pub why: &'static str,
    /// Its own managers, which are suspended first.
    pub parents: Vec<Node<'a>>,
    /// What keeps its other managers from undoing the suspension.
    pub annotations: BTreeMap<&'a str, &'a str>,
}

pub fn suspensions<'a>(fates: &Fates<'a>, findings: &mut Findings) -> BTreeMap<Node<'a>, Suspension<'a>> {
    if fates.takes_nothing() && !fates.intent.decommissions() {
        return resumed(fates).collect();
    }
    let controllers = fates.controllers().into_iter().collect();
    let mut suspensions: BTreeMap<_, _> = resumed(fates).collect();
    suspensions.extend(of_managers(fates, &controllers, findings));
    let sources = sources(fates).into_iter().map(|node| (node, "it brings in new content"));
    let roots = roots_of(fates, &controllers).into_iter().map(|node| (node, "it would start a controller again"));
    for (node, why) in sources.chain(roots) {
        if !node.is_terminating() && !gitops::is_suspended(fates.index, node) {
            suspensions.entry(node).or_insert(Suspension { why, ..Suspension::default() });
        }
    }
    suspensions
}

/// Managers that someone has resumed, and that still list something which we have removed.
fn resumed<'a>(fates: &Fates<'a>) -> impl Iterator<Item = (Node<'a>, Suspension<'a>)> {
    let Fates { index, intent, .. } = *fates;
    let would_put_back = move |manager: Node<'a>| {
        let targets = intent.members().filter(|member| member.role.is_target() || member.role == Role::Namespace);
        let removed: HashSet<_> = targets.map(|member| member.id.to_string()).collect();
        let missing = gitops::inventory(index, manager).into_iter().flatten().filter_map(|link| link.missing);
        missing.map(|address| address.to_string()).any(|name| removed.contains(&name))
    };
    let changed =
        intent.record.into_iter().flat_map(|record| record.changes.keys()).filter_map(|uid| index.by_uid(uid));
    let is_resumed = move |&manager: &Node<'a>| {
        intent.we_did(&manager, Action::Suspend)
            && !manager.is_terminating()
            && !fates.goes(manager)
            && !fates.controller_stops(manager)
            && !gitops::is_suspended(index, manager)
            && would_put_back(manager)
    };
    changed
        .filter(is_resumed)
        .map(|manager| (manager, Suspension { why: "it would put a target back", ..Suspension::default() }))
}

fn of_managers<'a>(
    fates: &Fates<'a>,
    controllers: &Nodes<'a>,
    findings: &mut Findings,
) -> BTreeMap<Node<'a>, Suspension<'a>> {
    let index = fates.index;
    let (mut parents, mut pending) = (HashMap::<Node, Vec<Node>>::new(), Vec::new());
    for manager in
        index.kinds().iter().filter(|kind| kind.known.manages.is_some()).flat_map(|kind| index.nodes_of(kind))
    {
        let applied = gitops::applied(index, manager).objects;
        for &child in applied.iter().filter(|&&child| child != manager && index.known(child).suspend.is_some()) {
            parents.entry(child).or_default().push(manager);
        }
        pending.extend(threatened(fates, manager, &applied, controllers).map(|child| (manager, child)));
    }

    let (mut suspensions, mut visited) = (BTreeMap::new(), Nodes::new());
    while let Some((manager, child)) = pending.pop() {
        if !visited.insert(manager) || !may_suspend(fates, manager, child, findings) {
            continue;
        }
        let why = if child == manager && fates.intent.decommissions() {
            "it could apply something new"
        } else {
            "it would put a target back, or prune it midway"
        };
        let mut suspension = Suspension { why, ..Suspension::default() };
        for &parent in parents.get(&manager).into_iter().flatten().filter(|&&it| !gitops::is_suspended(index, it)) {
            suspension.parents.push(parent);
            let opt_outs = index.known(parent).manages.into_iter().flat_map(|manages| &manages.ignore_annotations);
            let opt_outs: Vec<_> = opt_outs.map(|(key, value)| (key.as_str(), value.as_str())).collect();
            if opt_outs.is_empty() && !parent.is_terminating() {
                pending.push((parent, manager));
            }
            suspension.annotations.extend(opt_outs);
        }
        suspensions.insert(manager, suspension);
    }
    suspensions
}

/// The object that this manager, left running, would put back or take at the wrong time.
fn threatened<'a>(
    fates: &Fates<'a>,
    manager: Node<'a>,
    applied: &[Node<'a>],
    controllers: &Nodes<'a>,
) -> Option<Node<'a>> {
    let mut applied = applied.iter().copied();
    if fates.is_taken_over(manager) {
        return Some(applied.next().unwrap_or(manager));
    }
    let goes_first = fates.goes(manager) && fates.index.known(manager).manages.is_some_and(|manages| manages.by_owner);
    if manager.is_terminating() || goes_first {
        return None;
    }
    if fates.intent.decommissions() {
        // Its next revision could bring anything.
        return applied.find(|&node| fates.goes(node)).or(fates.index.known(manager).suspend.map(|_| manager));
    }
    if fates.controller_stops(manager) && !fates.intent.cleans_up {
        // Its controller is about to stop, so it only matters if it could prevent that.
        return applied.find(|node| controllers.contains(node));
    }
    let prunes_itself = fates.inventories.contains_key(&manager);
    if fates.intent.removes_namespaces() && !fates.goes(manager) {
        // It would make the namespace again for anything in it. One that is terminating is not our doing.
        let is_ours = |it: Node| !it.is_terminating() || fates.intent.we_did(&manager, Action::Suspend);
        return applied.find(|&node| fates.goes(node) && is_ours(fates.namespace_around(node).unwrap_or(node)));
    }
    applied.find(|&node| match fates.role(node) {
        Some(Role::Pruned) => fates.taken_by(node) != Some(manager),
        Some(Role::Content | Role::Collected) | None => false,
        Some(role) => role.is_target() || !prunes_itself,
    })
}

/// Whether the manager is to be written to. Where it should be and must not, that blocks.
fn may_suspend<'a>(fates: &Fates<'a>, manager: Node<'a>, child: Node<'a>, findings: &mut Findings) -> bool {
    let Fates { index, intent, .. } = *fates;
    let would_remake = fates.role(child).is_some_and(|role| role != Role::Collected) && !fates.goes(manager);
    if index.known(manager).suspend.is_none_or(|switch| switch.still_creates && would_remake) {
        let remedy = format!("Remove {child} from it, or add it to the target");
        let remedy = Remedy::run(remedy, [Command::on("edit", &manager)]);
        findings.block(manager, Reason::PutBack, format!("it would put {child} back, and cannot be suspended"), remedy);
        return false;
    }
    if gitops::is_suspended(index, manager) {
        if intent.we_did(&manager, Action::Suspend) && !fates.goes(manager) {
            findings.wake_on(manager);
        }
        return false;
    }
    if fates.goes(manager) || fates.controller_stops(manager) || intent.suspends_shared_managers {
        return true;
    }
    let is_unrelated = |&node: &Node<'a>| {
        ![Some(child), Some(manager), fates.install_namespace()].contains(&Some(node))
            && !fates.goes(node)
            && !fates.operator.crds.contains(&node)
            && fates.why_kept(node).is_none()
    };
    let others: Vec<_> = gitops::applied(index, manager).objects.into_iter().filter(is_unrelated).collect();
    if !others.is_empty() {
        let message = format!("it would put {child} back, and suspending it would also freeze {}", some_of(&others));
        let remedy = Remedy::from("Remove the target from its source without pruning it")
            .or(intent.edit("allow the freeze", json!({"sharedManagerPolicy": "Suspend"})));
        findings.block(manager, Reason::SharedManager, message, remedy);
    }
    others.is_empty()
}

fn sources<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    if !fates.is_cleaning_up {
        return Vec::new();
    }
    let mut resources = fates.with_role(|role| role == Role::Resource);
    resources.retain(|&node| {
        let known = fates.index.known(node);
        known.source && known.suspend.is_some_and(|switch| !switch.stops_cleanup())
    });
    resources
}

/// A root's controller runs on, and would start the install's workloads again.
fn roots_of<'a>(fates: &Fates<'a>, controllers: &Nodes<'a>) -> Nodes<'a> {
    let index = fates.index;
    let running = controllers.iter().filter(|&&controller| !workloads::is_stopped(index, controller));
    let owners = running.flat_map(|&controller| index.ancestors(controller));
    owners.filter(|&owner| fates.role(owner) == Some(Role::Root) && index.known(owner).suspend.is_some()).collect()
}
