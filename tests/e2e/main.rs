//! The built binary against real control planes, a module a behaviour. `make test` runs them;
//! `support/mod.rs` shows how to write one.

#[path = "../support/mod.rs"]
pub mod support;

mod bad_requests;
mod checker;
mod cli_manners;
mod cli_plan;
mod cli_run;
mod cli_scan;
mod demo;
mod flux_orphan;
mod generated;
mod namespace_policy;
mod orphan;
mod restarts;
mod restore;
mod steering;

mod image;
mod installing;
mod leadership;
mod manifests;
mod telemetry;
mod tenants;
mod test_bed;
