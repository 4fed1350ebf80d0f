//! What a pass has to tell the user, and when to plan again. No pass reads another's.

use std::time::Duration;

use crate::{
    api::{Finding, Reason, Remedy},
    index::{Index, Node, references::Address},
    model::{GroupKind, Obj, Wake, builtin},
};

/// Each wake is a watch.
const MAX_WAKES: usize = 32;

#[derive(Default)]
pub struct Findings {
    pub blockers: Vec<Finding>,
    pub warnings: Vec<String>,
    /// Warnings that a part of the target matches nothing.
    pub unmatched: Vec<String>,
    /// Cleanups that are skipped whichever steps run.
    pub skipped: Vec<Finding>,
    /// What is left, or may be, and has no verdict to say so: it cannot be read, or is outside the cluster.
    pub left: Vec<Finding>,
    pub doubts: Vec<Doubt>,
    /// What the current stage waits for, where that is normal and may take a while.
    pub awaited: Option<String>,
    pub wakes: Vec<Wake>,
    /// When the passing of time alone would change the plan.
    pub recheck: Option<Duration>,
}

/// A finalizer on an object, of which only the user can say whether it may be removed.
pub struct Doubt {
    pub object: Obj,
    pub finalizer: String,
    /// Whether removing it takes `finalizers.own`, and not `finalizers.force`.
    pub may_be_own: bool,
}

impl Findings {
    pub fn extend(&mut self, other: Self) {
        self.blockers.extend(other.blockers);
        self.warnings.extend(other.warnings);
        self.skipped.extend(other.skipped);
        self.unmatched.extend(other.unmatched);
        self.left.extend(other.left);
        self.doubts.extend(other.doubts);
        self.awaited = self.awaited.take().or(other.awaited);
        other.wakes.into_iter().for_each(|wake| self.wake(wake));
        self.recheck = self.recheck.into_iter().chain(other.recheck).min();
    }

    /// Blocks the plan on one object, and plans again when that object changes.
    pub fn block(&mut self, node: Node, reason: Reason, message: impl AsRef<str>, remedy: impl Into<Remedy>) {
        self.blockers.push(Finding::about(&node, reason, message, remedy));
        self.wake(Wake { ignores_status_of: Some(node.object.clone()), ..Wake::on_object(node.object) });
    }

    pub fn block_request(&mut self, reason: Reason, message: impl AsRef<str>, remedy: impl Into<Remedy>) {
        self.blockers.push(Finding::general(reason, message, remedy));
    }

    pub fn doubt(&mut self, node: Node, finalizer: &str, may_be_own: bool) {
        self.doubts.push(Doubt { object: node.object.clone(), finalizer: finalizer.into(), may_be_own });
    }

    /// A controller may write the status of a custom resource all the time.
    pub fn wake_on(&mut self, node: Node) {
        let ignores_status_of = (!builtin::is_built_in_group(&node.kind.group)).then(|| node.object.clone());
        self.wake(Wake { ignores_status_of, ..Wake::on_object(node.object) });
    }

    pub fn wake_on_kind(&mut self, index: &Index, kind: GroupKind, namespace: Option<&str>, name: Option<&str>) {
        let Some(listing) = index.kind(kind).map(|kind| kind.listing) else { return };
        let may_watch = namespace.map_or(listing.is_complete(), |namespace| listing.covers(namespace));
        if may_watch && self.wakes.len() < MAX_WAKES {
            self.wake(Wake::on(listing, namespace, name));
        }
    }

    pub fn wake_on_address(&mut self, index: &Index, address: &Address) {
        if let Some(kind) = address.group_kind() {
            self.wake_on_kind(index, kind, Some(&address.namespace), Some(&address.name));
        }
    }

    pub fn wake_on_rights(&mut self, index: &Index) {
        builtin::RIGHTS.into_iter().for_each(|kind| self.wake_on_kind(index, kind, None, None));
    }

    fn wake(&mut self, wake: Wake) {
        if self.wakes.len() < MAX_WAKES && !self.wakes.contains(&wake) {
            self.wakes.push(wake);
        }
    }

    /// If it has not yet, plans again when it will have.
    pub fn has_waited(&mut self, waited: Duration, patience: Duration) -> bool {
        let left = patience.saturating_sub(waited);
        if !left.is_zero() {
            self.recheck = Some(self.recheck.map_or(left, |sooner| sooner.min(left)));
        }
        left.is_zero()
    }
}
