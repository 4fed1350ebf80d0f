//! What goes, what stays, and which of the two wins.

use super::*;
use crate::{
    plan::fate::{Evidence, Fate, Going, Strength},
    record::Role,
};

fn in_either_order<'a>(one: &Fate<'a>, other: &Fate<'a>) -> Fate<'a> {
    let settled = one.clone().settle(other.clone());
    assert_eq!(other.clone().settle(one.clone()), settled);
    settled
}

#[test]
fn a_reason_to_stay_gives_way_according_to_its_strength() {
    let [target, collected] = [Role::Install, Role::Collected].map(|role| Fate::goes(role, Evidence::Selector, None));
    let [unproven, disowned, protected] =
        [Strength::Unproven, Strength::Disowned, Strength::Protected].map(|it| Fate::stays(it, "why"));
    assert_eq!(in_either_order(&unproven, &collected), collected);
    assert_eq!(in_either_order(&disowned, &collected), disowned);
    assert_eq!(in_either_order(&disowned, &target), target);
    assert_eq!(in_either_order(&protected, &target), protected);
    assert_eq!(in_either_order(&unproven, &protected), protected);
}

#[test]
fn of_two_verdicts_alike_the_first_stands() {
    let going = [Evidence::Named, Evidence::Selector].map(|it| Fate::goes(Role::Install, it, None));
    for [first, later] in [going, ["first", "later"].map(|why| Fate::stays(Strength::Protected, why))] {
        assert_eq!(first.clone().settle(later), first);
    }
}

#[test]
fn nothing_calls_off_a_deletion_that_is_under_way() {
    let going = Fate::goes(Role::Collected, Evidence::UnderWay, None);
    assert_eq!(in_either_order(&Fate::stays(Strength::Protected, "why"), &going), going);
}

#[test]
fn what_must_stay_inside_a_container_that_goes_carries_the_conflict() {
    World::with([]).with_fates(&delete(""), |fates| {
        let inside = Fate::goes(Role::Content, Evidence::Inside(fates.install_namespace().unwrap()), None);
        let settled = in_either_order(&Fate::stays(Strength::Protected, "it is precious"), &inside);
        assert!(matches!(settled, Fate::Goes(Going { despite: Some(why), .. }) if why == "it is precious"));
    });
}

#[test]
fn each_removal_gives_its_evidence_as_its_why() {
    let plan = World::with([widget("db"), secret("apps", "data").owned_by("db"), backend(), webhooks(&["backend"])])
        .plan(&delete(""));
    assert_eq!(plan.step("controller", Action::Delete).why, "it has the labels of target.selector");
    assert_eq!(plan.step("db", Action::Delete).why, "its CRD goes; its controller cleans up first");
    assert_eq!(plan.step("data", Action::Collect).why, "its owner Widget apps/db goes");
    assert!(plan.step("webhooks", Action::Delete).why.starts_with("it calls the operator"));
}

#[test]
fn a_cascade_stops_at_an_exception_and_spares_all_below_it() {
    let chain = [widget("db"), secret("apps", "middle").owned_by("db"), secret("apps", "leaf").owned_by("middle")];
    assert_eq!(World::with(chain.clone()).plan(&delete("")).actions_on("leaf"), [Action::Collect]);
    let plan = World::with(chain).plan(&delete("orphan: [{kind: Secret, namespace: apps, name: middle}]"));
    assert_eq!((plan.actions_on("middle"), plan.actions_on("leaf")), (vec![Action::Detach, Action::Keep], vec![]));
}

#[test]
fn the_orphan_finalizer_keeps_an_owners_dependents() {
    let plan = World::with([widget("db").held_by("orphan"), secret("apps", "data").owned_by("db")]).plan(&delete(""));
    assert_eq!(plan.actions_on("data"), [Action::Detach, Action::Keep]);
    assert!(matches!(plan.step("db", Action::Delete).mutation(), Some(Mutation::Delete(it)) if it.orphan_dependents));
}

#[test]
fn a_dependent_that_the_collector_would_miss_is_deleted_by_us() {
    let unserved = json!([{"apiVersion": "example.com/v0", "kind": "Widget", "name": "db", "uid": "db"}]);
    let world = World::with([widget("db"), secret("apps", "data").set("metadata.ownerReferences", unserved)]);
    assert_eq!(world.plan(&delete("")).actions_on("data"), [Action::Delete]);
}

#[test]
fn no_cascade_takes_a_system_namespace() {
    let world = World::with([widget("db"), object("v1", "Namespace", "", "kube-tenant").owned_by("db")]);
    assert_eq!(world.plan(&delete("")).actions_on("kube-tenant"), [Action::Detach, Action::Keep]);
}

#[test]
fn delete_if_empty_overlooks_only_what_every_namespace_has() {
    let (world, spec) =
        (World::with([object("v1", "ServiceAccount", "system", "default")]), orphan("namespacePolicy: DeleteIfEmpty"));
    assert_eq!(world.plan(&spec).actions_on("system"), [Action::Delete]);
    let plan = world.and([secret("system", "theirs")]).plan(&spec);
    assert_eq!(plan.step("system", Action::Keep).why, "it also holds Secret system/theirs");
}

#[test]
fn a_target_that_matches_nothing_takes_no_namespace() {
    let spec = delete("namespacePolicy: Delete").replace("app: operator", "app: misspelt");
    assert_eq!(World::with([]).plan(&spec).remaining(), 0);
}

#[test]
fn the_namespace_that_teardown_runs_in_stays_whatever_the_policy() {
    let world = World::with([]);
    let plan = world.with_input(&delete("namespacePolicy: Delete"), |input| {
        plan(&world.snapshot(), &Input { own_namespace: Some("system"), ..*input }).unwrap()
    });
    assert_eq!(plan.actions_on("system"), [Action::Keep]);
}
