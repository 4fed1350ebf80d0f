//! Why a hook has not succeeded.

use serde_json::Value;

use super::{about, skip_all};
use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{Node, workloads},
    model::{
        Hook, builtin,
        json::{condition, has_condition},
    },
    plan::{decide::Fates, diagnose::GRACE, findings::Findings},
    profiles::path::values,
};

/// Of a Job or a Pod.
pub fn has_succeeded(body: &Value) -> bool {
    has_condition(body, "Complete") || body["status"]["phase"] == "Succeeded"
}

pub fn of_creating(fates: &Fates, hook: &Hook) -> Option<Finding> {
    let error = &fates.intent.history.failures.get(&hook.id)?.error;
    // The server may quote what it refused.
    let hides = hook.group_kind() == builtin::SECRET && matches!(error.code(), Some(400 | 422));
    let cause = if hides { "the API server found it invalid".into() } else { error.to_string() };
    let remedy = Remedy::from("Remove the cause, and it is tried again").or(skip_all(fates));
    Some(about(hook, Reason::HookFailed, format!("this {} hook could not be made: {cause}", hook.event.name()), remedy))
}

pub fn of_running<'a>(fates: &Fates<'a>, hook: &Hook, made: Node<'a>, findings: &mut Findings) -> Option<Finding> {
    let (Fates { index, intent, .. }, event) = (fates, hook.event.name());
    findings.awaited.get_or_insert(format!("Waiting for the {event} hook {made}"));
    findings.wake_on(made);
    findings.wake_on_kind(index, builtin::POD, Some(&made.namespace), None);
    let pods = index.dependents(made).iter().copied().chain([made]).filter(|it| it.is(builtin::POD));
    let pod = pods.max_by_key(|pod| pod.created);
    let pod_body = pod.map(|pod| index.body(pod)).unwrap_or_default();
    let (trouble, has_failed) = (workloads::trouble(&pod_body), workloads::has_ended(index, made));
    let age = made.created.and_then(|since| index.snapshot.now.duration_since(since).try_into().ok());
    let patience = if trouble.is_some() { GRACE.min(intent.stuck_after) } else { intent.stuck_after };
    if made.is_terminating() || !(has_failed || findings.has_waited(age.unwrap_or_default(), patience)) {
        return None;
    }

    let body = index.body(made);
    let given_up =
        condition(&body, "Failed").and_then(|it| it["reason"].as_str()).or(body["status"]["reason"].as_str());
    let causes: Vec<_> = [given_up.map(String::from), trouble, exit(&pod_body)].into_iter().flatten().collect();
    let cause = match pod {
        _ if !causes.is_empty() => causes.join("; "),
        Some(pod) => format!("{pod} is {}", pod_body["status"]["phase"].as_str().unwrap_or("Pending")),
        None => "it has no Pod".into(),
    };
    let message = format!("this {event} hook has {}: {cause}", if has_failed { "failed" } else { "not ended" });
    let logs = pod.filter(|_| exit(&pod_body).is_some() || pod_body["status"]["phase"] == "Running");
    let look = logs.map_or(Command::on("describe", &pod.unwrap_or(made)), |pod| Command::on("logs", &pod));
    let remedy = Remedy::run("See why", [look])
        .or(Remedy::run("run it again", [Command::on("delete", &made).with(["--cascade=foreground"])]))
        .or(Remedy::run("skip it", [Command::on("annotate", &made).with([&*format!("{}=true", Hook::SKIP)])]));
    Some(Finding::about(&made, Reason::HookFailed, message, remedy))
}

/// A container's own message is left out, since it may hold a secret.
fn exit(pod: &Value) -> Option<String> {
    let containers =
        [values(pod, "status.initContainerStatuses[]"), values(pod, "status.containerStatuses[]")].concat();
    containers.into_iter().find_map(|container| {
        let mut ends = ["state", "lastState"].into_iter().map(|state| &container[state]["terminated"]);
        let end = ends.find(|end| end["exitCode"].as_i64().is_some_and(|code| code != 0))?;
        let (name, reason) = (container["name"].as_str()?, end["reason"].as_str().unwrap_or("Error"));
        Some(format!("its container {name} exited with {} ({reason})", end["exitCode"]))
    })
}
