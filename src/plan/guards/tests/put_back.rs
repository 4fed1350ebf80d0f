use super::*;
use crate::plan::guards::put_back::*;

#[test]
fn a_controller_with_an_owner_outside_the_target_would_come_back() {
    let world = World::with(stranger("system", "package")).edited("controller", |it| it.owned_by("package"));
    assert_eq!(world.blocked(owners_of_install, &orphan("")), "OwnedElsewhere controller");
    let as_root = "target: {installNamespace: system, roots: [{group: other.org, kind: Stranger, name: package}]}";
    assert_eq!(world.blocked(owners_of_install, as_root), "");
    assert_eq!(world.edited("package", Fixture::terminating).blocked(owners_of_install, &orphan("")), "");
}

#[test]
fn a_named_object_whose_owner_stays_would_come_back() {
    let world = World::with([widget("parent"), widget("db").owned_by("parent")]);
    assert_eq!(world.blocked(owners_of_resources, &only_db("Delete")), "PutBack db");
    assert_eq!(world.blocked(owners_of_resources, &only_db("Delete").replace(", name: db", "")), "");
}

#[test]
fn an_operator_does_not_clean_up_what_is_part_of_another_products_object() {
    let world = World::with(stranger("apps", "composite")).and([widget("db").owned_by("composite")]);
    assert_eq!(world.blocked(owners_of_resources, &delete("")), "PutBack db");
    assert_eq!(world.blocked(owners_of_resources, &delete_except("db")), "");
    assert_eq!(world.blocked(owners_of_resources, &orphan("")), "");
}

#[test]
fn an_exception_needs_its_owner_to_be_one_too() {
    let world = World::with([widget("parent"), widget("db").owned_by("parent")]);
    assert_eq!(world.blocked(owners_of_resources, &delete_except("db")), "PutBack db");
    assert_eq!(world.blocked(owners_of_resources, &delete_except("parent")), "");
}

fn blocked_by_marks(place: &str, marks: Value) -> String {
    let mark = |object: Value| object.set(&format!("metadata.{place}"), marks.clone());
    World::with([mark(widget("db")), mark(secret("apps", "bystander"))]).blocked(manager_marks, &orphan(""))
}

#[test]
fn the_add_on_manager_puts_back_what_it_reconciles_or_ensures() {
    for (mode, expected) in [("Reconcile", "PutBack db"), ("EnsureExists", "PutBack db"), ("Ignore", "")] {
        assert_eq!(blocked_by_marks("labels", json!({"addonmanager.kubernetes.io/mode": mode})), expected);
    }
}

#[test]
fn of_ranchers_marks_only_those_of_k3s_add_ons_and_fleet_block() {
    let owned_by = |gvk| json!({"objectset.rio.cattle.io/id": "x", "objectset.rio.cattle.io/owner-gvk": gvk});
    assert_eq!(blocked_by_marks("annotations", owned_by("k3s.cattle.io/v1, Kind=Addon")), "PutBack db");
    assert_eq!(blocked_by_marks("annotations", json!({"objectset.rio.cattle.io/id": "x"})), "PutBack db");
    assert_eq!(blocked_by_marks("annotations", owned_by("/v1, Kind=Service")), "");
}
