//! Under Delete every cleanup runs, with all that it needs still there, and with no profile.

use crate::support::*;

const DATABASES: &str = "target: {installNamespace: db-system, selector: {matchLabels: {app: db}}}";
const CONTROLLER: &str = "Deployment/db-system/db-controller";
const FINALIZER: &str = "db.example.com/drop";

fn install_databases(cluster: &Cluster) {
    cluster.install(operator_install("db", &["Database", "Instance"].map(|kind| crd("db.example.com", kind))));
}

fn db_object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    object("db.example.com/v1", kind, namespace, name)
        .with(json!({"metadata": {"finalizers": [FINALIZER]}, "spec": spec}))
}

/// A Database in `shop`, on an Instance in `default`.
fn database(name: &str, instance: &str) -> Value {
    let spec = json!({
        "instanceRef": {"name": instance, "namespace": "default"},
        "credentialsSecretRef": {"name": "credentials", "namespace": "default"},
    });
    db_object("Database", "shop", name, spec)
}

/// Drops a Database only through a live Instance and with its credentials, and never one named `held`.
fn databases() -> StandIn {
    StandIn::new(CONTROLLER, &["Database", "Instance"]).finalizer(FINALIZER).cleanup(|api, object| {
        let is_live = |id: String| api.find(&id).is_some_and(|it| !it.is_terminating());
        let has_what_it_needs = || {
            is_live(format!("Instance/default/{}", object.text("/spec/instanceRef/name")))
                && is_live("Secret/default/credentials".into())
        };
        object["kind"] == "Instance" || (object.name() != "held" && has_what_it_needs())
    })
}

#[test]
fn databases_go_before_their_instance_and_credentials_however_long_they_take() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    install_databases(&cluster);
    cluster.create(namespace("shop"));
    let instance = cluster.create(db_object("Instance", "default", "main", json!({})));
    let credentials = cluster.create(secret("default", "credentials").owned_by(&instance));
    cluster.create_all([database("orders", "main"), database("users", "main")]);
    cluster.restart_controller_manager();
    let controller = databases().cleanup_takes(Duration::from_secs(10)).start(&cluster);

    let teardown = cluster.submit("db", &format!("{DATABASES}\ndeletionPolicy: Delete"));
    let status = teardown.succeeds();

    for id in ["Database/shop/orders", "Database/shop/users", "Instance/default/main"] {
        assert!(controller.did(&format!("cleaned up {id}")), "{:?}", controller.log());
    }
    assert_eq!(teardown.actions(&credentials.id()), ["Collect"]);
    cluster.assert_gone(&[&credentials.id(), CONTROLLER]);
    assert_eq!(status["skippedCleanupCount"], Value::Null);
}

#[test]
fn one_stuck_object_holds_up_only_what_it_uses() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    install_databases(&cluster);
    cluster.create_all([namespace("shop"), secret("default", "credentials")]);
    let instance = |name, spec| db_object("Instance", "default", name, spec);
    let needed = cluster.create(instance("needed", json!({})));
    cluster.create_all([
        database("held", "needed"),
        database("free", "left"),
        // References that are only guessed never make a cycle.
        instance("left", json!({"peerInstanceRef": {"name": "right"}})),
        instance("right", json!({"peerInstanceRef": {"name": "left"}})),
    ]);
    let _controller = databases().start(&cluster);

    let teardown = cluster.submit("db", &format!("{DATABASES}\ndeletionPolicy: Delete\nstuckAfter: 1s"));
    for id in ["Database/shop/free", "Instance/default/left", "Instance/default/right"] {
        cluster.wait_gone(id);
    }
    let status = teardown.wait_status("only two are left", |status| {
        status["stuckCount"] == 2 && status["stuck"][0]["name"] == "held" && status["stuck"][1]["name"] == "needed"
    });

    assert_eq!(status["stuck"][1]["reason"], "WaitingFor");
    assert_eq!(status["stuck"][1]["message"], "it waits for Database shop/held");
    assert!(status["plan"]["warnings"].to_string().contains("would close a cycle"), "{status}");
    cluster.assert_kept([&needed]);

    teardown.paste(&status["stuck"][0], "force");
    teardown.succeeds();
}

#[test]
fn a_cleanup_can_start_a_job_in_the_namespace_that_goes() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create_all([widget("widget-system", "a"), widget("default", "b")]);
    let controller = StandIn::widgets()
        .cleanup_takes(Duration::from_secs(1))
        .cleanup(|api, widget| {
            let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]}});
            let job = object("batch/v1", "Job", "widget-system", &format!("clean-{}", widget.name()))
                .with(json!({"spec": {"suspend": true, "template": pod}}));
            api.exists("ServiceAccount/widget-system/widget-controller")
                && api.try_create(&job).is_ok()
                && api.try_delete(&job.id()).is_ok()
        })
        .start(&cluster);

    cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete\nnamespacePolicy: Delete")).succeeds();

    assert!(controller.did("cleaned up Widget/widget-system/a") && controller.did("cleaned up Widget/default/b"));
    cluster.assert_gone(&["Namespace/widget-system", WIDGET_CRD]);
}

#[test]
fn an_object_that_the_operator_keeps_making_for_itself_gets_every_cleanup() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create_all([widget("default", "own"), widget("default", "users")]);
    let controller = StandIn::widgets().recreates(widget("default", "own")).start(&cluster);

    let status = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete")).succeeds();

    assert!(controller.did("recreated Widget/default/own") && controller.did("cleaned up Widget/default/users"));
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
    let count = |line: &str| controller.log().iter().filter(|logged| *logged == line).count();
    assert_eq!(count("cleaned up Widget/default/own"), count("recreated Widget/default/own") + 1);
    assert_eq!(status["skippedCleanupCount"], Value::Null, "{status}");
}

#[test]
fn a_crd_that_a_second_install_serves_blocks_before_any_write() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let widgets = crd("example.com", "Widget");
    let second = cluster.install(operator_install("second", &[widgets]));
    cluster.install_widgets();
    let widget = cluster.create(widget("default", "a"));

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete"));
    let blocker = teardown.is_blocked("SharedCRD");

    assert_eq!(blocker.id(), WIDGET_CRD);
    assert!(blocker.text("/message").contains("Deployment second-system/second-controller"), "{blocker}");
    assert!(teardown.writes().is_empty());

    teardown.paste(&blocker, "crdPolicy");
    teardown.succeeds();
    cluster.assert_gone(&[WIDGET_CONTROLLER]);
    cluster.assert_kept(second.iter().chain([&widget]));
}
