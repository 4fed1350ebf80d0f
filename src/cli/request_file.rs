//! Reads a request from a file as people save it, and refuses what the API server would.

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    path::Path,
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::{
    api::{self, RequestSpec},
    model::{Obj, Object},
    profiles::Catalog,
    text::{nearest, some_of},
};

const REQUEST: &str = "TeardownRequest";
const PROFILE: &str = "TeardownProfile";
const KINDS: [&str; 2] = [REQUEST, PROFILE];
const MAX_BYTES: u64 = 1 << 20;
const METADATA_FIELDS: &str = "name generateName namespace selfLink uid resourceVersion generation creationTimestamp \
    deletionTimestamp deletionGracePeriodSeconds labels annotations ownerReferences finalizers managedFields";

pub struct RequestFile {
    pub name: String,
    pub spec: RequestSpec,
    /// `TeardownProfile`s that stand beside the request.
    pub profiles: Vec<Obj>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest<Spec> {
    #[serde(rename = "apiVersion")]
    _api_version: String,
    #[serde(rename = "kind")]
    _kind: String,
    metadata: Metadata,
    spec: Spec,
    #[serde(rename = "status")]
    _status: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    #[serde(rename = "labels")]
    _labels: Option<HashMap<String, String>>,
    #[serde(rename = "annotations")]
    _annotations: Option<HashMap<String, String>>,
}

pub fn read(path: &Path) -> Result<RequestFile, String> {
    read_with(path, parse)
}

/// Any request beside them is passed over.
pub fn read_profiles(path: &Path) -> Result<Vec<Obj>, String> {
    read_with(path, |text| {
        let profiles = profiles(&objects(text, &documents(text)?)?)?;
        if profiles.is_empty() { Err(format!("it holds no object of kind {PROFILE}")) } else { Ok(profiles) }
    })
}

fn read_with<T>(path: &Path, parse: fn(&str) -> Result<T, String>) -> Result<T, String> {
    let (source, shown): (std::io::Result<Box<dyn Read>>, _) = match path.to_str() {
        Some("-") => (Ok(Box::new(std::io::stdin())), "standard input".into()),
        _ => (std::fs::File::open(path).map(|file| Box::new(file) as _), path.display().to_string()),
    };
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|e| format!("cannot read {shown}: {e}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{shown} is over the limit of 1 MiB"));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    parse(&text).map_err(|problem| match text.lines().position(|line| line.contains('\u{a0}')) {
        // Text copied from a web page has them, and they look like spaces.
        Some(index) => format!("{shown}: {problem} (line {} has a no-break space)", index + 1),
        None => format!("{shown}: {problem}"),
    })
}

fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    // A snippet could quote a Secret that stands beside the request.
    let options = serde_saphyr::options! { with_snippet: false };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| format!("not valid YAML or JSON: {error}"))
}

type Located<'a> = (Value, Option<&'a Lines>);

fn objects<'a>(text: &str, lines: &'a [Lines]) -> Result<Vec<Located<'a>>, String> {
    let mut objects = Vec::new();
    for (mut value, lines) in documents::<Value>(text)?.into_iter().zip(lines) {
        drop_nulls(&mut value);
        flatten(value, Some(lines), &mut objects);
    }
    objects.iter().try_for_each(|(object, lines)| check_type(object, *lines))?;
    Ok(objects)
}

fn parse(text: &str) -> Result<RequestFile, String> {
    let lines = documents(text)?;
    let objects = objects(text, &lines)?;

    let (request, lines) = match objects.iter().filter(|(object, _)| object["kind"] == REQUEST).collect::<Vec<_>>()[..]
    {
        [request] => request,
        [] => {
            let kinds: BTreeSet<_> = objects.iter().filter_map(|(object, _)| object["kind"].as_str()).collect();
            let others = if kinds.is_empty() { String::new() } else { format!(", only {}", some_of(kinds)) };
            return Err(format!("it holds no object of kind TeardownRequest{others}"));
        }
        ref several => {
            let names = some_of(several.iter().map(|(request, _)| &request["metadata"]["name"]));
            return Err(format!("it holds several requests ({names}); give one at a time"));
        }
    };
    let Manifest::<RequestSpec> { metadata: Metadata { name, .. }, spec, .. } = manifest(request, *lines)?;
    api::check_request(&spec).map_err(|refusal| refusal.to_string())?;

    Ok(RequestFile { name, spec, profiles: profiles(&objects)? })
}

fn profiles(objects: &[Located]) -> Result<Vec<Obj>, String> {
    let mut profiles: Vec<Obj> = Vec::new();
    for (profile, lines) in objects.iter().filter(|(object, _)| object["kind"] == PROFILE) {
        let name = manifest::<IgnoredAny>(profile, *lines)?.metadata.name;
        if profiles.iter().any(|earlier| earlier.name == name) {
            return Err(format!("{}a second {PROFILE} is named {name}", line_of(*lines, ["metadata", "name"])));
        }
        let profile = Object::from_json(&api::profiles(), &profile.to_string());
        profiles.push(Arc::new(profile.map_err(|error| format!("{PROFILE} {name}: {error}"))?));
    }
    match Catalog::with(&profiles).faulty.first() {
        Some((profile, error)) => Err(format!("{profile}: {error}")),
        None => Ok(profiles),
    }
}

/// Adds a document, or the items of a List, however deep. One of ours is never taken for a List.
fn flatten<'a>(mut value: Value, lines: Option<&'a Lines>, objects: &mut Vec<Located<'a>>) {
    let is_list = !KINDS.iter().any(|kind| value["kind"] == *kind);
    if is_list && value["items"].is_array() {
        return flatten(value["items"].take(), lines.and_then(|lines| lines.below(["items"])), objects);
    }
    let Value::Array(items) = value else { return objects.push((value, lines)) };
    for (index, item) in items.into_iter().enumerate() {
        flatten(item, lines.and_then(|lines| lines.below([index.to_string().as_str()])), objects);
    }
}

/// Refuses a document that seems meant for us and would be passed over. Any other is a neighbour.
fn check_type(object: &Value, lines: Option<&Lines>) -> Result<(), String> {
    let (kind, api_version) = (loosely(object, "kind"), loosely(object, "apiVersion"));
    let distance = |ours: &&str| strsim::damerau_levenshtein(&kind.to_lowercase(), &ours.to_lowercase());
    let group = api_version.split('/').next().unwrap_or_default();
    if !group.eq_ignore_ascii_case(api::GROUP) && !KINDS.iter().any(|ours| distance(ours) <= 2) {
        return Ok(());
    }
    let line = |key| if object.get(key).is_some() { line_of(lines, [key]) } else { first_line(lines) };
    match object["kind"].as_str() {
        None => return Err(format!("{}kind is missing: write {REQUEST} or {PROFILE}", line("kind"))),
        Some(kind) if !KINDS.contains(&kind) => {
            // Every kind of ours begins with Teardown, so the distance tells them apart better than `nearest`.
            let near = KINDS.into_iter().min_by_key(distance).unwrap_or(REQUEST);
            return Err(format!("{}kind {kind} is not known; did you mean {near}?", line("kind")));
        }
        Some(_) => {}
    }
    match object["apiVersion"].as_str() {
        Some(api::API_VERSION) => Ok(()),
        other => {
            let found = other.unwrap_or("missing");
            Err(format!("{}apiVersion is {found}: write {}", line("apiVersion"), api::API_VERSION))
        }
    }
}

/// The text under a key, in whatever case the key is written.
fn loosely<'a>(object: &'a Value, key: &str) -> &'a str {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(found, _)| found.eq_ignore_ascii_case(key)).and_then(|(_, value)| value.as_str()).unwrap_or_default()
}

/// Reads a request or a profile, and refuses any key that it would drop.
fn manifest<Spec: DeserializeOwned>(object: &Value, lines: Option<&Lines>) -> Result<Manifest<Spec>, String> {
    let mut keys = object["metadata"].as_object().into_iter().flat_map(|fields| fields.keys());
    if let Some(key) = keys.find(|key| !METADATA_FIELDS.split_whitespace().any(|field| field == *key)) {
        let hint = nearest(key, METADATA_FIELDS.split_whitespace()).map(|near| format!("; did you mean {near}?"));
        let line = line_of(lines, ["metadata", key]);
        return Err(format!("{line}metadata: {key} is not known{}", hint.unwrap_or_default()));
    }
    let manifest: Manifest<Spec> = serde_path_to_error::deserialize(object).map_err(|error| explain(&error, lines))?;
    let name = &manifest.metadata.name;
    if !is_object_name(name) {
        let line = line_of(lines, ["metadata", "name"]);
        return Err(format!("{line}metadata.name is {name:?}: write lower-case letters, digits, - and ."));
    }
    Ok(manifest)
}

fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// A key with no value means what leaving it out means, as it does to the API server.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| (drop_nulls(field), !field.is_null()).1),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn line_of<'p>(lines: Option<&Lines>, path: impl IntoIterator<Item = &'p str>) -> String {
    let found = lines.and_then(|lines| lines.below(path)).filter(|found| found.line > 0);
    found.map(|found| format!("line {}: ", found.line)).unwrap_or_default()
}

fn first_line(lines: Option<&Lines>) -> String {
    let first = lines.and_then(|lines| lines.children.values().map(|child| child.line).filter(|&line| line > 0).min());
    first.map(|line| format!("line {line}: ")).unwrap_or_default()
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>, lines: Option<&Lines>) -> String {
    let path: Vec<_> =
        error.path().iter().map(|segment| segment.to_string().trim_matches(['[', ']']).to_owned()).collect();
    let mut place = line_of(lines, path.iter().map(String::as_str));
    if path.is_empty() {
        place = first_line(lines);
    } else {
        place += &format!("{}: ", error.path());
    }
    let problem = error.inner().to_string();
    // serde quotes the unknown word and then each one that it expected.
    let mut quoted = problem.split('`').skip(1).step_by(2);
    match quoted.next().and_then(|word| Some((word, nearest(word, quoted)?))) {
        Some((word, near)) if problem.starts_with("unknown") => {
            format!("{place}{word} is not known; did you mean {near}?")
        }
        _ => format!("{place}{problem}"),
    }
}

/// The shape of a document, with the line of each key.
#[derive(Default)]
struct Lines {
    line: u64,
    children: HashMap<String, Lines>,
}

impl Lines {
    fn below<'p>(&self, path: impl IntoIterator<Item = &'p str>) -> Option<&Self> {
        path.into_iter().try_fold(self, |node, key| node.children.get(key))
    }
}

impl<'de> Deserialize<'de> for Lines {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! ignore_scalars {
    ($($visit:ident($($value:ty)?)),*) => { $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })* };
}

impl<'de> Visitor<'de> for Lines {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("YAML")
    }

    ignore_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_unit(),
        visit_none()
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.children.insert(self.children.len().to_string(), Self { line: item.referenced.line(), ..item.value });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = fields.next_entry::<Spanned<String>, Self>()? {
            self.children.insert(key.value, Self { line: key.referenced.line(), ..value });
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FLUX: &str = "apiVersion: teardown.dev/v1alpha1\nkind: TeardownRequest\nmetadata:\n  name: flux\nspec:\n  \
                           target:\n    installNamespace: flux-system\n    profiles: [flux]\n  deletionPolicy: Orphan\n";

    fn refusal(text: &str) -> String {
        parse(text).err().expect("it should be refused")
    }

    #[test]
    fn neighbours_comments_and_empty_keys_change_nothing() {
        let plain = parse(FLUX).unwrap().spec;
        let neighbour = "kind: ConfigMap\nspec: {other: 1}\ndata: {80: yes, a: null}\n";
        let listed = format!("kind: List\nitems:\n- kind: Pod\n- {}", FLUX.replace('\n', "\n  "));
        for text in [
            format!("---\n# note\n---\n{neighbour}---\n{FLUX}...\n"),
            format!("{FLUX}  orphan:\nstatus: {{phase: Succeeded}}\n").replace('\n', "\r\n"),
            listed,
        ] {
            assert_eq!(parse(&text).map(|file| file.spec), Ok(plain.clone()), "{text}");
        }
    }

    #[test]
    fn a_misspelling_gets_its_line_and_the_nearest_name() {
        let text = format!("---\nkind: Pod\n---\n{}", FLUX.replace("profiles", "profile"));
        assert_eq!(refusal(&text), "line 11: spec.target.profile: profile is not known; did you mean profiles?");
        assert!(refusal(&FLUX.replace("Orphan", "orphan")).ends_with("did you mean Orphan?"));
    }

    #[test]
    fn the_servers_rules_apply() {
        assert!(refusal(&FLUX.replace("  deletionPolicy: Orphan\n", "")).contains("write Orphan"));
        assert!(refusal(&FLUX.replace("profiles: [flux]", "selector: {}")).contains("write matchLabels"));
        assert!(refusal(&format!("{FLUX}  stuckAfter: 5 minutes\n")).contains("write a duration"));
        assert!(refusal(&FLUX.replace("[flux]", &format!("[{}]", "a,".repeat(33)))).contains("the limit is 32"));
        assert!(refusal(&FLUX.replace("profiles: [flux]", "resources: [{namespace: '*'}]")).contains("write a kind"));
    }

    const RULES: &str = "apiVersion: teardown.dev/v1alpha1\nkind: TeardownProfile\nmetadata:\n  name: rules\nspec:\n  \
                         install: {apiGroups: [example.com]}\n";

    fn in_list(document: &str) -> String {
        format!("kind: List\nitems:\n- {}\n", document.trim_end().replace('\n', "\n  "))
    }

    #[test]
    fn a_profile_is_read_beside_the_request_or_in_nested_lists() {
        for profile in [RULES.into(), in_list(RULES), in_list(&in_list(RULES))] {
            assert_eq!(parse(&format!("{FLUX}---\n{profile}")).unwrap().profiles[0].name, "rules");
        }
    }

    #[test]
    fn a_document_that_is_meant_for_us_is_never_passed_over() {
        let version = "apiVersion: teardown.dev/v1alpha1\n";
        for (right, wrong, line, problem) in [
            ("Profile", "Profiles", 12, "kind TeardownProfiles is not known; did you mean TeardownProfile?"),
            ("TeardownProfile", "Profile", 12, "kind Profile is not known; did you mean TeardownProfile?"),
            ("Profile", "Reqest", 12, "did you mean TeardownRequest?"),
            ("TeardownProfile", "TEARDOWNPROFILE", 12, "did you mean TeardownProfile?"),
            ("kind:", "Kind:", 11, "kind is missing"),
            ("teardown.dev/v1alpha1\nkind: TeardownP", "v1\nkind: Teardownp", 12, "did you mean TeardownProfile?"),
            ("v1alpha1", "v1", 11, "apiVersion is teardown.dev/v1: write teardown.dev/v1alpha1"),
            ("teardown.dev", "teardown.io", 11, "apiVersion is teardown.io/v1alpha1"),
            (version, "", 11, "apiVersion is missing"),
            ("  install:", "  {}\ninstall:", 17, "unknown field `install`"),
            ("spec:", "items: []\nspec:", 15, "items"),
            ("spec:", "spce:", 15, "spce is not known; did you mean spec?"),
            ("name:", "nmae:", 14, "nmae is not known; did you mean name?"),
            ("name: rules", "labels: {}", 13, "missing field `name`"),
            ("name: rules", "name: ''", 14, "metadata.name is \"\""),
        ] {
            let profile = RULES.replace(right, wrong);
            for (document, line) in [(profile.clone(), line), (in_list(&in_list(&profile)), line + 4)] {
                let said = refusal(&format!("{FLUX}---\n{document}"));
                assert!(said.starts_with(&format!("line {line}: ")) && said.contains(problem), "{said}\n{document}");
            }
        }
    }

    #[test]
    fn two_profiles_of_one_name_are_refused() {
        assert_eq!(
            refusal(&format!("{FLUX}---\n{RULES}---\n{RULES}")),
            "line 21: a second TeardownProfile is named rules"
        );
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(refusal(&format!("{FLUX}x: {}", "[".repeat(5000))).contains("not valid YAML"));
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_damaged_request_is_read_or_explained(at in 0..FLUX.len(), cut in 0..8usize, junk in "[ -~\n]{0,6}") {
            let text = format!("{}{junk}{}", &FLUX[..at], FLUX.get(at + cut..).unwrap_or_default());
            match parse(&text) {
                Ok(file) => prop_assert!(file.spec.deletion_policy.is_some()),
                Err(problem) => prop_assert!(!problem.is_empty()),
            }
        }
    }
}
