//! Counts what a writer encodes, and estimates what LZ4 alone would have made of it.
//!
//! Frames are sorted into classes by their length and by how far they shrank. A frame that LZ4 has
//! not seen counts as the last ones of its class did, so mixed data does not mislead the estimate.

use super::{HEADER_BYTES, lz4};

const RATIO_CLASSES: usize = 8;
/// Where the classes of length start, but for the first.
const LENGTH_STEPS: [usize; 2] = [2 << 10, 12 << 10];
/// A class is sampled whenever it has grown by a quarter, within these bounds. `auto` tries LZ4 more
/// often than that anyway.
const MIN_UNSAMPLED_BYTES: u64 = 64 << 10;
const MAX_UNSAMPLED_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) raw_bytes: u64,
    pub(crate) stored_bytes: u64,
    pub(crate) lz4_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Class {
    raw_bytes: u64,
    /// It is sampled once it has more.
    due_bytes: u64,
    /// Sums over the samples, in which the older ones fade.
    sampled_raw_bytes: u32,
    sampled_lz4_bytes: u32,
}

#[derive(Default)]
pub(super) struct Estimate {
    pub(super) totals: Totals,
    classes: [[Class; RATIO_CLASSES]; LENGTH_STEPS.len() + 1],
}

impl Estimate {
    /// Counts a frame's payload. `lz4_bytes` is there if the encoder has tried LZ4 alone on it.
    pub(super) fn add(&mut self, raw: &[u8], stored_bytes: usize, lz4_bytes: Option<usize>) {
        let length = LENGTH_STEPS.iter().filter(|&&step| raw.len() >= step).count();
        let class = &mut self.classes[length][stored_bytes * RATIO_CLASSES / (raw.len() + 1)];
        class.raw_bytes += raw.len() as u64;
        let is_due = class.raw_bytes > class.due_bytes;
        let lz4_bytes = match lz4_bytes.or_else(|| is_due.then(|| plain_lz4_bytes(raw))) {
            Some(sample) => class.learn(raw.len(), sample),
            None => class.predict(raw.len()),
        };
        self.totals.raw_bytes += raw.len() as u64;
        self.totals.stored_bytes += (HEADER_BYTES + stored_bytes) as u64;
        // Flink's two headers of a compressed buffer are as long as a frame's one.
        self.totals.lz4_bytes += HEADER_BYTES as u64 + lz4_bytes;
    }
}

impl Class {
    fn learn(&mut self, raw_bytes: usize, lz4_bytes: usize) -> u64 {
        let fade_in = |sum: &mut u32, bytes: usize| *sum = *sum - *sum / 8 + bytes as u32;
        fade_in(&mut self.sampled_raw_bytes, raw_bytes);
        fade_in(&mut self.sampled_lz4_bytes, lz4_bytes);
        self.due_bytes =
            self.raw_bytes + (self.raw_bytes / 4).clamp(MIN_UNSAMPLED_BYTES, MAX_UNSAMPLED_BYTES);
        lz4_bytes as u64
    }

    fn predict(&self, raw_bytes: usize) -> u64 {
        raw_bytes as u64 * u64::from(self.sampled_lz4_bytes)
            / u64::from(self.sampled_raw_bytes.max(1))
    }
}

/// What LZ4 makes of `raw`, which stays as it is unless that shrinks it.
pub(crate) fn plain_lz4_bytes(raw: &[u8]) -> usize {
    let compressed = lz4::compress(raw, &mut vec![0; lz4::bound(raw.len())]);
    compressed.map_or(raw.len(), |bytes| bytes.min(raw.len()))
}
