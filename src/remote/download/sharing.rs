//! How much of a copy a gate fetches beyond its own bytes.
//!
//! A gate fetches exactly its own bytes, unless its share is small. Then it fetches the aligned
//! block around them for its neighbours, as large as the cache can hold for each input.

use super::Inputs;
use crate::remote::format::{MAX_PART_BYTES, PAGE_BYTES};

/// What takes as long to transfer as a request takes to begin, roughly.
const REQUEST_WORTH_BYTES: u64 = 512 << 10;
/// Longer ranges are cut, so that several connections fetch them.
pub(super) const MAX_BLOCK_BYTES: u64 = 4 << 20;

/// One channel's part in a copy.
pub(super) struct Share {
    size: u64,
    /// In how many places the copy has the channel's bytes, and how many each holds on average.
    places: u64,
    bytes: u64,
    is_small: bool,
}

/// Where the request that opens a copy keeps all of it.
#[derive(PartialEq)]
pub(super) enum Whole {
    InMemory,
    OnDisk,
    Nowhere,
}

impl Share {
    pub(super) fn new(
        inputs: &Inputs,
        size: u64,
        sorted_spans: usize,
        width: u32,
        of: u32,
    ) -> Self {
        let places = sorted_spans.max(1) as u64;
        let bytes = (u128::from(size / places) * u128::from(width) / u128::from(of)) as u64;
        // This TaskManager will run about its share of the consumers. So what a neighbour's bytes
        // cost to fetch is wasted that many times for each request that they save.
        let is_small =
            width < of && bytes.saturating_mul(inputs.hosts.into()) <= REQUEST_WORTH_BYTES;
        Self { size, places, bytes, is_small }
    }

    pub(super) fn whole(&self, memory_bytes: u64) -> Whole {
        let is_most = self.bytes.saturating_mul(self.places) + REQUEST_WORTH_BYTES >= self.size;
        if (self.is_small || is_most) && self.size <= memory_bytes.min(MAX_BLOCK_BYTES) {
            Whole::InMemory
        } else if self.is_small && self.size <= MAX_PART_BYTES {
            Whole::OnDisk
        } else {
            Whole::Nowhere
        }
    }

    /// The size of the blocks that neighbours share, unless those would save no request.
    pub(super) fn block_bytes(&self, memory_bytes: u64) -> Option<u64> {
        let bytes = (memory_bytes / self.places).min(MAX_BLOCK_BYTES);
        let bytes = bytes - bytes % PAGE_BYTES as u64;
        (self.is_small && bytes > 0 && bytes >= 2 * self.bytes).then_some(bytes)
    }
}
