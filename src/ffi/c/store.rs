//! Stores and their counters.

use super::pointers::{self, Growable};
use super::status::{enter, spillway_status};
use crate::error::Result;
use crate::ffi::handles::STORES;
use crate::ffi::{codec, read_mode};
use crate::{Store, StoreOptions};
use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

/// A handle to a store: directories, budgets, and the threads that read ahead and delete files.
pub type spillway_store = u64;

/// Picks an encoding from the data, frame by frame.
pub const SPILLWAY_CODEC_AUTO: i32 = 0;
/// The least CPU time that still saves bytes.
pub const SPILLWAY_CODEC_FAST: i32 = 1;
/// The fewest bytes, with zstd.
pub const SPILLWAY_CODEC_SMALL: i32 = 2;
/// Stores the bytes as they are, still with checksums.
pub const SPILLWAY_CODEC_NONE: i32 = 3;

/// Positioned reads.
pub const SPILLWAY_READ_PREAD: i32 = 0;
/// Copies from a short-lived mapping. A file that is cut short during that copy raises SIGBUS.
/// Before Linux 5.14, and on other systems, this falls back to `SPILLWAY_READ_PREAD`.
pub const SPILLWAY_READ_MMAP: i32 = 1;

/// How to open a store. Only `size` and the directories must be set.
#[repr(C)]
pub struct spillway_store_options {
    /// `sizeof(spillway_store_options)`.
    pub size: usize,
    /// Where files go. The store makes a folder of its own in each, and spreads files over them.
    pub directories: *const *const c_char,
    /// At least one.
    pub directory_count: usize,
    /// A `SPILLWAY_CODEC_` value.
    pub codec: i32,
    /// A `SPILLWAY_READ_` value.
    pub read_mode: i32,
    /// The largest frame, header included: 1 KiB to 64 KiB. The default is 32 KiB.
    pub frame_bytes: usize,
    /// The most memory that each writer takes: at least 32 KiB. The default is 16 MiB.
    pub write_memory_bytes: usize,
    /// The most memory that all views' read-ahead takes: at least a frame. The default is 64 MiB.
    pub read_memory_bytes: usize,
    /// Threads that read for views that must not wait: up to 256. The default is 2.
    pub io_threads: usize,
    /// The most that all files hold together. By default there is no quota.
    pub max_disk_bytes: u64,
}

// SAFETY: it begins with its size, and holds only numbers and raw pointers, with no padding.
unsafe impl Growable for spillway_store_options {}

/// A store's counters. Each is read on its own, so they may differ by work in flight.
#[repr(C)]
pub struct spillway_stats {
    /// `sizeof(spillway_stats)`, set by the caller.
    pub size: usize,
    /// Bytes of records and events that have been encoded.
    pub raw_bytes_written: u64,
    /// Bytes written to files, headers and index included.
    pub stored_bytes_written: u64,
    /// Bytes of frames and events that views have delivered.
    pub stored_bytes_read: u64,
    /// Bytes in files now.
    pub disk_bytes_in_use: u64,
    /// Partitions not yet released.
    pub live_partitions: u64,
    /// Views neither closed nor released.
    pub live_views: u64,
    /// Partition files that are open now, whether in use or kept for the next view.
    pub open_files: u64,
    /// Partitions ended by a release call, a failed writer or the store's close.
    pub released_by_scheduler: u64,
    /// Partitions ended by their release policy.
    pub released_by_consumption: u64,
    /// Bytes that `SPILLWAY_POLICY_INCREMENTAL` gave back ahead of the release.
    pub bytes_freed_early: u64,
    /// Views that failed on damaged or missing data.
    pub checksum_failures: u64,
    /// Write memory that holds data now.
    pub write_memory_bytes: u64,
    /// Read-ahead memory in use now.
    pub read_memory_bytes: u64,
    /// Time spent in file calls that may wait for the disk, summed over threads.
    pub disk_wait_nanos: u64,
    /// Files of released partitions that could not be deleted yet. The store keeps trying.
    pub undeleted_files: u64,
}

// SAFETY: it begins with its size, and holds only numbers, with no padding.
unsafe impl Growable for spillway_stats {}

/// # Safety
/// The directories keep the header's rules for pointers.
unsafe fn store_options(given: &spillway_store_options) -> Result<StoreOptions> {
    // SAFETY: the caller's promise.
    let paths =
        unsafe { pointers::input("directories", given.directories, given.directory_count) }?;
    // SAFETY: the caller's promise.
    let paths = paths.iter().map(|&path| unsafe { pointers::text("directories[i]", path) });
    let paths = paths.map(|path| Ok(OsStr::from_bytes(path?.to_bytes())));
    let mut options = StoreOptions::new(paths.collect::<Result<Vec<_>>>()?);
    options.codec = codec(given.codec)?;
    options.read_mode = read_mode(given.read_mode)?;
    options.max_disk_bytes = Some(given.max_disk_bytes).filter(|&bytes| bytes != 0);
    for (option, value) in [
        (&mut options.frame_bytes, given.frame_bytes),
        (&mut options.write_memory_bytes, given.write_memory_bytes),
        (&mut options.read_memory_bytes, given.read_memory_bytes),
        (&mut options.io_threads, given.io_threads),
    ] {
        if value != 0 {
            *option = value;
        }
    }
    Ok(options)
}

/// Opens a store, after deleting what dead stores have left in its directories. The caller closes
/// `*store`.
///
/// An option out of range gives `SPILLWAY_INVALID_ARGUMENT`. If no directory can be used, it gives
/// `SPILLWAY_IO`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_store_open(
    options: *const spillway_store_options,
    store: *mut spillway_store,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let store = unsafe { pointers::result("store", store) }?;
        // SAFETY: the header's rules for pointers and structs.
        let options = unsafe { store_options(&pointers::read_growable("options", options)?) }?;
        *store = STORES.insert(Store::open(options)?)?;
        Ok(())
    })
}

/// Reads the store's counters into `*stats`, whose `size` the caller has set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_store_get_stats(
    store: spillway_store,
    stats: *mut spillway_stats,
) -> spillway_status {
    enter(|| {
        let now = STORES.get(store)?.stats();
        let now = spillway_stats {
            size: size_of::<spillway_stats>(),
            raw_bytes_written: now.raw_bytes_written,
            stored_bytes_written: now.stored_bytes_written,
            stored_bytes_read: now.stored_bytes_read,
            disk_bytes_in_use: now.disk_bytes_in_use,
            live_partitions: now.live_partitions,
            live_views: now.live_views,
            open_files: now.open_files,
            released_by_scheduler: now.released_by_scheduler,
            released_by_consumption: now.released_by_consumption,
            bytes_freed_early: now.bytes_freed_early,
            checksum_failures: now.checksum_failures,
            write_memory_bytes: now.write_memory_bytes,
            read_memory_bytes: now.read_memory_bytes,
            disk_wait_nanos: now.disk_wait_nanos,
            undeleted_files: now.undeleted_files,
        };
        // SAFETY: the header's rules for pointers and structs.
        unsafe { pointers::write_growable("stats", stats, &now) }
    })
}

/// Waits until the files of all partitions released so far are deleted, and all blocks freed so far
/// are given back.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_store_wait_for_cleanup(store: spillway_store) -> spillway_status {
    enter(|| STORES.get(store).map(|store| store.wait_for_cleanup()))
}

/// Releases every partition, deletes the store's folders, and ends its threads.
///
/// Unlike a release, this waits for the disk, and for listeners that run on the store's threads.
/// The handles of partitions, writers and views stay the caller's to close.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_store_close(store: spillway_store) -> spillway_status {
    enter(|| STORES.close(store))
}
