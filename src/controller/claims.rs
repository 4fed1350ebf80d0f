//! Makes requests that touch the same objects run one after the other.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

use tokio::sync::watch;

use crate::{api::Finding, model::Object, plan::Plan};

#[derive(Default)]
pub struct Claims {
    /// By the request's UID.
    held: RefCell<HashMap<String, Claim>>,
    changes: watch::Sender<()>,
}

struct Claim {
    name: String,
    /// Absent until the record of a request that has begun has been read.
    objects: Option<HashSet<String>>,
}

impl Claims {
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Holds a place for a request that has begun, so that no new one slips in ahead of it.
    pub fn reserve(&self, request: &Object) {
        self.held
            .borrow_mut()
            .entry(request.uid.clone())
            .or_insert(Claim { name: request.name.clone(), objects: None });
    }

    pub fn extend(&self, request: &Object, uids: impl Iterator<Item = String>) {
        self.reserve(request);
        if let Some(claim) = self.held.borrow_mut().get_mut(&request.uid) {
            if claim.objects.is_none() {
                self.changes.send_replace(());
            }
            claim.objects.get_or_insert_default().extend(uids);
        }
    }

    pub fn release(&self, request_uid: &str) {
        if self.held.borrow_mut().remove(request_uid).is_some() {
            self.changes.send_replace(());
        }
    }

    /// Claims a plan's objects, or names the request that has one of them.
    pub fn take(&self, request: &Object, plan: &Plan, has_started: bool) -> Option<Finding> {
        let overlaps =
            |claim: &Claim| claim.objects.as_ref().is_none_or(|held| plan.claims().any(|uid| held.contains(uid)));
        let held = self.held.borrow();
        if let Some((_, other)) =
            held.iter().find(|(uid, claim)| !has_started && **uid != request.uid && overlaps(claim))
        {
            return Some(Finding::overlap(&other.name));
        }
        drop(held);
        self.extend(request, plan.claims().cloned());
        None
    }
}
