//! Vectors on x86-64.

use super::{HALF, Half, Vector, look_up_singly, wide_bits};
use crate::frame::buffer::Buffer;
use std::arch::x86_64::*;
use std::mem::transmute;

pub(in crate::frame) const NAME: &str = "sse2";

/// Every x86-64 CPU has these instructions.
#[derive(Clone, Copy)]
pub(in super::super) struct Sse2(__m128i);

/// Only code that runs after the check for AVX2 may name this type.
#[derive(Clone, Copy)]
pub(in super::super) struct Avx2(pub(super) __m256i);

impl Vector for Sse2 {
    const LANES: usize = HALF;

    lane_by_lane!(
        wrapping_add _mm_add_epi8, wrapping_sub _mm_sub_epi8, min _mm_min_epu8, max _mm_max_epu8,
        and _mm_and_si128, or _mm_or_si128
    );

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        // SAFETY: the CPU has SSE2.
        Self(unsafe { _mm_set1_epi8(byte as i8) })
    }

    #[inline(always)]
    fn from_halves(low: &Half, _: &Half) -> Self {
        // SAFETY: any 16 bytes are a vector.
        Self(unsafe { transmute::<Half, __m128i>(*low) })
    }

    #[inline(always)]
    fn half(self, _: usize) -> Half {
        // SAFETY: a vector is 16 bytes.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        // SAFETY: the CPU has SSE2.
        Self(unsafe { _mm_cmpeq_epi8(self.0, _mm_setzero_si128()) })
    }

    #[inline(always)]
    fn nonzero_bits(self) -> u32 {
        // SAFETY: the CPU has SSE2.
        unsafe { _mm_movemask_epi8(self.is_zero().0) as u32 ^ 0xFFFF }
    }

    #[inline(always)]
    fn least(mut self) -> u8 {
        // SAFETY: the CPU has SSE2.
        unsafe {
            self = self.min(Self(_mm_srli_si128::<8>(self.0)));
            self = self.min(Self(_mm_srli_si128::<4>(self.0)));
            self = self.min(Self(_mm_srli_si128::<2>(self.0)));
            self = self.min(Self(_mm_srli_si128::<1>(self.0)));
            _mm_cvtsi128_si32(self.0) as u8
        }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        // SAFETY: the CPU has SSE2.
        unsafe {
            (Self(_mm_unpacklo_epi8(self.0, other.0)), Self(_mm_unpackhi_epi8(self.0, other.0)))
        }
    }
}

impl Vector for Avx2 {
    const LANES: usize = 2 * HALF;

    lane_by_lane!(
        wrapping_add _mm256_add_epi8, wrapping_sub _mm256_sub_epi8, min _mm256_min_epu8,
        max _mm256_max_epu8, and _mm256_and_si256, or _mm256_or_si256
    );

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        // SAFETY: the CPU has AVX2.
        Self(unsafe { _mm256_set1_epi8(byte as i8) })
    }

    #[inline(always)]
    fn from_halves(low: &Half, high: &Half) -> Self {
        // SAFETY: the CPU has AVX2, and each half holds the 16 bytes loaded.
        Self(unsafe { _mm256_loadu2_m128i(high.as_ptr().cast(), low.as_ptr().cast()) })
    }

    #[inline(always)]
    fn half(self, index: usize) -> Half {
        // SAFETY: the CPU has AVX2.
        Sse2(unsafe {
            if index == 0 {
                _mm256_castsi256_si128(self.0)
            } else {
                _mm256_extracti128_si256::<1>(self.0)
            }
        })
        .half(0)
    }

    #[inline(always)]
    fn load(bytes: &[u8], at: usize) -> Self {
        // SAFETY: the CPU has AVX2, and the slice holds the 32 bytes loaded.
        Self(unsafe { _mm256_loadu_si256(bytes[at..at + Self::LANES].as_ptr().cast()) })
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8], at: usize) {
        // SAFETY: the CPU has AVX2, and the slice holds the 32 bytes stored.
        unsafe { _mm256_storeu_si256(bytes[at..at + Self::LANES].as_mut_ptr().cast(), self.0) }
    }

    #[inline(always)]
    fn pick(bytes: &Half, indices: u64) -> [u8; 8] {
        let bytes = Sse2::from_halves(bytes, bytes).0;
        // SAFETY: the CPU has AVX2, and with it SSSE3.
        unsafe { _mm_cvtsi128_si64(_mm_shuffle_epi8(bytes, _mm_cvtsi64_si128(indices as i64))) }
            .to_le_bytes()
    }

    #[inline(always)]
    fn pack(values: &[u8], count: usize, base: u8, width: u8, output: &mut Buffer) {
        wide_bits::pack(values, count, base, width, output);
    }

    #[inline(always)]
    fn unpack(input: &mut &[u8], count: usize, base: u8, width: u8, to: &mut [u8]) -> Option<()> {
        wide_bits::unpack(input, count, base, width, to)
    }

    #[inline(always)]
    fn look_up(table: &[u8], entries: usize, codes: &[u8], values: &mut [u8], count: usize) {
        let halves = table.as_chunks::<HALF>().0.get(..entries.div_ceil(HALF));
        let Some(halves) = halves.filter(|halves| halves.len() <= 8) else {
            return look_up_singly(table, &codes[..count], values);
        };
        for at in (0..count).step_by(Self::LANES) {
            let (mut codes, mut found) = (Self::load(codes, at), Self::splat(0));
            for half in halves {
                // SAFETY: the CPU has AVX2.
                found = found.or(Self(unsafe {
                    // A code beyond this half gets its high bit set, for which the shuffle gives zero.
                    let places = _mm256_adds_epu8(codes.0, _mm256_set1_epi8(0x70));
                    _mm256_shuffle_epi8(Self::from_halves(half, half).0, places)
                }));
                codes = codes.wrapping_sub(Self::splat(HALF as u8));
            }
            found.store(values, at);
        }
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        // SAFETY: the CPU has AVX2.
        Self(unsafe { _mm256_cmpeq_epi8(self.0, _mm256_setzero_si256()) })
    }

    #[inline(always)]
    fn nonzero_bits(self) -> u32 {
        // SAFETY: the CPU has AVX2.
        !unsafe { _mm256_movemask_epi8(self.is_zero().0) as u32 }
    }

    #[inline(always)]
    fn least(self) -> u8 {
        // SAFETY: the CPU has AVX2, and with it SSE4.1.
        unsafe {
            let high = _mm256_extracti128_si256::<1>(self.0);
            let bytes = _mm_min_epu8(_mm256_castsi256_si128(self.0), high);
            let pairs = _mm_min_epu8(bytes, _mm_srli_epi16::<8>(bytes));
            _mm_cvtsi128_si32(_mm_minpos_epu16(pairs)) as u8
        }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        // SAFETY: the CPU has AVX2.
        unsafe {
            (
                Self(_mm256_unpacklo_epi8(self.0, other.0)),
                Self(_mm256_unpackhi_epi8(self.0, other.0)),
            )
        }
    }
}
