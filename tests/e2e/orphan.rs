//! `Orphan` on an operator that has no profile.

use crate::support::*;

fn orphan_widgets(cluster: &Cluster) -> Teardown<'_> {
    cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"))
}

/// Makes Widgets, each with a namesake Secret that the controller destroys on finalization.
fn widgets_with_data(cluster: &Cluster) -> (Vec<Value>, StandIn) {
    let names = ["a", "b", "c"];
    cluster.create_all(names.map(|name| widget("default", name)));
    let destroy = |api: &Acting, widget: &Value| api.try_delete(&format!("Secret/default/{}", widget.name())).is_ok();
    (cluster.create_all(names.map(|name| secret("default", name))), StandIn::widgets().cleanup(destroy))
}

#[test]
fn secrets_that_the_custom_resources_own_stay() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.restart_controller_manager();
    let owners =
        cluster.create_all([widget("default", "held"), object("example.com/v1", "Widget", "default", "plain")]);
    let inherited = json!({"metadata": {"labels": {"app": "widget"}}});
    let secrets = cluster
        .create_all(owners.iter().map(|owner| secret("default", owner.name()).with(inherited.clone()).owned_by(owner)));

    let preview = cluster.prepare(request("preview", &format!("{WIDGETS}\ndeletionPolicy: Delete")));
    assert_eq!(preview.actions("Secret/default/held"), ["Collect"]);
    drop(preview);
    orphan_widgets(&cluster).succeeds();

    cluster.restart_controller_manager();
    cluster.assert_kept(&secrets);
    assert!(secrets.iter().all(|secret| cluster.get(&secret.id()).owners().is_empty()));
    cluster.assert_gone(&[WIDGET_CRD]);
}

#[test]
fn children_whose_parent_never_existed_go() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let parent = widget("default", "never-made").with(json!({"metadata": {"uid": "0000"}}));
    cluster.create_all([
        widget("default", "owned").owned_by(&parent),
        widget("default", "referring").with(json!({"spec": {"parentRef": {"kind": "Widget", "name": "never-made"}}})),
    ]);

    orphan_widgets(&cluster).succeeds();

    cluster.assert_gone(&[WIDGET_CRD]);
    cluster.install_widgets();
    assert!(cluster.list("Widget").is_empty());
}

#[test]
fn anothers_finalizer_stays_and_is_named_until_it_goes() {
    const THEIRS: &str = "backup.example.org/hold";
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let both = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, THEIRS]}});
    let held = cluster.create(widget("default", "held").with(both)).id();
    cluster.create(widget("default", "free"));

    let teardown =
        cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\nfinalizers: {{foreign: [{THEIRS}]}}"));
    let stuck = teardown.is_stuck("ForeignFinalizer");

    assert_eq!((stuck.id(), &stuck["finalizers"]), (held.clone(), &json!([THEIRS])));
    assert!(stuck.text("/remedy").contains(THEIRS), "{stuck}");
    assert_eq!(cluster.get(&held).finalizers(), [THEIRS]);
    cluster.assert_gone(&["Widget/default/free"]);
    assert!(!cluster.get(WIDGET_CRD).is_terminating());

    cluster.patch(&held, json!({"metadata": {"finalizers": null}}));
    teardown.succeeds();
    cluster.assert_gone(&[WIDGET_CRD]);
    for status in cluster.audit().iter().filter_map(Call::written_status) {
        assert!(!(status.is("FinalizersDrained") && status.is("Stalled")), "stalled on what is gone: {status}");
    }
}

#[test]
fn a_finalizer_listed_as_own_is_removed() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a").with(json!({"metadata": {"finalizers": ["legacy.example.org/widget"]}})));

    let spec = format!("{WIDGETS}\ndeletionPolicy: Orphan\nfinalizers: {{own: [legacy.example.org/*]}}");
    cluster.submit("widgets", &spec).succeeds();

    cluster.assert_gone(&[WIDGET_CRD]);
}

#[test]
fn a_controller_that_is_slow_to_stop_never_sees_a_deletion() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let _kubelet = Kubelet::start(&cluster, "widget-system", Duration::from_secs(4));
    let (data, controller) = widgets_with_data(&cluster);
    let controller = controller.start(&cluster);

    orphan_widgets(&cluster).succeeds();

    assert_eq!(controller.log(), [""; 0]);
    cluster.assert_kept(&data);
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}

#[test]
fn a_controller_that_runs_unseen_halts_the_deletion_until_it_stops() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let (data, controller) = widgets_with_data(&cluster);
    let controller = controller.unseen().start(&cluster);

    let teardown = orphan_widgets(&cluster);
    let stuck = teardown.is_stuck("ControllerStillRunning");

    assert_eq!(stuck["kind"], "Widget");
    stays("every Widget is untouched", || cluster.list("Widget").iter().filter(|it| !it.is_terminating()).count() == 3);
    assert!(controller.did("finalizer added *") && !controller.did("saw *"), "{:?}", controller.log());

    drop(controller);
    teardown.succeeds();
    cluster.assert_kept(&data);
}
