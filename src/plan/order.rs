//! Which removal must wait for which.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    Stage, Step, Work,
    graph::Strength,
    removal::Way,
    rights::Account,
    scope::{Role, Scope},
    step::Steps,
    view::{Node, Nodes},
};
use crate::{
    api::{Phase, Selector, profile::KindPattern},
    model::builtin,
};

/// Adds edges between objects, rather than between steps.
struct Orderer<'s, 'a> {
    scope: &'s Scope<'a>,
    steps: &'s mut Steps<'a>,
    /// For each object that is taken along, the one whose deletion sets that off.
    starters: HashMap<Node<'a>, Node<'a>>,
}

impl<'a> Scope<'a> {
    pub fn order(&self, steps: &mut Steps<'a>) {
        let mut orderer = Orderer { scope: self, starters: self.starters(), steps };
        orderer.prepare_first();
        orderer.await_cascades();
        orderer.by_ownership();
        if self.is_cleaning_up() {
            orderer.by_need();
        }
        orderer.stop_in_order();
        orderer.by_aggregation();
        orderer.by_phase();
    }

    fn starters(&self) -> HashMap<Node<'a>, Node<'a>> {
        let mut starters = HashMap::new();
        for &node in self.members.keys().filter(|node| self.taken_by.contains_key(node)) {
            let (mut chain, mut top) = (HashSet::new(), node);
            while let Some(&cause) = self.taken_by.get(&top).filter(|_| chain.insert(top)) {
                top = starters.get(&cause).copied().unwrap_or(cause);
            }
            starters.extend(chain.into_iter().map(|taken| (taken, top)));
        }
        starters
    }
}

impl<'a> Orderer<'_, 'a> {
    fn starter(&self, node: Node<'a>) -> Node<'a> {
        self.starters.get(&node).copied().unwrap_or(node)
    }

    /// `step` is done before `then` starts to go, whoever sets that off.
    fn precede(&mut self, step: usize, then: Node<'a>, strength: Strength, own_starter: Option<Node<'a>>) {
        let starter = self.starter(then);
        let lifted =
            (starter != then && Some(starter) != own_starter).then_some((starter, strength.max(Strength::Declared)));
        for (then, strength) in lifted.into_iter().chain([(then, strength)]) {
            // A deletion that is under way waits for nothing, and may need forcing meanwhile.
            if let Some(&later) = self.steps.removal_of.get(&then).filter(|_| !then.is_terminating()) {
                self.steps.link(step, later, strength);
            }
        }
    }

    fn before(&mut self, first: Node<'a>, then: Node<'a>, strength: Strength) {
        if let Some(&step) = self.steps.removal_of.get(&first).filter(|_| first != then) {
            self.precede(step, then, strength, Some(self.starter(first)));
        }
    }

    fn all_before(&mut self, first: &[Node<'a>], then: impl IntoIterator<Item = Node<'a>>, strength: Strength) {
        let gate = self.steps.add(Step::gate(Stage::Finalize, Phase::DeletingResources));
        for node in first {
            self.steps.link(self.steps.removal_of[node], gate, Strength::Required);
        }
        then.into_iter().for_each(|then| self.precede(gate, then, strength, None));
    }

    fn prepare_first(&mut self) {
        for (step, node) in std::mem::take(&mut self.steps.preparations) {
            for owner in [node, self.starter(node)] {
                if let Some(&removal) = self.steps.removal_of.get(&owner) {
                    self.steps.link(step, removal, Strength::Required);
                }
            }
        }
    }

    fn await_cascades(&mut self) {
        for (&node, cause) in &self.scope.taken_by {
            if let (Some(&wait), Some(&cause)) = (self.steps.removal_of.get(&node), self.steps.removal_of.get(cause))
                && matches!(self.steps.list[wait].work, Work::Await | Work::Nothing)
            {
                self.steps.link(cause, wait, Strength::Owner);
            }
        }
    }

    /// With the controllers stopped, dependents go first, so that garbage collection never
    /// reaches one whose own dependents are still attached.
    fn by_ownership(&mut self) {
        let scope = self.scope;
        for (&node, &role) in &scope.members {
            for owner in scope.view.owners(node).filter(|&owner| scope.goes(owner)) {
                let (dependent_step, owner_step) = (self.steps.removal_of[&node], self.steps.removal_of[&owner]);
                let owner_role = scope.role(owner);
                if owner_role == Some(Role::Root) && role == Role::Root {
                    self.steps.link(owner_step, dependent_step, Strength::Owner);
                } else if !role.is_resource() || !owner_role.is_some_and(Role::is_resource) {
                    continue;
                } else if scope.way(owner) == Way::Orphaned && scope.is_watched(owner) {
                    self.steps.link(owner_step, dependent_step, Strength::Owner);
                } else if !scope.is_cleaning_up() || scope.way(node) == Way::Orphaned {
                    self.steps.link(dependent_step, owner_step, Strength::Owner);
                }
            }
        }
        self.detach_all_first_if_owners_circle();
    }

    /// Objects that own each other have no safe order, so every dependent is detached before any goes.
    fn detach_all_first_if_owners_circle(&mut self) {
        let owner_edges = self.steps.edges.iter().copied().filter(|edge| edge.2 == Strength::Owner).collect();
        if !super::graph::resolve(self.steps.list.len(), owner_edges).dropped.is_empty() {
            let is = |step: &usize, wanted: fn(&Work) -> bool| {
                let Step { stage, phase, work, .. } = &self.steps.list[*step];
                *stage == Stage::Remove && *phase < Phase::DeletingCRDs && wanted(work)
            };
            let all = 0..self.steps.list.len();
            let detaches: Vec<_> =
                all.clone().filter(|step| is(step, |work| matches!(work, Work::Detach(_)))).collect();
            let removals: Vec<_> = all.filter(|step| is(step, |work| matches!(work, Work::Remove(_)))).collect();
            self.steps.barrier(&detaches, &removals, Strength::Required);
        }
    }

    /// Under `Delete`: users before what they use, and all that a cleanup needs outlasts it.
    fn by_need(&mut self) {
        let (scope, view) = (self.scope, self.scope.view);
        let in_stage = |node: &&Node<'a>| self.steps.list[self.steps.removal_of[node]].stage == Stage::Finalize;
        let going: Vec<_> = scope.members.keys().filter(in_stage).copied().collect();
        let rights = self.rights_by_account(&going);
        let mut awaited = Nodes::new();
        for &node in &going {
            let is_active = scope.role(node).is_some_and(Role::is_resource) || node.is_held();
            let links = if is_active && !scope.taken_over.contains(&node) { scope.all_links(node) } else { Vec::new() };
            let mut used_owners = Nodes::new();
            for (link, used) in links.iter().filter_map(|link| Some((link, link.to?))) {
                if link.rule.is_some_and(|rule| rule.after) {
                    self.before(used, node, Strength::Owner);
                    awaited.insert(used);
                    continue;
                }
                if view.owners(node).any(|owner| owner == used) {
                    if !node.is_held() || (link.rule.is_some() && !link.needed) {
                        continue;
                    }
                    used_owners.insert(used);
                }
                let strength = match link.rule {
                    Some(_) if link.needed && node.is_held() && scope.way(node) == Way::Finalized => Strength::Required,
                    Some(_) => Strength::Declared,
                    None => Strength::Guessed,
                };
                self.before(node, used, strength);
                let account = used.is(builtin::SERVICE_ACCOUNT).then(|| (used.namespace.clone(), used.name.clone()));
                for &right in account.and_then(|account| rights.get(&account)).into_iter().flatten() {
                    self.before(node, right, strength);
                }
            }
            if matches!(self.steps.list[self.steps.removal_of[&node]].work, Work::Remove(_)) && scope.cleans_up(node) {
                for owner in view.owners(node).filter(|owner| !used_owners.contains(owner)) {
                    let is_controller = view.controller_of(node) == Some(owner);
                    self.before(owner, node, if is_controller { Strength::Owner } else { Strength::Tidy });
                }
            }
            let namespace = view.find(builtin::NAMESPACE, "", &node.namespace).filter(|&n| scope.goes(n));
            if let Some(namespace) = namespace.filter(|&namespace| self.starter(node) != namespace) {
                self.before(node, namespace, Strength::Declared);
            }
        }
        for &manager in &scope.taken_over {
            let inventory = scope.inventories.get(&manager).into_iter().flatten();
            inventory.for_each(|&node| self.before(node, manager, Strength::Tidy));
        }
        let by_kind: Vec<_> = going.chunk_by(|a, b| a.kind.name() == b.kind.name()).collect();
        self.by_profile_rules(&by_kind, &awaited);
        by_kind.iter().filter(|nodes| view.is_custom(nodes[0])).for_each(|nodes| self.before_what_serves_them(nodes));
    }

    /// For each service account, the bindings and roles that go in this stage and give it rights.
    fn rights_by_account(&self, going: &[Node<'a>]) -> BTreeMap<Account, Vec<Node<'a>>> {
        let mut rights: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &binding in going.iter().filter(|node| node.is_any(&[builtin::ROLE_BINDING, builtin::CLUSTER_ROLE_BINDING]))
        {
            if let Some((role, accounts)) = self.scope.rights.binding(binding) {
                accounts
                    .into_iter()
                    .for_each(|account| rights.entry(account).or_default().extend(role.into_iter().chain([binding])));
            }
        }
        rights
    }

    /// What is said of one object outranks what is said of its kind, so the `awaited` may go early.
    fn by_profile_rules(&mut self, by_kind: &[&[Node<'a>]], awaited: &Nodes<'a>) {
        let mut rules: Vec<(&KindPattern, Vec<Node<'a>>)> = Vec::new();
        for nodes in by_kind {
            for &later in
                self.scope.view.known(nodes[0]).goes_before.iter().filter(|later| !later.matches(&nodes[0].kind))
            {
                match rules.iter_mut().find(|(pattern, _)| *pattern == later) {
                    Some((_, first)) => first.extend(*nodes),
                    None => rules.push((later, nodes.to_vec())),
                }
            }
        }
        for (later, first) in rules {
            let then = by_kind.iter().filter(|nodes| later.matches(&nodes[0].kind)).flat_map(|nodes| *nodes);
            let (early, rest): (Vec<_>, Vec<_>) = then.copied().partition(|node| awaited.contains(node));
            self.all_before(&first, rest, Strength::Required);
            self.all_before(&first, early, Strength::Tidy);
        }
    }

    /// A kind's CRD and controller outlast its objects, and so does all that was applied with them.
    fn before_what_serves_them(&mut self, nodes: &[Node<'a>]) {
        let (scope, kind) = (self.scope, &nodes[0].object.kind);
        let mut serving: Nodes = scope.view.crd_of(kind).into_iter().collect();
        for server in scope.rights.servers(kind) {
            serving.extend(server.through.into_iter().chain([server.workload]));
        }
        serving.retain(|&node| scope.goes(node) && self.starter(node).kind.name() != kind.name());
        if serving.is_empty() {
            return;
        }
        let by_cascade =
            |node: &Node<'a>| serving.contains(node) && scope.role(*node).is_some_and(|role| !role.is_target());
        let installs: Vec<_> = scope.inventories.iter().filter(|(_, pruned)| pruned.iter().any(by_cascade)).collect();
        for (&manager, pruned) in installs {
            serving.extend(pruned.iter().filter(|&&node| !scope.view.is_custom(node)));
            serving.extend((manager.kind.name() != kind.name()).then_some(manager));
        }
        self.all_before(nodes, serving, Strength::Owner);
    }

    fn steps_where(&self, wanted: impl Fn(&Step) -> bool) -> Vec<usize> {
        self.steps.list.iter().enumerate().filter(|(_, step)| wanted(step)).map(|(index, _)| index).collect()
    }

    /// Hooks go as soon as their backend is told to stop. Roots that stop by deletion go after
    /// whatever would make them again.
    fn stop_in_order(&mut self) {
        use super::Action;
        let scope = self.scope;
        let stopping = |action| move |step: &Step| step.stage == Stage::Stop && step.action == Some(action);
        let (suspensions, removals) =
            (self.steps_where(stopping(Action::Suspend)), self.steps_where(stopping(Action::Delete)));
        self.steps.barrier(&suspensions, &removals, Strength::Required);
        let is_first_wave = |step: &Step| step.object.as_ref().is_some_and(|object| object.owners.is_empty());
        let stops = self.steps_where(|step| stopping(Action::Stop)(step) && is_first_wave(step));
        self.steps.barrier(&stops, &removals, Strength::Tidy);
        for root in scope.with_role(|role| role == Role::Root) {
            for followed in scope.links(root, |rule| rule.follows).into_iter().filter_map(|link| link.to) {
                self.before(root, followed, Strength::Declared);
            }
        }
    }

    /// Kubernetes rewrites an aggregated ClusterRole when one of its parts goes, and that write
    /// makes it again if it has just been deleted.
    fn by_aggregation(&mut self) {
        let scope = self.scope;
        let roles: Vec<_> = scope.view.of(builtin::CLUSTER_ROLE).filter(|&role| scope.goes(role)).collect();
        for &whole in &roles {
            let selectors = scope.view.body(whole)["aggregationRule"]["clusterRoleSelectors"].take();
            for selector in serde_json::from_value::<Vec<Selector>>(selectors).unwrap_or_default() {
                for &part in roles.iter().filter(|part| selector.matches(&part.labels)) {
                    self.before(whole, part, Strength::Tidy);
                }
            }
        }
    }

    /// Resources, then CRDs, then roots, then the rest of the install, then Helm's records.
    fn by_phase(&mut self) {
        let scope = self.scope;
        let mut tiers: BTreeMap<u8, Vec<usize>> = BTreeMap::new();
        for crd in scope.with_role(|role| role == Role::Crd) {
            if let Some(kind) = scope.view.defined_by(crd) {
                let check = Step::unlisted(
                    Stage::Remove,
                    Phase::DeletingCRDs,
                    crd,
                    Work::ConfirmEmpty(kind.listing.kind.clone()),
                );
                let check = self.steps.add(check);
                self.steps.link(check, self.steps.removal_of[&crd], Strength::Required);
            }
        }
        for step in self.steps_where(|step| step.stage == Stage::Remove && step.object.is_some()) {
            let Step { phase, work, object, .. } = &self.steps.list[step];
            let role = object.as_ref().and_then(|object| scope.role(scope.view.by_uid(&object.uid)?));
            let tier = match (phase, work, role) {
                (phase, _, _) if *phase < Phase::DeletingCRDs => 0,
                (Phase::DeletingCRDs, _, _) | (_, Work::Detach(_), _) => 1,
                (_, _, Some(Role::Root)) => 2,
                (_, _, Some(Role::HelmRecord)) => 4,
                _ => 3,
            };
            tiers.entry(tier).or_default().push(step);
        }
        let tiers: Vec<_> = tiers.into_values().collect();
        for pair in tiers.windows(2) {
            self.steps.barrier(&pair[0], &pair[1], Strength::Required);
        }
    }
}
