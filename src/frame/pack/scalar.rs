//! The pack codec without vector instructions: the fallback, and the yardstick of the others.

use super::{Routine, pack_blocks, unpack_blocks};

pub(super) const ROUTINE: Routine = Routine {
    name: "scalar",
    pack: |blocks, masks, literals| {
        pack_blocks(blocks, masks, literals, |block, room| {
            let mut mask = [0; 8];
            pack_bytes(block, &mut mask, room);
            u64::from_le_bytes(mask)
        })
    },
    unpack: |masks, literals, blocks| {
        unpack_blocks(masks, literals, blocks, |bits, source, block| {
            unpack_bytes(&bits.to_le_bytes(), source, block);
        })
    },
};

/// Returns the count of literals. `literals` is at least as long as `raw`.
#[inline]
pub(super) fn pack_bytes(raw: &[u8], masks: &mut [u8], literals: &mut [u8]) -> usize {
    let mut count = 0;
    for (group, mask) in raw.chunks(8).zip(masks) {
        *mask = 0;
        for (bit, &byte) in group.iter().enumerate() {
            literals[count] = byte;
            count += usize::from(byte != 0);
            *mask |= u8::from(byte != 0) << bit;
        }
    }
    count
}

/// Returns the count of literals that the masks ask for, which may be more than there are.
#[inline]
pub(super) fn unpack_bytes(masks: &[u8], literals: &[u8], output: &mut [u8]) -> usize {
    let mut used = 0;
    for (group, mask) in output.chunks_mut(8).zip(masks) {
        for (bit, byte) in group.iter_mut().enumerate() {
            let present = (mask >> bit) & 1;
            *byte = literals.get(used).copied().unwrap_or(0) * present;
            used += usize::from(present);
        }
    }
    used
}
