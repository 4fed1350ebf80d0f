//! The public resources. `crds/` is generated from these types.

pub mod profile;
mod request;
mod rules;
mod status;

use std::sync::Arc;

use kube::CustomResourceExt;

use crate::model::Kind;

pub use profile::TeardownProfile;
pub use request::*;
pub use rules::{check_change, check_request};
pub use status::*;

pub const GROUP: &str = "teardown.dev";
pub const API_VERSION: &str = "teardown.dev/v1alpha1";

/// Marks our own install and backups, which no plan may take.
pub const OWN_LABEL: (&str, &str) = ("app.kubernetes.io/part-of", "teardown");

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
