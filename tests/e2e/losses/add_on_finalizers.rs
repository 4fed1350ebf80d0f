//! Only the finalizers of the API server and kube-controller-manager are beyond reach.

use super::*;

const LOAD_BALANCER: &str = "service.kubernetes.io/load-balancer-cleanup";
const ATTACHER: &str = "external-attacher/disk-example-com";
const SNAPSHOT: &str = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";
const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";

fn forcing(names: &[&str]) -> String {
    let entries: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
    format!("stuckAfter: 1s\nfinalizers: {}", json!({"force": entries}))
}

#[test]
fn those_of_a_missing_cloud_controller_and_attacher_can_be_forced() {
    let cluster = Cluster::start();
    let balanced = service_for("default", "shop").with(json!({"spec": {"type": "LoadBalancer"}}));
    let service = cluster.create(holding(balanced, &[LOAD_BALANCER]));
    let attachment = object("storage.k8s.io/v1", "VolumeAttachment", "", "disk").with(
        json!({"spec": {"attacher": "disk.example.com", "nodeName": "gone", "source": {"persistentVolumeName": "disk"}}}),
    );
    let attachment = cluster.create(holding(attachment, &[ATTACHER]));

    let teardown = only(&cluster, &[&service, &attachment], "Delete", &forcing(&[LOAD_BALANCER, ATTACHER]));
    let status = run_to_the_end(&cluster, &teardown);

    cluster.assert_gone(&[&service.id(), &attachment.id()]);
    let reasons: Vec<_> = status.items("/skippedCleanups").iter().map(|it| it.text("/reason")).collect();
    assert_eq!(reasons, ["Forced", "Forced"]);
}

#[test]
fn the_controller_managers_stays_even_if_it_is_forced_with_an_add_ons() {
    let cluster = Cluster::start();
    let held = cluster.create(holding(config_map("default", "held"), &[SNAPSHOT, JOB_TRACKING]));
    let teardown = only(&cluster, &[&held], "Delete", &forcing(&[SNAPSHOT, JOB_TRACKING]));
    let finalizers = || cluster.get(&held.id())["metadata"]["finalizers"].take();

    let mut run = cluster.spawn(command(&teardown));

    wait_during(&mut run, "the add-on's is removed", || finalizers() == json!([JOB_TRACKING]));
    stays("the other holds it", || finalizers() == json!([JOB_TRACKING]));
    cluster.patch(&held.id(), json!({"metadata": {"finalizers": null}}));
    finish(&teardown, run);
}
