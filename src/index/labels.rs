//! Finding objects by their labels.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::{Index, Node};
use crate::model::Pairs;

/// A label selector, ready to be tried on many objects.
pub struct LabelMatcher {
    selector: Selector,
    keys: Vec<String>,
}

impl LabelMatcher {
    /// From a selector in Kubernetes' own shape. Nothing, if it is not a valid one.
    pub fn new(selector: &Value) -> Option<Self> {
        let selector = LabelSelector::deserialize(selector).ok()?;
        let exact = selector.match_labels.iter().flat_map(BTreeMap::keys);
        let keys = exact.chain(selector.match_expressions.iter().flatten().map(|it| &it.key)).cloned().collect();
        Some(Self { selector: selector.try_into().ok()?, keys })
    }

    pub fn matches(&self, labels: &Pairs) -> bool {
        let relevant = self.keys.iter().filter_map(|key| Some((key.clone(), labels.get(key)?.to_owned())));
        self.selector.matches(&relevant.collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(String::as_str)
    }
}

pub fn with_label<'a>(index: &Index<'a>, key: &str, value: &str) -> Vec<Node<'a>> {
    index.marked(format!("label {key}"), value, |node| node.labels.get(key).map(String::from))
}
