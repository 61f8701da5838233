use super::choose::{Chooser, Recipe};
use super::{Compressor, Filter, HEADER_BYTES, Header, Method, Target, lz4, pack, rows};
use zstd::zstd_safe::CCtx;

/// How a store trades CPU time against bytes. Any reader decodes all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// The quickest encoding that is smaller than plain LZ4, chosen from the data.
    #[default]
    Auto,
    /// Removes zero bytes where there are many, and does no more.
    Fast,
    /// zstd, after a filter where that helps.
    Small,
    /// Stores the bytes as they are, still with checksums.
    None,
}

/// Turns runs of bytes into frames.
pub(crate) struct Encoder {
    chooser: Chooser,
    /// The raw payload, behind room for a header so that a raw frame needs no copy.
    raw: Box<[u8]>,
    buffers: Buffers,
}

/// The two byte buffers leave room for a header in front.
struct Buffers {
    filtered: Box<[u8]>,
    compressed: Box<[u8]>,
    rows: rows::Filter,
    zstd: Option<CCtx<'static>>,
}

impl Encoder {
    pub(crate) fn new(codec: Codec, frame_bytes: usize) -> Self {
        let filtered_bytes = rows::bound(frame_bytes);
        let buffer = |payload_bytes| vec![0; HEADER_BYTES + payload_bytes].into_boxed_slice();
        Self {
            chooser: Chooser::new(codec),
            raw: buffer(frame_bytes - HEADER_BYTES),
            buffers: Buffers {
                filtered: buffer(lz4::bound(filtered_bytes)),
                compressed: buffer(lz4::bound(filtered_bytes)),
                rows: rows::Filter::default(),
                zstd: None,
            },
        }
    }

    /// Where the next frame's bytes go. Its length is the most that a frame holds.
    pub(crate) fn input(&mut self) -> &mut [u8] {
        &mut self.raw[HEADER_BYTES..]
    }

    /// Encodes the first `raw_bytes` of the input. The payload never grows.
    pub(crate) fn encode(&mut self, target: Target, raw_bytes: usize) -> &mut [u8] {
        let raw = &self.raw[HEADER_BYTES..][..raw_bytes];
        let buffers = &mut self.buffers;
        let recipe = self.chooser.choose(raw, |recipe| buffers.apply(recipe, raw));
        let stored_bytes = buffers.apply(recipe, raw);
        self.chooser.observe(raw_bytes, stored_bytes);
        if stored_bytes >= raw_bytes {
            return self.store_raw(target, raw_bytes);
        }
        seal(self.buffers.result_of(recipe.method), recipe.method, target, stored_bytes, raw_bytes)
    }

    #[cfg(test)]
    pub(super) fn payload_with(&mut self, recipe: Recipe, raw: &[u8]) -> Vec<u8> {
        let size = self.buffers.try_apply(recipe, raw).unwrap();
        let encoded = &self.buffers.result_of(recipe.method)[HEADER_BYTES..][..size];
        if recipe.method == Method::RAW { raw } else { encoded }.to_vec()
    }

    pub(crate) fn store_raw(&mut self, target: Target, raw_bytes: usize) -> &mut [u8] {
        seal(&mut self.raw, Method::RAW, target, raw_bytes, raw_bytes)
    }
}

fn seal(buffer: &mut [u8], method: Method, target: Target, stored: usize, raw: usize) -> &mut [u8] {
    let length = |bytes| u16::try_from(bytes).expect("frames are at most 64 KiB");
    let header = Header { method, target, stored_bytes: length(stored), raw_bytes: length(raw) };
    let frame = &mut buffer[..header.frame_bytes()];
    header.seal(frame);
    frame
}

impl Buffers {
    fn result_of(&mut self, method: Method) -> &mut [u8] {
        match (method.filter, method.compressor) {
            (_, Compressor::None) | (Filter::Rows, Compressor::Lz4) => &mut self.filtered,
            _ => &mut self.compressed,
        }
    }

    /// Returns the encoded size. A compressor's failure counts as no gain, so the frame goes raw.
    fn apply(&mut self, recipe: Recipe, raw: &[u8]) -> usize {
        self.try_apply(recipe, raw).unwrap_or(raw.len())
    }

    fn try_apply(&mut self, recipe: Recipe, raw: &[u8]) -> Option<usize> {
        let Recipe { method, effort, head_bytes } = recipe;
        let filtered = &mut self.filtered[HEADER_BYTES..];
        let input = match method.filter {
            Filter::None => raw,
            Filter::Pack => {
                let packed_bytes = pack::Routine::best().pack(raw, filtered);
                &filtered[..packed_bytes]
            }
            Filter::Rows => {
                let (front, tails) = self.rows.split(raw, head_bytes.into(), filtered);
                let room = &mut filtered[front..];
                let tail_bytes = if method.compressor == Compressor::Lz4 && !tails.is_empty() {
                    lz4::compress(tails, room, effort)?
                } else {
                    room[..tails.len()].copy_from_slice(tails);
                    tails.len()
                };
                // The preamble cannot describe more.
                filtered.get(..front + tail_bytes).filter(|_| front <= u16::MAX.into())?
            }
        };
        let output = &mut self.compressed[HEADER_BYTES..];
        match (method.filter, method.compressor) {
            (_, Compressor::None) | (Filter::Rows, Compressor::Lz4) => Some(input.len()),
            (_, Compressor::Lz4) => lz4::compress(input, output, effort),
            (_, Compressor::Zstd) => {
                self.zstd = self.zstd.take().or_else(CCtx::try_create);
                self.zstd.as_mut()?.compress(output, input, effort).ok()
            }
        }
    }
}
