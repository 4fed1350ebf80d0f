//! How this program was called, so that the commands it suggests reach the same cluster.

use std::{path::Path, sync::OnceLock};

use super::args::Connection;
use crate::text::shell_word;

static CLUSTER_FLAGS: OnceLock<String> = OnceLock::new();

pub fn program() -> &'static str {
    let called = std::env::args_os().next().unwrap_or_default();
    if Path::new(&called).ends_with("kubectl-teardown") { "kubectl teardown" } else { "teardown" }
}

pub fn remember(connection: &Connection) {
    let file = connection.kubeconfig.iter().map(|path| ("kubeconfig", path.display().to_string()));
    let flags = file.chain(connection.context.iter().map(|name| ("context", name.clone())));
    CLUSTER_FLAGS.get_or_init(|| flags.map(|(flag, value)| format!(" --{flag} {}", shell_word(&value))).collect());
}

/// A `teardown` or `kubectl` command as this user would have to type it.
pub fn as_typed(command: &str) -> String {
    let flags = CLUSTER_FLAGS.get().map_or("", String::as_str);
    match command.split_once(' ') {
        Some(("teardown", rest)) => format!("{}{flags} {rest}", program()),
        Some(("kubectl", rest)) => format!("kubectl{flags} {rest}"),
        _ => command.into(),
    }
}
