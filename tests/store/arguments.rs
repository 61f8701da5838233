//! A bad argument or a call out of turn is an error, and changes nothing.

use crate::support::*;
use spillway::ErrorKind::{BufferTooSmall, InvalidArgument, InvalidState, Io, Released};
use spillway::{
    BatchEntry, Chunk, Decoder, PartitionOptions, PartitionState, ReadMode, Store, StoreOptions,
    Target, Wait,
};
use std::ops::Range;

#[test]
fn bad_store_options_are_refused_by_name() {
    let directory = tempfile::tempdir().unwrap();
    let refuse = |name: &str, change: fn(&mut StoreOptions)| {
        let mut options = StoreOptions::new([directory.path()]);
        change(&mut options);
        assert_names(&assert_fails(Store::open(options), InvalidArgument), name);
    };
    refuse("directory", |options| options.directories.clear());
    refuse("directory", |options| options.directories.push("".into()));
    refuse("frame size", |options| options.frame_bytes = KIB - 1);
    refuse("frame size", |options| options.frame_bytes = 64 * KIB + 1);
    refuse("write memory", |options| options.write_memory_bytes = 32 * KIB - 1);
    refuse("read memory", |options| options.read_memory_bytes = options.frame_bytes - 1);
    refuse("I/O threads", |options| options.io_threads = 0);
    refuse("I/O threads", |options| options.io_threads = 257);
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn budgets_as_large_as_their_type_work() {
    let fixture = Fixture::with(ReadMode::Mmap, |options| {
        options.write_memory_bytes = usize::MAX;
        options.read_memory_bytes = usize::MAX;
        options.max_disk_bytes = Some(u64::MAX);
    });
    let script = Script::even(3, 10, KIB);
    Consumer::consume(&fixture.write(&script), &script, 0..3).unwrap();
}

#[test]
fn a_bad_write_changes_nothing() {
    let fixture = Fixture::new(ReadMode::Pread);
    assert_fails(fixture.store.create_partition(PartitionOptions::new(0)), InvalidArgument);
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(2)).unwrap();
    let good = BatchEntry::new(Target::Subpartition(0), 2);
    for index in [2, u32::MAX - 1, u32::MAX] {
        let target = Target::Subpartition(index);
        assert_fails(writer.write(target, b"no"), InvalidArgument);
        assert_fails(writer.write_from(target, 2, &b"no"[..]), InvalidArgument);
        assert_fails(
            writer.write_batch(&[good, BatchEntry::new(target, 0)], b"no"),
            InvalidArgument,
        );
    }
    assert_fails(writer.write_batch(&[good], b"n"), InvalidArgument);
    assert_fails(writer.write_batch(&[good], b"not"), InvalidArgument);

    let script = Script::even(2, 2, 10);
    script.write_to(&mut writer).unwrap();
    for (length, source) in [(10, &b"short"[..]), (MIB, &[0; 64 * KIB - 1])] {
        assert_fails(writer.write_from(Target::Broadcast, length, source), InvalidArgument);
    }
    writer.finish().unwrap();
    assert_fails(writer.write(Target::Broadcast, b"late"), InvalidState);
    assert_fails(writer.write_event(b"late"), InvalidState);
    assert_fails(writer.finish(), InvalidState);
    drop(writer);
    Consumer::consume(&partition, &script, 0..2).unwrap();
}

#[test]
fn a_source_that_ends_when_64_kib_of_its_record_are_written_fails_the_partition() {
    let fixture = Fixture::new(ReadMode::Pread);
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(1)).unwrap();
    assert_fails(writer.write_from(Target::Subpartition(0), MIB, &[0; 64 * KIB][..]), Io);
    assert_fails(writer.finish(), Io);
    assert_eq!(partition.state(), PartitionState::Released);
    assert_names(&assert_fails(partition.open_view(0..1, None), Released), "its writer failed");
    fixture.assert_nothing_left();
}

#[test]
fn a_view_needs_a_finished_partition_and_a_range_within_it() {
    let fixture = Fixture::new(ReadMode::Pread);
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(2)).unwrap();
    assert_fails(partition.open_view(0..1, None), InvalidState);
    writer.finish().unwrap();
    for range in [0..0, 2..2, 0..3, 2..3, 0..u32::MAX, Range { start: 1, end: 0 }] {
        assert_fails(partition.open_view(range, None), InvalidArgument);
    }
    assert_eq!(fixture.store.stats().live_views, 0);
}

#[test]
fn a_view_is_read_as_frames_or_as_records_but_not_as_both() {
    let fixture = Fixture::new(ReadMode::Pread);
    let script = Script::even(1, 3, 10);
    let partition = fixture.write(&script);
    let mut records = Consumer::open(&partition, &script, 0..1).unwrap();
    records.read(1, Wait::ForDisk).unwrap();
    assert_fails(records.view.peek(Wait::ForDisk), InvalidState);
    records.read_to_end(Wait::ForDisk).unwrap();

    let mut frames = partition.open_view(0..1, None).unwrap();
    frames.peek(Wait::ForDisk).unwrap();
    assert_fails(frames.read_record(Wait::ForDisk), InvalidState);

    let undelimited = fixture.write_with(PartitionOptions::new(1).self_delimiting(true), &script);
    assert_fails(undelimited.open_view(0..1, None).unwrap().read_record(Wait::Never), InvalidState);
}

#[test]
fn a_buffer_that_is_too_small_loses_nothing() {
    let fixture = Fixture::new(ReadMode::Pread);
    let record = Entry::Record(Target::Subpartition(0), b"record".into());
    let partition = fixture.write(&Script::new(1, [Entry::Event(b"event".into()), record]));
    let mut view = partition.open_view(0..1, None).unwrap();
    let mut buffer = vec![0; 32 * KIB];

    assert_fails(view.read_frames(&mut buffer[..4], Wait::ForDisk), BufferTooSmall);
    assert_eq!(view.read_frames(&mut buffer[..5], Wait::ForDisk).unwrap(), Chunk::Event(5));
    assert_eq!(&buffer[..5], b"event");

    assert_fails(view.read_frames(&mut buffer[1..], Wait::ForDisk), BufferTooSmall);
    let Ok(Chunk::Frames(length)) = view.read_frames(&mut buffer, Wait::ForDisk) else { panic!() };
    let (mut decoder, mut output) = (Decoder::new(), [0; 10]);
    assert_fails(decoder.decode(&buffer[..length], &mut output[1..]), BufferTooSmall);
    decoder.decode(&buffer[..length], &mut output).unwrap();
    assert_eq!(&output, b"\0\0\0\x06record");
}
