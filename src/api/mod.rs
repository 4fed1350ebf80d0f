//! The public resources. `crds/` is generated from these types.

mod finding;
mod preparation;
pub mod profile;
mod remedy;
mod request;
mod rules;
mod status;
mod target;

use std::sync::Arc;

pub use finding::{Finding, Reason};
use kube::CustomResourceExt;
pub use profile::TeardownProfile;
pub use remedy::{Command, Remedy, Way};
pub use request::*;
pub use rules::{check_change, check_request};
pub use status::*;
pub use target::*;

use crate::model::{Kind, Object, builtin, group_of_crd};

pub const GROUP: &str = "teardown.dev";
pub const API_VERSION: &str = "teardown.dev/v1alpha1";

/// Marks our own install and backups, which no plan may take.
pub const OWN_LABEL: (&str, &str) = ("app.kubernetes.io/part-of", "teardown");

/// On the Lease by which a command-line run shows itself.
pub const RUN_LABEL: &str = "teardown.dev/run";

/// Such a Lease lasts only as long as its run, so it keeps no namespace from being empty.
pub fn is_run_lease(object: &Object) -> bool {
    object.is(builtin::LEASE) && object.labels.get(RUN_LABEL).is_some()
}

/// Whether this is our own install, or a request, a profile or a record.
pub fn is_part_of_teardown(object: &Object) -> bool {
    object.kind.group == GROUP
        || object.labels.get(OWN_LABEL.0) == Some(OWN_LABEL.1)
        || (object.is(builtin::CRD) && group_of_crd(&object.name) == GROUP)
}

pub fn requests() -> Arc<Kind> {
    Kind::new(GROUP, "v1alpha1", "TeardownRequest", "teardownrequests", false)
}

pub fn profiles() -> Arc<Kind> {
    Kind::new(GROUP, "v1alpha1", "TeardownProfile", "teardownprofiles", false)
}

/// The CRD manifests, by file name.
pub fn crds() -> [(&'static str, serde_json::Value); 2] {
    [("teardownrequests.yaml", TeardownRequest::crd()), ("teardownprofiles.yaml", TeardownProfile::crd())].map(
        |(file, mut crd)| {
            let pairs = |pairs: &[(&str, &str)]| Some(pairs.iter().map(|&(k, v)| (k.into(), v.into())).collect());
            crd.metadata.labels = pairs(&[OWN_LABEL]);
            crd.metadata.annotations = pairs(&[
                ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
                ("fluxcd.controlplane.io/prune", "disabled"),
                ("helm.sh/resource-policy", "keep"),
                ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
            ]);
            (file, serde_json::json!(crd))
        },
    )
}
