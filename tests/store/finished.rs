//! A finished file opens without its store, from a path or from any source of bytes.

use crate::support::*;
use rand::Rng;
use spillway::ErrorKind::{
    BufferTooSmall, Damaged, InvalidArgument, InvalidState, Io, NotFound, UnsupportedVersion,
};
use spillway::{
    Chunk, FinishedFile, PartitionOptions, PartitionState, ReadMode, ReleasePolicy, Result, View,
    Wait,
};
use std::fs;
use std::ops::Range;

fn consume(file: &FinishedFile, script: &Script, range: Range<u32>) -> Result<()> {
    Consumer::of(file.open_view(range.clone())?, script, range).read_to_end(Wait::ForDisk)
}

fn bytes_of(script: &Script) -> Vec<u8> {
    let fixture = Fixture::with(ReadMode::Pread, |options| options.frame_bytes = KIB);
    let _partition = fixture.write(script);
    fs::read(fixture.file()).unwrap()
}

/// All that the view delivers, still encoded.
fn encoded(mut view: View, buffer_bytes: usize, wait: Wait) -> Vec<u8> {
    let (mut buffer, mut all) = (vec![0; buffer_bytes], Vec::new());
    loop {
        match view.read_frames(&mut buffer, wait).unwrap() {
            Chunk::Frames(length) | Chunk::Event(length) => all.extend(&buffer[..length]),
            Chunk::Pending => std::thread::yield_now(),
            Chunk::End => return all,
        }
    }
}

#[test]
fn any_range_gives_the_same_frames_from_the_store_a_path_and_memory_whatever_the_buffer() {
    for_seeds(12, |rng| {
        let fixture = Fixture::with(ReadMode::Mmap, |options| {
            (options.frame_bytes, options.write_memory_bytes) = (KIB, 32 * KIB);
        });
        let count = rng.random_range(1..70);
        let script = Script::random(rng, count, 1_500, 40 * KIB);
        let partition = fixture.write(&script);
        let in_memory = Memory::new(&fs::read(fixture.file()).unwrap()).open().unwrap();
        let files = [FinishedFile::open(fixture.file()).unwrap(), in_memory];
        for _ in 0..4 {
            let start = rng.random_range(0..count);
            let range = start..rng.random_range(start + 1..=count);
            let view = partition.open_view(range.clone(), None).unwrap();
            let stored = encoded(view, 32 * KIB, Wait::Never);
            for file in &files {
                assert_eq!(file.subpartitions(), count);
                consume(file, &script, range.clone()).unwrap();
                let view = file.open_view(range.clone()).unwrap();
                assert!(encoded(view, rng.random_range(KIB..9 * KIB), Wait::ForDisk) == stored);
            }
        }
    });
}

#[test]
fn a_view_outlives_its_file_and_the_store_and_consumes_nothing() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(1, 100, KIB));
    let options = PartitionOptions::new(1).release_policy(ReleasePolicy::Consumed);
    let partition = fixture.write_with(options, &script);
    let file = FinishedFile::open(fixture.file()).unwrap();
    consume(&file, &script, 0..1).unwrap();
    assert_eq!(partition.state(), PartitionState::Finished);

    let mut consumer = Consumer::of(file.open_view(0..1).unwrap(), &script, 0..1);
    drop((file, partition, fixture));
    consumer.read_to_end(Wait::ForDisk).unwrap();
}

#[test]
fn an_empty_partition_opens_and_ends_at_once() {
    let script = Script::new(5, []);
    consume(&Memory::new(&bytes_of(&script)).open().unwrap(), &script, 0..5).unwrap();
}

#[test]
fn a_freed_subpartition_is_not_found_also_when_it_goes_during_the_read() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(3, 300, KIB));
    let options = PartitionOptions::new(3).release_policy(ReleasePolicy::Incremental);
    let partition = fixture.write_with(options, &script);
    let file = FinishedFile::open(fixture.file()).unwrap();
    let mut under_way = Consumer::of(file.open_view(1..2).unwrap(), &script, 1..2);
    under_way.read(1, Wait::ForDisk).unwrap();

    Consumer::consume(&partition, &script, 1..2).unwrap();
    fixture.store.wait_for_cleanup();

    assert_names(&assert_fails(under_way.read_to_end(Wait::ForDisk), NotFound), "freed");
    assert_fails(under_way.poll(Wait::ForDisk), NotFound);
    for range in [1..2, 0..2, 0..3] {
        assert_fails(file.open_view(range), NotFound);
    }
    consume(&file, &script, 0..1).and(consume(&file, &script, 2..3)).unwrap();
}

#[test]
fn every_flipped_bit_behind_the_header_and_every_cut_is_an_error_that_names_the_file() {
    for_seeds(1, |rng| {
        let script = Script::random(rng, 20, 40, 20);
        let intact = bytes_of(&script);
        let assert_refused = |bytes: &[u8]| {
            let read = Memory::new(bytes).open().and_then(|file| consume(&file, &script, 0..20));
            let error = read.expect_err("a failure");
            assert!(matches!(error.kind(), Damaged | UnsupportedVersion), "{error}");
            assert_names(&error.to_string(), "bucket/key");
        };
        (0..intact.len()).for_each(|length| assert_refused(&intact[..length]));
        // The footer repeats the header, so no reader needs that.
        for bit in 8 * 32..8 * intact.len() {
            let mut bytes = intact.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_refused(&bytes);
        }
    });
}

#[test]
fn a_source_that_fails_at_any_read_is_an_io_error_and_never_the_end() {
    let script = Script::even(2, 30, 500);
    let mut source = Memory::new(&bytes_of(&script));
    for failing_from in 0.. {
        source.failing_from = failing_from;
        let read = source.open().and_then(|file| consume(&file, &script, 0..2));
        if source.take_reads() <= failing_from {
            return assert!(read.is_ok() && failing_from > 10);
        }
        let message = assert_fails(read, Io);
        assert!(message.contains("bucket/key") && message.contains("is down"), "{message}");
    }
}

#[test]
fn what_is_no_finished_partition_is_refused_with_the_reason() {
    let fixture = Fixture::new(ReadMode::Pread);
    let (_partition, mut writer) =
        fixture.store.create_partition(PartitionOptions::new(1)).unwrap();
    writer.write_event(b"makes the file").unwrap();
    assert_names(&assert_fails(FinishedFile::open(fixture.file()), Damaged), "unfinished");
    assert_names(&assert_fails(FinishedFile::open(fixture.root().join("gone")), Io), "gone");
    assert_fails(FinishedFile::open(fixture.root()), InvalidArgument);
    let foreign = Memory::new(&noise(0, 5_000)).open();
    assert_names(&assert_fails(foreign, Damaged), "not a Spillway partition");

    let mut newer = bytes_of(&Script::new(1, []));
    let footer_version = newer.len() - 12;
    (newer[8], newer[footer_version]) = (3, 3);
    assert_names(&assert_fails(Memory::new(&newer).open(), UnsupportedVersion), "version 3");
}

#[test]
fn a_bad_argument_changes_nothing() {
    let script = Script::even(2, 3, 100);
    let file = Memory::new(&bytes_of(&script)).open().unwrap();
    for range in [0..0, 0..3, 2..3, u32::MAX..u32::MAX] {
        assert_fails(file.open_view(range), InvalidArgument);
    }
    let mut consumer = Consumer::of(file.open_view(0..2).unwrap(), &script, 0..2);
    assert_fails(consumer.poll(Wait::Never), InvalidArgument);
    consumer.read_to_end(Wait::ForDisk).unwrap();

    let mut view = file.open_view(0..1).unwrap();
    assert_fails(view.read_frames(&mut [0; KIB - 1], Wait::ForDisk), BufferTooSmall);
    assert!(matches!(view.read_frames(&mut [0; KIB], Wait::ForDisk), Ok(Chunk::Frames(_))));
}

#[test]
fn a_self_delimiting_file_is_read_as_frames_only() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(1, 3, 100));
    let _partition = fixture.write_with(PartitionOptions::new(1).self_delimiting(true), &script);
    let mut view = FinishedFile::open(fixture.file()).unwrap().open_view(0..1).unwrap();
    assert_fails(view.read_record(Wait::ForDisk), InvalidState);
    assert_eq!(encoded(view, 32 * KIB, Wait::ForDisk).len(), 16 + 300);
}
