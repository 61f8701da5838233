//! The column filter. It cuts each record into a head of fixed width and a tail, and stores each
//! byte of the heads as a column of its own, in as few bits as it varies in. Only the tails need a
//! compressor. `docs/format.md` has the bytes.

mod bits;
mod coding;
#[cfg(any(test, fuzzing))]
pub(crate) mod crosscheck;
mod decode;
mod dictionary;
mod encode;
mod layout;
mod learn;
mod letters;
mod plan;
mod planes;
#[cfg(test)]
mod tests;
mod vector;

pub(super) use decode::{Decompress, Joiner};
pub(super) use encode::Splitter;
pub(super) use letters::{Alphabet, Speller};
pub(super) use plan::Plan;

use super::buffer::Buffer;
use std::sync::LazyLock;
#[cfg(target_arch = "aarch64")]
use vector::neon::Neon as Baseline;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use vector::scalar::Scalar as Baseline;
#[cfg(target_arch = "x86_64")]
use vector::{avx512::Avx512, x86::Avx2, x86::Sse2 as Baseline};

/// The encoder reads this far past a frame's bytes. What it finds there changes nothing.
pub(super) const PADDING_BYTES: usize = 128;

type Encode = for<'a> unsafe fn(&'a mut Splitter, &Plan, &'a [u8], usize, &mut Buffer) -> &'a [u8];
type Decode = unsafe fn(&mut Joiner, &[u8], Option<Decompress>, &mut [u8]) -> Option<()>;
type Compress = unsafe fn(&mut Speller, &Alphabet, &[u8], &mut Buffer);
type Expand = unsafe fn(&mut Speller, &[u8], &mut [u8]) -> Option<usize>;

/// The filter in one instruction set. Only those that this CPU can run are ever handed out.
#[derive(Clone, Copy)]
pub(super) struct Routine {
    encode: Encode,
    decode: Decode,
    compress: Compress,
    decompress: Expand,
}

/// Each routine is the same source, inlined into a function that may use its instructions.
macro_rules! routine {
    ($vector:ty $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        fn encode<'a>(splitter: &'a mut Splitter, plan: &Plan, padded: &'a [u8], raw_bytes: usize, output: &mut Buffer) -> &'a [u8] {
            splitter.encode::<$vector>(plan, padded, raw_bytes, output)
        }
        $(#[target_feature(enable = $features)])?
        fn decode(joiner: &mut Joiner, input: &[u8], decompress: Option<Decompress>, output: &mut [u8]) -> Option<()> {
            joiner.decode::<$vector>(input, decompress, output)
        }
        $(#[target_feature(enable = $features)])?
        fn compress(speller: &mut Speller, alphabet: &Alphabet, text: &[u8], output: &mut Buffer) {
            speller.compress::<$vector>(alphabet, text, output)
        }
        $(#[target_feature(enable = $features)])?
        fn decompress(speller: &mut Speller, input: &[u8], output: &mut [u8]) -> Option<usize> {
            speller.decompress::<$vector>(input, output)
        }
        Routine { encode, decode, compress, decompress }
    }};
}

impl Routine {
    /// The routines that this CPU can run: the scalar one first, the fastest last.
    #[cfg(any(test, fuzzing))]
    pub(super) fn available() -> Vec<Self> {
        [routine!(vector::scalar::Scalar), Self::baseline()]
            .into_iter()
            .chain(Self::extended())
            .collect()
    }

    pub(super) fn best() -> &'static Self {
        static BEST: LazyLock<Routine> =
            LazyLock::new(|| Routine::extended().pop().unwrap_or(Routine::baseline()));
        &BEST
    }

    fn baseline() -> Self {
        routine!(Baseline)
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn extended() -> Vec<Self> {
        Vec::new()
    }

    #[cfg(target_arch = "x86_64")]
    fn extended() -> Vec<Self> {
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let has_avx2 = has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
        let has_avx512 = has_avx2 && has!("avx512vl", "avx512bw", "avx512vbmi", "avx512vbmi2");
        let avx2 = routine!(Avx2, "avx2,bmi1,bmi2,lzcnt,popcnt");
        let avx512 = routine!(
            Avx512,
            "avx2,bmi1,bmi2,lzcnt,popcnt,avx512vl,avx512bw,avx512vbmi,avx512vbmi2"
        );
        has_avx2.then_some(avx2).into_iter().chain(has_avx512.then_some(avx512)).collect()
    }

    /// Writes all but the tails, and returns those. `padded` is the frame and its padding.
    pub(super) fn encode<'a>(
        &self,
        splitter: &'a mut Splitter,
        plan: &Plan,
        padded: &'a [u8],
        output: &mut Buffer,
    ) -> &'a [u8] {
        // SAFETY: a routine exists only if the CPU has its instructions.
        unsafe { (self.encode)(splitter, plan, padded, padded.len() - PADDING_BYTES, output) }
    }

    /// Fills `output`, or returns `None` unless `input` holds exactly that many bytes.
    pub(super) fn decode(
        &self,
        joiner: &mut Joiner,
        input: &[u8],
        decompress: Option<Decompress>,
        output: &mut [u8],
    ) -> Option<()> {
        // SAFETY: a routine exists only if the CPU has its instructions.
        unsafe { (self.decode)(joiner, input, decompress, output) }
    }

    /// Appends `text` in the code of the letters compressor.
    pub(super) fn compress(
        &self,
        speller: &mut Speller,
        alphabet: &Alphabet,
        text: &[u8],
        output: &mut Buffer,
    ) {
        // SAFETY: a routine exists only if the CPU has its instructions.
        unsafe { (self.compress)(speller, alphabet, text, output) }
    }

    /// Writes the text to the start of `output`, and returns its length.
    pub(super) fn decompress(
        &self,
        speller: &mut Speller,
        input: &[u8],
        output: &mut [u8],
    ) -> Option<usize> {
        // SAFETY: a routine exists only if the CPU has its instructions.
        unsafe { (self.decompress)(speller, input, output) }
    }
}

impl Plan {
    /// Adds the dictionaries that pay in this frame.
    pub(super) fn add_dictionaries(&mut self, padded: &[u8], splitter: &mut Splitter) {
        self.find_words::<Baseline>(padded, padded.len() - PADDING_BYTES, splitter);
    }

    pub(super) fn tails<'a>(&self, padded: &'a [u8], splitter: &'a mut Splitter) -> &'a [u8] {
        self.layout
            .split::<Baseline>(padded, padded.len() - PADDING_BYTES, &mut splitter.copies)
            .tails
    }
}

/// Lists the bits that are set.
#[inline(always)]
fn list_marks(marks: &[u8], positions: &mut Vec<u16>) {
    positions.clear();
    for at in (0..marks.len()).step_by(8) {
        let mut marked = bits::word_at(marks, at);
        while marked != 0 {
            positions.push((8 * at) as u16 + marked.trailing_zeros() as u16);
            marked &= marked - 1;
        }
    }
}
