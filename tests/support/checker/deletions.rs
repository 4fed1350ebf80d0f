//! Which deletions were not the product's doing.

use std::collections::HashSet;

use serde_json::Value;

use super::Evidence;
use crate::support::{Call, Object};

/// The ids of what some users deleted.
pub(super) struct Deletions<'a> {
    evidence: &'a Evidence<'a>,
    ids: HashSet<String>,
}

impl<'a> Deletions<'a> {
    pub fn by_tests_and_stand_ins(evidence: &'a Evidence<'a>) -> Self {
        Self::by(evidence, Call::is_by_test_or_stand_in)
    }

    /// A stand-in's deletion is left out, since it may be a cleanup that the product set off.
    pub fn by_tests(evidence: &'a Evidence<'a>) -> Self {
        Self::by(evidence, |call| call.is_by_test_or_stand_in() && call.user != "stand-in")
    }

    fn by(evidence: &'a Evidence<'a>, counts: impl Fn(&Call) -> bool) -> Self {
        let deletes = evidence.calls.iter().filter(|call| call.verb == "delete" && call.is_write() && call.succeeded());
        Self { evidence, ids: deletes.filter(|call| counts(call)).map(|call| evidence.id_of(call)).collect() }
    }

    /// Whether they deleted this object, one of its owners, or the namespace or CRD of either.
    pub fn took(&self, object: &'a Value) -> bool {
        self.evidence.lineage(object).into_iter().any(|it| {
            let crd = self.evidence.before.crd_name_of(it).unwrap_or_default();
            let ids = [it.id(), format!("Namespace/{}", it.namespace()), format!("CustomResourceDefinition/{crd}")];
            ids.iter().any(|id| self.ids.contains(id))
        })
    }
}

impl Call {
    pub(super) fn is_by_test_or_stand_in(&self) -> bool {
        !self.by_product() && self.user != "controller-manager"
    }
}
