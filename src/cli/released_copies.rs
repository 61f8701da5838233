//! Remote copies that the last release wrote give the records that their README lists.

use super::files::{self, LocalFiles};
use super::parts::Opened;
use crate::limits::MAX_FRAME_BYTES;
use crate::{ByteSource, Chunk, Decoder, FinishedFile, Wait};
use std::fs;
use std::path::Path;

pub(crate) const RUN: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compat/released/copies/spillway-run");
/// Each with the count of its records for each subpartition.
pub(crate) const COPIES: [(&str, u32); 4] =
    [("one-part", 20), ("summary", 20), ("sorted", 1_000), ("several-parts", 1_000)];
const BROADCAST_BEFORE: u32 = 500;

pub(crate) fn expected_bytes(subpartition: u32, records: u32) -> Vec<u8> {
    let texts = (0..records).flat_map(|index| {
        let broadcast = (index == BROADCAST_BEFORE).then(|| "to all".to_owned());
        broadcast.into_iter().chain([format!("subpartition {subpartition} record {index}")])
    });
    texts.flat_map(|text| format!("\0\0\0\x60{text:96}").into_bytes()).collect()
}

/// Writes the copy out as the file that it was made from.
fn restore(copy: &Path, file: &Path) {
    let found = files::find(&LocalFiles, copy).unwrap();
    let Opened::Readable(source, None) = found[0].open().unwrap() else {
        panic!("it is not whole")
    };
    let mut bytes = vec![0; ByteSource::size(&*source).unwrap() as usize];
    source.read_exact_at(&mut bytes, 0).unwrap();
    fs::write(file, bytes).unwrap();
}

fn decoded_bytes(file: &FinishedFile, subpartition: u32) -> Vec<u8> {
    let mut view = file.open_view(subpartition..subpartition + 1).unwrap();
    let (mut buffer, mut output) = (vec![0; MAX_FRAME_BYTES], vec![0; MAX_FRAME_BYTES]);
    let (mut decoder, mut bytes) = (Decoder::new(), Vec::new());
    loop {
        let mut frames = match view.read_frames(&mut buffer, Wait::ForDisk).unwrap() {
            Chunk::Frames(length) => &buffer[..length],
            Chunk::Event(_) => continue,
            Chunk::Pending | Chunk::End => return bytes,
        };
        while !frames.is_empty() {
            let decoded = decoder.decode(frames, &mut output).unwrap();
            bytes.extend(&output[..decoded.produced_bytes]);
            frames = &frames[decoded.consumed_bytes..];
        }
    }
}

#[test]
fn each_copy_gives_its_records() {
    let scratch = tempfile::tempdir().unwrap();
    for (name, records) in COPIES {
        let path = scratch.path().join(name);
        restore(&Path::new(RUN).join(name), &path);
        let file = FinishedFile::open(path).unwrap();
        assert_eq!(file.subpartitions(), 4);
        for subpartition in 0..4 {
            let found = decoded_bytes(&file, subpartition);
            assert!(found == expected_bytes(subpartition, records), "{name} {subpartition}");
        }
    }
}
