//! What a cluster looked like, and the writes that change it, as plain data.

mod aliases;
pub mod builtin;
mod crd;
mod error;
mod hook;
mod identity;
pub mod json;
mod mutation;
mod object;
pub mod owners;
mod release;
mod right;
mod snapshot;

pub use crd::{Crd, ServiceRef};
pub use error::ApiError;
pub use hook::{Hook, HookEvent};
pub use identity::{GroupKind, Identity, OwnerReference, Subject, Uid, group_of, group_of_crd};
pub use mutation::{Contents, Deletion, Mutation, Work};
pub use object::{FIELD_MANAGER, Kind, Obj, Object, Pairs};
pub use release::{Declared, Release, ReleaseError, ReleaseStatus};
pub use right::Right;
pub use snapshot::{Listing, Snapshot, Wake, Wanted};
