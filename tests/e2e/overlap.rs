//! A command-line run shows what it is removing in a Lease, and whoever comes later gives way.

use crate::support::*;

const HELD: &str = "Widget/default/held";

fn orphaning(name: &str) -> Value {
    request(name, &format!("{WIDGETS}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}"))
}

/// Widgets, of which one holds any teardown up until [`let_go`].
fn install(cluster: &Cluster) {
    cluster.install_widgets();
    cluster.create(widget("default", "held").with(json!({"metadata": {"finalizers": ["other.io/hold"]}})));
}

fn let_go(cluster: &Cluster) {
    cluster.patch(HELD, json!({"metadata": {"finalizers": null}}));
}

fn run_until_held(cluster: &Cluster, teardown: &Teardown) -> Process {
    let process = cluster.spawn(cluster.command("teardown", &["run", "-f", &teardown.file, "--yes"]));
    wait_until("the run is held up", || process.stdout().contains("ForeignFinalizer"));
    process
}

/// Runs to its end while another teardown is held up.
fn run_beside(cluster: &Cluster, request: Value) -> Output {
    let teardown = cluster.prepare(request);
    teardown.allow(HELD);
    teardown.run(&[])
}

fn leases(cluster: &Cluster) -> Vec<Value> {
    cluster.list("Lease").into_iter().filter(|lease| lease.name().starts_with("teardown-run-")).collect()
}

fn lease_writes(cluster: &Cluster, verb: &str) -> Vec<Call> {
    let is_it = |call: &Call| call.by_product() && call.resource == "leases" && call.verb == verb;
    cluster.audit().into_iter().filter(is_it).collect()
}

#[test]
fn a_later_run_gives_way_and_writes_nothing_unless_it_has_other_objects() {
    let cluster = Cluster::start();
    install(&cluster);
    cluster.install(operator_install("gadget", &[crd("example.org", "Gadget")]));
    let first = cluster.prepare(orphaning("first"));
    let mut running = run_until_held(&cluster, &first);
    let lease = leases(&cluster).pop().unwrap();
    assert!(lease["metadata"]["annotations"].to_string().contains(cluster.get(HELD).uid()));

    let second = cluster.prepare(orphaning("second"));
    let status = second.run(&[]).exits(3).json();
    assert_eq!(status.text("/plan/blockers/0/reason"), "OverlappingRequest");
    let message = status.text("/plan/blockers/0/message");
    assert!(message.contains("for first") && message.contains(lease.name()), "{message}");
    assert_eq!(lease_writes(&cluster, "create").len(), 1);
    assert!(second.writes().is_empty());

    let gadgets = "target: {installNamespace: gadget-system, selector: {matchLabels: {app: gadget}}}";
    run_beside(&cluster, request("gadgets", &format!("{gadgets}\ndeletionPolicy: Orphan"))).exits(0);

    let_go(&cluster);
    running.wait().exits(0);
    assert_eq!(leases(&cluster), [] as [Value; 0]);
}

#[test]
fn of_two_runs_that_race_the_one_with_the_younger_lease_gives_way() {
    let cluster = Cluster::start();
    install(&cluster);
    let (fast, slow) = (cluster.prepare(orphaning("fast")), cluster.prepare(orphaning("slow")));
    let proxy = cluster.proxy("cli");
    let mut overtaken = proxy.pause_at("POST", "/leases", || cluster.spawn(proxy.route(slow.run_command(&[]))));
    let mut running = run_until_held(&cluster, &fast);
    let older = leases(&cluster).pop().unwrap();
    proxy.release();

    assert_eq!(overtaken.wait().exits(3).json().text("/plan/blockers/0/reason"), "OverlappingRequest");
    assert_eq!(lease_writes(&cluster, "create").len(), 2);
    assert_eq!(leases(&cluster).iter().map(Value::uid).collect::<Vec<_>>(), [older.uid()]);
    let_go(&cluster);
    running.wait().exits(0);
}

#[test]
fn a_later_request_waits_without_looking_again_and_goes_on_when_the_run_is_stopped() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    install(&cluster);
    let first = cluster.prepare(orphaning("first"));
    let mut running = run_until_held(&cluster, &first);

    let second = cluster.prepare(orphaning("second"));
    second.submit();
    assert!(second.is_blocked("OverlappingRequest").text("/message").contains("for first"));
    let renewed = || leases(&cluster)[0]["spec"]["renewTime"].clone();
    let await_renewal = || {
        let before = renewed();
        wait_until("the Lease is renewed", || renewed() != before);
    };
    let is_list = |call: &&Call| call.user == "operator" && call.verb == "list" && call.resource == "deployments";
    let lists = || cluster.audit().iter().filter(is_list).count();
    await_renewal();
    let before = lists();
    await_renewal();
    stays("the request does not look again", || lists() == before);
    assert!(before > 0 && second.writes().is_empty());

    running.signal(Signal::INT);
    running.wait().exits(3);
    assert_eq!(leases(&cluster), [] as [Value; 0]);
    second.is_stuck("ForeignFinalizer");
    let_go(&cluster);
    second.succeeds();
}

#[test]
fn the_lease_of_a_killed_run_is_taken_over_by_the_same_command_or_else_expires() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    install(&cluster);
    let first = cluster.prepare(orphaning("first"));
    run_until_held(&cluster, &first).kill();
    let left = leases(&cluster).pop().unwrap();

    let mut resumed = run_until_held(&cluster, &first);
    wait_until("it is renewed", || leases(&cluster)[0]["spec"]["renewTime"] != left["spec"]["renewTime"]);
    assert_eq!(leases(&cluster).iter().map(Value::uid).collect::<Vec<_>>(), [left.uid()]);

    let second = cluster.prepare(orphaning("second"));
    second.submit();
    second.is_blocked("OverlappingRequest");
    resumed.kill();
    second.is_stuck("ForeignFinalizer");
    cluster.assert_kept([&left]);
    let_go(&cluster);
    second.succeeds();
}

#[test]
fn a_user_keeps_the_lease_where_they_may_or_goes_on_without() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.create(namespace("team-a"));
    cluster.apply(&std::fs::read_to_string(repository("examples/tenant/rbac.yaml")).unwrap());
    let run_as_remover = |name: &str, rules: Value| {
        cluster.patch("Role/team-a/remover", json!({"rules": rules}));
        let theirs = cluster.create(widget("team-a", name));
        let file = cluster.request_file(name, "target: {resources: [{namespace: team-a}]}\ndeletionPolicy: Orphan");
        let mut command = cluster.command("teardown", &["run", "-f", &file, "--yes"]);
        command.env("KUBECONFIG", cluster.kubeconfig_of_account("team-a", "remover"));
        cluster.run(command).exits(0);
        cluster.assert_gone(&[&theirs.id()]);
    };
    let answers = |verb| lease_writes(&cluster, verb).into_iter().map(|call| (call.namespace, call.code));
    let in_team_a = |code| ("team-a".to_owned(), code);

    let no_create = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch", "patch", "delete"]});
    run_as_remover("without", json!([no_create]));
    assert_eq!(answers("create").collect::<Vec<_>>(), [("default".into(), 403), in_team_a(403)]);

    run_as_remover("with", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    assert_eq!(answers("create").next_back(), Some(in_team_a(201)));
    assert_eq!(answers("delete").collect::<Vec<_>>(), [in_team_a(200)]);
}

#[test]
fn a_lease_that_claims_kinds_holds_up_only_runs_on_those_kinds() {
    let cluster = Cluster::start();
    install(&cluster);
    let first = cluster.prepare(orphaning("first"));
    let mut running = run_until_held(&cluster, &first);
    cluster.create(namespace("apps"));
    cluster.create_all([config_map("apps", "a"), secret("apps", "a")]);
    let claim = json!({"teardown.dev/claimed-uids": null, "teardown.dev/claimed-kinds": "Secret."});
    cluster.patch(&leases(&cluster)[0].id(), json!({"metadata": {"annotations": claim}}));

    let run = |kind: &str| {
        let target = format!("target: {{resources: [{{kind: {kind}, namespace: apps, name: a}}]}}");
        run_beside(&cluster, request(&kind.to_lowercase(), &format!("{target}\ndeletionPolicy: Delete")))
    };
    assert_eq!(run("Secret").exits(3).json().text("/plan/blockers/0/reason"), "OverlappingRequest");
    run("ConfigMap").exits(0);

    let_go(&cluster);
    running.wait().exits(0);
}

#[test]
fn a_resumed_run_waits_for_a_request_that_began_in_its_absence() {
    let cluster = Cluster::start();
    install(&cluster);
    let first = cluster.prepare(orphaning("first"));
    let mut running = run_until_held(&cluster, &first);
    running.signal(Signal::INT);
    running.wait();
    let _operator = cluster.start_operator();
    let second = cluster.prepare(orphaning("second"));
    second.submit();
    second.is_stuck("ForeignFinalizer");

    let status = first.run(&["--timeout", "3s"]).exits(3).json();

    assert_eq!(status.text("/plan/blockers/0/reason"), "OverlappingRequest");
    assert!(leases(&cluster).is_empty());
}

#[test]
fn a_request_whose_plan_grows_into_anothers_waits() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let slow = cluster.create(widget("default", "slow"));
    let all = cluster.submit("all", &format!("{WIDGETS}\ndeletionPolicy: Delete\nstuckAfter: 1s"));
    all.is_stuck("ControllerNotReady");
    all.edit(json!({"suspend": true}));
    all.wait_status("it is paused", |status| status.text("/message").starts_with("Paused"));
    let late = cluster.create(widget("default", "held").with(json!({"metadata": {"finalizers": [OTHERS_FINALIZER]}})));
    let target = "target: {resources: [{kind: Widget, namespace: default, name: held}]}";
    let one = cluster.submit("one", &format!("{target}\ndeletionPolicy: Orphan\n{WAITS_FOR_OTHERS}"));
    one.wait_status("it has begun", |status| status["stuckCount"] == 1);

    all.edit(json!({"suspend": false}));

    let status = all.wait_status("it gives way", |status| !status.items("/plan/blockers").is_empty());
    assert_eq!(status.text("/plan/blockers/0/reason"), "OverlappingRequest");
    cluster.patch(&late.id(), json!({"metadata": {"finalizers": null}}));
    cluster.patch(&slow.id(), json!({"metadata": {"finalizers": null}}));
    all.wait_status("it has gone on", |status| status["phase"] == "Succeeded");
}
