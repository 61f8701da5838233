//! Packs bytes that use only their low bits, eight at a time in one register.

use crate::frame::buffer::Buffer;

const EACH_BYTE: u64 = u64::MAX / 0xFF;
const EVEN_BYTES: u64 = 0x00FF_00FF_00FF_00FF;
const EVEN_PAIRS: u64 = 0x0000_FFFF_0000_FFFF;

/// The bits that values up to `most` need.
#[inline(always)]
pub(in crate::frame) fn width_of(most: u8) -> u8 {
    (u8::BITS - most.leading_zeros()) as u8
}

#[inline(always)]
pub(in crate::frame) fn packed_bytes(count: usize, width: u8) -> usize {
    (count * usize::from(width)).div_ceil(8)
}

/// Writes `count` values, each less `base`. Those that fill up the last eight must be in range too.
#[inline(always)]
pub(in crate::frame) fn pack(
    values: &[u8],
    count: usize,
    base: u8,
    width: u8,
    output: &mut Buffer,
) {
    let groups = values[..count.next_multiple_of(8)].as_chunks::<8>().0;
    let room = output.room(8 * groups.len());
    if (base, width) == (0, 8) {
        room.copy_from_slice(groups.as_flattened());
        return output.keep(count);
    }
    let (bases, step) = (EACH_BYTE * u64::from(base), usize::from(width));
    for (index, group) in groups.iter().enumerate() {
        let mut bits = u64::from_le_bytes(*group) - bases;
        bits = bits & EVEN_BYTES | (bits & !EVEN_BYTES) >> (8 - width);
        bits = bits & EVEN_PAIRS | (bits & !EVEN_PAIRS) >> (16 - 2 * width);
        bits = bits & 0xFFFF_FFFF | (bits >> 32) << (4 * width);
        room[index * step..][..8].copy_from_slice(&bits.to_le_bytes());
    }
    output.keep(packed_bytes(count, width));
}

/// Reads `count` values of at most eight bits, adds `base`, and fills up the last eight with junk.
#[inline(always)]
pub(in crate::frame) fn unpack(
    input: &mut &[u8],
    count: usize,
    base: u8,
    width: u8,
    values: &mut [u8],
) -> Option<()> {
    let packed = *input;
    let exact = input.split_off(..packed_bytes(count, width))?;
    if (base, width) == (0, 8) {
        values[..count].copy_from_slice(exact);
        return Some(());
    }
    let (bases, step) = (EACH_BYTE * u64::from(base), usize::from(width));
    let low = |bits: u8| (1u64 << bits) - 1;
    let (fours, pairs, ones) =
        (low(4 * width), low(2 * width) * 0x1_0000_0001, low(width) * 0x1_0001_0001_0001);
    let groups = values[..count.next_multiple_of(8)].as_chunks_mut::<8>().0;
    for (index, group) in groups.iter_mut().enumerate() {
        let mut bits = word_at(packed, index * step);
        bits = bits & fours | (bits >> (4 * width) & fours) << 32;
        bits = bits & pairs | (bits >> (2 * width) & pairs) << 16;
        bits = bits & ones | (bits >> width & ones) << 8;
        // No value that the encoder wrote carries into the next.
        *group = bits.wrapping_add(bases).to_le_bytes();
    }
    Some(())
}

/// Eight bytes, with zeros for those past the end.
#[inline(always)]
pub(in crate::frame) fn word_at(bytes: &[u8], at: usize) -> u64 {
    #[cold]
    fn last_word(bytes: &[u8], at: usize) -> u64 {
        bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match bytes.get(at..at + 8) {
        Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
        None => last_word(bytes, at),
    }
}
