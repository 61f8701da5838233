//! How many calls to the disk a partition and its views take.

use super::spy::{Call, Fault, MISS, spy};
use crate::{Chunk, Codec, Partition, PartitionOptions, Store, StoreOptions, Target, Wait, Writer};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;

struct Counted {
    store: Store,
    calls: Arc<Mutex<Vec<Call>>>,
    _root: tempfile::TempDir,
}

impl Counted {
    fn new(write_memory_bytes: usize, cached_reads: Option<Fault>) -> Self {
        let (root, calls) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let log = calls.clone();
        let disk = spy(8, move |call, _| {
            log.lock().push(call);
            cached_reads.filter(|_| call == Call::ReadCached)
        });
        let mut options = StoreOptions::new([root.path()]);
        (options.codec, options.write_memory_bytes) = (Codec::None, write_memory_bytes);
        Self { store: Store::open_on(disk, &options).unwrap(), calls, _root: root }
    }

    fn write(&self, subpartitions: u32, records: impl FnOnce(&mut Writer)) -> Partition {
        let options = PartitionOptions::new(subpartitions);
        let (partition, mut writer) = self.store.create_partition(options).unwrap();
        records(&mut writer);
        for event in ["watermark", "end of data", "end of partition"] {
            writer.write_event(event.as_bytes()).unwrap();
        }
        writer.finish().unwrap();
        partition
    }

    /// A kibibyte for each subpartition.
    fn write_small(&self, subpartitions: u32) -> Partition {
        self.write(subpartitions, |writer| {
            for index in 0..subpartitions {
                writer.write(Target::Subpartition(index), &[7; 1_000]).unwrap();
            }
        })
    }

    /// The calls of these kinds since this was last asked.
    fn take(&self, kinds: &[Call]) -> usize {
        self.calls.lock().drain(..).filter(|call| kinds.contains(call)).count()
    }
}

const READS: &[Call] = &[Call::Read, Call::ReadCached];

/// Returns the bytes of frames and the count of events.
fn read(partition: &Partition, range: Range<u32>) -> (usize, usize) {
    let mut view = partition.open_view(range, None).unwrap();
    let (mut buffer, mut bytes, mut events) = ([0; 32 << 10], 0, 0);
    loop {
        view.peek(Wait::Never).unwrap();
        match view.read_frames(&mut buffer, Wait::Never).unwrap() {
            Chunk::Frames(length) => bytes += length,
            Chunk::Event(_) => events += 1,
            Chunk::Pending => std::thread::yield_now(),
            Chunk::End => return (bytes, events),
        }
    }
}

#[test]
fn a_small_partition_takes_two_writes_and_each_of_its_views_one_read() {
    let counted = Counted::new(16 << 20, None);
    for subpartitions in [1, 200, 1_000] {
        let partition = counted.write_small(subpartitions);
        assert_eq!(counted.take(&[Call::Write]), 2);
        for index in 0..subpartitions {
            assert_eq!(read(&partition, index..index + 1), (1_020, 3));
            assert_eq!(counted.take(READS), 1);
        }
    }
}

#[test]
fn a_cold_view_of_a_small_partition_waits_for_one_read() {
    let counted = Counted::new(16 << 20, Some(MISS));
    let partition = counted.write_small(200);
    assert_eq!(read(&partition, 10..40), (30 * 1_020, 30 * 3));
    assert_eq!(counted.take(&[Call::Read]), 1);
}

#[test]
fn the_first_miss_fetches_all_of_a_small_file_but_not_of_a_large_one() {
    let counted = Counted::new(16 << 20, Some(MISS));
    for (subpartitions, prefetches) in [(1_000, 1), (3_000, 0)] {
        let partition = counted.write_small(subpartitions);
        (0..5).for_each(|index| assert_eq!(read(&partition, index..index + 1), (1_020, 3)));
        assert_eq!(counted.take(&[Call::Prefetch]), prefetches);
    }
}

#[test]
fn a_view_reads_its_extents_and_one_piece_of_the_directory_of_2500_regions() {
    let counted = Counted::new(32 << 10, None);
    let partition = counted.write(20, |writer| {
        for region in 0..2_500 {
            // No two of these fit the write memory.
            writer.write(Target::Subpartition(region % 8), &[7; 17 << 10]).unwrap();
            for index in (8..19).chain((region % 500 == 0).then_some(19)) {
                writer.write(Target::Subpartition(index), b"x").unwrap();
            }
        }
    });
    counted.take(READS);
    let view = partition.open_view(19..20, None).unwrap();
    assert_eq!(counted.take(READS), 0);
    drop(view);
    for pieces in [1, 0] {
        assert_eq!(read(&partition, 19..20), (5 * 21, 3));
        assert_eq!(counted.take(READS), 5 + pieces);
    }
}

#[test]
fn a_view_gets_on_although_the_cache_forgets_its_directory_after_every_call() {
    let counted = Counted::new(32 << 10, Some(MISS));
    let partition = counted.write(1, |writer| {
        for _ in 0..300 {
            writer.write(Target::Subpartition(0), b"x").and(writer.write_event(b"e")).unwrap();
        }
    });
    let (calls, called) = std::sync::mpsc::channel();
    let listener = Arc::new(move || calls.send(()).unwrap_or_default());
    let (mut view, mut items) = (partition.open_view(0..1, Some(listener)).unwrap(), 0);
    for _ in 0..2_000 {
        partition.forget_directory();
        match view.read_frames(&mut [0; 32 << 10], Wait::Never).unwrap() {
            Chunk::Pending => called.recv_timeout(super::rig::PATIENCE).unwrap(),
            Chunk::End => return assert_eq!(items, 603),
            _ => items += 1,
        }
    }
    panic!("the view got no further than {items} items");
}
