//! A store in a directory of its own, and what the operating system knows of it.

use super::{KIB, READ_MODES, Script, in_own_process};
use rustix::process::{Resource, Rlimit, setrlimit};
use spillway::{Partition, PartitionOptions, ReadMode, Store, StoreOptions};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempDir;

pub struct Fixture {
    pub store: Arc<Store>,
    directory: TempDir,
}

impl Fixture {
    pub fn new(read_mode: ReadMode) -> Self {
        Self::with(read_mode, |_| {})
    }

    pub fn with(read_mode: ReadMode, change: impl FnOnce(&mut StoreOptions)) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut options = StoreOptions::new([directory.path()]);
        options.read_mode = read_mode;
        change(&mut options);
        Self { store: Arc::new(Store::open(options).unwrap()), directory }
    }

    pub fn root(&self) -> &Path {
        self.directory.path()
    }

    /// A finished partition that only the scheduler releases.
    pub fn write(&self, script: &Script) -> Partition {
        self.write_with(PartitionOptions::new(script.subpartitions), script)
    }

    pub fn write_with(&self, options: PartitionOptions, script: &Script) -> Partition {
        let (partition, mut writer) = self.store.create_partition(options).unwrap();
        script.write_to(&mut writer).unwrap();
        writer.finish().unwrap();
        partition
    }

    /// The files that are there once the store's own thread has run.
    pub fn files(&self) -> Vec<PathBuf> {
        self.store.wait_for_cleanup();
        files_under(self.root())
    }

    #[track_caller]
    pub fn file(&self) -> PathBuf {
        let [file] = self.files().try_into().expect("one file");
        file
    }

    /// What the file system has set aside for the one file.
    pub fn allocated_bytes(&self) -> u64 {
        fs::metadata(self.file()).unwrap().blocks() * 512
    }

    /// Drops the files from the page cache, so that reads that must not wait need an I/O thread.
    pub fn evict(&self) {
        for path in self.files() {
            let file = File::open(path).unwrap();
            file.sync_data().unwrap();
            rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
        }
    }

    /// This process's descriptors and mappings of the store's files, deleted ones included.
    pub fn held_files(&self) -> usize {
        self.store.wait_for_cleanup();
        let links = fs::read_dir("/proc/self/fd").unwrap().flatten();
        let descriptors = links.filter_map(|link| fs::read_link(link.path()).ok());
        let descriptors = descriptors.map(|path| path.display().to_string());
        let mappings = fs::read_to_string("/proc/self/maps").unwrap();
        let root = self.root().to_str().unwrap();
        (descriptors.chain(mappings.lines().map(String::from)))
            .filter(|name| name.contains(root) && name.contains(".spill"))
            .count()
    }

    /// A read that is already in the kernel keeps its file and its memory until it returns.
    #[track_caller]
    pub fn assert_nothing_left(&self) {
        let left = || {
            let (files, held, stats) = (self.files().len(), self.held_files(), self.store.stats());
            [
                ("files", files as u64),
                ("descriptors and mappings", held as u64),
                ("open files", stats.open_files),
                ("disk bytes", stats.disk_bytes_in_use),
                ("partitions", stats.live_partitions),
                ("views", stats.live_views),
                ("read memory", stats.read_memory_bytes),
                ("write memory", stats.write_memory_bytes),
            ]
        };
        let is_clean = super::process::soon(|| left().iter().all(|&(_, count)| count == 0));
        assert!(is_clean, "left behind: {:?}", left());
    }

    #[track_caller]
    pub fn assert_read_memory_returns(&self) {
        let has_returned = super::process::soon(|| self.store.stats().read_memory_bytes == 0);
        assert!(has_returned, "{:?}", self.store);
    }
}

/// Runs `test` in each read mode, in a process where at most 64 files stay open.
pub fn with_256_descriptors(test: impl Fn(&Fixture)) {
    in_own_process(|| {
        setrlimit(Resource::Nofile, Rlimit { current: Some(256), maximum: Some(256) }).unwrap();
        for mode in READ_MODES {
            let fixture = Fixture::with(mode, |options| options.frame_bytes = 4 * KIB);
            test(&fixture);
            fixture.assert_nothing_left();
        }
    });
}

/// The files in all stores' folders under `root`.
pub fn files_under(root: &Path) -> Vec<PathBuf> {
    let children = |path: &Path| fs::read_dir(path).into_iter().flatten().flatten();
    children(root).flat_map(|folder| children(&folder.path())).map(|file| file.path()).collect()
}
