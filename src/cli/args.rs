use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};

use super::answers::Answers;
use crate::cluster::DEFAULT_CONCURRENCY;

/// Removes Kubernetes operators and namespaces in the right order, and says what is stuck and why.
#[derive(Parser)]
#[command(
    name = "teardown",
    version,
    args_override_self = true,
    after_help = "\
Examples:
  teardown scan                            What is installed, and what is stuck?
  teardown remove namespace/shop --orphan  Free a stuck namespace
  teardown remove flux --orphan            Remove an operator, keep what it made
  teardown decommission                    Empty a cluster before destroying it
  teardown run -f request.yaml             Run a request from a file

Exit codes: 0 complete, 1 error, 2 bad usage or request, 3 blocked, skipped or stuck."
)]
pub struct Cli {
    #[command(flatten)]
    pub connection: Connection,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, then ~/.kube/config, then the Pod's token]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The most calls to the API server in flight at once
    #[arg(long, global = true, value_name = "N", default_value_t = DEFAULT_CONCURRENCY, value_parser = value_parser!(u16).range(1..=1024))]
    pub concurrency: u16,
}

#[derive(Subcommand)]
pub enum Command {
    /// List operators, what is stuck terminating and what was left behind, or print a request for one
    #[command(
        after_help = "Examples:\n  teardown scan\n  teardown scan flux > request.yaml\n  teardown scan Namespace/shop > request.yaml"
    )]
    Scan(Scan),
    /// Remove an operator, a namespace or one object, with no file
    #[command(
        after_help = "Examples:\n  teardown remove namespace/shop --orphan\n  teardown remove flux --orphan --dry-run\n  teardown remove pv/data --orphan --force-finalizer example.com/attached"
    )]
    Remove(Remove),
    /// Remove all that the cluster holds outside itself, so that destroying it leaks nothing
    #[command(
        after_help = "With --yes, --context is required.\n\nExamples:\n  teardown decommission --dry-run\n  teardown decommission --context staging --yes --timeout 1h"
    )]
    Decommission(Decommission),
    /// Show what a request would do; only reads
    #[command(
        after_help = "Examples:\n  teardown plan -f request.yaml --all\n  teardown scan flux | teardown plan -f - -o mermaid"
    )]
    Plan(Plan),
    /// Show the plan, ask, and run it; run it again to resume
    #[command(
        after_help = "Examples:\n  teardown run -f request.yaml\n  teardown run -f request.yaml --yes --timeout 10m --backup flux.backup"
    )]
    Run(Run),
    /// Show a request that is in the cluster, or list them all
    #[command(after_help = "Examples:\n  teardown status flux --watch")]
    Status(Status),
    /// Put back what a teardown removed, and lift what it suspended
    #[command(after_help = "Examples:\n  teardown restore flux\n  teardown restore --backup flux.backup --yes")]
    Restore(Restore),
    /// Show who removed what, and when; safe to hand to an auditor
    #[command(after_help = "Examples:\n  teardown report flux\n  teardown report --backup flux.backup -o markdown")]
    Report(Report),
    /// Work with TeardownProfiles
    #[command(subcommand, after_help = "Examples:\n  teardown profile check acme-db.yaml")]
    Profile(Profile),
    /// Run the operator
    #[command(after_help = "Examples:\n  teardown controller --namespace teardown-system --listen 127.0.0.1:8080")]
    Controller(Controller),
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  source <(teardown completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Write the CRD manifests into a folder
    #[command(hide = true)]
    Crds { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum Profile {
    /// List the kinds, paths and selectors of a profile that match nothing in the cluster
    Check {
        /// The profile, or - for standard input
        file: PathBuf,
        /// The output format
        #[arg(short, long, default_value = "text")]
        output: Output,
    },
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    Json,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum PlanOutput {
    Text,
    Json,
    /// As report shows it afterwards, for a pull request
    Markdown,
    /// A graph, for a pull request
    Mermaid,
    /// The least ClusterRole that can run the plan
    Rbac,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum RequestOutput {
    Text,
    Json,
    /// Print the request, and run nothing
    Yaml,
}

impl RequestOutput {
    pub fn of_a_run(self) -> Output {
        if self == Self::Json { Output::Json } else { Output::Text }
    }
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum FailOn {
    Stuck,
    Leftovers,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum ReportOutput {
    Text,
    Json,
    Markdown,
}

#[derive(Args)]
pub struct Scan {
    /// Print only a request: for a name that scan shows, or for KIND/[NAMESPACE/]NAME
    pub name: Option<String>,
    /// Look only in this namespace
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<String>,
    /// Exit with 3 if anything is stuck, or is surely left behind
    #[arg(long, value_name = "WHAT", value_delimiter = ',', conflicts_with = "name")]
    pub fail_on: Vec<FailOn>,
    /// List every object that is stuck or left behind
    #[arg(long)]
    pub all: bool,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: Output,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct RequestFile {
    /// The request, or - for standard input
    file: Option<PathBuf>,
    /// The same, as kubectl takes it
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,
}

impl RequestFile {
    pub fn path(&self) -> &Path {
        self.file.as_deref().or(self.filename.as_deref()).unwrap_or(Path::new("-"))
    }
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub file: RequestFile,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: PlanOutput,
    /// List every object, in order, with why it is there
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub answers: Answers,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub file: RequestFile,
    #[command(flatten)]
    pub running: Running,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: Output,
    #[command(flatten)]
    pub answers: Answers,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("policy").required(true))]
pub struct Remove {
    /// An operator that scan lists, namespace/NAME, or any KIND/[NAMESPACE/]NAME
    pub name: String,
    /// Skip the cleanups, so that what it made outside stays
    #[arg(long, group = "policy")]
    pub orphan: bool,
    /// Have controllers clean up first, which can destroy data
    #[arg(long, group = "policy")]
    pub delete: bool,
    /// The namespace of KIND/NAME [default: the context's]
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<String>,
    #[command(flatten)]
    pub running: Running,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: RequestOutput,
    #[command(flatten)]
    pub answers: Answers,
}

#[derive(Args)]
pub struct Decommission {
    #[command(flatten)]
    pub running: Running,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: RequestOutput,
    #[command(flatten)]
    pub answers: Answers,
}

#[derive(Args)]
pub struct Running {
    /// Show the plan, and stop
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Give up after this long, such as 10m [default: never]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// The backup, which is also what a second run resumes from [default: under $XDG_STATE_HOME/teardown]
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,
}

#[derive(Args)]
pub struct Status {
    /// The request's name [default: list every request]
    pub name: Option<String>,
    /// Show every entry of each list
    #[arg(long)]
    pub all: bool,
    /// Follow it until it has finished
    #[arg(short, long, requires = "name")]
    pub watch: bool,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: Output,
}

#[derive(Args)]
pub struct Source {
    /// The request whose backup the operator kept
    #[arg(required_unless_present = "backup", conflicts_with = "backup")]
    pub name: Option<String>,
    /// The backup that teardown run wrote
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,
    /// The operator's namespace, if the operator is gone and was not in teardown-system
    #[arg(long, value_name = "NS", conflicts_with = "backup")]
    pub namespace: Option<String>,
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub source: Source,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: ReportOutput,
}

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    pub source: Source,
    /// Show what would come back, and stop
    #[arg(long)]
    pub dry_run: bool,
    /// Start the controllers even if some objects cannot be put back
    #[arg(long)]
    pub start_anyway: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: Output,
}

#[derive(Args)]
pub struct Controller {
    /// Where the Lease and the backups are kept
    #[arg(long, value_name = "NS")]
    pub namespace: String,
    /// Where to serve /metrics, /healthz and /readyz, such as 0.0.0.0:8080
    #[arg(long, value_name = "ADDR")]
    pub listen: SocketAddr,
    /// How long a leader that stops answering keeps the Lease
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    pub lease_duration: Duration,
    /// The most that all backups together may take in etcd, in MiB
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u16).range(1..))]
    pub backup_limit_mib: u16,
    /// The format of the log, which goes to standard error
    #[arg(long, default_value = "json")]
    pub log_format: Output,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    crate::api::parse_duration(text)
        .filter(|d| !d.is_zero())
        .ok_or("write a duration with a unit, such as 30s, 10m or 1h")
}
