//! A reader of any file of version 1 comes to an end or refuses it, also when its checks are valid.

#![no_main]

use spillway::fuzzing::{file_header, stamp_file_frames, stamp_file_item};
use spillway::limits::MAX_SUBPARTITIONS;
use spillway_fuzz::file::{Bytes, read};

/// A region of kind 4, with no data.
const END: [u8; 20] = [0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// Tells a region's header, an index entry and frames apart by their length.
fn stamp(bytes: &mut [u8], offset: u64) {
    match bytes.len() {
        20 | 8 => stamp_file_item(bytes, offset),
        _ => stamp_file_frames(bytes, offset),
    }
}

libfuzzer_sys::fuzz_target!(|input: (u32, u8, bool, &[u8])| {
    let (first, width, valid_checks, regions) = input;
    let file = [&file_header(1, MAX_SUBPARTITIONS), regions, &END].concat();
    read(Bytes(file, if valid_checks { stamp } else { |_, _| {} }), first, width);
});
