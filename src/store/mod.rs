//! The store: directories, budgets, counters, and the threads that do its slow work.

mod options;

pub use options::StoreOptions;

use crate::disk::{Disk, OsDisk, Storage};
use crate::error::{ErrorKind, Result, error};
use crate::partition::{Partition, PartitionOptions, Registry, Writer};
use crate::read::ReadCaches;
use crate::stats::Stats;
use crate::sync::Mutex;
use crate::write::{EncoderPool, Encoding, HeapPages, Lessons, PageSource};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// Holds partitions. Dropping it closes it.
pub struct Store {
    options: StoreOptions,
    storage: Arc<Storage>,
    caches: Arc<ReadCaches>,
    partitions: Arc<Registry>,
    pub(crate) encoders: Arc<EncoderPool>,
    lessons: Arc<Lessons>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

/// The life of one of the store's threads. It ends when the store closes.
pub(crate) enum Worker {
    Janitor(Arc<Storage>),
    Io(Arc<ReadCaches>),
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// Deletes, closes and punches files. A store needs one for each directory.
    Janitor,
    /// Reads ahead, and calls views' listeners.
    Io,
}

impl Worker {
    pub(crate) fn run(self) {
        match self {
            Self::Janitor(storage) => storage.directories.serve_one(),
            Self::Io(caches) => caches.ahead.serve(),
        }
    }
}

impl Store {
    /// Opens a store, after deleting what dead stores have left in its directories.
    pub fn open(options: StoreOptions) -> Result<Self> {
        Self::open_on(Box::new(OsDisk::new(options.read_mode)), &options)
    }

    pub(crate) fn open_on(disk: Box<dyn Disk>, options: &StoreOptions) -> Result<Self> {
        let store = Self::open_without_threads(disk, options)?;
        // No directory gets the last one, in case it hangs.
        let io_threads = options.io_threads + usize::from(options.directories.len() > 1);
        let io = std::iter::repeat_n((Role::Io, "spillway-io"), io_threads);
        let janitors = options.directories.iter().map(|_| (Role::Janitor, "spillway-janitor"));
        for (role, name) in io.chain(janitors) {
            let worker = store.worker(role);
            let spawned = thread::Builder::new().name(name.into()).spawn(|| worker.run());
            let thread =
                spawned.map_err(|cause| error!(ErrorKind::Io, "cannot start a thread: {cause}"))?;
            store.threads.lock().push(thread);
        }
        Ok(store)
    }

    /// For a host that runs the [workers](Self::worker) on threads of its own, as the JVM does.
    pub(crate) fn open_without_threads(
        disk: Box<dyn Disk>,
        options: &StoreOptions,
    ) -> Result<Self> {
        options.validate()?;
        let storage = Storage::open(disk, &options.directories, options.max_disk_bytes)?;
        Ok(Self {
            options: options.clone(),
            caches: ReadCaches::new(&storage, options.read_memory_bytes, options.frame_bytes),
            storage,
            partitions: Registry::new(),
            lessons: Lessons::new(),
            encoders: EncoderPool::for_this_machine(),
            threads: Mutex::default(),
        })
    }

    pub(crate) fn worker(&self, role: Role) -> Worker {
        match role {
            Role::Janitor => Worker::Janitor(self.storage.clone()),
            Role::Io => Worker::Io(self.caches.clone()),
        }
    }

    /// Makes a partition and its one writer. The file is made when there is something to write.
    pub fn create_partition(&self, options: PartitionOptions) -> Result<(Partition, Writer)> {
        let pages = HeapPages::new(self.options.write_memory_bytes);
        self.create_partition_with(options, Box::new(pages))
    }

    pub(crate) fn create_partition_with(
        &self,
        options: PartitionOptions,
        pages: Box<dyn PageSource>,
    ) -> Result<(Partition, Writer)> {
        let StoreOptions { codec, frame_bytes, .. } = self.options;
        let siblings = options.result.map(|result| self.lessons.of(result));
        let encoding = Encoding { codec, frame_bytes, pool: self.encoders.clone(), siblings };
        Partition::create(options, encoding, pages, &self.storage, &self.caches, &self.partitions)
    }

    /// The store's counters.
    pub fn stats(&self) -> Stats {
        self.storage.counters.snapshot()
    }

    /// Waits until the files of all partitions released so far are deleted, and all blocks freed
    /// so far are punched. A delete that fails is tried once more, and then left for later.
    pub fn wait_for_cleanup(&self) {
        self.storage.directories.wait_for_cleanup();
    }

    /// Releases every partition, deletes the store's folders, and ends its threads.
    ///
    /// Unlike a release, this waits for the disk, and for listeners that are running.
    pub fn close(&self) {
        self.partitions.close();
        self.encoders.close();
        self.caches.ahead.close();
        self.storage.close();
        let threads = std::mem::take(&mut *self.threads.lock());
        // A file task's log line may close the store. The threads wait for that task, and then end.
        if self.storage.directories.is_inside_a_task() {
            return;
        }
        // A listener may close the store from one of these very threads.
        let others =
            threads.into_iter().filter(|other| other.thread().id() != thread::current().id());
        for other in others {
            if other.join().is_err() {
                log::error!("one of the store's threads had panicked");
            }
        }
    }
}

#[cfg(feature = "jni")]
impl Store {
    /// What is fetched from the remote folder shares the store's disks and its read memory.
    pub(crate) fn room_for_copies(&self) -> (Arc<Storage>, Arc<ReadCaches>) {
        (self.storage.clone(), self.caches.clone())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Store").field(&self.stats()).finish()
    }
}
