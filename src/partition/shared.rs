//! Carries out what the lifecycle decides.

use super::lifecycle::{Lifecycle, Release, ReleasePolicy};
use super::options::PartitionOptions;
use super::punch::Puncher;
use crate::disk::{Need, PartitionFile, Storage, random_id};
use crate::error::{Result, contain_panic, ensure};
use crate::frame::Totals;
use crate::layout::FileHeader;
use crate::limits::MAX_SUBPARTITIONS;
use crate::read::{Directory, ReadCaches};
use crate::stats::{Counter, Counters};
use crate::sync::Mutex;
use crate::write::{Mirror, Written};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

/// The partitions of one store that have not been released, by id. `None` once it is closed.
pub(crate) struct Registry(Mutex<Option<HashMap<u64, Arc<Shared>>>>);

impl Registry {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(HashMap::new()))))
    }

    /// Releases every partition, and refuses new ones.
    pub(crate) fn close(&self) {
        let live = self.0.lock().take();
        for partition in live.into_iter().flat_map(HashMap::into_values) {
            partition.release("its store was closed");
        }
    }
}

/// What a partition's owner, its writer and its views all hold.
pub(super) struct Shared {
    registry: Arc<Registry>,
    pub(super) caches: Arc<ReadCaches>,
    pub(super) lifecycle: Lifecycle,
    pub(super) file: Arc<PartitionFile>,
    pub(super) mirror: Option<Arc<dyn Mirror>>,
    pub(super) header: FileHeader,
    pub(super) frame_bytes: usize,
    /// It is set before the lifecycle lets any view open.
    finished: OnceLock<Finished>,
    puncher: Puncher,
    /// As of the writer's last call.
    pub(super) encoded: Encoded,
}

/// A writer's totals, for other threads to read.
#[derive(Default)]
pub(super) struct Encoded {
    pub(super) raw_bytes: Counter,
    pub(super) stored_bytes: Counter,
    pub(super) lz4_bytes: Counter,
}

impl Encoded {
    pub(super) fn set(&self, totals: Totals) {
        self.raw_bytes.set(totals.raw_bytes);
        self.stored_bytes.set(totals.stored_bytes);
        self.lz4_bytes.set(totals.lz4_bytes);
    }
}

/// Where things are in a finished file.
pub(super) struct Finished {
    pub(super) directory: Arc<Directory>,
    marks_offset: u64,
}

impl Shared {
    pub(super) fn create(
        options: PartitionOptions,
        frame_bytes: usize,
        storage: &Arc<Storage>,
        caches: &Arc<ReadCaches>,
        registry: &Arc<Registry>,
    ) -> Result<Arc<Self>> {
        let PartitionOptions {
            subpartitions,
            mut policy,
            self_delimiting,
            on_consumed,
            id,
            mirror,
            label,
            ..
        } = options;
        ensure!(subpartitions > 0, InvalidArgument, "a partition needs at least one subpartition");
        ensure!(
            subpartitions <= MAX_SUBPARTITIONS,
            LimitExceeded,
            "a partition has at most {MAX_SUBPARTITIONS} subpartitions, not {subpartitions}"
        );
        if policy == ReleasePolicy::Incremental && !storage.directories.can_punch_holes() {
            policy = ReleasePolicy::Consumed;
        }
        let partition_id = id.unwrap_or_else(random_id);
        let need = if mirror.is_some() { Need::Should } else { Need::Must };
        let file = Arc::new(PartitionFile::new(partition_id, storage.clone(), need));
        let shared = Arc::new(Self {
            registry: registry.clone(),
            caches: caches.clone(),
            lifecycle: Lifecycle::new(partition_id, subpartitions, policy, on_consumed),
            mirror: mirror.map(|make| make(file.clone(), subpartitions, label)).transpose()?,
            file,
            header: FileHeader { partition_id, subpartitions, self_delimiting },
            frame_bytes,
            finished: OnceLock::new(),
            puncher: Puncher::default(),
            encoded: Encoded::default(),
        });
        let is_registered = registry.0.lock().as_mut().is_some_and(|live| {
            live.insert(partition_id, shared.clone());
            shared.counters().live_partitions.add(1);
            true
        });
        ensure!(is_registered, InvalidState, "the store is closed");
        Ok(shared)
    }

    pub(super) fn counters(&self) -> &Counters {
        self.file.counters()
    }

    pub(super) fn finish(&self, written: Written) -> Result<()> {
        let Written { chapters, last_table, marks_offset } = written;
        let cache = self.caches.directories.clone();
        let directory = Directory::new(self.file.id, chapters, last_table, cache);
        self.finished.get_or_init(|| Finished { directory, marks_offset });
        self.lifecycle.finish()
    }

    pub(super) fn finished(&self) -> &Finished {
        self.finished.get().expect("the partition is finished")
    }

    pub(super) fn release(&self, cause: &str) {
        if let Some(release) = self.lifecycle.release(cause) {
            self.carry_out(release);
        }
    }

    pub(super) fn close_view(self: &Arc<Self>, view: u64) {
        let Some(closed) = self.lifecycle.close_view(view) else { return };
        self.counters().live_views.subtract(1);
        if self.puncher.enqueue(closed.freed) {
            let this = self.clone();
            self.file.defer(move || {
                let Finished { directory, marks_offset } = this.finished();
                this.puncher.run(&this.file, directory, *marks_offset);
            });
        }
        if let Some(release) = closed.release {
            self.carry_out(release);
        }
    }

    fn carry_out(&self, release: Release) {
        let (id, counters) = (self.file.id, self.counters());
        let _registered = self.registry.0.lock().as_mut().and_then(|live| live.remove(&id));
        counters.live_partitions.subtract(1);
        counters.live_views.subtract(release.views.len() as u64);
        if release.by_consumption {
            counters.released_by_consumption.add(1);
        } else {
            counters.released_by_scheduler.add(1);
        }

        for listener in release.views.into_values().filter_map(|view| view.listener) {
            contain_panic("a view's listener", move || listener());
        }
        self.mirror.iter().for_each(|mirror| mirror.release());
        self.file.remove();
        self.finished.get().inspect(|finished| finished.directory.forget());
        let caches = self.caches.clone();
        self.file.defer(move || caches.ahead.forget_partition(id));

        if let Some(callback) = release.on_consumed.filter(|_| release.by_consumption) {
            contain_panic("the consumed callback", callback);
        }
    }
}
