//! JSON as the API server allows it, and merge patches.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, value::RawValue};

/// The API server's own limit on nesting.
const MAX_DEPTH: usize = 10_000;
/// The stack that reading, comparing and dropping a value of that depth takes.
pub const STACK_BYTES: usize = 64 << 20;

/// An object's fields, each still as text.
pub type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// Reads JSON that is nested deeper than serde_json allows by default.
pub fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).ok().or_else(|| {
        let mut reader = serde_json::Deserializer::from_str(text);
        if depth(text) <= MAX_DEPTH {
            reader.disable_recursion_limit();
        }
        T::deserialize(&mut reader).ok()
    })
}

fn depth(text: &str) -> usize {
    let (mut deepest, mut depth, mut is_quoted) = (0, 0_usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_quoted = !is_quoted,
            b'{' | b'[' if !is_quoted => depth += 1,
            b'}' | b']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Applies a merge patch, as RFC 7386 defines it.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = Value::Object(Map::new());
    }
    for (key, change) in changes {
        if !change.is_null() {
            merge(&mut target[key], change);
        } else if let Some(fields) = target.as_object_mut() {
            fields.remove(key);
        }
    }
}

/// Whether a merge patch would change nothing in this value.
pub fn is_in_effect(patch: &Value, value: &Value) -> bool {
    match patch {
        Value::Object(changes) => changes.iter().all(|(key, change)| is_in_effect(change, &value[key])),
        patch => patch == value,
    }
}

/// The merge patch that takes this one back, once it has been applied to `value`.
pub fn reverse(patch: &Value, value: &Value) -> Value {
    match patch {
        Value::Object(changes) if value.is_object() => {
            changes.iter().map(|(key, change)| (key.clone(), reverse(change, &value[key]))).collect()
        }
        _ => value.clone(),
    }
}

/// Narrows `undo` so that it removes only what `patch` added, and not what others have put beside it since.
pub fn narrow(undo: &Value, patch: &Value, value: &Value) -> Value {
    match (undo, patch) {
        (Value::Object(fields), _) => {
            fields.iter().map(|(key, undo)| (key.clone(), narrow(undo, &patch[key], &value[key]))).collect()
        }
        (Value::Null, Value::Object(added)) if value != patch && value.is_object() => {
            added.iter().map(|(key, patch)| (key.clone(), narrow(undo, patch, &value[key]))).collect()
        }
        _ => undo.clone(),
    }
}

/// The path of the first value in `sent` that `stored` lacks, or holds otherwise.
pub fn first_difference(sent: &Value, stored: &Value) -> Option<String> {
    match sent {
        Value::Object(fields) => {
            fields.iter().find_map(|(key, field)| Some(format!(".{key}{}", first_difference(field, &stored[key])?)))
        }
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(index, item)| Some(format!("[{index}]{}", first_difference(item, &stored[index])?))),
        _ if sent == stored => None,
        _ => Some(String::new()),
    }
}

pub fn condition<'v>(body: &'v Value, name: &str) -> Option<&'v Value> {
    body["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == name)
}

pub fn has_condition(body: &Value, name: &str) -> bool {
    condition(body, name).is_some_and(|condition| condition["status"] == "True")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    #[test]
    fn nesting_is_read_as_far_as_the_api_server_allows() {
        assert!(parse::<Value>(&nested(300)).is_some());
        assert!(parse::<Value>(&nested(1_000_000)).is_none());
        assert_eq!(depth(r#"{"a": "[[[\"[[", "b": [1]}"#), 2);
    }

    #[test]
    fn floats_keep_every_digit() {
        let text = "[123456789.12345679,-93.31137037688033]";
        assert_eq!(parse::<Value>(text).unwrap().to_string(), text);
    }

    #[test]
    fn a_difference_is_named_by_its_path_and_an_addition_is_none() {
        let sent = json!({"spec": {"items": [{"size": 1}]}});
        assert_eq!(first_difference(&sent, &json!({"spec": {"items": [{"size": 1, "default": 2}]}})), None);
        assert_eq!(first_difference(&sent, &json!({"spec": {"items": [{}]}})).unwrap(), ".spec.items[0].size");
    }
}
