//! Each write is in the plan, and has its preconditions.

use super::{DELETING, Evidence, Planned, Targets, namespaces::is_protected, uid_condition};
use crate::support::{Call, Object};

pub(super) fn check(evidence: &Evidence, planned: &Planned, targets: &Targets) -> Vec<String> {
    let writes = evidence.calls.iter().filter(|call| call.is_target_write());
    writes
        .filter_map(|call| Some(format!("{}: {}", call.summary(), fault(evidence, planned, targets, call)?)))
        .collect()
}

fn fault(evidence: &Evidence, planned: &Planned, targets: &Targets, call: &Call) -> Option<&'static str> {
    let id = evidence.id_of(call);
    let uid = uid_condition(call);
    let is_delete = call.verb == "delete";
    let is_hook = planned.does_by_id(&id, &["RunHook"]);
    if call.verb == "create" {
        let is_repair = call.resource == "namespaces" && planned.does_by_id(&id, &["Repair"]);
        return (!is_repair && !is_hook && !evidence.is_allowed(&id)).then_some("the plan does not create it");
    }
    if !is_delete && call.verb != "patch" && call.subresource != "finalize" {
        return Some("only a patch or a single delete can be conditional");
    }
    // The body of a call that was refused at the door is not logged.
    if call.request.is_null() && !call.succeeded() {
        return None;
    }
    if uid.is_empty() {
        return Some("not conditional on the UID");
    }

    let metadata = &call.request["metadata"];
    let changes_ties = metadata.get("finalizers").or(metadata.get("ownerReferences")).is_some();
    if (changes_ties || call.subresource == "finalize") && metadata.text("/resourceVersion").is_empty() {
        return Some("changes finalizers or owners, and is not conditional on the resourceVersion");
    }
    let only_orphaned = planned.does(uid, &["Orphan"]) && !planned.does(uid, &["Delete"]);
    if is_delete && only_orphaned && call.request.text("/preconditions/resourceVersion").is_empty() {
        return Some("an orphaning delete that is not conditional on the resourceVersion");
    }
    if call.request["propagationPolicy"] == "Foreground" {
        return Some("deletes in the foreground");
    }
    if is_delete && call.resource == "namespaces" && is_protected(&call.name) {
        return Some("deletes a protected namespace");
    }

    let is_new = !evidence.before.objects.contains_key(uid);
    let crd = format!("{}.{}", call.resource, call.group);
    let decommissions = evidence.latest.request["spec"]["target"]["cluster"].is_object();
    let joined = is_new && (planned.removes_crd(&crd) || targets.has(&call.namespace) || decommissions);
    let is_recreated_namespace = is_new && call.resource == "namespaces" && planned.does_by_id(&id, &["Repair"]);
    let in_plan = if is_delete { planned.does(uid, &DELETING) } else { planned.touches(uid) };
    (!(in_plan || joined || (is_new && is_hook) || is_recreated_namespace || evidence.is_allowed(&id)))
        .then_some("not in the plan")
}
