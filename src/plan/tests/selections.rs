//! What a target matches.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const RELEASE: &str = "target: {installNamespace: system, helmRelease: {name: operator}}\ndeletionPolicy: Orphan";

fn marked(namespace: &str, name: &str) -> Value {
    helm_marked(secret(namespace, name))
}

fn applied_by_kubectl(object: Value) -> Value {
    object.set("metadata.managedFields", json!([{"manager": "kubectl", "operation": "Apply"}]))
}

/// A release with one revision, which lists all of these.
fn release(status: &str, objects: Vec<Value>) -> World {
    World::with([helm_record(1, status, &Vec::from_iter(&objects), Value::Null)]).and(objects)
}

#[test]
fn labels_reach_the_install_namespace_and_cluster_rbac_and_no_further() {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "role");
    let objects = [secret("system", "near"), role, secret("apps", "far"), object("v1", "Node", "", "host")];
    let plan = World::with(objects.map(Fixture::labelled)).plan(&delete(""));
    assert_eq!(["near", "role"].map(|it| plan.actions_on(it)), [[Action::Delete]; 2]);
    assert_eq!(["far", "host"].map(|it| plan.actions_on(it)), [[Action::Keep]; 2]);
}

#[test]
fn a_namesake_that_is_made_after_the_start_is_not_selected() {
    let mut world = World::with([secret("system", "key").labelled()]);
    assert_eq!(world.begin(&orphan("")).actions_on("key"), [Action::Delete]);
    world.edit("key", |it| it.set("metadata.uid", json!("later")));
    assert_eq!(world.plan(&orphan("")).actions_on("key"), []);
}

#[test]
fn teardown_itself_is_refused() {
    let labels = json!({"app": "operator", "app.kubernetes.io/part-of": "teardown"});
    let plan = World::with([secret("system", "ours").set("metadata.labels", labels)]).plan(&orphan(""));
    assert_eq!((&*reasons(&plan.blockers), plan.actions_on("ours")), ("OwnInstall", vec![]));
}

#[test]
fn a_copy_with_a_releases_marks_stays_and_is_named() {
    let plan = release("deployed", vec![marked("system", "listed")]).and([marked("system", "copy")]).plan(RELEASE);
    assert_eq!(plan.step("listed", Action::Delete).why, "the Helm release system/operator lists it");
    assert_eq!(reasons(&plan.kept), "Kept system, Kept copy");
}

#[test]
fn a_listed_name_without_the_marks_is_a_namesake_unless_the_release_marks_nothing() {
    let old = release("deployed", vec![secret("system", "bare")]);
    assert_eq!(old.plan(RELEASE).actions_on("bare"), [Action::Delete]);
    let marking = release("deployed", vec![secret("system", "bare"), marked("system", "listed")]);
    assert_eq!(marking.plan(RELEASE).actions_on("bare"), [Action::Keep]);
}

#[test]
fn what_another_release_has_adopted_stays_even_if_the_selector_matches() {
    let marks = json!({"meta.helm.sh/release-name": "other", "meta.helm.sh/release-namespace": "system"});
    let world = release("deployed", vec![secret("system", "moved").labelled().set("metadata.annotations", marks)]);
    let both = RELEASE.replace("helmRelease", "selector: {matchLabels: {app: operator}}, helmRelease");
    assert_eq!(world.plan(&both).actions_on("moved"), [Action::Keep]);
}

#[test]
fn what_only_an_earlier_revision_lists_goes_if_it_still_has_the_marks() {
    let world = release("superseded", vec![marked("system", "left"), secret("system", "namesake")]);
    let plan = world.and([helm_record(2, "deployed", &[], Value::Null)]).plan(RELEASE);
    assert_eq!((plan.actions_on("left"), plan.actions_on("namesake")), (vec![Action::Delete], vec![]));
}

#[test]
fn a_release_that_was_never_deployed_does_not_claim_what_was_applied_since() {
    for (status, expected) in
        [("failed", Action::Keep), ("pending-install", Action::Keep), ("deployed", Action::Delete)]
    {
        let objects = vec![marked("system", "its-own"), applied_by_kubectl(marked("system", "applied"))];
        let plan = release(status, objects).plan(RELEASE);
        assert_eq!(["its-own", "applied"].map(|it| plan.actions_on(it)), [[Action::Delete], [expected]], "{status}");
    }
}

fn bundling_widgets(status: &str) -> World {
    let data = BASE64_STANDARD.encode(crd("example.com", "Widget").to_string());
    World::with([helm_record(1, status, &[], json!({"files": [{"name": "crds/widgets.yaml", "data": data}]}))])
}

#[test]
fn a_bundled_crd_goes_only_with_a_release_that_was_deployed() {
    assert_eq!(bundling_widgets("deployed").plan(RELEASE).actions_on(WIDGETS), [Action::Delete]);
    assert_eq!(bundling_widgets("failed").plan(RELEASE).actions_on(WIDGETS), [Action::Keep]);
}

#[test]
fn a_bundled_crd_with_objects_from_outside_the_release_stays() {
    let plan = bundling_widgets("deployed").and([widget("db")]).plan(RELEASE);
    assert_eq!((plan.actions_on(WIDGETS), plan.actions_on("db")), (vec![Action::Keep], vec![]));
}

#[test]
fn with_the_records_lost_marks_select_nothing_in_other_namespaces() {
    let world = World::with([marked("system", "near"), marked("apps", "copy")]).edited(WIDGETS, helm_marked);
    let plan = world.plan(RELEASE);
    let actions = ["near", WIDGETS, "copy"].map(|it| plan.actions_on(it));
    assert_eq!(actions, [[Action::Delete], [Action::Delete], [Action::Keep]]);
    assert!(plan.warnings.iter().any(|it| it.contains("has no records")));
}

#[test]
fn records_in_another_namespace_block_rather_than_count_as_lost() {
    let record = helm_record(1, "deployed", &[], Value::Null).set("metadata.namespace", json!("apps"));
    let plan = World::with([record, marked("system", "near")]).plan(RELEASE);
    assert_eq!(reasons(&plan.blockers), "HelmRecordsElsewhere sh.helm.release.v1.operator.v1");
}

#[test]
fn a_record_that_cannot_be_decoded_blocks_rather_than_counts_as_lost() {
    let record = helm_record(1, "deployed", &[], Value::Null).set("data.release", json!("?"));
    let plan = World::with([record, marked("system", "near")]).plan(RELEASE);
    assert_eq!(reasons(&plan.blockers), "CorruptHelmRecord sh.helm.release.v1.operator.v1");
    assert_eq!(plan.actions_on("near"), [Action::Keep]);
}

#[test]
fn a_second_install_keeps_the_cluster_rights_of_its_own_account() {
    let rights = ["system", "apps"].map(|namespace| {
        let rbac = |kind, name: &str| object("rbac.authorization.k8s.io/v1", kind, "", name).labelled();
        let role = format!("{namespace}-role");
        let binding = rbac("ClusterRoleBinding", &format!("{namespace}-binding"))
            .set("roleRef", json!({"apiGroup": "", "kind": "ClusterRole", "name": role}))
            .set("subjects", json!([{"kind": "ServiceAccount", "namespace": namespace, "name": "default"}]));
        [rbac("ClusterRole", &role), binding]
    });
    let plan =
        World::with(rights.concat()).and([deployment("apps", "second").labelled()]).plan(&orphan("crdPolicy: Keep"));
    assert_eq!(["system-role", "system-binding"].map(|it| plan.actions_on(it)), [[Action::Delete]; 2]);
    assert_eq!(["apps-role", "apps-binding"].map(|it| plan.actions_on(it)), [[Action::Keep]; 2]);
}

#[test]
fn a_root_selects_what_it_owns_unless_an_outsider_owns_that_too() {
    let owner = |uid| json!({"apiVersion": "other.org/v1", "kind": "Stranger", "name": uid, "uid": uid});
    let shared =
        secret("system", "shared").set("metadata.ownerReferences", json!([owner("package"), owner("outsider")]));
    let plan = World::with(stranger("system", "package"))
        .and([object("other.org/v1", "Stranger", "system", "outsider"), shared])
        .edited("controller", |it| it.owned_by("package"))
        .plan("target: {installNamespace: system, roots: [{group: other.org, kind: Stranger, name: package}]}");
    assert_eq!(plan.step("controller", Action::Delete).why, "its owner Stranger system/package goes");
    assert_eq!(plan.actions_on("shared"), [Action::Detach, Action::Keep]);
}
