//! Reads a request from a file as people save it, and refuses what the API server would.

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    path::Path,
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::{
    api::{self, RequestSpec},
    model::{Obj, Object},
    profiles::Catalog,
    text::{nearest, some_of},
};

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
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Manifest {
    api_version: String,
    #[serde(rename = "kind")]
    _kind: String,
    metadata: Metadata,
    spec: RequestSpec,
    #[serde(rename = "status")]
    _status: Option<serde::de::IgnoredAny>,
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

fn parse(text: &str) -> Result<RequestFile, String> {
    let (values, lines) = (documents::<Value>(text)?, documents::<Lines>(text)?);
    let mut objects = Vec::new();
    for (value, lines) in values.into_iter().zip(&lines) {
        match value["items"].as_array() {
            Some(items) => objects.extend(
                items.iter().enumerate().map(|(i, item)| (item.clone(), lines.below(["items", &i.to_string()]))),
            ),
            None => objects.push((value, Some(lines))),
        }
    }
    objects.iter_mut().for_each(|(object, _)| drop_nulls(object));
    let of_kind = |kind: &'static str| objects.iter().filter(move |(object, _)| object["kind"] == kind);
    let (request, lines) = match of_kind("TeardownRequest").collect::<Vec<_>>()[..] {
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
    let Manifest { api_version, metadata: Metadata { name, .. }, spec, .. } =
        serde_path_to_error::deserialize(request).map_err(|error| explain(&error, *lines))?;
    if api_version != api::API_VERSION {
        return Err(format!("apiVersion is {api_version}: write {}", api::API_VERSION));
    }
    let mut keys = request["metadata"].as_object().into_iter().flat_map(|fields| fields.keys());
    if let Some(key) = keys.find(|key| !METADATA_FIELDS.split_whitespace().any(|field| field == *key)) {
        let hint = nearest(key, METADATA_FIELDS.split_whitespace()).map(|near| format!("; did you mean {near}?"));
        return Err(format!(
            "{}metadata: {key} is not known{}",
            line_of(*lines, ["metadata", key]),
            hint.unwrap_or_default()
        ));
    }
    if !is_object_name(&name) {
        return Err(format!("metadata.name is {name:?}: write lower-case letters, digits, - and ."));
    }
    api::check_request(&spec).map_err(|refusal| refusal.to_string())?;

    let profiles = of_kind("TeardownProfile")
        .map(|(profile, _)| Object::from_json(&api::profiles(), &profile.to_string()).map(Arc::new));
    let profiles: Vec<_> = profiles.collect::<Result<_, _>>().map_err(|error| format!("a TeardownProfile: {error}"))?;
    match Catalog::with(&profiles).faulty.first() {
        Some((profile, error)) => Err(format!("{profile}: {error}")),
        None => Ok(RequestFile { name, spec, profiles }),
    }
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

fn explain(error: &serde_path_to_error::Error<serde_json::Error>, lines: Option<&Lines>) -> String {
    let path: Vec<_> =
        error.path().iter().map(|segment| segment.to_string().trim_matches(['[', ']']).to_owned()).collect();
    let mut place = line_of(lines, path.iter().map(String::as_str));
    if !path.is_empty() {
        place += &format!("{}: ", error.path());
    }
    let problem = error.inner().to_string();
    // serde quotes the unknown word and then each one that it expected.
    let mut quoted = problem.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| problem.starts_with("unknown")).and_then(|word| Some((word, nearest(word, quoted)?)))
    {
        Some((word, near)) => format!("{place}{word} is not known; did you mean {near}?"),
        None => format!("{place}{problem}"),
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

    const REQUEST: &str = "apiVersion: teardown.dev/v1alpha1\nkind: TeardownRequest\nmetadata:\n  name: flux\nspec:\n  \
                           target:\n    installNamespace: flux-system\n    profiles: [flux]\n  deletionPolicy: Orphan\n";

    fn refusal(text: &str) -> String {
        parse(text).err().expect("it should be refused")
    }

    #[test]
    fn neighbours_comments_and_empty_keys_change_nothing() {
        let plain = parse(REQUEST).unwrap().spec;
        let neighbour = "kind: ConfigMap\nspec: {other: 1}\ndata: {80: yes, a: null}\n";
        let listed = format!("kind: List\nitems:\n- kind: Pod\n- {}", REQUEST.replace('\n', "\n  "));
        for text in [
            format!("---\n# note\n---\n{neighbour}---\n{REQUEST}...\n"),
            format!("{REQUEST}  orphan:\nstatus: {{phase: Succeeded}}\n").replace('\n', "\r\n"),
            listed,
        ] {
            assert_eq!(parse(&text).map(|file| file.spec), Ok(plain.clone()), "{text}");
        }
    }

    #[test]
    fn a_misspelling_gets_its_line_and_the_nearest_name() {
        let text = format!("---\nkind: Pod\n---\n{}", REQUEST.replace("profiles", "profile"));
        assert_eq!(refusal(&text), "line 11: spec.target.profile: profile is not known; did you mean profiles?");
        assert!(refusal(&REQUEST.replace("Orphan", "orphan")).ends_with("did you mean Orphan?"));
    }

    #[test]
    fn the_servers_rules_apply() {
        assert!(refusal(&REQUEST.replace("  deletionPolicy: Orphan\n", "")).contains("write Orphan"));
        assert!(refusal(&REQUEST.replace("profiles: [flux]", "selector: {}")).contains("write matchLabels"));
        assert!(refusal(&format!("{REQUEST}  stuckAfter: 5 minutes\n")).contains("write a duration"));
        assert!(refusal(&REQUEST.replace("[flux]", &format!("[{}]", "a,".repeat(33)))).contains("the limit is 32"));
        assert!(
            refusal(&REQUEST.replace("profiles: [flux]", "resources: [{namespace: '*'}]")).contains("write a kind")
        );
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(refusal(&format!("{REQUEST}x: {}", "[".repeat(5000))).contains("not valid YAML"));
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_damaged_request_is_read_or_explained(at in 0..REQUEST.len(), cut in 0..8usize, junk in "[ -~\n]{0,6}") {
            let text = format!("{}{junk}{}", &REQUEST[..at], REQUEST.get(at + cut..).unwrap_or_default());
            match parse(&text) {
                Ok(file) => prop_assert!(file.spec.deletion_policy.is_some()),
                Err(problem) => prop_assert!(!problem.is_empty()),
            }
        }
    }
}
