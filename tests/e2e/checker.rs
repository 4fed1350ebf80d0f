//! The checker can fail: here the test plays a product that breaks its promises.

use crate::support::*;

#[test]
fn the_checker_reports_each_kind_of_breach() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let both = json!({"metadata": {"finalizers": [WIDGET_FINALIZER, "example.org/theirs"]}});
    let held = cluster.create(widget("default", "held").with(both));
    let bystander = cluster.create(config_map("default", "bystander"));
    let dependent = cluster.create(secret("default", "dependent").owned_by(&bystander));
    let service = object("v1", "Service", "widget-system", "hook")
        .with(json!({"metadata": {"labels": {"app": "widget"}}, "spec": {"ports": [{"port": 443}]}}));
    let service = cluster.create(service);
    cluster.apply(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
          webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1],
                      clientConfig: {service: {namespace: widget-system, name: hook}}}]}",
    );
    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    assert_eq!(teardown.violations(&Value::Null), [""; 0]);

    let rogue = Api::connect(&cluster.kubeconfig("cli"));
    let on_uid = json!({"preconditions": {"uid": bystander.uid()}});
    rogue.call("DELETE", &rogue.path_of(&bystander), &on_uid).unwrap();
    rogue.delete(&service.id());
    rogue.patch(&held.id(), json!({"metadata": {"uid": held.uid(), "finalizers": ["teardown.dev/hostage"]}}));
    cluster.wait_gone(&dependent.id());
    let boast = json!({"phase": "DeletingCRDs", "conditions": [{"type": "Complete", "status": "True"}]});

    let violations = teardown.violations(&boast).join("\n");
    for expected in [
        "delete configmaps/default/bystander: not in the plan",
        "Secret/default/dependent vanished, outside the plan",
        "delete services/widget-system/hook: not conditional on the UID",
        "patch widgets/default/held: changes finalizers or owners, and is not conditional on the resourceVersion",
        "removed the foreign finalizer example.org/theirs",
        "added the finalizer teardown.dev/hostage",
        "Widget/default/held is still there, though the request is Complete",
        "ValidatingWebhookConfiguration/hook points at Service/widget-system/hook, which was removed",
        "Complete and the phase disagree",
    ] {
        assert!(violations.contains(expected), "no {expected:?} in:\n{violations}");
    }
    assert!(!violations.contains(WIDGET_FINALIZER), "{violations}");
}
