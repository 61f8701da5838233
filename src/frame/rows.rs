//! The decoder of the rows filter, which files of format 1 use and the column filter replaces.
//!
//! Its input is a preamble, the heads of the records, each XORed with the one before and all packed,
//! and their tails.

use super::{Routine, pack};

const PREFIX_BYTES: usize = 4;
const PREAMBLE_BYTES: usize = 6;

/// The room that filtering `raw_bytes` needs.
pub(super) const fn bound(raw_bytes: usize) -> usize {
    PREAMBLE_BYTES + pack::bound(raw_bytes)
}

/// The length, prefix included, that the row at the start of `bytes` claims.
#[inline]
fn claimed_length(bytes: &[u8]) -> Option<usize> {
    (u32::from_be_bytes(*bytes.first_chunk()?) as usize).checked_add(PREFIX_BYTES)
}

#[derive(Default)]
pub(super) struct Filter {
    heads: Vec<u8>,
    tails: Vec<u8>,
}

impl Filter {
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
