//! The pool of encoders changes no byte of a file, and a writer that stops leaves nothing with it.

use crate::frame::samples::{Field, Table};
use crate::write::EncoderPool;
use crate::{
    Codec, Error, ErrorKind, Partition, PartitionOptions, Result, Store, StoreOptions, Target,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Case {
    seed: u64,
    store: Store,
    _root: tempfile::TempDir,
}

impl Case {
    fn new(seed: u64, pool: Arc<EncoderPool>, quota: Option<u64>) -> Self {
        let (root, rng) = (tempfile::tempdir().unwrap(), &mut SmallRng::seed_from_u64(seed));
        let mut options = StoreOptions::new([root.path()]);
        options.codec = *[Codec::Auto, Codec::Auto, Codec::Fast, Codec::Small].choose(rng).unwrap();
        options.frame_bytes = *[1 << 10, 5000, 32 << 10, 64 << 10].choose(rng).unwrap();
        options.write_memory_bytes = *[32 << 10, 256 << 10, 1 << 20].choose(rng).unwrap();
        options.max_disk_bytes = quota;
        let mut store = Store::open(options).unwrap();
        store.encoders = pool;
        Self { seed, store, _root: root }
    }

    /// Rows of changing shapes, noise, large records, broadcasts and events.
    fn write(&self, mut after_each: impl FnMut(&Partition) -> Result<()>) -> Result<Vec<u8>> {
        let rng = &mut SmallRng::seed_from_u64(!self.seed);
        let subpartitions = *[1, 2, 7, 60, 3000].choose(rng).unwrap();
        let mut options = PartitionOptions::new(subpartitions).self_delimiting(true);
        options.id = Some(1);
        let (partition, mut writer) = self.store.create_partition(options)?;
        let mut tables =
            [3, 9].map(|fields| Table::new(&vec![Field::Number(8); fields], self.seed));
        let mut kind = 0;
        for _ in 0..20_000 {
            if rng.random_ratio(1, 4000) {
                kind = rng.random_range(0..4);
            }
            let record = match kind {
                _ if rng.random_ratio(1, 5000) => vec![7; rng.random_range(1..150_000)],
                0 | 1 => tables[kind].record(),
                2 => (0..rng.random_range(1..200)).map(|_| rng.random()).collect(),
                _ => b"over the weir ".repeat(rng.random_range(1..20)),
            };
            match rng.random_range(0..15_000) {
                0 => writer.write_event(b"event"),
                1 => writer.write(Target::Broadcast, &record),
                _ => {
                    writer.write(Target::Subpartition(rng.random_range(0..subpartitions)), &record)
                }
            }?;
            after_each(&partition)?;
        }
        writer.finish()?;
        Ok(std::fs::read(partition.file().path()).unwrap())
    }
}

#[test]
fn a_file_is_the_same_whoever_encodes_its_frames() {
    let mut helped = 0;
    for seed in 0..60 {
        let alone = Case::new(seed, EncoderPool::new(0), None).write(|_| Ok(())).unwrap();
        let (pool, mut rng) = (EncoderPool::by_hand(), SmallRng::seed_from_u64(seed));
        let eagerness = [1, 300, 3000][seed as usize % 3];
        let by_hand = Case::new(seed, pool.clone(), None).write(|_| {
            helped += usize::from(rng.random_ratio(1, eagerness) && pool.help_once());
            Ok(())
        });
        assert!(by_hand.unwrap() == alone, "seed {seed}");
        let by_threads = Case::new(seed, EncoderPool::new(2), None).write(|_| Ok(())).unwrap();
        assert!(by_threads == alone, "seed {seed}, with threads");
    }
    assert!(helped > 500, "{helped} batches were helped");
}

#[test]
fn a_release_or_a_full_disk_leaves_nothing_with_the_pool() {
    let mut left_behind = 0;
    for seed in 0..60 {
        let (pool, is_full) = (EncoderPool::by_hand(), seed % 2 == 0);
        let (case, mut left) =
            (Case::new(seed, pool.clone(), is_full.then_some(20_000)), 300 * seed);
        let failure = case.write(|partition| {
            left = left.saturating_sub(1);
            if left == 0 && !is_full {
                left_behind += usize::from(pool.help_once());
                partition.release("the scheduler said so");
            }
            Ok(())
        });
        let expected = if is_full { ErrorKind::DiskFull } else { ErrorKind::Released };
        assert_eq!(failure.unwrap_err().kind(), expected, "seed {seed}");
        assert!((0..100).all(|_| !pool.help_once()), "seed {seed}: a batch outlives its writer");
        case.store.wait_for_cleanup();
        let stats = case.store.stats();
        assert_eq!((stats.write_memory_bytes, stats.disk_bytes_in_use), (0, 0), "seed {seed}");
    }
    assert!(left_behind > 3, "no release has met a batch in the pool");
}

/// The soak: writers on threads of their own share the pool's real threads, and all end early.
#[test]
fn writers_that_stop_under_running_encoders_hang_nothing_and_leave_nothing() {
    let runs = std::env::var("SPILLWAY_SIMULATIONS").map_or(60, |text| text.parse().unwrap());
    let (pool, met_batches) = (EncoderPool::new(2), AtomicUsize::new(0));
    let run = |seed: u64| {
        let ending = [ErrorKind::DiskFull, ErrorKind::Released, ErrorKind::Io][seed as usize % 3];
        let quota = (ending == ErrorKind::DiskFull).then_some(20_000);
        let mut case = Case::new(seed, pool.clone(), quota);
        let mut left = SmallRng::seed_from_u64(seed).random_range(1..19_000i32);
        let failure = case.write(|partition| {
            left -= 1;
            if left != 0 || quota.is_some() {
                return Ok(());
            }
            met_batches.fetch_add(pool.waiting_batches(), Relaxed);
            if ending == ErrorKind::Released {
                partition.release("the scheduler said so");
                return Ok(());
            }
            Err(Error::new(ending, "the task is cancelled, and drops its writer"))
        });
        assert_eq!(failure.unwrap_err().kind(), ending, "seed {seed}");
        case.store.wait_for_cleanup();
        let stats = case.store.stats();
        assert_eq!((stats.write_memory_bytes, stats.disk_bytes_in_use), (0, 0), "seed {seed}");
        // Or else the store would close the pool that the others share.
        case.store.encoders = EncoderPool::new(0);
    };
    std::thread::scope(|scope| {
        for first in 0..2 {
            scope.spawn(move || (first..runs).step_by(2).for_each(run));
        }
    });
    println!("{runs} writers, which stopped with {met_batches:?} batches in the pool");
    assert_eq!(pool.waiting_batches(), 0);
    pool.close();
}
