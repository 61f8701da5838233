//! A partition's copy in the remote folder. Its host makes the requests, and the bytes are here.
//!
//! A copy is the file's bytes, but in a *sorted span* they lie in another order, so that one
//! request gets what several regions hold for a consumer. `docs/format.md` has the rule.

#![cfg_attr(not(feature = "jni"), allow(dead_code))]

mod moves;
mod outbound;
mod sorted;
mod spans;

pub(crate) use outbound::{Outbound, Sending};
#[cfg(feature = "command")]
pub(crate) use sorted::SortedCopy;
