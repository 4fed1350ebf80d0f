//! Each stuck object has a reason and a sentence, and a remedy that works when it is pasted. No
//! test here shortens `stuckAfter` for a cause that is known.

use crate::support::*;

/// Deletes the Widgets of one namespace.
fn delete_widgets<'c>(cluster: &'c Cluster, namespace: &str, more: &str) -> Teardown<'c> {
    let target = format!("target: {{resources: [{{kind: Widget, namespace: {namespace}}}]}}");
    cluster.submit(namespace, &format!("{target}\ndeletionPolicy: Delete\n{more}"))
}

#[track_caller]
fn assert_says(finding: &Value, words: &str) {
    assert!(finding.text("/message").contains(words), "{finding}");
}

#[test]
fn a_controller_that_is_scaled_down_is_the_cause() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(namespace("first"));
    cluster.create(widget("first", "a"));
    let controller = StandIn::widgets().start(&cluster);

    cluster.patch(WIDGET_CONTROLLER, json!({"spec": {"replicas": 0}}));
    wait_until("the Pod is gone", || cluster.list("Pod/widget-system").is_empty());
    let teardown = delete_widgets(&cluster, "first", "");
    let stuck = teardown.is_stuck_on("Widget/first/a", "ControllerNotReady");
    assert_says(&stuck, "Deployment widget-system/widget-controller");
    assert!(stuck["finalizers"] == json!([WIDGET_FINALIZER]) && stuck["since"].is_string(), "{stuck}");
    teardown.paste(&stuck, "scale");
    teardown.succeeds();
    assert!(controller.did("cleaned up Widget/first/a"));
}

#[test]
fn a_controller_that_is_gone_is_the_cause() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));

    cluster.delete(WIDGET_CONTROLLER);
    wait_until("the Pod is gone", || cluster.list("Pod/widget-system").is_empty());
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete"));
    teardown.paste(&teardown.is_stuck_on("Widget/default/a", "ControllerGone"), "Orphan");
    assert_eq!(teardown.succeeds()["skippedCleanups"][0].id(), "Widget/default/a");
}

#[test]
fn what_holds_an_object_is_named_with_root_causes_first() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let _kubelet = Kubelet::start(&cluster, "widget-system", Duration::ZERO);
    let shared = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "backup.example.org/snapshot"]}});
    let references = json!({"spec": {"tokenSecretRef": {"name": "token"}, "parentWidgetRef": {"name": "a-parent"}}});
    cluster.create_all([
        widget("default", "a-parent"),
        widget("default", "b-shared").with(shared),
        widget("default", "c-needy").with(references),
    ]);
    let failing = json!({"type": "Ready", "status": "False", "message": "secrets \"token\" not found"});
    cluster.patch_status("Widget/default/c-needy", json!({"conditions": [failing]}));
    let controller = StandIn::widgets()
        .cleanup(|api, widget| widget.name() != "c-needy" || api.exists("Secret/default/token"))
        .start(&cluster);

    let teardown = delete_widgets(&cluster, "default", "");
    let status = teardown.wait_status("all three are explained", |status| status["stuckCount"] == 3);

    let [needy, shared, parent] = status.items("/stuck") else { panic!("{status}") };
    assert_eq!(
        [needy, shared, parent].map(|it| it.text("/reason")),
        ["MissingReference", "ForeignFinalizer", "WaitingFor"]
    );
    assert_says(needy, "needs Secret default/token");
    assert_says(needy, "Ready=False: \"secrets \"token\" not found\"");
    assert_says(shared, "backup.example.org/snapshot");
    assert_says(parent, "Widget default/c-needy");
    assert_eq!(status.condition("Stalled")["reason"], "MissingReference");

    cluster.create(secret("default", "token"));
    teardown.paste(shared, "force");
    assert_eq!(teardown.succeeds()["skippedCleanupCount"], 1);
    assert!(controller.did("cleaned up Widget/default/c-needy"));
}

#[test]
fn a_write_that_is_refused_names_the_webhook_or_the_missing_right() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(namespace("team"));
    cluster.create(widget("team", "a"));
    cluster.kubectl(&["-n", "team", "create", "serviceaccount", "remover"]);
    let grant = |name: &str, verbs: &[&str]| {
        let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "team", name);
        cluster.create_all([
            rbac("Role").with(json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]})),
            rbac("RoleBinding").with(json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
                "subjects": [{"kind": "ServiceAccount", "namespace": "team", "name": "remover"}],
            })),
        ]);
    };
    grant("read", &["list", "watch"]);
    grant("remove", &["delete"]);
    let guard = cluster.apply(
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy-engine}
webhooks:
  - name: guard.example.org
    clientConfig: {service: {namespace: default, name: absent}}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]
    sideEffects: None
    admissionReviewVersions: [v1]",
    );
    let trial = cluster.path("Widget/team/a") + "?dryRun=All";
    wait_until("the webhook is in force", || cluster.call("DELETE", &trial, &Value::Null).is_err());
    let _controller = StandIn::widgets().start(&cluster);

    let teardown = delete_widgets(&cluster, "team", "serviceAccount: {namespace: team, name: remover}");
    let stuck = teardown.is_stuck_on("Widget/team/a", "BlockedByWebhook");
    assert_says(&stuck, "guard.example.org");
    assert!(teardown.paste(&stuck, "get").contains("policy-engine"));

    cluster.delete("RoleBinding/team/remove");
    let stuck = teardown.is_stuck_on("Widget/team/a", "Forbidden");
    assert_says(&stuck, "system:serviceaccount:team:remover");
    cluster.delete(&guard.id());
    teardown.paste(&stuck, "create role");
    teardown.succeeds();
}

#[test]
fn a_finalizer_of_kubernetes_is_reported_and_never_forced() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let finalizer = "kubernetes.io/pvc-protection";
    let held = cluster.create(config_map("default", "held").with(json!({"metadata": {"finalizers": [finalizer]}})));
    let spec = "target: {resources: [{kind: ConfigMap, namespace: default, name: held}]}\ndeletionPolicy: Delete";

    let teardown =
        cluster.submit("held", &format!("{spec}\nstuckAfter: 1s\nfinalizers: {{force: [{{name: {finalizer}}}]}}"));
    let stuck = teardown.is_stuck_on(&held.id(), "KubernetesFinalizer");

    assert!(teardown.paste(&stuck, "describe").contains("held"));
    assert_eq!(cluster.get(&held.id()).finalizers(), [finalizer]);
    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
    teardown.succeeds();
}
