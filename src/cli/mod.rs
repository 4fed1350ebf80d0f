//! The command line: arguments in, exit code out.

mod answers;
mod args;
mod ask;
mod backups;
mod complete;
mod connect;
mod invocation;
mod live;
mod lookup;
mod profile;
mod proxy;
mod records;
mod remove;
mod render;
mod request_file;
mod restore;
mod run;
mod view;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, FromArgMatches};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::{filter::Targets, prelude::*};

use self::args::{Cli, Command, Output};
use crate::{
    api, controller, engine,
    model::{ApiError, json},
    record::RecordError,
    text::{inert, inert_json},
};

/// Each variant is an exit code.
#[derive(Debug)]
enum Failure {
    Error(String),
    Usage(String),
    /// Blocked, skipped, stuck or declined.
    Unfinished(String),
}

macro_rules! errors {
    ($($error:ty),*) => { $(impl From<$error> for Failure {
        fn from(error: $error) -> Self {
            Self::Error(error.to_string())
        }
    })* };
}
errors!(ApiError, RecordError, engine::Error, controller::Error, std::io::Error, serde_saphyr::SerializeError);

pub fn main() -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(json::STACK_BYTES).spawn(exit_code);
    match thread.map(std::thread::JoinHandle::join) {
        Ok(ended) => ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => {
            note(format!("teardown: cannot start: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn exit_code() -> ExitCode {
    if invocation::is_called("kubectl_complete-teardown") {
        let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
        return if print(complete::answer(Cli::command(), &words)).is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    let arguments = Cli::command().bin_name(invocation::program()).get_matches();
    let cli = Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    invocation::remember(&cli.connection);
    start_logging(&cli.command);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Failure::from).and_then(|runtime| {
        let result = tokio::task::LocalSet::new().block_on(&runtime, dispatch(cli));
        // A prompt may still be waiting for its answer.
        runtime.shutdown_background();
        result
    });
    let (code, message) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Error(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Unfinished(message)) => (3, message),
    };
    note(format!("teardown: {}", inert(&message)));
    ExitCode::from(code)
}

async fn dispatch(Cli { connection, command }: Cli) -> Result<(), Failure> {
    match command {
        Command::Scan(args) => view::scan(&connection, args).await,
        Command::Remove(args) => remove::remove(&connection, args).await,
        Command::Decommission(args) => remove::decommission(&connection, args).await,
        Command::Plan(args) => run::plan(&connection, args).await,
        Command::Run(args) => run::run(&connection, args).await,
        Command::Status(args) => view::status(&connection, args).await,
        Command::Report(args) => view::report(&connection, args).await,
        Command::Profile(args::Profile::Check { file, output }) => profile::check(&connection, &file, output).await,
        Command::Restore(args) => restore::restore(&connection, args).await,
        Command::Controller(args::Controller { namespace, listen, lease_duration, backup_limit_mib, .. }) => {
            let stop = interrupted()?;
            let backup_limit = usize::from(backup_limit_mib) << 20;
            let options = controller::Options {
                namespace,
                listen,
                lease_duration,
                backup_limit,
                concurrency: connection.concurrency,
            };
            Ok(controller::run(connection.config().await?.0, options, stop).await?)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "teardown", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Crds { folder } => {
            std::fs::create_dir_all(&folder)?;
            api::crds()
                .into_iter()
                .try_for_each(|(file, crd)| Ok(std::fs::write(folder.join(file), serde_saphyr::to_string(&crd)?)?))
        }
    }
}

/// Only our own log lines are let through: at high levels, libraries log bodies and headers.
fn start_logging(command: &Command) {
    let is_json = matches!(command, Command::Controller(args) if args.log_format == Output::Json);
    let default = if matches!(command, Command::Controller(_)) { tracing::Level::INFO } else { tracing::Level::WARN };
    let asked =
        std::env::var("RUST_LOG").ok().filter(|text| !text.is_empty()).and_then(|text| text.parse::<Targets>().ok());
    let asked = asked.unwrap_or_else(|| Targets::new().with_default(default));
    let ours = Targets::new().with_target("teardown", tracing::Level::TRACE);
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let log = if is_json {
        log.json().flatten_event(true).with_span_list(false).boxed()
    } else if matches!(command, Command::Controller(_)) || std::env::var_os("RUST_LOG").is_some() {
        log.with_ansi(console::colors_enabled_stderr()).boxed()
    } else {
        log.with_ansi(console::colors_enabled_stderr()).without_time().boxed()
    };
    tracing_subscriber::registry().with(log).with(asked).with(ours).init();
}

/// Returns on Ctrl-C or SIGTERM.
fn interrupted() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Writes a result. A reader that has had enough, such as head, is no error.
fn print(text: impl AsRef<str>) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{}", one_less_newline(text.as_ref())) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::Error(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(inert_json(&serde_json::to_string_pretty(value).map_err(std::io::Error::other)?))
}

/// Writes something that is not the result.
fn note(text: impl AsRef<str>) {
    writeln!(std::io::stderr(), "{}", one_less_newline(text.as_ref())).ok();
}

fn one_less_newline(text: &str) -> &str {
    text.strip_suffix('\n').unwrap_or(text)
}

/// Text goes where the result does, unless the result is JSON.
fn show(output: Output, text: String) -> Result<(), Failure> {
    match output {
        Output::Text => print(text),
        Output::Json => {
            note(console::strip_ansi_codes(&text));
            Ok(())
        }
    }
}
