//! What is shared is not taken.

use serde_json::json;

use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{
        IndexedKind, Node, Nodes,
        rbac::{self, Access},
        references,
        serving::{Claim, Serving},
        templates, workloads,
    },
    model::builtin,
    plan::{decide::Fates, findings::Findings, pause::controllers::helpers},
    record::Action,
};

/// A workload outside the target that still serves one of its CRDs.
pub fn second_installs(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    let helpers = helpers(fates);
    let is_outside = |&workload: &Node| {
        !fates.goes(workload)
            && !fates.made.contains(&workload)
            && !helpers.contains(&workload)
            && !intent.we_did(&workload, Action::Stop)
    };
    let (copies, mut reported) = (copies_of_controllers(fates), Nodes::new());
    let serving = Serving::new(index);
    for crd in index.of(builtin::CRD).filter(|crd| fates.goes(*crd)) {
        let Some(kind) = index.defined_by(crd) else { continue };
        for workload in servers(fates, &serving, crd, kind, &copies).into_iter().filter(is_outside) {
            // One that is scaled to zero may be started again, and would find its objects gone.
            if !workload.is_terminating() && reported.insert(workload) {
                let home = intent.install_namespace().unwrap_or_default();
                if !home.is_empty() && index.lacks(builtin::NAMESPACE, "", home) && !intent.has_started() {
                    let message = format!(
                        "installNamespace is {home}, which does not exist, so {workload} is outside the target and still serves its CRDs"
                    );
                    findings.block_request(
                        Reason::SharedCRD,
                        message,
                        format!("To remove that too, make a request with installNamespace: {}", workload.namespace),
                    );
                    findings.wake_on(workload);
                    return findings;
                }
                let keep_crds = json!({"crdPolicy": "Keep", "deletionPolicy": "Orphan"});
                let remedy = Remedy::from(
                    "To remove that workload too, make a request whose installNamespace and selector include it",
                )
                .or(intent.edit("to leave it working, keep the CRDs", keep_crds));
                let message = format!("{workload} is a controller for it too, and is not in the target");
                findings.blockers.push(Finding::about(&crd, Reason::SharedCRD, message, remedy));
                findings.wake_on(workload);
                index.descendants([workload], |_| true).into_iter().take(3).for_each(|pod| findings.wake_on(pod));
            }
        }
    }
    findings
}

fn servers<'a>(
    fates: &Fates<'a>,
    serving: &Serving<'_, 'a>,
    crd: Node<'a>,
    kind: &IndexedKind<'a>,
    copies: &[Node<'a>],
) -> Vec<Node<'a>> {
    let index = fates.index;
    // A mere watcher comes to look like the controller once the real one has gone.
    let servers = serving.servers(crd).into_iter().filter(|&(_, it)| it != Claim::Named || !fates.intent.has_started());
    let may_write = |&&copy: &&Node| {
        rbac::account_of(index, copy)
            .is_some_and(|account| rbac::write_access(index, &account, kind.definition()) > Access::None)
    };
    let named = servers.map(|(workload, _)| workload).chain(workloads::installs_by_profile(index, kind));
    named.chain(copies.iter().filter(may_write).copied()).collect()
}

/// Workloads that run a controller's images. Broad rights show nothing alone, but with those they do.
fn copies_of_controllers<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    let index = fates.index;
    if !fates.operator.crds.iter().any(|&crd| fates.goes(crd)) {
        return Vec::new();
    }
    let ours = fates.controllers();
    let is_copy = |&workload: &Node| ours.iter().any(|&it| templates::are_copies(index, it, workload));
    if ours.is_empty() {
        return Vec::new();
    }
    let kinds = fates.operator.kinds.iter().filter_map(|&kind| Some(index.kind(kind)?.definition()));
    rbac::any_writers(index, &kinds.collect::<Vec<_>>()).into_iter().filter(is_copy).collect()
}

pub fn needed_elsewhere(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    if fates.takes_nothing() || fates.intent.decommissions() {
        return findings;
    }
    for kind in index.kinds().iter().filter(|kind| kind.known.references.iter().any(|rule| rule.needed)) {
        let is_outside = |&node: &Node| {
            (node.is_held() || kind.known.installs) && !fates.goes(node) && !fates.controller_stops(node)
        };
        for node in index.nodes_of(kind).filter(is_outside) {
            let needs = references::declared(index, node, |rule| rule.needed).into_iter().filter(|link| link.needed);
            if let Some(needed) = needs.filter_map(|link| link.to).find(|&to| fates.goes(to) && !fates.is_doomed(to)) {
                let purpose = if kind.known.installs { "to run" } else { "for its own cleanup" };
                let message = format!("it is outside the target, and needs {needed} {purpose}");
                let remedy = Remedy::run("Remove it first, or add it to the target", [Command::on("get", &node)]);
                findings.block(node, Reason::NeededElsewhere, message, remedy);
            }
        }
    }
    findings
}
