//! Every status follows kstatus, and one that is not complete says why.

use std::collections::HashMap;

use serde_json::Value;

use super::Evidence;
use crate::support::Object;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let mut violations = Vec::new();
    let mut final_phases = HashMap::new();
    for (call, status) in evidence.calls.iter().filter_map(|call| Some((call, call.written_status()?))) {
        let generation = call.response["metadata"]["generation"].as_i64().unwrap_or(i64::MAX);
        let mut faults = faults(status);
        if !(1..=generation).contains(&status["observedGeneration"].as_i64().unwrap_or(0)) {
            faults.push("observedGeneration is not a generation of the spec");
        }
        if status.items("/conditions").iter().any(|it| it["observedGeneration"] != status["observedGeneration"]) {
            faults.push("a condition has another observedGeneration");
        }
        if final_phases.get(call.response.uid()).is_some_and(|&phase| status["phase"] != phase) {
            faults.push("it left a final phase");
        }
        if ["Succeeded", "Skipped"].contains(&status.text("/phase")) {
            final_phases.insert(call.response.uid(), status.text("/phase"));
        }
        violations.extend(faults.iter().map(|fault| format!("status of {}: {fault}: {status}", call.name)));
    }
    if evidence.status.get("phase").is_some() {
        violations.extend(faults(evidence.status).iter().map(|fault| format!("last status: {fault}")));
    }
    violations
}

fn faults(status: &Value) -> Vec<&'static str> {
    let [ready, reconciling, stalled, complete] =
        ["Ready", "Reconciling", "Stalled", "Complete"].map(|it| status.is(it));
    let count = |pointer| status.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    let is_explained = |it: &Value| !it.text("/reason").is_empty() && !it.text("/message").is_empty();
    let findings = || status.items("/stuck").iter().chain(status.items("/plan/blockers"));
    let rules = [
        (!status.condition("Ready").is_null(), "there is no Ready condition"),
        (
            [ready, reconciling, stalled].iter().filter(|&&holds| holds).count() == 1,
            "not exactly one of Ready, Reconciling and Stalled is True",
        ),
        (!ready || ["Planned", "Succeeded", "Skipped"].contains(&status.text("/phase")), "Ready in mid-run"),
        (complete == (status["phase"] == "Succeeded"), "Complete and the phase disagree"),
        (!complete || ready, "Complete, but not Ready"),
        (!complete || count("/stuckCount") == 0, "Complete, with stuck objects"),
        (!complete || count("/progress/removed") == count("/progress/total"), "Complete, with objects left"),
        (count("/progress/removed") <= count("/progress/total"), "more removed than planned"),
        (complete || !status.text("/message").is_empty(), "not Complete, and it does not say why"),
        (!stalled || is_explained(status.condition("Stalled")), "Stalled, and it does not say why"),
        (findings().all(is_explained), "a stuck object or blocker lacks a reason or message"),
        (status.items("/stuck").len() as u64 == count("/stuckCount").min(50), "stuck and stuckCount disagree"),
    ];
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault).collect()
}
