//! A partition's copy in the remote folder: its format, and how it is written, read and deleted.
//!
//! ```text
//!  writer ─▶ file ─▶ upload ─┐                          ┌─ put, get a range, list, delete
//!                            ├─▶ one queue of requests ─┤
//!  gate ◀─ download ◀─ cache ┘                          └─ a fixed set of the host's threads
//! ```
//!
//! Only the host's threads wait for the store, and they take their time from a [`Clock`]. So a
//! simulation can run all of this on one thread.

pub(crate) mod format;

#[cfg(feature = "jni")]
mod download;
#[cfg(all(feature = "jni", fuzzing))]
pub(crate) mod fuzzing;
#[cfg(feature = "jni")]
mod hub;
#[cfg(feature = "jni")]
mod objects;
#[cfg(feature = "jni")]
mod queue;
#[cfg(all(feature = "jni", test, not(spillway_loom)))]
mod tests;
#[cfg(feature = "jni")]
mod upload;

#[cfg(feature = "jni")]
pub(crate) use {
    download::{Download, Inputs, Wanted},
    hub::{Address, Remote, RemoteOptions},
    objects::{Content, ObjectStore},
    upload::{Destination, Upload},
};
