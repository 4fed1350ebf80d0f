//! Findings, and the commands in their remedies.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use super::scope::Scope;
use crate::{
    api::{Finding, Reason},
    model::{ApiError, Object},
    text::{among_words, clip, inert, shell_word},
};

impl Finding {
    pub fn general(reason: Reason, message: impl AsRef<str>, remedy: impl AsRef<str>) -> Self {
        Self {
            api_version: String::new(),
            kind: String::new(),
            namespace: String::new(),
            name: String::new(),
            finalizers: Vec::new(),
            since: None,
            reason,
            message: clip(&inert(message.as_ref()), 1000),
            remedy: clip(&inert(remedy.as_ref()), 4000),
        }
    }

    pub fn about(object: &Object, reason: Reason, message: impl AsRef<str>, remedy: impl AsRef<str>) -> Self {
        Self {
            api_version: object.kind.api_version(),
            kind: object.kind.kind.clone(),
            namespace: object.namespace.clone(),
            name: clip(&inert(&object.name), 300),
            finalizers: object.finalizers.iter().take(16).map(|finalizer| inert(finalizer).into()).collect(),
            since: object.deleted.map(Time),
            ..Self::general(reason, message, remedy)
        }
    }

    pub fn overlap(earlier_request: &str) -> Self {
        Self::general(
            Reason::OverlappingRequest,
            format!("the request {earlier_request} is removing some of the same objects, and goes first"),
            format!("Let it finish, or stop it: kubectl delete tdr {}", shell_word(earlier_request)),
        )
    }

    /// A skipped cleanup that must be recorded, since the teardown erases what shows it.
    pub fn is_seen_only_at_start(&self) -> bool {
        matches!(self.reason, Reason::DeleteHook | Reason::ControllerGone)
    }

    /// The object, as "Kind namespace/name".
    pub fn subject(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{slash}{}", self.kind, self.namespace, self.name).trim().to_owned()
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.subject().as_str() {
            "" => f.write_str(&self.message),
            subject => write!(f, "{subject}: {}", self.message),
        }
    }
}

/// A kubectl command on one object, safe to paste into a shell.
pub fn kubectl(verb: &str, object: &Object) -> String {
    let target = shell_word(&format!("{}/{}", object.kind.resource(), object.name));
    match object.namespace.as_str() {
        "" => format!("kubectl {verb} {target}"),
        namespace => format!("kubectl -n {} {verb} {target}", shell_word(namespace)),
    }
}

pub fn kubectl_patch(object: &Object, patch: &Value) -> String {
    format!("{} --type merge -p {}", kubectl("patch", object), shell_word(&patch.to_string()))
}

pub fn missing_right(verb: &str, group: &str, resource: &str) -> String {
    format!("Grant the rule {}", json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]}))
}

/// The commands that let a user do this to the objects of one's kind, in its namespace.
fn kubectl_grant(user: &str, verb: &str, object: &Object) -> String {
    let resource = object.kind.resource();
    let (create, role) = match object.namespace.as_str() {
        "" => ("kubectl create".to_owned(), "clusterrole"),
        namespace => (format!("kubectl -n {} create", shell_word(namespace)), "role"),
    };
    let name = format!("teardown-{verb}-{resource}");
    let [name, verb, resource, user] = [&name, verb, &resource, user].map(shell_word);
    format!(
        "{create} {role} {name} --verb {verb} --resource {resource} && {create} {role}binding {name} --{role} {name} --user {user}"
    )
}

/// Explains a write that failed.
pub fn failure(object: &Object, error: &ApiError) -> Finding {
    let (reason, message, remedy) = if let Some(webhook) = error.webhook() {
        let remedy = match error.is_dead_webhook() {
            true => "Bring its backend back, or have its owner remove it",
            false => "Do what it asks, or have its owner exempt this object",
        };
        let find = format!(
            "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o 'custom-columns=KIND:.kind,NAME:.metadata.name,WEBHOOKS:.webhooks[*].name' | grep -F -- {}",
            shell_word(webhook)
        );
        (Reason::BlockedByWebhook, format!("webhook {webhook} blocks the write: {error}"), format!("{remedy}: {find}"))
    } else if let Some(policy) = error.admission_policy() {
        let show = format!("kubectl get validatingadmissionpolicy {} -o yaml", shell_word(policy));
        (
            Reason::BlockedByWebhook,
            error.to_string(),
            format!("Do what it asks, or have its owner exempt this object: {show}"),
        )
    } else if error.is_failed_conversion() {
        (Reason::BlockedByWebhook, error.to_string(), "Bring the conversion webhook's backend back".into())
    } else if let Some((user, verb)) = error.unauthorized() {
        let rule = missing_right(verb, &object.kind.group, &object.kind.plural);
        (Reason::Forbidden, error.to_string(), format!("{rule}: {}", kubectl_grant(user, verb, object)))
    } else if error.is_missing_namespace() {
        let create = format!("kubectl create namespace {}", shell_word(&object.namespace));
        (Reason::NamespaceMissing, "its namespace is gone, so it cannot be changed".into(), create)
    } else {
        (Reason::WriteFailed, error.to_string(), format!("It is tried again. To look: {}", kubectl("describe", object)))
    };
    Finding::about(object, reason, message, remedy)
}

impl Scope<'_> {
    /// How to change this request's spec, wherever it lives.
    pub fn edit_request(&self, change: Value) -> String {
        match self.input.own_namespace {
            Some(_) => format!(
                "kubectl patch tdr {} --type merge -p {}",
                shell_word(self.input.name),
                shell_word(&json!({ "spec": change }).to_string())
            ),
            None => format!("put {} in the request's spec", among_words(&change.to_string())),
        }
    }

    fn filter_for(object: &Object) -> Value {
        let namespace = if object.namespace.is_empty() { "*" } else { &object.namespace };
        json!({"group": object.kind.group, "kind": object.kind.kind, "namespace": namespace, "name": object.name})
    }

    /// How to force these finalizers off this one object, keeping what is forced already.
    pub fn force_remedy<'f>(&self, object: &Object, finalizers: impl Iterator<Item = &'f String>) -> String {
        let added = finalizers.map(|name| json!({"name": name, "resources": [Self::filter_for(object)]}));
        let force: Vec<_> = self.spec.forced_finalizers().iter().map(|force| json!(force)).chain(added).collect();
        self.edit_request(json!({"finalizers": {"force": force}}))
    }

    /// How to add this one object to the exceptions.
    pub fn orphan_remedy(&self, object: &Object) -> String {
        let listed = self.spec.orphan.iter().map(|filter| json!(filter));
        self.edit_request(json!({"orphan": listed.chain([Self::filter_for(object)]).collect::<Vec<_>>()}))
    }
}
