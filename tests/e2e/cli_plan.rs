//! `plan` in each of its forms, and the digest that approves it.

use crate::support::*;

fn orphan_widgets() -> String {
    format!("{WIDGETS}\ndeletionPolicy: Orphan")
}

/// The kubeconfig of a new account that has only these rules.
fn user_with(cluster: &Cluster, name: &str, rules: &[Value]) -> String {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "", name);
    let in_force = json!({"apiGroups": ["test"], "resources": ["bindings"], "verbs": ["get"]});
    cluster.apply_all([
        object("v1", "ServiceAccount", "default", name),
        rbac("ClusterRole").with(json!({"rules": ([rules, &[in_force]].concat())})),
        rbac("ClusterRoleBinding").with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
        })),
    ]);
    let review = json!({"spec": {
        "user": format!("system:serviceaccount:default:{name}"),
        "resourceAttributes": {"group": "test", "resource": "bindings", "verb": "get"},
    }});
    wait_until("the binding is in force", || {
        cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).unwrap()["status"]["allowed"]
            == true
    });
    cluster.kubeconfig_of_account("default", name).display().to_string()
}

#[test]
fn three_thousand_objects_fit_a_screen_and_are_all_there_on_request() {
    let cluster = Cluster::start_with(Options { audit: false, ..Options::default() });
    cluster.install_widgets();
    let widgets = cluster.create_all((0..3000).map(|number| widget("default", &format!("w{number}"))));
    cluster.create(secret("default", "made").owned_by(&widgets[0]));
    let file = cluster.request_file("widgets", &orphan_widgets());
    let plan = |flags: &[&str]| cluster.cli(&[&["plan", "-f", &file], flags].concat()).exits(0);

    let text = plan(&[])
        .says("~ keep, without its owner: 1 Secret - delete, skipping its cleanup: 3000 Widget")
        .says("3005 to remove")
        .says(&cluster.address());

    assert!(text.stdout.lines().count() <= 24, "{}", text.stdout);
    assert!(text.stdout.lines().all(|line| line.chars().count() <= 80), "{}", text.stdout);
    assert_eq!(text.stderr, "");
    assert_eq!(plan(&["--all"]).stdout.matches("- delete, skipping its cleanup: Widget default/w").count(), 3000);
    let json = plan(&["-o", "json"]).json();
    assert_eq!(json.items("/objects").iter().filter(|it| it["action"] == "Orphan").count(), 3000);
    text.says(&format!("Digest: {}", json.text("/digest")));
    let graph = plan(&["-o", "mermaid"])
        .says("[\"delete, skipping its cleanup: 3000 Widget\"]")
        .says("DrainingFinalizers ==> DeletingCRDs");
    assert!(graph.stdout.starts_with("flowchart") && graph.stdout.lines().count() < 40, "{}", graph.stdout);
}

#[test]
fn a_plan_for_delete_names_what_cannot_be_undone() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let owner = cluster.create(widget("default", "database"));
    let size = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    cluster.create(object("v1", "PersistentVolumeClaim", "default", "data").with(size).owned_by(&owner));
    let file = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete\nnamespacePolicy: Delete"));
    let reader = user_with(&cluster, "reader", &[json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]})]);

    let text = cluster.cli(&["plan", "-f", &file, "--kubeconfig", &reader]).exits(0);

    let text = text
        .says("- let Kubernetes delete: PersistentVolumeClaim default/data")
        .says("- delete: Namespace widget-system");
    text.says("Cannot be undone: whatever the cleanup of 1 object destroys; the data in 1 volume.");
    cluster.cli(&["scan", "--kubeconfig", &reader]).exits(0).says("example.com workload widget-system 1 1 0");
}

#[test]
fn the_printed_rights_are_enough_and_each_is_asked_for_before_any_write() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    cluster.install([crd("example.com", "Unused").with(json!({"metadata": {"labels": {"app": "widget"}}}))]);
    let owner = cluster.create(widget("default", "a"));
    let made = cluster.create(secret("default", "made").owned_by(&owner));
    let file = cluster.request_file("widgets", &orphan_widgets());
    let role = yaml(&cluster.cli(&["plan", "-f", &file, "-o", "rbac"]).exits(0).stdout);
    let rules = role.items("/rules");
    cluster.create(role.clone());

    for (index, lacking) in rules.iter().enumerate() {
        let user = user_with(&cluster, &format!("lesser-{index}"), &[&rules[..index], &rules[index + 1..]].concat());
        let status = cluster.cli(&["run", "-f", &file, "--yes", "-o", "json", "--kubeconfig", &user]).exits(3).json();

        let remedies: Vec<_> = status.items("/plan/blockers").iter().map(|it| it.text("/remedy")).collect();
        for resource in lacking.items("/resources").iter().filter(|resource| *resource != "*") {
            assert!(remedies.iter().any(|it| it.contains(&resource.to_string())), "{lacking}: {remedies:#?}");
        }
        assert!(remedies.iter().any(|it| it.contains(&lacking["verbs"][0].to_string())), "{lacking}: {remedies:#?}");
    }
    assert!(cluster.target_writes().is_empty());

    let user = user_with(&cluster, "enough", rules);
    cluster.prepare(request("widgets", &orphan_widgets())).run(&["--kubeconfig", &user]).exits(0);
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
    cluster.assert_kept([&made]);
}

#[test]
fn a_digest_approves_one_plan_for_the_command_line_and_the_operator_alike() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.create(widget("default", "a"));
    let teardown = cluster.submit("widgets", &format!("{}\ndryRun: true", orphan_widgets()));
    let digest = teardown.plan()["digest"].clone();
    assert_eq!(teardown.reaches("Planned")["plan"]["digest"], digest);
    cluster.cli(&["status", "widgets"]).exits(0).says("- delete, skipping its cleanup: 1 Widget").says(digest.text(""));

    cluster.patch_status("Widget/default/a", json!({"seen": 2}));
    let pod = cluster.list("Pod/widget-system").remove(0);
    cluster.delete(&pod.id());
    wait_until("it is replaced", || cluster.list("Pod/widget-system").iter().any(|it| it.uid() != pod.uid()));
    teardown.replan();
    assert_eq!(teardown.plan()["digest"], digest);

    cluster.create(widget("default", "late"));
    teardown.edit(json!({"dryRun": false, "approvedPlan": digest}));
    let blocker = teardown.is_blocked("PlanChanged");
    assert!(blocker.text("/message").contains("+1 Widget to Orphan"), "{blocker}");
    cluster.cli(&["status", "widgets"]).fails(3, "stalled").says("PlanChanged").says("Widget default/late");
    cluster.cli(&["run", "-f", &teardown.file, "--yes"]).fails(3, "1 blocker").says("Widget default/late");
    assert!(teardown.writes().is_empty());

    let mut watch = cluster.spawn(cluster.command("teardown", &["status", "widgets", "--watch"]));
    wait_until("it shows the blocker", || watch.stdout().contains("PlanChanged"));
    let reviewed = teardown.plan()["digest"].clone();
    assert!(blocker.text("/remedy").contains(reviewed.text("")), "{blocker}");
    teardown.edit(json!({"approvedPlan": reviewed}));
    let status = teardown.succeeds();

    watch.wait().exits(0).says("✓ Remove the install Kept").says("Succeeded");
    assert_eq!(cluster.cli(&["status", "widgets", "-o", "json"]).exits(0).json(), status);
    cluster.cli(&["status", "gadgets"]).fails(1, "no TeardownRequest named gadgets");
}

#[test]
fn hostile_names_and_messages_stay_text() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let role = |name: &str| {
        let metadata = json!({"labels": {"app": "widget"}, "finalizers": [OTHERS_FINALIZER]});
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "", name).with(json!({"metadata": metadata}))
    };
    let shell_syntax = "it's \"]$(touch ran)`touch ran`; or, x: kubectl && touch ran";
    let roles = cluster.create_all([role(shell_syntax), role("red\x1b[31m\u{9b}2J\u{202e}\nend")]);
    cluster.create(widget("default", "a").with(json!({"spec": {"secretRef": {"name": shell_syntax}}})));
    let condition = json!({"type": "Ready", "status": "False", "message": "title\x1b]0;x\x07\rgone"});
    cluster.patch_status("Widget/default/a", json!({"conditions": [condition]}));
    roles.iter().map(Value::id).chain(["Widget/default/a".into()]).for_each(|id| cluster.delete(&id));
    let file = cluster.request_file("widgets", &format!("{}\n{WAITS_FOR_OTHERS}", orphan_widgets()));
    let shown = |args: &[&str]| {
        let output = cluster.cli(args);
        let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!output.stdout.contains(acts) && !output.stderr.contains(acts), "{output:?}");
        output
    };

    // With no certain cause, a scan gives a deletion this long.
    std::thread::sleep(Duration::from_secs(31));
    let scan = shown(&["scan", "--all"]).says("red\\u{1b}[31m").says("title\\u{1b}]0;x");
    shown(&["plan", "-f", &file, "--all"]).says("red\\u{1b}[31m");
    let json = shown(&["plan", "-f", &file, "-o", "json"]).json();
    assert!(json.items("/objects").iter().any(|it| it["name"] == roles[1].name()));
    let graph = shown(&["plan", "-f", &file, "-o", "mermaid", "--all"]).says("it#39;s #34;#93;#36;");
    assert!(graph.stdout.lines().all(|line| [0, 2].contains(&line.matches('"').count())), "{}", graph.stdout);

    let mut commands = scan.stdout.lines().filter_map(|line| line.strip_prefix("        "));
    assert!(!commands.any(|command| command.starts_with("kubectl &&")), "{}", scan.stdout);
    let command = scan.stdout.lines().find(|line| line.trim().starts_with("teardown remove") && line.contains("touch"));
    let written = yaml(&cluster.run(cluster.shell(&format!("{} -o yaml", command.unwrap()))).exits(0).stdout);
    assert_eq!(written["spec"]["target"]["resources"][0]["name"], shell_syntax);
    assert!(!cluster.dir().join("ran").exists());

    let mut run = cluster.spawn(cluster.command("teardown", &["run", "-f", &file, "--yes"]));
    wait_until("it is stuck", || run.stdout().contains("! Waiting"));
    run.signal(Signal::INT);
    let run = run.wait().exits(3).says("red\\u{1b}[31m");
    assert!(!run.stdout.contains(['\x1b', '\u{9b}']), "{run:?}");
    shown(&["restore", "--backup", "no\x1b[2Jwhere"]).exits(1);
}
