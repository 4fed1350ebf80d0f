//! Which workloads serve a CRD, as opposed to only using it, and which workloads are one product.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use super::{
    Index, Node,
    helm::release_of,
    naming::{INSTANCE, Naming, PART_OF},
    rbac::{self, Right},
    templates, webhooks,
};
use crate::model::{Crd, builtin};

/// What shows that a workload serves a CRD, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// It may write the status of a kind in one of Kubernetes' groups, as each implementation does.
    Implements,
    /// It may watch the kind, and is named after its group. Or its role names the CRD.
    Named,
    /// It may write the kind's status.
    Reports,
    NamedAndReports,
    /// It has rights on the kind, and was installed with the CRD or converts it.
    Tied,
}

/// Keeps what it has read, for the questions that follow.
pub struct Serving<'i, 'a> {
    index: &'i Index<'a>,
    namings: RefCell<HashMap<Node<'a>, Rc<Naming>>>,
    backends: OnceCell<HashMap<Node<'a>, Vec<webhooks::Caller>>>,
}

impl<'i, 'a> Serving<'i, 'a> {
    pub fn new(index: &'i Index<'a>) -> Self {
        Self { index, namings: RefCell::default(), backends: OnceCell::new() }
    }

    pub fn naming(&self, workload: Node<'a>) -> Rc<Naming> {
        self.namings.borrow_mut().entry(workload).or_insert_with(|| Naming::of(self.index, workload).into()).clone()
    }

    /// The webhooks and APIServices that each workload answers.
    pub fn backends(&self) -> &HashMap<Node<'a>, Vec<webhooks::Caller>> {
        self.backends.get_or_init(|| {
            let (index, mut backends, mut behind) = (self.index, HashMap::<_, Vec<_>>::new(), HashMap::new());
            for caller in index.of_any(&builtin::BACKEND_CALLERS).flat_map(|node| webhooks::callers(index, node)) {
                let Some(service) = &caller.service else { continue };
                for &workload in &*behind.entry(service.clone()).or_insert_with(|| webhooks::behind(index, service)) {
                    backends.entry(workload).or_default().push(caller.clone());
                }
            }
            backends
        })
    }

    /// Every workload with some claim to a CRD.
    pub fn claims(&self, crd: Node<'a>) -> Vec<(Node<'a>, Claim)> {
        let Some((plural, group)) = crd.name.split_once('.') else { return Vec::new() };
        let converter = (!crd.never_converts).then(|| self.index.parse::<Crd>(crd)).flatten();
        let converters =
            converter.as_ref().and_then(Crd::conversion_service).map(|it| webhooks::behind(self.index, it));
        let holders = rbac::rights_on(self.index, group, plural).into_iter().filter(|(it, _)| !it.is_terminating());
        // An object's own workload may report to it without being anyone's controller.
        let holders = holders.filter(|&(it, _)| self.index.ancestors(it).iter().all(|owner| owner.kind.group != group));
        let claim = |(workload, right)| match converters.iter().flatten().any(|&it| it == workload) {
            true => Some((workload, Claim::Tied)),
            false => Some((workload, self.claim(workload, right, crd, group)?)),
        };
        holders.filter_map(claim).collect()
    }

    /// The same, less those that only watch what another reports on.
    pub fn servers(&self, crd: Node<'a>) -> Vec<(Node<'a>, Claim)> {
        let mut claims = self.claims(crd);
        if claims.iter().any(|&(_, claim)| claim >= Claim::NamedAndReports) {
            claims.retain(|&(_, claim)| claim != Claim::Named);
        }
        claims
    }

    fn claim(&self, workload: Node<'a>, right: Right, crd: Node<'a>, group: &str) -> Option<Claim> {
        let (naming, is_kubernetes) = (self.naming(workload), builtin::is_kubernetes_domain(group));
        let has_its_webhook =
            || self.backends().get(&workload).into_iter().flatten().any(|it| builtin::is_within(&it.name, group));
        // Whoever may do anything shows little by a vendor's name, or by checking a kind.
        let is_named =
            naming.is_after_group(group, right != Right::Broad) || (right != Right::Broad && has_its_webhook());
        let is_tied = match (release_of(&crd), release_of(&workload)) {
            (Some(its), Some(ours)) if its == ours => true,
            _ => naming.labels(&workload.labels).iter().any(|&(key, value)| crd.labels.get(key) == Some(value)),
        };
        match (is_named, right == Right::Status) {
            _ if is_tied && (is_named || !is_kubernetes) => Some(Claim::Tied),
            (true, true) => Some(Claim::NamedAndReports),
            (true, false) => Some(Claim::Named),
            (false, true) if rbac::reports_on_absent_groups(self.index, workload) => None,
            (false, true) => Some(if is_kubernetes { Claim::Implements } else { Claim::Reports }),
            (false, false) => (right == Right::Defines && !is_kubernetes).then_some(Claim::Named),
        }
    }

    /// Whether two workloads came in one release, or run as one account, or share a label that names both.
    pub fn are_one_product(&self, a: Node<'a>, b: Node<'a>) -> bool {
        let (index, are_neighbours) = (self.index, a.namespace == b.namespace);
        let releases = release_of(&a).zip(release_of(&b));
        if releases.is_some_and(|(a, b)| a == b) {
            return true;
        }
        let is_shared = |&(key, value): &(&str, &str)| {
            let reaches = key == PART_OF || (are_neighbours && releases.is_none() && key != INSTANCE);
            reaches && b.labels.get(key) == Some(value) && self.naming(b).is_in_label(key, value)
        };
        let shares_label = || {
            a.labels.iter().any(|(key, value)| b.labels.get(key) == Some(value))
                && self.naming(a).labels(&a.labels).iter().any(is_shared)
        };
        if are_neighbours && releases.is_none() {
            let account = rbac::account_of(index, a).filter(|account| account.name != "default");
            shares_label() || (account.is_some() && account == rbac::account_of(index, b))
        } else {
            shares_label() && !templates::are_copies(index, a, b)
        }
    }
}
