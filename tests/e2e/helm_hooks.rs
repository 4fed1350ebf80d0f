//! `helmHooks: Run`, with the test ending each Pod. `node/hooks.rs` has real ones.

use crate::support::*;

const HOME: &str = "widget-system";
const WITH_HOOKS: &str =
    "target: {installNamespace: widget-system, helmRelease: {name: widget}}\ndeletionPolicy: Delete\nhelmHooks: Run";

fn deploy(cluster: &Cluster, hooks: &[Value]) {
    let install = operator_install("widget", &[crd("example.com", "Widget")]);
    cluster.deploy_chart("widget", HOME, &cluster.write_chart("widget", &[], &[&install[1..], hooks].concat()));
}

fn as_controller(job: Value) -> Value {
    job.with(json!({"spec": {"ttlSecondsAfterFinished": 0, "template": {"spec": {"serviceAccountName": "widget-controller"}}}}))
}

/// Ends each Pod of a Job that has not ended. Returns whether there was one.
fn end_pods(cluster: &Cluster, job: &str, phase: &str) -> bool {
    let mut pods = cluster.list(&format!("Pod/{HOME}"));
    pods.retain(|pod| pod.label("job-name") == Some(job) && pod["status"]["phase"] == "Pending");
    let end = |pod: &&Value| {
        cluster.call("PATCH", &(cluster.path_of(pod) + "/status"), &json!({"status": {"phase": phase}})).is_ok()
    };
    pods.iter().filter(end).count() > 0
}

fn creations(teardown: &Teardown) -> Vec<String> {
    teardown
        .writes()
        .iter()
        .filter(|call| call.verb == "create" && call.succeeded())
        .map(|call| call.name.clone())
        .collect()
}

#[test]
fn each_runs_once_in_its_place_though_the_run_is_killed_at_every_write() {
    let cluster = Cluster::start();
    deploy(
        &cluster,
        &[
            as_hook(as_controller(job(HOME, "sweep", "sweep --all")), "pre-delete", 1, "hook-succeeded"),
            as_hook(secret(HOME, "token"), "pre-install,pre-delete", 0, "before-hook-creation,hook-failed"),
            as_hook(job(HOME, "farewell", "true"), "post-delete", 0, "hook-succeeded"),
        ],
    );
    cluster.create(widget("default", "a"));
    let controller = StandIn::widgets().start(&cluster);
    let teardown = cluster.prepare(request("widget", WITH_HOOKS));
    let warnings = cluster
        .cli(&["plan", &teardown.file])
        .exits(0)
        .says("runs as the account widget-controller: `sh -c 'sweep --all'` in the image localhost/busybox:1");
    assert!(!warnings.says("What a Helm hook deletes is beyond this plan").stdout.contains("hunter2"));

    let status = cluster.supervise(Shell::CommandLine).tear_down(&teardown, || {
        if cluster.exists("Job/widget-system/sweep") && !controller.did("saw * terminating") {
            end_pods(&cluster, "sweep", "Succeeded");
        }
        end_pods(&cluster, "farewell", "Succeeded");
    });

    assert_eq!(creations(&teardown), ["token", "sweep", "farewell"]);
    teardown.assert_wrote_in_order(&[
        "create jobs/widget-system/sweep",
        "delete jobs/widget-system/sweep",
        "delete widgets/default/a",
        "delete serviceaccounts/widget-system/widget-controller",
        "create jobs/widget-system/farewell",
    ]);
    assert!(controller.did("cleaned up Widget/default/a") && status["skippedCleanups"].is_null(), "{status}");
    assert!(status.items("/plan/kept").iter().any(|it| it.id() == "Secret/widget-system/token"), "{status}");
    cluster.delete("Secret/widget-system/token");
}

#[test]
fn the_operator_makes_them_only_as_an_account_and_runs_what_was_approved() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let hooks = |script| {
        [
            as_hook(job(HOME, "sweep", script), "pre-delete", 0, ""),
            as_hook(job(HOME, "next", "true"), "pre-delete", 1, ""),
        ]
    };
    deploy(&cluster, &hooks("sweep"));
    let teardown = cluster.submit("widget", WITH_HOOKS);
    assert!(teardown.is_blocked("InvalidRequest").text("/message").contains("serviceAccount"));

    let (digest, account) = (teardown.plan()["digest"].clone(), yaml(cluster.admin_account()));
    let record = cluster.get("Secret/widget-system/sh.helm.release.v1.widget.v1");
    deploy(&cluster, &hooks("steal"));
    cluster
        .patch(&record.id(), json!({"data": cluster.get("Secret/widget-system/sh.helm.release.v1.widget.v2")["data"]}));
    cluster.delete("Secret/widget-system/sh.helm.release.v1.widget.v2");
    teardown.edit(account.with(json!({"approvedPlan": digest})));
    teardown.is_blocked("PlanChanged");
    cluster.patch(&record.id(), json!({"data": record["data"]}));
    teardown.replan();

    wait_until("the hook fails", || end_pods(&cluster, "sweep", "Failed"));
    let stuck = teardown.is_stuck_on("Job/widget-system/sweep", "HookFailed");
    assert!(stuck.text("/message").contains("BackoffLimitExceeded"), "{stuck}");
    assert_eq!(cluster.get(WIDGET_CONTROLLER)["spec"]["replicas"], 1);
    teardown.edit(json!({"helmHooks": "Skip"}));

    // Helm would leave a hook with no delete policy too.
    cluster.list(&format!("Pod/{HOME}")).iter().chain([&stuck]).for_each(|it| teardown.allow(&it.id()));
    let status = teardown.succeeds();
    assert!(status.items("/plan/kept").iter().any(|it| it.id() == stuck.id()), "{status}");
    assert_eq!((creations(&teardown), &status["skippedCleanupCount"]), (vec!["sweep".into()], &json!(2)));
    assert!(teardown.writes().iter().all(|call| call.impersonated == "system:serviceaccount:default:remover"));
}

#[test]
fn a_hook_replaces_nothing_of_anothers_and_those_of_earlier_revisions_go() {
    let cluster = Cluster::start();
    let of_release = json!({"metadata": {"labels": {"app.kubernetes.io/instance": "widget"}}});
    deploy(&cluster, &[as_hook(config_map(HOME, "setup-1"), "pre-install", 0, "")]);
    deploy(&cluster, &[as_hook(config_map(HOME, "mine"), "pre-delete", 0, "hook-succeeded")]);
    let of_lost_revision =
        |object: Value| cluster.create(as_hook(object, "pre-upgrade", 0, "").with(of_release.clone()));
    let [account, key] =
        [object("v1", "ServiceAccount", HOME, "migrate-x7"), secret(HOME, "key-x7")].map(of_lost_revision);
    let mine = cluster.create(config_map(HOME, "mine"));

    let teardown = cluster.prepare(request("widget", WITH_HOOKS));
    let blocker = teardown.run(&[]).exits(3).json()["plan"]["blockers"][0].take();
    assert_eq!((blocker.id(), blocker.text("/reason")), (mine.id(), "HookUnusable"));
    teardown.paste(&blocker, "kubectl");
    teardown.replan();
    let status = teardown.run(&[]).exits(0).json();

    cluster.assert_gone(&["ConfigMap/widget-system/setup-1", &account.id(), &mine.id()]);
    cluster.assert_kept([&key]);
    assert!(status.items("/plan/kept").iter().any(|it| it.id() == key.id()), "{status}");
}
