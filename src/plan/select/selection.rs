use std::collections::BTreeMap;

use crate::{
    index::{Node, Nodes},
    model::Hook,
    plan::fate::{Evidence, Fate, Strength},
};

/// What the target matches, before the rules on what stays.
#[derive(Default)]
pub struct Selection<'a> {
    pub matched: BTreeMap<Node<'a>, Evidence<'a>>,
    /// Objects that a source of evidence says should stay, whether or not another has matched them.
    pub objections: Vec<(Node<'a>, Fate<'a>)>,
    /// CRDs that a profile or `apiGroups` names.
    pub named_crds: Nodes<'a>,
    /// CRDs known only from a chart's `crds/` folder or a hook.
    pub bundled_crds: Nodes<'a>,
    /// The roots, and other operators' objects between them and the install.
    pub roots: Nodes<'a>,
    pub helm_records: Nodes<'a>,
    /// What a Helm manifest says to keep.
    pub helm_keeps: Nodes<'a>,
    /// The delete hooks of the releases, in the order in which they would run.
    pub hooks: Vec<&'a Hook>,
    /// What the operator made.
    pub made: Nodes<'a>,
}

impl<'a> Selection<'a> {
    /// The first evidence stands.
    pub fn add(&mut self, node: Node<'a>, evidence: Evidence<'a>) {
        self.matched.entry(node).or_insert(evidence);
    }

    pub fn has(&self, node: Node<'a>) -> bool {
        self.matched.contains_key(&node)
    }

    pub fn object(&mut self, node: Node<'a>, strength: Strength, why: impl Into<String>) {
        self.objections.push((node, Fate::stays(strength, why)));
    }

    pub fn crds(&self) -> Nodes<'a> {
        self.matched.keys().filter(|node| node.is(crate::model::builtin::CRD)).copied().collect()
    }
}
