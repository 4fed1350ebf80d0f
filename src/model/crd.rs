use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::Kind;

/// The parts of a CRD that matter here. Skipping its schemas makes it cheap to read.
#[derive(Deserialize)]
pub struct Crd {
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Spec {
    group: String,
    names: Names,
    scope: String,
    versions: Vec<Version>,
    conversion: Option<Conversion>,
}

#[derive(Deserialize)]
struct Names {
    kind: String,
    plural: String,
    #[serde(default)]
    categories: Vec<String>,
    #[serde(default, rename = "shortNames")]
    short_names: Vec<String>,
}

#[derive(Deserialize)]
struct Version {
    name: String,
    served: bool,
    storage: bool,
}

#[derive(Deserialize)]
struct Conversion {
    webhook: Option<Webhook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Webhook {
    client_config: Option<ClientConfig>,
}

#[derive(Deserialize)]
struct ClientConfig {
    service: Option<ServiceRef>,
}

#[derive(Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServiceRef {
    pub namespace: String,
    pub name: String,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Status {
    stored_versions: Option<Vec<String>>,
    conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

impl Crd {
    /// Its kind at each served version. The storage version is first: it needs no conversion.
    pub fn served(&self) -> Vec<Arc<Kind>> {
        let mut versions: Vec<_> = self.spec.versions.iter().filter(|version| version.served).collect();
        versions.sort_by_key(|version| !version.storage);
        versions.into_iter().map(|version| self.kind_at(&version.name)).collect()
    }

    pub fn kind(&self) -> Arc<Kind> {
        self.served().into_iter().next().unwrap_or_else(|| self.kind_at(""))
    }

    fn kind_at(&self, version: &str) -> Arc<Kind> {
        let Spec { group, names, scope, .. } = &self.spec;
        Arc::new(Kind {
            group: group.clone(),
            kind: names.kind.clone(),
            version: version.into(),
            plural: names.plural.clone(),
            namespaced: scope == "Namespaced",
            categories: names.categories.clone(),
            short_names: names.short_names.clone(),
            is_aggregated: false,
        })
    }

    pub fn storage_version(&self) -> &str {
        self.spec.versions.iter().find(|version| version.storage).map_or("", |version| &version.name)
    }

    pub fn serves(&self, name: &str) -> bool {
        self.spec.versions.iter().any(|version| version.served && version.name == name)
    }

    /// Whether an object may be stored at a version other than the storage version. Without conversion,
    /// the newer schema would prune such an object as it is read, and any write would store that.
    pub fn may_hold_older_versions(&self) -> bool {
        self.status.stored_versions.iter().flatten().any(|version| version != self.storage_version())
    }

    /// The `spec.versions` of a CRD's body, changed so that this version is served and new writes are stored at it.
    pub fn versions_storing(body: &Value, name: &str) -> Value {
        let mut versions = body["spec"]["versions"].clone();
        for version in versions.as_array_mut().into_iter().flatten().filter(|version| version.is_object()) {
            let is_chosen = version["name"] == name;
            version["storage"] = is_chosen.into();
            if is_chosen {
                version["served"] = true.into();
            }
        }
        versions
    }

    /// The merge patch that switches conversion off.
    pub fn conversion_off() -> Value {
        serde_json::json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}})
    }

    /// One that never was established has never held an object.
    pub fn is_established(&self) -> bool {
        self.status.conditions.iter().flatten().any(|c| c.r#type == "Established" && c.status == "True")
    }

    pub fn converts_by_webhook(&self) -> bool {
        self.spec.conversion.as_ref().is_some_and(|conversion| conversion.webhook.is_some())
    }

    pub fn conversion_service(&self) -> Option<&ServiceRef> {
        self.spec.conversion.as_ref()?.webhook.as_ref()?.client_config.as_ref()?.service.as_ref()
    }
}
