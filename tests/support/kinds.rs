use serde_json::Value;

use super::Object;

/// Where the objects of one kind are served.
#[derive(Clone, Debug)]
pub(super) struct Kind {
    pub group: String,
    pub version: String,
    pub name: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Kind {
    /// The listable kinds in an aggregated discovery document, preferred versions first.
    pub fn discovered(document: &Value) -> Vec<Kind> {
        let mut kinds = Vec::new();
        for group in document.items("/items") {
            for version in group.items("/versions") {
                let listable =
                    version.items("/resources").iter().filter(|r| r.items("/verbs").contains(&"list".into()));
                kinds.extend(listable.map(|resource| Kind {
                    group: group.name().into(),
                    version: version.text("/version").into(),
                    name: resource.text("/responseKind/kind").into(),
                    plural: resource.text("/resource").into(),
                    namespaced: resource["scope"] == "Namespaced",
                }));
            }
        }
        kinds
    }

    /// At the storage version if that is served, since reading it needs no conversion.
    pub fn of_crd(crd: &Value) -> Kind {
        let rank = |version: &&Value| (version["served"] == true, version["storage"] == true);
        Kind {
            group: crd.text("/spec/group").into(),
            version: crd.items("/spec/versions").iter().max_by_key(rank).unwrap().text("/name").into(),
            name: crd.text("/spec/names/kind").into(),
            plural: crd.text("/spec/names/plural").into(),
            namespaced: crd.text("/spec/scope") == "Namespaced",
        }
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version).trim_start_matches('/').into()
    }

    /// With an empty namespace or name, the path covers all of them.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        let name = percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        format!("/{root}/{}{scope}/{}/{name}", self.api_version(), self.plural).trim_end_matches('/').into()
    }

    /// The items of a list, which lack their kind when it is built in or only metadata was asked for.
    pub fn items_of(&self, mut list: Value) -> Vec<Value> {
        let Value::Array(mut items) = list["items"].take() else { return Vec::new() };
        for item in &mut items {
            item["apiVersion"] = self.api_version().into();
            item["kind"] = self.name.clone().into();
        }
        items
    }
}
