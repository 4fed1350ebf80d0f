//! The built binary against real control planes, a module a behaviour. `make test` runs them;
//! `support/mod.rs` shows how to write one.

#[path = "../support/mod.rs"]
pub mod support;

mod argo_cd;
mod bad_requests;
mod built_in_profiles;
mod checker;
mod cli_manners;
mod cli_plan;
mod cli_run;
mod cli_scan;
mod crossplane;
mod delete_order;
mod demo;
mod faults;
mod flux_delete;
mod flux_operator;
mod flux_orphan;
mod garbage;
mod generated;
mod helm_records;
mod helm_release;
mod image;
mod installing;
mod leadership;
mod leftovers;
mod managers;
mod manifests;
mod namespace_policy;
mod no_product;
mod orphan;
mod own_profiles;
mod policies;
mod rescue;
mod restarts;
mod restore;
mod roots;
mod second_install;
mod soak;
mod steering;
mod stuck;
mod telemetry;
mod tenants;
mod terraform;
mod test_bed;
