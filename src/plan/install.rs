//! Finds an install: by labels, groups, profiles and roots, and what its CRDs bring with them.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::{
    helm::Chart,
    scope::{Role, Scope, crd_group, group_in, is_ours},
    view::{Node, Nodes},
};
use crate::{
    api::{CrdPolicy, Finding, Reason, profile::ProfileSpec},
    model::{Release, builtin},
    record::Milestone,
    text::{fits, nearest, some_of},
};

/// After this many waves of new objects, the operator is taken to be making them itself.
const MAX_WAVES: usize = 10;

/// What the target matched, before the rules on what stays.
#[derive(Default)]
pub struct Matched<'a> {
    pub all: Nodes<'a>,
    /// CRDs that a profile or `apiGroups` names.
    pub named_crds: Nodes<'a>,
    /// The roots, and other operators' objects between them and the install.
    pub roots: Nodes<'a>,
    pub chart: Chart<'a>,
}

impl<'a> Scope<'a> {
    pub fn select_install(&mut self) {
        let mut matched = Matched::default();
        self.match_by_name_and_label(&mut matched);
        self.spare_twins(&mut matched);
        self.match_roots(&mut matched);
        self.match_release(&mut matched);
        for (node, role) in self.pinned(Role::is_install) {
            matched.all.insert(node);
            matched.roots.extend((role == Role::Root).then_some(node));
        }
        matched.all.retain(|&node| self.is_planned_target(node));
        matched.all.extend(self.view.of(builtin::CRD).filter(|&crd| self.is_kept_crd(crd)));
        self.refuse_our_own(&mut matched);
        self.follow_ownership(&mut matched);

        self.decide_crds(&matched);
        self.decide_rest(&matched);
        self.adopt_whole_releases();
        self.take_leftovers();
    }

    pub fn selected_profiles(&self) -> impl Iterator<Item = &'a ProfileSpec> + use<'a> {
        let catalog = self.input.catalog;
        self.spec.target.profiles.iter().filter_map(|name| catalog.get(name))
    }

    fn match_by_name_and_label(&mut self, matched: &mut Matched<'a>) {
        let (view, namespace) = (self.view, self.namespace());
        self.check_profile_names();
        let installs: Vec<_> = self.selected_profiles().map(|profile| &profile.install).collect();

        let cluster_wide = view.kinds().iter().filter(|kind| builtin::is_cluster_install(&kind.listing.kind));
        let in_namespace = namespace.into_iter().flat_map(|namespace| view.within(namespace));
        let candidates = cluster_wide.flat_map(|kind| view.nodes_of(kind)).chain(in_namespace);
        matched.all.extend(candidates.filter(|&node| self.selects(node, namespace)));

        for pattern in installs.iter().flat_map(|install| &install.objects) {
            for node in view.of((&pattern.group, &pattern.kind)).filter(|node| pattern.matches(node, namespace)) {
                if node.namespace.is_empty() || pattern.namespace.is_some() || Some(&*node.namespace) == namespace {
                    matched.all.insert(node);
                    matched.named_crds.extend(node.is(builtin::CRD).then_some(node));
                }
            }
        }
        matched.named_crds.extend(view.of(builtin::CRD).filter(|crd| self.names_group(crd_group(crd))));
        matched.all.extend(&matched.named_crds);
    }

    /// Whether this has the labels of the target, were that installed in `namespace`.
    pub fn selects(&self, node: Node<'a>, namespace: Option<&str>) -> bool {
        self.spec.target.selector.as_ref().is_some_and(|selector| selector.matches(&node.labels))
            || self.selected_profiles().any(|profile| profile.install.selects(&node, namespace))
    }

    pub fn names_group(&self, group: &str) -> bool {
        self.spec.target.api_groups.iter().any(|pattern| fits(pattern, group))
            || self.selected_profiles().any(|profile| profile.install.has_group(group))
    }

    fn check_profile_names(&mut self) {
        let catalog = self.input.catalog;
        let names = || catalog.iter().map(|(name, _)| name);
        let is_faulty = |name: &String| catalog.faulty.iter().any(|(profile, _)| profile.name == *name);
        for name in self.spec.target.profiles.iter().filter(|name| catalog.get(name).is_none() && !is_faulty(name)) {
            let guess = nearest(name, names()).map(|near| format!(" (did you mean {near}?)")).unwrap_or_default();
            let known = names().collect::<Vec<_>>().join(", ");
            self.blockers.push(Finding::general(
                Reason::UnknownProfile,
                format!("there is no profile named {name}{guess}; write one of {known}"),
                "Make a new request with a known profile, or apply a TeardownProfile of that name",
            ));
        }
    }

    fn match_roots(&mut self, matched: &mut Matched<'a>) {
        for root in &self.spec.target.roots {
            let namespace = root.namespace.as_deref().or(self.namespace()).unwrap_or_default();
            let found = self.view.find((&root.group, &root.kind), namespace, &root.name);
            if found.is_none() && !self.has_started() {
                self.warnings
                    .push(format!("No {} {} was found in the group \"{}\".", root.kind, root.name, root.group));
            }
            matched.roots.extend(found.filter(|&root| self.is_planned(root)));
        }
        let companions = self.companions_of(&matched.roots);
        matched.roots.extend(companions.iter().filter(|&&node| self.view.is_custom(node) && self.is_planned(node)));
        matched.all.extend(matched.roots.iter().chain(&companions));
        matched.all.extend(matched.roots.iter().flat_map(|&root| self.casualties(root)));
    }

    fn refuse_our_own(&mut self, matched: &mut Matched<'a>) {
        let ours: Vec<_> = matched.all.extract_if(.., |node| is_ours(node)).collect();
        if !ours.is_empty() {
            self.blockers.push(Finding::general(
                Reason::OwnInstall,
                format!("the target names part of teardown itself: {}", some_of(ours)),
                "Make a request with a narrower target. Remove teardown as it was installed",
            ));
        }
    }

    /// Adds what roots and packages own. That can be more CRDs, whose objects can be more packages.
    fn follow_ownership(&mut self, matched: &mut Matched<'a>) {
        let view = self.view;
        let mut resources = Nodes::new();
        let installers = loop {
            let new: Vec<_> =
                matched.all.iter().filter(|n| n.is(builtin::CRD) && !self.crds.contains(n)).copied().collect();
            resources.extend(new.iter().flat_map(|&crd| view.instances(crd)));
            self.crds.extend(new);

            let mut installers = matched.roots.clone();
            installers.extend(resources.iter().filter(|&&node| view.known(node).installs));
            installers.extend(self.crds.iter().flat_map(|&crd| view.ancestors(crd)).filter(|n| resources.contains(n)));
            let is_install =
                |node: Node<'a>| !is_ours(&node) && !resources.contains(&node) && self.is_planned_target(node);
            let mut owned =
                view.descendants(installers.iter().copied(), |n| is_install(n) && !builtin::is_plumbing(&n));
            // What has an owner outside is shared, and so is whatever only it owns.
            while let Some(&shared) = owned.iter().find(|&&node| {
                view.owners(node).any(|o| !owned.contains(&o) && !installers.contains(&o) && !resources.contains(&o))
            }) {
                owned.remove(&shared);
                if !matched.all.contains(&shared) {
                    self.keep(shared, "something outside the target owns it too");
                }
            }
            matched.roots.extend(owned.iter().filter(|&&node| view.is_custom(node)));
            matched.all.extend(owned);
            if matched.all.iter().all(|node| !node.is(builtin::CRD) || self.crds.contains(node)) {
                break installers;
            }
        };
        matched.roots.retain(|node| !resources.contains(node));

        let makers = resources.iter().filter(|node| !installers.contains(node)).copied();
        let makers = makers.chain(self.made.iter().copied());
        let made = view.descendants(makers, |node| !resources.contains(&node) && !node.is(builtin::CRD));
        self.made.extend(made);
        for pattern in self.selected_profiles().flat_map(|profile| &profile.install.keeps) {
            let namespace = self.namespace();
            self.made.extend(view.of((&pattern.group, &pattern.kind)).filter(|n| pattern.matches(n, namespace)));
        }
    }

    fn why_crd_stays(&self, crd: Node<'a>, chart: &Chart<'a>) -> Option<&'static str> {
        match self.spec.crd_policy {
            _ if self.is_kept_crd(crd) => Some("the plan keeps it"),
            _ if crd.is_terminating() && self.pin(crd).is_some() => None,
            Some(CrdPolicy::Keep) => Some("crdPolicy is Keep"),
            None if chart.keeps(crd) && !crd.is_terminating() => {
                Some("Helm was told to keep it, so its objects stay too; crdPolicy: Delete takes them")
            }
            _ => None,
        }
    }

    fn decide_crds(&mut self, matched: &Matched<'a>) {
        let view = self.view;
        let mut namesakes = None;
        for crd in self.crds.clone() {
            if let Some(why) = self.why_bundled_crd_stays(crd, matched) {
                self.crds.remove(&crd);
                self.keep(crd, why);
                continue;
            }
            self.groups.insert(crd_group(crd.object));
            self.kinds.extend(view.defined_by(crd).map(|kind| kind.listing.kind.name()));
            let holds_kept = self.spec.crd_policy.is_none()
                && !self.has_started()
                && view.instances(crd).any(|node| matched.all.contains(&node) && matched.chart.keeps(node));
            let why = self.why_crd_stays(crd, &matched.chart);
            if let Some(why) = why.or(holds_kept.then_some("Helm was told to keep one of its objects")) {
                if crd.is_terminating() && !self.has_started() {
                    let message = "it is being deleted already, so it cannot be kept".into();
                    let remedy = format!(
                        "Save its objects if you need them, then take it too: {}",
                        self.edit_request(json!({"crdPolicy": "Delete"}))
                    );
                    self.block(crd, Reason::AlreadyTerminating, message, remedy);
                }
                self.keep(crd, why);
                // What we have begun to delete must still be seen through.
                let begun = view.instances(crd).filter(|&node| node.is_terminating() && self.pin(node).is_some());
                self.members.extend(begun.map(|node| (node, Role::Resource)).collect::<Vec<_>>());
                continue;
            }
            self.members.insert(crd, Role::Crd);
            for node in view.instances(crd) {
                let role = self.resource_role(node, &mut namesakes);
                self.members.insert(node, role);
            }
        }
        let pins = self.record().into_iter().flat_map(|record| record.pins.values());
        self.groups.extend(pins.filter(|pin| pin.role == Role::Crd).map(|pin| group_in(&pin.id.name)));
    }

    /// A new object joins the plan. One that is back for the second time is left for the sweep,
    /// or an operator that makes an object whenever it is missing would never let us finish.
    fn resource_role(&self, node: Node<'a>, namesakes: &mut Option<HashMap<[&'a str; 3], usize>>) -> Role {
        let Some(record) = self.record().filter(|_| self.spec.cleans_up()) else { return Role::Resource };
        if let Some(pin) = self.pin(node) {
            return if pin.role == Role::Recreated { Role::Recreated } else { Role::Resource };
        }
        let namesakes = namesakes.get_or_insert_with(|| {
            let mut counts = HashMap::new();
            for id in record.pins.values().map(|pin| &pin.id) {
                *counts.entry([&*id.kind, &id.namespace, &id.name]).or_default() += 1;
            }
            counts
        });
        let seen = namesakes.get(&[&*node.object.kind.kind, &node.object.namespace, &node.object.name]);
        let endless = seen.is_some_and(|&times| times >= 2) || record.times(Milestone::Joined) >= MAX_WAVES;
        if endless { Role::Recreated } else { Role::Resource }
    }

    fn decide_rest(&mut self, matched: &Matched<'a>) {
        let view = self.view;
        let mut candidates = BTreeMap::new();
        for &node in &matched.all {
            let is_decided =
                node.is(builtin::CRD) || self.goes(node) || (self.has_started() && self.kept.contains_key(&node));
            if is_decided || builtin::is_plumbing(&node) || builtin::is_ambient(&node) {
                continue;
            }
            let is_root = matched.roots.contains(&node);
            if node.is(builtin::NAMESPACE) {
                if Some(&*node.name) != self.namespace() {
                    self.keep(node, "only the install namespace is ever deleted with an install");
                }
            } else if self.made.contains(&node) {
                if !self.spec.cleans_up() {
                    self.keep(node, "the operator made it, so it is a workload and not install");
                }
            } else if let Some(why) = self.why_object_stays(node, is_root, &matched.chart) {
                self.keep(node, why);
            } else if self.is_operators_kind(node) {
                candidates.insert(node, Role::Resource);
            } else if matched.chart.records.contains(&node)
                || self.pin(node).is_some_and(|p| p.role == Role::HelmRecord)
            {
                candidates.insert(node, Role::HelmRecord);
            } else {
                candidates.insert(node, if is_root { Role::Root } else { Role::Install });
            }
        }
        self.members.extend(candidates);

        for node in self.with_role(Role::is_install) {
            let outsider = |&owner: &Node<'a>| !self.goes(owner) && !self.is_operators_kind(owner);
            let Some(owner) = view.controller_of(node).filter(outsider).filter(|owner| !owner.is_terminating()) else {
                continue;
            };
            if node.is_any(&builtin::WORKLOADS) || node.is(builtin::CRD) || matched.roots.contains(&node) {
                let remedy = format!("Make a request with {owner} in target.roots");
                self.block(node, Reason::OwnedElsewhere, format!("its owner {owner} would bring it back"), remedy);
                self.wake_on(owner);
            } else {
                self.keep(node, format!("{owner} owns it, and stays"));
            }
        }
    }

    fn why_object_stays(&self, node: Node<'a>, is_root: bool, chart: &Chart<'a>) -> Option<&'static str> {
        if chart.keeps(node) {
            Some("Helm was told to keep it")
        } else if self.is_operators_kind(node) {
            (self.spec.crd_policy == Some(CrdPolicy::Keep)).then_some("crdPolicy is Keep")
        } else if self.spec.cleans_up() || is_root {
            None
        } else if node.is_any(&builtin::VOLUMES) {
            Some("Orphan keeps volumes and claims")
        } else {
            self.view.is_custom(node).then_some("Orphan keeps other operators' custom resources")
        }
    }
}

impl<'a> Chart<'a> {
    pub fn keeps(&self, node: Node<'a>) -> bool {
        self.told_to_keep.contains(&node) || node.annotations.get(Release::KEEP).is_some()
    }
}
