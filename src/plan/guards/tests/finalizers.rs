use super::*;
use crate::plan::guards::finalizers::*;

const KOPF: &str = "kopf.zalando.org/KopfFinalizerMarker";
const BLOCKED: &str = "UnknownFinalizer db";

fn db_held_by(finalizer: &str) -> World {
    World::with([widget("db").held_by(finalizer)])
}

#[test]
fn orphan_blocks_on_a_finalizer_outside_the_operators_domain() {
    assert_eq!(db_held_by(KOPF).blocked(unknown_on_targets, &orphan("")), BLOCKED);
    assert_eq!(db_held_by(FINALIZER).blocked(unknown_on_targets, &orphan("")), "");
    assert_eq!(db_held_by("foregroundDeletion").blocked(unknown_on_targets, &orphan("")), "");
    assert_eq!(db_held_by(KOPF).blocked(unknown_on_targets, &delete("")), "");
}

#[test]
fn one_blocker_names_the_finalizer_and_offers_own_and_foreign() {
    let world = db_held_by(KOPF).and([widget("other").held_by(KOPF)]);
    let blockers = world.with_fates(&orphan(""), unknown_on_targets).blockers;
    assert_eq!(reasons(&blockers), BLOCKED);
    assert!(blockers[0].message.contains(&format!("{KOPF} (also on 1 more)")));
    let ways = blockers[0].remedy.ways();
    assert!(ways[0].text.contains(&json!({"own": [KOPF]}).to_string()));
    assert!(ways[1].text.contains(&json!({"foreign": [KOPF]}).to_string()));
}

#[test]
fn the_request_can_say_whose_a_finalizer_is() {
    let blocked = |lists: &str| db_held_by(KOPF).blocked(unknown_on_targets, &orphan(&format!("finalizers: {lists}")));
    assert_eq!(blocked("{own: [kopf.zalando.org/*]}"), "");
    assert_eq!(blocked("{foreign: [kopf.zalando.org/*]}"), "");
    assert_eq!(blocked(&format!("{{force: [{{name: {KOPF}}}]}}")), "");
    assert_eq!(blocked("{own: [other.org/*], foreign: [zalando.org/*]}"), BLOCKED);
    assert_eq!(blocked(&format!("{{force: [{{name: {KOPF}, resources: [{{namespace: system}}]}}]}}")), BLOCKED);
}

#[test]
fn a_profile_shows_a_finalizer_to_be_foreign_only_by_listing_the_products_own() {
    let blocked = |own: &[&str]| {
        let profile = about_widgets(json!({})).set("finalizers", json!(own));
        db_held_by(KOPF).knowing(profile).blocked(unknown_on_targets, &orphan(""))
    };
    assert_eq!(blocked(&[FINALIZER]), "");
    assert_eq!(blocked(&[]), BLOCKED);
}

#[test]
fn another_install_accounts_for_a_finalizer_only_while_it_runs() {
    let world = db_held_by("other.org/hold")
        .and([crd("other.org", "Stranger"), deployment("apps", "other")])
        .and(right("apps", "other.org", "strangers/status"));
    assert_eq!(world.blocked(unknown_on_targets, &orphan("")), "");
    let stopped = world.edited("other", |it| it.set("spec.replicas", json!(0)));
    assert_eq!(stopped.blocked(unknown_on_targets, &orphan("")), BLOCKED);
}

#[test]
fn an_add_ons_finalizer_is_foreign_only_on_a_built_in_kind() {
    let finalizer = "service.kubernetes.io/load-balancer-cleanup";
    assert_eq!(World::with([backend().held_by(finalizer)]).blocked(unknown_on_targets, &orphan("")), "");
    assert_eq!(db_held_by(finalizer).blocked(unknown_on_targets, &orphan("")), BLOCKED);
}

#[test]
fn an_exception_with_an_unknown_finalizer_blocks_delete() {
    let world = db_held_by(KOPF).and([widget("other")]);
    assert_eq!(world.blocked(unknown_on_targets, &delete_except("db")), BLOCKED);
    assert_eq!(world.blocked(unknown_on_targets, &delete_except("other")), "");
}

#[test]
fn a_named_object_with_an_unknown_finalizer_blocks_orphan_even_with_no_controller_in_sight() {
    assert_eq!(db_held_by(KOPF).blocked(unknown_on_targets, &only_db("Orphan")), BLOCKED);
    assert_eq!(db_held_by(KOPF).blocked(unknown_on_targets, &only_db("Delete")), "");
}

#[test]
fn in_mid_run_an_unknown_finalizer_blocks_only_what_is_not_terminating() {
    let mut world = db_held_by(FINALIZER);
    world.begin(&orphan(""));
    let world = world.edited("db", |it| it.held_by(KOPF));
    assert_eq!(world.blocked(unknown_on_targets, &orphan("")), BLOCKED);
    assert_eq!(world.edited("db", Fixture::terminating).blocked(unknown_on_targets, &orphan("")), "");
}

#[test]
fn a_finalizer_on_a_bystander_is_suspect_only_in_the_products_registered_domain() {
    let blocked = |finalizer, spec: String| {
        World::with([secret("apps", "data").held_by(finalizer)])
            .edited(WIDGETS, |_| crd("db.example.com", "Widget").labelled())
            .blocked(unknown_on_bystanders, &spec)
    };
    assert_eq!(blocked("backup.example.com/hold", orphan("")), "UnknownFinalizer data");
    assert_eq!(blocked("backup.other.com/hold", orphan("")), "");
    assert_eq!(blocked("db.example.com/hold", orphan("")), "", "the operator's own is removed");
    assert_eq!(blocked("backup.example.com/hold", orphan("finalizers: {foreign: [backup.example.com/*]}")), "");
    assert_eq!(blocked("backup.example.com/hold", delete("")), "");
}

#[test]
fn a_product_in_kubernetes_domain_does_not_make_every_add_on_suspect() {
    let world = World::with([crd("gateway.networking.k8s.io", "Gateway").labelled()])
        .and(stranger("apps", "data"))
        .edited("data", |it| it.held_by("backup.k8s.io/hold"));
    assert_eq!(world.blocked(unknown_on_bystanders, &orphan("")), "");
}

#[test]
fn delete_says_which_finalizers_it_waits_for() {
    assert!(db_held_by(KOPF).warned(awaited, &delete("")).contains(KOPF));
    assert_eq!(db_held_by(FINALIZER).warned(awaited, &delete("")), "");
}

#[test]
fn the_plan_says_whether_a_finalizer_that_is_named_can_be_forced() {
    let warned = |name| World::with([]).warned(awaited, &delete(&format!("finalizers: {{force: [{{name: {name}}}]}}")));
    assert!(warned("kubernetes.io/pvc-protection").contains("never forced"));
    assert!(warned("external-attacher/csi-example-com").contains("is forced"));
}
