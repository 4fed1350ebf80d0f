//! Removes a Kubernetes operator in the right order.

pub mod api;
