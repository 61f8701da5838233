//! What is written to a partition, kept in memory to compare reads with.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use spillway::{Item, Result, Target, Writer};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Record(Target, Vec<u8>),
    Event(Vec<u8>),
}

#[derive(Clone)]
pub struct Script {
    pub subpartitions: u32,
    pub entries: Arc<Vec<Entry>>,
}

impl Entry {
    /// A broadcast or an event starts with `number`, so that its repeats can be told from others.
    pub fn random(rng: &mut SmallRng, number: usize, subpartitions: u32, max_bytes: usize) -> Self {
        let longest = if rng.random_ratio(1, 20) { max_bytes } else { max_bytes.min(200) };
        let length = rng.random_range(0..=longest);
        let mut bytes = noise(rng.random(), length);
        // Noise, rows with many zeros, and text: each suits another method.
        match number / 50 % 3 {
            0 => bytes.iter_mut().for_each(|byte| *byte *= u8::from(*byte < 80)),
            1 => bytes = b"quick deposits ".iter().copied().cycle().take(length).collect(),
            _ => {}
        }
        let numbered = |bytes: &[u8]| [&number.to_le_bytes(), bytes].concat();
        // In bursts, since each change between unicast and broadcast ends a region.
        match (number % 200 < 20, rng.random_range(0..10)) {
            (true, 0) => Self::Event(numbered(&bytes[..length.min(500)])),
            (true, 1..6) => Self::Record(Target::Broadcast, numbered(&bytes)),
            _ => Self::Record(Target::Subpartition(rng.random_range(0..subpartitions)), bytes),
        }
    }

    pub fn write_to(&self, writer: &mut Writer) -> Result<()> {
        match self {
            Self::Record(target, bytes) => writer.write(*target, bytes),
            Self::Event(bytes) => writer.write_event(bytes),
        }
    }

    pub fn is_for(&self, subpartition: u32) -> bool {
        !matches!(self, Self::Record(Target::Subpartition(only), _) if *only != subpartition)
    }

    pub fn as_item(&self) -> Item<'_> {
        match self {
            Self::Record(target, bytes) => Item::Record(*target, bytes),
            Self::Event(bytes) => Item::Event(bytes),
        }
    }
}

impl Script {
    pub fn new(subpartitions: u32, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self { subpartitions, entries: Arc::new(entries.into_iter().collect()) }
    }

    /// Unicasts, broadcasts and events.
    pub fn random(rng: &mut SmallRng, subpartitions: u32, count: usize, max_bytes: usize) -> Self {
        let entry = |number| Entry::random(rng, number, subpartitions, max_bytes);
        Self::new(subpartitions, (0..count).map(entry))
    }

    /// `rounds` records for each subpartition in turn, which no codec can shrink.
    pub fn even(subpartitions: u32, rounds: u32, record_bytes: usize) -> Self {
        let record = |number: u32| {
            let target = Target::Subpartition(number % subpartitions);
            Entry::Record(target, noise(number.into(), record_bytes))
        };
        Self::new(subpartitions, (0..subpartitions * rounds).map(record))
    }

    pub fn write_to(&self, writer: &mut Writer) -> Result<()> {
        self.entries.iter().try_for_each(|entry| entry.write_to(writer))
    }
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    SmallRng::seed_from_u64(seed).fill(&mut bytes[..]);
    bytes
}
