//! What a profile must satisfy beyond its schema.

use serde_json::Value;

use super::{
    expression::Expression,
    path::{Segment, segments},
};
use crate::api::profile::*;

const MAX_BYTES: usize = 256 << 10;

#[derive(thiserror::Error, Clone, Debug, PartialEq)]
#[error("{field}: {problem}")]
pub struct ProfileError {
    pub field: String,
    pub problem: String,
}

type Checked = Result<(), ProfileError>;

fn require(holds: bool, field: &str, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(ProfileError { field: field.into(), problem: problem.into() }) }
}

fn each<T>(items: &[T], field: &str, check: impl Fn(&T, &str) -> Checked) -> Checked {
    items.iter().enumerate().try_for_each(|(index, item)| check(item, &format!("{field}[{index}]")))
}

fn is_specific(pattern: &str) -> bool {
    pattern.contains(char::is_alphanumeric)
}

pub fn validate(profile: &ProfileSpec) -> Checked {
    require(serde_json::json!(profile).to_string().len() <= MAX_BYTES, "spec", "is over the limit of 256 KiB")?;
    let install = &profile.install;
    each(&install.api_groups, "spec.install.apiGroups", |group, field| {
        let name = group.strip_prefix("*.").unwrap_or(group);
        require(name.contains('.') && !name.contains(['*', '/']), field, "write example.com or *.example.com")
    })?;
    each(&install.selectors, "spec.install.selectors", selector)?;
    for (name, patterns) in [("objects", &install.objects), ("alsoStop", &install.also_stop), ("keeps", &install.keeps)]
    {
        each(patterns, &format!("spec.install.{name}"), |pattern, field| {
            let narrow = pattern.name.as_deref().is_some_and(is_specific) || !pattern.labels.is_empty();
            require(narrow || name == "keeps", field, "would match every object of the kind: write a name or labels")
        })?;
    }
    each(&profile.finalizers, "spec.finalizers", |finalizer, field| {
        require(is_specific(finalizer), field, "would claim every controller's finalizers: write a name or a domain")
    })?;
    each(&profile.manager_marks, "spec.managerMarks", |mark, field| {
        require(!mark.values.is_empty(), &format!("{field}.values"), "would match nothing: write a value, or *")?;
        predicate(Some(&mark.unless), &format!("{field}.unless"))
    })?;
    if let Some(wait) = &profile.wait_after {
        each(&wait.workloads, "spec.waitAfter.workloads", selector)?;
        each(&wait.kinds, "spec.waitAfter.kinds", kind_pattern)?;
        let is_duration = crate::api::parse_duration(&wait.duration).is_some();
        require(is_duration, "spec.waitAfter.duration", "write a duration with a unit, such as 70s")?;
    }
    each(&profile.preconditions, "spec.preconditions", |it, field| {
        name(&it.name, field)?;
        expression(it.when.as_ref(), &Precondition::OF_REQUEST, &format!("{field}.when"))?;
        expression(Some(&it.blocks_when), &Precondition::OF_OBJECT, &format!("{field}.blocksWhen"))
    })?;
    each(&profile.kinds, "spec.kinds", rule)
}

fn name(name: &str, field: &str) -> Checked {
    let is_plain = !name.is_empty() && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    require(is_plain, &format!("{field}.name"), "write lower-case letters, digits and -")
}

fn expression(source: Option<&String>, variables: &[&str], field: &str) -> Checked {
    let problem = source.and_then(|source| Expression::compile(source, variables).err());
    require(problem.is_none(), field, &problem.unwrap_or_default())
}

fn edit(edit: &Edit, field: &str) -> Checked {
    name(&edit.name, field)?;
    expression(edit.when.as_ref(), &["self"], &format!("{field}.when"))?;
    require(edit.destroys_data || edit.disarm.is_none(), field, "disarm needs destroysData")?;
    for (key, patch) in [("set", &edit.set)].into_iter().chain(edit.disarm.iter().map(|it| ("disarm", it))) {
        let only = |value: &Value, is_fine: fn(&str) -> bool| {
            value.as_object().is_some_and(|fields| !fields.is_empty() && fields.keys().all(|key| is_fine(key)))
        };
        let is_settable = only(patch, |key| !["apiVersion", "kind", "status"].contains(&key))
            && patch.get("metadata").is_none_or(|it| only(it, |key| ["labels", "annotations"].contains(&key)));
        require(
            is_settable,
            &format!("{field}.{key}"),
            "write fields to set, outside status; of metadata, only labels and annotations",
        )?;
    }
    Ok(())
}

fn selector(labels: &Labels, field: &str) -> Checked {
    require(labels.values().any(|value| is_specific(value)), field, "would match everything: name a label's value")
}

fn rule(rule: &KindRule, field: &str) -> Checked {
    let at = |name: &str| format!("{field}.{name}");
    kind_pattern(&rule.matches, &at("match"))?;
    each(&rule.goes_before, &at("goesBefore"), kind_pattern)?;
    each(&rule.references, &at("references"), reference)?;
    each(&rule.edits, &at("edits"), edit)?;
    predicate(rule.cleanup_when.as_ref(), &at("cleanupWhen"))?;
    predicate(rule.holds.as_ref().and_then(|holds| holds.when.as_ref()), &at("holds.when"))?;
    predicate(rule.not_restored.as_ref().map(|it| &it.when), &at("notRestored.when"))?;
    predicate(Some(&rule.cleans_up_unasked), &at("cleansUpUnasked"))?;
    for (name, labels) in
        [("deletesLabelled", &rule.deletes_labelled), ("mayDeleteLabelled", &rule.may_delete_labelled)]
    {
        let is_narrow =
            |labels: &Labels| labels.values().any(|value| value.replace("$namespace", "").contains("$name"));
        let problem = "would match what other objects made: write $name in a value";
        require(labels.as_ref().is_none_or(is_narrow), &at(name), problem)?;
    }
    if let Some(switch) = &rule.suspend {
        let single = segments(&switch.path).is_some_and(|path| path.len() > 1 && !path.contains(&Segment::Each));
        let places = ["spec.", "metadata.annotations", "metadata.labels"];
        let settable = places.iter().any(|place| switch.path.starts_with(place));
        require(single && settable, &at("suspend.path"), "write one field of spec, or an annotation or label")?;
    }
    if let Some(manages) = &rule.manages {
        manages.inventory.iter().try_for_each(|inventory| reference(inventory, &at("manages.inventory")))?;
        manages.helm_storage_namespace.iter().try_for_each(|p| path(p, &at("manages.helmStorageNamespace")))?;
        manages.label_from.iter().try_for_each(|p| path(p, &at("manages.labelFrom")))?;
        predicate(Some(&manages.remote_when), &at("manages.remoteWhen"))?;
        predicate(Some(&manages.prunes_when), &at("manages.prunesWhen"))?;
        predicate(Some(&manages.spares), &at("manages.spares"))?;
        predicate(Some(&manages.may_spare), &at("manages.maySpare"))?;
    }
    Ok(())
}

fn kind_pattern(pattern: &KindPattern, field: &str) -> Checked {
    let narrow = pattern.group.as_deref().is_some_and(is_specific) || pattern.category.is_some();
    require(narrow || !pattern.kinds.is_empty(), field, "would match every kind: write a group, kinds or a category")
}

fn path(text: &str, field: &str) -> Checked {
    require(segments(text).is_some(), field, "write a path such as spec.items[].name or metadata.labels[a.b/c]")
}

fn reference(reference: &Reference, field: &str) -> Checked {
    path(&reference.path, &format!("{field}.path"))?;
    predicate(reference.deletes_when.as_ref(), &format!("{field}.deletesWhen"))?;
    predicate(reference.when.as_ref(), &format!("{field}.when"))
}

fn predicate(predicate: Option<&Predicate>, field: &str) -> Checked {
    each(predicate.map_or(&[], Vec::as_slice), field, |tests, field| {
        each(tests, field, |test, field| {
            path(&test.path, &format!("{field}.path"))?;
            require(!test.is.is_empty() || !test.is_not.is_empty(), field, "tests nothing: write is or isNot")
        })
    })
}
