use serde_json::Value;

#[track_caller]
pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[track_caller]
pub fn yaml_documents(text: &str) -> Vec<Value> {
    let documents: Vec<Value> = text.split("\n---").map(yaml).collect();
    documents.into_iter().filter(|document| !document.is_null()).collect()
}

/// Reads and builds JSON objects. What is absent reads as empty.
pub trait Object: Sized {
    fn value(&self) -> &Value;

    /// A copy with a merge patch applied.
    fn with(&self, patch: Value) -> Value {
        let mut merged = self.value().clone();
        merge(&mut merged, patch);
        merged
    }

    /// A copy that `owner`, which came from the cluster, owns.
    fn owned_by(&self, owner: &Value) -> Value {
        self.with(serde_json::json!({"metadata": {"ownerReferences": [{
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid(),
        }]}}))
    }

    /// A copy with these finalizers.
    fn holding(&self, finalizers: &[&str]) -> Value {
        self.with(serde_json::json!({"metadata": {"finalizers": finalizers}}))
    }

    /// The string at a JSON pointer, such as `/spec/url`.
    fn text(&self, pointer: &str) -> &str {
        self.value().pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The list at a JSON pointer.
    fn items(&self, pointer: &str) -> &[Value] {
        self.value().pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn group(&self) -> &str {
        self.text("/apiVersion").split_once('/').map_or("", |(group, _)| group)
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.value()["metadata"]["labels"][key].as_str()
    }

    fn finalizers(&self) -> Vec<&str> {
        self.items("/metadata/finalizers").iter().filter_map(Value::as_str).collect()
    }

    fn owners(&self) -> &[Value] {
        self.items("/metadata/ownerReferences")
    }

    fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// The id of an object, or of what a status or plan entry names.
    fn id(&self) -> String {
        let parts = match self.value().get("metadata") {
            Some(_) => [self.text("/kind"), self.namespace(), self.name()],
            None => [self.text("/kind"), self.text("/namespace"), self.text("/name")],
        };
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }

    /// A condition of an object or of a status; null if it has none of that type.
    fn condition(&self, name: &str) -> &Value {
        let status = self.value().get("status").unwrap_or(self.value());
        status.items("/conditions").iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
    }

    /// Whether that condition is True.
    fn is(&self, name: &str) -> bool {
        self.condition(name)["status"] == "True"
    }
}

impl Object for Value {
    fn value(&self) -> &Value {
        self
    }
}

fn merge(target: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else { return *target = patch };
    if !target.is_object() {
        *target = Value::Object(Default::default());
    }
    for (key, value) in fields {
        match value {
            Value::Null => drop(target.as_object_mut().unwrap().remove(&key)),
            value => merge(&mut target[key], value),
        }
    }
}
