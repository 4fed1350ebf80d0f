//! Which objects an object refers to: as profiles say, or by the conventions that CRDs share.

use serde_json::Value;

use super::{
    scope::Scope,
    view::{KindView, Node},
};
use crate::{
    api::profile::Reference,
    model::group_of,
    profiles::path::{holds, values},
    text::{among_words, fits},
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
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        let kind = self.kind.as_deref().unwrap_or("object");
        f.write_str(among_words(&format!("{kind} {}{slash}{} ", self.namespace, self.name)).trim_end())
    }
}

impl<'a> Scope<'a> {
    /// Follows those of the kind's declared references that `wanted` accepts.
    pub fn links(&self, node: Node<'a>, wanted: impl Fn(&Reference) -> bool) -> Vec<Link<'a>> {
        let rules: Vec<_> = self.view.known(node).references.iter().copied().filter(|rule| wanted(rule)).collect();
        let in_metadata = |rule: &&Reference| rule.path.starts_with("metadata.") && rule.when.is_none();
        if rules.is_empty() {
            return Vec::new();
        }
        let body = if rules.iter().all(in_metadata) { node.outline() } else { self.view.body(node) };
        rules.into_iter().flat_map(|rule| self.follow(node, &body, rule)).collect()
    }

    /// Every reference: the declared ones, or else guesses.
    pub fn all_links(&self, node: Node<'a>) -> Vec<Link<'a>> {
        if !self.view.known(node).references.is_empty() {
            return self.links(node, |_| true);
        }
        let mut links = Vec::new();
        if self.view.is_custom(node) {
            self.guess(node, "", &self.view.body(node)["spec"], &mut links);
        }
        links
    }

    pub fn follow(&self, node: Node<'a>, body: &Value, rule: &'a Reference) -> Vec<Link<'a>> {
        if body.is_null() || rule.when.as_ref().is_some_and(|when| !holds(when, body)) {
            return Vec::new();
        }
        let default = rule.default.clone().map(Value::String);
        let mut found = values(body, &rule.path);
        found.retain(|value| *value != "");
        found.extend(default.as_ref().filter(|_| found.is_empty()));
        let link = |value: &Value| {
            let mut address = Address::parse(value, &node.namespace)?;
            address.group = address.group.or_else(|| rule.group.clone());
            address.kind = address.kind.or_else(|| rule.kind.clone());
            let link = self.resolve(node, address)?;
            Some(Link { rule: Some(rule), needed: rule.needed && value["optional"] != true, ..link })
        };
        found.into_iter().filter_map(link).collect()
    }

    /// Of several groups with the kind, the one most like the referrer's own is meant.
    fn resolve(&self, from: Node<'a>, mut address: Address) -> Option<Link<'a>> {
        let in_group = |kind: &&KindView| address.group.as_ref().is_none_or(|g| fits(g, &kind.listing.kind.group));
        let likeness = |kind: &&KindView| {
            let theirs = &kind.listing.kind.group;
            let shared = theirs.rsplit('.').zip(from.kind.group.rsplit('.')).take_while(|(a, b)| a == b).count();
            (theirs.is_empty() && address.group.is_none(), shared, std::cmp::Reverse(theirs.len()))
        };
        let kind = self.view.kinds_named(address.kind.as_ref()?).filter(in_group).max_by_key(likeness);
        let to = kind.and_then(|kind| self.view.find_in(kind, &address.namespace, &address.name));
        let group_is_stale = || address.group.as_ref().is_some_and(|group| self.view.snapshot.is_stale(group));
        let is_missing =
            to.is_none() && kind.map_or_else(|| !group_is_stale(), |k| k.listing.covers(&address.namespace));
        if let Some(kind) = kind.map(|kind| &kind.listing.kind) {
            address.group = Some(kind.group.clone());
            if !kind.namespaced {
                address.namespace.clear();
            }
        }
        let (missing, unseen) =
            if is_missing { (Some(address), None) } else { (None, to.is_none().then_some(address)) };
        Some(Link { to, missing, unseen, ..Link::default() })
    }

    /// Looks for `fooRef: {name}`, `fooRefs: [..]`, `fooName: x` and `fooSecret: x`.
    fn guess(&self, node: Node<'a>, key: &str, value: &Value, links: &mut Vec<Link<'a>>) {
        if let Some(items) = value.as_array() {
            return items.iter().for_each(|item| self.guess(node, key, item, links));
        }
        let is_ref = |suffix: &&str| key.ends_with(suffix) || key.eq_ignore_ascii_case(suffix);
        let explicit = ["Ref", "Refs", "Reference", "References", "dependsOn"].into_iter().find(is_ref);
        let suffix = explicit.or(["Name"].into_iter().find(|suffix| key.ends_with(suffix))).unwrap_or_default();
        let stem = key[..key.len() - suffix.len()].to_lowercase();
        let is_secret = stem.ends_with("secret") || stem.ends_with("secretkey");
        if (!suffix.is_empty() || is_secret)
            && let Some(address) = Address::parse(value, &node.namespace)
        {
            self.guess_kind(node, address, &stem, explicit.is_some(), links);
        } else {
            value.as_object().into_iter().flatten().for_each(|(key, field)| self.guess(node, key, field, links));
        }
    }

    fn guess_kind(&self, node: Node<'a>, address: Address, stem: &str, explicit: bool, links: &mut Vec<Link<'a>>) {
        if address.kind.is_some() {
            return links.extend(self.resolve(node, address));
        }
        let stem = stem.strip_suffix("key").unwrap_or(stem);
        let built_in = [("secret", "Secret"), ("configmap", "ConfigMap"), ("serviceaccount", "ServiceAccount")];
        if let Some((_, kind)) = built_in.into_iter().find(|(ending, _)| stem.ends_with(ending)) {
            return links.extend(self.resolve(node, Address { kind: Some(kind.into()), ..address }));
        }
        let related = |&&(group, _): &&(&str, &str)| self.kinds.contains(&node.kind.name()) || group == node.kind.group;
        let own_group = self.view.kinds_in(&node.kind.group).iter().map(|kind| kind.listing.kind.name());
        let mut kinds: Vec<_> = self.kinds.iter().filter(related).copied().chain(own_group).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let sounds_like = |kind: &&(&str, &str)| {
            let kind = kind.1.to_lowercase();
            !stem.is_empty() && (kind.ends_with(stem) || stem.ends_with(&kind))
        };
        let existing = |kind: &(&str, &str)| self.view.find(*kind, &address.namespace, &address.name);
        let likely: Vec<_> = kinds.iter().filter(sounds_like).copied().collect();
        if let [(group, kind)] = likely[..] {
            let (group, kind) = (Some(group.to_owned()), Some(kind.to_owned()));
            return links.extend(self.resolve(node, Address { group, kind, ..address }));
        }
        let candidates = if likely.is_empty() && explicit { &kinds } else { &likely };
        let found = candidates.iter().filter_map(existing);
        links.extend(found.map(|to| Link { to: Some(to), ..Link::default() }));
    }
}
