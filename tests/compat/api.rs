//! Names each item of the released Rust API with its type. A break fails to compile.

use spillway::limits::*;
use spillway::{
    BatchEntry, Chunk, Codec, Decoded, Decoder, Error, ErrorKind, Item, Listener, Next, Partition,
    PartitionOptions, PartitionState, ReadMode, ReleasePolicy, Result, Stats, Store, StoreOptions,
    Target, View, Wait, Writer,
};
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

#[allow(clippy::type_complexity)]
const _FUNCTIONS: () = {
    let _: &str = spillway::VERSION;
    let _: fn() -> &'static str = spillway::cpu_path;
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(Vec<String>) -> StoreOptions = StoreOptions::new;
    let _: fn(StoreOptions) -> Result<Store> = Store::open;
    let _: fn(&Store, PartitionOptions) -> Result<(Partition, Writer)> = Store::create_partition;
    let _: fn(&Store) -> Stats = Store::stats;
    let _: [fn(&Store); 2] = [Store::wait_for_cleanup, Store::close];
    let _: fn(u32) -> PartitionOptions = PartitionOptions::new;
    let _: fn(PartitionOptions, ReleasePolicy) -> PartitionOptions =
        PartitionOptions::release_policy;
    let _: fn(PartitionOptions, bool) -> PartitionOptions = PartitionOptions::self_delimiting;
    let _: fn(PartitionOptions, Box<dyn FnOnce() + Send>) -> PartitionOptions =
        PartitionOptions::on_consumed;
    let _: fn(&Partition, Range<u32>, Option<Listener>) -> Result<View> = Partition::open_view;
    let _: fn(&Partition, &str) = Partition::release;
    let _: fn(&Partition) -> PartitionState = Partition::state;
    let _: fn(Listener) -> Arc<dyn Fn() + Send + Sync> = |listener| listener;
    let _: fn(Target, u32) -> BatchEntry = BatchEntry::new;
    let _: fn(&mut Writer, Target, &[u8]) -> Result<()> = Writer::write;
    let _: fn(&mut Writer, &[BatchEntry], &[u8]) -> Result<()> = Writer::write_batch;
    let _: fn(&mut Writer, Target, usize, Box<dyn std::io::Read>) -> Result<()> =
        Writer::write_from;
    let _: fn(&mut Writer, &[u8]) -> Result<()> = Writer::write_event;
    let _: fn(&mut Writer) -> Result<(), Error> = Writer::finish;
    let _: fn(&mut View, Wait) -> Result<Next> = View::peek;
    let _: fn(&mut View, &mut [u8], Wait) -> Result<Chunk> = View::read_frames;
    let _: fn(&mut View, Wait) -> Result<Item<'_>> = View::read_record;
    let _: fn() -> Decoder = Decoder::new;
    let _: fn(&mut Decoder, &[u8], &mut [u8]) -> Result<Decoded> = Decoder::decode;
};

const _TRAITS: () = {
    const fn shared<T: Send + Sync + Debug>() {}
    const fn owned<T: Send + Debug>() {}
    const fn error<T: std::error::Error + Clone + Send + Sync>() {}
    const fn value<T: Copy + Debug + Eq + Send + Sync>() {}
    const fn with_default<T: Copy + Debug + Default + Send + Sync>() {}
    const fn key<T: Hash>() {}
    const fn cloned<T: Clone>() {}
    shared::<(Store, Partition, StoreOptions)>();
    owned::<(Writer, View)>();
    error::<Error>();
    value::<(Target, Wait, Next, Chunk, Item, Decoded, BatchEntry, Stats)>();
    value::<(ErrorKind, PartitionState, Codec, ReadMode, ReleasePolicy)>();
    with_default::<(Decoder, Decoded, Stats, Codec, ReadMode, ReleasePolicy)>();
    key::<(Target, ErrorKind)>();
    cloned::<StoreOptions>();
};

/// Users may match these with no wildcard, so they can never gain a variant or a field.
fn _closed_types(target: Target, wait: Wait, next: Next, chunk: Chunk, item: Item, done: Decoded) {
    let (Target::Subpartition(0u32..) | Target::Broadcast) = target;
    let (Wait::ForDisk | Wait::Never) = wait;
    let (Next::Frames(0u64..) | Next::Event(0usize..) | Next::Pending | Next::End) = next;
    let (Chunk::Frames(0usize..) | Chunk::Event(0usize..) | Chunk::Pending | Chunk::End) = chunk;
    let (Item::Record(_, &[..]) | Item::Event(&[..]) | Item::Pending | Item::End) = item;
    let Decoded { consumed_bytes: 0usize.., produced_bytes: 0usize.. } = done;
}

fn _open_types(options: StoreOptions, stats: Stats) {
    let _ = [Codec::Auto, Codec::Fast, Codec::Small, Codec::None, options.codec];
    let _ = [ReadMode::Pread, ReadMode::Mmap, options.read_mode];
    let _ = [ReleasePolicy::Scheduler, ReleasePolicy::Consumed, ReleasePolicy::Incremental];
    let _: (Vec<PathBuf>, Option<u64>) = (options.directories, options.max_disk_bytes);
    let _: [usize; 2] = [options.frame_bytes, options.io_threads];
    let _: [usize; 2] = [options.write_memory_bytes, options.read_memory_bytes];
    let _: [u64; 14] = [
        stats.raw_bytes_written,
        stats.stored_bytes_written,
        stats.stored_bytes_read,
        stats.disk_bytes_in_use,
        stats.live_partitions,
        stats.live_views,
        stats.open_files,
        stats.released_by_scheduler,
        stats.released_by_consumption,
        stats.bytes_freed_early,
        stats.checksum_failures,
        stats.write_memory_bytes,
        stats.read_memory_bytes,
        stats.disk_wait_nanos,
    ];
}

const _NO_LIMIT_IS_TIGHTER: () = {
    assert!(MAX_SUBPARTITIONS >= 1u32 << 20 && MAX_OPEN_VIEWS >= 1usize << 20);
    assert!(MAX_RECORD_BYTES >= i32::MAX as usize && MAX_PARTITION_BYTES >= 1u64 << 50);
    assert!(MIN_FRAME_BYTES <= 1usize << 10 && MAX_FRAME_BYTES >= 1usize << 16);
};

#[test]
fn enums_keep_their_numbers_and_defaults() {
    use ErrorKind::*;
    let kinds = [
        InvalidArgument,
        InvalidHandle,
        InvalidState,
        NotFound,
        Released,
        Damaged,
        UnsupportedVersion,
        Io,
        DiskFull,
        LimitExceeded,
        BufferTooSmall,
        Internal,
    ];
    assert!(kinds.into_iter().map(|kind| kind as i32).eq(1..=12));
    let states = [
        PartitionState::Writing,
        PartitionState::Finished,
        PartitionState::PartlyFreed,
        PartitionState::Consumed,
        PartitionState::Released,
    ];
    assert!(states.into_iter().map(|state| state as i32).eq(0..=4));
    assert_eq!(ReleasePolicy::default(), ReleasePolicy::Scheduler);
}
