//! Children that cannot outlive the test, and ports for them.

use std::{
    fs,
    net::{TcpListener, UdpSocket},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use serde_json::Value;

use super::wait_for;

/// A child that is killed when this is dropped, or when the test process dies.
pub struct Process {
    child: Child,
    title: String,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Process {
    /// Starts it with its output in files in `dir`.
    #[track_caller]
    pub fn spawn(mut command: Command, dir: &Path) -> Process {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let title = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let program = Path::new(command.get_program()).file_stem().unwrap().display();
        let stem = dir.join(format!("{}-{program}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let [stdout, stderr] = ["out", "err"].map(|extension| stem.with_extension(extension));
        command.stdout(fs::File::create(&stdout).unwrap()).stderr(fs::File::create(&stderr).unwrap());
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        match spawn_from_lasting_thread(command) {
            Ok(child) => Process { child, title, stdout, stderr },
            Err(error) => panic!("cannot run {title}: {error}; `make test` installs the tools"),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Does nothing if it has ended.
    pub fn signal(&mut self, signal: Signal) {
        if self.exit_status().is_none() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// None while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("{} ended with {status}:\n{}", self.title, last_lines(&self.stderr(), 20));
        }
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub(super) fn stderr_path(&self) -> &Path {
        &self.stderr
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn wait(&mut self) -> Output {
        let status = wait_for(&format!("the end of {}", self.title), || self.exit_status());
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr(), title: self.title.clone() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() && self.title.starts_with(super::BINARY) && !self.title.contains(" controller ") {
            eprintln!("--- {}\n{}{}", self.title, last_lines(&self.stdout(), 40), last_lines(&self.stderr(), 40));
        }
        self.kill();
    }
}

/// The death signal is sent when the parent *thread* ends, so one thread parents every child.
fn spawn_from_lasting_thread(command: Command) -> std::io::Result<Child> {
    type Job = (Command, mpsc::Sender<std::io::Result<Child>>);
    static JOBS: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (jobs, queue) = mpsc::channel::<Job>();
        thread::spawn(move || queue.into_iter().for_each(|(mut command, reply)| drop(reply.send(command.spawn()))));
        jobs
    });
    let (reply, child) = mpsc::channel();
    JOBS.send((command, reply)).unwrap();
    child.recv().unwrap()
}

/// A command that sees nothing of the user's: no terminal, home, kubeconfig or proxy.
pub(super) fn isolated(program: impl AsRef<std::ffi::OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    let passed_on = ["PATH", "RUST_LOG", "RUST_BACKTRACE", "GOGC", "LLVM_PROFILE_FILE"];
    command.env_clear().envs(std::env::vars().filter(|(name, _)| passed_on.contains(&name.as_str())));
    command.env("HOME", home).env("XDG_STATE_HOME", home.join("state")).current_dir(home).stdin(Stdio::null());
    command
}

pub(super) fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

pub(super) fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    lines[lines.len().saturating_sub(count)..].concat()
}

#[derive(Debug)]
pub struct Output {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    title: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        assert_eq!(self.code, Some(code), "{}\n{}{}", self.title, last_lines(&self.stdout, 60), self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// A loopback TCP port that no other test takes, even while nothing listens on it.
pub struct Port {
    pub number: u16,
    _claim: UdpSocket,
}

impl Port {
    /// Claims it by binding the UDP port of the same number, below the range of outgoing connections.
    pub fn reserve() -> Port {
        wait_for("a free port", || {
            let number = fastrand::u16(20_000..32_000);
            let claim = UdpSocket::bind(("127.0.0.1", number)).ok()?;
            TcpListener::bind(("127.0.0.1", number)).ok()?;
            Some(Port { number, _claim: claim })
        })
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.number)
    }
}
