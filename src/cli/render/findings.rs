//! Causes and their remedies.

use std::collections::{HashMap, HashSet};

use console::{measure_text_width, style};
use k8s_openapi::jiff::Timestamp;

use super::{FEW, heading, more, paragraph, width};
use crate::{
    api::{Finding, Reason},
    cli::invocation::as_typed,
    text::inert,
};

const ALTERNATIVE: &str = "; or, ";

/// A titled list, in which objects with one cause stand together. Unless `all` are asked for, one
/// remedy stands for theirs, and a long list shows one example for each reason and kind.
pub fn findings(title: &str, findings: &[Finding], count: usize, all: bool) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let (mut groups, mut places) = (Vec::<Vec<&Finding>>::new(), HashMap::new());
    for finding in findings {
        let cause = (finding.reason, &finding.message, all.then_some(&finding.remedy));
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
fn remedy(remedy: &str) -> String {
    let mut text = String::new();
    for (index, (words, commands)) in alternatives(&inert(remedy)).into_iter().enumerate() {
        let mut lead = if index == 0 { format!("    {} ", style("→").cyan()) } else { "      ".into() };
        if !words.is_empty() {
            // JSON among the words may break between its strings.
            let words = words.replace("\",\"", "\", \"");
            text += &paragraph(&lead, &if index == 0 { words } else { format!("or, {words}") });
            lead = " ".repeat(8);
        }
        let commands: Vec<_> = commands.into_iter().map(as_typed).collect();
        let fits = measure_text_width(&lead) + measure_text_width(&commands.join(" && ")) <= width();
        if !commands.is_empty() {
            text += &format!("{lead}{}\n", style(commands.join(if fits { " && " } else { " &&\n        " })).cyan());
        }
    }
    text
}

/// Each way out that a remedy offers: its words, and the commands that follow them.
fn alternatives(mut rest: &str) -> Vec<(&str, Vec<&str>)> {
    let is_command = |text: &str| text.starts_with("kubectl ") || text.starts_with("teardown ");
    let mut found = Vec::new();
    while !rest.is_empty() {
        let words = rest.split(ALTERNATIVE).next().unwrap_or_default();
        let mut starts = std::iter::once(0).chain(words.match_indices(": ").map(|(at, _)| at + 2));
        let Some(start) = starts.find(|&at| is_command(&words[at..])) else {
            found.push((words, Vec::new()));
            rest = rest[words.len()..].strip_prefix(ALTERNATIVE).unwrap_or_default();
            continue;
        };
        let (mut line, after) = split_unquoted(&rest[start..], ALTERNATIVE);
        let mut commands = Vec::new();
        while !line.is_empty() {
            let (command, later) = split_unquoted(line, " && ");
            commands.push(command);
            line = later;
        }
        found.push((rest[..start].trim_end(), commands));
        rest = after;
    }
    found
}

fn split_unquoted<'t>(line: &'t str, separator: &str) -> (&'t str, &'t str) {
    let at = line.match_indices(separator).map(|(at, _)| at).find(|&at| shlex::split(&line[..at]).is_some());
    at.map_or((line, ""), |at| (&line[..at], &line[at + separator.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remedy_is_cut_into_words_and_commands() {
        assert_eq!(
            alternatives("Restore it; or, to skip it: teardown scan a > r && teardown run -f r; or, wait"),
            [
                ("Restore it", vec![]),
                ("to skip it:", vec!["teardown scan a > r", "teardown run -f r"]),
                ("wait", vec![])
            ]
        );
    }

    #[test]
    fn a_command_is_never_cut_inside_a_quoted_name() {
        let command = "kubectl describe 'roles/a; or, b: kubectl c && d'";
        assert_eq!(alternatives(&format!("Look: {command}")), [("Look:", vec![command])]);
    }
}
