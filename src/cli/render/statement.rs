//! A statement as text or Markdown, from one outline.

use k8s_openapi::jiff::Timestamp;

use super::{heading, paragraph, plan::label};
use crate::{
    api::Finding,
    record::Asker,
    report::statement::Statement,
    text::{counted, inert},
};

/// A title, the names of its columns, and its rows.
type Table = (&'static str, &'static [&'static str], Vec<Vec<String>>);

fn time(time: Option<Timestamp>) -> String {
    time.map(|time| time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()).unwrap_or_default()
}

fn asker(statement: &Statement) -> String {
    let Some(Asker::Request { uid, created }) = &statement.asked_by else {
        return if let Some(Asker::User(name)) = &statement.asked_by { name.clone() } else { String::new() };
    };
    let right = match &statement.spec.service_account {
        Some(account) => format!("act as {}", account.username()),
        None => "delete anything".into(),
    };
    format!("Someone who may {right}. The API server's audit log has who made the request {uid} at {}.", time(*created))
}

fn facts(statement: &Statement) -> Vec<(&'static str, String)> {
    let Statement { request, cluster, spec, digest, outcome, started, ended, secrets, .. } = statement;
    let facts = [
        ("Request", request.clone()),
        ("Cluster", cluster.clone()),
        ("Target", serde_json::json!(spec.target).to_string()),
        ("Policy", if spec.cleans_up() { "Delete" } else { "Orphan" }.into()),
        ("By", asker(statement)),
        ("Started", time(*started)),
        ("Ended", time(*ended)),
        ("Outcome", outcome.to_string()),
        ("Digest", digest.clone()),
        (
            "Backup",
            if *secrets == 0 {
                "no Secrets".into()
            } else {
                format!("{}, unencrypted, not shown here", counted(*secrets, "Secret"))
            },
        ),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

fn tables(statement: &Statement) -> Vec<Table> {
    let findings = |list: &[Finding]| list.iter().map(|it| vec![it.subject(), it.message.clone()]).collect();
    let restored = |at: Option<_>| if at.is_some() { format!("restored {}", time(at)) } else { String::new() };
    let objects = statement
        .objects
        .iter()
        .map(|it| vec![time(it.time), label(it.action).into(), it.id.to_string(), restored(it.restored)]);
    let restores = statement
        .restores
        .iter()
        .map(|it| vec![time(Some(it.time)), it.by.clone().unwrap_or_default(), counted(it.objects, "object")]);
    let tables: [Table; _] = [
        ("Blockers", &["Object", "Why"], findings(&statement.blockers)),
        ("Warnings", &["Warning"], statement.warnings.iter().map(|it| vec![it.clone()]).collect()),
        ("Objects", &["Time", "Action", "Object", "Since"], objects.collect()),
        ("Cleanups skipped", &["Object", "Why"], findings(&statement.skipped)),
        ("Kept", &["Object", "Why"], findings(&statement.kept)),
        ("Restores", &["Time", "By", "Put back"], restores.collect()),
        ("Notes", &["What"], statement.not_recorded.iter().map(|it| vec![it.to_string()]).collect()),
    ];
    tables.into_iter().filter(|(.., rows)| !rows.is_empty()).collect()
}

pub fn text(statement: &Statement) -> String {
    let mut text: String =
        facts(statement).iter().map(|(name, value)| paragraph(&format!("{:<9}", format!("{name}:")), value)).collect();
    for (title, columns, rows) in tables(statement) {
        text += &heading(&format!("{title} ({})", rows.len()));
        for mut row in rows {
            row.retain(|cell| !cell.is_empty());
            // A line an object, however long, so that it can be searched.
            text += &if columns.len() > 2 {
                format!("  {}\n", inert(&row.join("  ")))
            } else {
                paragraph("  - ", &row.join(": "))
            };
        }
    }
    text
}

/// Within a code span, nothing is a link, a mention or markup.
fn code(text: &str) -> String {
    let text = inert(text).replace('|', "\\u{7c}").replace('`', "\\u{60}");
    if text.is_empty() { text } else { format!("`{text}`") }
}

pub fn markdown(statement: &Statement) -> String {
    let mut text = String::from("# Teardown\n\n");
    text.extend(facts(statement).iter().map(|(name, value)| format!("- {name}: {}\n", code(value))));
    for (title, columns, rows) in tables(statement) {
        let filled: Vec<_> =
            (0..columns.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
        let line = |cell: &dyn Fn(usize) -> String| {
            format!("| {} |\n", filled.iter().map(|&it| cell(it)).collect::<Vec<_>>().join(" | "))
        };
        text +=
            &format!("\n## {title} ({})\n\n{}{}", rows.len(), line(&|it| columns[it].into()), line(&|_| "---".into()));
        text.extend(rows.iter().map(|row| line(&|it| code(&row[it]))));
    }
    text
}
