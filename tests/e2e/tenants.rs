//! Nobody can delete through a request what they could not delete themselves.

use std::fs;

use crate::support::*;

const POLICY: &str = "ValidatingAdmissionPolicy/teardown.dev";
const AS_REMOVER: &str = "deletionPolicy: Orphan\nserviceAccount: {namespace: team-a, name: remover}";

/// Far more than a tenant should have, so that only the admission policy stands in the way.
const GENEROUS: &str = r#"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: generous}
rules:
  - {apiGroups: [teardown.dev], resources: ["*"], verbs: ["*"]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: generous}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: generous}
subjects: [{kind: Group, name: team-a}]
"#;

/// A member of team-a, with the rights in the example. Returns once the policy is in force.
fn tenant(cluster: &Cluster) -> Api {
    cluster.create(namespace("team-a"));
    cluster.apply(&fs::read_to_string(repository("examples/tenant/rbac.yaml")).unwrap());
    let identity = json!({"as": "tenant", "as-groups": ["team-a"]});
    let tenant = Api::connect(&cluster.kubeconfig_like("admin", json!({}), identity));
    wait_until("the policy is in force", || try_out(&tenant).is_err_and(|it| it.message.contains("which you lack")));
    tenant
}

fn on_the_install(more: &str) -> Value {
    request("install", &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{more}"))
}

fn try_out(tenant: &Api) -> Result<Value, Failure> {
    tenant.call("POST", "/apis/teardown.dev/v1alpha1/teardownrequests?dryRun=All", &on_the_install(""))
}

#[track_caller]
fn assert_denied(reply: Result<Value, Failure>) {
    let Failure { code, message } = reply.expect_err("it was let in");
    assert!(code == 403 && message.contains("ValidatingAdmissionPolicy"), "{code} {message}");
}

#[test]
fn a_tenant_cannot_borrow_the_operators_rights() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let install = cluster.install_widgets();
    cluster.apply(GENEROUS);
    let tenant = tenant(&cluster);
    let remover = json!({"namespace": "team-a", "name": "remover"});

    assert_denied(tenant.try_create(&on_the_install("")));
    assert_denied(tenant.try_create(&on_the_install("dryRun: true")));
    assert_denied(tenant.try_create(&on_the_install("serviceAccount: {namespace: kube-system, name: remover}")));
    assert_denied(tenant.try_create(&on_the_install("serviceAccount: {namespace: team-a, name: default}")));

    let admins = cluster.create(on_the_install("dryRun: true")).id();
    assert_denied(tenant.try_patch(&admins, json!({"spec": {"dryRun": false}})));
    assert_denied(tenant.try_patch(&admins, json!({"spec": {"dryRun": false, "serviceAccount": remover}})));
    assert_denied(tenant.try_patch(&admins, json!({"metadata": {"annotations": {"teardown.dev/admitted": "x"}}})));
    assert_denied(tenant.call("PATCH", &(tenant.path(&admins) + "/status"), &json!({"status": {"record": "a/b"}})));

    let own = tenant.create(request("own", &format!("{WIDGETS}\n{AS_REMOVER}\nsuspend: true")));
    assert_denied(tenant.try_patch(&own.id(), json!({"spec": {"serviceAccount": null}})));
    assert_denied(tenant.try_patch(&own.id(), json!({"spec": {"serviceAccount": {"namespace": "kube-system"}}})));

    let profile = object("teardown.dev/v1alpha1", "TeardownProfile", "", "widgets");
    let profile = profile.with(json!({"spec": {"install": {"apiGroups": ["example.com"]}}}));
    assert_denied(tenant.try_create(&profile));
    cluster.create(profile.clone());
    assert_denied(tenant.try_patch(&profile.id(), json!({"spec": {"install": {"apiGroups": ["example.org"]}}})));
    assert_denied(tenant.try_delete(&profile.id()));

    let label = |value: Value| json!({"metadata": {"labels": {"teardown.dev/request-uid": value}}});
    let record = secret(OPERATOR_NAMESPACE, "record").with(label(own.uid().into()));
    assert_denied(tenant.try_create(&record));
    cluster.create(record.clone());
    assert_denied(tenant.try_patch(&record.id(), label(Value::Null)));

    assert!(cluster.target_writes().is_empty());
    cluster.assert_kept(&install);
}

#[test]
fn a_tenant_tears_down_their_own_objects_and_no_others() {
    let cluster = Cluster::start();
    cluster.install_chart(&chart(), &[]);
    let _operator = cluster.start_installed_operator();
    let mut others = cluster.install_widgets();
    let tenant = tenant(&cluster);
    others.push(cluster.create(widget("default", "not-theirs")));
    cluster.create(widget("team-a", "theirs"));

    let everywhere = "target: {resources: [{group: example.com, kind: Widget, namespace: '*'}]}";
    let elsewhere = "target: {resources: [{namespace: default}]}";
    for (name, target) in [("install", WIDGETS), ("everywhere", everywhere), ("elsewhere", elsewhere)] {
        let request = request(name, &format!("{target}\n{AS_REMOVER}"));
        let teardown = cluster.prepare(request.clone());
        tenant.create(request);
        let status = teardown.wait_status("blocked", |status| status.is("Stalled"));
        assert_eq!(status.condition("Stalled")["reason"], "Forbidden", "{name}");
        assert!(!status.to_string().contains("not-theirs"), "{status}");
        assert!(teardown.writes().is_empty());
    }

    let example = yaml(&fs::read_to_string(repository("examples/tenant/request.yaml")).unwrap());
    let teardown = cluster.prepare(example.clone());
    tenant.create(example);
    teardown.succeeds();

    cluster.assert_gone(&["Widget/team-a/theirs"]);
    cluster.assert_kept(&others);
    assert!(teardown.writes().iter().all(|call| call.impersonated == "system:serviceaccount:team-a:remover"));
}

#[test]
fn what_was_written_without_the_policy_waits_for_an_admin() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let tenant = tenant(&cluster);
    cluster.delete(POLICY);
    wait_until("the policy has lapsed", || try_out(&tenant).is_ok());

    // The binding outlives the policy, so its UID cannot show that the policy saw this.
    let binding = cluster.get("ValidatingAdmissionPolicyBinding/teardown.dev");
    let request =
        on_the_install("").with(json!({"metadata": {"annotations": {"teardown.dev/admitted": binding.uid()}}}));
    let teardown = cluster.prepare(request.clone());
    tenant.create(request);
    teardown.is_blocked("AdmissionPolicyMissing");
    stays("nothing is written", || teardown.writes().is_empty());

    cluster.install_api();
    let refusal = teardown.is_blocked("NotAdmitted");
    assert!(teardown.writes().is_empty());

    teardown.paste(&refusal, "kubectl");
    teardown.succeeds();
}
