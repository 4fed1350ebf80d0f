//! What owner references add to an install, and what they show to be its workloads.

use super::Selection;
use crate::{
    api::is_part_of_teardown,
    index::{Index, Node, Nodes},
    model::builtin,
    plan::{
        fate::{Evidence, Strength},
        intent::Intent,
    },
};

/// Adds what roots and packages own. That can be more CRDs, whose objects can be more packages.
pub fn follow<'a>(index: &Index<'a>, intent: &Intent, selection: &mut Selection<'a>) {
    let (mut crds, mut resources, mut installers) = (Nodes::new(), Nodes::new(), Nodes::new());
    loop {
        let new: Vec<_> = selection.crds().difference(&crds).copied().collect();
        resources.extend(new.iter().flat_map(|&crd| index.instances(crd)));
        crds.extend(new);

        installers.extend(&selection.roots);
        installers.extend(resources.iter().filter(|&&node| index.known(node).installs));
        installers.extend(crds.iter().flat_map(|&crd| index.ancestors(crd)).filter(|node| resources.contains(node)));
        add_what_they_own(index, intent, &installers, &resources, selection);
        if selection.crds().len() == crds.len() {
            break;
        }
    }
    selection.roots.retain(|node| !resources.contains(node));

    let makers = resources.difference(&installers).chain(&selection.made).copied();
    let made = index.descendants(makers, |node| !resources.contains(&node) && !node.is(builtin::CRD));
    selection.made.extend(made);
    for pattern in intent.profiles().flat_map(|profile| &profile.install.keeps) {
        let matching = index.of(pattern.group_kind()).filter(|node| pattern.matches(node, intent.install_namespace()));
        selection.made.extend(matching);
    }
}

fn add_what_they_own<'a>(
    index: &Index<'a>,
    intent: &Intent,
    installers: &Nodes<'a>,
    resources: &Nodes<'a>,
    selection: &mut Selection<'a>,
) {
    let is_install = |node: Node<'a>| {
        !is_part_of_teardown(&node)
            && !resources.contains(&node)
            && !builtin::is_plumbing(&node)
            && intent.is_planned_target(&node)
    };
    let mut owned = index.descendants(installers.iter().copied(), is_install);
    // What has an owner outside is shared, and so is whatever only it owns.
    let is_outside = |owned: &Nodes<'a>, it| [owned, installers, resources].iter().all(|nodes| !nodes.contains(&it));
    while let Some(&shared) = owned.iter().find(|&&node| index.owners(node).any(|owner| is_outside(&owned, owner))) {
        owned.remove(&shared);
        selection.object(shared, Strength::Disowned, "something outside the target owns it too");
    }
    for node in owned {
        if let Some(owner) = index.owners(node).next() {
            selection.add(node, Evidence::OwnedBy(owner));
        }
        if index.is_custom(node) {
            selection.roots.insert(node);
        }
    }
}
