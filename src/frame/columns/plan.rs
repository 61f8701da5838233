//! What the encoder has learnt about one shape of record. Any plan encodes any frame.

use super::coding;
use super::dictionary::{self, MAX_WORD_BYTES};
use super::encode::Splitter;
use super::layout::{Layout, claimed_length, width_of};
use super::learn::Sample;
use super::letters::Alphabet;
use crate::frame::buffer::Buffer;
use crate::frame::vector::Vector;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(in crate::frame) struct Plan {
    pub(super) layout: Layout,
    /// The words that are worth trying as dictionaries, in order.
    pub(super) words: Vec<Word>,
    /// Offsets near a record's start, with the byte that nearly all records have there.
    pub(super) landmarks: Vec<(u8, u8)>,
    /// Tails shorter than this, and than a third of their frame, skip the compressor.
    pub(in crate::frame) raw_tail_bytes: usize,
    /// No tails get the compressor, since it found nothing in those of the trial.
    pub(in crate::frame) has_noisy_tails: bool,
    /// LZ4 passes over matches of four bytes, since those saved little in the tails of the trial.
    pub(in crate::frame) has_long_matches: bool,
    /// With this, the letters compressor takes the place of LZ4.
    pub(in crate::frame) alphabet: Option<Alphabet>,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub(super) columns: Range<usize>,
    /// What a row of these columns costs without a dictionary.
    pub(super) plain_bits: usize,
}

impl Plan {
    /// The plans that are worth trying on this frame, with no dictionaries yet.
    pub(in crate::frame) fn candidates(raw: &[u8]) -> Vec<Self> {
        let sample = Sample::of(raw);
        let plan = |layout: Layout| Self {
            landmarks: sample.landmarks(layout.runs[0]),
            layout,
            words: Vec::new(),
            raw_tail_bytes: 0,
            has_noisy_tails: false,
            has_long_matches: false,
            alphabet: None,
        };
        sample.layouts().into_iter().map(plan).collect()
    }

    /// How many landmarks the frame's first record has, or `None` if it lacks a quarter of them.
    pub(in crate::frame) fn likeness(&self, raw: &[u8]) -> Option<usize> {
        claimed_length(raw, 0).filter(|&length| length <= raw.len())?;
        let is_there = |&&(at, byte): &&(u8, u8)| raw.get(usize::from(at)) == Some(&byte);
        let found = self.landmarks.iter().filter(is_there).count();
        (4 * found >= 3 * self.landmarks.len()).then_some(found)
    }

    /// About the most that a frame spends on describing its columns.
    pub(in crate::frame) fn fixed_bytes(&self) -> usize {
        2 * self.width()
    }

    /// How many columns a head has.
    pub(in crate::frame) fn width(&self) -> usize {
        width_of(&self.layout.runs)
    }

    /// If the layouts are equal, keeps only the landmarks that both have. The others were chance,
    /// such as the one key that a subpartition gets.
    pub(in crate::frame) fn absorb(&mut self, other: &Self) -> bool {
        let is_equal = self.layout == other.layout;
        if is_equal {
            self.landmarks.retain(|landmark| other.landmarks.contains(landmark));
        }
        is_equal
    }

    /// Picks the words whose dictionaries save most in this frame.
    pub(super) fn find_words<V: Vector>(
        &mut self,
        padded: &[u8],
        raw_bytes: usize,
        splitter: &mut Splitter,
    ) {
        let parts = self.layout.split::<V>(padded, raw_bytes, &mut splitter.copies);
        let (heads, rows) = (&mut splitter.heads, parts.rows);
        if rows < 2 {
            return;
        }
        heads.gather::<V>(&parts, &mut Buffer::default());
        let planes = &mut heads.planes;
        let costs: Vec<(usize, usize)> = (heads.present.iter().map(|&column| usize::from(column)))
            .map(|column| {
                let varies = planes.varies(column);
                (
                    column,
                    if varies { coding::choose::<V>(planes.of_mut(column), rows).bytes } else { 0 },
                )
            })
            .collect();

        // For the columns from each on: the most bytes saved, and how many the first word takes.
        let mut best = vec![(0, 0); costs.len() + 1];
        for first in (0..costs.len()).rev() {
            best[first] = (best[first + 1].0, 0);
            let (start, mut plain_bytes) = (costs[first].0, 0);
            let near =
                costs[first..].iter().take_while(|&&(column, _)| column < start + MAX_WORD_BYTES);
            for (count, &(column, cost)) in (1..).zip(near).filter(|_| costs[first].1 > 0) {
                plain_bytes += cost;
                if cost == 0 {
                    continue;
                }
                let Some(entries) = heads.dictionary.build(&parts, start..column + 1, 2 * rows / 3)
                else {
                    break;
                };
                // A dictionary takes time, so it must save two bits for each row.
                let bytes = dictionary::bytes_for(rows, count, entries) + rows / 4;
                if plain_bytes > bytes {
                    best[first] =
                        best[first].max((plain_bytes - bytes + best[first + count].0, count));
                }
            }
        }

        let mut first = 0;
        while first < costs.len() {
            let word = &costs[first..][..best[first].1];
            if let Some(&(last, _)) = word.last() {
                let plain_bytes: usize = word.iter().map(|&(_, cost)| cost.saturating_sub(1)).sum();
                self.words.push(Word {
                    columns: word[0].0..last + 1,
                    plain_bits: 8 * plain_bytes / rows,
                });
            }
            first += word.len().max(1);
        }
    }
}
