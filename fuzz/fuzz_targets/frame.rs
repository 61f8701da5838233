//! The decoder answers any bytes with data or an error, also behind a valid checksum.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use spillway::{Chunk, Decoder, ErrorKind, PartitionOptions, Store, Target, Wait, fuzzing, limits};
use spillway_fuzz::Stores;
use std::sync::LazyLock;

const FRAME_BYTES: usize = 4 << 10;
static STORES: LazyLock<Stores> = LazyLock::new(|| Stores::open(FRAME_BYTES));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(Unstructured::new(bytes)).unwrap_or_default());

fn run(mut input: Unstructured) -> Result<()> {
    let output_bytes = *input.choose(&[limits::MAX_FRAME_BYTES, FRAME_BYTES, 100, 0])?;
    let mut frames =
        if input.arbitrary()? { altered_real_frames(input)? } else { input.take_rest().to_vec() };
    decode(&frames, output_bytes);
    fuzzing::stamp_stream(&mut frames);
    decode(&frames, output_bytes);
    Ok(())
}

/// These get further into a codec than bytes that the fuzzer makes up.
fn altered_real_frames(mut input: Unstructured) -> Result<Vec<u8>> {
    let store = STORES.pick(&mut input)?;
    let changes: [(u16, u8); 4] = input.arbitrary()?;
    let row_bytes: u8 = input.arbitrary()?;
    let raw = as_rows(input.take_rest(), row_bytes.into());
    let mut frames = encode(store, &raw);
    assert_eq!(decode(&frames, FRAME_BYTES), Some(raw));
    for (offset, bits) in changes {
        if let Some(offset) = usize::from(offset).checked_rem(frames.len()) {
            frames[offset] ^= bits;
        }
    }
    Ok(frames)
}

/// Cuts `bytes` into rows behind their lengths, unless `row_bytes` is zero. An odd size gives rows
/// of several lengths.
fn as_rows(mut bytes: &[u8], row_bytes: usize) -> Vec<u8> {
    let mut rows = Vec::new();
    while let Some(&first) = bytes.first().filter(|_| row_bytes > 0) {
        let length = bytes.len().min(row_bytes + row_bytes % 2 * usize::from(first % 8));
        rows.extend((length as u32).to_be_bytes());
        rows.extend(bytes.split_off(..length).unwrap());
    }
    [&rows, bytes].concat()
}

fn encode(store: &Store, raw: &[u8]) -> Vec<u8> {
    let options = PartitionOptions::new(1).self_delimiting(true);
    let (partition, mut writer) = store.create_partition(options).unwrap();
    writer.write(Target::Subpartition(0), raw).unwrap();
    writer.finish().unwrap();
    let mut view = partition.open_view(0..1, None).unwrap();
    let (mut frames, mut buffer) = (Vec::new(), [0; FRAME_BYTES]);
    while let Chunk::Frames(length) = view.read_frames(&mut buffer, Wait::ForDisk).unwrap() {
        frames.extend_from_slice(&buffer[..length]);
    }
    frames
}

fn decode(mut frames: &[u8], output_bytes: usize) -> Option<Vec<u8>> {
    let (mut decoder, mut output, mut raw) = (Decoder::new(), vec![0; output_bytes], Vec::new());
    while !frames.is_empty() {
        match decoder.decode(frames, &mut output) {
            Ok(done) => {
                assert!(done.consumed_bytes > 0, "the caller would loop for ever");
                frames = &frames[done.consumed_bytes..];
                raw.extend_from_slice(&output[..done.produced_bytes]);
            }
            Err(error) => {
                use ErrorKind::{BufferTooSmall, Damaged, UnsupportedVersion};
                assert!(matches!(error.kind(), Damaged | UnsupportedVersion | BufferTooSmall));
                return None;
            }
        }
    }
    Some(raw)
}
