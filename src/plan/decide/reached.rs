//! Closes an install over references: what only things that go lead to goes too. This runs before the
//! first write alone, since the record has it all from then on.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use k8s_openapi::api::rbac::v1::PolicyRule;

use super::Fates;
use crate::{
    api::is_part_of_teardown,
    index::{
        Node, Nodes, gitops,
        helm::{self, ReleaseName},
        labels::LabelMatcher,
        rbac::{self, Account},
        templates, webhooks, workloads,
    },
    model::{GroupKind, Release, builtin},
    plan::fate::{Evidence, Fate, Strength},
    record::Role,
};

/// Workloads that run as a controller's account, if that is shown to be the install's.
pub fn take_workloads(fates: &mut Fates) {
    let Some(mut reach) = Reach::of(fates) else { return };
    let index = reach.fates.index;
    let accounts = reach.fates.controllers().into_iter().filter_map(|it| rbac::account_of(index, it)?.find(index));
    for account in accounts.filter(|&account| reach.fates.goes(account)).collect::<Nodes>() {
        for workload in workloads::tops(index, Some(&account.namespace)) {
            if rbac::account_of(index, workload).is_some_and(|it| it.name == account.name)
                && !templates::holds_data(index, workload)
            {
                reach.take(workload, Evidence::RunsAs(account));
            }
        }
    }
}

pub fn take_the_rest(fates: &mut Fates) {
    let Some(mut reach) = Reach::of(fates) else { return };
    let controllers = reach.fates.controllers();
    reach.accounts(&controllers);
    let namespaces: BTreeSet<_> = controllers.iter().map(|it| &*it.object.namespace).collect();
    namespaces.into_iter().for_each(|namespace| reach.what_selects(&controllers, namespace));
    reach.what_controllers_own(&controllers);
    reach.rights(&controllers);
}

struct Reach<'f, 'a> {
    fates: &'f mut Fates<'a>,
    releases: BTreeSet<ReleaseName<'a>>,
    applied_by_others: OnceCell<BTreeMap<Node<'a>, Node<'a>>>,
}

impl<'f, 'a> Reach<'f, 'a> {
    fn of(fates: &'f mut Fates<'a>) -> Option<Self> {
        if fates.intent.has_started() || fates.takes_nothing() {
            return None;
        }
        let install = fates.with_role(Role::is_install);
        let releases = install.iter().filter_map(|node| helm::release_of(node.object)).collect();
        Some(Self { fates, releases, applied_by_others: OnceCell::new() })
    }

    /// The GitOps object that applied this one, if it has nothing to do with the install.
    fn other_manager(&self, node: Node<'a>) -> Option<Node<'a>> {
        let (index, fates) = (self.fates.index, &*self.fates);
        let all = || {
            let managers =
                index.kinds().iter().filter(|it| it.known.manages.is_some()).flat_map(|it| index.nodes_of(it));
            let applied = managers.map(|manager| (manager, gitops::applied(index, manager).objects));
            let others = applied.filter(|(_, all)| !all.iter().any(|&it| fates.role(it).is_some_and(Role::is_install)));
            others.flat_map(|(manager, all)| all.into_iter().map(move |it| (it, manager))).collect()
        };
        self.applied_by_others.get_or_init(all).get(&node).copied()
    }

    fn take(&mut self, node: Node<'a>, evidence: Evidence<'a>) {
        let fates = &*self.fates;
        let is_kubernetes = builtin::is_bootstrapped(&node) || builtin::is_namespace_default(&node);
        let is_settled = fates.goes(node) || fates.why_kept(node).is_some() || fates.made.contains(&node);
        if is_settled || is_kubernetes || is_part_of_teardown(&node) {
            return;
        }
        match self.whose(node) {
            None => self.fates.take(node, Role::Install, evidence),
            Some(whose) => {
                self.fates.propose(node, Fate::stays(Strength::Unproven, format!("it serves the install, but {whose}")))
            }
        }
    }

    /// Why it is somebody else's to remove.
    fn whose(&self, node: Node<'a>) -> Option<String> {
        let index = self.fates.index;
        let mut marks = index.catalog.iter().flat_map(|(_, profile)| &profile.manager_marks);
        if let Some(release) = helm::release_of(&node).filter(|release| !self.releases.contains(release)) {
            Some(format!("has the marks of {release}"))
        } else if let Some(owner) = index.owners(node).find(|&it| self.fates.role(it) != Some(Role::Install)) {
            Some(format!("{owner} owns it"))
        } else if let Some(manager) = self.other_manager(node) {
            Some(format!("{manager} applied it"))
        } else if let Some(mark) = marks.find(|mark| mark.is_on(&node)) {
            Some(format!("{} manages it", mark.manager))
        } else {
            node.annotations.get(Release::KEEP).map(|_| "Helm was told to keep it".into())
        }
    }

    /// One that something which stays runs as too is kept afterwards, with its rights.
    fn accounts(&mut self, controllers: &[Node<'a>]) {
        let index = self.fates.index;
        for &controller in controllers {
            if let Some(account) = rbac::account_of(index, controller).and_then(|account| account.find(index)) {
                self.take(account, Evidence::AccountOf(controller));
            }
        }
    }

    fn what_selects(&mut self, controllers: &[Node<'a>], namespace: &str) {
        let index = self.fates.index;
        let kinds = [builtin::SERVICE, builtin::DISRUPTION_BUDGET, builtin::AUTOSCALER];
        for &node in kinds.into_iter().filter_map(|kind| index.kind(kind)).flat_map(|it| index.nodes_in(it, namespace))
        {
            if self.fates.goes(node) {
                continue;
            }
            let by_labels = |selector: Option<LabelMatcher>| {
                let selector =
                    selector.filter(|it| controllers.iter().any(|&ours| templates::is_selected(index, ours, it)))?;
                Some(templates::selected(index, namespace, &selector))
            };
            let selected = match node.kind.group_kind() {
                builtin::SERVICE => by_labels(webhooks::pod_selector(index, node)),
                builtin::DISRUPTION_BUDGET => by_labels(
                    LabelMatcher::new(&index.body(node)["spec"]["selector"]).filter(|it| it.keys().count() > 0),
                ),
                _ => self.scaled_by(node).map(|workload| vec![workload]),
            };
            let selected = selected.unwrap_or_default();
            if !selected.is_empty() && selected.iter().all(|&it| self.fates.role(it) == Some(Role::Install)) {
                self.take(node, Evidence::Selects(selected[0]));
            }
        }
    }

    fn scaled_by(&self, autoscaler: Node<'a>) -> Option<Node<'a>> {
        let target = &self.fates.index.body(autoscaler)["spec"]["scaleTargetRef"];
        let kind = GroupKind::of(target["apiVersion"].as_str()?, target["kind"].as_str()?);
        self.fates.index.find(kind, &autoscaler.namespace, target["name"].as_str()?)
    }

    /// What a controller keeps for itself, such as its certificate. A workload is something that it made.
    fn what_controllers_own(&mut self, controllers: &[Node<'a>]) {
        let index = self.fates.index;
        for &controller in controllers {
            for &node in
                index.dependents(controller).iter().filter(|it| it.is_any(&[builtin::SECRET, builtin::CONFIG_MAP]))
            {
                self.take(node, Evidence::OwnedBy(controller));
            }
        }
    }

    fn rights(&mut self, controllers: &[Node<'a>]) {
        let index = self.fates.index;
        // A namespace's default account stays, but what it was given for a controller's sake need not.
        let mut borrowed: Nodes =
            controllers.iter().filter_map(|&it| rbac::account_of(index, it)?.find(index)).collect();
        borrowed.retain(|it| builtin::is_namespace_default(it) && !builtin::is_system_namespace(&it.namespace));
        let mut bound: BTreeMap<Node, Vec<Node>> = BTreeMap::new();
        for node in index.of_any(&builtin::BINDINGS) {
            let Some(rbac::Binding { role, accounts, has_other_subjects }) = rbac::binding(index, node) else {
                continue;
            };
            role.into_iter().for_each(|role| bound.entry(role).or_default().push(node));
            let going = |it: &Account| {
                it.find(index).filter(|it| self.fates.role(*it) == Some(Role::Install) || borrowed.contains(it))
            };
            // A binding may also name parts of the product that were not installed.
            if let Some(account) = accounts.iter().find_map(going).filter(|_| !has_other_subjects)
                && accounts
                    .iter()
                    .all(|it| going(it).is_some() || (it.namespace == account.namespace && it.find(index).is_none()))
            {
                self.take(node, Evidence::Binds(account));
            }
        }
        let is_in_reach = |role: &Node| {
            role.namespace.is_empty() || self.fates.intent.install().is_some_and(|it| it.is_home(&role.namespace))
        };
        let unbound = index.of_any(&[builtin::CLUSTER_ROLE, builtin::ROLE]).filter(|role| !bound.contains_key(role));
        let has_only_its_kinds = |&role: &Node| {
            rbac::own_rules(index, role)
                .is_some_and(|rules| !rules.is_empty() && rules.iter().all(|it| self.is_about_what_goes(it)))
        };
        for role in unbound.filter(is_in_reach).filter(has_only_its_kinds).collect::<Vec<_>>() {
            self.take(role, Evidence::GrantsOnlyItsKinds);
        }
        for (role, bindings) in bound {
            if bindings.iter().all(|&binding| self.fates.role(binding) == Some(Role::Install)) {
                self.take(role, Evidence::BoundBy(bindings[0]));
            }
        }
    }

    fn is_about_what_goes(&self, rule: &PolicyRule) -> bool {
        let fates = &*self.fates;
        let all_go = |group: &str| {
            let crds =
                fates.operator.crds.iter().filter(|crd| crd.name.split_once('.').is_some_and(|it| it.1 == group));
            fates.operator.whole_groups.contains(group) && crds.copied().all(|crd| fates.goes(crd))
        };
        let goes = |group: &String, resource: &String| {
            let name = format!("{}.{group}", resource.split('/').next().unwrap_or_default());
            all_go(group) || fates.index.find(builtin::CRD, "", &name).is_some_and(|crd| fates.goes(crd))
        };
        let (Some(groups), Some(resources)) = (&rule.api_groups, &rule.resources) else { return false };
        !groups.is_empty() && groups.iter().all(|group| resources.iter().all(|resource| goes(group, resource)))
    }
}
