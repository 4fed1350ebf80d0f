use std::collections::{BTreeMap, BTreeSet};

use crate::{
    index::{Index, Node, Nodes, classes::Offer},
    model::{GroupKind, ServiceRef, builtin},
    plan::{
        fate::{Evidence, Fate, Going, Stay, Strength},
        intent::Intent,
    },
    record::Role,
};

/// The verdict on every object that the request concerns. Only this pass can change it.
#[derive(Clone)]
pub struct Fates<'a> {
    pub index: &'a Index<'a>,
    pub intent: &'a Intent<'a>,
    verdicts: BTreeMap<Node<'a>, Fate<'a>>,
    pub operator: Operator<'a>,
    /// What the operator made.
    pub made: Nodes<'a>,
    /// Under `Delete`: what `orphan` lists, and all that it made.
    pub exempt: Nodes<'a>,
    /// For each manager that goes, what it would prune.
    pub inventories: BTreeMap<Node<'a>, Inventory<'a>>,
    /// Owners, with live controllers, of something that must stay.
    pub orphaning: Nodes<'a>,
    /// The classes and drivers that go, or whose controllers do.
    pub offers: Vec<Offer<'a>>,
    /// For each of their users, the place of its offer.
    pub users: BTreeMap<Node<'a>, usize>,
    /// Those of `target.namespaces` that go, by name.
    pub namespaces: BTreeMap<&'a str, Node<'a>>,
    /// Each of those, with the group of each CRD that has objects in it or had.
    pub groups_inside: BTreeSet<(&'a str, &'a str)>,
    /// The CRDs that are served only from within those, each with its controllers.
    pub served: BTreeMap<Node<'a>, Nodes<'a>>,
    /// For `target.cluster`: the workloads that may be controllers.
    pub platform: Nodes<'a>,
    /// For `target.cluster`: each claim that goes, with each workload that mounts it.
    pub mounts: Vec<(Node<'a>, Node<'a>)>,
    /// For `target.cluster`: Secrets and nodes, with the objects that supply them and go.
    pub suppliers: BTreeMap<Node<'a>, Vec<Node<'a>>>,
    /// What the GitOps tool that goes has applied, and stays.
    pub applied: BTreeMap<Node<'a>, super::hand_over::Applied<'a>>,
    /// The edits that profiles have for what goes.
    pub edits: BTreeMap<Node<'a>, Vec<super::edits::Due<'a>>>,
    /// Whether the controllers are needed for cleanups still.
    pub is_cleaning_up: bool,
}

/// The product that is being removed.
#[derive(Clone, Default)]
pub struct Operator<'a> {
    /// Whether they go or stay.
    pub crds: Nodes<'a>,
    pub kinds: BTreeSet<GroupKind<'a>>,
    /// The groups of its CRDs, those already gone included.
    pub groups: BTreeSet<&'a str>,
    /// Those of the groups in which no CRD is another's.
    pub whole_groups: BTreeSet<&'a str>,
    /// The install's Services, those already gone included.
    pub services: BTreeSet<ServiceRef>,
}

#[derive(Clone)]
pub struct Inventory<'a> {
    pub pruned: Vec<Node<'a>>,
    /// What the manager would prune too, but must stay.
    pub spared: Vec<Node<'a>>,
    /// The manager is suspended, and we delete for it.
    pub is_taken_over: bool,
}

impl<'a> Fates<'a> {
    pub(super) fn new(index: &'a Index<'a>, intent: &'a Intent<'a>, made: Nodes<'a>) -> Self {
        let (verdicts, operator, exempt, inventories, orphaning, offers, users) = Default::default();
        let is_cleaning_up = intent.cleans_up;
        let (namespaces, groups_inside, served, platform, mounts, suppliers, applied, edits) = Default::default();
        Self {
            index,
            intent,
            verdicts,
            operator,
            made,
            exempt,
            inventories,
            orphaning,
            offers,
            users,
            namespaces,
            groups_inside,
            served,
            platform,
            mounts,
            suppliers,
            applied,
            edits,
            is_cleaning_up,
        }
    }

    /// Every verdict passes through here, and so through the rule of precedence.
    pub(super) fn propose(&mut self, node: Node<'a>, fate: Fate<'a>) {
        let settled = match self.verdicts.remove(&node) {
            Some(earlier) => earlier.settle(fate),
            None => fate,
        };
        self.verdicts.insert(node, settled);
    }

    pub(super) fn take(&mut self, node: Node<'a>, role: Role, evidence: Evidence<'a>) {
        self.propose(node, Fate::goes(role, evidence, None));
    }

    pub(super) fn keep(&mut self, node: Node<'a>, why: impl Into<String>) {
        self.propose(node, Fate::stays(Strength::Protected, why));
    }

    /// Changes who removes an object. Whether it goes is settled already.
    pub(super) fn reassign(&mut self, node: Node<'a>, role: Role, taken_by: Option<Node<'a>>) {
        if let Some(Fate::Goes(going @ Going { despite: None, .. })) = self.verdicts.get_mut(&node) {
            (going.role, going.taken_by) = (role, taken_by);
        }
    }

    pub fn going(&self, node: Node<'a>) -> Option<&Going<'a>> {
        match self.verdicts.get(&node)? {
            Fate::Goes(going) => Some(going),
            Fate::Stays(_) => None,
        }
    }

    pub fn all_going(&self) -> impl Iterator<Item = (Node<'a>, &Going<'a>)> {
        self.verdicts.iter().filter_map(|(&node, fate)| if let Fate::Goes(it) = fate { Some((node, it)) } else { None })
    }

    /// What the target matched, or would have taken, and stays.
    pub fn all_staying(&self) -> impl Iterator<Item = (Node<'a>, &Stay)> {
        self.verdicts
            .iter()
            .filter_map(|(&node, fate)| if let Fate::Stays(it) = fate { Some((node, it)) } else { None })
    }

    /// Why this object stays, if that is for more than a lack of evidence.
    pub fn why_kept(&self, node: Node<'a>) -> Option<&str> {
        match self.verdicts.get(&node)? {
            Fate::Stays(stay) if stay.strength > Strength::Unproven => Some(&stay.why),
            Fate::Stays(_) => None,
            Fate::Goes(going) => going.despite.as_deref(),
        }
    }

    pub fn goes(&self, node: Node<'a>) -> bool {
        self.going(node).is_some()
    }

    pub fn role(&self, node: Node<'a>) -> Option<Role> {
        Some(self.going(node)?.role)
    }

    pub fn taken_by(&self, node: Node<'a>) -> Option<Node<'a>> {
        self.going(node)?.taken_by
    }

    pub fn with_role(&self, wanted: impl Fn(Role) -> bool) -> Vec<Node<'a>> {
        self.all_going().filter(|(_, going)| wanted(going.role)).map(|(node, _)| node).collect()
    }

    pub fn takes_nothing(&self) -> bool {
        self.all_going().next().is_none()
    }

    /// The install's workloads.
    pub fn controllers(&self) -> Vec<Node<'a>> {
        self.index.of_any(&builtin::WORKLOADS).filter(|&node| self.role(node) == Some(Role::Install)).collect()
    }

    pub fn install_namespace(&self) -> Option<Node<'a>> {
        self.index.find(builtin::NAMESPACE, "", self.intent.install_namespace()?)
    }

    /// The namespace of `target.namespaces` that this object is in.
    pub fn namespace_around(&self, node: Node<'a>) -> Option<Node<'a>> {
        self.namespaces.get(&*node.namespace).copied()
    }

    /// Whether its deletion, or that of the target namespace around it, has begun.
    pub fn is_doomed(&self, node: Node<'a>) -> bool {
        node.is_terminating() || self.namespace_around(node).is_some_and(|namespace| namespace.is_terminating())
    }

    /// The nodes under a workload, if none of them will be left.
    pub fn hosts_that_go(&self, workload: Node<'a>) -> Vec<Node<'a>> {
        let hosts = crate::index::outside::hosts(self.index, workload);
        if hosts.iter().all(|&host| self.goes(host) || self.suppliers.contains_key(&host)) { hosts } else { Vec::new() }
    }

    pub fn is_taken_over(&self, manager: Node<'a>) -> bool {
        self.inventories.get(&manager).is_some_and(|inventory| inventory.is_taken_over)
    }

    pub fn is_operators_kind(&self, node: Node<'a>) -> bool {
        self.operator.kinds.contains(&node.object.kind.group_kind())
    }

    /// Whether this object's controller is among those that the plan stops.
    pub fn controller_stops(&self, node: Node<'a>) -> bool {
        self.intent.removes_install() && self.is_operators_kind(node)
    }

    /// Whether a controller may act on this object while it goes.
    pub fn is_watched(&self, node: Node<'a>) -> bool {
        !self.controller_stops(node) || self.is_cleaning_up
    }

    /// Whether what this object made goes with it.
    pub fn cleans_up(&self, node: Node<'a>) -> bool {
        self.intent.cleans_up && !self.exempt.contains(&node)
    }
}
