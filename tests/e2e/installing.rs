//! Installing, upgrading and removing teardown itself.

use std::fs;

use crate::support::*;

const ACCOUNT: &str = "system:serviceaccount:teardown-system:teardown";
const DEPLOYMENT: &str = "Deployment/teardown-system/teardown";
const REQUEST_CRD: &str = "CustomResourceDefinition/teardownrequests.teardown.dev";

/// Removes an operator under Orphan, and again under Delete, as the installed ServiceAccount.
fn tears_down_under_each_policy(cluster: &Cluster) {
    for policy in ["Orphan", "Delete"] {
        cluster.install_widgets();
        cluster.create(widget("default", "a"));
        let controller = StandIn::widgets().start(cluster);

        let teardown = cluster.submit(&policy.to_lowercase(), &format!("{WIDGETS}\ndeletionPolicy: {policy}"));
        teardown.succeeds();

        assert_eq!(controller.did("cleaned up Widget/default/a"), policy == "Delete");
        cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
        assert!(teardown.writes().iter().all(|call| call.user == ACCOUNT));
    }
    let calls = cluster.audit().into_iter().filter(|call| call.user == ACCOUNT);
    assert_eq!(calls.filter(|call| call.code == 403).map(|call| call.summary()).collect::<Vec<_>>(), [""; 0]);
}

fn backups(cluster: &Cluster) -> Vec<Value> {
    let mut secrets = cluster.list("Secret/teardown-system");
    secrets.retain(|secret| secret["type"] == "teardown.dev/record");
    assert!(!secrets.is_empty());
    secrets
}

#[test]
fn installed_by_helm_it_works_and_uninstalling_keeps_the_backups() {
    let cluster = Cluster::start();
    cluster.install_chart(&chart(), &[]);
    let mut operator = cluster.start_installed_operator();

    tears_down_under_each_policy(&cluster);

    operator.stop().exits(0);
    cluster.assert_gone(&["ValidatingAdmissionPolicy/backups.teardown.dev"]);
    let kept = [backups(&cluster), cluster.list("TeardownRequest"), cluster.list("ValidatingAdmissionPolicy")].concat();
    cluster.helm(&["uninstall", "teardown", "-n", OPERATOR_NAMESPACE, "--wait"]);
    cluster.assert_gone(&[DEPLOYMENT, "ClusterRole/teardown", "ClusterRoleBinding/teardown"]);
    cluster.assert_kept(&kept);

    cluster.install_chart(&chart(), &[]);
    cluster.assert_kept(&kept);
}

#[test]
fn installed_from_deploy_it_works_and_deleting_that_keeps_the_backups() {
    let cluster = Cluster::start();
    let deploy = repository("deploy").display().to_string();
    cluster.kubectl(&["apply", "-f", &deploy]);
    let by_kustomize = cluster.kubectl(&["apply", "-k", &deploy]);
    assert!(!by_kustomize.contains("created"), "{by_kustomize}");
    let level = cluster.get("Namespace/teardown-system");
    assert_eq!(level.label("pod-security.kubernetes.io/enforce"), Some("restricted"));
    let mut operator = cluster.start_installed_operator();

    tears_down_under_each_policy(&cluster);

    operator.kill();
    cluster.create(request("unserved", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    let kept = backups(&cluster);
    let is_refused = |how| {
        cluster.run(cluster.command("kubectl", &["delete", how, &deploy])).exits(1).stderr.contains("it holds backups")
    };
    assert!(is_refused("-k"));
    cluster.wait_gone(REQUEST_CRD);
    stays("deleting it again is refused too", || is_refused("-f"));
    cluster.assert_gone(&[DEPLOYMENT, "ClusterRole/teardown", "ValidatingAdmissionPolicy/teardown.dev"]);
    cluster.assert_kept(kept.iter().chain([&level]));

    cluster.cli(&["restore", "orphan", "--yes"]).exits(0);
    assert!(cluster.exists("Widget/default/a"));

    cluster.kubectl(&["apply", "-k", &deploy]);
    cluster.kubectl(&["delete", "secrets", "-l", "teardown.dev/request-uid", "-n", OPERATOR_NAMESPACE]);
    let dry_delete = cluster.path(&level.id()) + "?dryRun=All";
    wait_until("the namespace may go", || cluster.call("DELETE", &dry_delete, &Value::Null).is_ok());
    cluster.kubectl(&["delete", "-f", &deploy]);
    cluster.assert_gone(&["Namespace/teardown-system", REQUEST_CRD]);
    cluster.wait_gone("ValidatingAdmissionPolicy/backups.teardown.dev");
    cluster.wait_gone("ValidatingAdmissionPolicyBinding/backups.teardown.dev");
}

#[test]
fn an_upgrade_updates_the_crds_and_the_policy() {
    let cluster = Cluster::start();
    cluster.run(cluster.command("cp", &["-R", &chart(), "older"])).exits(0);
    for (file, now, then) in [("teardownrequests", "- tdr", "- old"), ("admission-policy", "make one", "write one")] {
        let file = format!("older/templates/api/{file}.yaml");
        cluster.write(&file, fs::read_to_string(cluster.dir().join(&file)).unwrap().replace(now, then));
    }
    cluster.install_chart("./older", &[]);
    let _operator = cluster.start_installed_operator();
    cluster.install_widgets();
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    assert!(
        teardown.is_blocked("AdmissionPolicyMissing").text("/message").contains("differs from the one in this version")
    );
    assert_eq!(cluster.get(REQUEST_CRD).items("/spec/names/shortNames"), ["old"]);

    cluster.install_chart(&chart(), &[]);

    assert_eq!(cluster.get(REQUEST_CRD).items("/spec/names/shortNames"), ["tdr"]);
    teardown.succeeds();
}
