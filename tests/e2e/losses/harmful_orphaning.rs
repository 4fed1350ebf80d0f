//! `scan` keeps the CRDs of a product whose workloads are harmed by losing their objects.

use super::*;

#[test]
fn scan_keeps_the_crds_only_of_products_that_need_them_and_says_why() {
    let cluster = Cluster::start();
    let products = [
        ("keda", "keda.sh", json!({"app.kubernetes.io/part-of": "keda-operator"}), Value::Null),
        ("karpenter", "karpenter.sh", json!({"app.kubernetes.io/name": "karpenter"}), json!("Keep")),
        ("cloudnative-pg", "postgresql.cnpg.io", json!({"app.kubernetes.io/name": "cloudnative-pg"}), json!("Keep")),
        ("strimzi", "kafka.strimzi.io", json!({"app": "strimzi"}), json!("Keep")),
    ];

    for (name, group, labels, crd_policy) in products {
        let parts = operator_install(name, &[crd(group, "Sample")]);
        cluster.install(parts.iter().map(|part| part.with(json!({"metadata": {"labels": labels}}))));

        let printed = cluster.cli(&["scan", name]).exits(0).stdout;

        assert_eq!(yaml(&printed)["spec"]["crdPolicy"], crd_policy, "{printed}");
        if let Some(at) = printed.lines().position(|line| line.trim_start().starts_with("crdPolicy:")) {
            assert!(printed.lines().skip(at - 1).take(2).any(|line| line.contains('#')), "no comment in {printed}");
        }
    }
}
