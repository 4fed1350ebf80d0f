use std::sync::Arc;

use crate::model::{GroupKind, Kind, Listing, Object, Snapshot};

/// A kind with one object, which has this UID and resource version.
fn listing(group: &str, kind: &str, is_aggregated: bool, uid: &str, version: &str) -> Listing {
    let kind = Arc::new(Kind { group: group.into(), kind: kind.into(), is_aggregated, ..Kind::default() });
    let object = Object { kind: kind.clone(), uid: uid.into(), resource_version: version.into(), ..Object::default() };
    Listing { kind, objects: vec![Arc::new(object)], ..Listing::default() }
}

fn folded(listings: [Listing; 2]) -> Snapshot {
    let mut snapshot = Snapshot::default();
    listings.into_iter().for_each(|listing| snapshot.insert(listing));
    snapshot.fold_aliases();
    snapshot
}

fn groups(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.listings().map(|listing| &*listing.kind.group).collect()
}

#[test]
fn a_kind_with_anothers_uids_stands_for_that_other() {
    let snapshot =
        folded([listing("", "Namespace", false, "a", "1"), listing("openshift.io", "Project", true, "a", "1")]);
    assert_eq!(groups(&snapshot), [""]);
    assert_eq!(snapshot.listing(GroupKind::new("openshift.io", "Project")).unwrap().kind.kind, "Namespace");
    assert!(snapshot.alias_uids.is_empty());
}

#[test]
fn a_rewritten_uid_leads_to_the_object_of_the_crd() {
    let snapshot =
        folded([listing("api.org", "Pool", true, "shown", "7/"), listing("crd.org", "Pool", false, "own", "7")]);
    assert_eq!(groups(&snapshot), ["crd.org"]);
    assert_eq!(&*snapshot.alias_uids["shown"], "own");
}

#[test]
fn a_namesake_at_another_version_or_of_another_kind_is_no_alias() {
    for (kind, version) in [("Pool", "8"), ("Pond", "7")] {
        let snapshot =
            folded([listing("api.org", kind, true, "a", version), listing("crd.org", "Pool", false, "b", "7")]);
        assert_eq!(groups(&snapshot), ["api.org", "crd.org"]);
    }
}

#[test]
fn the_kind_of_a_crd_is_never_an_alias() {
    let snapshot = folded([listing("one.org", "Pool", false, "a", "7"), listing("two.org", "Pool", false, "b", "7")]);
    assert_eq!(groups(&snapshot), ["one.org", "two.org"]);
}

#[test]
fn two_apis_that_give_no_resource_version_are_not_aliases_for_that() {
    let snapshot = folded([listing("one.org", "Report", true, "a", ""), listing("two.org", "Report", true, "b", "")]);
    assert_eq!(groups(&snapshot), ["one.org", "two.org"]);
}
