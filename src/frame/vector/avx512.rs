//! The vectors of AVX2, with the byte permutations of AVX-512. They are no wider, since a frame has
//! too few rows to fill more lanes.

use super::bits::packed_bytes;
use super::wide_bits::squeeze;
use super::x86::Avx2;
use super::{Half, Vector};
use crate::frame::buffer::Buffer;
use std::arch::x86_64::*;

/// Only code that runs after the check for AVX-512 with VBMI2 may name this type.
#[derive(Clone, Copy)]
pub(in super::super) struct Avx512(Avx2);

macro_rules! as_in_avx2 {
    ($($name:ident),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self(self.0.$name(other.0))
        }
    )*};
}

/// The first `width` bytes of each eight, which is what eight packed values take.
#[inline(always)]
fn packed_lanes(width: u8) -> u32 {
    ((1 << width) - 1) * 0x0101_0101
}

/// Up to 64 bytes from `at`, with zeros for those past the end.
#[inline(always)]
fn load_within(bytes: &[u8], at: usize) -> __m512i {
    let bytes = bytes.get(at..).unwrap_or_default();
    // SAFETY: the CPU has these instructions, and the mask covers only bytes of the slice.
    unsafe {
        _mm512_maskz_loadu_epi8(
            _bzhi_u64(u64::MAX, bytes.len().min(64) as u32),
            bytes.as_ptr().cast(),
        )
    }
}

impl Vector for Avx512 {
    const LANES: usize = Avx2::LANES;

    as_in_avx2!(wrapping_add, wrapping_sub, min, max, and, or);

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Self(Avx2::splat(byte))
    }

    #[inline(always)]
    fn from_halves(low: &Half, high: &Half) -> Self {
        Self(Avx2::from_halves(low, high))
    }

    #[inline(always)]
    fn half(self, index: usize) -> Half {
        self.0.half(index)
    }

    #[inline(always)]
    fn load(bytes: &[u8], at: usize) -> Self {
        Self(Avx2::load(bytes, at))
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8], at: usize) {
        self.0.store(bytes, at);
    }

    #[inline(always)]
    fn pick(bytes: &Half, indices: u64) -> [u8; 8] {
        Avx2::pick(bytes, indices)
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        Self(self.0.is_zero())
    }

    #[inline(always)]
    fn nonzero_bits(self) -> u32 {
        self.0.nonzero_bits()
    }

    #[inline(always)]
    fn least(self) -> u8 {
        self.0.least()
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        let (low, high) = self.0.zip(other.0);
        (Self(low), Self(high))
    }

    #[inline(always)]
    fn store_marked(self, marks: u32, bytes: &mut [u8], at: usize) {
        // SAFETY: the CPU has this instruction.
        Avx2(unsafe { _mm256_maskz_compress_epi8(marks, self.0.0) }).store(bytes, at);
    }

    #[inline(always)]
    fn load_marked(marks: u32, bytes: &[u8], at: usize) -> Self {
        // SAFETY: the CPU has this instruction.
        Self(Avx2(unsafe { _mm256_maskz_expand_epi8(marks, Avx2::load(bytes, at).0) }))
    }

    #[inline(always)]
    fn look_up(table: &[u8], entries: usize, codes: &[u8], values: &mut [u8], count: usize) {
        if entries > 128 {
            return Avx2::look_up(table, entries, codes, values, count);
        }
        let (low, high) = (load_within(table, 0), load_within(table, 64));
        for at in (0..count).step_by(Self::LANES) {
            // SAFETY: the CPU has these instructions.
            let found = unsafe {
                let codes = _mm512_zextsi256_si512(Avx2::load(codes, at).0);
                _mm512_castsi512_si256(_mm512_permutex2var_epi8(low, codes, high))
            };
            Avx2(found).store(values, at);
        }
    }

    #[inline(always)]
    fn pack(values: &[u8], count: usize, base: u8, width: u8, output: &mut Buffer) {
        let (room, mut to) = (output.room(count.next_multiple_of(Self::LANES)), 0);
        for at in (0..count).step_by(Self::LANES) {
            let values = Avx2::load(values, at).wrapping_sub(Avx2::splat(base));
            Self(squeeze(values, width)).store_marked(packed_lanes(width), room, to);
            to += 4 * usize::from(width);
        }
        output.keep(packed_bytes(count, width));
    }

    #[inline(always)]
    fn unpack(
        input: &mut &[u8],
        count: usize,
        base: u8,
        width: u8,
        values: &mut [u8],
    ) -> Option<()> {
        let mut packed = *input;
        input.split_off(..packed_bytes(count, width))?;
        let (low_bits, bases) = (Self::splat(((1u32 << width) - 1) as u8), Self::splat(base));
        for at in (0..count).step_by(Self::LANES) {
            // SAFETY: the CPU has these instructions.
            let group = unsafe {
                let bytes = match packed.len() {
                    32.. => Avx2::load(packed, 0).0,
                    _ => _mm512_castsi512_si256(load_within(packed, 0)),
                };
                let eights = _mm256_maskz_expand_epi8(packed_lanes(width), bytes);
                let shifts = _mm256_set1_epi64x(0x0706_0504_0302_0100 * i64::from(width));
                let ones =
                    _mm256_and_si256(_mm256_multishift_epi64_epi8(shifts, eights), low_bits.0.0);
                // Eight at a time, so that damaged values carry as they do on other CPUs.
                _mm256_add_epi64(ones, bases.0.0)
            };
            Avx2(group).store(values, at);
            packed = packed.get(4 * usize::from(width)..).unwrap_or_default();
        }
        Some(())
    }
}
