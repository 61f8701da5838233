use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub(crate) fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    /// Adds `amount` unless the sum would pass `limit`.
    pub(crate) fn add_within(&self, amount: u64, limit: u64) -> bool {
        let sum = |now: u64| now.checked_add(amount).filter(|&sum| sum <= limit);
        self.0.fetch_update(Relaxed, Relaxed, sum).is_ok()
    }

    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Adds the nanoseconds that `work` takes.
    pub(crate) fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(start.elapsed().as_nanos() as u64);
        result
    }
}

macro_rules! statistics {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A store's counters. Each is read on its own, so they may differ by work in flight.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Stats {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Stats {
            /// In the order of declaration, on which `io.spillway.Stats` relies.
            #[cfg(feature = "jni")]
            pub(crate) fn in_order(&self) -> Vec<u64> {
                vec![$(self.$name,)*]
            }
        }

        #[derive(Default)]
        pub(crate) struct Counters {
            $(pub(crate) $name: Counter,)*
        }

        impl Counters {
            pub(crate) fn snapshot(&self) -> Stats {
                Stats { $($name: self.$name.get(),)* }
            }
        }
    };
}

statistics! {
    /// Bytes of records and events that have been encoded.
    raw_bytes_written,
    /// Bytes written to files, headers and index included.
    stored_bytes_written,
    /// Bytes of frames and events that views have delivered.
    stored_bytes_read,
    /// Bytes in files now.
    disk_bytes_in_use,
    /// Partitions not yet released.
    live_partitions,
    /// Views neither closed nor released.
    live_views,
    /// Partition files that are open now, whether in use or kept for the next view.
    open_files,
    /// Partitions ended by a release call, a failed writer or the store's close.
    released_by_scheduler,
    /// Partitions ended by their release policy.
    released_by_consumption,
    /// Bytes that the `Incremental` policy gave back ahead of the release.
    bytes_freed_early,
    /// Views that failed on damaged or missing data.
    checksum_failures,
    /// Write memory that holds data now.
    write_memory_bytes,
    /// Read-ahead memory in use now.
    read_memory_bytes,
    /// Time spent in file calls that may wait for the disk, summed over threads.
    disk_wait_nanos,
    /// Files of released partitions that could not be deleted yet. The store keeps trying.
    undeleted_files,
}
