//! What was left behind, as a scan shows it: by product, the worst first, each with the name that removes it.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::json;

use super::{
    Suggestion,
    operators::{Found, objects_of},
    request::address,
};
use crate::{
    api::{Command, EntryType, Finding, HelmRelease, ListEntry, Reason, Remedy, Target},
    audit::{self, Removal},
    index::{Index, naming::registered_domain},
    model::{Crd, group_of_crd},
    plan::diagnose::refusals::switch_off_conversion,
    text::counted,
};

/// As the CRD has it.
const MAX_ENTRIES: usize = 64;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    #[serde(flatten)]
    pub finding: Finding,
    /// Whose it seems to have been.
    pub product: String,
    /// False if its controller may run outside the cluster, or its product may still want it.
    pub sure: bool,
    /// What `scan` and `remove` take for it.
    pub remove_as: String,
    /// Absent where `remove_as` is an object's address or an operator's name.
    #[serde(skip)]
    pub request: Option<Suggestion>,
}

pub fn find<'a>(index: &'a Index<'a>, operators: &[Found<'a>], namespace: Option<&str>) -> Vec<Leftover> {
    let mut found = audit::find(
        index,
        operators.iter().filter(|it| it.workloads.is_empty()).flat_map(|it| unserved_crds(index, it)).collect(),
    );
    // One that has marks lends its product's name to the others of its domain.
    let mut names = HashMap::new();
    for leftover in &found {
        if let Some((domain, name)) = domain_of(leftover).zip(marked_product(leftover)) {
            names.entry(domain.to_owned()).or_insert(name);
        }
    }
    found.retain(|leftover| namespace.is_none_or(|namespace| leftover.node.namespace == namespace));
    let product = |it: &audit::Leftover| {
        let by_domain = domain_of(it).map(|domain| names.get(domain).cloned().unwrap_or(domain.into()));
        marked_product(it).or(by_domain).unwrap_or("unknown".into())
    };
    let mut shown: Vec<_> = found.iter().map(|it| describe(index, it, product(it), namespace)).collect();
    let rank = |it: &Leftover| (!it.sure, it.finding.reason);
    shown.sort_by_key(rank);
    let mut worst = BTreeMap::new();
    shown.iter().for_each(|it| _ = worst.entry(it.product.clone()).or_insert(rank(it)));
    shown.sort_by_cached_key(|it| (worst[&it.product], it.product.clone()));
    shown
}

/// The request for all the leftovers of this name, and for no other object that has the same entry.
pub fn request(leftovers: &[Leftover], name: &str) -> Option<Suggestion> {
    let mut requests = leftovers.iter().filter(|it| it.remove_as == name).filter_map(|it| it.request.as_ref());
    let mut request = requests.next()?.clone();
    let entries = &mut request.spec.target.entries;
    entries.extend(requests.flat_map(|it| it.spec.target.entries.clone()));
    // What holds of one object holds of the others of its kind.
    let widenings: [fn(&mut ListEntry); 2] = [|entry| entry.object = None, |entry| entry.namespace = None];
    for widen in widenings {
        if entries.len() > MAX_ENTRIES {
            entries.iter_mut().for_each(widen);
            entries.sort_by_cached_key(|it| (it.group.clone(), it.kind.clone(), it.namespace.clone()));
            entries.dedup();
        }
    }
    Some(request)
}

fn unserved_crds<'a>(index: &Index<'a>, operator: &Found<'a>) -> Vec<audit::Leftover<'a>> {
    let leftover = |&crd: &crate::index::Node<'a>| {
        let objects = match objects_of(index, &[crd]).len() {
            0 => "new objects of it".into(),
            count => format!("its {} and new ones", counted(count, "object")),
        };
        let message = format!("no controller was found for it, so {objects} do nothing, and it can block a reinstall");
        let leftover = audit::Leftover::new(crd, Reason::UnservedCRD, message).under([group_of_crd(&crd.name)]);
        audit::Leftover { removal: Removal::Operator(operator.name.clone()), ..leftover }
    };
    operator.crds.iter().map(leftover).collect()
}

fn domain_of<'l>(leftover: &'l audit::Leftover) -> Option<&'l str> {
    leftover.domains.iter().find_map(|domain| registered_domain(domain))
}

/// The marks on a node, or on an object that a finalizer holds, are those of somebody else.
fn marked_product(leftover: &audit::Leftover) -> Option<String> {
    match (&leftover.removal, leftover.reason) {
        (Removal::Operator(name), _) => Some(name.clone()),
        (Removal::Release(release), _) => Some(release.name.into()),
        (_, Reason::UnservedFinalizer | Reason::StaleTaint | Reason::ReleasedVolume) => None,
        _ => audit::product_of(leftover.node).map(String::from),
    }
}

fn describe(index: &Index, leftover: &audit::Leftover, product: String, namespace: Option<&str>) -> Leftover {
    let (remove_as, target) = match &leftover.removal {
        Removal::Object | Removal::Destruction => (address(index, leftover.node), None),
        Removal::Operator(name) => (name.clone(), None),
        Removal::Release(release) => {
            let helm_release =
                Some(HelmRelease { name: release.name.into(), storage_namespace: Some(release.namespace.into()) });
            (
                format!("release:{}/{}", release.namespace, release.name),
                Some(Target { helm_release, ..Target::default() }),
            )
        }
        Removal::Entry(entry) => {
            let place = entry
                .object
                .as_ref()
                .filter(|_| entry.r#type == EntryType::Webhook)
                .map(|it| format!("{it}/"))
                .unwrap_or_default();
            let entries = vec![entry.clone()];
            (
                format!("{}:{place}{}", format!("{:?}", entry.r#type).to_lowercase(), entry.name),
                Some(Target { entries, ..Target::default() }),
            )
        }
    };
    let (words, policy) = match (&leftover.removal, leftover.is_sure) {
        (Removal::Destruction, _) => ("To have it deleted, with its data", "--delete"),
        (Removal::Entry(_), true) => ("To remove only that entry", "--orphan"),
        (Removal::Entry(_), false) => ("If nothing outside the cluster needs it, remove only that entry", "--orphan"),
        (_, true) => ("To remove it", "--orphan"),
        (_, false) => ("If nothing outside the cluster needs it, remove it", "--orphan"),
    };
    let scope = namespace.filter(|_| target.is_some()).into_iter().flat_map(|namespace| ["-n", namespace]);
    let remedy = Remedy::run(words, [Command::teardown(["remove", &remove_as, policy]).with(scope)]);
    let (node, retain) = (leftover.node, json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}));
    let is_lossy = || index.parse::<Crd>(node).is_some_and(|crd| crd.may_hold_older_versions());
    let remedy = match &leftover.removal {
        Removal::Entry(entry) if entry.r#type == EntryType::Conversion && is_lossy() => switch_off_conversion(node),
        Removal::Destruction => remedy.or(Remedy::run(
            "if its driver is gone, delete the disk at its provider, and have the volume retained",
            [Command::on("patch", &node).merging(&retain)],
        )),
        _ => remedy,
    };
    let finding = Finding::about(&leftover.node, leftover.reason, &leftover.message, remedy);
    let request = target.map(|target| Suggestion::new(&remove_as, target, None));
    Leftover { finding, product, sure: leftover.is_sure, remove_as, request }
}
