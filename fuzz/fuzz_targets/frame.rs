//! The decoder answers any bytes with data or an error, also behind a valid checksum.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use spillway::{Chunk, Decoder, ErrorKind, PartitionOptions, Store, Target, Wait, fuzzing, limits};
use spillway_fuzz::open_stores;
use std::sync::LazyLock;

const FRAME_BYTES: usize = 4 << 10;
static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let stores = open_stores(FRAME_BYTES);
    stores.iter().flat_map(|store| shapes().map(|raw| encode(store, &raw))).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(Unstructured::new(bytes)).unwrap_or_default());

fn run(mut input: Unstructured) -> Result<()> {
    let output_bytes = *input.choose(&[FRAME_BYTES, limits::MAX_FRAME_BYTES, 100, 0])?;
    let has_valid_checksums = input.ratio(7, 8)?;
    let mut frames =
        if input.arbitrary()? { altered_real_frames(input)? } else { input.take_rest().to_vec() };
    if has_valid_checksums {
        fuzzing::stamp_stream(&mut frames);
    }
    decode(&frames, output_bytes);
    Ok(())
}

/// These get further into a codec than bytes that the fuzzer makes up.
fn altered_real_frames(mut input: Unstructured) -> Result<Vec<u8>> {
    let mut frames = input.choose(&SAMPLES)?.clone();
    for _ in 0..input.int_in_range(0..=16)? {
        let offset = input.choose_index(frames.len())?;
        frames[offset] ^= input.arbitrary::<u8>()?;
    }
    Ok(frames)
}

/// Rows, rows with text, text with zeros and without, and sparse noise: each suits another method.
fn shapes() -> [Vec<u8>; 5] {
    let noise = |number: u64| number.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(20);
    let text = |number| "quick deposits ".repeat(noise(number) as usize % 3).into_bytes();
    let fields = |number| [number, noise(7), noise(number) % 999].map(u64::to_le_bytes).concat();
    let row = |bytes: Vec<u8>| [&(bytes.len() as u32).to_be_bytes()[..], &bytes].concat();
    let sparse = |number| (noise(number) % 251) << (8 * (noise(number) % 7));
    let many = |item: &dyn Fn(u64) -> Vec<u8>| (0..30).flat_map(item).collect();
    [
        many(&|number| row(fields(number))),
        many(&|number| row([fields(number), text(number)].concat())),
        many(&|number| [&sparse(number).to_le_bytes().repeat(2)[..], &text(number)].concat()),
        many(&text),
        many(&|number| [number, number + 99].map(|n| sparse(n).to_le_bytes()).concat()),
    ]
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
    assert_eq!(decode(&frames, FRAME_BYTES).as_deref(), Some(raw));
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
