use super::buffer::at_least;
use super::{
    Compressor, Filter, Flaw, HEADER_BYTES, Header, Method, Place, Routine, columns, lz4, rows,
    verify,
};
use crate::error::{Result, ensure};
use std::cell::RefCell;
use zstd::zstd_safe::DCtx;

/// Verifies and decodes the frames of one view, at the far end of any transport.
///
/// It holds only a count of frames, by which it notices one that is lost, repeated or out of order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decoder {
    pub(crate) frames_decoded: u64,
}

/// How far a call of [`Decoder::decode`] got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoded {
    /// Bytes of whole frames taken from the input.
    pub consumed_bytes: usize,
    /// Bytes written to the output.
    pub produced_bytes: usize,
}

impl Decoder {
    /// A decoder that expects a view's first frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decodes as many of `frames` as fit `output`. Call it again with the rest.
    ///
    /// An output of the store's frame size fits any frame. After an error the decoder is as it was.
    pub fn decode(&mut self, frames: &[u8], output: &mut [u8]) -> Result<Decoded> {
        let mut next = *self;
        let mut done = Decoded::default();
        while done.consumed_bytes < frames.len() {
            let (input, room) =
                (&frames[done.consumed_bytes..], &mut output[done.produced_bytes..]);
            // What does not fit waits for the next call, and so does any error.
            let fits = Header::of_whole_frame(input).is_ok_and(|header| {
                header.is_some_and(|header| usize::from(header.raw_bytes) <= room.len())
            });
            if done.consumed_bytes > 0 && !fits {
                break;
            }
            let header = next.decode_one(input, room)?;
            done.consumed_bytes += header.frame_bytes();
            done.produced_bytes += usize::from(header.raw_bytes);
        }
        *self = next;
        Ok(done)
    }

    pub(crate) fn decode_one(&mut self, frames: &[u8], output: &mut [u8]) -> Result<Header> {
        let number = self.frames_decoded;
        let located = |flaw: Flaw| flaw.found_in(format_args!("frame {number} of the stream"));
        let header = Header::of_whole_frame(frames)
            .and_then(|header| header.ok_or(Flaw::Damage("the frame is cut short")))
            .map_err(located)?;
        let frame = &frames[..header.frame_bytes()];
        verify(frame, Place::in_stream(number)).map_err(located)?;
        let raw_bytes = usize::from(header.raw_bytes);
        ensure!(
            raw_bytes <= output.len(),
            BufferTooSmall,
            "the frame decodes to {raw_bytes} bytes, and the output holds {}",
            output.len()
        );
        decode_payload(header.method, &frame[HEADER_BYTES..], &mut output[..raw_bytes])
            .map_err(located)?;
        self.frames_decoded = number.wrapping_add(1);
        Ok(header)
    }
}

#[derive(Default)]
struct Scratch {
    filtered: Vec<u8>,
    rows: rows::Filter,
    columns: columns::Joiner,
    speller: columns::Speller,
    zstd: Option<DCtx<'static>>,
}

thread_local! {
    // Per thread and not per decoder, because one consumer has thousands of channels.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// Decodes a payload that must fill `output` exactly.
pub(crate) fn decode_payload(
    method: Method,
    payload: &[u8],
    output: &mut [u8],
) -> Result<(), Flaw> {
    let intact = SCRATCH
        .try_with(|scratch| scratch.borrow_mut().decode(method, payload, output))
        .unwrap_or_else(|_| Scratch::default().decode(method, payload, output));
    intact.then_some(()).ok_or(Flaw::Damage("the payload does not decode"))
}

impl Scratch {
    fn decode(&mut self, method: Method, payload: &[u8], output: &mut [u8]) -> bool {
        let mut decompress = |input: &[u8], output: &mut [u8]| match method.compressor {
            Compressor::Lz4 => lz4::decompress(input, output),
            Compressor::Letters => Routine::best().decompress(&mut self.speller, input, output),
            _ => self.zstd.get_or_insert_with(DCtx::create).decompress(output, input).ok(),
        };
        let is_compressed = method.compressor != Compressor::None;
        let filtered = match (method.filter, method.compressor) {
            (_, Compressor::None) | (Filter::Columns, _) => payload,
            (Filter::None, _) => return decompress(payload, output) == Some(output.len()),
            (Filter::Rows, Compressor::Lz4) => {
                return self.rows.join(payload, output, lz4_exactly).is_some();
            }
            _ => {
                let filtered = at_least(&mut self.filtered, rows::bound(output.len()));
                let Some(bytes) = decompress(payload, filtered) else { return false };
                &filtered[..bytes]
            }
        };
        match method.filter {
            Filter::None => copy_exactly(filtered, output),
            Filter::Pack => Routine::best().unpack(filtered, output),
            Filter::Rows => self.rows.join(filtered, output, copy_exactly).is_some(),
            Filter::Columns => {
                let decompress = is_compressed.then_some::<columns::Decompress>(&mut decompress);
                Routine::best().decode(&mut self.columns, filtered, decompress, output).is_some()
            }
        }
    }
}

fn copy_exactly(input: &[u8], output: &mut [u8]) -> bool {
    (input.len() == output.len()).then(|| output.copy_from_slice(input)).is_some()
}

fn lz4_exactly(input: &[u8], output: &mut [u8]) -> bool {
    lz4::decompress(input, output) == Some(output.len())
}
