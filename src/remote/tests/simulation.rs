//! Producers, gates, releases and cancels in a seeded order, against a store with seeded faults.
//!
//! `SPILLWAY_SEEDS=100..200` picks the seeds.

use super::rig::{Gate, KEY, LEASE, Load, Output, Producer, Rig, Setup};
use super::world::{DOWN, HANGING, Mood};
use crate::error::{Error, ErrorKind};
use crate::remote::Upload;
use crate::remote::download::WINDOW_CHANNELS;
use crate::remote::objects::Clock;
use parking_lot::Mutex;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::collections::BTreeSet;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

/// What the runs have met, so that the test cannot pass by meeting nothing.
#[derive(Debug, Default)]
struct Seen {
    whole_reads: usize,
    failed_reads: usize,
    late_copies: usize,
    overflows: u64,
    failed_producers: usize,
    cancels: usize,
}

#[test]
fn no_fault_costs_a_wrong_byte_a_hang_or_a_leak() {
    let seeds = std::env::var("SPILLWAY_SEEDS").unwrap_or("0..60".into());
    let (first, end) = seeds.split_once("..").expect("SPILLWAY_SEEDS is a range, such as 0..60");
    let (seeds, mut all) = (first.parse::<u64>().unwrap()..end.parse().unwrap(), Vec::new());
    for seed in seeds {
        all.push(catch_unwind(|| simulate(seed)).unwrap_or_else(|panic| {
            eprintln!("To repeat this, set SPILLWAY_SEEDS={seed}..{}", seed + 1);
            resume_unwind(panic)
        }));
    }
    let kinds: [fn(&Seen) -> usize; 6] = [
        |seen| seen.whole_reads,
        |seen| seen.failed_reads,
        |seen| seen.late_copies,
        |seen| seen.overflows as usize,
        |seen| seen.failed_producers,
        |seen| seen.cancels,
    ];
    let sums = kinds.map(|kind| all.iter().map(kind).sum::<usize>());
    assert!(all.len() < 60 || !sums.contains(&0), "{sums:?}");
}

/// What can happen at any moment, even in the middle of a request or of a writer's wait.
struct Surroundings {
    rng: SmallRng,
    outputs: Vec<Arc<Output>>,
    /// The partitions whose tasks were cancelled, or that were released with no whole copy.
    lost: BTreeSet<u64>,
    gates: Vec<(Gate, Vec<u64>, Duration)>,
    has_outages: bool,
    /// The last moment at which the store was down.
    down_at: Option<Duration>,
    seen: Seen,
}

impl Surroundings {
    fn act(&mut self, rig: &Rig) {
        let (now, rng) = (rig.world.now(), &mut self.rng);
        let mood = rig.world.lock().mood;
        if mood.hangs || mood.failures == 1.0 {
            self.down_at = Some(now);
        }
        if rng.random_ratio(1, 1500) {
            rig.world.lock().mood = random_mood(rng, self.has_outages);
        }
        if let Some(output) = self.outputs.choose(rng).filter(|_| rng.random_ratio(1, 700)) {
            if rng.random() {
                Upload::of(&output.partition)
                    .unwrap()
                    .abandon(Error::new(ErrorKind::Released, "cancelled"));
                self.lost.insert(output.id);
            }
            self.lost.extend((!output.is_whole()).then_some(output.id));
            output.partition.release("the scheduler said so");
            self.seen.cancels += 1;
        }
        // The last gate is often left alone, as one whose task is busy.
        let polled = self.gates.len().saturating_sub(usize::from(now.as_secs() % 8 < 4));
        for index in (0..polled).rev() {
            let (gate, ids, since) = &mut self.gates[index];
            match (0..rng.random_range(0..20))
                .map(|_| gate.poll())
                .find(|end| !matches!(end, Ok(false)))
            {
                None if !rng.random_ratio(1, 1000) => continue,
                None => {}
                Some(Ok(_)) => self.seen.whole_reads += 1,
                Some(Err(failure)) => {
                    let was_down =
                        self.down_at.is_some_and(|down| down + Duration::from_secs(20) >= *since);
                    assert!(was_down || ids.iter().any(|id| self.lost.contains(id)), "{failure}");
                    self.seen.failed_reads += 1;
                }
            }
            self.gates.remove(index);
        }
        assert!(rig.store.stats().read_memory_bytes <= rig.remote.cache.memory_bytes);
        let bound = 8 * self.outputs.len() + 1 + 8 * WINDOW_CHANNELS;
        assert!(rig.remote.queue.len() <= bound, "the queue grows");
    }
}

fn random_mood(rng: &mut SmallRng, has_outages: bool) -> Mood {
    let longest_delay = Duration::from_millis(*[0, 200, 3000].choose(rng).unwrap());
    match rng.random_range(0..if has_outages { 6 } else { 4 }) {
        0 => Mood { longest_delay, failures: 0.15, ..Mood::default() },
        1 => Mood { rate: Some(5), ..Mood::default() },
        4 => DOWN,
        5 => HANGING,
        _ => Mood { longest_delay, ..Mood::default() },
    }
}

fn simulate(seed: u64) -> Seen {
    let mut rng = SmallRng::seed_from_u64(seed);
    let (quota, has_outages) =
        (rng.random_bool(0.5).then(|| rng.random_range(1..2 << 20)), rng.random());
    let read_memory_bytes = *[32 << 10, 512 << 10, 16 << 20].choose(&mut rng).unwrap();
    let key = rng.random_bool(0.7).then_some(KEY);
    let rig = Arc::new(Rig::new(Setup { seed, quota, read_memory_bytes, key, disk: None }));
    rig.world.lock().mood = random_mood(&mut rng, has_outages);
    let around = Arc::new(Mutex::new(Surroundings {
        rng: SmallRng::seed_from_u64(!seed),
        outputs: Vec::new(),
        lost: BTreeSet::new(),
        gates: Vec::new(),
        has_outages,
        down_at: None,
        seen: Seen::default(),
    }));
    let (own_rig, own) = (Arc::downgrade(&rig), around.clone());
    *rig.world.meanwhile.lock() =
        Some(Arc::new(move || own.lock().act(&own_rig.upgrade().unwrap())));

    let subpartitions = *[1, 3, 40, 300, 20_000].choose(&mut rng).unwrap();
    let (mut producers, mut finished) = (Vec::<Producer>::new(), Vec::<Arc<Output>>::new());
    for id in 1..150 {
        if rng.random_ratio(1, 15) {
            let records = *[0, 20, 1500, 6000].choose(&mut rng).unwrap();
            let load = Load {
                subpartitions,
                records,
                is_mixed: rng.random(),
                is_durable: rng.random_bool(0.7),
            };
            producers.push(rig.start(id, load));
            around.lock().outputs.push(producers[producers.len() - 1].output.clone());
        }
        producers.retain_mut(|producer| {
            let (written, output) = (producer.write(rng.random_range(0..1000)), &producer.output);
            let around = &mut *around.lock();
            match written {
                Ok(false) => return true,
                Ok(true) => {
                    let is_late = output.load.is_durable
                        && !output.is_whole()
                        && !around.lost.contains(&output.id);
                    // A store that works in part may, by chance, refuse every put for long.
                    let refusing = rig.world.lock().refuses_puts_since;
                    let seems_down = refusing
                        .is_some_and(|since| rig.world.now() >= since + Duration::from_secs(15));
                    assert!(
                        has_outages || seems_down || !is_late,
                        "a task has not waited for a store that works"
                    );
                    around.seen.late_copies += usize::from(is_late);
                    finished.push(output.clone());
                }
                Err(failure) => {
                    let is_hopeless = has_outages && quota.is_some();
                    assert!(is_hopeless || around.lost.contains(&output.id), "{failure}");
                    around.seen.failed_producers += 1;
                }
            }
            false
        });
        let has_copy = |output: &&Arc<Output>| output.is_whole() || !output.is_on_disk();
        let inputs: Vec<_> = finished.iter().filter(has_copy).cloned().collect();
        if !inputs.is_empty() && rng.random_ratio(1, 10) && around.lock().gates.len() < 4 {
            let width = if rng.random() { 1 } else { rng.random_range(1..=subpartitions.min(200)) };
            let start = rng.random_range(0..=subpartitions - width);
            let gate = Gate::new(&rig, &inputs, start..start + width, rng.random_range(0..3));
            around.lock().gates.push((
                gate,
                inputs.iter().map(|input| input.id).collect(),
                rig.world.now(),
            ));
        }
        rig.world.pass(Duration::from_millis(rng.random_range(0..500)));
    }
    while !around.lock().gates.is_empty() {
        rig.world.pause();
    }

    rig.world.meanwhile.lock().take();
    let mut around = Arc::into_inner(around).unwrap().into_inner();
    if rng.random() {
        // The store comes back while the job still runs, and every copy catches up.
        rig.world.lock().mood = Mood::default();
        rig.settle();
        finished.retain(|output| output.load.is_durable && !around.lost.contains(&output.id));
        assert!(finished.iter().all(|output| output.is_whole()), "a copy has not caught up");
        if !finished.is_empty() {
            rig.read(&finished, 0..1).unwrap();
        }
    }
    // The job ends. The JobManager deletes its run at once, whatever is still being written.
    rig.world.lock().objects.clear();
    rig.world.pass(Duration::from_millis(rng.random_range(0..3000)));
    drop((producers, finished, std::mem::take(&mut around.outputs)));
    rig.world.lock().mood = random_mood(&mut rng, false);
    rig.assert_nothing_held();
    assert_eq!(rig.objects(), [""; 0], "objects stay");
    assert!(!rig.world.lock().objects.contains_key(LEASE));
    Seen { overflows: rig.remote.counters.overflowed_partitions.get(), ..around.seen }
}
