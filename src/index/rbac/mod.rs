//! Bindings, roles and accounts, and which workloads may write a kind.

mod signs;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
};

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use serde::Deserialize;

pub use self::signs::*;
use super::{Index, Node, Nodes, templates};
use crate::model::{GroupKind, Hook, Kind, builtin};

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
    let name = templates::pod_of(index, workload)["spec"]["serviceAccountName"].as_str().unwrap_or("default").into();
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
    nodes.copied().filter(|node| !builtin::is_plumbing(node) && !Hook::made(node))
}

fn running_as<'a>(index: &Index<'a>, account: &Account) -> Vec<Node<'a>> {
    let mut by_namespace = index.rbac.workloads.borrow_mut();
    let workloads = by_namespace.entry(account.namespace.clone()).or_insert_with(|| {
        let workloads = may_be_controllers(index, &account.namespace);
        workloads.filter_map(|node| Some((node.id, account_of(index, node)?.name))).collect()
    });
    workloads.iter().filter(|(_, name)| *name == account.name).map(|&(id, _)| index.node(id)).collect()
}
