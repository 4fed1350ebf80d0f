//! An object is not lost for being too new to show in a list, or in discovery.

use super::*;

#[test]
fn an_object_made_just_before_its_crd_is_deleted_is_restored() {
    assert_restored_if_made_as_its_crd_goes(plain_widget("late"));
}

#[test]
fn one_with_a_finalizer_is_restored_as_it_was_before_it_was_terminating() {
    assert_restored_if_made_as_its_crd_goes(widget("default", "late"));
}

#[track_caller]
fn assert_restored_if_made_as_its_crd_goes(late: Value) {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let teardown = widgets(&cluster, "Orphan", "");

    let make = || cluster.create(late.with(json!({"spec": {"size": 3}})));
    let late = run_with_a_pause(&cluster, &teardown, DELETING_THE_CRD, make);
    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&late.id())["spec"], late["spec"]);
}

#[test]
fn it_is_restored_though_the_answer_to_that_deletion_is_lost() {
    for (container, late) in
        [("/widgets.example.com", plain_widget("late")), ("/widget-system", secret("widget-system", "late"))]
    {
        let cluster = Cluster::start();
        cluster.install_widgets();
        let teardown = widgets(&cluster, "Orphan", "namespacePolicy: Delete");
        let proxy = cluster.proxy("cli");
        proxy.inject(move |call| call.is("DELETE", container).then_some(Fault::HangThenLoseReply));
        let run = cluster.spawn(proxy.route(command(&teardown)));
        wait_until("the deletion is on its way", || proxy.faults() > 0);
        let late = cluster.create(late);
        proxy.release();
        finish(&teardown, run);

        restore(&cluster, &teardown).exits(0);

        assert!(cluster.exists(&late.id()), "{} is lost", late.id());
    }
}

#[test]
fn a_last_look_that_fails_is_named_by_the_run_and_by_restore() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let teardown = widgets(&cluster, "Orphan", "namespacePolicy: Delete");
    let proxy = cluster.proxy("cli");
    proxy.inject(|call| {
        let is_last_look = (call.is_watch() && call.is("GET", "/widgets")) || call.query.contains("Exact");
        is_last_look.then_some(Fault::Refuse(if call.is_watch() { 410 } else { 400 }))
    });

    let status = finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));

    assert_eq!(ids(&status, "/skippedCleanups"), [WIDGET_CRD, "Namespace/widget-system"]);
    let notes = restore(&cluster, &teardown).exits(0).json()["notes"].to_string();
    assert!(notes.contains("widgets.example.com") && notes.contains("widget-system"), "{notes}");
}

#[test]
fn an_object_made_just_before_its_namespace_is_deleted_is_restored() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let teardown = widgets(&cluster, "Orphan", "namespacePolicy: Delete");

    let proxy = cluster.proxy("cli");
    let run = proxy.pause_at("DELETE", "/namespaces/widget-system", || cluster.spawn(proxy.route(command(&teardown))));
    let late = cluster.create(secret("widget-system", "late"));
    // Kubernetes wins the race with any later list.
    proxy.release_into(|call| (!call.is_watch()).then_some(Fault::Hang));
    cluster.wait_gone(&late.id());
    proxy.release();
    finish(&teardown, run);

    restore(&cluster, &teardown).exits(0);

    assert_eq!(cluster.get(&late.id())["data"], late["data"]);
}

#[test]
fn a_dependent_whose_established_crd_is_not_in_discovery_yet_is_detached() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.apply_all([crd("backup.example.org", "Archive")]);
    let database = cluster.create(widget("default", "database"));
    let archive = cluster.create(object("backup.example.org/v1", "Archive", "default", "nightly").owned_by(&database));
    let teardown = widgets(&cluster, "Orphan", "");
    let proxy = cluster.proxy("cli");
    let hide = |discovery: &mut Value| {
        discovery["items"].as_array_mut().unwrap().retain(|group| group.name() != "backup.example.org");
    };
    proxy.inject(move |call| (call.path == "/apis").then(|| call.with_reply_edited(hide)));

    finish(&teardown, cluster.spawn(proxy.route(command(&teardown))));

    assert!(cluster.get(&archive.id()).owners().is_empty(), "it will be collected");
}
