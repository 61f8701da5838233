//! Writing and reading allocate nothing per record. A binary of its own, for its allocator.
#![cfg(not(spillway_loom))]

use spillway::{Codec, Item, PartitionOptions, Store, StoreOptions, Target, Wait};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SUBPARTITIONS: u32 = 64;
const RECORDS: u64 = 500_000;

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

struct Counting;

// SAFETY: it passes every call on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.load(Relaxed);
    work();
    ALLOCATIONS.load(Relaxed) - before
}

#[test]
fn records_cost_no_allocation() {
    for codec in [Codec::Auto, Codec::Fast, Codec::Small, Codec::None] {
        let directory = tempfile::tempdir().unwrap();
        let mut options = StoreOptions::new([directory.path()]);
        options.codec = codec;
        options.write_memory_bytes = 4 << 20;
        let store = Store::open(options).unwrap();
        let (partition, mut writer) =
            store.create_partition(PartitionOptions::new(SUBPARTITIONS)).unwrap();

        let writing = allocations_in(|| {
            let mut record = [b'x'; 48];
            for index in 0..RECORDS {
                record[..8].copy_from_slice(&index.to_le_bytes());
                let target = Target::Subpartition(index as u32 % SUBPARTITIONS);
                writer.write(target, &record[..32 + index as usize % 13]).unwrap();
            }
            writer.finish().unwrap();
        });
        let reading = allocations_in(|| {
            let mut view = partition.open_view(0..SUBPARTITIONS, None).unwrap();
            let mut count = 0;
            while view.read_record(Wait::ForDisk).unwrap() != Item::End {
                count += 1;
            }
            assert_eq!(count, RECORDS);
        });
        // What is left are the pages of write memory, and a few buffers for each region. A frame
        // that is offered to an idle core may take a few more.
        let frames = store.stats().raw_bytes_written / (32 << 10);
        assert!(
            writing < RECORDS / 1000 + 2 * frames,
            "{codec:?}: {writing} allocations in writing"
        );
        assert!(reading < 50, "{codec:?}: {reading} allocations in reading");
    }
}
