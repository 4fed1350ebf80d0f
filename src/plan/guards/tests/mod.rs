//! Each guard alone: a case where it fires, and the nearest one where it does not.

mod backends;
mod cascades;
mod cleanups;
mod finalizers;
mod notices;
mod put_back;
mod request;
mod sharing;
mod visibility;

use serde_json::{Value, json};

use crate::plan::tests::*;
