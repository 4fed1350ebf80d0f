//! The working state of one planning pass: what goes, what stays, and why.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::{
    Action, Input, Stage,
    diagnose::Diagnosis,
    managers::Suspension,
    rights::Rights,
    view::{Node, Nodes, View, Wake},
};
use crate::{
    api::{self, Finding, Reason, RequestSpec},
    model::{Object, ServiceRef, builtin},
    record::{Member, Milestone, Record, Spared},
};

const MAX_WAKES: usize = 32;

/// Why an object is in the plan. Records store these names.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An object of a target CRD, or one that the request names.
    Resource,
    /// A resource that keeps being made again, so it goes after its controller stops.
    Recreated,
    /// Tied to a resource by a profile.
    Companion,
    /// Deleted by us on behalf of a manager or an owner.
    Inventory,
    /// Deleted by its manager's controller.
    Pruned,
    /// Taken by garbage collection.
    Collected,
    /// Taken with its namespace.
    Content,
    Crd,
    Install,
    /// Another operator's object that owns the install.
    Root,
    HelmRecord,
    Namespace,
    /// In a record only: collected, and of a kind that Kubernetes makes and replaces by itself.
    Plumbing,
}

impl Role {
    pub fn is_resource(self) -> bool {
        matches!(self, Self::Resource | Self::Recreated | Self::Companion)
    }

    pub fn is_install(self) -> bool {
        matches!(self, Self::Crd | Self::Install | Self::Root | Self::HelmRecord)
    }

    /// Whether the request named it, rather than something else taking it along.
    pub fn is_target(self) -> bool {
        self.is_resource() || self.is_install()
    }
}

pub struct Scope<'a> {
    pub view: &'a View<'a>,
    pub input: &'a Input<'a>,
    pub spec: &'a RequestSpec,
    pub rights: Rights<'a>,

    /// Everything that goes.
    pub members: BTreeMap<Node<'a>, Role>,
    /// What the target matched, or would have taken, and stays.
    pub kept: BTreeMap<Node<'a>, String>,
    /// The operator's CRDs, whether they go or stay.
    pub crds: Nodes<'a>,
    /// The operator's kinds, as group and kind.
    pub kinds: BTreeSet<(&'a str, &'a str)>,
    /// The groups of the operator's CRDs, those already gone included.
    pub groups: BTreeSet<&'a str>,
    /// The install's Services, those already gone included.
    pub services: BTreeSet<ServiceRef>,
    /// What the operator made.
    pub made: Nodes<'a>,
    /// Under `Delete`: what `orphan` lists, and all that it made.
    pub exempt: Nodes<'a>,
    /// For each object that another's deletion takes along, that other.
    pub taken_by: HashMap<Node<'a>, Node<'a>>,
    /// What each manager that goes would prune.
    pub inventories: BTreeMap<Node<'a>, Vec<Node<'a>>>,
    /// Managers whose inventory we delete for them.
    pub taken_over: Nodes<'a>,
    /// Owners, with live controllers, of something that must stay.
    pub orphaning: Nodes<'a>,
    pub suspensions: BTreeMap<Node<'a>, Suspension<'a>>,
    pub stuck: BTreeMap<Node<'a>, Diagnosis>,

    pub blockers: Vec<Finding>,
    pub warnings: Vec<String>,
    /// Cleanups that are skipped whichever steps run.
    pub skipped: Vec<Finding>,
    pub wakes: Vec<Wake>,
    pub recheck: Option<std::time::Duration>,
}

impl<'a> Scope<'a> {
    pub fn new(view: &'a View<'a>, input: &'a Input<'a>) -> Self {
        Self {
            view,
            input,
            spec: input.spec,
            rights: Rights::new(view),
            members: BTreeMap::new(),
            kept: BTreeMap::new(),
            crds: Nodes::new(),
            kinds: BTreeSet::new(),
            groups: BTreeSet::new(),
            services: BTreeSet::new(),
            made: Nodes::new(),
            exempt: Nodes::new(),
            taken_by: HashMap::new(),
            inventories: BTreeMap::new(),
            taken_over: Nodes::new(),
            orphaning: Nodes::new(),
            suspensions: BTreeMap::new(),
            stuck: BTreeMap::new(),
            blockers: Vec::new(),
            warnings: Vec::new(),
            skipped: Vec::new(),
            wakes: Vec::new(),
            recheck: None,
        }
    }

    pub fn select(&mut self) {
        self.recall_what_stays();
        if self.spec.names_objects() { self.select_resources() } else { self.select_install() }
    }

    /// What an earlier pass spared stays spared, though the owners and inventories that showed why
    /// may be gone.
    fn recall_what_stays(&mut self) {
        let Some(record) = self.record() else { return };
        for (node, whys) in record.spared.iter().filter_map(|(uid, whys)| Some((self.view.by_uid(uid)?, whys))) {
            for why in whys {
                match why {
                    Spared::Made => drop(self.made.insert(node)),
                    Spared::Exempt => self.exempt.extend(self.spec.cleans_up().then_some(node)),
                    Spared::Kept(why) | Spared::KeptCrd(why) => self.keep(node, why),
                }
            }
        }
        let changed: Vec<_> = record.changes.keys().filter_map(|uid| self.view.by_uid(uid)).collect();
        let is_target = |node| record.pins.get(node).is_some_and(|pin: &Member| pin.role.is_target());
        let is_detached =
            |node: &Node<'a>| record.change(&node.uid, Action::Detach).is_some() && !is_target(&node.object.uid);
        self.made.extend(changed.into_iter().filter(is_detached));
    }

    /// Whether the record has this as one of the operator's CRDs that stay.
    pub fn is_kept_crd(&self, node: Node) -> bool {
        let whys = self.record().and_then(|record| record.spared.get(&node.uid));
        whys.into_iter().flatten().any(|why| matches!(why, Spared::KeptCrd(_)))
    }

    pub fn record(&self) -> Option<&'a Record> {
        self.input.record
    }

    pub fn has_started(&self) -> bool {
        self.record().is_some()
    }

    pub fn pin(&self, node: Node) -> Option<&'a Member> {
        self.record()?.pins.get(&node.uid)
    }

    /// The objects of the record that still exist.
    pub fn pinned(&self, wanted: impl Fn(Role) -> bool) -> BTreeMap<Node<'a>, Role> {
        let pins = self.record().into_iter().flat_map(|record| record.pins.values());
        pins.filter(|pin| wanted(pin.role)).filter_map(|pin| Some((self.view.by_uid(&pin.id.uid)?, pin.role))).collect()
    }

    /// Once writing has begun, matching the target is not enough: a namesake must survive.
    pub fn is_planned(&self, node: Node) -> bool {
        !self.has_started() || self.pin(node).is_some()
    }

    /// What was planned as a cascade never becomes a target, though it may come to look like one.
    pub fn is_planned_target(&self, node: Node) -> bool {
        !self.has_started() || self.pin(node).is_some_and(|pin| pin.role.is_target())
    }

    pub fn we_did(&self, node: Node, action: Action) -> bool {
        self.record().is_some_and(|record| record.change(&node.uid, action).is_some())
    }

    pub fn role(&self, node: Node<'a>) -> Option<Role> {
        self.members.get(&node).copied()
    }

    pub fn goes(&self, node: Node<'a>) -> bool {
        self.members.contains_key(&node)
    }

    pub fn with_role(&self, wanted: impl Fn(Role) -> bool) -> Vec<Node<'a>> {
        self.members.iter().filter(|(_, role)| wanted(**role)).map(|(node, _)| *node).collect()
    }

    pub fn is_operators_kind(&self, node: Node<'a>) -> bool {
        self.kinds.contains(&node.object.kind.name())
    }

    /// Whether this object's controller is among those that the plan stops.
    pub fn controller_stops(&self, node: Node<'a>) -> bool {
        !self.spec.names_objects() && self.is_operators_kind(node)
    }

    /// Whether what this object made goes with it.
    pub fn cleans_up(&self, node: Node<'a>) -> bool {
        self.spec.cleans_up() && !self.exempt.contains(&node)
    }

    /// Whether the controllers are still being kept alive for cleanups.
    pub fn is_cleaning_up(&self) -> bool {
        self.spec.cleans_up() && !self.record().is_some_and(|record| record.reached(Milestone::CleanedUp))
    }

    /// The stage in which custom resources go.
    pub fn resource_stage(&self) -> Stage {
        if self.is_cleaning_up() { Stage::Finalize } else { Stage::Remove }
    }

    pub fn namespace(&self) -> Option<&'a str> {
        self.spec.target.install_namespace.as_deref()
    }

    pub fn keep(&mut self, node: Node<'a>, why: impl Into<String>) {
        self.members.remove(&node);
        self.kept.entry(node).or_insert_with(|| why.into());
    }

    /// Blocks the plan on one object, and plans again when that object changes.
    pub fn block(&mut self, node: Node<'a>, reason: Reason, message: String, remedy: String) {
        self.blockers.push(Finding::about(&node, reason, message, remedy));
        self.wake_on(node);
    }

    pub fn wake_on(&mut self, node: Node<'a>) {
        self.wake_on_kind(node.object.kind.name(), &node.namespace, &node.name);
    }

    pub fn wake_on_kind(&mut self, kind: (&str, &str), namespace: &str, name: &str) {
        let listing = self.view.kind(kind).map(|kind| kind.listing).filter(|listing| listing.covers(namespace));
        let is_same = |wake: &Wake| wake.kind.name() == kind && wake.namespace == namespace && wake.name == name;
        if let Some(listing) = listing.filter(|_| self.wakes.len() < MAX_WAKES && !self.wakes.iter().any(is_same)) {
            self.wakes.push(Wake::on(listing, namespace, name));
        }
    }
}

/// Part of teardown itself: its install, a request, a profile or a backup.
pub fn is_ours(object: &Object) -> bool {
    object.kind.group == api::GROUP
        || object.labels.get(api::OWN_LABEL.0) == Some(api::OWN_LABEL.1)
        || (object.is(builtin::CRD) && crd_group(object) == api::GROUP)
}

pub fn crd_group(crd: &Object) -> &str {
    group_in(&crd.name)
}

pub fn group_in(crd_name: &str) -> &str {
    crd_name.split_once('.').map_or("", |(_, group)| group)
}
