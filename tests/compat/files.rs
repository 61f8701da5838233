//! What the released libraries wrote gives the same records today.

use crate::cases::{self, Case, Entry};
use crate::released;
use spillway::limits::MAX_FRAME_BYTES;
use spillway::{Chunk, Decoder, ErrorKind, FinishedFile, Item, Target, Wait};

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

/// The records and events of one subpartition of a file.
fn read(file: &FinishedFile, subpartition: u32) -> spillway::Result<Vec<Entry>> {
    let (mut view, mut entries) = (file.open_view(subpartition..subpartition + 1)?, Vec::new());
    loop {
        entries.push(match view.read_record(Wait::ForDisk)? {
            Item::Record(target, bytes) => Entry::Record(target, bytes.into()),
            Item::Event(bytes) => Entry::Event(bytes.into()),
            Item::Pending | Item::End => return Ok(entries),
        });
    }
}

fn frames_of(file: &FinishedFile, subpartition: u32) -> Vec<u8> {
    let mut view = file.open_view(subpartition..subpartition + 1).unwrap();
    let (mut buffer, mut frames) = (vec![0; MAX_FRAME_BYTES], Vec::new());
    loop {
        match view.read_frames(&mut buffer, Wait::ForDisk).unwrap() {
            Chunk::Frames(length) => frames.extend(&buffer[..length]),
            Chunk::Event(_) => {}
            Chunk::Pending | Chunk::End => return frames,
        }
    }
}

#[test]
fn files_of_each_format_open_and_give_the_same_records() {
    for case in cases::all() {
        let file = FinishedFile::open(released(&case.path())).unwrap();
        assert_eq!(file.subpartitions(), cases::SUBPARTITIONS);
        for subpartition in 0..cases::SUBPARTITIONS {
            if case.freed.contains(&subpartition) {
                assert_eq!(read(&file, subpartition).unwrap_err().kind(), ErrorKind::NotFound);
                continue;
            }
            let bytes = decode(&frames_of(&file, subpartition)).unwrap();
            assert!(bytes == bytes_for(&case, subpartition), "{} differs", case.path());
            if !case.self_delimiting {
                let entries = read(&file, subpartition).unwrap();
                assert!(entries == entries_for(&case, subpartition), "{} differs", case.path());
            }
        }
    }
}
