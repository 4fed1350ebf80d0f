//! Which parts of a target match nothing, and what is near them. A misspelling must not go unnoticed.

use serde_json::json;

use crate::{
    api::Selector,
    index::{Index, Node},
    model::{builtin, group_of_crd},
    plan::{
        decide::Fates,
        findings::Findings,
        intent::{Filter, Install, Target},
    },
    text::{did_you_mean, fits},
};

pub fn parts(fates: &Fates) -> Findings {
    let index = fates.index;
    let unmatched = match &fates.intent.target {
        _ if fates.intent.has_started() => Vec::new(),
        Target::Install(install) => of_install(fates, install),
        Target::Objects(filters) => filters.iter().filter_map(|filter| of_filter(index, filter)).collect(),
        Target::Namespaces(wanted)
            if wanted.names.is_empty() && fates.takes_nothing() && fates.all_staying().next().is_none() =>
        {
            Vec::from_iter(wanted.selector.as_ref().map(|it| no_labels("namespace", it, index.of(builtin::NAMESPACE))))
        }
        _ => Vec::new(),
    };
    Findings { unmatched, ..Findings::default() }
}

pub fn no_namespace(index: &Index, name: &str) -> Option<String> {
    let hint = || did_you_mean(name, index.of(builtin::NAMESPACE).map(|it| &*it.object.name));
    index.lacks(builtin::NAMESPACE, "", name).then(|| format!("There is no namespace {name}.{}", hint()))
}

fn no_labels<'a>(what: &str, selector: &Selector, among: impl Iterator<Item = Node<'a>>) -> String {
    let values = |(key, value): (&String, &String)| {
        let others = among.filter_map(|node| node.object.labels.get(key)).filter(|it| it != value);
        did_you_mean(value, others.collect::<std::collections::BTreeSet<_>>())
    };
    format!(
        "No {what} matches the selector {}.{}",
        json!(selector),
        selector.match_labels.first_key_value().map(values).unwrap_or_default()
    )
}

fn of_install(fates: &Fates, install: &Install) -> Vec<String> {
    let index = fates.index;
    let mut unmatched: Vec<_> = install.homes().into_iter().filter_map(|name| no_namespace(index, name)).collect();
    let crds = || index.of(builtin::CRD).map(|crd| &*crd.object.name);
    let groups = install.api_groups.iter().filter(|pattern| !crds().any(|name| fits(pattern, group_of_crd(name))));
    unmatched.extend(
        groups.map(|it| format!("No CRD is in the API group {it}.{}", did_you_mean(it, crds().map(group_of_crd)))),
    );
    let absent = install.crds.iter().filter(|name| index.lacks(builtin::CRD, "", name));
    unmatched.extend(absent.map(|name| format!("There is no CRD {name}.{}", did_you_mean(name, crds()))));

    let target = &fates.intent.spec.target;
    let selectors = [&target.selector].into_iter().chain(target.also.iter().map(|part| &part.selector));
    for (part, selector) in install.parts.iter().zip(selectors).filter_map(|(part, it)| Some((part, it.as_ref()?))) {
        let in_reach =
            || index.all().filter(|node| node.namespace.is_empty() || part.namespace == Some(&node.namespace));
        if !in_reach().any(|node| part.selector_matches(&node)) {
            unmatched.push(no_labels(
                "cluster-scoped object, and none in the install namespace,",
                selector,
                in_reach(),
            ));
        }
    }
    let profiles = install.known_profiles().filter(|_| fates.takes_nothing() && fates.all_staying().next().is_none());
    unmatched.extend(profiles.map(|(name, _)| format!("Nothing was found of what the profile {name} describes.")));
    unmatched
}

fn of_filter(index: &Index, filter: &Filter) -> Option<String> {
    let spec = filter.spec;
    let kinds = || index.kinds().iter().filter(|kind| filter.covers(kind));
    if !filter.matching(index).is_empty() || kinds().any(|it| !it.listing.is_complete()) {
        return None;
    }
    let (what, all) =
        (spec.kind.as_deref().unwrap_or("custom resource"), kinds().flat_map(|kind| index.nodes_of(kind)));
    let here = all.filter(|node| filter.namespace().is_none_or(|namespace| namespace == node.namespace));
    let place = filter.namespace().map(|namespace| format!(" in the namespace {namespace}")).unwrap_or_default();
    filter.namespace().and_then(|name| no_namespace(index, name)).or(Some(match (&spec.name, &spec.selector) {
        (_, Some(selector)) => no_labels(&format!("{what}{place}"), selector, here),
        (Some(name), _) => {
            format!("There is no {what} {name}{place}.{}", did_you_mean(name, here.map(|it| &*it.object.name)))
        }
        _ => format!("There is no {what}{place}."),
    }))
}
