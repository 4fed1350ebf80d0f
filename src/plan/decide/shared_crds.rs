//! The CRDs that a target matches, and that another product needs too.

use super::Fates;
use crate::{
    index::{
        Node, rbac,
        serving::{Claim, Serving},
        templates, workloads,
    },
    model::{builtin, group_of_crd},
    plan::{fate::Evidence, select::Selection},
    text::some_of,
};

const HOW_TO_TAKE: &str = "name it in target.crds to take it";

pub struct Sharing<'a> {
    serving: Serving<'a, 'a>,
    controllers: Vec<Node<'a>>,
    has_own_api: bool,
}

impl<'a> Sharing<'a> {
    pub fn new(fates: &Fates<'a>, selection: &Selection<'a>) -> Self {
        let has_own_api = selection.crds().iter().any(|crd| !builtin::is_kubernetes_domain(group_of_crd(&crd.name)));
        Self { serving: Serving::new(fates.index), controllers: fates.controllers(), has_own_api }
    }

    /// Decided once, before the first write. A CRD that is being deleted already cannot be kept.
    pub fn why_anothers(&self, fates: &Fates<'a>, selection: &Selection<'a>, crd: Node<'a>) -> Option<String> {
        if fates.intent.has_started() {
            return None;
        }
        let is_named = selection.named_crds.contains(&crd);
        if selection.bundled_crds.contains(&crd)
            && !is_named
            && let Some(evidence) = use_beyond_release(fates, selection, crd)
        {
            return Some(format!("the chart only bundles it, and {evidence}; {HOW_TO_TAKE}"));
        }
        // A target of nothing but Kubernetes' own APIs can only mean those.
        if (self.controllers.is_empty() && !self.has_own_api) || crd.is_terminating() {
            return None;
        }

        let mut servers = self.serving.servers(crd);
        servers.retain(|(workload, _)| !fates.made.contains(workload));
        let (ours, others): (Vec<_>, Vec<_>) = servers.into_iter().partition(|&(workload, _)| fates.goes(workload));
        let is_shipped = matches!(
            selection.matched[&crd],
            Evidence::HelmManifest(_) | Evidence::HelmMarks(_) | Evidence::HelmBundle(_)
        );
        // Where the target does not serve it, or has left out some of its own product, a guard blocks.
        if !others.is_empty() && ((is_shipped && !self.controllers.is_empty()) || !ours.is_empty()) {
            let is_another_product = others.iter().all(|&(other, _)| !self.is_same_product(fates, other, crd));
            let others = some_of(others.iter().map(|(workload, _)| workload));
            return is_another_product
                .then(|| format!("another product serves it too ({others}), so it stays with its objects"));
        }
        let is_confirmed = ours.iter().any(|&(_, claim)| claim > Claim::Implements);
        (builtin::is_kubernetes_domain(group_of_crd(&crd.name)) && !is_named && !is_confirmed).then(|| {
            format!("its API is Kubernetes' own, which a controller outside the cluster may serve too; {HOW_TO_TAKE}")
        })
    }

    fn is_same_product(&self, fates: &Fates<'a>, other: Node<'a>, crd: Node<'a>) -> bool {
        let index = fates.index;
        let is_alike =
            |&ours: &Node<'a>| templates::are_copies(index, ours, other) || self.serving.are_one_product(ours, other);
        self.controllers.iter().any(is_alike)
            || index.defined_by(crd).is_some_and(|kind| workloads::installs_by_profile(index, kind).contains(&other))
    }
}

/// Charts bundle CRDs that they do not own.
fn use_beyond_release<'a>(fates: &Fates<'a>, selection: &Selection<'a>, crd: Node<'a>) -> Option<String> {
    let kind = fates.index.defined_by(crd)?;
    let outside: Vec<_> = fates.index.nodes_of(kind).filter(|&node| !selection.has(node)).collect();
    Some(if kind.listing.error.is_some() {
        "its objects cannot be read".to_owned()
    } else if !outside.is_empty() {
        format!("it has objects from outside the release ({})", some_of(outside))
    } else {
        let mut servers = rbac::servers(fates.index, kind.definition()).into_iter();
        format!("{} serves it", servers.find(|server| !fates.goes(server.workload))?.workload)
    })
}
