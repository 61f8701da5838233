//! What the files in `released/format-*` hold. The released libraries wrote them from this very
//! source, so a change here needs `make compat-fixtures`.

use spillway::{Codec, ReleasePolicy, Target};
use std::ops::Range;

/// The last one gets only what is broadcast.
pub const SUBPARTITIONS: u32 = 4;

/// One file.
pub struct Case {
    pub format: u32,
    pub name: &'static str,
    /// The method that `codec` picks for `record`, by the name that `spillway inspect` gives it.
    pub method: &'static str,
    pub codec: Codec,
    pub policy: ReleasePolicy,
    pub self_delimiting: bool,
    /// The subpartitions that were consumed before the file was copied.
    pub freed: Range<u32>,
    record: fn(u64) -> Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Record(Target, Vec<u8>),
    Event(Vec<u8>),
}

pub fn all() -> Vec<Case> {
    use ReleasePolicy::{Consumed, Incremental, Scheduler};
    let case = |format, method, codec, policy, self_delimiting, record| Case {
        format,
        name: method,
        method,
        codec,
        policy,
        self_delimiting,
        freed: 0..0,
        record,
    };
    let freed = |case| Case { name: "freed", freed: 1..2, ..case };
    vec![
        case(1, "raw", Codec::None, Scheduler, false, numbers as fn(u64) -> Vec<u8>),
        case(1, "pack", Codec::Fast, Consumed, false, numbers),
        case(1, "lz4", Codec::Auto, Incremental, true, words),
        case(1, "pack+lz4", Codec::Auto, Scheduler, true, sparse),
        case(1, "zstd", Codec::Small, Consumed, true, words),
        case(1, "pack+zstd", Codec::Small, Incremental, true, numbers),
        case(1, "rows+lz4", Codec::Auto, Consumed, false, row),
        case(1, "rows+zstd", Codec::Small, Scheduler, false, row),
        freed(case(1, "raw", Codec::None, Incremental, false, row)),
        case(2, "raw", Codec::None, Scheduler, false, numbers),
        case(2, "pack", Codec::Fast, Consumed, true, numbers),
        case(2, "lz4", Codec::Auto, Incremental, true, words),
        case(2, "pack+lz4", Codec::Auto, Scheduler, true, sparse),
        case(2, "zstd", Codec::Small, Consumed, true, words),
        case(2, "pack+zstd", Codec::Small, Incremental, true, numbers),
        case(2, "columns", Codec::Fast, Scheduler, false, numbers),
        case(2, "columns+lz4", Codec::Auto, Consumed, false, row),
        case(2, "columns+zstd", Codec::Small, Scheduler, false, row),
        case(2, "columns+letters", Codec::Auto, Scheduler, false, name),
        freed(case(2, "raw", Codec::None, Incremental, false, row)),
    ]
}

impl Case {
    /// Within `released`.
    pub fn path(&self) -> String {
        format!("format-{}/{}.spill", self.format, self.name)
    }

    /// All that is written, in order: each kind of region, and records from empty to two frames.
    pub fn entries(&self) -> Vec<Entry> {
        let unicast = |index: u64| {
            Entry::Record(Target::Subpartition((index % 3) as u32), (self.record)(index))
        };
        let mut entries: Vec<_> = (0..300).map(unicast).collect();
        entries.push(Entry::Record(Target::Broadcast, (self.record)(300)));
        entries.push(Entry::Event(b"halfway".to_vec()));
        entries.extend((301..330).map(unicast));
        entries.push(Entry::Record(Target::Subpartition(0), Vec::new()));
        let long = (330..).flat_map(self.record).take(5_000).collect();
        entries.push(Entry::Record(Target::Subpartition(2), long));
        entries.push(Entry::Event(b"end".to_vec()));
        entries
    }
}

/// SplitMix64, spelled out because no crate promises the same numbers for good.
fn random(index: u64, field: u64) -> u64 {
    let mut bits = (64 * index + field + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}

fn numbers(index: u64) -> Vec<u8> {
    (0..3).flat_map(|field| (random(index, field) % 60_000).to_le_bytes()).collect()
}

fn words(index: u64) -> Vec<u8> {
    let words = ["weir ", "sluice ", "reservoir ", "embankment ", "culvert ", "headwater "];
    (0..6).flat_map(|field| words[random(index, field) as usize % words.len()].bytes()).collect()
}

fn sparse(index: u64) -> Vec<u8> {
    [numbers(index), b"the same long text in each record".to_vec(), numbers(index + 1_000)].concat()
}

fn row(index: u64) -> Vec<u8> {
    let head =
        (0..8).flat_map(|field| (random(0, field) ^ (random(index, field) % 16)).to_le_bytes());
    head.chain(words(index)).collect()
}

fn name(index: u64) -> Vec<u8> {
    let letters = (0..20 + random(index, 63) % 20).map(|at| b'a' + (random(index, at) % 14) as u8);
    numbers(index).into_iter().chain(letters).collect()
}
