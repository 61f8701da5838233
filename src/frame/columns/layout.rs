//! Takes records apart into heads, which all have one width, and tails.
//!
//! A record starts with a four-byte, big-endian length. Its head is one or more runs of fixed width.
//! Between two runs lies a gap, such as a string: its bytes join the tails, and its length the head.
//! Any record can be taken apart by any layout. One that fits badly only costs bytes.

use crate::frame::buffer::{Buffer, at_least, copy_in_steps, copy_loosely, take_number};
use crate::frame::vector::{MAX_LANES, Vector};

pub(super) const PREFIX_BYTES: usize = 4;
pub(super) const GAP_LENGTH_BYTES: usize = 2;
/// The widest head.
pub(super) const MAX_WIDTH: usize = 4 << 10;
/// Most strings at a record's end take one step to copy.
const STEP: usize = 64;
/// So do most gaps, and the runs between them.
const SHORT_STEP: usize = 32;

/// How the encoder finds the end of a gap. The decoder needs only the length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// The byte before the gap is its length plus this.
    Counted(u8),
    /// As Flink writes a string: its characters plus one, then each, all in groups of seven bits.
    Characters,
    /// Up to this byte.
    Until(u8),
}

impl Gap {
    /// The length of the gap at `at`, in a record that ends at `end`.
    #[inline(always)]
    pub(super) fn measure<V: Vector>(self, raw: &[u8], at: usize, end: usize) -> usize {
        let mut next = at;
        match self {
            Self::Counted(extra) => next += usize::from(raw[at - 1].saturating_sub(extra)),
            Self::Characters => {
                let mut left = usize::from(raw[at - 1] & 0x7f);
                if raw[at - 1] >= 0x80 && at < end {
                    left |= usize::from(raw[at] & 0x7f) << 7;
                    next += 1;
                }
                left = left.saturating_sub(1);
                // Each character takes at least one byte, so that many can always be passed.
                loop {
                    let step = left.min(V::LANES);
                    let continued = V::load_or_zeros(raw, next).and(V::splat(0x80)).nonzero_bits();
                    left -= step - (u64::from(continued) & ((1 << step) - 1)).count_ones() as usize;
                    next += step;
                    if left == 0 || next >= end {
                        break;
                    }
                }
            }
            Self::Until(delimiter) => {
                // Two vectors at a time, so that few texts need a second turn.
                while next < end {
                    let found = find::<V>(delimiter, raw, next)
                        | find::<V>(delimiter, raw, next + V::LANES) << V::LANES;
                    if found != 0 {
                        next += found.trailing_zeros() as usize;
                        break;
                    }
                    next += 2 * V::LANES;
                }
            }
        }
        next.min(end) - at
    }
}

/// A bit for each lane from `at` that holds `byte`.
#[inline(always)]
fn find<V: Vector>(byte: u8, raw: &[u8], at: usize) -> u64 {
    V::load_or_zeros(raw, at).wrapping_sub(V::splat(byte)).is_zero().nonzero_bits().into()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    /// The length of each run. The first includes the record's length.
    pub(super) runs: Vec<usize>,
    /// One fewer than the runs.
    pub(super) gaps: Vec<Gap>,
}

/// The length, prefix included, that the record at `at` claims.
#[inline(always)]
pub(super) fn claimed_length(bytes: &[u8], at: usize) -> Option<usize> {
    let prefix = bytes.get(at..at + PREFIX_BYTES)?.try_into().ok()?;
    (u32::from_be_bytes(prefix) as usize).checked_add(PREFIX_BYTES)
}

/// The width of a head.
pub(super) fn width_of(runs: &[usize]) -> usize {
    runs.iter().map(|run| run + GAP_LENGTH_BYTES).sum::<usize>() - GAP_LENGTH_BYTES
}

/// Short records are padded, so heads can outgrow their frame. This bounds the memory for them.
pub(super) fn max_rows(raw_bytes: usize, width: usize) -> usize {
    (2 * raw_bytes / width).min(raw_bytes / PREFIX_BYTES)
}

/// A frame's heads, back to back and followed by a vector's worth of other bytes, and its tails.
pub(super) struct Parts<'a> {
    pub(super) heads: &'a [u8],
    pub(super) rows: usize,
    pub(super) width: usize,
    pub(super) tails: &'a [u8],
}

#[derive(Default)]
pub(super) struct Copies {
    heads: Vec<u8>,
    tails: Vec<u8>,
}

impl Layout {
    pub(super) fn write(&self, output: &mut Buffer) {
        output.push_number(self.runs.len());
        self.runs.iter().for_each(|&run| output.push_number(run));
    }

    /// `padded` is the frame's `raw_bytes`, and then at least a step's worth.
    #[inline(always)]
    pub(super) fn split<'a, V: Vector>(
        &self,
        padded: &'a [u8],
        raw_bytes: usize,
        copies: &'a mut Copies,
    ) -> Parts<'a> {
        let (raw, width) = (&padded[..raw_bytes], width_of(&self.runs));
        let rows = raw_bytes / width;
        if self.gaps.is_empty()
            && (0..rows).all(|row| claimed_length(raw, row * width) == Some(width))
        {
            return Parts { heads: padded, rows, width, tails: &raw[rows * width..] };
        }

        assert!(padded.len() >= raw_bytes + STEP);
        let tails = at_least(&mut copies.tails, raw_bytes + STEP);
        let (mut at, mut rows, mut tail_bytes) = (0, 0, 0);
        let most_rows = max_rows(raw_bytes, width);
        while rows < most_rows
            && let Some(length) = claimed_length(raw, at).filter(|&length| length <= raw_bytes - at)
        {
            let (start, end) = (rows * width, at + length);
            let heads = at_least(&mut copies.heads, start + width + STEP);
            let (mut column, first_tail) = (start, tail_bytes);
            for (index, &run) in self.runs.iter().enumerate() {
                let present = run.min(end - at);
                // SAFETY: the bytes lie within the frame, the run within the head, and a step follows each.
                unsafe { copy_in_steps::<SHORT_STEP>((padded, at), (heads, column), present) };
                if present < run {
                    pad(heads, column + present..column + run, width);
                }
                (at, column) = (at + present, column + run);
                let Some(gap) = self.gaps.get(index) else { break };
                let bytes = gap.measure::<V>(padded, at, end);
                heads[column..column + GAP_LENGTH_BYTES]
                    .copy_from_slice(&(bytes as u16).to_le_bytes());
                // SAFETY: the gap lies within the frame, and the tails are no longer than that is.
                unsafe { copy_in_steps::<SHORT_STEP>((padded, at), (tails, tail_bytes), bytes) };
                (at, column, tail_bytes) =
                    (at + bytes, column + GAP_LENGTH_BYTES, tail_bytes + bytes);
            }
            // What the gaps add to the length is in the head already.
            let prefix = (length - (tail_bytes - first_tail) - PREFIX_BYTES) as u32;
            heads[start..start + PREFIX_BYTES].copy_from_slice(&prefix.to_be_bytes());
            // SAFETY: as for a gap.
            unsafe { copy_in_steps::<STEP>((padded, at), (tails, tail_bytes), end - at) };
            (at, rows, tail_bytes) = (end, rows + 1, tail_bytes + end - at);
        }
        tails[tail_bytes..][..raw_bytes - at].copy_from_slice(&raw[at..]);
        let heads = at_least(&mut copies.heads, rows * width + MAX_LANES);
        Parts { heads, rows, width, tails: &tails[..tail_bytes + raw_bytes - at] }
    }
}

/// Fills what a short record lacks from the row above, so that no column gets a new value.
#[cold]
fn pad(heads: &mut [u8], missing: std::ops::Range<usize>, width: usize) {
    match missing.start.checked_sub(width) {
        Some(above) => heads.copy_within(above..missing.end - width, missing.start),
        None => heads[missing].fill(0),
    }
}

/// Reads the lengths of the runs, and returns the width of a head.
pub(super) fn read_runs(input: &mut &[u8], runs: &mut Vec<usize>) -> Option<usize> {
    runs.clear();
    for _ in 0..take_number(input).filter(|&count| count <= MAX_WIDTH / GAP_LENGTH_BYTES)? {
        runs.push(take_number(input)?);
    }
    (*runs.first()? >= PREFIX_BYTES).then(|| width_of(runs)).filter(|&width| width <= MAX_WIDTH)
}

/// Puts the records together again. They must fill `output`, and use exactly `tail_bytes`.
#[inline(always)]
pub(super) fn join(
    runs: &[usize],
    parts: &Parts,
    tail_bytes: usize,
    output: &mut [u8],
) -> Option<()> {
    let &Parts { heads, rows, width, tails } = parts;
    let (&last_run, other_runs) = runs.split_last()?;
    let (mut at, mut used) = (0, 0);
    for row in 0..rows {
        let (start, mut column) = (at, row * width);
        let mut left = claimed_length(heads, column).filter(|&length| length <= output.len())?;
        for &run in other_runs {
            let present = run.min(left);
            copy_loosely::<SHORT_STEP>((heads, column), (output, at), present)?;
            (at, column, left) = (at + present, column + run, left - present);
            let bytes = usize::from(u16::from_le_bytes(*heads[column..].first_chunk()?));
            copy_loosely::<SHORT_STEP>((tails, used), (output, at), bytes)?;
            (at, column, used) = (at + bytes, column + GAP_LENGTH_BYTES, used + bytes);
        }
        let present = last_run.min(left);
        copy_loosely::<STEP>((heads, column), (output, at), present)?;
        (at, left) = (at + present, left - present);
        copy_loosely::<STEP>((tails, used), (output, at), left)?;
        (at, used) = (at + left, used + left);
        let prefix = (at - start - PREFIX_BYTES) as u32;
        output[start..][..PREFIX_BYTES].copy_from_slice(&prefix.to_be_bytes());
    }
    let rest = tails.get(used..tail_bytes).filter(|rest| rest.len() == output.len() - at)?;
    output[at..].copy_from_slice(rest);
    Some(())
}
