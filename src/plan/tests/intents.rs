//! The request, as the passes read it.

use super::*;

fn matching(filter: &str) -> Vec<String> {
    let world =
        World::with([widget("db").labelled(), widget("cache"), secret("apps", "key")]).and(stranger("system", "far"));
    world.with_fates(&format!("target: {{resources: [{filter}]}}"), |fates| {
        fates.intent.named_objects()[0].matching(fates.index).iter().map(|it| it.name.clone()).collect()
    })
}

#[test]
fn a_filter_without_a_kind_matches_custom_resources_alone() {
    assert_eq!(matching("{namespace: apps}"), ["cache", "db"]);
    assert_eq!(matching("{group: other.org, namespace: '*'}"), ["far"]);
}

#[test]
fn a_filter_takes_a_plural_and_narrows_by_name_or_labels() {
    assert_eq!(matching("{kind: secrets, namespace: '*'}"), ["key"]);
    assert_eq!(matching("{kind: widget, namespace: apps, name: cache}"), ["cache"]);
    assert_eq!(matching("{kind: Widget, namespace: apps, selector: {matchLabels: {app: operator}}}"), ["db"]);
}

#[test]
fn a_selector_that_is_not_valid_matches_nothing() {
    assert!(matching("{namespace: apps, selector: {matchExpressions: [{key: app, operator: In}]}}").is_empty());
}

#[test]
fn only_an_explicit_delete_cleans_up() {
    let cleans_up = |spec: String| World::default().with_input(&spec, |input| Intent::resolve(input).cleans_up);
    assert_eq!([spec(""), orphan(""), delete("")].map(cleans_up), [false, false, true]);
}

#[test]
fn a_change_to_orphan_remembers_that_cleanups_were_promised() {
    let mut world = World::with([widget("db")]);
    world.begin(&delete(""));
    world.with_input(&orphan(""), |input| {
        let intent = Intent::resolve(input);
        assert_eq!((intent.cleans_up, intent.promised_cleanups), (false, true));
    });
}

#[test]
fn an_edit_is_a_command_only_for_a_request_that_is_in_the_cluster() {
    let commands = |own_namespace| {
        World::default().with_input(&delete(""), |input| {
            let intent = Intent::resolve(&Input { own_namespace, ..*input });
            intent.edit("Keep", json!({"crdPolicy": "Keep"})).ways().remove(0).commands
        })
    };
    assert_eq!(commands(None), []);
    let patch = ["patch", "tdr", "test", "--type", "merge", "-p", r#"{"spec":{"crdPolicy":"Keep"}}"#];
    assert_eq!(commands(Some("teardown-system"))[0].args, patch);
}

#[test]
fn an_edit_to_a_list_keeps_the_entries_that_are_there() {
    let spec = format!("{}\nfinalizers: {{force: [{{name: old.org/hold}}]}}", delete_except("listed"));
    World::with([widget("db")]).with_fates(&spec, |fates| {
        let db = fates.index.by_uid("db").unwrap();
        let exceptions = fates.intent.edit_to_orphan("", &db).to_string();
        assert!(exceptions.contains(r#""listed""#) && exceptions.contains(r#""db""#), "{exceptions}");
        let forced = fates.intent.edit_to_force("", &db, &[&FINALIZER.into()]).to_string();
        assert!(forced.contains("old.org/hold") && forced.contains(FINALIZER), "{forced}");
    });
}
