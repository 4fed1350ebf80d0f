//! Progress as it happens: a bar on a terminal, and plain lines anywhere.

use std::{
    collections::HashSet,
    io::IsTerminal,
    time::{Duration, Instant},
};

use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{args::Output, render, show};
use crate::{
    api::{Finding, Phase, Reason, RequestStatus},
    text::inert,
};

/// How often progress gets a line where there is no terminal for a bar.
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);

pub struct Live {
    output: Output,
    bar: Option<ProgressBar>,
    phases_done: usize,
    announced: HashSet<(String, Reason)>,
    stalled_in: Option<Phase>,
    awaited: String,
    last_line: Instant,
}

/// It is drawn only on a terminal, and goes when it is dropped.
fn transient(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

/// It stops short of the last column, where the echo of Ctrl-C would start a new line.
pub fn bar() -> ProgressBar {
    transient("{spinner} {bar:20.green/dim} {pos}/{len} {elapsed} {wide_msg}")
}

/// Shows that we are busy until `work` is done.
pub async fn reading<T>(cluster: &str, work: impl Future<Output = T>) -> T {
    let spinner = transient("{spinner} {wide_msg}");
    spinner.set_message(format!("Reading {cluster}"));
    work.await
}

fn key(finding: &Finding) -> (String, Reason) {
    (if finding.kind.is_empty() { finding.message.clone() } else { finding.subject() }, finding.reason)
}

impl Live {
    pub fn new(output: Output) -> Self {
        Self {
            output,
            bar: None,
            phases_done: 0,
            announced: HashSet::new(),
            stalled_in: None,
            awaited: String::new(),
            last_line: Instant::now(),
        }
    }

    /// These have been shown already.
    pub fn knows_of<'f>(&mut self, findings: impl Iterator<Item = &'f Finding>) {
        self.announced.extend(findings.map(key));
    }

    pub fn show(&mut self, status: &RequestStatus) {
        let (phase, mut lines) = (status.phase(), String::new());
        for (done, _) in
            Phase::WORKING.into_iter().skip(self.phases_done).filter(|&(p, _)| p < phase && phase != Phase::Skipped)
        {
            lines += if self.phases_done == 0 { "\n" } else { "" };
            lines += &render::status::phase_line(done, status);
            self.phases_done += 1;
        }
        let obstacles = self.news(status);
        if !obstacles.is_empty() {
            lines += &(obstacles + "\n");
        }
        if status.is_stalled() && !phase.is_final() && self.stalled_in.replace(phase) != Some(phase) {
            lines +=
                &format!("{} Waiting. The run goes on by itself once the cause above is gone.\n", style("!").red());
            let ways = status.blockers().iter().chain(&status.stuck).flat_map(|finding| finding.remedy.ways());
            if ways.flat_map(|way| way.commands).any(|command| command.program == "teardown") {
                lines += "  To run a teardown command from above, stop this one with Ctrl-C first.\n";
            }
        }
        if !status.is_stalled() && status.message.starts_with("Waiting for") && self.awaited != status.message {
            self.awaited.clone_from(&status.message);
            lines += &render::paragraph("  ", &status.message);
        }
        let bar = self.bar.get_or_insert_with(bar);
        if let Some(progress) = &status.progress {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.removed as u64);
            if lines.is_empty() && !std::io::stderr().is_terminal() && self.last_line.elapsed() > PLAIN_INTERVAL {
                lines = format!("  {} removed\n", inert(&progress.summary));
            }
        }
        let (title, state) = (render::status::title_of(phase, status), status.condition("Ready").map(|it| &it.reason));
        bar.set_message(match state.filter(|&it| *it != format!("{phase:?}")) {
            Some(state) => format!("{title}: {}", inert(state)),
            None => title,
        });
        if !lines.is_empty() {
            self.last_line = Instant::now();
            bar.suspend(|| show(self.output, lines).ok());
        }
    }

    /// The obstacles that have not been shown yet.
    fn news(&mut self, status: &RequestStatus) -> String {
        let mut section = |title, findings: &[Finding], count: usize| {
            let fresh: Vec<_> = findings.iter().filter(|f| self.announced.insert(key(f))).cloned().collect();
            let unlisted = count.saturating_sub(findings.len());
            render::findings(title, &fresh, fresh.len() + unlisted, false)
        };
        section("Blockers", status.blockers(), 0) + &section("Stuck", &status.stuck, status.stuck_count.unwrap_or(0))
    }

    pub fn finish(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}
