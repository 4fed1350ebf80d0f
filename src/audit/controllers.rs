//! Finalizers and classes for which no controller is found.

use std::collections::{BTreeSet, HashMap};

use super::Leftover;
use crate::{
    api::{EntryType, Reason},
    index::{
        Index, Node, classes, finalizers,
        naming::{Naming, registered_domain},
        rbac, templates,
    },
    model::{builtin, group_of_crd},
    profiles::path::values,
    text::{counted, fits},
};

/// `unserved` are the CRDs with no controller.
pub fn find<'a>(index: &Index<'a>, unserved: &[Leftover<'a>]) -> Vec<Leftover<'a>> {
    let unserved: BTreeSet<_> = unserved.iter().map(|leftover| leftover.node).collect();
    let served = index.of(builtin::CRD).filter(|crd| !unserved.contains(crd)).map(|crd| group_of_crd(&crd.object.name));
    let evidence = Evidence { index, served_groups: served.collect() };
    let mut found = evidence.classes();
    let mut verdicts = HashMap::new();
    // Whoever serves a kind may hold its objects under any name.
    for node in index
        .all()
        .filter(|it| it.is_held() && !(index.is_custom(*it) && evidence.served_groups.contains(&*it.kind.group)))
    {
        for finalizer in node.object.finalizers.iter().filter(|it| !builtin::is_kubernetes_finalizer(it)) {
            let domain = builtin::finalizer_domain(finalizer);
            // The projects under x-k8s.io are products like any other.
            let is_clouds = builtin::is_kubernetes_domain(domain)
                && !builtin::is_within(domain, "x-k8s.io")
                && !index.is_custom(node);
            if !is_clouds
                && !*verdicts
                    .entry((finalizer, node.object.kind.group_kind()))
                    .or_insert_with(|| evidence.serves(node, finalizer))
            {
                let message = format!(
                    "no controller was found for its finalizer {finalizer}, so deleting it or its namespace would hang"
                );
                found.push(
                    Leftover::new(node, Reason::UnservedFinalizer, message)
                        .under([domain])
                        .entry(EntryType::Finalizer, finalizer),
                );
            }
        }
    }
    found
}

struct Evidence<'i, 'a> {
    index: &'i Index<'a>,
    served_groups: BTreeSet<&'a str>,
}

impl<'a> Evidence<'_, 'a> {
    fn serves(&self, node: Node<'a>, finalizer: &str) -> bool {
        let (index, domain) = (self.index, builtin::finalizer_domain(finalizer));
        let profiles: Vec<_> =
            index.catalog.iter().filter(|(_, it)| it.finalizers.iter().any(|own| fits(own, finalizer))).collect();
        let is_installed =
            |workload: Node| profiles.iter().any(|(_, it)| it.install.selects(&workload, Some(&workload.namespace)));
        let by_group = match finalizers::group_of(index, finalizer, |_| false) {
            Some(group) => self.served_groups.contains(group),
            None => registered_domain(domain)
                .is_some_and(|it| self.served_groups.iter().any(|group| builtin::is_within(group, it))),
        };
        let is_named = |workload| Naming::of(index, workload).is_after_group(&format!("{domain}."), true);
        by_group
            || index.of_any(&builtin::SERVERS).any(is_installed)
            || rbac::any_writers(index, &[&node.kind]).into_iter().any(is_named)
    }

    fn classes(&self) -> Vec<Leftover<'a>> {
        let (index, mut found) = (self.index, Vec::new());
        let offers = classes::offers(index, |node| !node.is(builtin::RUNTIME_CLASS));
        for offer in offers
            .into_iter()
            .filter(|offer| offer.servers.is_empty() && !offer.controller.starts_with("kubernetes.io/"))
        {
            if !self.answers_to(&offer.controller) {
                let users = counted(offer.users.len(), "object");
                let message = format!(
                    "no controller was found for {}, so what asks for it waits for ever; it is used by {users}",
                    offer.controller
                );
                let domain = builtin::finalizer_domain(&offer.controller);
                found.extend(
                    offer
                        .classes
                        .iter()
                        .map(|&class| Leftover::new(class, Reason::UnservedClass, &message).under([domain])),
                );
            }
        }
        found
    }

    fn answers_to(&self, controller: &str) -> bool {
        let index = self.index;
        let is_on_node = |node| values(&index.body(node), "spec.drivers[].name").contains(&&controller.into());
        let is_its = |workload| {
            templates::is_given(index, workload, controller) || Naming::of(index, workload).spells_out(controller)
        };
        self.served_groups.contains(builtin::finalizer_domain(controller))
            || index.of(builtin::CSI_NODE).any(is_on_node)
            || rbac::cluster_watchers(index).into_iter().chain(index.of(builtin::DAEMON_SET)).any(is_its)
    }
}
