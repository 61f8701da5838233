use super::attempts::{Attempts, Tools};
use super::batch::{Batch, FirstAttempts};
use super::choose::Chooser;
use super::columns::PADDING_BYTES;
use super::estimate::{Estimate, Totals};
use super::{Compressor, HEADER_BYTES, Header, Method, Target};

/// How a store trades CPU time against bytes. Any reader decodes all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// Columns where the records have them, and LZ4 for the rest.
    #[default]
    Auto,
    /// Columns where the records have them, and no compressor, unless LZ4 is as quick.
    Fast,
    /// Columns where the records have them, and zstd for the rest.
    Small,
    /// Stores the bytes as they are, still with checksums.
    None,
}

/// What one encoder has learnt, for another that gets the same kind of records.
#[derive(Clone)]
pub(crate) struct Lesson {
    compressor: Compressor,
    chooser: Chooser,
}

/// Turns runs of bytes into frames.
pub(crate) struct Encoder {
    codec: Codec,
    compressor: Compressor,
    chooser: Chooser,
    /// Room for a header, so that a raw frame needs no copy, then the payload, then padding.
    raw: Box<[u8]>,
    tools: Tools,
    estimate: Estimate,
}

impl Encoder {
    pub(crate) fn new(codec: Codec, frame_bytes: usize) -> Self {
        let raw = vec![0; frame_bytes + PADDING_BYTES].into();
        let (chooser, tools, estimate) = Default::default();
        let compressor = match codec {
            Codec::Auto => Compressor::Lz4,
            Codec::Fast | Codec::None => Compressor::None,
            Codec::Small => Compressor::Zstd,
        };
        Self { codec, compressor, chooser, raw, tools, estimate }
    }

    pub(crate) fn lesson(&self) -> Lesson {
        Lesson { compressor: self.compressor, chooser: self.chooser.for_another_writer() }
    }

    pub(crate) fn start_from(&mut self, lesson: Lesson) {
        if lesson.compressor == self.compressor {
            self.chooser = lesson.chooser;
        }
    }

    pub(crate) fn totals(&self) -> Totals {
        self.estimate.totals
    }

    /// Where the next frame's bytes go. Its length is the most that a frame holds.
    pub(crate) fn input(&mut self) -> &mut [u8] {
        let end = self.raw.len() - PADDING_BYTES;
        &mut self.raw[HEADER_BYTES..end]
    }

    pub(crate) fn has_work(&self) -> bool {
        self.codec != Codec::None
    }

    /// LZ4 hurries through bytes that it shrinks to an eighth. There it is quicker than the filters,
    /// and gives fewer bytes, so `fast` uses it too.
    fn review_compressor(&mut self) {
        let Totals { raw_bytes, lz4_bytes, .. } = self.estimate.totals;
        let (share, other) = match self.compressor {
            Compressor::None => (8, Compressor::Lz4),
            _ => (6, Compressor::None),
        };
        let is_lz4_quick = share * lz4_bytes < raw_bytes;
        if self.codec == Codec::Fast && is_lz4_quick == (other == Compressor::Lz4) {
            (self.compressor, self.chooser) = (other, Chooser::default());
        }
    }

    /// Encodes the first `raw_bytes` of the input. The payload never grows.
    pub(crate) fn encode(&mut self, target: Target, raw_bytes: usize) -> &mut [u8] {
        self.review_compressor();
        let padded = &self.raw[HEADER_BYTES..][..raw_bytes + PADDING_BYTES];
        let mut attempts = Attempts::new(padded, self.compressor, &mut self.tools);
        if self.codec != Codec::None {
            self.chooser.encode(&mut attempts);
        }
        self.estimate.add(attempts.raw(), attempts.best().1, attempts.lz4_bytes);
        match attempts.best() {
            (Method::RAW, _) => self.store_raw(target, raw_bytes),
            (method, bytes) => seal(self.tools.best_frame(), method, target, bytes, raw_bytes),
        }
    }

    /// Lets another thread make the first attempts on a batch.
    pub(crate) fn share_choices(&self, batch: &mut Batch) {
        batch.known = Some((self.chooser.shapes(), self.compressor));
    }

    /// Shows `place` what [`encode`](Self::encode) would make of each frame, and its raw bytes.
    pub(crate) fn encode_batch(
        &mut self,
        batch: &Batch,
        first_attempts: &FirstAttempts,
        place: &mut impl FnMut(Target, usize, &[u8]),
    ) {
        for index in 0..batch.len() {
            self.review_compressor();
            let is_alike = batch.known.as_ref().is_some_and(|known| known.1 == self.compressor);
            let ((target, padded), first) =
                (batch.padded(index), first_attempts.get(index).filter(|_| is_alike));
            let mut attempts = Attempts::new(padded, self.compressor, &mut self.tools);
            attempts.made = first.map(|(recipe, made, _)| (recipe, made));
            self.chooser.encode(&mut attempts);
            let (raw, (method, bytes), is_made_best) =
                (&padded[..padded.len() - PADDING_BYTES], attempts.best(), attempts.is_made_best);
            self.estimate.add(raw, bytes, attempts.lz4_bytes);
            let frame = match first {
                Some((_, made, frame))
                    if is_made_best || [made.best.0, method] == [Method::RAW; 2] =>
                {
                    frame
                }
                _ if method == Method::RAW => {
                    self.input()[..bytes].copy_from_slice(raw);
                    self.store_raw(target, bytes)
                }
                _ => seal(self.tools.best_frame(), method, target, bytes, raw.len()),
            };
            place(target, raw.len(), frame);
        }
    }

    fn store_raw(&mut self, target: Target, raw_bytes: usize) -> &mut [u8] {
        seal(&mut self.raw, Method::RAW, target, raw_bytes, raw_bytes)
    }
}

pub(super) fn seal(
    buffer: &mut [u8],
    method: Method,
    target: Target,
    stored: usize,
    raw: usize,
) -> &mut [u8] {
    let length = |bytes| u16::try_from(bytes).expect("frames are at most 64 KiB");
    let header = Header { method, target, stored_bytes: length(stored), raw_bytes: length(raw) };
    let frame = &mut buffer[..header.frame_bytes()];
    header.seal(frame);
    frame
}
