//! Two installs of one product, whose cluster-wide objects have the same labels.

use crate::support::*;

#[test]
fn removing_one_install_leaves_the_others_rights_and_webhooks() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let install = |name: &str| {
        let home = format!("{name}-system");
        let mut objects = operator_install(name, &[crd("keda.sh", "ScaledJob")]).split_off(2);
        objects.push(webhook_calling(&service_for(&home, "webhooks"), name, "example.org"));
        objects.push(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &format!("{name}-view")));
        let labels = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "keda-operator"}}});
        let objects: Vec<_> = objects.iter().map(|object| object.with(labels.clone())).collect();
        cluster.deploy_chart(name, &home, &cluster.write_chart("keda", &[crd("keda.sh", "ScaledJob")], &objects));
        objects.iter().map(|object| cluster.get(&object.id())).collect::<Vec<_>>()
    };
    let (first, second) = (install("first"), install("second"));
    let spec = "target: {installNamespace: first-system, profiles: [keda]}\ndeletionPolicy: Orphan";

    let teardown = cluster.submit("first", spec);
    assert!(teardown.is_blocked("SharedCRD").text("/message").contains("second-system/second-controller"));
    teardown.edit(json!({"crdPolicy": "Keep"}));
    teardown.succeeds();

    cluster.assert_kept(&second);
    assert!(teardown.why_kept("ValidatingWebhookConfiguration/second").contains("second-system/second-controller"));
    first.iter().for_each(|object| cluster.assert_gone(&[&object.id()]));
    assert_eq!(cluster.helm(&["list", "--all-namespaces", "--short"]), "second\n");
}
