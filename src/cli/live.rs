//! Progress as it happens: a bar on a terminal, and plain lines anywhere.

use std::{collections::HashSet, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use super::{args::Output, render, show};
use crate::{
    api::{Phase, Reason, RequestStatus},
    text::inert,
};

/// Past this many, the list at the end is the better place.
const MAX_ANNOUNCED: usize = 10;

pub struct Live {
    output: Output,
    bar: Option<ProgressBar>,
    phases_done: usize,
    announced: HashSet<(String, Reason)>,
}

pub fn bar_style() -> ProgressStyle {
    let style = ProgressStyle::with_template("{spinner} {bar:20.green/dim} {pos}/{len} {elapsed} {wide_msg}");
    style.unwrap_or_else(|_| ProgressStyle::default_bar())
}

impl Live {
    pub fn new(output: Output) -> Self {
        Self { output, bar: None, phases_done: 0, announced: HashSet::new() }
    }

    pub fn show(&mut self, status: &RequestStatus) {
        let mut lines = String::new();
        let bar = self.bar.get_or_insert_with(|| {
            lines.push('\n');
            let bar = ProgressBar::new(0).with_style(bar_style());
            bar.enable_steady_tick(Duration::from_millis(120));
            bar
        });
        let phase = status.phase();
        for (done, _) in
            Phase::WORKING.into_iter().skip(self.phases_done).filter(|&(p, _)| p < phase && phase != Phase::Skipped)
        {
            self.phases_done += 1;
            lines += &render::status::phase_line(done, status);
        }
        let obstacles =
            status.blockers().iter().chain(&status.stuck).filter(|finding| finding.reason != Reason::WaitingFor);
        for finding in obstacles.take(MAX_ANNOUNCED).filter(|f| self.announced.insert((f.subject(), f.reason))) {
            lines += &render::finding(finding);
        }
        if let Some(progress) = &status.progress {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.removed as u64);
        }
        bar.set_message(format!("{phase:?}: {}", inert(&status.message)));
        if !lines.is_empty() {
            bar.suspend(|| show(self.output, lines).ok());
        }
    }

    pub fn finish(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}
