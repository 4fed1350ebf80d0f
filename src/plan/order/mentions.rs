//! Uses that show in no reference: a cloud's identifier in a spec, or a name in a storage class.

use std::collections::HashMap;

use serde_json::Value;

use super::linker::Linker;
use crate::{
    index::{Node, Nodes, references, volumes},
    model::builtin,
    plan::{decide::Fates, step::Priority},
};

/// A shorter text could be the same by chance.
const LEAST_IDENTIFIER: usize = 12;

/// A pool or a subnet cannot go while it is in use, so it must not be in an earlier tier than its users.
pub fn link<'a>(fates: &Fates<'a>, linker: &mut Linker<'a>) {
    let (index, held) = (fates.index, held_resources(fates));
    let (mut by_identifier, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    let bodies: Vec<_> = held.iter().map(|&node| (node, index.body(node))).collect();
    for (node, body) in &bodies {
        by_identifier.extend(identifiers(*node, body).into_iter().map(|it| (it, *node)));
        by_name.entry(&*node.object.name).or_default().push(*node);
    }
    for (user, body) in bodies.iter().filter(|_| !by_identifier.is_empty()) {
        for &used in texts(&body["spec"]).into_iter().filter_map(|(_, text)| by_identifier.get(text)) {
            linker.before(*user, used, Priority::Tidy);
        }
    }
    for claim in index.of(builtin::CLAIM).filter(|&claim| !held.is_empty() && fates.goes(claim)) {
        let name = index.body(claim)["spec"]["storageClassName"].as_str().unwrap_or_default().to_owned();
        let Some(class) = index.find(builtin::STORAGE_CLASS, "", &name).map(|class| index.body(class)) else {
            continue;
        };
        for &pool in texts(&class["parameters"]).into_iter().filter_map(|(_, text)| by_name.get(text)).flatten() {
            for user in [claim].into_iter().chain(volumes::of_claim(index, claim)) {
                linker.before(user, pool, Priority::Tidy);
            }
        }
    }
}

fn held_resources<'a>(fates: &Fates<'a>) -> Vec<Node<'a>> {
    let resources = fates.with_role(|role| role.is_resource()).into_iter();
    resources.filter(|&node| fates.index.is_custom(node) && node.is_held()).collect()
}

/// What its status says that it is called outside.
fn identifiers<'b>(node: Node, body: &'b Value) -> Vec<&'b str> {
    let own = ["id".into(), "arn".into(), format!("{}id", node.kind.kind)];
    let found = texts(&body["status"]).into_iter().filter(|(key, _)| own.iter().any(|it| it.eq_ignore_ascii_case(key)));
    found.map(|(_, text)| text).filter(|text| text.len() >= LEAST_IDENTIFIER).collect()
}

/// Every string, with the key that it is under.
fn texts(value: &Value) -> Vec<(&str, &str)> {
    let (mut pending, mut found) = (vec![("", value)], Vec::new());
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::String(text) => found.push((key, &**text)),
            Value::Array(items) => pending.extend(items.iter().map(|item| (key, item))),
            Value::Object(fields) => pending.extend(fields.iter().map(|(key, field)| (&**key, field))),
            _ => {}
        }
    }
    found
}

/// The objects that go, and give a ServiceAccount its rights in a cloud.
#[derive(Default)]
pub struct Identities<'a> {
    by_status: HashMap<String, Vec<Node<'a>>>,
    by_account: HashMap<(String, String), Vec<Node<'a>>>,
    /// For each, those that refer to it, as a policy's attachment does to a role.
    attached: HashMap<Node<'a>, Vec<Node<'a>>>,
}

impl<'a> Identities<'a> {
    pub fn new(fates: &Fates<'a>) -> Self {
        let (mut found, mut mentions) = (Self::default(), Vec::new());
        for node in held_resources(fates) {
            let body = fates.index.body(node);
            let (spec, status) = (texts(&body["spec"]), texts(&body["status"]));
            for (_, text) in status.into_iter().filter(|(_, it)| it.len() >= LEAST_IDENTIFIER && !it.contains(' ')) {
                found.by_status.entry(text.into()).or_default().push(node);
            }
            let under = |wanted| spec.iter().find(|(key, _)| *key == wanted).map(|(_, text)| text.to_string());
            if let Some(account) = under("namespace").zip(under("serviceAccount")) {
                found.by_account.entry(account).or_default().push(node);
            }
            mentions.extend(Self::used_by(fates, node).into_iter().map(|used| (used, node)));
        }
        mentions.into_iter().for_each(|(used, user)| found.attached.entry(used).or_default().push(user));
        found
    }

    fn used_by(fates: &Fates<'a>, node: Node<'a>) -> Vec<Node<'a>> {
        let links = references::all(fates.index, node, &fates.operator.kinds).into_iter();
        // Not a provider's settings, to which every object refers.
        let is_identity = |it: &Node| it.kind.group == node.kind.group || !fates.index.known(*it).holds.is_empty();
        links.filter_map(|link| link.to).filter(is_identity).collect()
    }

    /// Those that report what it is annotated with, or name it; what those use; and what is attached to any of them.
    pub fn of(&self, fates: &Fates<'a>, account: Node<'a>) -> Nodes<'a> {
        let annotated = account.annotations.iter().filter_map(|(_, text)| self.by_status.get(text));
        let naming = self.by_account.get(&(account.namespace.clone(), account.name.clone()));
        let mut found: Nodes = annotated.chain(naming).flatten().copied().collect();
        found.extend(found.iter().flat_map(|&it| Self::used_by(fates, it)).collect::<Vec<_>>());
        found.extend(found.iter().filter_map(|it| self.attached.get(it)).flatten().collect::<Vec<_>>());
        found.retain(|&it| fates.goes(it));
        found
    }
}
