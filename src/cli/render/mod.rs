//! Results as text. Whatever came from a user or the cluster goes through `inert` here.

pub mod export;
pub mod plan;
pub mod restore;
pub mod scan;
pub mod status;

use std::collections::BTreeMap;

use console::{Term, measure_text_width, style};

use crate::{
    api::{Finding, Reason},
    text::inert,
};

/// How many of a list are shown unless all are asked for.
const FEW: usize = 5;

fn width() -> usize {
    Term::stdout().size_checked().map_or(100, |(_, columns)| usize::from(columns).clamp(40, 160))
}

/// `text` after `lead`, wrapped so that later lines stand under its start.
fn paragraph(lead: &str, text: &str) -> String {
    let indent = " ".repeat(measure_text_width(lead));
    let options = textwrap::Options::new(width()).initial_indent(lead).subsequent_indent(&indent);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&inert(text), options) + "\n"
}

fn heading(text: &str) -> String {
    format!("\n{}\n", style(text).bold())
}

/// The remedy is not wrapped, so that it can be pasted.
pub fn finding(finding: &Finding) -> String {
    let reason = match finding.reason {
        Reason::Other | Reason::Kept => String::new(),
        reason => format!("{} ", style(format!("{reason:?}")).red().bold()),
    };
    let mut text = format!("  {reason}{}\n", inert(&finding.subject())) + &paragraph("    ", &finding.message);
    if !finding.remedy.is_empty() {
        text += &format!("    {} {}\n", style("→").cyan(), inert(&finding.remedy));
    }
    text
}

/// A titled list. Unless `all` are asked for, one example stands for those with the same cause.
fn findings(title: &str, findings: &[Finding], count: usize, all: bool) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let mut times: BTreeMap<_, usize> = BTreeMap::new();
    let is_shown = |finding: &&Finding| {
        let times = times.entry((finding.reason, finding.kind.clone())).or_default();
        *times += 1;
        all || findings.len() <= FEW || *times <= 1
    };
    let shown: Vec<_> =
        findings.iter().filter(is_shown).take(if all { usize::MAX } else { FEW * 2 }).map(finding).collect();
    heading(&format!("{title} ({count})")) + &shown.concat() + &more(count.saturating_sub(shown.len()))
}

fn more(hidden: usize) -> String {
    if hidden == 0 { String::new() } else { format!("  {}\n", style(format!("… and {hidden} more")).dim()) }
}

/// "3 Deployment, 1 Service", the most numerous first.
fn tally<'k>(kinds: impl Iterator<Item = &'k str>) -> String {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    kinds.for_each(|kind| *counts.entry(kind).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    // A no-break space keeps each count with its kind while lines are wrapped.
    let shown: Vec<_> = counts.iter().take(12).map(|(kind, count)| format!("{count}\u{a0}{kind}")).collect();
    match counts.len() - shown.len() {
        0 => shown.join(", "),
        others => format!("{}, and {others} more kinds", shown.join(", ")),
    }
}

fn tally_line<'k>(lead: &str, kinds: impl Iterator<Item = &'k str>) -> String {
    paragraph(lead, &tally(kinds)).replace('\u{a0}', " ")
}
