//! Reads records as `docs/backups.md` describes them.

use std::{collections::HashSet, fs, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::MultiGzDecoder;
use serde_json::Value;

use crate::support::{Cluster, OPERATOR_NAMESPACE, Object};

/// The entries of the record that a status names, if that can be read.
pub(super) fn read(cluster: &Cluster, location: &str) -> Option<Vec<Value>> {
    let packed = fs::read(cluster.dir().join(location)).ok().or_else(|| from_secrets(cluster, location))?;
    let mut text = String::new();
    MultiGzDecoder::new(&packed[..]).read_to_string(&mut text).ok()?;
    text.lines().map(|line| serde_json::from_str(line).ok()).collect()
}

fn from_secrets(cluster: &Cluster, location: &str) -> Option<Vec<u8>> {
    let (namespace, head) = location.split_once('/')?;
    let data = |name: &str, key: &str| {
        let secret = cluster.call("GET", &format!("/api/v1/namespaces/{namespace}/secrets/{name}"), &Value::Null);
        BASE64_STANDARD.decode(secret.ok()?["data"][key].as_str()?).ok()
    };
    let parts = String::from_utf8(data(head, "parts")?).ok()?;
    let members = parts.lines().map(|part| data(part, "record")).chain([data(head, "end")]);
    Some(members.collect::<Option<Vec<_>>>()?.concat())
}

/// The objects that these entries save or change.
pub(super) fn uids(entries: &[Value]) -> HashSet<&str> {
    entries.iter().flat_map(|entry| ["/object/id/uid", "/change/id/uid"].map(|field| entry.text(field))).collect()
}

/// The entries of all the operator's records, and of the backup files in the usual places.
pub(super) fn read_all(cluster: &Cluster) -> Vec<Value> {
    let folders = [cluster.dir().to_owned(), cluster.dir().join("state/teardown")];
    let files = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|file| file.path().display().to_string());
    let heads = cluster.list(&format!("Secret/{OPERATOR_NAMESPACE}"));
    let heads = heads.iter().map(|head| format!("{OPERATOR_NAMESPACE}/{}", head.name()));
    let locations = files.filter(|path| path.contains(".backup")).chain(heads);
    locations.filter_map(|location| read(cluster, &location)).flatten().collect()
}
