//! Rights within a namespace are enough to remove it, and no other.

use super::spec_for;
use crate::support::*;

/// The account `remover` in `team-a` may do anything in that namespace and in `team-b`, and nothing elsewhere.
fn two_namespaces_of_a_tenant(cluster: &Cluster) -> Running {
    cluster.install_widgets();
    for name in ["team-a", "team-b", "others"] {
        cluster.create(namespace(name));
        cluster.create_all([widget(name, "bucket"), secret(name, "credential")]);
    }
    cluster.create(object("v1", "ServiceAccount", "team-a", "remover"));
    for name in ["team-a", "team-b"] {
        cluster.kubectl(&[
            "-n",
            name,
            "create",
            "rolebinding",
            "own",
            "--clusterrole=cluster-admin",
            "--serviceaccount=team-a:remover",
        ]);
    }
    cluster.bind("team-b", "data", "Retain");
    StandIn::widgets().start(cluster)
}

#[test]
fn through_the_operator_as_a_service_account() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let controller = two_namespaces_of_a_tenant(&cluster);
    let rest = "deletionPolicy: Delete\nserviceAccount: {namespace: team-a, name: remover}";

    let theirs = cluster.submit("others", &spec_for(&["others"], rest));
    theirs.is_blocked("Forbidden");
    assert!(theirs.writes().is_empty());
    cluster.delete(&theirs.id);
    drop(theirs);

    let teardown = cluster.submit("own", &spec_for(&["team-a", "team-b"], rest));
    teardown.succeeds();
    assert!(teardown.why_kept("PersistentVolume/team-b-data").contains("not waited for"));
    assert!(teardown.writes().iter().all(|call| call.impersonated == "system:serviceaccount:team-a:remover"));
    assert!(controller.did("cleaned up Widget/team-a/bucket") && controller.did("cleaned up Widget/team-b/bucket"));
    cluster.assert_gone(&["Namespace/team-a", "Namespace/team-b"]);
}

#[test]
fn on_the_command_line_even_where_the_account_goes_with_the_namespace() {
    let cluster = Cluster::start();
    let controller = two_namespaces_of_a_tenant(&cluster);
    let kubeconfig = cluster.kubeconfig_of_account("team-a", "remover").display().to_string();
    let remove =
        |name: &str| cluster.cli(&["--kubeconfig", &kubeconfig, "remove", &format!("ns/{name}"), "--delete", "--yes"]);

    remove("others").fails(1, "forbidden");
    for name in ["team-b", "team-a"] {
        remove(name).exits(0).says("Succeeded");
        cluster.wait_gone(&namespace(name).id());
        assert!(controller.did(&format!("cleaned up Widget/{name}/bucket")));
    }
    assert!(!cluster.get("Widget/others/bucket").is_terminating());
}

#[test]
fn but_anyone_else_whose_credentials_fail_has_not_seen_it_go() {
    let cluster = Cluster::start();
    cluster.create(namespace("team-a"));
    let (proxy, mut is_deleted) = (cluster.proxy("cli"), false);
    proxy.inject(move |call| {
        let fault = is_deleted.then_some(Fault::Refuse(401));
        is_deleted |= call.is("DELETE", "/namespaces/team-a");
        fault
    });
    let remove = cluster.command("teardown", &["remove", "ns/team-a", "--delete", "--yes"]);
    cluster.run(proxy.route(remove)).fails(1, "cannot authenticate");
    assert!(proxy.faults() > 0);
}
