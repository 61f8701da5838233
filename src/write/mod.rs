//! From records to a file: scatter into write memory, encode, and write regions.

mod chains;
mod deferred;
mod handover;
mod lessons;
mod mirror;
mod output;
mod pages;
mod pool;
mod prefetch;
mod scatter;

#[cfg(all(test, spillway_loom))]
pub(crate) use handover::Handover;
pub(crate) use lessons::{Lessons, Siblings};
pub(crate) use mirror::{MakeMirror, Mirror};
pub(crate) use output::Written;
#[cfg(feature = "jni")]
pub(crate) use pages::Page;
pub(crate) use pages::{HeapPages, PageSource};
pub(crate) use pool::EncoderPool;
pub(crate) use scatter::Scatter;

use crate::frame::{Codec, Target};
use std::sync::Arc;

/// How a writer makes its frames.
pub(crate) struct Encoding {
    pub(crate) codec: Codec,
    pub(crate) frame_bytes: usize,
    pub(crate) pool: Arc<EncoderPool>,
    pub(crate) siblings: Option<Siblings>,
}

/// Describes one record of a batch, whose bytes lie back to back in one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct BatchEntry {
    pub(crate) target: u32,
    pub(crate) length: u32,
}

impl BatchEntry {
    /// An entry for the next `length` bytes of the batch.
    pub fn new(target: Target, length: u32) -> Self {
        let target = match target {
            // No partition has that many subpartitions, and it must not pass for a broadcast.
            Target::Subpartition(Target::BROADCAST) => Target::BROADCAST - 1,
            other => other.number(),
        };
        Self { target, length }
    }
}
