//! Which objects an object refers to: as profiles say, or by the conventions that CRDs share.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Index, IndexedKind, Node, Nodes, labels};
use crate::{
    api::{
        is_part_of_teardown,
        profile::{Labels, Reference},
    },
    model::{GroupKind, Subject, builtin, group_of},
    profiles::{
        has_labels,
        path::{holds, values},
    },
    text::fits,
};

/// One reference out of an object.
#[derive(Default)]
pub struct Link<'a> {
    pub to: Option<Node<'a>>,
    /// Absent for a guess.
    pub rule: Option<&'a Reference>,
    pub needed: bool,
    /// Set if the referent is known not to exist.
    pub missing: Option<Address>,
    /// Set if the referent cannot be read, and so may exist.
    pub unseen: Option<Address>,
}

#[derive(Default)]
pub struct Address {
    /// A pattern.
    pub group: Option<String>,
    pub kind: Option<String>,
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn group_kind(&self) -> Option<GroupKind<'_>> {
        Some(GroupKind::new(self.group.as_deref()?, self.kind.as_deref()?))
    }

    fn parse(value: &Value, namespace: &str) -> Option<Self> {
        // Some write the type beside the name: `{kind, fooRef: {name}}`.
        let mut inner = value.as_object().filter(|fields| fields.contains_key("kind")).into_iter().flatten();
        let inner = inner.find(|(key, _)| key.ends_with("Ref") && value["name"].is_null()).map(|(_, inner)| inner);
        let field = |key: &str| value[key].as_str().or_else(|| inner?[key].as_str()).map(String::from);
        let address = match value.as_str() {
            Some(text) => Self::parse_text(text, namespace),
            None => Self {
                group: field("group").or(field("apiGroup")).or(field("apiVersion").map(|v| group_of(&v).into())),
                kind: field("kind").filter(|kind| !kind.is_empty()),
                namespace: field("namespace").filter(|given| !given.is_empty()).unwrap_or_else(|| namespace.into()),
                name: field("name").or(field("secretName"))?,
            },
        };
        (!address.name.is_empty()).then_some(address)
    }

    fn parse_text(text: &str, namespace: &str) -> Self {
        // An inventory's namespace_name_group_Kind, in which a colon of the name is written __.
        if let Some((namespace, rest)) = text.split_once('_')
            && let [kind, group, name] = rest.rsplitn(3, '_').collect::<Vec<_>>()[..]
        {
            let (group, kind) = (Some(group.into()), Some(kind.into()));
            return Self { group, kind, namespace: namespace.into(), name: name.replace("__", ":") };
        }
        let (namespace, name) = text.split_once('/').unwrap_or((namespace, text));
        Self { namespace: namespace.into(), name: name.into(), ..Self::default() }
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = self.kind.as_deref().unwrap_or("object");
        Subject { kind, namespace: &self.namespace, name: &self.name }.fmt(f)
    }
}

/// Follows those of the kind's declared references that `wanted` accepts.
pub fn declared<'a>(index: &Index<'a>, node: Node<'a>, wanted: impl Fn(&Reference) -> bool) -> Vec<Link<'a>> {
    let rules: Vec<_> = index.known(node).references.iter().copied().filter(|rule| wanted(rule)).collect();
    if rules.is_empty() {
        return Vec::new();
    }
    let in_metadata = |rule: &&Reference| rule.path.starts_with("metadata.") && rule.when.is_none();
    let body = if rules.iter().all(in_metadata) { node.outline() } else { index.body(node) };
    rules.into_iter().flat_map(|rule| follow(index, node, &body, rule)).collect()
}

/// Every reference: the declared ones, or else guesses. `related` are the kinds of the same product.
pub fn all<'a>(index: &Index<'a>, node: Node<'a>, related: &BTreeSet<GroupKind<'a>>) -> Vec<Link<'a>> {
    if !index.known(node).references.is_empty() {
        return declared(index, node, |_| true);
    }
    let mut guesser = Guesser { index, node, related, links: Vec::new() };
    if index.is_custom(node) {
        guesser.visit("", &index.body(node)["spec"]);
    }
    guesser.links
}

pub fn follow<'a>(index: &Index<'a>, node: Node<'a>, body: &Value, rule: &'a Reference) -> Vec<Link<'a>> {
    if body.is_null() || rule.when.as_ref().is_some_and(|when| !holds(when, body)) {
        return Vec::new();
    }
    let default = rule.default.clone().map(Value::String);
    let mut found = values(body, &rule.path);
    found.retain(|value| *value != "");
    if found.is_empty() {
        found.extend(&default);
    }
    let link = |value: &Value| {
        let mut address = Address::parse(value, &node.namespace)?;
        address.group = address.group.or_else(|| rule.group.clone());
        address.kind = address.kind.or_else(|| rule.kind.clone());
        let link = resolve(index, node, address)?;
        Some(Link { rule: Some(rule), needed: rule.needed && value["optional"] != true, ..link })
    };
    found.into_iter().filter_map(link).collect()
}

/// Of several groups with the kind, the one most like the referrer's own is meant.
fn resolve<'a>(index: &Index<'a>, from: Node<'a>, mut address: Address) -> Option<Link<'a>> {
    let in_group = |kind: &&IndexedKind| address.group.as_ref().is_none_or(|g| fits(g, &kind.definition().group));
    let likeness = |kind: &&IndexedKind| {
        let theirs = &kind.definition().group;
        let shared = theirs.rsplit('.').zip(from.kind.group.rsplit('.')).take_while(|(a, b)| a == b).count();
        (theirs.is_empty() && address.group.is_none(), shared, std::cmp::Reverse(theirs.len()))
    };
    let kind = index.kinds_named(address.kind.as_ref()?).filter(in_group).max_by_key(likeness);
    let kind = kind.or_else(|| index.kind(address.group_kind()?));
    if let Some(to) = kind.and_then(|kind| index.find_in(kind, &address.namespace, &address.name)) {
        return Some(Link { to: Some(to), ..Link::default() });
    }
    let is_missing = match kind {
        Some(kind) => kind.listing.covers(&address.namespace),
        None => !address.group.as_ref().is_some_and(|group| index.snapshot.is_stale(group)),
    };
    if let Some(kind) = kind.map(IndexedKind::definition) {
        address.group = Some(kind.group.clone());
        if !kind.namespaced {
            address.namespace.clear();
        }
    }
    let (missing, unseen) = if is_missing { (Some(address), None) } else { (None, Some(address)) };
    Some(Link { missing, unseen, ..Link::default() })
}

/// Looks for `fooRef: {name}`, `fooRefs: [..]`, `fooName: x` and `fooSecret: x`.
struct Guesser<'g, 'a> {
    index: &'g Index<'a>,
    node: Node<'a>,
    related: &'g BTreeSet<GroupKind<'a>>,
    links: Vec<Link<'a>>,
}

impl<'a> Guesser<'_, 'a> {
    fn visit(&mut self, key: &str, value: &Value) {
        if let Some(items) = value.as_array() {
            return items.iter().for_each(|item| self.visit(key, item));
        }
        let is_ref = |suffix: &&str| key.ends_with(suffix) || key.eq_ignore_ascii_case(suffix);
        let explicit = ["Ref", "Refs", "Reference", "References", "dependsOn"].into_iter().find(is_ref);
        let suffix = explicit.or(["Name"].into_iter().find(|suffix| key.ends_with(suffix))).unwrap_or_default();
        let stem = key[..key.len() - suffix.len()].to_lowercase();
        let is_secret = stem.ends_with("secret") || stem.ends_with("secretkey");
        if (!suffix.is_empty() || is_secret)
            && let Some(address) = Address::parse(value, &self.node.namespace)
        {
            let links = self.guess_kind(address, &stem, explicit.is_some());
            self.links.extend(links);
        } else {
            value.as_object().into_iter().flatten().for_each(|(key, field)| self.visit(key, field));
        }
    }

    fn guess_kind(&self, address: Address, stem: &str, is_explicit: bool) -> Vec<Link<'a>> {
        let Self { index, node, related, .. } = *self;
        let resolved = |address| Vec::from_iter(resolve(index, node, address));
        if address.kind.is_some() {
            return resolved(address);
        }
        let stem = stem.strip_suffix("key").unwrap_or(stem);
        let built_in = [("secret", "Secret"), ("configmap", "ConfigMap"), ("serviceaccount", "ServiceAccount")];
        if let Some((_, kind)) = built_in.into_iter().find(|(ending, _)| stem.ends_with(ending)) {
            return resolved(Address { kind: Some(kind.into()), ..address });
        }
        let own_group = index.kinds_in(&node.kind.group).iter().map(|kind| kind.definition().group_kind());
        let mut kinds: BTreeSet<_> = own_group.collect();
        if related.contains(&node.object.kind.group_kind()) {
            kinds.extend(related);
        }
        let sounds_like = |name: &&GroupKind| {
            let kind = name.kind.to_lowercase();
            !stem.is_empty() && (kind.ends_with(stem) || stem.ends_with(&kind))
        };
        let mut candidates: Vec<_> = kinds.iter().filter(sounds_like).collect();
        if let [only] = candidates[..] {
            return resolved(Address { group: Some(only.group.into()), kind: Some(only.kind.into()), ..address });
        }
        if candidates.is_empty() && is_explicit {
            candidates.extend(&kinds);
        }
        let found = candidates.into_iter().filter_map(|&kind| index.find(kind, &address.namespace, &address.name));
        found.map(|to| Link { to: Some(to), ..Link::default() }).collect()
    }
}

/// What profiles tie to these objects, and to those in turn.
pub fn companions<'a>(index: &Index<'a>, anchors: &Nodes<'a>, install_namespace: Option<&str>) -> Nodes<'a> {
    if anchors.is_empty() {
        return Nodes::new();
    }
    let mut followers = Vec::new();
    for kind in index.kinds().iter().filter(|kind| kind.known.references.iter().any(|rule| rule.follows)) {
        for node in index.nodes_of(kind).filter(|node| !anchors.contains(node)) {
            followers.extend(followed(index, node).into_iter().map(|to| (node, to)));
        }
    }
    let taken = |link: Link<'a>| {
        let labels = link.rule?.takes.as_ref()?;
        link.to.filter(|to| has_labels(&to.labels, labels, install_namespace))
    };
    let (mut found, mut pending): (_, Vec<_>) = (Nodes::new(), anchors.iter().copied().collect());
    while !pending.is_empty() {
        let links = pending.into_iter().flat_map(|node| declared(index, node, |rule| rule.takes.is_some()));
        let following = followers.iter().filter(|(_, to)| anchors.contains(to) || found.contains(to));
        pending = links.filter_map(taken).chain(following.map(|&(node, _)| node)).collect();
        pending.retain(|&node| !anchors.contains(&node) && !is_part_of_teardown(&node) && found.insert(node));
    }
    found
}

/// The objects with which a profile says that this one goes.
pub fn followed<'a>(index: &Index<'a>, node: Node<'a>) -> Vec<Node<'a>> {
    declared(index, node, |rule| rule.follows).into_iter().filter_map(|link| link.to).collect()
}

/// What a profile says that this object's cleanup deletes, though it does not own it.
pub fn deleted_by_cleanup<'a>(index: &Index<'a>, node: Node<'a>) -> Vec<Node<'a>> {
    let deleted = |link: Link<'a>| {
        let when = link.rule?.deletes_when.as_ref()?;
        let is_in_body = when.iter().flatten().any(|test| test.path.starts_with("spec."));
        link.to.filter(|&to| holds(when, &if is_in_body { index.body(to) } else { to.outline() }))
    };
    let referents = declared(index, node, |rule| rule.deletes_when.is_some()).into_iter().filter_map(deleted);
    let mut labelled = labelled_for(index, node, index.known(node).deletes_labelled);
    labelled.retain(|it| {
        it.is_any(&[builtin::CLUSTER_ROLE, builtin::CLUSTER_ROLE_BINDING]) || it.is_any(&builtin::WEBHOOKS)
    });
    referents.chain(labelled).collect()
}

/// What a profile says that this object's controller may delete on seeing it go.
pub fn at_risk_from_cleanup<'a>(index: &Index<'a>, node: Node<'a>) -> Vec<Node<'a>> {
    labelled_for(index, node, index.known(node).may_delete_labelled)
}

fn labelled_for<'a>(index: &Index<'a>, node: Node<'a>, labels: Option<&Labels>) -> Vec<Node<'a>> {
    let filled = |value: &str| value.replace("$namespace", &node.namespace).replace("$name", &node.name);
    let labels: Vec<_> = labels.into_iter().flatten().map(|(key, value)| (key, filled(value))).collect();
    let Some((key, value)) = labels.first() else { return Vec::new() };
    let mut found = labels::with_label(index, key, value);
    found.retain(|it| labels.iter().all(|(key, value)| it.labels.get(key) == Some(value)));
    found
}
