//! `Orphan` does not delete an object whose finalizer only the controller that it stops might release.

use super::*;

const KOPF: &str = "kopf.zalando.org/KopfFinalizerMarker";
const BACKUP: &str = "backup.example.org/snapshot";

#[test]
fn one_blocks_before_the_first_write_and_is_released_without_a_cleanup_once_called_own() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let database = cluster.create(holding(plain_widget("database"), &[WIDGET_FINALIZER, KOPF]));
    let controller = StandIn::new(WIDGET_CONTROLLER, &["Widget"]).finalizer(KOPF).start(&cluster);
    let teardown = widgets(&cluster, "Orphan", "");

    let blocker = refused(&teardown, "UnknownFinalizer");
    assert_eq!(blocker.id(), database.id());
    assert!(blocker.text("/message").contains(KOPF), "{blocker}");
    assert!(["own", "foreign"].iter().all(|field| blocker.text("/remedy").contains(field)), "{blocker}");

    teardown.edit(json!({"finalizers": {"own": [KOPF]}}));
    run_to_the_end(&cluster, &teardown);

    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
    assert!(!controller.did("saw * terminating"), "{:#?}", controller.log());
}

#[test]
fn one_that_is_called_foreign_is_waited_for() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let id = cluster.create(holding(plain_widget("database"), &[WIDGET_FINALIZER, BACKUP])).id();
    let teardown = widgets(&cluster, "Orphan", "finalizers: {foreign: ['backup.example.org/*']}");

    let mut run = cluster.spawn(command(&teardown));
    wait_during(&mut run, "it is deleted", || cluster.get(&id).is_terminating());
    stays("the foreign finalizer holds it", || cluster.get(&id).finalizers() == [BACKUP]);
    cluster.patch(&id, json!({"metadata": {"finalizers": null}}));

    finish(&teardown, run);
    cluster.assert_gone(&[WIDGET_CRD]);
}

#[test]
fn another_operator_accounts_for_one_only_while_it_runs() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.install(operator_install("backup", &[crd("backup.example.org", "Schedule")]));
    cluster.create(holding(plain_widget("database"), &[BACKUP]));
    let teardown = widgets(&cluster, "Orphan", "");
    assert_eq!(ids(&teardown.plan(), "/blockers"), [""; 0]);

    cluster.patch("Deployment/backup-system/backup-controller", json!({"spec": {"replicas": 0}}));
    wait_until("its Pod is gone", || cluster.list("Pod/backup-system").is_empty());
    teardown.replan();

    refused(&teardown, "UnknownFinalizer");
}

#[test]
fn one_blocks_the_orphaning_of_a_single_object_whose_controller_runs_on() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let database = cluster.create(holding(plain_widget("database"), &[KOPF]));

    let blocker = refused(&only(&cluster, &[&database], "Orphan", ""), "UnknownFinalizer");

    assert_eq!(blocker.id(), database.id());
}

#[test]
fn one_that_is_added_while_the_controller_stops_keeps_its_object_from_being_deleted() {
    let cluster = Cluster::start();
    let operator = cluster.supervise(Shell::Operator);
    cluster.install_widgets();
    let database = cluster.create(plain_widget("database"));
    let teardown = widgets(&cluster, "Orphan", "");

    operator.proxy.pause_at("PATCH", STOPPING_THE_CONTROLLER.1, || teardown.submit());
    cluster.patch(&database.id(), holding(json!({}), &[KOPF]));
    operator.proxy.release();

    let status = teardown.wait_status("it stalls", |status| status.is("Stalled"));
    assert_eq!(status.condition("Stalled")["reason"], "UnknownFinalizer");
    cluster.assert_kept([&database]);
    teardown.edit(json!({"finalizers": {"own": [KOPF]}}));
    teardown.succeeds();
}
