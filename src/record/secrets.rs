use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::try_join_all;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{RecordError, format::Fault};
use crate::{
    api::{self, Target},
    cluster::{Cluster, Depth, Query},
    model::{ApiError, Obj, Object, builtin},
};

/// Under the 1 MiB limit on a Secret.
const PART_BYTES: usize = 900 << 10;
const REQUEST_UID: &str = "teardown.dev/request-uid";
/// On heads only. Names can be too long for a label, so these hold hashes.
const REQUEST: &str = "teardown.dev/request";
const SUCCEEDED: &str = "teardown.dev/succeeded";
/// On heads: the size of the whole record.
const BYTES: &str = "teardown.dev/bytes";
const REQUEST_NAME: &str = "teardown.dev/request-name";

/// A record in Secrets: immutable parts, and a head that lists them. Writing the head commits.
pub struct SecretStore {
    cluster: Cluster,
    namespace: String,
    request: String,
    request_uid: String,
    /// Stands for the request's name and target together.
    run: String,
    /// For all the records of the namespace together, in bytes.
    limit: usize,
    head: Option<Object>,
    parts: Vec<String>,
}

fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}

fn data(secret: &Object, key: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret.parse::<Value>()?["data"][key].as_str()?).ok()
}

impl SecretStore {
    /// The record of a request that the operator serves.
    pub fn new(
        cluster: &Cluster,
        namespace: &str,
        request: &str,
        request_uid: &str,
        target: &Target,
        limit: usize,
    ) -> Self {
        let run = short_hash(json!([request, target]).to_string());
        Self { run, limit, ..Self::at(cluster, namespace, request, request_uid) }
    }

    /// The same, for someone who only reads it or marks it as restored.
    pub fn at(cluster: &Cluster, namespace: &str, request: &str, request_uid: &str) -> Self {
        Self {
            cluster: cluster.clone(),
            namespace: namespace.into(),
            request: request.into(),
            request_uid: request_uid.into(),
            run: String::new(),
            limit: usize::MAX,
            head: None,
            parts: Vec::new(),
        }
    }

    /// The records that requests of this name left in these namespaces, the oldest first.
    pub async fn all_named(
        cluster: &Cluster,
        request: &str,
        namespaces: &BTreeSet<String>,
    ) -> Result<Vec<Self>, ApiError> {
        let query = Query::all(&builtin::secrets()).labelled(format!("{REQUEST}={}", short_hash(request)));
        let lists =
            try_join_all(namespaces.iter().map(async |it| cluster.list(&query.clone().within(it)).await)).await?;
        let mut heads = lists.concat();
        heads.sort_by_key(|head| (head.created, head.resource_version.len(), head.resource_version.clone()));
        let store = |head: &Obj| Some(Self::at(cluster, &head.namespace, request, head.labels.get(REQUEST_UID)?));
        Ok(heads.iter().filter_map(store).collect())
    }

    /// Whether another request of this name and target has succeeded.
    pub async fn has_run_before(&self) -> Result<bool, ApiError> {
        let selector = format!("{SUCCEEDED}={},{REQUEST_UID},{REQUEST_UID}!={}", self.run, self.request_uid);
        Ok(!self.cluster.list(&self.secrets().labelled(selector)).await?.is_empty())
    }

    fn secrets(&self) -> Query {
        Query::all(&builtin::secrets()).within(&self.namespace)
    }

    /// Only Secrets with this label are guarded by the admission policy, so only they are trusted.
    fn own_secrets(&self) -> Query {
        self.secrets().labelled(format!("{REQUEST_UID}={}", self.request_uid))
    }

    fn head_name(&self) -> String {
        format!("teardown-{}", self.request_uid)
    }

    pub fn location(&self) -> String {
        format!("{}/{}", self.namespace, self.head_name())
    }

    fn unusable(&self, fault: Fault) -> RecordError {
        RecordError::Unusable { location: self.location(), fault }
    }

    async fn read(&self, name: &str) -> Result<Option<Obj>, ApiError> {
        self.cluster.read(&self.own_secrets().named(name).at(Depth::Whole)).await
    }

    pub(super) async fn load(&mut self) -> Result<Option<Vec<u8>>, RecordError> {
        let Some(head) = self.read(&self.head_name()).await? else { return Ok(None) };
        let (names, end) = data(&head, "parts").zip(data(&head, "end")).ok_or(self.unusable(Fault::Damaged))?;
        self.parts = String::from_utf8_lossy(&names).lines().map(String::from).collect();
        let mut bytes = Vec::new();
        for name in &self.parts {
            let part = self.read(name).await?.and_then(|part| data(&part, "record"));
            bytes.extend(part.ok_or(self.unusable(Fault::Lost))?);
        }
        bytes.extend(end);
        self.head = Some(Object::clone(&head));
        Ok(Some(bytes))
    }

    fn secret(&self, name: &str, data: Value) -> Value {
        json!({
            "apiVersion": "v1", "kind": "Secret", "type": "teardown.dev/record", "data": data,
            "metadata": {
                "namespace": self.namespace,
                "name": name,
                "labels": {api::OWN_LABEL.0: api::OWN_LABEL.1, REQUEST_UID: self.request_uid},
                "annotations": {REQUEST_NAME: self.request},
            },
        })
    }

    pub(super) async fn check_room(&self, size: usize) -> Result<(), RecordError> {
        let heads = self
            .cluster
            .list(&self.secrets().labelled(format!("{REQUEST},{REQUEST_UID}!={}", self.request_uid)))
            .await?;
        let sizes = heads.iter().filter_map(|head| head.annotations.get(BYTES)?.parse::<usize>().ok());
        let needed = sizes.fold(size, usize::saturating_add);
        if needed > self.limit { Err(RecordError::Full { needed, limit: self.limit }) } else { Ok(()) }
    }

    /// The first `saved` bytes of `segments` are in its parts already.
    pub(super) async fn save(
        &mut self,
        segments: &[u8],
        saved: usize,
        end: &[u8],
        has_succeeded: bool,
    ) -> Result<(), RecordError> {
        let added = try_join_all(segments[saved..].chunks(PART_BYTES).map(|part| self.save_part(part))).await?;
        let parts = [self.parts.clone(), added].concat();
        let listed = json!({"parts": BASE64_STANDARD.encode(parts.join("\n")), "end": BASE64_STANDARD.encode(end)});
        let mut head = self.secret(&self.head_name(), listed);
        head["metadata"]["labels"][REQUEST] = json!(short_hash(&self.request));
        head["metadata"]["annotations"][BYTES] = json!(segments.len().to_string());
        if has_succeeded {
            head["metadata"]["labels"][SUCCEEDED] = json!(self.run);
        }
        let written = match &self.head {
            Some(current) => self.cluster.patch(current, head, true).await,
            None => self.cluster.create(&builtin::secrets(), &head).await.map(Some),
        };
        let head = match written {
            // The first try may have taken effect, and only its answer been lost.
            Err(error) if error.is_outdated() => {
                let current =
                    self.read(&self.head_name()).await?.filter(|head| data(head, "end").as_deref() == Some(end));
                Some(Object::clone(&*current.ok_or(error)?))
            }
            result => result?,
        };
        (self.head, self.parts) = (Some(head.ok_or(self.unusable(Fault::Lost))?), parts);
        Ok(())
    }

    /// A part is named by its content, so finding it there already is success.
    async fn save_part(&self, part: &[u8]) -> Result<String, ApiError> {
        let name = format!("{}-{}", self.head_name(), short_hash(part));
        let mut secret = self.secret(&name, json!({"record": BASE64_STANDARD.encode(part)}));
        secret["immutable"] = json!(true);
        match self.cluster.create(&builtin::secrets(), &secret).await {
            Err(error) if !error.is_present("secrets", &name) => Err(error),
            _ => Ok(name),
        }
    }

    pub(super) async fn is_intact(&self) -> Result<bool, ApiError> {
        let secrets = self.cluster.list(&self.own_secrets()).await?;
        let is_our_head =
            |secret: &Obj| self.head.as_ref().is_some_and(|head| head.resource_version == secret.resource_version);
        Ok(secrets.iter().any(is_our_head)
            && self.parts.iter().all(|part| secrets.iter().any(|secret| secret.name == *part)))
    }
}
