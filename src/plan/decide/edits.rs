//! Which of the profiles' edits are made to what goes.

use serde_json::Value;

use super::Fates;
use crate::{
    api::{DeletionPolicy, profile::Edit},
    index::Node,
    model::json::{is_in_effect, merge},
};

#[derive(Clone)]
pub struct Due<'a> {
    pub node: Node<'a>,
    pub profile: &'a str,
    pub edit: &'a Edit,
    /// Why its `when` has no answer for this object.
    pub fault: Option<String>,
}

/// As `allow` lists it.
pub fn entry(profile: &str, name: &str) -> String {
    format!("{profile}/{name}")
}

/// Whether the request, as it is now, wants this edit of this object. Its `when` is left aside.
pub fn is_wanted<'a>(fates: &Fates<'a>, node: Node<'a>, profile: &str, edit: &Edit) -> bool {
    fits_policy(fates, node, edit) && (!edit.destroys_data || fates.intent.allows(&entry(profile, &edit.name)))
}

fn fits_policy<'a>(fates: &Fates<'a>, node: Node<'a>, edit: &Edit) -> bool {
    fates.goes(node) && fates.cleans_up(node) == (edit.under == DeletionPolicy::Delete)
}

/// Those that are not in effect yet, whether or not the request allows them.
pub(super) fn find(fates: &mut Fates) {
    let index = fates.index;
    for kind in index.kinds() {
        for &(profile, edit) in &kind.known.edits {
            let is_too_late = |node: &Node| edit.destroys_data && node.is_terminating();
            let nodes: Vec<_> =
                index.nodes_of(kind).filter(|it| fits_policy(fates, *it, edit) && !is_too_late(it)).collect();
            let Some(is_for) = (!nodes.is_empty()).then(|| edit.filter()) else { continue };
            for (node, body) in nodes.into_iter().filter_map(|node| Some((node, index.parse::<Value>(node)?))) {
                let answer = is_for(&body);
                if answer != Ok(false) && !is_in_effect(&edit.set, &body) {
                    fates.edits.entry(node).or_default().push(Due { node, profile, edit, fault: answer.err() });
                }
            }
        }
    }
}

impl<'a> Due<'a> {
    pub fn is_made(&self, fates: &Fates<'a>) -> bool {
        self.fault.is_none() && is_wanted(fates, self.node, self.profile, self.edit)
    }
}

pub fn to_make<'f, 'a>(fates: &'f Fates<'a>) -> impl Iterator<Item = &'f Due<'a>> {
    fates.edits.values().flatten().filter(|due| due.is_made(fates))
}

/// Whether some of a profile's edits are yet to be made before any deletion. What they bring about shows only then.
pub fn are_pending(fates: &Fates, profile: &str) -> bool {
    to_make(fates).any(|due| due.profile == profile && !due.edit.last_moment)
}

pub fn edited_body<'a>(fates: &Fates<'a>, node: Node<'a>) -> Option<Value> {
    let mut body = fates.index.parse(node)?;
    let made = fates.edits.get(&node).into_iter().flatten().filter(|due| due.is_made(fates));
    made.for_each(|due| merge(&mut body, &due.edit.set));
    Some(body)
}
