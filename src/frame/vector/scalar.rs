//! Vectors as plain arrays: for other CPUs, and as the reference for tests.

use super::{HALF, Half, Vector};
use std::array::from_fn;

pub(in crate::frame) const NAME: &str = "scalar";

#[derive(Clone, Copy)]
pub(in super::super) struct Scalar(Half);

impl Scalar {
    #[inline(always)]
    fn with(self, other: Self, combine: impl Fn(u8, u8) -> u8) -> Self {
        Self(from_fn(|lane| combine(self.0[lane], other.0[lane])))
    }
}

impl Vector for Scalar {
    const LANES: usize = HALF;

    fn splat(byte: u8) -> Self {
        Self([byte; HALF])
    }

    fn from_halves(low: &Half, _: &Half) -> Self {
        Self(*low)
    }

    fn half(self, _: usize) -> Half {
        self.0
    }

    fn wrapping_add(self, other: Self) -> Self {
        self.with(other, u8::wrapping_add)
    }

    fn wrapping_sub(self, other: Self) -> Self {
        self.with(other, u8::wrapping_sub)
    }

    fn min(self, other: Self) -> Self {
        self.with(other, Ord::min)
    }

    fn max(self, other: Self) -> Self {
        self.with(other, Ord::max)
    }

    fn and(self, other: Self) -> Self {
        self.with(other, |mine, theirs| mine & theirs)
    }

    fn or(self, other: Self) -> Self {
        self.with(other, |mine, theirs| mine | theirs)
    }

    fn is_zero(self) -> Self {
        Self(self.0.map(|byte| if byte == 0 { u8::MAX } else { 0 }))
    }

    fn nonzero_bits(self) -> u32 {
        self.0.iter().rev().fold(0, |bits, &byte| bits << 1 | u32::from(byte != 0))
    }

    fn least(self) -> u8 {
        self.0.into_iter().fold(u8::MAX, Ord::min)
    }

    fn zip(self, other: Self) -> (Self, Self) {
        let from = |start| Self(from_fn(|lane| [self.0, other.0][lane % 2][start + lane / 2]));
        (from(0), from(HALF / 2))
    }
}
