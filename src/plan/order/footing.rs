//! What each cleanup in a whole cluster stands on: its controller, and what that and the object itself need.

use std::collections::{BTreeMap, HashMap};

use super::mentions::Identities;
use crate::{
    index::{
        Index, IndexedKind, Node, Nodes, classes, rbac, references, serving::Serving, templates, webhooks, workloads,
    },
    model::{Crd, GroupKind, ServiceRef, builtin},
    plan::{decide::Fates, finalizers::group_of},
    profiles::path::values,
    text::fits,
};

/// Something that is needed, and whether that is more than a guess.
pub type Need<'a> = (Node<'a>, bool);

pub struct Footing<'f, 'a> {
    fates: &'f Fates<'a>,
    serving: Serving<'a, 'a>,
    by_class: BTreeMap<Node<'a>, Nodes<'a>>,
    by_kind: HashMap<GroupKind<'a>, Vec<Need<'a>>>,
    by_finalizer: HashMap<&'a str, Vec<Need<'a>>>,
    /// The cluster's DNS servers. The need is sure if they could not move to a node that stays.
    resolvers: Vec<Need<'a>>,
    identities: Identities<'a>,
}

impl<'f, 'a> Footing<'f, 'a> {
    pub fn new(fates: &'f Fates<'a>) -> Self {
        let offers = classes::offers(fates.index, |_| true).into_iter().filter(|offer| !offer.servers.is_empty());
        let by_class = offers.flat_map(|offer| offer.users.into_iter().map(move |it| (it, offer.servers.clone())));
        let (by_kind, by_finalizer) = Default::default();
        let (serving, resolvers, identities) = (Serving::new(fates.index), resolvers(fates), Identities::new(fates));
        Self { fates, serving, by_class: by_class.collect(), by_kind, by_finalizer, resolvers, identities }
    }

    /// The workloads that act on an object's deletion, and the objects that it names.
    pub fn of(&mut self, node: Node<'a>) -> Vec<Need<'a>> {
        let (index, kind) = (self.fates.index, node.object.kind.group_kind());
        if !self.by_kind.contains_key(&kind) {
            self.by_kind.insert(kind, self.of_kind(index.kind_of(node)));
        }
        let mut needs = self.by_kind[&kind].clone();
        needs.extend(self.by_class.get(&node).into_iter().flatten().map(|&server| (server, true)));
        for finalizer in node.object.finalizers.iter().filter(|it| !builtin::is_kubernetes_finalizer(it)) {
            if !self.by_finalizer.contains_key(&**finalizer) {
                self.by_finalizer.insert(finalizer, self.of_finalizer(finalizer));
            }
            needs.extend(&self.by_finalizer[&**finalizer]);
        }
        // The order among objects that go follows their references already.
        let named = self.named_by(node).into_iter();
        needs.extend(named.filter(|&(it, _)| !self.fates.goes(it) || it.is(builtin::SECRET)));
        needs
    }

    fn of_kind(&self, kind: &IndexedKind<'a>) -> Vec<Need<'a>> {
        let (index, definition) = (self.fates.index, kind.definition());
        let mut needs = Vec::new();
        let mut backends = Vec::new();
        if let Some(crd) = index.crd_of(definition) {
            let controllers = workloads::controllers_of(index, kind, &[]);
            needs.extend(controllers.iter().map(|&it| (it, controllers.len() == 1)));
            needs.extend(self.serving.servers(crd).into_iter().map(|(workload, _)| (workload, false)));
            let conversion = Some(crd).filter(|crd| !crd.never_converts).and_then(|crd| index.parse::<Crd>(crd));
            backends.extend(conversion.and_then(|crd| crd.conversion_service().cloned()));
        } else {
            let writers = rbac::writers(index, &definition.group, Some(&definition.plural));
            needs.extend(rbac::servers(index, definition).iter().chain(&writers).map(|it| (it.workload, false)));
        }
        let callers = index.of_any(&builtin::BACKEND_CALLERS).flat_map(|it| webhooks::callers(index, it));
        backends.extend(
            callers
                .filter(|it| it.groups.iter().any(|group| fits(group, &definition.group)))
                .filter_map(|it| it.service),
        );
        for service in backends {
            let itself = index.find(builtin::SERVICE, &service.namespace, &service.name);
            needs.extend(webhooks::behind(index, &service).into_iter().chain(itself).map(|it| (it, false)));
        }
        needs
    }

    fn of_finalizer(&self, finalizer: &str) -> Vec<Need<'a>> {
        let index = self.fates.index;
        let kinds = group_of(self.fates, finalizer).into_iter().flat_map(|group| index.kinds_in(group));
        let mut found: Nodes =
            kinds.filter(|it| it.is_custom).flat_map(|it| workloads::controllers_of(index, it, &[])).collect();
        for (_, profile) in index.catalog.iter().filter(|(_, it)| it.finalizers.iter().any(|own| fits(own, finalizer)))
        {
            found.extend(index.of_any(&builtin::SERVERS).filter(|it| profile.install.selects(it, Some(&it.namespace))));
        }
        found.iter().map(|&workload| (workload, found.len() == 1)).collect()
    }

    /// By its references, and by any annotation that holds a Secret's name.
    fn named_by(&self, node: Node<'a>) -> Vec<Need<'a>> {
        let index = self.fates.index;
        let links = references::all(index, node, &self.fates.operator.kinds).into_iter();
        let links = links.filter(|link| !link.rule.is_some_and(|rule| rule.after));
        let secret = |(_, text): (_, &str)| {
            let (namespace, name) = text.split_once('/').unwrap_or((&node.namespace, text));
            Some((index.find(builtin::SECRET, namespace, name)?, false))
        };
        links
            .filter_map(|link| Some((link.to?, link.needed)))
            .chain(node.annotations.iter().filter_map(secret))
            .collect()
    }

    /// What goes, and would leave a need unmet. Each is sure if every link to it is.
    pub fn behind(&self, need: Node<'a>) -> Vec<Need<'a>> {
        let (fates, index) = (self.fates, self.fates.index);
        let (mut pending, mut seen, mut going) = (vec![(need, true)], std::collections::BTreeSet::new(), Vec::new());
        while let Some((node, is_sure)) = pending.pop() {
            if !seen.insert((node, is_sure)) {
                continue;
            }
            let mut next = Vec::new();
            if node.is_any(&builtin::WORKLOADS) {
                // It goes before any claim that it mounts.
                let used = templates::needs(index, node).into_iter().filter(|it| !it.is(builtin::CLAIM));
                next.extend(used.chain(fates.hosts_that_go(node)).map(|it| (it, true)));
                if !self.resolvers.is_empty() && uses_cluster_dns(index, node) {
                    next.extend(&self.resolvers);
                }
            }
            let suppliers = fates.suppliers.get(&node).into_iter().flatten();
            going.extend(suppliers.map(|&it| (it, is_sure && node.is(builtin::NODE))));
            if fates.goes(node) {
                going.push((node, is_sure));
            } else {
                going.extend(index.ancestors(node).into_iter().filter(|&it| fates.goes(it)).map(|it| (it, is_sure)));
                if index.is_custom(node) {
                    next.extend(self.named_by(node));
                } else if node.is(builtin::SERVICE_ACCOUNT) {
                    going.extend(self.identities.of(fates, node).into_iter().map(|it| (it, false)));
                }
            }
            pending.extend(next.into_iter().map(|(it, is_link_sure)| (it, is_sure && is_link_sure)));
        }
        going
    }
}

fn resolvers<'a>(fates: &Fates<'a>) -> Vec<Need<'a>> {
    let index = fates.index;
    let takes_pods =
        |node| values(&index.body(node), "spec.taints[].effect").iter().all(|it| *it == "PreferNoSchedule");
    let stays = |&node: &Node<'a>| !fates.goes(node) && !fates.suppliers.contains_key(&node);
    let service = ServiceRef { namespace: "kube-system".into(), name: "kube-dns".into() };
    let servers = webhooks::behind(index, &service);
    let can_move = !servers.is_empty() && index.of(builtin::NODE).filter(stays).any(takes_pods);
    servers.into_iter().map(|server| (server, !can_move)).collect()
}

fn uses_cluster_dns(index: &Index, workload: Node) -> bool {
    let spec = &templates::pod_of(index, workload)["spec"];
    spec["dnsPolicy"] == "ClusterFirstWithHostNet"
        || (spec["dnsPolicy"] == "ClusterFirst" && spec["hostNetwork"] != true)
}
