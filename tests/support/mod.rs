//! The test bed. Tests drive the built binary against a real control plane, one for each test, and
//! import nothing from the crate. Everything here blocks, and panics when it fails.
//!
//! ```ignore
//! use crate::support::*;
//!
//! let cluster = Cluster::start();
//! let _operator = cluster.start_operator();
//! cluster.install_widgets();
//! cluster.create_all([widget("default", "a")]);
//! let controller = StandIn::widgets().start(&cluster);
//!
//! let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete"));
//! teardown.succeeds(); // and runs the checker
//!
//! assert!(controller.did("cleaned up Widget/default/a"));
//! cluster.assert_gone(&["Widget/default/a", "Deployment/widget-system/widget-controller"]);
//! ```
//!
//! Objects are JSON values. An *id* is `Kind/name` or `Kind/namespace/name`; where two groups share
//! a kind's name, write `Kind.group`.
//!
//! | To | See |
//! |---|---|
//! | start or restart a control plane; run kubectl, helm, flux or the command line | [`Cluster`] |
//! | apply, get, list, patch and delete, also on a `Cluster` | [`Api`] |
//! | make CRDs, installs, workloads and Flux | [`fixtures`] |
//! | start, signal and restart the operator | [`Operator`] |
//! | run a request through the operator or the command line, and check it | [`Teardown`] |
//! | play a controller, or a kubelet | [`StandIn`], [`Kubelet`] |
//! | fail, hold or cut the product's calls; kill it at a write | [`Proxy`], [`Supervisor`] |
//! | play an aggregated API, or a webhook's backend | [`served_again`], [`as_aggregated`], [`Webhook`] |
//! | play Flux, Argo CD or Flux Operator | [`Tool`], [`Git`] |
//! | see who asked the API server for what | [`Cluster::audit`] |
//! | type at the command line, and read its words | [`Cluster::on_terminal`], [`Output::says`] |
//! | wait | [`wait_until`], [`wait_for`], [`stays`] |
//!
//! When a cluster is dropped, each teardown that succeeded on it is restored, and the result is
//! checked too: see [`Cluster::restore_finished`].
//!
//! A failed test prints every request's status and the end of each operator's log. With
//! `KEEP_FAILED=1` it also keeps the control plane's folder, which has every log.

mod aggregated;
mod api;
mod audit;
mod checker;
mod cloud;
mod cluster;
mod extensions;
pub mod fixtures;
mod gitops;
mod installed;
mod kinds;
mod kubelet;
mod object;
mod operator;
mod process;
mod proxy;
mod stand_in;
mod storage;
mod supervisor;
mod teardown;
mod terminal;
mod wait;
mod webhook;

pub use std::time::Duration;

pub use aggregated::{ServedAgain, as_aggregated, served_again};
pub use api::{Api, Failure, runtime};
pub use audit::Call;
pub use checker::Snapshot;
pub use cloud::*;
pub use cluster::{Cluster, Options};
pub use extensions::*;
pub use fixtures::*;
pub use gitops::*;
pub use installed::chart;
pub use kubelet::Kubelet;
pub use object::{Object, yaml, yaml_documents};
pub use operator::{OPERATOR_NAMESPACE, Operator};
pub use process::{Output, Port, Process};
pub use proxy::{Fault, Passing, Proxy, flaky};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use stand_in::{Acting, Running, StandIn};
pub use storage::*;
pub use supervisor::{Shell, Supervisor};
pub use teardown::{Teardown, request, shell_line};
pub use wait::{PATIENCE, stays, wait_for, wait_until};
pub use webhook::Webhook;

/// The binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_teardown");

/// A path in the repository.
pub fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
