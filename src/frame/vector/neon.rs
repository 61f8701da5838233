//! Vectors on aarch64, where every CPU has NEON.

use super::{HALF, Half, Vector};
use std::arch::aarch64::*;

pub(in crate::frame) const NAME: &str = "neon";

#[derive(Clone, Copy)]
pub(in super::super) struct Neon(uint8x16_t);

impl Vector for Neon {
    const LANES: usize = HALF;

    lane_by_lane!(
        wrapping_add vaddq_u8, wrapping_sub vsubq_u8, min vminq_u8, max vmaxq_u8, and vandq_u8,
        or vorrq_u8
    );

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        // SAFETY: the CPU has NEON.
        Self(unsafe { vdupq_n_u8(byte) })
    }

    #[inline(always)]
    fn from_halves(low: &Half, _: &Half) -> Self {
        // SAFETY: the CPU has NEON, and the half holds the 16 bytes loaded.
        Self(unsafe { vld1q_u8(low.as_ptr()) })
    }

    #[inline(always)]
    fn half(self, _: usize) -> Half {
        // SAFETY: a vector is 16 bytes.
        unsafe { std::mem::transmute(self.0) }
    }

    #[inline(always)]
    fn pick(bytes: &Half, indices: u64) -> [u8; 8] {
        // SAFETY: the CPU has NEON, and a short vector is eight bytes.
        unsafe { std::mem::transmute(vqtbl1_u8(Self::load(bytes, 0).0, vcreate_u8(indices))) }
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        // SAFETY: the CPU has NEON.
        Self(unsafe { vceqzq_u8(self.0) })
    }

    #[inline(always)]
    fn nonzero_bits(self) -> u32 {
        const WEIGHTS: Half = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
        // SAFETY: the CPU has NEON.
        unsafe {
            let bits = vandq_u8(vtstq_u8(self.0, self.0), Self::load(&WEIGHTS, 0).0);
            u32::from(vaddv_u8(vget_low_u8(bits))) | u32::from(vaddv_u8(vget_high_u8(bits))) << 8
        }
    }

    #[inline(always)]
    fn least(self) -> u8 {
        // SAFETY: the CPU has NEON.
        unsafe { vminvq_u8(self.0) }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        // SAFETY: the CPU has NEON.
        unsafe { (Self(vzip1q_u8(self.0, other.0)), Self(vzip2q_u8(self.0, other.0))) }
    }
}
