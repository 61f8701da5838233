//! The few vector operations that the filters are written in. Every implementation gives the
//! same results, so each filter has one source for all CPUs.

/// Implements each named operation by one instruction.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! lane_by_lane {
    ($($name:ident $instruction:ident),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            // SAFETY: the CPU has the instructions of this type.
            Self(unsafe { $instruction(self.0, other.0) })
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
pub(super) mod bits;
#[cfg(target_arch = "aarch64")]
pub(super) mod neon;
#[cfg(any(test, fuzzing, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub(super) mod scalar;
pub(super) mod shuffles;
#[cfg(target_arch = "x86_64")]
mod wide_bits;
#[cfg(target_arch = "x86_64")]
pub(super) mod x86;

use crate::frame::buffer::Buffer;
use shuffles::{GATHER, SPREAD};

/// What every CPU of this architecture has.
#[cfg(target_arch = "aarch64")]
pub(super) use neon::{NAME as BASELINE_NAME, Neon as Baseline};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) use scalar::{NAME as BASELINE_NAME, Scalar as Baseline};
#[cfg(target_arch = "x86_64")]
pub(super) use x86::{NAME as BASELINE_NAME, Sse2 as Baseline};

/// Shuffles stay within halves of this size, and so does a tile of the transposition.
pub(super) const HALF: usize = 16;
pub(super) const MAX_LANES: usize = 2 * HALF;
pub(super) type Half = [u8; HALF];

/// Unsigned bytes, side by side.
pub(super) trait Vector: Copy {
    /// One or two halves.
    const LANES: usize;

    fn splat(byte: u8) -> Self;
    /// A vector of one half ignores `high`.
    fn from_halves(low: &Half, high: &Half) -> Self;
    fn half(self, index: usize) -> Half;

    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    /// All ones in each lane that is zero, and zero in the others.
    fn is_zero(self) -> Self;
    /// A bit for each lane that is not zero.
    fn nonzero_bits(self) -> u32;
    /// The least of all lanes.
    fn least(self) -> u8;
    /// Within each half, interleaves the first eight bytes of the two, and then the last eight.
    fn zip(self, other: Self) -> (Self, Self);

    #[inline(always)]
    fn load(bytes: &[u8], at: usize) -> Self {
        let bytes = &bytes[at..at + Self::LANES];
        Self::from_halves(half_at(bytes, 0), half_at(bytes, Self::LANES - HALF))
    }

    /// With zeros for the lanes past the end.
    #[inline(always)]
    fn load_or_zeros(bytes: &[u8], at: usize) -> Self {
        #[cold]
        fn last_lanes(bytes: &[u8], at: usize) -> [u8; MAX_LANES] {
            std::array::from_fn(|lane| bytes.get(at + lane).copied().unwrap_or(0))
        }
        match bytes.get(at..at + Self::LANES) {
            Some(bytes) => Self::load(bytes, 0),
            None => Self::load(&last_lanes(bytes, at), 0),
        }
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8], at: usize) {
        bytes[at..at + HALF].copy_from_slice(&self.half(0));
    }

    #[inline(always)]
    fn most(self) -> u8 {
        !Self::splat(u8::MAX).wrapping_sub(self).least()
    }

    /// Picks eight bytes by their indices, and zero for an index that has its high bit set.
    #[inline(always)]
    fn pick(bytes: &Half, indices: u64) -> [u8; 8] {
        indices
            .to_le_bytes()
            .map(|index| if index < 0x80 { bytes[usize::from(index) % HALF] } else { 0 })
    }

    /// Stores the lanes whose bit is set side by side. It may change a whole vector's bytes.
    #[inline(always)]
    fn store_marked(self, marks: u32, bytes: &mut [u8], at: usize) {
        let (room, mut count) = (&mut bytes[at..at + Self::LANES], 0);
        for (group, marks) in marks.to_le_bytes().into_iter().enumerate().take(Self::LANES / 8) {
            let indices = GATHER[usize::from(marks)] | (0x0808_0808_0808_0808 * (group as u64 % 2));
            room[count..][..8].copy_from_slice(&Self::pick(&self.half(group / 2), indices));
            count += marks.count_ones() as usize;
        }
    }

    /// Deals bytes out to the lanes whose bit is set. The others are zero.
    #[inline(always)]
    fn load_marked(marks: u32, bytes: &[u8], at: usize) -> Self {
        let (bytes, mut count) = (&bytes[at..at + Self::LANES], 0);
        let mut halves = [[0; HALF]; 2];
        for (half, marks) in
            halves.iter_mut().zip(marks.to_le_bytes().as_chunks().0).take(Self::LANES / HALF)
        {
            let &[low, high]: &[u8; 2] = marks;
            let (window, skipped) = (half_at(bytes, count), u64::from(low.count_ones()));
            let high_indices = SPREAD[usize::from(high)] + 0x0101_0101_0101_0101 * skipped;
            half[..8].copy_from_slice(&Self::pick(window, SPREAD[usize::from(low)]));
            half[8..].copy_from_slice(&Self::pick(window, high_indices));
            count += (low.count_ones() + high.count_ones()) as usize;
        }
        Self::from_halves(&halves[0], &halves[1])
    }

    /// As [`bits::pack`], but `values` holds whole vectors.
    #[inline(always)]
    fn pack(values: &[u8], count: usize, base: u8, width: u8, output: &mut Buffer) {
        bits::pack(values, count, base, width, output);
    }

    /// As [`bits::unpack`], but `values` holds whole vectors.
    #[inline(always)]
    fn unpack(
        input: &mut &[u8],
        count: usize,
        base: u8,
        width: u8,
        values: &mut [u8],
    ) -> Option<()> {
        bits::unpack(input, count, base, width, values)
    }

    /// Replaces `count` codes by their place in a table. It starts with the `entries` that they use.
    #[inline(always)]
    fn look_up(table: &[u8], _entries: usize, codes: &[u8], values: &mut [u8], count: usize) {
        look_up_singly(table, &codes[..count], values);
    }

    /// All ones in the first `count` lanes, and zero in any others.
    #[inline(always)]
    fn first_lanes(count: usize) -> Self {
        static EDGE: [[u8; MAX_LANES]; 2] = [[u8::MAX; MAX_LANES], [0; MAX_LANES]];
        Self::load(EDGE.as_flattened(), MAX_LANES - count.min(MAX_LANES))
    }
}

#[inline(always)]
pub(super) fn half_at(bytes: &[u8], at: usize) -> &Half {
    bytes[at..at + HALF].try_into().expect("a half")
}

#[inline(always)]
fn look_up_singly(table: &[u8], codes: &[u8], values: &mut [u8]) {
    for (value, &code) in values.iter_mut().zip(codes) {
        *value = table[usize::from(code)];
    }
}
