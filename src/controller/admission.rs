//! The operator can delete anything, so it acts only on what the admission policy has let in.

use std::sync::{Arc, LazyLock};

use futures::future::try_join_all;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::{self, Command, Finding, Reason, Remedy},
    cluster::{Cluster, Depth, Query},
    model::{ApiError, Kind, Listing, Object, Uid, Wake, builtin},
};

/// Holds the UID of the policy or of its binding, whichever is newer: nobody could know that while
/// either was missing. Only those who may write the spec may set it.
pub const ADMITTED: &str = "teardown.dev/admitted";

/// API servers load policies once a second, and timestamps are in whole seconds.
const LOAD_SECONDS: i64 = 2;

static EXPECTED: LazyLock<Vec<Value>> = LazyLock::new(|| {
    serde_saphyr::from_multiple(include_str!("../../crds/admission-policy.yaml")).expect("every test applies this file")
});

/// The policy, in force.
pub struct Admission {
    since: Option<Timestamp>,
    voucher: Uid,
}

/// Why there is none, and what to watch for it to appear.
pub struct Unguarded {
    pub finding: Finding,
    pub wake: Wake,
}

/// The kind of a manifest that is a policy or a binding.
pub fn kind_of(manifest: &Value) -> Arc<Kind> {
    let is_policy = manifest["kind"] == "ValidatingAdmissionPolicy";
    if is_policy { builtin::admission_policies() } else { builtin::admission_bindings() }
}

pub async fn check(cluster: &Cluster) -> Result<Result<Admission, Unguarded>, ApiError> {
    let read = EXPECTED.iter().map(|expected| async move {
        let kind = kind_of(expected);
        let name = expected["metadata"]["name"].as_str().unwrap_or_default();
        let objects = cluster.list(&Query::all(&kind).named(name).at(Depth::Whole)).await?;
        Ok::<_, ApiError>((expected, name, Listing { kind, objects, ..Listing::default() }))
    });
    let mut admission = Admission { since: None, voucher: Uid::default() };
    for (expected, name, listing) in try_join_all(read).await? {
        let is_as_shipped = |object: &&crate::model::Obj| {
            is_same(&expected["spec"], &object.parse::<Value>().unwrap_or_default()["spec"])
        };
        let Some(object) = listing.objects.first().filter(is_as_shipped) else {
            let fault = if listing.objects.is_empty() {
                "is missing"
            } else {
                "differs from the one in this version of teardown"
            };
            let finding = Finding::general(
                Reason::AdmissionPolicyMissing,
                format!(
                    "the {} {name} {fault}, so nothing checks that the request's author has the rights that the request would use",
                    listing.kind.kind
                ),
                "Apply crds/admission-policy.yaml from this version of teardown",
            );
            return Ok(Err(Unguarded { finding, wake: Wake::on(&listing, None, Some(name)) }));
        };
        if name == api::GROUP && object.created >= admission.since {
            admission.voucher.clone_from(&object.uid);
        }
        admission.since = admission.since.max(object.created);
    }
    Ok(Ok(admission))
}

/// Equal, but for what the API server fills in, none of which narrows a policy.
fn is_same(expected: &Value, actual: &Value) -> bool {
    let is_default =
        |value: &Value| value == "Equivalent" || value == "*" || value.as_object().is_some_and(|o| o.is_empty());
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|actual| is_same(value, actual)))
                && actual.iter().all(|(key, value)| expected.contains_key(key) || is_default(value))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len() && expected.iter().zip(actual).all(|(a, b)| is_same(a, b))
        }
        _ => expected == actual,
    }
}

impl Admission {
    /// What was written while there was no policy may be anyone's.
    pub fn refusal(&self, object: &Object) -> Option<Finding> {
        let age_at_creation =
            object.created.zip(self.since).map(|(created, since)| created.as_second() - since.as_second());
        let is_admitted = age_at_creation.is_some_and(|seconds| seconds >= LOAD_SECONDS)
            || object.annotations.get(ADMITTED) == Some(&self.voucher);
        (!is_admitted).then(|| {
            let annotate =
                Command::on("annotate", object).with(["--overwrite", &format!("{ADMITTED}={}", self.voucher)]);
            let message =
                "it was made before the admission policy was in force, so nobody has checked its author's rights";
            Finding::about(
                object,
                Reason::NotAdmitted,
                message,
                Remedy::run("Review it, then vouch for it", [annotate]),
            )
        })
    }
}
