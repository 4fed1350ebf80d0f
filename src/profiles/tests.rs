use std::{fs, path::Path};

use proptest::prelude::*;
use serde_json::json;

use super::{path::*, *};

fn from_yaml<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).unwrap()
}

#[test]
fn every_built_in_profile_is_embedded_valid_and_documented() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_to_string(root.join("docs/profiles.md")).unwrap();
    let files: Vec<_> = fs::read_dir(root.join("src/profiles/builtin")).unwrap().map(|f| f.unwrap().path()).collect();
    assert_eq!(files.len(), BUILT_IN.len());

    for file in files {
        let profile: TeardownProfile = from_yaml(&fs::read_to_string(&file).unwrap());
        let name = file.file_stem().unwrap().to_str().unwrap();
        assert_eq!(profile.metadata.name.as_deref(), Some(name));
        assert_eq!(Catalog::default().get(name), Some(&profile.spec));
        assert_eq!(validate::validate(&profile.spec), Ok(()), "{name}");
        assert!(docs.contains(&format!("| `{name}` |")), "{name} is not in docs/profiles.md");
    }
}

#[test]
fn a_profile_that_would_match_too_much_is_refused_by_field() {
    let refused = [
        ("install: {apiGroups: ['*']}", "spec.install.apiGroups[0]"),
        ("install: {selectors: [{app: '*'}]}", "spec.install.selectors[0]"),
        ("install: {objects: [{kind: Secret, name: '*'}]}", "spec.install.objects[0]"),
        ("finalizers: [example.com/a, '*/*']", "spec.finalizers[1]"),
        ("kinds: [{match: {group: '*'}}]", "spec.kinds[0].match"),
        ("kinds: [{match: {kinds: [A]}, references: [{path: 'a..b'}]}]", "spec.kinds[0].references[0].path"),
        ("kinds: [{match: {kinds: [A]}, cleanupWhen: [[{path: a}]]}]", "spec.kinds[0].cleanupWhen[0][0]"),
    ];
    for (profile, field) in refused {
        assert_eq!(validate::validate(&from_yaml(profile)).unwrap_err().field, field);
    }
}

#[test]
fn a_path_has_keys_lists_and_keys_with_dots() {
    use Segment::{Each, Key};
    assert_eq!(segments("a.b[].c[d.e/f][]").unwrap(), [Key("a"), Key("b"), Each, Key("c"), Key("d.e/f"), Each]);
    for malformed in ["", ".a", "a.", "a..b", "[]", "a[", "a]", "a[]b", "a.[b]", "a b", "a.*"] {
        assert_eq!(segments(malformed), None, "{malformed}");
    }
}

#[test]
fn values_skip_what_is_null_absent_or_of_another_shape() {
    let object = json!({"items": [{"name": "a"}, {"name": null}, {}, "text", {"name": 2}]});
    assert_eq!(values(&object, "items[].name"), [&json!("a"), &json!(2)]);
    assert!(values(&object, "items.name").is_empty());
    assert!(values(&object, "items[].name[]").is_empty());
}

#[test]
fn a_predicate_is_any_of_all_of_its_tests() {
    let object = json!({"on": true, "mode": "Delete", "tags": ["a", "b"]});
    let cases = [
        ("[]", false),
        ("[[]]", true),
        ("[[{path: 'on', is: ['true']}, {path: mode, is: [DEL*]}]]", true),
        ("[[{path: 'on', is: ['true']}, {path: mode, is: [Orphan]}]]", false),
        ("[[{path: mode, is: [Orphan]}], [{path: 'tags[]', is: [b]}]]", true),
        ("[[{path: 'tags[]', is: [a], isNot: [b]}]]", false),
        ("[[{path: absent, is: ['*']}]]", false),
        ("[[{path: absent, isNot: ['*']}]]", true),
    ];
    for (predicate, expected) in cases {
        assert_eq!(holds(&from_yaml(predicate), &object), expected, "{predicate}");
    }
}

#[test]
fn a_switch_is_a_boolean_in_spec_and_text_in_metadata() {
    let at = |path| from_yaml::<Switch>(&format!("{{path: '{path}', value: 'true', onDelete: Hangs}}"));
    assert_eq!(at("spec.paused").turn_on(), json!({"spec": {"paused": true}}));
    assert_eq!(at("metadata.labels[a.b/c]").turn_on(), json!({"metadata": {"labels": {"a.b/c": "true"}}}));
}

const PATH: &str = r"[a-zé_-]{1,4}(\.[a-z0-9]{1,4}|\[[a-z./]{0,4}\]){0,5}";

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn a_path_leads_to_what_its_patch_sets(path in PATH, value: i64) {
        let patched = patch(&path, json!(value));
        prop_assert!(segments(&path).is_some());
        prop_assert_eq!(values(&patched, &path), [&json!(value)]);
    }

    #[test]
    fn any_text_is_a_path_or_leads_nowhere(text in r"[a\[\].é ]{0,8}|\PC{0,8}") {
        let found = values(&patch(&text, json!(1)), &text).len();
        prop_assert_eq!(found, usize::from(segments(&text).is_some()));
    }

    #[test]
    fn a_switch_reads_back_as_it_was_set(path in PATH, value in "true|false|[A-Za-z-]{1,8}") {
        prop_assume!(!path.contains("[]"));
        let switch = Switch { path, value, on_delete: SuspendedDeletion::Hangs, still_creates: false };
        prop_assert!(switch.is_on(&switch.turn_on()));
        prop_assert!(!switch.is_on(&switch.turn_off()));
    }

    #[test]
    fn is_not_is_the_opposite_of_is(tags in prop::collection::vec("[abB]{0,3}", 0..3), pattern in "[aAb*]{0,3}") {
        let (object, path) = (json!({"tags": tags}), String::from("tags[]"));
        let is = Test { path: path.clone(), is: vec![pattern.clone()], ..Test::default() };
        let is_not = Test { path, is_not: vec![pattern], ..Test::default() };
        prop_assert_ne!(holds(&vec![vec![is]], &object), holds(&vec![vec![is_not]], &object));
    }
}
