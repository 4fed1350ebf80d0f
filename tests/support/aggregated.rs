//! Rules for a [`super::Proxy`] that make the real server's objects look like an aggregated API's.

use serde_json::{Value, json};

use super::{Fault, Object, Passing};

/// A kind that shows another kind's objects. A write to either changes both.
#[derive(Clone, Copy)]
pub struct ServedAgain {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    /// Such as `/api/v1`.
    pub real_root: &'static str,
    pub real_plural: &'static str,
    pub has_own_uids: bool,
}

/// Serves these kinds at `v1`.
pub fn served_again(kinds: &'static [ServedAgain]) -> impl FnMut(&Passing) -> Option<Fault> + Send {
    move |call| {
        if call.path == "/apis" {
            return Some(call.with_reply_edited(move |discovery| {
                discovery["items"].as_array_mut().unwrap().extend(kinds.iter().map(ServedAgain::discovery_entry));
            }));
        }
        kinds.iter().find_map(|kind| kind.redirect(call))
    }
}

impl ServedAgain {
    fn discovery_entry(&self) -> Value {
        json!({"metadata": {"name": self.group}, "versions": [{"version": "v1", "freshness": "Current", "resources": [{
            "resource": self.plural,
            "responseKind": {"group": self.group, "version": "v1", "kind": self.kind},
            "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
            "verbs": ["create", "delete", "get", "list", "patch", "update", "watch"],
        }]}]})
    }

    fn redirect(self, call: &Passing) -> Option<Fault> {
        let rest = call.path.strip_prefix(&format!("/apis/{}/v1/", self.group))?;
        let mut real = call.clone();
        real.path = format!("{}/{}", self.real_root, rest.replacen(self.plural, self.real_plural, 1));
        if let Ok(mut body) = serde_json::from_str(&call.body) {
            self.swap_uid(&mut body);
            real.body = body.to_string();
        }
        Some(real.with_reply_edited(move |reply| {
            each_object(reply, |object| {
                self.swap_uid(object);
                if !["", "Status", "PartialObjectMetadata"].contains(&object.text("/kind")) {
                    *object = object.with(json!({"apiVersion": format!("{}/v1", self.group), "kind": self.kind}));
                }
            });
        }))
    }

    /// Reversing a UID works in both directions.
    fn swap_uid(&self, document: &mut Value) {
        for pointer in ["/metadata/uid", "/preconditions/uid"] {
            if self.has_own_uids
                && let Some(Value::String(uid)) = document.pointer_mut(pointer)
            {
                *uid = uid.chars().rev().collect();
            }
        }
    }
}

/// Hides a group's CRDs, so that its kinds pass for an aggregated API's. `quirk` may change each
/// call to the group, and `edit` each object in the reply.
pub fn as_aggregated(
    group: &'static str,
    quirk: fn(&mut Passing),
    edit: fn(&Passing, &mut Value),
) -> impl FnMut(&Passing) -> Option<Fault> + Send {
    move |call| {
        if call.is("GET", "/customresourcedefinitions") {
            return Some(call.with_reply_edited(move |list| {
                if let Some(Value::Array(crds)) = list.get_mut("items") {
                    crds.retain(|crd| !crd.name().ends_with(group));
                }
            }));
        }
        if !call.path.starts_with(&format!("/apis/{group}/")) {
            return None;
        }
        let (asked, mut sent) = (call.clone(), call.clone());
        quirk(&mut sent);
        Some(sent.with_reply_edited(move |reply| each_object(reply, |object| edit(&asked, object))))
    }
}

fn each_object(reply: &mut Value, edit: impl Fn(&mut Value)) {
    match reply.get_mut("items") {
        Some(items) => items.as_array_mut().into_iter().flatten().for_each(edit),
        None => edit(reply),
    }
}
