//! The claims of the requests that this operator serves. Taking one is a single step, so two
//! requests cannot both pass the check.

use std::{cell::RefCell, collections::HashMap};

use tokio::sync::watch;

use super::{Claim, overlapping_request, recorded_uids};
use crate::{
    api::Finding,
    model::{Obj, Object, Uid},
    plan::Plan,
    record::Record,
};

#[derive(Default)]
pub struct Registry {
    /// Each request's name and claim, by its UID.
    held: RefCell<HashMap<Uid, (String, Claim)>>,
    changes: watch::Sender<()>,
}

impl Registry {
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Holds a place for a request that has begun, so that no new one slips in before its record is read.
    pub fn reserve(&self, request: &Object) {
        self.held.borrow_mut().entry(request.uid.clone()).or_insert((request.name.clone(), Claim::Unknown));
    }

    /// Claims what the record of a request that has begun holds. One that cannot be used holds nothing.
    pub fn resume(&self, request: &Object, record: Option<&Record>) {
        self.extend(request, record.into_iter().flat_map(recorded_uids));
    }

    pub fn release(&self, request_uid: &str) {
        if self.held.borrow_mut().remove(request_uid).is_some() {
            self.changes.send_replace(());
        }
    }

    /// The objects of a plan that a request does not hold yet. Until it has begun, that is all of them.
    pub fn wanted<'p>(&self, request: &Object, plan: &'p Plan, has_started: bool) -> Vec<&'p Obj> {
        match self.held.borrow().get(&request.uid) {
            Some((_, Claim::Uids(own))) if has_started => plan.claims().filter(|it| !own.contains(&*it.uid)).collect(),
            _ => plan.claims().collect(),
        }
    }

    /// Claims these objects, or names the request that has one of them.
    pub fn take(&self, request: &Object, wanted: &[&Obj]) -> Option<Finding> {
        let held = self.held.borrow();
        let others = held.iter().filter(|(uid, _)| **uid != request.uid);
        let overlap = overlapping_request(wanted, others.map(|(_, (name, claim))| (name.as_str(), claim)));
        drop(held);
        if overlap.is_none() {
            self.extend(request, wanted.iter().map(|object| object.uid.to_string()));
        }
        overlap
    }

    fn extend(&self, request: &Object, more: impl Iterator<Item = String>) {
        self.reserve(request);
        match self.held.borrow_mut().get_mut(&request.uid) {
            Some((_, Claim::Uids(uids))) => uids.extend(more),
            Some((_, unknown)) => {
                *unknown = Claim::Uids(more.collect());
                self.changes.send_replace(());
            }
            None => {}
        }
    }
}
