//! Asks the API server what the caller may do.

use serde::Deserialize;
use std::collections::BTreeSet;

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{Cluster, call};
use crate::model::{ApiError, Right};

/// The rights that the caller lacks, each with the namespaces where it is lacking.
pub async fn lacking(cluster: &Cluster, rights: &[Right]) -> Result<Vec<Right>, ApiError> {
    let verbs: BTreeSet<_> = rights.iter().map(|right| right.verb).collect();
    let on_everything = try_join_all(verbs.iter().map(|verb| may(cluster, verb, "*", "*", None))).await?;
    let limited: Vec<_> = verbs.iter().zip(on_everything).filter(|(_, may)| !may).map(|(verb, _)| *verb).collect();
    let checks = rights.iter().filter(|right| limited.contains(&right.verb)).map(|right| shortfall(cluster, right));
    Ok(try_join_all(checks).await?.into_iter().filter(|right| !right.namespaces.is_empty()).collect())
}

async fn shortfall(cluster: &Cluster, right: &Right) -> Result<Right, ApiError> {
    let may = |namespace| may(cluster, right.verb, &right.group, &right.resource, namespace);
    let mut namespaces = BTreeSet::new();
    if !may(None).await? {
        let answers = try_join_all(right.namespaces.iter().map(|namespace| may(namespace.as_deref()))).await?;
        namespaces.extend(right.namespaces.iter().zip(answers).filter(|(_, may)| !may).map(|(n, _)| n.clone()));
    }
    Ok(Right { namespaces, ..right.clone() })
}

async fn may(
    cluster: &Cluster,
    verb: &str,
    group: &str,
    resource: &str,
    namespace: Option<&str>,
) -> Result<bool, ApiError> {
    let (resource, subresource) = resource.split_once('/').map_or((resource, None), |(of, sub)| (of, Some(sub)));
    let name = namespace.filter(|_| group.is_empty() && resource == "namespaces");
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": {
            "verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace,
            "name": name,
        }},
    });
    let answer = cluster.send(call::review("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)?).await?;
    Ok(serde_json::from_slice::<Value>(&answer)?["status"]["allowed"] == true)
}

#[derive(Deserialize)]
pub struct User {
    pub username: String,
    pub uid: Option<String>,
}

/// The caller, as the API server knows it. Nothing, if it will not say.
pub async fn whoami(cluster: &Cluster) -> Option<User> {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let answer =
        cluster.send(call::review("/apis/authentication.k8s.io/v1/selfsubjectreviews", &review).ok()?).await.ok()?;
    User::deserialize(&serde_json::from_slice::<Value>(&answer).ok()?["status"]["userInfo"]).ok()
}
