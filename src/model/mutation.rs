//! Each write to the cluster as a value, with the write that takes it back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Kind, Obj, Object, OwnerReference, json};

/// What one step does to its object.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// The step is only listed, or only there to order others.
    Nothing,
    Write(Mutation),
    /// Waits until something else has removed the object.
    AwaitGone,
    /// Waits until the object has this condition.
    AwaitCondition(&'static str),
    /// Gives a workload the time for a cleanup that has no finalizer.
    Wait(std::time::Duration),
    /// Holds back the steps that follow, unless the object still exists.
    ConfirmPresent,
}

/// Records store these.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Mutation {
    /// Two merge patches. `set` is applied only to an object that is still as `was` describes it.
    Patch {
        set: Value,
        was: Value,
    },
    RemoveOwners(Vec<OwnerReference>),
    AddOwners(Vec<OwnerReference>),
    RemoveFinalizers(Vec<String>),
    AddFinalizers(Vec<String>),
    Delete(#[serde(skip)] Box<Deletion>),
    /// Makes the step's object from its body.
    Create {
        /// The API server holds back each plain create for two seconds while a CRD is new.
        #[serde(skip)]
        has_new_crd: bool,
    },
    /// Gives an object that was just made the status that it had.
    SetStatus(Value),
    /// Gives an object's fields back to those who applied them.
    SetFieldManagers(Value),
    /// Passes fields from some managers to others. Both are entries of `managedFields`.
    MoveFields {
        from: Vec<Value>,
        to: Vec<Value>,
    },
    /// Has the API server store the object again, at its CRD's storage version.
    Rewrite,
    /// Notes in a CRD's status that all of its objects are stored at this version.
    SetStoredVersion(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deletion {
    /// Finalizers to remove first.
    pub strip: Vec<String>,
    /// No cleanup may run, so a finalizer that the plan did not see stops the deletion.
    pub refuses_new_finalizers: bool,
    /// Its controller should be stopped, so a finalizer that comes back halts everything.
    pub controller_stopped: bool,
    /// Has the garbage collector detach its dependents, since a live controller could undo our own write.
    pub orphan_dependents: bool,
    /// What goes with it, and so must be saved as it is just before.
    pub takes: Vec<Obj>,
    pub contents: Contents,
}

/// Kubernetes has no "delete if empty", so what arrives at the last moment must be looked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Contents {
    #[default]
    None,
    /// The kind that a CRD defines. The CRD goes only once a fresh list of it is empty.
    Instances(Arc<Kind>),
    /// The kinds that a namespace can hold.
    Namespaced {
        kinds: Vec<Arc<Kind>>,
        /// It goes only once a fresh look shows nothing in it that has a cleanup or a volume.
        must_be_ready: bool,
    },
}

impl Deletion {
    /// The write that comes just before the delete, if any.
    pub fn release(&self) -> Option<Mutation> {
        (!self.strip.is_empty()).then(|| Mutation::RemoveFinalizers(self.strip.clone()))
    }
}

impl Work {
    /// A deletion that is under way, with no finalizer to remove, is only waited for.
    pub fn writes_to(&self, object: &Object) -> bool {
        match self {
            Self::Write(Mutation::Delete(deletion)) => !deletion.strip.is_empty() || !object.is_terminating(),
            Self::Write(_) => true,
            _ => false,
        }
    }
}

impl Mutation {
    /// The patch that sets these fields of an object whose body is now `body`.
    pub fn set(set: Value, body: &Value) -> Self {
        Self::Patch { was: json::reverse(&set, body), set }
    }

    /// Whether this changes a namespace's `spec.finalizers`, which only its `finalize` subresource can.
    pub fn finalizes(&self, object: &Object) -> bool {
        object.is(super::builtin::NAMESPACE) && matches!(self, Self::Patch { set, .. } if set.get("spec").is_some())
    }

    /// Nothing, for a write that changes no value of an object that was there before.
    pub fn inverse(&self) -> Option<Self> {
        Some(match self {
            Self::Patch { set, was } => Self::Patch { set: was.clone(), was: set.clone() },
            Self::RemoveOwners(owners) => Self::AddOwners(owners.clone()),
            Self::AddOwners(owners) => Self::RemoveOwners(owners.clone()),
            Self::RemoveFinalizers(names) => Self::AddFinalizers(names.clone()),
            Self::AddFinalizers(names) => Self::RemoveFinalizers(names.clone()),
            Self::MoveFields { from, to } => Self::MoveFields { from: to.clone(), to: from.clone() },
            Self::Delete(_) => Self::Create { has_new_crd: false },
            Self::Create { .. } => Self::Delete(Box::default()),
            Self::SetStatus(_) | Self::SetFieldManagers(_) | Self::Rewrite | Self::SetStoredVersion(_) => return None,
        })
    }

    /// The merge patch that makes this edit to an object as it is now. Nothing, if it is made already, or
    /// if someone else has changed those fields, or if this is no edit. `Patch` reads the body, and `MoveFields`
    /// the field owners.
    pub fn merge_patch(&self, object: &Object) -> Option<Value> {
        match self {
            Self::Patch { set, was } => {
                let body: Value = object.parse()?;
                let patch = json::narrow(set, was, &body);
                (json::is_in_effect(was, &body) && !json::is_in_effect(&patch, &body)).then_some(patch)
            }
            Self::MoveFields { from, to } => Some(
                json!({"metadata": {"managedFields": super::owners::moved(object.field_owners.as_ref()?, from, to)?}}),
            ),
            Self::RemoveOwners(removed) => {
                let others = object.owners.iter().filter(|owner| removed.iter().all(|it| it.uid != owner.uid));
                replace("ownerReferences", &object.owners, others.collect())
            }
            Self::AddOwners(added) => {
                // An object can have one controller, and someone may have adopted it meanwhile.
                let clashes = |new: &OwnerReference| {
                    object.owners.iter().any(|it| it.uid == new.uid || (it.is_controller() && new.is_controller()))
                };
                let all = object.owners.iter().chain(added.iter().filter(|new| !clashes(new)));
                replace("ownerReferences", &object.owners, all.collect())
            }
            Self::RemoveFinalizers(removed) => {
                let others = object.finalizers.iter().filter(|name| !removed.contains(name));
                replace("finalizers", &object.finalizers, others.collect())
            }
            Self::AddFinalizers(added) => {
                let missing = added.iter().filter(|name| !object.finalizers.contains(name));
                replace("finalizers", &object.finalizers, object.finalizers.iter().chain(missing).collect())
            }
            _ => None,
        }
    }
}

fn replace<T: Serialize>(field: &str, before: &[T], after: Vec<&T>) -> Option<Value> {
    (after.len() != before.len()).then(|| json!({"metadata": {field: after}}))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::builtin;

    fn object(mut body: Value) -> Object {
        body["metadata"]["name"] = json!("a");
        Object::from_json(&builtin::secrets(), &body.to_string()).unwrap()
    }

    fn after(mutation: &Mutation, object: &Object) -> Object {
        mutation.merge_patch(object).map_or(object.clone(), |patch| object.patched(&patch))
    }

    fn tree() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![any::<bool>().prop_map(Value::from), (0..3).prop_map(Value::from)];
        leaf.prop_recursive(3, 12, 3, |inner| {
            prop::collection::btree_map("[abc]", inner, 1..3).prop_map(|fields| fields.into_iter().collect())
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn the_inverse_of_a_patch_gives_back_the_same_object(spec in tree(), change in tree()) {
            let before = object(json!({ "spec": spec }));
            let patch = Mutation::set(json!({ "spec": change }), &before.parse().unwrap());
            let changed = after(&patch, &before);
            let is_made = json::is_in_effect(&json!({ "spec": change }), &changed.parse().unwrap());
            prop_assert!(is_made);
            prop_assert_eq!(after(&patch.inverse().unwrap(), &changed).body, before.body);
        }
    }

    #[test]
    fn an_undo_keeps_what_others_added_or_changed() {
        let before = object(json!({"spec": {}}));
        let undo =
            Mutation::set(json!({"spec": {"sync": {"paused": true}}}), &before.parse().unwrap()).inverse().unwrap();

        let added = object(json!({"spec": {"sync": {"paused": true, "retry": 3}}}));
        assert_eq!(undo.merge_patch(&added), Some(json!({"spec": {"sync": {"paused": null}}})));
        assert_eq!(undo.merge_patch(&object(json!({"spec": {"sync": {"paused": false}}}))), None);
    }

    #[test]
    fn finalizers_and_owners_come_back_beside_those_of_others() {
        let owner = |uid: &str| OwnerReference { uid: uid.into(), controller: Some(true), ..OwnerReference::default() };
        let held = object(json!({"metadata": {"finalizers": ["theirs", "ours"], "ownerReferences": [owner("old")]}}));
        for removal in [Mutation::RemoveFinalizers(vec!["ours".into()]), Mutation::RemoveOwners(vec![owner("old")])] {
            let without = after(&removal, &held);
            assert_ne!(without.body, held.body);
            assert_eq!(after(&removal.inverse().unwrap(), &without).body, held.body);
        }
        assert_eq!(Mutation::AddOwners(vec![owner("second")]).merge_patch(&held), None);
    }
}
