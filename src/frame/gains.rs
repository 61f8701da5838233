//! What the filters have saved lately against the compressor alone, by the length of the frame.
//!
//! A filter describes its columns in each frame, so it can win on long frames of some data and lose
//! on short ones. Trying both ways on all of those would double their cost.

/// Two classes for each doubling, from 256 bytes on.
const CLASSES: usize = 16;
/// A class is judged once it has had this many checks.
const MIN_CHECKS: u8 = 8;
/// One frame in so many is filtered anyway, since the data may change. A prime, so that the retries
/// do not fall in step with the subpartitions.
const RETRY_FRAMES: u8 = 17;

#[derive(Clone, Default)]
pub(super) struct Gains([Class; CLASSES]);

#[derive(Clone, Copy, Default)]
struct Class {
    /// Sums over the checks, in which the older ones fade. A loss saves nothing.
    saved_bytes: u32,
    plain_bytes: u32,
    checks: u8,
    skipped_frames: u8,
}

impl Gains {
    pub(super) fn add(&mut self, raw_bytes: usize, filtered_bytes: usize, plain_bytes: usize) {
        let class = self.class_of(raw_bytes);
        let fade_in = |sum: &mut u32, bytes: usize| *sum = *sum - *sum / 16 + bytes as u32;
        fade_in(&mut class.saved_bytes, plain_bytes.saturating_sub(filtered_bytes));
        fade_in(&mut class.plain_bytes, plain_bytes);
        class.checks = class.checks.saturating_add(1);
    }

    /// Whether to skip the filter for a frame that gets the compressor in any case. A second attempt
    /// has to save a 32nd of the bytes.
    pub(super) fn skips_filter(&mut self, raw_bytes: usize) -> bool {
        let class = self.class_of(raw_bytes);
        class.skipped_frames = (class.skipped_frames + 1) % RETRY_FRAMES;
        class.checks >= MIN_CHECKS
            && class.skipped_frames != 0
            && 32 * class.saved_bytes < class.plain_bytes
    }

    fn class_of(&mut self, raw_bytes: usize) -> &mut Class {
        let half_doublings = (raw_bytes as u64).pow(2).max(1).ilog2() as usize;
        &mut self.0[half_doublings.saturating_sub(16).min(CLASSES - 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skipped_of_170(gains: &mut Gains, raw_bytes: usize) -> usize {
        (0..170).filter(|_| gains.skips_filter(raw_bytes)).count()
    }

    #[test]
    fn only_lengths_at_which_the_filter_saves_little_are_skipped_and_one_clear_win_ends_that() {
        let gains = &mut Gains::default();
        gains.add(800, 440, 400);
        assert_eq!(skipped_of_170(gains, 800), 0, "one check tells too little");
        for check in 0..20 {
            gains.add(800, [440, 395][check % 2], 400);
            gains.add(3000, 800, 1000);
            // As when every second subpartition has other data.
            gains.add(30_000, [9000, 2000][check % 2], 4000);
        }
        let skipped = [0, 800, 3000, 30_000, 65_520].map(|bytes| skipped_of_170(gains, bytes));
        assert_eq!(skipped, [0, 160, 0, 0, 0]);

        gains.add(800, 200, 400);
        assert_eq!(skipped_of_170(gains, 800), 0);
    }
}
