//! A reader of any file comes to an end or refuses it, also when all its checksums are valid.

#![no_main]

use spillway::limits::{MAX_SUBPARTITIONS, MIN_FRAME_BYTES};
use spillway::{Chunk, Next, fuzzing::FileReader};

libfuzzer_sys::fuzz_target!(|input: (u32, u8, bool, &[u8])| {
    let (first, width, valid_checksums, file) = input;
    let (first, width) = (first % (MAX_SUBPARTITIONS - 4), u32::from(width % 4) + 1);
    let mut reader = FileReader::new(file, first..first + width, MIN_FRAME_BYTES, valid_checksums);
    let mut buffer = [0; MIN_FRAME_BYTES];
    // No byte comes more often than once for each subpartition.
    let mut allowance_bytes = file.len() * width as usize;
    while let Some(next) = reader.peek() {
        let delivered_bytes = match (next, reader.read(&mut buffer)) {
            (Next::End, Some(Chunk::End)) | (Next::Frames(_), None) => return,
            (Next::Frames(1..), Some(Chunk::Frames(length @ 1..))) => length,
            (Next::Event(told), Some(Chunk::Event(length))) if told == length => length + 1,
            mismatch => panic!("peek and read disagree: {mismatch:?}"),
        };
        allowance_bytes = allowance_bytes.checked_sub(delivered_bytes).expect("an end");
    }
});
