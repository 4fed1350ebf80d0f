//! Which managers are suspended, which controllers are stopped, and which Pods are waited for.

use super::*;

/// A manager outside the target that has applied the controller, and these Secrets.
fn managed(secrets: &[&str], suspend: Value) -> World {
    let applied =
        secrets.iter().map(|name| format!("apps_{name}__Secret")).chain(["system_controller_apps_Deployment".into()]);
    let manages = json!({"inventory": {"path": "status.applied[]"}});
    World::with(stranger("apps", "sync"))
        .and(secrets.iter().map(|name| secret("apps", name)))
        .edited("sync", |it| it.set("status.applied", applied.collect()))
        .knowing(json!({"kinds": [{"match": {"kinds": ["Stranger"]}, "manages": manages, "suspend": suspend}]}))
}

fn switch() -> Value {
    json!({"path": "spec.mode", "value": "paused", "onDelete": "Skips"})
}

#[test]
fn a_manager_is_suspended_before_the_controller_that_it_applied_stops() {
    let plan = managed(&[], switch()).plan(&orphan(""));
    let step = |name, action| plan.step_of(name, |it| it == action).unwrap();
    assert!(plan.orders(step("sync", Action::Suspend), step("controller", Action::Stop)));
}

#[test]
fn the_undo_of_a_suspension_is_the_old_value() {
    let plan = managed(&[], switch()).edited("sync", |it| it.set("spec.mode", json!("careful"))).plan(&orphan(""));
    let undo = plan.step("sync", Action::Suspend).mutation().unwrap().inverse().unwrap();
    assert_eq!(
        undo,
        Mutation::Patch { set: json!({"spec": {"mode": "careful"}}), was: json!({"spec": {"mode": "paused"}}) }
    );
}

#[test]
fn a_manager_that_is_suspended_already_is_left_alone() {
    let plan =
        managed(&["other"], switch()).edited("sync", |it| it.set("spec.mode", json!("paused"))).plan(&orphan(""));
    assert_eq!((plan.actions_on("sync"), plan.blockers), (vec![], vec![]));
}

#[test]
fn a_manager_that_was_resumed_is_suspended_again_while_it_lists_what_has_gone() {
    let mut world = managed(&[], switch());
    world.objects.push(deployment("apps", "bystander"));
    world.begin(&orphan(""));
    ["controller", WIDGETS].into_iter().for_each(|name| world.remove(name));
    assert_eq!(world.plan(&orphan("")).actions_on("sync"), [Action::Suspend]);
    let emptied = world.edited("sync", |it| it.set("status.applied", json!([])));
    assert_eq!(emptied.plan(&orphan("")).actions_on("sync"), []);
}

#[test]
fn a_shared_manager_is_suspended_only_on_request() {
    let world = managed(&["other"], switch());
    assert_eq!(reasons(&world.plan(&orphan("")).blockers), "SharedManager sync");
    let plan = world.plan(&orphan("sharedManagerPolicy: Suspend"));
    assert_eq!((plan.actions_on("sync"), plan.blockers), (vec![Action::Suspend], vec![]));
}

#[test]
fn a_manager_that_no_switch_would_stop_blocks() {
    for suspend in [Value::Null, switch().set("stillCreates", json!(true))] {
        assert_eq!(reasons(&managed(&[], suspend).plan(&orphan("")).blockers), "PutBack sync");
    }
}

#[test]
fn a_kapp_app_is_found_by_its_label_and_paused() {
    let app = object("kappctrl.k14s.io/v1", "App", "apps", "app")
        .set("status.deploy.kapp.associatedResources.label", json!("app=operator"));
    let plan = World::with([crd("kappctrl.k14s.io", "App"), app.set("spec", json!({}))]).plan(&orphan(""));
    let expected = Mutation::set(json!({"spec": {"paused": true}}), &json!({"spec": {}}));
    assert_eq!(plan.step("app", Action::Suspend).mutation(), Some(&expected));
}

#[test]
fn a_k3s_chart_is_found_by_its_releases_marks_and_suspended() {
    let chart =
        object("helm.cattle.io/v1", "HelmChart", "apps", "operator").set("spec.targetNamespace", json!("system"));
    let world = World::with([crd("helm.cattle.io", "HelmChart"), chart]);
    assert_eq!(world.plan(&orphan("")).actions_on("operator"), []);
    assert_eq!(world.edited("controller", helm_marked).plan(&orphan("")).actions_on("operator"), [Action::Suspend]);
}

fn awaited_pods(pods: impl IntoIterator<Item = Value>) -> Vec<String> {
    let plan = World::with(pods).and([object("v1", "ServiceAccount", "system", "default")]).plan(&orphan(""));
    let waits = plan.steps.iter().filter(|step| step.stage == Stage::Stop && step.work == Work::AwaitGone);
    waits.map(|step| step.object.as_ref().unwrap().name.clone()).collect()
}

#[test]
fn a_controllers_pods_are_waited_for_unless_they_have_ended() {
    let ended = pod("system", "ended").owned_by("controller").set("status.phase", json!("Failed"));
    assert_eq!(awaited_pods([pod("system", "running").owned_by("controller"), ended]), ["running"]);
}

#[test]
fn a_pod_whose_workload_has_gone_is_waited_for_if_it_has_the_installs_labels() {
    let pods = [pod("system", "ours").labelled(), pod("system", "theirs")];
    assert_eq!(awaited_pods(pods.map(|it| it.owned_by("deleted"))), ["ours"]);
}

#[test]
fn elsewhere_such_a_pod_is_waited_for_only_if_a_rule_names_the_operators_group() {
    let awaited =
        |group| awaited_pods(right("apps", group, "*").into_iter().chain([pod("apps", "stray").owned_by("deleted")]));
    assert_eq!(awaited("example.com"), ["stray"]);
    assert!(awaited("*").is_empty());
}
