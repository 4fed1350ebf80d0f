//! What earlier removals left behind. Pure.
//!
//! A false alarm leads to a deletion, and a controller may run outside the cluster. So a finding is sure only
//! where something that it needs is known to be missing, and nothing of its product is alive.

mod backends;
mod controllers;
pub mod rights;
pub mod taints;

use std::collections::HashSet;

use crate::{
    api::{EntryType, ListEntry, Reason, is_part_of_teardown},
    index::{Index, Node, helm, naming, volumes},
    model::builtin,
};

/// Helm's own default for an uninstall, after which one that still seems to run has failed.
const UNINSTALL_SECONDS: i64 = 300;

pub struct Leftover<'a> {
    pub node: Node<'a>,
    pub reason: Reason,
    /// What it breaks, or will.
    pub message: String,
    pub is_sure: bool,
    /// The domains and API groups that it names, the most telling first.
    pub domains: Vec<String>,
    pub removal: Removal<'a>,
}

pub enum Removal<'a> {
    Object,
    /// The object, with what it holds outside.
    Destruction,
    Entry(ListEntry),
    Release(helm::ReleaseName<'a>),
    /// The operator that a scan lists under this name.
    Operator(String),
}

impl<'a> Leftover<'a> {
    pub fn new(node: Node<'a>, reason: Reason, message: impl Into<String>) -> Self {
        Self { node, reason, message: message.into(), is_sure: false, domains: Vec::new(), removal: Removal::Object }
    }

    pub fn under(self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { domains: domains.into_iter().map(Into::into).collect(), ..self }
    }

    fn sure_if(self, is_sure: bool) -> Self {
        Self { is_sure, ..self }
    }

    /// Only this entry is left over, and not its object.
    fn entry(self, r#type: EntryType, name: &str) -> Self {
        let object = self.node.object;
        let entry = ListEntry {
            r#type,
            name: name.into(),
            group: Some(object.kind.group.clone()),
            kind: Some(object.kind.kind.clone()),
            namespace: object.kind.namespaced.then(|| object.namespace.clone()),
            object: Some(object.name.clone()),
        };
        Self { removal: Removal::Entry(entry), ..self }
    }
}

/// The product that an object's marks name.
pub fn product_of<'a>(node: Node<'a>) -> Option<&'a str> {
    marks(node).next()
}

fn marks<'a>(node: Node<'a>) -> impl Iterator<Item = &'a str> {
    let labels =
        [naming::PART_OF, "app.kubernetes.io/name", naming::INSTANCE, "app"].map(|key| node.object.labels.get(key));
    helm::release_of(node.object).map(|release| release.name).into_iter().chain(labels.into_iter().flatten())
}

/// What shows a product to be installed still.
struct Living<'a> {
    marks: HashSet<&'a str>,
    namespaces: HashSet<&'a str>,
}

impl<'a> Living<'a> {
    fn new(index: &Index<'a>) -> Self {
        let workloads = || index.of_any(&builtin::SERVERS).chain(index.of(builtin::CRON_JOB));
        Self {
            marks: workloads().flat_map(marks).collect(),
            namespaces: workloads().map(|it| &*it.object.namespace).collect(),
        }
    }

    fn has(&self, index: &Index<'a>, node: Node<'a>) -> bool {
        marks(node).any(|mark| self.marks.contains(mark)) || index.owners(node).next().is_some()
    }
}

/// A platform runs some of its own parts out of sight, and puts back what is removed.
fn is_platforms(index: &Index, node: Node) -> bool {
    let has_reserved_name = node.name.contains(':') && product_of(node).is_none();
    has_reserved_name
        || node.labels.get("kubernetes.io/cluster-service").is_some()
        || index.catalog.mark_on(&node).is_some()
}

/// `unserved` are the CRDs for which no controller was found.
pub fn find<'a>(index: &'a Index<'a>, unserved: Vec<Leftover<'a>>) -> Vec<Leftover<'a>> {
    let (living, nothing_goes) = (Living::new(index), |_| false);
    let mut found = backends::find(index);
    for leftover in found.iter_mut().filter(|it| it.reason == Reason::DeadBackend && living.has(index, it.node)) {
        leftover.is_sure = false;
        leftover.message += "; its product seems to be installed still, so it may need repair instead";
    }
    found.extend(rights::bindings(index, nothing_goes).into_iter().map(|it| rights::weigh(index, &living, it)));
    found.extend(released_volumes(index).chain(unfinished_uninstalls(index)));
    // Whoever cannot see every workload cannot say that one is missing.
    if builtin::SERVERS.iter().filter_map(|&kind| index.kind(kind)).all(|kind| kind.listing.is_complete()) {
        found.extend(rights::roles(index, nothing_goes).into_iter().filter(|it| !living.has(index, it.node)));
        found.extend(
            controllers::find(index, &unserved).into_iter().chain(taints::find(index, nothing_goes)).chain(unserved),
        );
    }
    found.retain(|it| {
        !it.node.is_terminating() && !is_part_of_teardown(&it.node) && !builtin::is_bootstrapped(&it.node)
    });
    found.iter_mut().for_each(|it| it.is_sure &= !is_platforms(index, it.node));
    corroborate(index, &mut found);
    found
}

/// A product that has left a dead webhook ran in this cluster, so what has no controller has none elsewhere.
fn corroborate<'a>(index: &Index<'a>, found: &mut [Leftover<'a>]) {
    // A webhook with a live sibling says nothing of its product.
    let is_whole = |it: &Leftover| !matches!(&it.removal, Removal::Entry(entry) if entry.r#type == EntryType::Webhook);
    let dead = found.iter().filter(|it| it.is_sure && it.reason == Reason::DeadBackend && is_whole(it));
    let dead: Vec<_> =
        dead.map(|it| (helm::release_of(it.node.object), it.domains.clone(), it.node.is(builtin::CRD))).collect();
    let lacks_controller = |reason| {
        matches!(reason, Reason::UnservedCRD | Reason::UnservedFinalizer | Reason::UnservedClass | Reason::UnusedRole)
    };
    for leftover in found.iter_mut().filter(|it| lacks_controller(it.reason) && !is_platforms(index, it.node)) {
        let Some(domain) = leftover.domains.first().filter(|it| !builtin::is_kubernetes_domain(it)) else { continue };
        let release = helm::release_of(&leftover.node).filter(|_| leftover.reason != Reason::UnservedFinalizer);
        // All of a company's tools share its domain, so there the webhook must guard that API group too.
        let needed = if naming::registered_domain(domain) == Some(domain) { 2 } else { 1 };
        leftover.is_sure = dead.iter().any(|(its_release, names, is_crd)| {
            let matching = || names.iter().filter(|name| builtin::is_within(name, domain)).count();
            let is_its = names.first().is_some_and(|name| builtin::is_within(name, domain));
            (release.is_some() && release == *its_release) || (is_its && (*is_crd || matching() >= needed))
        });
    }
}

fn released_volumes<'i, 'a>(index: &'i Index<'a>) -> impl Iterator<Item = Leftover<'a>> + use<'i, 'a> {
    index.of(builtin::VOLUME).filter(|&volume| volumes::is_released(index, volume)).map(|volume| {
        let leftover = |message| Leftover::new(volume, Reason::ReleasedVolume, message).under(volumes::driver(index, volume));
        match volumes::goes_with_claim(index, volume) {
            true => Leftover { removal: Removal::Destruction, ..leftover("its claim is gone, and its driver has not deleted it yet, so its disk may still cost money") },
            false => leftover("its claim is gone and no other can bind it, but its disk may still cost money; removing this object does not delete the disk").sure_if(true),
        }
    })
}

fn unfinished_uninstalls<'i, 'a>(index: &'i Index<'a>) -> impl Iterator<Item = Leftover<'a>> + use<'i, 'a> {
    let records = index.of_any(&[builtin::SECRET, builtin::CONFIG_MAP]);
    records.filter(|it| helm::is_record(it) && it.labels.get("status") == Some("uninstalling")).filter_map(|record| {
        let release =
            helm::ReleaseName { name: record.object.labels.get("name")?, namespace: &record.object.namespace };
        let since = record.labels.get("modifiedAt").and_then(|time| time.parse::<i64>().ok()).unwrap_or_default();
        let message = format!("{release} is stuck uninstalling, so Helm refuses to install or upgrade it");
        let is_sure = index.snapshot.now.as_second().saturating_sub(since) > UNINSTALL_SECONDS;
        Some(Leftover {
            removal: Removal::Release(release),
            ..Leftover::new(record, Reason::UnfinishedUninstall, message).sure_if(is_sure)
        })
    })
}
