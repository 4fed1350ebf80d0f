//! What a cluster looked like, as plain data.

pub mod builtin;
mod crd;
mod error;
mod object;
mod release;
mod snapshot;

pub use crd::{Crd, ServiceRef};
pub use error::ApiError;
pub use object::{Identity, Kind, Obj, Object, Pairs, group_of};
pub use release::{Declared, Release, ReleaseError};
pub use snapshot::{Listing, Snapshot, Wanted};
