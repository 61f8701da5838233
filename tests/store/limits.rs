//! The store works at the sizes that real jobs bring, and refuses clearly past its limits.

use crate::support::*;
use spillway::ErrorKind::LimitExceeded;
use spillway::limits::{MAX_OPEN_VIEWS, MAX_RECORD_BYTES, MAX_SUBPARTITIONS};
use spillway::{
    BatchEntry, Chunk, Codec, Item, Listener, Next, Partition, PartitionOptions, ReadMode, Target,
    Wait,
};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// What a store with one writer and two I/O threads may add to its budgets.
const RESIDENT_CONSTANT_BYTES: usize = 8 * MIB;

/// Opens a view of each subpartition at once, and serves them on one thread as an event loop would.
/// Returns the bytes of frames that each delivered, and the most read memory in use meanwhile.
fn read_all_at_once(fixture: &Fixture, partition: &Partition, count: u32) -> (Vec<usize>, usize) {
    let (calls, called) = mpsc::channel();
    let open = |index: u32| {
        let calls = calls.clone();
        calls.send(index).unwrap();
        let listener: Listener = Arc::new(move || calls.send(index).unwrap_or_default());
        Some(partition.open_view(index..index + 1, Some(listener)).unwrap())
    };
    let mut views: Vec<_> = (0..count).map(open).collect();
    let (mut bytes, mut peak_bytes, mut left) = (vec![0; views.len()], 0, count);
    let mut buffer = vec![0; 32 * KIB];
    while left > 0 {
        let index = called.recv_timeout(Duration::from_secs(60)).expect("progress");
        let Some(view) = &mut views[index as usize] else { continue };
        peak_bytes = peak_bytes.max(fixture.store.stats().read_memory_bytes as usize);
        match view.read_frames(&mut buffer, Wait::Never).unwrap() {
            Chunk::Pending => {}
            Chunk::End => (views[index as usize], left) = (None, left - 1),
            Chunk::Frames(length) | Chunk::Event(length) => {
                bytes[index as usize] += length;
                calls.send(index).unwrap();
            }
        }
    }
    (bytes, peak_bytes)
}

/// Deals `bytes` of one record out to `count` subpartitions. A script would itself be resident.
fn write_copies(fixture: &Fixture, record: &[u8], bytes: usize, count: u32) -> Partition {
    let (partition, mut writer) =
        fixture.store.create_partition(PartitionOptions::new(count)).unwrap();
    for number in 0..(bytes / record.len()) as u32 {
        writer.write(Target::Subpartition(number % count), record).unwrap();
    }
    writer.finish().unwrap();
    partition
}

fn stays_resident_within_the_budgets(mode: ReadMode) {
    const BUDGET_BYTES: usize = 8 * MIB;
    let record = noise(0, 32 * KIB);
    let before = status_bytes("VmRSS");
    let fixture = Fixture::with(mode, |options| {
        options.write_memory_bytes = BUDGET_BYTES;
        options.read_memory_bytes = BUDGET_BYTES;
    });
    let partition = write_copies(&fixture, &record, 20 * 2 * BUDGET_BYTES, 64);
    let grown_by_writing = status_bytes("VmHWM") - before;
    fixture.evict();
    let (bytes, _) = read_all_at_once(&fixture, &partition, 64);
    let grown = status_bytes("VmHWM") - before;
    println!("{mode:?}: {grown_by_writing} resident bytes more by writing, and {grown} in all");
    assert!(bytes.iter().sum::<usize>() > 20 * 2 * BUDGET_BYTES);
    assert!(grown_by_writing <= BUDGET_BYTES + RESIDENT_CONSTANT_BYTES);
    assert!(grown <= 2 * BUDGET_BYTES + RESIDENT_CONSTANT_BYTES);
}

#[test]
fn twenty_times_the_budgets_stays_resident_within_them_with_pread() {
    in_own_process(|| stays_resident_within_the_budgets(ReadMode::Pread));
}

#[test]
fn twenty_times_the_budgets_stays_resident_within_them_with_mmap() {
    in_own_process(|| stays_resident_within_the_budgets(ReadMode::Mmap));
}

/// An allocator keeps what each thread has freed apart, so every I/O thread could hold a budget.
#[test]
fn many_io_threads_and_rounds_of_reading_stay_resident_within_the_read_budget() {
    in_own_process(|| {
        const BUDGET_BYTES: usize = 32 * MIB;
        let fixture = Fixture::with(ReadMode::Mmap, |options| {
            (options.write_memory_bytes, options.read_memory_bytes) = (MIB, BUDGET_BYTES);
            options.io_threads = 16;
        });
        let record = noise(0, 10 * KIB);
        let partitions = [8, 13, 40, 150, 600]
            .map(|count| (write_copies(&fixture, &record, 48 * MIB, count), count));
        let before = status_bytes("RssAnon");
        let mut grown = 0;
        for (partition, count) in partitions.iter().cycle().take(30) {
            read_all_at_once(&fixture, partition, *count);
            grown = grown.max(status_bytes("RssAnon").saturating_sub(before));
        }
        println!("{grown} resident bytes more");
        assert!(grown <= BUDGET_BYTES + RESIDENT_CONSTANT_BYTES / 2, "{grown}");
    });
}

#[test]
fn ten_thousand_open_views_finish_within_16_mib_of_read_memory() {
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| options.read_memory_bytes = 16 * MIB);
        let partition = fixture.write(&Script::even(10_000, 4, KIB));
        fixture.evict();
        let (bytes, peak_bytes) = read_all_at_once(&fixture, &partition, 10_000);
        assert!(bytes.iter().all(|&bytes| bytes > 4 * KIB));
        assert!(peak_bytes <= 16 * MIB, "{peak_bytes}");
        fixture.assert_read_memory_returns();
    }
}

#[test]
fn read_memory_never_passes_its_budget_by_a_byte() {
    for budget_bytes in [32 * KIB, 33 * KIB, 66 * KIB, 100 * KIB] {
        let fixture =
            Fixture::with(ReadMode::Mmap, |options| options.read_memory_bytes = budget_bytes);
        let partition = fixture.write(&Script::even(3, 100, KIB));
        let (_, peak_bytes) = read_all_at_once(&fixture, &partition, 3);
        // A window needs room for one frame and the index entries that lead to it.
        assert!((1..=budget_bytes.max(33 * KIB)).contains(&peak_bytes), "{peak_bytes}");
    }
}

#[test]
fn idle_views_that_hold_all_read_memory_neither_stop_an_active_one_nor_lose_their_place() {
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| options.read_memory_bytes = 512 * KIB);
        let script = Script::even(100, 50, 4 * KIB);
        let partition = fixture.write(&script);
        fixture.evict();
        let open = |index| Consumer::open(&partition, &script, index..index + 1).unwrap();
        let mut idle: Vec<_> = (0..50).map(open).collect();
        for consumer in &mut idle {
            consumer.read(1, Wait::Never).unwrap();
        }
        Consumer::consume(&partition, &script, 50..100).unwrap();
        for mut consumer in idle {
            consumer.read_to_end(Wait::Never).unwrap();
        }
    }
}

#[test]
fn views_that_only_peek_cannot_keep_the_read_memory_from_one_that_reads() {
    let fixture = Fixture::with(ReadMode::Mmap, |options| options.read_memory_bytes = 128 * KIB);
    let script = Script::even(11, 50, 4 * KIB);
    let partition = fixture.write(&script);
    let open = |index| partition.open_view(index..index + 1, None).unwrap();
    let mut peeking: Vec<_> = (0..10).map(open).collect();
    let mut peek_all =
        || peeking.iter_mut().map(|view| view.peek(Wait::Never).unwrap()).collect::<Vec<_>>();
    let mut reader = Consumer::open(&partition, &script, 10..11).unwrap();
    let start = Instant::now();
    while peek_all().contains(&Next::Pending) || reader.poll(Wait::Never).unwrap() != Some(true) {
        assert!(start.elapsed() < Duration::from_secs(60), "a view is starved");
        std::thread::yield_now();
    }
}

#[test]
fn writers_that_hold_all_their_memory_and_readers_both_progress() {
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| {
            options.write_memory_bytes = 64 * KIB;
            options.read_memory_bytes = 32 * KIB;
        });
        let (script, filling) = (Script::even(4, 100, KIB), Script::even(4, 10, KIB));
        let finished = fixture.write(&script);
        let create = || fixture.store.create_partition(PartitionOptions::new(4)).unwrap();
        let mut unfinished = [(); 8].map(|()| create());
        for (_, writer) in &mut unfinished {
            filling.write_to(writer).unwrap();
        }
        assert_eq!(fixture.store.stats().write_memory_bytes as usize, 8 * 64 * KIB);
        let mut consumer = Consumer::open(&finished, &script, 0..4).unwrap();
        for (partition, writer) in &mut unfinished {
            consumer.read(40, Wait::Never).unwrap();
            writer.finish().unwrap();
            Consumer::open(partition, &filling, 0..4).unwrap().read_to_end(Wait::ForDisk).unwrap();
        }
        consumer.read_to_end(Wait::Never).unwrap();
    }
}

#[test]
fn ten_thousand_subpartitions_work_with_256_descriptors() {
    with_256_descriptors(|fixture| {
        let partition = fixture.write(&Script::even(10_000, 1, 100));
        assert!(read_all_at_once(fixture, &partition, 10_000).0.iter().all(|&bytes| bytes > 100));
    });
}

#[test]
fn five_thousand_finished_partitions_work_with_256_descriptors_even_with_a_view_on_each() {
    with_256_descriptors(|fixture| {
        let script = Script::even(1, 2, 100);
        let partitions: Vec<_> = (0..5_000).map(|_| fixture.write(&script)).collect();
        assert!((1..=256 / 4).contains(&fixture.held_files()));
        let open = |partition| Consumer::open(partition, &script, 0..1).unwrap();
        let mut consumers: Vec<_> = partitions.iter().map(open).collect();
        for consumer in consumers.iter_mut().step_by(2) {
            consumer.poll(Wait::Never).unwrap();
        }
        for (consumer, wait) in consumers.iter_mut().zip(WAITS.into_iter().rev().cycle()) {
            consumer.read_to_end(wait).unwrap();
        }
    });
}

#[test]
fn a_record_of_64_mib_arrives_whole_through_1_mib_of_write_memory() {
    let record = |index, length| Entry::Record(Target::Subpartition(index), noise(0, length));
    let script = Script::new(2, [record(1, 10), record(1, 64 * MIB), record(0, 20), record(1, 30)]);
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| {
            options.write_memory_bytes = MIB;
            options.read_memory_bytes = MIB;
        });
        Consumer::consume(&fixture.write(&script), &script, 0..2).unwrap();
    }
}

#[test]
fn flinks_32768_subpartitions_work_with_much_and_with_little_write_memory() {
    let script = Script::even(32_768, 3, 40);
    for write_memory_bytes in [16 * MIB, 64 * KIB] {
        let fixture = Fixture::with(ReadMode::Pread, |options| {
            options.write_memory_bytes = write_memory_bytes
        });
        let partition = fixture.write(&script);
        let mut view = partition.open_view(0..32_768, None).unwrap();
        let mut due: Vec<usize> = (0..32_768).collect();
        while let item @ Item::Record(Target::Subpartition(index), _) =
            view.read_record(Wait::ForDisk).unwrap()
        {
            assert_eq!(item, script.entries[due[index as usize]].as_item());
            due[index as usize] += 32_768;
        }
        assert!(due.iter().all(|&due| due >= script.entries.len()));
        Consumer::consume(&partition, &script, 32_767..32_768).unwrap();
    }
}

#[test]
fn the_most_subpartitions_work_and_one_more_is_refused() {
    let fixture = Fixture::new(ReadMode::Pread);
    let record = |index| Entry::Record(Target::Subpartition(index), noise(index.into(), 10));
    let script = Script::new(MAX_SUBPARTITIONS, [0, MAX_SUBPARTITIONS - 1].map(record));
    Consumer::consume(&fixture.write(&script), &script, 0..MAX_SUBPARTITIONS).unwrap();
    for count in [MAX_SUBPARTITIONS + 1, u32::MAX] {
        let refused = fixture.store.create_partition(PartitionOptions::new(count));
        assert_names(&assert_fails(refused, LimitExceeded), MAX_SUBPARTITIONS);
    }
}

#[test]
fn a_record_or_an_event_past_its_limit_is_refused_and_the_writer_goes_on() {
    let fixture = Fixture::new(ReadMode::Pread);
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(1)).unwrap();
    let (target, max_event_bytes) = (Target::Subpartition(0), 32 * KIB - 16);
    let refused = writer.write_from(target, MAX_RECORD_BYTES + 1, std::io::repeat(0));
    assert_names(&assert_fails(refused, LimitExceeded), MAX_RECORD_BYTES);
    assert_fails(writer.write_batch(&[BatchEntry::new(target, u32::MAX)], b""), LimitExceeded);
    let refused = writer.write_event(&vec![1; max_event_bytes + 1]);
    assert_names(&assert_fails(refused, LimitExceeded), max_event_bytes);

    let script = Script::new(1, [Entry::Event(noise(0, max_event_bytes))]);
    script.write_to(&mut writer).and_then(|()| writer.finish()).unwrap();
    Consumer::consume(&partition, &script, 0..1).unwrap();
}

#[test]
fn a_view_past_the_limit_is_refused_until_another_closes() {
    let fixture = Fixture::new(ReadMode::Pread);
    let partition = fixture.write(&Script::new(1, []));
    let open = || partition.open_view(0..1, None);
    let mut views: Vec<_> = (0..MAX_OPEN_VIEWS).map(|_| open().unwrap()).collect();
    assert_names(&assert_fails(open(), LimitExceeded), MAX_OPEN_VIEWS);
    views.pop();
    open().unwrap();
    partition.release("enough");
}

#[test]
fn files_and_offsets_past_4_gib_work() {
    let fixture = Fixture::with(ReadMode::Pread, |options| options.codec = Codec::None);
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(2)).unwrap();
    let padding = noise(0, MIB);
    let record = |number| Entry::Record(Target::Subpartition(1), noise(number, 100));
    let script = Script::new(2, (0..4_200).map(record).chain([Entry::Event(b"last".into())]));
    for entry in script.entries.iter() {
        writer.write(Target::Subpartition(0), &padding).unwrap();
        entry.write_to(&mut writer).unwrap();
    }
    writer.finish().unwrap();
    assert!(fixture.file().metadata().unwrap().len() > 4_200 << 20);
    Consumer::consume(&partition, &script, 1..2).unwrap();
    partition.release("it is large");
    fixture.assert_nothing_left();
}

#[test]
fn views_that_answer_their_listener_slowly_still_get_their_data() {
    let fixture = Fixture::with(ReadMode::Mmap, |options| options.read_memory_bytes = 32 * KIB);
    let script = Script::even(6, 1, 30 * KIB);
    let partition = fixture.write(&script);
    std::thread::scope(|scope| {
        for index in 0..6 {
            let mut consumer = Consumer::open(&partition, &script, index..index + 1).unwrap();
            scope.spawn(move || {
                for _ in 0..12 {
                    if consumer.poll(Wait::Never).unwrap().is_some() {
                        return;
                    }
                    consumer.bell.wait();
                    // Longer than a window is safe from being dropped at first.
                    std::thread::sleep(Duration::from_millis(250));
                }
                panic!("every window was dropped before its view came for it");
            });
        }
    });
}
