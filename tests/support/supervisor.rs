//! Runs the product behind a [`Proxy`], and starts it again whenever the proxy has it killed.

use std::process::Command;

use serde_json::Value;

use super::{Cluster, Object, Operator, Output, Proxy, Teardown, wait_for};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shell {
    CommandLine,
    Operator,
}

pub struct Supervisor<'a> {
    pub proxy: Proxy,
    /// How often it has killed the product.
    pub kills: usize,
    cluster: &'a Cluster,
    operator: Option<Operator<'a>>,
}

impl Cluster {
    /// For the operator, this installs and starts it.
    pub fn supervise(&self, shell: Shell) -> Supervisor<'_> {
        let proxy = self.proxy(if shell == Shell::Operator { "operator" } else { "cli" });
        let operator = (shell == Shell::Operator).then(|| {
            self.install_api();
            let mut operator = self.operator();
            operator.kubeconfig.clone_from(&proxy.kubeconfig);
            operator.restart();
            operator
        });
        Supervisor { proxy, kills: 0, cluster: self, operator }
    }
}

impl Supervisor<'_> {
    /// Runs a request until it ends, or is blocked before its start. Returns its status, having run
    /// the checker. `meanwhile` is called again and again, and may stop the API server.
    #[track_caller]
    pub fn tear_down(&mut self, teardown: &Teardown, mut meanwhile: impl FnMut()) -> Value {
        let status = match &mut self.operator {
            None => {
                let backup = teardown.backup();
                let output = self.run(|| teardown.run_command(&["--backup", &backup]), meanwhile);
                let status = output.json();
                output.exits(if status.is("Complete") { 0 } else { 3 });
                status
            }
            Some(operator) => {
                teardown.submit();
                wait_for(&format!("the end of {}", teardown.id), || {
                    meanwhile();
                    let status = teardown.status();
                    // The last status may be the very write to be killed at, so this comes after reading it.
                    let was_killed = self.proxy.kill_if_due(|| operator.kill());
                    self.kills += usize::from(was_killed);
                    // It also ends by itself when it cannot renew its Lease.
                    if operator.process().exit_status().is_some() {
                        operator.spawn();
                    }
                    let is_blocked = status.is("Stalled") && status["record"].is_null();
                    (!self.proxy.is_shut() && (status.is("Ready") || is_blocked)).then_some(status)
                })
            }
        };
        teardown.check(&status);
        status
    }

    /// Runs a command until it ends by itself.
    #[track_caller]
    pub fn run(&mut self, command: impl Fn() -> Command, mut meanwhile: impl FnMut()) -> Output {
        let start = || self.cluster.spawn(self.proxy.route(command()));
        let mut process = start();
        wait_for("the end of the command", || {
            meanwhile();
            if self.proxy.kill_if_due(|| process.kill()) {
                self.kills += 1;
                process = start();
            }
            process.exit_status()
        });
        process.wait()
    }
}

impl Teardown<'_> {
    /// The backup file that a [`Supervisor`] gives the command line.
    pub fn backup(&self) -> String {
        format!("{}.backup", self.file)
    }
}
