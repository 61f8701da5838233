//! Random operations on a real store, each compared with a plain model of what must happen.

use crate::support::*;
use rand::{Rng, rngs::SmallRng, seq::IndexedRandom};
use spillway::PartitionState::{Consumed, Finished, PartlyFreed, Released, Writing};
use spillway::{Codec, ErrorKind, Partition, PartitionState, ReleasePolicy, Writer};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A partition, beside what it should be like.
struct Modelled {
    partition: Partition,
    writer: Option<Writer>,
    /// Each with whether it has seen the end.
    views: Vec<(Consumer, bool)>,
    callbacks: Callbacks,
    policy: ReleasePolicy,
    script: Script,
    state: PartitionState,
    read_to_end: BTreeSet<u32>,
    consumed: BTreeSet<u32>,
}

fn kind_of<T>(result: &spillway::Result<T>) -> Option<ErrorKind> {
    result.as_ref().err().map(spillway::Error::kind)
}

impl Modelled {
    fn create(fixture: &Fixture, rng: &mut SmallRng) -> Self {
        let (subpartitions, policy) = (rng.random_range(1..6), *POLICIES.choose(rng).unwrap());
        let callbacks = Callbacks::default();
        let options = callbacks.options(subpartitions, policy);
        let (partition, writer) = fixture.store.create_partition(options).unwrap();
        Self {
            partition,
            writer: Some(writer),
            views: Vec::new(),
            callbacks,
            policy,
            script: Script::new(subpartitions, []),
            state: Writing,
            read_to_end: BTreeSet::new(),
            consumed: BTreeSet::new(),
        }
    }

    fn is_live(&self) -> bool {
        !matches!(self.state, Consumed | Released)
    }

    fn step(&mut self, rng: &mut SmallRng) {
        match (self.state, rng.random_range(0..100)) {
            (_, 0) => self.release(),
            (_, 1) => {
                self.writer = None;
                self.state = if self.state == Writing { Released } else { self.state };
            }
            (Writing, 2..70) | (_, 2..5) => self.write(rng),
            (Writing, 70..95) | (_, 5..7) => self.finish(),
            (Writing, _) | (_, 7..32) => self.open_view(rng),
            (_, 32..72) => self.read(rng),
            _ => self.close_view(rng),
        }
        assert_eq!(self.partition.state(), self.state);
        assert_eq!(self.callbacks.count(), u64::from(self.state == Consumed));
        assert_eq!(self.callbacks.is_dropped(), !self.is_live());
    }

    /// A writer that has finished says so for ever, whatever became of its partition.
    fn assert_written(&self, result: &spillway::Result<()>) {
        match self.state {
            Writing => assert_eq!(kind_of(result), None),
            Released => assert!(result.is_err()),
            _ => assert_eq!(kind_of(result), Some(ErrorKind::InvalidState)),
        }
    }

    fn write(&mut self, rng: &mut SmallRng) {
        for _ in 0..rng.random_range(1..40) {
            let Some(writer) = &mut self.writer else { return };
            let number = self.script.entries.len();
            let entry = Entry::random(rng, number, self.script.subpartitions, 50 * KIB);
            let result = entry.write_to(writer);
            self.assert_written(&result);
            if result.is_err() {
                return;
            }
            Arc::make_mut(&mut self.script.entries).push(entry);
        }
    }

    fn finish(&mut self) {
        let Some(result) = self.writer.as_mut().map(Writer::finish) else { return };
        self.assert_written(&result);
        self.state = if self.state == Writing { Finished } else { self.state };
    }

    fn open_view(&mut self, rng: &mut SmallRng) {
        let start = rng.random_range(0..self.script.subpartitions);
        let range = start..rng.random_range(start + 1..=self.script.subpartitions);
        let expected = match self.state {
            Writing => Some(ErrorKind::InvalidState),
            Released => Some(ErrorKind::Released),
            Consumed => Some(ErrorKind::NotFound),
            PartlyFreed => self.consumed.range(range.clone()).next().map(|_| ErrorKind::NotFound),
            _ => None,
        };
        let result = Consumer::open(&self.partition, &self.script, range);
        assert_eq!(kind_of(&result), expected);
        self.views.extend(result.ok().map(|consumer| (consumer, false)));
    }

    fn read(&mut self, rng: &mut SmallRng) {
        let Some(index) = self.pick_view(rng) else { return };
        let (consumer, has_ended) = &mut self.views[index];
        let count = *[1, 20, usize::MAX].choose(rng).unwrap();
        let result = consumer.read(count, *WAITS.choose(rng).unwrap());
        assert_eq!(kind_of(&result), (self.state == Released).then_some(ErrorKind::Released));
        *has_ended |= result.unwrap_or(false);
    }

    fn close_view(&mut self, rng: &mut SmallRng) {
        let Some(index) = self.pick_view(rng) else { return };
        let (consumer, has_ended) = self.views.swap_remove(index);
        self.read_to_end.extend(consumer.range.clone().filter(|_| has_ended));
        drop(consumer);
        if self.policy == ReleasePolicy::Scheduler || !self.is_live() {
            return;
        }
        let is_open = |index: &u32| self.views.iter().any(|view| view.0.range.contains(index));
        self.consumed.extend(self.read_to_end.iter().filter(|index| !is_open(index)));
        if self.consumed.len() == self.script.subpartitions as usize && self.views.is_empty() {
            self.state = Consumed;
        } else if self.policy == ReleasePolicy::Incremental && !self.consumed.is_empty() {
            self.state = PartlyFreed;
        }
    }

    fn pick_view(&self, rng: &mut SmallRng) -> Option<usize> {
        (!self.views.is_empty()).then(|| rng.random_range(0..self.views.len()))
    }

    fn release(&mut self) {
        for (consumer, _) in &self.views {
            consumer.bell.has_rung();
        }
        self.partition.release("the simulation says so");
        if self.is_live() {
            self.state = Released;
            assert!(self.views.iter().all(|view| view.0.bell.has_rung()));
        }
    }
}

fn simulate(rng: &mut SmallRng) {
    let fixture = Fixture::with(*READ_MODES.choose(rng).unwrap(), |options| {
        options.codec = *[Codec::Auto, Codec::Fast, Codec::Small, Codec::None].choose(rng).unwrap();
        options.frame_bytes = rng.random_range(KIB..=16 * KIB);
        options.write_memory_bytes = rng.random_range(32 * KIB..=256 * KIB);
        options.io_threads = rng.random_range(1..=3);
    });
    let mut partitions: Vec<_> = (0..4).map(|_| Modelled::create(&fixture, rng)).collect();
    let mut consumed_earlier = 0;
    for step in 0..1_000 {
        let modelled = &mut partitions[rng.random_range(0..4)];
        if rng.random_ratio(1, if modelled.is_live() { 200 } else { 5 }) {
            // Its partition is dropped before its views, so closing those is not consumption.
            consumed_earlier += modelled.callbacks.count();
            *modelled = Modelled::create(&fixture, rng);
        }
        modelled.step(rng);

        let live = || partitions.iter().filter(|modelled| modelled.is_live());
        let consumed: u64 = partitions.iter().map(|modelled| modelled.callbacks.count()).sum();
        let stats = fixture.store.stats();
        assert_eq!(stats.live_partitions, live().count() as u64);
        assert_eq!(
            stats.live_views,
            live().map(|modelled| modelled.views.len() as u64).sum::<u64>()
        );
        assert_eq!(stats.released_by_consumption, consumed_earlier + consumed);
        if step % 20 == 0 {
            let finished = live().filter(|modelled| modelled.state != Writing).count();
            assert!((finished..=live().count()).contains(&fixture.files().len()));
        }
    }
    drop(partitions);
    fixture.assert_nothing_left();
}

#[test]
fn random_operations_do_what_the_model_says() {
    for_seeds(number_from_environment("SPILLWAY_SIMULATIONS").unwrap_or(40), simulate);
}
