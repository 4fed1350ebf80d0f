//! Which workloads may watch or write a kind, going by RBAC.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
};

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use serde::Deserialize;

use super::{Index, Node, Nodes, workloads};
use crate::model::{GroupKind, Kind, builtin};

const WRITING: [&str; 2] = ["update", "patch"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

pub struct Binding<'a> {
    pub role: Option<Node<'a>>,
    pub accounts: Vec<Account>,
    /// Whether it names a user or a group too.
    pub has_other_subjects: bool,
}

/// A workload with some right.
pub struct Holder<'a> {
    pub workload: Node<'a>,
    /// The binding and the role that give it the right.
    pub through: [Node<'a>; 2],
}

/// What was read once for all questions. It holds node IDs.
#[derive(Default)]
pub(super) struct Cache {
    roles: OnceCell<Vec<BoundRole>>,
    /// For each namespace that was asked about, its workloads and their accounts' names.
    workloads: RefCell<HashMap<String, Vec<(u32, String)>>>,
}

/// Resources, by API group.
type ByGroup = HashMap<String, Vec<String>>;

/// A role that is bound to service accounts.
struct BoundRole {
    role: u32,
    /// Aggregated roles, such as edit, gather rights on behalf of users.
    is_aggregated: bool,
    writes: ByGroup,
    watches: ByGroup,
    /// The CRDs that it may change by name.
    defines: Vec<String>,
    bindings: Vec<(u32, Vec<Account>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoleBody {
    rules: Option<Vec<PolicyRule>>,
    aggregation_rule: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BindingBody {
    role_ref: RoleRef,
    subjects: Option<Vec<Subject>>,
}

pub fn binding<'a>(index: &Index<'a>, node: Node<'a>) -> Option<Binding<'a>> {
    let BindingBody { role_ref, subjects } = index.parse(node)?;
    let (subjects, others): (Vec<_>, Vec<_>) =
        subjects.into_iter().flatten().partition(|it| it.kind == "ServiceAccount");
    let account =
        |it: Subject| Account { namespace: it.namespace.unwrap_or_else(|| node.namespace.clone()), name: it.name };
    let role = index.find(GroupKind::new(builtin::RBAC, &role_ref.kind), &node.namespace, &role_ref.name);
    Some(Binding {
        role,
        accounts: subjects.into_iter().map(account).collect(),
        has_other_subjects: !others.is_empty(),
    })
}

/// The account that a Pod, or a workload's Pods, run as.
pub fn account_of(index: &Index, workload: Node) -> Option<Account> {
    index.want(workload);
    workload.body.as_ref()?;
    let name = workloads::pod_of(index, workload)["spec"]["serviceAccountName"].as_str().unwrap_or("default").into();
    Some(Account { namespace: workload.namespace.clone(), name })
}

impl Account {
    pub fn find<'a>(&self, index: &Index<'a>) -> Option<Node<'a>> {
        index.find(builtin::SERVICE_ACCOUNT, &self.namespace, &self.name)
    }
}

/// The rules of a role. Nothing, for one that gathers those of others.
pub fn own_rules(index: &Index, role: Node) -> Option<Vec<PolicyRule>> {
    let RoleBody { rules, aggregation_rule: None } = index.parse(role)? else { return None };
    rules
}

/// A right that a controller would have on a kind, the least telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    /// It may write it by a rule for all groups, or by an aggregated role across the cluster.
    Broad,
    /// It may watch it, by a rule that names the group.
    Watches,
    /// It may change the CRD itself, by name.
    Defines,
    /// It may write its status, by name.
    Status,
}

/// The best such right of each workload that has one.
pub fn rights_on<'a>(index: &Index<'a>, group: &str, plural: &str) -> BTreeMap<Node<'a>, Right> {
    rights_of(index, group, plural, |_| true)
}

/// The same, reading only the namespaces that hold a workload which `wanted` accepts.
pub fn rights_of<'a>(
    index: &Index<'a>,
    group: &str,
    plural: &str,
    wanted: impl Fn(Node<'a>) -> bool,
) -> BTreeMap<Node<'a>, Right> {
    let (status, crd, mut rights) = (format!("{plural}/status"), format!("{plural}.{group}"), BTreeMap::new());
    let lists = |rules: &ByGroup, group: &str, resource: &str| {
        rules.get(group).is_some_and(|all| all.iter().any(|it| it == resource))
    };
    let covers = |rules: &ByGroup, group: &str| lists(rules, group, plural) || lists(rules, group, "*");
    for role in bound_roles(index) {
        let right = match role.is_aggregated {
            false if lists(&role.writes, group, &status) => Right::Status,
            false if role.defines.contains(&crd) => Right::Defines,
            false if covers(&role.watches, group) => Right::Watches,
            true if covers(&role.writes, group) => Right::Broad,
            _ if covers(&role.writes, "*") => Right::Broad,
            _ => continue,
        };
        // Every tenant has a role such as admin in a namespace.
        let tells = |binding: u32| !role.is_aggregated || index.node(binding).is(builtin::CLUSTER_ROLE_BINDING);
        let accounts = role.bindings.iter().filter(|(binding, _)| tells(*binding)).flat_map(|(_, accounts)| accounts);
        let accounts = accounts.filter(|account| may_be_controllers(index, &account.namespace).any(&wanted));
        for workload in accounts.flat_map(|account| running_as(index, account)).filter(|&it| wanted(it)) {
            rights.entry(workload).and_modify(|best: &mut Right| *best = right.max(*best)).or_insert(right);
        }
    }
    rights
}

/// Whether it may write the status of kinds that are not installed. It then works with other products'
/// kinds where it finds them, and such a right does not show that a kind is its own.
pub fn reports_on_absent_groups(index: &Index, workload: Node) -> bool {
    let Some(account) = account_of(index, workload) else { return false };
    let is_absent = |(group, resources): (&String, &Vec<String>)| {
        group.contains('.')
            && !builtin::is_kubernetes_domain(group)
            && index.kinds_in(group).is_empty()
            && resources.iter().any(|resource| resource.ends_with("/status"))
    };
    roles_of(index, &account).any(|role| !role.is_aggregated && role.writes.iter().any(is_absent))
}

/// The groups, other than the core ones, in which it may watch something by name.
pub fn groups_watched_by<'i>(index: &'i Index, workload: Node) -> BTreeSet<&'i str> {
    let Some(account) = account_of(index, workload) else { return BTreeSet::new() };
    let groups = roles_of(index, &account).flat_map(|role| role.watches.keys());
    groups.map(String::as_str).filter(|group| group.contains('.')).collect()
}

/// The workloads that may watch something across the cluster, by a binding that is not the platform's own.
pub fn cluster_watchers<'a>(index: &Index<'a>) -> Nodes<'a> {
    let is_an_installs = |binding: Node| {
        binding.is(builtin::CLUSTER_ROLE_BINDING)
            && !builtin::is_bootstrapped(&binding)
            && !["system:", "kubeadm:"].iter().any(|prefix| binding.name.starts_with(prefix))
    };
    let bindings = bound_roles(index).iter().filter(|role| !role.watches.is_empty()).flat_map(|role| &role.bindings);
    let accounts = bindings.filter(|(binding, _)| is_an_installs(index.node(*binding))).flat_map(|(_, it)| it);
    accounts.flat_map(|account| running_as(index, account)).collect()
}

fn roles_of<'i>(index: &'i Index, account: &Account) -> impl Iterator<Item = &'i BoundRole> {
    bound_roles(index).iter().filter(move |role| role.bindings.iter().any(|(_, accounts)| accounts.contains(account)))
}

/// Workloads that may write this kind's status by name, as its controller does.
pub fn servers<'a>(index: &Index<'a>, kind: &Kind) -> Vec<Holder<'a>> {
    let status = format!("{}/status", kind.plural);
    holders(index, &kind.group, |resource| resource == status)
}

/// Workloads that may write one resource of a group, or any, by a rule that names the group.
pub fn writers<'a>(index: &Index<'a>, group: &str, plural: Option<&str>) -> Vec<Holder<'a>> {
    holders(index, group, |resource| resource == "*" || plural.is_none_or(|plural| plural == resource))
}

/// How an account comes by its right to write a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    /// A rule for all groups, or an aggregated role.
    Broad,
    /// A rule that names the kind's group.
    Named,
}

impl BoundRole {
    fn access(&self, kind: &Kind) -> Access {
        let covers = |resource: &String| resource == "*" || resource.split('/').next() == Some(&kind.plural);
        let allows = |group: &str| self.writes.get(group).is_some_and(|resources| resources.iter().any(covers));
        match (allows(&kind.group), allows("*")) {
            (true, _) if !self.is_aggregated => Access::Named,
            (false, false) => Access::None,
            _ => Access::Broad,
        }
    }
}

pub fn write_access(index: &Index, account: &Account, kind: &Kind) -> Access {
    roles_of(index, account).map(|role| role.access(kind)).max().unwrap_or(Access::None)
}

/// Workloads that may write one of these kinds in whatever way.
pub fn any_writers<'a>(index: &Index<'a>, kinds: &[&Kind]) -> Nodes<'a> {
    let roles = bound_roles(index).iter().filter(|role| kinds.iter().any(|kind| role.access(kind) > Access::None));
    let accounts = roles.flat_map(|role| &role.bindings).flat_map(|(_, accounts)| accounts);
    accounts.flat_map(|account| running_as(index, account)).collect()
}

fn holders<'a>(index: &Index<'a>, group: &str, covers: impl Fn(&str) -> bool) -> Vec<Holder<'a>> {
    let grants = |role: &&BoundRole| {
        !role.is_aggregated && role.writes.get(group).is_some_and(|resources| resources.iter().any(|it| covers(it)))
    };
    let (mut holders, mut seen) = (Vec::new(), Nodes::new());
    for role in bound_roles(index).iter().filter(grants) {
        for (binding, accounts) in &role.bindings {
            let workloads = accounts.iter().flat_map(|account| running_as(index, account));
            let through = [*binding, role.role].map(|id| index.node(id));
            holders.extend(workloads.filter(|&it| seen.insert(it)).map(|workload| Holder { workload, through }));
        }
    }
    holders
}

fn bound_roles<'i>(index: &'i Index) -> &'i [BoundRole] {
    index.rbac.roles.get_or_init(|| {
        let mut bindings: BTreeMap<Node, Vec<_>> = BTreeMap::new();
        for node in index.of_any(&builtin::BINDINGS) {
            if let Some(Binding { role: Some(role), accounts, .. }) = binding(index, node)
                && !accounts.is_empty()
            {
                bindings.entry(role).or_default().push((node.id, accounts));
            }
        }
        let bound = |(role, bindings)| {
            let RoleBody { rules, aggregation_rule } = index.parse(role)?;
            let rules = rules?;
            let [writes, watches] = [&WRITING[..], &["watch"]].map(|verbs| allowed(&rules, verbs));
            let changes_crds =
                |rule: &&PolicyRule| allowed(std::slice::from_ref(rule), &WRITING).contains_key(builtin::CRD.group);
            let named = rules.iter().filter(|rule| rule.resource_names.is_some()).filter(changes_crds);
            let defines = named.flat_map(|rule| rule.resource_names.iter().flatten()).cloned().collect();
            Some(BoundRole {
                defines,
                role: role.id,
                is_aggregated: aggregation_rule.is_some(),
                writes,
                watches,
                bindings,
            })
        };
        bindings.into_iter().filter_map(bound).collect()
    })
}

fn allowed(rules: &[PolicyRule], verbs: &[&str]) -> ByGroup {
    let mut by_group = ByGroup::new();
    for rule in rules.iter().filter(|rule| rule.verbs.iter().any(|verb| verb == "*" || verbs.contains(&&**verb))) {
        for group in rule.api_groups.iter().flatten() {
            by_group.entry(group.clone()).or_default().extend(rule.resources.iter().flatten().cloned());
        }
    }
    by_group
}

fn may_be_controllers<'a>(index: &Index<'a>, namespace: &str) -> impl Iterator<Item = Node<'a>> {
    let kinds = builtin::SERVERS.into_iter().chain([builtin::REPLICA_SET, builtin::POD]);
    let nodes = kinds.filter_map(|kind| index.kind(kind)).flat_map(move |kind| index.nodes_in(kind, namespace));
    nodes.copied().filter(|node| !builtin::is_plumbing(node))
}

fn running_as<'a>(index: &Index<'a>, account: &Account) -> Vec<Node<'a>> {
    let mut by_namespace = index.rbac.workloads.borrow_mut();
    let workloads = by_namespace.entry(account.namespace.clone()).or_insert_with(|| {
        let workloads = may_be_controllers(index, &account.namespace);
        workloads.filter_map(|node| Some((node.id, account_of(index, node)?.name))).collect()
    });
    workloads.iter().filter(|(_, name)| *name == account.name).map(|&(id, _)| index.node(id)).collect()
}
