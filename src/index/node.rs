use std::{
    cmp::Ordering,
    collections::BTreeSet,
    hash::{Hash, Hasher},
    ops::Deref,
};

use crate::model::{Obj, Object};

/// One object. Nodes are ordered by group, kind, namespace and name, whatever order the cluster
/// listed them in.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub(super) id: u32,
    pub(super) kind_index: u32,
    pub object: &'a Obj,
}

pub type Nodes<'a> = BTreeSet<Node<'a>>;

impl Deref for Node<'_> {
    type Target = Object;
    fn deref(&self) -> &Object {
        self.object
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node<'_> {}

impl PartialOrd for Node<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.object.fmt(f)
    }
}
