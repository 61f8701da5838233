//! How a copy is stored: its objects' names, its manifest, its pages, and the order of its bytes.
//! `docs/format.md` has the byte map.

#[cfg(feature = "jni")]
mod cipher;
mod manifest;
mod moves;
mod names;
mod pages;
mod sorted;

pub(crate) use manifest::{Manifest, Part, Parts};
pub(crate) use names::ObjectName;
pub(crate) use pages::{PAGE_BYTES, SEAL_BYTES, Seal};
pub(crate) use sorted::{Placement, Unsorted};
#[cfg(feature = "jni")]
pub(crate) use {
    cipher::{Cipher, Key},
    moves::Moves,
    pages::MAX_PART_BYTES,
    sorted::RangeFinder,
};
