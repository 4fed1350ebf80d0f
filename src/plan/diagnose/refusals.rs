//! Writes that a webhook or a policy refuses, whether they are ours or those of Kubernetes.

use serde_json::json;

use crate::{
    api::{Command, Finding, Reason, Remedy},
    index::{Index, Node, webhooks},
    model::{ApiError, Crd, GroupKind, builtin, json::condition},
    plan::findings::Findings,
    profiles::path::values,
};

const COMPLY: &str = "Do what it asks, or have its owner exempt this object";

/// Nothing, for any other error.
pub(in crate::plan) fn explain<'a>(
    index: &Index<'a>,
    node: Node<'a>,
    error: &ApiError,
    findings: &mut Findings,
) -> Option<Finding> {
    let (message, remedy) = if let Some(name) = error.webhook() {
        (
            format!("webhook {name} blocks the write: {error}"),
            for_webhook(index, name, error.is_dead_webhook(), findings),
        )
    } else if let Some(policy) = error.admission_policy() {
        let show = Command::kubectl(["get", "validatingadmissionpolicy", policy, "-o", "yaml"]);
        (error.to_string(), Remedy::run(COMPLY, [show]))
    } else if error.is_failed_conversion() {
        let crd = unconverted_crd(index, error).inspect(|&crd| findings.wake_on(crd));
        (error.to_string(), crd.map_or(BRING_CONVERSION_BACK.into(), switch_off_conversion))
    } else {
        return None;
    };
    Some(Finding::about(&node, Reason::BlockedByWebhook, message, remedy))
}

/// What Kubernetes last ran into as it emptied a namespace, unless that has gone since.
pub(super) fn of_namespace<'a>(index: &Index<'a>, namespace: Node<'a>, findings: &mut Findings) -> Option<Finding> {
    let body = index.body(namespace);
    let failure = condition(&body, "NamespaceDeletionContentFailure").filter(|it| it["status"] == "True")?;
    let error = ApiError::Refused { code: 500, message: failure["message"].as_str()?.into(), about: None };
    let has_gone = match error.webhook() {
        Some(name) => webhooks::has_gone(index, name),
        None => unconverted_crd(index, &error)
            .and_then(|it| index.parse::<Crd>(it))
            .is_some_and(|it| !it.converts_by_webhook()),
    };
    if has_gone { None } else { explain(index, namespace, &error, findings) }
}

fn for_webhook(index: &Index, name: &str, is_dead: bool, findings: &mut Findings) -> Remedy {
    let (mut looks, mut removals) = (Vec::new(), Vec::new());
    for (configuration, webhook) in webhooks::named(index, name) {
        looks.push(Command::on("get", &configuration).with(["-o", "yaml"]));
        removals.extend(removal(index, configuration, name));
        findings.wake_on(configuration);
        if let Some(service) = webhook.service {
            findings.wake_on_kind(index, builtin::ENDPOINT_SLICE, Some(&service.namespace), None);
        }
    }
    if looks.is_empty() {
        let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations";
        looks.push(Command::kubectl([
            "get",
            kinds,
            "-o",
            "custom-columns=NAME:.metadata.name,WEBHOOKS:.webhooks[*].name",
        ]));
    }
    match (is_dead, removals.is_empty()) {
        (false, _) => Remedy::run(COMPLY, looks),
        (true, true) => Remedy::run("Bring its backend back, or have its owner remove it", looks),
        (true, false) => Remedy::run("Bring its backend back. To see which Service it calls", looks)
            .or(Remedy::run("if that is gone for good, remove the webhook", removals)),
    }
}

/// The other webhooks of its configuration may be alive.
fn removal(index: &Index, configuration: Node, name: &str) -> Option<Command> {
    let body = index.body(configuration);
    let names = values(&body, "webhooks[].name");
    let path = format!("/webhooks/{}", names.iter().position(|it| *it == name)?);
    let patch = json!([{"op": "test", "path": format!("{path}/name"), "value": name}, {"op": "remove", "path": path}]);
    Some(match names.len() {
        1 => Command::on("delete", &configuration),
        _ => Command::on("patch", &configuration).with(["--type", "json", "-p", &patch.to_string()]),
    })
}

fn unconverted_crd<'a>(index: &Index<'a>, error: &ApiError) -> Option<Node<'a>> {
    let (api_version, kind) = error.unconverted_type()?;
    index.crd_of(index.kind(GroupKind::of(api_version, kind))?.definition())
}

const BRING_CONVERSION_BACK: &str = "Bring its conversion webhook back";

pub fn switch_off_conversion(crd: Node) -> Remedy {
    let off = Crd::conversion_off();
    let give_up = "switch conversion off, which loses fields of the objects that are stored at an older version";
    Remedy::from(BRING_CONVERSION_BACK).or(Remedy::run(give_up, [Command::on("patch", &crd).merging(&off)]))
}
