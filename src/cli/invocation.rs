//! How this program was called, so that the commands it suggests reach the same cluster.

use std::{path::Path, sync::OnceLock};

use super::args::Connection;
use crate::{
    api::Command,
    text::{inert, shell_word},
};

static CLUSTER_FLAGS: OnceLock<String> = OnceLock::new();

pub fn is_called(name: &str) -> bool {
    Path::new(&std::env::args_os().next().unwrap_or_default()).ends_with(name)
}

pub fn program() -> &'static str {
    if is_called("kubectl-teardown") { "kubectl teardown" } else { "teardown" }
}

pub fn remember(connection: &Connection) {
    let file = connection.kubeconfig.iter().map(|path| ("kubeconfig", path.display().to_string()));
    let flags = file.chain(connection.context.iter().map(|name| ("context", name.clone())));
    CLUSTER_FLAGS.get_or_init(|| flags.map(|(flag, value)| format!(" --{flag} {}", shell_word(&value))).collect());
}

/// A `teardown` or `kubectl` command as this user would have to type it.
pub fn as_typed(command: &Command) -> String {
    let flags = CLUSTER_FLAGS.get().map_or("", String::as_str);
    let program = if command.program == "teardown" { program().into() } else { shell_word(&command.program) };
    inert(&format!("{program}{flags} {}", command.arguments())).into_owned()
}
