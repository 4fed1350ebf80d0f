use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::model::Kind;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn decode(bytes: &[u8]) -> Result<Release, ReleaseError> {
    Release::decode(BASE64_STANDARD.encode(bytes).as_bytes())
}

fn release_with(manifest: &str) -> Vec<u8> {
    json!({"namespace": "apps", "version": 3, "manifest": manifest}).to_string().into_bytes()
}

fn config_map(name: &str) -> String {
    format!("---\n# Source: chart/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name:?}\n")
}

fn names(objects: &[Declared]) -> Vec<&str> {
    let mut names: Vec<_> = objects.iter().map(|object| object.name.as_str()).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_record_tells_its_manifest_hooks_and_crds_folder_apart() {
    let file = |name, object| json!({"name": name, "data": BASE64_STANDARD.encode(config_map(object))});
    let stored = json!({
        "namespace": "apps", "version": 3, "info": {"status": "uninstalled"}, "manifest": config_map("plain"),
        "hooks": [
            {"events": ["pre-install"], "manifest": config_map("setup")},
            {"events": ["post-upgrade", "pre-delete"], "manifest": config_map("sweep")},
        ],
        "chart": {"files": [file("crds/a/b.YML", "bundled"), file("crds/README.md", "text"), file("ci/a.yaml", "ci")]},
    });

    let release = decode(&gzip(stored.to_string().as_bytes())).unwrap();

    assert_eq!((&*release.namespace, release.revision, release.status), ("apps", 3, ReleaseStatus::Uninstalled));
    assert_eq!(names(&release.manifest), ["plain"]);
    assert_eq!(names(&release.hook_objects), ["setup", "sweep"]);
    assert_eq!(Vec::from_iter(release.delete_hooks.iter().map(|hook| &hook.name)), ["sweep"]);
    assert_eq!(names(&release.bundled), ["bundled"]);
}

#[test]
fn a_secret_has_one_more_layer_of_base64_than_a_config_map() {
    let once = BASE64_STANDARD.encode(gzip(&release_with("")));
    let read = |kind, data: &str| {
        let record = json!({"metadata": {}, "data": {"release": data}}).to_string();
        Release::from_record(&Object::from_json(&Kind::new("", "v1", kind, "", true), &record).unwrap())
    };

    assert_eq!(read("ConfigMap", &once).unwrap().revision, 3);
    assert_eq!(read("Secret", &BASE64_STANDARD.encode(&once)).unwrap().revision, 3);
    assert_eq!(read("Secret", &once).unwrap_err(), ReleaseError::Encoding);
}

#[test]
fn the_yaml_that_charts_render_is_read() {
    let many_aliases = format!("data: {{a: &a x, b: [{}]}}", "*a, ".repeat(500));
    let many_comments = format!("rules:\n-\n{}  a: b\n", "  # why\n".repeat(100));
    let tails = [
        "---\n# Source: an empty template\n---\n",
        "  name: a\n",
        "  namespace: \"\"\n  annotations:\n",
        "  annotations: {port: 80, on: yes, 1: ~}\n",
        "spec: {enum: [=, .inf, .nan, 0o17, 99999999999999999999999], blob: !!binary aGk=}\n",
        "spec: {base: &base {a: 1}, copy: {<<: *base}}\n",
        "data:\n  a: \"b\"#c\n",
        "data:\n  a: \"it\\'s\"\n---\n",
        "data:\n  a: !!binary /w==\n",
        "items: [text, 1]\n",
        "items: {a: b}\n",
        &many_aliases,
        &many_comments,
    ];
    for tail in tails {
        let release = decode(&release_with(&(config_map("a") + tail))).unwrap_or_else(|e| panic!("{tail}: {e}"));
        assert_eq!(names(&release.manifest), ["a"], "{tail}");
        assert_eq!(release.manifest[0].namespace, None);
    }
}

#[test]
fn a_list_stands_for_its_items() {
    let list = "{apiVersion: v1, kind: List, items: [{apiVersion: apps/v1, kind: Deployment, metadata: \
                {name: a, namespace: b, annotations: {helm.sh/resource-policy: anything}}}]}";
    let [group, kind, namespace, name] = ["apps", "Deployment", "b", "a"].map(String::from);

    let release = decode(&release_with(list)).unwrap();

    assert_eq!(release.manifest, [Declared { group, kind, namespace: Some(namespace), name, keep: true }]);
}

#[test]
fn each_kind_of_damage_is_named() {
    let packed = gzip(&release_with(""));
    let laughs = (1..12).map(|level| format!(" a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let laughs = format!("items:\n a0: &a0 x\n{}", laughs.collect::<String>());

    assert_eq!(Release::decode(b"not base64!").unwrap_err(), ReleaseError::Encoding);
    assert_eq!(decode(&packed[..packed.len() - 5]).unwrap_err(), ReleaseError::Compression);
    assert_eq!(decode(&gzip(b"[]")).unwrap_err(), ReleaseError::Json);
    for manifest in ["items: [".into(), format!("items: {}{}", "[".repeat(200), "]".repeat(200)), laughs] {
        assert_eq!(decode(&release_with(&manifest)).unwrap_err(), ReleaseError::Yaml, "{manifest}");
    }
}

#[test]
fn unpacking_stops_at_the_cap() {
    // Flushed blocks can be repeated. The stream never ends, so reading all of it would be an error too.
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&[b' '; 1 << 20]).unwrap();
    encoder.flush().unwrap();
    let (header, mebibyte) = encoder.get_ref().split_at(10);
    let of = |mebibytes| decode(&[header, &mebibyte.repeat(mebibytes)].concat()).unwrap_err();

    assert_eq!(of(64), ReleaseError::Compression);
    assert_eq!(of(65), ReleaseError::TooLarge);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn every_object_of_a_manifest_is_found(mut wanted in prop::collection::vec("[a-z0-9:.-]{1,12}", 0..8), zip: bool) {
        let json = release_with(&wanted.iter().map(|name| config_map(name)).collect::<String>());
        let release = decode(&if zip { gzip(&json) } else { json }).unwrap();
        wanted.sort();
        prop_assert_eq!(names(&release.manifest), wanted);
    }

    #[test]
    fn noise_is_refused_at_any_layer(noise: Vec<u8>) {
        prop_assert!(Release::decode(&noise).is_err());
        prop_assert!(decode(&[&[0x1f, 0x8b, 0x08], &noise[..]].concat()).is_err());
        prop_assert_eq!(decode(&gzip(&noise)).unwrap_err(), ReleaseError::Json);
    }

    #[test]
    fn a_flipped_bit_never_yields_other_objects(at: prop::sample::Index, bit in 0..8u8) {
        let mut packed = gzip(&release_with(&config_map("a")));
        *at.get_mut(&mut packed) ^= 1 << bit;
        prop_assert!(decode(&packed).ok().is_none_or(|release| names(&release.manifest) == ["a"]));
    }

    #[test]
    fn any_manifest_is_read_or_refused_as_yaml(text in r##"(kind|metadata|name|items|[-:&*!|>'"#\[\]{},?% \n\té]){0,40}"##) {
        prop_assert!(matches!(decode(&release_with(&text)), Ok(_) | Err(ReleaseError::Yaml)));
    }
}
