//! The pack codec on aarch64.

use super::shuffles::{GATHER, SPREAD, literals_before};
use super::{Block, Mask, Routine, pack_blocks, unpack_blocks};
use std::arch::{aarch64::*, is_aarch64_feature_detected};

pub(super) fn available() -> Option<Routine> {
    let usable = cfg!(target_endian = "little") && is_aarch64_feature_detected!("neon");
    usable.then_some(Routine { name: "neon", pack, unpack })
}

#[target_feature(enable = "neon")]
fn pack(blocks: &[Block], masks: &mut [Mask], literals: &mut [u8]) -> usize {
    let bit_of_lane = vcreate_u8(0x8040_2010_0804_0201);
    pack_blocks(blocks, masks, literals, |block, room| {
        let mut bits = 0;
        for group in 0..8 {
            let bytes = load(&block[8 * group..]);
            let mask = vaddv_u8(vand_u8(vtst_u8(bytes, bytes), bit_of_lane));
            let to = &mut room[literals_before(bits, group)..];
            shuffle_eight(bytes, GATHER[usize::from(mask)], to);
            bits |= u64::from(mask) << (8 * group);
        }
        bits
    })
}

#[target_feature(enable = "neon")]
fn unpack(masks: &[Mask], literals: &[u8], blocks: &mut [Block]) -> (usize, usize) {
    unpack_blocks(masks, literals, blocks, |bits, source, block| {
        for (group, mask) in bits.to_le_bytes().into_iter().enumerate() {
            let bytes = load(&source[literals_before(bits, group)..]);
            shuffle_eight(bytes, SPREAD[usize::from(mask)], &mut block[8 * group..]);
        }
    })
}

#[inline]
#[target_feature(enable = "neon")]
fn load(from: &[u8]) -> uint8x8_t {
    vcreate_u8(u64::from_le_bytes(from[..8].try_into().expect("eight bytes")))
}

#[inline]
#[target_feature(enable = "neon")]
fn shuffle_eight(bytes: uint8x8_t, indices: u64, to: &mut [u8]) {
    let shuffled = vreinterpret_u64_u8(vtbl1_u8(bytes, vcreate_u8(indices)));
    to[..8].copy_from_slice(&vget_lane_u64::<0>(shuffled).to_le_bytes());
}
