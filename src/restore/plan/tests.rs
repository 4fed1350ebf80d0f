use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::{
    model::{Kind, Listing, json::parse},
    record::{Change, Entry, Role, Spared},
    restore::manifest::manifest,
};

/// An object whose name is also its UID, with these fields merged in.
fn object(kind: Arc<Kind>, name: &str, fields: Value) -> Object {
    let namespace = if kind.namespaced { "apps" } else { "" };
    let plain = json!({"metadata": {"namespace": namespace, "name": name, "uid": name}});
    Object::from_json(&kind, &plain.to_string()).unwrap().patched(&fields)
}

fn secret(name: &str, fields: Value) -> Object {
    object(builtin::secrets(), name, fields)
}

fn reference(owner: &str) -> OwnerReference {
    OwnerReference {
        api_version: "v1".into(),
        kind: "Secret".into(),
        name: owner.into(),
        uid: owner.into(),
        ..Default::default()
    }
}

fn owned_by(owner: &str) -> Value {
    json!({"metadata": {"ownerReferences": [reference(owner)]}})
}

fn terminating() -> Value {
    json!({"metadata": {"deletionTimestamp": "1970-01-01T00:00:00Z"}})
}

fn backup(saved: &[&Object], changes: Vec<(&Object, Action, Mutation)>) -> Backup {
    let mut backup = Backup::default();
    saved.iter().for_each(|object| backup.add(&Entry::saving(object, Role::Resource, false)));
    for (object, action, undo) in changes {
        backup.add(&Entry::Change(Change { id: object.identity(), action, undo }));
    }
    backup
}

/// Plans for a cluster that has the namespace, and these Secrets.
fn restore(backup: &Backup, live: Vec<Object>) -> Restoration {
    let (mut snapshot, namespace) = (Snapshot::default(), object(builtin::namespaces(), "apps", json!({})));
    for (kind, objects) in
        [(builtin::namespaces(), vec![namespace]), (builtin::crds(), vec![]), (builtin::secrets(), live)]
    {
        snapshot.insert(Listing { kind, objects: objects.into_iter().map(Arc::new).collect(), ..Listing::default() });
    }
    plan(backup, &snapshot, &Catalog::default()).expect("every body is there")
}

/// In the order in which they are made.
fn created(plan: &Restoration) -> Vec<&Obj> {
    plan.creations.values().flatten().map(|creation| &creation.object).collect()
}

fn names<'a>(objects: impl IntoIterator<Item = &'a Obj>) -> Vec<&'a str> {
    objects.into_iter().map(|object| &*object.name).collect()
}

#[test]
fn a_body_that_was_saved_after_our_changes_comes_back_without_them() {
    let saved = secret("a", json!({"spec": {"mode": "paused", "size": 2}}));
    let resume =
        Mutation::Patch { set: json!({"spec": {"mode": "careful"}}), was: json!({"spec": {"mode": "paused"}}) };
    let hold = Mutation::AddFinalizers(vec!["example.com/cleanup".into()]);
    let plan = restore(
        &backup(&[&saved], vec![(&saved, Action::Suspend, resume), (&saved, Action::RemoveFinalizers, hold)]),
        vec![],
    );
    let body: Value = created(&plan)[0].parse().unwrap();
    assert_eq!(body["spec"], json!({"mode": "careful", "size": 2}));
    assert_eq!(body["metadata"]["finalizers"], json!(["example.com/cleanup"]));
}

#[test]
fn a_change_to_an_object_that_stayed_is_undone_only_if_it_is_as_we_left_it() {
    let undos = |replicas: u32| {
        let live = secret("a", json!({"spec": {"replicas": replicas}}));
        let start = Mutation::Patch { set: json!({"spec": {"replicas": 1}}), was: json!({"spec": {"replicas": 0}}) };
        restore(&backup(&[], vec![(&live, Action::Stop, start)]), vec![live.clone()]).undos.len()
    };
    assert_eq!([0, 5].map(undos), [1, 0]);
}

#[test]
fn a_later_namesake_is_not_overwritten() {
    let plan =
        restore(&backup(&[&secret("a", json!({}))], vec![]), vec![secret("a", json!({"metadata": {"uid": "later"}}))]);
    assert_eq!((plan.creation_count(), plan.present), (0, 1));
}

#[test]
fn owners_are_made_before_their_dependents() {
    let saved = [secret("leaf", owned_by("middle")), secret("middle", owned_by("top")), secret("top", json!({}))];
    assert_eq!(names(created(&restore(&backup(&saved.each_ref(), vec![]), vec![]))), ["top", "middle", "leaf"]);
}

#[test]
fn a_dependent_is_tied_again_to_an_owner_that_stays_and_not_to_one_that_is_terminating() {
    let (owner, dependent) = (secret("owner", json!({})), secret("dependent", json!({})));
    let backup = backup(&[&owner], vec![(&dependent, Action::Detach, Mutation::AddOwners(vec![reference("owner")]))]);
    assert_eq!(restore(&backup, vec![owner.clone(), dependent.clone()]).undos.len(), 1);
    let plan = restore(&backup, vec![owner.patched(&terminating()), dependent]);
    assert_eq!((plan.undos.len(), &*plan.pending[0].name), (0, "owner"));
}

#[test]
fn an_owner_whose_own_owner_is_terminating_is_not_tied_to_either() {
    let live = vec![secret("top", terminating()), secret("owner", owned_by("top"))];
    let plan = restore(&backup(&[&secret("dependent", owned_by("owner"))], vec![]), live);
    assert!(plan.owners.is_empty());
    assert_eq!(plan.pending[0].name, "dependent");
}

#[test]
fn a_terminating_owner_from_outside_the_backup_is_named_too() {
    let plan =
        restore(&backup(&[&secret("dependent", owned_by("owner"))], vec![]), vec![secret("owner", terminating())]);
    assert!(plan.owners.is_empty());
    assert_eq!(
        plan.pending.len() + plan.lost.len(),
        1,
        "the dependent comes back without its owner, and nothing says so"
    );
}

#[test]
fn of_two_crds_that_claim_one_kind_the_established_one_comes_first() {
    let crd = |plural: &str, is_established: &str| {
        let versions = json!([{"name": "v1", "served": true, "storage": true}]);
        let fields = json!({
            "spec": {"group": "a.org", "scope": "Cluster", "names": {"kind": "Pool", "plural": plural}, "versions": versions},
            "status": {"conditions": [{"type": "Established", "status": is_established}]},
        });
        object(builtin::crds(), &format!("{plural}.a.org"), fields)
    };
    let plan = restore(&backup(&[&crd("rivals", "False"), &crd("winners", "True")], vec![]), vec![]);
    assert_eq!(names(created(&plan)), ["winners.a.org", "rivals.a.org"]);
    assert_eq!(plan.creations.len(), 2, "they are not made at once");
}

#[test]
fn an_object_that_is_nested_300_deep_comes_back_whole() {
    let nested = format!("{}1{}", r#"{"a":"#.repeat(300), "}".repeat(300));
    let saved = secret("deep", json!({"spec": parse::<Value>(&nested).unwrap()}));
    let hold = Mutation::AddFinalizers(vec!["example.com/cleanup".into()]);
    let plan = restore(&backup(&[&saved], vec![(&saved, Action::RemoveFinalizers, hold)]), vec![]);
    let sent = manifest(created(&plan)[0], Vec::new(), None).body.unwrap();
    assert!(sent.contains(&nested) && sent.contains("example.com/cleanup"));
}

#[test]
fn what_is_left_out_on_purpose_is_named() {
    let token = secret("token", json!({"metadata": {"annotations": {"kubernetes.io/service-account.uid": "old"}}}));
    let plan =
        restore(&backup(&[&token, &secret("doomed", terminating()), &secret("plain", json!({}))], vec![]), vec![]);
    assert_eq!(names(created(&plan)), ["plain"]);
    assert_eq!(Vec::from_iter(plan.lost.iter().map(|it| &*it.name)), ["token", "doomed"]);
}

#[test]
fn a_status_is_left_out_after_a_cleanup_even_if_the_run_did_not_live_to_record_it() {
    let versions = json!([{"name": "v1", "served": true, "storage": true}]);
    let spec = json!({"group": "a.org", "scope": "Cluster", "names": {"kind": "Pool", "plural": "pools"}, "versions": versions});
    let status = json!({"conditions": [{"type": "Established", "status": "True"}]});
    let crd = object(builtin::crds(), "pools.a.org", json!({"spec": spec, "status": status}));
    let pool = |name, finalizers: &[&str]| {
        let fields = json!({"metadata": {"finalizers": finalizers}, "status": {"id": 1}});
        object(Kind::new("a.org", "v1", "Pool", "pools", false), name, fields)
    };
    let held = |name| pool(name, &["a.org/cleanup"]);
    let pools = [held("cleaned"), held("exempt"), held("orphaned-later"), pool("plain", &[])];
    let mut backup = backup(&Vec::from_iter(pools.iter().chain([&crd])), vec![]);
    backup.ran_cleanups = true;
    backup.add(&Entry::Spared { uid: "exempt".into(), why: Spared::Exempt });
    backup.add(&Entry::Skipped(Finding::about(&pools[2], Reason::Orphaned, "", "")));
    let plan = restore(&backup, vec![]);
    let with_status = plan.creations.values().flatten().filter(|it| it.status.is_some());
    assert_eq!(names(with_status.map(|it| &it.object)), ["exempt", "orphaned-later", "plain"]);
}
