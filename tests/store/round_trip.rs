//! What is written comes back, however it is stored and read.

use crate::support::*;
use rand::Rng;
use spillway::{BatchEntry, Codec, Item, PartitionOptions, ReadMode, Target, Wait};
use std::thread;

const CODECS: [Codec; 4] = [Codec::Auto, Codec::Fast, Codec::Small, Codec::None];

#[test]
fn records_and_events_come_back_with_every_codec_read_mode_wait_and_frame_size() {
    for_seeds(2, |rng| {
        for (codec, mode) in CODECS.into_iter().flat_map(|codec| READ_MODES.map(|m| (codec, m))) {
            for frame_bytes in [KIB, 5_000, 32 * KIB, 64 * KIB] {
                let write_memory_bytes = 32 * KIB * rng.random_range(1..20);
                let read_memory_bytes = frame_bytes * rng.random_range(1..20);
                let fixture = Fixture::with(mode, |options| {
                    options.codec = codec;
                    options.frame_bytes = frame_bytes;
                    options.write_memory_bytes = write_memory_bytes;
                    options.read_memory_bytes = read_memory_bytes;
                });
                let script = Script::random(rng, 7, 600, 80 * KIB);
                let partition = fixture.write(&script);
                for (range, wait) in [0..7, 0..1, 2..5, 6..7].into_iter().zip(WAITS.repeat(2)) {
                    Consumer::open(&partition, &script, range).unwrap().read_to_end(wait).unwrap();
                }
                Consumer::consume(&partition, &script, 0..7).unwrap();
            }
        }
    });
}

#[test]
fn every_range_gets_its_unicasts_and_each_broadcast_once_for_each_subpartition() {
    for_seeds(2, |rng| {
        for mode in READ_MODES {
            let fixture = Fixture::with(mode, |options| options.write_memory_bytes = 32 * KIB);
            let script = Script::random(rng, 6, 500, 40 * KIB);
            let partition = fixture.write(&script);
            for range in (0..6).flat_map(|start| (start + 1..=6).map(move |end| start..end)) {
                Consumer::consume(&partition, &script, range).unwrap();
            }
        }
    });
}

#[test]
fn frames_decode_to_the_bytes_written_with_lengths_or_without() {
    for_seeds(2, |rng| {
        for (mode, self_delimiting) in READ_MODES.into_iter().flat_map(|m| [(m, true), (m, false)])
        {
            let fixture = Fixture::with(mode, |options| options.frame_bytes = 4 * KIB);
            let script = Script::random(rng, 3, 600, 20 * KIB);
            let options = PartitionOptions::new(3).self_delimiting(self_delimiting);
            let partition = fixture.write_with(options, &script);
            let mut expected = Vec::new();
            for entry in script.entries.iter().filter(|entry| entry.is_for(1)) {
                let (Entry::Record(_, bytes) | Entry::Event(bytes)) = entry;
                if matches!(entry, Entry::Record(..)) && !self_delimiting {
                    expected.extend((bytes.len() as u32).to_be_bytes());
                }
                expected.extend(bytes);
            }
            for (buffer_bytes, wait) in
                [4 * KIB, 4 * KIB, 9_999, MIB].into_iter().zip(WAITS.repeat(2))
            {
                assert!(read_stream(&partition, 1..2, buffer_bytes, wait).unwrap() == expected);
            }
        }
    });
}

#[test]
fn data_that_has_left_the_page_cache_comes_through_the_listener() {
    for_seeds(1, |rng| {
        for mode in READ_MODES {
            let fixture = Fixture::with(mode, |options| options.read_memory_bytes = 100 * KIB);
            let script = Script::random(rng, 4, 2_000, 50 * KIB);
            let partition = fixture.write(&script);
            let mut consumer = Consumer::open(&partition, &script, 1..4).unwrap();
            // Events come from memory. And a read that must not wait still starts the kernel's
            // read-ahead, which a fast disk may finish within the call, so one eviction is too few.
            let mut polls = std::iter::repeat_with(|| {
                fixture.evict();
                consumer.poll(Wait::Never).unwrap()
            });
            assert_eq!(polls.find(|&poll| poll != Some(false)), Some(None));
            consumer.bell.wait();
            consumer.read_to_end(Wait::Never).unwrap();
        }
    });
}

#[test]
fn records_of_every_size_around_a_frame_and_the_write_memory_come_back() {
    let fixture = Fixture::with(ReadMode::Pread, |options| {
        options.frame_bytes = KIB;
        options.write_memory_bytes = 32 * KIB;
    });
    let lengths = (0..2_100).chain((31_000..33_000).step_by(13));
    let record = |length| Entry::Record(Target::Subpartition(length as u32 % 2), noise(1, length));
    let script = Script::new(2, lengths.map(record));
    Consumer::consume(&fixture.write(&script), &script, 0..2).unwrap();
}

#[test]
fn rows_of_a_table_come_back_whatever_their_layout() {
    for_seeds(60, |rng| {
        let fixture = Fixture::with(ReadMode::Pread, |options| {
            options.codec = CODECS[rng.random_range(0..3)];
            options.frame_bytes = rng.random_range(KIB..=64 * KIB);
        });
        let mut fields = noise(rng.random(), 1 << rng.random_range(0..11));
        fields.truncate(rng.random_range(fields.len() / 2..=fields.len()));
        let (max_text_bytes, has_odd_rows) = (30 * rng.random_range(0..3), rng.random());
        let row = |_| {
            for byte in fields.iter_mut().step_by(8) {
                *byte = rng.random();
            }
            let text = b"furiously regular accounts ".iter().cycle().skip(rng.random_range(0..9));
            let text = text.take(rng.random_range(0..=max_text_bytes));
            let mut row: Vec<u8> = fields.iter().chain(text).copied().collect();
            if has_odd_rows && rng.random_ratio(1, 100) {
                row.truncate(rng.random_range(0..10));
            }
            Entry::Record(Target::Subpartition(rng.random_range(0..2)), row)
        };
        let script = Script::new(2, (0..2_000).map(row));
        Consumer::consume(&fixture.write(&script), &script, 0..2).unwrap();
    });
}

#[test]
fn empty_partitions_subpartitions_records_and_events_come_back() {
    let empty_record = |target| Entry::Record(target, Vec::new());
    for mode in READ_MODES {
        let fixture = Fixture::new(mode);
        for entries in [
            vec![],
            vec![empty_record(Target::Subpartition(1))],
            vec![empty_record(Target::Broadcast)],
            vec![Entry::Event(Vec::new())],
        ] {
            let script = Script::new(3, entries);
            let partition = fixture.write(&script);
            for range in [0..1, 1..2, 2..3, 0..3] {
                Consumer::consume(&partition, &script, range).unwrap();
            }
        }
    }
}

#[test]
fn batches_and_streamed_records_equal_single_writes() {
    let fixture = Fixture::new(ReadMode::Pread);
    let (first, last) = (Target::Subpartition(0), Target::Subpartition(1));
    let records =
        [(last, &b"one"[..]), (first, b""), (Target::Broadcast, b"two"), (last, b"three")];
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(2)).unwrap();
    let entries = records.map(|(target, bytes)| BatchEntry::new(target, bytes.len() as u32));
    writer.write_batch(&entries[..3], b"onetwo").unwrap();
    writer.write_batch(&[], b"").unwrap();
    writer.write_from(last, 5, &b"three and more"[..]).unwrap();
    writer.finish().unwrap();
    let script = Script::new(2, records.map(|(target, bytes)| Entry::Record(target, bytes.into())));
    Consumer::consume(&partition, &script, 0..2).unwrap();
}

#[test]
fn a_view_keeps_answering_end() {
    let fixture = Fixture::new(ReadMode::Pread);
    let script = Script::even(1, 1, 10);
    let partition = fixture.write(&script);
    let mut consumer = Consumer::open(&partition, &script, 0..1).unwrap();
    consumer.read_to_end(Wait::ForDisk).unwrap();
    for wait in WAITS {
        assert_eq!(consumer.view.read_record(wait).unwrap(), Item::End);
    }
}

#[test]
fn broadcast_bytes_are_stored_once() {
    let fixture = Fixture::new(ReadMode::Pread);
    let script = Script::new(1_000, [Entry::Record(Target::Broadcast, noise(0, MIB))]);
    let partition = fixture.write(&script);
    assert!(fixture.file().metadata().unwrap().len() < (MIB + MIB / 100) as u64);
    Consumer::consume(&partition, &script, 997..1_000).unwrap();
}

#[test]
fn every_codec_but_none_shrinks_rows_and_the_counters_agree_with_the_file() {
    let row = |number: u64| [number, number % 7, 0, 1].map(u64::to_le_bytes).concat();
    let script =
        Script::new(1, (0..20_000).map(|n| Entry::Record(Target::Subpartition(0), row(n))));
    for codec in CODECS {
        let fixture = Fixture::with(ReadMode::Pread, |options| options.codec = codec);
        let _partition = fixture.write(&script);
        let (file_bytes, stats) = (fixture.file().metadata().unwrap().len(), fixture.store.stats());
        assert_eq!(stats.raw_bytes_written, 20_000 * (4 + 32));
        assert_eq!((stats.stored_bytes_written, stats.disk_bytes_in_use), (file_bytes, file_bytes));
        assert_eq!(file_bytes < stats.raw_bytes_written / 2, codec != Codec::None, "{codec:?}");
    }
}

#[test]
fn many_views_on_one_index_at_once_each_get_their_own_bytes() {
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| options.write_memory_bytes = 64 * KIB);
        let script = Script::even(64, 100, 300);
        let partition = fixture.write(&script);
        thread::scope(|scope| {
            for wait in WAITS.repeat(4) {
                let (partition, script) = (&partition, &script);
                scope.spawn(move || {
                    for index in 0..64 {
                        let consumer = Consumer::open(partition, script, index..index + 1);
                        consumer.unwrap().read_to_end(wait).unwrap();
                    }
                });
            }
        });
    }
}
