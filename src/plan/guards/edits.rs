//! What `handOver`, `target.entries` and the edits of profiles cannot do, or would lose.

use std::collections::BTreeMap;

use crate::{
    api::{EntryType, Reason},
    model::{Crd, builtin},
    plan::{
        decide::{Fates, edits, hand_over::ways},
        diagnose::refusals::switch_off_conversion,
        findings::Findings,
        intent::Target,
    },
    text::{counted, nearest, some_of},
};

pub fn hand_over(fates: &Fates) -> Findings {
    let (intent, mut findings) = (fates.intent, Findings::default());
    if intent.hand_over.is_some() && !intent.has_started() && ways(fates).is_empty() {
        let message = "handOver is set, but no profile shows the target to be a GitOps tool";
        findings.block_request(
            Reason::InvalidRequest,
            message,
            "Remove it, or apply a profile with manages.fieldManagers",
        );
    } else if intent.hand_over.is_none() && !fates.applied.is_empty() {
        findings.warnings.push(format!(
            "The GitOps tool's labels and field manager stay on {} that it applied, so the next tool cannot remove those \
             fields. To pass them on, set handOver, or give --hand-over MANAGER.",
            counted(fates.applied.len(), "object")
        ));
    }
    findings
}

pub fn lossy_conversions(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    let Target::Entries(entries) = fates.intent.target else { return findings };
    let named = entries.iter().filter(|entry| entry.r#type == EntryType::Conversion);
    for crd in named.filter_map(|entry| index.find(builtin::CRD, "", &entry.name)) {
        if index.parse::<Crd>(crd).is_some_and(|it| it.converts_by_webhook() && it.may_hold_older_versions()) {
            let message = "its objects may be stored at several versions, and no backup could hold them whole";
            findings.block(crd, Reason::Unreadable, message, switch_off_conversion(crd));
        }
    }
    findings
}

pub fn of_profiles(fates: &Fates) -> Findings {
    let (mut findings, mut destructive) = (Findings::default(), BTreeMap::<_, Vec<_>>::new());
    for due in fates.edits.values().flatten() {
        let entry = edits::entry(due.profile, &due.edit.name);
        if let Some(problem) = &due.fault {
            let message = format!("nothing shows whether the edit {entry} is for it: {problem}");
            findings.block(due.node, Reason::InvalidProfile, message, "Correct the profile");
        } else if due.edit.destroys_data {
            destructive.entry((entry, &due.edit.effect)).or_default().push(due.node);
        }
    }
    for ((entry, effect), nodes) in destructive {
        findings.warnings.push(match fates.intent.allows(&entry) {
            true => format!("Cannot be undone: {entry} edits {}, so that {effect}.", some_of(nodes)),
            false => format!(
                "{} could be edited so that {effect}. That destroys data, so it takes allow: [{entry}].",
                some_of(nodes)
            ),
        });
    }
    findings
}

/// A misspelt entry would allow nothing, and a late one would destroy more than the first plan showed.
pub fn allowed(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    if intent.spec.allow.is_empty() {
        return findings;
    }
    let mut known = BTreeMap::new();
    for (name, profile) in index.catalog.iter() {
        known.extend(profile.preconditions.iter().map(|it| (edits::entry(name, &it.name), false)));
        let destructive = profile.kinds.iter().flat_map(|rule| &rule.edits).filter(|edit| edit.destroys_data);
        known.extend(destructive.map(|edit| (edits::entry(name, &edit.name), true)));
    }
    for entry in &intent.spec.allow {
        let is_late = intent.record.is_some_and(|record| !record.header.spec.allow.contains(entry));
        let problem = match known.get(entry) {
            Some(true) if is_late => "which destroys data, and the teardown has begun without it".into(),
            Some(_) => continue,
            None => {
                let near = nearest(entry, known.keys().map(String::as_str)).map(|it| format!("; did you mean {it}?"));
                format!("which is neither a precondition nor an edit that destroys data{}", near.unwrap_or_default())
            }
        };
        findings.block_request(
            Reason::InvalidRequest,
            format!("allow lists {entry}, {problem}"),
            "Take that entry out",
        );
    }
    findings
}
