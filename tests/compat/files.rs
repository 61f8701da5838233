//! What the released library wrote and sent gives the same records today.

use crate::cases::{self, Case, Entry};
use crate::released;
use spillway::{Decoder, ErrorKind, Target};
use std::fs;

/// The records and events that one subpartition's consumer gets.
fn entries_for(case: &Case, subpartition: u32) -> Vec<Entry> {
    let mut entries = case.entries();
    entries.retain(|entry| {
        !matches!(entry, Entry::Record(Target::Subpartition(other), _) if *other != subpartition)
    });
    entries
}

/// What that consumer's frames decode to.
fn bytes_for(case: &Case, subpartition: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in entries_for(case, subpartition) {
        if let Entry::Record(_, record) = entry {
            if !case.self_delimiting {
                bytes.extend((record.len() as u32).to_be_bytes());
            }
            bytes.extend(record);
        }
    }
    bytes
}

fn decode(mut frames: &[u8]) -> spillway::Result<Vec<u8>> {
    let (mut decoder, mut bytes, mut buffer) = (Decoder::new(), Vec::new(), [0; 4 << 10]);
    while !frames.is_empty() {
        let decoded = decoder.decode(frames, &mut buffer)?;
        bytes.extend(&buffer[..decoded.produced_bytes]);
        frames = &frames[decoded.consumed_bytes..];
    }
    Ok(bytes)
}

#[test]
fn frames_from_a_released_view_decode_and_are_still_checked() {
    for case in cases::all() {
        let mut frames = fs::read(released(&format!("files/{}.frames", case.name))).unwrap();
        assert!(decode(&frames).unwrap() == bytes_for(&case, 0), "{} differs", case.name);

        *frames.last_mut().unwrap() ^= 1;
        assert_eq!(decode(&frames).unwrap_err().kind(), ErrorKind::Damaged, "{}", case.name);
    }
}
