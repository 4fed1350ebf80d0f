//! Lets teardowns that act as one identity share their listings of the whole cluster.

use std::{
    cell::RefCell,
    collections::HashMap,
    rc::{Rc, Weak},
};

use tokio::{sync::Mutex, time::Instant};

use crate::model::Snapshot;

/// The last snapshot of everything, and when the reading of it began. Whoever lists holds the lock.
pub type LastLook = Mutex<Option<(Instant, Snapshot)>>;

#[derive(Default)]
pub struct Looks(RefCell<HashMap<String, Weak<LastLook>>>);

impl Looks {
    /// It is freed with the last teardown that holds it.
    pub fn of(&self, identity: String) -> Rc<LastLook> {
        let mut all = self.0.borrow_mut();
        all.retain(|_, look| look.strong_count() > 0);
        let look = all.get(&identity).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(identity, Rc::downgrade(&look));
        look
    }
}
