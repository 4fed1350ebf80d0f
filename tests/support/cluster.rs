//! One control plane, and the programs that talk to it.

use std::{
    fs,
    io::{Read, Seek, SeekFrom},
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    Api, BINARY, Call, Object, Output, Port, Process,
    checker::{Finished, Intent},
    process::{isolated, last_lines, read},
    repository, wait_until,
};

pub struct Options {
    /// Without the audit log there is no checker, but the API server does less work.
    pub audit: bool,
    pub api_server_flags: Vec<String>,
    pub etcd_flags: Vec<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options { audit: true, api_server_flags: Vec::new(), etcd_flags: Vec::new() }
    }
}

/// etcd, kube-apiserver and kube-controller-manager on loopback. It derefs to the admin's [`Api`].
///
/// Its users are `admin` (tests), `stand-in`, `cli`, which are all admins, and `operator`, who has
/// the rights in `scripts/operator-rbac.yaml`.
pub struct Cluster {
    admin: Api,
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    _etcd: Option<Process>,
    port: Port,
    options: Options,
    pub(super) operator_logs: Mutex<Vec<PathBuf>>,
    /// Every plan made here, since requests may overlap.
    pub(super) intents: Mutex<Vec<Arc<Intent>>>,
    /// The teardowns whose restore is still to be checked.
    pub(super) finished: Mutex<Vec<Finished>>,
    dir: TempDir,
}

impl Cluster {
    pub fn start() -> Cluster {
        Cluster::start_with(Options::default())
    }

    pub fn start_with(options: Options) -> Cluster {
        let (dir, port) = (TempDir::with_prefix("teardown-test-").unwrap(), Port::reserve());
        spawn_part(dir.path(), "prepare", &[port.number.to_string()]).wait().exits(0);
        let mut etcd = spawn_part(dir.path(), "etcd", &options.etcd_flags);
        wait_until("etcd listens", || {
            etcd.assert_running();
            dir.path().join("etcd:1").exists()
        });
        let cluster = Cluster::in_folder(dir, port, options, Some(etcd));
        cluster.restart_api_server();
        cluster.start_controller_manager();
        cluster
    }

    /// The cluster with a real node that `make test-node` has started. Tests share it, and it has no audit log.
    pub fn with_a_node() -> Cluster {
        let (node, dir) = (Cluster::node_dir(), TempDir::with_prefix("teardown-test-").unwrap());
        fs::copy(node.join("ca.crt"), dir.path().join("ca.crt")).unwrap();
        for user in ["admin", "stand-in", "cli"] {
            fs::copy(node.join("kubeconfig"), dir.path().join(format!("{user}.kubeconfig"))).unwrap();
        }
        Cluster::in_folder(dir, Port::reserve(), Options { audit: false, ..Options::default() }, None)
    }

    /// What that node has as `/var/lib`.
    pub fn node_dir() -> PathBuf {
        std::env::var_os("NODE_DIR").expect("this test needs a node: run `make test-node`").into()
    }

    fn in_folder(dir: TempDir, port: Port, options: Options, etcd: Option<Process>) -> Cluster {
        Cluster {
            admin: Api::connect(&dir.path().join("admin.kubeconfig")),
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            _etcd: etcd,
            port,
            options,
            operator_logs: Mutex::default(),
            intents: Mutex::default(),
            finished: Mutex::default(),
            dir,
        }
    }

    pub fn stop_api_server(&self) {
        *self.api_server.lock().unwrap() = None;
    }

    /// Kills it if it runs, starts it on the same port, and waits until it is ready.
    pub fn restart_api_server(&self) {
        self.stop_api_server();
        let mut flags = self.options.api_server_flags.clone();
        if self.options.audit {
            flags.push(format!("--audit-policy-file={}", repository("tests/support/audit-policy.yaml").display()));
            flags.extend(["--audit-log-path=audit.log".into(), "--audit-log-maxsize=100000".into()]);
        }
        let mut server = spawn_part(self.dir(), "kube-apiserver", &flags);
        wait_until("the API server is ready", || {
            server.assert_running();
            self.call("GET", "/readyz", &Value::Null).is_ok()
        });
        *self.api_server.lock().unwrap() = Some(server);
    }

    /// The garbage collector learns of new CRDs every 30 s, or at its start. Call this after adding
    /// a CRD whose objects own others, or are owned.
    pub fn restart_controller_manager(&self) {
        self.start_controller_manager();
        let gone = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "gone", "uid": "gone"}});
        let garbage = self.create(super::config_map("kube-system", "garbage").owned_by(&gone));
        self.wait_gone(&garbage.id());
    }

    fn start_controller_manager(&self) {
        let mut manager = self.controller_manager.lock().unwrap();
        *manager = None;
        *manager = Some(spawn_part(self.dir(), "kube-controller-manager", &[]));
    }

    pub fn api_server_pid(&self) -> u32 {
        self.api_server.lock().unwrap().as_ref().expect("the API server is stopped").pid()
    }

    /// The API server's, as `127.0.0.1:PORT`. It serves TLS, signed by `ca.crt` in [`Self::dir`].
    pub fn address(&self) -> String {
        self.port.address()
    }

    /// A folder that goes with the cluster. Commands run in it, and it is their home.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Writes a file under [`Self::dir`], and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.dir().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.dir().join(format!("{user}.kubeconfig"))
    }

    /// A new kubeconfig like a user's, with merge patches for its `cluster` and `user` entries: for
    /// a proxy, `json!({"server": "http://127.0.0.1:PORT"})`.
    pub fn kubeconfig_like(&self, user: &str, cluster_patch: Value, user_patch: Value) -> PathBuf {
        let mut config = super::yaml(&read(&self.kubeconfig(user)));
        config["clusters"][0] = config["clusters"][0].with(json!({"cluster": cluster_patch}));
        config["users"][0] = config["users"][0].with(json!({"user": user_patch}));
        self.write(&format!("{user}-{}.kubeconfig", fastrand::u64(..)), config.to_string()).into()
    }

    /// A kubeconfig with a token of a ServiceAccount that exists.
    pub fn kubeconfig_of_account(&self, namespace: &str, name: &str) -> PathBuf {
        let path = self.path(&format!("ServiceAccount/{namespace}/{name}")) + "/token";
        let reply = self.call("POST", &path, &json!({"spec": {}})).unwrap();
        self.kubeconfig_like("admin", json!({}), json!({"token": reply["status"]["token"]}))
    }

    /// A command aimed at this cluster, to adjust and give to [`Self::spawn`] or [`Self::run`].
    /// `teardown` is the binary under test, as the user `cli`; any other program acts as `admin`.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let (program, user) = if program == "teardown" { (BINARY, "cli") } else { (program, "admin") };
        let mut command = isolated(program, self.dir());
        command.args(args).env("KUBECONFIG", self.kubeconfig(user));
        command
    }

    #[track_caller]
    pub fn spawn(&self, command: Command) -> Process {
        Process::spawn(command, self.dir())
    }

    #[track_caller]
    pub fn run(&self, command: Command) -> Output {
        self.spawn(command).wait()
    }

    /// Runs `teardown`, whatever its exit code.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Output {
        self.run(self.command("teardown", args))
    }

    /// Must succeed, as must `helm` and `flux`. Returns stdout.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        self.tool("kubectl", args)
    }

    #[track_caller]
    pub fn helm(&self, args: &[&str]) -> String {
        self.tool("helm", args)
    }

    #[track_caller]
    pub fn flux(&self, args: &[&str]) -> String {
        self.tool("flux", args)
    }

    #[track_caller]
    fn tool(&self, program: &str, args: &[&str]) -> String {
        let output = self.run(self.command(program, args)).exits(0);
        self.discover();
        output.stdout
    }

    /// Every call so far, in the order in which they ended.
    pub fn audit(&self) -> Vec<Call> {
        self.audit_from(0)
    }

    /// What the product has tried to write so far, its own bookkeeping aside.
    pub fn target_writes(&self) -> Vec<Call> {
        self.audit().into_iter().filter(Call::is_target_write).collect()
    }

    /// The calls whose lines begin at or after this byte of the log.
    pub(super) fn audit_from(&self, offset: u64) -> Vec<Call> {
        self.audit_and_end(offset).0
    }

    /// The same, and the byte at which later calls begin.
    pub(super) fn audit_and_end(&self, offset: u64) -> (Vec<Call>, u64) {
        let (mut log, mut bytes, start) = (self.audit_log(), Vec::new(), offset.saturating_sub(1));
        log.seek(SeekFrom::Start(start)).and_then(|_| log.read_to_end(&mut bytes)).unwrap();
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
        let calls = String::from_utf8_lossy(&bytes).lines().skip(usize::from(offset > 0)).map(Call::parse).collect();
        (calls, offset.max(start + bytes.len() as u64))
    }

    pub(super) fn audit_end(&self) -> u64 {
        self.audit_log().metadata().unwrap().len()
    }

    fn audit_log(&self) -> fs::File {
        fs::File::open(self.dir().join("audit.log")).expect("this cluster has no audit log")
    }

    /// Makes the checker forget the plans so far, which must all have been checked.
    pub fn forget_plans(&self) {
        self.intents.lock().unwrap().clear();
    }

    fn explain_failure(&self) {
        let requests = self.call("GET", "/apis/teardown.dev/v1alpha1/teardownrequests", &Value::Null);
        for request in requests.unwrap_or_default().items("/items") {
            let holding = request.items("/status/conditions").iter().filter(|it| it["status"] == "True");
            let holding: Vec<_> = holding.map(|condition| condition.text("/type")).collect();
            let status = request["status"].with(json!({"conditions": holding.join(", "), "plan": {"counts": null}}));
            eprintln!("--- status of {}\n{}", request.name(), serde_saphyr::to_string(&status).unwrap());
        }
        for log in self.operator_logs.lock().iter().flat_map(|logs| logs.iter().rev().take(2).rev()) {
            eprintln!("--- {}\n{}", log.display(), last_lines(&read(log), 40));
        }
    }
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.admin
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let can_restore = !thread::panicking() && self.api_server.lock().unwrap().is_some();
        let violations = if can_restore { self.restore_finished().violations } else { Vec::new() };
        if thread::panicking() || !violations.is_empty() {
            self.explain_failure();
            if std::env::var_os("KEEP_FAILED").is_some() {
                self.dir.disable_cleanup(true);
                eprintln!("--- kept {}", self.dir().display());
            }
        }
        assert!(violations.is_empty(), "the checker found {}:\n{}", violations.len(), violations.join("\n"));
    }
}

fn spawn_part(dir: &Path, part: &str, args: &[String]) -> Process {
    let mut command = isolated(repository("scripts/control-plane.sh"), dir);
    command.arg(part).arg(dir).args(args);
    Process::spawn(command, dir)
}
