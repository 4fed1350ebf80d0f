use console::{Alignment, measure_text_width, pad_str, style};

use super::{FEW, findings, more, paragraph};
use crate::{
    api::Command,
    cli::invocation::as_typed,
    scan::{Leftover, Operator, Scan},
    text::{inert, some_of},
};

pub fn text(scan: &Scan, cluster: &str, all: bool) -> String {
    let mut text = format!("Cluster: {}\n\n", style(cluster).bold());
    text += &if scan.operators.is_empty() { "No operator was found.\n".into() } else { table(&scan.operators) };
    text.extend(scan.operators.iter().flat_map(|operator| &operator.note).map(|note| paragraph("! ", note)));
    if scan.stuck.is_empty() {
        let seen = if scan.unreadable.is_empty() { "" } else { ", among what could be read" };
        text += &format!("\nNothing is stuck terminating{seen}.\n");
    }
    text += &findings("Stuck terminating", &scan.stuck, scan.stuck.len(), all);
    text += &leftovers(&scan.leftovers, all);
    for operator in &scan.operators {
        let title = format!("What would block removing {}", inert(&operator.name));
        text += &findings(&title, &operator.blockers, operator.blockers.len(), all);
    }
    if !scan.unreadable.is_empty() {
        text += "\n";
        text += &paragraph("! ", &format!("Not shown, since they cannot be read: {}.", some_of(&scan.unreadable)));
    }
    if let Some(example) = scan.operators.iter().min_by_key(|operator| operator.stuck == 0) {
        let command = as_typed(&Command::teardown(["remove", &example.name, "--orphan", "--dry-run"]));
        text += &format!("\nTo see how an operator would be removed:\n  {}\n", style(command).cyan());
    }
    text
}

fn leftovers(leftovers: &[Leftover], all: bool) -> String {
    let groups: Vec<_> = leftovers.chunk_by(|a, b| (&a.product, a.sure) == (&b.product, b.sure)).collect();
    let limit = if all { usize::MAX } else { FEW * 2 };
    let section = |group: &&[Leftover]| {
        let title = format!(
            "{} by {}",
            if group[0].sure { "Left behind" } else { "Perhaps left behind" },
            inert(&group[0].product)
        );
        findings(&title, &group.iter().map(|it| it.finding.clone()).collect::<Vec<_>>(), group.len(), all)
    };
    match leftovers.is_empty() {
        true => "Nothing was found left behind.\n".into(),
        false => {
            groups.iter().take(limit).map(section).collect::<String>()
                + &more(groups.iter().skip(limit).map(|it| it.len()).sum())
        }
    }
}

fn table(operators: &[Operator]) -> String {
    let row = |operator: &Operator| {
        let Operator { name, source, namespace, crds, objects, stuck, controller, .. } = operator;
        let namespace = namespace.as_deref().unwrap_or("-");
        [
            inert(name).into(),
            source.to_string(),
            inert(namespace).into(),
            crds.to_string(),
            objects.to_string(),
            stuck.to_string(),
            controller.to_string(),
        ]
    };
    let header = ["OPERATOR", "FOUND BY", "NAMESPACE", "CRDS", "OBJECTS", "STUCK", "CONTROLLER"].map(String::from);
    let rows: Vec<_> = std::iter::once(header).chain(operators.iter().map(row)).collect();
    let widths: [_; 7] = std::array::from_fn(|i| rows.iter().map(|row| measure_text_width(&row[i])).max().unwrap_or(0));
    let line = |row: &[String; 7]| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None)).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
