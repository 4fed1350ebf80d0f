//! Helm's records, and the marks that it puts on what it installs.

use super::{Index, Node, Nodes};
use crate::{
    model::{Declared, GroupKind, Object, Release, builtin},
    profiles::path::values,
};

pub const NAME_MARK: &str = "meta.helm.sh/release-name";
pub const NAMESPACE_MARK: &str = "meta.helm.sh/release-namespace";
pub const HOOK_MARK: &str = "helm.sh/hook";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

const STORES: [GroupKind; 2] = [builtin::SECRET, builtin::CONFIG_MAP];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseName<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
}

impl std::fmt::Display for ReleaseName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the Helm release {}/{}", self.namespace, self.name)
    }
}

/// The release whose marks this object has. Marks get copied, so they prove little alone.
pub fn release_of(object: &Object) -> Option<ReleaseName<'_>> {
    Some(ReleaseName { name: object.annotations.get(NAME_MARK)?, namespace: object.annotations.get(NAMESPACE_MARK)? })
}

pub fn is_record(object: &Object) -> bool {
    object.name.starts_with("sh.helm.release.v1.") && object.labels.get("owner") == Some("helm")
}

fn is_record_of(object: &Object, name: &str) -> bool {
    is_record(object) && object.labels.get("name") == Some(name)
}

pub fn records<'a>(index: &Index<'a>, name: &str, storage_namespace: &str) -> Vec<Node<'a>> {
    let prefix = format!("sh.helm.release.v1.{name}.v");
    let mut records = Vec::new();
    for nodes in STORES.into_iter().filter_map(|kind| Some(index.nodes_in(index.kind(kind)?, storage_namespace))) {
        let named = nodes[nodes.partition_point(|node| node.name < prefix)..].iter();
        records.extend(named.take_while(|node| node.name.starts_with(&prefix)).filter(|node| is_record_of(node, name)));
    }
    records
}

/// A record of this release in whichever namespace.
pub fn any_record<'a>(index: &Index<'a>, release: ReleaseName) -> Option<Node<'a>> {
    let is_its = |&node: &Node| {
        is_record_of(&node, release.name)
            && matches!(index.release(node), Some(Ok(it)) if it.namespace == release.namespace)
    };
    index.of_any(&STORES).filter(is_its).last()
}

/// The revisions that can be read, the latest first.
pub fn revisions<'a>(index: &Index<'a>, records: &[Node<'a>]) -> Vec<&'a Release> {
    let mut revisions: Vec<_> = records.iter().filter_map(|&record| index.release(record)?.as_ref().ok()).collect();
    revisions.sort_by_key(|release| std::cmp::Reverse(release.revision));
    revisions
}

/// The object that exists under a name that a revision lists.
pub fn live<'a>(index: &Index<'a>, revision: &Release, declared: &Declared) -> Option<Node<'a>> {
    let namespace = declared.namespace.as_deref().unwrap_or(&revision.namespace);
    index.find(GroupKind::new(&declared.group, &declared.kind), namespace, &declared.name)
}

/// The objects that have a release's marks, apart from those that inherit them from an owner.
pub fn marked<'a>(index: &Index<'a>, release: ReleaseName) -> Nodes<'a> {
    let marked = index.marked("Helm".into(), &release.to_string(), |node| Some(release_of(&node)?.to_string()));
    marked.into_iter().filter(|&node| !builtin::is_plumbing(&node) && index.controller_of(node).is_none()).collect()
}

/// Whether marks alone are enough, once the records are lost. Copies are mostly in other namespaces.
pub fn marks_suffice(object: &Object, release: ReleaseName) -> bool {
    object.namespace.is_empty() || object.namespace == release.namespace
}

/// Whether something other than Helm has applied this object, which leaves any marks of Helm in place.
pub fn is_applied_by_another(index: &Index, node: Node) -> bool {
    let body = index.body(node);
    let mut appliers = values(&body, "metadata.managedFields[].manager").into_iter().filter_map(|it| it.as_str());
    !values(&body, "metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]").is_empty()
        || appliers.any(|manager| !manager.starts_with("helm"))
}

/// Of these marked objects, those that their release really installed.
pub fn confirmed<'a>(index: &Index<'a>, marked: Vec<Node<'a>>, storage_namespace: &str) -> Vec<Node<'a>> {
    let releases: std::collections::BTreeSet<_> = marked.iter().filter_map(|node| release_of(node.object)).collect();
    let mut installed = Nodes::new();
    for release in releases {
        let records = records(index, release.name, storage_namespace);
        if records.is_empty() {
            installed.extend(marked.iter().filter(|it| release_of(it) == Some(release) && marks_suffice(it, release)));
        }
        for revision in revisions(index, &records) {
            installed.extend(revision.manifest.iter().filter_map(|declared| live(index, revision, declared)));
        }
    }
    marked.into_iter().filter(|node| installed.contains(node)).collect()
}
