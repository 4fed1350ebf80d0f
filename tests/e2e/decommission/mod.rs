//! `target.cluster`: afterwards, destroying the cluster leaks nothing.

mod platform;

use crate::support::*;

const BALANCER: &str = "service.kubernetes.io/load-balancer-cleanup";

#[test]
fn it_runs_only_on_the_cluster_that_was_meant_and_only_for_an_admin() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let web = cluster.create(load_balancer("default", "web").holding(&[BALANCER]));
    let plain = cluster.create(service_for("default", "plain"));

    cluster.submit("other", "target: {cluster: {uid: another}}\ndeletionPolicy: Delete").is_blocked("WrongCluster");
    for change in [json!({"deletionPolicy": "Orphan"}), json!({"serviceAccount": {"namespace": "a", "name": "b"}})] {
        let refused = cluster.try_create(&request("refused", &whole(&cluster)).with(json!({"spec": change})));
        assert!(refused.unwrap_err().message.contains("target.cluster takes"));
    }
    cluster.cli(&["decommission", "--yes"]).fails(2, "--yes needs --context");
    cluster.cli(&["decommission", "--dry-run"]).exits(0).says("for good load balancers (1) Service default/web");
    let mut terminal = cluster.on_terminal("teardown decommission");
    terminal.shows("Type the name of its context");
    terminal.types("yes\n");
    terminal.process.wait().exits(3).says("not confirmed");
    assert!(cluster.target_writes().is_empty());

    // A cloud's controller cannot be seen, and that is no stall.
    let slow = StandIn::new("", &["Service"]).unseen().honours(BALANCER).cleanup_takes(Duration::from_secs(4));
    let cloud = slow.start(&cluster);
    let mut terminal = cluster.on_terminal("teardown decommission");
    terminal.shows("Type the name of its context");
    terminal.types("throwaway\n");
    assert!(!terminal.process.wait().exits(0).says("can now be destroyed").stdout.contains("Stuck"));
    assert!(cloud.did(&format!("cleaned up {}", web.id())));
    cluster.assert_kept([&plain, &cluster.get("Service/default/kubernetes")]);
    cluster.cli(&["decommission", "--yes", "--context", "throwaway"]).exits(0).says("Done already");
}

#[test]
fn what_orphan_lists_survives_and_a_maker_with_no_owner_reference_is_outlasted() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let [claim, volume] = cluster.bind("default", "archive", "Delete");
    let spared = cluster.create(widget("default", "database"));
    cluster.create(widget("default", "gateway"));
    let made = cluster.create(load_balancer("default", "made"));
    let _controller = StandIn::widgets()
        .cleanup_takes(Duration::from_secs(1))
        .each_pass(|api| {
            if api.exists("Widget/default/gateway") {
                api.ensure(&load_balancer("default", "made"));
            }
        })
        .start(&cluster);

    let orphan = "orphan: [{kind: Widget, namespace: default, name: database}, {kind: pvc, namespace: default}]";
    let status = cluster.prepare(request("all", &format!("{}\n{orphan}", whole(&cluster)))).run(&[]).exits(0).json();
    cluster.assert_gone(&[&made.id(), "Widget/default/gateway"]);
    cluster.assert_kept([&claim, &volume, &spared]);
    assert_eq!(cluster.get(&spared.id()).finalizers(), [WIDGET_FINALIZER]);
    let left: Vec<_> = status.items("/plan/kept").iter().map(Value::id).collect();
    assert!([&claim, &volume, &spared].iter().all(|it| left.contains(&it.id())), "{left:?}");
}

#[test]
fn it_says_beforehand_that_it_would_take_its_own_node_or_a_controllers() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let machines = crd("example.com", "Machine").with(json!({"spec": {"scope": "Cluster"}}));
    cluster.create_all(["fixed", "spot"].map(node));
    cluster.install(Placement::on("spot").install("machines", &[machines], &[]));
    let machine = object("example.com/v1", "Machine", "", "spot").with(json!({"spec": {"providerID": "cloud://spot"}}));
    cluster.create(machine.holding(&[WIDGET_FINALIZER]));
    let ours = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "teardown"}}, "spec": {"nodeName": "spot"}});
    cluster.create(pod(OPERATOR_NAMESPACE, "teardown").with(ours));

    let spares = format!("{}\norphan: [{{kind: pvc, namespace: default}}]", whole(&cluster));
    let teardown = cluster.submit("all", &spares);
    let remedy = teardown.is_blocked("OwnInstall").text("/remedy").to_owned();
    assert!(remedy.contains("from outside the cluster") && remedy.contains("pvc"), "{remedy}");
    assert!(teardown.is_blocked("DependencyCycle").text("/message").contains("machines-controller"));
    assert!(teardown.writes().is_empty());

    cluster.patch(&controller_of("machines"), Placement::on("fixed").patch());
    let in_a_pod = |name: &str| {
        let mut command = cluster.command("teardown", &["decommission", "--dry-run"]);
        command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("HOSTNAME", name);
        cluster.run(command)
    };
    in_a_pod("teardown").exits(3).says("OwnInstall");
    wait_until("the controller has moved", || in_a_pod("elsewhere").code == Some(0));
}
