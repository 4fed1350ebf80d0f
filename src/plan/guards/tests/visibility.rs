use super::*;
use crate::{model::Snapshot, plan::guards::visibility::*};

const WITH_NAMESPACE: &str = "namespacePolicy: Delete";

#[test]
fn a_target_kind_that_cannot_be_listed_blocks() {
    let world = World::with([widget("db")]);
    assert_eq!(world.blocked(unreadable_kinds, &orphan("")), "");
    assert_eq!(world.unable_to_list("Widget").blocked(unreadable_kinds, &orphan("")), "Unreadable");
}

#[test]
fn a_forbidden_list_is_answered_with_the_rule_to_grant() {
    let world = World::with([]).observed(|snapshot| {
        relist(snapshot, "example.com", "Widget", |it| it.error = Some(refusal(403, "forbidden")));
    });
    let blockers = world.with_fates(&orphan(""), unreadable_kinds).blockers;
    assert_eq!(reasons(&blockers), "Forbidden");
    assert!(blockers[0].remedy.to_string().contains(r#""resources":["widgets"]"#));
}

#[test]
fn a_broken_kind_blocks_only_if_the_operator_writes_it_or_a_namespace_goes() {
    let world = World::with([crd("other.org", "Stranger")]).observed(|snapshot| {
        relist(snapshot, "other.org", "Stranger", |it| {
            it.error = Some(refusal(500, "conversion webhook for it failed"))
        });
    });
    assert_eq!(world.blocked(unreadable_kinds, &orphan("")), "");
    assert!(world.warned(unreadable_kinds, &orphan("")).contains("strangers.other.org"));
    assert_eq!(world.blocked(unreadable_kinds, &orphan(WITH_NAMESPACE)), "Unreadable");
    assert_eq!(
        world.and(right("system", "other.org", "strangers")).blocked(unreadable_kinds, &orphan("")),
        "Unreadable"
    );
}

#[test]
fn gateways_that_cannot_be_read_may_be_users() {
    let with_gateways = |rules| {
        World::with_rights(rules).and([crd("gateway.networking.k8s.io", "Gateway")]).observed(|snapshot| {
            relist(snapshot, "gateway.networking.k8s.io", "Gateway", |it| {
                it.error = Some(refusal(500, "conversion webhook for it failed"))
            });
        })
    };
    let spec = "target: {installNamespace: system, workloads: [Deployment/controller]}";
    assert_eq!(with_gateways(&["watch pods"]).blocked(unreadable_kinds, spec), "");
    let serving = with_gateways(&["patch gateways/status.gateway.networking.k8s.io"]);
    assert_eq!(serving.blocked(unreadable_kinds, spec), "Unreadable");
}

fn stale_metrics(snapshot: &mut Snapshot) {
    snapshot.stale.insert(("metrics.io".into(), "v1".into()));
}

#[test]
fn an_unavailable_api_blocks_a_namespaces_deletion_unless_it_goes_too() {
    let world =
        World::with([object("apiregistration.k8s.io/v1", "APIService", "", "v1.metrics.io")]).observed(stale_metrics);
    assert_eq!(world.blocked(stale_discovery, &orphan(WITH_NAMESPACE)), "StaleDiscovery v1.metrics.io");
    assert_eq!(world.blocked(stale_discovery, &orphan("")), "");
    assert_eq!(world.edited("v1.metrics.io", Fixture::labelled).blocked(stale_discovery, &orphan(WITH_NAMESPACE)), "");
}

#[test]
fn an_unavailable_api_blocks_a_target_that_names_its_group() {
    let world = World::with([]).observed(stale_metrics);
    assert_eq!(world.blocked(stale_discovery, "target: {apiGroups: [metrics.io]}"), "StaleDiscovery");
    assert_eq!(world.blocked(stale_discovery, "target: {apiGroups: [example.com]}"), "");
}

#[test]
fn a_manager_may_not_prune_what_cannot_be_read() {
    let manages = json!({"inventory": {"path": "status.applied[]", "kind": "Secret"}, "prunesWhen": [[]]});
    let world =
        World::with([widget("db").set("status.applied", json!(["data"])), secret("apps", "data"), pod("apps", "pod")])
            .knowing(about_widgets(json!({ "manages": manages })));
    let blocked = |kind, spec: String| world.clone().unable_to_list(kind).blocked(unreadable_inventories, &spec);
    assert_eq!(blocked("Secret", delete("")), "Unreadable db");
    assert_eq!(blocked("Secret", orphan("")), "");
    assert_eq!(blocked("Pod", delete("")), "");
}

#[test]
fn a_target_with_the_mark_of_an_unreadable_manager_blocks() {
    let world = World::with([widget("db"), crd("other.org", "Sync")])
        .knowing(json!({"kinds": [{"match": {"kinds": ["Sync"]}, "manages": {"nameLabel": "by"}}]}));
    let marked = world.clone().edited("db", |it| it.set("metadata.labels.by", json!("sync")));
    assert_eq!(marked.blocked(unreadable_managers, &orphan("")), "");
    assert_eq!(marked.unable_to_list("Sync").blocked(unreadable_managers, &orphan("")), "Unreadable db");
    assert_eq!(world.unable_to_list("Sync").blocked(unreadable_managers, &orphan("")), "");
}

#[test]
fn a_namespace_is_not_deleted_around_objects_that_cannot_be_converted() {
    let blocked = |namespace| {
        World::with(stranger(namespace, "old"))
            .observed(|snapshot| relist(snapshot, "other.org", "Stranger", |it| it.fails_conversion = true))
            .blocked(namespaces_that_would_hang, &delete(WITH_NAMESPACE))
    };
    assert_eq!(blocked("system"), "Unreadable system");
    assert_eq!(blocked("apps"), "");
}

#[test]
fn anothers_entry_in_a_namespaces_spec_finalizers_is_warned_of() {
    let warned = |finalizers: Value| {
        let world = World::with([]).edited("system", |it| it.set("spec.finalizers", finalizers));
        world.warned(namespaces_that_would_hang, &delete(WITH_NAMESPACE))
    };
    assert!(warned(json!(["kubernetes", "other.org/hold"])).contains("other.org/hold"));
    assert_eq!(warned(json!(["kubernetes"])), "");
}

#[test]
fn an_object_without_a_uid_is_named_only_if_the_target_would_reach_it() {
    let world = World::with([secret("system", "nameless").set("metadata.uid", json!(""))]);
    assert_eq!(world.warned(objects_without_uid, &orphan("")), "");
    let world = world.edited("nameless", Fixture::labelled);
    assert!(world.warned(objects_without_uid, &orphan("")).contains("Secret system/nameless"));
}
