//! What is known about products: built-in profiles and the cluster's own.

pub mod check;
pub mod expression;
pub mod path;
mod validate;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use serde_json::Value;
pub use validate::ProfileError;

use self::expression::Expression;
use crate::{
    api::profile::{Holds, *},
    model::{GroupKind, Kind, Obj, Object, Pairs},
    text::fits,
};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("builtin/", $name, ".yaml")))),*] };
}

static BUILT_IN: LazyLock<BTreeMap<String, Arc<ProfileSpec>>> = LazyLock::new(|| {
    let files = embedded![
        "ack",
        "addon-manager",
        "argo-cd",
        "aws-load-balancer-controller",
        "calico",
        "cert-manager",
        "cilium",
        "cloudnative-pg",
        "cluster-api",
        "crossplane",
        "external-dns",
        "external-secrets",
        "fleet",
        "flux",
        "flux-operator",
        "gatekeeper",
        "istio",
        "k3s",
        "kapp-controller",
        "karpenter",
        "keda",
        "knative-serving",
        "kyverno",
        "linkerd",
        "longhorn",
        "olm",
        "olm-v1",
        "prometheus-operator",
        "rook-ceph",
        "strimzi",
        "tofu-controller",
        "velero",
        "volume-snapshots",
    ];
    let parse = |yaml| serde_saphyr::from_str::<TeardownProfile>(yaml).expect("a test reads every built-in profile");
    files.into_iter().map(|(name, yaml)| (name.to_owned(), Arc::new(parse(yaml).spec))).collect()
});

/// The profiles in force. One in the cluster replaces the built-in one of its name.
#[derive(Clone)]
pub struct Catalog {
    profiles: BTreeMap<String, Arc<ProfileSpec>>,
    /// The cluster's profiles that cannot be used.
    pub faulty: Vec<(Obj, ProfileError)>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self { profiles: BUILT_IN.clone(), faulty: Vec::new() }
    }
}

/// All that the profiles say about one kind.
#[derive(Default)]
pub struct Knowledge<'a> {
    pub profiles: Vec<(&'a str, &'a ProfileSpec)>,
    pub controller: Option<&'a str>,
    pub suspend: Option<&'a Switch>,
    pub source: bool,
    pub installs: bool,
    pub stops_by_deletion: bool,
    pub goes_after_stop: bool,
    /// Each with the name of its profile.
    pub edits: Vec<(&'a str, &'a Edit)>,
    pub holds: Vec<&'a Holds>,
    pub cleanup_when: Option<&'a Predicate>,
    pub cleans_up_unasked: Vec<&'a Predicate>,
    pub controller_runs_elsewhere: bool,
    pub may_delete_labelled: Option<&'a Labels>,
    pub deletes_labelled: Option<&'a Labels>,
    pub references: Vec<&'a Reference>,
    pub goes_before: Vec<&'a KindPattern>,
    pub restore_status: Option<&'a [String]>,
    pub not_restored: Option<&'a NotRestored>,
    pub generation_annotation: Option<&'a str>,
    pub manages: Option<&'a Manages>,
}

impl Catalog {
    /// Adds `TeardownProfile` objects to the built-in profiles.
    pub fn with(objects: &[Obj]) -> Self {
        let mut catalog = Self::default();
        for object in objects {
            match parse(object) {
                Ok(profile) => drop(catalog.profiles.insert(object.name.clone(), Arc::new(profile))),
                Err(error) => catalog.faulty.push((object.clone(), error)),
            }
        }
        catalog
    }

    pub fn get(&self, name: &str) -> Option<&ProfileSpec> {
        self.profiles.get(name).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &ProfileSpec)> {
        self.profiles.iter().map(|(name, profile)| (name.as_str(), profile.as_ref()))
    }

    /// All that the profiles say, in which to look for a word.
    pub fn text(&self) -> String {
        serde_json::json!(self.profiles).to_string()
    }

    /// The mark of a manager that cannot be suspended, if the object has one.
    pub fn mark_on(&self, object: &Object) -> Option<&ManagerMark> {
        self.iter().flat_map(|(_, profile)| &profile.manager_marks).find(|mark| mark.is_on(object))
    }

    pub fn about(&self, kind: &Kind) -> Knowledge<'_> {
        let mut known = Knowledge::default();
        for (name, profile) in self.iter() {
            let rules: Vec<_> = profile.kinds.iter().filter(|rule| rule.matches.matches(kind)).collect();
            if !rules.is_empty() || profile.install.has_group(&kind.group) {
                known.profiles.push((name, profile));
            }
            for rule in rules {
                known.controller = known.controller.or(rule.controller.as_deref());
                known.suspend = known.suspend.or(rule.suspend.as_ref());
                known.source |= rule.source;
                known.installs |= rule.installs;
                known.stops_by_deletion |= rule.stops_by_deletion;
                known.holds.extend(&rule.holds);
                known.goes_after_stop |= rule.goes_after_stop;
                known.edits.extend(rule.edits.iter().map(|edit| (name, edit)));
                known.cleanup_when = known.cleanup_when.or(rule.cleanup_when.as_ref());
                if !rule.cleans_up_unasked.is_empty() {
                    known.cleans_up_unasked.push(&rule.cleans_up_unasked);
                }
                known.controller_runs_elsewhere |= rule.controller_runs_elsewhere;
                known.may_delete_labelled = known.may_delete_labelled.or(rule.may_delete_labelled.as_ref());
                known.deletes_labelled = known.deletes_labelled.or(rule.deletes_labelled.as_ref());
                known.references.extend(&rule.references);
                known.goes_before.extend(&rule.goes_before);
                known.restore_status = known.restore_status.or(rule.restore_status.as_deref());
                known.not_restored = known.not_restored.or(rule.not_restored.as_ref());
                known.generation_annotation = known.generation_annotation.or(rule.generation_annotation.as_deref());
                known.manages = known.manages.or(rule.manages.as_ref());
            }
        }
        known
    }

    /// The ways in which managers mark what they apply.
    pub fn managers(&self) -> impl Iterator<Item = &Manages> {
        self.iter().flat_map(|(_, profile)| &profile.kinds).filter_map(|rule| rule.manages.as_ref())
    }

    /// Whether some GitOps tool has marked this object as its own.
    pub fn is_managed(&self, object: &Object) -> bool {
        self.managers().any(|manages| manages.mark_on(object).is_some())
    }
}

fn parse(object: &Object) -> Result<ProfileSpec, ProfileError> {
    let body: Value = object.parse().unwrap_or_default();
    let profile = serde_path_to_error::deserialize(&body["spec"]).map_err(|error| ProfileError {
        field: format!("spec.{}", error.path()),
        problem: error.inner().to_string(),
    })?;
    validate::validate(&profile)?;
    Ok(profile)
}

/// Whether a value fits a pattern in which `$namespace` stands for the install namespace.
fn fits_in(pattern: &str, value: &str, namespace: Option<&str>) -> bool {
    match (pattern.contains("$namespace"), namespace) {
        (false, _) => fits(pattern, value),
        (true, Some(namespace)) => fits(&pattern.replace("$namespace", namespace), value),
        (true, None) => false,
    }
}

pub fn has_labels(labels: &Pairs, wanted: &Labels, namespace: Option<&str>) -> bool {
    wanted.iter().all(|(key, pattern)| labels.get(key).is_some_and(|value| fits_in(pattern, value, namespace)))
}

impl Install {
    pub fn has_group(&self, group: &str) -> bool {
        self.api_groups.iter().any(|pattern| fits(pattern, group))
    }

    pub fn selects(&self, object: &Object, namespace: Option<&str>) -> bool {
        self.selectors.iter().any(|labels| has_labels(&object.labels, labels, namespace))
    }
}

impl ObjectPattern {
    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::new(&self.group, &self.kind)
    }

    /// `namespace` stands for `$namespace`; it does not limit where the object is.
    pub fn matches(&self, object: &Object, namespace: Option<&str>) -> bool {
        object.is(self.group_kind())
            && self.namespace.as_ref().is_none_or(|pattern| fits_in(pattern, &object.namespace, namespace))
            && self.name.as_ref().is_none_or(|pattern| fits_in(pattern, &object.name, namespace))
            && has_labels(&object.labels, &self.labels, namespace)
    }
}

impl KindPattern {
    pub fn matches(&self, kind: &Kind) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&kind.kind))
            && self.category.as_ref().is_none_or(|category| kind.categories.contains(category))
            && self.group.as_ref().is_none_or(|pattern| fits(pattern, &kind.group))
    }
}

impl Precondition {
    pub const OF_REQUEST: [&str; 2] = ["request", "installNamespace"];
    pub const OF_OBJECT: [&str; 4] = ["self", "goes", "request", "installNamespace"];
}

impl Edit {
    /// Which objects of its kinds it is for.
    pub fn filter(&self) -> impl Fn(&Value) -> Result<bool, String> {
        let when = self.when.as_ref().map(|source| Expression::compile(source, &["self"]));
        move |body| {
            when.as_ref().map_or(Ok(true), |when| when.as_ref().map_err(String::clone)?.holds(&[("self", body)]))
        }
    }

    /// The patch that makes an object harmless which has this edit.
    pub fn disarming(&self) -> Value {
        fn without(set: &Value) -> Value {
            set.as_object().map_or(Value::Null, |all| all.iter().map(|(key, it)| (key.clone(), without(it))).collect())
        }
        self.disarm.clone().unwrap_or_else(|| without(&self.set))
    }
}

impl ManagerMark {
    pub fn is_on(&self, object: &Object) -> bool {
        let marks = if self.place == MarkPlace::Label { &object.labels } else { &object.annotations };
        marks.get(&self.key).is_some_and(|value| self.values.iter().any(|pattern| fits(pattern, value)))
            && !path::holds(&self.unless, &object.outline())
    }
}

impl Manages {
    /// The name, and the namespace if given, of the manager that marked this object.
    pub fn mark_on<'o>(&self, object: &'o Object) -> Option<(&'o str, Option<&'o str>)> {
        if let Some(tracking) = self.tracking_annotation.as_ref().and_then(|key| object.annotations.get(key)) {
            let mut parts = tracking.splitn(3, ':');
            let (manager, address) = (parts.next()?, parts.nth(1));
            // An annotation that ends in another object's namespace/name was copied from that object.
            let is_copy = address.and_then(|address| address.split_once('/')).is_some_and(|(namespace, name)| {
                name != object.name || (object.kind.namespaced && namespace != object.namespace)
            });
            let manager = manager.split_once('_').map_or((manager, None), |(namespace, name)| (name, Some(namespace)));
            return (!is_copy).then_some(manager);
        }
        let label = |key: &Option<String>| object.labels.get(key.as_ref()?);
        Some((label(&self.name_label)?, label(&self.namespace_label)))
    }
}

#[cfg(test)]
mod tests;
