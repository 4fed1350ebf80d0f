//! The operator may end at any point.

use crate::support::*;

/// Refuses to delete what is labelled `held`, and to store Secrets in a namespace labelled so.
const HOLD: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: hold}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [DELETE], resources: ["*"]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}
  validations:
    - expression: "request.operation != 'DELETE' || !('held' in oldObject.metadata.?labels.orValue({}))"
    - expression: "request.operation != 'CREATE' || !('held' in namespaceObject.metadata.labels)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: hold}
spec: {policyName: hold, validationActions: [Deny]}
"#;

fn set_held(cluster: &Cluster, id: &str, held: bool) {
    cluster.patch(id, json!({"metadata": {"labels": {"held": held.then_some("yes")}}}));
}

#[test]
fn killed_in_each_phase_it_finishes_after_a_restart() {
    let cluster = Cluster::start();
    cluster.apply(HOLD);
    let mut operator = cluster.start_operator();
    let install = cluster.install_widgets();
    let kubelet = Kubelet::start(&cluster, "widget-system", Duration::MAX);
    let both = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, OTHERS_FINALIZER]}});
    let owner = cluster.create(widget("default", "finalized").with(both));
    let plain = cluster.create(object("example.com/v1", "Widget", "default", "plain")).id();
    let made = cluster.create(secret("default", "made").owned_by(&owner));
    for id in ["Namespace/teardown-system", &plain, WIDGET_CRD, "ClusterRole/widget-controller"] {
        set_held(&cluster, id, true);
    }
    let dry_delete = cluster.path(&plain) + "?dryRun=All";
    wait_until("the hold is in force", || cluster.call("DELETE", &dry_delete, &Value::Null).is_err());

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}"));
    let mut kill_in = |phase, let_go: &dyn Fn()| {
        teardown.reaches(phase);
        operator.kill();
        let_go();
        operator.restart();
    };
    kill_in("Planning", &|| {
        assert!(teardown.writes().is_empty(), "it wrote before it had a record");
        set_held(&cluster, "Namespace/teardown-system", false);
    });
    kill_in("SuspendingSources", &|| kubelet.set_stop_time(Duration::ZERO));
    kill_in("DrainingFinalizers", &|| {
        let now = cluster.get(&owner.id());
        let rest: Vec<_> = now.finalizers().into_iter().filter(|&name| name != OTHERS_FINALIZER).collect();
        cluster.patch(&owner.id(), json!({"metadata": {"finalizers": rest}}));
    });
    kill_in("DeletingResources", &|| set_held(&cluster, &plain, false));
    kill_in("DeletingCRDs", &|| set_held(&cluster, WIDGET_CRD, false));
    kill_in("ReleasingNamespace", &|| set_held(&cluster, "ClusterRole/widget-controller", false));
    teardown.succeeds();

    for part in install.iter().filter(|part| part["kind"] != "Namespace") {
        cluster.assert_gone(&[&part.id()]);
    }
    cluster.restart_controller_manager();
    cluster.assert_kept([&made]);
}

#[test]
fn a_succeeded_request_ignores_a_later_install() {
    let cluster = Cluster::start();
    let mut operator = cluster.start_operator();
    cluster.install_widgets();
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.succeeds();
    let written = teardown.writes().len();

    let install = cluster.install_widgets();
    assert_eq!(operator.http("/healthz").map(|(code, _)| code), Some(200));
    operator.stop().exits(0);
    operator.restart();
    cluster.patch(&teardown.id, json!({"spec": {"stuckAfter": "1m"}}));

    wait_until("the new spec is seen", || teardown.status()["observedGeneration"] == 2);
    stays("it is at rest", || teardown.status().is("Complete") && teardown.writes().len() == written);
    cluster.assert_kept(&install);
}
