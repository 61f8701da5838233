//! The codecs and the scatter on their own. `make bench` sets the whole path beside Flink's.

use criterion::{BenchmarkId, Criterion, Throughput};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use spillway::{
    BatchEntry, Chunk, Codec, Decoder, Partition, PartitionOptions, Store, StoreOptions, Target,
    Wait,
};

const DATA_BYTES: usize = 16 << 20;
const FRAME_BYTES: usize = 32 << 10;
const BATCH_ROWS: usize = 256;
const WORDS: [&str; 8] = ["spill", "way", "over", "the", "dam", "water", "runs", "down"];

/// Rows as Flink lays them out: a length, six eight-byte fields of small numbers, and some text.
struct Rows {
    bytes: Vec<u8>,
    lengths: Vec<u32>,
}

impl Rows {
    fn generate() -> Self {
        let mut random = SmallRng::seed_from_u64(1);
        let (mut bytes, mut lengths) = (Vec::new(), Vec::new());
        while bytes.len() < DATA_BYTES {
            let fields = [24, 20, 16, 8, 4, 1].map(|bits| random.random_range(0..1u64 << bits));
            let mut row: Vec<u8> = fields.into_iter().flat_map(u64::to_le_bytes).collect();
            for _ in 0..random.random_range(1..8) {
                row.extend(WORDS[random.random_range(0..WORDS.len())].bytes());
            }
            bytes.extend((row.len() as u32).to_be_bytes());
            bytes.extend(&row);
            lengths.push(4 + row.len() as u32);
        }
        Self { bytes, lengths }
    }

    fn entries(&self, subpartitions: u32) -> Vec<BatchEntry> {
        let mut random = SmallRng::seed_from_u64(2);
        let entry = |&length| {
            BatchEntry::new(Target::Subpartition(random.random_range(0..subpartitions)), length)
        };
        self.lengths.iter().map(entry).collect()
    }

    fn write(&self, store: &Store, subpartitions: u32, entries: &[BatchEntry]) -> Partition {
        let options = PartitionOptions::new(subpartitions).self_delimiting(true);
        let (partition, mut writer) = store.create_partition(options).unwrap();
        let mut bytes = &self.bytes[..];
        for (entries, lengths) in entries.chunks(BATCH_ROWS).zip(self.lengths.chunks(BATCH_ROWS)) {
            let batch = bytes.split_off(..lengths.iter().sum::<u32>() as usize).unwrap();
            writer.write_batch(entries, batch).unwrap();
        }
        writer.finish().unwrap();
        partition
    }
}

fn with_store(codec: Codec, work: impl FnOnce(&Store)) {
    let directory = tempfile::tempdir().unwrap();
    let mut options = StoreOptions::new([directory.path()]);
    options.codec = codec;
    work(&Store::open(options).unwrap());
}

fn read_back(partition: &Partition) -> usize {
    let mut view = partition.open_view(0..1, None).unwrap();
    let (mut frames, mut output) = (vec![0; FRAME_BYTES], vec![0; FRAME_BYTES]);
    let (mut decoder, mut total) = (Decoder::new(), 0);
    while let Chunk::Frames(length) = view.read_frames(&mut frames, Wait::ForDisk).unwrap() {
        let mut rest = &frames[..length];
        while !rest.is_empty() {
            let decoded = decoder.decode(rest, &mut output).unwrap();
            rest = &rest[decoded.consumed_bytes..];
            total += decoded.produced_bytes;
        }
    }
    total
}

fn codecs(criterion: &mut Criterion, rows: &Rows) {
    let entries = rows.entries(1);
    let mut group = criterion.benchmark_group("codec");
    group.throughput(Throughput::Bytes(rows.bytes.len() as u64)).sample_size(10);
    for codec in [Codec::None, Codec::Fast, Codec::Auto, Codec::Small] {
        with_store(codec, |store| {
            group.bench_function(BenchmarkId::new("write", format!("{codec:?}")), |bencher| {
                bencher.iter(|| rows.write(store, 1, &entries));
            });
            let partition = rows.write(store, 1, &entries);
            group.bench_function(BenchmarkId::new("read", format!("{codec:?}")), |bencher| {
                bencher.iter(|| assert_eq!(read_back(&partition), rows.bytes.len()));
            });
        });
    }
}

fn scatter(criterion: &mut Criterion, rows: &Rows) {
    let mut group = criterion.benchmark_group("scatter");
    group.throughput(Throughput::Elements(rows.lengths.len() as u64)).sample_size(10);
    for subpartitions in [16, 1_000, 10_000] {
        let entries = rows.entries(subpartitions);
        with_store(Codec::None, |store| {
            group.bench_function(BenchmarkId::from_parameter(subpartitions), |bencher| {
                bencher.iter(|| rows.write(store, subpartitions, &entries));
            });
        });
    }
}

fn main() {
    let criterion = &mut Criterion::default().configure_from_args();
    let rows = &Rows::generate();
    codecs(criterion, rows);
    scatter(criterion, rows);
    criterion.final_summary();
}
