//! The `Incremental` policy gives blocks back while other subpartitions are still to be read.

use crate::support::*;
use rand::seq::SliceRandom;
use spillway::ErrorKind::NotFound;
use spillway::{
    Partition, PartitionOptions, PartitionState, ReadMode, ReleasePolicy, Target, Wait,
};

fn write(fixture: &Fixture, script: &Script) -> Partition {
    let options = PartitionOptions::new(script.subpartitions);
    fixture.write_with(options.release_policy(ReleasePolicy::Incremental), script)
}

/// The share of 32 MiB that is freed by reading the subpartitions picked. The rest must be whole.
fn freed_percent(mode: ReadMode, subpartitions: u32, picks: impl Fn(u32) -> bool) -> f64 {
    let fixture = Fixture::new(mode);
    let script = Script::even(subpartitions, 8_000 / subpartitions, 4_100);
    let partition = write(&fixture, &script);
    let consume = |index: u32| Consumer::consume(&partition, &script, index..index + 1).unwrap();
    let before = fixture.allocated_bytes();
    (0..subpartitions).filter(|&index| picks(index)).for_each(consume);
    let percent = 100.0 * (before - fixture.allocated_bytes()) as f64 / before as f64;

    let stats = fixture.store.stats();
    assert_eq!(stats.disk_bytes_in_use + stats.bytes_freed_early, stats.stored_bytes_written);
    assert!((100.0 * stats.bytes_freed_early as f64 / before as f64 - percent).abs() < 1.0);
    (0..subpartitions).filter(|&index| !picks(index)).for_each(consume);
    fixture.assert_nothing_left();
    percent
}

#[test]
fn reading_the_first_half_frees_at_least_45_percent_of_the_blocks() {
    for (mode, subpartitions) in [(ReadMode::Mmap, 100), (ReadMode::Pread, 1_000)] {
        let percent = freed_percent(mode, subpartitions, |index| index < subpartitions / 2);
        println!("the first half of {subpartitions} subpartitions frees {percent:.1}%");
        assert!(percent >= 45.0);
    }
}

/// Only whole blocks go, so a subpartition with no consumed neighbour loses one in each region.
/// Here there are three regions, so one of 32 KiB keeps 12 KiB, and one of 320 KiB the same.
#[test]
fn reading_every_other_subpartition_frees_all_but_a_block_of_each_in_each_region() {
    for (mode, subpartitions, least) in
        [(ReadMode::Mmap, 100, 45.0), (ReadMode::Pread, 1_000, 30.0)]
    {
        let percent = freed_percent(mode, subpartitions, |index| index % 2 == 0);
        println!("every other one of {subpartitions} subpartitions frees {percent:.1}%");
        assert!(percent >= least);
    }
}

#[test]
fn neighbours_smaller_than_a_block_are_joined_in_any_order_even_across_empty_ones() {
    for_seeds(3, |rng| {
        let fixture = Fixture::new(ReadMode::Pread);
        let record = |index: u32| Entry::Record(Target::Subpartition(2 * index), noise(7, 1_500));
        let script = Script::new(401, (0..200).map(record));
        let partition = write(&fixture, &script);
        let mut order: Vec<u32> = (0..400).collect();
        order.shuffle(rng);
        for index in order {
            Consumer::consume(&partition, &script, index..index + 1).unwrap();
            fixture.store.wait_for_cleanup();
        }
        // The index with the start of the data, and the end of the data with the marks.
        let block_bytes = rustix::fs::statvfs(fixture.root()).unwrap().f_frsize;
        let kept_bytes = fixture.store.stats().disk_bytes_in_use;
        assert!(kept_bytes <= 3 * block_bytes, "{kept_bytes} bytes are kept");
    });
}

#[test]
fn a_late_reader_of_a_freed_subpartition_gets_not_found() {
    for mode in READ_MODES {
        let (fixture, script) = (Fixture::new(mode), Script::even(3, 50, KIB));
        let partition = write(&fixture, &script);
        Consumer::consume(&partition, &script, 1..2).unwrap();
        assert_eq!(partition.state(), PartitionState::PartlyFreed);
        for range in [1..2, 0..2, 1..3, 0..3] {
            assert_fails(partition.open_view(range, None), NotFound);
        }
        // The refused views must not count as open.
        Consumer::consume(&partition, &script, 0..1).unwrap();
        Consumer::consume(&partition, &script, 2..3).unwrap();
        assert_eq!(partition.state(), PartitionState::Consumed);
    }
}

#[test]
fn punching_spares_broadcasts_events_the_index_and_views_under_way() {
    for_seeds(4, |rng| {
        for mode in READ_MODES {
            let fixture = Fixture::with(mode, |options| options.write_memory_bytes = 256 * KIB);
            let script = Script::random(rng, 12, 2_000, 40 * KIB);
            let partition = write(&fixture, &script);
            let mut under_way = Consumer::open(&partition, &script, 4..7).unwrap();
            under_way.read(100, Wait::Never).unwrap();
            let mut order: Vec<u32> = (0..12).collect();
            order.shuffle(rng);
            for index in order {
                Consumer::consume(&partition, &script, index..index + 1).unwrap();
                fixture.store.wait_for_cleanup();
            }
            assert!(fixture.store.stats().bytes_freed_early > 0);
            under_way.read_to_end(Wait::Never).unwrap();
        }
    });
}
