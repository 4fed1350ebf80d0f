//! The built binary against real control planes, a module a behaviour. `make test` runs them;
//! `support/mod.rs` shows how to write one.

#[path = "../support/mod.rs"]
pub mod support;

mod generated;

mod test_bed;
