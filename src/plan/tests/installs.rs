//! Whole installs, with accounts and rights. Each part's name is its workload's, with an ending.

use super::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub fn account(namespace: &str, name: &str) -> Value {
    object("v1", "ServiceAccount", namespace, name)
}

/// Each rule is `verbs resource.group`, such as `watch,patch widgets/status.example.com`.
pub fn cluster_role(name: &str, rules: &[&str]) -> Value {
    let rule = |text: &&str| {
        let (verbs, subject) = text.split_once(' ').unwrap();
        let (resource, group) = subject.split_once('.').unwrap_or((subject, ""));
        json!({"verbs": verbs.split(',').collect::<Vec<_>>(), "resources": [resource], "apiGroups": [group]})
    };
    object(RBAC, "ClusterRole", "", name).set("rules", rules.iter().map(rule).collect())
}

/// Each account is `namespace/name`.
pub fn binding(name: &str, role: &str, accounts: &[&str]) -> Value {
    let subject = |account: &&str| {
        let (namespace, name) = account.split_once('/').unwrap();
        json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
    };
    object(RBAC, "ClusterRoleBinding", "", name)
        .set("roleRef", json!({"apiGroup": "", "kind": "ClusterRole", "name": role}))
        .set("subjects", accounts.iter().map(subject).collect())
}

/// A Deployment with an image of its own name, whose Pods are labelled `workload: NAME`.
pub fn running_as(namespace: &str, name: &str, account: &str) -> Value {
    deployment(namespace, name).set(
        "spec.template",
        json!({
            "metadata": {"labels": {"workload": name}},
            "spec": {"serviceAccountName": account, "containers": [{"image": format!("registry.invalid/{name}:v1")}]},
        }),
    )
}

/// A Deployment with `NAME-account`, `NAME-role` and `NAME-binding`, none of them labelled.
pub fn controller(namespace: &str, name: &str, rules: &[&str]) -> [Value; 4] {
    let [own, role] = ["account", "role"].map(|ending| format!("{name}-{ending}"));
    [
        running_as(namespace, name, &own),
        account(namespace, &own),
        cluster_role(&role, rules),
        binding(&format!("{name}-binding"), &role, &[&format!("{namespace}/{own}")]),
    ]
}

pub fn service(namespace: &str, name: &str, workload: &str) -> Value {
    object("v1", "Service", namespace, name).set("spec.selector", json!({ "workload": workload }))
}

pub fn in_release(object: Value, namespace: &str, release: &str) -> Value {
    let marks = json!({"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace});
    object.set("metadata.annotations", marks)
}

impl World {
    pub fn of(objects: impl IntoIterator<Item = Value>) -> Self {
        Self::default().and(objects)
    }

    /// The operator of [`World::with`], with these rights. Only its Deployment and its CRD are labelled.
    pub fn with_rights(rules: &[&str]) -> Self {
        let [workload, rest @ ..] = controller("system", "controller", rules);
        Self::with(rest).edited("controller", |_| workload.labelled())
    }

    /// Why this object goes, or with a leading `= ` why it stays. It is empty if the plan is silent on it.
    pub fn verdict(&self, spec: &str, name: &str) -> String {
        let plan = self.plan(spec);
        let mut steps =
            plan.shown().filter(|(_, action, it)| it.name == name && (action.removes() || *action == Action::Keep));
        steps.next().map_or(String::new(), |(step, action, _)| {
            format!("{}{}", if action == Action::Keep { "= " } else { "" }, step.why)
        })
    }

    pub fn removes(&self, spec: &str, name: &str) -> bool {
        self.plan(spec).step_of(name, Action::removes).is_some()
    }
}
