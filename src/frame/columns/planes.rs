//! Turns heads into planes, and back. A plane is one byte of every head, so it is the same for
//! numbers of any size, byte order and alignment. Only the columns that vary get one.

use super::layout::Parts;
use crate::frame::buffer::at_least;
use crate::frame::vector::{HALF, MAX_LANES, Vector, half_at};

/// Before a plane's first value, so that a vector can load the value before each.
pub(super) const MARGIN: usize = MAX_LANES;
/// All constant columns share this plane. The encoder drops their bytes there, and the decoder
/// reads zeros.
const CONSTANT: u32 = 0;

#[derive(Default)]
pub(super) struct Planes {
    bytes: Vec<u8>,
    /// Where the plane of each column starts, filled up to whole strips. Each lies within `bytes`.
    starts: Vec<u32>,
    /// The value of each constant column. To the decoder, the other columns are zero here.
    pub(super) constants: Vec<u8>,
    rows: usize,
    /// The margin, and the rows in whole vectors.
    plane_bytes: usize,
    used_bytes: usize,
}

impl Planes {
    /// Makes every column a constant zero.
    #[inline(always)]
    pub(super) fn reset(&mut self, rows: usize, width: usize) {
        self.rows = rows;
        self.plane_bytes = MARGIN + rows.next_multiple_of(MAX_LANES);
        self.used_bytes = self.plane_bytes;
        at_least(&mut self.bytes, self.plane_bytes).fill(0);
        self.starts.clear();
        self.starts.resize(width.next_multiple_of(MAX_LANES), CONSTANT);
        self.constants.clear();
        self.constants.resize(self.starts.len(), 0);
    }

    /// Gives the column a plane, with whatever that held.
    #[inline(always)]
    pub(super) fn add(&mut self, column: usize) -> &mut [u8] {
        let start = self.used_bytes;
        self.starts[column] = start as u32;
        self.used_bytes += self.plane_bytes;
        &mut at_least(&mut self.bytes, self.used_bytes)[start..]
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub(super) fn varies(&self, column: usize) -> bool {
        self.starts[column] != CONSTANT
    }

    #[inline(always)]
    pub(super) fn of(&self, column: usize) -> &[u8] {
        &self.bytes[self.starts[column] as usize..][..self.plane_bytes]
    }

    #[inline(always)]
    pub(super) fn of_mut(&mut self, column: usize) -> &mut [u8] {
        &mut self.bytes[self.starts[column] as usize..][..self.plane_bytes]
    }

    /// Gives `column` the plane of an earlier one, with `offset` added to each value.
    #[inline(always)]
    pub(super) fn add_copy<V: Vector>(&mut self, column: usize, earlier: usize, offset: u8) {
        self.add(column);
        let (from, to) = (self.starts[earlier] as usize, self.starts[column] as usize);
        for at in (MARGIN..MARGIN + self.rows).step_by(V::LANES) {
            V::load(&self.bytes, from + at)
                .wrapping_add(V::splat(offset))
                .store(&mut self.bytes, to + at);
        }
    }

    /// Takes at least one head apart, and sets a bit in `present` for each column that is not all
    /// zeros. A plane's last vector is filled up with its last value.
    #[inline(always)]
    pub(super) fn gather<V: Vector>(&mut self, parts: &Parts, present: &mut [u8]) {
        let &Parts { heads, rows, width, .. } = parts;
        self.reset(rows, width);
        for strip in (0..width).step_by(V::LANES) {
            let (first, inside) = (V::load(heads, strip), V::first_lanes(width - strip));
            let mut changes = V::splat(0);
            let strip_bytes = &heads[strip..][..(rows - 1) * width + V::LANES];
            for row in 1..rows {
                // SAFETY: the slice ends with the last row's vector.
                let bytes =
                    unsafe { strip_bytes.get_unchecked(row * width..row * width + V::LANES) };
                changes = changes.or(V::load(bytes, 0).wrapping_sub(first));
            }
            first.store(&mut self.constants, strip);
            let not_zero = changes.or(first).and(inside).nonzero_bits();
            present[strip / 8..][..4].copy_from_slice(&not_zero.to_le_bytes());
            let mut varying = changes.and(inside).nonzero_bits();
            while varying != 0 {
                self.add(strip + varying.trailing_zeros() as usize);
                varying &= varying - 1;
            }
        }

        let last = (rows - 1) * width;
        for (index, &starts) in self.starts.as_chunks::<HALF>().0.iter().enumerate() {
            if starts == [CONSTANT; HALF] {
                continue;
            }
            let (strip, bytes) = (&heads[index * HALF..][..last + HALF], &mut self.bytes[..]);
            for first in (0..rows).step_by(V::LANES) {
                // SAFETY: the strip has a half at `last`, and the two loops go no further.
                let half = |at| half_at(unsafe { strip.get_unchecked(at..at + HALF) }, 0);
                let (mut tile, high) = ([V::splat(0); HALF], (V::LANES - HALF) * width);
                if first + V::LANES <= rows {
                    for (row, vector) in tile.iter_mut().enumerate() {
                        let at = (first + row) * width;
                        *vector = V::from_halves(half(at), half(at + high));
                    }
                } else {
                    for (row, vector) in tile.iter_mut().enumerate() {
                        let at = (first + row) * width;
                        *vector = V::from_halves(half(at.min(last)), half((at + high).min(last)));
                    }
                }
                for (vector, start) in transpose(tile).into_iter().zip(starts) {
                    let at = start as usize + MARGIN + first;
                    // SAFETY: a plane lies within the bytes, and holds its rows in whole vectors.
                    vector.store(unsafe { bytes.get_unchecked_mut(at..at + V::LANES) }, 0);
                }
            }
        }
    }

    /// Writes the heads. It may change the 15 bytes that follow them, if there are any.
    #[inline(always)]
    pub(super) fn scatter<V: Vector>(&self, width: usize, heads: &mut [u8]) {
        let (bytes, rows) = (&self.bytes[..], self.rows);
        // From the right, since the last strip spills into the start of the next head.
        for index in (0..width.div_ceil(HALF)).rev() {
            let starts = self.starts.as_chunks::<HALF>().0[index];
            let constants = *half_at(&self.constants, index * HALF);
            let strip = &mut heads[index * HALF..];
            if starts == [CONSTANT; HALF] {
                (0..rows).for_each(|row| put(strip, row * width, constants));
                continue;
            }
            let constants = V::from_halves(&constants, &constants);
            for first in (0..rows).step_by(V::LANES) {
                let mut tile = [V::splat(0); HALF];
                for (vector, start) in tile.iter_mut().zip(starts) {
                    let at = start as usize + MARGIN + first;
                    // SAFETY: a plane lies within the bytes, and holds its rows in whole vectors.
                    *vector = V::load(unsafe { bytes.get_unchecked(at..at + V::LANES) }, 0);
                }
                let tile = transpose(tile);
                let mut at = first * width;
                if first + V::LANES <= rows && at + (V::LANES - 1) * width + HALF <= strip.len() {
                    for half in 0..V::LANES / HALF {
                        for vector in tile {
                            // SAFETY: the strip has room for the tile's last row.
                            let room = unsafe { strip.get_unchecked_mut(at..at + HALF) };
                            room.copy_from_slice(&vector.or(constants).half(half));
                            at += width;
                        }
                    }
                } else {
                    let mut edge = [0; HALF * MAX_LANES];
                    for (row, vector) in tile.into_iter().enumerate() {
                        vector.or(constants).store(&mut edge, row * V::LANES);
                    }
                    for row in 0..V::LANES.min(rows - first) {
                        put(strip, at, *half_at(&edge, row % HALF * V::LANES + row / HALF * HALF));
                        at += width;
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn put(strip: &mut [u8], at: usize, half: [u8; HALF]) {
    #[cold]
    fn put_last(room: &mut [u8], half: [u8; HALF]) {
        room.copy_from_slice(&half[..room.len()]);
    }
    match strip.get_mut(at..at + HALF) {
        Some(room) => room.copy_from_slice(&half),
        None => put_last(&mut strip[at..], half),
    }
}

/// Transposes the 16 by 16 bytes in each half of the vectors.
#[inline(always)]
fn transpose<V: Vector>(tile: [V; HALF]) -> [V; HALF] {
    interleave(interleave(interleave(interleave(tile))))
}

#[inline(always)]
fn interleave<V: Vector>(tile: [V; HALF]) -> [V; HALF] {
    let mut next = tile;
    for index in 0..HALF / 2 {
        (next[2 * index], next[2 * index + 1]) = tile[index].zip(tile[index + HALF / 2]);
    }
    next
}
