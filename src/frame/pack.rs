//! The pack filter: one bit per input byte, set where that byte is not zero, then those bytes.
//!
//! Rows as Flink lays them out are half zeros. Removing them costs one shuffle per vector, and
//! leaves a compressor less to do.

#[cfg(test)]
mod tests;

use super::vector::{MAX_LANES, Vector};

/// The room that packing `raw_bytes` needs.
pub const fn bound(raw_bytes: usize) -> usize {
    raw_bytes.div_ceil(8) + raw_bytes
}

/// Returns the packed size. Panics unless `output` has the room that [`bound`] gives.
#[inline(always)]
pub(super) fn pack<V: Vector>(raw: &[u8], output: &mut [u8]) -> usize {
    let (masks, literals) = output.split_at_mut(raw.len().div_ceil(8));
    let (vectors, mut count) = (raw.chunks_exact(V::LANES), 0);
    let rest = vectors.remainder();
    let (whole_masks, rest_masks) = masks.split_at_mut((raw.len() - rest.len()) / 8);
    for (bytes, mask) in vectors.zip(whole_masks.chunks_exact_mut(V::LANES / 8)) {
        let vector = V::load(bytes, 0);
        let marks = vector.nonzero_bits();
        vector.store_marked(marks, literals, count);
        mask.copy_from_slice(&marks.to_le_bytes()[..V::LANES / 8]);
        count += marks.count_ones() as usize;
    }
    let marks = V::load_or_zeros(rest, 0).nonzero_bits();
    rest_masks.copy_from_slice(&marks.to_le_bytes()[..rest_masks.len()]);
    for &byte in rest.iter().filter(|&&byte| byte != 0) {
        literals[count] = byte;
        count += 1;
    }
    masks.len() + count
}

/// Fills `output`. Returns false unless `packed` holds exactly that many bytes.
#[inline(always)]
pub(super) fn unpack<V: Vector>(packed: &[u8], output: &mut [u8]) -> bool {
    let Some((masks, literals)) = packed.split_at_checked(output.len().div_ceil(8)) else {
        return false;
    };
    let (whole, rest) = output.split_at_mut(output.len() - output.len() % V::LANES);
    let (whole_masks, rest_masks) = masks.split_at(whole.len() / 8);
    // The last literals are read from a copy with zeros behind it, since a load takes whole vectors.
    let last_start = literals.len().saturating_sub(MAX_LANES);
    let mut last = [0; 2 * MAX_LANES];
    last[..literals.len() - last_start].copy_from_slice(&literals[last_start..]);
    let mut used = 0;
    let masks = whole_masks.chunks_exact(V::LANES / 8);
    for (bytes, mask) in whole.chunks_exact_mut(V::LANES).zip(masks) {
        let marks = marks_in(mask);
        let (source, at) =
            if used < last_start { (literals, used) } else { (&last[..], used - last_start) };
        V::load_marked(marks, source, at).store(bytes, 0);
        used += marks.count_ones() as usize;
        if used > literals.len() {
            return false;
        }
    }
    let marks = marks_in(rest_masks);
    for (lane, byte) in rest.iter_mut().enumerate() {
        let is_marked = marks >> lane & 1 == 1;
        *byte = literals.get(used).copied().filter(|_| is_marked).unwrap_or(0);
        used += usize::from(is_marked);
    }
    used == literals.len()
}

#[inline(always)]
fn marks_in(masks: &[u8]) -> u32 {
    let mut bytes = [0; 4];
    bytes[..masks.len()].copy_from_slice(masks);
    u32::from_le_bytes(bytes)
}
