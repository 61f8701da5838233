//! Counts what a writer encodes, and estimates what LZ4 alone would have made of it.
//!
//! Frames are sorted into classes by their length and by how far they shrank, or else by their
//! zeros. A frame that LZ4 has not seen counts as the last ones of its class did, so mixed data does
//! not mislead the estimate.

use super::{HEADER_BYTES, lz4};

const RATIO_CLASSES: usize = 8;
/// Zeros are counted in this much of a frame.
const PROBED_BYTES: usize = 512;
/// Where the classes of length start, but for the first.
const LENGTH_STEPS: [usize; 2] = [2 << 10, 12 << 10];
/// A class is sampled whenever it has grown by a quarter, within these bounds.
const MIN_UNSAMPLED_BYTES: u64 = 64 << 10;
const MAX_UNSAMPLED_BYTES: u64 = 8 << 20;
/// While its samples miss their forecasts by a quarter, a class holds unlike frames. It is then
/// sampled whenever it has grown by a 64th, and at least by this much.
const MIN_UNSAMPLED_MIXED_BYTES: u64 = 16 << 10;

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
    missed_bytes: u32,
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
        let class = &mut self.classes[length][ratio_class(raw, stored_bytes)];
        class.raw_bytes += raw.len() as u64;
        let is_due = class.raw_bytes > class.due_bytes;
        let is_free = lz4_bytes.is_some();
        let lz4_bytes = match lz4_bytes.or_else(|| is_due.then(|| plain_lz4_bytes(raw))) {
            Some(sample) => class.learn(raw.len(), sample, is_free),
            None => class.predict(raw.len()),
        };
        self.totals.raw_bytes += raw.len() as u64;
        self.totals.stored_bytes += (HEADER_BYTES + stored_bytes) as u64;
        // Flink's two headers of a compressed buffer are as long as a frame's one.
        self.totals.lz4_bytes += HEADER_BYTES as u64 + lz4_bytes;
    }
}

impl Class {
    fn learn(&mut self, raw_bytes: usize, lz4_bytes: usize, is_free: bool) -> u64 {
        let fade_in = |sum: &mut u32, bytes: usize| *sum = *sum - *sum / 8 + bytes as u32;
        if self.sampled_raw_bytes > 0 {
            let forecast = self.predict(raw_bytes) as usize;
            fade_in(&mut self.missed_bytes, forecast.abs_diff(lz4_bytes));
        }
        fade_in(&mut self.sampled_raw_bytes, raw_bytes);
        fade_in(&mut self.sampled_lz4_bytes, lz4_bytes);
        let pause = if 4 * self.missed_bytes > self.sampled_lz4_bytes {
            (self.raw_bytes / 64).clamp(MIN_UNSAMPLED_MIXED_BYTES, MAX_UNSAMPLED_BYTES)
        } else if is_free && 32 * self.missed_bytes < self.sampled_lz4_bytes {
            // The forecasts hold, and the encoder's next check will bring another sample.
            self.raw_bytes.clamp(MIN_UNSAMPLED_BYTES, MAX_UNSAMPLED_BYTES)
        } else {
            (self.raw_bytes / 4).clamp(MIN_UNSAMPLED_BYTES, MAX_UNSAMPLED_BYTES)
        };
        // Uneven, so that samples do not fall in step with the subpartitions.
        self.due_bytes = self.raw_bytes + pause + pause / 16 * (lz4_bytes as u64 % 8);
        lz4_bytes as u64
    }

    fn predict(&self, raw_bytes: usize) -> u64 {
        raw_bytes as u64 * u64::from(self.sampled_lz4_bytes)
            / u64::from(self.sampled_raw_bytes.max(1))
    }
}

/// Under `none` no frame shrinks, so it is their zeros that tell numbers from text.
fn ratio_class(raw: &[u8], stored_bytes: usize) -> usize {
    let (kept, of) = if stored_bytes < raw.len() {
        (stored_bytes, raw.len())
    } else {
        let probe = &raw[..raw.len().min(PROBED_BYTES)];
        (probe.iter().filter(|&&byte| byte != 0).count(), probe.len())
    };
    kept * RATIO_CLASSES / (of + 1)
}

/// What LZ4 makes of `raw`, which stays as it is unless that shrinks it.
fn plain_lz4_bytes(raw: &[u8]) -> usize {
    let compressed = lz4::compress(raw, &mut vec![0; lz4::bound(raw.len())]);
    compressed.map_or(raw.len(), |bytes| bytes.min(raw.len()))
}

#[cfg(all(test, not(spillway_loom)))]
mod tests {
    use super::{HEADER_BYTES, plain_lz4_bytes};
    use crate::frame::{Codec, Encoder, Target};
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    /// Rows of numbers, the same rows again and again, or noise.
    fn frame(random: &mut SmallRng, kind: u32, bytes: usize) -> Vec<u8> {
        let mut raw = Vec::new();
        while raw.len() + 52 <= bytes {
            let mut row = SmallRng::seed_from_u64(
                random.random_range(0..[1 << 40, 20, 1 << 40][kind as usize]),
            );
            raw.extend(48u32.to_be_bytes());
            for bits in [24, 20, 16, 12, 8, 4] {
                let number: u64 = row.random();
                raw.extend((if kind == 2 { number } else { number >> (64 - bits) }).to_le_bytes());
            }
        }
        raw
    }

    /// As when a hot subpartition has filled frames all along, and the others follow at the end.
    #[test]
    fn a_late_run_of_other_data_is_noticed_under_none() {
        let mut random = SmallRng::seed_from_u64(1);
        let (mut encoder, mut exact) = (Encoder::new(Codec::None, 32 << 10), 0);
        let text = b"quick deposits sleep ".repeat(1 << 10);
        for number in 0..500 {
            let raw = if number < 450 { text.clone() } else { frame(&mut random, 0, 20 << 10) };
            encoder.input()[..raw.len()].copy_from_slice(&raw);
            encoder.encode(Target::Broadcast, raw.len());
            exact += (HEADER_BYTES + plain_lz4_bytes(&raw)) as u64;
        }
        let estimate = encoder.totals().lz4_bytes;
        assert!(10 * estimate.abs_diff(exact) < exact, "{estimate} for {exact}");
    }

    #[test]
    fn the_estimate_is_within_a_tenth_under_each_codec() {
        for codec in [Codec::Auto, Codec::Fast, Codec::Small, Codec::None] {
            for (kinds, bytes) in [(0..1, 1 << 10), (1..2, 30 << 10), (0..3, 30 << 10)] {
                let mut random = SmallRng::seed_from_u64(1);
                let (mut encoder, mut exact) = (Encoder::new(codec, 32 << 10), 0);
                for _ in 0..200 {
                    let kind = random.random_range(kinds.clone());
                    let raw = frame(&mut random, kind, bytes);
                    encoder.input()[..raw.len()].copy_from_slice(&raw);
                    encoder.encode(Target::Broadcast, raw.len());
                    exact += (HEADER_BYTES + plain_lz4_bytes(&raw)) as u64;
                }
                let estimate = encoder.totals().lz4_bytes;
                assert!(
                    10 * estimate.abs_diff(exact) < exact,
                    "{codec:?} {kinds:?}: {estimate} for {exact}"
                );
            }
        }
    }
}
