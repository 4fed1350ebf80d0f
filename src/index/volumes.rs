//! Claims, their volumes, and who uses either.

use std::collections::{BTreeSet, HashMap};

use super::{Index, IndexedKind, Node, templates};
use crate::{
    model::builtin::{self, CLAIM, VOLUME},
    profiles::path::values,
};

/// The volume that a claim is bound to.
pub fn of_claim<'a>(index: &Index<'a>, claim: Node<'a>) -> Option<Node<'a>> {
    let volume = index.find(VOLUME, "", &name_in(index, claim)?)?;
    (claim_uid(index, volume)? == *claim.uid).then_some(volume)
}

/// The name of the volume that a claim asks for, or has.
pub fn name_in(index: &Index, claim: Node) -> Option<String> {
    Some(index.body(claim)["spec"]["volumeName"].as_str()?.into())
}

/// The claim that a volume is bound to, or was.
pub fn claim_uid(index: &Index, volume: Node) -> Option<String> {
    Some(index.body(volume)["spec"]["claimRef"]["uid"].as_str()?.into())
}

/// Whether the claim that it was bound to is gone.
pub fn is_released(index: &Index, volume: Node) -> bool {
    let sees_claims = index.kind(CLAIM).is_none_or(|claims| claims.listing.is_complete());
    sees_claims && claim_uid(index, volume).is_some_and(|uid| index.by_uid(&uid).is_none())
}

/// Whether its driver deletes it, and its data, once its claim is gone.
pub fn goes_with_claim(index: &Index, volume: Node) -> bool {
    index.body(volume)["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
}

pub fn driver(index: &Index, volume: Node) -> Option<String> {
    let body = index.body(volume);
    Some(body["spec"]["csi"]["driver"].as_str().or(volume.annotations.get("pv.kubernetes.io/provisioned-by"))?.into())
}

/// A driver's volumes with their claims, and the claims of these classes.
pub fn served_by<'a>(index: &Index<'a>, driver_name: Option<&String>, classes: &[Node<'a>]) -> Vec<Node<'a>> {
    let is_its = |&volume: &Node| driver_name.is_some() && driver(index, volume).as_ref() == driver_name;
    let volumes: Vec<_> = index.of(VOLUME).filter(is_its).collect();
    let bound = volumes.iter().filter_map(|&volume| index.by_uid(&claim_uid(index, volume)?));
    let asks_for_class = |&claim: &Node| {
        let body = index.body(claim);
        classes.iter().any(|class| class.is(builtin::STORAGE_CLASS) && body["spec"]["storageClassName"] == class.name)
    };
    let claims: super::Nodes = bound.chain(index.of(CLAIM).filter(asks_for_class)).collect();
    claims.into_iter().chain(volumes.iter().copied()).collect()
}

/// What needs a driver without a claim: its snapshots with their contents, and workloads with an inline volume.
pub fn snapshots_and_inline_users<'a>(index: &Index<'a>, driver: &str) -> Vec<Node<'a>> {
    let is_storage =
        |kind: &&IndexedKind| kind.is_custom && builtin::is_within(&kind.definition().group, builtin::CSI_DRIVER.group);
    let mut users = Vec::new();
    for node in index.kinds().iter().filter(is_storage).flat_map(|kind| index.nodes_of(kind)) {
        let body = index.body(node);
        if body["spec"]["driver"] == driver {
            let references = body["spec"].as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("Ref"));
            users.extend(references.filter_map(|(_, it)| index.by_uid(it["uid"].as_str()?)).chain([node]));
        }
    }
    let mounts_it = |&workload: &Node| {
        values(&templates::pod_of(index, workload), "spec.volumes[].csi.driver").iter().any(|it| *it == driver)
    };
    users.extend(super::workloads::tops(index, None).into_iter().filter(mounts_it));
    users
}

/// For each claim of a namespace, the Pods for whose sake Kubernetes holds it.
pub fn mounts<'a>(index: &Index<'a>, namespace: &str) -> HashMap<Node<'a>, Vec<Node<'a>>> {
    let mut mounts: HashMap<_, Vec<_>> = HashMap::new();
    for &pod in index.kind(builtin::POD).map_or(&[][..], |pods| index.nodes_in(pods, namespace)) {
        for claim in templates::needs(index, pod).into_iter().filter(|it| it.is(CLAIM)) {
            mounts.entry(claim).or_default().push(pod);
        }
    }
    mounts
}

/// Each claim of a namespace, with each Pod or workload that mounts it or would.
pub fn users<'a>(index: &Index<'a>, namespace: &str) -> BTreeSet<(Node<'a>, Node<'a>)> {
    let claims = index.kind(CLAIM).map_or(&[][..], |kind| index.nodes_in(kind, namespace));
    let mounted = mounts(index, namespace).into_iter();
    let mut users: BTreeSet<_> =
        mounted.flat_map(|(claim, pods)| pods.into_iter().map(move |pod| (claim, pod))).collect();
    for workload in super::workloads::tops(index, Some(namespace)) {
        users.extend(
            templates::needs(index, workload).into_iter().filter(|it| it.is(CLAIM)).map(|claim| (claim, workload)),
        );
        for template in values(&index.body(workload), "spec.volumeClaimTemplates[].metadata.name") {
            let prefix = format!("{}-{}-", template.as_str().unwrap_or_default(), workload.name);
            let is_its = |claim: &&Node| claim.name.strip_prefix(&prefix).is_some_and(|it| it.parse::<u32>().is_ok());
            users.extend(claims.iter().filter(is_its).map(|&claim| (claim, workload)));
        }
    }
    users
}
