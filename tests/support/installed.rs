//! The operator as the chart or `deploy/` installs it.

use super::{Cluster, OPERATOR_NAMESPACE, Object, Operator, Value, repository, wait_for};

/// What a kubelet would start.
struct Container {
    args: Vec<String>,
    env: Vec<(String, String)>,
    service_account: String,
}

/// The path of the chart.
pub fn chart() -> String {
    repository("charts/teardown").display().to_string()
}

impl Cluster {
    /// Installs or upgrades the release `teardown`.
    #[track_caller]
    pub fn install_chart(&self, chart: &str, flags: &[&str]) {
        let install = ["upgrade", "--install", "teardown", chart, "-n", OPERATOR_NAMESPACE, "--create-namespace"];
        self.helm(&[&install, flags].concat());
    }

    /// Waits for the Deployment's Pod, and fills in its variables.
    fn operator_container(&self) -> Container {
        let pod = wait_for("the operator's Pod", || self.list(&format!("Pod/{OPERATOR_NAMESPACE}")).pop());
        let value = |variable: &Value| match variable.text("/valueFrom/fieldRef/fieldPath") {
            "" => variable.text("/value").to_owned(),
            field => pod.text(&format!("/{}", field.replace('.', "/"))).to_owned(),
        };
        let env: Vec<(String, String)> =
            pod.items("/spec/containers/0/env").iter().map(|it| (it.text("/name").into(), value(it))).collect();
        let expand = |arg: &Value| {
            env.iter().fold(arg.text("").to_owned(), |arg, (name, value)| arg.replace(&format!("$({name})"), value))
        };
        let args = pod.items("/spec/containers/0/args").iter().map(expand).collect();
        Container { args, env, service_account: pod.text("/spec/serviceAccountName").into() }
    }

    /// Starts the operator with its Pod's token, environment and arguments, but on a port of its own.
    pub fn start_installed_operator(&self) -> Operator<'_> {
        let Container { args, env, service_account } = self.operator_container();
        let mut operator = self.operator();
        assert_eq!(args[..2], ["controller".into(), format!("--namespace={}", operator.namespace)]);
        operator.flags = args.into_iter().skip(2).filter(|arg| !arg.starts_with("--listen=")).collect();
        operator.env = env;
        operator.kubeconfig = self.kubeconfig_of_account(OPERATOR_NAMESPACE, &service_account);
        operator.restart();
        self.wait_for_policy();
        operator
    }
}
