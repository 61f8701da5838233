//! The pack codec on x86-64. AVX2 has no routine: it cannot shuffle across a whole vector, and
//! measures no faster than SSSE3.

use super::shuffles::{GATHER, SPREAD, literals_before};
use super::{Block, Mask, Routine, pack_blocks, unpack_blocks};
use std::arch::x86_64::*;

pub(super) fn available() -> impl Iterator<Item = Routine> {
    let ssse3 = is_x86_feature_detected!("ssse3") && is_x86_feature_detected!("popcnt");
    let vbmi2 = ssse3
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vbmi2");
    let routine = |name, pack, unpack| Routine { name, pack, unpack };
    [
        ssse3.then_some(routine("ssse3", pack_ssse3, unpack_ssse3)),
        vbmi2.then_some(routine("avx512-vbmi2", pack_vbmi2, unpack_vbmi2)),
    ]
    .into_iter()
    .flatten()
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
fn pack_vbmi2(blocks: &[Block], masks: &mut [Mask], literals: &mut [u8]) -> usize {
    pack_blocks(blocks, masks, literals, |block, room| {
        // SAFETY: the block holds the 64 bytes loaded.
        let bytes = unsafe { _mm512_loadu_si512(block.as_ptr().cast()) };
        let bits = _mm512_test_epi8_mask(bytes, bytes);
        // Through a register, since compressing straight to memory is very slow on Zen 4.
        let kept = _mm512_maskz_compress_epi8(bits, bytes);
        // SAFETY: the room holds the 64 bytes stored.
        unsafe { _mm512_storeu_si512(room.as_mut_ptr().cast(), kept) };
        bits
    })
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
fn unpack_vbmi2(masks: &[Mask], literals: &[u8], blocks: &mut [Block]) -> (usize, usize) {
    unpack_blocks(masks, literals, blocks, |bits, source, block| {
        // SAFETY: the source holds the 64 bytes loaded, and the block the 64 stored.
        unsafe {
            let bytes = _mm512_maskz_expand_epi8(bits, _mm512_loadu_si512(source.as_ptr().cast()));
            _mm512_storeu_si512(block.as_mut_ptr().cast(), bytes);
        }
    })
}

#[target_feature(enable = "ssse3,popcnt")]
fn pack_ssse3(blocks: &[Block], masks: &mut [Mask], literals: &mut [u8]) -> usize {
    pack_blocks(blocks, masks, literals, |block, room| {
        let mut zeros = 0;
        for (index, quarter) in block.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: the quarter holds the 16 bytes loaded.
            let bytes = unsafe { _mm_loadu_si128(quarter.as_ptr().cast()) };
            let found = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
            zeros |= u64::from(found as u16) << (16 * index);
        }
        gather(!zeros, block, room);
        !zeros
    })
}

#[target_feature(enable = "ssse3,popcnt")]
fn unpack_ssse3(masks: &[Mask], literals: &[u8], blocks: &mut [Block]) -> (usize, usize) {
    unpack_blocks(masks, literals, blocks, |bits, source, block| {
        for (group, mask) in bits.to_le_bytes().into_iter().enumerate() {
            let from = &source[literals_before(bits, group)..];
            shuffle_eight(from, SPREAD[usize::from(mask)], &mut block[8 * group..]);
        }
    })
}

#[inline]
#[target_feature(enable = "ssse3,popcnt")]
fn gather(bits: u64, block: &Block, room: &mut Block) {
    for (group, mask) in bits.to_le_bytes().into_iter().enumerate() {
        let to = &mut room[literals_before(bits, group)..];
        shuffle_eight(&block[8 * group..], GATHER[usize::from(mask)], to);
    }
}

#[inline]
#[target_feature(enable = "ssse3")]
fn shuffle_eight(from: &[u8], indices: u64, to: &mut [u8]) {
    let bytes = i64::from_le_bytes(from[..8].try_into().expect("eight bytes"));
    let shuffled = _mm_shuffle_epi8(_mm_cvtsi64_si128(bytes), _mm_cvtsi64_si128(indices as i64));
    to[..8].copy_from_slice(&_mm_cvtsi128_si64(shuffled).to_le_bytes());
}
