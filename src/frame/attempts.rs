//! Encodes one frame in as many ways as the chooser asks for, and keeps the smallest.

use super::buffer::{Buffer, at_least};
use super::columns::{Alphabet, PADDING_BYTES, Plan, Speller, Splitter};
use super::{Compressor, Filter, HEADER_BYTES, Method, Routine, lz4, pack};
use zstd::zstd_safe::CCtx;

/// Shorter tails are not worth a compressor's call.
const MIN_TAIL_BYTES: usize = 24;

#[derive(Clone, Copy)]
pub(super) enum Recipe<'a> {
    /// The compressor alone, as Flink would use it.
    Plain,
    Pack,
    Columns(&'a Plan),
}

impl Recipe<'_> {
    fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Plain, Self::Plain) | (Self::Pack, Self::Pack) => true,
            (Self::Columns(own), Self::Columns(other)) => std::ptr::eq(own, other),
            _ => false,
        }
    }
}

/// What came of a frame's first attempt.
#[derive(Clone, Copy)]
pub(super) struct Made {
    pub(super) stored_bytes: usize,
    pub(super) best: (Method, usize),
    pub(super) lz4_bytes: Option<usize>,
}

/// What a writer keeps between frames so as not to allocate it again.
#[derive(Default)]
pub(super) struct Tools {
    /// Both start with room for a header.
    best: Buffer,
    next: Buffer,
    packed: Vec<u8>,
    splitter: Splitter,
    speller: Speller,
    zstd: Option<CCtx<'static>>,
}

impl Tools {
    pub(super) fn best_frame(&mut self) -> &mut [u8] {
        self.best.written()
    }
}

pub(super) struct Attempts<'a> {
    padded: &'a [u8],
    compressor: Compressor,
    tools: &'a mut Tools,
    best: (Method, usize),
    /// The size under LZ4 alone, if that was tried.
    pub(super) lz4_bytes: Option<usize>,
    /// An attempt that another thread has made, and whether that is the best so far.
    pub(super) made: Option<(Recipe<'a>, Made)>,
    pub(super) is_made_best: bool,
}

impl<'a> Attempts<'a> {
    /// `padded` is the frame's bytes, and then `PADDING_BYTES` of any others.
    pub(super) fn new(padded: &'a [u8], compressor: Compressor, tools: &'a mut Tools) -> Self {
        let best = (Method::RAW, padded.len() - PADDING_BYTES);
        Self { padded, compressor, tools, best, lz4_bytes: None, made: None, is_made_best: false }
    }

    pub(super) fn raw(&self) -> &'a [u8] {
        &self.padded[..self.padded.len() - PADDING_BYTES]
    }

    /// The method and the size of the smallest payload, which is raw until an attempt beats that.
    pub(super) fn best(&self) -> (Method, usize) {
        self.best
    }

    pub(super) fn compressor(&self) -> Compressor {
        self.compressor
    }

    pub(super) fn add_dictionaries(&mut self, plan: &mut Plan) {
        plan.add_dictionaries(self.padded, &mut self.tools.splitter);
    }

    /// The alphabet that suits the tails which this plan leaves. None if they are no text: LZ4
    /// hurries over bytes that it cannot shrink, and the letters compressor does not.
    pub(super) fn learn_alphabet(&mut self, plan: &Plan) -> Option<Alphabet> {
        let Tools { splitter, speller, .. } = &mut *self.tools;
        let tails = plan.tails(self.padded, splitter);
        let (alphabet, bytes) = speller.learn(tails);
        (16 * bytes < 15 * tails.len()).then_some(alphabet)
    }

    /// Returns the size of the payload.
    pub(super) fn attempt(&mut self, recipe: Recipe) -> usize {
        if let Some((_, made)) = self.made.filter(|(tried, _)| tried.is(recipe)) {
            self.lz4_bytes = made.lz4_bytes.or(self.lz4_bytes);
            if made.best.1 < self.best.1 {
                (self.best, self.is_made_best) = (made.best, true);
            }
            return made.stored_bytes;
        }
        let raw = self.raw();
        let Tools { best, next, packed, splitter, speller, zstd } = &mut *self.tools;
        next.restart(HEADER_BYTES);
        let (filter, rest) = match recipe {
            Recipe::Plain => (Filter::None, raw),
            Recipe::Pack => {
                let packed = at_least(packed, pack::bound(raw.len()));
                let bytes = Routine::best().pack(raw, packed);
                (Filter::Pack, &packed[..bytes])
            }
            Recipe::Columns(plan) => {
                (Filter::Columns, Routine::best().encode(splitter, plan, self.padded, next))
            }
        };
        let start = next.len();
        let mut compressor = self.compressor;
        match recipe {
            _ if rest.len() < MIN_TAIL_BYTES => {}
            Recipe::Columns(plan) if plan.has_noisy_tails => {}
            Recipe::Columns(plan) if rest.len() < plan.raw_tail_bytes.min(raw.len() / 3) => {}
            Recipe::Columns(Plan { alphabet: Some(alphabet), .. }) => {
                compressor = Compressor::Letters;
                Routine::best().compress(speller, alphabet, rest, next);
            }
            Recipe::Columns(plan) if plan.has_long_matches => {
                let bytes = lz4::compress_long_matches(rest, next.room(lz4::bound(rest.len())));
                next.keep(bytes.unwrap_or(0));
            }
            _ => compress(Method::new(filter, compressor), rest, zstd, next),
        }
        let compressed = Some(next.len() - start).filter(|bytes| (1..rest.len()).contains(bytes));
        if (filter, compressor) == (Filter::None, Compressor::Lz4) {
            self.lz4_bytes = compressed.or(Some(raw.len()));
        }
        if compressed.is_none() {
            if filter == Filter::None {
                return raw.len();
            }
            next.restart(start);
            next.extend(rest);
            compressor = Compressor::None;
        }
        let method = Method::new(filter, compressor);
        let stored_bytes = next.len() - HEADER_BYTES;
        if stored_bytes < self.best.1 {
            (self.best, self.is_made_best) = ((method, stored_bytes), false);
            std::mem::swap(best, next);
        }
        stored_bytes
    }
}

/// Appends what a library makes of `input`, or nothing if it fails.
fn compress(method: Method, input: &[u8], zstd: &mut Option<CCtx<'static>>, output: &mut Buffer) {
    let room = output.room(lz4::bound(input.len()));
    let bytes = match method.compressor {
        Compressor::None | Compressor::Letters => None,
        Compressor::Lz4 => lz4::compress(input, room),
        Compressor::Zstd => {
            *zstd = zstd.take().or_else(CCtx::try_create);
            // With no filter, the level of Flink's own ZSTD.
            let level = if method.filter == Filter::None { 3 } else { 1 };
            zstd.as_mut().and_then(|zstd| zstd.compress(room, input, level).ok())
        }
    };
    output.keep(bytes.unwrap_or(0));
}
