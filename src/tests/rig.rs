//! A store on a spied-on disk, and a small workload that takes every path to that disk.

use super::spy::{Call, Fault, spy};
use crate::disk::Disk;
use crate::{
    Item, Listener, Partition, PartitionOptions, ReleasePolicy, Result, Store, StoreOptions,
    Target, View, Wait, Writer,
};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;
use tempfile::TempDir;

/// Only a failing test waits this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const SUBPARTITIONS: u32 = 3;

/// Two regions of unicasts, a broadcast, an event, and a record larger than the write memory.
static ITEMS: LazyLock<Vec<(Option<Target>, Vec<u8>)>> = LazyLock::new(|| {
    let mut rng = SmallRng::seed_from_u64(0);
    let unicast = |index, length| (Some(Target::Subpartition(index % SUBPARTITIONS)), length);
    let rest = [(Some(Target::Broadcast), 500), (None, 20), unicast(1, 40_000), unicast(2, 10)];
    let items = (0..6).map(|index| unicast(index, 9_000)).chain(rest);
    items.map(|(target, length)| (target, (0..length).map(|_| rng.random()).collect())).collect()
});

pub(super) struct Rig {
    pub(super) store: Store,
    pub(super) root: TempDir,
}

impl Rig {
    /// Its files close when their last user leaves, so that reads have to open them.
    pub(super) fn new(
        directories: &[&str],
        hook: impl Fn(Call, &Path) -> Option<Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::open(tempfile::tempdir().unwrap(), directories, spy(0, hook))
    }

    pub(super) fn open(root: TempDir, directories: &[&str], disk: Box<dyn Disk>) -> Self {
        let mut options = StoreOptions::new(directories.iter().map(|name| root.path().join(name)));
        options.frame_bytes = 16 << 10;
        options.write_memory_bytes = 32 << 10;
        options.read_memory_bytes = 64 << 10;
        Self { store: Store::open_on(disk, &options).unwrap(), root }
    }

    pub(super) fn create(&self, policy: ReleasePolicy) -> (Partition, Writer) {
        let options = PartitionOptions::new(SUBPARTITIONS).release_policy(policy);
        self.store.create_partition(options).unwrap()
    }

    pub(super) fn write(&self, policy: ReleasePolicy) -> Result<Partition> {
        let (partition, mut writer) = self.create(policy);
        write_all(&mut writer).map(|()| partition)
    }

    /// The files in one directory, once the store's own thread has run.
    pub(super) fn files(&self, directory: &str) -> Vec<PathBuf> {
        self.store.wait_for_cleanup();
        let children = |path: PathBuf| path.read_dir().unwrap().map(|entry| entry.unwrap().path());
        children(self.root.path().join(directory)).flat_map(children).collect()
    }
}

pub(super) fn write_all(writer: &mut Writer) -> Result<()> {
    for (target, bytes) in &*ITEMS {
        match target {
            Some(target) => writer.write(*target, bytes)?,
            None => writer.write_event(bytes)?,
        }
    }
    writer.finish()
}

/// A view of one subpartition, and the calls of its listener.
pub(super) fn open(partition: &Partition, index: u32) -> Result<(View, mpsc::Receiver<()>)> {
    let (calls, called) = mpsc::channel();
    let listener: Listener = Arc::new(move || calls.send(()).unwrap_or_default());
    Ok((partition.open_view(index..index + 1, Some(listener))?, called))
}

/// Reads a subpartition to its end, and compares each item with what was written.
pub(super) fn consume(partition: &Partition, index: u32, wait: Wait) -> Result<()> {
    let (mut view, called) = open(partition, index)?;
    let items = ITEMS.iter().filter_map(|(target, bytes)| match *target {
        Some(Target::Subpartition(other)) if other != index => None,
        Some(target) => Some(Item::Record(target, bytes)),
        None => Some(Item::Event(bytes)),
    });
    for expected in items.chain([Item::End]) {
        loop {
            match view.read_record(wait)? {
                Item::Pending => called.recv_timeout(PATIENCE).expect("a call of the listener"),
                item => break assert!(item == expected, "a wrong item"),
            }
        }
    }
    Ok(())
}
