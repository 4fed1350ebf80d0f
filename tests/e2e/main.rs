//! The built binary against real control planes, a module a behaviour. `make test` runs them;
//! `support/mod.rs` shows how to write one.

#[path = "../support/mod.rs"]
pub mod support;

mod argo_cd;
mod bad_requests;
mod checker;
mod cli_manners;
mod cli_plan;
mod cli_run;
mod cli_scan;
mod delete_order;
mod demo;
mod flux_delete;
mod flux_operator;
mod flux_orphan;
mod generated;
mod managers;
mod namespace_policy;
mod orphan;
mod own_profiles;
mod policies;
mod restarts;
mod restore;
mod steering;
mod stuck;
mod terraform;

mod image;
mod installing;
mod leadership;
mod manifests;
mod telemetry;
mod tenants;
mod test_bed;
