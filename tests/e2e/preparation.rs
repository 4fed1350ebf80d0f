//! The preconditions and edits of profiles, and `profile check`.

use crate::support::*;

const DATABASE: &str = "Widget/default/database";

fn profile(spec: &str) -> Value {
    object("teardown.dev/v1alpha1", "TeardownProfile", "", "widgets").with(json!({"spec": yaml(spec)}))
}

const WIPES: &str = r#"
kinds:
  - match: {group: example.com, kinds: [Widget]}
    edits:
      - {name: wipe, under: Delete, destroysData: true, lastMoment: true, set: {spec: {wipe: "yes"}}, effect: its disks are wiped}
"#;

#[test]
fn an_edit_that_destroys_data_takes_the_requests_word_and_nothing_comes_back_armed() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.apply_all([profile(WIPES)]);
    let sized = |name, more| widget("default", name).with(json!({"spec": {"size": 1}})).with(json!({"spec": more}));
    cluster.create_all([sized("database", json!({})), sized("armed", json!({"wipe": "yes"}))]);
    let wipes = |acting: &Acting, widget: &Value| {
        acting.note(format!("{} wipe={}", widget.name(), widget.text("/spec/wipe")));
        true
    };
    let controller = StandIn::widgets().cleanup(wipes).start(&cluster);
    let file = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete"));

    let unasked = cluster.cli(&["plan", &file]).exits(0).says("it takes allow: [widgets/wipe]");
    assert!(!unasked.stdout.contains("edit:"), "{}", unasked.stdout);
    cluster.cli(&["plan", &file, "--allow", "widgets/wype"]).fails(2, "did you mean widgets/wipe?");
    cluster
        .cli(&["run", &file, "--allow", "widgets/wipe", "--yes", "--backup", "b"])
        .exits(0)
        .says("edit: Widget default/database");
    assert!(controller.did("database wipe=yes"), "{:?}", controller.log());

    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0).says("Widget default/armed comes back without");
    assert!(cluster.list("Widget").iter().all(|widget| widget["spec"] == json!({"size": 1})));
    assert_eq!(cluster.list("Widget").len(), 2);
}

#[test]
fn a_precondition_blocks_with_its_remedy_and_one_after_the_edits_holds_back_every_deletion() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.apply_all([profile(
        r#"
        preconditions:
          - name: no-sidecars
            objects: {kind: Pod, labels: {injected: "*"}}
            blocksWhen: "!goes"
            message: it has a sidecar
            remedy: Restart it without
          - name: kept
            before: Deletion
            when: request.deletionPolicy == 'Orphan'
            objects: {group: example.com, kind: Widget}
            blocksWhen: "!has(self.status)"
            message: its agent has not heard
            remedy: Wait
        kinds:
          - match: {group: example.com, kinds: [Widget]}
            edits: [{name: keep, under: Orphan, set: {spec: {keep: true}}, effect: its agent keeps everything}]
        "#,
    )]);
    let injected = cluster.create(pod("default", "shop").with(json!({"metadata": {"labels": {"injected": "yes"}}})));
    let database = cluster.create(widget("default", "database"));

    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    let blocker = teardown.is_blocked("Precondition");
    assert!(blocker.id() == injected.id() && blocker.text("/remedy").starts_with("Restart it without"), "{blocker}");
    assert!(teardown.writes().is_empty());
    teardown.paste(&blocker, "allow");

    teardown
        .wait_status("it waits for the agent", |it| it.text("/plan/blockers/0/message") == "its agent has not heard");
    assert_eq!(cluster.get(DATABASE)["spec"]["keep"], true);
    assert_eq!(cluster.get(WIDGET_CONTROLLER)["spec"]["replicas"], 1);
    cluster.assert_kept([&database]);
    cluster.patch_status(DATABASE, json!({"heard": true}));
    teardown.succeeds();
    assert_eq!(teardown.actions(DATABASE), ["Edit", "Orphan"]);
}

#[test]
fn a_precondition_that_reads_a_status_clears_as_soon_as_that_changes() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    cluster.apply_all([profile(
        r#"
        preconditions:
          - {name: idle, objects: {group: example.com, kind: Widget}, blocksWhen: "!has(self.status)", message: it is busy, remedy: Wait}
        kinds: [{match: {group: example.com, kinds: [Widget]}}]
        "#,
    )]);
    cluster.create(widget("default", "database"));
    let teardown = cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));
    teardown.is_blocked("Precondition");
    cluster.patch_status(DATABASE, json!({"idle": true}));
    teardown.succeeds();
}

#[test]
fn a_check_names_each_kind_path_and_selector_that_matches_nothing() {
    let cluster = Cluster::start();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"server": {"type": "string"}}}}});
    let mut database = crd("example.com", "Database");
    database["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    cluster.install(operator_install("widget", &[database]));
    let check = |kind: &str, path: &str, label: &str| {
        let spec = format!(
            "install: {{apiGroups: [example.com], selectors: [{{app: {label}}}]}}\n\
             kinds: [{{match: {{kinds: [{kind}]}}}}, {{match: {{kinds: [Database]}}, references: [{{path: {path}, kind: Service}}]}}]"
        );
        cluster.cli(&["profile", "check", &cluster.write("profile.json", profile(&spec).to_string())])
    };

    check("Database", "spec.server", "widget").exits(0).says("Everything in the profile widgets matches");
    check("Databse", "spec.sever", "gadget")
        .exits(3)
        .says("no kind Databse there; did you mean Database?")
        .says("no Database has the field spec.sever; did you mean server?")
        .says("spec.install.selectors[0]");
}

#[test]
fn restore_leaves_out_what_a_profile_calls_harmful_and_renumbers_the_generation_on_what_stayed() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.install_widgets();
    cluster.apply_all([profile(
        r#"
        kinds:
          - match: {group: example.com, kinds: [Widget]}
            generationAnnotation: example.com/generation
            notRestored: {when: [[{path: spec.once, is: ["true"]}]], because: it would run again}
        "#,
    )]);
    cluster
        .create_all([widget("default", "database"), widget("default", "once").with(json!({"spec": {"once": true}}))]);
    let owner = cluster.patch(DATABASE, json!({"spec": {"size": 2}}));
    let numbered = json!({"metadata": {"annotations": {"example.com/generation": "2"}}});
    let made = cluster.create(secret("default", "made").owned_by(&owner).with(numbered));
    let file = cluster.request_file("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan"));

    cluster.cli(&["run", &file, "--yes", "--backup", "b"]).exits(0);
    cluster.cli(&["restore", "--backup", "b", "--yes"]).exits(0).says("it would run again");

    assert_eq!(cluster.list("Widget").iter().map(Value::id).collect::<Vec<_>>(), [DATABASE]);
    assert_eq!(cluster.get(&made.id())["metadata"]["annotations"]["example.com/generation"], "1");
}
