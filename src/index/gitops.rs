//! Managers: objects that apply others, and would put them back or prune them.

use super::{
    Index, Node,
    helm::{self, ReleaseName},
    labels,
    references::{self, Link},
};
use crate::{
    api::profile::Manages,
    model::builtin,
    profiles::path::{holds, values},
};

/// What a manager has applied to this cluster.
#[derive(Default)]
pub struct Applied<'a> {
    pub objects: Vec<Node<'a>>,
    /// Only their marks show it, and marks get copied.
    pub by_marks: bool,
}

pub fn applied<'a>(index: &Index<'a>, manager: Node<'a>) -> Applied<'a> {
    let Some(manages) = index.known(manager).manages else { return Applied::default() };
    if manages.by_owner {
        return Applied { objects: index.dependents(manager).to_vec(), by_marks: false };
    }
    let Some(listed) = inventory(index, manager) else { return Applied::default() };
    if !listed.is_empty() {
        return Applied { objects: listed.into_iter().filter_map(|link| link.to).collect(), by_marks: false };
    }
    let mut objects = marked_by(index, manager, manages);
    objects.retain(|&node| index.controller_of(node).is_none() && !builtin::is_plumbing(&node));
    Applied { objects, by_marks: true }
}

/// What a manager says that it applied. Nothing, if that was to another cluster.
pub fn inventory<'a>(index: &Index<'a>, manager: Node<'a>) -> Option<Vec<Link<'a>>> {
    let (manages, body) = (index.known(manager).manages?, index.body(manager));
    let is_local = !body.is_null() && !holds(&manages.remote_when, &body);
    is_local
        .then(|| manages.inventory.iter().flat_map(|rule| references::follow(index, manager, &body, rule)).collect())
}

fn marked_by<'a>(index: &Index<'a>, manager: Node<'a>, manages: &Manages) -> Vec<Node<'a>> {
    if let Some(path) = &manages.label_from {
        let label = text_at(index, manager, path).unwrap_or_default();
        return label.split_once('=').map(|(key, value)| labels::with_label(index, key, value)).unwrap_or_default();
    }
    if manages.names_helm_release {
        let namespace = helm_storage_namespace(index, manager).unwrap_or_else(|| manager.namespace.clone());
        return helm::marked(index, ReleaseName { name: &manager.name, namespace: &namespace }).into_iter().collect();
    }
    let mark = |name: &str, namespace: Option<&str>| format!("{}/{name}", namespace.unwrap_or_default());
    let mark_of = |node: Node| manages.mark_on(&node).map(|(name, namespace)| mark(name, namespace));
    let mut marks = vec![mark(&manager.name, Some(&manager.namespace)), mark(&manager.name, None)];
    marks.dedup();
    marks.iter().flat_map(|mark| index.marked(format!("manager {}", manager.kind_index), mark, mark_of)).collect()
}

/// Where a manager that makes a Helm release keeps its records.
pub fn helm_storage_namespace(index: &Index, manager: Node) -> Option<String> {
    let path = index.known(manager).manages?.helm_storage_namespace.as_ref()?;
    Some(text_at(index, manager, path).unwrap_or_else(|| manager.namespace.clone()))
}

fn text_at(index: &Index, node: Node, path: &str) -> Option<String> {
    values(&index.body(node), path).first()?.as_str().filter(|text| !text.is_empty()).map(String::from)
}

/// Whether an object in a manager's inventory is still its own. Tracking by annotation is one
/// method among several, so there only another's mark says that it is not.
pub fn is_marked_by(node: Node, manager: Node, manages: &Manages) -> bool {
    let is_it = |(name, namespace): (&str, Option<&str>)| {
        name == manager.name && namespace.is_none_or(|namespace| namespace == manager.namespace)
    };
    manages.mark_on(&node).map_or(manages.name_label.is_none(), is_it)
}

pub fn is_suspended(index: &Index, node: Node) -> bool {
    index.known(node).suspend.is_some_and(|switch| switch.is_on(&index.body(node)))
}
