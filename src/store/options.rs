use crate::disk::ReadMode;
use crate::error::{Result, ensure};
use crate::frame::Codec;
use crate::limits::{MAX_FRAME_BYTES, MIN_FRAME_BYTES};
use crate::write::HeapPages;
use std::path::PathBuf;

const MAX_IO_THREADS: usize = 256;

/// How to open a store. Start from [`StoreOptions::new`], and set what should differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoreOptions {
    /// Where files go. The store makes a folder of its own in each, and spreads files over them.
    pub directories: Vec<PathBuf>,
    /// How frames are encoded.
    pub codec: Codec,
    /// How files are read.
    pub read_mode: ReadMode,
    /// The largest frame, header included: 1 KiB to 64 KiB. The default is 32 KiB.
    pub frame_bytes: usize,
    /// The most memory that each writer takes: at least 32 KiB. The default is 16 MiB.
    pub write_memory_bytes: usize,
    /// The most memory that all views' read-ahead takes: at least a frame. The default is 64 MiB.
    pub read_memory_bytes: usize,
    /// The most that all files hold together. By default there is no quota.
    pub max_disk_bytes: Option<u64>,
    /// Threads that read for views that must not wait: 1 to 256. The default is 2. With several
    /// directories there is one more, so that one which hangs cannot take them all.
    pub io_threads: usize,
}

impl StoreOptions {
    /// The defaults, with files under `directories`.
    pub fn new(directories: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            directories: directories.into_iter().map(Into::into).collect(),
            codec: Codec::default(),
            read_mode: ReadMode::default(),
            frame_bytes: 32 << 10,
            write_memory_bytes: 16 << 20,
            read_memory_bytes: 64 << 20,
            max_disk_bytes: None,
            io_threads: 2,
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            !self.directories.is_empty(),
            InvalidArgument,
            "a store needs at least one directory"
        );
        ensure!(
            self.directories.iter().all(|directory| !directory.as_os_str().is_empty()),
            InvalidArgument,
            "a directory's name is empty"
        );
        let within = |name: &str, value: usize, least: usize, most: usize| -> Result<()> {
            ensure!(
                value >= least,
                InvalidArgument,
                "{name} must be at least {least}, not {value}"
            );
            ensure!(value <= most, InvalidArgument, "{name} must be at most {most}, not {value}");
            Ok(())
        };
        within("the frame size", self.frame_bytes, MIN_FRAME_BYTES, MAX_FRAME_BYTES)?;
        within("the write memory", self.write_memory_bytes, HeapPages::PAGE_BYTES, usize::MAX)?;
        within("the read memory", self.read_memory_bytes, self.frame_bytes, usize::MAX)?;
        within("the count of I/O threads", self.io_threads, 1, MAX_IO_THREADS)
    }
}
