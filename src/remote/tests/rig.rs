//! A store with a remote folder in a [`World`], and producers and gates that use it.

use super::world::{MAX_PUTS, THREADS, World};
use crate::disk::{Disk, OsDisk};
use crate::remote::format::Key;
use crate::remote::objects::Clock;
use crate::remote::{
    Address, Destination, Download, Inputs, Remote, RemoteOptions, Upload, Wanted,
};
use crate::stream::{Blocking, Entries, Feed, Halt, Position, Progress, Receiver, Sequence};
use crate::{
    Codec, Partition, PartitionOptions, ReleasePolicy, Result, Store, StoreOptions, Target, Writer,
};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use tempfile::TempDir;

pub(super) const KEY: Key = Key([7; 32]);
pub(super) const LEASE: &str = "run/lease";
pub(super) const HOST_TIMEOUT: Duration = Duration::from_secs(50);
/// Each record starts with this, so that a test can search for it.
pub(super) const SECRET: &[u8] = b"555-0100";
const FRAME_BYTES: usize = 4 << 10;

pub(super) struct Rig {
    pub(super) world: Arc<World>,
    pub(super) remote: Arc<Remote>,
    pub(super) store: Store,
    /// Gets the same records with no copy, and says what a gate must receive.
    oracle: Store,
    pub(super) key: Option<Key>,
    _root: TempDir,
}

pub(super) struct Setup {
    pub(super) seed: u64,
    pub(super) quota: Option<u64>,
    pub(super) read_memory_bytes: usize,
    pub(super) key: Option<Key>,
    pub(super) disk: Option<Box<dyn Disk>>,
}

impl Default for Setup {
    fn default() -> Self {
        Self { seed: 0, quota: None, read_memory_bytes: 8 << 20, key: Some(KEY), disk: None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) subpartitions: u32,
    pub(super) records: usize,
    /// With broadcasts, events, and records that are larger than the write memory.
    pub(super) is_mixed: bool,
    pub(super) is_durable: bool,
}

/// About 900 KB.
pub(super) const EVEN: Load =
    Load { subpartitions: 20, records: 3000, is_mixed: false, is_durable: true };

/// A partition, and its twin in the oracle.
pub(super) struct Output {
    pub(super) id: u64,
    pub(super) load: Load,
    pub(super) partition: Arc<Partition>,
    expected: Partition,
    pub(super) is_whole: Arc<AtomicBool>,
}

pub(super) struct Producer {
    pub(super) output: Arc<Output>,
    writers: [Writer; 2],
    rng: SmallRng,
    left: usize,
}

impl Rig {
    pub(super) fn new(setup: Setup) -> Self {
        let (root, world) = (tempfile::tempdir().unwrap(), World::new(setup.seed));
        let mut options = StoreOptions::new([root.path()]);
        (options.codec, options.frame_bytes) = (Codec::None, FRAME_BYTES);
        (options.write_memory_bytes, options.read_memory_bytes) =
            (64 << 10, setup.read_memory_bytes);
        let os = || Box::new(OsDisk::new(options.read_mode));
        let (disk, oracle) = (
            setup.disk.unwrap_or_else(|| os()),
            Store::open_without_threads(os(), &options).unwrap(),
        );
        options.max_disk_bytes = setup.quota;
        let store = Store::open_without_threads(disk, &options).unwrap();
        let options =
            RemoteOptions { threads: THREADS, max_puts: MAX_PUTS, host_timeout: HOST_TIMEOUT };
        let remote = Arc::new(Remote::new(&store, &options, world.clone(), setup.seed));
        world.remote.set(Arc::downgrade(&remote)).unwrap();
        world.lock().objects.insert(LEASE.into(), vec![1]);
        Self { world, remote, store, oracle, key: setup.key, _root: root }
    }

    pub(super) fn address(&self, id: u64) -> Address {
        let folder = id.to_string().into();
        Address { run: "run".into(), run_name: "the-run".into(), folder, id, key: self.key }
    }

    pub(super) fn start(&self, id: u64, load: Load) -> Producer {
        let is_whole = Arc::<AtomicBool>::default();
        let (flag, is_durable) = (is_whole.clone(), load.is_durable);
        let on_whole = Some(Arc::new(move || flag.store(true, SeqCst)) as _);
        let destination = Destination { address: self.address(id), is_durable, on_whole };
        let mut options =
            PartitionOptions::new(load.subpartitions).release_policy(ReleasePolicy::Consumed);
        (options.id, options.mirror) =
            (Some(id), Some(Upload::to(self.remote.clone(), destination)));
        let (partition, writer) = self.store.create_partition(options).unwrap();
        let (expected, twin) =
            self.oracle.create_partition(PartitionOptions::new(load.subpartitions)).unwrap();
        let output = Arc::new(Output { id, load, partition: partition.into(), expected, is_whole });
        Producer {
            output,
            writers: [writer, twin],
            rng: SmallRng::seed_from_u64(id),
            left: load.records,
        }
    }

    pub(super) fn write(&self, id: u64, load: Load) -> Result<Arc<Output>> {
        let mut producer = self.start(id, load);
        producer.write(usize::MAX).map(|_| producer.output)
    }

    /// Reads copies to their end, and compares them with the oracle.
    pub(super) fn read(&self, outputs: &[Arc<Output>], subpartitions: Range<u32>) -> Result<()> {
        self.finish(&mut Gate::new(self, outputs, subpartitions, 0))
    }

    pub(super) fn finish(&self, gate: &mut Gate) -> Result<()> {
        while !gate.poll()? {
            if !gate.may_have_data() {
                self.world.pause();
            }
        }
        Ok(())
    }

    pub(super) fn uncopied_bytes(&self) -> u64 {
        self.remote.counters.uncopied_bytes.get()
    }

    /// The paths of all objects but the lease.
    pub(super) fn objects(&self) -> Vec<String> {
        self.world.lock().objects.keys().filter(|path| *path != LEASE).cloned().collect()
    }

    pub(super) fn settle(&self) {
        while self.remote.queue.len() > 0 || !self.world.is_idle() {
            self.world.pause();
        }
        self.world.pass(Duration::from_secs(3));
        self.store.wait_for_cleanup();
    }

    pub(super) fn assert_nothing_held(&self) {
        self.settle();
        let (stats, edges) = (self.store.stats(), self.remote.counters.waiting_edges.get());
        let held = [stats.read_memory_bytes, stats.disk_bytes_in_use, stats.open_files];
        assert_eq!((held, self.uncopied_bytes(), edges), ([0; 3], 0, 0));
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.world.stop();
        self.remote.queue.close();
    }
}

impl Producer {
    /// Writes up to so many records, and finishes after the last. Returns whether it has.
    pub(super) fn write(&mut self, records: usize) -> Result<bool> {
        let (rng, load) = (&mut self.rng, self.output.load);
        for _ in 0..records.min(self.left) {
            self.left -= 1;
            let kind = if load.is_mixed { rng.random_range(0..1500) } else { 9 };
            let mut record = vec![0; if kind == 0 { 100_000 } else { rng.random_range(8..600) }];
            rng.fill(&mut record[..]);
            record[..SECRET.len()].copy_from_slice(SECRET);
            let target = Target::Subpartition(rng.random_range(0..load.subpartitions));
            self.writers.iter_mut().try_for_each(|writer| match kind {
                1 => writer.write(Target::Broadcast, &record),
                2 => writer.write_event(&record),
                _ => writer.write(target, &record),
            })?;
        }
        if self.left == 0 {
            self.writers.iter_mut().try_for_each(Writer::finish)?;
            let summary = (load.is_durable && load.is_mixed).then(|| vec![1]);
            Upload::of(&self.output.partition).unwrap().complete(summary)?;
        }
        Ok(self.left == 0)
    }
}

impl Output {
    pub(super) fn is_on_disk(&self) -> bool {
        !self.partition.file().is_given_up()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.is_whole.load(SeqCst)
    }
}

/// What each of a gate's channels has delivered.
struct Received {
    receiver: Receiver,
    channels: Vec<Vec<u8>>,
}

impl Received {
    /// Takes up to so many buffers of each input from the oracle, as from a host that then fails.
    fn from_host(outputs: &[Arc<Output>], range: &Range<u32>, buffers: usize) -> Self {
        let receiver = Receiver::new(outputs.iter().map(|output| Sequence::new(output.id, range)));
        let mut received = Self { receiver, channels: vec![Vec::new(); outputs.len()] };
        for (output, channel) in outputs.iter().zip(0..) {
            let mut view = Blocking(output.expected.open_view(range.clone(), None).unwrap());
            let mut feed = Feed::new(channel, Sequence::new(output.id, range), Position::default());
            for _ in 0..buffers {
                let mut buffer = [0; 2 * FRAME_BYTES];
                let mut entries = Entries::new(&mut buffer);
                let halt = feed.write(&mut view, &mut entries).unwrap();
                let (bytes, _) = entries.finish(Progress::Done).unwrap();
                received.take(&buffer[..bytes]);
                if matches!(halt, Halt::Ended) {
                    break;
                }
            }
        }
        received
    }

    fn take(&mut self, mut input: &[u8]) {
        let (mut output, mut deliveries) = ([0; 2 * FRAME_BYTES], Vec::new());
        while !input.is_empty() {
            input = &input[self
                .receiver
                .decode(input, crate::stream::Route::Network, &mut output, &mut deliveries, 64)
                .unwrap()..];
            let mut rest = &output[..];
            for delivery in &deliveries {
                assert!(delivery.content as u32 <= 2, "{delivery:?}");
                self.channels[delivery.channel as usize]
                    .extend(rest.split_off(..delivery.bytes).unwrap());
            }
        }
    }
}

pub(super) struct Gate {
    pub(super) download: Download,
    received: Received,
    expected: Vec<Vec<u8>>,
    is_woken: Arc<AtomicBool>,
}

impl Gate {
    /// Each input has had so many buffers from its host.
    pub(super) fn new(
        rig: &Rig,
        outputs: &[Arc<Output>],
        range: Range<u32>,
        buffers: usize,
    ) -> Self {
        let is_woken = Arc::new(AtomicBool::new(true));
        let (flag, received) = (is_woken.clone(), Received::from_host(outputs, &range, buffers));
        let inputs = Inputs { result: outputs[0].id, count: outputs.len() as u32, hosts: 2 };
        let mut download =
            Download::new(rig.remote.clone(), inputs, Arc::new(move || flag.store(true, SeqCst)));
        for (output, channel) in outputs.iter().zip(0..) {
            if let Some(start) = received.receiver.position(channel) {
                let (address, subpartitions) = (rig.address(output.id), range.clone());
                download.add(Wanted { channel, address, tag: output.id, subpartitions, start });
            }
        }
        let expected = Received::from_host(outputs, &range, usize::MAX).channels;
        Self { download, received, expected, is_woken }
    }

    pub(super) fn may_have_data(&self) -> bool {
        self.is_woken.load(SeqCst)
    }

    /// Takes one buffer, but only if it has been told of one. Returns whether all has come.
    pub(super) fn poll(&mut self) -> Result<bool> {
        if !self.is_woken.swap(false, SeqCst) {
            return Ok(false);
        }
        let mut buffer = [0; 2 * FRAME_BYTES];
        let filled = self.download.fill(&mut buffer);
        if let Ok((bytes, progress)) = filled {
            self.is_woken.fetch_or(progress == Progress::More, SeqCst);
            self.received.take(&buffer[..bytes]);
        }
        let mut both = self.received.channels.iter().zip(&self.expected);
        match filled {
            Ok((_, Progress::Done)) => assert!(both.all(|(got, all)| got == all), "other bytes"),
            Err(_) => assert!(both.all(|(got, all)| all.starts_with(got)), "a wrong byte"),
            Ok(_) => {}
        }
        Ok(filled?.1 == Progress::Done)
    }
}
