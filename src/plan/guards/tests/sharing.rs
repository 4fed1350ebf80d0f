use super::*;
use crate::plan::guards::sharing::*;

const SHARED: &str = "SharedCRD widgets.example.com";

fn with_outsider(group: &str, resource: &str) -> World {
    World::with([deployment("apps", "outsider")]).and(right("apps", group, resource))
}

#[test]
fn writing_a_kinds_status_shows_a_second_install_and_writing_its_objects_does_not() {
    assert_eq!(with_outsider("example.com", "widgets/status").blocked(second_installs, &orphan("")), SHARED);
    assert_eq!(with_outsider("example.com", "widgets").blocked(second_installs, &orphan("")), "");
}

#[test]
fn a_second_install_counts_even_at_zero_replicas() {
    let stopped =
        with_outsider("example.com", "widgets/status").edited("outsider", |it| it.set("spec.replicas", json!(0)));
    assert_eq!(stopped.blocked(second_installs, &orphan("")), SHARED);
    assert_eq!(stopped.edited("outsider", Fixture::terminating).blocked(second_installs, &orphan("")), "");
}

#[test]
fn keeping_the_crds_leaves_a_second_install_unharmed() {
    assert_eq!(with_outsider("example.com", "widgets/status").blocked(second_installs, &orphan("crdPolicy: Keep")), "");
}

fn blocked_by_copy(group: &str, images: &[&str]) -> String {
    let running = |workload: Value, images: &[&str]| {
        workload.set("spec.template.spec.containers", images.iter().map(|it| json!({ "image": it })).collect())
    };
    with_outsider(group, "*")
        .edited("controller", |it| running(it, &["registry:5000/operator:v1", "proxy:v1"]))
        .edited("outsider", |it| running(it, images))
        .blocked(second_installs, &orphan(""))
}

#[test]
fn a_workload_with_the_controllers_images_and_wildcard_rights_is_a_second_install() {
    assert_eq!(blocked_by_copy("*", &["registry:5000/operator:v2", "proxy@sha256:0"]), SHARED);
    assert_eq!(blocked_by_copy("*", &["registry:5000/operator:v1"]), SHARED);
}

#[test]
fn wildcard_rights_or_images_or_a_shared_sidecar_alone_show_no_second_install() {
    assert_eq!(blocked_by_copy("*", &["registry:5000/backup:v1"]), "");
    assert_eq!(blocked_by_copy("other.org", &["registry:5000/operator:v1", "proxy:v1"]), "");
    assert_eq!(blocked_by_copy("*", &["registry:5000/backup:v1", "proxy:v1"]), "");
}

#[test]
fn what_an_outsiders_cleanup_needs_is_not_taken() {
    let rule = json!({"references": [{"path": "spec.server", "kind": "Widget", "needed": true}]});
    let world =
        World::with([widget("db"), widget("user").set("spec.server", json!("db"))]).knowing(about_widgets(rule));
    assert_eq!(world.blocked(needed_elsewhere, &only_db("Delete")), "NeededElsewhere user");
    assert_eq!(world.blocked(needed_elsewhere, &delete("")), "");
    let free = world.edited("user", |it| it.set("metadata.finalizers", Value::Null));
    assert_eq!(free.blocked(needed_elsewhere, &only_db("Delete")), "");
}
