//! Picks how to encode each frame.
//!
//! A writer learns a plan for each shape of record that it meets, and gives each frame the plan that
//! its first record looks like. Any other frame is simply compressed. The choice rests on sizes and
//! never on a clock, so that it is the same on every machine.

use super::Compressor;
use super::attempts::{Attempts, Recipe};
use super::columns::Plan;
use super::gains::Gains;
use std::sync::Arc;

const MAX_SHAPES: usize = 4;
/// Trials start this many bytes apart, and move apart while they find nothing better.
const MIN_INTERVAL: usize = 1 << 20;
const MAX_INTERVAL: usize = 32 << 20;
/// Records can look alike and still repeat in ways that only a compressor sees. So a frame is also
/// compressed plainly whenever the writer's bytes have grown by an eighth, within these bounds.
const MIN_UNCHECKED_BYTES: usize = 24 << 10;
const MAX_UNCHECKED_BYTES: usize = 4 << 20;
/// A frame whose ratio has drifted counts this many times more on the way to the next trial.
const DRIFT_WEIGHT: usize = 16;
/// LZ4 finds few matches in tails shorter than this, and still takes a third of the time.
const SHORT_TAIL_BYTES: usize = 384;
/// Once a filter has lost, all frames are checked until LZ4 has made this many times the loss of
/// them. A loss that does not come back by then is too rare to matter.
const DOUBT_WEIGHT: usize = 256;
const MAX_DOUBTED_BYTES: usize = 2 << 20;
/// After this many clear wins in a row, checks wait until the bytes have grown by half.
const TRUSTED_WINS: u32 = 4;

/// A way to filter that won a trial.
#[derive(Clone)]
struct Shape {
    /// `None` for bytes that only have many zeros.
    plan: Option<Arc<Plan>>,
    trial: Sizes,
}

#[derive(Clone, Copy, Default)]
struct Sizes {
    raw_bytes: usize,
    stored_bytes: usize,
}

impl Sizes {
    /// Whether the ratio is a quarter above that of `other`. A much shorter frame also pays for
    /// `fixed_bytes` with fewer records.
    fn is_worse_than(self, other: Self, fixed_bytes: usize) -> bool {
        let excused = if 2 * self.raw_bytes > other.raw_bytes { 0 } else { fixed_bytes };
        let stored_bytes = self.stored_bytes.saturating_sub(excused) as u64;
        4 * stored_bytes * other.raw_bytes as u64
            > 5 * other.stored_bytes as u64 * self.raw_bytes as u64
    }
}

impl Shape {
    fn recipe(&self) -> Recipe<'_> {
        self.plan.as_deref().map_or(Recipe::Pack, Recipe::Columns)
    }

    /// Takes the place of `other` too, if their plans have one layout.
    fn absorb(&mut self, other: &Self) -> bool {
        self.plan
            .as_mut()
            .zip(other.plan.as_ref())
            .is_some_and(|(plan, other)| Arc::make_mut(plan).absorb(other))
    }

    fn likeness(&self, raw: &[u8]) -> Option<usize> {
        self.plan.as_ref().map_or(Some(0), |plan| plan.likeness(raw).map(|found| found + 1))
    }
}

/// Which of the shapes a frame looks most like.
fn most_alike<'a>(shapes: impl Iterator<Item = &'a Shape>, raw: &[u8]) -> Option<usize> {
    let found = shapes.enumerate().filter_map(|(index, shape)| Some((shape.likeness(raw)?, index)));
    found.min_by_key(|&(likeness, _)| std::cmp::Reverse(likeness)).map(|(_, index)| index)
}

/// A chooser's shapes at one moment, for another thread.
pub(super) struct Shapes([Option<Shape>; MAX_SHAPES]);

impl Shapes {
    /// `None` if the frame looks like none of them.
    pub(super) fn plan_for(&self, raw: &[u8]) -> Option<Option<Arc<Plan>>> {
        let found = most_alike(self.0.iter().flatten(), raw)?;
        self.0[found].as_ref().map(|shape| shape.plan.clone())
    }
}

/// Counts the bytes up to the next trial.
#[derive(Clone, Default)]
struct Backoff {
    waited: usize,
    interval: usize,
}

impl Backoff {
    fn is_due_after(&mut self, bytes: usize) -> bool {
        self.waited += bytes;
        self.waited > self.interval
    }

    fn restart(&mut self, least: usize) {
        *self = Self { waited: 0, interval: (4 * self.interval).clamp(least, MAX_INTERVAL) };
    }
}

#[derive(Clone, Default)]
pub(super) struct Chooser {
    /// The one that won last comes first.
    shapes: Vec<Shape>,
    /// For the frames that look like one of the shapes, and for the others.
    known: Backoff,
    unknown: Backoff,
    largest_trial_bytes: usize,
    /// The last trial that no filter won.
    plain_trial: Sizes,
    filtered_bytes: usize,
    unchecked_bytes: usize,
    doubted_bytes: usize,
    gains: Gains,
    /// The checks in a row in which a filter saved a third.
    clear_wins: u32,
}

impl Chooser {
    pub(super) fn shapes(&self) -> Shapes {
        Shapes(std::array::from_fn(|index| self.shapes.get(index).cloned()))
    }

    /// Keeps the shapes, and none of the trust in them, since the other's data may differ.
    pub(super) fn for_another_writer(&self) -> Self {
        let interval = self.known.interval.min(MIN_INTERVAL);
        Self {
            shapes: self.shapes.clone(),
            known: Backoff { waited: self.known.waited.min(interval), interval },
            largest_trial_bytes: self.largest_trial_bytes,
            gains: self.gains.clone(),
            ..Self::default()
        }
    }

    /// Makes one or more attempts on the frame.
    pub(super) fn encode(&mut self, frame: &mut Attempts) {
        let raw = frame.raw();
        let found = most_alike(self.shapes.iter(), raw);
        let has_plan = found.is_some_and(|index| self.shapes[index].plan.is_some());
        let backoff = if has_plan { &mut self.known } else { &mut self.unknown };
        if backoff.is_due_after(raw.len()) || raw.len() > 2 * self.largest_trial_bytes {
            backoff.restart(if has_plan { MIN_INTERVAL } else { raw.len().min(MIN_INTERVAL) });
            return self.run_trial(frame, found);
        }
        if found.is_some() && self.doubted_bytes > 0 && self.gains.skips_filter(raw.len()) {
            self.doubted_bytes = self.doubted_bytes.saturating_sub(frame.attempt(Recipe::Plain));
            return;
        }
        let shape = found.map(|index| &self.shapes[index]);
        let stored_bytes = frame.attempt(shape.map_or(Recipe::Plain, Shape::recipe));
        let sizes = Sizes { raw_bytes: raw.len(), stored_bytes };
        let trial = shape.map_or(self.plain_trial, |shape| shape.trial);
        let plan = shape.and_then(|shape| shape.plan.as_deref());
        let is_worse = sizes.is_worse_than(trial, plan.map_or(usize::MAX, Plan::fixed_bytes));
        if is_worse || (!has_plan && trial.is_worse_than(sizes, usize::MAX)) {
            backoff.waited += DRIFT_WEIGHT * raw.len();
        }
        if shape.is_none() {
            return;
        }

        self.filtered_bytes = self.filtered_bytes.saturating_add(raw.len());
        self.unchecked_bytes += raw.len();
        // After clear wins, what has been saved covers all that the next frames could lose.
        let share = if self.clear_wins < TRUSTED_WINS { 8 } else { 2 };
        let most_unchecked =
            (self.filtered_bytes / share).clamp(MIN_UNCHECKED_BYTES, MAX_UNCHECKED_BYTES);
        if is_worse || self.doubted_bytes > 0 || self.unchecked_bytes > most_unchecked {
            // An uneven rest, so that the checks reach every subpartition in turn.
            self.unchecked_bytes = stored_bytes % 8 * (most_unchecked / 32);
            let plain_bytes = frame.attempt(Recipe::Plain);
            self.gains.add(raw.len(), stored_bytes, plain_bytes);
            self.doubt_if_lost(stored_bytes, plain_bytes);
        }
    }

    /// A few bytes, as in a frame of one record, are no reason.
    fn doubt_if_lost(&mut self, filtered_bytes: usize, plain_bytes: usize) {
        let is_clear = 3 * filtered_bytes <= 2 * plain_bytes;
        self.clear_wins = if is_clear { self.clear_wins.saturating_add(1) } else { 0 };
        self.doubted_bytes = self.doubted_bytes.saturating_sub(plain_bytes);
        if filtered_bytes > plain_bytes + plain_bytes / 64 + 32 {
            let doubt = (DOUBT_WEIGHT * (filtered_bytes - plain_bytes)).min(MAX_DOUBTED_BYTES);
            self.doubted_bytes = self.doubted_bytes.max(doubt);
        }
    }

    fn run_trial(&mut self, frame: &mut Attempts, found: Option<usize>) {
        let raw_bytes = frame.raw().len();
        self.largest_trial_bytes = self.largest_trial_bytes.max(raw_bytes);
        let plain_bytes = frame.attempt(Recipe::Plain);
        let old = found.map(|index| self.shapes.remove(index));
        let old_bytes = old.as_ref().map(|old| frame.attempt(old.recipe()));
        if let Some(old_bytes) = old_bytes {
            self.doubt_if_lost(old_bytes, plain_bytes);
        }

        let mut best = find_shape(frame, plain_bytes);
        let new_bytes = best.as_ref().map_or(plain_bytes, |best| best.trial.stored_bytes);
        if let Some((old, stored_bytes)) = old.zip(old_bytes) {
            let is_beaten = stored_bytes > new_bytes + new_bytes / 4;
            if is_beaten && old.plan.is_some() {
                self.known.interval = MIN_INTERVAL;
            }
            // A plan fits the frame that it was learnt from, so a short one has to win clearly.
            if 2 * raw_bytes < old.trial.raw_bytes && !is_beaten {
                best = Some(old);
            } else if stored_bytes < new_bytes {
                best = Some(Shape { trial: Sizes { raw_bytes, stored_bytes }, ..old });
            } else if let Some(best) = &mut best {
                best.absorb(&old);
            }
        }
        match best {
            Some(mut best) => {
                self.shapes.retain(|other| !best.absorb(other));
                self.shapes.truncate(MAX_SHAPES - 1);
                self.shapes.insert(0, best);
                self.known.interval = self.known.interval.max(MIN_INTERVAL);
            }
            None => self.plain_trial = Sizes { raw_bytes, stored_bytes: plain_bytes },
        }
    }
}

/// The filter that does best on this frame, if any beats the compressor alone.
fn find_shape(frame: &mut Attempts, plain_bytes: usize) -> Option<Shape> {
    let raw_bytes = frame.raw().len();
    let shape = |plan, stored_bytes| Shape { plan, trial: Sizes { raw_bytes, stored_bytes } };
    let attempts = Plan::candidates(frame.raw()).into_iter().map(|mut plan| {
        frame.add_dictionaries(&mut plan);
        (frame.attempt(Recipe::Columns(&plan)), plan)
    });
    let plain = Sizes { raw_bytes, stored_bytes: plain_bytes };
    let worthwhile = attempts.filter(|(bytes, plan)| earns_its_time(plan, *bytes, plain));
    let Some((bytes, mut plan)) = worthwhile.min_by_key(|&(bytes, _)| bytes) else {
        let bytes = frame.attempt(Recipe::Pack);
        return (10 * bytes < 9 * plain_bytes).then(|| shape(None, bytes));
    };
    if frame.compressor() == Compressor::Lz4 {
        spare_lz4(frame, &mut plan, bytes, plain_bytes);
        hasten_lz4(frame, &mut plan, bytes, plain_bytes);
    }
    Some(shape(Some(plan.into()), bytes))
}

/// Each column costs a frame some time however few rows that has. So a narrow plan must save a 64th
/// of the bytes, and a plan of 512 columns or more an eighth.
///
/// On records that hardly shrink, a narrow plan is the quicker way: it takes out the few bytes that
/// repeat, and the rest needs no compressor.
fn earns_its_time(plan: &Plan, bytes: usize, plain: Sizes) -> bool {
    let is_quicker = plan.width() <= 64 && hardly_shrinks(plain.raw_bytes, plain.stored_bytes);
    let share = if is_quicker { 0 } else { plan.width().clamp(64, 512) };
    4096 * bytes < (4096 - share) * plain.stored_bytes
}

fn hardly_shrinks(raw_bytes: usize, stored_bytes: usize) -> bool {
    8 * stored_bytes > 7 * raw_bytes
}

/// LZ4 is the slowest step by far, so a clear gain pays for doing without it.
fn spare_lz4(frame: &mut Attempts, plan: &mut Plan, bytes: usize, plain_bytes: usize) {
    let is_clear_gain = |bytes: usize| 4 * bytes < 3 * plain_bytes;
    plan.alphabet = frame.learn_alphabet(plan);
    let spelt_bytes =
        if plan.alphabet.is_some() { frame.attempt(Recipe::Columns(plan)) } else { bytes };
    if spelt_bytes > bytes + if is_clear_gain(spelt_bytes) { bytes / 8 } else { 0 } {
        plan.alphabet = None;
    }
    if is_clear_gain(bytes) {
        // Tails such as the digits of big numbers give a compressor little.
        plan.raw_tail_bytes = usize::MAX;
        let bare_bytes = frame.attempt(Recipe::Columns(plan));
        if 32 * bare_bytes >= 33 * bytes || 7 * bare_bytes >= 8 * spelt_bytes {
            plan.raw_tail_bytes = SHORT_TAIL_BYTES;
        }
    } else if plan.alphabet.is_none() && hardly_shrinks(frame.raw().len(), plain_bytes) {
        plan.has_noisy_tails = true;
        plan.has_noisy_tails = frame.attempt(Recipe::Columns(plan)) <= bytes + bytes / 256;
    }
}

/// Long matches alone save an eighth of LZ4's time, which is worth a 32nd of the bytes as long as
/// the frame stays smaller than under LZ4 alone.
fn hasten_lz4(frame: &mut Attempts, plan: &mut Plan, bytes: usize, plain_bytes: usize) {
    if plan.alphabet.is_none() && !plan.has_noisy_tails && plan.raw_tail_bytes != usize::MAX {
        plan.has_long_matches = true;
        let hasty_bytes = frame.attempt(Recipe::Columns(plan));
        plan.has_long_matches = hasty_bytes <= plain_bytes.min(bytes + bytes / 32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::attempts::Tools;
    use crate::frame::columns::PADDING_BYTES;
    use crate::frame::samples::{FRAME_BYTES, Field, Table, fill};
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    use std::ops::RangeInclusive;

    /// Each tail is 40 to 200 bytes of what `piece` gives.
    fn plan_for_tails_of(mut piece: impl FnMut(&mut SmallRng) -> Vec<u8>) -> Arc<Plan> {
        let mut table = Table::new(&[Field::Number(8); 3], 1);
        let mut random = SmallRng::seed_from_u64(2);
        let mut padded = fill(FRAME_BYTES, || {
            let mut row = table.record();
            let length = row.len() + random.random_range(40..200);
            while row.len() < length {
                row.extend(piece(&mut random));
            }
            row[3] = row.len() as u8 - 4;
            row
        });
        padded.extend([0; PADDING_BYTES]);
        let mut tools = Tools::default();
        let mut frame = Attempts::new(&padded, Compressor::Lz4, &mut tools);
        let plain_bytes = frame.attempt(Recipe::Plain);
        find_shape(&mut frame, plain_bytes).and_then(|shape| shape.plan).unwrap()
    }

    #[test]
    fn only_tails_that_letters_shrink_get_an_alphabet() {
        let plan = |bytes: RangeInclusive<u8>| {
            plan_for_tails_of(|random| vec![random.random_range(bytes.clone())])
        };
        assert!(plan(b'a'..=b'z').alphabet.is_some());
        assert!(plan(0..=255).alphabet.is_none());
    }

    #[test]
    fn a_small_loss_is_soon_forgotten_and_a_large_one_is_not() {
        let checks_after_losing = |lost_bytes: usize| {
            let (mut chooser, mut tools) = (Chooser::default(), Tools::default());
            let mut table = Table::new(&[Field::Number(8); 6], 1);
            let mut is_checked = |chooser: &mut Chooser| {
                let padded = [table.frame(30_000), vec![0; PADDING_BYTES]].concat();
                let mut frame = Attempts::new(&padded, Compressor::Lz4, &mut tools);
                chooser.encode(&mut frame);
                frame.lz4_bytes.is_some()
            };
            (0..100).for_each(|_| _ = is_checked(&mut chooser));
            chooser.doubt_if_lost(500 + lost_bytes, 500);
            (0..100).filter(|_| is_checked(&mut chooser)).count()
        };
        assert!(checks_after_losing(100) < 12);
        assert_eq!(checks_after_losing(10_000), 100);
    }

    #[test]
    fn short_matches_are_passed_over_only_where_they_save_little() {
        let plan = |word_bytes: usize, noise_bytes: usize| {
            plan_for_tails_of(|random| {
                let mut word = SmallRng::seed_from_u64(random.random_range(0..40));
                let noise: Vec<u8> = (0..noise_bytes).map(|_| random.random()).collect();
                (0..word_bytes).map(|_| word.random()).chain(noise).collect()
            })
        };
        assert!(plan(11, 1).has_long_matches);
        assert!(!plan(4, 1).has_long_matches);
    }
}
