//! Writes a frame's heads, column by column.

use super::coding::{self, Choice, Coding, Kind, MANY_ROWS};
use super::dictionary::{self, Dictionary};
use super::layout::{Copies, Parts};
use super::plan::{Plan, Word};
use super::planes::{MARGIN, Planes};
use crate::frame::buffer::Buffer;
use crate::frame::vector::Vector;

const MAX_CONSTANTS: usize = 16;

/// The encoder's scratch memory. Nothing in it carries over from one frame to the next.
#[derive(Default)]
pub(in crate::frame) struct Splitter {
    pub(super) copies: Copies,
    pub(super) heads: HeadWriter,
}

#[derive(Default)]
pub(super) struct HeadWriter {
    pub(super) planes: Planes,
    pub(super) dictionary: Box<Dictionary>,
    /// The columns that are not all zeros, in order.
    pub(super) present: Vec<u16>,
    spare: Vec<u8>,
}

impl Splitter {
    /// Writes all but the tails, and returns those.
    #[inline(always)]
    pub(in crate::frame) fn encode<'a, V: Vector>(
        &'a mut self,
        plan: &Plan,
        padded: &'a [u8],
        raw_bytes: usize,
        output: &mut Buffer,
    ) -> &'a [u8] {
        let parts = plan.layout.split::<V>(padded, raw_bytes, &mut self.copies);
        output.push_number(parts.rows);
        if parts.rows > 0 {
            plan.layout.write(output);
            self.heads.gather::<V>(&parts, output);
            self.heads.write_columns::<V>(&parts, &plan.words, output);
        }
        parts.tails
    }
}

impl HeadWriter {
    /// Makes the planes, and writes a bit for each column that is present.
    #[inline(always)]
    pub(super) fn gather<V: Vector>(&mut self, parts: &Parts, output: &mut Buffer) {
        let marks = output.room(parts.width / 8 + 4);
        self.planes.gather::<V>(parts, marks);
        super::list_marks(&marks[..parts.width.div_ceil(8)], &mut self.present);
        output.keep(parts.width.div_ceil(8));
    }

    #[inline(always)]
    fn write_columns<V: Vector>(&mut self, parts: &Parts, mut words: &[Word], output: &mut Buffer) {
        // The last column with each hash of a fingerprint, plus one.
        let mut seen = [0u16; 64];
        let mut index = 0;
        while let Some(&column) = self.present.get(index) {
            let column = usize::from(column);
            if !self.planes.varies(column) {
                index += self.write_constants(index, output);
                continue;
            }
            let mut written = None;
            while let Some(word) = words.first().filter(|word| word.columns.start <= column) {
                words = &words[1..];
                written = self.write_entries(parts, word, index, output);
            }
            index += written.unwrap_or(1);
            let plane = match written {
                Some(_) => &mut self.dictionary.codes[..],
                None => self.planes.of_mut(column),
            };
            let choice = coding::choose::<V>(plane, parts.rows);
            let plane = match written {
                Some(_) => &self.dictionary.codes[..],
                None if self.write_copy::<V>(column, choice, &mut seen, output) => continue,
                None => self.planes.of(column),
            };
            coding::write::<V>(plane, parts.rows, choice, &mut self.spare, output);
        }
    }

    /// Returns the count of columns written.
    #[inline(always)]
    fn write_constants(&self, index: usize, output: &mut Buffer) -> usize {
        let (room, mut count) = (output.room(1 + MAX_CONSTANTS), 0);
        for &column in self.present[index..].iter().take(MAX_CONSTANTS) {
            if self.planes.varies(column.into()) {
                break;
            }
            count += 1;
            room[count] = self.planes.constants[usize::from(column)];
        }
        room[0] = (Kind::Constants as u8) << 5 | (count - 1) as u8;
        output.keep(1 + count);
        count
    }

    /// Writes the entries of a word, if that pays in this frame. Returns the count of its columns.
    #[inline(always)]
    fn write_entries(
        &mut self,
        parts: &Parts,
        word: &Word,
        index: usize,
        output: &mut Buffer,
    ) -> Option<usize> {
        let inside = |&&column: &&u16| usize::from(column) < word.columns.end;
        let columns = &self.present[index..];
        let columns = &columns[..columns.iter().take_while(inside).count()];
        let start = usize::from(*columns.first()?);
        let plain_bytes = columns.len() + (word.plain_bits * parts.rows).div_ceil(8);
        let most = (plain_bytes / columns.len()).min(parts.rows - 1);
        let entries = self.dictionary.build(parts, start..word.columns.end, most)?;
        if dictionary::bytes_for(parts.rows, columns.len(), entries) >= plain_bytes {
            return None;
        }
        Coding { kind: Kind::Dictionary, size: (columns.len() - 1) as u8, base: entries as u8 }
            .write(output);
        for &column in columns {
            self.dictionary.column(usize::from(column) - start, output.room(entries));
            output.keep(entries);
        }
        Some(columns.len())
    }

    /// Refers to an earlier column that differs by a constant, if it finds one.
    #[inline(always)]
    fn write_copy<V: Vector>(
        &self,
        column: usize,
        choice: Choice,
        seen: &mut [u16; 64],
        output: &mut Buffer,
    ) -> bool {
        let rows = self.planes.rows();
        let values = self.planes.of(column);
        let fingerprint = if rows < MANY_ROWS {
            // Both lengths of a row, say. The first values tell enough.
            (1..4).fold(0, |print, row| {
                print << 8 | u32::from(values[MARGIN + row].wrapping_sub(values[MARGIN]))
            })
        } else {
            choice.fingerprint
        };
        let slot = &mut seen[(fingerprint.wrapping_mul(0x9E37_79B9) >> 26) as usize];
        let earlier = usize::from(std::mem::replace(slot, column as u16 + 1));
        if earlier == 0 || choice.bytes <= 4 {
            return false;
        }
        let others = self.planes.of(earlier - 1);
        let base = values[MARGIN].wrapping_sub(others[MARGIN]);
        for at in (MARGIN..MARGIN + rows).step_by(V::LANES) {
            let expected = V::load(others, at).wrapping_add(V::splat(base));
            if V::load(values, at).wrapping_sub(expected).nonzero_bits() != 0 {
                return false;
            }
        }
        Coding { kind: Kind::Copy, size: 0, base }.write(output);
        output.push_number(column + 1 - earlier);
        true
    }
}
