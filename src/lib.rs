//! Removes a Kubernetes operator in the right order, and says what is stuck and why.
//!
//! Data flows one way: `observe`, `plan`, `execute`, `report`. `engine` is the loop around them,
//! and `controller` and `cli` are two shells around the engine.

mod api;
mod audit;
mod backoff;
mod claims;
pub mod cli;
mod cluster;
mod controller;
mod engine;
mod execute;
mod index;
mod metrics;
mod model;
mod observe;
mod plan;
mod profiles;
mod record;
mod report;
mod restore;
mod scan;
mod text;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(0x7ea2_d0e4), failure_persistence: None, ..Config::default() }
}
