//! The part of a cluster that is read again, between two listings of all of it.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{GroupKind, Kind, Listing};

/// About this many objects cost as much to list as one more call does.
const OBJECTS_PER_CALL: usize = 200;

#[derive(Default, Debug)]
pub struct Focus {
    /// By group and kind, the namespaces. The empty one stands for all.
    kinds: BTreeMap<(String, String), BTreeSet<String>>,
    /// Those in which every kind is read.
    namespaces: BTreeSet<String>,
}

pub enum Extent<'a> {
    Nothing,
    Within(BTreeSet<&'a str>),
    Whole,
}

impl Focus {
    pub fn add(&mut self, kind: GroupKind, namespace: &str) {
        self.kinds.entry((kind.group.into(), kind.kind.into())).or_default().insert(namespace.into());
    }

    pub fn add_namespace(&mut self, name: &str) {
        self.namespaces.insert(name.into());
    }

    /// How much of a kind to read, given what was read of it last.
    pub fn extent(&self, kind: &Kind, known: Option<&Listing>) -> Extent<'_> {
        let Some(known) = known.filter(|known| known.error.is_none()) else { return Extent::Whole };
        let asked = self.kinds.get(&(kind.group.clone(), kind.kind.clone())).into_iter().flatten();
        let namespaces: BTreeSet<_> =
            asked.chain(self.namespaces.iter().filter(|_| kind.namespaced)).map(|it| &**it).collect();
        if namespaces.is_empty() {
            Extent::Nothing
        } else if namespaces.contains("")
            || !kind.namespaced
            || !known.is_complete()
            || namespaces.len() > 1 + known.objects.len() / OBJECTS_PER_CALL
        {
            Extent::Whole
        } else {
            Extent::Within(namespaces)
        }
    }
}
