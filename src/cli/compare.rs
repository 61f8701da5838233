//! Encodes stored frames again: with LZ4 alone, as Flink does, and with each codec.

use super::human_bytes;
use crate::frame::{Codec, Encoder, HEADER_BYTES, Header, Place, Target};
use crate::frame::{decode_payload, lz4, verify};
use crate::limits::MAX_FRAME_BYTES;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::time::{Duration, Instant};

const NAMES: [&str; 5] = ["lz4", "auto", "fast", "small", "none"];
const CODECS: [Codec; 4] = [Codec::Auto, Codec::Fast, Codec::Small, Codec::None];

#[derive(Clone, Copy, Default)]
struct Cost {
    stored_bytes: u64,
    encoding: Duration,
    decoding: Duration,
}

/// In the order of [`NAMES`].
#[derive(Clone, Copy, Default)]
pub(super) struct Comparison([Cost; NAMES.len()]);

impl Comparison {
    pub(super) fn add(&mut self, other: &Self) {
        for (sum, cost) in self.0.iter_mut().zip(other.0) {
            sum.stored_bytes += cost.stored_bytes;
            sum.encoding += cost.encoding;
            sum.decoding += cost.decoding;
        }
    }

    pub(super) fn to_json(self) -> Value {
        let to_json = |cost: Cost| {
            json!({
                "stored_bytes": cost.stored_bytes,
                "encode_seconds": cost.encoding.as_secs_f64(),
                "decode_seconds": cost.decoding.as_secs_f64(),
            })
        };
        NAMES.into_iter().zip(self.0.map(to_json)).collect()
    }

    pub(super) fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut row = |[name, size, ratio, encode, decode]: [&str; 5]| {
            writeln!(out, "  {name:<6} {size:>10} {ratio:>7} {encode:>11} {decode:>11}")
        };
        row(["codec", "size", "of lz4", "encode", "decode"])?;
        let millis = |time: Duration| format!("{:.1} ms", 1e3 * time.as_secs_f64());
        NAMES.into_iter().zip(self.0).try_for_each(|(name, cost)| {
            let ratio = cost.stored_bytes as f64 / self.0[0].stored_bytes.max(1) as f64;
            let (size, ratio) = (human_bytes(cost.stored_bytes), format!("{ratio:.2}"));
            row([name, &size, &ratio, &millis(cost.encoding), &millis(cost.decoding)])
        })
    }
}

/// For one file, since each writer learns its data anew.
pub(super) struct Trial {
    pub(super) comparison: Comparison,
    encoders: [Encoder; CODECS.len()],
    compressed: Vec<u8>,
    decoded: Vec<u8>,
}

impl Trial {
    pub(super) fn new() -> Self {
        Self {
            comparison: Comparison::default(),
            encoders: CODECS.map(|codec| Encoder::new(codec, MAX_FRAME_BYTES)),
            compressed: vec![0; lz4::bound(MAX_FRAME_BYTES)],
            decoded: vec![0; MAX_FRAME_BYTES],
        }
    }

    /// Takes the bytes of one frame.
    pub(super) fn encode(&mut self, frame: &[u8]) {
        for raw in frame.chunks(MAX_FRAME_BYTES - HEADER_BYTES) {
            let [plain, costs @ ..] = &mut self.comparison.0;
            let (compressed, decoded) = (&mut self.compressed, &mut self.decoded[..raw.len()]);
            let bytes = timed(&mut plain.encoding, || lz4::compress(raw, compressed));
            let bytes = bytes.filter(|&bytes| bytes < raw.len());
            plain.stored_bytes += (HEADER_BYTES + bytes.unwrap_or(raw.len())) as u64;
            timed(&mut plain.decoding, || lz4::decompress(&compressed[..bytes?], decoded));

            for (encoder, cost) in self.encoders.iter_mut().zip(costs) {
                encoder.input()[..raw.len()].copy_from_slice(raw);
                let frame =
                    timed(&mut cost.encoding, || encoder.encode(Target::Broadcast, raw.len()));
                cost.stored_bytes += frame.len() as u64;
                let is_decoded = timed(&mut cost.decoding, || decode(frame, decoded)).is_some();
                assert!(is_decoded && decoded == raw, "a frame does not decode to its bytes");
            }
        }
    }
}

fn decode(frame: &[u8], output: &mut [u8]) -> Option<()> {
    verify(frame, Place::NOWHERE).ok()?;
    let method = Header::of_whole_frame(frame).ok()??.method;
    decode_payload(method, &frame[HEADER_BYTES..], output).ok()
}

fn timed<T>(sum: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *sum += start.elapsed();
    result
}
