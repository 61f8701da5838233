//! Copies as a host makes and reads them, with a map of objects for the remote folder.

use super::spy::{Call, Fault, spy};
use crate::copy::Sending;
use crate::{
    ByteSource, Codec, ErrorKind, FinishedFile, Item, Partition, PartitionOptions, Result, Store,
    StoreOptions, Target, View, Wait,
};
use parking_lot::Mutex;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rustix::io::Errno;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};

const ID: u64 = 7;

#[derive(Default)]
struct Remote {
    bytes: Vec<u8>,
    sorted_spans: Vec<Range<u64>>,
    reads: Vec<Range<u64>>,
    is_down: bool,
}

#[derive(Clone, Default)]
struct Copy(Arc<Mutex<Remote>>);

impl Copy {
    fn send_all(&self, partition: &Partition) {
        let (outbound, mut remote) = (partition.outbound().unwrap(), self.0.lock());
        while !remote.is_down
            && let Some((span, is_sorted)) = outbound.next_span(remote.bytes.len() as u64)
        {
            assert_eq!(span.start, remote.bytes.len() as u64);
            remote.bytes.resize(span.end as usize, 0);
            let chunks = remote.bytes[span.start as usize..].chunks_mut(50_000);
            for (chunk, offset) in chunks.zip(span.clone().step_by(50_000)) {
                outbound.read(chunk, offset).unwrap();
            }
            remote.sorted_spans.extend(is_sorted.then_some(span));
        }
    }

    fn open(&self, id: u64, range: Range<u32>) -> Result<(View, Vec<Range<u64>>)> {
        let spans = self.0.lock().sorted_spans.clone();
        let (file, ranges) =
            FinishedFile::from_copy("a copy", Box::new(self.clone()), id, spans, range.clone())?;
        self.0.lock().reads.clear();
        Ok((file.open_view(range)?, ranges))
    }
}

impl ByteSource for Copy {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.lock().bytes.len() as u64)
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut remote = self.0.lock();
        remote.reads.push(offset..offset + buffer.len() as u64);
        buffer.copy_from_slice(&remote.bytes[offset as usize..][..buffer.len()]);
        Ok(())
    }
}

fn open_store(root: &tempfile::TempDir, quota: Option<u64>) -> Store {
    Store::open(options_for(root, quota)).unwrap()
}

fn options_for(root: &tempfile::TempDir, quota: Option<u64>) -> StoreOptions {
    let mut options = StoreOptions::new([root.path()]);
    (options.codec, options.frame_bytes) = (Codec::None, 4 << 10);
    (options.write_memory_bytes, options.max_disk_bytes) = (128 << 10, quota);
    options
}

struct Load {
    seed: u64,
    subpartitions: u32,
    records: usize,
    /// With broadcasts, events, and records that are larger than the write memory.
    is_mixed: bool,
}

impl Load {
    fn write(
        &self,
        store: &Store,
        id: u64,
        copy: &Copy,
        is_durable: bool,
    ) -> Result<Arc<Partition>> {
        let known = Arc::new(OnceLock::<Weak<Partition>>::new());
        let (sender, own) = (copy.clone(), known.clone());
        let send_all = Box::new(move || sender.send_all(&own.get().unwrap().upgrade().unwrap()));
        let mut options = PartitionOptions::new(self.subpartitions);
        (options.id, options.sending) = (Some(id), Some(Sending { is_durable, send_all }));
        let (partition, mut writer) = store.create_partition(options)?;
        let partition = Arc::new(partition);
        known.set(Arc::downgrade(&partition)).unwrap();

        let mut rng = SmallRng::seed_from_u64(self.seed);
        for _ in 0..self.records {
            let kind = if self.is_mixed { rng.random_range(0..1500) } else { 9 };
            let mut record = vec![0; if kind == 0 { 200_000 } else { rng.random_range(1..600) }];
            rng.fill(&mut record[..]);
            match kind {
                1 => writer.write(Target::Broadcast, &record),
                2 => writer.write_event(&record),
                _ => writer
                    .write(Target::Subpartition(rng.random_range(0..self.subpartitions)), &record),
            }?;
        }
        writer.finish()?;
        copy.send_all(&partition);
        if is_durable {
            partition.file().make_expendable();
        }
        Ok(partition)
    }
}

fn assert_same(mut view: View, mut expected: View) {
    loop {
        let item = expected.read_record(Wait::ForDisk).unwrap();
        assert!(view.read_record(Wait::ForDisk).unwrap() == item, "another item");
        if item == Item::End {
            return;
        }
    }
}

#[test]
fn a_copy_reads_as_the_file_does_wherever_the_disk_runs_out() {
    let (mut overflowed, mut sorted) = (0, 0);
    for seed in 0..40 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let subpartitions = [1, 3, 40, 300, 20_000][seed as usize % 5];
        let records = rng.random_range(0..if seed % 8 == 0 { 25_000 } else { 5000 });
        let load = Load { seed, subpartitions, records, is_mixed: true };
        let quota = rng.random_bool(0.7).then(|| rng.random_range(1..1 << 20));
        let roots = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (store, roomy, copy) =
            (open_store(&roots[0], quota), open_store(&roots[1], None), Copy::default());
        let partition = load.write(&store, ID, &copy, true).unwrap();
        let expected = load.write(&roomy, ID, &Copy::default(), false).unwrap();
        overflowed += u32::from(partition.open_view(0..1, None).is_err());
        sorted += copy.0.lock().sorted_spans.len();

        for width in [1, rng.random_range(1..=subpartitions.min(50)), subpartitions.min(400)] {
            let start = rng.random_range(0..=subpartitions - width);
            let (view, ranges) = copy.open(ID, start..start + width).unwrap();
            assert_same(view, expected.open_view(start..start + width, None).unwrap());
            for read in &copy.0.lock().reads {
                let holds = |range: &Range<u64>| range.start <= read.start && read.end <= range.end;
                assert!(ranges.iter().any(holds), "seed {seed}: {read:?} was not foretold");
            }
        }
    }
    assert!(overflowed > 10 && sorted > 10, "{overflowed} overflowed, {sorted} sorted spans");
}

const EVEN: Load = Load { seed: 0, subpartitions: 20, records: 3000, is_mixed: false };

#[test]
fn a_disk_that_fills_up_or_fails_at_any_write_costs_nothing() {
    let root = tempfile::tempdir().unwrap();
    let roomy = open_store(&root, None);
    let expected = EVEN.write(&roomy, ID, &Copy::default(), false).unwrap();
    for (errno, good_calls) in [Errno::NOSPC, Errno::IO]
        .into_iter()
        .flat_map(|errno| (0..8).map(move |calls| (errno, calls)))
    {
        let left = Arc::new(AtomicUsize::new(usize::MAX));
        let own = left.clone();
        let disk = spy(8, move |call, _| {
            let writes = matches!(call, Call::Create | Call::Write);
            (writes && own.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err())
                .then_some(Fault::Error(errno))
        });
        let (store, copy) =
            (Store::open_on(disk, &options_for(&root, None)).unwrap(), Copy::default());
        left.store(good_calls, SeqCst);

        let _partition = EVEN.write(&store, ID, &copy, false).unwrap();

        assert_same(copy.open(ID, 0..20).unwrap().0, expected.open_view(0..20, None).unwrap());
        store.wait_for_cleanup();
        assert_eq!((store.stats().disk_bytes_in_use, store.stats().open_files), (0, 0));
    }
}

#[test]
fn what_many_regions_hold_for_a_consumer_lies_together() {
    let (root, copy) = (tempfile::tempdir().unwrap(), Copy::default());
    let store = open_store(&root, None);
    let _partition = Load { records: 30_000, ..EVEN }.write(&store, ID, &copy, true).unwrap();
    let ranges: Vec<_> =
        (0..20).flat_map(|index| copy.open(ID, index..index + 1).unwrap().1).collect();
    assert_eq!(ranges.len(), 20);
    assert!(ranges.windows(2).all(|pair| pair[0].end == pair[1].start), "{ranges:?}");
    assert_eq!(copy.open(ID + 1, 0..1).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn fetched_bytes_and_then_the_oldest_copied_files_make_way() {
    let root = tempfile::tempdir().unwrap();
    let store = open_store(&root, Some(3_000_000));
    let write = |id| EVEN.write(&store, id, &Copy::default(), true).unwrap();
    let is_here = |partition: &Arc<Partition>| partition.open_view(0..1, None).is_ok();
    let (first, second) = (write(1), write(2));
    let stash = store.stash_on_disk(900_000).unwrap();
    stash.append(b"weir").unwrap();
    assert!(store.stash_on_disk(900_000).is_none());

    let third = write(3);
    assert!(stash.read(&mut [0; 4], 0).is_err());
    assert!(is_here(&first));
    let mut view = first.open_view(0..1, None).unwrap();
    let fourth = write(4);

    assert_eq!([&first, &second, &third, &fourth].map(is_here), [false, true, true, true]);
    assert_eq!(view.read_record(Wait::ForDisk).unwrap_err().kind(), ErrorKind::Released);
    drop((first, second, third, fourth));
    store.wait_for_cleanup();
    assert_eq!((store.stats().disk_bytes_in_use, store.stats().open_files), (0, 0));
}

#[test]
fn only_what_does_not_fit_is_sent_and_a_store_that_is_down_fails_its_writer() {
    let root = tempfile::tempdir().unwrap();
    let (store, copies) = (open_store(&root, Some(1_500_000)), [(); 3].map(|()| Copy::default()));
    copies[2].0.lock().is_down = true;
    let [fits, overflows, fails] =
        [0, 1, 2].map(|at| EVEN.write(&store, at as u64 + 1, &copies[at], false));

    assert!(copies[0].0.lock().bytes.is_empty());
    let fits = fits.unwrap();
    assert_same(copies[1].open(2, 3..9).unwrap().0, fits.open_view(3..9, None).unwrap());
    assert_eq!(overflows.unwrap().open_view(0..1, None).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(fails.unwrap_err().kind(), ErrorKind::Io);
    store.wait_for_cleanup();
    assert_eq!(store.stats().disk_bytes_in_use, fits.file().bytes());
}

#[test]
fn fetched_bytes_leave_read_memory_to_the_views() {
    let root = tempfile::tempdir().unwrap();
    let store = open_store(&root, None);
    let all = store.stash_in_memory(40 << 20, false).unwrap();
    assert_eq!(store.stats().read_memory_bytes, 40 << 20);
    assert!(store.stash_in_memory(1, false).is_none());
    assert!(store.stash_in_memory(1, true).is_some());
    drop(all);
    assert_eq!(store.stats().read_memory_bytes, 0);
    assert!(store.stash_in_memory(1, false).is_some());
}
