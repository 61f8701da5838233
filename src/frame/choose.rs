//! Picks how to encode frames, by trying the candidates on one frame now and then.
//!
//! The choice rests on sizes and fixed costs, never on a clock, so that equal input gives equal
//! files on every machine.

use super::{Codec, Compressor, Filter, Method, rows};

/// A method with its LZ4 acceleration or zstd level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Recipe {
    pub(super) method: Method,
    pub(super) effort: i32,
    /// For the rows filter.
    pub(super) head_bytes: u16,
}

const fn recipe(method: Method, effort: i32) -> Recipe {
    Recipe { method, effort, head_bytes: 0 }
}

const RAW: Recipe = recipe(Method::RAW, 0);
const PACK: Recipe = recipe(Method::new(Filter::Pack, Compressor::None), 0);
const PLAIN_LZ4: Recipe = recipe(Method::new(Filter::None, Compressor::Lz4), 1);

/// `auto` takes the first of these, the cheapest, that beats plain LZ4 by a clear margin.
const AUTO_LADDER: [Recipe; 5] = [
    PACK,
    recipe(Method::new(Filter::Rows, Compressor::Lz4), 1),
    recipe(Method::new(Filter::Pack, Compressor::Lz4), 16),
    recipe(Method::new(Filter::Pack, Compressor::Lz4), 4),
    recipe(Method::new(Filter::Pack, Compressor::Lz4), 1),
];
const SMALL_CANDIDATES: [Recipe; 3] = [
    recipe(Method::new(Filter::Rows, Compressor::Zstd), 1),
    recipe(Method::new(Filter::Pack, Compressor::Zstd), 1),
    recipe(Method::new(Filter::None, Compressor::Zstd), 3),
];

/// Trials start this many frames apart, and move apart while they agree.
const MIN_INTERVAL: u32 = 16;
const MAX_INTERVAL: u32 = 512;
/// A frame shorter than this says little about those after it.
const MIN_SAMPLE_BYTES: usize = 256;

pub(super) struct Chooser {
    codec: Codec,
    recipe: Recipe,
    /// The last trial's frame: its raw size, and the size that `recipe` gave it.
    sample: (usize, usize),
    frames_since_trial: u32,
    interval: u32,
}

impl Chooser {
    pub(super) fn new(codec: Codec) -> Self {
        Self { codec, recipe: RAW, sample: (0, 0), frames_since_trial: 0, interval: 0 }
    }

    /// The recipe for a frame. `size_with` encodes that frame for a trial.
    pub(super) fn choose(&mut self, raw: &[u8], size_with: impl FnMut(Recipe) -> usize) -> Recipe {
        let raw_bytes = raw.len();
        if self.codec == Codec::None {
            return RAW;
        }
        self.frames_since_trial += 1;
        let better_sample = raw_bytes > 2 * self.sample.0;
        let due = self.frames_since_trial > self.interval;
        if better_sample || (due && raw_bytes >= MIN_SAMPLE_BYTES.min(self.sample.0)) {
            let (recipe, size) = self.trial(raw, size_with);
            let interval = if recipe.method == self.recipe.method { 2 * self.interval } else { 0 };
            // Raw frames show no drift, and trials on what does not compress are quick.
            let longest = if recipe == RAW { MAX_INTERVAL / 8 } else { MAX_INTERVAL };
            self.interval = interval.clamp(MIN_INTERVAL, longest);
            self.frames_since_trial = 0;
            self.recipe = recipe;
            self.sample = (raw_bytes, size);
        }
        self.recipe
    }

    /// Brings the next trial forward when a frame's ratio is far from the last trial's.
    pub(super) fn observe(&mut self, raw_bytes: usize, stored_bytes: usize) {
        let (seen, expected) = (stored_bytes * self.sample.0, self.sample.1 * raw_bytes);
        if 2 * raw_bytes >= self.sample.0 && 4 * seen.abs_diff(expected) > expected {
            self.interval = self.interval.min(MIN_INTERVAL);
        }
    }

    fn trial(&self, raw: &[u8], mut size_with: impl FnMut(Recipe) -> usize) -> (Recipe, usize) {
        let mut attempt = |mut recipe: Recipe| {
            if recipe.method.filter == Filter::Rows {
                let Some(head_bytes) = rows::choose_head_bytes(raw) else {
                    return (RAW, raw.len());
                };
                recipe.head_bytes = head_bytes;
            }
            (recipe, size_with(recipe))
        };
        let smaller = |best, next| std::cmp::min_by_key(best, next, |&(_, size)| size);
        let (best, worthwhile_percent) = match self.codec {
            Codec::None => return (RAW, raw.len()),
            Codec::Fast => (attempt(PACK), 90),
            Codec::Small => {
                (SMALL_CANDIDATES.map(attempt).into_iter().fold((RAW, raw.len()), smaller), 100)
            }
            Codec::Auto => {
                let mut best = attempt(PLAIN_LZ4);
                let goal = best.1 * 9 / 10;
                for recipe in AUTO_LADDER {
                    if best.1 > goal {
                        best = smaller(best, attempt(recipe));
                    }
                }
                (best, 99)
            }
        };
        if 100 * best.1 < worthwhile_percent * raw.len() { best } else { (RAW, raw.len()) }
    }
}
