//! A file's directory costs few reads, little memory and little space, however many regions it has.

use crate::support::*;
use rand::Rng;
use spillway::{
    BatchEntry, Codec, ErrorKind, FinishedFile, Item, PartitionOptions, ReadMode, ReleasePolicy,
    Target, Wait, Writer,
};
use std::fs;

/// What a store keeps of its directories.
const CACHE_BYTES: usize = 8 * MIB;

fn uncompressed(write_memory_bytes: usize) -> Fixture {
    Fixture::with(ReadMode::Pread, |options| {
        (options.codec, options.write_memory_bytes) = (Codec::None, write_memory_bytes);
    })
}

/// One byte for each subpartition.
fn write_round(writer: &mut Writer, subpartitions: u32, byte: u8) {
    let entry = |index| BatchEntry::new(Target::Subpartition(index), 1);
    let entries: Vec<_> = (0..subpartitions).map(entry).collect();
    writer.write_batch(&entries, &vec![byte; entries.len()]).unwrap();
}

#[test]
fn a_subpartition_with_data_in_few_of_2500_regions_takes_its_extents_and_four_more_reads() {
    const COUNT: u32 = 256;
    const RARE: u32 = 200;
    let fixture = uncompressed(32 * KIB);
    // With marks to read, and so many rows that the writer sets some aside: the dearest case.
    let options = PartitionOptions::new(COUNT).release_policy(ReleasePolicy::Incremental);
    let (_partition, mut writer) = fixture.store.create_partition(options).unwrap();
    let rare_rounds = [7, 900, 1_800, 2_699];
    for round in 0..2_700u16 {
        for index in (0..COUNT).filter(|&index| index != RARE || rare_rounds.contains(&round)) {
            writer.write(Target::Subpartition(index), &round.to_le_bytes().repeat(50)).unwrap();
        }
    }
    writer.finish().unwrap();
    let bytes = fs::read(fixture.file()).unwrap();
    assert!(bytes.len() > 2_500 * 32 * KIB, "no region is larger than the write memory");

    let source = Memory::new(&bytes);
    let mut view = source.open().unwrap().open_view(RARE..RARE + 1).unwrap();
    for round in rare_rounds {
        let record = Item::Record(Target::Subpartition(RARE), &round.to_le_bytes().repeat(50));
        assert_eq!(view.read_record(Wait::ForDisk).unwrap(), record);
    }
    assert_eq!(view.read_record(Wait::ForDisk).unwrap(), Item::End);
    assert_eq!(source.take_reads(), rare_rounds.len() + 4, "with the opening of the file");
}

#[test]
fn many_chapters_are_read_and_freed_in_every_way() {
    for_seeds(1, |rng| {
        const COUNT: u32 = 50;
        let entry = |number: u32| match number % 4 {
            0 if number.is_multiple_of(1_000) => Entry::Event(noise(number.into(), 30 * KIB)),
            0 => Entry::Event(number.to_le_bytes().into()),
            _ => {
                let target = Target::Subpartition(rng.random_range(0..COUNT));
                Entry::Record(target, noise(number.into(), rng.random_range(0..3_000)))
            }
        };
        // 10,000 regions and events.
        let script = Script::new(COUNT, (0..20_000).map(entry));
        for mode in READ_MODES {
            let fixture = Fixture::with(mode, |options| options.read_memory_bytes = 64 * KIB);
            let options = PartitionOptions::new(COUNT).release_policy(ReleasePolicy::Incremental);
            let partition = fixture.write_with(options, &script);
            let file = FinishedFile::open(fixture.file()).unwrap();
            for range in [15..17, 0..15, 33..49, 17..33, 49..50] {
                let view = file.open_view(range.clone()).unwrap();
                Consumer::of(view, &script, range.clone()).read_to_end(Wait::ForDisk).unwrap();
                Consumer::consume(&partition, &script, range).unwrap();
                fixture.store.wait_for_cleanup();
            }
            assert!(fixture.store.stats().bytes_freed_early > 0);
            drop(file);
            fixture.assert_nothing_left();
        }
    });
}

#[test]
fn hundreds_of_regions_of_32768_subpartitions_take_bounded_memory_and_no_more_space_than_before() {
    in_own_process(|| {
        const COUNT: u32 = 32_768;
        const REGIONS: u8 = 200;
        let fixture = uncompressed(8 * MIB);
        let options = PartitionOptions::new(COUNT).self_delimiting(true);
        let (partition, mut writer) = fixture.store.create_partition(options).unwrap();
        let mut settled_bytes = 0;
        for region in 0..REGIONS {
            write_round(&mut writer, COUNT, region);
            writer.write_event(&[region]).unwrap();
            if region == 1 {
                settled_bytes = status_bytes("VmHWM");
            }
        }
        writer.finish().unwrap();
        // The rows take 14 MB.
        let grown_bytes = status_bytes("VmHWM") - settled_bytes;

        // Version 1: a header, an index and frames for each region, and a region for each event.
        let region_bytes = 20 + 8 * u64::from(COUNT - 1) + 17 * u64::from(COUNT) + 20 + 17;
        let before_bytes = 32 + u64::from(REGIONS) * region_bytes + 20;
        let ratio = fixture.file().metadata().unwrap().len() as f64 / before_bytes as f64;
        println!("{grown_bytes} resident bytes more, and {ratio:.3} times the size of version 1");
        assert!(grown_bytes <= 6 * MIB && ratio <= 1.02);

        for range in [0..1, 15..17, 20_000..20_100, COUNT - 1..COUNT] {
            // Each region gives each subpartition a byte and an event.
            let expected = (0..REGIONS).flat_map(|region| vec![region; 2 * range.len()]);
            let read = read_stream(&partition, range.clone(), 32 * KIB, Wait::Never).unwrap();
            assert!(read.into_iter().eq(expected), "{range:?}");
        }
    });
}

#[test]
fn thousands_of_finished_partitions_of_1000_subpartitions_stay_flat() {
    in_own_process(|| {
        let count = number_from_environment("SPILLWAY_PARTITIONS").unwrap_or(5_000) as usize;
        let fixture = uncompressed(256 * KIB);
        let write = |_| {
            let options = PartitionOptions::new(1_000).self_delimiting(true);
            let (partition, mut writer) = fixture.store.create_partition(options).unwrap();
            write_round(&mut writer, 1_000, 1);
            writer.finish().map(|()| partition).unwrap()
        };
        let oldest = write(0);
        let before_bytes = status_bytes("RssAnon");
        let _partitions: Vec<_> = (0..count).map(write).collect();
        let grown_bytes = status_bytes("RssAnon") - before_bytes;
        println!("{grown_bytes} resident bytes more for {count} partitions");
        // A directory has 3 KiB, so keeping them all would break this bound.
        assert!(grown_bytes <= CACHE_BYTES + count * 5 * KIB / 4);

        // Its directory has long left the cache.
        assert_eq!(read_stream(&oldest, 998..1_000, 32 * KIB, Wait::Never).unwrap(), [1, 1]);
    });
}

#[test]
fn damage_to_rows_that_were_set_aside_fails_the_writer() {
    let fixture = uncompressed(8 * MIB);
    let options = PartitionOptions::new(32_768).self_delimiting(true);
    let (_partition, mut writer) = fixture.store.create_partition(options).unwrap();
    for _ in 0..20 {
        write_round(&mut writer, 32_768, 1);
        writer.write_event(b"ends the region").unwrap();
    }
    let path = fixture.file();
    fs::write(&path, vec![1; path.metadata().unwrap().len() as usize]).unwrap();
    assert_names(&assert_fails(writer.finish(), ErrorKind::Damaged), path.display());
}

#[test]
fn damage_to_a_piece_fails_only_the_views_that_need_it() {
    let (fixture, script) = (uncompressed(16 * MIB), Script::even(20_000, 1, 1));
    let partition = fixture.write(&script);
    let (path, frames_bytes) = (fixture.file(), 20_000 * (16 + 4 + 1));
    let mut bytes = fs::read(&path).unwrap();
    let first_piece = 32 + frames_bytes;
    bytes[first_piece + 10] ^= 1;
    fs::write(&path, bytes).unwrap();
    for wait in WAITS {
        let read = |range| Consumer::open(&partition, &script, range)?.read_to_end(wait);
        let place = format!("{} at offset {first_piece}", path.display());
        assert_names(&assert_fails(read(15..17), ErrorKind::Damaged), place);
        read(16..18).unwrap();
    }
}
