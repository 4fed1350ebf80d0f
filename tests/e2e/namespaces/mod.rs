//! `target.namespaces`, for namespaces that are live and for those that are stuck.

mod live;
mod stuck;
mod tenants;

use crate::support::*;

fn spec_for(names: &[&str], rest: &str) -> String {
    format!("target: {{namespaces: {{names: {}}}}}\n{rest}", json!(names))
}
