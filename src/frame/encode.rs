use super::choose::{Chooser, Recipe};
use super::{HEADER_BYTES, Header, Method, Target, lz4, pack};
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
    /// zstd, after removing zero bytes where that helps.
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

/// Each leaves room for a header in front.
struct Buffers {
    packed: Box<[u8]>,
    compressed: Box<[u8]>,
    zstd: Option<CCtx<'static>>,
}

impl Encoder {
    pub(crate) fn new(codec: Codec, frame_bytes: usize) -> Self {
        let packed_bytes = pack::bound(frame_bytes);
        let buffer = |payload_bytes| vec![0; HEADER_BYTES + payload_bytes].into_boxed_slice();
        Self {
            chooser: Chooser::new(codec),
            raw: buffer(frame_bytes - HEADER_BYTES),
            buffers: Buffers {
                packed: buffer(packed_bytes),
                compressed: buffer(lz4::bound(packed_bytes)),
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
        let recipe = self.chooser.choose(raw_bytes, |recipe| buffers.apply(recipe, raw));
        let stored_bytes = buffers.apply(recipe, raw);
        self.chooser.observe(raw_bytes, stored_bytes);
        if stored_bytes >= raw_bytes {
            return self.store_raw(target, raw_bytes);
        }
        let frame = match recipe.method {
            Method::Pack => &mut self.buffers.packed,
            _ => &mut self.buffers.compressed,
        };
        seal(frame, recipe.method, target, stored_bytes, raw_bytes)
    }

    pub(crate) fn store_raw(&mut self, target: Target, raw_bytes: usize) -> &mut [u8] {
        seal(&mut self.raw, Method::Raw, target, raw_bytes, raw_bytes)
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
    /// Returns the encoded size. A compressor's failure counts as no gain, so the frame goes raw.
    fn apply(&mut self, recipe: Recipe, raw: &[u8]) -> usize {
        let input = if recipe.method.packs() {
            let packed = &mut self.packed[HEADER_BYTES..];
            let packed_bytes = pack::Routine::best().pack(raw, packed);
            &packed[..packed_bytes]
        } else {
            raw
        };
        let output = &mut self.compressed[HEADER_BYTES..];
        let size = match recipe.method {
            Method::Raw | Method::Pack => Some(input.len()),
            Method::Lz4 | Method::PackLz4 => lz4::compress(input, output, recipe.effort),
            Method::Zstd | Method::PackZstd => {
                self.zstd = self.zstd.take().or_else(CCtx::try_create);
                let context = self.zstd.as_mut();
                context.and_then(|zstd| zstd.compress(output, input, recipe.effort).ok())
            }
        };
        size.unwrap_or(raw.len())
    }
}
