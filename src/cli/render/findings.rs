//! Causes and their remedies.

use std::collections::{HashMap, HashSet};

use console::{measure_text_width, style};
use k8s_openapi::jiff::Timestamp;

use super::{FEW, heading, more, paragraph, width};
use crate::{
    api::{Finding, Reason, Remedy, Way},
    cli::invocation::as_typed,
    text::inert,
};

/// A titled list, in which objects with one cause stand together. Unless `all` are asked for, one
/// remedy stands for theirs, and a long list shows one example for each reason and kind.
pub fn findings(title: &str, findings: &[Finding], count: usize, all: bool) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let (mut groups, mut places) = (Vec::<Vec<&Finding>>::new(), HashMap::new());
    for finding in findings {
        let cause = (finding.reason, &finding.message, all.then(|| finding.remedy.to_string()));
        let place = *places.entry(cause).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    if !all && groups.len() > 3 {
        let mut seen = HashSet::new();
        groups.retain(|group| group[0].kind.is_empty() || seen.insert((group[0].reason, &group[0].kind)));
        groups.truncate(FEW * 2);
    }
    let shown: String = groups.iter().map(|group| alike(group, all)).collect();
    heading(&format!("{title} ({count})")) + &shown + &more(count.saturating_sub(groups.iter().map(Vec::len).sum()))
}

fn alike(group: &[&Finding], all: bool) -> String {
    let first = group[0];
    let reason = match first.reason {
        Reason::Other | Reason::Kept => String::new(),
        reason => format!("{} ", style(format!("{reason:?}")).red().bold()),
    };
    let limit = if all { usize::MAX } else { FEW + 1 };
    let under = " ".repeat(measure_text_width(&reason));
    let mut text = String::new();
    for (finding, lead) in group.iter().take(limit).zip(std::iter::once(&reason).chain(std::iter::repeat(&under))) {
        text += format!("  {lead}{}{}", inert(&finding.subject()), age(finding)).trim_end();
        text += "\n";
    }
    if group.len() > limit {
        text += &(under + &more(group.len() - limit));
    }
    text += &paragraph("    ", &first.message);
    if group.iter().any(|other| other.remedy != first.remedy) {
        text += &paragraph(
            "    ",
            &format!("For the first, and likewise for {}:", if group.len() > 2 { "the others" } else { "the other" }),
        );
    }
    text + &remedy(&first.remedy)
}

fn age(finding: &Finding) -> String {
    let Some(since) = &finding.since else { return String::new() };
    let age = match Timestamp::now().duration_since(since.0).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    };
    style(format!(" ({age})")).dim().to_string()
}

/// Words are wrapped. A command has its own line and is not, so that it can be pasted.
fn remedy(remedy: &Remedy) -> String {
    let mut text = String::new();
    for (index, Way { text: words, commands }) in remedy.ways().into_iter().enumerate() {
        let mut lead = if index == 0 { format!("    {} ", style("→").cyan()) } else { "      ".into() };
        if !words.is_empty() {
            // JSON among the words may break between its strings.
            let words = words.replace("\",\"", "\", \"") + if commands.is_empty() { "" } else { ":" };
            text += &paragraph(&lead, &if index == 0 { words } else { format!("or, {words}") });
            lead = " ".repeat(8);
        }
        let commands: Vec<_> = commands.iter().map(as_typed).collect();
        let fits = measure_text_width(&lead) + measure_text_width(&commands.join(" && ")) <= width();
        if !commands.is_empty() {
            text += &format!("{lead}{}\n", style(commands.join(if fits { " && " } else { " &&\n        " })).cyan());
        }
    }
    text
}
