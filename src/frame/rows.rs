//! The rows filter, for frames of records that each start with a four-byte, big-endian length.
//!
//! The first bytes of a row, its head, hold fields of fixed width, which differ from the previous
//! row's in few bytes. Heads are XORed with their predecessors and packed, at a tenth of LZ4's cost.
//! Only the tails, where strings are, need a compressor. Whatever does not parse counts as tail, so
//! the filter is right for any bytes.
//!
//! Its output is a preamble, the packed heads, and the tails.

use super::pack::{self, Routine};

const PREFIX_BYTES: usize = 4;
const PREAMBLE_BYTES: usize = 6;
/// Longer heads would leave a frame too few rows to compare.
const MAX_HEAD_BYTES: usize = 1 << 10;

/// The room that filtering `raw_bytes` needs.
pub(super) const fn bound(raw_bytes: usize) -> usize {
    PREAMBLE_BYTES + pack::bound(raw_bytes)
}

/// The length, prefix included, that the row at the start of `bytes` claims.
#[inline]
fn claimed_length(bytes: &[u8]) -> Option<usize> {
    (u32::from_be_bytes(*bytes.first_chunk()?) as usize).checked_add(PREFIX_BYTES)
}

/// The whole rows that `raw` starts with, up to the first that is shorter than `min_bytes`.
fn rows_of(mut raw: &[u8], min_bytes: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = claimed_length(raw).filter(|&length| length >= min_bytes)?;
        raw.split_off(..length)
    })
}

/// The head length that suits these rows, or `None` if they are not worth filtering.
pub(super) fn choose_head_bytes(raw: &[u8]) -> Option<u16> {
    let sample: Vec<_> = rows_of(raw, 0).take(64).collect();
    let pairs = sample.len().checked_sub(1).filter(|&pairs| pairs >= 3)? as i32;
    // The median, so that an odd short record, such as a watermark, does not set the length.
    let mut lengths: Vec<_> = sample.iter().map(|row| row.len()).collect();
    let typical = *lengths.select_nth_unstable(sample.len() / 2).1;

    // A column belongs in the head if it repeats in about half of the rows.
    let (mut gain, mut best) = (0, (0, 0));
    for column in 0..typical.min(MAX_HEAD_BYTES) {
        let repeats = |pair: &&[&[u8]]| {
            pair[0].get(column).is_some_and(|byte| pair[1].get(column) == Some(byte))
        };
        gain += 2 * sample.windows(2).filter(repeats).count() as i32 - pairs;
        best = best.max((gain, column + 1));
    }
    // The filter stops at the first row that is shorter than a head.
    let shortest = lengths.into_iter().filter(|&length| 2 * length > best.1).min()?;
    Some(best.1.min(shortest) as u16)
        .filter(|&bytes| best.0 > 0 && usize::from(bytes) >= PREFIX_BYTES)
}

#[derive(Default)]
pub(super) struct Filter {
    heads: Vec<u8>,
    tails: Vec<u8>,
    deltas: Vec<u8>,
}

impl Filter {
    /// Writes the preamble and the packed heads, and returns their length and the tails. The
    /// output is void if that length does not fit 16 bits.
    pub(super) fn split<'a>(
        &'a mut self,
        raw: &'a [u8],
        head_bytes: usize,
        output: &mut [u8],
    ) -> (usize, &'a [u8]) {
        let is_all_head = |row: &[u8]| claimed_length(row) == Some(head_bytes);
        let (heads, tails) = if raw.chunks_exact(head_bytes).all(is_all_head) {
            raw.split_at(raw.len() - raw.len() % head_bytes)
        } else {
            self.heads.clear();
            self.tails.clear();
            for row in rows_of(raw, head_bytes) {
                self.heads.extend_from_slice(&row[..head_bytes]);
                self.tails.extend_from_slice(&row[head_bytes..]);
            }
            self.tails.extend_from_slice(&raw[self.heads.len() + self.tails.len()..]);
            (&self.heads[..], &self.tails[..])
        };

        let (first, others) = heads.split_at(head_bytes.min(heads.len()));
        self.deltas.clear();
        self.deltas.extend_from_slice(first);
        self.deltas.extend(others.iter().zip(heads).map(|(byte, above)| byte ^ above));
        let packed_bytes = Routine::best().pack(&self.deltas, &mut output[PREAMBLE_BYTES..]);

        output[..2].copy_from_slice(&(head_bytes as u16).to_le_bytes());
        output[2..4].copy_from_slice(&((heads.len() / head_bytes) as u16).to_le_bytes());
        output[4..6].copy_from_slice(&(packed_bytes as u16).to_le_bytes());
        (PREAMBLE_BYTES + packed_bytes, tails)
    }

    /// Fills `output` from a filtered frame. `decode_tails` must fill its second argument exactly.
    pub(super) fn join(
        &mut self,
        filtered: &[u8],
        output: &mut [u8],
        decode_tails: impl FnOnce(&[u8], &mut [u8]) -> bool,
    ) -> Option<()> {
        let (preamble, rest) = filtered.split_first_chunk::<PREAMBLE_BYTES>()?;
        let [head_bytes, rows, packed_bytes] =
            [0, 2, 4].map(|at| usize::from(u16::from_le_bytes([preamble[at], preamble[at + 1]])));
        let (packed, stored_tails) = rest.split_at_checked(packed_bytes)?;
        let tail_bytes =
            output.len().checked_sub(rows * head_bytes).filter(|_| head_bytes >= PREFIX_BYTES)?;
        if tail_bytes == 0 {
            return restore_heads(packed, head_bytes, output).filter(|()| stored_tails.is_empty());
        }

        let heads = with_length(&mut self.heads, rows * head_bytes);
        restore_heads(packed, head_bytes, heads)?;
        let tails = with_length(&mut self.tails, tail_bytes);
        decode_tails(stored_tails, tails).then_some(())?;
        let (mut tails, mut output) = (&*tails, output);
        for head in heads.chunks_exact(head_bytes) {
            let tail = tails.split_off(..claimed_length(head)?.checked_sub(head_bytes)?)?;
            output.split_off_mut(..head_bytes)?.copy_from_slice(head);
            output.split_off_mut(..tail.len())?.copy_from_slice(tail);
        }
        output.copy_from_slice(tails);
        Some(())
    }
}

fn with_length(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    buffer.resize(length.max(buffer.len()), 0);
    &mut buffer[..length]
}

fn restore_heads(packed: &[u8], head_bytes: usize, heads: &mut [u8]) -> Option<()> {
    Routine::best().unpack(packed, heads).then_some(())?;
    // Sixteen columns at a time, down all rows, so that the running XOR stays in registers.
    for column in (0..head_bytes).step_by(16) {
        let width = (head_bytes - column).min(16);
        let mask = u128::MAX >> (8 * (16 - width));
        let (mut above, mut at) = (0, column);
        while let Some(bytes) = heads.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
            above = (above & mask) ^ u128::from_le_bytes(*bytes);
            *bytes = above.to_le_bytes();
            at += head_bytes;
        }
        for row in (at..heads.len()).step_by(head_bytes).filter(|&row| row >= head_bytes) {
            (row..row + width).for_each(|index| heads[index] ^= heads[index - head_bytes]);
        }
    }
    Some(())
}
