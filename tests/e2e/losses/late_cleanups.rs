//! Under `Delete`, an object gets its cleanup however late it comes.

use super::*;

#[test]
fn every_object_that_arrives_during_a_long_stall_is_cleaned_up() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let slow = cluster.create(widget("default", "slow")).id();
    let _kubelet = Kubelet::start(&cluster, "widget-system", Duration::ZERO);
    let may_finish = Switch::default();
    let switch = may_finish.clone();
    let controller = StandIn::widgets().cleanup(move |_, it| it.name() != "slow" || switch.is_on()).start(&cluster);
    let teardown = widgets(&cluster, "Delete", "stuckAfter: 1s");
    teardown.submit();
    teardown.is_stuck_on(&slow, "CleanupPending");

    let arrive = |night: u8| {
        let total = teardown.status()["progress"]["total"].as_u64();
        let id = cluster.create(widget("default", &format!("nightly-{night}"))).id();
        // A change to the stuck object makes the operator look again.
        cluster.patch(&slow, json!({"metadata": {"annotations": {"night": night.to_string()}}}));
        teardown.wait_status("it joins", |status| status["progress"]["total"].as_u64() > total);
        id
    };
    let newcomers: Vec<_> = (0..13).map(arrive).collect();
    may_finish.set(true);
    let status = teardown.succeeds();

    let skipped: Vec<_> = newcomers.iter().filter(|id| !controller.did(&format!("cleaned up {id}"))).collect();
    assert!(skipped.is_empty(), "no cleanup for {skipped:?}");
    assert_eq!(ids(&status, "/skippedCleanups"), [""; 0]);
}

#[track_caller]
fn assert_cleaned_up_if_made_while(call: (&'static str, &str)) {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.create(widget("default", "early"));
    let controller = StandIn::widgets().start(&cluster);
    let teardown = widgets(&cluster, "Delete", "");

    let late = run_with_a_pause(&cluster, &teardown, call, || cluster.create(widget("default", "late")));

    assert!(controller.did(&format!("cleaned up {}", late.id())), "it had no cleanup");
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}

#[test]
fn an_object_made_as_the_controller_stops_has_it_started_again() {
    assert_cleaned_up_if_made_while(STOPPING_THE_CONTROLLER);
}

#[test]
fn an_object_made_as_its_crd_is_deleted_has_the_controller_started_again() {
    assert_cleaned_up_if_made_while(DELETING_THE_CRD);
}
