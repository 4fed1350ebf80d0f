//! What is reported as stuck, and when.

use std::time::Duration;

use super::*;

fn stuck(world: &World, spec: &str) -> String {
    reasons(&world.plan(spec).stuck)
}

fn waiting_for_a_healthy_controller() -> World {
    let ready = json!([{"type": "Ready", "status": "True"}]);
    World::with([
        widget("db").terminating(),
        pod("system", "pod").owned_by("controller").set("status.conditions", ready),
    ])
}

#[test]
fn a_slow_cleanup_is_reported_only_once_stuck_after_has_passed() {
    let early = waiting_for_a_healthy_controller().observed(a_minute_later).plan(&delete(""));
    assert_eq!((early.stuck, early.recheck), (vec![], Some(Duration::from_secs(240))));
    let late = waiting_for_a_healthy_controller().observed(an_hour_later).plan(&delete(""));
    assert_eq!((&*reasons(&late.stuck), late.strips("db")), ("CleanupPending db", vec![]));
}

#[test]
fn a_forced_finalizer_goes_only_once_its_object_is_stuck() {
    let spec = delete(&format!("finalizers: {{force: [{{name: {FINALIZER}}}]}}"));
    assert!(waiting_for_a_healthy_controller().observed(a_minute_later).plan(&spec).strips("db").is_empty());
    let late = waiting_for_a_healthy_controller().observed(an_hour_later).plan(&spec);
    assert_eq!((late.strips("db"), late.stuck), (vec![FINALIZER.to_owned()], vec![]));
}

#[test]
fn a_finalizer_of_kubernetes_is_never_forced() {
    let world = World::with([widget("db").held_by("kubernetes.io/hold").terminating()]).observed(an_hour_later);
    let plan = world.plan(&delete("finalizers: {force: [{name: kubernetes.io/hold}]}"));
    assert_eq!((&*reasons(&plan.stuck), plan.strips("db")), ("KubernetesFinalizer db", vec![]));
}

#[test]
fn a_controller_that_is_down_or_gone_is_reported_without_that_wait() {
    let mut world = World::with([widget("db").terminating()]).observed(a_minute_later);
    assert_eq!(stuck(&world, &delete("")), "ControllerNotReady db");
    world.remove("controller");
    assert_eq!(stuck(&world, &delete("")), "ControllerGone db");
}

#[test]
fn what_waits_behind_a_stuck_object_is_listed_after_it() {
    let user = widget("user").set("spec.widgetRef.name", json!("db")).terminating();
    let world = World::with([user, widget("db"), widget("unrelated")]).observed(a_minute_later);
    assert_eq!(stuck(&world, &delete("")), "ControllerNotReady user, WaitingFor db");
}

#[test]
fn a_foreground_deletion_is_stuck_at_once_only_if_its_dependents_are_made_again() {
    let plan = |created: &str| {
        let child = secret("apps", "child").owned_by("db").set("metadata.creationTimestamp", json!(created));
        World::with([widget("db").held_by("foregroundDeletion").terminating(), child])
            .observed(a_minute_later)
            .plan(&delete(""))
    };
    let remade = plan("1970-01-01T00:00:30Z").stuck;
    assert_eq!(reasons(&remade), "KubernetesFinalizer db");
    assert!(remade[0].remedy.ways()[0].commands[0].args.contains(&"--cascade=background".into()));
    assert_eq!(plan("1969-12-31T00:00:00Z").stuck, []);
}

#[test]
fn a_pod_that_does_not_stop_is_reported_with_a_warning_against_force() {
    let world = World::with([pod("system", "pod").owned_by("controller")])
        .edited("controller", |it| it.set("spec.replicas", json!(0)));
    assert_eq!(stuck(&world, &orphan("")), "");
    let stuck =
        world.remembering(History { idle: Duration::from_secs(300), ..History::default() }).plan(&orphan("")).stuck;
    assert_eq!(reasons(&stuck), "StillStopping pod");
    assert!(stuck[0].remedy.to_string().contains("go on running"));
}

#[test]
fn a_failed_write_is_reported_by_its_cause() {
    let causes = [
        (refusal(403, r#"widgets "db" is forbidden: User "ann" cannot delete resource"#), "Forbidden db"),
        (refusal(403, r#"admission webhook "guard" denied the request"#), "BlockedByWebhook db"),
        (refusal(422, "ValidatingAdmissionPolicy 'guard' denied request"), "BlockedByWebhook db"),
        (ApiError::Timeout, "WriteFailed db"),
    ];
    for (error, expected) in causes {
        let world = World::with([widget("db"), webhooks(&["guard"])]).remembering(failure("db", Action::Delete, error));
        assert_eq!(stuck(&world, &delete("")), expected);
    }
}

#[test]
fn a_failed_write_that_the_user_has_made_for_us_is_not_reported() {
    let world = World::with([]).remembering(failure("controller", Action::Stop, ApiError::Timeout));
    assert_eq!(stuck(&world, &orphan("")), "WriteFailed controller");
    assert_eq!(stuck(&world.edited("controller", |it| it.set("spec.replicas", json!(0))), &orphan("")), "");
}

#[test]
fn a_failed_delete_is_not_reported_once_its_object_is_terminating() {
    let world = waiting_for_a_healthy_controller().remembering(failure("db", Action::Delete, ApiError::Timeout));
    assert_eq!(stuck(&world, &delete("")), "");
}

#[test]
fn a_failed_seal_is_not_reported_once_no_object_is_left() {
    let world = after_the_stop(World::with([])).remembering(failure(WIDGETS, Action::Seal, refusal(422, "invalid")));
    assert_eq!(stuck(&world, &delete("")), "");
}

#[test]
fn a_stopping_pod_is_named_at_once_and_is_stuck_by_its_own_grace_period() {
    let plan = |deadline: &str, grace: u64, idle: u64| {
        let pod = pod("system", "pod").owned_by("controller").set("metadata.deletionTimestamp", json!(deadline));
        World::with([pod.set("metadata.deletionGracePeriodSeconds", json!(grace))])
            .edited("controller", |it| it.set("spec.replicas", json!(0)))
            .remembering(History { idle: Duration::from_secs(idle), ..History::default() })
            .observed(an_hour_later)
            .plan(&orphan(""))
    };
    let within_grace = plan("1970-01-01T01:30:00Z", 3600, 1800);
    assert_eq!(within_grace.awaited.as_deref(), Some("Waiting for Pod system/pod to stop"));
    assert_eq!(within_grace.stuck, []);
    assert_eq!(reasons(&plan("1970-01-01T00:59:45Z", 30, 0).stuck), "StillStopping pod");
}
