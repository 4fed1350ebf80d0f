//! Tells the operators of a cluster apart: by profile, else by their workloads, else by their CRDs alone.

mod products;
mod profiles;
mod target;

use std::collections::BTreeSet;

use crate::{
    api::{self, Target},
    index::{Index, Node, Nodes, serving::Serving},
    model::{builtin, group_of_crd},
};

pub struct Found<'a> {
    pub name: String,
    /// Its other releases, workloads and API groups, by which it can be asked for too.
    pub aliases: BTreeSet<String>,
    pub source: &'static str,
    pub target: Target,
    pub crds: Vec<Node<'a>>,
    pub workloads: Nodes<'a>,
    pub keeps_crds_because: Option<&'a str>,
}

pub fn find<'a>(index: &Index<'a>) -> Vec<Found<'a>> {
    let mut crds: Nodes = index.of(builtin::CRD).filter(|crd| !api::is_part_of_teardown(crd)).collect();
    let mut found = profiles::find(index, &crds);
    let described: Nodes = found.iter().flat_map(|it| it.workloads.iter().chain(&it.crds)).copied().collect();
    crds.retain(|crd| !described.contains(crd));

    let serving = Serving::new(index);
    let products = products::find(index, &serving, &crds, &described);
    let mut rest: Vec<_> = products.iter().map(|product| target::of(index, &serving, product)).collect();
    rest.sort_by(|a, b| a.name.cmp(&b.name));
    found.extend(rest);
    let mut names = BTreeSet::new();
    for operator in &mut found {
        let place = operator.target.install_namespace.iter().cloned().chain((2..).map(|count| count.to_string()));
        let mut choices = [operator.name.clone()].into_iter().chain(place.map(|it| format!("{}.{it}", operator.name)));
        operator.name = choices.find(|name| names.insert(name.clone())).unwrap_or_default();
    }
    found
}

pub fn objects_of<'a>(index: &Index<'a>, crds: &[Node<'a>]) -> Vec<Node<'a>> {
    let served =
        |crd: &Node| index.kinds_in(group_of_crd(&crd.name)).iter().find(|it| it.definition().resource() == crd.name);
    crds.iter().filter_map(served).flat_map(|kind| index.nodes_of(kind)).collect()
}

#[cfg(test)]
mod tests;
