//! Who serves a kind, going by RBAC.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashMap},
};

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use serde::Deserialize;

use super::view::{Node, View};
use crate::model::{Kind, builtin};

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

/// A namespace and a name.
pub type Account = (String, String);

/// One binding's rights to write to one group.
struct Grant {
    resources: Vec<String>,
    accounts: Vec<Account>,
    /// The UIDs of the binding and its role.
    through: [String; 2],
}

pub struct Server<'a> {
    pub workload: Node<'a>,
    /// The binding and the role that give it the right.
    pub through: Vec<Node<'a>>,
}

pub struct Rights<'a> {
    view: &'a View<'a>,
    grants: OnceCell<HashMap<String, Vec<Grant>>>,
    /// The UIDs of the workloads of each namespace that was asked about, with their accounts.
    runners: RefCell<HashMap<String, Vec<(String, String)>>>,
}

impl<'a> Rights<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, grants: OnceCell::new(), runners: RefCell::default() }
    }

    /// A binding's role, and the service accounts that it binds.
    pub fn binding(&self, binding: Node<'a>) -> Option<(Option<Node<'a>>, Vec<Account>)> {
        let BindingBody { role_ref, subjects } = self.view.parse(binding)?;
        let accounts = subjects.into_iter().flatten().filter(|subject| subject.kind == "ServiceAccount");
        let accounts = accounts.map(|s| (s.namespace.unwrap_or_else(|| binding.namespace.clone()), s.name));
        Some((self.view.find((builtin::RBAC, &role_ref.kind), &binding.namespace, &role_ref.name), accounts.collect()))
    }

    fn grants(&self, group: &str) -> &[Grant] {
        let grants = self.grants.get_or_init(|| {
            let mut grants: HashMap<_, Vec<_>> = HashMap::new();
            for binding in self.view.of_any(&[builtin::CLUSTER_ROLE_BINDING, builtin::ROLE_BINDING]) {
                let Some((Some(role), accounts)) = self.binding(binding).filter(|(_, a)| !a.is_empty()) else {
                    continue;
                };
                // Aggregated roles, such as edit, gather rights on behalf of users.
                let Some(RoleBody { rules: Some(rules), aggregation_rule: None }) = self.view.parse(role) else {
                    continue;
                };
                let writes = |rule: &PolicyRule| rule.verbs.iter().any(|v| ["update", "patch", "*"].contains(&&**v));
                for rule in rules.into_iter().filter(writes) {
                    for group in rule.api_groups.into_iter().flatten().filter(|group| group.contains('.')) {
                        grants.entry(group).or_default().push(Grant {
                            resources: rule.resources.clone().unwrap_or_default(),
                            accounts: accounts.clone(),
                            through: [binding.uid.clone(), role.uid.clone()],
                        });
                    }
                }
            }
            grants
        });
        grants.get(group).map_or(&[], Vec::as_slice)
    }

    /// Workloads that may write this kind's status by name.
    pub fn servers(&self, kind: &Kind) -> Vec<Server<'a>> {
        let status = format!("{}/status", kind.plural);
        self.holders(&kind.group, |resource| resource == status)
    }

    /// Workloads that may write this kind at all, by a rule that names its group.
    pub fn writers(&self, kind: &Kind) -> Vec<Server<'a>> {
        self.writers_in(&kind.group, Some(&kind.plural))
    }

    /// The same for one resource of a group, or for any.
    pub fn writers_in(&self, group: &str, plural: Option<&str>) -> Vec<Server<'a>> {
        self.holders(group, |resource| resource == "*" || plural.is_none_or(|plural| plural == resource))
    }

    fn holders(&self, group: &str, covers: impl Fn(&str) -> bool) -> Vec<Server<'a>> {
        let (mut servers, mut seen) = (Vec::new(), BTreeSet::new());
        for grant in self.grants(group).iter().filter(|grant| grant.resources.iter().any(|r| covers(r))) {
            for workload in grant.accounts.iter().flat_map(|account| self.running_as(account)) {
                if seen.insert(workload) {
                    let through = grant.through.iter().filter_map(|uid| self.view.by_uid(uid)).collect();
                    servers.push(Server { workload, through });
                }
            }
        }
        servers
    }

    fn running_as(&self, (namespace, name): &Account) -> Vec<Node<'a>> {
        let view = self.view;
        let mut runners = self.runners.borrow_mut();
        let runners = runners.entry(namespace.clone()).or_insert_with(|| {
            let kinds = builtin::SERVERS.into_iter().chain([builtin::POD]).filter_map(|kind| view.kind(kind));
            let workloads = kinds.flat_map(|kind| view.nodes_in(kind, namespace)).filter(|n| !builtin::is_plumbing(n));
            let account = |&workload: &Node| {
                let body = view.body(workload);
                let pod = if workload.is(builtin::POD) { &body } else { &body["spec"]["template"] };
                let account = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default");
                (!body.is_null()).then(|| (workload.uid.clone(), account.to_owned()))
            };
            workloads.filter_map(account).collect()
        });
        runners.iter().filter(|(_, account)| account == name).filter_map(|(uid, _)| view.by_uid(uid)).collect()
    }
}
