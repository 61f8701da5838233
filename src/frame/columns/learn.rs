//! Finds the layout of records from their bytes alone.
//!
//! It walks through a sample of records side by side. Fields of fixed width show as bytes that agree
//! with those of the record before. A gap shows as a place where skipping ahead, by a length in the
//! record or up to a delimiter, makes them agree again.

use super::layout::{Gap, Layout, MAX_WIDTH, PREFIX_BYTES, claimed_length};
use crate::frame::vector::Baseline;
use crate::frame::vector::bits::word_at;

const MAX_RECORDS: usize = 128;
const MIN_RECORDS: usize = 3;
const MAX_GAPS: usize = 128;
const MAX_LANDMARKS: usize = 64;
/// The walk gives up after this many more bytes that disagree than bytes that agree.
const PATIENCE_BYTES: isize = 32;
/// How far into a text the first delimiter may be.
const DELIMITER_REACH: usize = 64;

/// What is left of a record.
#[derive(Clone, Copy)]
struct Rest {
    at: usize,
    end: usize,
}

#[derive(Clone)]
pub(super) struct Sample<'a> {
    raw: &'a [u8],
    records: Vec<Rest>,
}

impl<'a> Sample<'a> {
    pub(super) fn of(raw: &'a [u8]) -> Self {
        let (mut records, mut at) = (Vec::new(), 0);
        while records.len() < MAX_RECORDS
            && let Some(length) = claimed_length(raw, at).filter(|&length| length <= raw.len() - at)
        {
            records.push(Rest { at, end: at + length });
            at += length;
        }
        Self { raw, records }
    }

    /// The bytes among the first `reach` that nearly all records share.
    pub(super) fn landmarks(&self, reach: usize) -> Vec<(u8, u8)> {
        let landmark = |offset: usize| {
            let bytes = || self.records.iter().filter_map(|rest| self.raw.get(rest.at + offset));
            let usual = *bytes().nth(self.records.len() / 2)?;
            let count = bytes().filter(|&&byte| byte == usual).count();
            (8 * count >= 7 * self.records.len()).then_some((offset as u8, usual))
        };
        (0..reach.min(MAX_LANDMARKS)).filter_map(landmark).collect()
    }

    /// One layout whose head ends where the records stop agreeing, and one with no tail if that
    /// leaves them all equally long.
    pub(super) fn layouts(&self) -> Vec<Layout> {
        if self.records.len() < MIN_RECORDS {
            return Vec::new();
        }
        let mut walk = self.clone();
        walk.skip(|_| PREFIX_BYTES);
        let mut layout = Layout { runs: vec![PREFIX_BYTES], gaps: Vec::new() };
        let pairs = self.records.len() as isize - 1;
        // The best place so far to end the head: its gain, count of gaps, and last run.
        let (mut gain, mut best, mut width) = (0, (0, 0, PREFIX_BYTES), PREFIX_BYTES);
        let mut whole = None;
        while width < MAX_WIDTH - 4 {
            let common_rest = walk.common_rest();
            if let Some(rest) =
                common_rest.filter(|rest| whole.is_none() && width + rest <= MAX_WIDTH)
            {
                let mut layout = layout.clone();
                *layout.runs.last_mut().expect("a run") += rest;
                whole = Some(layout);
            }
            if gain < best.0 - PATIENCE_BYTES * pairs || !walk.nearly_all(|rest| rest.at < rest.end)
            {
                break;
            }
            let may_have_gap = common_rest.is_none() && layout.gaps.len() < MAX_GAPS;
            if let Some(gap) = may_have_gap.then(|| walk.find_gap()).flatten() {
                walk.skip(|rest| gap.measure::<Baseline>(self.raw, rest.at, rest.end));
                layout.gaps.push(gap);
                layout.runs.push(0);
                width += 2;
                continue;
            }
            gain += 2 * walk.agreeing_pairs() as isize - pairs;
            walk.skip(|_| 1);
            width += 1;
            let run = layout.runs.last_mut().expect("a run");
            *run += 1;
            best = best.max((gain, layout.gaps.len(), *run));
        }
        let (_, gaps, last_run) = best;
        layout.gaps.truncate(gaps);
        layout.runs.truncate(gaps);
        layout.runs.push(last_run);
        whole.filter(|whole| *whole != layout).into_iter().chain([layout]).collect()
    }

    fn skip(&mut self, bytes: impl Fn(Rest) -> usize) {
        for rest in &mut self.records {
            rest.at = (rest.at + bytes(*rest)).min(rest.end);
        }
    }

    /// An odd record, such as a watermark, must not decide anything.
    fn nearly_all(&self, test: impl Fn(Rest) -> bool) -> bool {
        self.records.iter().filter(|&&rest| !test(rest)).nth(self.records.len() / 16).is_none()
    }

    /// The length of what is left, if all records have the same.
    fn common_rest(&self) -> Option<usize> {
        let length = |rest: &Rest| rest.end - rest.at;
        let mut lengths = self.records.iter().map(length).filter(|&length| length > 0);
        let first = lengths.next().unwrap_or(0);
        lengths.all(|length| length == first).then_some(first)
    }

    fn agreeing_pairs(&self) -> usize {
        let agree = |pair: &&[Rest]| self.raw.get(pair[0].at) == self.raw.get(pair[1].at);
        self.records.windows(2).filter(agree).count()
    }

    /// How many of the eight bytes at two places are equal.
    fn agreement(&self, one: usize, other: usize) -> usize {
        const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        let changes = word_at(self.raw, one) ^ word_at(self.raw, other);
        (((changes & LOW_BITS) + LOW_BITS) | changes | LOW_BITS).count_zeros() as usize
    }

    /// Tenths of a byte in which neighbours agree, among the eight that follow these distances.
    fn agreement_behind(&self, distance: impl Fn(Rest) -> usize) -> usize {
        let mut places = self.records.iter().map(|&rest| rest.at + distance(rest));
        let mut before = places.next().unwrap_or(0);
        let total: usize =
            places.map(|place| self.agreement(std::mem::replace(&mut before, place), place)).sum();
        10 * total / (self.records.len() - 1)
    }

    fn find_gap(&self) -> Option<Gap> {
        let before = |rest: Rest| self.raw[rest.at - 1];
        let first = before(self.records[0]);
        if self.records.iter().all(|&rest| before(rest) == first) {
            return self.find_delimiter();
        }
        if self.starts_string() {
            return Some(Gap::Characters);
        }
        self.find_count().or_else(|| self.find_delimiter())
    }

    /// Whether the byte before counts the characters of a text that differs between records.
    fn starts_string(&self) -> bool {
        let is_string = |rest: Rest| {
            let count = usize::from(self.raw[rest.at - 1] & 0x7f).saturating_sub(1);
            let text = self.raw[..rest.end].get(rest.at..rest.at + count);
            // Later bytes of a wide character, or of the count, may be anything.
            text.is_some_and(|text| {
                (rest.at..).zip(text).all(|(at, &byte)| byte >= b' ' || self.raw[at - 1] >= 0x80)
            })
        };
        let counts = || self.records.iter().map(|rest| self.raw[rest.at - 1]);
        // A letter within a text is no count.
        counts().any(|count| count < b' ')
            && 2 * counts().filter(|&count| count > 2).count() > self.records.len()
            && self.nearly_all(is_string)
            && (self.agreement_behind(|_| 0) < 70
                || self.agreement_behind(|rest| {
                    Gap::Characters.measure::<Baseline>(self.raw, rest.at, rest.end)
                }) > 20)
    }

    /// A length in the byte before, if records with an unusual one line up again behind it.
    fn find_count(&self) -> Option<Gap> {
        let count = |rest: Rest| usize::from(self.raw[rest.at - 1]);
        // The length of the whole record would line up with the next one.
        let is_outer =
            self.nearly_all(|rest| count(rest) >= 12) && self.agreement_behind(|_| 0) >= 40;
        if is_outer || !self.nearly_all(|rest| count(rest) <= rest.end - rest.at + 1) {
            return None;
        }
        let unlike = || self.records.windows(2).filter(|pair| count(pair[0]) != count(pair[1]));
        let behind = |extra: u8, rest: Rest| rest.at + count(rest).saturating_sub(extra.into());
        // Bytes that agree if each skips its own count, less those that do if both skip the same.
        let gain = |extra: u8| -> isize {
            let gain_of = |pair: &[Rest]| {
                let (one, other) = (behind(extra, pair[0]), behind(extra, pair[1]));
                let unmoved = pair[1].at + (one - pair[0].at);
                self.agreement(one, other) as isize - self.agreement(one, unmoved) as isize
            };
            unlike().map(gain_of).sum()
        };
        // Byte arrays, strings, and big integers.
        let (gain, extra) = [0, 1, 4].map(|extra| (gain(extra), extra)).into_iter().max()?;
        (gain > 4 + 3 * unlike().count() as isize / 2).then_some(Gap::Counted(extra))
    }

    /// The first punctuation in a text behind which the records agree, unless they line up anyway.
    fn find_delimiter(&self) -> Option<Gap> {
        let is_text = |rest: Rest| self.raw.get(rest.at).is_some_and(|&byte| byte >= b' ');
        if self.agreeing_pairs() == self.records.len() - 1 || !self.nearly_all(is_text) {
            return None;
        }
        let Rest { at, end } = self.records[0];
        let text = &self.raw[at..end.min(at + DELIMITER_REACH)];
        let mut tried = 0u128;
        for &delimiter in text.iter().take_while(|&&byte| byte >= b' ') {
            if !delimiter.is_ascii_punctuation() || tried >> delimiter & 1 == 1 {
                continue;
            }
            tried |= 1 << delimiter;
            let gap = Gap::Until(delimiter);
            let length = |rest: Rest| gap.measure::<Baseline>(self.raw, rest.at, rest.end);
            if self.nearly_all(|rest| rest.at + length(rest) < rest.end)
                && self.agreement_behind(length) >= 70
            {
                let first = length(self.records[0]);
                return self.records.iter().any(|&rest| length(rest) != first).then_some(gap);
            }
        }
        None
    }
}
