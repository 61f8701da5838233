//! Numbers the distinct values of a word: up to eight neighbouring columns, such as a short string.

use super::layout::Parts;
use super::planes::MARGIN;
use crate::frame::buffer::at_least;
use crate::frame::vector::MAX_LANES;
use crate::frame::vector::bits::{packed_bytes, width_of, word_at};
use std::ops::Range;

pub(super) const MAX_WORD_BYTES: usize = 8;
const MAX_ENTRIES: usize = 255;
const MAX_SLOTS: usize = 2048;

pub(super) struct Dictionary {
    /// The word of each entry, numbered from one in the order of the rows.
    words: [u64; MAX_ENTRIES + 1],
    /// A hash table of those numbers, with zero for a free slot.
    slots: [u8; MAX_SLOTS],
    /// The plane of each row's entry, numbered from zero.
    pub(super) codes: Vec<u8>,
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { words: [0; MAX_ENTRIES + 1], slots: [0; MAX_SLOTS], codes: Vec::new() }
    }
}

/// About what a word costs as a dictionary.
pub(super) fn bytes_for(rows: usize, columns: usize, entries: usize) -> usize {
    3 + entries * columns + packed_bytes(rows, width_of((entries - 1) as u8))
}

impl Dictionary {
    /// Returns the count of entries, unless there are more than `most`.
    #[inline(never)]
    pub(super) fn build(
        &mut self,
        parts: &Parts,
        word: Range<usize>,
        most: usize,
    ) -> Option<usize> {
        let most = most.min(MAX_ENTRIES);
        // Mostly empty, since a collision costs a mispredicted branch for each of its rows.
        let slot_bits = (32 * most).next_power_of_two().clamp(256, MAX_SLOTS).ilog2();
        let slots = &mut self.slots[..1 << slot_bits];
        slots.fill(0);
        let mask = u64::MAX >> (64 - 8 * word.len());
        let plane = at_least(&mut self.codes, MARGIN + parts.rows + MAX_LANES);
        let (codes, filling) = plane[MARGIN..].split_at_mut(parts.rows);
        let (mut entries, mut at) = (0, word.start);
        for code in &mut *codes {
            let value = word_at(parts.heads, at) & mask;
            let mut slot = (value.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - slot_bits)) as usize;
            loop {
                if slots[slot] == 0 {
                    if entries == most {
                        return None;
                    }
                    entries += 1;
                    (slots[slot], self.words[entries]) = (entries as u8, value);
                    break;
                }
                if self.words[usize::from(slots[slot])] == value {
                    break;
                }
                slot = (slot + 1) & (slots.len() - 1);
            }
            (*code, at) = (slots[slot] - 1, at + parts.width);
        }
        filling.fill(*codes.last()?);
        Some(entries)
    }

    /// Fills `values` with each entry's byte in one column of the word.
    #[inline(always)]
    pub(super) fn column(&self, offset: usize, values: &mut [u8]) {
        for (value, word) in values.iter_mut().zip(&self.words[1..]) {
            *value = (word >> (8 * offset)) as u8;
        }
    }
}
