//! Which workloads may write a kind, going by RBAC.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
};

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use serde::Deserialize;

use super::{Index, Node, Nodes};
use crate::model::{GroupKind, Kind, builtin};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

pub struct Binding<'a> {
    pub role: Option<Node<'a>>,
    pub accounts: Vec<Account>,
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

/// A role that is bound to service accounts.
struct BoundRole {
    role: u32,
    /// Aggregated roles, such as edit, gather rights on behalf of users.
    is_aggregated: bool,
    /// By API group, the resources that it may change.
    writes: HashMap<String, Vec<String>>,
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
    let subjects = subjects.into_iter().flatten().filter(|subject| subject.kind == "ServiceAccount");
    let account =
        |it: Subject| Account { namespace: it.namespace.unwrap_or_else(|| node.namespace.clone()), name: it.name };
    let role = index.find(GroupKind::new(builtin::RBAC, &role_ref.kind), &node.namespace, &role_ref.name);
    Some(Binding { role, accounts: subjects.map(account).collect() })
}

/// The account that a Pod, or a workload's Pods, run as.
pub fn account_of(index: &Index, workload: Node) -> Option<Account> {
    let body: serde_json::Value = index.parse(workload)?;
    let pod = if workload.is(builtin::POD) { &body } else { &body["spec"]["template"] };
    let name = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default").into();
    Some(Account { namespace: workload.namespace.clone(), name })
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
    let is_bound = |role: &&BoundRole| role.bindings.iter().any(|(_, accounts)| accounts.contains(account));
    bound_roles(index).iter().filter(is_bound).map(|role| role.access(kind)).max().unwrap_or(Access::None)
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
            if let Some(Binding { role: Some(role), accounts }) = binding(index, node)
                && !accounts.is_empty()
            {
                bindings.entry(role).or_default().push((node.id, accounts));
            }
        }
        let bound = |(role, bindings)| {
            let RoleBody { rules, aggregation_rule } = index.parse(role)?;
            let (is_aggregated, writes) = (aggregation_rule.is_some(), writable(rules?));
            Some(BoundRole { role: role.id, is_aggregated, writes, bindings })
        };
        bindings.into_iter().filter_map(bound).collect()
    })
}

fn writable(rules: Vec<PolicyRule>) -> HashMap<String, Vec<String>> {
    let mut by_group: HashMap<_, Vec<_>> = HashMap::new();
    let writes = |rule: &PolicyRule| rule.verbs.iter().any(|verb| ["update", "patch", "*"].contains(&&**verb));
    for rule in rules.into_iter().filter(writes) {
        for group in rule.api_groups.into_iter().flatten().filter(|group| group.contains('.') || group == "*") {
            by_group.entry(group).or_default().extend(rule.resources.iter().flatten().cloned());
        }
    }
    by_group
}

fn running_as<'a>(index: &Index<'a>, account: &Account) -> Vec<Node<'a>> {
    let mut by_namespace = index.rbac.workloads.borrow_mut();
    let workloads = by_namespace.entry(account.namespace.clone()).or_insert_with(|| {
        let kinds = builtin::SERVERS.into_iter().chain([builtin::REPLICA_SET, builtin::POD]);
        let nodes = kinds.filter_map(|kind| index.kind(kind)).flat_map(|kind| index.nodes_in(kind, &account.namespace));
        let workloads = nodes.filter(|node| !builtin::is_plumbing(node));
        workloads.filter_map(|&node| Some((node.id, account_of(index, node)?.name))).collect()
    });
    workloads.iter().filter(|(_, name)| *name == account.name).map(|&(id, _)| index.node(id)).collect()
}
