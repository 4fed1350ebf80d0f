//! What a profile asks for before its product goes: conditions that must hold, and edits to make.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{DeletionPolicy, profile::ObjectPattern};

const NAME: &str = "^[a-z0-9-]{1,63}$";

/// Its CEL expressions can use request, which is the request's spec, and installNamespace.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Precondition {
    /// A request passes over it by listing profile/name in allow.
    #[schemars(regex(pattern = NAME))]
    pub name: String,
    /// When it is checked: before the Start, before any Deletion but after the edits, or before
    /// the controllers Stop. The default is Start.
    #[serde(default)]
    pub before: Checkpoint,
    /// A CEL expression for whether it applies to this request. Absent means always.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The objects to look at, in any namespace unless it names one.
    pub objects: ObjectPattern,
    /// A CEL expression for whether one of them blocks. self is the object, with the planned edits
    /// made, and goes is whether the plan removes it.
    pub blocks_when: String,
    /// It also blocks while there is no such object.
    #[serde(default)]
    pub blocks_if_none: bool,
    /// What is wrong with an object that blocks, in plain words.
    pub message: String,
    /// What to do about it, in plain words.
    pub remedy: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checkpoint {
    #[default]
    Start,
    Deletion,
    Stop,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Edit {
    /// If it destroys data, it is made only for a request that lists profile/name in allow.
    #[schemars(regex(pattern = NAME))]
    pub name: String,
    /// The policy under which it is made: Orphan or Delete.
    pub under: DeletionPolicy,
    /// A CEL expression, over self, for which objects get it. Absent means all that go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The fields to set, as a merge patch. Of the metadata, only labels and annotations.
    #[schemars(schema_with = "any_object")]
    pub set: Value,
    /// What the edit brings about, in plain words. The plan shows it.
    pub effect: String,
    /// It is made just before its object's own deletion, and not before all deletions.
    #[serde(default)]
    pub last_moment: bool,
    /// With it, the deletion destroys data that would otherwise stay.
    #[serde(default)]
    pub destroys_data: bool,
    /// With destroysData: what restore sets in an object that was saved with these fields set
    /// already. Absent means that it leaves them out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub disarm: Option<Value>,
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
