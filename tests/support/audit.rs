use serde_json::Value;

use super::{OPERATOR_NAMESPACE, Object};

/// One finished call in the audit log. Reads by tests and by the control plane are left out.
#[derive(Clone, Debug)]
pub struct Call {
    pub user: String,
    pub impersonated: String,
    pub user_agent: String,
    pub verb: String,
    pub uri: String,
    pub group: String,
    /// The plural, such as `secrets`.
    pub resource: String,
    pub subresource: String,
    /// Empty for a Namespace.
    pub namespace: String,
    pub name: String,
    pub code: u64,
    /// The patch, object or delete options sent.
    pub request: Value,
    pub response: Value,
}

impl Call {
    pub(super) fn parse(line: &str) -> Call {
        let mut event: Value = serde_json::from_str(line).unwrap();
        let (request, response) = (event["requestObject"].take(), event["responseObject"].take());
        let text = |pointer| event.text(pointer).to_owned();
        let resource = text("/objectRef/resource");
        Call {
            user: text("/user/username"),
            impersonated: text("/impersonatedUser/username"),
            user_agent: text("/userAgent"),
            verb: text("/verb"),
            uri: text("/requestURI"),
            group: text("/objectRef/apiGroup"),
            subresource: text("/objectRef/subresource"),
            namespace: if resource == "namespaces" { String::new() } else { text("/objectRef/namespace") },
            name: text("/objectRef/name"),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            resource,
            request,
            response,
        }
    }

    /// Whether the operator or the command line made it, as whichever user.
    pub fn by_product(&self) -> bool {
        self.user_agent.starts_with("teardown/") || ["operator", "cli"].contains(&self.user.as_str())
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// Whether it tried to store something. Access reviews and dry runs do not.
    pub fn is_write(&self) -> bool {
        ["create", "update", "patch", "delete", "deletecollection"].contains(&self.verb.as_str())
            && !["authorization.k8s.io", "authentication.k8s.io"].contains(&self.group.as_str())
            && !self.is_dry_run()
    }

    /// The API server ignores the query of a delete that has a body.
    pub fn is_dry_run(&self) -> bool {
        match self.verb.starts_with("delete") && self.request.is_object() {
            true => !self.request.items("/dryRun").is_empty(),
            false => self.uri.contains("dryRun=All"),
        }
    }

    /// Whether it is a write by the product, other than to its own status, events, Leases, records and their guard.
    pub fn is_target_write(&self) -> bool {
        let is_bookkeeping = match (self.resource.as_str(), self.verb.as_str()) {
            ("teardownrequests", _) => self.subresource == "status",
            ("validatingadmissionpolicies" | "validatingadmissionpolicybindings", verb) => {
                verb == "patch" && self.name == "backups.teardown.dev"
            }
            ("events", verb) => verb != "delete",
            // A create that is refused at the door is logged without its name.
            ("leases", "create") if self.name.is_empty() => !self.succeeded(),
            ("leases", _) if self.name.starts_with("teardown-run-") => true,
            ("leases", verb) => verb != "delete" && self.name == "teardown",
            ("secrets", verb) => self.namespace == OPERATOR_NAMESPACE || verb == "create" && self.user != "cli",
            _ => false,
        };
        self.by_product() && self.is_write() && !is_bookkeeping
    }

    /// The status that the operator stored on a request, if this call did that.
    pub fn written_status(&self) -> Option<&Value> {
        let is_status = self.resource == "teardownrequests" && self.subresource == "status";
        (is_status && self.by_product() && self.succeeded()).then(|| {
            let operation = self.request.items("").iter().find(|operation| operation["path"] == "/status");
            operation.map_or(&self.request["status"], |operation| &operation["value"])
        })
    }

    /// Such as `delete widgets/default/a`.
    pub fn summary(&self) -> String {
        let parts = [&self.resource, &self.namespace, &self.name, &self.subresource].map(String::as_str);
        format!("{} {}", self.verb, parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }
}
