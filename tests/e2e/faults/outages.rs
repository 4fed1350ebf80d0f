//! An API server that fails, goes away, or cannot show everything.

use super::{Tiny, with_operator};
use crate::support::*;

#[test]
fn it_finishes_with_one_call_in_five_failing() {
    let cluster = Cluster::start();
    let [a, b, c, d] = Tiny::install_each(&cluster, ["one", "two", "three", "four"]);
    cluster.restart_controller_manager();

    for (shell, orphaned, deleted) in [(Shell::CommandLine, a, b), (Shell::Operator, c, d)] {
        let mut supervisor = cluster.supervise(shell);
        supervisor.proxy.inject(flaky(1, 5));
        let controllers = [&orphaned, &deleted].map(|tiny| tiny.start_controller(&cluster));

        assert!(supervisor.tear_down(&cluster.prepare(orphaned.request("Orphan")), || ()).is("Complete"));
        assert!(supervisor.tear_down(&cluster.prepare(deleted.request("Delete")), || ()).is("Complete"));

        orphaned.assert_orphaned(&cluster);
        cluster.assert_gone(&[&deleted.made(), &deleted.workload()]);
        assert_eq!(controllers.map(|controller| controller.did("cleaned up */owner")), [false, true]);
        assert!(supervisor.proxy.faults() > 50);
    }
}

#[test]
fn it_outlasts_a_restart_of_the_api_server_and_a_call_that_hangs() {
    let cluster = Cluster::start();
    let [by_hand, by_operator] = Tiny::install_each(&cluster, ["by-hand", "by-operator"]);
    let (mut operator, proxy) = (cluster.supervise(Shell::Operator), cluster.proxy("cli"));
    let [first, second] = [&by_hand, &by_operator].map(|tiny| cluster.prepare(tiny.request("Orphan")));
    let mut run = proxy.pause_at("DELETE", "/widgets/owner", || cluster.spawn(proxy.route(first.run_command(&[]))));
    operator.proxy.pause_at("DELETE", "/widgets/owner", || second.submit());

    cluster.stop_api_server();
    operator.proxy.release();
    // This call is never answered, so it must be given up and sent again.
    let (crd, mut hang) = (by_hand.crd_path(), Some(Fault::Hang));
    proxy.release_into(move |call| hang.take_if(|_| call.is("DELETE", &crd)));
    cluster.restart_api_server();

    let status = run.wait().exits(0).json();
    assert!(operator.tear_down(&second, || ()).is("Complete"));
    first.check(&status);
    assert_eq!(proxy.faults(), 1);
    by_hand.assert_orphaned(&cluster);
    by_operator.assert_orphaned(&cluster);
}

#[test]
fn answers_that_only_some_clusters_give_are_understood() {
    let cluster = Cluster::start();
    let [tiny] = Tiny::install_each(&cluster, ["odd"]);
    let mut operator = cluster.supervise(Shell::Operator);
    let mut groups = cluster.discovery();
    // As metrics adapters and KubeVirt have it.
    let parent = json!({"resource": "pods", "responseKind": null, "scope": "Namespaced", "verbs": null});
    let version = json!({"version": "v1", "resources": [parent], "freshness": "Current"});
    groups["items"]
        .as_array_mut()
        .unwrap()
        .push(json!({"metadata": {"name": "sub.example.org"}, "versions": [version]}));
    let quota =
        json!({"kind": "Status", "code": 409, "message": "busy", "details": {"kind": "resourcequotas", "name": "a"}});
    let mut conflicts = 0;
    operator.proxy.inject(move |call| {
        let is_part = call.is("POST", "/secrets") && call.body.contains("immutable");
        conflicts += usize::from(is_part);
        let conflict = (is_part && conflicts == 1).then(|| Fault::Reply(409, quota.to_string().into()));
        conflict.or_else(|| {
            (call.is("GET", "/apis") && conflicts == 0).then(|| Fault::Reply(200, groups.to_string().into()))
        })
    });

    assert!(operator.tear_down(&cluster.prepare(tiny.request("Orphan")), || ()).is("Complete"));

    assert!(operator.proxy.faults() >= 2);
    cluster.cli(&["restore", "odd", "--yes"]).exits(0);
    assert!(cluster.exists(&tiny.id("owner")));
}

#[track_caller]
fn assert_blocked(teardown: &Teardown, reason: &str, name: &str) {
    let blocker = teardown.is_blocked(reason);
    assert!(blocker.to_string().contains(name), "{blocker:#}");
    assert!(teardown.writes().is_empty() && !teardown.status().is("Complete"));
}

#[test]
fn a_forbidden_kind_blocks_by_name_until_it_can_be_read() {
    with_operator(|cluster, _, tiny| {
        let served = cluster.call("GET", "/apis", &Value::Null).unwrap();
        let groups = served.items("/groups").iter().map(|group| group.text("/name")).chain([""]);
        let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "", "limited");
        let role = |groups: Vec<&str>| {
            rbac("ClusterRole").with(json!({"rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]}))
        };
        cluster.apply_all([
            object("v1", "ServiceAccount", "default", "limited"),
            role(groups.filter(|group| *group != tiny.group).collect()),
            rbac("ClusterRoleBinding").with(json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "limited"},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "limited"}],
            })),
        ]);
        let as_limited = json!({"spec": {"serviceAccount": {"namespace": "default", "name": "limited"}}});
        // The checker's plan is an admin's, which sees the Widgets.
        let teardown = cluster.prepare(tiny.request("Orphan"));
        cluster.create(tiny.request("Orphan").with(as_limited));
        assert_blocked(&teardown, "Forbidden", &format!("widgets.{}", tiny.group));

        cluster.apply_all([role(vec!["*"])]);
        teardown.succeeds();
        tiny.assert_orphaned(cluster);
    });
}

#[test]
fn a_failed_conversion_blocks_by_name_until_it_is_mended() {
    with_operator(|cluster, _, tiny| {
        let definition = format!("CustomResourceDefinition/widgets.{}", tiny.group);
        let widgets = |version| format!("/apis/{}/{version}/widgets", tiny.group);
        let are_listed = |version| cluster.call("GET", &widgets(version), &Value::Null).is_ok();
        let target = format!("{{resources: [{{group: {}, kind: Widget, namespace: {}}}]}}", tiny.group, tiny.home);
        let teardown = cluster.prepare(request(&tiny.name, &format!("target: {target}\ndeletionPolicy: Orphan")));

        // The objects are stored at v1, which is no longer served, and the Service does not exist.
        let versions = [crd_version("v1", false).with(json!({"served": false})), crd_version("v2", true)];
        let conversion = conversion_calling(&service_for(&tiny.home, "absent"));
        cluster.patch(&definition, json!({"spec": {"versions": versions, "conversion": conversion}}));
        wait_until("no version can be listed", || !are_listed("v1") && !are_listed("v2"));
        teardown.submit();
        assert_blocked(&teardown, "Unreadable", &format!("widgets.{}", tiny.group));

        cluster.patch(&definition, json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}));
        cluster.restart_controller_manager();
        teardown.succeeds();
        cluster.assert_gone(&[&tiny.id("owner"), &tiny.id("plain")]);
        assert!(cluster.exists(&tiny.made()));
    });
}

#[test]
fn stale_discovery_blocks_by_name_until_its_api_service_goes() {
    with_operator(|cluster, _, tiny| {
        let group = format!("metrics.{}", tiny.group);
        // With no Service at all, it would go with the target.
        let dead = api_service_calling(&cluster.create(service_for("default", "idle")), &group);
        let request = tiny.request("Orphan").with(json!({"spec": {"target": {"apiGroups": [group]}}}));
        let teardown = cluster.prepare(request);
        cluster.create(dead.clone());
        cluster.wait_for_stale_discovery(&group);
        teardown.submit();
        assert_blocked(&teardown, "StaleDiscovery", dead.name());

        cluster.delete(&dead.id());
        teardown.succeeds();
        tiny.assert_orphaned(cluster);
    });
}

#[test]
fn a_kind_that_fails_in_mid_run_blocks_by_name_until_it_can_be_read() {
    with_operator(|cluster, proxy, tiny| {
        let teardown = cluster.prepare(tiny.request("Orphan"));
        proxy.pause_at("PATCH", &tiny.workload_path(), || teardown.submit());
        let widgets = format!("/apis/{}/v1/widgets", tiny.group);
        proxy.release_into(move |call| call.is("GET", &widgets).then_some(Fault::Refuse(503)));

        assert!(teardown.is_blocked("Unreadable").text("/message").contains(&format!("widgets.{}", tiny.group)));
        assert!(teardown.writes().iter().all(|write| write.verb != "delete"));

        proxy.release();
        teardown.succeeds();
        tiny.assert_orphaned(cluster);
    });
}
