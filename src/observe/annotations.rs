//! Which annotations a snapshot holds of an object whose body it lacks. They can be most of a cluster's metadata.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    sync::Arc,
};

use crate::{
    model::{Obj, builtin},
    profiles::Catalog,
};

/// Those that the engine reads on any kind are under these.
const READ: [&str; 7] = [
    "helm.sh/",
    "meta.helm.sh/",
    "teardown.dev/",
    "ingressclass.kubernetes.io/",
    "kubernetes.io/service-account.uid",
    "pv.kubernetes.io/provisioned-by",
    "rbac.authorization.kubernetes.io/",
];

pub struct Sieve<'a> {
    catalog: &'a Catalog,
    text: OnceCell<String>,
    /// Whether a profile mentions a key.
    mentioned: RefCell<HashMap<String, bool>>,
}

impl<'a> Sieve<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, text: OnceCell::new(), mentioned: RefCell::default() }
    }

    pub fn apply(&self, mut object: Obj) -> Obj {
        // Any annotation of these may name what a cleanup needs.
        let has_needs = [builtin::SERVICE_ACCOUNT, builtin::SERVICE, builtin::INGRESS, builtin::CLAIM];
        if object.body.is_none() && !object.is_held() && !object.is_any(&has_needs) {
            let may_name_its_maker = |key: &str, value: &str| {
                object.is(builtin::SECRET)
                    && key.contains('/')
                    && value.len() <= 253
                    && !value.contains([' ', '"', '/'])
            };
            let is_kept = |&(key, value): &(&str, &str)| self.is_read(key) || may_name_its_maker(key, value);
            let kept = object.annotations.iter().filter(is_kept).collect();
            Arc::make_mut(&mut object).annotations = kept;
        }
        object
    }

    fn is_read(&self, key: &str) -> bool {
        let known = self.mentioned.borrow().get(key).copied();
        known.unwrap_or_else(|| {
            let is_mentioned = |text: &String| text.contains(&format!("{key}\"")) || text.contains(&format!("[{key}]"));
            let is_read = READ.iter().any(|it| key.starts_with(it))
                || is_mentioned(self.text.get_or_init(|| self.catalog.text()));
            self.mentioned.borrow_mut().insert(key.into(), is_read);
            is_read
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Object;

    #[test]
    fn only_those_stay_that_the_engine_or_a_profile_reads() {
        let catalog = Catalog::default();
        let of_a_profile = catalog.managers().find_map(|it| it.tracking_annotation.clone()).unwrap();
        let annotations = json!({"example.com/notes": "a b", "meta.helm.sh/release-name": "a", &of_a_profile: "b"});
        let kept = |finalizers: &[&str]| {
            let object = json!({"metadata": {"annotations": annotations, "finalizers": finalizers}});
            let object = Arc::new(Object::from_metadata(&builtin::leases(), &object.to_string()).unwrap());
            Sieve::new(&catalog).apply(object).annotations.iter().map(|(key, _)| key.to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(kept(&[]), [&of_a_profile, "meta.helm.sh/release-name"]);
        assert_eq!(kept(&["example.com/cleanup"]).len(), 3);
    }
}
