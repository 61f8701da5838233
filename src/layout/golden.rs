//! Ties `docs/format.md` to the code: its examples are this test's expected bytes.

use crate::disk::{OsDisk, PartitionFile, Storage};
use crate::layout::{FileHeader, Label};
use crate::write::{BatchEntry, HeapPages, Scatter};
use crate::{Codec, ReadMode, Target};
use std::sync::Arc;

const PAGE: &str = include_str!("../../docs/format.md");

fn from_hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

fn documented(example: usize) -> Vec<u8> {
    let listing = PAGE.split("```hex\n").nth(example).unwrap().split("```").next().unwrap();
    let mut documented = Vec::new();
    for line in listing.lines().map(|line| line.split('#').next().unwrap()) {
        let Some((offset, bytes)) = line.split_once(':') else { continue };
        assert_eq!(offset.trim().parse::<usize>().unwrap(), documented.len());
        documented.extend(from_hex(bytes));
    }
    documented
}

fn written(label: Option<&Label>) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let disk = Box::new(OsDisk::new(ReadMode::Pread));
    let storage = Storage::open(disk, &[directory.path().into()], None).unwrap();
    let header = FileHeader {
        partition_id: 0x0123_4567_89ab_cdef,
        subpartitions: 3,
        self_delimiting: false,
    };
    let file =
        Arc::new(PartitionFile::new(header.partition_id, storage.clone(), crate::disk::Need::Must));
    let mut scatter = Scatter::new(
        file.clone(),
        None,
        header,
        label,
        Box::new(HeapPages::new(1 << 20)),
        crate::write::Encoding {
            siblings: None,
            codec: Codec::None,
            frame_bytes: 32 << 10,
            pool: crate::write::EncoderPool::new(0),
        },
    );
    let entries =
        [(Target::Subpartition(2), 4), (Target::Subpartition(1), 3), (Target::Broadcast, 3)];
    let entries = entries.map(|(target, length)| BatchEntry::new(target, length));
    scatter.append_batch::<true>(&entries, b"weirdamall").unwrap();
    scatter.write_event(b"end").unwrap();
    scatter.finish(true).unwrap();

    let written = std::fs::read(file.path()).unwrap();
    storage.close();
    written
}

#[test]
fn the_writer_gives_the_documented_file() {
    let written = written(None);
    assert!(written == documented(1), "the writer gave {written:02x?}");
}

#[test]
fn the_writer_gives_the_documented_label() {
    let [job_id, job_name, vertex_id, vertex_name] = ["a1", "café", "b2", "Sort"].map(String::from);
    let label = Label { job_id, job_name, vertex_id, vertex_name, subtask: 300, attempt: 1 };
    let written = written(Some(&label));
    assert!(written[..56] == documented(2), "the writer gave {written:02x?}");
}
