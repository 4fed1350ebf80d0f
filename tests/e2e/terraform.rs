//! tofu-controller, whose objects hang without their source.

use crate::support::*;

const CONTROLLER: &str = "Deployment/tofu-system/tofu-controller";
const FINALIZER: &str = "finalizers.tf.contrib.fluxcd.io";

/// Also adds the GitRepository CRD, which is Flux's.
fn install_tofu(cluster: &Cluster) -> Vec<Value> {
    cluster.apply_all([crd("source.toolkit.fluxcd.io", "GitRepository")]);
    let label = json!({"metadata": {"labels": {"app.kubernetes.io/name": "tofu-controller"}}});
    let parts = operator_install("tofu", &[crd("infra.contrib.fluxcd.io", "Terraform")]);
    cluster.install(parts.iter().map(|part| part.with(label.clone())))
}

fn terraform(name: &str, source: &str, spec: Value) -> Value {
    let spec = spec.with(json!({"sourceRef": {"kind": "GitRepository", "name": source}}));
    object("infra.contrib.fluxcd.io/v1", "Terraform", "default", name)
        .with(json!({"metadata": {"finalizers": [FINALIZER]}, "spec": spec}))
}

fn source(name: &str) -> Value {
    object("source.toolkit.fluxcd.io/v1", "GitRepository", "default", name)
}

fn destroying() -> Value {
    json!({"destroyResourcesOnDeletion": true})
}

/// Passes the real controller's gates in their order, and logs `destroyed NAME`.
fn tofu_controller() -> StandIn {
    StandIn::new(CONTROLLER, &["Terraform"]).finalizer(FINALIZER).cleanup(|api, it| {
        let is_there =
            |reference: &Value| api.exists(&format!("{}/default/{}", reference.text("/kind"), reference.text("/name")));
        let has_dependants = it.finalizers().iter().any(|name| name.starts_with("tf.dependency.of."));
        if it["spec"]["suspend"] == true || has_dependants || !is_there(&it["spec"]["sourceRef"]) {
            return false;
        }
        if it["spec"]["destroyResourcesOnDeletion"] == true {
            if !it.items("/spec/varsFrom").iter().all(is_there) {
                return false;
            }
            api.note(format!("destroyed {}", it.name()));
        }
        let mine = format!("tf.dependency.of.{}", it.name());
        it.items("/spec/dependsOn").iter().all(|dependency| {
            api.find(&format!("Terraform/default/{}", dependency.text("/name"))).is_some_and(|dependency| {
                api.set_finalizers(&dependency, dependency.finalizers().into_iter().filter(|&f| f != mine).collect())
            })
        })
    })
}

fn remove<'c>(cluster: &'c Cluster, name: &str) -> Teardown<'c> {
    let target = format!("target: {{resources: [{{kind: Terraform, namespace: default, name: {name}}}]}}");
    cluster.submit(name, &format!("{target}\ndeletionPolicy: Delete"))
}

#[test]
fn one_object_whose_source_or_variables_are_missing_goes_and_nothing_else_is_touched() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let mut untouched = install_tofu(&cluster);
    untouched.extend(cluster.create_all([source("there"), terraform("other", "there", destroying())]));
    let variables = json!({"varsFrom": [{"kind": "Secret", "name": "variables"}]});
    let hanging = cluster.create_all([
        terraform("idle", "lost", json!({})),
        terraform("restored", "restored", destroying()),
        terraform("forced", "there", destroying().with(variables)),
        terraform("paused", "there", destroying().with(json!({"suspend": true}))),
    ]);
    untouched.extend(
        cluster.create_all(hanging.iter().map(|it| secret("default", &format!("tfstate-default-{}", it.name())))),
    );
    let controller = tofu_controller().start(&cluster);
    hanging.iter().for_each(|it| cluster.delete(&it.id()));

    let status = remove(&cluster, "idle").succeeds();
    assert_eq!(status["skippedCleanupCount"], Value::Null, "it had nothing to destroy");

    let teardown = remove(&cluster, "restored");
    let stuck = teardown.is_stuck_on("Terraform/default/restored", "MissingReference");
    assert!(stuck.text("/remedy").starts_with("Restore GitRepository default/restored"), "{stuck}");
    cluster.create(source("restored"));
    teardown.succeeds();

    let teardown = remove(&cluster, "forced");
    let stuck = teardown.is_stuck_on("Terraform/default/forced", "MissingReference");
    assert!(stuck.text("/message").contains("Secret default/variables"), "{stuck}");
    teardown.paste(&stuck, "force");
    assert_eq!(teardown.succeeds()["skippedCleanups"][0]["reason"], "Forced");

    let teardown = remove(&cluster, "paused");
    teardown.paste(&teardown.is_stuck_on("Terraform/default/paused", "Suspended"), "suspend");
    teardown.succeeds();

    let destroyed: Vec<_> = controller.log().into_iter().filter(|line| line.starts_with("destroyed")).collect();
    assert_eq!(destroyed, ["destroyed restored", "destroyed paused"]);
    cluster.assert_kept(&untouched);
    let written: Vec<_> = cluster.target_writes().iter().map(Call::summary).collect();
    assert_eq!(written, ["patch terraforms/default/idle", "patch terraforms/default/forced"]);
}

#[test]
fn the_branch_planners_copy_goes_after_the_original_and_before_its_own_source() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    install_tofu(&cluster);
    let planned = json!({"metadata": {"labels": {
        "infra.weave.works/branch-planner": "true", "infra.weave.works/primary-resource": "network",
    }}});
    let copies =
        [source("main-pr-7"), terraform("network-pr-7", "main-pr-7", json!({}))].map(|it| it.with(planned.clone()));
    let kept = cluster.create_all([source("main"), secret("default", "tfstate-default-network")]);
    cluster.create_all(copies.clone().into_iter().chain([terraform("network", "main", destroying())]));
    let planner = StandIn::new(CONTROLLER, &["Terraform"])
        .each_pass(move |api| {
            for copy in &copies {
                if api.fresh(copy).is_none() && api.exists("Terraform/default/network") {
                    api.ensure(copy);
                }
            }
        })
        .start(&cluster);
    let controller = tofu_controller().cleanup_takes(Duration::from_secs(1)).start(&cluster);

    remove(&cluster, "network").succeeds();

    assert!(controller.did("destroyed network") && controller.did("cleaned up Terraform/default/network-pr-7"));
    assert!(!planner.did("recreated *"), "{:?}", planner.log());
    cluster.assert_gone(&["Terraform/default/network-pr-7", "GitRepository/default/main-pr-7"]);
    cluster.assert_kept(&kept);
}

#[test]
fn dependants_are_destroyed_first_and_a_source_is_not_taken_from_under_its_user() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    install_tofu(&cluster);
    let depended_on = json!({"metadata": {"finalizers": [FINALIZER, "tf.dependency.of.servers"]}});
    let kept = cluster.create_all([source("main"), secret("default", "tfstate-default-network")]);
    cluster.create_all([
        terraform("network", "main", destroying()).with(depended_on),
        terraform("servers", "main", destroying().with(json!({"dependsOn": [{"name": "network"}]}))),
    ]);
    let controller = tofu_controller().start(&cluster);

    let sources = "target: {resources: [{kind: GitRepository, namespace: default}]}\ndeletionPolicy: Delete";
    let teardown = cluster.submit("sources", &format!("{sources}\ndryRun: true"));
    assert!(teardown.is_blocked("NeededElsewhere").text("/message").contains("GitRepository default/main"));
    drop(teardown);

    cluster
        .submit("tofu", "target: {installNamespace: tofu-system, profiles: [tofu-controller]}\ndeletionPolicy: Delete")
        .succeeds();

    let destroyed: Vec<_> = controller.log().into_iter().filter(|line| line.starts_with("destroyed")).collect();
    assert_eq!(destroyed, ["destroyed servers", "destroyed network"]);
    cluster.assert_gone(&[CONTROLLER, "CustomResourceDefinition/terraforms.infra.contrib.fluxcd.io"]);
    cluster.assert_kept(&kept);
}
