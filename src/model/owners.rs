//! Who owns an object's fields, as `metadata.managedFields` says, and how fields pass from one manager to another.

use std::collections::BTreeSet;

use serde_json::{Value, json};

type Paths = BTreeSet<Vec<String>>;

fn paths(entry: &Value) -> Paths {
    let (mut pending, mut found) = (vec![(Vec::new(), &entry["fieldsV1"])], Paths::new());
    while let Some((path, fields)) = pending.pop() {
        for (key, below) in fields.as_object().into_iter().flatten() {
            let longer = || [path.clone(), vec![key.clone()]].concat();
            match below.as_object().is_some_and(|it| !it.is_empty()) {
                true => pending.push((longer(), below)),
                false => drop(found.insert(if key == "." { path.clone() } else { longer() })),
            }
        }
    }
    found
}

fn with_paths(entry: &Value, paths: &Paths) -> Value {
    let (mut entry, mut fields) = (entry.clone(), json!({}));
    // The longer first, so that a field which is owned along with some of its parts is known as such.
    for path in paths.iter().rev() {
        let field = path.iter().fold(&mut fields, |parent, key| &mut parent[key]);
        *(if field.is_null() { field } else { &mut field["."] }) = json!({});
    }
    entry["fieldsV1"] = fields;
    entry
}

fn is_same_owner(a: &Value, b: &Value) -> bool {
    let has_same_version = a["operation"] == "Apply" || a["apiVersion"] == b["apiVersion"];
    has_same_version && ["manager", "operation", "subresource"].iter().all(|key| a[key] == b[key])
}

/// The entries of these managers, and one for what `heir` gains by applying all that. Nothing, if they own nothing.
pub fn bequest(entries: &[Value], managers: &[String], heir: &str) -> Option<(Vec<Value>, Value)> {
    let is_theirs = |it: &&Value| {
        it["subresource"].is_null() && it["manager"] != heir && managers.iter().any(|name| it["manager"] == *name)
    };
    let theirs: Vec<_> = entries.iter().filter(is_theirs).cloned().collect();
    let mut gain = theirs.first()?.clone();
    (gain["manager"], gain["operation"]) = (heir.into(), "Apply".into());
    let had: Paths = entries.iter().filter(|it| is_same_owner(it, &gain)).flat_map(paths).collect();
    let gain = with_paths(&gain, &(&theirs.iter().flat_map(paths).collect::<Paths>() - &had));
    Some((theirs, gain))
}

/// The entries after the owners in `from` have lost those fields, and those in `to` have gained theirs. Nothing,
/// if that changes nothing.
pub fn moved(entries: &[Value], from: &[Value], to: &[Value]) -> Option<Vec<Value>> {
    let of = |list: &[Value], owner: &Value| -> Paths {
        list.iter().filter(|it| is_same_owner(it, owner)).flat_map(paths).collect()
    };
    let new = to.iter().filter(|owner| !entries.iter().any(|it| is_same_owner(it, owner)));
    let (mut after, mut has_changed) = (Vec::new(), false);
    for owner in entries.iter().chain(new) {
        let had = of(entries, owner);
        let has = &(&had - &of(from, owner)) | &of(to, owner);
        has_changed |= has != had;
        after.extend((!has.is_empty()).then(|| with_paths(owner, &has)));
    }
    has_changed.then_some(after)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, fields: Value) -> Value {
        json!({"manager": manager, "operation": operation, "apiVersion": "v1", "fieldsV1": {"f:data": fields}})
    }

    #[test]
    fn fields_pass_to_the_heir_and_back_again() {
        let before = [
            entry("new", "Apply", json!({"f:shared": {}})),
            entry("other", "Update", json!({"f:theirs": {}})),
            entry("old", "Update", json!({".": {}, "f:only": {}, "f:shared": {}})),
        ];
        let (theirs, gain) = bequest(&before, &["old".into()], "new").unwrap();
        let after = moved(&before, &theirs, std::slice::from_ref(&gain)).unwrap();
        assert_eq!(after, [entry("new", "Apply", json!({".": {}, "f:only": {}, "f:shared": {}})), before[1].clone()]);
        assert_eq!(moved(&after, &theirs, std::slice::from_ref(&gain)), None);
        assert_eq!(bequest(&after, &["old".into()], "new"), None);
        assert_eq!(moved(&after, &[gain], &theirs).unwrap(), before);
    }
}
