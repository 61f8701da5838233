//! Release by the scheduler, in both read modes.

use crate::support::*;
use spillway::ErrorKind::{InvalidState, Released};
use spillway::{
    Chunk, Decoder, Listener, Partition, PartitionOptions, PartitionState, ReadMode, ReleasePolicy,
    Target, View, Wait,
};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

fn for_modes_and_policies(test: impl Fn(&Fixture, ReleasePolicy)) {
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| options.write_memory_bytes = 64 * KIB);
        for policy in POLICIES {
            test(&fixture, policy);
            fixture.assert_nothing_left();
        }
    }
}

#[test]
fn a_partition_that_is_never_read_leaves_nothing_and_does_not_call_back() {
    for_modes_and_policies(|fixture, policy| {
        let callbacks = Callbacks::default();
        let partition = fixture.write_with(callbacks.options(3, policy), &Script::even(3, 9, KIB));
        assert_eq!(fixture.files().len(), 1);
        partition.release("the job is done");
        assert_eq!(partition.state(), PartitionState::Released);
        assert!(callbacks.count() == 0 && callbacks.is_dropped());
        fixture.assert_nothing_left();
    });
}

#[test]
fn release_before_the_first_write_mid_write_or_before_finish_fails_the_writer_cleanly() {
    for_modes_and_policies(|fixture, policy| {
        for (rounds, finishes) in [(0, false), (0, true), (1, false), (200, false), (200, true)] {
            let options = PartitionOptions::new(2).release_policy(policy);
            let (partition, mut writer) = fixture.store.create_partition(options).unwrap();
            Script::even(2, rounds, KIB).write_to(&mut writer).unwrap();
            partition.release("cancelled");
            // The writer has made no further call, and still the file goes.
            assert_eq!((fixture.files().len(), fixture.held_files()), (0, 0));
            let next =
                if finishes { writer.finish() } else { writer.write(Target::Broadcast, b"") };
            assert_names(&assert_fails(next, Released), "cancelled");
            assert_fails(writer.finish(), Released);
            fixture.assert_nothing_left();
        }
    });
}

#[test]
fn release_in_the_middle_of_a_record_fails_that_write() {
    struct Releasing<'a>(&'a Partition);
    impl std::io::Read for Releasing<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.release("cancelled");
            Ok(buffer.len())
        }
    }
    for_modes_and_policies(|fixture, policy| {
        let options = PartitionOptions::new(1).release_policy(policy);
        let (partition, mut writer) = fixture.store.create_partition(options).unwrap();
        let start = noise(0, MIB);
        let source = std::io::Read::chain(&start[..], Releasing(&partition));
        let result = writer.write_from(Target::Subpartition(0), 2 * MIB, source);
        assert_names(&assert_fails(result, Released), "cancelled");
        fixture.assert_nothing_left();
    });
}

#[test]
fn release_wakes_every_stalled_view_frees_the_file_and_fails_the_next_read_with_the_cause() {
    for_modes_and_policies(|fixture, policy| {
        let (script, callbacks) = (Script::even(4, 200, KIB), Callbacks::default());
        let partition = fixture.write_with(callbacks.options(4, policy), &script);
        let open = |index| Consumer::open(&partition, &script, index..index + 1).unwrap();
        let mut consumers = [0, 1, 2, 3].map(open);
        // One has not begun, two are in the middle, and one has seen the end.
        consumers[1].read(5, Wait::ForDisk).unwrap();
        consumers[2].read(5, Wait::Never).unwrap();
        consumers[3].read_to_end(Wait::ForDisk).unwrap();
        consumers[2].bell.has_rung();
        assert!(fixture.held_files() > 0);

        partition.release("the job was cancelled");
        assert!(consumers.iter().all(|consumer| consumer.bell.has_rung()));
        fixture.assert_nothing_left();
        for (consumer, wait) in consumers.iter_mut().zip(WAITS.repeat(2)) {
            for _ in 0..2 {
                assert_names(&assert_fails(consumer.poll(wait), Released), "was cancelled");
            }
        }
        assert_fails(partition.open_view(0..1, None), Released);
        drop(consumers);
        assert_eq!(callbacks.count(), 0);
    });
}

#[test]
fn a_released_view_with_only_the_end_left_does_not_report_it() {
    for_modes_and_policies(|fixture, policy| {
        let options = PartitionOptions::new(1).release_policy(policy);
        let partition = fixture.write_with(options, &Script::new(1, []));
        let mut view = partition.open_view(0..1, None).unwrap();
        partition.release("cancelled");
        for wait in WAITS {
            assert_fails(view.peek(wait), Released);
            assert_fails(view.read_frames(&mut [], wait), Released);
        }
    });
}

#[test]
fn what_a_consumer_holds_across_a_release_stays_valid() {
    for_modes_and_policies(|fixture, policy| {
        let script = Script::even(1, 50, 10 * KIB);
        let options = PartitionOptions::new(1).release_policy(policy);
        let partition = fixture.write_with(options, &script);
        let [mut records, mut frames] = [(); 2].map(|()| partition.open_view(0..1, None).unwrap());
        let record = records.read_record(Wait::ForDisk).unwrap();
        let mut buffer = vec![0; 32 * KIB];
        let Ok(Chunk::Frames(length)) = frames.read_frames(&mut buffer, Wait::ForDisk) else {
            panic!("no frames")
        };

        partition.release("cancelled");
        fixture.assert_nothing_left();
        assert_eq!(record, script.entries[0].as_item());
        let mut output = vec![0; 32 * KIB];
        Decoder::new().decode(&buffer[..length], &mut output).unwrap();
        assert_eq!(output[4..][..10 * KIB], noise(0, 10 * KIB));
    });
}

#[test]
fn of_many_releases_from_many_threads_one_counts() {
    for_modes_and_policies(|fixture, policy| {
        let options = PartitionOptions::new(1).release_policy(policy);
        let partition = fixture.write_with(options, &Script::even(1, 1, 10));
        let (calls, called) = mpsc::channel();
        let listener: Listener = Arc::new(move || calls.send(()).unwrap());
        let _view = partition.open_view(0..1, Some(listener)).unwrap();
        let (before, start) = (fixture.store.stats().released_by_scheduler, Barrier::new(4));
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    start.wait();
                    partition.release("first");
                });
            }
        });
        partition.release("second");
        assert_names(&assert_fails(partition.open_view(0..1, None), Released), "first");
        assert_eq!(called.try_iter().count(), 1);
        assert_eq!(fixture.store.stats().released_by_scheduler, before + 1);
    });
}

#[test]
fn a_listener_may_call_back_into_its_view_partition_and_store_during_a_release() {
    for_modes_and_policies(|fixture, policy| {
        let options = PartitionOptions::new(2).release_policy(policy);
        let partition = Arc::new(fixture.write_with(options, &Script::even(2, 1, 10)));
        let slot = Arc::new(Mutex::new(None::<View>));
        let (results, result) = mpsc::channel();
        let (own, store, view) = (partition.clone(), fixture.store.clone(), slot.clone());
        let listener: Listener = Arc::new(move || {
            own.release("again");
            let read = view.lock().unwrap().take().unwrap().peek(Wait::ForDisk);
            drop(store.create_partition(PartitionOptions::new(1)));
            store.wait_for_cleanup();
            results.send((read, own.open_view(1..2, None))).unwrap();
        });
        *slot.lock().unwrap() = Some(partition.open_view(0..1, Some(listener)).unwrap());
        partition.release("cancelled");
        let (read, opened) = result.try_recv().unwrap();
        assert_fails(read, Released);
        assert_fails(opened, Released);
    });
}

#[test]
fn a_listener_that_panics_stops_neither_the_others_nor_the_clean_up() {
    for_modes_and_policies(|fixture, policy| {
        let options = PartitionOptions::new(1).release_policy(policy);
        let partition = fixture.write_with(options, &Script::even(1, 1, 10));
        let bells: [Bell; 4] = Default::default();
        let _views = bells.each_ref().map(|bell| {
            let ring = bell.listener().unwrap();
            let listener: Listener = Arc::new(move || {
                ring();
                std::panic::resume_unwind(Box::new("a faulty listener"));
            });
            partition.open_view(0..1, Some(listener)).unwrap()
        });
        partition.release("cancelled");
        assert!(bells.iter().all(Bell::has_rung));
        fixture.assert_nothing_left();
    });
}

#[test]
fn dropping_a_partition_or_its_unfinished_writer_releases_it() {
    for_modes_and_policies(|fixture, policy| {
        let (script, options) = (Script::even(1, 200, KIB), || PartitionOptions::new(1));
        let partition = fixture.write_with(options().release_policy(policy), &script);
        let mut consumer = Consumer::open(&partition, &script, 0..1).unwrap();
        drop(partition);
        assert_fails(consumer.poll(Wait::ForDisk), Released);

        let (partition, mut writer) = fixture.store.create_partition(options()).unwrap();
        script.write_to(&mut writer).unwrap();
        drop(writer);
        assert_eq!(partition.state(), PartitionState::Released);
        fixture.assert_nothing_left();
    });
}

#[test]
fn closing_the_store_releases_everything_and_removes_its_folder() {
    for mode in READ_MODES {
        let (fixture, script) = (Fixture::new(mode), Script::even(1, 200, KIB));
        let callbacks = Callbacks::default();
        let partition = fixture.write_with(callbacks.options(1, ReleasePolicy::Consumed), &script);
        let mut consumer = Consumer::open(&partition, &script, 0..1).unwrap();
        consumer.read(1, Wait::Never).unwrap();
        consumer.bell.has_rung();
        let (_unfinished, mut writer) =
            fixture.store.create_partition(PartitionOptions::new(1)).unwrap();
        writer.write_event(b"makes the file").unwrap();

        fixture.store.close();
        fixture.store.close();
        assert_eq!(fixture.root().read_dir().unwrap().count(), 0);
        assert!(consumer.bell.has_rung() && callbacks.count() == 0);
        assert_names(&assert_fails(consumer.poll(Wait::Never), Released), "store was closed");
        assert_fails(writer.finish(), Released);
        assert_fails(fixture.store.create_partition(PartitionOptions::new(1)), InvalidState);
        fixture.assert_nothing_left();
    }
}

#[test]
fn a_listener_may_close_the_store_from_an_io_thread() {
    // In this mode, every read goes through an I/O thread.
    let fixture = Fixture::new(ReadMode::Mmap);
    let partition = fixture.write(&Script::even(1, 1, 10));
    let (store, bell) = (fixture.store.clone(), Bell::default());
    let ring = bell.listener().unwrap();
    let listener: Listener = Arc::new(move || {
        store.close();
        ring();
    });
    let mut view = partition.open_view(0..1, Some(listener)).unwrap();
    assert_eq!(view.read_record(Wait::Never).unwrap(), spillway::Item::Pending);
    bell.wait();
    assert_fails(view.read_record(Wait::Never), Released);
    fixture.assert_nothing_left();
}

#[test]
fn ten_thousand_abandoned_views_give_all_read_memory_and_their_listeners_back() {
    for mode in READ_MODES {
        let fixture = Fixture::with(mode, |options| options.read_memory_bytes = 256 * KIB);
        let script = Script::even(4, 20, 4 * KIB);
        let partition = fixture.write(&script);
        let mut held_memory = false;
        for cycle in 0..10_000 {
            let mut consumer = Consumer::open(&partition, &script, 0..cycle % 4 + 1).unwrap();
            // Abandoned while it is queued or loading, or else with a window in hand.
            if cycle % 10 == 0 {
                consumer.read(1, Wait::Never).unwrap();
                held_memory |= fixture.store.stats().read_memory_bytes > 0;
            } else {
                consumer.poll(Wait::Never).unwrap();
            }
        }
        assert!(held_memory || mode == spillway::ReadMode::Pread);
        fixture.assert_read_memory_returns();
        assert_eq!(fixture.store.stats().live_views, 0);

        let listener: Listener = Arc::new(|| {});
        partition.open_view(0..1, Some(listener.clone())).unwrap().peek(Wait::Never).unwrap();
        fixture.store.close();
        assert_eq!(Arc::strong_count(&listener), 1);
    }
}
