//! Compiles the filters once for each instruction set, and picks the best that this CPU has.

use super::buffer::Buffer;
use super::columns::{Alphabet, Decompress, Joiner, PADDING_BYTES, Plan, Speller, Splitter};
use super::pack;
use super::vector::{self, Baseline};
use std::sync::LazyLock;

/// The vector instructions that the codec uses on this machine.
pub fn cpu_path() -> &'static str {
    Routine::best().name()
}

type Encode = for<'a> unsafe fn(&'a mut Splitter, &Plan, &'a [u8], usize, &mut Buffer) -> &'a [u8];
type Decode = unsafe fn(&mut Joiner, &[u8], Option<Decompress>, &mut [u8]) -> Option<()>;
type Compress = unsafe fn(&mut Speller, &Alphabet, &[u8], &mut Buffer);
type Expand = unsafe fn(&mut Speller, &[u8], &mut [u8]) -> Option<usize>;

/// The filters in one instruction set. Only those that this CPU can run are ever handed out.
#[derive(Clone, Copy)]
pub struct Routine {
    name: &'static str,
    pack: unsafe fn(&[u8], &mut [u8]) -> usize,
    unpack: unsafe fn(&[u8], &mut [u8]) -> bool,
    encode: Encode,
    decode: Decode,
    compress: Compress,
    decompress: Expand,
}

/// Each routine is the same source, inlined into a function that may use its instructions.
macro_rules! routine {
    ($name:expr, $vector:ty $(, $features:literal)?) => {{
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
        $(#[target_feature(enable = $features)])?
        fn pack(raw: &[u8], output: &mut [u8]) -> usize {
            pack::pack::<$vector>(raw, output)
        }
        $(#[target_feature(enable = $features)])?
        fn unpack(packed: &[u8], output: &mut [u8]) -> bool {
            pack::unpack::<$vector>(packed, output)
        }
        Routine { name: $name, pack, unpack, encode, decode, compress, decompress }
    }};
}

impl Routine {
    /// The routines that this CPU can run: the scalar one first, the fastest last.
    #[cfg(any(test, fuzzing))]
    pub fn available() -> Vec<Self> {
        [routine!(vector::scalar::NAME, vector::scalar::Scalar), Self::baseline()]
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
        routine!(vector::BASELINE_NAME, Baseline)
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
        let avx2 = routine!("avx2", vector::x86::Avx2, "avx2,bmi1,bmi2,lzcnt,popcnt");
        let avx512 = routine!(
            "avx512-vbmi2",
            vector::avx512::Avx512,
            "avx2,bmi1,bmi2,lzcnt,popcnt,avx512vl,avx512bw,avx512vbmi,avx512vbmi2"
        );
        has_avx2.then_some(avx2).into_iter().chain(has_avx512.then_some(avx512)).collect()
    }

    /// The instruction set's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Returns the packed size. Panics unless `output` has the room that [`pack::bound`] gives.
    pub fn pack(&self, raw: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: a routine exists only if the CPU has its instructions.
        unsafe { (self.pack)(raw, output) }
    }

    /// Fills `output`. Returns false unless `packed` holds exactly that many bytes.
    pub fn unpack(&self, packed: &[u8], output: &mut [u8]) -> bool {
        // SAFETY: a routine exists only if the CPU has its instructions.
        unsafe { (self.unpack)(packed, output) }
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
