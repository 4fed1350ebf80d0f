//! Switching a conversion webhook off loses no field.

use super::*;

const VERSIONS: [(&str, &str); 2] = [("v1alpha1", "size"), ("v1", "capacity")];
const OLD: &str = "Widget/default/old";

/// Each version has its own name for the one field, and prunes the other.
fn versions(storage: &str) -> Value {
    let version = |(name, field): (&str, &str)| {
        let spec = json!({"type": "object", "properties": {field: {"type": "string"}}});
        let schema = json!({"x-kubernetes-preserve-unknown-fields": null, "properties": {"spec": spec}});
        crd_version(name, name == storage).with(json!({"schema": {"openAPIV3Schema": schema}}))
    };
    json!({"spec": {"versions": VERSIONS.map(version)}})
}

fn convert(request: &Value) -> Value {
    let wanted = request.text("/desiredAPIVersion");
    let (_, field) = VERSIONS.into_iter().find(|(version, _)| wanted.ends_with(version)).unwrap();
    let converted = request.items("/objects").iter().map(|object| {
        let value = VERSIONS.iter().find_map(|(_, field)| object["spec"].get(field));
        object.with(json!({"spec": null})).with(json!({"apiVersion": wanted, "spec": {field: value}}))
    });
    json!({"result": {"status": "Success"}, "convertedObjects": converted.collect::<Vec<_>>()})
}

/// Installs Widgets with `old` stored at `v1alpha1` and `new` at `v1`. The webhook answers while the
/// controller has a Pod, unless it is `broken`.
fn install_with_two_stored_versions(cluster: &Cluster, broken: &Switch) -> Webhook {
    let (api, broken) = (Api::clone(cluster), broken.clone());
    let webhook = Webhook::start(cluster, move |request| {
        let pods = api.call("GET", "/api/v1/namespaces/widget-system/pods", &Value::Null).ok()?;
        (!broken.is_on() && !pods.items("/items").is_empty()).then(|| convert(request))
    });
    let calling = json!({"clientConfig": webhook.client_config, "conversionReviewVersions": ["v1"]});
    let conversion = json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": calling}}});
    let definition = crd("example.com", "Widget").with(versions("v1alpha1")).with(conversion);
    cluster.install(operator_install("widget", &[definition]));
    let old = json!({"apiVersion": "example.com/v1alpha1", "spec": {"size": "10Gi"}});
    cluster.create(widget("default", "old").with(old));
    cluster.patch(WIDGET_CRD, versions("v1"));
    // A server that starts afresh is certain to store at the new version.
    cluster.restart_api_server();
    let new = widget("default", "new").with(json!({"spec": {"capacity": "20Gi"}}));
    wait_until("Widgets are served again", || cluster.try_create(&new).is_ok());
    cluster.restart_controller_manager();
    webhook
}

fn spec_at_v1(cluster: &Cluster, name: &str) -> Value {
    wait_for("it can be read", || cluster.call("GET", &cluster.path_of(&plain_widget(name)), &Value::Null).ok())["spec"]
        .take()
}

#[test]
fn an_object_stored_at_an_old_version_keeps_its_fields_when_a_run_is_killed_halfway() {
    let cluster = Cluster::start();
    let _webhook = install_with_two_stored_versions(&cluster, &Switch::default());
    let conversion = cluster.get(WIDGET_CRD)["spec"]["conversion"].take();
    let teardown = widgets(&cluster, "Orphan", "");

    run_until(&cluster, &teardown, ("DELETE", "/widgets/old"));

    assert_eq!(spec_at_v1(&cluster, "old"), json!({"capacity": "10Gi"}));
    assert_eq!(cluster.get(WIDGET_CRD)["status"]["storedVersions"], json!(["v1"]));
    restore(&cluster, &teardown).exits(0);
    assert_eq!(cluster.get(WIDGET_CRD)["spec"]["conversion"], conversion);
    assert_eq!(spec_at_v1(&cluster, "old"), json!({"capacity": "10Gi"}));
}

#[test]
fn a_dead_webhook_blocks_until_it_is_back_and_then_every_value_is_saved() {
    let cluster = Cluster::start();
    let broken = Switch::default();
    let _webhook = install_with_two_stored_versions(&cluster, &broken);
    broken.set(true);
    // The server's cache would go on answering.
    cluster.restart_api_server();
    let teardown = widgets(&cluster, "Orphan", "");

    refused(&teardown, "Unreadable");

    broken.set(false);
    wait_until("Widgets can be listed", || cluster.call("GET", "/apis/example.com/v1/widgets", &Value::Null).is_ok());
    cluster.restart_controller_manager();
    let teardown = widgets(&cluster, "Orphan", "");
    run_to_the_end(&cluster, &teardown);
    restore(&cluster, &teardown).exits(0);
    assert_eq!(spec_at_v1(&cluster, "old"), json!({"capacity": "10Gi"}));
    assert_eq!(spec_at_v1(&cluster, "new"), json!({"capacity": "20Gi"}));
}

#[test]
fn under_delete_conversion_stays_on_for_a_controller_that_is_between_pods() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let service = of_the_install(service_for("widget-system", "widget-controller"));
    let conversion = json!({"spec": {"conversion": conversion_calling(&service)}});
    let definition = crd("example.com", "Widget").with(versions("v1")).with(conversion);
    cluster.install(operator_install("widget", &[definition]).into_iter().chain([service]));
    cluster.create(widget("default", "old"));
    let controller = StandIn::widgets().start(&cluster);
    // No Pod can be made for an account that does not exist.
    let run_as =
        |account| json!({"spec": {"template": {"spec": {"serviceAccountName": account, "serviceAccount": account}}}});
    cluster.patch(WIDGET_CONTROLLER, json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}));
    cluster.patch(WIDGET_CONTROLLER, run_as("missing"));
    wait_until("it has no Pod", || cluster.list("Pod/widget-system").is_empty());
    let teardown = widgets(&cluster, "Delete", "stuckAfter: 1s");

    teardown.submit();
    teardown.is_stuck_on(OLD, "ControllerNotReady");

    assert_eq!(cluster.get(WIDGET_CRD)["spec"]["conversion"]["strategy"], "Webhook");
    cluster.patch(WIDGET_CONTROLLER, run_as("widget-controller"));
    teardown.succeeds();
    assert!(controller.did(&format!("cleaned up {OLD}")));
}
