//! Results as text. Whatever came from a user or the cluster goes through `inert` here.

pub mod export;
mod findings;
pub mod plan;
pub mod questions;
pub mod restore;
pub mod scan;
pub mod statement;
pub mod status;

use std::collections::BTreeMap;

use console::{Term, measure_text_width, style};

pub use self::findings::findings;
use crate::text::{counted, inert};

/// How many of a list are shown unless all are asked for.
const FEW: usize = 5;

fn width() -> usize {
    let size = Term::stdout().size_checked().or_else(|| Term::stderr().size_checked());
    size.map_or(80, |(_, columns)| usize::from(columns).clamp(40, 120))
}

/// `text` after `lead`, wrapped so that later lines stand under its start.
pub fn paragraph(lead: &str, text: &str) -> String {
    let indent = " ".repeat(measure_text_width(lead));
    let options = textwrap::Options::new(width()).initial_indent(lead).subsequent_indent(&indent);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    // No-break spaces hold words together while lines are wrapped.
    textwrap::fill(&inert(text), options).replace('\u{a0}', " ") + "\n"
}

fn heading(text: &str) -> String {
    format!("\n{}\n", style(text).bold())
}

fn more(hidden: usize) -> String {
    if hidden == 0 { String::new() } else { format!("  {}\n", style(format!("… and {hidden} more")).dim()) }
}

/// "3 Deployment, 1 Service", the most numerous first.
fn tally<'k>(kinds: impl Iterator<Item = (&'k str, usize)>) -> String {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    kinds.for_each(|(kind, count)| *counts.entry(kind).or_default() += count);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let shown: Vec<_> = counts.iter().take(16).map(|(kind, count)| format!("{count}\u{a0}{kind}")).collect();
    match counts.len() - shown.len() {
        0 => shown.join(", "),
        others => format!("{}, and {}", shown.join(", "), counted(others, "more kind")),
    }
}

fn tally_line<'k>(lead: &str, kinds: impl Iterator<Item = &'k str>) -> String {
    paragraph(lead, &tally(kinds.map(|kind| (kind, 1))))
}
