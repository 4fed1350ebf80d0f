//! What is wrong with the request itself. A misspelling must not pass for something that matches nothing.

use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::Index,
    model::builtin,
    plan::{decide::Fates, findings::Findings, intent::Filter},
    text::{nearest, some_of},
};

const MAX_OBJECTS: usize = 200_000;

pub fn unknown_profiles(fates: &Fates) -> Findings {
    let (catalog, mut findings) = (fates.index.catalog, Findings::default());
    let known: Vec<_> = catalog.iter().map(|(name, _)| name).collect();
    for &(name, profile) in fates.intent.install().iter().flat_map(|install| &install.profiles) {
        if profile.is_none() && catalog.faulty.iter().all(|(faulty, _)| faulty.name != name) {
            let guess = nearest(name, known.clone()).map(|near| format!(" (did you mean {near}?)")).unwrap_or_default();
            findings.block_request(
                Reason::UnknownProfile,
                format!("there is no profile named {name}{guess}; write one of {}", known.join(", ")),
                "Make a new request with a known profile, or apply a TeardownProfile of that name",
            );
        }
    }
    findings
}

/// What a faulty profile meant to say about a kind might be what keeps this plan safe.
pub fn faulty_profiles(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    for (profile, error) in &fates.index.catalog.faulty {
        let body = profile.body.as_deref().unwrap_or_default();
        let mut selected = fates.intent.install().into_iter().flat_map(|install| &install.profiles);
        let matters = selected.any(|(name, _)| *name == profile.name)
            || fates.operator.groups.iter().any(|group| body.contains(&format!("\"{group}\"")));
        if matters {
            let remedy = Remedy::run("Correct it", [Command::on("edit", profile)]);
            findings.blockers.push(Finding::about(profile, Reason::InvalidProfile, error.to_string(), remedy));
            findings.wake_on_kind(fates.index, profile.kind.group_kind(), None, Some(&profile.name));
        } else {
            findings.warnings.push(format!("{profile} is not used: {error}."));
        }
    }
    findings
}

pub fn unknown_kinds(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    if intent.has_started() {
        return findings;
    }
    let named = intent.named_objects().iter().map(|filter| ("target.resources", filter, true));
    for (field, filter, is_target) in named.chain(intent.exceptions.iter().map(|filter| ("orphan", filter, false))) {
        let Some(name) = &filter.spec.kind else { continue };
        let kinds: Vec<_> =
            index.kinds().iter().filter(|kind| filter.covers(kind)).map(|kind| kind.definition()).collect();
        let (problem, remedy) = match kinds[..] {
            [] => match original_of(index, filter) {
                Some(remedy) => ("that kind only shows the objects of another", remedy),
                None if is_target && intent.allows_empty => continue,
                None => ("the cluster has no such kind", suggest_kind(index, name)),
            },
            [kind] if !kind.namespaced && filter.namespace().is_some() => {
                ("it is cluster-scoped", "Write namespace: \"*\"".to_owned())
            }
            [_, _, ..] if is_target => (
                "several groups have such a kind",
                format!("Write its group: {}", some_of(kinds.iter().map(|it| &it.group))),
            ),
            _ => continue,
        };
        findings.block_request(Reason::UnknownKind, format!("{field} names {name}, but {problem}"), remedy);
        findings.wake_on_kind(index, builtin::CRD, None, None);
    }
    findings
}

fn original_of(index: &Index, filter: &Filter) -> Option<String> {
    let (name, group) = (filter.spec.kind.as_ref()?, filter.spec.group.as_ref());
    let mut aliases = index.snapshot.aliases();
    let (_, kind) =
        aliases.find(|(it, _)| it.kind.eq_ignore_ascii_case(name) && group.is_none_or(|group| group == it.group))?;
    Some(format!("Write kind: {} with group: \"{}\"", kind.kind, kind.group))
}

fn suggest_kind(index: &Index, name: &str) -> String {
    let near = nearest(name, index.kinds().iter().map(|kind| &*kind.definition().kind));
    let near = near.and_then(|near| index.kinds_named(near).next()).map(|near| near.definition());
    let guess = near.map(|near| format!(", such as kind: {} with group: \"{}\"", near.kind, near.group));
    format!("Write a kind that it serves{}", guess.unwrap_or_default())
}

pub fn unused_exceptions(fates: &Fates) -> Findings {
    let (Fates { index, intent, .. }, mut findings) = (fates, Findings::default());
    if intent.has_started() {
        return findings;
    }
    for filter in intent.exceptions.iter().filter(|filter| filter.matching(index).is_empty()) {
        let message = format!("orphan lists {}, which matches nothing", serde_json::json!(filter.spec));
        let Some(name) = &filter.spec.name else {
            findings.warnings.push(format!("{message}."));
            continue;
        };
        let remedy = "Correct the entry or remove it: a misspelt one would not protect its object";
        findings.block_request(Reason::InvalidRequest, message, remedy);
        for kind in index.kinds().iter().filter(|kind| filter.covers(kind)) {
            findings.wake_on_kind(index, kind.definition().group_kind(), None, Some(name));
        }
    }
    findings
}

pub fn size(fates: &Fates) -> Findings {
    let (count, mut findings) = (fates.all_going().count(), Findings::default());
    if count > MAX_OBJECTS {
        let message = format!("the plan has {count} objects, and the limit is {MAX_OBJECTS}");
        findings.block_request(
            Reason::TooLarge,
            message,
            "Remove some namespaces' objects first, with target.resources",
        );
    }
    findings
}
