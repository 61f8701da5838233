//! Threads race every operation on a few shared partitions. `make soak-rust` runs a million.

use crate::support::*;
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use spillway::{ErrorKind, Partition, PartitionState, ReadMode};
use std::sync::{Arc, Mutex};
use std::thread;

const THREADS: u64 = 4;

struct Shared {
    partition: Partition,
    script: Script,
    callbacks: Callbacks,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.partition.release("its last user has gone");
        let is_consumed = self.partition.state() == PartitionState::Consumed;
        assert!(thread::panicking() || self.callbacks.count() == u64::from(is_consumed));
    }
}

struct Race {
    fixture: Fixture,
    scripts: Vec<Script>,
    partitions: [Mutex<Option<Arc<Shared>>>; 3],
}

fn allow<T>(result: spillway::Result<T>, kinds: &[ErrorKind]) -> Option<T> {
    result.inspect_err(|error| assert!(kinds.contains(&error.kind()), "{error}")).ok()
}

impl Race {
    fn run(&self, rng: &mut SmallRng, operations: u64) {
        // Each view comes first, so that it closes before its partition is judged.
        let mut views: [Option<(Consumer, Arc<Shared>)>; 3] = Default::default();
        for _ in 0..operations {
            let slot = self.partitions.choose(rng).unwrap();
            let view = &mut views[rng.random_range(0..3)];
            let shared = slot.lock().unwrap().clone();
            match (rng.random_range(0..100), shared) {
                (0..6, _) | (_, None) => self.write(slot, rng),
                (6..8, Some(shared)) => shared.partition.release("the soak says so"),
                (8, _) => self.fixture.store.wait_for_cleanup(),
                (9..40, Some(shared)) => *view = open(&shared, rng).map(|opened| (opened, shared)),
                (40..50, _) => *view = None,
                _ => drop(view.take_if(|(consumer, _)| read(consumer, rng))),
            }
        }
    }

    /// The partition is shared before it is written, so that the others race its writer too.
    fn write(&self, slot: &Mutex<Option<Arc<Shared>>>, rng: &mut SmallRng) {
        let (script, callbacks) = (self.scripts.choose(rng).unwrap(), Callbacks::default());
        let options = callbacks.options(script.subpartitions, *POLICIES.choose(rng).unwrap());
        let (partition, mut writer) = self.fixture.store.create_partition(options).unwrap();
        let shared = Arc::new(Shared { partition, script: script.clone(), callbacks });
        let _replaced = slot.lock().unwrap().replace(shared);
        allow(script.write_to(&mut writer).and_then(|()| writer.finish()), &[ErrorKind::Released]);
    }
}

fn open(shared: &Shared, rng: &mut SmallRng) -> Option<Consumer> {
    let start = rng.random_range(0..shared.script.subpartitions);
    let range = start..rng.random_range(start + 1..=shared.script.subpartitions);
    let kinds = [ErrorKind::InvalidState, ErrorKind::Released, ErrorKind::NotFound];
    allow(Consumer::open(&shared.partition, &shared.script, range), &kinds)
}

/// Whether the view is of no more use.
fn read(consumer: &mut Consumer, rng: &mut SmallRng) -> bool {
    let wait = *WAITS.choose(rng).unwrap();
    let result = match rng.random_range(0..3) {
        0 => consumer.poll(wait).map(|has_ended| has_ended == Some(true)),
        1 => consumer.read(10, wait),
        _ => consumer.read(usize::MAX, wait),
    };
    allow(result, &[ErrorKind::Released]).unwrap_or(true)
}

fn soak(mode: ReadMode, rng: &mut SmallRng) {
    let operations = number_from_environment("SPILLWAY_SOAK_OPERATIONS").unwrap_or(20_000);
    let fixture = Fixture::with(mode, |options| {
        options.frame_bytes = 4 * KIB;
        options.write_memory_bytes = 32 * KIB;
        options.read_memory_bytes = 128 * KIB;
    });
    let scripts =
        (0..20).map(|n| Script::random(rng, n % 3 + 1, 4 * n as usize, 20 * KIB)).collect();
    let race = Race { fixture, scripts, partitions: Default::default() };
    thread::scope(|scope| {
        for _ in 0..THREADS {
            let (race, mut rng) = (&race, SmallRng::from_rng(rng));
            scope.spawn(move || race.run(&mut rng, operations / THREADS));
        }
    });
    drop(race.partitions);
    race.fixture.assert_nothing_left();
    let stats = race.fixture.store.stats();
    println!("{mode:?}: {operations} operations: {stats:?}");
    assert!(stats.released_by_consumption > 0 && stats.bytes_freed_early > 0);
}

#[test]
fn racing_operations_give_right_bytes_never_hang_and_leave_nothing() {
    for_seeds(1, |rng| READ_MODES.into_iter().for_each(|mode| soak(mode, rng)));
}
