//! What `handOver` and `target.entries` cannot do, or would lose.

use crate::{
    api::{EntryType, Reason},
    model::{Crd, builtin},
    plan::{
        decide::{Fates, hand_over::ways},
        diagnose::refusals::switch_off_conversion,
        findings::Findings,
        intent::Target,
    },
    text::counted,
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
            "The tool's marks and its field manager stay on {} that it applied, so the next tool cannot remove those \
             fields. handOver passes them on.",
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
