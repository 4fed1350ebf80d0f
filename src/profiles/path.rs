//! The field paths and predicates that profiles are written in.

use serde_json::{Value, json};

use crate::{
    api::profile::{Predicate, SuspendedDeletion, Switch, Test},
    text::fits,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Segment<'a> {
    Key(&'a str),
    Each,
}

/// Splits `spec.items[].labels[a.b/c]`. Nothing, if it is not such a path.
pub fn segments(mut path: &str) -> Option<Vec<Segment<'_>>> {
    let mut segments = Vec::new();
    loop {
        let (key, mut rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            return None;
        }
        segments.push(Segment::Key(key));
        while let Some(inner) = rest.strip_prefix('[') {
            let (key, after) = inner.split_once(']')?;
            segments.push(if key.is_empty() { Segment::Each } else { Segment::Key(key) });
            rest = after;
        }
        if rest.is_empty() {
            return Some(segments);
        }
        path = rest.strip_prefix('.')?;
    }
}

/// Every value that the path leads to.
pub fn values<'v>(root: &'v Value, path: &str) -> Vec<&'v Value> {
    let Some(segments) = segments(path) else { return Vec::new() };
    segments.into_iter().fold(vec![root], |found, segment| match segment {
        Segment::Key(key) => found.into_iter().filter_map(|value| value.get(key)).filter(|v| !v.is_null()).collect(),
        Segment::Each => found.into_iter().filter_map(Value::as_array).flatten().collect(),
    })
}

/// The merge patch that sets the path to a value.
pub fn patch(path: &str, value: Value) -> Value {
    segments(path).into_iter().flatten().rev().fold(value, |inner, segment| match segment {
        Segment::Key(key) => json!({ key: inner }),
        Segment::Each => json!([inner]),
    })
}

pub fn holds(predicate: &Predicate, object: &Value) -> bool {
    predicate.iter().any(|tests| tests.iter().all(|test| passes(test, object)))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_lowercase)
}

fn passes(test: &Test, object: &Value) -> bool {
    let found: Vec<_> = values(object, &test.path).into_iter().map(text).collect();
    let any_fits = |patterns: &[String]| patterns.iter().any(|p| found.iter().any(|v| fits(&p.to_lowercase(), v)));
    (test.is.is_empty() || any_fits(&test.is)) && !any_fits(&test.is_not)
}

impl Switch {
    pub fn is_on(&self, object: &Value) -> bool {
        values(object, &self.path).into_iter().any(|value| text(value) == self.value.to_lowercase())
    }

    /// Whether an object that is deleted while this is on goes without its cleanup, or not at all.
    pub fn stops_cleanup(&self) -> bool {
        self.on_delete != SuspendedDeletion::Harmless
    }

    pub fn turn_off(&self) -> Value {
        patch(&self.path, Value::Null)
    }

    pub fn turn_on(&self) -> Value {
        let boolean = if self.path.starts_with("metadata.") { None } else { self.value.parse().ok() };
        patch(&self.path, boolean.map_or_else(|| json!(self.value), Value::Bool))
    }
}
