//! Profiles that users write.

use crate::support::*;

fn profile(spec: &str) -> Value {
    object("teardown.dev/v1alpha1", "TeardownProfile", "", "widgets").with(json!({"spec": yaml(spec)}))
}

#[test]
fn the_api_server_takes_every_built_in_profile_and_refuses_a_faulty_one_by_its_path() {
    let cluster = Cluster::start();
    cluster.install_api();
    for file in std::fs::read_dir(repository("src/profiles/builtin")).unwrap() {
        cluster.apply(&std::fs::read_to_string(file.unwrap().path()).unwrap());
    }

    let rule = |fields: &str| format!("kinds: [{{match: {{kinds: [Widget]}}, {fields}}}]");
    let faulty = [
        ("finalizers: [example.com/a, '*']".into(), "spec.finalizers[1]"),
        ("install: {apiGroups: [example.com/v1]}".into(), "spec.install.apiGroups[0]"),
        ("install: {objects: [{name: a}]}".into(), "spec.install.objects[0].kind"),
        ("kinds: [{match: {group: '*'}}]".into(), "spec.kinds[0].match"),
        (rule("goesBefore: [{}]"), "spec.kinds[0].goesBefore[0]"),
        (rule("references: [{path: spec..name}]"), "spec.kinds[0].references[0].path"),
        (rule("suspend: {path: status.paused, value: 'true', onDelete: Hangs}"), "spec.kinds[0].suspend.path"),
        (rule("suspend: {path: spec.paused, value: 'true', onDelete: Maybe}"), "spec.kinds[0].suspend.onDelete"),
        (rule("cleanupWhen: [[{path: spec.drop}]]"), "spec.kinds[0].cleanupWhen[0][0]"),
        (rule("manages: {prunesWhen: [[{path: $.a, is: [b]}]]}"), "spec.kinds[0].manages.prunesWhen[0][0].path"),
    ];
    for (spec, path) in faulty {
        let refusal = cluster.try_create(&profile(&spec)).expect_err(path).message;
        assert!(refusal.contains(&format!("{path}: ")), "{refusal}");
    }
}

#[test]
fn a_profile_blocks_until_it_is_corrected_and_then_shows_a_true_cycle() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let linked = |name, upstream| widget("default", name).with(json!({"spec": {"upstream": upstream}}));
    cluster.create_all([linked("a", "b"), linked("b", "c"), linked("c", "a"), linked("innocent", "a")]);
    let controller = StandIn::widgets().start(&cluster);
    let rules =
        "kinds: [{match: {group: example.com}, references: [{path: spec.upstream, kind: Widget, needed: true}]}]";
    cluster.create(profile(&format!("install: {{selectors: [{{app: '*'}}]}}\n{rules}")));

    let teardown = cluster
        .submit("widgets", "target: {installNamespace: widget-system, profiles: [widgets]}\ndeletionPolicy: Delete");
    let blocker = teardown.is_blocked("InvalidProfile");
    assert!(blocker.text("/message").starts_with("spec.install.selectors[0]: would match everything"), "{blocker}");

    cluster.patch(&blocker.id(), json!({"spec": {"install": {"selectors": [{"app": "widget"}]}}}));
    let blocker = teardown.is_blocked("DependencyCycle");
    let cycle = blocker.text("/message").replace("Widget default/", "");
    assert!(
        ["a -> b -> c -> a", "b -> c -> a -> b", "c -> a -> b -> c"].iter().any(|it| cycle.ends_with(it)),
        "{cycle}"
    );
    assert!(teardown.writes().is_empty());

    teardown.paste(&blocker, "orphan");
    teardown.succeeds();
    let cleaned = controller.log().iter().filter(|line| line.starts_with("cleaned up")).count();
    assert_eq!(cleaned, 3, "{:?}", controller.log());
    cluster.assert_gone(&[WIDGET_CRD, WIDGET_CONTROLLER]);
}
