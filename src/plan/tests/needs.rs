//! Nothing that stays loses what it needs.

use super::*;

fn database(pod: Value) -> [Value; 2] {
    [widget("db"), deployment("system", "server").owned_by("db").set("spec.template.spec", pod)]
}

#[test]
fn what_the_operator_made_keeps_its_account_and_rights_unless_it_goes_too() {
    let rights = [
        account("system", "pods"),
        cluster_role("pod-role", &[]),
        binding("pod-binding", "pod-role", &["system/pods"]),
    ];
    let world = World::with(rights.map(Fixture::labelled)).and(database(json!({"serviceAccountName": "pods"})));
    for name in ["pods", "pod-binding", "pod-role"] {
        assert!(world.verdict(&orphan(""), name).starts_with("= "), "{name}");
        assert!(world.removes(&delete(""), name), "{name}");
    }
}

#[test]
fn a_workload_keeps_all_that_its_pods_refer_to() {
    let pod = json!({
        "serviceAccountName": "pods",
        "priorityClassName": "urgent",
        "volumes": [{"projected": {"sources": [{"configMap": {"name": "settings"}}]}}],
        "initContainers": [{"env": [{"valueFrom": {"secretKeyRef": {"name": "password"}}}]}],
    });
    let parts = [
        object("scheduling.k8s.io/v1", "PriorityClass", "", "urgent"),
        object("v1", "ConfigMap", "system", "settings"),
        secret("system", "password"),
        secret("system", "pull"),
        secret("system", "unused"),
    ];
    let own_account = account("system", "pods").set("imagePullSecrets", json!([{"name": "pull"}]));
    let world = World::with(parts.map(Fixture::labelled)).and(database(pod)).and([own_account]);
    let names = ["urgent", "settings", "password", "pull", "unused"];
    assert_eq!(names.map(|name| world.removes(&orphan(""), name)), [false, false, false, false, true]);
}

#[test]
fn a_pod_that_has_ended_needs_nothing() {
    let user =
        |phase| pod("system", "job").set("spec.serviceAccountName", json!("pods")).set("status.phase", json!(phase));
    let removes = |phase| World::with([account("system", "pods").labelled(), user(phase)]).removes(&orphan(""), "pods");
    assert_eq!(["Running", "Succeeded"].map(removes), [false, true]);
}

#[test]
fn a_binding_that_stays_keeps_its_role_if_it_has_a_subject() {
    let world = World::with([cluster_role("shared", &[]).labelled(), binding("theirs", "shared", &["apps/pods"])]);
    assert!(world.removes(&orphan(""), "shared"));
    let verdict = world.and([account("apps", "pods")]).verdict(&orphan(""), "shared");
    assert_eq!(verdict, "= ClusterRoleBinding theirs stays, and refers to it");
}

fn policy_with_parameter(api_version: &str, kind: &str, name: &str) -> [Value; 2] {
    let admission = |kind, name| object("admissionregistration.k8s.io/v1", kind, "", name);
    [
        admission("ValidatingAdmissionPolicy", "policy")
            .set("spec.paramKind", json!({"apiVersion": api_version, "kind": kind})),
        admission("ValidatingAdmissionPolicyBinding", "bound")
            .set("spec", json!({"policyName": "policy", "paramRef": {"name": name}})),
    ]
}

#[test]
fn an_admission_policy_keeps_its_parameters_or_blocks() {
    let limits = object("v1", "ConfigMap", "system", "limits").labelled();
    assert!(
        !World::with([limits]).and(policy_with_parameter("v1", "ConfigMap", "limits")).removes(&orphan(""), "limits")
    );

    let world = World::with([widget("db")]).and(policy_with_parameter("example.com/v1", "Widget", "db"));
    assert_eq!(reasons(&world.plan(&orphan("")).blockers), "NeededElsewhere bound");
    let world = world.edited("bound", Fixture::labelled);
    for plan in [orphan(""), delete("")].map(|spec| world.plan(&spec)) {
        assert!(plan.blockers.is_empty() && plan.removes_in_order("bound", "db"));
    }
}
