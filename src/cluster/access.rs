use std::collections::BTreeSet;

use futures::future::try_join_all;
use http::Method;
use serde_json::{Value, json};

use super::{Call, Cluster, JSON};
use crate::model::ApiError;

/// One verb on one resource, and the namespaces in which it is used; "" is the whole cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Right {
    pub verb: &'static str,
    pub group: String,
    pub resource: String,
    pub namespaces: BTreeSet<String>,
}

impl Cluster {
    /// The rights that the caller lacks, each with the namespaces where it is lacking.
    pub async fn lacking(&self, rights: &[Right]) -> Result<Vec<Right>, ApiError> {
        let verbs: BTreeSet<_> = rights.iter().map(|right| right.verb).collect();
        let on_everything = try_join_all(verbs.iter().map(|verb| self.may(verb, "*", "*", ""))).await?;
        let limited: Vec<_> = verbs.iter().zip(on_everything).filter(|(_, may)| !may).map(|(verb, _)| *verb).collect();
        let checks = rights.iter().filter(|right| limited.contains(&right.verb)).map(|right| self.shortfall(right));
        Ok(try_join_all(checks).await?.into_iter().filter(|right| !right.namespaces.is_empty()).collect())
    }

    async fn shortfall(&self, right: &Right) -> Result<Right, ApiError> {
        let may = |namespace| self.may(right.verb, &right.group, &right.resource, namespace);
        let mut namespaces = BTreeSet::new();
        if !may("").await? {
            let answers = try_join_all(right.namespaces.iter().map(|namespace| may(namespace))).await?;
            namespaces.extend(right.namespaces.iter().zip(answers).filter(|(_, may)| !may).map(|(n, _)| n.clone()));
        }
        Ok(Right { namespaces, ..right.clone() })
    }

    async fn may(&self, verb: &str, group: &str, resource: &str, namespace: &str) -> Result<bool, ApiError> {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {"verb": verb, "group": group, "resource": resource, "namespace": namespace}},
        });
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews".into();
        let (_, body) = self.call(&Call { accept: JSON, ..Call::send("review", Method::POST, path, &review) }).await?;
        Ok(serde_json::from_slice::<Value>(&body)?["status"]["allowed"] == true)
    }
}
