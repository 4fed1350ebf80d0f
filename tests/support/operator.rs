use std::{
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
};

use k8s_openapi::jiff::Timestamp;

use super::{Cluster, Object, Output, PATIENCE, Port, Process, Signal, process::read, repository, wait_until};

/// Holds the operator's Lease and records.
pub const OPERATOR_NAMESPACE: &str = "teardown-system";

/// `teardown controller`, killed on drop. Its fields take effect at the next start.
pub struct Operator<'a> {
    pub kubeconfig: PathBuf,
    pub namespace: String,
    pub flags: Vec<String>,
    pub env: Vec<(String, String)>,
    cluster: &'a Cluster,
    port: Port,
    /// One for each start; only the last may still run.
    lives: Vec<Process>,
}

impl Cluster {
    /// Installs `crds/` and the operator's rights, and starts the operator.
    pub fn start_operator(&self) -> Operator<'_> {
        self.install_api();
        let mut operator = self.operator();
        operator.restart();
        operator
    }

    /// Installs `crds/` and the operator's rights.
    pub fn install_api(&self) {
        let crds = ["crds/admission-policy.yaml", "crds/teardownprofiles.yaml", "crds/teardownrequests.yaml"];
        let files = ["scripts/operator-rbac.yaml"].into_iter().chain(crds);
        self.apply(&files.map(|file| read(&repository(file))).collect::<Vec<_>>().join("\n---\n"));
        self.wait_for_policy();
    }

    /// The operator distrusts what was made in the admission policy's first two seconds.
    pub fn wait_for_policy(&self) {
        let parts = [self.list("ValidatingAdmissionPolicy"), self.list("ValidatingAdmissionPolicyBinding")].concat();
        let made = parts.iter().map(|part| part.text("/metadata/creationTimestamp").parse::<Timestamp>().unwrap());
        let newest = made.max().unwrap().as_second();
        wait_until("the policy is trusted", || Timestamp::now().as_second() >= newest + 2);
    }

    /// An operator on a port of its own, not yet started. Nothing is installed for it.
    pub fn operator(&self) -> Operator<'_> {
        Operator {
            kubeconfig: self.kubeconfig("operator"),
            namespace: OPERATOR_NAMESPACE.into(),
            flags: Vec::new(),
            env: Vec::new(),
            cluster: self,
            port: Port::reserve(),
            lives: Vec::new(),
        }
    }
}

impl Operator<'_> {
    /// Kills it if it runs, starts it on the same address, and waits until it is ready.
    #[track_caller]
    pub fn restart(&mut self) {
        self.spawn();
        wait_until("the operator is ready", || {
            self.process().assert_running();
            self.http("/readyz").is_some_and(|(code, _)| code == 200)
        });
    }

    /// The same, without waiting.
    pub fn spawn(&mut self) {
        self.kill();
        let args = ["controller", "--namespace", &self.namespace, "--listen", &self.port.address()];
        let mut command = self.cluster.command("teardown", &args);
        command.args(&self.flags).env("KUBECONFIG", &self.kubeconfig).envs(self.env.iter().cloned());
        let process = self.cluster.spawn(command);
        self.cluster.operator_logs.lock().unwrap().push(process.stderr_path().into());
        self.lives.push(process);
    }

    pub fn kill(&mut self) {
        if let Some(process) = self.lives.last_mut() {
            process.kill();
        }
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn stop(&mut self) -> Output {
        self.process().signal(Signal::TERM);
        self.process().wait()
    }

    /// The latest process, for its PID, signals and exit code.
    pub fn process(&mut self) -> &mut Process {
        self.lives.last_mut().expect("the operator was never started")
    }

    /// The log of all its lives.
    pub fn log(&self) -> String {
        self.lives.iter().map(Process::stderr).collect()
    }

    /// The status code and body at a path such as `/metrics`; None if nothing answers.
    pub fn http(&self, path: &str) -> Option<(u16, String)> {
        let mut stream = TcpStream::connect(self.port.address()).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).ok()?;
        let (head, body) = reply.split_once("\r\n\r\n")?;
        Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
    }
}
