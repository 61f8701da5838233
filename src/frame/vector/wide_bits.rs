//! What [`bits`](super::bits) does for eight values, for the 32 of an AVX2 vector.

use super::bits::packed_bytes;
use super::x86::Avx2;
use super::{HALF, Half, Vector, half_at};
use crate::frame::buffer::Buffer;
use std::arch::x86_64::*;

/// The shuffles of one half, for values of one width.
struct Shuffles {
    /// Puts the packed bytes of two groups of eight side by side.
    close_up: Half,
    /// For the even and the odd values: the two bytes that hold each.
    pairs: [Half; 2],
    /// The factors that move each value to the higher of its two bytes.
    lifts: [Half; 2],
}

static SHUFFLES: [Shuffles; 9] = {
    const EMPTY: Shuffles =
        Shuffles { close_up: [0; HALF], pairs: [[0; HALF]; 2], lifts: [[0; HALF]; 2] };
    let (mut all, mut index) = ([EMPTY; 9], 0);
    while index < all.len() * HALF {
        let (width, lane) = (index / HALF, index % HALF);
        let (shuffles, bit, at) = (&mut all[width], lane * width, lane / 2 * 2);
        shuffles.close_up[lane] = if lane < width { lane } else { lane + 8 - width } as u8;
        let (pairs, lifts) = (&mut shuffles.pairs[lane % 2], &mut shuffles.lifts[lane % 2]);
        [pairs[at], pairs[at + 1]] = [(bit / 8) as u8, (bit / 8 + 1) as u8];
        [lifts[at], lifts[at + 1]] = (0x100u16 >> (bit % 8)).to_le_bytes();
        index += 1;
    }
    all
};

#[inline(always)]
fn in_both_halves(half: &Half) -> __m256i {
    Avx2::from_halves(half, half).0
}

/// Packs each eight values into the first `width` of their own bytes.
#[inline(always)]
pub(super) fn squeeze(values: Avx2, width: u8) -> Avx2 {
    if width == 8 {
        return values;
    }
    // SAFETY: a CPU that has this vector has AVX2.
    Avx2(unsafe {
        let twos = _mm256_maddubs_epi16(_mm256_set1_epi16(1 | 0x100 << width), values.0);
        let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 | 0x1_0000 << (2 * width)));
        let high = _mm256_srli_epi64::<32>(fours);
        let high = _mm256_sllv_epi64(high, _mm256_set1_epi64x(4 * i64::from(width)));
        _mm256_or_si256(_mm256_and_si256(fours, _mm256_set1_epi64x(0xFFFF_FFFF)), high)
    })
}

#[inline(always)]
pub(super) fn pack(values: &[u8], count: usize, base: u8, width: u8, output: &mut Buffer) {
    let values = values[..count.next_multiple_of(Avx2::LANES)].as_chunks::<{ Avx2::LANES }>().0;
    let room = output.room(size_of_val(values));
    let close_up = in_both_halves(&SHUFFLES[usize::from(width)].close_up);
    let half_bytes = 2 * usize::from(width);
    for (index, values) in values.iter().enumerate() {
        let groups = squeeze(Avx2::load(values, 0).wrapping_sub(Avx2::splat(base)), width);
        // SAFETY: a CPU that has this vector has AVX2.
        let packed = Avx2(unsafe { _mm256_shuffle_epi8(groups.0, close_up) });
        let room = &mut room[2 * index * half_bytes..][..Avx2::LANES];
        room[..HALF].copy_from_slice(&packed.half(0));
        room[half_bytes..][..HALF].copy_from_slice(&packed.half(1));
    }
    output.keep(packed_bytes(count, width));
}

#[inline(always)]
pub(super) fn unpack(
    input: &mut &[u8],
    count: usize,
    base: u8,
    width: u8,
    values: &mut [u8],
) -> Option<()> {
    let packed = *input;
    input.split_off(..packed_bytes(count, width))?;
    let Shuffles { pairs, lifts, .. } = &SHUFFLES[usize::from(width)];
    let half_bytes = 2 * usize::from(width);
    let low_bits = Avx2::splat(((1u32 << width) - 1) as u8);
    let values = &mut values[..count.next_multiple_of(Avx2::LANES)];
    for (index, values) in values.as_chunks_mut::<{ Avx2::LANES }>().0.iter_mut().enumerate() {
        let (at, padded) = (2 * index * half_bytes, &mut [0; Avx2::LANES]);
        let window = match packed[at..].first_chunk() {
            Some(window) => window,
            None => {
                Avx2::load_or_zeros(packed, at).store(padded, 0);
                &*padded
            }
        };
        let bytes = Avx2::from_halves(half_at(window, 0), half_at(window, half_bytes)).0;
        // SAFETY: a CPU that has this vector has AVX2.
        let group = unsafe {
            let even = _mm256_shuffle_epi8(bytes, in_both_halves(&pairs[0]));
            let even = _mm256_srli_epi16::<8>(_mm256_mullo_epi16(even, in_both_halves(&lifts[0])));
            let odd = _mm256_shuffle_epi8(bytes, in_both_halves(&pairs[1]));
            let odd = _mm256_mullo_epi16(odd, in_both_halves(&lifts[1]));
            let both = _mm256_or_si256(even, _mm256_and_si256(odd, _mm256_set1_epi16(!0xFF)));
            // Eight at a time, so that damaged values carry as they do on other CPUs.
            _mm256_add_epi64(_mm256_and_si256(both, low_bits.0), Avx2::splat(base).0)
        };
        Avx2(group).store(values, 0);
    }
    Some(())
}
