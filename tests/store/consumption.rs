//! Release by consumption, under both policies that have it and in both read modes.

use crate::support::*;
use spillway::ErrorKind::NotFound;
use spillway::{Chunk, Next, Partition, PartitionOptions, PartitionState, ReleasePolicy, Wait};
use std::ops::Range;
use std::sync::{Arc, Barrier, OnceLock, mpsc};
use std::thread;

/// A finished partition of two subpartitions.
struct Case {
    partition: Partition,
    script: Script,
    callbacks: Callbacks,
    fixture: Fixture,
}

impl Case {
    fn for_each(policies: &[ReleasePolicy], test: impl Fn(&Self)) {
        for mode in READ_MODES {
            for &policy in policies {
                let (fixture, callbacks) = (Fixture::new(mode), Callbacks::default());
                let script = Script::even(2, 100, KIB);
                let partition = fixture.write_with(callbacks.options(2, policy), &script);
                test(&Self { partition, script, callbacks, fixture });
            }
        }
    }

    fn open(&self, range: Range<u32>) -> Consumer {
        Consumer::open(&self.partition, &self.script, range).unwrap()
    }

    fn consume(&self, range: Range<u32>) {
        self.open(range).read_to_end(Wait::Never).unwrap();
    }

    #[track_caller]
    fn assert_stays(&self) {
        assert_eq!((self.callbacks.count(), self.fixture.files().len()), (0, 1));
    }

    #[track_caller]
    fn assert_consumed(&self) {
        assert_eq!((self.callbacks.count(), self.partition.state()), (1, PartitionState::Consumed));
        self.fixture.assert_nothing_left();
    }
}

const BOTH: &[ReleasePolicy] = &[ReleasePolicy::Consumed, ReleasePolicy::Incremental];

#[test]
fn the_last_consumption_releases_and_calls_back_once_and_late_readers_find_nothing() {
    Case::for_each(BOTH, |case| {
        case.consume(1..2);
        case.assert_stays();
        case.consume(0..1);
        case.assert_consumed();
        case.partition.release("too late");
        case.assert_consumed();
        assert_fails(case.partition.open_view(0..1, None), NotFound);
        let stats = case.fixture.store.stats();
        assert_eq!((stats.released_by_consumption, stats.released_by_scheduler), (1, 0));
    });
}

#[test]
fn under_the_scheduler_policy_data_stays_for_any_number_of_readers() {
    Case::for_each(&[ReleasePolicy::Scheduler], |case| {
        (0..3).for_each(|_| case.consume(0..2));
        case.assert_stays();
        assert_eq!(case.partition.state(), PartitionState::Finished);
    });
}

#[test]
fn a_subpartition_read_three_times_counts_once() {
    Case::for_each(BOTH, |case| {
        for mut consumer in [(); 3].map(|()| case.open(0..1)) {
            consumer.read_to_end(Wait::ForDisk).unwrap();
        }
        case.assert_stays();
        case.consume(1..2);
        case.assert_consumed();
    });
    Case::for_each(&[ReleasePolicy::Consumed], |case| {
        (0..3).for_each(|_| case.consume(0..1));
        case.assert_stays();
    });
}

#[test]
fn a_view_closed_early_is_not_consumption() {
    Case::for_each(BOTH, |case| {
        // The last has read every record, but not the end.
        for count in [0, 1, 200] {
            assert!(!case.open(0..2).read(count, Wait::Never).unwrap());
            case.assert_stays();
        }
        case.consume(0..2);
        case.assert_consumed();
    });
}

#[test]
fn a_view_that_has_seen_the_end_counts_only_when_it_closes() {
    Case::for_each(BOTH, |case| {
        let mut consumer = case.open(0..2);
        consumer.read_to_end(Wait::Never).unwrap();
        case.assert_stays();
        drop(consumer);
        case.assert_consumed();
    });
}

#[test]
fn an_open_view_keeps_its_data_whole_while_others_consume_it() {
    Case::for_each(BOTH, |case| {
        let mut slow = case.open(0..1);
        case.consume(0..2);
        case.assert_stays();
        slow.read(100, Wait::Never).unwrap();
        // It gives up before the end, which another view has seen.
        drop(slow);
        case.assert_consumed();
    });
}

#[test]
fn a_view_that_opens_a_consumed_subpartition_again_keeps_the_partition() {
    Case::for_each(&[ReleasePolicy::Consumed], |case| {
        case.consume(0..1);
        let mut again = case.open(0..1);
        case.consume(1..2);
        case.assert_stays();
        again.read_to_end(Wait::Never).unwrap();
        drop(again);
        case.assert_consumed();
    });
}

#[test]
fn the_callback_runs_after_the_release_on_the_closing_thread_and_may_call_back() {
    for mode in READ_MODES {
        let (fixture, script) = (Fixture::new(mode), Script::even(1, 1, 10));
        let slot = Arc::new(OnceLock::<Partition>::new());
        let (own, store, root) = (slot.clone(), fixture.store.clone(), fixture.root().to_owned());
        let (results, result) = mpsc::channel();
        let options = PartitionOptions::new(1).release_policy(ReleasePolicy::Consumed);
        let options = options.on_consumed(move || {
            let partition = own.get().unwrap();
            partition.release("from the callback");
            store.wait_for_cleanup();
            let seen = (partition.state(), files_under(&root).len(), thread::current().id());
            store.close();
            results.send(seen).unwrap();
        });
        let partition = slot.get_or_init(|| fixture.write_with(options, &script));
        Consumer::consume(partition, &script, 0..1).unwrap();
        assert_eq!(result.try_recv(), Ok((PartitionState::Consumed, 0, thread::current().id())));
    }
}

#[test]
fn when_the_two_strategies_race_exactly_one_wins() {
    let (fixture, script) = (Fixture::new(spillway::ReadMode::Pread), Script::even(1, 1, 10));
    for _ in 0..300 {
        let (callbacks, start) = (Callbacks::default(), Barrier::new(2));
        let partition = fixture.write_with(callbacks.options(1, ReleasePolicy::Consumed), &script);
        let mut consumer = Consumer::open(&partition, &script, 0..1).unwrap();
        consumer.read_to_end(Wait::ForDisk).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                start.wait();
                partition.release("cancelled");
            });
            start.wait();
            drop(consumer);
        });
        assert_eq!(callbacks.count(), u64::from(partition.state() == PartitionState::Consumed));
    }
    let stats = fixture.store.stats();
    assert_eq!(stats.released_by_consumption + stats.released_by_scheduler, 300);
    fixture.assert_nothing_left();
}

#[test]
fn a_peek_at_the_end_consumes_nothing_and_a_read_of_it_does() {
    Case::for_each(BOTH, |case| {
        let mut buffer = vec![0; 32 * KIB];
        for reads_the_end in [false, true] {
            case.assert_stays();
            assert_eq!(case.partition.state(), PartitionState::Finished);
            let mut view = case.partition.open_view(0..2, None).unwrap();
            while view.peek(Wait::ForDisk).unwrap() != Next::End {
                view.read_frames(&mut buffer, Wait::ForDisk).unwrap();
            }
            if reads_the_end {
                assert_eq!(view.read_frames(&mut [], Wait::Never).unwrap(), Chunk::End);
            }
        }
        case.assert_consumed();
    });
}
