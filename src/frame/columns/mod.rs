//! The column filter. It cuts each record into a head of fixed width and a tail, and stores each
//! byte of the heads as a column of its own, in as few bits as it varies in. Only the tails need a
//! compressor. `docs/format.md` has the bytes.

mod coding;
#[cfg(any(test, fuzzing))]
pub(crate) mod crosscheck;
mod decode;
mod dictionary;
mod encode;
mod layout;
mod learn;
mod letters;
mod plan;
mod planes;
#[cfg(test)]
mod tests;

pub(super) use decode::{Decompress, Joiner};
pub(super) use encode::Splitter;
pub(super) use letters::{Alphabet, Speller};
pub(super) use plan::Plan;

use super::vector::{Baseline, bits};

/// The encoder reads this far past a frame's bytes. What it finds there changes nothing.
pub(super) const PADDING_BYTES: usize = 128;

impl Plan {
    /// Adds the dictionaries that pay in this frame.
    pub(super) fn add_dictionaries(&mut self, padded: &[u8], splitter: &mut Splitter) {
        self.find_words::<Baseline>(padded, padded.len() - PADDING_BYTES, splitter);
    }

    pub(super) fn tails<'a>(&self, padded: &'a [u8], splitter: &'a mut Splitter) -> &'a [u8] {
        self.layout
            .split::<Baseline>(padded, padded.len() - PADDING_BYTES, &mut splitter.copies)
            .tails
    }
}

/// Lists the bits that are set.
#[inline(always)]
fn list_marks(marks: &[u8], positions: &mut Vec<u16>) {
    positions.clear();
    for at in (0..marks.len()).step_by(8) {
        let mut marked = bits::word_at(marks, at);
        while marked != 0 {
            positions.push((8 * at) as u16 + marked.trailing_zeros() as u16);
            marked &= marked - 1;
        }
    }
}
