//! Admission policies, and where their parameters come from.

use super::{Index, Node, labels::LabelMatcher};
use crate::model::GroupKind;

/// Of the objects that a policy's binding takes its parameters from, and their CRD, those that go.
/// Nothing, if the policy goes too.
pub fn parameters<'a>(index: &Index<'a>, binding: Node<'a>, goes: impl Fn(Node<'a>) -> bool) -> Option<Vec<Node<'a>>> {
    let body = index.body(binding);
    let policy = index.body(of_binding(index, binding).filter(|&it| !goes(it))?);
    let (kind, reference) = (&policy["spec"]["paramKind"], &body["spec"]["paramRef"]);
    let kind = index.kind(GroupKind::of(kind["apiVersion"].as_str()?, kind["kind"].as_str()?))?;
    let selector = LabelMatcher::new(&reference["selector"]);
    let is_meant = |it: &Node| {
        reference["namespace"].as_str().is_none_or(|namespace| namespace == it.namespace)
            && (reference["name"] == it.name || selector.as_ref().is_some_and(|selector| selector.matches(&it.labels)))
    };
    Some(
        index
            .crd_of(kind.definition())
            .into_iter()
            .chain(index.nodes_of(kind).filter(is_meant))
            .filter(|&it| goes(it) && !it.is_terminating())
            .collect(),
    )
}

pub fn of_binding<'a>(index: &Index<'a>, binding: Node<'a>) -> Option<Node<'a>> {
    let kind = GroupKind::new(&binding.kind.group, binding.kind.kind.strip_suffix("Binding")?);
    index.find(kind, "", index.body(binding)["spec"]["policyName"].as_str()?)
}
