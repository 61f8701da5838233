//! The ways to store one plane, and the choice among them. `docs/format.md` has the bytes.

use super::planes::MARGIN;
use crate::frame::buffer::{Buffer, at_least, take_byte};
use crate::frame::vector::bits::{packed_bytes, width_of};
use crate::frame::vector::shuffles::SPREAD;
use crate::frame::vector::{MAX_LANES, Vector, half_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Kind {
    /// Each value less the least.
    Range = 0,
    /// The same, but zero stays zero, as for a field that may be null.
    RangeOrZero = 1,
    /// A bit for each row, and the values that are not zero.
    Sparse = 2,
    /// A bit for each row, and the values that differ from the one before.
    Repeats = 3,
    /// The differences between neighbours, as for a counter or a clock.
    Steps = 4,
    /// An earlier column, plus the base.
    Copy = 5,
    /// Several columns, whose values come in few combinations.
    Dictionary = 6,
    /// Several columns, each with one value.
    Constants = 7,
}

/// What each column's bytes start with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Coding {
    pub(super) kind: Kind,
    /// The bits of a value, or one less than the count of columns.
    pub(super) size: u8,
    pub(super) base: u8,
}

const HAS_BASE: u8 = 0x10;

impl Coding {
    /// For values from `least` to `most`. A base that saves no bit is left out.
    #[inline(always)]
    fn spanning(kind: Kind, least: u8, most: u8) -> Self {
        let size = width_of(most.wrapping_sub(least));
        Self { kind, size, base: if size == width_of(most) { 0 } else { least } }
    }

    #[inline(always)]
    fn bytes_for(self, count: usize) -> usize {
        1 + usize::from(self.base != 0) + packed_bytes(count, self.size)
    }

    #[inline(always)]
    pub(super) fn write(self, output: &mut Buffer) {
        let first = (self.kind as u8) << 5 | if self.base == 0 { 0 } else { HAS_BASE } | self.size;
        output.room(2).copy_from_slice(&[first, self.base]);
        output.keep(1 + usize::from(self.base != 0));
    }

    #[inline(always)]
    pub(super) fn read(input: &mut &[u8]) -> Option<Self> {
        use Kind::*;
        let first = take_byte(input)?;
        let kinds = [Range, RangeOrZero, Sparse, Repeats, Steps, Copy, Dictionary, Constants];
        let has_base = first & HAS_BASE != 0;
        let base = if has_base { input.first().copied().unwrap_or(0) } else { 0 };
        input.split_off(..usize::from(has_base))?;
        Some(Self { kind: kinds[usize::from(first >> 5)], size: first & 15, base })
    }
}

/// The smallest way to store a plane.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    coding: Coding,
    pub(super) bytes: usize,
    /// Equal for planes that differ only by a constant.
    pub(super) fingerprint: u32,
}

/// With fewer rows, no other coding saves enough to pay for looking.
pub(super) const MANY_ROWS: usize = 17;

#[inline(always)]
pub(super) fn choose<V: Vector>(plane: &mut [u8], rows: usize) -> Choice {
    if rows < MANY_ROWS {
        let values = V::load(plane, MARGIN);
        let coding = Coding::spanning(Kind::Range, values.least(), values.most());
        return Choice { coding, bytes: coding.bytes_for(rows), fingerprint: 0 };
    }
    // Steps are measured from the first, with 128 for the same, so that they may wrap around.
    let first_step = plane[MARGIN + 1].wrapping_sub(plane[MARGIN]);
    plane[MARGIN - 1] = plane[MARGIN].wrapping_sub(first_step);
    let (zeros, ones, middle) = (V::splat(0), V::splat(u8::MAX), V::splat(128));
    let (mut least, mut most, mut least_below) = (ones, zeros, ones);
    let (mut least_step, mut most_step, mut nonzero, mut changes) = (middle, middle, 0, 0);
    for row in (0..rows).step_by(V::LANES) {
        let (values, inside) = (V::load(plane, MARGIN + row), V::first_lanes(rows - row));
        let steps = values.wrapping_sub(V::load(plane, MARGIN + row - 1));
        (least, most) = (least.min(values), most.max(values));
        least_below = least_below.min(values.wrapping_add(ones));
        nonzero += values.and(inside).nonzero_bits().count_ones() as usize;
        changes += steps.nonzero_bits().count_ones() as usize;
        let steps = steps.wrapping_sub(V::splat(first_step)).and(inside).wrapping_add(middle);
        (least_step, most_step) = (least_step.min(steps), most_step.max(steps));
    }
    let (least, most, below) = (least.least(), most.most(), least_below.least());
    let (least_step, most_step) = (least_step.least(), most_step.most());
    // The first value always counts as a change.
    changes += usize::from(first_step == 0);

    let range = Coding::spanning(Kind::Range, least, most);
    let or_zero = Coding::spanning(Kind::RangeOrZero, below.min(most), most);
    let sparse = Coding::spanning(Kind::Sparse, below.wrapping_add(1), most);
    let repeats = Coding { kind: Kind::Repeats, ..range };
    let base = first_step.wrapping_add(least_step).wrapping_sub(128);
    let steps = Coding { kind: Kind::Steps, size: width_of(most_step - least_step), base };
    let fingerprint = u32::from_le_bytes([first_step, least_step, most_step, changes as u8]);
    let mut best = Choice { coding: range, bytes: range.bytes_for(rows), fingerprint };
    // The last three are slower, so they must save a little more.
    let mut handicap = 0;
    for (coding, bytes, extra) in [
        (or_zero, or_zero.bytes_for(rows), 0),
        (sparse, rows.div_ceil(8) + sparse.bytes_for(nonzero), rows / 32),
        (repeats, rows.div_ceil(8) + repeats.bytes_for(changes), rows / 32),
        (steps, 1 + steps.bytes_for(rows), rows / 16),
    ] {
        if bytes + extra < best.bytes + handicap {
            (best.coding, best.bytes, handicap) = (coding, bytes, extra);
        }
    }
    best
}

/// Writes a plane as [`choose`] left it.
#[inline(always)]
pub(super) fn write<V: Vector>(
    plane: &[u8],
    rows: usize,
    choice: Choice,
    spare: &mut Vec<u8>,
    output: &mut Buffer,
) {
    let Coding { kind, size, base } = choice.coding;
    choice.coding.write(output);
    if kind == Kind::Range {
        return V::pack(&plane[MARGIN..], rows, base, size, output);
    }
    let (spare, bases) = (at_least(spare, rows + MAX_LANES), V::splat(base));
    if kind == Kind::Sparse || kind == Kind::Repeats {
        let (marks, mut count) = (output.room(rows / 8 + 4), 0);
        for row in (0..rows).step_by(V::LANES) {
            let values = V::load(plane, MARGIN + row);
            let mut news = values;
            if kind == Kind::Repeats {
                news = values.wrapping_sub(V::load(plane, MARGIN + row - 1));
            }
            let kept = news.and(V::first_lanes(rows - row)).nonzero_bits()
                | u32::from(kind == Kind::Repeats && row == 0);
            marks[row / 8..][..4].copy_from_slice(&kept.to_le_bytes());
            values.store_marked(kept, spare, count);
            count += kept.count_ones() as usize;
        }
        output.keep(rows.div_ceil(8));
        spare[count..][..8].fill(base);
        return V::pack(spare, count, base, size, output);
    }
    for row in (0..rows).step_by(V::LANES) {
        let values = V::load(plane, MARGIN + row);
        let values = match kind {
            Kind::Steps => values.wrapping_sub(V::load(plane, MARGIN + row - 1)),
            _ => values.max(bases),
        };
        values.wrapping_sub(bases).and(V::first_lanes(rows - row)).store(spare, row);
    }
    if kind == Kind::Steps {
        output.push(plane[MARGIN - 1]);
    }
    V::pack(spare, rows, 0, size, output);
}

/// Reads the values of a coding that needs no other column. `values` holds whole vectors.
#[inline(always)]
pub(super) fn read<V: Vector>(
    Coding { kind, size, base }: Coding,
    input: &mut &[u8],
    rows: usize,
    spare: &mut Vec<u8>,
    values: &mut [u8],
) -> Option<()> {
    if size > 8 {
        return None;
    }
    match kind {
        Kind::Range => V::unpack(input, rows, base, size, values)?,
        Kind::RangeOrZero => {
            V::unpack(input, rows, 0, size, values)?;
            for row in (0..rows).step_by(V::LANES) {
                let codes = V::load(values, row);
                let bases = codes.is_zero().is_zero().and(V::splat(base));
                codes.wrapping_add(bases).store(values, row);
            }
        }
        Kind::Steps => {
            let mut value = take_byte(input)?;
            V::unpack(input, rows, 0, size, values)?;
            for step in &mut values[..rows] {
                value = value.wrapping_add(step.wrapping_add(base));
                *step = value;
            }
        }
        Kind::Sparse | Kind::Repeats => {
            let marks = input.split_off(..rows.div_ceil(8))?;
            let count = marks.iter().map(|marks| marks.count_ones() as usize).sum();
            // A zero comes first, for the rows before any mark.
            let kept = at_least(spare, 1 + count + MAX_LANES);
            kept[0] = 0;
            V::unpack(input, count, base, size, &mut kept[1..])?;
            let (indices, mut used) =
                if kind == Kind::Sparse { (&SPREAD, 1) } else { (&MARKS_SO_FAR, 0) };
            for (&marks, group) in marks.iter().zip(values.as_chunks_mut().0) {
                *group = V::pick(half_at(kept, used), indices[usize::from(marks)]);
                used += marks.count_ones() as usize;
            }
        }
        Kind::Copy | Kind::Dictionary | Kind::Constants => return None,
    }
    Some(())
}

/// For each of eight marks, how many are set up to and including it.
static MARKS_SO_FAR: [u64; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 8 * table.len() {
        let (marks, row) = (index / 8, index % 8);
        table[marks] |= ((marks & ((2 << row) - 1)).count_ones() as u64) << (8 * row);
        index += 1;
    }
    table
};
